use clap::Args;
use serde_json::json;

use super::attach;
use crate::calls::Context;
use crate::commands::Report;
use crate::error::{Error, Result, excerpt};
use crate::id::Id;
use crate::research::{self, Remix};
use crate::scenario::{Aspect, Scenario};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "REF")]
    id: Id,
    /// Made if it does not exist
    #[arg(long, value_name = "P")]
    project: Id,
    /// What your video is about [default: the brief]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    topic: Option<String>,
    /// [default: the nearest to the reference's]
    #[arg(long)]
    aspect: Option<Aspect>,
    #[command(flatten)]
    writing: crate::commands::new::Writing,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (context, workspace) = (&context.tally(), &context.workspace);
        let (reference, known) = (research::measured(context, &self.id)?, workspace.project(&self.project).ok());
        let brief = known.as_ref().map_or(Ok(None), |project| project.checked_brief())?;
        let topic = self.topic.or(brief).filter(|topic| !topic.trim().is_empty());
        let subject = topic.as_ref().map(|topic| excerpt(topic, 200));
        let mut remix = Remix::new(&reference, subject.as_deref().map(|subject| subject.trim_end_matches('.')))?;
        remix.aspect = self.aspect.unwrap_or(remix.aspect);
        let writer = self.writing.writer();
        if writer.is_some() && topic.is_none() {
            return Err(Error::input("usage", "--write needs a subject of your own").hint("add --topic TEXT"));
        }
        let create = || workspace.create_project(&self.project, |new| new.begin(topic.as_deref(), None));
        let (project, mut dropped) = (known.map_or_else(create, Ok)?, Vec::new());
        if let Some((topic, writer)) = topic.zip(writer) {
            dropped =
                remix.write(context, &project, &reference, &excerpt(&topic, 4000), writer.model, writer.ceiling)?;
        }
        let previous = project.revise_scenario(|scenario| {
            let mut written = remix.scenario();
            // Who is speaking, and for whom, does not change with the rhythm.
            for name in ["brand", "persona", "voice", "language", "platform", "style", "slots"] {
                scenario.get(name).into_iter().for_each(|kept| written[name] = kept.clone());
            }
            *scenario = written;
            Scenario::parse(&scenario.to_string()).map(drop)
        })?;
        attach::note(&project, &reference)?;
        Report::new(&json!({
            "project": project.id, "ref": self.id, "path": project.scenario_path().to_string_lossy(),
            "previous": previous.map(|path| path.display().to_string()), "aspect": remix.aspect, "duration_s": remix.duration_s(),
            "narration": remix.narration, "dropped": dropped, "cost_usd": context.spent(),
            "next": format!("ralphy make {} --draft", project.id), "scenes": remix.beats,
        }))
    }
}
