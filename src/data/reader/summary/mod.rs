//! Detects the totals, statistics and footnotes below a table, and the subtotals within it.

mod statistic;
mod subtotal;

pub use subtotal::remove_subtotals;

use std::cell::LazyCell;
use std::ops::Range;

use self::statistic::{
    MIN_SIGNIFICANT_SUM, ParsedColumn, Statistic, compute_tolerance, has_only_single_digits,
    parse_columns,
};
use super::lines::count_line_ends;
use super::sheet::{Cells, Format, Sheet};
use crate::data::message::format_excerpt;
use crate::data::value::{is_missing_number_marker, is_value, parse_number};

/// The maximum number of rows in a footer.
pub const MAX_FOOTER_ROWS: usize = 10;

/// The classification of one of a table's last rows.
#[derive(Clone, Copy, PartialEq)]
enum RowKind {
    Data,
    Footnote,
    /// It holds the columns' sums or means, whatever its label.
    Aggregate,
    /// Its label names a statistic. That is not conclusive: `SD` is also South Dakota.
    Labelled,
}

/// Removes the footer rows, with a note for each. `short_row` is the first row with too few cells.
pub fn remove_footer(sheet: &mut Sheet, short_row: Option<usize>) {
    let footer: Vec<usize> = (find_footer_start(sheet, short_row)..sheet.row_count()).collect();
    for &row in &footer {
        let (position, label) = (
            sheet.describe_row(row),
            format_excerpt(get_label(sheet, row)),
        );
        sheet.notes.push(format!(
            "left out {position}, which is below the table: `{label}`"
        ));
    }
    if let Some(start) = footer.first() {
        let last_line = sheet.lines[start - 1];
        sheet.empty_lines.retain(|&line| line < last_line);
        sheet.remove_rows(&footer);
    }
}

/// Notes a last row that is labelled as a total or an average, but whose numbers are neither.
pub fn note_unverified_footer(sheet: &mut Sheet) {
    let is_unverified = |&row: &usize| {
        has_total_or_average_label(sheet, row)
            && (row + 1..sheet.row_count())
                .all(|later| get_label(sheet, later) != get_label(sheet, row))
            && classify_row(sheet, row, false) == RowKind::Labelled
    };
    let rows = get_last_rows(sheet).rev();
    if let Some(row) = rows
        .take_while(|&row| !parse_statistics(sheet, row).is_empty())
        .find(is_unverified)
    {
        let (position, label) = (
            sheet.describe_row(row),
            format_excerpt(get_label(sheet, row)),
        );
        sheet.notes.push(format!(
            "took {position} for data, since its numbers do not show it to be a summary: `{label}`"
        ));
    }
}

fn get_last_rows(sheet: &Sheet) -> Range<usize> {
    sheet.row_count().saturating_sub(MAX_FOOTER_ROWS).max(1)..sheet.row_count()
}

/// Returns the index of the first footer row, or the row count if there is no footer.
fn find_footer_start(sheet: &Sheet, short_row: Option<usize>) -> usize {
    let classify =
        |row: usize| classify_row(sheet, row, short_row.is_some_and(|short| short <= row));
    let kinds = get_last_rows(sheet).rev().map(|row| (row, classify(row)));
    let mut tail: Vec<_> = kinds
        .take_while(|&(_, kind)| kind != RowKind::Data)
        .collect();
    tail.reverse();
    let start = find_verified_start(sheet, &tail).unwrap_or(sheet.row_count());
    // After an empty row, a total or an average starts the footer, whatever follows it.
    let starts_block = |&row: &usize| {
        is_separated(sheet, row)
            && (classify(row) == RowKind::Aggregate
                || (classify(row) == RowKind::Labelled && has_total_or_average_label(sheet, row)))
    };
    (get_last_rows(sheet).start..start)
        .find(starts_block)
        .unwrap_or(start)
}

/// Returns the first row of `tail` from which the labelled rows match the data above.
fn find_verified_start(sheet: &Sheet, tail: &[(usize, RowKind)]) -> Option<usize> {
    let labelled = tail.iter().filter(|&&(_, kind)| kind == RowKind::Labelled);
    let labelled: Vec<usize> = labelled.map(|&(row, _)| row).collect();
    let is_blank = |cells: &&Cells| labelled.iter().all(|&row| cells.get(row).trim().is_empty());
    let after_label = sheet.columns.iter().skip_while(is_blank).skip(1);
    let columns = LazyCell::new(|| parse_columns(after_label, &labelled));
    let starts_footer = |&index: &usize| {
        let start = tail[index].0;
        let holds_statistic = |row: usize, statistic: Statistic| {
            let check_column = |(cells, numbers): &ParsedColumn| {
                let (stated, data) = (numbers[row], &numbers[..start]);
                let tolerance = compute_tolerance(cells.get(row), stated);
                (!stated.is_nan() && data.iter().any(|number| !number.is_nan()))
                    .then(|| (stated, statistic.matches_value(stated, tolerance, data)))
            };
            statistic.is_confirmed_by(&columns.iter().filter_map(check_column).collect::<Vec<_>>())
        };
        let is_verified = |row: usize, only_sums: bool| {
            let mut statistics = parse_statistics(sheet, row).into_iter();
            statistics.any(|statistic| {
                (!only_sums || statistic == Statistic::Sum) && holds_statistic(row, statistic)
            })
        };
        // Single digits equal the mean or maximum of a few scores by chance, but not their sum.
        let is_significant =
            |&row: &usize| row >= start && is_verified(row, has_only_single_digits(&columns, row));
        match tail[index..]
            .iter()
            .find(|&&(_, kind)| kind != RowKind::Footnote)
        {
            Some(&(row, RowKind::Labelled)) if !is_separated(sheet, start) => {
                is_verified(row, false) && labelled.iter().any(is_significant)
            }
            _ => true,
        }
    };
    (0..tail.len())
        .find(starts_footer)
        .map(|index| tail[index].0)
}

