//! Searches a directory of images.

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use image::RgbImage;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use reprise::data::catalog::WeightSource;
use reprise::data::images::{self, Collection, Describer};
use reprise::descriptor::Representation;
use reprise::method::Parameters;
use reprise::retrieval::{Entry, Mark};
use reprise::{files, search};

use crate::execution::run_detached;
use crate::registry::REGISTRY;
use crate::settings::{check_fields, convert_settings, parse_fields};

/// The indexed images of a directory, with a retrieval method.
#[pyclass(frozen, module = "reprise._native")]
pub struct Searcher {
    searcher: search::Searcher,
    method: Entry,
    parameters: Parameters,
    /// The messages for the user.
    #[pyo3(get)]
    notes: Vec<String>,
}

#[pymethods]
impl Searcher {
    #[new]
    fn new(
        directory: PathBuf,
        exclude: Vec<String>,
        representation: &Bound<'_, PyDict>,
        weights: Option<PathBuf>,
        uses_cache: bool,
        method: &str,
        settings: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let (representation, parameters) = (
            convert_settings(representation)?,
            convert_settings(settings)?,
        );
        run_detached(settings.py(), || {
            let name = method;
            let method = search::find_method(&search::list_methods(&REGISTRY), name)
                .map_err(|message| anyhow!(message))?;
            check_fields(&method.signature.parameters(), &parameters)?;
            (method.signature.check)(&parameters)
                .map_err(|message| anyhow!("{name}: {message}"))?;
            if let Some(key) = ["marks", "rounds"]
                .into_iter()
                .find(|&key| parameters.contains_key(key))
            {
                bail!(
                    "`{key}` sets the simulated user of an experiment; pass `relevant` and `irrelevant` to `search`"
                );
            }
            let mut weight_source = WeightSource::from_env();
            weight_source.local_directory = weights.or(weight_source.local_directory);
            let describer = Describer::new(
                parse_fields::<Representation>(&representation)?,
                weight_source,
            )?;
            let cache_directory = files::get_cache_directory().ok().filter(|_| uses_cache);
            let collection =
                Collection::open(&directory, &exclude, &describer, cache_directory.as_deref())?;
            let mut notes = collection.notes.clone();
            let searcher = search::Searcher::new(collection, &REGISTRY);
            notes.extend(
                searcher
                    .prepare(&method, &parameters)
                    .context(name.to_owned())?,
            );
            Ok(Self {
                searcher,
                method,
                parameters,
                notes,
            })
        })
    }

    /// Each image's name, relative to the directory, and its absolute path.
    #[getter]
    fn files(&self) -> Vec<(&str, &PathBuf)> {
        let photos = self.searcher.collection.photos.iter();
        photos
            .map(|photo| (photo.name.as_str(), &photo.path))
            .collect()
    }

    /// Returns the descriptor of each image.
    fn build_features<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let features = run_detached(py, || Ok(self.searcher.collection.build_features()))?;
        PyArray1::from_slice(py, features.values()).reshape([features.rows(), features.columns()])
    }

    /// Returns the indices and scores of the first `top` images. `marks` holds pairs of an index
    /// and its relevance.
    fn rank(
        &self,
        py: Python<'_>,
        query: &Bound<'_, PyAny>,
        marks: Vec<(u32, bool)>,
        top: i64,
    ) -> PyResult<(Vec<u32>, Vec<f64>)> {
        let marks = Vec::from_iter(
            marks
                .into_iter()
                .map(|(image, relevant)| Mark { image, relevant }),
        );
        let array = query.extract::<PyReadonlyArray3<'_, u8>>().ok();
        let pixels = array.as_ref().map(|array| array.as_array());
        let path = query.extract::<PathBuf>().ok();
        let path = path.as_deref();
        run_detached(py, || {
            ensure!(top >= 1, "`top` must be at least 1, not {top}");
            let count = usize::try_from(top)?;
            let (bytes, image) = match (pixels, path) {
                (Some(pixels), _) if let (height @ 1.., width @ 1.., 3) = pixels.dim() => {
                    let image = RgbImage::from_raw(
                        width.try_into()?,
                        height.try_into()?,
                        pixels.iter().copied().collect(),
                    );
                    (Vec::new(), image.context("the image is too large")?)
                }
                (_, Some(path)) => {
                    let attach_path = |error: images::DecodeError| error.with_path(path);
                    let bytes = images::read_bytes(path).map_err(attach_path)?;
                    let image = images::decode_bytes(&bytes).map_err(attach_path)?;
                    (bytes, image)
                }
                _ => bail!("`query` must be a path, or uint8 pixels of shape (height, width, 3)"),
            };
            let example = self.searcher.resolve_example(&bytes, &image, path)?;
            let mut ranking =
                self.searcher
                    .rank(&self.method, &self.parameters, &example, &marks)?;
            ranking.order.truncate(count);
            ranking.scores.truncate(count);
            Ok((ranking.order, ranking.scores))
        })
    }
}
