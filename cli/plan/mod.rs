//! From a scenario and the takes there are, to what must be made and to the timeline. No I/O.

mod ask;
mod branding;
mod camera;
mod captions;
mod casting;
mod layers;
mod lengths;
mod mention;
mod pronounce;
mod situation;
mod sounds;
mod speech;
mod storyboard;
mod timeline;
mod wants;

pub use ask::Ask;
pub use branding::LOGO_SLOT;
pub use camera::Camera;
pub use captions::Pager;
pub use layers::{Content, Layer, Lettering};
pub use lengths::LONGEST_MUSIC_S;
pub use mention::{holds, is_filler, mentions, spaced, stems};
pub use situation::{Situation, Standing};
pub use sounds::{Cue, Part};
pub use timeline::{Asset, Canvas, Entry, Layout, Picture, Placed, Shot, Timeline, Timings, is_generated_material};
pub use wants::{Plan, Supply, Want, file_slot, is_file_name};
