//! Serialises jobs and their data sets to files for worker processes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};

use super::{Context, Isolation};
use crate::files::write_atomically;
use crate::method::memory;
use crate::program::Program;
use crate::run::data::DataById;
use crate::run::job::Job;

/// This program and its version, read at first use.
pub(super) static EXECUTABLE: LazyLock<Executable> = LazyLock::new(|| {
    let program = Program::get().unwrap_or_default();
    let version = program.code_path.metadata().ok().and_then(|file| {
        Some((
            file.len(),
            file.modified()
                .ok()?
                .duration_since(UNIX_EPOCH)
                .ok()?
                .as_secs(),
        ))
    });
    Executable { program, version }
});

pub(super) struct Executable {
    pub program: Program,
    /// The code's size and modification time, which change when it is rebuilt.
    version: Option<(u64, u64)>,
}

/// The input of one worker process. Its data sets are files in the same directory.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch<J> {
    executable_version: Option<(u64, u64)>,
    pub cache_directory: Option<PathBuf>,
    pub jobs: J,
    pub is_timing: bool,
    pub isolation: Isolation,
    /// The thread count and memory budget in bytes, or `None` to use the SLURM allocation.
    pub resources: Option<(usize, u64)>,
}

/// A temporary directory of data sets, batches and event files, removed on drop.
pub(super) struct BatchDirectory {
    directory: tempfile::TempDir,
    batch_count: AtomicUsize,
}

fn collect_data_ids(jobs: &[Job]) -> BTreeSet<&String> {
    jobs.iter()
        .flat_map(|job| [&job.data_id].into_iter().chain(&job.test_data_id))
        .collect()
}

impl BatchDirectory {
    /// Creates the directory with the data of `jobs`, so that workers need no reader, network or
    /// mirror.
    pub fn new(context: &Context<'_>, jobs: &[Job]) -> anyhow::Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix("reprise-")
            .tempdir_in(std::path::absolute(&context.scratch_directory)?);
        let directory = directory.with_context(|| {
            format!(
                "cannot create a directory in {}",
                context.scratch_directory.display()
            )
        })?;
        for id in collect_data_ids(jobs) {
            write_atomically(
                &directory.path().join(id),
                &postcard::to_vec(&*context.data[id])?,
            )?;
        }
        Ok(Self {
            directory,
            batch_count: AtomicUsize::new(0),
        })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Writes `jobs` as `N.json`, where N counts batches from 0, and returns its path.
    pub fn write_batch(
        &self,
        context: &Context<'_>,
        jobs: &[Job],
        isolation: Isolation,
    ) -> anyhow::Result<PathBuf> {
        let is_child = isolation == Isolation::Never;
        let batch = Batch {
            executable_version: EXECUTABLE.version,
            cache_directory: context.cache.map(|cache| cache.directory().to_owned()),
            jobs,
            is_timing: context.is_timing,
            isolation,
            resources: is_child.then(|| (rayon::current_num_threads(), memory::get_cell_budget())),
        };
        let index = self.batch_count.fetch_add(1, Relaxed);
        let path = self.path().join(format!("{index}.json"));
        write_atomically(&path, &serde_json::to_vec(&batch)?)?;
        Ok(path)
    }
}

/// Reads the batch at `path` and its data sets.
pub(super) fn read_batch(path: &Path) -> anyhow::Result<(Batch<Vec<Job>>, DataById)> {
    let read_file = |path: &Path| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let batch: Batch<Vec<Job>> = serde_json::from_slice(&read_file(path)?)?;
    ensure!(
        batch.executable_version == EXECUTABLE.version,
        "reprise was rebuilt while it ran; run again"
    );
    let read_data = |id: &String| {
        Ok((
            id.clone(),
            Arc::new(postcard::from_bytes(&read_file(&path.with_file_name(id))?)?),
        ))
    };
    let data = collect_data_ids(&batch.jobs)
        .into_iter()
        .map(read_data)
        .collect::<anyhow::Result<_>>()?;
    Ok((batch, data))
}
