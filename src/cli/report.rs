//! `reprise report`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::progress::Step;
use crate::report;
use crate::results::{is_result_directory, require_result_directories};

#[derive(clap::Args)]
pub struct Arguments {
    /// A result directory, or a directory of them
    #[arg(value_name = "RESULTS", default_value = "results")]
    results: Vec<PathBuf>,
}

pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let mut exit_code = ExitCode::SUCCESS;
    for path in &arguments.results {
        let parent = path.join("..");
        let has_index = !is_result_directory(path) || parent.join("index.html").exists();
        for directory in require_result_directories(path)? {
            let _step = Step::new(directory.display().to_string(), None);
            // A damaged result does not prevent the others from being rendered.
            match report::render_views(&directory, has_index) {
                Ok(rendered) => {
                    output::print(format!("{}\n", rendered.summary))?;
                    output::print_notes(rendered.notes);
                    output::print_to_stderr(format_args!(
                        "wrote {}",
                        directory.join("report.html").display()
                    ));
                }
                Err(error) => {
                    output::print_to_stderr(format_args!(
                        "error: {}: {error:#}",
                        directory.display()
                    ));
                    exit_code = ExitCode::from(2);
                }
            }
        }
        if !is_result_directory(path) {
            output::print_notes(report::write_index(path)?);
        } else if has_index {
            report::write_index(&parent)?;
        }
    }
    Ok(exit_code)
}
