//! From a scenario and the takes there are, to what must be made and to the timeline. No I/O.

mod ask;
mod camera;
mod captions;
mod layers;
mod lengths;
mod situation;
mod sounds;
mod timeline;
mod wants;

pub use ask::Ask;
pub use camera::Camera;
pub use layers::{Content, Layer, Lettering};
pub use lengths::LONGEST_MUSIC_S;
pub use situation::{Situation, Standing};
pub use sounds::{Cue, Part};
pub use timeline::{Asset, Canvas, Entry, Layout, Picture, Placed, Shot, Timeline, Timings};
pub use wants::{Plan, Supply, Want, file_slot, is_file_name};
