use crate::making::photos;
use crate::scale::{mebibytes, time};
use crate::support::*;
use crate::wire::{Wire, said};
use crate::{median, seconds};

/// Each verb that launches no agent and is no edit. `#` is a new number each time, and what stands before a `;` is not timed.
const LINES: &str = "--version
status p
asset list p
project show p
briefing
project list
project log p
project timeline p
project verify p
project score p
project postmortem p
project create --id c#
project update p --brief 'An ad #'
project log-prompt p --text 'warmer #'
project log-asset p --source rows.csv
project clone p --id d#
export p --to zip --out #.zip; project import #.zip --id i#
project create --id e#; project delete e#
new 'An ad for tea' --id n#
scenario show p
scenario set base scenes.0.title 'Title #'
scenario check p
scenario schema
make p --dry-run
make p
compose p
compose p --frame 1 --out #.png
look p
look p --slot s0-bg
eval p
review p
export p --to srt
export p --to cover
export p --to otio
export p --to zip
batch create --id b# --from p --rows rows.csv
batch sync b
batch run b --dry-run
batch run b --until stills
batch status b
batch cancel b
batch review b
batch list
batch run few; batch export few --dir out
template list
template show product-ad
template suggest 'an ad for tea'
template use listicle --project t#
template create --id t# --from-project p
brand create --id brand# --name Leaf --logo workspace/projects/p/trail.jpg
brand list
persona create --id persona# --master workspace/projects/p/trail.jpg
persona list
generate image base --slot extra --prompt loaf
generate video base --slot clip --prompt drift --duration 3
generate voiceover base --slot line --text 'Baked at five.'
generate music base --slot song --prompt keys --duration 10
generate sfx base --slot bell --prompt bell
generate captions base --audio line
generate text base --prompt hooks
asset add base --slot photo workspace/projects/p/trail.jpg
asset pick base --slot photo --take 1 --reason warmer
asset approve base --slot photo
image crop base photo --aspect 1:1 --slot square
audio trim base song --start 1 --duration 3 --slot part
video trim base clip --start 1 --duration 1 --slot short
probe workspace/projects/p/render/final.mp4
ref pull workspace/projects/p/render/final.mp4 --id r#
ref pull workspace/projects/p/render/final.mp4 --id a#; ref analyze a# --local
ref remix rival --project m# --topic tea
ref attach rival --project base
ref list
ref show rival
job list
job wait
cost p --by slot
budget show p
workspace stats
models list
models show kling
voice list
config list
playbook show intake
agent list
man
completions zsh
doctor";

fn studio_of(scenes: usize) -> (Studio, Providers) {
    let (mut studio, providers) = Studio::unjudged();
    let scene = |number| json!({ "id": format!("s{number}"), "vo_text": format!("Line {number} of it."), "image": { "prompt": format!("shot {number}") } });
    photos(&studio);
    studio.scenario(&json!({ "voice": "v1", "scenes": (0..scenes).map(scene).collect::<Value>() }));
    let rows: String = (0..scenes).map(|number| format!("Title {number}\n")).collect();
    std::fs::write(studio.dir.join("rows.csv"), format!("s0.title\n{rows}")).unwrap();
    std::fs::write(studio.dir.join("few.csv"), "s0.title\nOne\nTwo\n").unwrap();
    // With no agent to be found.
    let tools = studio.dir.join("tools");
    std::fs::create_dir(&tools).unwrap();
    for tool in ["ffmpeg", "ffprobe", "espeak-ng"] {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), tools.join(tool)).unwrap();
    }
    studio.set("PATH", tools.to_str().unwrap());
    for line in [
        "make p",
        "project clone p --id base",
        "batch create --id b --from p --rows rows.csv",
        "batch create --id few --from p --rows few.csv",
        "ref pull workspace/projects/p/render/final.mp4 --id rival",
        "ref analyze rival --local",
    ] {
        studio.ok(line);
    }
    (studio, providers)
}

/// Milliseconds as a process and over MCP, and peak MiB: on a made project of six scenes with as many variants, then of sixty.
pub fn every_verb() {
    let columns = [6, 60].map(|scenes| {
        let (studio, _providers) = studio_of(scenes);
        let (mut wire, mut numbers) = (Wire::open(&studio, "mcp"), 0..);
        let measure = |line: &str| {
            let mut next = || {
                let line = line.replace('#', &numbers.next().unwrap().to_string());
                let (before, timed) = line.rsplit_once("; ").unwrap_or(("--version", &line));
                time(&studio, before);
                timed.to_owned()
            };
            let first = time(&studio, &next());
            let runs = if first < 0.03 { 21 } else { 1 };
            let shell = median(runs, || time(&studio, &next()));
            let mcp = median(runs, || {
                let (line, mut result) = (next(), Value::Null);
                let wall = seconds(|| result = wire.call(&line));
                let is_offered =
                    line != "--version" && !result.is_null() && said(&result)["error"]["code"] != "not_offered";
                assert!(!is_offered || result["isError"] != true, "{line}: {result}");
                if is_offered { wall } else { f64::NAN }
            });
            format!("{:8.1} {:8.1} {:5.1}", shell * 1e3, mcp * 1e3, mebibytes(&studio, &next()))
        };
        LINES.lines().map(measure).collect::<Vec<_>>()
    });
    for (index, line) in LINES.lines().enumerate() {
        println!("{} |{} | {}", columns[0][index], columns[1][index], line.rsplit("; ").next().unwrap());
    }
}
