//! Scores a cell's output. This is the only stage at which outputs meet the classes.

use std::collections::{HashMap, HashSet};

use super::cache::Cache;
use super::evaluator::catch_panic;
use super::input_builder::InputBuilder;
use super::job::{CellResult, Failure};
use super::metric_cache::MetricKeys;
use super::plan::PlannedDataset;
use crate::cluster::{self, Clustering};
use crate::data::Classes;
use crate::method::{Details, MethodError};
use crate::metrics::{
    AnyInput, ClusteringInput, DataSource, InputKind, NamedMetric, NoisePolicy, SearchInput,
    TestPredictions,
};
use crate::results::{CellId, NoiseAdjustment, Output, SIGNIFICANT_DIGITS, Status};
use crate::retrieval::Retrieved;
use crate::text;

/// The value of one metric on the whole data set, if `group` is empty, or on one class.
pub struct Measurement {
    pub group: Box<str>,
    /// The metric's index in [`Scorer::metrics`].
    pub metric: usize,
    /// A finite value, rounded as in `scores.csv`.
    pub value: Result<f64, Box<Failure>>,
}

impl Measurement {
    fn new(metrics: &[NamedMetric], metric: usize, value: Result<f64, Failure>) -> Self {
        let round_value = |value: f64| match value.is_finite() {
            true => Ok(text::round_to_significant_digits(value, SIGNIFICANT_DIGITS)),
            false => Err(Failure::failed(format!("{} is {value}", metrics[metric]))),
        };
        Self {
            group: Box::default(),
            metric,
            value: value.and_then(round_value).map_err(Box::new),
        }
    }

    pub fn get_value(&self) -> Option<f64> {
        self.value.as_ref().ok().copied()
    }

    /// Whether the cell or the metric failed or timed out.
    pub fn is_failure(&self) -> bool {
        self.value.as_ref().is_err_and(|it| it.status.is_failure())
    }
}

/// Scores the cells on one data set.
pub struct Scorer<'a> {
    pub metrics: &'a [NamedMetric],
    pub metric_keys: &'a MetricKeys,
    pub cache: Option<&'a Cache>,
    pub per_class: bool,
    pub noise_policy: NoisePolicy,
    pub loaded: &'a PlannedDataset,
    pub input_builder: &'a InputBuilder,
}

/// Calls `compute_value` for each of `metrics`, converting a panic to a failure.
pub fn measure_metrics(
    metrics: &[NamedMetric],
    compute_value: impl Fn(&NamedMetric) -> Result<f64, Failure>,
) -> Vec<Measurement> {
    let measure_metric =
        |(index, metric)| Measurement::new(metrics, index, catch_panic(|| compute_value(metric)));
    metrics.iter().enumerate().map(measure_metric).collect()
}

