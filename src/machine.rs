//! Detects the memory that is available to this process, and returns unused memory to the system.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns free heap pages to the system. glibc otherwise retains them for the thread that
/// allocated them, so the peaks of consecutive phases would add up.
pub(crate) fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointers and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Returns 80% of the tightest memory limit, in bytes: physical memory, the process's cgroup and
/// its ancestors, `ulimit -v` and `-d`, and a scheduler's `allocation`. The other 20% is left for
/// the data and the system.
pub fn detect_memory_budget(allocation: Option<u64>) -> u64 {
    let Ok(mut system) = System::new() else {
        return allocation.unwrap_or(u64::MAX);
    };
    system.refresh_memory();
    let pid = sysinfo::Pid::from_u32(std::process::id());
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
    let process = system.process(pid);
    // A container's limit is at the root, and applies to a cgroup with no memory controller too.
    let cgroups = [
        process.and_then(sysinfo::Process::cgroup_limits),
        system.cgroup_limits(),
    ];
    let limits = (cgroups.into_iter().flatten())
        .map(|limits| limits.total_memory)
        .chain(allocation);
    #[cfg(unix)]
    let limits = {
        let [address_space, data_segment] = read_resource_limits();
        let mapped_bytes = process.map_or(0, sysinfo::Process::virtual_memory);
        limits.chain([address_space.saturating_sub(mapped_bytes), data_segment])
    };
    limits.fold(system.total_memory(), u64::min) / 5 * 4
}

/// Returns the soft limits of `ulimit -v` and `ulimit -d`, in bytes.
#[cfg(unix)]
fn read_resource_limits() -> [u64; 2] {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: `limit` is valid for writes. A failed call leaves it unlimited.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur as _
    })
}

/// Keeps glibc's per-thread arenas within a tenth of `ulimit -v`. Each reserves 64 MiB of address
/// space, so a few threads would otherwise use up the budget. Call it before any thread starts.
pub fn limit_allocator_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(arena_count) = i32::try_from(read_resource_limits()[0] / 10 / (64 << 20)) {
        // SAFETY: `mallopt` takes no pointers.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arena_count.max(1)) };
    }
}
