//! Encodes the segments that the cache lacks, over all cores.

use std::ops::Range;
use std::sync::Mutex;

use super::Render;
use super::painter::Painter;
use super::segment::Segment;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::media::encode::Encoder;
use crate::parallel;

/// More encoders than this add memory faster than speed.
const MAX_WORKERS: usize = 8;

/// Each worker's run of neighbouring segments, so that it can keep its decoders open.
struct Queue<'a> {
    segments: &'a [(&'a Segment, &'a Hash)],
    runs: Vec<Range<usize>>,
}

impl Queue<'_> {
    fn frames(&self, run: &Range<usize>) -> i64 {
        self.segments[run.clone()].iter().map(|(segment, _)| segment.frames()).sum()
    }

    /// The worker's next segment. When its run is done, it takes the later half or more of the longest.
    fn next(&mut self, worker: usize) -> Option<usize> {
        if self.runs[worker].is_empty() {
            let longest = (0..self.runs.len()).max_by_key(|other| self.frames(&self.runs[*other]))?;
            let run = self.runs[longest].clone();
            let half = self.frames(&run) / 2;
            let middle = run.clone().rfind(|middle| self.frames(&(*middle..run.end)) >= half)?;
            self.runs[longest].end = middle;
            self.runs[worker] = middle..run.end;
        }
        self.runs[worker].next()
    }
}

pub fn encode(render: &Render, segments: &[(&Segment, &Hash)]) -> Result<()> {
    let Some((first, _)) = segments.first() else { return Ok(()) };
    let workers = parallel::cores().min(MAX_WORKERS).min(segments.len());
    let mut queue = Queue { segments, runs: vec![0..0; workers] };
    queue.runs[0] = 0..segments.len();
    let task = render.progress.task("render", Some(queue.frames(&queue.runs[0]) as u64));
    let queue = Mutex::new(queue);
    let work = |worker: usize| {
        let mut painter = Painter::new(&render.sources, &first.canvas);
        loop {
            let Some(index) = queue.lock().map_err(Error::bug)?.next(worker) else { return Ok(()) };
            let (segment, key) = segments[index];
            render.cache.store(key, &render.scratch, |out| {
                let mut encoder = Encoder::start(&render.encoding, segment.shows_only_stills(), out)?;
                painter.paint(segment, |frame| {
                    task.advance();
                    render.progress.check().and_then(|()| encoder.write(frame))
                })?;
                encoder.finish()
            })?;
        }
    };
    let outcomes = parallel::map(&(0..workers).collect::<Vec<_>>(), workers, |worker| {
        work(*worker).inspect_err(|_| queue.lock().iter_mut().for_each(|queue| queue.runs.fill(0..0)))
    });
    outcomes.into_iter().collect()
}
