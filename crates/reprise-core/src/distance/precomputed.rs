//! A table whose cells are the distances among its rows.

use std::ops::Range;

use super::Distance;
use crate::table::{Table, Values};
use crate::text;

/// The accepted difference between two mirrored cells, relative to their mean.
const RELATIVE_TOLERANCE: f64 = 1e-4;
/// The accepted rounding error of any cell, relative to a typical distance. It covers distances
/// that were computed from single-precision dot products.
const ROUNDING_TOLERANCE: f64 = 1e-5;
/// Distances are stored in single precision, which this bound and its inverse fit.
const MAX_DISTANCE: f64 = 1e30;

/// A validated distance matrix. Rounding errors are removed: mirrored cells are averaged, and the
/// diagonal and negative cells become 0.
pub struct Precomputed<'a> {
    columns: Vec<&'a [f64]>,
}

impl<'a> Precomputed<'a> {
    /// Fails unless `table` is square, numeric, complete, symmetric and non-negative, with a zero
    /// diagonal. The error names the first invalid cell, counting from 1.
    pub fn new(table: &'a Table) -> Result<Self, String> {
        Self::require_square(table.rows(), table.columns().len())?;
        let columns = table.columns().iter().map(|column| match &column.values {
            Values::Numeric(numbers) => Ok(numbers.as_slice()),
            _ => Err(format!(
                "a distance matrix is numeric, and column `{}` is categorical",
                column.name
            )),
        });
        let matrix = Self {
            columns: columns.collect::<Result<_, _>>()?,
        };
        matrix.validate_cells()?;
        Ok(matrix)
    }

    /// Fails unless `row_count` equals `column_count`.
    pub fn require_square(row_count: usize, column_count: usize) -> Result<(), String> {
        if row_count == column_count {
            return Ok(());
        }
        Err(format!(
            "a distance matrix is square, and this table has {} and {}; use `distance = \"precomputed\"` only for a table with one column per row",
            text::format_count(row_count, "row"),
            text::format_count(column_count, "column")
        ))
    }

    /// Returns the median of the positive cells of the first column that has any, or else 0.
    fn compute_typical_distance(&self) -> f64 {
        let compute_median = |column: &&[f64]| {
            let mut distances: Vec<f64> = column.iter().copied().filter(|&x| x > 0.0).collect();
            distances.sort_unstable_by(f64::total_cmp);
            distances.get(distances.len() / 2).copied()
        };
        self.columns.iter().find_map(compute_median).unwrap_or(0.0)
    }

    fn validate_cells(&self) -> Result<(), String> {
        let typical_distance = self.compute_typical_distance();
        let tolerance = ROUNDING_TOLERANCE * typical_distance;
        let describe_cell = |row: usize, column: usize| {
            let (value, row, column) = (self.columns[column][row], row + 1, column + 1);
            match value.is_nan() {
                true => format!("row {row}, column {column} is missing"),
                false => format!("row {row}, column {column} is {value:?}"),
            }
        };
        for (column, values) in self.columns.iter().enumerate() {
            for (row, &value) in values.iter().enumerate() {
                let mirrored = self.columns[row][column];
                let (rule, remedy) = if value.is_nan() {
                    ("has a finite number in every cell", "fill both triangles")
                } else if row == column && value.abs() > tolerance {
                    let remedy = "list rows and columns in the same order, and convert similarities to distances";
                    ("has 0 on its diagonal", remedy)
                } else if value < -tolerance {
                    ("is non-negative", "convert similarities to distances")
                } else if value > MAX_DISTANCE {
                    ("has no cell above 1e30", "use a larger unit")
                } else if (value - mirrored).abs()
                    > tolerance + RELATIVE_TOLERANCE * value.midpoint(mirrored).abs()
                {
                    return Err(format!(
                        "a distance matrix is symmetric, but {} and {}; average the matrix with its transpose",
                        describe_cell(row, column),
                        describe_cell(column, row)
                    ));
                } else {
                    continue;
                };
                let cell = describe_cell(row, column);
                return Err(format!("a distance matrix {rule}, but {cell}; {remedy}"));
            }
        }
        if typical_distance > 0.0 && typical_distance < MAX_DISTANCE.recip() {
            return Err(format!(
                "distances such as {typical_distance:e} are below the minimum of 1e-30; use a smaller unit"
            ));
        }
        Ok(())
    }
}

impl Distance for Precomputed<'_> {
    fn rows(&self) -> usize {
        self.columns.len()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        for (other, out) in others.zip(out) {
            let mean = self.columns[row][other].midpoint(self.columns[other][row]);
            let is_positive = other != row && mean > 0.0;
            *out = if is_positive { mean as f32 } else { 0.0 };
        }
    }
}
