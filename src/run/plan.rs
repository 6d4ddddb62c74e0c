//! Expands an experiment and its data into cells and jobs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use arcstr::ArcStr;

use super::Loader;
use super::cache::Cache;
use super::copies::{DataCopy, load_copies};
use super::data::{DataById, LoadedDataset};
use super::input_builder::convert_to_grey;
use super::job::{Cell, Job};
use super::job_builder::build_jobs;
use super::label_use::is_class_count;
use super::metric_cache::MetricKeys;
use crate::data::{DataError, Dataset, Observations};
use crate::metrics::Task;
use crate::registry::Entry;
use crate::results::{CellId, Score, Status, format_params};
use crate::spec::{DatasetSpec, Experiment, MethodSpec, Selection};

/// The cells and data of one run of an experiment.
pub struct Plan<'a> {
    /// The experiment.
    pub experiment: &'a Experiment,
    /// The cells, in the order of the result files, which is not the spec's.
    pub cells: Vec<PlannedCell>,
    /// The title of each catalogue data set that could not be obtained, with the error message.
    pub unavailable: Vec<(String, String)>,
    /// The differences between this run and the spec file; empty for a full run.
    pub departures: Vec<String>,
    /// Notes from loading the data and resolving the methods.
    pub notes: Vec<String>,
    selection: &'a Selection,
    /// One entry for each data set of the experiment; `None` if it is not selected or unavailable.
    pub(super) data: Vec<Option<PlannedDataset>>,
    /// The copies of each data set, of which `data` holds the first; empty where that is `None`.
    pub(super) copies: Vec<Vec<DataCopy>>,
    /// Each cell under each of its labellings, in the order of `cells`.
    pub(super) scorings: Vec<Scoring>,
    /// The further scorings that use the method run of a scoring, by index.
    pub(super) shared_runs: HashMap<usize, Vec<usize>>,
    pub(super) jobs: Vec<Job>,
    pub(super) metric_keys: MetricKeys,
}

/// A cell as it appears in the result files.
pub struct PlannedCell {
    /// Its identifier.
    pub id: CellId,
    /// The value of the `label_use` column.
    pub label_use: ArcStr,
    pub(super) dataset: usize,
    pub(super) method: usize,
    pub(super) variant_index: usize,
    pub(super) copy_index: usize,
}

/// The indices of a cell and of one of its data set's reference labellings.
#[derive(Clone, Copy)]
pub(super) struct Scoring {
    pub cell: usize,
    pub labelling: usize,
}

/// One replicate of one variant of a data set, with the cells that run on it.
pub(crate) struct LoadedCopy<'a> {
    /// The data set's title, followed by the keys that distinguish this copy.
    pub name: String,
    pub spec: &'a DatasetSpec,
    pub dataset: &'a Dataset,
    pub cells: HashSet<&'a CellId>,
}

pub(super) struct PlannedDataset {
    pub data: Arc<LoadedDataset>,
    pub test: Option<Arc<LoadedDataset>>,
    pub caveats: Vec<String>,
}

impl<'a> Plan<'a> {
    /// Loads the data of the part of `experiment` that `selection` keeps, and builds its cells.
    ///
    /// Catalogue data that cannot be obtained is listed in [`Plan::unavailable`]. Unless
    /// `cache_commands` is set, cells of `command` methods bypass the cache.
    pub fn new(
        experiment: &'a Experiment,
        selection: &'a Selection,
        loader: &mut Loader,
        cache_commands: bool,
    ) -> anyhow::Result<Self> {
        let mut plan = Self {
            experiment,
            selection,
            cells: Vec::new(),
            unavailable: Vec::new(),
            departures: experiment.overrides.clone(),
            notes: Vec::new(),
            data: Vec::new(),
            copies: vec![Vec::new(); experiment.datasets.len()],
            scorings: Vec::new(),
            shared_runs: HashMap::new(),
            jobs: Vec::new(),
            metric_keys: MetricKeys::default(),
        };
        for dataset in 0..experiment.datasets.len() {
            let loaded = plan.load_dataset(dataset, loader)?;
            plan.data.push(loaded);
        }
        plan.require_classes()?;
        plan.require_matching_image_sizes()?;
        build_jobs(&mut plan, cache_commands)?;
        plan.metric_keys = MetricKeys::new(experiment, cache_commands, &mut plan.notes)?;

        let is_partly_deselected = |method: &MethodSpec| {
            let mut pairs = experiment.datasets.iter().zip(&method.settings);
            pairs.any(|(dataset, settings)| {
                !settings.is_empty() && !selection.includes(&dataset.title, &method.title)
            })
        };
        if experiment.methods.iter().any(is_partly_deselected) {
            plan.departures.push(selection.to_string());
        }
        plan.departures.extend(
            plan.unavailable
                .iter()
                .map(|(title, _)| format!("{title} was unavailable")),
        );
        Ok(plan)
    }

