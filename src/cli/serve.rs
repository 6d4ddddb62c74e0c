//! `reprise serve`: search and mark a directory's images in a browser.

use std::process::ExitCode;

use anyhow::Context;

use super::{image_options, output};
use crate::descriptor::Descriptor;
use crate::files;
use crate::registry::Registry;
use crate::serve::{Api, MarkStore, Server};

/// The subdirectory of the cache directory that holds relevance marks.
pub const MARKS_DIRECTORY: &str = "marks";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    directory: image_options::DirectoryOptions,
    /// The port on 127.0.0.1; by default any free one
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    method: image_options::MethodOptions,
}

pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    let (method, parameters) = arguments.method.resolve(registry)?;
    let port = arguments.port;
    let server = Server::bind(port)
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    let collection = arguments.directory.open(Descriptor::Combined)?;
    // Uploads need the network even if the index is complete, so missing weights fail here.
    drop(collection.describer.load()?);
    let directory = arguments.directory.path.canonicalize()?;
    let title = directory
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();

    // Marks are written to the cache only if the index is, which `--no-cache` disables.
    let directory_key = files::compute_checksum(directory.as_os_str().as_encoded_bytes());
    let marks_directory = match collection.index_path {
        Some(_) => Some(
            files::get_cache_directory()?
                .join(MARKS_DIRECTORY)
                .join(directory_key),
        ),
        None => None,
    };
    let marks = MarkStore::open(marks_directory, &collection);
    let searcher = image_options::prepare_searcher(collection, registry, &method, &parameters)?;

    output::print(server.format_url() + "\n")?;
    output::print_notes([
        "open that URL in a browser; anyone on this machine who has it can see the images",
        "Ctrl-C stops the server",
    ]);
    server.run(&Api::new(title, searcher, method, parameters, marks))?;
    Ok(ExitCode::SUCCESS)
}
