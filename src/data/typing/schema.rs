//! How the feature columns of a table were read, so that new rows can be read in the same way.
//!
//! The serialised layout of these types is part of the model file's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::column::TypedColumn;
use super::column_type::ColumnType;
use super::number_format::NumberFormat;
use super::source::ColumnContext;
use crate::data::value::number::trim_cell;
use crate::data::{Levels, Table, Values};

/// The name and format of each feature column. The default has no column, and so decides nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub(super) columns: Vec<ColumnSchema>,
    /// The number of columns, features or not, if the file had no header.
    pub(super) unnamed_column_count: Option<usize>,
    /// The request's additional markers of a missing value.
    pub(super) missing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ColumnSchema {
    pub name: String,
    pub format: ColumnFormat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum ColumnFormat {
    Number(NumberFormat),
    Vector { dimension: usize },
    Levels(LevelFormat),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LevelFormat {
    pub is_ordinal: bool,
    pub names: Vec<String>,
    /// The code of each other spelling that was read as a level.
    pub aliases: BTreeMap<String, u32>,
}

impl Schema {
    /// Creates the schema of an array, whose columns are plain numbers without names.
    pub(super) fn from_numeric_table(table: &Table) -> Self {
        let columns = table.columns().iter().map(|column| ColumnSchema {
            name: column.name.clone(),
            format: ColumnFormat::Number(NumberFormat::default()),
        });
        Self {
            columns: columns.collect(),
            unnamed_column_count: Some(table.columns().len()),
            missing: Vec::new(),
        }
    }

    /// Iterates over the names of the feature columns. A vector has one name.
    pub fn iter_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }
}

impl ColumnFormat {
    /// Returns the format of `column`, or `None` if it cannot be a feature.
    pub fn from_column(context: &ColumnContext, column: &TypedColumn) -> Option<Self> {
        Some(match (column.column_type, column.values.first()?) {
            (ColumnType::Label, _) => return None,
            (ColumnType::Vector(dimension), _) => Self::Vector { dimension },
            (_, Values::Numeric(_)) => Self::Number(column.number_format.clone()),
            (_, Values::Categorical(levels)) => {
                Self::Levels(LevelFormat::new(context, levels, false))
            }
            (_, Values::Ordinal(levels)) => Self::Levels(LevelFormat::new(context, levels, true)),
        })
    }
}

impl LevelFormat {
    fn new(context: &ColumnContext, levels: &Levels, is_ordinal: bool) -> Self {
        let mut aliases = BTreeMap::new();
        for (cell, &code) in context.cells().iter().zip(&levels.codes) {
            if let Some(name) = levels.names.get(code as usize)
                && name != cell
                && name != trim_cell(cell)
            {
                aliases.insert(trim_cell(cell), code);
            }
        }
        let aliases = aliases.into_iter().map(|(text, code)| (text.into(), code));
        Self {
            is_ordinal,
            names: levels.names.clone(),
            aliases: aliases.collect(),
        }
    }
}
