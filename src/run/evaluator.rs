//! Evaluates a cell: reads its output from the cache, or runs its method.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::data::LoadedDataset;
use super::input_builder::{InputBuilder, convert_to_grey};
use super::job::{Cell, CellResult, Failure, Job, Outcome, Step};
use crate::classify::Classifier;
use crate::cluster::Clustering;
use crate::command::FileSnapshot;
use crate::data::Classes;
use crate::method::{Seed, measure_time};
use crate::registry::Entry;
use crate::results::Output;
use crate::retrieval::simulate_feedback;

/// The maximum number of settings that a method prepares at once, which bounds their memory.
const MAX_PREPARED_SETTINGS: usize = 4096;

/// Evaluates the cells of one job.
pub struct CellEvaluator<'a> {
    pub job: &'a Job,
    pub entry: Entry,
    pub inputs: &'a InputBuilder,
    pub test: Option<&'a LoadedDataset>,
    pub cache: Option<&'a Cache>,
}

/// Calls `function`, and converts a panic into a failure.
pub fn catch_panic<T>(function: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(function)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let message = text
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Err(Failure::failed(format!("panicked: {message}")))
    })
}

impl CellEvaluator<'_> {
    /// Lets the method precompute stages that the uncached cells share. An error is ignored here,
    /// because each cell encounters and reports it.
    pub fn prepare_sweep(&self) {
        let Entry::Clusterer(entry) = self.entry else {
            return;
        };
        let cells = self
            .job
            .cells
            .iter()
            .filter(|cell| !self.cache.is_some_and(|cache| cache.contains_cell(cell)));
        let mut settings: Vec<_> = cells.map(|cell| &cell.method.parameters).collect();
        settings.dedup();
        for chunk in settings
            .chunks(MAX_PREPARED_SETTINGS)
            .filter(|it| it.len() > 1)
        {
            let chunk = Vec::from_iter(chunk.iter().map(|it| it.to_parameters()));
            drop(catch_panic(|| {
                let input = self.inputs.get_clustering_input()?;
                Ok((entry.prepare)(&Vec::from_iter(&chunk), input)?)
            }));
        }
    }

    /// Evaluates `cell`. If the method has to run, `on_start` is called once its input is built.
    pub fn evaluate_cell(&self, cell: &Cell, on_start: &dyn Fn()) -> Outcome {
        let ((output, seconds), mut was_cached) =
            self.get_or_compute(&cell.method, || self.run_method(&cell.method, on_start))?;
        let predicted = cell.network.as_ref().map(|step| {
            let (predicted, was_network_cached) =
                self.get_or_compute(step, || self.classify(step, &output))?;
            was_cached &= was_network_cached;
            Ok(predicted)
        });
        Ok(CellResult {
            output,
            seconds,
            predicted,
            was_cached,
        })
    }

    /// Returns the result of `step`, and whether it came from the cache. Failures are not cached.
    fn get_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        step: &Step,
        compute: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<(T, bool), Failure> {
        let cache = self.cache.filter(|_| step.is_cacheable);
        if let Some(value) = cache.and_then(|cache| cache.get(&step.key)) {
            return Ok((value, true));
        }
        let value = catch_panic(compute)?;
        if let Some(cache) = cache
            && step.dependencies.iter().all(FileSnapshot::is_current)
        {
            cache.put(&step.key, &value);
        }
        Ok((value, false))
    }

    fn run_method(&self, step: &Step, on_start: &dyn Fn()) -> Result<(Output, f64), Failure> {
        let classes = self
            .inputs
            .data
            .dataset
            .classes
            .as_ref()
            .map_or(&[][..], |classes| &classes.codes);
        let parameters = step.parameters.to_parameters();
        let (output, duration) = match self.entry {
            Entry::Clusterer(entry) => {
                let input = self.inputs.get_clustering_input()?;
                on_start();
                measure_time(|| (entry.fit)(&parameters, input, step.seed).map(Output::Clustering))
            }
            Entry::Retriever(entry) => {
                let input = self.inputs.get_retrieval_input()?;
                let queries = sample_queries(classes, self.job.max_queries);
                on_start();
                measure_time(|| {
                    let index = (entry.fit)(&parameters, input, step.seed)?;
                    simulate_feedback(&*index, (entry.feedback)(&parameters), classes, &queries)
                        .map(Output::Retrieval)
                })
            }
            Entry::TrueLabels => measure_time(|| {
                let labels = classes
                    .iter()
                    .map(|&class| (class != Classes::MISSING).then_some(class));
                Ok(Output::Clustering(Clustering::from_labels(labels)))
            }),
        };
        let output = output?;
        output
            .validate(self.inputs.data.dataset.observations.row_count())
            .map_err(Failure::failed)?;
        Ok((output, duration.as_secs_f64()))
    }

    fn classify(&self, step: &Step, output: &Output) -> Result<Vec<u32>, Failure> {
        let (Output::Clustering(clustering), Some(test)) = (output, self.test) else {
            unreachable!("only clusterings with test images have a network")
        };
        let parameters = step.parameters.to_parameters();
        let classifier = Classifier::deserialize(&parameters).map_err(Failure::failed)?;
        let (train, test) = (
            convert_to_grey(&self.inputs.data.dataset.observations)?,
            convert_to_grey(&test.dataset.observations)?,
        );
        Ok(classifier.recognise(&train, &clustering.labels, &test, step.seed)?)
    }
}

/// Returns the labelled rows, or a sample of `max_count` of them that is the same for all methods
/// and seeds.
fn sample_queries(classes: &[u32], max_count: usize) -> Vec<usize> {
    let labelled_rows: Vec<usize> = (0..classes.len())
        .filter(|&row| classes[row] != Classes::MISSING)
        .collect();
    let sample = rand::seq::index::sample(
        &mut Seed(0).random("queries"),
        labelled_rows.len(),
        max_count.min(labelled_rows.len()),
    );
    let mut queries: Vec<usize> = sample
        .into_iter()
        .map(|index| labelled_rows[index])
        .collect();
    queries.sort_unstable();
    queries
}
