//! Writes results to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::terminal::suspend_bars;

/// Writes `content` to standard output. A broken pipe, as after `head`, is not an error.
pub fn print(content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let write = || {
        let mut stdout = io::stdout().lock();
        stdout.write_all(content.as_ref())?;
        stdout.flush()
    };
    match suspend_bars(write) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write to standard output"))
        }
        _ => Ok(()),
    }
}

/// Prints `content`, and returns the exit code for success.
pub fn print_and_succeed(content: impl AsRef<[u8]>) -> anyhow::Result<ExitCode> {
    print(content).map(|()| ExitCode::SUCCESS)
}

/// Writes a line to standard error, if it is still open.
pub fn print_to_stderr(line: impl Display) {
    drop(suspend_bars(|| writeln!(io::stderr(), "{line}")));
}

/// Writes each of `notes` to standard error, prefixed with `note:`.
pub fn print_notes<N: Display>(notes: impl IntoIterator<Item = N>) {
    notes
        .into_iter()
        .for_each(|note| print_to_stderr(format_args!("note: {note}")));
}

/// Formats `header` and `rows` in aligned columns.
pub fn format_columns<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(header)
        .add_rows(rows);
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt() + "\n"
}
