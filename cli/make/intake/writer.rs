//! Has a language model write a project's scenes. It fills in a small form, so its answer is always a scenario.

use serde::Deserialize;
use serde_json::{Value, json};

use super::target_seconds;
use crate::calls::{Context, Patience};
use crate::error::{Error, Result};
use crate::generate::{self, Request, Survey};
use crate::id::Id;
use crate::make::{Making, Scope, forecast};
use crate::money::Usd;
use crate::plan::{Ask, Supply};
use crate::providers::Task;
use crate::scenario::{Options, Scenario};
use crate::workspace::Project;
use crate::{gates, textfile};

const CRAFT: &str = "You write scripts for short social videos. Open with a hook of 5 to 9 words. Give each scene one \
    spoken sentence of at most 9 words and one picture; speech runs at 2.5 words a second. Write speech and titles in the \
    brief's language, and picture prompts in English: subject, setting, then lens and light. Never ask for text or a logo in \
    a picture. Give motion, as one camera move or action, to at most three scenes. Use only facts that the brief gives: \
    invent no price, figure, review or claim.";
const USUAL_S: f64 = 15.0;

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Script {
    /// The look of all pictures, in a few words.
    style: String,
    /// Genre, tempo and instruments. No artist's name.
    music: String,
    scenes: Vec<Beat>,
    /// Spoken last, and shown on the end card: six words at most.
    call_to_action: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[schemars(deny_unknown_fields, inline)]
struct Beat {
    speech: String,
    /// Up to four words on screen, or empty.
    title: String,
    picture: String,
    /// Empty for a still.
    motion: String,
    /// Whether the picture shows what the user's photos do.
    shows_subject: bool,
}

pub struct Writer {
    pub model: Option<String>,
    pub ceiling: Option<Usd>,
}

impl Writer {
    fn request(&self, prompt: &str) -> Request {
        let mut schema = schemars::schema_for!(Script);
        schema.remove("$schema");
        let options = Options { system: Some(CRAFT.into()), schema: Some(schema.to_value()), ..Options::default() };
        let ask = Ask { model: self.model.clone(), options, ..Ask::new(Task::Text, prompt) };
        Request { ceiling: self.ceiling, ..Request::new(&Id::slug("script"), ask, Vec::new()) }
    }

    /// Fails if the model cannot be asked. Costs nothing.
    pub fn check(&self, context: &Context, brief: &str) -> Result<()> {
        self.request(brief).quote(context)?.check(context)
    }

    /// Replaces the template's scenes. A script that the gate refuses is asked for once more, with the reasons.
    pub fn write(&self, context: &Context, project: &Project) -> Result<()> {
        let (survey, template) = (Survey::of(project, true)?, textfile::read_json(&project.scenario_path())?);
        let (assignment, mut refusal) = (assignment(project, &survey), None::<Error>);
        let photos = survey
            .plan
            .wants
            .iter()
            .filter(|want| want.place.starts_with("slots.") && matches!(want.supply, Supply::File(_)));
        let photos: Vec<&Id> =
            photos.map(|want| &want.slot).filter(|slot| ***slot != *crate::plan::LOGO_SLOT).take(4).collect();
        for _ in 0..2 {
            let again = refusal.map(|why| format!("\n\nYour last script was refused: {why}")).unwrap_or_default();
            let job = generate::start(context, project, &self.request(&format!("{assignment}{again}")), None)?;
            let answer = generate::finish(context, job, Patience::Wait)?.path.unwrap_or_default();
            let scenario = textfile::read_json::<Script>(&answer)?.into_scenario(&template, &photos);
            refusal = adopt(context, project, scenario).err();
            if refusal.is_none() {
                break;
            }
        }
        Error::any(refusal)
    }
}

fn adopt(context: &Context, project: &Project, written: Value) -> Result<()> {
    Scenario::of(&written)?;
    project.revise_scenario(|scenario| {
        *scenario = written;
        Ok(())
    })?;
    let (survey, scope) = (Survey::of(project, false)?, Scope { draft: true, ..Scope::default() });
    survey.write_documents(project)?;
    gates::enforce(&forecast(&Making { context, project, survey: &survey, scope: &scope })?.findings)
}

fn assignment(project: &Project, survey: &Survey) -> String {
    let (scenario, brief) = (&survey.plan.scenario, project.brief().unwrap_or_default());
    let seconds = scenario.target_duration_s.or(target_seconds(&brief)).unwrap_or(USUAL_S);
    let mut lines =
        vec![format!("Brief: {brief}"), format!("Length: {seconds} s, so {:.0} spoken words in all.", seconds * 2.2)];
    lines.extend(scenario.language.iter().map(|language| format!("Language: {language}")));
    if let Some(brand) = &scenario.kit.brand {
        lines.push(format!("Brand: {}. Name it in speech only over a picture that shows the subject.", brand.name));
        lines.extend(brand.tone.iter().map(|tone| format!("Tone: {tone}")));
        lines.extend((!brand.banned_words.is_empty()).then(|| format!("Never use: {}", brand.banned_words.join(", "))));
    }
    if let Some(persona) = &scenario.kit.persona {
        let tone = persona.tone.as_ref().map(|tone| format!(" Their manner: {tone}")).unwrap_or_default();
        lines.push(format!("{} narrates. Name them in each picture that shows them.{tone}", persona.name));
    }
    let shape: Vec<&str> = scenario.scenes.iter().filter_map(|scene| scene.speech()).collect();
    lines.push(format!("For its shape only, a script of this kind: {}", shape.join(" / ")));
    lines.join("\n")
}

impl Script {
    fn into_scenario(self, template: &Value, photos: &[&Id]) -> Value {
        let mut scenario = json!({});
        for name in
            ["aspect", "fps", "platform", "language", "target_duration_s", "brand", "persona", "voice", "captions"]
        {
            template.get(name).into_iter().for_each(|value| scenario[name] = value.clone());
        }
        photos.iter().for_each(|slot| scenario["slots"][&***slot] = template["slots"][&***slot].clone());
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        given(&self.style).into_iter().for_each(|style| scenario["style"] = style.into());
        given(&self.music).into_iter().for_each(|prompt| scenario["music"] = json!({ "prompt": prompt }));
        let scene = |(number, beat): (usize, &Beat)| {
            let mut scene =
                json!({ "id": format!("scene-{number:02}"), "role": if number == 1 { "hook" } else { "body" } });
            given(&beat.speech).into_iter().for_each(|line| scene["vo_text"] = line.into());
            given(&beat.title).into_iter().for_each(|title| scene["title"] = title.into());
            scene["image"] = json!({ "prompt": beat.picture });
            if beat.shows_subject && !photos.is_empty() {
                scene["image"]["refs"] = json!(photos);
            }
            given(&beat.motion).into_iter().for_each(|prompt| scene["video"] = json!({ "prompt": prompt }));
            scene
        };
        let end = given(&self.call_to_action)
            .map(|call| json!({ "id": "end", "role": "cta", "vo_text": call, "end_card": call, "transition": "fade" }));
        scenario["scenes"] = (1..).zip(&self.scenes).map(scene).chain(end).collect();
        scenario
    }
}
