//! A request for a take, and the key by which a take is known to answer it.

use serde_json::json;

use crate::hash::Hash;
use crate::id::Id;
use crate::providers::{Role, Task};
use crate::scenario::{Aspect, Options};

/// Holds only what was asked. Default models, measured lengths and a judge's notes are added
/// later, so that they never make a take stale.
#[derive(Clone, Debug)]
pub struct Ask {
    pub task: Task,
    pub model: Option<String>,
    pub prompt: String,
    pub options: Options,
    /// Of the video that it is for.
    pub frame: Aspect,
    pub inputs: Vec<(Role, Id)>,
}

impl Ask {
    pub fn new(task: Task, prompt: &str) -> Self {
        let (options, frame) = Default::default();
        Self { task, model: None, prompt: prompt.trim().into(), options, frame, inputs: Vec::new() }
    }

    pub fn is_local(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.starts_with("local/") || model == "card" || model == "bed")
    }

    /// `inputs` are the hashes of the takes in [`Self::inputs`]. Keys are stored, so what goes
    /// into one must never change for a request that an earlier release could make.
    pub fn key(&self, inputs: &[Hash]) -> Hash {
        let mut options = self.options.clone();
        if matches!(self.task, Task::Image | Task::Video) {
            options.aspect.get_or_insert(self.frame.to_string());
        }
        // Off is the default, and saying so asks for nothing new.
        for switch in [&mut options.audio, &mut options.vocals, &mut options.r#loop] {
            switch.take_if(|on| !*on);
        }
        let inputs: Vec<_> = self.inputs.iter().map(|(role, _)| role).zip(inputs).collect();
        Hash::of(
            &json!({ "task": self.task, "model": self.model, "prompt": self.prompt, "options": options, "inputs": inputs }),
        )
    }
}
