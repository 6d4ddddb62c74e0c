//! The mixed distance, kernel PCA and UMAP, as maps that are fitted to rows and applied to others.

use anyhow::{Context, anyhow, bail, ensure};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprise::cluster::model::align_columns;
use reprise::data::{Column, Levels, Table, Values};
use reprise::distance::{Dense, Mixed};
use reprise::matrix::Matrix;
use reprise::method::{Info, Method, MethodError, Parameters, Seed, Signature};
use reprise::reduce::{self, KernelProjection, UmapProjection};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::data::{Data, Pickle, deserialise, serialise};
use crate::execution::run_detached;
use crate::settings::{convert_settings, parse_fields};

/// The transformers' names and parameters.
pub const TRANSFORMERS: [Signature; 3] = [
    Signature::new::<MixedDistance>(),
    Signature::new::<KernelPca>(),
    Signature::new::<Umap>(),
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MixedDistance {}

impl Method for MixedDistance {
    const INFO: Info = Info {
        name: "mixed-distance",
        summary: "Maps a row to its distances from the training rows: the mean difference, from 0 to 1, in the columns that both rows have",
        source: "Gower 1971",
        reconstruction: false,
    };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KernelPca {
    /// The number of components. There are fewer if the kernel matrix has a lower rank.
    #[serde(default = "get_default_component_count")]
    #[schemars(range(min = 1))]
    n_components: usize,
    /// The coefficient of the kernel exp(−gamma·d²). Default: 1 over the number of columns.
    #[schemars(range(max = 1e100), extend("exclusiveMinimum" = 0))]
    gamma: Option<f64>,
}

impl Method for KernelPca {
    const INFO: Info = Info {
        name: "kernel-pca",
        summary: "Kernel PCA of numeric columns with a Gaussian kernel, on scikit-learn's scale",
        source: "Schölkopf, Smola and Müller 1998",
        reconstruction: false,
    };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Umap {
    /// The number of output dimensions.
    #[serde(default = "get_default_component_count")]
    #[schemars(range(min = 1, max = 100))]
    n_components: usize,
    /// The size of a row's neighbourhood, itself included.
    #[serde(default = "get_default_neighbour_count")]
    #[schemars(range(min = 2, max = 200))]
    neighbours: usize,
}

impl Method for Umap {
    const INFO: Info = Info {
        name: "umap",
        summary: "UMAP of numeric columns under the Euclidean distance, with `min_dist` 0",
        source: "McInnes, Healy and Melville 2018",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

fn get_default_component_count() -> usize {
    2
}

fn get_default_neighbour_count() -> usize {
    reduce::Umap::DEFAULT_NEIGHBOURS
}

#[derive(Serialize, Deserialize)]
enum FittedMap {
    /// The training rows.
    Distances(Table),
    /// The projection, and the scores of the training rows on its scale.
    KernelPca(KernelProjection, Matrix),
    Umap(UmapProjection),
}

/// A row-major result.
enum Output {
    Distances(Vec<f32>),
    Coordinates(Vec<f64>),
}

impl FittedMap {
    fn fit(name: &str, settings: &Parameters, table: &Table, seed: Seed) -> anyhow::Result<Self> {
        Ok(if name == MixedDistance::INFO.name {
            Self::Distances(table.clone())
        } else if name == KernelPca::INFO.name {
            let KernelPca {
                n_components,
                gamma,
            } = parse_fields(settings)?;
            let gamma = gamma.unwrap_or(1.0 / table.columns().len() as f64);
            let (projection, scores) =
                KernelProjection::fit(&convert_to_points(table)?, gamma, n_components)?;
            Self::KernelPca(projection, scores)
        } else if name == Umap::INFO.name {
            let Umap {
                n_components: dims,
                neighbours,
            } = parse_fields(settings)?;
            Self::Umap(
                reduce::Umap { dims, neighbours }
                    .fit_projection(convert_to_points(table)?, seed)?,
            )
        } else {
            bail!("there is no such transformer")
        })
    }

    /// Maps the rows of `table`, which is aligned with the training columns, or else the training rows.
    fn project(&self, table: Option<&Table>) -> anyhow::Result<Output> {
        let project_points = |projection: &dyn reduce::Projection, training: &Matrix| match table {
            Some(table) => anyhow::Ok(
                projection
                    .project(&convert_to_points(table)?)
                    .values()
                    .to_vec(),
            ),
            None => Ok(training.values().to_vec()),
        };
        let coordinates = match self {
            Self::Distances(training) => {
                return Ok(Output::Distances(compute_mixed_distances(training, table)?));
            }
            Self::KernelPca(projection, scores) => {
                let scale = (scores.rows() as f64).sqrt();
                project_points(projection, scores)?
                    .into_iter()
                    .map(|score| score / scale)
                    .collect()
            }
            Self::Umap(projection) => project_points(projection, projection.coordinates())?,
        };
        Ok(Output::Coordinates(coordinates))
    }
}

/// Returns the distances from the rows of `table`, or else of `training`, to those of `training`.
fn compute_mixed_distances(
    training: &Table,
    table: Option<&Table>,
) -> Result<Vec<f32>, MethodError> {
    let count = training.rows();
    let Some(table) = table else {
        return Dense::compute_block(&Mixed::new(training), 0..count, 0..count);
    };
    let mut columns = table.columns().to_vec();
    // The aligned columns have the training columns' types, and their levels start with theirs.
    for (column, training_column) in columns.iter_mut().zip(training.columns()) {
        match (&mut column.values, &training_column.values) {
            (Values::Numeric(numbers), Values::Numeric(first)) => {
                drop(numbers.splice(..0, first.iter().copied()))
            }
            (Values::Categorical(levels), Values::Categorical(first))
            | (Values::Ordinal(levels), Values::Ordinal(first)) => {
                levels.codes.splice(..0, first.codes.iter().copied());
            }
            _ => unreachable!("aligned columns have equal types"),
        }
    }
    let distance = Mixed::from_reference_rows(&Table::new(columns), count);
    Dense::compute_block(&distance, count..count + table.rows(), 0..count)
}

fn convert_to_points(table: &Table) -> anyhow::Result<Matrix> {
    let mut columns = Vec::new();
    for column in table.columns() {
        let build_error = |problem: String| {
            anyhow!(
                "it needs a number in every cell, and column `{}` {problem}",
                column.name
            )
        };
        let Values::Numeric(numbers) = &column.values else {
            return Err(build_error(
                "is categorical; encode it, or list it under `ignore`".into(),
            ));
        };
        if let Some(row) = numbers.iter().position(|number| number.is_nan()) {
            return Err(build_error(format!(
                "has NaN or inf in row {}; impute it, or list the column under `ignore`",
                row + 1
            )));
        }
        columns.push(numbers);
    }
    Ok(Matrix::from_fn(
        table.rows(),
        columns.len(),
        |row, column| columns[column][row],
    ))
}

fn copy_without_rows(column: &Column) -> Column {
    let copy_levels = |levels: &Levels| Levels {
        codes: Vec::new(),
        names: levels.names.clone(),
    };
    let values = match &column.values {
        Values::Numeric(_) => Values::Numeric(Vec::new()),
        Values::Categorical(levels) => Values::Categorical(copy_levels(levels)),
        Values::Ordinal(levels) => Values::Ordinal(copy_levels(levels)),
    };
    Column {
        name: column.name.clone(),
        values,
    }
}

/// A fitted transformer.
#[pyclass(frozen, module = "reprise._native")]
#[derive(Serialize, Deserialize)]
pub struct Projection {
    map: FittedMap,
    /// The training columns with their levels, and without rows.
    features: Vec<Column>,
    training_row_count: usize,
}

#[pymethods]
impl Projection {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        run_detached(py, || deserialise(bytes))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Pickle<'py>> {
        let bytes = run_detached(py, || serialise(self))?;
        Ok((py.get_type::<Self>(), (bytes,)))
    }

    /// Fits the transformer called `name` to `data`.
    #[staticmethod]
    fn fit(name: &str, settings: &Bound<'_, PyDict>, data: &Data, seed: u64) -> PyResult<Self> {
        let parameters = convert_settings(settings)?;
        run_detached(settings.py(), || {
            let table = data.to_table();
            let map =
                FittedMap::fit(name, &parameters, &table, Seed(seed)).context(name.to_owned())?;
            Ok(Self {
                map,
                features: table.columns().iter().map(copy_without_rows).collect(),
                training_row_count: table.rows(),
            })
        })
    }

    /// The number of output columns.
    #[getter]
    fn column_count(&self) -> usize {
        match &self.map {
            FittedMap::Distances(training) => training.rows(),
            FittedMap::KernelPca(_, scores) => scores.columns(),
            FittedMap::Umap(projection) => projection.coordinates().columns(),
        }
    }

    /// Maps the rows of `data`, or else the training rows. Also returns the messages for the user.
    fn project<'py>(
        &self,
        py: Python<'py>,
        data: Option<&Data>,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<String>)> {
        let (row_count, output, notes) = run_detached(py, || {
            let Some(data) = data else {
                return Ok((self.training_row_count, self.map.project(None)?, Vec::new()));
            };
            let table = data.to_table();
            let (expected, actual) = (self.features.len(), table.columns().len());
            ensure!(
                actual == expected,
                "the rows have {actual} features, but the training rows had {expected}"
            );
            let (table, notes) = align_columns(&self.features, &table)?;
            Ok((table.rows(), self.map.project(Some(&table))?, notes))
        })?;
        let shape = [row_count, self.column_count()];
        let array = match output {
            Output::Distances(values) => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
            Output::Coordinates(values) => {
                PyArray1::from_vec(py, values).reshape(shape)?.into_any()
            }
        };
        Ok((array, notes))
    }
}
