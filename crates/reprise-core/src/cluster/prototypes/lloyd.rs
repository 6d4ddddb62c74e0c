//! Lloyd's algorithm for k-means and k-prototypes: alternate assignment and update steps.
//!
//! Both costs are squared Euclidean distances in one-hot space, so Hamerly's (2010) bounds can
//! skip the rows whose nearest prototype cannot have changed.

use rayon::prelude::*;

use super::{
    Bounds, ClusterTotals, Encoded, PrototypeIndex, Prototypes, ROWS_PER_TASK, Targets,
    find_argmin, run_best_start, seed_k_means_plus_plus, squared_distance,
};
use crate::matrix::Matrix;
use crate::method::{Random, Seed};
use crate::progress::check_cancellation;

/// How a prototype summarises its cluster's categorical attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CategoricalModel {
    /// Level frequencies: k-means on the one-hot table, where a mismatch costs 1.
    Frequencies,
    /// The most frequent level, the first on ties: k-prototypes.
    Modes {
        /// The cost of a mismatch.
        gamma: f64,
    },
}

impl CategoricalModel {
    /// Returns the cost of one mismatched category between two rows.
    pub fn mismatch_cost(self) -> f64 {
        match self {
            Self::Frequencies => 1.0,
            Self::Modes { gamma } => gamma,
        }
    }

    /// Computes the cost that each level adds to a row's distance from each prototype.
    pub fn compute_level_costs(self, data: &Encoded, prototypes: &Prototypes) -> Matrix {
        let mut costs = prototypes.frequencies.clone();
        for cluster in 0..costs.rows() {
            for levels in &data.attributes {
                let frequencies = &mut costs.row_mut(cluster)[levels.clone()];
                let norm: f64 = frequencies
                    .iter()
                    .map(|frequency| frequency * frequency)
                    .sum();
                for frequency in frequencies {
                    *frequency = self.mismatch_cost() * ((1.0 + norm) / 2.0 - *frequency).max(0.0);
                }
            }
        }
        costs
    }

    /// Sets each prototype to the minimiser of its cluster's cost.
    pub fn update(self, data: &Encoded, totals: &ClusterTotals, prototypes: &mut Prototypes) {
        totals.update(prototypes);
        if self == Self::Frequencies {
            return;
        }
        for cluster in 0..prototypes.count() {
            for levels in &data.attributes {
                let frequencies = &mut prototypes.frequencies.row_mut(cluster)[levels.clone()];
                let mode = find_argmin(frequencies.iter().map(|frequency| -frequency));
                frequencies.fill(0.0);
                frequencies[mode] = 1.0;
            }
        }
    }

    /// Computes the unsquared distance between prototype `a` of `from` and prototype `b` of `to`.
    fn compute_separation(self, from: &Prototypes, a: usize, to: &Prototypes, b: usize) -> f64 {
        let numeric = squared_distance(from.means.row(a), to.means.row(b));
        let categorical = squared_distance(from.frequencies.row(a), to.frequencies.row(b));
        (numeric + self.mismatch_cost() / 2.0 * categorical).sqrt()
    }
}

/// Clusters with their prototypes.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// Each row's cluster.
    pub labels: Vec<u32>,
    /// Each cluster's prototype.
    pub prototypes: Prototypes,
    /// The total distance of the rows from their prototypes.
    pub cost: f64,
}

/// The parameters of Lloyd's algorithm.
#[derive(Clone, Copy, Debug)]
pub struct Lloyd {
    /// How categorical attributes are summarised, and the cost of a mismatch.
    pub categories: CategoricalModel,
    /// The maximum number of update steps.
    pub iterations: usize,
    /// Iteration also stops when the sum of the prototypes' squared shifts is at most this.
    pub tolerance: f64,
}

const UNKNOWN_BOUNDS: Bounds = Bounds {
    own: f64::INFINITY,
    others: 0.0,
};

/// How far one update step loosens the bounds of a cluster's rows.
struct Drift {
    own: f64,
    others: f64,
    /// No other prototype is nearer to a row within this distance.
    safe_radius: f64,
}

impl Lloyd {
    /// Returns the lowest-cost result of `starts` runs, each with its own k-means++ seeding.
    pub fn run_best_of(&self, data: &Encoded, k: usize, starts: usize, seed: Seed) -> Partition {
        let run_start = |random: &mut Random| {
            let rows = seed_k_means_plus_plus(data, self.categories, k, random);
            self.run_from_rows(data, &rows)
        };
        run_best_start(starts, seed, run_start, |partition| partition.cost)
    }

    /// Calls [`Self::run`] with a prototype at each of `rows`.
    pub fn run_from_rows(&self, data: &Encoded, rows: &[usize]) -> Partition {
        self.run(data, Prototypes::from_rows(data, rows))
    }

