//! Fits clustering methods, and labels new rows.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprise::cluster::Items;
use reprise::method::Seed;
use reprise::{files, model};

use crate::data::{Data, Pickle, export_columns};
use crate::execution::{run_detached, to_exception};
use crate::registry::REGISTRY;
use crate::settings::convert_settings;

type Labels<'py> = Bound<'py, PyArray1<i64>>;

/// A method with validated parameters.
#[pyclass(frozen, module = "reprise._native")]
pub struct Configuration(model::Configuration);

#[pymethods]
impl Configuration {
    #[new]
    fn new(method: &str, settings: &Bound<'_, PyDict>) -> PyResult<Self> {
        let configuration =
            model::Configuration::new(&REGISTRY, method, &convert_settings(settings)?);
        configuration.map(Self).map_err(to_exception)
    }

    /// Clusters `data`, and returns the entries of `FitResult`.
    fn fit<'py>(&self, py: Python<'py>, data: &Data, seed: u64) -> PyResult<Bound<'py, PyDict>> {
        let (clustering, model, central_rows) = run_detached(py, || {
            let fit = self
                .0
                .fit(data.items.clone(), data.schema.clone(), Seed(seed))?;
            let centres = &fit.clustering.centres;
            let central_rows = match &data.items {
                Items::Table(table) if !centres.is_empty() && !fit.input.is_distance_matrix() => {
                    Some(table.select_rows(centres))
                }
                _ => None,
            };
            Ok((fit.clustering, fit.model, central_rows))
        })?;
        let reported = clustering.details.values.into_pyobject(py)?;
        for (name, values) in clustering.per_row {
            reported.set_item(name, PyArray1::from_vec(py, values))?;
        }
        let curves = clustering.details.curves.into_iter();
        let centres = clustering.centres.iter().map(|&row| row as i64);
        let result = PyDict::new(py);
        result.set_item("labels", export_labels(py, &clustering.labels))?;
        result.set_item(
            "cluster_count",
            clustering
                .labels
                .iter()
                .flatten()
                .max()
                .map_or(0, |label| label + 1),
        )?;
        result.set_item("centres", PyArray1::from_iter(py, centres))?;
        result.set_item(
            "central_rows",
            central_rows
                .map(|table| export_columns(py, &table))
                .transpose()?,
        )?;
        result.set_item("reported", reported)?;
        result.set_item(
            "curves",
            Vec::from_iter(curves.map(|(name, curve)| (name, curve.points))),
        )?;
        result.set_item("notes", clustering.details.notes)?;
        result.set_item("model", Model(model))?;
        Ok(result)
    }
}

/// A fitted method. It is pickled as its model file.
#[pyclass(frozen, module = "reprise._native")]
pub struct Model(model::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        run_detached(py, || model::Model::from_bytes(bytes).map(Self))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Pickle<'py>> {
        Ok((
            py.get_type::<Self>(),
            (run_detached(py, || self.0.to_bytes())?,),
        ))
    }

    /// Writes the model file.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run_detached(py, || {
            Ok(files::write_atomically(&path, &self.0.to_bytes()?)?)
        })
    }

    /// Returns the labels of `data`, and the messages for the user.
    fn predict<'py>(&self, py: Python<'py>, data: &Data) -> PyResult<(Labels<'py>, Vec<String>)> {
        let prediction = run_detached(py, || self.0.predict(&data.to_table()))?;
        Ok((export_labels(py, &prediction.labels), prediction.notes))
    }

    /// Returns the columns of the prototypes, if the method has them.
    fn compute_centres<'py>(&self, py: Python<'py>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let centres = run_detached(py, || Ok(self.0.compute_centres()))?;
        centres.map(|table| export_columns(py, &table)).transpose()
    }
}

/// Converts `labels` to an array with -1 for noise.
fn export_labels<'py>(py: Python<'py>, labels: &[Option<u32>]) -> Labels<'py> {
    PyArray1::from_iter(py, labels.iter().map(|label| label.map_or(-1, i64::from)))
}
