//! Shapes and draws text in any script.

mod block;
pub mod canvas;
mod fonts;
mod paint;

pub use block::{Align, Block, Text};
pub use fonts::{Fonts, Typeface};
pub use paint::{Look, Marks};
