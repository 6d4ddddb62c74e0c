//! `reprise cache`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

use super::output;
use super::serve::MARKS_DIRECTORY;
use crate::data::catalog::DOWNLOAD_DIRECTORY;
use crate::data::images::INDEX_DIRECTORY;
use crate::run::cache::{CELLS_DIRECTORY, Cache};
use crate::{files, text};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where the cache is and what it holds (the default)
    Info,
    /// Delete cached cells and image indexes
    Clear {
        /// Only the cells of other builds of reprise
        #[arg(long, conflicts_with = "all")]
        stale: bool,
        /// Downloaded data and the marks made in `reprise serve` too
        #[arg(long)]
        all: bool,
    },
}

pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let root = std::path::absolute(files::get_cache_directory()?)?;
    let current_build = Cache::open(&root)?.directory().to_owned();
    let builds = root
        .join(CELLS_DIRECTORY)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let other_builds: Vec<PathBuf> = builds
        .map(|entry| entry.path())
        .filter(|directory| *directory != current_build && Cache::is_build_directory(directory))
        .collect();
    let sections = [
        ("cells of other builds", other_builds),
        ("cells of this build", vec![current_build]),
        ("image indexes", vec![root.join(INDEX_DIRECTORY)]),
        ("downloads", vec![root.join(DOWNLOAD_DIRECTORY)]),
        ("marks of `serve`", vec![root.join(MARKS_DIRECTORY)]),
    ];

    let Some(Action::Clear { stale, all }) = arguments.action else {
        let format_row = |(name, directories): &(&str, Vec<PathBuf>)| {
            let (file_count, bytes) = measure_files(directories);
            [
                (*name).to_owned(),
                file_count.to_string(),
                text::format_bytes(bytes),
            ]
        };
        return output::print_and_succeed(format!(
            "{}\n{}",
            root.display(),
            output::format_columns(["part", "files", "size"], sections.iter().map(format_row))
        ));
    };
    let section_count = if stale {
        1
    } else if all {
        sections.len()
    } else {
        3
    };
    let directories: Vec<PathBuf> = sections
        .into_iter()
        .take(section_count)
        .flat_map(|(_, directories)| directories)
        .collect();
    let (file_count, bytes) = measure_files(&directories);
    for directory in directories.iter().filter(|directory| directory.exists()) {
        std::fs::remove_dir_all(directory)
            .with_context(|| format!("cannot delete {}", directory.display()))?;
    }
    output::print_and_succeed(format!(
        "deleted {} ({})\n",
        text::format_count(file_count, "file"),
        text::format_bytes(bytes)
    ))
}

/// Returns the number of files under `directories`, and their total size in bytes.
fn measure_files(directories: &[impl AsRef<Path>]) -> (usize, u64) {
    let entries = directories.iter().flat_map(walkdir::WalkDir::new).flatten();
    let files = entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(walkdir::Metadata::is_file);
    files.fold((0, 0), |(file_count, bytes), file| {
        (file_count + 1, bytes + file.len())
    })
}
