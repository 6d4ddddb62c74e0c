//! Partitioning around medoids: the k rows that minimise the total distance to the other rows.
//!
//! The default is Kaufman and Rousseeuw's BUILD and SWAP with the tie rules of R's `cluster::pam`.
//! It needs the n × n distances, and O(n²/k) time for each of about k swaps.

mod assignment;
mod eager;
mod line;
mod search;

use std::ops::RangeInclusive;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::distance::mean_silhouette;
use crate::distance::{Dense, Distance, Minkowski, Norm};
use crate::matrix::Matrix;
use crate::method::{Curve, Details, Info, Method, MethodError, Seed, memory};
use crate::partition::renumber_labels;
use crate::progress::{Step, check_cancellation};
use assignment::Assignment;
use line::{Line, LineSearch};
use search::SwapSearch;

/// The parameters of PAM.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pam {
    /// The number of clusters. Default: the one with the highest mean silhouette.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// Without `k`, every k from 2 to this value is evaluated.
    #[schemars(range(min = 2, max = 1000))]
    pub max_k: usize,
    /// The search algorithm for the medoids.
    pub algorithm: Algorithm,
    /// The number of `fasterpam` runs from different random medoids; the lowest-loss run is
    /// returned.
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

/// A search algorithm for medoids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    /// Greedy initialisation, then the best swap at each step, as in R's `cluster::pam`.
    Pam,
    /// Random initialisation, then each improving swap immediately (Schubert and Rousseeuw 2021).
    FasterPam,
}

impl Default for Pam {
    fn default() -> Self {
        Self {
            k: None,
            max_k: 25,
            algorithm: Algorithm::Pam,
            starts: 1,
        }
    }
}

impl Method for Pam {
    const INFO: Info = Info {
        name: "pam",
        summary: "Least total distance to k central rows; without k, the widest silhouette decides",
        source: "Kaufman and Rousseeuw 1990; Schubert and Rousseeuw 2021",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        match self.starts > 1 && !self.is_random() {
            true => {
                Err("`starts` needs `algorithm = \"fasterpam\"`; `algorithm = \"pam\"` is deterministic".into())
            }
            false => Ok(()),
        }
    }

    fn is_random(&self) -> bool {
        self.algorithm == Algorithm::FasterPam
    }
}

impl Clusterer for Pam {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        require_distinct_rows(input, self.k.unwrap_or(1))?;
        let row_count = input.rows();
        let medoid_count = self.k.unwrap_or(self.max_k.min(row_count).pow(2) / 2);
        memory::require::<f32>(row_count, 2 * medoid_count, "the table of swap costs")?;
        let distances =
            (input.stages).get("dense", || Dense::from_distance(&*input.distance()?))?;
        let (fit, details) = self.partition(&distances, seed);
        let clustering = Clustering {
            centres: fit.medoids,
            details,
            ..Clustering::from_labels(fit.labels)
        };
        Ok(clustering.with_value("loss", fit.loss))
    }
}

impl Pam {
    /// Returns the partition and, if `k` is unset, the curves `silhouette` and `loss` against k.
    ///
    /// If no k gives a positive silhouette, as with two rows or identical ones, there is one cluster.
    pub fn partition(&self, distances: &Dense, seed: Seed) -> (Medoids, Details) {
        let (row_count, step) = (distances.rows(), self.start_step(distances.rows()));
        let run_faster_pam = |k: usize| {
            let run_start = |start: usize| faster_pam(distances, k, seed.derive(start));
            let select_better =
                |best: Medoids, fit: Medoids| if fit.loss < best.loss { fit } else { best };
            let fit = (1..self.starts)
                .map(run_start)
                .fold(run_start(0), select_better);
            step.advance(1);
            fit
        };
        let fits = match self.algorithm {
            Algorithm::Pam => {
                let search = SwapSearch::new(Assignment::new(distances, []));
                run_pam(search, self.list_k(row_count), &step)
            }
            Algorithm::FasterPam => {
                let k_values = Vec::from_iter(self.list_k(row_count));
                k_values
                    .into_par_iter()
                    .with_max_len(1)
                    .map(run_faster_pam)
                    .collect()
            }
        };
        let compute_silhouette = |labels: &[u32]| {
            let labels: Vec<_> = labels.iter().copied().map(Some).collect();
            mean_silhouette(distances, &labels).unwrap_or(0.0)
        };
        self.select_fit(fits, &compute_silhouette, &|| pam(distances, 1))
    }

