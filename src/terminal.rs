//! Progress bars on standard error. Nothing is drawn unless it is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::progress::{self, StepState};

/// The time for which a step runs before it is shown.
const DISPLAY_DELAY: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Adds a bar of `length` units with the indicatif `template`. It is cleared when it is dropped.
pub fn add_bar(template: &str, length: Option<u64>) -> ProgressBar {
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    BARS.add(bar.with_style(parse_style(template)))
        .with_finish(ProgressFinish::AndClear)
}

/// Hides the bars while `write` writes to the terminal.
pub fn suspend_bars<T>(write: impl FnOnce() -> T) -> T {
    BARS.suspend(write)
}

/// Runs `action`, and meanwhile draws each [`progress::Step`] that outlasts [`DISPLAY_DELAY`].
pub fn display_steps<T>(action: impl FnOnce() -> T) -> T {
    if BARS.is_hidden() {
        return action();
    }
    // Steps are recorded from the first call.
    progress::list_steps();
    std::thread::scope(|scope| {
        let (_sender, receiver) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut bar = None;
            while receiver.recv_timeout(REFRESH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let mut steps = progress::list_steps();
                steps.retain(|step| step.start_time.elapsed() >= DISPLAY_DELAY);
                match steps.is_empty() {
                    true => bar = None,
                    false => update_bar(bar.get_or_insert_with(|| add_bar("", None)), &steps),
                }
            }
        });
        action()
    })
}

/// Shows the name and age of the oldest of `steps`, and the progress of the oldest with a total.
fn update_bar(bar: &ProgressBar, steps: &[Arc<StepState>]) {
    let seconds = steps[0].start_time.elapsed().as_secs();
    bar.set_prefix(format!("{}, {seconds} s", steps[0].name));
    match (steps.iter().enumerate()).find_map(|(index, step)| Some((index, step.total?))) {
        Some((index, total)) => {
            bar.set_style(parse_style("{prefix} {bar:30} {percent}% {wide_msg}"));
            bar.set_length(total as u64);
            bar.set_position(steps[index].completed() as u64);
            let inner_name = (index > 0).then(|| steps[index].name.clone());
            bar.set_message(inner_name.unwrap_or_default());
        }
        None => bar.set_style(parse_style("{prefix} {spinner}")),
    }
    bar.tick();
}

fn parse_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
