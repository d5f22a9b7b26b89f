use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::{ProjectArg, Report, seconds};
use crate::calls::Context;
use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::make::cut::{self, Wish};
use crate::media::encode::Quality;
use crate::media::sound::RATE;
use crate::plan::{Content, Timeline};
use crate::scenario::{Aspect, Fps};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArg,
    /// Accept stand-ins and stale or missing takes, and write render/draft.mp4
    #[arg(long)]
    draft: bool,
    /// Lay the same takes out in these shapes
    #[arg(long = "aspect", value_name = "LIST", value_delimiter = ',')]
    aspects: Vec<Aspect>,
    /// 24, 25, 30 or 60
    #[arg(long, value_parser = frame_rate)]
    fps: Option<Fps>,
    /// Speed against size and sharpness
    #[arg(long, default_value = "standard")]
    quality: Quality,
    /// Use a hardware encoder; an error if none works
    #[arg(long)]
    hardware: bool,
    /// Render this scene alone
    #[arg(long, value_name = "ID")]
    scene: Option<Id>,
    /// Write the frame at this time as a PNG
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    frame: Option<f64>,
    /// Write here; a file that is there is kept as NAME.vN
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the resolved timeline and render nothing
    #[arg(long)]
    dry_run: bool,
}

fn frame_rate(text: &str) -> Result<Fps, &'static str> {
    text.parse().unwrap_or(0.0).try_into()
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let project = self.project.open(context)?;
        let extension = if self.frame.is_some() { "png" } else { "mp4" };
        if self
            .out
            .as_ref()
            .is_some_and(|out| !out.extension().is_some_and(|given| given.eq_ignore_ascii_case(extension)))
        {
            return Err(Error::input("bad_path", format!("--out must end in .{extension}"))
                .hint(format!("--out video.{extension}")));
        }
        let survey = Survey::of(&project, false)?;
        // Lengths cannot be resolved without measuring the files, so even a dry run copies them in.
        cut::import_files(context, &project, &survey)?;
        let aspects: Vec<_> =
            if self.aspects.is_empty() { vec![None] } else { self.aspects.iter().copied().map(Some).collect() };
        let mut cuts = Vec::new();
        for aspect in &aspects {
            let mut out = self.out.as_ref().map(std::path::absolute).transpose()?;
            if let Some((out, aspect)) = out.as_mut().zip(*aspect).filter(|_| aspects.len() > 1) {
                out.set_file_name(format!(
                    "{}{}.{extension}",
                    out.file_stem().unwrap_or_default().display(),
                    cut::aspect_suffix(aspect)
                ));
            }
            let Self { draft, quality, hardware, .. } = self;
            let wish = Wish {
                draft,
                aspect: *aspect,
                fps: self.fps.map(|fps| fps.0),
                quality,
                hardware,
                scene: self.scene.clone(),
                frame_s: self.frame,
                out,
                ..Wish::default()
            };
            if self.dry_run {
                return Report::new(&describe(&cut::timeline(&project, &survey, &wish)?.0));
            }
            cuts.push(cut::compose(context, &project, &survey, &wish)?);
        }
        #[derive(serde::Serialize)]
        struct Rendered<'a> {
            project: Id,
            #[serde(flatten)]
            first: &'a cut::Composed,
            #[serde(skip_serializing_if = "Option::is_none")]
            cuts: Option<&'a [cut::Composed]>,
        }
        let report = Report::new(&Rendered {
            project: project.id,
            first: &cuts[0],
            cuts: Some(&cuts[..]).filter(|cuts| cuts.len() > 1),
        })?;
        Ok(report.table("cuts", &["aspect", "scenes_rendered", "scenes_reused", "path"]))
    }
}

fn describe(timeline: &Timeline) -> Value {
    let canvas = timeline.canvas;
    let time = |frames: i64| rounded(canvas.seconds(frames));
    let slot = |asset: &crate::plan::Asset| &timeline.takes[&asset.hash].0;
    let scenes = timeline.shots.iter().map(|shot| {
        let pictures: Vec<_> = shot.picture.panes.iter().map(|pane| slot(&pane.asset)).collect();
        let transition = shot.entry.map(|entry| entry.effect);
        json!({ "id": shot.id, "start_s": time(shot.start), "duration_s": time(shot.frames), "frames": shot.frames, "transition": transition, "pictures": pictures })
    });
    let layers = timeline.layers.iter().map(|layer| {
        let shows = match &layer.content {
            Content::Text(lettering) => lettering.text.text.replace('\u{200B}', ""),
            Content::Media { asset, .. } => slot(asset).to_string(),
            Content::Progress { .. } => "progress".into(),
        };
        json!({ "from": layer.place, "start_s": time(layer.frames.start), "end_s": time(layer.frames.end), "shows": shows })
    });
    let sounds = timeline.cues.iter().map(|cue| {
        json!({ "part": cue.part, "slot": slot(&cue.asset), "start_s": rounded(cue.samples.start as f64 / f64::from(RATE)), "gain_db": cue.gain_db })
    });
    json!({
        "dry_run": true, "width": canvas.width, "height": canvas.height, "fps": canvas.fps, "frames": timeline.frames,
        "duration_s": time(timeline.frames), "scenes": scenes.collect::<Vec<_>>(), "layers": layers.collect::<Vec<_>>(),
        "sounds": sounds.collect::<Vec<_>>(),
    })
}
