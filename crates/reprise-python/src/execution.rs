//! Runs Rust code without the GIL, and converts its errors.

use std::io;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use reprise::progress::run_cancellable;

/// Runs `action` without the GIL until it ends or a signal handler raises an exception.
///
/// All code that uses rayon must run here, because rayon's global pool deadlocks after `fork`.
pub fn run_detached<T: Send>(
    py: Python<'_>,
    action: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    // The closure cannot attach while the interpreter shuts down around a daemon thread.
    let check_signals = || Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
    py.detach(|| run_cancellable(action, check_signals))?
        .map_err(to_exception)
}

/// Converts `error` to an `OSError` if a file operation caused it, and otherwise to a `ValueError`.
pub fn to_exception(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.downcast_ref::<io::Error>() {
        Some(cause) => io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}
