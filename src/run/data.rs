//! Loads each data set once, and identifies it by checksums of its content.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{self, Classes, DataError, Dataset, Observations, Request, Store, Values};
use crate::files::compute_checksum;
use crate::metrics::Task;
use crate::text;

/// A data set with its checksums.
#[derive(Serialize, Deserialize)]
pub struct LoadedDataset {
    pub dataset: Dataset,
    /// The checksum of the observations.
    pub checksum: String,
    /// The checksum of the class codes.
    pub classes_checksum: String,
    /// The checksum of the column, category and file names, which commands and figures see.
    pub names_checksum: String,
    /// The checksum of the other checksums and the class names.
    pub id: String,
}

/// Data sets by [`LoadedDataset::id`].
pub type DataById = HashMap<String, Arc<LoadedDataset>>;

/// Returns the checksum of the JSON form of `value`.
pub fn compute_json_checksum(value: &impl Serialize) -> String {
    compute_checksum(&serde_json::to_vec(value).expect("map keys are strings"))
}

impl LoadedDataset {
    /// Returns notes on the rows that have no label or no value.
    pub fn list_caveats(&self, task: Task) -> Vec<String> {
        let empty_count = match (&self.dataset.observations, task) {
            (Observations::Table(table), Task::Clustering) => {
                table.rows() - table.find_nonempty_rows().len()
            }
            _ => 0,
        };
        let codes = self
            .dataset
            .classes
            .iter()
            .flat_map(|classes| &classes.codes);
        let unlabelled_count = codes.filter(|&&code| code == Classes::MISSING).count();
        let mut caveats = Vec::new();
        if empty_count > 0 {
            let rows = text::format_count(empty_count, "row");
            caveats.push(format!("no cluster for {rows} without any value"));
        }
        if unlabelled_count > 0 {
            let rows = text::format_count(unlabelled_count, "row");
            caveats.push(match task {
                Task::Clustering => format!("the scores leave out {rows} without a label"),
                Task::Retrieval => {
                    format!("the queries leave out {rows} without a label; in a ranking, such a row is a miss")
                }
            });
        }
        caveats
    }

    pub(super) fn new(dataset: Dataset) -> Self {
        let checksum = dataset.observations.checksum();
        let classes_checksum =
            compute_json_checksum(&dataset.classes.as_ref().map(|classes| &classes.codes));
        let names_checksum = match &dataset.observations {
            Observations::Table(table) => {
                let names = table.columns().iter().map(|column| match &column.values {
                    Values::Numeric(_) => (&column.name, &[][..]),
                    Values::Categorical(levels) | Values::Ordinal(levels) => {
                        (&column.name, &levels.names[..])
                    }
                });
                compute_json_checksum(&names.collect::<Vec<_>>())
            }
            Observations::Photos(photos) => compute_json_checksum(
                &photos
                    .iter()
                    .map(|photo| photo.path.to_string_lossy())
                    .collect::<Vec<_>>(),
            ),
            Observations::Grey(_) => String::new(),
        };
        let class_names = dataset.classes.as_ref().map(|classes| &classes.names);
        let id =
            compute_json_checksum(&(&checksum, &classes_checksum, &names_checksum, class_names));
        Self {
            dataset,
            checksum,
            classes_checksum,
            names_checksum,
            id,
        }
    }
}

/// Loads each data set once for all specs.
pub struct Loader {
    store: Store,
    /// Errors are stored too, so that an unreachable host is tried once for each data set.
    loaded: HashMap<String, Result<Arc<LoadedDataset>, DataError>>,
}

impl Loader {
    /// Creates a loader that reads catalogue data from `store`.
    pub fn new(store: Store) -> Self {
        Self {
            store,
            loaded: HashMap::new(),
        }
    }

    pub(super) fn load(
        &mut self,
        request: &Request,
        directory: &Path,
    ) -> Result<Arc<LoadedDataset>, DataError> {
        let key = format!("{request:?} from {}", directory.display());
        let load = || data::load(request, directory, &self.store).map(LoadedDataset::new);
        let entry = self.loaded.entry(key);
        entry.or_insert_with(|| load().map(Arc::new)).clone()
    }
}
