//! Builds the method input for a data set and a representation, and shares it among running cells.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde::Deserialize;

use super::data::{LoadedDataset, compute_json_checksum};
use super::job::Failure;
use crate::cluster::{self, Items};
use crate::data::{GreyImages, Observations, images};
use crate::matrix::Matrix;
use crate::method::Parameters;
use crate::{files, retrieval};

/// Builds a method's input lazily, so that cached cells never build it.
pub struct InputBuilder {
    pub data: Arc<LoadedDataset>,
    pub representation: Parameters,
    clustering: OnceLock<Result<cluster::Input, Failure>>,
    retrieval: OnceLock<Result<retrieval::Input, Failure>>,
}

impl InputBuilder {
    pub fn new(data: &Arc<LoadedDataset>, representation: &Parameters) -> Self {
        Self {
            data: Arc::clone(data),
            representation: representation.clone(),
            clustering: OnceLock::new(),
            retrieval: OnceLock::new(),
        }
    }

    pub fn get_clustering_input(&self) -> Result<&cluster::Input, Failure> {
        let build = || {
            let items = match &self.data.dataset.observations {
                Observations::Table(table) => Items::Table(Arc::new(table.clone())),
                observations => Items::Images(Arc::new(convert_to_grey(observations)?)),
            };
            let representation = cluster::Representation::deserialize(&self.representation);
            Ok(cluster::Input::new(
                items,
                representation.map_err(Failure::failed)?,
            ))
        };
        self.clustering
            .get_or_init(build)
            .as_ref()
            .map_err(Failure::clone)
    }

    pub fn get_retrieval_input(&self) -> Result<&retrieval::Input, Failure> {
        let build = || {
            let features = match &self.data.dataset.observations {
                Observations::Table(table) => {
                    let columns = table.to_feature_columns().map_err(Failure::failed)?;
                    Matrix::from_fn(table.rows(), columns.len(), |row, column| {
                        columns[column][row]
                    })
                }
                Observations::Grey(images) => {
                    let pixels = images.pixels.iter().map(|&pixel| f64::from(pixel) / 255.0);
                    Matrix::new(
                        images.count(),
                        images.width * images.height,
                        pixels.collect(),
                    )
                }
                Observations::Photos(photos) => {
                    let representation =
                        retrieval::Representation::deserialize(&self.representation);
                    let cache = files::get_cache_directory().ok();
                    images::compute_features(
                        photos,
                        &representation.map_err(Failure::failed)?,
                        cache.as_deref(),
                    )
                    .map_err(Failure::failed)?
                }
            };
            Ok(retrieval::Input::new(features))
        };
        self.retrieval
            .get_or_init(build)
            .as_ref()
            .map_err(Failure::clone)
    }
}

/// Converts `observations` to greyscale images; a table gives a `Skipped` failure.
pub fn convert_to_grey(observations: &Observations) -> Result<GreyImages, Failure> {
    match observations {
        Observations::Grey(images) => Ok(images.clone()),
        Observations::Photos(photos) => images::load_greyscale(photos).map_err(Failure::failed),
        Observations::Table(_) => Err(Failure::skipped(
            "the network needs images, and this is a table",
        )),
    }
}

/// The input builders in use. Each is dropped, with its stages, when the last worker releases it.
#[derive(Default)]
pub struct InputBuilderPool(Mutex<HashMap<String, Weak<InputBuilder>>>);

impl InputBuilderPool {
    pub fn get(&self, data: &Arc<LoadedDataset>, representation: &Parameters) -> Arc<InputBuilder> {
        let key = compute_json_checksum(&(&data.id, representation));
        let mut builders = self.0.lock().expect("the lock is not poisoned");
        builders
            .get(&key)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let builder = Arc::new(InputBuilder::new(data, representation));
                builders.insert(key, Arc::downgrade(&builder));
                builder
            })
    }
}
