//! Detects result files that are truncated, edited or from different runs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

use super::rows::{Row, parse_rows};
use super::{CellId, Manifest, Score, Status, StringPool, Timing};
use crate::files;

/// Returns the checksum of a text file. It ignores carriage returns, which git may add or remove.
pub(super) fn compute_text_checksum(content: &[u8]) -> String {
    let (mut hasher, mut start) = (Sha256::new(), 0);
    for end in memchr::memchr_iter(b'\r', content).chain([content.len()]) {
        hasher.update(&content[start..end]);
        start = end + 1;
    }
    files::encode_hex(&hasher.finalize())
}

/// Returns the error context for a result file that fails verification.
pub(super) fn describe_damage(path: &Path) -> String {
    format!(
        "{} is damaged; restore it or run the experiment again",
        path.display()
    )
}

/// Parses the CSV file `name` in `directory`, after verifying it with [`read_verified_text`].
pub(super) fn read_verified_csv<R: Row>(
    directory: &Path,
    name: &str,
    manifest: &Manifest,
    pool: &mut StringPool,
) -> anyhow::Result<Vec<R>> {
    let content = read_verified_text(directory, name, manifest)?;
    parse_rows(csv::Reader::from_reader(content.as_bytes()), pool)
        .with_context(|| describe_damage(&directory.join(name)))
}

/// Reads the file `name` in `directory`, and verifies it against the checksum in `manifest`.
pub(super) fn read_verified_text(
    directory: &Path,
    name: &str,
    manifest: &Manifest,
) -> anyhow::Result<String> {
    let path = directory.join(name);
    let read = || {
        let mut content = std::fs::read_to_string(&path)?;
        ensure!(content.ends_with('\n'), "it is truncated");
        if manifest.format >= 2 {
            let expected = manifest.checksums.get(name);
            ensure!(
                *expected.context("manifest.toml has no checksum for it")?
                    == compute_text_checksum(content.as_bytes()),
                "its checksum differs from the one in manifest.toml, so it was truncated, edited \
                 or written by another run"
            );
        }
        // Line ends were converted, those inside quoted fields included.
        if content
            .split('\n')
            .next()
            .is_some_and(|it| it.ends_with('\r'))
        {
            content = content.replace("\r\n", "\n");
        }
        Ok(content)
    };
    read().with_context(|| describe_damage(&path))
}

/// Verifies a result of format 1, which has no checksums, by comparing its files with each other.
/// It cannot detect the loss of trailing cells that have no output and therefore no timing.
pub(super) fn verify_consistency(
    manifest: &Manifest,
    scores: &[Score],
    timings: &[Timing],
) -> anyhow::Result<()> {
    ensure!(!scores.is_empty(), "scores.csv has no rows");
    let timed_cells: HashSet<CellId> = timings.iter().map(Timing::to_cell_id).collect();
    let cells = || scores.chunk_by(|first, second| first.to_cell_id() == second.to_cell_id());
    let mut timed_count = 0;
    for rows in cells() {
        let Score {
            dataset, method, ..
        } = &rows[0];
        let name = format!("{method} on {dataset}");
        ensure!(
            manifest.datasets.iter().any(|it| it.title == *dataset)
                && manifest.methods.iter().any(|it| it.title == *method),
            "scores.csv has {name}, and manifest.toml does not"
        );
        let is_timed = timed_cells.contains(&rows[0].to_cell_id());
        timed_count += usize::from(is_timed);
        ensure!(
            is_timed || rows.iter().all(|row| row.status != Status::Ok),
            "timings.csv lacks rows of {name}"
        );
        ensure!(
            (manifest.metrics.iter()).all(|metric| rows.iter().any(|row| row.metric == *metric)),
            "scores.csv lacks rows of {name}"
        );
    }
    ensure!(
        timed_count >= timed_cells.len(),
        "scores.csv lacks cells that timings.csv has"
    );
    // The rows of single classes come last, and scored cells of one data set have the same ones.
    let last = cells().next_back().unwrap_or_default();
    let is_scored = last.iter().any(|row| row.status == Status::Ok);
    let is_longer = |rows: &[Score]| rows[0].dataset == last[0].dataset && rows.len() > last.len();
    ensure!(
        !(is_scored && cells().any(is_longer)),
        "scores.csv lacks rows of its last cell"
    );
    Ok(())
}
