//! Finds where one shot gives way to the next, in one pass that holds about two seconds of tiny frames.
//!
//! A cut is a step that stands far above its neighbours. A dissolve is a frame that is a mix of two unrelated
//! ones around it, and so has less detail than they do. A wipe is a burst of change between two calm stretches.

use std::collections::VecDeque;
use std::ops::Range;

use super::likeness::Tiny;
use crate::workspace::refs::Change;

/// A step is held against this many on each side, which covers repeated frames and a flash.
const NEIGHBOURS: usize = 3;
/// Each pair is the least size of a cut, and how many times its neighbours' it must be.
const CUT_CHANGE: (f32, f32) = (7.0, 3.5);
const CUT_NOVELTY: (f32, f32) = (8.0, 2.0);
/// Half of each length that a transition is tried at.
const REACHES_S: [f64; 7] = [0.067, 0.1, 0.17, 0.27, 0.4, 0.6, 0.9];
const LONGEST_WIPE_S: f64 = 0.85;
/// A blank picture between two fades is part of one transition, unless it holds for longer.
const DIP_S: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Boundary {
    pub kind: Change,
    /// The frames that belong to neither shot. A cut has none, and starts at the new shot's first.
    pub frames: Range<usize>,
    /// Of two readings of one transition, the stronger is kept.
    strength: f32,
}

/// How a frame differs from the one before it.
#[derive(Clone, Copy, Default)]
struct Step {
    distance: f32,
    change: f32,
    novelty: f32,
    blank: bool,
    cut: bool,
}

pub struct Finder {
    fps: f64,
    reaches: Vec<usize>,
    recent: VecDeque<Tiny>,
    steps: Vec<Step>,
    gradual: Vec<Boundary>,
}

impl Finder {
    pub fn new(fps: f64) -> Self {
        let mut reaches = REACHES_S.map(|seconds| ((seconds * fps).round() as usize).max(1)).to_vec();
        reaches.dedup();
        Self { fps, reaches, recent: VecDeque::new(), steps: Vec::new(), gradual: Vec::new() }
    }

    /// How many frames must follow one before all is known around it.
    fn lag(&self) -> usize {
        self.reaches[self.reaches.len() - 1] + NEIGHBOURS
    }

    fn frame(&self, index: usize) -> &Tiny {
        &self.recent[index + self.recent.len() - self.steps.len()]
    }

    pub fn push(&mut self, frame: Tiny) {
        let before = self.recent.back().unwrap_or(&frame);
        let change = frame.change(before);
        let novelty = if change < CUT_NOVELTY.0 / CUT_NOVELTY.1 { change } else { frame.novelty(before) };
        self.steps.push(Step {
            distance: frame.distance(before),
            change,
            novelty,
            blank: frame.is_blank(),
            cut: false,
        });
        self.recent.push_back(frame);
        if self.recent.len() > 2 * self.lag() + 1 {
            self.recent.pop_front();
        }
        let last = self.steps.len() - 1;
        last.checked_sub(NEIGHBOURS).into_iter().for_each(|index| self.look_for_cut(index));
        last.checked_sub(self.lag()).into_iter().for_each(|index| self.look_for_gradual(index));
    }

    fn around(&self, frames: &Range<usize>) -> impl Iterator<Item = &Step> + Clone {
        let before = &self.steps[frames.start.saturating_sub(NEIGHBOURS)..frames.start];
        before.iter().chain(self.steps[frames.end..].iter().take(NEIGHBOURS))
    }

    fn look_for_cut(&mut self, index: usize) {
        let stands_out = |size: fn(&Step) -> f32, (least, times): (f32, f32)| {
            let usual = self.around(&(index..index + 1)).map(size).fold(0.0, f32::max);
            size(&self.steps[index]) > least.max(times * usual)
        };
        let jumps = stands_out(|step| step.change, CUT_CHANGE) || stands_out(|step| step.novelty, CUT_NOVELTY);
        // A light that is switched on leaves the shapes as they were.
        self.steps[index].cut = jumps && self.frame(index).resemblance(self.frame(index - 1)) < 0.9;
    }