    /// Like [`Self::partition`], on the Euclidean distances between `points`. With one column,
    /// `algorithm = "pam"` stores no distances.
    pub fn partition_points(
        &self,
        points: &Matrix,
        seed: Seed,
    ) -> Result<(Medoids, Details), MethodError> {
        let row_count = points.rows();
        if points.columns() != 1 || self.algorithm != Algorithm::Pam {
            let distances = Dense::from_distance(&Minkowski::new(points, Norm::L2))?;
            return Ok(self.partition(&distances, seed));
        }
        let k_values = self.list_k(row_count);
        memory::require::<f64>(row_count, k_values.clone().sum(), "the table of swap costs")?;
        let (line, step) = (Line::new(points), self.start_step(row_count));
        let fits = run_pam(LineSearch::new(&line), k_values, &step);
        let fit_one_cluster = || run_pam(LineSearch::new(&line), 1..=1, &step).remove(0);
        Ok(self.select_fit(
            fits,
            &|labels| line.compute_silhouette(labels),
            &fit_one_cluster,
        ))
    }

    /// Returns the numbers of clusters to evaluate.
    fn list_k(&self, row_count: usize) -> RangeInclusive<usize> {
        match self.k.map(|k| k.max(1).min(row_count)) {
            Some(k) => k..=k,
            None => 2..=self.max_k.min(row_count.saturating_sub(1)),
        }
    }

    /// Starts a step with one unit for each number of clusters.
    fn start_step(&self, row_count: usize) -> Step {
        Step::new(
            "medoids",
            self.k.is_none().then(|| self.list_k(row_count).count()),
        )
    }

    /// Returns the fit for `k` or, if that is unset, the one with the highest mean silhouette.
    fn select_fit(
        &self,
        mut fits: Vec<Medoids>,
        compute_silhouette: &(dyn Fn(&[u32]) -> f64 + Sync),
        fit_one_cluster: &dyn Fn() -> Medoids,
    ) -> (Medoids, Details) {
        if self.k.is_some() {
            return (fits.remove(0), Details::default());
        }
        // Further medoids could only split identical rows.
        let first_zero_loss = fits.iter().position(|fit| fit.loss == 0.0);
        fits.truncate(first_zero_loss.map_or(fits.len(), |index| index + 1));
        let silhouettes: Vec<f64> = fits
            .par_iter()
            .map(|fit| compute_silhouette(&fit.labels))
            .collect();
        let losses: Vec<f64> = fits.iter().map(|fit| fit.loss).collect();
        let mut details = Details::default();
        for (name, values) in [("silhouette", &silhouettes), ("loss", &losses)] {
            let k_values = fits.iter().map(|fit| fit.medoids.len() as f64);
            let (axis, points) = ("k".into(), k_values.zip(values.iter().copied()).collect());
            details.curves.insert(name.into(), Curve { axis, points });
        }
        let positive_fits = fits
            .into_iter()
            .zip(silhouettes)
            .filter(|&(_, silhouette)| silhouette > 0.0);
        let best = positive_fits.min_by(|a, b| b.1.total_cmp(&a.1));
        (best.map_or_else(fit_one_cluster, |(fit, _)| fit), details)
    }
}

/// A partition around medoids.
#[derive(Clone, Debug, PartialEq)]
pub struct Medoids {
    /// The row at the centre of each cluster.
    pub medoids: Vec<usize>,
    /// Each row's cluster.
    pub labels: Vec<u32>,
    /// The mean distance of rows to their medoid.
    pub loss: f64,
}

