//! Puts a persona, and a scene's dialogue, into the requests that need them.
//!
//! The wording is part of stored keys. Changing it would have every project buy these takes again.

use super::pronounce::Spoken;
use super::{Ask, Supply, Want};
use crate::id::Id;
use crate::providers::{Task, local};
use crate::scenario::{Persona, Scenario, Scene, Source};

const TALKING: &str = "The person looks into the lens and talks, with small natural gestures. The camera holds still.";
const MASTER: &str = "A plain head-and-shoulders photo, facing the camera, in soft even light, before a grey wall";

fn master_slot(index: usize) -> Id {
    Id::slug(&format!("persona-{}", index + 1))
}

impl Scenario {
    /// The persona, if a picture of `prompt` in `scene` shows them.
    pub fn persona_in(&self, prompt: &str, scene: Option<&Scene>) -> Option<&Persona> {
        let persona = self.kit.persona.as_ref()?;
        let named = [persona.name.as_str(), self.persona.as_deref()?].iter().any(|name| super::mentions(prompt, name));
        (named || scene.is_some_and(|scene| scene.line().is_some())).then_some(persona)
    }

    /// The wants for the persona's master pictures: their own, or else one drawn from their description.
    /// It owes nothing to the scenario, so every project that casts them shares it.
    pub fn masters(&self) -> Vec<Want> {
        let Some(persona) = &self.kit.persona else { return Vec::new() };
        let drawn = persona.description.as_ref().filter(|_| persona.masters.is_empty()).map(|looks| {
            let mut ask = Ask::new(Task::Image, &format!("{MASTER}: {looks}"));
            ask.options.aspect = Some("1:1".into());
            Supply::Generate(ask.into())
        });
        let supplies = persona.masters.iter().cloned().map(Supply::File).chain(drawn);
        let want = |(index, supply)| Want {
            slot: master_slot(index),
            kind: Some(Task::Image.kind()),
            place: "persona".into(),
            scene: None,
            supply,
            timed_by: Vec::new(),
        };
        supplies.enumerate().map(want).collect()
    }

    /// Gives a talking scene its clip, and a clip of the persona the still that keeps their face.
    pub(super) fn cast(&self, scene: &mut Scene) {
        if scene.line().is_some() && scene.video.is_none() {
            scene.video = Some(Source { prompt: Some(TALKING.into()), ..Source::default() });
        }
        let unanchored = scene.video.as_ref().filter(|clip| clip.is_generated() && clip.first_frame.is_none());
        let prompt = unanchored.and_then(|clip| clip.prompt.clone());
        if scene.image.is_none() && prompt.as_ref().is_some_and(|prompt| self.persona_in(prompt, Some(scene)).is_some())
        {
            scene.image = Some(Source { prompt, ..Source::default() });
        }
    }
}

impl Ask {
    /// Fills in what a scenario sets for all of its requests.
    pub fn inherit(&mut self, scenario: &Scenario, scene: Option<&Scene>) {
        self.frame = scenario.aspect;
        let persona = scenario.kit.persona.as_ref();
        if matches!(self.task, Task::Voiceover | Task::Captions) {
            let theirs = persona.and_then(|persona| persona.language.clone());
            self.options.language = self.options.language.take().or(scenario.language.clone()).or(theirs);
        }
        match self.task {
            Task::Voiceover => self.inherit_voice(scenario),
            Task::Image if !self.is_local() => {
                let shown = scenario.persona_in(&self.prompt, scene);
                if let Some((name, looks)) =
                    shown.and_then(|persona| Some((&persona.name, persona.description.as_ref()?)))
                {
                    self.prompt += &format!("\n\nThe person is {name}: {looks}");
                }
            }
            _ => {}
        }
    }

    fn inherit_voice(&mut self, scenario: &Scenario) {
        self.prompt = Spoken::of(&self.prompt, &scenario.say).text;
        if !self.is_local() {
            self.options.voice = self.options.voice.take().or(scenario.voice.clone());
            let speaks = |persona: &&Persona| self.options.voice.is_none() || self.options.voice == persona.voice;
            if let Some(persona) = scenario.kit.persona.as_ref().filter(speaks) {
                self.options = persona.voicing(std::mem::take(&mut self.options));
                self.model = self.model.take().or(persona.voice_model.clone());
            }
        }
        if self.options.voice.take_if(|voice| voice == local::VOICE).is_some() {
            self.model.get_or_insert(local::VOICE.into());
        }
    }

    /// Has the clip's model say `line`. Told nothing, models add music and draw subtitles.
    pub(super) fn speak(&mut self, line: &str, scenario: &Scenario) {
        let tone = scenario.kit.persona.as_ref().and_then(|persona| persona.tone.as_ref());
        let manner = tone.map(|tone| format!(", {tone}")).unwrap_or_default();
        let line = Spoken::of(line.trim(), &scenario.say).text;
        self.prompt += &format!("\n\n[Speaker{manner}]: \"{line}\"\nNo music. No subtitles or other text.");
        self.options.audio = Some(true);
    }
}