    fn look_for_gradual(&mut self, middle: usize) {
        let fits = |reach: &&usize| middle >= **reach && middle + **reach < self.steps.len();
        let readings = self.reaches.iter().filter(fits).filter_map(|reach| self.read(middle, *reach));
        let Some(found) = readings.max_by(|a, b| a.strength.total_cmp(&b.strength)) else { return };
        match self.gradual.last_mut().filter(|last| found.frames.start < last.frames.end) {
            Some(last) if found.strength > last.strength => *last = found,
            Some(_) => {}
            None => self.gradual.push(found),
        }
    }

    /// The transition that lies within `reach` of `middle`, if one does.
    fn read(&self, middle: usize, reach: usize) -> Option<Boundary> {
        let inner = middle - reach + 1..middle + reach + 1;
        let (before, mixed, after) = (self.frame(middle - reach), self.frame(middle), self.frame(middle + reach));
        let steps = &self.steps[inner.clone()];
        (!steps.iter().any(|step| step.cut)).then_some(())?;
        // Two even pictures mixed have half the detail of either.
        let detail = (mixed.detail + 2.0) / ((before.detail + after.detail) / 2.0 + 2.0);
        let usual = self.around(&inner).map(|step| step.distance).fold(0.0, f32::max);
        let busy = steps.iter().filter(|step| step.distance > 4.0 * usual + 0.7).count();
        let stands_out = busy >= 3 && 2 * busy > steps.len();
        let bursts = stands_out && (2 * reach) as f64 <= LONGEST_WIPE_S * self.fps;
        (detail < 0.85 || stands_out).then_some(())?;
        let misfit = mixed.misfit(before, after);
        // Flat colours have no detail to lose, so there the change must also start and end.
        let mixes = (misfit < 0.6 && detail.max(0.5) + misfit < 1.15 && detail < 0.85) || (misfit < 0.15 && stands_out);
        ((mixes || bursts) && before.resemblance(after) < 0.6).then_some(())?;
        let novelty = before.novelty(after);
        (novelty > 12.0).then_some(())?;
        let progress = |index: &usize| self.frame(*index).progress(before, after);
        let start = inner.clone().find(|index| progress(index) > 0.1)?;
        let end = (start..inner.end).find(|index| progress(index) > 0.9)?;
        let margin = (end - start) / 8;
        Some(Boundary {
            kind: if mixes { Change::Dissolve } else { Change::Wipe },
            frames: start.saturating_sub(margin)..(end + margin).max(start + 1),
            // A long reach sees more of a slow dissolve, and also more movement.
            strength: if mixes { novelty * (1.0 - misfit) / (reach as f32).powf(0.3) } else { 1.0 - 1.0 / novelty },
        })
    }

    /// The boundaries, in order.
    pub fn finish(mut self) -> Vec<Boundary> {
        let count = self.steps.len();
        (count.saturating_sub(NEIGHBOURS)..count).for_each(|index| self.look_for_cut(index));
        (count.saturating_sub(self.lag())..count).for_each(|index| self.look_for_gradual(index));
        let cuts = (0..count).filter(|index| self.steps[*index].cut);
        let mut found: Vec<_> = cuts.map(|at| Boundary { kind: Change::Cut, frames: at..at, strength: 0.0 }).collect();
        found.append(&mut self.gradual);
        found.sort_by_key(|boundary| boundary.frames.start);

        let is_dip = |from: usize, to: usize| {
            let between = &self.steps[from.min(to).saturating_sub(1)..(from.max(to) + 1).min(count)];
            (to.saturating_sub(from) as f64) < DIP_S * self.fps && between.iter().any(|step| step.blank)
        };
        found.dedup_by(|next, last| {
            let dips =
                (next.kind, last.kind) != (Change::Cut, Change::Cut) && is_dip(last.frames.end, next.frames.start);
            let joins = dips || next.frames.start < last.frames.end + NEIGHBOURS;
            if joins {
                (last.kind, last.frames.end) =
                    (if dips { Change::Dip } else { last.kind }, next.frames.end.max(last.frames.end));
            }
            joins
        });
        // A video that fades in or out has no shot beyond the fade.
        found.retain(|Boundary { frames, .. }| {
            let fades = is_dip(0, frames.start) || is_dip(frames.end, count);
            !fades && frames.start >= NEIGHBOURS && frames.end + NEIGHBOURS <= count
        });
        found
    }
}
