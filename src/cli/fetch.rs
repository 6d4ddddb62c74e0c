//! `reprise fetch`: downloads and verifies data sets of the catalogue.

use std::process::ExitCode;

use super::output;
use crate::data::{Request, Store, catalog};
use crate::text;

/// The arguments of `reprise fetch`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Data sets of the catalogue, or batteries such as `fcps` [default: every set outside a battery]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

/// Returns the entries of `battery`, or with `None` those that belong to no battery.
fn select_battery(battery: Option<&str>) -> Vec<&'static catalog::Entry> {
    let entries = catalog::list_entries().iter();
    entries
        .filter(|entry| entry.battery.as_deref() == battery)
        .collect()
}

/// Fetches each data set, and continues after a failure.
pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let mut entries = Vec::new();
    if arguments.names.is_empty() {
        entries = select_battery(None);
    }
    for name in &arguments.names {
        match select_battery(Some(name)).as_slice() {
            [] => entries.push(catalog::find_entry(name)?),
            battery => entries.extend(battery),
        }
    }
    let store = Store::from_env();
    let mut failure_count = 0;
    for entry in &entries {
        match entry.load(&Request::default(), &store) {
            Ok(dataset) => {
                let state = if entry.is_bundled() {
                    "bundled"
                } else {
                    "verified"
                };
                let row_count = text::format_count(dataset.observations.row_count(), "row");
                output::print(format!("{}: {row_count}, {state}\n", entry.name))?;
                output::print_notes(
                    dataset
                        .notes
                        .iter()
                        .map(|note| format!("{}: {note}", entry.name)),
                );
            }
            Err(error) => {
                output::print_to_stderr(format_args!("error: {error}"));
                failure_count += 1;
            }
        }
    }
    anyhow::ensure!(
        failure_count == 0,
        "could not fetch {failure_count} of {}",
        text::format_count(entries.len(), "data set")
    );
    Ok(ExitCode::SUCCESS)
}
