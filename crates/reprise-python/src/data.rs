//! Rows read from NumPy buffers.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{bail, ensure};
use numpy::ndarray::ArrayView2;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use reprise::cluster::{Input, Items, Representation};
use reprise::data::frame::{
    self, DictionaryKind, FrameColumn, FrameValues, IntegerKind, Resolution,
};
use reprise::data::typing::{self, ColumnType, TypedTable};
use reprise::data::{GreyImages, Request, Table, Values};

use crate::execution::{run_detached, to_exception};
use crate::settings::{convert_settings, parse_fields};

/// A column's name, with the fields of `_columns.Values`.
type NamedColumn<'py> = (String, (String, Bound<'py, PyAny>, Option<Vec<String>>));

/// The result of `__reduce__` for a class whose constructor takes its serialised form.
pub type Pickle<'py> = (Bound<'py, PyType>, (Vec<u8>,));

/// Typed rows or grey images.
#[pyclass(frozen, module = "reprise._native")]
pub struct Data {
    pub items: Items,
    pub schema: typing::Schema,
    column_types: Vec<(String, ColumnType)>,
    /// The messages for the user.
    #[pyo3(get)]
    notes: Vec<String>,
}

#[derive(FromPyObject)]
enum FloatMatrix<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

#[pymethods]
impl Data {
    /// Copies a matrix of features. Only a training matrix can have notes.
    #[staticmethod]
    fn from_array(py: Python<'_>, array: FloatMatrix<'_>, has_notes: bool) -> PyResult<Self> {
        match array {
            FloatMatrix::Double(array) => Self::from_view(py, array.as_array(), has_notes),
            FloatMatrix::Single(array) => Self::from_view(py, array.as_array(), has_notes),
        }
    }

    /// Copies grey images, whose pixels are from 0 to 255.
    #[staticmethod]
    fn from_images(py: Python<'_>, array: PyReadonlyArray3<'_, f64>) -> PyResult<Self> {
        let array = array.as_array();
        run_detached(py, || {
            let (_, height, width) = array.dim();
            ensure!(!array.is_empty(), "the array is empty");
            let mut pixels = Vec::with_capacity(array.len());
            for ((image, y, x), &value) in array.indexed_iter() {
                ensure!(
                    f64::from(value as u8) == value,
                    "the pixel at [{image}, {y}, {x}] is {value}; scale and round the images to whole numbers from 0 to 255"
                );
                pixels.push(value as u8);
            }
            Ok(Self {
                items: Items::Images(Arc::new(GreyImages {
                    width,
                    height,
                    pixels,
                })),
                schema: typing::Schema::default(),
                column_types: Vec::new(),
                notes: Vec::new(),
            })
        })
    }

    /// Infers the types of training columns, except where `options` declare them.
    #[staticmethod]
    fn from_columns(
        py: Python<'_>,
        columns: Vec<NamedColumn<'_>>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let request = match options.is_empty() {
            true => Request::default(),
            false => parse_fields(&convert_settings(options)?).map_err(to_exception)?,
        };
        let columns = convert_columns(columns)?;
        run_detached(py, || {
            Ok(Self::from_training_table(frame::read_frame(
                columns, &request,
            )?))
        })
    }

    /// The name and type of each column of the source.
    #[getter]
    fn column_types(&self) -> Vec<(&str, String)> {
        let columns = self.column_types.iter();
        columns
            .map(|(name, column_type)| (name.as_str(), column_type.to_string()))
            .collect()
    }

    /// The names of the features.
    #[getter]
    fn feature_names(&self) -> Vec<&str> {
        match &self.items {
            Items::Table(table) => table.columns().iter().map(|it| it.name.as_str()).collect(),
            Items::Images(_) => Vec::new(),
        }
    }

    /// Returns how the columns were read.
    fn get_schema(&self) -> Schema {
        Schema(self.schema.clone())
    }
}

impl Data {
    fn from_view<T: Copy + Into<f64> + Sync>(
        py: Python<'_>,
        array: ArrayView2<'_, T>,
        has_notes: bool,
    ) -> PyResult<Self> {
        run_detached(py, || {
            let typed = frame::read_array(array.dim().into(), |row, column| {
                array[(row, column)].into()
            })?;
            Ok(match has_notes {
                true => Self::from_training_table(typed),
                false => Self::from_table(typed),
            })
        })
    }

    fn from_table(typed: TypedTable) -> Self {
        Self {
            items: Items::Table(Arc::new(typed.table)),
            schema: typed.schema,
            column_types: typed.column_types,
            notes: typed.notes,
        }
    }

    fn from_training_table(typed: TypedTable) -> Self {
        Self {
            notes: frame::list_training_notes(&typed),
            ..Self::from_table(typed)
        }
    }

    /// Returns the rows. Images have a column for each pixel.
    pub fn to_table(&self) -> Cow<'_, Table> {
        match &self.items {
            Items::Table(table) => Cow::Borrowed(table),
            images => {
                let input = Input::new(images.clone(), Representation::default());
                Cow::Owned(input.unscaled_table().clone())
            }
        }
    }
}

