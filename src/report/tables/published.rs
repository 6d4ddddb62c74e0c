//! Verdicts on the `published` cells of a table.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::files::sanitize_file_name;
use crate::metrics::ValueKind;
use crate::report::claims::{Verdict, VerdictCounts, is_within_tolerance};
use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::Point;
use crate::spec::Literal;
use crate::spec::views::{Published, Table};

fn matches_point(entry: &Published, point: &Point) -> bool {
    let mut coordinates = entry.at.iter();
    coordinates.all(|(axis, value)| point.is_at(axis, value))
}

/// Builds the cell of the most specific `published` entry of `table` that matches `point`.
pub fn build_cell(table: &Table, point: &Point) -> Option<Cell> {
    let entries = table.published.iter().filter(|it| matches_point(it, point));
    let entry = entries.max_by_key(|entry| (entry.value.is_some(), entry.at.len()))?;
    Some(match &entry.value {
        Some(literal) => Cell {
            verdict: Some(evaluate_value(literal, table.tolerance, point)),
            ..Cell::number(literal.value, literal.to_string())
        },
        None => Cell::numeric_text(""),
    })
}

/// Compares `published` with the scores of the seeds at `point`.
fn evaluate_value(published: &Literal, tolerance: Option<f64>, point: &Point) -> Verdict {
    let Ok(estimate) = point.outcome() else {
        return Verdict::NotTestable;
    };
    let tolerance = tolerance.unwrap_or(match published.compute_rounding_error() {
        // A whole number is exact as a count or a bounded score, but an inertia has been rounded.
        0.0 if point.metric.value_kind == ValueKind::Unbounded => 0.5,
        rounding_error => rounding_error,
    });
    let contains_published = |[low, high]: [f64; 2]| {
        let distance = f64::max(low - published.value, published.value - high);
        is_within_tolerance(distance, tolerance, published.value)
    };
    if contains_published(estimate.seed_range) {
        Verdict::Reproduced
    } else if contains_published(estimate.prediction_interval) {
        Verdict::NotTestable
    } else {
        Verdict::NotReproduced
    }
}

/// Counts the verdicts of the cells of `grid`, and adds the notes that explain them. A published
/// value that matches none of `points` counts as not testable.
pub fn summarise_verdicts(grid: &mut Grid, table: &Table, points: &[&Point]) {
    let is_unmatched = |entry: &&Published| {
        entry.value.is_some() && !points.iter().any(|point| matches_point(entry, point))
    };
    let unmatched: Vec<&Published> = table.published.iter().filter(is_unmatched).collect();
    let cells = grid.rows.iter().chain(&grid.footer).flatten();
    let verdicts = cells.filter_map(|cell| cell.verdict);
    grid.verdict_counts =
        Verdict::count_each(verdicts.chain(unmatched.iter().map(|_| Verdict::NotTestable)));
    if grid.verdict_counts.is_empty() {
        return;
    }
    let counts = (grid.verdict_counts.iter())
        .map(|(verdict, count)| format!("{count} {} ({})", verdict.name(), verdict.symbol()));
    let precision = match table.tolerance {
        Some(tolerance) => format!("within {tolerance}"),
        None => "to the decimals as printed".into(),
    };
    let mut note = format!(
        "Published values, compared {precision}: {}.",
        Vec::from_iter(counts).join(", ")
    );
    let is_random = |point: &&Point| {
        build_cell(table, point).is_some_and(|cell| cell.verdict.is_some())
            && (point.outcome()).is_ok_and(|it| it.seed_range[0] < it.seed_range[1])
    };
    if points.iter().any(is_random) {
        note += " Where seeds differ, a value is reproduced within their range, and not reproduced \
                 outside their 95% prediction interval.";
    }
    if !unmatched.is_empty() {
        let format_coordinates = |entry: &&Published| {
            Vec::from_iter(entry.at.values().map(ToString::to_string)).join(", ")
        };
        let entries = formatting::format_list(unmatched.iter().map(format_coordinates));
        note += &format!(" No result matches: {entries}.");
    }
    grid.notes.push(note);
}

/// Returns the path of the file with the verdict counts of `table`, in the result `directory`.
pub fn get_counts_path(directory: &Path, table: &Table) -> PathBuf {
    let stem = sanitize_file_name(&table.name);
    directory.join(format!("tables/{stem}.verdicts.csv"))
}

/// Serialises `counts` as CSV.
pub fn serialize_counts(counts: &VerdictCounts) -> String {
    let rows = counts.iter();
    let rows = rows.map(|(verdict, count)| format!("{},{count}\n", verdict.name()));
    format!("verdict,count\n{}", String::from_iter(rows))
}

/// Reads the verdict counts of `table` in the result `directory`; empty if it has none.
pub fn read_counts(directory: &Path, table: &Table) -> anyhow::Result<VerdictCounts> {
    let path = get_counts_path(directory, table);
    if !path.exists() {
        return Ok(Vec::new());
    }
    csv::Reader::from_path(&path)
        .and_then(|mut reader| reader.deserialize().collect())
        .with_context(|| {
            let path = path.display();
            format!("cannot read {path}; `reprise report` writes it again")
        })
}
