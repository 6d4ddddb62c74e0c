//! Expectation–maximisation for a mixture of Gaussians and multinomials, with a temperature λ.
//!
//! An iteration is one pass over the rows, and takes O(k(np² + p³ + nq)) time for p numeric and q
//! categorical attributes. Memberships are not stored.

// Loops use indices because an iterator adapter that is not inlined prevents vectorisation.
#![allow(clippy::needless_range_loop)]

mod component;

use pulp::Arch;
use rayon::prelude::*;

use super::encode::Encoded;
use super::model::Rule;
use super::prototypes::{ClusterTotals, LANES};
use crate::linalg::apply_negative_expm1;
use crate::method::{MethodError, memory};
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;
use component::{Component, Moments};

/// The maximum number of parallel tasks, each with its own sums. The tasks do not depend on the
/// thread count, so neither does the result.
const MAX_TASKS: usize = 8;
const MIN_TILES_PER_TASK: usize = 32;

/// A value for each row of a tile.
type Lanes = [f64; LANES];

/// Up to [`LANES`] rows, with their numeric attributes in column-major order.
struct Tile<'a> {
    rows: &'a [usize],
    columns: Vec<Lanes>,
}

/// The data and the size of a mixture.
pub(super) struct Mixture<'a> {
    data: &'a Encoded,
    k: usize,
    /// The divisor of each log-density. With 1, the algorithm is standard EM.
    lambda: f64,
}

/// The result of one start.
#[derive(Clone, Debug)]
pub(super) struct MixtureFit {
    /// Each row's cluster of maximum membership.
    pub labels: Vec<u32>,
    /// The objective after each iteration. With λ = 1 it is the negative log-likelihood.
    pub objectives: Vec<f64>,
    /// The components that gave `labels`.
    components: Vec<Component>,
}

impl MixtureFit {
    /// Returns the rule of the most likely component, for data that were divided by `units`.
    pub fn to_rule(&self, units: &[f64]) -> Rule {
        Rule::BestComponent(
            self.components
                .iter()
                .map(|it| it.to_model(units))
                .collect(),
        )
    }

    /// Returns the final objective.
    pub fn get_objective(&self) -> f64 {
        self.objectives[self.objectives.len() - 1]
    }
}

impl<'a> Mixture<'a> {
    /// Fails if the parameters and sums of `k` components do not fit in memory.
    pub fn new(data: &'a Encoded, k: usize, lambda: f64) -> Result<Self, MethodError> {
        let size = data.numbers.columns().pow(2) + data.level_count();
        let task_count = MAX_TASKS.min(data.rows().div_ceil(LANES * MIN_TILES_PER_TASK));
        memory::require::<f64>(k * (task_count + 2), size, "the covariance matrices")?;
        Ok(Self { data, k, lambda })
    }

    /// Iterates from the hard labels `start` until `should_stop` accepts the objectives so far.
    pub fn fit_from_labels(
        &self,
        start: &[u32],
        should_stop: impl Fn(&[f64]) -> bool,
    ) -> MixtureFit {
        // In this order, most components have no weight in a given tile and are skipped.
        let mut order: Vec<usize> = (0..start.len()).collect();
        order.sort_by_key(|&row| start[row]);
        let tiles: Vec<Tile> = (order.chunks(LANES).map(|rows| self.build_tile(rows))).collect();
        let mut tile_labels = vec![[0; LANES]; tiles.len()];
        for (label, &row) in tile_labels.as_flattened_mut().iter_mut().zip(&order) {
            *label = start[row];
        }
        let totals = ClusterTotals::from_labels(self.data, start, self.k);
        let compute_mean = |cluster: usize| {
            let sums = totals.sums.row(cluster).iter();
            Vec::from_iter(sums.map(|sum| sum / totals.sizes[cluster].max(1.0)))
        };
        let create_moments = |mean| Moments::new(mean, self.data.level_count());
        let origins: Vec<Moments> = (0..self.k).map(compute_mean).map(create_moments).collect();
        let (mut moments, _) = self.run_pass(&tiles, &mut tile_labels, None, &origins);
        let (mut objectives, mut components) = (Vec::new(), Vec::new());
        while !should_stop(&objectives) {
            let fit_component = |moments| Component::new(moments, self.data, self.lambda);
            components = moments.par_iter().map(fit_component).collect();
            let means = components
                .iter()
                .map(|component: &Component| component.mean.clone());
            let origins: Vec<Moments> = means.map(create_moments).collect();
            let log_evidence;
            (moments, log_evidence) =
                self.run_pass(&tiles, &mut tile_labels, Some(&components), &origins);
            objectives.push(-self.lambda * log_evidence);
        }
        let mut labels = vec![0; start.len()];
        for (&label, &row) in tile_labels.as_flattened().iter().zip(&order) {
            labels[row] = label;
        }
        MixtureFit {
            labels,
            objectives,
            components,
        }
    }

