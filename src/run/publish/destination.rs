//! Chooses the directory that a result is published to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::files::sanitize_file_name;
use crate::results::{CellId, Manifest, Results, Score, Status};

const MAX_NAME_BYTES: usize = 100;

/// The two result directories of an experiment.
pub struct ResultDirectories {
    pub primary: PathBuf,
    /// For runs that must not replace the result in `primary`.
    pub partial: PathBuf,
}

impl ResultDirectories {
    pub fn new(output_directory: &Path, name: &str) -> Self {
        let is_portable = name.starts_with(char::is_alphanumeric)
            && name.len() <= MAX_NAME_BYTES
            && !name.ends_with(".partial")
            && name
                .chars()
                .all(|character| character.is_alphanumeric() || "-_. ".contains(character));
        let name = if is_portable {
            name.to_owned()
        } else {
            sanitize_file_name(name)
        };
        Self {
            primary: output_directory.join(&name),
            partial: output_directory.join(name + ".partial"),
        }
    }
}

/// Returns the reason, if any, why a run with `manifest` and `scores` must not replace the full
/// result in `directory`.
pub fn find_reason_to_preserve(
    directory: &Path,
    manifest: &Manifest,
    scores: &[Score],
) -> Option<String> {
    if !Manifest::read(directory).ok()?.departures.is_empty() {
        None
    } else if !manifest.departures.is_empty() {
        let departures = manifest.departures.join(", ");
        Some(format!("this run is partial ({departures})"))
    } else {
        would_lose_score(directory, scores).then(|| "cells failed that had scores before".into())
    }
}

fn would_lose_score(directory: &Path, scores: &[Score]) -> bool {
    let failures = scores.iter().filter(|row| row.status.is_failure());
    let failed_cells: HashSet<CellId> = failures.map(Score::to_cell_id).collect();
    // A run without any score replaces nothing, even if an edit to the spec changed its cells.
    let has_no_score = scores.iter().all(|row| row.status != Status::Ok);
    let is_lost = |row: &Score| {
        row.status == Status::Ok && (has_no_score || failed_cells.contains(&row.to_cell_id()))
    };
    !failed_cells.is_empty()
        && Results::read(directory).is_ok_and(|previous| previous.scores.iter().any(is_lost))
}
