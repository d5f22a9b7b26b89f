//! Gives every source in a scenario a slot, and orders the slots so that inputs come first.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Ask;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::providers::{Role, Task, local};
use crate::scenario::{Kind, Overlay, Pane, Scenario, Scene, Source, is_font_file};

#[derive(Clone, Debug)]
pub enum Supply {
    /// Relative to the project.
    File(String),
    /// Whatever the slot holds.
    Existing,
    Generate(Box<Ask>),
}

/// What the scenario asks of one slot.
#[derive(Clone, Debug)]
pub struct Want {
    pub slot: Id,
    /// None for a file in `slots`, which is whatever it turns out to be.
    pub kind: Option<Kind>,
    /// The field's path in the scenario.
    pub place: String,
    pub scene: Option<usize>,
    pub supply: Supply,
    /// Slots whose length decides how long this take must be.
    pub timed_by: Vec<Id>,
}

impl Want {
    pub fn ask(&self) -> Option<&Ask> {
        if let Supply::Generate(ask) = &self.supply { Some(ask) } else { None }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Id> {
        self.ask().into_iter().flat_map(|ask| &ask.inputs).map(|(_, slot)| slot)
    }

    pub fn prerequisites(&self) -> impl Iterator<Item = &Id> {
        self.inputs().chain(&self.timed_by)
    }
}

pub struct Plan {
    /// Every source in it names its slot, each scene's pictures are in `split`, and its narration is
    /// in `voiceover`.
    pub scenario: Scenario,
    pub wants: Vec<Want>,
    /// Slots that the cut itself shows or plays, with the kind that each is used as.
    pub used: Vec<(Id, Kind)>,
    pub captions: Option<Id>,
    /// By the path that the scenario gives.
    pub fonts: BTreeMap<String, Id>,
    positions: BTreeMap<Id, usize>,
}

/// Whether a `SLOT_OR_FILE` is a file.
pub fn is_file_name(name: &str) -> bool {
    name.parse::<Id>().is_err()
}

/// The slot for a file that was named in place of one. `distinction` keeps namesakes apart.
pub fn file_slot(name: &str, distinction: &Hash) -> Id {
    let stem = Id::slug(&Path::new(name).file_stem().unwrap_or_default().to_string_lossy());
    Id::slug(&format!("file-{:.60}-{}", &*stem, distinction.short()))
}

impl Plan {
    pub fn new(mut original: Scenario) -> Result<Self> {
        super::branding::apply(&mut original);
        let mut scenes = std::mem::take(&mut original.scenes);
        scenes.iter_mut().for_each(|scene| original.cast(scene));
        original.scenes = scenes;
        let mut scenario = original.clone();
        let mut binder = Binder {
            scenario: &original,
            scene: None,
            wants: BTreeMap::new(),
            order: Vec::new(),
            used: Vec::new(),
            fonts: BTreeMap::new(),
        };
        for (name, source) in original.slots.iter().filter(|(_, source)| source.slot.is_none()) {
            let kind = source.kind.or(source.is_generated().then_some(Kind::Image));
            binder.bind(&mut source.clone(), kind, name, format!("slots.{name}"), None)?;
        }
        let narration = binder.used_if_given(&mut scenario.voiceover, Kind::Voiceover, "voiceover", "voiceover")?;
        let mut timers: Vec<Id> = narration.iter().cloned().collect();
        for (index, scene) in scenario.scenes.iter_mut().enumerate() {
            binder.scene = Some(index);
            timers.extend(binder.bind_scene(scene, &format!("scenes[{index}]"), &narration)?);
        }
        binder.scene = None;
        binder.bind_overlays(&mut scenario.overlays, "", "")?;
        if let Some(music) = binder.used_if_given(&mut scenario.music, Kind::Music, "music-bed", "music")? {
            binder.time(&music, "music", &timers);
        }
        let captions = binder.bind_captions(&narration)?;
        binder.bind_font(&scenario.captions.font, "captions.font")?;
        let (used, fonts) = (std::mem::take(&mut binder.used), std::mem::take(&mut binder.fonts));
        let wants = binder.in_order()?;
        let positions = wants.iter().enumerate().map(|(position, want)| (want.slot.clone(), position)).collect();
        Ok(Self { scenario, wants, used, captions, fonts, positions })
    }

    pub fn position(&self, slot: &Id) -> Option<usize> {
        self.positions.get(slot).copied()
    }