    /// Copies the numeric attributes of `rows`. Unused lanes repeat the last row.
    fn build_tile<'r>(&self, rows: &'r [usize]) -> Tile<'r> {
        let mut columns = vec![[0.0; LANES]; self.data.numbers.columns()];
        for lane in 0..LANES {
            let numbers = self.data.numbers.row(rows[lane.min(rows.len() - 1)]);
            for (column, &number) in columns.iter_mut().zip(numbers) {
                column[lane] = number;
            }
        }
        Tile { rows, columns }
    }

    /// Adds every row to copies of the empty moments `origins`, and returns them with the total
    /// log-evidence. Memberships come from `components`, which also update `labels`, or without
    /// them from `labels`.
    fn run_pass(
        &self,
        tiles: &[Tile],
        labels: &mut [[u32; LANES]],
        components: Option<&[Component]>,
        origins: &[Moments],
    ) -> (Vec<Moments>, f64) {
        let (task_size, arch) = (tiles.len().div_ceil(MAX_TASKS), Arch::new());
        let task_size = task_size.max(MIN_TILES_PER_TASK);
        let run_task = |(tiles, labels): (&[Tile], &mut [[u32; LANES]])| {
            let (mut moments, mut log_evidence) = (origins.to_vec(), 0.0);
            let mut memberships = vec![[0.0; LANES]; self.k];
            let mut offsets = vec![[0.0; LANES]; self.data.numbers.columns()];
            for (tile, labels) in tiles.iter().zip(labels) {
                check_cancellation();
                run_vectorised(
                    arch,
                    #[inline(always)]
                    || {
                        if let Some(components) = components {
                            for (component, out) in components.iter().zip(&mut memberships) {
                                *out = component.compute_scores(self.data, tile, &mut offsets);
                            }
                            let evidence = apply_softmax(&mut memberships, labels);
                            log_evidence += evidence[..tile.rows.len()].iter().sum::<f64>();
                        } else {
                            memberships.fill([0.0; LANES]);
                            for lane in 0..LANES {
                                memberships[labels[lane] as usize][lane] = 1.0;
                            }
                        }
                        for (moments, weights) in moments.iter_mut().zip(&mut memberships) {
                            weights[tile.rows.len()..].fill(0.0);
                            moments.add_tile(self.data, tile, weights, &mut offsets);
                        }
                    },
                );
            }
            (moments, log_evidence)
        };
        let tasks = (tiles.par_chunks(task_size)).zip(labels.par_chunks_mut(task_size));
        let results: Vec<_> = tasks.map(run_task).collect();
        let total = results.into_iter().reduce(|mut total, part| {
            (total.0.iter_mut().zip(&part.0)).for_each(|(total, part)| total.add_moments(part));
            (total.0, total.1 + part.1)
        });
        total.expect("there is at least one row")
    }
}

/// Replaces each lane's log-weights in `scores` with probabilities, writes the first most probable
/// component to `labels`, and returns each lane's log-sum-exp.
#[inline(always)]
fn apply_softmax(scores: &mut [Lanes], labels: &mut [u32; LANES]) -> Lanes {
    let (mut maxima, mut totals) = ([f64::NEG_INFINITY; LANES], [0.0; LANES]);
    for (component, scores) in scores.iter().enumerate() {
        for lane in 0..LANES {
            let is_greater = scores[lane] > maxima[lane];
            maxima[lane] = if is_greater {
                scores[lane]
            } else {
                maxima[lane]
            };
            labels[lane] = if is_greater {
                component as u32
            } else {
                labels[lane]
            };
        }
    }
    for scores in scores.iter_mut() {
        for lane in 0..LANES {
            scores[lane] = maxima[lane] - scores[lane];
        }
    }
    apply_negative_expm1(scores.as_flattened_mut());
    for scores in scores.iter() {
        for lane in 0..LANES {
            totals[lane] += scores[lane] + 1.0;
        }
    }
    let inverse_totals = totals.map(f64::recip);
    for scores in scores.iter_mut() {
        for lane in 0..LANES {
            scores[lane] = (scores[lane] + 1.0) * inverse_totals[lane];
        }
    }
    std::array::from_fn(|lane| maxima[lane] + libm::log(totals[lane]))
}
