//! Brings projects in, and takes them out as archives and as timelines for an editor.

mod archive;
mod import;
mod original;
mod sequence;
mod timelines;
mod tree;

pub use archive::archive;
pub use import::Import;
pub use sequence::Sequence;
