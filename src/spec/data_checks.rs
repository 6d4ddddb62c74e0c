//! Validates each data set against the methods and views that use it.

use super::document::find_span;
use super::error::SpecError;
use super::{Experiment, Setting};
use crate::metrics::Task;

/// Marks the data sets that are distance matrices, and rejects uses that a data set cannot serve.
pub fn resolve_datasets(experiment: &mut Experiment) -> Result<(), SpecError> {
    let outline = experiment.build_outline();
    for (index, dataset) in experiment.datasets.iter_mut().enumerate() {
        let (title, entry_index) = (&dataset.title, dataset.entry_index);
        let reject = |key: &str, message: String| {
            let span = find_span(&experiment.text, "dataset", entry_index, key);
            Err(SpecError { message, span })
        };
        let methods = experiment.methods.iter();
        let mut settings = methods.flat_map(|method| &method.settings[index]);
        let is_precomputed = |setting: &Setting| {
            let representation = setting.representation.to_parameters();
            representation
                .get("distance")
                .is_some_and(|name| name == "precomputed")
        };
        let is_distance_matrix = settings.clone().any(is_precomputed);
        if is_distance_matrix && !settings.all(is_precomputed) {
            let message = format!(
                "`{title}` would be a distance matrix for some settings and features for others; set `distance = \"precomputed\"` in its [[dataset]], and no `distance` in the methods that run on it"
            );
            return reject("distance", message);
        }
        if experiment.task == Task::Retrieval && !dataset.other_labellings.is_empty() {
            let message =
                "retrieval draws its queries from one labelling; set `labellings = \"each\"`";
            return reject("labellings", message.into());
        }
        let requirements = experiment.views.get_requirements(&outline, title);
        let shows_rows =
            requirements.map || requirements.pictures || !requirements.excerpt.is_empty();
        let copy_count = dataset.sweep.count_copies();
        if shows_rows && copy_count > 1 {
            let message = format!(
                "a view shows the rows of `{title}`, whose sweeps and `replicates` make {copy_count} copies; add a [[dataset]] with single values, and select it with the view's `where.dataset`"
            );
            return reject("title", message);
        }
        dataset.request.is_distance_matrix = is_distance_matrix;
    }
    Ok(())
}
