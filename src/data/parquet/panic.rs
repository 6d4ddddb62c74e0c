//! Converts polars' panics to errors: its Parquet decoder panics on many kinds of damaged input.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use polars::prelude::PolarsResult;

use crate::data::{DataError, sanitize_text};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

pub fn build_decode_error(cause: impl Display) -> DataError {
    DataError::new(format!(
        "cannot read it as a Parquet file ({}); it is damaged or uses an unsupported feature, so copy or export it again",
        sanitize_text(&cause.to_string())
    ))
}

/// Runs `operation`, and reports its error or panic as a damaged file. The panic message is not
/// printed; panics elsewhere in the process still reach the previous hook.
pub fn catch_decode_errors<T>(operation: impl FnOnce() -> PolarsResult<T>) -> Result<T, DataError> {
    static INSTALL_HOOK: Once = Once::new();
    INSTALL_HOOK.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                previous_hook(info);
            }
        }));
    });
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(operation));
    IS_CATCHING.set(was_catching);
    result
        .map_err(|_| build_decode_error("the decoder failed"))?
        .map_err(build_decode_error)
}
