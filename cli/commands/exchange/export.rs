use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::calls::Context;
use crate::clock::rounded;
use crate::commands::{ProjectArg, Report, seconds};
use crate::compose::Render;
use crate::error::{Error, Result};
use crate::exchange::{self, Sequence};
use crate::generate::Survey;
use crate::make::cut::{self, Wish};
use crate::media::encode::Quality;
use crate::media::still::{self, Still};
use crate::media::{Area, subtitles};
use crate::plan::Timeline;
use crate::scenario::Aspect;
use crate::workspace::{Project, disk};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArg,
    /// otio for Resolve, fcpxml for Final Cut, xml for Premiere
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// [default: in the project's export/]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Accept stand-ins and stale takes
    #[arg(long)]
    draft: bool,
    /// Lay it out in this shape
    #[arg(long)]
    aspect: Option<Aspect>,
    /// Of a timeline's clips
    #[arg(long, default_value = "standard")]
    quality: Quality,
    /// Leave out titles, overlays and transitions
    #[arg(long)]
    clean: bool,
    /// The cover's moment [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    at: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Otio,
    Fcpxml,
    Xml,
    Srt,
    Vtt,
    Cover,
    Zip,
}

impl Format {
    /// The usual one first.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Otio => &["otio"],
            Self::Fcpxml => &["fcpxml"],
            Self::Xml => &["xml"],
            Self::Srt => &["srt"],
            Self::Vtt => &["vtt"],
            Self::Cover => &["jpg", "jpeg", "png"],
            Self::Zip => &["zip"],
        }
    }
}

fn save(project: &Project, bytes: impl AsRef<[u8]>, target: &Path) -> Result<()> {
    let scratch = project.workspace.scratch()?;
    disk::fill(&scratch.path("file"), bytes).and_then(|()| project.workspace.publish(&scratch.path("file"), target))
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let project = self.project.open(context)?;
        let path = self.target(&project)?;
        let details = match self.to {
            Format::Zip => {
                let (files, left) = exchange::archive(&project, &path, &context.progress)?;
                json!({ "files": files, "not_carried": left })
            }
            Format::Srt | Format::Vtt => self.captions(&project, &self.timeline(context, &project)?, &path)?,
            Format::Cover => self.cover(context, &project, &self.timeline(context, &project)?, &path)?,
            Format::Otio => self.sequence(context, &project, &path, Sequence::otio)?,
            Format::Fcpxml => self.sequence(context, &project, &path, Sequence::fcpxml)?,
            Format::Xml => self.sequence(context, &project, &path, Sequence::xmeml)?,
        };
        let mut report =
            json!({ "project": project.id, "path": path.to_string_lossy(), "bytes": fs_err::metadata(&path)?.len() });
        details.as_object().into_iter().flatten().for_each(|(name, value)| report[name] = value.clone());
        Report::new(&report)
    }

    fn target(&self, project: &Project) -> Result<PathBuf> {
        if self.at.is_some() && self.to != Format::Cover {
            return Err(Error::input("usage", "--at is for a cover").hint("ralphy export P --to cover --at 1.5"));
        }
        let (extensions, shape) = (self.to.extensions(), self.aspect.map(cut::aspect_suffix).unwrap_or_default());
        let name = format!("{}{}{shape}.{}", project.id, if self.draft { "-draft" } else { "" }, extensions[0]);
        match &self.out {
            None => Ok(project.dir.join("export").join(name)),
            Some(out) if out.is_dir() => Ok(std::path::absolute(out.join(name))?),
            Some(out)
                if extensions
                    .iter()
                    .any(|known| out.extension().is_some_and(|own| own.eq_ignore_ascii_case(known))) =>
            {
                Ok(std::path::absolute(out)?)
            }
            Some(_) => {
                Err(Error::input("bad_path", format!("--out is a folder, or ends in .{}", extensions.join(" or .")))
                    .hint(format!("--out {name}")))
            }
        }
    }

    /// Captions are never drawn in: they go beside a timeline, where an editor can change them.
    fn timeline(&self, context: &Context, project: &Project) -> Result<Timeline> {
        let survey = Survey::of(project, false)?;
        cut::import_files(context, project, &survey)?;
        let wish = Wish { draft: self.draft, aspect: self.aspect, quality: self.quality, ..Wish::default() };
        let (mut timeline, _) = cut::timeline(project, &survey, &wish)?;
        timeline.layers.retain(|layer| !self.clean && layer.place != "captions");
        timeline.shots.iter_mut().for_each(|shot| _ = shot.entry.take_if(|_| self.clean));
        Ok(timeline)
    }

    fn captions(&self, project: &Project, timeline: &Timeline, path: &Path) -> Result<Value> {
        if timeline.words.is_empty() {
            return Err(Error::input("no_words", "nothing is known to be said in this cut")
                .hint("give its scenes a vo_text, or the scenario a captions file"));
        }
        let write = if self.to == Format::Vtt { subtitles::to_vtt } else { subtitles::to_srt };
        save(project, write(&timeline.words), path).map(|()| json!({ "word_count": timeline.words.len() }))
    }

    fn cover(&self, context: &Context, project: &Project, timeline: &Timeline, path: &Path) -> Result<Value> {
        // A cut that fades in is still black at its start.
        let opening = timeline.shots[0].entry.map_or(0, |entry| entry.frames);
        let (canvas, frame) = (timeline.canvas, self.at.map_or(opening, |at_s| timeline.canvas.frames(at_s)));
        if frame > timeline.frames {
            return Err(Error::input("bad_field", format!("--at is past the end, at {:.2} s", timeline.duration_s()))
                .hint("choose an earlier moment"));
        }
        let (scratch, frame) = (project.workspace.scratch()?, frame.min(timeline.frames - 1));
        Render::new(project, timeline, self.quality, false, &context.progress)?
            .frame(frame, &scratch.path("cover.png"))?;
        let picture = Still::open(&scratch.path("cover.png"))?.within(Area::WHOLE, u32::MAX)?;
        let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
        save(project, if is_png { still::png(&picture)? } else { still::for_sending(&picture)? }, path)?;
        Ok(json!({ "width": canvas.width, "height": canvas.height, "at_s": rounded(canvas.seconds(frame)) }))
    }

    fn sequence(
        &self,
        context: &Context,
        project: &Project,
        path: &Path,
        write: fn(&Sequence) -> String,
    ) -> Result<Value> {
        let timeline = self.timeline(context, project)?;
        let captions = Some(path.with_extension("srt")).filter(|_| !timeline.words.is_empty());
        captions.iter().try_for_each(|beside| self.captions(project, &timeline, beside).map(drop))?;
        let media = path.with_file_name(format!("{}-media", path.file_stem().unwrap_or_default().display()));
        let sequence = Sequence::build(context, project, timeline, self.quality, media)?;
        save(project, write(&sequence), path)?;
        let tracks = [&sequence.picture].into_iter().chain(&sequence.sounds);
        Ok(json!({
            "media": sequence.media.to_string_lossy(), "captions": captions.map(|path| path.display().to_string()),
            "width": sequence.canvas.width, "height": sequence.canvas.height, "fps": sequence.canvas.fps, "frames": sequence.frames,
            "tracks": tracks.map(|track| json!({ "track": track.name, "clips": track.clips.len() })).collect::<Value>(),
        }))
    }
}
