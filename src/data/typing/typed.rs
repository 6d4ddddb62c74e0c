//! The result of type inference.

use super::column_type::{ColumnType, ExclusionReason};
use super::identifier;
use super::schema::Schema;
use crate::data::message::{format_excerpt, format_names};
use crate::data::{Classes, Column, Dataset, Observations, Table, Values};

/// A table with a type for each column of its file.
#[derive(Clone, Debug)]
pub struct TypedTable {
    /// The features.
    pub table: Table,
    /// The label column, if the request names one.
    pub classes: Option<Classes>,
    /// The name and type of each column of the file.
    pub column_types: Vec<(String, ColumnType)>,
    /// How the features were read.
    pub schema: Schema,
    /// Other decisions of the reader and of inference, as messages for the user.
    pub notes: Vec<String>,
    /// The column with the name and values of a label, if the request names no label.
    pub(crate) label_candidate: Option<String>,
}

impl TypedTable {
    /// Wraps a `table` whose columns are all numeric features.
    pub(crate) fn from_numeric_table(table: Table) -> Self {
        let columns = table.columns().iter();
        Self {
            column_types: columns
                .map(|column| (column.name.clone(), ColumnType::Numeric))
                .collect(),
            schema: Schema::from_numeric_table(&table),
            notes: Vec::new(),
            table,
            classes: None,
            label_candidate: None,
        }
    }

    /// Returns a line such as "numeric: age, weight" for each type that passes `filter`.
    pub fn describe_types(&self, filter: impl Fn(ColumnType) -> bool) -> Vec<String> {
        let mut columns: Vec<&(String, ColumnType)> = self
            .column_types
            .iter()
            .filter(|(_, column_type)| filter(*column_type))
            .collect();
        columns.sort_by_key(|(_, column_type)| *column_type);
        let format_line = |group: &[&(String, ColumnType)]| {
            let names: Vec<&str> = group.iter().map(|(name, _)| name.as_str()).collect();
            format!("{}: {}", group[0].1, format_names(&names))
        };
        let groups = columns.chunk_by(|a, b| a.1 == b.1);
        groups.map(format_line).collect()
    }

    /// Returns a line such as "missing values: age 3, weight 1", if any feature has some.
    pub fn describe_missing_values(&self) -> Option<String> {
        let format_count = |column: &Column| {
            let count = column.values.count_missing();
            (count > 0).then(|| format!("{} {count}", format_excerpt(&column.name)))
        };
        let columns = self.table.columns().iter();
        let counts: Vec<String> = columns.filter_map(format_count).collect();
        (!counts.is_empty()).then(|| format!("missing values: {}", format_names(&counts)))
    }

    /// Converts to a data set whose notes list the columns that inference excluded.
    pub fn into_dataset(self) -> Dataset {
        let ignored = ColumnType::Excluded(ExclusionReason::Ignored);
        let mut notes = self.describe_types(|column_type| column_type > ignored);
        notes.extend(self.notes);
        Dataset {
            observations: Observations::Table(self.table),
            classes: self.classes,
            notes,
        }
    }
}

/// Returns the last feature that could be the label, if another feature would remain. A column
/// named `cluster` ranks last, since it is often the output of a method.
pub(super) fn find_label_candidate(table: &Table) -> Option<String> {
    let columns = table.columns().iter();
    let candidate = columns
        .filter(|column| identifier::could_be_label(column))
        .max_by_key(|column| !column.name.eq_ignore_ascii_case("cluster"))?;
    (table.columns().len() > 1).then(|| candidate.name.clone())
}

/// Returns a note if `table` is square and symmetric or triangular, with a constant diagonal.
pub(crate) fn describe_distance_matrix(table: &Table) -> Option<String> {
    const MIN_SIZE: usize = 3;
    const RELATIVE_TOLERANCE: f64 = 1e-4;
    /// The rounding error of a distance that was computed from dot products.
    const ABSOLUTE_TOLERANCE: f64 = 1e-6;
    let size = table.rows();
    if size < MIN_SIZE || table.columns().len() != size {
        return None;
    }
    let columns = table.columns().iter().map(|column| match &column.values {
        Values::Numeric(numbers) => Some(numbers),
        _ => None,
    });
    let columns: Vec<&Vec<f64>> = columns.collect::<Option<_>>()?;
    let is_compatible = |a: f64, b: f64| {
        let difference = (a - b).abs();
        difference.is_nan() || difference <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * a.abs()
    };
    let is_matrix = (0..size).all(|row| {
        is_compatible(columns[row][row], columns[0][0])
            && (0..row).all(|column| is_compatible(columns[column][row], columns[row][column]))
    });
    is_matrix.then(|| {
        format!(
            "the table looks like a {size} × {size} distance matrix or similarity matrix, but its columns are used as features, not as distances; if it holds distances, pass `--set distance=precomputed` (in a spec, `distance = \"precomputed\"`)"
        )
    })
}
