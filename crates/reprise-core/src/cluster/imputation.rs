//! Fills the missing cells of a table before its distances are computed.

use std::borrow::Cow;

use pulp::Arch;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::argmin::{EXCLUDED, find_masked_minimum};
use crate::distance::{Distance, Mixed};
use crate::progress::Step;
use crate::simd::run_vectorised;
use crate::table::{Column, Table, Values};

/// The maximum number of evenly spaced rows that serve as donors.
const MAX_DONORS: usize = 8192;
/// The difference that is assumed where a donor lacks a value of the recipient: the mean absolute
/// difference of two uniform values.
const UNSHARED_DIFFERENCE: f32 = 1.0 / 3.0;

/// How a distance treats a missing cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MissingPolicy {
    /// The cell takes the value of the nearest row that has one, so that an incomplete row lies in
    /// one cluster.
    #[default]
    Nearest,
    /// Two rows are compared on the columns that both have, as in the FDCA paper and R's `daisy`.
    /// A row that lacks the column which separates two clusters is then near both.
    Pairwise,
}

impl MissingPolicy {
    /// Returns the table on which distances are computed.
    pub(super) fn apply(self, table: &Table) -> Cow<'_, Table> {
        let imputed = (self == Self::Nearest).then(|| impute_from_nearest(table));
        imputed.flatten().map_or(Cow::Borrowed(table), Cow::Owned)
    }
}

/// Returns `table` with each missing cell copied from the nearest donor row that has a value in its
/// column, or `None` if no cell is missing. Rows and columns without any value stay empty.
fn impute_from_nearest(table: &Table) -> Option<Table> {
    let columns = table.columns();
    if columns
        .iter()
        .all(|column| column.values.count_missing() == 0)
    {
        return None;
    }
    let is_incomplete = |&row: &usize| columns.iter().any(|column| column.values.is_missing(row));
    let mut recipients = table.find_nonempty_rows();
    recipients.retain(is_incomplete);
    let search = DonorSearch::new(table, &recipients);
    let step = Step::new("missing cells", recipients.len());
    let fills: Vec<Vec<(usize, usize)>> = (recipients.par_iter().enumerate())
        .map_init(Default::default, |buffers, (recipient, &row)| {
            step.advance(1);
            run_vectorised(
                Arch::new(),
                #[inline(always)]
                || search.find_donors(recipient, row, buffers),
            )
        })
        .collect();
    let mut columns: Vec<Column> = columns.to_vec();
    for (&row, fills) in recipients.iter().zip(fills) {
        for (column, donor) in fills {
            match &mut columns[column].values {
                Values::Numeric(numbers) => numbers[row] = numbers[donor],
                Values::Categorical(levels) | Values::Ordinal(levels) => {
                    levels.codes[row] = levels.codes[donor];
                }
            }
        }
    }
    Some(Table::new(columns))
}

/// The donors followed by the recipients, and the distances among them.
struct DonorSearch<'a> {
    columns: &'a [Column],
    donors: Vec<usize>,
    distance: Mixed,
    /// For each column, the indices of the donors that lack a value in it.
    incomplete_donors: Vec<Vec<u32>>,
}

impl<'a> DonorSearch<'a> {
    fn new(table: &'a Table, recipients: &[usize]) -> Self {
        let columns = table.columns();
        let stride = table.rows().div_ceil(MAX_DONORS);
        let mut donors: Vec<usize> = (0..table.rows()).step_by(stride).collect();
        // Every column that has a value gets a donor, however rare its values are.
        let find_first_value =
            |column: &Column| (0..table.rows()).find(|&row| !column.values.is_missing(row));
        donors.extend(columns.iter().filter_map(find_first_value));
        donors.sort_unstable();
        donors.dedup();
        let rows = [&donors, recipients].concat();
        let find_incomplete_donors = |column: &Column| {
            let indices = 0..donors.len() as u32;
            let is_missing = |&index: &u32| column.values.is_missing(donors[index as usize]);
            indices.filter(is_missing).collect()
        };
        Self {
            columns,
            distance: Mixed::new(&table.select_rows(&rows)),
            incomplete_donors: columns.iter().map(find_incomplete_donors).collect(),
            donors,
        }
    }

    /// Returns `(column, donor row)` for the missing cells of `row`, whose index among the
    /// recipients is `recipient`. A donor fills every remaining cell that it can, so that the values
    /// come from one cluster.
    #[inline(always)]
    fn find_donors(
        &self,
        recipient: usize,
        row: usize,
        (costs, buffer): &mut (Vec<f32>, Vec<u32>),
    ) -> Vec<(usize, usize)> {
        let has_value = |row: usize, column: usize| !self.columns[column].values.is_missing(row);
        let (present_columns, mut missing_columns): (Vec<usize>, Vec<usize>) =
            (0..self.columns.len()).partition(|&column| has_value(row, column));
        let donor_count = self.donors.len();
        costs.resize(donor_count, 0.0);
        buffer.resize(donor_count, 0);
        (self.distance).fill(donor_count + recipient, 0..donor_count, costs);

        let unshared_counts = &mut buffer[..];
        unshared_counts.fill(0);
        for &column in &present_columns {
            for &donor in &self.incomplete_donors[column] {
                unshared_counts[donor as usize] += 1;
            }
        }
        let value_count = present_columns.len() as f32;
        for (cost, &count) in costs.iter_mut().zip(&*unshared_counts) {
            let count = count.cast_signed() as f32;
            *cost = *cost * (value_count - count) + UNSHARED_DIFFERENCE * count;
        }

        let (masks, mut fills) = (&mut buffer[..], Vec::with_capacity(missing_columns.len()));
        while let Some(column) = missing_columns.pop() {
            if self.incomplete_donors[column].len() == donor_count {
                continue;
            }
            masks.fill(0);
            for &donor in &self.incomplete_donors[column] {
                masks[donor as usize] = EXCLUDED;
            }
            let donor = self.donors[find_masked_minimum(costs, masks).0];
            let others = missing_columns.extract_if(.., |other| has_value(donor, *other));
            fills.extend(others.chain([column]).map(|column| (column, donor)));
        }
        fills
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Matrix;

    #[test]
    fn a_cell_is_copied_from_the_nearest_row_that_shares_its_values() {
        const NAN: f64 = f64::NAN;
        let rows = [
            [0.0, 0.0, 5.0],
            [NAN, 1.0, 7.0],
            [9.0, 9.0, 6.0],
            [0.5, 1.0, NAN],
            [NAN, NAN, 6.1],
        ];
        let imputed = impute_from_nearest(&Table::from_matrix(&Matrix::from_rows(&rows))).unwrap();
        let get_row = |row: usize| -> Vec<String> {
            imputed
                .columns()
                .iter()
                .map(|column| column.values.format_value(row))
                .collect()
        };
        // Row 1 matches row 3 exactly on the one column that they share, and is still farther.
        assert_eq!(get_row(3), ["0.5", "1", "5"]);
        assert_eq!(get_row(4), ["9", "9", "6.1"]);
    }
}
