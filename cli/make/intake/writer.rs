//! Has a language model write a project's scenes. It fills in a small form, so its answer is always a scenario.

use serde::Deserialize;
use serde_json::{Value, json};

use super::target_seconds;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::{self, Request, Survey};
use crate::id::Id;
use crate::make::{Making, Scope, forecast};
use crate::money::Usd;
use crate::plan::{Ask, LOGO_SLOT, Supply};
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
const MOST_REFERENCES: usize = 4;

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
        let own = OwnFiles::of(&survey, &template);
        let (assignment, mut refusal) = (assignment(project, &survey, &own), None::<Error>);
        for _ in 0..2 {
            let again = refusal.map(|why| format!("\n\nYour last script was refused: {why}")).unwrap_or_default();
            let (_, answer) = generate::answer(context, project, &self.request(&format!("{assignment}{again}")))?;
            let scenario = textfile::parse_json::<Script>(&answer)?.into_scenario(&template, &own);
            refusal = adopt(context, project, scenario).err();
            if refusal.is_none() {
                break;
            }
        }
        Error::any(refusal)
    }
}

/// The files that the template was given, all of which the written scenario keeps.
struct OwnFiles<'a> {
    slots: Vec<&'a Id>,
    /// The scenes that show one, each with its place among the scenes.
    scenes: Vec<(usize, &'a Value)>,
}

impl<'a> OwnFiles<'a> {
    fn of(survey: &'a Survey, template: &'a Value) -> Self {
        let files = survey.plan.wants.iter().filter(|want| matches!(want.supply, Supply::File(_)));
        let slots = files.map(|want| &want.slot).filter(|slot| template["slots"][&***slot].is_object());
        let scenes = template["scenes"].as_array().into_iter().flatten().enumerate();
        let scenes = scenes.filter(|(_, scene)| has_file(scene, "image") || has_file(scene, "video"));
        Self { slots: slots.collect(), scenes: scenes.collect() }
    }

    /// The photos that generated pictures are drawn from.
    fn references(&self) -> Vec<&Id> {
        self.slots.iter().copied().filter(|slot| ***slot != *LOGO_SLOT).take(MOST_REFERENCES).collect()
    }

    /// A photo becomes the picture of the scene in its place, or of one more. A clip stays a scene of its own.
    fn place_in(&self, scenes: &mut Vec<Value>) {
        for &(index, given) in &self.scenes {
            if has_file(given, "video") {
                scenes.insert(index.min(scenes.len()), given.clone());
                continue;
            }
            let index = index.min(scenes.len());
            if index == scenes.len() {
                scenes.push(json!({ "id": "", "role": "body" }));
            }
            for name in ["image", "fit", "focus"] {
                given.get(name).into_iter().for_each(|value| scenes[index][name] = value.clone());
            }
        }
    }
}

fn has_file(scene: &Value, field: &str) -> bool {
    scene[field]["file"].is_string()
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

fn assignment(project: &Project, survey: &Survey, own: &OwnFiles) -> String {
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
    lines.extend(own.scenes.iter().map(|(index, scene)| match (index + 1, has_file(scene, "video")) {
        (number, true) => {
            format!("The user's own clip will be put in as scene {number}; write only what goes around it.")
        }
        (number, false) => format!("Scene {number} shows the user's own photo, whatever its picture says."),
    }));
    let shape: Vec<&str> = scenario.scenes.iter().filter_map(|scene| scene.speech()).collect();
    lines.push(format!("For its shape only, a script of this kind: {}", shape.join(" / ")));
    lines.join("\n")
}

impl Script {
    fn into_scenario(self, template: &Value, own: &OwnFiles) -> Value {
        let (mut scenario, photos) = (json!({}), own.references());
        for name in
            ["aspect", "fps", "platform", "language", "target_duration_s", "brand", "persona", "voice", "captions"]
        {
            template.get(name).into_iter().for_each(|value| scenario[name] = value.clone());
        }
        if let Some(variables) = template.get("variables").filter(|_| !own.scenes.is_empty()) {
            scenario["variables"] = variables.clone();
        }
        own.slots.iter().for_each(|slot| scenario["slots"][&***slot] = template["slots"][&***slot].clone());
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        given(&self.style).into_iter().for_each(|style| scenario["style"] = style.into());
        given(&self.music).into_iter().for_each(|prompt| scenario["music"] = json!({ "prompt": prompt }));
        let scene = |(number, beat): (usize, &Beat)| {
            let mut scene = json!({ "id": "", "role": if number == 1 { "hook" } else { "body" } });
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
        let mut scenes: Vec<Value> = (1..).zip(&self.scenes).map(scene).collect();
        own.place_in(&mut scenes);
        (1..).zip(&mut scenes).for_each(|(number, scene)| scene["id"] = format!("scene-{number:02}").into());
        scenario["scenes"] = scenes.into_iter().chain(end).collect();
        scenario
    }
}