/// The types that the training columns were read with.
#[pyclass(frozen, module = "reprise._native")]
pub struct Schema(typing::Schema);

#[pymethods]
impl Schema {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        deserialise(bytes).map(Self).map_err(to_exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Pickle<'py>> {
        Ok((
            py.get_type::<Self>(),
            (serialise(&self.0).map_err(to_exception)?,),
        ))
    }

    /// Reads the training columns among `columns` with their training types.
    fn read_columns(&self, py: Python<'_>, columns: Vec<NamedColumn<'_>>) -> PyResult<Data> {
        let request = Request {
            schema: Some(self.0.clone()),
            ..Request::default()
        };
        let columns = convert_columns(columns)?;
        run_detached(py, || {
            Ok(Data::from_table(frame::read_frame(columns, &request)?))
        })
    }
}

/// The version of the layout that [`serialise`] writes. Raise it when a serialised type changes.
const PICKLE_VERSION: u8 = 1;

/// Serialises the state of a pickled object.
pub fn serialise(value: &impl serde::Serialize) -> anyhow::Result<Vec<u8>> {
    Ok(postcard::to_vec(&(PICKLE_VERSION, value))?)
}

/// Reverses [`serialise`].
pub fn deserialise<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> anyhow::Result<T> {
    let [PICKLE_VERSION, content @ ..] = bytes else {
        bail!(
            "another version of reprise wrote the pickle; load it with that version, or fit again"
        );
    };
    Ok(postcard::from_bytes(content)?)
}

fn convert_columns(columns: Vec<NamedColumn<'_>>) -> PyResult<Vec<FrameColumn>> {
    let convert_column = |(name, (kind, buffer, levels)): NamedColumn<'_>| {
        let values = convert_values(&kind, &buffer, levels.unwrap_or_default())?;
        Ok(FrameColumn { name, values })
    };
    columns.into_iter().map(convert_column).collect()
}

/// Copies a one-dimensional array of any stride.
fn copy_array<T: numpy::Element + Copy>(array: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    Ok(array
        .extract::<PyReadonlyArray1<'_, T>>()?
        .as_array()
        .to_vec())
}

fn convert_values(
    kind: &str,
    buffer: &Bound<'_, PyAny>,
    levels: Vec<String>,
) -> PyResult<FrameValues> {
    let copy_integers = |kind| Ok(FrameValues::Integers(kind, copy_array(buffer)?));
    let copy_codes = |kind, levels| {
        Ok(FrameValues::Dictionary {
            kind,
            codes: copy_array(buffer)?,
            levels,
        })
    };
    match kind {
        "float" => Ok(FrameValues::Floats(copy_array(buffer)?)),
        "integer" => copy_integers(IntegerKind::Number),
        "boolean" => copy_integers(IntegerKind::Boolean),
        "date" => copy_integers(IntegerKind::Date),
        "time" => copy_integers(IntegerKind::TimeOfDay),
        "timestamp[ms]" => copy_integers(IntegerKind::Timestamp(Resolution::Milliseconds)),
        "timestamp[us]" => copy_integers(IntegerKind::Timestamp(Resolution::Microseconds)),
        "timestamp[ns]" => copy_integers(IntegerKind::Timestamp(Resolution::Nanoseconds)),
        "duration[ms]" => copy_integers(IntegerKind::Duration(Resolution::Milliseconds)),
        "duration[us]" => copy_integers(IntegerKind::Duration(Resolution::Microseconds)),
        "duration[ns]" => copy_integers(IntegerKind::Duration(Resolution::Nanoseconds)),
        "untyped" => copy_codes(DictionaryKind::Untyped, levels),
        "text" => copy_codes(DictionaryKind::Text, levels),
        "categorical" => copy_codes(DictionaryKind::Categorical, levels),
        "enumeration" => copy_codes(DictionaryKind::Enumeration, levels),
        "ordinal" => copy_codes(DictionaryKind::Ordinal, levels),
        "vector" => {
            let vectors = buffer.try_iter()?.map(|vector| copy_array(&vector?));
            Ok(FrameValues::Vectors(vectors.collect::<PyResult<_>>()?))
        }
        "unsupported" => Ok(FrameValues::Unsupported {
            type_name: levels.concat(),
            row_count: buffer.len()?,
        }),
        _ => Err(PyValueError::new_err(format!(
            "unknown column kind `{kind}`"
        ))),
    }
}

/// Converts each column to an array of numbers, or to a list of level names with `None` for a
/// missing value.
pub fn export_columns<'py>(py: Python<'py>, table: &Table) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let export_values = |values: &Values| match values {
        Values::Numeric(numbers) => Ok(PyArray1::from_slice(py, numbers).into_any()),
        Values::Categorical(levels) | Values::Ordinal(levels) => {
            let names = levels
                .codes
                .iter()
                .map(|&code| levels.names.get(code as usize));
            Vec::from_iter(names).into_pyobject(py)
        }
    };
    table
        .columns()
        .iter()
        .map(|column| export_values(&column.values))
        .collect()
}
