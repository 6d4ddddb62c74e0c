//! A table of typed columns. It never holds class labels.

use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;

/// Columns of equal length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    rows: usize,
    columns: Vec<Column>,
}

/// One attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The column header.
    pub name: String,
    /// The value in each row.
    pub values: Values,
}

/// A column's values, by type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values {
    /// Finite numbers, with NaN for a missing one.
    Numeric(Vec<f64>),
    /// Categories without order.
    Categorical(Levels),
    /// Categories whose names are listed from lowest to highest.
    Ordinal(Levels),
}

/// Values drawn from a list of names. Every name occurs in some row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// Each row's index into `names`, or [`Levels::MISSING`].
    pub codes: Vec<u32>,
    /// The distinct values.
    pub names: Vec<String>,
}

impl Levels {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    /// Creates levels named after their codes, renumbered consecutively in ascending order.
    pub fn from_codes(codes: &[u32]) -> Self {
        let mut used_codes: Vec<u32> = codes
            .iter()
            .copied()
            .filter(|&c| c != Self::MISSING)
            .collect();
        used_codes.sort_unstable();
        used_codes.dedup();
        let find_rank = |code| {
            used_codes
                .binary_search(code)
                .map_or(Self::MISSING, |index| index as u32)
        };
        Self {
            codes: codes.iter().map(find_rank).collect(),
            names: used_codes.iter().map(u32::to_string).collect(),
        }
    }

    /// Returns a copy of `rows`, dropping the names that do not occur in them.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let codes: Vec<u32> = rows.iter().map(|&row| self.codes[row]).collect();
        let mut selected = Self::from_codes(&codes);
        for (&new, &old) in selected.codes.iter().zip(&codes) {
            if new != Self::MISSING {
                selected.names[new as usize].clone_from(&self.names[old as usize]);
            }
        }
        selected
    }
}

impl Values {
    /// Returns the number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numeric(numbers) => numbers.len(),
            Self::Categorical(levels) | Self::Ordinal(levels) => levels.codes.len(),
        }
    }

    /// Returns whether the value in `row` is missing.
    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numeric(numbers) => numbers[row].is_nan(),
            Self::Categorical(levels) | Self::Ordinal(levels) => {
                levels.codes[row] == Levels::MISSING
            }
        }
    }

    /// Counts the missing values.
    pub fn count_missing(&self) -> usize {
        match self {
            Self::Numeric(numbers) => numbers.iter().filter(|number| number.is_nan()).count(),
            Self::Categorical(levels) | Self::Ordinal(levels) => {
                let codes = levels.codes.iter();
                codes.filter(|&&code| code == Levels::MISSING).count()
            }
        }
    }

    /// Formats the value in `row`. A missing value is the empty string.
    pub fn format_value(&self, row: usize) -> String {
        match self {
            _ if self.is_missing(row) => String::new(),
            Self::Numeric(numbers) => numbers[row].to_string(),
            Self::Categorical(levels) | Self::Ordinal(levels) => {
                levels.names[levels.codes[row] as usize].clone()
            }
        }
    }

    /// Returns a copy of `rows`, dropping the levels that do not occur in them.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(numbers) => Self::Numeric(rows.iter().map(|&row| numbers[row]).collect()),
            Self::Categorical(levels) => Self::Categorical(levels.select_rows(rows)),
            Self::Ordinal(levels) => Self::Ordinal(levels.select_rows(rows)),
        }
    }
}

impl Table {
    /// Creates a table from `columns`. Panics unless they have equal lengths.
    pub fn new(columns: Vec<Column>) -> Self {
        let rows = columns.first().map_or(0, |column| column.values.rows());
        assert!(
            columns.iter().all(|column| column.values.rows() == rows),
            "columns have different lengths"
        );
        Self { rows, columns }
    }

    /// Creates a table whose columns are named `x1`, `x2`, ….
    pub fn from_unnamed_columns(columns: impl IntoIterator<Item = Values>) -> Self {
        let name = |(index, values)| Column {
            name: format!("x{}", index + 1),
            values,
        };
        Self::new(columns.into_iter().enumerate().map(name).collect())
    }

    /// Creates a numeric table from the columns of `matrix`.
    pub fn from_matrix(matrix: &Matrix) -> Self {
        Self::from_unnamed_columns(
            (0..matrix.columns()).map(|index| Values::Numeric(matrix.column(index).collect())),
        )
    }

    /// Returns the number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Returns the columns in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Returns the indices of the rows that have at least one value.
    pub fn find_nonempty_rows(&self) -> Vec<usize> {
        let has_value = |&row: &usize| {
            self.columns
                .iter()
                .any(|column| !column.values.is_missing(row))
        };
        (0..self.rows).filter(has_value).collect()
    }

    /// Returns the columns as retrieval features. Fails if a column is categorical or has a missing
    /// value.
    pub fn to_feature_columns(&self) -> Result<Vec<&[f64]>, String> {
        let mut columns = Vec::new();
        for column in &self.columns {
            let format_error = |problem: String| {
                format!(
                    "retrieval needs a number in every cell, but `{}` {problem}; `ignore` it",
                    column.name
                )
            };
            let Values::Numeric(numbers) = &column.values else {
                return Err(format_error("holds categories".into()));
            };
            if let Some(row) = numbers.iter().position(|number| number.is_nan()) {
                return Err(format_error(format!("has none in row {}", row + 1)));
            }
            columns.push(numbers.as_slice());
        }
        Ok(columns)
    }

    /// Returns a copy of `rows`, dropping the levels that do not occur in them.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let select = |column: &Column| Column {
            name: column.name.clone(),
            values: column.values.select_rows(rows),
        };
        Self::new(self.columns.iter().map(select).collect())
    }

    /// Returns the rows and the columns at `indices`, as a distance matrix needs.
    pub fn select_submatrix(&self, indices: &[usize]) -> Self {
        let columns = indices.iter().filter_map(|&index| self.columns.get(index));
        let select = |column: &Column| Column {
            name: column.name.clone(),
            values: column.values.select_rows(indices),
        };
        Self::new(columns.map(select).collect())
    }
}
