//! Detects a result directory that another run would only rewrite with the same content.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::destination::ResultDirectories;
use crate::files::{compute_checksum, write_atomically};
use crate::results::read_scores;
use crate::run::cache::Cache;
use crate::run::data::compute_json_checksum;
use crate::run::{Plan, RunResult};

const STAMP_PATH: &str = "outputs/stamp.json";

/// A checksum of all inputs of a result directory.
pub struct Stamp(String);

#[derive(Serialize, Deserialize)]
struct StoredStamp {
    inputs: String,
    /// The [`compute_listing_checksum`] of the directory when it was written.
    files: String,
    summary: String,
    notes: Vec<String>,
}

impl Stamp {
    /// Returns `None` if a `[[metric]]` of `plan` has to run every time.
    pub fn new(plan: &Plan<'_>, cache: &Cache) -> Option<Self> {
        let keys: Vec<&String> = plan
            .jobs
            .iter()
            .flat_map(|job| &job.cells)
            .map(|cell| &cell.method.key)
            .collect();
        let mut data: Vec<String> = plan.collect_data_by_id().into_keys().collect();
        data.sort();
        // The titles of a glob's matches are not in the spec's text.
        let datasets = plan.experiment.datasets.iter().zip(&plan.data);
        data.extend(datasets.filter_map(|(spec, loaded)| {
            Some(format!("{} {}", loaded.as_ref()?.data.id, spec.title))
        }));
        let (program, spec) = (cache.directory().to_string_lossy(), plan.experiment);
        Some(Self(compute_json_checksum(&(
            program,
            &spec.name,
            &spec.text,
            &plan.departures,
            keys,
            data,
            plan.metric_keys.collect_checksums()?,
        ))))
    }

    pub fn write(self, directory: &Path, summary: &str, notes: &[String]) -> anyhow::Result<()> {
        let stored = StoredStamp {
            inputs: self.0,
            files: compute_listing_checksum(directory)?,
            summary: summary.into(),
            notes: notes.into(),
        };
        Ok(write_atomically(
            &directory.join(STAMP_PATH),
            &serde_json::to_vec(&stored)?,
        )?)
    }

    /// Returns the published result of `plan`, if it has this stamp and no file of it has changed
    /// since.
    pub fn find_unchanged(&self, output_directory: &Path, plan: &Plan<'_>) -> Option<RunResult> {
        let directory = ResultDirectories::new(output_directory, &plan.experiment.name).primary;
        let stored: StoredStamp =
            serde_json::from_slice(&std::fs::read(directory.join(STAMP_PATH)).ok()?).ok()?;
        (stored.inputs == self.0 && stored.files == compute_listing_checksum(&directory).ok()?)
            .then_some(())?;
        Some(RunResult {
            scores: read_scores(&directory.join("scores.csv")).ok()?,
            cached_count: plan.cells.len(),
            directory: Some(directory),
            summary: stored.summary,
            notes: stored.notes,
        })
    }
}

/// Returns a checksum of the names, sizes and modification times of the files in `directory`.
/// Publishing preserves them, and an edit changes them.
fn compute_listing_checksum(directory: &Path) -> anyhow::Result<String> {
    let mut listing = String::new();
    for entry in walkdir::WalkDir::new(directory).sort_by_file_name() {
        let entry = entry?;
        let name = entry.path().strip_prefix(directory)?;
        if entry.file_type().is_file() && name != Path::new(STAMP_PATH) {
            let metadata = entry.metadata()?;
            listing += &format!(
                "{} {} {:?}\n",
                name.display(),
                metadata.len(),
                metadata.modified()?
            );
        }
    }
    Ok(compute_checksum(listing.as_bytes()))
}
