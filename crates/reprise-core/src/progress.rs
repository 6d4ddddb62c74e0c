//! Progress reporting and cooperative cancellation.
//!
//! A loop that can take over a second creates a [`Step`] and advances it, from any thread, after
//! each chunk of work (about 10 µs to 100 ms). A loop of unknown length may call
//! [`check_cancellation`] alone. The command line draws the running steps as a bar, and the Python
//! package cancels them on Ctrl-C.
//!
//! ```
//! use rayon::prelude::*;
//! use reprise_core::progress::Step;
//!
//! let mut values = vec![0.0_f64; 10_000];
//! let step = Step::new("exponentials", values.len());
//! values.par_chunks_mut(1024).for_each(|chunk| {
//!     chunk.iter_mut().for_each(|value| *value = value.exp());
//!     step.advance(chunk.len());
//! });
//! ```

use std::cell::{OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// The interval at which [`run_cancellable`] polls for an interruption.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The usual stack size of a main thread, which a pool thread replaces.
const STACK_SIZE: usize = 8 << 20;

/// The running steps, oldest first. Unset until [`list_steps`] is first called.
static RUNNING_STEPS: OnceLock<Mutex<Vec<Arc<StepState>>>> = OnceLock::new();

thread_local! {
    /// The cancellation flag of the pool that this thread belongs to.
    static CANCELLATION_FLAG: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
    /// The pool that this thread's last call of `run_cancellable` used.
    static IDLE_POOL: RefCell<Option<CancellablePool>> = const { RefCell::new(None) };
}

/// The state of a [`Step`].
#[derive(Debug)]
pub struct StepState {
    /// The work that the step does: "neighbours".
    pub name: String,
    /// The number of units of work, if it is known.
    pub total: Option<usize>,
    /// The time at which the step started.
    pub start_time: Instant,
    completed: AtomicUsize,
}

impl StepState {
    /// Returns the number of completed units.
    pub fn completed(&self) -> usize {
        self.completed.load(Relaxed)
    }
}

/// A computation in progress, which ends when this is dropped.
#[derive(Debug)]
pub struct Step(Arc<StepState>);

impl Step {
    /// Starts a step of `total` units: a `usize`, or `None` if the length is unknown.
    pub fn new(name: impl Into<String>, total: impl Into<Option<usize>>) -> Self {
        check_cancellation();
        let state = Arc::new(StepState {
            name: name.into(),
            total: total.into(),
            start_time: Instant::now(),
            completed: AtomicUsize::new(0),
        });
        if let Some(mut steps) = lock_running_steps() {
            steps.push(Arc::clone(&state));
        }
        Self(state)
    }

    /// Adds `count` completed units, then calls [`check_cancellation`].
    pub fn advance(&self, count: usize) {
        self.0.completed.fetch_add(count, Relaxed);
        check_cancellation();
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(mut steps) = lock_running_steps() {
            steps.retain(|state| !Arc::ptr_eq(state, &self.0));
        }
    }
}

fn lock_running_steps() -> Option<MutexGuard<'static, Vec<Arc<StepState>>>> {
    let steps = RUNNING_STEPS.get()?;
    Some(steps.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Returns the running steps of this process, oldest first. Steps are recorded from the first call.
pub fn list_steps() -> Vec<Arc<StepState>> {
    RUNNING_STEPS.get_or_init(Mutex::default);
    lock_running_steps().map_or_else(Vec::new, |steps| steps.clone())
}

/// The unwinding payload of a cancelled computation.
struct Cancellation;

/// Unwinds to the enclosing [`run_cancellable`] if that was interrupted; otherwise does nothing.
#[inline]
pub fn check_cancellation() {
    if CANCELLATION_FLAG.with(|flag| flag.get().is_some_and(|flag| flag.load(Relaxed))) {
        resume_unwind(Box::new(Cancellation));
    }
}

/// A thread pool whose threads share a cancellation flag.
struct CancellablePool {
    threads: rayon::ThreadPool,
    is_cancelled: Arc<AtomicBool>,
    process_id: u32,
}

impl CancellablePool {
    /// Takes this thread's idle pool, or starts one.
    fn acquire() -> Self {
        match IDLE_POOL.take() {
            Some(pool) if pool.process_id == std::process::id() => return pool,
            // After `fork`, the pool's threads do not exist, and its locks may be held.
            inherited => std::mem::forget(inherited),
        }
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_cancelled);
        let threads = rayon::ThreadPoolBuilder::new()
            .stack_size(STACK_SIZE)
            .start_handler(move |_| CANCELLATION_FLAG.with(|cell| _ = cell.set(Arc::clone(&flag))))
            .build()
            .expect("the system can start threads");
        Self {
            threads,
            is_cancelled,
            process_id: std::process::id(),
        }
    }
}

/// Runs `action` on a thread pool that belongs to the calling thread, which calls `poll`
/// periodically meanwhile. It is safe to call after `fork`.
///
/// # Errors
///
/// Returns the first error of `poll`, once `action` has stopped at its next
/// [`check_cancellation`] or finished.
///
/// # Panics
///
/// Propagates a panic of `action`.
pub fn run_cancellable<T: Send, E>(
    action: impl FnOnce() -> T + Send,
    mut poll: impl FnMut() -> Result<(), E>,
) -> Result<T, E> {
    let pool = CancellablePool::acquire();
    let (sender, receiver) = mpsc::channel();
    let result = pool.threads.in_place_scope(|scope| {
        scope.spawn(move |_| _ = sender.send(catch_unwind(AssertUnwindSafe(action))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => {
                    poll().inspect_err(|_| pool.is_cancelled.store(true, Relaxed))?;
                }
                Err(RecvTimeoutError::Disconnected) => unreachable!("the job always sends"),
            }
        }
    });
    pool.is_cancelled.store(false, Relaxed);
    IDLE_POOL.set(Some(pool));
    Ok(result?.unwrap_or_else(|payload| resume_unwind(payload)))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_step_is_listed_until_it_is_dropped() {
        let find_step = || list_steps().into_iter().find(|step| step.name == "test");
        assert!(find_step().is_none());
        let step = Step::new("test", 10);
        (0..4).into_par_iter().for_each(|_| step.advance(2));
        let state = find_step().unwrap();
        assert_eq!((state.completed(), state.total), (8, Some(10)));
        drop(step);
        assert!(find_step().is_none());
    }

    #[test]
    fn an_interruption_stops_every_thread_and_leaves_the_pool_usable() {
        let loop_forever = || {
            (0..8).into_par_iter().for_each(|_| {
                loop {
                    check_cancellation();
                    std::thread::yield_now();
                }
            });
        };
        let result = run_cancellable(loop_forever, || Err("interrupted"));
        assert_eq!(result, Err("interrupted"));

        let sum_indices = || {
            let indices = (0..100).into_par_iter();
            indices.inspect(|_| check_cancellation()).sum::<u32>()
        };
        assert_eq!(run_cancellable(sum_indices, || Ok::<_, ()>(())), Ok(4950));
    }

    #[test]
    #[should_panic(expected = "invalid state")]
    fn a_panic_reaches_the_caller() {
        _ = run_cancellable(|| panic!("invalid state"), || Ok::<_, ()>(()));
    }
}
