//! The keys of a spec's `[[dataset]]`, which are also the flags of `cluster` and `init`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::typing::Schema;
use super::{DataError, Generator};

/// Identifies a data set, and overrides what would be inferred about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// A data set of the catalogue, or a name for the one that `path` or `generate` gives.
    pub name: Option<String>,
    /// A table (text, xlsx, ARFF or Parquet), a `.npy` array of features or a directory of images,
    /// relative to the spec.
    pub path: Option<PathBuf>,
    /// Globs of the files and subdirectories to skip in a directory of images.
    pub exclude: Vec<String>,
    /// Generates seeded synthetic data.
    pub generate: Option<Generator>,
    /// The column of true classes, which only scoring sees.
    pub label: Option<String>,
    /// A file of true classes, one for each row: a list, a `.npy` array or a table with `label`.
    pub label_file: Option<PathBuf>,
    /// The class of noise rows, which methods cluster and scores leave out.
    pub noise_label: Option<String>,
    /// Columns of numbers, dates or vectors.
    pub numeric: Vec<String>,
    /// Columns of categories without order.
    pub categorical: Vec<String>,
    /// Columns of ordered categories: numbers, or words that `levels` puts in order.
    pub ordinal: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// The values of an ordinal column, from lowest to highest.
    pub levels: BTreeMap<String, Vec<String>>,
    /// The cell delimiter: one character, `tab` or `space`.
    pub delimiter: Option<String>,
    /// The decimal separator.
    pub decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024.
    pub dates: Option<DateOrder>,
    /// Whether the table's first row names its columns.
    pub header: Option<bool>,
    /// The number of lines above the table.
    pub skip: Option<usize>,
    /// Additional markers of a missing value.
    pub missing: Vec<String>,
    /// Default missing-value markers that are categories here, such as `NA` for Namibia.
    pub not_missing: Vec<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The sheet of a workbook to read.
    pub sheet: Option<String>,
    /// Whether the table is a distance matrix. It is not a key: `distance = "precomputed"` sets it.
    #[serde(skip)]
    pub is_distance_matrix: bool,
    /// The columns of a model's training rows, which replace type inference. It is not a key.
    #[serde(skip)]
    pub schema: Option<Schema>,
}

/// A decimal separator.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The order of a date that ends in its year.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 31/12/2024
    DayFirst,
    /// 12/31/2024
    MonthFirst,
}

impl Request {
    /// A request for the catalogue's data set called `name`.
    pub fn named(name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::default()
        }
    }

    /// Returns the request for the data file itself: without `label` if that names a column of
    /// `label_file`.
    pub(super) fn for_data_file(&self) -> Self {
        let label = self.label.clone().filter(|_| self.label_file.is_none());
        Self {
            label,
            ..self.clone()
        }
    }

    /// Fails if a key about a table's columns or file is set. `data_kind` describes the data.
    pub(crate) fn refuse_table_keys(&self, data_kind: &str) -> Result<(), DataError> {
        let keys = [
            ("label", self.label.is_some() && self.label_file.is_none()),
            ("numeric", !self.numeric.is_empty()),
            ("categorical", !self.categorical.is_empty()),
            ("ordinal", !self.ordinal.is_empty()),
            ("ignore", !self.ignore.is_empty()),
            ("levels", !self.levels.is_empty()),
            (
                "missing",
                !self.missing.is_empty() && self.label_file.is_none(),
            ),
            (
                "not_missing",
                !self.not_missing.is_empty() && self.label_file.is_none(),
            ),
        ];
        refuse_keys(&keys, data_kind)?;
        self.refuse_file_keys(data_kind)
    }

    /// Fails if a key about the format of a table's file is set. `data_kind` describes the data.
    pub(super) fn refuse_file_keys(&self, data_kind: &str) -> Result<(), DataError> {
        let keys = [
            ("decimal", self.decimal.is_some()),
            ("dates", self.dates.is_some()),
        ];
        refuse_keys(&keys, data_kind)?;
        self.refuse_layout_keys(data_kind)
    }

    /// Fails if a key about the layout of text or a workbook is set. `data_kind` describes the data.
    pub(super) fn refuse_layout_keys(&self, data_kind: &str) -> Result<(), DataError> {
        let keys = [
            ("delimiter", self.delimiter.is_some()),
            ("header", self.header.is_some()),
            ("skip", self.skip.is_some()),
            ("encoding", self.encoding.is_some()),
            ("sheet", self.sheet.is_some()),
        ];
        refuse_keys(&keys, data_kind)
    }
}

/// Fails at the first of `keys` that is set. `data_kind` describes the data.
pub(super) fn refuse_keys(keys: &[(&'static str, bool)], data_kind: &str) -> Result<(), DataError> {
    match keys.iter().find(|(_, is_set)| *is_set) {
        Some(("label", _)) => Err(DataError::with_key(
            "label",
            format!("`label` names a column, which {data_kind} does not have; use `label_file`"),
        )),
        Some((key, _)) => Err(DataError::with_key(
            key,
            format!("`{key}` does not apply to {data_kind}; remove it"),
        )),
        None => Ok(()),
    }
}
