//! Builds a result in a staging directory, and publishes it atomically.

mod dataset_views;
mod destination;
mod manifest;
mod replace;
mod stamp;

pub use stamp::Stamp;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::collect::Collected;
use super::{Plan, RunResult};
use crate::files::{ensure_not_input, recover_exchange, write_atomically};
use crate::results::ownership::{ensure_no_conflict, ensure_result_or_unused, list_owned_files};
use crate::results::{Rendered, Results};
use destination::{ResultDirectories, find_reason_to_preserve};

/// The subdirectory of the output directory that holds runs in progress.
const STAGING_DIRECTORY: &str = ".reprise";

/// Where results are published, and how their views are rendered.
#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    /// The directory that gets a result directory for each experiment.
    pub output_directory: &'a Path,
    /// Writes the views of new results into their directory.
    pub render: fn(&Results) -> anyhow::Result<Rendered>,
    /// Writes the index of the output directory, and may return a note for the user.
    pub write_index: fn(&Path) -> anyhow::Result<Option<String>>,
}

impl Publisher<'_> {
    /// Waits until no other run is modifying the output directory.
    fn lock(&self) -> io::Result<File> {
        let file = File::create(self.output_directory.join(STAGING_DIRECTORY).join("lock"))?;
        // Some cluster file systems have no locks; one run at a time still works there.
        drop(file.lock());
        Ok(file)
    }
}

/// One run's staging directory, which is locked during the run and removed when it is dropped.
pub struct Staging<'a> {
    publisher: Publisher<'a>,
    targets: ResultDirectories,
    _liveness_lock: File,
    directory: tempfile::TempDir,
}

impl<'a> Staging<'a> {
    /// Creates the staging directory of the experiment `name`, and cleans up after killed runs.
    pub fn new(publisher: Publisher<'a>, name: &str) -> anyhow::Result<Self> {
        let create = || {
            let root = publisher.output_directory.join(STAGING_DIRECTORY);
            write_atomically(&root.join(".gitignore"), b"*\n")?;
            let lock = publisher.lock()?;
            let targets = ResultDirectories::new(publisher.output_directory, name);
            recover_exchange(&targets.primary)?;
            recover_exchange(&targets.partial)?;
            for entry in root.read_dir()? {
                let directory = entry?.path();
                let liveness_lock = File::options().write(true).open(directory.join("alive"));
                if liveness_lock.is_ok_and(|file| file.try_lock().is_ok()) {
                    // If the removal fails, a later run retries it.
                    drop(fs::remove_dir_all(directory));
                }
            }
            let directory = tempfile::Builder::new().prefix("run-").tempdir_in(&root)?;
            let liveness_lock = File::create(directory.path().join("alive"))?;
            drop(liveness_lock.lock());
            let staging = Self {
                publisher,
                targets,
                _liveness_lock: liveness_lock,
                directory,
            };
            io::Result::Ok((staging, lock))
        };
        let (staging, _lock) = create().with_context(|| {
            format!(
                "cannot write to {}; choose another directory with --out",
                publisher.output_directory.display()
            )
        })?;
        ensure_result_or_unused(&staging.targets.primary)?;
        Ok(staging)
    }

    /// Returns the directory in which the result files are built.
    pub fn get_result_directory(&self) -> PathBuf {
        self.directory.path().join("results")
    }

    /// Returns the directory for files that pass between processes. It is under the output
    /// directory, which cluster nodes can access.
    pub fn get_scratch_directory(&self) -> PathBuf {
        self.directory.path().to_owned()
    }

    /// Writes the remaining result files, renders the views and publishes the result.
    pub fn publish(
        self,
        plan: &Plan<'_>,
        collected: Collected,
        stamp: Option<Stamp>,
        result: &mut RunResult,
    ) -> anyhow::Result<()> {
        let staged = self.get_result_directory();
        let mut manifest = manifest::build_manifest(plan, collected.noise_adjustments);
        if collected.not_run_count > 0 {
            let departure = "--fail-fast stopped the run";
            manifest.departures.push(departure.into());
        }
        let mut notes = dataset_views::write_dataset_views(plan, &staged)?;
        let mut results = Results {
            directory: staged.clone(),
            manifest,
            scores: std::mem::take(&mut result.scores),
            timings: collected.timings,
            sweep_scores: collected.sweep_scores,
            ..Results::default()
        };
        results.write()?;
        let rendered = (self.publisher.render)(&results)?;
        result.scores = results.scores;
        notes.extend(rendered.notes);
        if let Some(stamp) = stamp {
            stamp.write(&staged, &rendered.summary, &notes)?;
        }

        let _lock = self.publisher.lock()?;
        let ResultDirectories { primary, partial } = &self.targets;
        let directory = match find_reason_to_preserve(primary, &results.manifest, &result.scores) {
            Some(reason) => {
                notes.push(format!(
                    "{reason}, so {} keeps the earlier full result and this one is in {}",
                    primary.display(),
                    partial.display()
                ));
                partial
            }
            None => primary,
        };
        if let Err(error) = move_result(&staged, directory, plan) {
            // Cells that are not cached would otherwise have to run again.
            let is_saved = error.downcast_ref::<io::Error>().is_none()
                && move_result(&staged, partial, plan).is_ok();
            return Err(match is_saved {
                true => anyhow::anyhow!("{error}. This run is in {}", partial.display()),
                false => error,
            });
        }
        notes.extend((self.publisher.write_index)(
            self.publisher.output_directory,
        )?);
        result.notes.extend(notes);
        (result.summary, result.directory) = (rendered.summary, Some(directory.clone()));
        Ok(())
    }
}

/// Moves the result in `staged` to `directory`. An error that is not an [`io::Error`] is a
/// refusal to replace one of the user's files, and leaves both directories unchanged.
fn move_result(staged: &Path, directory: &Path, plan: &Plan<'_>) -> anyhow::Result<()> {
    ensure_result_or_unused(directory)?;
    let old_files = list_owned_files(directory)?;
    ensure_no_conflict(staged, directory, &old_files)?;
    let inputs = plan.list_input_paths();
    for file in &old_files {
        ensure_not_input(&directory.join(file), &inputs)
            .map_err(|error| anyhow::anyhow!("{error}"))?;
    }
    replace::replace_result(staged, directory, &old_files)
        .with_context(|| format!("cannot move the results into {}", directory.display()))
}
