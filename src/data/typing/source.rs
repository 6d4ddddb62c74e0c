//! The input of type inference: a whole table, and one of its columns.

use super::identifier::NameHint;
use super::notation::Notation;
use crate::data::message::format_excerpt;
use crate::data::parquet::{ParquetColumn, ParquetTable, StoredType};
use crate::data::reader::{Cells, DeclaredType, Sheet};
use crate::data::value::is_missing_number_marker;
use crate::data::{Decimal, Request};

/// A table whose columns have not been assigned types.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Sheet(&'a Sheet),
    Parquet(&'a ParquetTable),
}

impl<'a> From<&'a Sheet> for Source<'a> {
    fn from(sheet: &'a Sheet) -> Self {
        Self::Sheet(sheet)
    }
}

impl<'a> Source<'a> {
    pub fn as_sheet(self) -> Option<&'a Sheet> {
        match self {
            Self::Sheet(sheet) => Some(sheet),
            Self::Parquet(_) => None,
        }
    }

    pub fn row_count(self) -> usize {
        match self {
            Self::Sheet(sheet) => sheet.row_count(),
            Self::Parquet(table) => table.row_count(),
        }
    }

    /// Returns the cells of the column at `index` as text.
    pub fn get_cells(self, index: usize) -> &'a Cells {
        match self {
            Self::Sheet(sheet) => &sheet.columns[index],
            Self::Parquet(table) => table.columns()[index].cells(),
        }
    }

    /// Returns a unique name for each column.
    pub fn list_names(self) -> Vec<String> {
        match self {
            Self::Sheet(sheet) => sheet.list_names(),
            Self::Parquet(table) => table.list_names(),
        }
    }

    /// Returns the type that the file declares for each column.
    pub fn list_declared_types(self) -> Vec<Option<DeclaredType>> {
        let to_declared = |column: &ParquetColumn| match &column.stored_type {
            StoredType::Text | StoredType::Boolean => Some(DeclaredType::Categorical(Vec::new())),
            StoredType::Categorical(levels) => Some(DeclaredType::Categorical(levels.clone())),
            StoredType::Ordinal(levels) => Some(DeclaredType::Ordinal(levels.clone())),
            _ => None,
        };
        match self {
            Self::Sheet(sheet) => sheet.declared.clone(),
            Self::Parquet(table) => table.columns().iter().map(to_declared).collect(),
        }
    }
}

/// One column of a [`Source`], with the settings that apply to it.
pub struct ColumnContext<'a> {
    pub source: Source<'a>,
    pub index: usize,
    pub name: &'a str,
    /// The names of all columns of `source`.
    pub all_names: &'a [String],
    pub declared: Option<&'a DeclaredType>,
    pub notation: Notation,
    /// Whether the file or the request shows that decimals follow a point.
    pub has_decimal_points: bool,
    pub request: &'a Request,
}

impl<'a> ColumnContext<'a> {
    /// Returns the cells as text. A Parquet column is formatted on the first call.
    pub fn cells(&self) -> &'a Cells {
        self.source.get_cells(self.index)
    }

    /// Returns the column if it has a stored type, unlike text that is read as in a CSV file.
    pub fn as_parquet(&self) -> Option<&'a ParquetColumn> {
        match self.source {
            Source::Sheet(_) => None,
            Source::Parquet(table) => Some(&table.columns()[self.index])
                .filter(|it| it.stored_type != StoredType::Untyped),
        }
    }

    /// Returns the column's name as the file has it, or `None` if the file has no header.
    pub fn get_header(&self) -> Option<&'a str> {
        match self.source {
            Source::Sheet(sheet) => Some(&sheet.header.as_ref()?[self.index]),
            Source::Parquet(_) => Some(self.name),
        }
    }

    /// Formats the position of the cell in `row` for a message.
    pub fn format_position(&self, row: usize) -> String {
        let row = match self.source {
            Source::Sheet(sheet) => sheet.describe_row(row),
            Source::Parquet(_) => format!("row {}", row + 1),
        };
        format!("{row}, column `{}`", format_excerpt(self.name))
    }

    pub fn decimal(&self) -> Decimal {
        match self.notation {
            Notation::Known(decimal) => decimal,
            Notation::Ambiguous(_) => Decimal::Point,
        }
    }

    pub fn classify_name(&self) -> NameHint {
        self.get_header()
            .map_or(NameHint::None, NameHint::from_name)
    }

    /// Returns `true` if the request lists the trimmed `cell` under `missing`, and `false` if it
    /// lists it under `not_missing`.
    pub fn get_missing_override(&self, cell: &str) -> Option<bool> {
        let is_listed = |markers: &[String]| markers.iter().any(|marker| marker == cell);
        match is_listed(&self.request.missing) {
            true => Some(true),
            false => is_listed(&self.request.not_missing).then_some(false),
        }
    }

    /// Whether the trimmed `cell` is missing in a numeric column, where `not_missing` has no effect.
    pub fn is_missing_number(&self, cell: &str) -> bool {
        is_missing_number_marker(cell) || self.get_missing_override(cell) == Some(true)
    }
}