impl Medoids {
    /// Labels the rows as R does: ties go to the lowest-numbered of `medoids`, and clusters are
    /// numbered by their first rows.
    fn from_rows(distance: &dyn Distance, mut medoids: Vec<usize>) -> Self {
        let row_count = distance.rows();
        medoids.sort_unstable();
        let (mut slots, mut minima) = (vec![0; row_count], vec![f32::INFINITY; row_count]);
        let mut distances = vec![0.0; row_count];
        for (slot, &medoid) in (0..).zip(&medoids) {
            distance.fill(medoid, 0..row_count, &mut distances);
            for row in 0..row_count {
                if distances[row] < minima[row] || row == medoid {
                    (slots[row], minima[row]) = (slot, distances[row]);
                }
            }
        }
        let labels = renumber_labels(&slots);
        medoids.sort_unstable_by_key(|&row| labels[row]);
        let loss = minima.into_iter().map(f64::from).sum::<f64>() / row_count.max(1) as f64;
        Self {
            medoids,
            labels,
            loss,
        }
    }
}

/// Runs PAM with `k` clamped to between 1 and the row count.
///
/// ```
/// use reprise_core::cluster::pam::pam;
/// use reprise_core::distance::{Dense, Minkowski, Norm};
/// use reprise_core::matrix::Matrix;
///
/// let points = Matrix::from_rows(&[[0.0], [1.0], [2.0], [10.0], [11.0], [15.0]]);
/// let distances = Dense::from_distance(&Minkowski::new(&points, Norm::L2)).unwrap();
/// assert_eq!(pam(&distances, 2).medoids, [1, 4]);
/// ```
pub fn pam(distances: &Dense, k: usize) -> Medoids {
    let parameters = Pam {
        k: Some(k),
        ..Pam::default()
    };
    parameters.partition(distances, Seed(0)).0
}

/// Runs FasterPAM with `k` clamped to between 1 and the row count.
pub fn faster_pam(distances: &Dense, k: usize, seed: Seed) -> Medoids {
    let row_count = distances.rows();
    let initial_medoids = rand::seq::index::sample(
        &mut seed.random("medoids"),
        row_count,
        k.max(1).min(row_count),
    );
    eager::run_eager_swaps(Assignment::new(distances, initial_medoids))
}

/// The steps of PAM, with the tie rules of R.
trait Search: Clone + Send {
    /// Returns the total distance of rows to their medoids.
    fn compute_loss(&self) -> f64;

    /// Runs one BUILD step: adds the row that minimises the loss, the last on ties.
    fn add_best_medoid(&mut self);

    /// Runs one SWAP step: applies the best swap, the first on ties. Returns whether the loss
    /// decreased.
    fn apply_best_swap(&mut self) -> bool;

    /// Labels the rows.
    fn finish(self) -> Medoids;
}

/// Runs PAM from the empty `search` for each of `k_values`. Each BUILD result is the prefix of the
/// next, and a range of several values ends where its loss reaches 0.
fn run_pam<S: Search>(mut search: S, k_values: RangeInclusive<usize>, step: &Step) -> Vec<Medoids> {
    let add_medoid = |search: &mut S| {
        check_cancellation();
        search.add_best_medoid();
    };
    (1..*k_values.start()).for_each(|_| add_medoid(&mut search));
    let (mut starts, stops_at_zero_loss) = (Vec::new(), k_values.start() < k_values.end());
    for _ in k_values {
        if stops_at_zero_loss && search.compute_loss() == 0.0 {
            break;
        }
        add_medoid(&mut search);
        starts.push(search.clone());
    }
    drop(search);
    let run_swaps = |mut search: S| {
        while search.apply_best_swap() {
            check_cancellation();
        }
        step.advance(1);
        search.finish()
    };
    starts
        .into_par_iter()
        .with_max_len(1)
        .map(run_swaps)
        .collect()
}

/// Returns the largest loss that equals the minimum of `losses` up to the rounding of the
/// distances of `row_count` rows.
fn compute_tie_threshold(losses: &[f64], row_count: usize) -> f64 {
    let min_loss = losses.iter().copied().fold(f64::INFINITY, f64::min);
    min_loss + min_loss.abs() * f64::from(f32::EPSILON) / (row_count as f64).sqrt()
}
