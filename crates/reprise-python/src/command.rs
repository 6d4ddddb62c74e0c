//! The command line, and what `run_spec` reads before and after it runs.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use pyo3::prelude::*;
use reprise::program::Program;
use reprise::spec::{Assignment, Experiment};

use crate::execution::run_detached;
use crate::registry::REGISTRY;

/// Makes worker processes start through the interpreter, and cache keys identify `module`'s file.
pub fn register_program(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let executable = module.py().import("sys")?.getattr("executable")?;
    let program = Program {
        code_path: module.filename()?.extract()?,
        executable: executable.extract::<Option<PathBuf>>()?.unwrap_or_default(),
        // `-P` keeps the working directory's files out of the import path.
        arguments: ["-P", "-m", "reprise"].map(OsString::from).into(),
    };
    program.register();
    Ok(())
}

/// Returns the executable and the arguments that start the command line.
#[pyfunction]
pub fn get_command() -> PyResult<Vec<OsString>> {
    let Program {
        executable,
        mut arguments,
        ..
    } = Program::get()?;
    arguments.insert(0, executable.into());
    Ok(arguments)
}

/// Runs the command line as the only task of this process, and returns its exit status.
#[pyfunction]
pub fn run_command_line(py: Python<'_>, mut arguments: Vec<OsString>) -> u8 {
    arguments.insert(0, "reprise".into());
    let exit_code = py.detach(|| reprise::cli::run_command_line(arguments, &REGISTRY));
    (0..u8::MAX)
        .find(|&status| ExitCode::from(status) == exit_code)
        .unwrap_or(u8::MAX)
}

/// Validates the spec at `path` with the `--set` `assignments`, and returns its name.
#[pyfunction]
pub fn read_spec_name(py: Python<'_>, path: PathBuf, assignments: Vec<String>) -> PyResult<String> {
    run_detached(py, || {
        let assignments = assignments.iter().map(|text| text.parse());
        let assignments: Result<Vec<Assignment>, String> = assignments.collect();
        let assignments = assignments.map_err(|message| anyhow!(message))?;
        Ok(Experiment::load(&path, &assignments, &REGISTRY)?.name)
    })
}

/// Returns the rows of a `scores.csv` as JSON.
#[pyfunction]
pub fn read_scores(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    run_detached(py, || {
        Ok(serde_json::to_string(&reprise::results::read_scores(
            &path,
        )?)?)
    })
}