/// Returns the first cell of `row` that is not blank.
fn get_label(sheet: &Sheet, row: usize) -> &str {
    let mut cells = sheet.iter_row(row).map(str::trim);
    cells.find(|cell| !cell.is_empty()).unwrap_or("")
}

fn parse_statistics(sheet: &Sheet, row: usize) -> Vec<Statistic> {
    Statistic::parse_label(get_label(sheet, row))
}

fn has_total_or_average_label(sheet: &Sheet, row: usize) -> bool {
    let expected = [Statistic::Sum, Statistic::Mean, Statistic::Quantile(0.5)];
    parse_statistics(sheet, row)
        .iter()
        .any(|statistic| expected.contains(statistic))
}

fn follows_empty_line(sheet: &Sheet, row: usize) -> bool {
    let count_breaks = |cell: &str| match sheet.format {
        Format::Workbook => 0,
        _ => count_line_ends(cell.as_bytes()) as u32,
    };
    row > 0
        && sheet.lines[row]
            > sheet.lines[row - 1] + 1 + sheet.iter_row(row - 1).map(count_breaks).sum::<u32>()
}

/// Whether `row` follows an empty line, in a file that is not double-spaced.
fn is_separated(sheet: &Sheet, row: usize) -> bool {
    follows_empty_line(sheet, row) && !follows_empty_line(sheet, row - 1)
}

fn classify_row(sheet: &Sheet, row: usize, is_short: bool) -> RowKind {
    let mut filled = sheet
        .columns
        .iter()
        .filter(|cells| !cells.get(row).trim().is_empty());
    let Some(labels) = filled.next() else {
        return RowKind::Data;
    };
    let label = labels.get(row).trim();
    let kind = if filled.clone().next().is_some() {
        let has_digits = filled.any(|cells| cells.get(row).contains(|c: char| c.is_ascii_digit()));
        // In a numeric column, `25%` is a value and not a quartile.
        let is_plain_value = is_value(labels.get(0)) && is_value(label);
        (has_digits && !is_plain_value && !Statistic::parse_label(label).is_empty())
            .then_some(RowKind::Labelled)
    } else {
        let is_note = label.contains(": ")
            || (label.contains(' ')
                && (is_short || follows_empty_line(sheet, row) || is_value(labels.get(0))))
            || (is_short && !label.contains(char::is_alphanumeric));
        (sheet.columns.len() > 1 && is_note && !is_value(label)).then_some(RowKind::Footnote)
    };
    match kind {
        None if is_unlabelled_aggregate(sheet, row) => RowKind::Aggregate,
        Some(kind) if labels.iter().take(row).all(|cell| cell.trim() != label) => kind,
        _ => RowKind::Data,
    }
}

/// Whether each number in `row` is the sum of its column or, after an empty line, its mean.
fn is_unlabelled_aggregate(sheet: &Sheet, row: usize) -> bool {
    const MIN_TERMS: usize = 4;
    let is_separated = is_separated(sheet, row);
    let has_blank_label = |row| sheet.columns[0].get(row).trim().is_empty();
    let looks_like_data = !is_separated && (!has_blank_label(row) || has_blank_label(row - 1));
    let mut match_count = 0;
    for cells in &sheet.columns {
        let Some(stated) = parse_number(cells.get(row)).filter(|&stated| stated != 0.0) else {
            continue;
        };
        let (mut terms, mut sum) = (Vec::new(), 0.0_f64);
        for cell in cells
            .iter()
            .take(row)
            .filter(|cell| !is_missing_number_marker(cell.trim()))
        {
            // For an ordinary row, the bound on `sum` ends the loop after a few terms.
            match parse_number(cell)
                .filter(|term| is_separated || (sum + term).abs() <= 2.0 * stated.abs())
            {
                Some(term) => sum += *terms.push_mut(term),
                None => return false,
            }
        }
        let tolerance = compute_tolerance(cells.get(row), stated).min(0.005 * stated.abs());
        let is_close = |number: f64| (number - stated).abs() <= tolerance;
        if terms.iter().filter(|&&term| term != 0.0).count() < MIN_TERMS
            || !(is_close(sum) || (is_separated && is_close(sum / terms.len() as f64)))
        {
            return false;
        }
        // A data row can equal the sum of small counts, or of a series that doubles.
        let may_be_chance = (sum.abs() < MIN_SIGNIFICANT_SUM
            && terms.iter().all(|term| term.fract() == 0.0))
            || sum.abs() == 2.0 * terms.iter().fold(0.0, |max, term| term.abs().max(max));
        // Every row equals the mean of a constant column.
        let is_constant = cells.get(row) == cells.get(row - 1);
        match_count += usize::from(!(is_constant || (looks_like_data && may_be_chance)));
    }
    match_count >= if is_separated { 1 } else { 2 }
}