impl Scorer<'_> {
    /// Returns the scores on the whole data set, followed by those on each class.
    pub fn score(&self, answer: &CellResult) -> Vec<Measurement> {
        match &answer.output {
            Output::Clustering(clustering) => self.score_clustering(clustering, answer),
            Output::Retrieval(retrieved) => self
                .score_retrieval(retrieved)
                .unwrap_or_else(|failure| measure_metrics(self.metrics, |_| Err(failure.clone()))),
        }
    }

    /// Adjusts the `scores` of `answer`, if it is a clustering with noise rows. A score that the
    /// complete clustering lacks is removed, because dropping rows could otherwise win with it.
    pub fn adjust_for_noise(
        &self,
        cell: &CellId,
        answer: &CellResult,
        scores: &mut [Measurement],
    ) -> Option<NoiseAdjustment> {
        let Output::Clustering(clustering) = &answer.output else {
            return None;
        };
        let predictions = self.collect_test_predictions(answer);
        let input = self.build_input(clustering, predictions.as_ref());
        let mut failures = HashMap::new();
        let values = scores
            .iter()
            .filter_map(|it| Some((&self.metrics[it.metric], it.get_value()?)));
        let adjustment = NoiseAdjustment::compute(cell, &input, values, |metric, input| {
            let result = catch_panic(|| self.compute_metric(metric, input));
            let record = |failure| _ = failures.insert(metric.name.clone(), failure);
            result.map_err(record).ok()
        });
        for score in scores {
            let name = &self.metrics[score.metric].name;
            if let Some(Failure { status, reason }) = failures.remove(name) {
                let reason = format!("with the noise rows spread over the clusters, {reason}");
                score.value = Err(Failure { status, reason }.into());
            }
        }
        adjustment
    }

    fn compute_metric(
        &self,
        metric: &NamedMetric,
        input: &ClusteringInput<'_>,
    ) -> Result<f64, Failure> {
        let value = (self.metric_keys).get_or_compute(
            self.cache,
            metric,
            input,
            self.input_builder,
            &self.loaded.data.id,
        )?;
        value.ok_or_else(|| {
            let clusters: HashSet<_> = input.labels().iter().flatten().collect();
            let clusters = text::format_count(clusters.len(), "cluster");
            Failure::skipped(format!(
                "{metric} is undefined for {clusters} on these rows"
            ))
        })
    }

    fn get_classes(&self) -> Option<&Classes> {
        self.loaded.data.dataset.classes.as_ref()
    }

    fn build_input<'b>(
        &'b self,
        clustering: &'b Clustering,
        predictions: Option<&'b Result<TestPredictions, MethodError>>,
    ) -> ClusteringInput<'b> {
        let classes = self.get_classes().map(|classes| &classes.codes[..]);
        ClusteringInput::new(&clustering.labels, classes)
            .with_noise_policy(self.noise_policy)
            .with_data_source(self.input_builder)
            .with_test_predictions(predictions)
    }

    fn score_clustering(&self, clustering: &Clustering, answer: &CellResult) -> Vec<Measurement> {
        let predictions = self.collect_test_predictions(answer);
        let input = self.build_input(clustering, predictions.as_ref());
        measure_metrics(self.metrics, |metric| match metric.input_kind {
            InputKind::Details => score_details(metric, &clustering.details),
            _ => self.compute_metric(metric, &input),
        })
    }

    fn collect_test_predictions(
        &self,
        answer: &CellResult,
    ) -> Option<Result<TestPredictions, MethodError>> {
        let test_classes = self.loaded.test.as_ref()?.dataset.classes.as_ref()?;
        let clusters = answer.predicted.clone()?;
        // The two sets number their classes independently. A class that the training set lacks
        // gets an unused number, so it is never predicted.
        let train_names = self.get_classes().map_or(&[][..], |classes| &classes.names);
        let find_train_code = |name| {
            let index = train_names.iter().position(|train_name| train_name == name);
            index.unwrap_or(train_names.len()) as u32
        };
        let train_codes: Vec<u32> = test_classes.names.iter().map(find_train_code).collect();
        let to_train_code =
            |&code: &u32| *train_codes.get(code as usize).unwrap_or(&Classes::MISSING);
        let classes = test_classes.codes.iter().map(to_train_code).collect();
        Some(
            clusters
                .map(|clusters| TestPredictions { clusters, classes })
                .map_err(to_method_error),
        )
    }

    fn score_retrieval(&self, retrieved: &Retrieved) -> Result<Vec<Measurement>, Failure> {
        let Classes { codes, names } =
            (self.get_classes()).ok_or_else(|| Failure::skipped(ClusteringInput::NO_CLASSES))?;
        let mut class_sizes = vec![0; names.len()];
        for &class in codes.iter().filter(|&&class| class != Classes::MISSING) {
            class_sizes[class as usize] += 1;
        }
        let mut searches_by_class = vec![Vec::new(); names.len()];
        for (index, search) in retrieved.searches.iter().enumerate() {
            let class = codes[search.query as usize] as usize;
            let input = SearchInput {
                query: search.query,
                ranking: &search.ranking,
                marked: &search.marked,
                classes: codes,
                class_size: class_sizes[class],
            };
            searches_by_class[class].push((index, input));
        }

        let mut overall_totals = vec![QueryTotal::default(); self.metrics.len()];
        let mut class_scores = Vec::new();
        for (name, searches) in names.iter().zip(&searches_by_class) {
            for (index, metric) in self.metrics.iter().enumerate() {
                if metric.input_kind != InputKind::Search || searches.is_empty() {
                    continue;
                }
                let total = QueryTotal::compute(metric, retrieved, searches);
                class_scores.extend(self.per_class.then(|| Measurement {
                    group: name.as_str().into(),
                    ..Measurement::new(self.metrics, index, total.to_mean(metric))
                }));
                overall_totals[index].merge(total);
            }
        }
        let mut scores = Vec::new();
        for (index, (metric, total)) in self.metrics.iter().zip(overall_totals).enumerate() {
            let value = match metric.input_kind {
                InputKind::Details => catch_panic(|| score_details(metric, &retrieved.details)),
                _ => total.to_mean(metric),
            };
            scores.push(Measurement::new(self.metrics, index, value));
        }
        scores.extend(class_scores);
        Ok(scores)
    }
}

/// The sum of one metric over the queries for which it has a value.
#[derive(Clone, Default)]
struct QueryTotal {
    sum: f64,
    query_count: u32,
    /// The most severe error of any query.
    error: Option<Failure>,
}

impl QueryTotal {
    /// Each of `searches` has its index in `retrieved`, from which its ranking is restored.
    fn compute(
        metric: &NamedMetric,
        retrieved: &Retrieved,
        searches: &[(usize, SearchInput<'_>)],
    ) -> Self {
        let mut total = Self::default();
        for &(index, input) in searches {
            let ranking = &retrieved.restore_ranking(index, input.classes);
            let search = &SearchInput { ranking, ..input };
            let result = catch_panic(|| Ok(metric.compute(AnyInput::Search(search))?));
            let value = result.as_ref().ok().copied().flatten();
            total.merge(Self {
                sum: value.unwrap_or(0.0),
                query_count: value.is_some().into(),
                error: result.err(),
            });
            if total.get_failure().is_some() {
                break;
            }
        }
        total
    }

    fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.query_count += other.query_count;
        if self.get_failure().is_none() && other.error.is_some() {
            self.error = other.error;
        }
    }

    fn get_failure(&self) -> Option<&Failure> {
        self.error
            .as_ref()
            .filter(|error| error.status.is_failure())
    }

    fn to_mean(&self, metric: &NamedMetric) -> Result<f64, Failure> {
        if self.query_count > 0 && self.get_failure().is_none() {
            return Ok(self.sum / f64::from(self.query_count));
        }
        let undefined = || Failure::skipped(format!("{metric} is undefined for every query"));
        Err(self.error.clone().unwrap_or_else(undefined))
    }
}

fn score_details(metric: &NamedMetric, details: &Details) -> Result<f64, Failure> {
    let value = metric.compute(AnyInput::Details(details))?;
    value.ok_or_else(|| Failure::skipped(format!("{metric} is undefined for this method")))
}

impl DataSource for InputBuilder {
    fn get_input(&self) -> Result<&cluster::Input, MethodError> {
        self.get_clustering_input().map_err(to_method_error)
    }
}

fn to_method_error(failure: Failure) -> MethodError {
    match failure.status {
        Status::Skipped => MethodError::Unsuited(failure.reason),
        _ => MethodError::Failed(failure.reason),
    }
}
