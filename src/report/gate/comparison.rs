//! Compares two sets of scores.

use arcstr::ArcStr;
use compact_str::{CompactString, format_compact};

use super::baseline::{Key, Mean, compute_means, join_means};
use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::results::{Score, Status};
use crate::spec::views::Gate;
use crate::text::format_count;

/// The maximum number of differences that are listed.
const MAX_LISTED_DIFFERENCES: usize = 100;

/// The outcome of [`compare`].
#[derive(Clone, Debug)]
pub struct Comparison {
    compared_count: usize,
    /// Sorted with gate failures first, then by decreasing change.
    differences: Vec<Difference>,
}

#[derive(Clone, Debug)]
struct Difference {
    key: [ArcStr; 5],
    before: CompactString,
    after: CompactString,
    change: Option<f64>,
    note: CompactString,
    fails: bool,
}

/// Compares the means over seeds of the scores that are `in_scope`.
pub fn compare(
    baseline: &[Score],
    current: &[Score],
    gate: &Gate,
    in_scope: &dyn Fn(&Score) -> bool,
) -> Comparison {
    let before = compute_means(baseline.iter().filter(|row| in_scope(row)), gate);
    let after = compute_means(current.iter().filter(|row| in_scope(row)), gate);
    let mut compared_count = 0;
    let mut differences: Vec<Difference> = join_means(before, after)
        .inspect(|_| compared_count += 1)
        .filter_map(|(key, old, new)| compute_difference(&key, old.as_ref(), new.as_ref(), gate))
        .collect();
    differences.sort_by(|a, b| {
        let size = |difference: &Difference| difference.change.map_or(f64::INFINITY, f64::abs);
        b.fails.cmp(&a.fails).then(size(b).total_cmp(&size(a)))
    });
    Comparison {
        compared_count,
        differences,
    }
}

/// Returns the scores of two runs that differ by more than `tolerance`, per-class scores included.
pub fn find_changes(before: &[Score], after: &[Score], tolerance: f64) -> Comparison {
    let gate = Gate {
        tolerance,
        groups: true,
        ..Gate::default()
    };
    let mut comparison = compare(before, after, &gate, &|_| true);
    // A cell that failed in both runs fails the gate, but has not changed.
    let is_change =
        |row: &Difference| row.fails && (row.change.is_some() || row.before != row.after);
    comparison.differences.retain(is_change);
    comparison
}

fn compute_difference(
    key: &Key,
    before: Option<&Mean>,
    after: Option<&Mean>,
    gate: &Gate,
) -> Option<Difference> {
    let value = |mean: Option<&Mean>| mean.and_then(|mean| mean.value);
    let change = value(after).zip(value(before)).map(|(new, old)| new - old);
    let (fails, note) = match (before, after, change) {
        (_, None, _) => (true, "missing".into()),
        (_, Some(new), _) if new.is_failed() && new.row.status == Status::Ok => {
            (true, "not a finite number".into())
        }
        (_, Some(new), _) if new.is_failed() => (true, new.row.reason.as_str().into()),
        (None, ..) => (true, "new".into()),
        (Some(old), Some(new), _) if old.row.label_use != new.row.label_use => {
            let (old, new) = (&old.row.label_use, &new.row.label_use);
            (true, format_compact!("label_use was {old} and is {new}"))
        }
        (.., Some(0.0)) => return None,
        (.., Some(change)) if gate.allows_change(key[4], change) => (false, "allowed".into()),
        (.., Some(_)) => (true, "moved".into()),
        (Some(old), Some(new), None) if old.value.is_none() && new.value.is_none() => old
            .is_failed()
            .then(|| (true, new.row.reason.as_str().into()))?,
        (_, Some(new), None) if new.value.is_none() => (true, new.row.reason.as_str().into()),
        _ => (true, "has a value now".into()),
    };
    let format_mean = |mean: Option<&Mean>| match mean {
        None => formatting::MISSING_PLACEHOLDER.into(),
        Some(Mean {
            value: Some(value), ..
        }) => format_compact!("{value}"),
        Some(Mean { row, .. }) if row.status == Status::Ok => "NaN".into(),
        Some(Mean { row, .. }) => formatting::format_status(row.status).into(),
    };
    Some(Difference {
        key: key.map(ArcStr::clone),
        before: format_mean(before),
        after: format_mean(after),
        change,
        note,
        fails,
    })
}

impl Comparison {
    /// Returns whether at least one score was compared and none fails the gate.
    pub fn passed(&self) -> bool {
        self.compared_count > 0 && self.count_failures() == 0
    }

    /// Formats the verdict and the differences for a terminal.
    pub fn to_text(&self) -> String {
        let table = self.grid().map(|grid| grid.to_text());
        format!("{}\n{}", self.format_headline(), table.unwrap_or_default())
    }

    /// Formats the verdict and the differences for a pull request.
    pub fn to_markdown(&self) -> String {
        let table = self.grid().map(|grid| format!("\n{}", grid.to_markdown()));
        format!(
            "**{}**\n{}",
            self.format_headline(),
            table.unwrap_or_default()
        )
    }

    /// Formats the number of changed scores and the total.
    pub fn format_change_count(&self) -> String {
        let differing = self.differences.len();
        format!(
            "{differing} of {} changed.",
            format_count(self.compared_count, "score")
        )
    }

    /// Builds the table of differences, if there are any.
    pub fn grid(&self) -> Option<Grid> {
        let listed = &self.differences[..self.differences.len().min(MAX_LISTED_DIFFERENCES)];
        let is_used = |&index: &usize| listed.iter().any(|row| !row.key[index].is_empty());
        let key_columns: Vec<usize> = (0..5).filter(is_used).collect();
        let names = ["Data set", "Method", "Parameters", "Class", "Metric"];
        let names = key_columns.iter().map(|&index| names[index]);
        let mut grid = Grid::with_header(names.chain(["Before", "After", "Change", "Note"]));
        grid.label_column_count = key_columns.len();
        for row in listed {
            let mut cells: Vec<Cell> = key_columns
                .iter()
                .map(|&index| Cell::text(&row.key[index]))
                .collect();
            let change = row.change.map(|change| format!("{change:+.6}"));
            cells.extend(
                [&*row.before, &row.after, &change.unwrap_or_default()].map(Cell::numeric_text),
            );
            cells.push(Cell::text(&row.note));
            grid.rows.push(cells);
        }
        if self.differences.len() > MAX_LISTED_DIFFERENCES {
            let omitted_count = self.differences.len() - MAX_LISTED_DIFFERENCES;
            grid.notes.push(format!("And {omitted_count} more."));
        }
        (!listed.is_empty()).then_some(grid)
    }

    fn count_failures(&self) -> usize {
        self.differences.iter().filter(|row| row.fails).count()
    }

    fn format_headline(&self) -> String {
        let scores = format_count(self.compared_count, "score");
        match (
            self.compared_count,
            self.count_failures(),
            self.differences.len(),
        ) {
            (0, ..) => "Gate failed: there was no score to compare.".into(),
            (_, 0, 0) => format!("Gate passed: {scores} as in the baseline."),
            (_, 0, moved) => {
                format!("Gate passed: {moved} of {scores} moved, as far as is allowed.")
            }
            (_, failures, _) => format!("Gate failed on {failures} of {scores}."),
        }
    }
}
