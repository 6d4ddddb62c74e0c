//! One column of a Parquet file.

use std::collections::HashSet;
use std::sync::OnceLock;

use polars::prelude::{DataType, PlSmallStr, PolarsResult, Series, TimeUnit};
use serde_json::Value;

use super::format::{format_value, get_units_per_day};
use super::panic::catch_decode_errors;
use crate::data::DataError;
use crate::data::reader::Cells;

/// The Parquet types, grouped by how they become features.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredType {
    /// An integer, float or decimal.
    Number,
    Boolean,
    /// A date or timestamp.
    Date,
    TimeOfDay,
    Duration,
    /// A list or array of numbers.
    Vector,
    Text,
    /// A data frame's text, whose type is inferred as in a CSV file.
    Untyped,
    /// A data frame's ordered categorical, with its levels from lowest to highest.
    Ordinal(Vec<String>),
    /// A categorical, with its levels in order if the file stores them (polars' `Enum`).
    Categorical(Vec<String>),
    /// Any other type, by name.
    Unsupported(String),
}

/// A column that is not a struct.
#[derive(Clone, Debug)]
pub struct ParquetColumn {
    pub stored_type: StoredType,
    pub is_pandas_index: bool,
    series: Series,
    cells: OnceLock<Cells>,
}

impl StoredType {
    fn from_data_type(data_type: &DataType) -> Self {
        let is_number =
            |it: &DataType| it.is_primitive_numeric() || it.is_decimal() || it.is_null();
        match data_type {
            _ if is_number(data_type) => Self::Number,
            DataType::Boolean => Self::Boolean,
            DataType::Date | DataType::Datetime(..) => Self::Date,
            DataType::Time => Self::TimeOfDay,
            DataType::Duration(_) => Self::Duration,
            DataType::List(element) | DataType::Array(element, _)
                if is_number(element) || element.is_bool() =>
            {
                Self::Vector
            }
            DataType::String => Self::Text,
            DataType::Categorical(..) => Self::Categorical(Vec::new()),
            DataType::Enum(levels, _) => {
                Self::Categorical(levels.categories().values_iter().map(Into::into).collect())
            }
            _ => Self::Unsupported(data_type.to_string()),
        }
    }
}

impl ParquetColumn {
    pub fn new(series: Series, stored_type: StoredType) -> Self {
        Self {
            stored_type,
            is_pandas_index: false,
            series,
            cells: OnceLock::new(),
        }
    }

    /// Wraps `series`, which is not a categorical, with the stored type of its data type.
    pub fn from_series(series: Series) -> Self {
        let stored_type = StoredType::from_data_type(series.dtype());
        Self::new(series, stored_type)
    }

    /// Creates a column of text, which is stored only as `cells`.
    pub fn from_cells(name: PlSmallStr, cells: Cells, stored_type: StoredType) -> Self {
        let series = Series::new_null(name, cells.iter().len());
        Self {
            cells: cells.into(),
            ..Self::new(series, stored_type)
        }
    }

    pub(super) fn series(&self) -> &Series {
        &self.series
    }

    /// Wraps each of `leaves`. `pandas_schema` is the file's pandas metadata, or null.
    pub(super) fn from_leaves(
        leaves: Vec<Series>,
        pandas_schema: &Value,
    ) -> PolarsResult<Vec<Self>> {
        let iter_array = |key| pandas_schema[key].as_array().into_iter().flatten();
        let index_names: HashSet<&str> = iter_array("index_columns")
            .filter_map(Value::as_str)
            .collect();
        // polars reads a categorical of numbers as plain numbers.
        let categorical_names: HashSet<&str> = iter_array("columns")
            .filter(|column| column["pandas_type"] == "categorical")
            .filter_map(|column| column["field_name"].as_str())
            .collect();
        let wrap_series = |series: Series| {
            let name = series.name().as_str();
            let stored_type = match StoredType::from_data_type(series.dtype()) {
                StoredType::Number if categorical_names.contains(name) => {
                    StoredType::Categorical(Vec::new())
                }
                stored_type => stored_type,
            };
            Ok(Self {
                stored_type,
                is_pandas_index: index_names.contains(name) || name.starts_with("__index_level_"),
                series: match series.dtype() {
                    DataType::Categorical(..) | DataType::Enum(..) => {
                        series.cast(&DataType::String)?
                    }
                    _ => series,
                },
                cells: OnceLock::new(),
            })
        };
        leaves.into_iter().map(wrap_series).collect()
    }

    pub fn name(&self) -> &str {
        self.series.name()
    }

    /// Returns the total length of the strings, which dictionary encoding hides from the metadata.
    pub(super) fn count_text_bytes(&self) -> u64 {
        let strings = self.series.try_str().into_iter().flat_map(|it| it.iter());
        strings.flatten().map(|text| text.len() as u64).sum()
    }

    /// Appends the value in `row` to `output` as text. A null appends nothing.
    pub fn format_cell(&self, row: usize, output: &mut String) {
        if let Ok(value) = self.series.get(row) {
            format_value(&value, output);
        }
    }

    /// Returns the values as text, for use as categories. They are formatted on the first call.
    pub fn cells(&self) -> &Cells {
        self.cells.get_or_init(|| {
            let (mut cells, mut text) = (Cells::default(), String::new());
            for value in self.series.iter() {
                text.clear();
                format_value(&value, &mut text);
                cells.push(&text);
            }
            cells
        })
    }

    /// Returns a scalar column as numbers, with temporal values in days and NaN for a null.
    pub fn read_numbers(&self) -> Result<Vec<f64>, DataError> {
        let divisor = match *self.series.dtype() {
            DataType::Datetime(unit, _) | DataType::Duration(unit) => get_units_per_day(unit),
            DataType::Time => get_units_per_day(TimeUnit::Nanoseconds),
            _ => 1.0,
        };
        // polars' casts are compiled without optimisation.
        if let Some(integers) = self.series.try_i64() {
            let integers = integers.downcast_iter().flatten();
            return Ok(integers
                .map(|it| it.map_or(f64::NAN, |&it| it as f64))
                .collect());
        }
        catch_decode_errors(|| {
            let numbers = match self.series.dtype().is_temporal() {
                true => self.series.to_physical_repr().cast(&DataType::Float64)?,
                false => self.series.cast(&DataType::Float64)?,
            };
            let numbers = numbers.f64()?.iter();
            Ok(numbers
                .map(|it| it.map_or(f64::NAN, |it| it / divisor))
                .collect())
        })
    }

    /// Calls `visit` with each row of a `Vector` column. A null row is empty; a null element is NaN.
    pub fn visit_vectors(
        &self,
        mut visit: impl FnMut(&[f64]) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        catch_decode_errors(|| {
            let lists = self
                .series
                .cast(&DataType::List(DataType::Float64.into()))?;
            let mut vector = Vec::new();
            for row in lists.list()?.amortized_iter() {
                vector.clear();
                if let Some(row) = row {
                    vector.extend(row.as_ref().f64()?.iter().map(|it| it.unwrap_or(f64::NAN)));
                }
                if let Err(error) = visit(&vector) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }
}