    /// Iterates from `prototypes` until no row changes cluster, or a limit is reached.
    pub fn run(&self, data: &Encoded, mut prototypes: Prototypes) -> Partition {
        let mut level_costs = self.categories.compute_level_costs(data, &prototypes);
        let targets = Targets {
            means: &prototypes.means,
            level_costs: &level_costs,
        };
        let (mut labels, mut bounds) = assign_rows(data, targets);
        let mut totals = ClusterTotals::from_labels(data, &labels, prototypes.count());
        for _ in 0..self.iterations {
            check_cancellation();
            let previous = prototypes.clone();
            let targets = Targets {
                means: &previous.means,
                level_costs: &level_costs,
            };
            let compute_distance = |row, cluster| targets.compute_distance(data, row, cluster);
            for row in totals.fill_empty_clusters(data, &mut labels, compute_distance) {
                bounds[row] = UNKNOWN_BOUNDS;
            }
            self.categories.update(data, &totals, &mut prototypes);
            level_costs = self.categories.compute_level_costs(data, &prototypes);
            let drifts = self.compute_drifts(&previous, &prototypes, data.rows());
            let targets = Targets {
                means: &prototypes.means,
                level_costs: &level_costs,
            };
            let moves = reassign_rows(data, targets, &drifts, &labels, &mut bounds);
            for &(row, cluster) in &moves {
                totals.transfer_row(data, row, &mut labels[row], cluster);
            }
            let total_squared_shift: f64 = drifts.iter().map(|drift| drift.own * drift.own).sum();
            if moves.is_empty()
                || (total_squared_shift <= self.tolerance && !totals.sizes.contains(&0.0))
            {
                break;
            }
        }
        let targets = Targets {
            means: &prototypes.means,
            level_costs: &level_costs,
        };
        let cost = compute_cost(data, targets, &labels);
        Partition {
            labels,
            prototypes,
            cost,
        }
    }

    fn compute_drifts(
        &self,
        previous: &Prototypes,
        current: &Prototypes,
        rows: usize,
    ) -> Vec<Drift> {
        let k = current.count();
        let moves: Vec<f64> = (0..k)
            .map(|c| self.categories.compute_separation(previous, c, current, c))
            .collect();
        let farthest = find_argmin(moves.iter().map(|distance| -distance));
        let list_others = |cluster| (0..k).filter(move |&other| other != cluster);
        let second_largest_shift = list_others(farthest)
            .map(|other| moves[other])
            .fold(0.0, f64::max);
        // Pairwise prototype distances are computed only if they cost less than the scans they
        // avoid.
        let should_compute_separations = k
            * (current.means.columns() + current.frequencies.columns())
            <= rows * (current.means.columns() + 1) / 16;
        let compute_drift = |cluster| {
            let separations = list_others(cluster).map(|other| {
                self.categories
                    .compute_separation(current, cluster, current, other)
            });
            Drift {
                own: moves[cluster],
                others: if cluster == farthest {
                    second_largest_shift
                } else {
                    moves[farthest]
                },
                safe_radius: if should_compute_separations {
                    separations.fold(f64::INFINITY, f64::min) / 2.0
                } else {
                    0.0
                },
            }
        };
        (0..k).map(compute_drift).collect()
    }
}

/// Returns each row's nearest prototype and its distance bounds.
fn assign_rows(data: &Encoded, targets: Targets) -> (Vec<u32>, Vec<Bounds>) {
    let prototype_index = PrototypeIndex::new(data, targets);
    let (mut labels, mut bounds) = (vec![0; data.rows()], vec![UNKNOWN_BOUNDS; data.rows()]);
    let tasks = labels.par_chunks_mut(ROWS_PER_TASK).enumerate();
    (tasks.zip(bounds.par_chunks_mut(ROWS_PER_TASK))).for_each(|((task, labels), bounds)| {
        let rows: Vec<usize> = (task * ROWS_PER_TASK..).take(labels.len()).collect();
        for (index, nearest) in prototype_index.find_nearest(&rows).into_iter().enumerate() {
            (labels[index], bounds[index]) = nearest;
        }
    });
    (labels, bounds)
}

/// Loosens `bounds` by `drifts`, rescans the rows whose bounds overlap, and returns each row that
/// changes cluster with its new cluster.
fn reassign_rows(
    data: &Encoded,
    targets: Targets,
    drifts: &[Drift],
    labels: &[u32],
    bounds: &mut [Bounds],
) -> Vec<(usize, u32)> {
    let prototype_index = PrototypeIndex::new(data, targets);
    let tasks = bounds
        .par_chunks_mut(ROWS_PER_TASK)
        .zip(labels.par_chunks(ROWS_PER_TASK));
    let process_chunk = |(task, (bounds, labels)): (usize, (&mut [Bounds], &[u32]))| {
        let first_row = task * ROWS_PER_TASK;
        let mut candidate_rows = Vec::with_capacity(labels.len());
        let blocks = bounds
            .chunks_mut(u64::BITS as usize)
            .zip(labels.chunks(u64::BITS as usize));
        for (block, (bounds, labels)) in blocks.enumerate() {
            // A bit mask avoids both a mispredicted branch and a store to a data-dependent address.
            let mut mask = 0_u64;
            for (bounds, &label) in bounds.iter_mut().zip(labels).rev() {
                let drift = &drifts[label as usize];
                let (own, others) = (bounds.own + drift.own, bounds.others - drift.others);
                *bounds = Bounds { own, others };
                mask = mask << 1 | u64::from((own >= others) & (own >= drift.safe_radius));
            }
            while mask != 0 {
                candidate_rows
                    .push(first_row + block * u64::BITS as usize + mask.trailing_zeros() as usize);
                mask &= mask - 1;
            }
        }
        let mut moves = Vec::new();
        for (&row, (cluster, new_bounds)) in candidate_rows
            .iter()
            .zip(prototype_index.find_nearest(&candidate_rows))
        {
            bounds[row - first_row] = new_bounds;
            if cluster != labels[row - first_row] {
                moves.push((row, cluster));
            }
        }
        moves
    };
    tasks
        .enumerate()
        .map(process_chunk)
        .collect::<Vec<_>>()
        .concat()
}

fn compute_cost(data: &Encoded, targets: Targets, labels: &[u32]) -> f64 {
    let distance = |row: usize| targets.compute_distance(data, row, labels[row] as usize);
    let partial_sums = data.map_row_chunks(ROWS_PER_TASK, |rows| rows.map(distance).sum::<f64>());
    partial_sums.iter().sum()
}
