//! Asks the judge whether each scene's picture suits what is said over it.

use crate::calls::{Context, Patience};
use crate::compose::{CutRecord, SceneRecord};
use crate::error::{Error, Result};
use crate::gates::{self, judge};
use crate::generate::{self, Material, Request};
use crate::id::Id;
use crate::media::words;
use crate::parallel;
use crate::plan::Ask;
use crate::providers::{Role, Task};
use crate::workspace::{Finding, Origin, Project};

/// One opinion for each narrated scene whose picture a provider made. Each answer is kept as a
/// take, so that it is paid for once.
pub fn relevance(context: &Context, project: &Project, record: &CutRecord) -> Result<Vec<Result<Option<Finding>>>> {
    let (manifest, model) = (project.manifest()?, context.model(None, Task::Judge)?);
    context.provider(&model.provider)?;
    let opinion = |scene: &SceneRecord| {
        let narration = words::text_of(&record.words_in(scene));
        let shown =
            scene.takes.first().and_then(|(slot, number)| Some((slot, manifest.slots.get(slot)?.get(*number)?)));
        let Some((slot, take)) =
            shown.filter(|(_, take)| take.origin == Origin::Generated && !take.is_local() && !narration.is_empty())
        else {
            return Ok(None);
        };
        let (prompt, options) = judge::relevance_question(&narration);
        let ask = Ask { options, inputs: vec![(Role::Reference, slot.clone())], ..Ask::new(Task::Judge, &prompt) };
        let material = Material {
            hash: Some(take.hash.clone()),
            take: Some(take.clone()),
            ..Material::expected(Role::Reference, slot, 0.0)
        };
        let request = Request::new(&Id::slug(&format!("eval-{}", scene.id)), ask, vec![material]);
        let known = manifest.takes(&request.slot).iter().find(|answer| answer.request_key == request.request_key());
        let answer = match known {
            Some(answer) => project.own_file(&answer.path)?,
            None => {
                let outcome =
                    generate::finish(context, generate::start(context, project, &request, None)?, Patience::Wait)?;
                outcome.path.ok_or_else(|| Error::bug("the judge was not waited for"))?
            }
        };
        let (scores, notes) = judge::read(&fs_err::read(answer)?)?;
        Ok(gates::cut::mismatch(&project.id, scene, slot, scores.into_values().sum(), notes))
    };
    Ok(parallel::map(&record.scenes, 8, opinion))
}
