//! `reprise describe`: prints the descriptor of each image in a directory.

use std::process::ExitCode;

use super::{image_options, output};
use crate::descriptor::Descriptor;
use crate::search;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    directory: image_options::DirectoryOptions,
}

pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    output::print_and_succeed(search::format_descriptors_csv(
        &arguments.directory.open(Descriptor::ColourStructure)?,
    )?)
}