    /// Whether the data set and method of `score` are selected and available in this run.
    pub fn covers(&self, score: &Score) -> bool {
        self.selection.includes(&score.dataset, &score.method)
            && self
                .unavailable
                .iter()
                .all(|(title, _)| *title != score.dataset)
    }

    /// Returns the number of cells that `cache` contains.
    pub fn count_cached_cells(&self, cache: &Cache) -> usize {
        cache.refresh();
        let cells = self.jobs.iter().flat_map(|job| &job.cells);
        let uncached = cells.filter(|cell| self.experiment.timing || !cache.contains_cell(cell));
        let scorings = uncached.flat_map(|cell| self.list_scorings(cell));
        let uncached_cells: HashSet<usize> =
            scorings.map(|index| self.scorings[index].cell).collect();
        self.cells.len() - uncached_cells.len()
    }

    /// Returns the indices of the scorings that use the output of `cell`.
    pub(super) fn list_scorings(&self, cell: &Cell) -> Vec<usize> {
        let others = self.shared_runs.get(&cell.index).into_iter().flatten();
        [cell.index].into_iter().chain(others.copied()).collect()
    }

    /// Returns the paths of the spec and of the data files that it names.
    pub fn list_input_paths(&self) -> Vec<PathBuf> {
        let experiment = self.experiment;
        let datasets = experiment.datasets.iter();
        let requests = datasets.flat_map(|it| it.iter_requests().chain(&it.test));
        let paths = requests.flat_map(|request| request.path.iter().chain(&request.label_file));
        let paths = paths.map(|path| experiment.get_directory().join(path));
        paths.chain([experiment.path.clone()]).collect()
    }

    /// Returns a note for each `command` whose files have changed since the plan was built.
    pub(super) fn list_modified_commands(&self) -> BTreeSet<String> {
        let cells = self.jobs.iter().flat_map(|job| &job.cells);
        let snapshots: HashSet<_> = cells
            .filter_map(|cell| {
                Some((
                    self.cells[self.scorings[cell.index].cell].method,
                    cell.method.dependencies.as_ref()?,
                ))
            })
            .collect();
        let modified = snapshots.into_iter().filter(|(_, it)| !it.is_current());
        let titles = modified.map(|(method, _)| &*self.experiment.methods[method].title);
        let describe = |name| {
            format!(
                "the files of {name} changed during the run, so its scores may mix two versions, \
                 and cells that finished after the change are not cached"
            )
        };
        let names = titles.chain(self.metric_keys.iter_modified());
        names.map(describe).collect()
    }

