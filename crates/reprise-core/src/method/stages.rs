//! A cache of intermediate results shared by the cells on one input, with time attribution.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::MethodError;

type Key = (TypeId, String);
type StageDurations = HashMap<Key, Duration>;

struct CachedStage {
    value: Arc<dyn Any + Send + Sync>,
    /// The exclusive time of this stage and of each stage that it depends on.
    durations: StageDurations,
}

/// Computes each intermediate result (stage) of one input at most once.
#[derive(Default)]
pub struct Stages {
    slots: Mutex<HashMap<Key, Arc<Mutex<Option<CachedStage>>>>>,
}

impl Stages {
    /// Returns the stage called `key`, calling `compute` if it is not cached.
    ///
    /// `key` must identify everything except the input that the value depends on, including the
    /// seed. Call this from the cell's thread, not inside a parallel loop: waiting there for
    /// another cell's stage could deadlock the thread pool.
    pub fn get<T: Send + Sync + 'static>(
        &self,
        key: impl Into<String>,
        compute: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Arc<T>, MethodError> {
        let start_time = Instant::now();
        let key = (TypeId::of::<T>(), key.into());
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(slots.entry(key.clone()).or_default());
        drop(slots);
        // A panic in `compute` leaves the slot empty, so the next cell may try again.
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let cached_stage = match &mut *slot {
            Some(cached_stage) => cached_stage,
            empty => {
                let (value, exclusive_time, mut durations) = measure_exclusive_time(compute);
                durations.insert(key, exclusive_time);
                empty.insert(CachedStage {
                    value: Arc::new(value?),
                    durations,
                })
            }
        };
        STAGE_TIMINGS.with_borrow_mut(|timings| {
            timings.time_in_stages += start_time.elapsed();
            timings.durations.extend(
                cached_stage
                    .durations
                    .iter()
                    .map(|(key, duration)| (key.clone(), *duration)),
            );
        });
        Ok(Arc::clone(&cached_stage.value)
            .downcast()
            .expect("the key includes the type ID"))
    }
}

#[derive(Default)]
struct StageTimings {
    time_in_stages: Duration,
    durations: StageDurations,
}

thread_local! {
    static STAGE_TIMINGS: RefCell<StageTimings> = RefCell::default();
}

/// Runs `action` and returns its result, its time outside stages, and the duration of each stage
/// that it used.
fn measure_exclusive_time<T>(action: impl FnOnce() -> T) -> (T, Duration, StageDurations) {
    let outer = STAGE_TIMINGS.take();
    let start_time = Instant::now();
    let value = action();
    let elapsed = start_time.elapsed();
    let inner = STAGE_TIMINGS.replace(outer);
    (
        value,
        elapsed.saturating_sub(inner.time_in_stages),
        inner.durations,
    )
}

/// Runs `action` and returns its result and its duration, including the original computation time
/// of every cached stage that it used.
pub fn measure_time<T>(action: impl FnOnce() -> T) -> (T, Duration) {
    let (value, exclusive_time, durations) = measure_exclusive_time(action);
    (value, exclusive_time + durations.values().sum::<Duration>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_runs_once_and_its_time_is_attributed_to_every_caller() {
        let stages = Stages::default();
        let delay = Duration::from_millis(5);
        let compute_slowly = || {
            std::thread::sleep(delay);
            Ok(7)
        };
        stages
            .get("outer", || {
                stages.get("inner", compute_slowly).map(|value| *value + 1)
            })
            .unwrap();
        let (value, reported_time) = measure_time(|| stages.get("outer", || Ok(0)).unwrap());
        assert_eq!(*value, 8);
        assert!(reported_time >= delay);
    }
}
