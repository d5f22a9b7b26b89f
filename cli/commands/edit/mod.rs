//! Verbs that cut and convert footage, sound and pictures.

mod audio;
mod image;
mod options;
mod probe;
mod video;

use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verbs {
    /// Edit a clip into a new take; INPUT is SLOT, SLOT@TAKE or a file
    #[command(subcommand)]
    Video(video::Verb),
    /// Edit sound into a new take
    #[command(subcommand)]
    Audio(audio::Verb),
    /// Edit a picture into a new take
    #[command(subcommand)]
    Image(image::Verb),
    /// Say what a media file holds
    #[command(after_help = "Example: ralphy probe clip.mov")]
    Probe(probe::Arguments),
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Video(verb) => verb.run(context),
            Self::Audio(verb) => verb.run(context),
            Self::Image(verb) => verb.run(context),
            Self::Probe(arguments) => arguments.run(context),
        }
    }
}
