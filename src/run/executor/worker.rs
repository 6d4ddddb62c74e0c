//! The entry point of a child process or a SLURM task.

use std::path::Path;

use anyhow::Context as _;

use super::events::EventWriter;
use super::{Context, Isolation, batch, child, local};
use crate::machine;
use crate::method::memory;
use crate::registry::Registry;
use crate::run::cache::Cache;
use crate::run::input_builder::InputBuilderPool;

/// Runs the batch file at `path`, and writes its events to the same directory.
pub fn run_worker(path: &Path, registry: &Registry) -> anyhow::Result<()> {
    let (batch, data) = batch::read_batch(path)?;
    if batch.isolation == Isolation::Never {
        std::thread::spawn(exit_with_parent);
    }
    let (thread_count, memory_budget) = batch.resources.unwrap_or_else(read_slurm_allocation);
    rayon::ThreadPoolBuilder::new()
        .num_threads(thread_count)
        .build_global()?;
    memory::set_total_budget(memory_budget);

    let cache = batch.cache_directory.map(Cache::from_directory);
    let context = Context {
        registry,
        cache: cache.as_ref(),
        data,
        input_cache: InputBuilderPool::default(),
        worker_count: 1,
        is_timing: batch.is_timing,
        isolation: batch.isolation,
        scratch_directory: path.with_file_name(""),
    };
    let describe_write_error = || format!("cannot write the events of {}", path.display());
    let events = EventWriter::create(path).with_context(describe_write_error)?;
    local::run_jobs(&context, &batch.jobs, &events)?;
    events.close().with_context(describe_write_error)
}

fn exit_with_parent() {
    drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
    child::kill_process_group(std::process::id());
    std::process::exit(1);
}

/// Returns the task's thread count and memory budget. A task can detect all of its node's cores and
/// memory, but may use only its allocation.
fn read_slurm_allocation() -> (usize, u64) {
    let read_variable = |name| {
        std::env::var(name)
            .ok()?
            .parse::<u64>()
            .ok()
            .filter(|&number| number > 0)
    };
    let cpu_count = read_variable("SLURM_CPUS_PER_TASK").unwrap_or(1);
    let mebibytes = read_variable("SLURM_MEM_PER_NODE")
        .or(read_variable("SLURM_MEM_PER_CPU").map(|per_cpu| per_cpu * cpu_count));
    (
        cpu_count as usize,
        machine::detect_memory_budget(mebibytes.map(|size| size.saturating_mul(1 << 20))),
    )
}