    pub fn want(&self, slot: &Id) -> Option<&Want> {
        self.wants.get(self.position(slot)?)
    }

    /// The slots that hold timed words for captions.
    pub fn transcripts(&self) -> impl Iterator<Item = &Id> {
        let scenes = self.scenario.scenes.iter().filter_map(|scene| scene.transcript.as_ref()?.slot.as_ref());
        self.captions.iter().chain(scenes)
    }

    /// The user's files that it names.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.wants
            .iter()
            .filter_map(|want| if let Supply::File(name) = &want.supply { Some(name.as_str()) } else { None })
    }

    pub fn scene_of(&self, want: &Want) -> Option<&Scene> {
        self.scenario.scenes.get(want.scene?)
    }
}

struct Binder<'a> {
    scenario: &'a Scenario,
    scene: Option<usize>,
    wants: BTreeMap<Id, Want>,
    order: Vec<Id>,
    used: Vec<(Id, Kind)>,
    fonts: BTreeMap<String, Id>,
}

impl Binder<'_> {
    fn add(&mut self, slot: &Id, kind: Option<Kind>, place: String, supply: Supply) -> Result<()> {
        match (self.wants.get(slot), &supply) {
            (Some(_), Supply::Existing) => return Ok(()),
            (Some(Want { supply: Supply::File(first), .. }), Supply::File(second)) if first == second => return Ok(()),
            (None, _) => self.order.push(slot.clone()),
            (Some(Want { supply: Supply::Existing, .. }), _) => {}
            (Some(first), _) => {
                return Err(Error::input(
                    "bad_field",
                    format!("{place}: its slot `{slot}` is also that of {}", first.place),
                )
                .hint(format!("rename one of them, or write {{\"slot\": \"{slot}\"}} to share the take")));
            }
        }
        self.wants.insert(
            slot.clone(),
            Want { slot: slot.clone(), kind, place, scene: self.scene, supply, timed_by: Vec::new() },
        );
        Ok(())
    }

    fn existing(&mut self, name: &Id, kind: Option<Kind>, place: String) -> Result<Id> {
        // An entry of `slots` can be another name for a slot.
        let aliases = std::iter::successors(Some(name), |name| self.scenario.slots.get(*name)?.slot.as_ref());
        let slot = aliases.take(self.scenario.slots.len() + 1).last().unwrap_or(name).clone();
        self.add(&slot, kind, place, Supply::Existing).map(|()| slot)
    }

    fn slot_or_file(&mut self, name: &str, kind: Kind, place: String) -> Result<Id> {
        if let Ok(slot) = name.parse() {
            return self.existing(&slot, Some(kind), place);
        }
        let slot = file_slot(name, &Hash::of(&name));
        self.add(&slot, Some(kind), place, Supply::File(name.into())).map(|()| slot)
    }

    /// `implied` is an input that the place supplies unless the source names its own.
    fn bind(
        &mut self,
        source: &mut Source,
        kind: Option<Kind>,
        slot: &Id,
        place: String,
        implied: Option<(Role, Id)>,
    ) -> Result<Id> {
        let slot = match (&source.slot, &source.file, kind.and_then(Task::making)) {
            (Some(name), ..) => self.existing(name, kind, place)?,
            (_, Some(file), _) => self.add(slot, kind, place, Supply::File(file.clone())).map(|()| slot.clone())?,
            (.., Some(task)) => {
                let ask = self.ask(source, task, &place, implied)?;
                self.add(slot, kind, place, Supply::Generate(ask.into())).map(|()| slot.clone())?
            }
            _ => {
                return Err(
                    Error::input("bad_field", format!("{place}.kind: no model makes that")).hint("give it a `file`")
                );
            }
        };
        source.slot = Some(slot.clone());
        Ok(slot)
    }

    fn ask(&mut self, source: &Source, task: Task, place: &str, implied: Option<(Role, Id)>) -> Result<Ask> {
        let scenario = self.scenario;
        let mut ask = Ask::new(task, source.words().unwrap_or_default());
        (ask.model, ask.options, ask.frame) = (source.model.clone(), source.options(task.kind()), scenario.aspect);
        let references = source.refs.iter().flatten().map(|name| (Role::Reference, name));
        let frames = [(Role::FirstFrame, &source.first_frame), (Role::LastFrame, &source.last_frame)];
        ask.inputs.extend(implied);
        for (role, name) in references.chain(frames.into_iter().filter_map(|(role, name)| Some((role, name.as_ref()?))))
        {
            ask.inputs.push((role, self.slot_or_file(name, Kind::Image, place.into())?));
        }
        let scene = self.scene.map(|index| &scenario.scenes[index]);
        // An overlay in a talking scene is not of the speaker.
        let own_scene = scene.filter(|_| !place.contains("overlays["));
        if task == Task::Image && !ask.is_local() && scenario.persona_in(&ask.prompt, own_scene).is_some() {
            for Want { slot, kind, place, supply, .. } in scenario.masters() {
                if self.wants.get(&slot).is_none_or(|known| known.place != place) {
                    self.add(&slot, kind, place, supply)?;
                    self.wants.get_mut(&slot).into_iter().for_each(|master| master.scene = None);
                }
                ask.inputs.push((Role::Reference, slot));
            }
        }
        ask.inherit(scenario, own_scene);
        if let Some(line) = own_scene.and_then(Scene::line).filter(|_| task == Task::Video) {
            ask.speak(line, scenario);
        }
        // A clip takes its look from its first frame, and a card would print the style.
        let styled = task == Task::Image || (task == Task::Video && ask.inputs.is_empty());
        if let Some(style) =
            scenario.style.as_ref().filter(|style| styled && !ask.is_local() && !style.trim().is_empty())
        {
            ask.prompt = format!("{}\n\nStyle: {}", ask.prompt, style.trim());
        }
        Ok(ask)
    }

    fn used(
        &mut self,
        source: &mut Source,
        kind: Kind,
        slot: &str,
        place: &str,
        implied: Option<(Role, Id)>,
    ) -> Result<Id> {
        let slot = slot
            .parse()
            .map_err(|why| Error::input("bad_field", format!("{place}: {why}")).hint("shorten the scene's id"))?;
        let slot = self.bind(source, Some(kind), &slot, place.into(), implied)?;
        self.used.push((slot.clone(), kind));
        Ok(slot)
    }

    fn used_if_given(
        &mut self,
        source: &mut Option<Source>,
        kind: Kind,
        slot: &str,
        place: &str,
    ) -> Result<Option<Id>> {
        source.as_mut().map(|source| self.used(source, kind, slot, place, None)).transpose()
    }

    fn time(&mut self, slot: &Id, place: &str, timers: &[Id]) {
        let own =
            |want: &&mut Want| want.place == place && want.ask().is_some_and(|ask| ask.options.duration_s.is_none());
        if let Some(want) = self.wants.get_mut(slot).filter(own) {
            want.timed_by = timers.to_vec();
        }
    }

    /// Gives the slots that decide how long the scene lasts.
    fn bind_scene(&mut self, scene: &mut Scene, place: &str, narration: &Option<Id>) -> Result<Vec<Id>> {
        let (id, is_split) = (scene.id.clone(), !scene.split.is_empty());
        scene.voiceover = scene.narration();
        scene.split = scene.panes();
        let voice = self.used_if_given(
            &mut scene.voiceover,
            Kind::Voiceover,
            &format!("{id}-vo"),
            &format!("{place}.voiceover"),
        )?;
        let speech: Vec<Id> = voice.or(narration.clone()).filter(|_| scene.duration_s.is_none()).into_iter().collect();
        let mut clips = Vec::new();
        for (index, pane) in scene.split.iter_mut().enumerate() {
            let (prefix, place) = match is_split {
                true => (format!("{id}-pane-{}", index + 1), format!("{place}.split[{index}]")),
                false => (id.to_string(), place.into()),
            };
            if let Some(clip) = self.bind_pane(pane, &prefix, &place)? {
                self.time(&clip, &format!("{place}.video"), &speech);
                clips.push(clip);
            }
        }
        self.bind_transcript(scene, place, clips.first())?;
        self.bind_overlays(&mut scene.overlays, &format!("{id}-"), &format!("{place}."))?;
        self.bind_overlays(scene.title.as_mut_slice(), &format!("{id}-title-"), &format!("{place}.title."))?;
        for (index, effect) in scene.sfx.iter_mut().enumerate() {
            self.used(effect, Kind::Sfx, &format!("{id}-sfx-{}", index + 1), &format!("{place}.sfx[{index}]"), None)?;
        }
        Ok(if scene.duration_s.is_some() || !speech.is_empty() { speech } else { clips })
    }

    /// A model's clip is transcribed, as it may not say what it was told. The user knows what theirs says.
    fn bind_transcript(&mut self, scene: &mut Scene, place: &str, clip: Option<&Id>) -> Result<()> {
        let (Some(dialogue), Some(clip)) = (scene.dialogue.clone(), clip) else { return Ok(()) };
        let prompt = dialogue.text.filter(|_| self.wants[clip].ask().is_none());
        let model = dialogue.model.or(prompt.as_ref().map(|_| local::WORDS.into()));
        let (slot, place) = (format!("{}-words", scene.id), format!("{place}.dialogue"));
        let source = scene.transcript.insert(Source { prompt, model, ..Source::default() });
        self.used(source, Kind::Captions, &slot, &place, Some((Role::Audio, clip.clone()))).map(drop)
    }

    /// Gives the clip's slot, if the pane has one.
    fn bind_pane(&mut self, pane: &mut Pane, prefix: &str, place: &str) -> Result<Option<Id>> {
        let (still_slot, still_place) = (format!("{prefix}-bg"), format!("{place}.image"));
        let Some(video) = &mut pane.video else {
            return self.used_if_given(&mut pane.image, Kind::Image, &still_slot, &still_place).map(|_| None);
        };
        // Beside a clip, a still is only there to be its first frame.
        pane.image.take_if(|_| !video.is_generated() || video.first_frame.is_some());
        let still = pane
            .image
            .as_mut()
            .map(|image| self.bind(image, Some(Kind::Image), &Id::slug(&still_slot), still_place, None));
        let first_frame = still.transpose()?.map(|slot| (Role::FirstFrame, slot));
        self.used(video, Kind::Video, &format!("{prefix}-clip"), &format!("{place}.video"), first_frame).map(Some)
    }

    fn bind_overlays(&mut self, overlays: &mut [Overlay], prefix: &str, place: &str) -> Result<()> {
        for (index, overlay) in overlays.iter_mut().enumerate() {
            let (slot, place) = (format!("{prefix}overlay-{}", index + 1), format!("{place}overlays[{index}]"));
            self.used_if_given(&mut overlay.image, Kind::Image, &slot, &format!("{place}.image"))?;
            self.used_if_given(&mut overlay.video, Kind::Video, &slot, &format!("{place}.video"))?;
            self.bind_font(&overlay.font, &format!("{place}.font"))?;
        }
        Ok(())
    }

    fn bind_font(&mut self, font: &Option<String>, place: &str) -> Result<()> {
        if let Some(file) = font.as_ref().filter(|name| is_font_file(name)) {
            let slot = self.slot_or_file(file, Kind::Font, place.into())?;
            self.used.push((slot.clone(), Kind::Font));
            self.fonts.insert(file.clone(), slot);
        }
        Ok(())
    }

    fn bind_captions(&mut self, narration: &Option<Id>) -> Result<Option<Id>> {
        let captions = &self.scenario.captions;
        let Some(mut source) = captions.source() else { return Ok(None) };
        let audio = match &captions.audio {
            Some(name) => Some(self.slot_or_file(name, Kind::Audio, "captions.audio".into())?),
            None => narration.clone(),
        };
        if source.is_generated() && audio.is_none() {
            return Err(Error::input("bad_field", "captions: there is no top-level `voiceover` to listen to").hint(
                "set captions.audio, or leave the source out: a scene's narration is captioned from its vo_text",
            ));
        }
        self.used(&mut source, Kind::Captions, "captions", "captions", audio.map(|slot| (Role::Audio, slot))).map(Some)
    }

    fn in_order(mut self) -> Result<Vec<Want>> {
        let (mut ordered, mut done) = (Vec::new(), BTreeSet::new());
        while !self.order.is_empty() {
            let waiting = self.order.len();
            for slot in std::mem::take(&mut self.order) {
                if self.wants[&slot].prerequisites().all(|needed| done.contains(needed)) {
                    ordered.extend(self.wants.remove(&slot));
                    done.insert(slot);
                } else {
                    self.order.push(slot);
                }
            }
            if self.order.len() == waiting {
                let stuck = &self.wants[&self.order[0]];
                return Err(Error::input(
                    "bad_field",
                    format!("{}: `{}` needs itself, by way of its references", stuck.place, stuck.slot),
                )
                .hint("remove one of the references in the circle"));
            }
        }
        Ok(ordered)
    }
}