    /// Returns each copy of the data sets that are selected and available.
    pub(crate) fn list_loaded_copies(&self) -> Vec<LoadedCopy<'_>> {
        let mut copies = BTreeMap::new();
        for cell in &self.cells {
            let create_copy = || {
                let spec = &self.experiment.datasets[cell.dataset];
                let mut name = spec.title.clone();
                if spec.sweep.variants.len() > 1 {
                    let parameters = &spec.sweep.variants[cell.variant_index].parameters;
                    name += &format!(" {}", format_params(parameters));
                }
                if spec.sweep.replicates > 1 {
                    name += &format!(" replicate={}", cell.id.seed % spec.sweep.replicates);
                }
                let copy = &self.copies[cell.dataset][cell.copy_index];
                LoadedCopy {
                    name,
                    spec,
                    dataset: &copy.labellings[0].dataset,
                    cells: HashSet::new(),
                }
            };
            let copy = copies.entry((cell.dataset, cell.copy_index));
            copy.or_insert_with(create_copy).cells.insert(&cell.id);
        }
        copies.into_values().collect()
    }

    /// Returns the data against which `scoring` is scored.
    pub(super) fn get_scored_data(&self, scoring: Scoring) -> PlannedDataset {
        let cell = &self.cells[scoring.cell];
        let copy = &self.copies[cell.dataset][cell.copy_index];
        PlannedDataset {
            data: Arc::clone(&copy.labellings[scoring.labelling]),
            test: self.data[cell.dataset]
                .as_ref()
                .and_then(|it| it.test.clone()),
            caveats: Vec::new(),
        }
    }

    pub(super) fn collect_data_by_id(&self) -> DataById {
        let copies = self.copies.iter().flatten();
        let test_sets = self.data.iter().flatten().flat_map(|loaded| &loaded.test);
        let datasets = copies.flat_map(|copy| &copy.labellings).chain(test_sets);
        datasets
            .map(|data| (data.id.clone(), Arc::clone(data)))
            .collect()
    }

    /// Returns the selected methods of the data set at index `dataset`, with their indices in the
    /// spec.
    pub(super) fn iter_methods(
        &self,
        dataset: usize,
    ) -> impl Iterator<Item = (usize, &'a MethodSpec)> + use<'a> {
        let (experiment, selection) = (self.experiment, self.selection);
        experiment
            .methods
            .iter()
            .enumerate()
            .filter(move |(_, method)| {
                !method.settings[dataset].is_empty()
                    && selection.includes(&experiment.datasets[dataset].title, &method.title)
            })
    }

    fn load_dataset(
        &mut self,
        dataset: usize,
        loader: &mut Loader,
    ) -> anyhow::Result<Option<PlannedDataset>> {
        if self.iter_methods(dataset).next().is_none() {
            return Ok(None);
        }
        let (experiment, spec) = (self.experiment, &self.experiment.datasets[dataset]);
        let directory = experiment.get_directory();
        let test = spec.test.as_ref().filter(|_| {
            experiment
                .metrics
                .iter()
                .any(|metric| metric.info.needs_test_set)
        });
        let copies = load_copies(spec, directory, loader);
        let loaded = copies.map_err(|error| (error, false)).and_then(|copies| {
            for data in copies.iter().flat_map(|copy| &copy.labellings) {
                if let (Task::Retrieval, Observations::Table(table)) =
                    (experiment.task, &data.dataset.observations)
                {
                    let columns = table.to_feature_columns();
                    columns.map_err(|error| (DataError::new(error), false))?;
                }
            }
            let data = Arc::clone(&copies[0].labellings[0]);
            let mut caveats = data.list_caveats(experiment.task);
            caveats.extend(spec.list_caveats());
            self.copies[dataset] = copies;
            let test = test.map(|test| loader.load(test, directory)).transpose();
            Ok(PlannedDataset {
                caveats,
                data,
                test: test.map_err(|error| (error, true))?,
            })
        });
        match loaded {
            Ok(loaded) => {
                self.notes.extend(
                    loaded
                        .data
                        .dataset
                        .notes
                        .iter()
                        .chain(&loaded.caveats)
                        .map(|note| format!("{}: {note}", spec.title)),
                );
                Ok(Some(loaded))
            }
            Err((error, _)) if error.is_unavailable() => {
                self.unavailable
                    .push((spec.title.clone(), error.to_string()));
                Ok(None)
            }
            Err((error, is_test)) => {
                let source = if spec.request.path.is_some() {
                    "path"
                } else {
                    "name"
                };
                let key = if is_test {
                    "test"
                } else {
                    error.key().unwrap_or(source)
                };
                Err(experiment.build_error_at("dataset", dataset, key, &error.to_string()))
            }
        }
    }

    /// Fails unless the training and test images of each data set all have the same dimensions.
    fn require_matching_image_sizes(&self) -> anyhow::Result<()> {
        for (index, loaded) in self.data.iter().enumerate() {
            let Some(PlannedDataset {
                data,
                test: Some(test),
                ..
            }) = loaded
            else {
                continue;
            };
            let make_error = |key, message: &str| {
                self.experiment
                    .build_error_at("dataset", index, key, message)
            };
            let measure =
                |data: &LoadedDataset, key| match convert_to_grey(&data.dataset.observations) {
                    Ok(images) => Ok(Some(format!("{}×{}", images.width, images.height))),
                    Err(failure) if failure.status == Status::Skipped => Ok(None),
                    Err(failure) => Err(make_error(key, &failure.reason)),
                };
            if let (Some(train), Some(test)) = (measure(data, "path")?, measure(test, "test")?)
                && train != test
            {
                let message = format!(
                    "the training images are {train} pixels and the test images {test}; resize \
                     them to one size"
                );
                return Err(make_error("test", &message));
            }
        }
        Ok(())
    }

    /// Fails if a data set has no classes and the spec requires them.
    fn require_classes(&self) -> anyhow::Result<()> {
        let experiment = self.experiment;
        for (dataset, loaded) in self.data.iter().enumerate() {
            if loaded
                .as_ref()
                .is_none_or(|loaded| loaded.data.dataset.classes.is_some())
            {
                continue;
            }
            let find_requirement = |(_, method): (usize, &MethodSpec)| {
                let mut pairs = method.settings[dataset]
                    .iter()
                    .flat_map(|setting| setting.method.to_parameters());
                let class_count_parameter =
                    pairs.find(|(key, value)| is_class_count(method, key, value));
                match method.entry {
                    Entry::Retriever(_) => Some("retrieval".to_owned()),
                    Entry::TrueLabels => Some("`true-labels`".to_owned()),
                    _ if class_count_parameter.is_some() => {
                        class_count_parameter.map(|(key, value)| format!("{key} = {value}"))
                    }
                    _ => method
                        .best
                        .as_ref()
                        .filter(|best| best.info.needs_classes)
                        .map(|best| format!("best = \"{best}\"")),
                }
            };
            let has_no_score = experiment
                .metrics
                .iter()
                .all(|metric| metric.info.needs_classes);
            if let Some(requirement) = self
                .iter_methods(dataset)
                .find_map(find_requirement)
                .or(has_no_score.then(|| "every metric".into()))
            {
                let message = format!(
                    "{requirement} needs classes, and `{}` has none; name their column with `label`, or sort images into subdirectories",
                    experiment.datasets[dataset].title
                );
                return Err(experiment.build_error_at("dataset", dataset, "label", &message));
            }
        }
        Ok(())
    }
}
