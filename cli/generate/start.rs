//! Writes a job down and reserves its cost. Nothing is sent yet.

use std::path::Path;

use super::work::{Order, Work, take_file};
use super::{Material, Request, parts};
use crate::calls::{self, Context};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::clip::{ClipReader, ClipView};
use crate::media::sound::{self, Levels};
use crate::media::still::{self, Still};
use crate::media::{Area, Track};
use crate::plan::Ask;
use crate::providers::{Call, Input, Role, Task};
use crate::scenario::Options;
use crate::workspace::{Assessor, Gate, Job, Manifest, Origin, Project, Take, disk};

/// No model looks closer than this.
const INPUT_SIDE: u32 = 2048;

/// After two failures in a row, the same request would most likely fail a third time.
pub fn refuse_repeat(project: &Project, manifest: &Manifest, request: &Request) -> Result<()> {
    let (slot, key) = (&request.slot, request.request_key());
    let last: Vec<&Take> =
        manifest.takes(slot).iter().rev().filter(|take| take.stand_in == request.stand_in).take(2).collect();
    let failed = |take: &&Take| take.gate == Some(Gate::Fail) && take.gate_by != Assessor::Person;
    if last.len() < 2 || !last.iter().all(failed) || last.iter().all(|take| take.request_key != key) {
        return Ok(());
    }
    let (id, task) = (&project.id, request.ask.task);
    let why = project.verdict(last[0])?.findings.first().map(|finding| finding.message.clone()).unwrap_or_default();
    let message = format!("`{slot}` failed its gate twice in a row ({why}), so the same request was not bought again");
    Err(Error::gate("failed_twice", message).hint(format!(
        "try another model (`ralphy models list --kind {task}`), a better reference, or another shot; \
         or see the takes with `ralphy look {id} --slot {slot}` and overrule with `ralphy asset pick {id} --slot {slot} --take {} --reason WHY`",
        last[0].take
    )))
}

/// Opens the job for a request. `asked_at` makes several jobs one choice, of which the best wins.
pub fn start(context: &Context, project: &Project, request: &Request, asked_at: Option<u64>) -> Result<Job> {
    let key = request.request_key();
    let mut job = Job::create(&project.books()?, &request.slot, key.clone())?;
    job.card.asked_at = asked_at.unwrap_or(job.card.asked_at);
    open(job, |job| {
        let mut request = request.clone();
        request.materials.iter_mut().enumerate().try_for_each(|(index, material)| pin(job, index, material))?;
        let mut order = with_usable_judge(context, request.quote(context)?.order);
        parts::skip_bought(job, &mut order)?;
        order.parts.iter().try_for_each(|(_, call)| prepare_inputs(job, call, &request.materials))?;
        key.iter().try_for_each(|key| project.announce(key))?;
        Ok(Work::Generate(order.into()))
    })
}

/// Opens a job that shows an existing take to the judge.
pub fn score_again(
    context: &Context,
    project: &Project,
    slot: &Id,
    take: &Take,
    scene: Option<&crate::scenario::Scene>,
) -> Result<Job> {
    let (row, manifest) = (project.row_at(take.row)?, project.manifest()?);
    let task = Task::making(take.media.kind()).filter(|_| take.origin == Origin::Generated && !take.is_local());
    let task = task.filter(|task| matches!(task, Task::Image | Task::Video)).ok_or_else(|| {
        Error::input("not_judged", "only pictures and clips that a provider generated go to the judge")
            .hint(format!("ralphy asset approve {} --slot {slot} --take {}", project.id, take.take))
    })?;
    let used: Vec<LoggedInput> = serde_json::from_value(row.input["inputs"].clone()).unwrap_or_default();
    let present = used.iter().filter_map(|input| {
        let mut takes = manifest.slots.iter().flat_map(|(slot, held)| held.takes.iter().map(move |take| (slot, take)));
        takes
            .find(|(_, take)| take.hash == input.hash)
            .map(|(slot, take)| Material::of_take(project, input.role, slot, take))
    });
    let options: Options = serde_json::from_value(row.input.clone()).unwrap_or_default();
    let ask = Ask { options, ..Ask::new(task, row.prompt().unwrap_or_default()) };
    let mut request = Request::new(slot, ask, present.collect::<Result<_>>()?).in_scene(scene);
    let call = request.as_made(row.provider.as_deref().unwrap_or_default(), take.model.as_deref().unwrap_or_default());
    let judge = request.judge(context, &call)?;
    judge.iter().try_for_each(|judge| context.provider(&judge.provider).map(drop))?;
    let job = Job::create(&project.books()?, slot, None)?;
    open(job, |job| {
        request.materials.iter_mut().enumerate().try_for_each(|(index, material)| pin(job, index, material))?;
        prepare_inputs(job, &call, &request.materials)?;
        project.pin(slot, take, &job.file(&take_file()))?;
        let (heard, unjudged, key, note, no_ref_consent) = Default::default();
        let order = Order {
            parts: vec![(String::new(), call)],
            heard,
            judge,
            unjudged,
            key,
            scene: request.scene,
            stand_in: false,
            note,
            no_ref_consent,
        };
        Ok(Work::Score { take: take.take, order: order.into() })
    })
}

