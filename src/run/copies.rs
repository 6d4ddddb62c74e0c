//! Loads a data set's copies: one for each variant, replicate and reference labelling.

use std::path::Path;
use std::sync::Arc;

use super::Loader;
use super::data::LoadedDataset;
use crate::data::{DataError, Observations, Perturbation, Request};
use crate::spec::DatasetSpec;

/// The maximum number of values in all copies of one data set, which are held in memory together.
const MAX_TOTAL_VALUES: usize = 500_000_000;

/// One replicate of one variant of a data set.
#[derive(Clone)]
pub struct DataCopy {
    /// The same observations under each reference labelling.
    pub labellings: Vec<Arc<LoadedDataset>>,
    /// The key from which methods' seeds derive. It is the same for all variants, so that two
    /// settings differ only in their data.
    pub seed_key: String,
}

/// Returns the copies of `spec`, ordered by variant and then by replicate.
pub fn load_copies(
    spec: &DatasetSpec,
    directory: &Path,
    loader: &mut Loader,
) -> Result<Vec<DataCopy>, DataError> {
    let (variants, is_distance_matrix) = (&spec.sweep.variants, spec.request.is_distance_matrix);
    let is_generator_swept = variants
        .iter()
        .any(|it| it.generator != variants[0].generator);
    let (mut copies, mut value_count) = (Vec::new(), 0);
    for variant in variants {
        for replicate in 0..spec.sweep.replicates {
            let generate = variant
                .generator
                .as_ref()
                .map(|it| it.offset_seed(replicate));
            let (mut labellings, mut seed_key) = (Vec::new(), String::new());
            for request in spec.iter_requests() {
                let request = Request {
                    generate: generate.clone(),
                    is_distance_matrix,
                    ..request.clone()
                };
                let mut data = loader.load(&request, directory)?;
                seed_key = match is_generator_swept {
                    true => format!("generated {replicate}"),
                    false => data.checksum.clone(),
                };
                if variant.perturbation != Perturbation::default() {
                    let dataset = &data.dataset;
                    let perturbed =
                        variant
                            .perturbation
                            .apply(dataset, replicate, is_distance_matrix)?;
                    data = Arc::new(LoadedDataset::new(perturbed));
                }
                value_count += count_values(&data.dataset.observations);
                labellings.push(data);
            }
            if value_count > MAX_TOTAL_VALUES {
                return Err(DataError::new(format!(
                    "its {} copies exceed the limit of {MAX_TOTAL_VALUES} values; sweep fewer values, or lower `rows` or `replicates`",
                    spec.sweep.count_copies()
                )));
            }
            copies.push(DataCopy {
                labellings,
                seed_key,
            });
        }
    }
    Ok(copies)
}

fn count_values(observations: &Observations) -> usize {
    match observations {
        Observations::Table(table) => table.rows() * table.columns().len(),
        Observations::Grey(images) => images.pixels.len(),
        Observations::Photos(photos) => photos.len(),
    }
}
