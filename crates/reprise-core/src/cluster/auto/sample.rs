//! Sampling and deduplication of rows.

use std::cmp::Ordering;

use super::attributes::get_cell;
use crate::method::Random;
use crate::table::{Table, Values};

/// Duplicates are treated as copies if rounding explains fewer than this many per row.
const MAX_CHANCE_DUPLICATES: f64 = 0.25;

/// With fewer distinct rows than this, duplicates are retained.
const MIN_DISTINCT_ROWS: usize = 6;

/// Up to `max_count` of `rows`, drawn at random and left in their order.
pub fn sample_rows(rows: &[usize], max_count: usize, random: &mut Random) -> Vec<usize> {
    if rows.len() <= max_count {
        return rows.to_vec();
    }
    let mut positions = rand::seq::index::sample(random, rows.len(), max_count).into_vec();
    positions.sort_unstable();
    positions
        .into_iter()
        .map(|position| rows[position])
        .collect()
}

/// Orders two rows by their values, column by column.
pub fn compare_rows(table: &Table, a: usize, b: usize) -> Ordering {
    let columns = table.columns().iter();
    let mut orders = columns.map(|c| get_cell(&c.values, a).total_cmp(&get_cell(&c.values, b)));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// Splits `rows` into runs of equal rows.
pub fn split_equal_rows<'a>(table: &Table, rows: &'a [usize]) -> Vec<&'a [usize]> {
    rows.chunk_by(|&a, &b| compare_rows(table, a, b).is_eq())
        .collect()
}

/// Removes the duplicates that add no evidence from `rows`, in which equal rows are adjacent. These
/// are all duplicates if the numbers are too precise to coincide by chance, and otherwise the
/// copies of the whole table.
pub fn thin_duplicates(table: &Table, rows: &[usize]) -> Vec<usize> {
    let runs = split_equal_rows(table, rows);
    if runs.len() == rows.len() {
        return rows.to_vec();
    }
    let distinct: Vec<usize> = runs.iter().map(|run| run[0]).collect();
    let columns = table.columns().iter();
    let probabilities = columns.map(|it| estimate_tie_probability(&it.values, &distinct));
    let chance_duplicates = distinct.len() as f64 * probabilities.product::<f64>();
    let thinned = if chance_duplicates < MAX_CHANCE_DUPLICATES {
        distinct
    } else {
        let divisor = runs.iter().map(|run| run.len()).min().unwrap_or(1);
        let thinned_runs = runs
            .iter()
            .flat_map(|run| &run[..(run.len() + divisor / 2) / divisor]);
        thinned_runs.copied().collect::<Vec<_>>()
    };
    if thinned.len() < MIN_DISTINCT_ROWS {
        rows.to_vec()
    } else {
        thinned
    }
}

/// Estimates the probability that two rows have the same value. It is 1 for a categorical or binary
/// column, since a cluster may be constant in it.
fn estimate_tie_probability(values: &Values, rows: &[usize]) -> f64 {
    let mut sorted: Vec<f64> = rows.iter().map(|&row| get_cell(values, row)).collect();
    sorted.retain(|x| !x.is_nan());
    sorted.sort_unstable_by(f64::total_cmp);
    let mut gaps: Vec<f64> = sorted.array_windows().map(|[a, b]| b - a).collect();
    gaps.retain(|&gap| gap > 0.0);
    if gaps.len() < 2 || !matches!(values, Values::Numeric(_)) {
        return 1.0;
    }
    gaps.sort_unstable_by(f64::total_cmp);
    // The fraction of the values at the column's resolution that occur.
    let occupancy = gaps[0] / gaps[(gaps.len() - 1) / 2];
    let fractions = sorted
        .chunk_by(|a, b| a == b)
        .map(|run| run.len() as f64 / sorted.len() as f64);
    occupancy * fractions.map(|fraction| fraction * fraction).sum::<f64>()
}
