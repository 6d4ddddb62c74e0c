//! A canonical order of rows and columns, which makes a method independent of the input's order.

use std::cmp::Ordering;

use rayon::prelude::*;

use crate::images::GreyImages;
use crate::partition::encode_key;
use crate::table::{Column, Levels, Table, Values};

/// Returns `table` with its levels, columns and rows sorted by content, and the original index of
/// each sorted row.
pub(super) fn sort_table(table: &Table) -> (Table, Vec<usize>) {
    let mut columns: Vec<Column> = table.columns().par_iter().map(sort_levels).collect();
    columns.sort_by_cached_key(|column| (hash_multiset(&column.values), column.name.clone()));
    let compare_rows = |a: usize, b: usize| {
        let compare = |column: &Column| get_key(&column.values, a).cmp(&get_key(&column.values, b));
        let mut orderings = columns.iter().skip(1).map(compare);
        orderings
            .find(|ordering| ordering.is_ne())
            .unwrap_or(Ordering::Equal)
    };
    let get_first_key = |row| {
        columns
            .first()
            .map_or(0, |column| get_key(&column.values, row))
    };
    let mut entries: Vec<(u64, usize)> = (0..table.rows())
        .map(|row| (get_first_key(row), row))
        .collect();
    entries.par_sort_unstable_by(|a, b| {
        (a.0.cmp(&b.0).then_with(|| compare_rows(a.1, b.1))).then(a.1.cmp(&b.1))
    });
    let rows: Vec<usize> = entries.into_iter().map(|(_, row)| row).collect();
    (Table::new(columns).select_rows(&rows), rows)
}

/// Returns the square `matrix` with its rows and columns in one order that depends on the distances
/// alone, and the original index of each row. Each step takes the row with the least hash of its
/// multiset of distances and of its distances to the rows already taken.
pub(super) fn sort_distance_matrix(matrix: &Table) -> (Table, Vec<usize>) {
    let columns = matrix.columns();
    let hashes = columns.iter().map(|column| hash_multiset(&column.values));
    let mut remaining: Vec<(u64, usize)> = hashes.zip(0..).collect();
    let mut rows = Vec::with_capacity(remaining.len());
    while let Some(index) = (0..remaining.len()).min_by_key(|&index| remaining[index]) {
        let (_, row) = remaining.swap_remove(index);
        for (hash, other) in &mut remaining {
            *hash = mix_bits(*hash ^ get_key(&columns[row].values, *other));
        }
        rows.push(row);
    }
    (matrix.select_submatrix(&rows), rows)
}

/// Returns the indices of `images` in lexicographic order of their pixels.
pub(super) fn sort_images(images: &GreyImages) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..images.count()).collect();
    indices.par_sort_by_key(|&index| images.image(index));
    indices
}

/// Returns an integer that sorts as the value in `row` does, with a missing value last.
fn get_key(values: &Values, row: usize) -> u64 {
    match values {
        Values::Numeric(numbers) => match encode_key(numbers[row]) {
            u64::MAX => u64::MAX,
            bits if bits >> 63 == 1 => !bits,
            bits => bits | 1 << 63,
        },
        Values::Categorical(levels) | Values::Ordinal(levels) => levels.codes[row].into(),
    }
}

/// Hashes the values of a column regardless of their order.
fn hash_multiset(values: &Values) -> u64 {
    (0..values.rows()).fold(0, |sum, row| {
        sum.wrapping_add(mix_bits(get_key(values, row)))
    })
}

fn mix_bits(key: u64) -> u64 {
    let hash = (key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ hash >> 29
}

/// Copies `column`, with the levels of a categorical one in alphabetical order.
fn sort_levels(column: &Column) -> Column {
    let Values::Categorical(levels) = &column.values else {
        return column.clone();
    };
    let mut names = levels.names.clone();
    names.sort_unstable();
    let find_code = |name: &String| names.partition_point(|other| other < name) as u32;
    let new_codes: Vec<u32> = levels.names.iter().map(find_code).collect();
    let recode = |&code: &u32| {
        new_codes
            .get(code as usize)
            .copied()
            .unwrap_or(Levels::MISSING)
    };
    let codes = levels.codes.iter().map(recode).collect();
    Column {
        name: column.name.clone(),
        values: Values::Categorical(Levels { codes, names }),
    }
}
