//! Compares two runs of an experiment.

use std::path::Path;

use super::claims::ClaimResult;
use super::gate::{self, Comparison};
use super::grid::{Cell, Grid, to_single_line};
use super::stored::read_verdicts;
use super::{escape_markdown, formatting};
use crate::results::{Manifest, Results};

/// The scores and verdicts that changed, and the possible causes.
pub struct Diff {
    scores: Comparison,
    verdicts: Grid,
    causes: Vec<String>,
}

impl Diff {
    /// Compares two result directories. A score must change by more than `tolerance` to count.
    pub fn new(before: &Path, after: &Path, tolerance: f64) -> anyhow::Result<Self> {
        let (old, new) = (Results::read(before)?, Results::read(after)?);
        let old_verdicts = read_verdicts(before, &old.manifest)?;
        let new_verdicts = read_verdicts(after, &new.manifest)?;
        Ok(Self {
            scores: gate::find_changes(&old.scores, &new.scores, tolerance),
            verdicts: compare_verdicts(&old_verdicts, &new_verdicts),
            causes: find_causes(&old.manifest, &new.manifest),
        })
    }

    /// Formats the differences for a terminal.
    pub fn to_text(&self) -> String {
        let tables = self
            .iter_grids()
            .map(|grid| format!("\n{}", grid.to_text()));
        format!(
            "{}\n{}",
            to_single_line(&self.format_headline()),
            tables.collect::<String>()
        )
    }

    /// Formats the differences for a pull request.
    pub fn to_markdown(&self) -> String {
        let tables = self
            .iter_grids()
            .map(|grid| format!("\n{}", grid.to_markdown()));
        format!(
            "{}\n{}",
            escape_markdown(&self.format_headline()),
            tables.collect::<String>()
        )
    }

    fn format_headline(&self) -> String {
        let causes = self.causes.iter().map(|cause| format!(" {cause}"));
        self.scores.format_change_count() + &causes.collect::<String>()
    }

    fn iter_grids(&self) -> impl Iterator<Item = Grid> {
        let verdicts = Some(self.verdicts.clone()).filter(|grid| !grid.rows.is_empty());
        verdicts.into_iter().chain(self.scores.grid())
    }
}

fn compare_verdicts(before: &[ClaimResult], after: &[ClaimResult]) -> Grid {
    let mut grid = Grid::with_header(["Claim", "Before", "After"]);
    grid.label_column_count = 1;
    let mut add = |claim: &ClaimResult, old: Option<&ClaimResult>, new: Option<&ClaimResult>| {
        let name = |side: Option<&ClaimResult>| {
            side.map_or(formatting::MISSING_PLACEHOLDER, |claim| {
                claim.verdict.name()
            })
        };
        if name(old) != name(new) {
            grid.rows
                .push([&claim.claim, name(old), name(new)].map(Cell::text).into());
        }
    };
    let mut unmatched: Vec<&ClaimResult> = before.iter().collect();
    for new in after {
        let index = unmatched
            .iter()
            .position(|old| (&old.claim, &old.source) == (&new.claim, &new.source));
        add(new, index.map(|index| unmatched.remove(index)), Some(new));
    }
    unmatched
        .into_iter()
        .for_each(|old| add(old, Some(old), None));
    grid
}

fn find_causes(before: &Manifest, after: &Manifest) -> Vec<String> {
    let mut causes = Vec::new();
    if before.program != after.program {
        causes.push(format!(
            "The program was {} and is {}.",
            before.program, after.program
        ));
    }
    if before.spec != after.spec {
        causes.push("The spec differs.".into());
    }
    let has_changed = |title: &str, checksum: &str| {
        let mut old = before.datasets.iter();
        old.any(|old| old.title == title && old.checksum != checksum)
    };
    let changed = after
        .datasets
        .iter()
        .filter(|new| has_changed(&new.title, &new.checksum));
    let changed: Vec<String> = changed.map(|new| new.title.clone()).collect();
    if !changed.is_empty() {
        causes.push(format!(
            "The data differ: {}.",
            formatting::format_list(changed.into_iter())
        ));
    }
    for (ordinal, manifest) in [("first", before), ("second", after)] {
        if !manifest.departures.is_empty() {
            causes.push(format!(
                "The {ordinal} run is partial ({}).",
                manifest.departures.join(", ")
            ));
        }
    }
    causes
}
