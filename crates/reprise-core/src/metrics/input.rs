//! The inputs that metrics score.

use std::cell::OnceCell;

use super::{Contingency, NoisePolicy};
use crate::cluster::Input;
use crate::method::{Details, MethodError};

/// Provides the rows that were clustered. It is called only by metrics that read them.
pub trait DataSource {
    /// Returns the rows with their distance, as the method received them.
    fn get_input(&self) -> Result<&Input, MethodError>;
}

impl DataSource for Input {
    fn get_input(&self) -> Result<&Input, MethodError> {
        Ok(self)
    }
}

/// The output on a test set of a classifier that was trained on the clusters.
#[derive(Clone, Debug)]
pub struct TestPredictions {
    /// The predicted cluster of each test image.
    pub clusters: Vec<u32>,
    /// The class of each test image, numbered as in the training set.
    pub classes: Vec<u32>,
}

/// One clustering of a data set.
pub struct ClusteringInput<'a> {
    labels: &'a [Option<u32>],
    classes: Option<&'a [u32]>,
    data_source: Option<&'a dyn DataSource>,
    test_predictions: Option<&'a Result<TestPredictions, MethodError>>,
    noise_policy: NoisePolicy,
    contingency: OnceCell<Contingency>,
}

impl<'a> ClusteringInput<'a> {
    /// Creates an input of each row's cluster and, if they are known, each row's class.
    pub fn new(labels: &'a [Option<u32>], classes: Option<&'a [u32]>) -> Self {
        Self {
            labels,
            classes,
            data_source: None,
            test_predictions: None,
            noise_policy: NoisePolicy::default(),
            contingency: OnceCell::new(),
        }
    }

    /// Sets the source of [`Self::data`].
    pub fn with_data_source(mut self, data_source: &'a dyn DataSource) -> Self {
        self.data_source = Some(data_source);
        self
    }

    /// Sets the result of [`Self::test_predictions`].
    pub fn with_test_predictions(
        mut self,
        predictions: Option<&'a Result<TestPredictions, MethodError>>,
    ) -> Self {
        self.test_predictions = predictions;
        self
    }

    /// Sets how noise rows are scored.
    pub fn with_noise_policy(mut self, noise_policy: NoisePolicy) -> Self {
        self.noise_policy = noise_policy;
        self.contingency.take();
        self
    }

    /// Returns the same input with other `labels`.
    pub fn with_labels<'b>(&'b self, labels: &'b [Option<u32>]) -> ClusteringInput<'b> {
        ClusteringInput {
            data_source: self.data_source.map(|source| source as &dyn DataSource),
            test_predictions: self.test_predictions,
            noise_policy: self.noise_policy,
            ..ClusteringInput::new(labels, self.classes)
        }
    }

    /// Each row's cluster, or `None` for noise.
    pub fn labels(&self) -> &[Option<u32>] {
        self.labels
    }

    /// Returns the labels of the rows of [`Input::without_empty_rows`].
    pub(super) fn collect_usable_labels(&self) -> Result<Vec<Option<u32>>, MethodError> {
        let data = self.data()?;
        let rows = (0..data.without_empty_rows().rows()).map(|row| data.to_original_row(row));
        Ok(rows.map(|row| self.labels[row]).collect())
    }

    /// How noise rows are scored. [`Self::contingency`] applies it, and [`Self::labels`] does not.
    pub fn noise_policy(&self) -> NoisePolicy {
        self.noise_policy
    }

    /// Each row's class, or [`Levels::MISSING`](crate::table::Levels::MISSING).
    pub fn classes(&self) -> Result<&[u32], MethodError> {
        require(self.classes, Self::NO_CLASSES)
    }

    /// The reason for skipping a metric that needs classes on a data set without them.
    pub const NO_CLASSES: &'static str =
        "the data set has no classes; name their column with `label`";

    /// The contingency table of clusters and classes, which is built once for all metrics.
    pub fn contingency(&self) -> Result<&Contingency, MethodError> {
        let classes = self.classes()?;
        let build = || Contingency::new(self.labels, classes).with_noise_policy(self.noise_policy);
        Ok(self.contingency.get_or_init(build))
    }

    /// The rows with their distance, as the method received them.
    pub fn data(&self) -> Result<&Input, MethodError> {
        require(self.data_source, "the rows are not available")?.get_input()
    }

    /// The classifier's output, for metrics that set `needs_test_set`.
    pub fn test_predictions(&self) -> Result<&TestPredictions, MethodError> {
        let reason = "the data set has no `test` images of known class";
        let predictions = require(self.test_predictions, reason)?;
        predictions.as_ref().map_err(Clone::clone)
    }

    /// Returns the fraction of rows that are noise.
    pub fn compute_noise_fraction(&self) -> f64 {
        let noise_count = self.labels.iter().filter(|label| label.is_none()).count();
        noise_count as f64 / self.labels.len() as f64
    }

