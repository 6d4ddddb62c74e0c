//! Reads the verdicts of a result directory's last rendering.

use std::path::Path;

use anyhow::ensure;

use super::claims::{self, ClaimResult};
use crate::results::Manifest;
use crate::spec::views::Views;

/// Reads and verifies the verdicts of the results in `directory`, whose manifest is `manifest`.
/// There are none if the results were never rendered.
pub fn read_verdicts(directory: &Path, manifest: &Manifest) -> anyhow::Result<Vec<ClaimResult>> {
    let verdicts = claims::read(directory)?;
    let path = directory.join("claims.csv");
    if let Ok(content) = std::fs::read(&path) {
        ensure!(
            content.ends_with(b"\n")
                && verdicts.len() == Views::from_manifest(manifest)?.claim.len(),
            "{} is truncated or belongs to another spec; `reprise report` writes it again",
            path.display()
        );
    }
    Ok(verdicts)
}
