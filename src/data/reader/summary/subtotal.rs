//! Detects rows such as `East Total` that aggregate an adjacent group of rows.

use foldhash::HashSet;

use super::statistic::{
    ParsedColumn, Statistic, compute_tolerance, has_only_single_digits, matches_sum, parse_columns,
};
use crate::data::message::format_names;
use crate::data::reader::sheet::{Cells, Sheet};
use crate::data::value::split_words;
use crate::text;

/// Removes the rows whose label names a sum or a mean, and whose numbers are that aggregate of the
/// group above or below them. Most rows with such a label in the same column must qualify.
pub fn remove_subtotals(sheet: &mut Sheet) {
    /// A table with subtotals has one in this many first or last rows.
    const SAMPLE_ROWS: usize = 50;
    const MAX_LABEL_COLUMNS: usize = 100;
    let rows = 0..sheet.row_count();
    let find_labelled_rows = |labels: &Cells| -> Vec<usize> {
        let is_labelled = |row: &usize| !parse_aggregates(labels.get(*row)).is_empty();
        let mut sample = rows
            .clone()
            .take(SAMPLE_ROWS)
            .chain(rows.clone().rev().take(SAMPLE_ROWS));
        match sample.any(|row| is_labelled(&row)) {
            true => rows.clone().filter(is_labelled).collect(),
            false => Vec::new(),
        }
    };
    let label_columns = sheet.columns.iter().take(MAX_LABEL_COLUMNS);
    let labelled_rows: Vec<Vec<usize>> = label_columns.map(find_labelled_rows).collect();
    let group_ends: HashSet<usize> = labelled_rows.iter().flatten().copied().collect();
    for (labels, candidates) in sheet.columns.iter().zip(&labelled_rows) {
        if candidates.is_empty() {
            continue;
        }
        let others = sheet
            .columns
            .iter()
            .filter(|&cells| !std::ptr::eq(cells, labels));
        let columns = parse_columns(others, candidates);
        let get_aggregates = |row| {
            group_ends
                .contains(&row)
                .then(|| parse_aggregates(labels.get(row)))
        };
        let rows = rows.clone().map(|row| (row, get_aggregates(row)));
        let mut subtotals = find_subtotals(&columns, rows.clone());
        if 2 * subtotals.len() <= candidates.len() {
            subtotals = find_subtotals(&columns, rows.rev());
            subtotals.reverse();
        }
        if 2 * subtotals.len() > candidates.len() {
            let names: Vec<&str> = subtotals.iter().map(|&row| labels.get(row)).collect();
            let note = format!(
                "left out {}, the first at {}: {}",
                text::format_count(subtotals.len(), "subtotal row"),
                sheet.describe_row(subtotals[0]),
                format_names(&names)
            );
            sheet.notes.push(note);
            sheet.remove_rows(&subtotals);
            // Totals of a higher level may be labelled in another column.
            return remove_subtotals(sheet);
        }
    }
}

/// Returns the sums and means that any word of a short `label` names.
fn parse_aggregates(label: &str) -> Vec<Statistic> {
    const MAX_LABEL_BYTES: usize = 80;
    if label.len() > MAX_LABEL_BYTES || !label.contains(char::is_alphabetic) {
        return Vec::new();
    }
    let statistics = split_words(label)
        .into_iter()
        .filter_map(|word| Statistic::parse_word(&word));
    let is_aggregate =
        |statistic: &Statistic| matches!(statistic, Statistic::Sum | Statistic::Mean);
    statistics.flatten().copied().filter(is_aggregate).collect()
}

/// Returns the rows whose numbers are an aggregate that their label names, taken over the data
/// rows since the start or since an earlier group end, unless chance could explain the matches.
/// `rows` pairs each index with `Some(aggregates)` if the row ends a group.
fn find_subtotals(
    columns: &[ParsedColumn],
    rows: impl Iterator<Item = (usize, Option<Vec<Statistic>>)>,
) -> Vec<usize> {
    /// The most groups that a nested subtotal can span. A grand total can span any number.
    const MAX_GROUPS: usize = 64;
    // The running sum and count of each column, and their values at the start of each group.
    let mut totals = vec![(0.0, 0.0); columns.len()];
    let mut group_starts = vec![totals.clone()];
    let (mut subtotals, mut evidence) = (Vec::new(), 0);
    for (row, aggregates) in rows {
        let is_confirmed = |aggregate: &&Statistic| {
            let is_sum = **aggregate == Statistic::Sum;
            let get_stated = |(cells, numbers): &ParsedColumn| {
                (
                    numbers[row],
                    compute_tolerance(cells.get(row), numbers[row]),
                )
            };
            let stated: Vec<(f64, f64)> = columns.iter().map(get_stated).collect();
            group_starts.iter().rev().any(|start| {
                let check_column = |index: usize| {
                    let (stated, tolerance) = stated[index];
                    let sum: f64 = totals[index].0 - start[index].0;
                    let count: f64 = totals[index].1 - start[index].1;
                    let matches = match is_sum {
                        true => matches_sum(stated, tolerance, sum, count),
                        false => count > 1.0 && (sum / count - stated).abs() <= tolerance,
                    };
                    (count > 0.0 && !stated.is_nan()).then_some((stated, matches))
                };
                aggregate.is_confirmed_by(
                    &(0..columns.len())
                        .filter_map(check_column)
                        .collect::<Vec<_>>(),
                )
            })
        };
        if let Some(&aggregate) = aggregates.iter().flatten().find(is_confirmed) {
            subtotals.push(row);
            if !has_only_single_digits(columns, row) {
                let has_several_terms = totals.iter().any(|&(_, count)| count > 1.0);
                evidence += 1 + usize::from(aggregate == Statistic::Sum && has_several_terms);
            }
        } else {
            for ((sum, count), (_, numbers)) in totals.iter_mut().zip(columns) {
                if numbers[row].is_finite() {
                    (*sum, *count) = (*sum + numbers[row], *count + 1.0);
                }
            }
        }
        if aggregates.is_some() {
            group_starts.push(totals.clone());
            if group_starts.len() > MAX_GROUPS {
                group_starts.remove(1);
            }
        }
    }
    // One sum or two means are enough.
    if evidence < 2 { Vec::new() } else { subtotals }
}