    /// Returns the labels with the noise rows distributed over the clusters, in proportion to the
    /// cluster sizes and evenly within each class. Without any cluster, all rows form one.
    ///
    /// This is a complete clustering that carries no more information than the original, so a
    /// score that it does not reach is due to dropping rows.
    pub fn distribute_noise(&self) -> Vec<Option<u32>> {
        // Multiples of the golden ratio are evenly spread modulo 1, in every contiguous run.
        const GOLDEN_RATIO_FRACTION: f64 = 0.618_033_988_749_894_9;
        let mut pool: Vec<u32> = self.labels.iter().flatten().copied().collect();
        pool.sort_unstable();
        let mut labels = self.labels.to_vec();
        let mut noise_rows = Vec::from_iter((0..labels.len()).filter(|&row| labels[row].is_none()));
        noise_rows.sort_by_key(|&row| self.classes.map(|classes| classes[row]));
        for (index, row) in noise_rows.into_iter().enumerate() {
            let quantile = ((index as f64 + 0.5) * GOLDEN_RATIO_FRACTION).fract();
            let cluster = pool.get((quantile * pool.len() as f64) as usize);
            labels[row] = Some(cluster.copied().unwrap_or(0));
        }
        labels
    }
}

fn require<T>(value: Option<T>, reason: &str) -> Result<T, MethodError> {
    value.ok_or_else(|| MethodError::Unsuited(reason.into()))
}

/// The result of one query. A retrieval score is the mean over the queries that have a value.
#[derive(Clone, Copy, Debug)]
pub struct SearchInput<'a> {
    /// The query's row.
    pub query: u32,
    /// The rows of the final ranking, best first. If queries × rows exceeds 16 million, an unseen row
    /// after rank 1000 may be replaced by another of equal relevance.
    pub ranking: &'a [u32],
    /// The rows that the simulated user marked.
    pub marked: &'a [u32],
    /// Each row's class.
    pub classes: &'a [u32],
    /// The number of rows in the query's class, the query included.
    pub class_size: usize,
}

impl SearchInput<'_> {
    /// Returns whether `row` has the query's class.
    pub fn is_relevant(&self, row: u32) -> bool {
        self.classes[row as usize] == self.classes[self.query as usize]
    }

    /// Returns whether each row of `ranking` is relevant.
    pub fn iter_relevance(&self) -> impl Iterator<Item = bool> {
        self.ranking.iter().map(|&row| self.is_relevant(row))
    }
}

/// The variants of [`AnyInput`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// [`ClusteringInput`].
    Clustering,
    /// [`SearchInput`].
    Search,
    /// [`Details`], which methods of either task report.
    Details,
}

/// A reference to the input of any metric.
#[derive(Clone, Copy)]
pub enum AnyInput<'r, 'a> {
    /// One clustering.
    Clustering(&'r ClusteringInput<'a>),
    /// One query's result.
    Search(&'r SearchInput<'a>),
    /// The values that a method reports.
    Details(&'r Details),
}

/// A type that can be a [`Metric::Input`](super::Metric::Input).
pub trait MetricInput<'a> {
    /// The variant of [`AnyInput`] that holds this type.
    const KIND: InputKind;

    /// Returns the content of `input` if it is of this type.
    fn downcast<'r>(input: AnyInput<'r, 'a>) -> Option<&'r Self>;
}

macro_rules! impl_metric_input {
    ($variant:ident, $input:ty) => {
        impl<'a> MetricInput<'a> for $input {
            const KIND: InputKind = InputKind::$variant;

            fn downcast<'r>(input: AnyInput<'r, 'a>) -> Option<&'r Self> {
                match input {
                    AnyInput::$variant(input) => Some(input),
                    _ => None,
                }
            }
        }
    };
}

impl_metric_input!(Clustering, ClusteringInput<'a>);
impl_metric_input!(Search, SearchInput<'a>);
impl_metric_input!(Details, Details);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_distributed_by_cluster_size_within_each_class() {
        let labels = [&[Some(7); 3][..], &[Some(2)], &[None; 400]].concat();
        let classes = Vec::from_iter((0..404).map(|row| row % 2));
        let distributed = ClusteringInput::new(&labels, Some(&classes)).distribute_noise();
        assert_eq!(distributed[..4], labels[..4]);
        for class in 0..2 {
            let class_labels = distributed[4 + class..].iter().step_by(2);
            let count = class_labels.filter(|&&label| label == Some(7)).count();
            assert!(count.abs_diff(150) <= 2, "{count}");
        }
        assert_eq!(
            ClusteringInput::new(&[None; 2], None).distribute_noise(),
            [Some(0); 2]
        );
    }
}