#[derive(serde::Deserialize)]
struct LoggedInput {
    role: Role,
    hash: Hash,
}

/// Has `fill` put the job's files in place, writes its card and reserves. On failure nothing is left.
pub(super) fn open(mut job: Job, fill: impl FnOnce(&Job) -> Result<Work>) -> Result<Job> {
    match fill(&job).and_then(|work| job.open(&work).and_then(|()| calls::reserve(&job, &work.legs()))) {
        Ok(()) => Ok(job),
        Err(error) => discard(job).and(Err(error)),
    }
}

/// Ends a job that has sent nothing, or whose calls are all logged.
pub fn discard(job: Job) -> Result<()> {
    if let Ok(work) = Work::of(&job.card) {
        calls::settle(&job, &work.legs())?;
    }
    job.close()
}

/// A judge with no key leaves the take unscored, and needs no reservation.
fn with_usable_judge(context: &Context, order: Order) -> Order {
    match order.judge.as_ref().map(|judge| context.provider(&judge.provider)) {
        Some(Err(error)) => Order { judge: None, unjudged: Some(error.message), ..order },
        _ => order,
    }
}

fn pinned(job: &Job, index: usize) -> std::path::PathBuf {
    job.file(&Id::slug(&format!("source-{index}")))
}

fn pin(job: &Job, index: usize, material: &mut Material) -> Result<()> {
    /// Shorter audio is never split.
    const WHOLE_S: f64 = 50.0;
    let take = material.take.as_ref().ok_or_else(|| Error::bug("an input has no take"))?;
    job.project.pin(&material.slot, take, &pinned(job, index))?;
    if material.role == Role::Audio && material.duration_s > WHOLE_S && material.words.is_none() {
        material.levels = Some(Levels::at(Track::of(&pinned(job, index), &take.media), 8000, 1)?);
    }
    Ok(())
}

/// What is sent is always made anew from pixels or samples, so no metadata leaves with it.
fn prepare_inputs(job: &Job, call: &Call, materials: &[Material]) -> Result<()> {
    call.inputs.iter().zip(materials).enumerate().try_for_each(|(index, (input, material))| {
        let (from, to) = (pinned(job, index), job.file(&input.file));
        match (&input.span, &material.take) {
            (Some(_), Some(take)) if call.is_local() && take.media.sound_track == 0 => disk::link(&from, &to),
            (Some(span), Some(take)) => sound::speech_excerpt(Track::of(&from, &take.media), span, &to),
            (None, Some(take)) => disk::fill(&to, picture(&from, take, input, call)?),
            (_, None) => Err(Error::bug("an input has no take")),
        }
    })
}

fn picture(path: &Path, take: &Take, input: &Input, call: &Call) -> Result<Vec<u8>> {
    let still = match take.media.video {
        Some(_) => Still::of_picture(
            ClipReader::new(ClipView::whole(path, &take.media, INPUT_SIDE, 1.0)).frame(0)?.to_picture()?,
        ),
        None => Still::open_as(path, &take.media.format)?,
    };
    // A clip takes its shape from its first frame, whatever aspect is asked for.
    let fitted = call.options.ratio().filter(|_| input.role != Role::Reference);
    let area = fitted.map_or(Area::WHOLE, |ratio| Area::cover(take.media.ratio(), ratio, [0.5, 0.5]));
    let picture = still.within(area, INPUT_SIDE)?;
    still::for_sending(&if fitted.is_some() { still::on_white(&picture) } else { picture })
}
