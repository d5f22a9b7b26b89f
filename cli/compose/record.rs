//! What a cut holds, kept beside it so that `eval`, `look` and the next `compose` need not guess.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::clock::rounded;
use crate::hash::Hash;
use crate::id::Id;
use crate::media::delivery::Expected;
use crate::media::words::Word;
use crate::plan::Timeline;

#[derive(Clone, Serialize, Deserialize)]
pub struct CutRecord {
    version: u32,
    /// Covers everything that went into the file.
    pub key: Hash,
    /// Of a worker's cut: as `key`, without what differs between machines, such as ffmpeg, fonts and cores.
    #[serde(default)]
    pub content: Option<Hash>,
    /// Made with `--quality high`.
    #[serde(default)]
    pub is_master: bool,
    pub width: u32,
    pub height: u32,
    pub fps: u32,
    pub frames: i64,
    pub scenes: Vec<SceneRecord>,
    pub words: Vec<Word>,
    pub pages: Vec<Word>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SceneRecord {
    pub id: Id,
    pub start_s: f64,
    pub duration_s: f64,
    /// Each picture's slot and take.
    pub takes: Vec<(Id, u32)>,
}

impl SceneRecord {
    pub fn holds(&self, time_s: f64) -> bool {
        (self.start_s..self.start_s + self.duration_s).contains(&time_s)
    }
}

impl CutRecord {
    pub fn new(key: Hash, timeline: &Timeline, range: &Range<i64>) -> Self {
        let canvas = timeline.canvas;
        let (from_s, to_s) = (canvas.seconds(range.start), canvas.seconds(range.end));
        let within = |words: &[Word]| {
            words
                .iter()
                .filter(|word| (from_s..to_s).contains(&word.start_s()))
                .map(|word| word.delayed(-from_s))
                .collect()
        };
        let scenes = timeline.shots.iter().filter(|shot| range.contains(&shot.start)).map(|shot| {
            let takes = shot.picture.panes.iter().filter_map(|pane| timeline.takes.get(&pane.asset.hash));
            SceneRecord {
                id: shot.id.clone(),
                start_s: rounded(canvas.seconds(shot.start - range.start)),
                duration_s: rounded(canvas.seconds(shot.frames)),
                takes: takes.map(|(slot, take)| (slot.clone(), take.take)).collect(),
            }
        });
        Self {
            version: 1,
            key,
            content: None,
            is_master: false,
            width: canvas.width,
            height: canvas.height,
            fps: canvas.fps,
            frames: range.end - range.start,
            scenes: scenes.collect(),
            words: within(&timeline.words),
            pages: within(&timeline.pages),
        }
    }

    pub fn expected(&self) -> Expected {
        Expected { size: (self.width, self.height), fps: self.fps, frames: self.frames }
    }

    pub fn words_in(&self, scene: &SceneRecord) -> Vec<Word> {
        self.words.iter().filter(|word| scene.holds(word.start_s() + 0.001)).cloned().collect()
    }
}
