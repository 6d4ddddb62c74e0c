//! Selection of the rows that initialise the prototypes.

use std::collections::{HashMap, HashSet};

use rand::RngExt;
use rayon::prelude::*;

use super::tile::{LANES, Tiles};
use super::{
    CategoricalModel, Encoded, PrototypeIndex, Prototypes, ROWS_PER_TASK, Targets, find_argmin,
};
use crate::method::Random;
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// A large table is represented by a sample of this size plus `SAMPLE_SIZE_PER_CLUSTER` times k.
const BASE_SAMPLE_SIZE: usize = 4096;
const SAMPLE_SIZE_PER_CLUSTER: usize = 16;
/// The sample is redrawn when its cost falls to this fraction of its initial cost, because few
/// members then carry the remaining weight.
const RESAMPLE_COST_RATIO: f64 = 1.0 / 16.0;

/// Samples `k` distinct rows uniformly. With fewer distinct rows, the result is padded with row 0.
pub fn sample_distinct_rows(data: &Encoded, k: usize, random: &mut Random) -> Vec<usize> {
    // A partial Fisher–Yates shuffle that stores only the swapped indices.
    let mut swapped = HashMap::new();
    let (mut selected_rows, mut seen, mut remaining_count) =
        (Vec::new(), HashSet::new(), data.rows());
    while selected_rows.len() < k && remaining_count > 0 {
        let index = random.random_range(0..remaining_count);
        remaining_count -= 1;
        let last = swapped
            .get(&remaining_count)
            .copied()
            .unwrap_or(remaining_count);
        let row = swapped.insert(index, last).unwrap_or(index);
        let bits: &[u64] = bytemuck::cast_slice(data.numbers.row(row));
        if seen.insert((bits, data.codes(row))) {
            selected_rows.push(row);
        }
    }
    selected_rows.resize(k, 0);
    selected_rows
}

/// Returns prototypes at the rows of [`seed_k_means_plus_plus`], and each row's nearest prototype.
pub fn initialise_partition(
    data: &Encoded,
    k: usize,
    random: &mut Random,
) -> (Prototypes, Vec<u32>) {
    let rows = seed_k_means_plus_plus(data, CategoricalModel::Frequencies, k, random);
    let labels = with_targets(data, CategoricalModel::Frequencies, &rows, |targets| {
        PrototypeIndex::new(data, targets).assign_all_rows()
    });
    (Prototypes::from_rows(data, &rows), labels)
}

/// Selects `k` well-separated rows. With fewer distinct rows, the result is padded with row 0.
///
/// This is greedy k-means++ (Arthur and Vassilvitskii 2007): each row is the best of several
/// candidates sampled in proportion to their squared distance from the selected rows. In a large
/// table the candidates come from a sample with the same weights, so small distant clusters are
/// represented.
pub fn seed_k_means_plus_plus(
    data: &Encoded,
    categories: CategoricalModel,
    k: usize,
    random: &mut Random,
) -> Vec<usize> {
    let trial_count = 2 + libm::log(k as f64) as usize;
    let sample_size = BASE_SAMPLE_SIZE + SAMPLE_SIZE_PER_CLUSTER * k;
    let mut selected_rows = vec![random.random_range(0..data.rows())];
    let (mut min_distances, mut processed_count) = (vec![f64::INFINITY; data.rows()], 0);
    while selected_rows.len() < k {
        with_targets(
            data,
            categories,
            &selected_rows[processed_count..],
            |targets| {
                update_min_distances(data, targets, &mut min_distances);
            },
        );
        processed_count = selected_rows.len();
        let cost: f64 = min_distances.iter().sum();
        if cost == 0.0 {
            break;
        }
        let (members, resample_cost) = if data.rows() <= 2 * sample_size {
            ((0..data.rows()).map(|row| (row, 1.0)).collect(), 0.0)
        } else {
            (
                draw_weighted_sample(&min_distances, cost, sample_size, random),
                RESAMPLE_COST_RATIO * cost,
            )
        };
        let mut sample = Sample::new(data, categories, &members, &min_distances);
        loop {
            check_cancellation();
            selected_rows.push(sample.select_best_candidate(trial_count, random));
            if selected_rows.len() == k || sample.tile_costs.iter().sum::<f64>() <= resample_cost {
                break;
            }
        }
    }
    selected_rows.resize(k, 0);
    selected_rows
}

/// Samples an index in proportion to `weights`. Returns 0 if all weights are 0.
pub fn sample_weighted_index(weights: &[f64], random: &mut Random) -> usize {
    let mut remaining_weight = random.random::<f64>() * weights.iter().sum::<f64>();
    let mut last = 0;
    for (index, &weight) in weights
        .iter()
        .enumerate()
        .filter(|(_, weight)| **weight > 0.0)
    {
        (last, remaining_weight) = (index, remaining_weight - weight);
        if remaining_weight < 0.0 {
            break;
        }
    }
    last
}

fn with_targets<T>(
    data: &Encoded,
    categories: CategoricalModel,
    rows: &[usize],
    action: impl FnOnce(Targets) -> T,
) -> T {
    let prototypes = Prototypes::from_rows(data, rows);
    action(Targets {
        means: &prototypes.means,
        level_costs: &categories.compute_level_costs(data, &prototypes),
    })
}

/// Lowers each of `min_distances` to the row's distance from the nearest of `targets`.
fn update_min_distances(data: &Encoded, targets: Targets, min_distances: &mut [f64]) {
    let prototype_index = (targets.means.rows() > 1).then(|| PrototypeIndex::new(data, targets));
    let tasks = min_distances.par_chunks_mut(ROWS_PER_TASK).enumerate();
    tasks.for_each(|(task, min_distances)| {
        let rows: Vec<usize> = (task * ROWS_PER_TASK..).take(min_distances.len()).collect();
        let nearest = prototype_index
            .as_ref()
            .map(|prototype_index| prototype_index.find_nearest(&rows));
        for (index, (min_distance, row)) in min_distances.iter_mut().zip(rows).enumerate() {
            let cluster = nearest.as_ref().map_or(0, |nearest| nearest[index].0);
            *min_distance = min_distance.min(targets.compute_distance(data, row, cluster as usize));
        }
    });
}

/// Draws a stratified sample: one row from each of `sample_size` equal intervals of `cost`, the sum
/// of `min_distances`. Returns each sampled row with its importance weight.
fn draw_weighted_sample(
    min_distances: &[f64],
    cost: f64,
    sample_size: usize,
    random: &mut Random,
) -> Vec<(usize, f64)> {
    let mut thresholds = (0..sample_size)
        .map(|index| (index as f64 + random.random::<f64>()) / sample_size as f64 * cost);
    let (mut members, mut cumulative_cost, mut next) = (Vec::new(), 0.0, thresholds.next());
    for (row, &min_distance) in min_distances.iter().enumerate() {
        cumulative_cost += min_distance;
        let mut draw_count = 0.0;
        while min_distance > 0.0 && next.is_some_and(|threshold| threshold <= cumulative_cost) {
            (draw_count, next) = (draw_count + 1.0, thresholds.next());
        }
        if draw_count > 0.0 {
            members.push((row, draw_count * (cost / min_distance) / sample_size as f64));
        }
    }
    members
}

/// Weighted rows, with each one's cost at the nearest selected row.
struct Sample<'a> {
    categories: CategoricalModel,
    rows: Vec<usize>,
    tiles: Tiles<'a>,
    weights: Vec<[f64; LANES]>,
    costs: Vec<[f64; LANES]>,
    tile_costs: Vec<f64>,
    /// For each tile and each candidate, the row costs after adding that candidate, and their sum.
    candidate_costs: Vec<([f64; LANES], f64)>,
}

impl<'a> Sample<'a> {
    fn new(
        data: &'a Encoded,
        categories: CategoricalModel,
        members: &[(usize, f64)],
        min_distances: &[f64],
    ) -> Self {
        // Padding lanes have weight 0, so they add no cost and are never sampled.
        let mut weights = vec![[0.0; LANES]; members.len().div_ceil(LANES)];
        let mut costs = weights.clone();
        for (index, &(row, weight)) in members.iter().enumerate() {
            weights.as_flattened_mut()[index] = weight;
            costs.as_flattened_mut()[index] = weight * min_distances[row];
        }
        let rows: Vec<usize> = members.iter().map(|member| member.0).collect();
        Self {
            categories,
            tiles: Tiles::from_rows(data, &rows),
            rows,
            weights,
            tile_costs: costs.iter().map(sum_lanes).collect(),
            costs,
            candidate_costs: Vec::new(),
        }
    }

    /// Samples `trial_count` candidate rows and selects the one that minimises the remaining cost.
    fn select_best_candidate(&mut self, trial_count: usize, random: &mut Random) -> usize {
        let sample_candidate = |_| {
            let tile = sample_weighted_index(&self.tile_costs, random);
            self.rows[tile * LANES + sample_weighted_index(&self.costs[tile], random)]
        };
        let candidates: Vec<usize> = (0..trial_count).map(sample_candidate).collect();
        self.fill_candidate_costs(&candidates);
        let candidate_costs = &self.candidate_costs;
        let get_candidate_tiles =
            |index: usize| candidate_costs[index..].iter().step_by(trial_count);
        let best = find_argmin(
            (0..trial_count).map(|index| get_candidate_tiles(index).map(|tile| tile.1).sum()),
        );
        for (tile, costs) in get_candidate_tiles(best).enumerate() {
            (self.costs[tile], self.tile_costs[tile]) = *costs;
        }
        candidates[best]
    }

    fn fill_candidate_costs(&mut self, candidates: &[usize]) {
        let (data, mismatch_cost) = (self.tiles.data, self.categories.mismatch_cost());
        (self.candidate_costs).resize(self.costs.len() * candidates.len(), ([0.0; LANES], 0.0));
        // Only wide tables have enough work per tile to parallelise.
        let min_tiles_per_task = 4096 / (1 + data.numbers.columns() + data.attributes.len());
        let tiles = self
            .candidate_costs
            .par_chunks_mut(candidates.len())
            .enumerate();
        tiles
            .with_min_len(min_tiles_per_task.max(1))
            .for_each(|(tile, candidate_costs)| {
                let (weights, old) = (&self.weights[tile], &self.costs[tile]);
                run_vectorised(
                    self.tiles.arch,
                    #[inline(always)]
                    || {
                        for (&candidate, candidate_costs) in candidates.iter().zip(candidate_costs)
                        {
                            let mut costs = self.tiles.tiles[tile].compute_row_distances(
                                data,
                                candidate,
                                mismatch_cost,
                            );
                            for lane in 0..LANES {
                                let new = costs[lane] * weights[lane];
                                costs[lane] = if new < old[lane] { new } else { old[lane] };
                            }
                            *candidate_costs = (costs, sum_lanes(&costs));
                        }
                    },
                );
            });
    }
}

#[inline(always)]
fn sum_lanes(values: &[f64; LANES]) -> f64 {
    let mut sums = [0.0; 8];
    for part in values.as_chunks::<8>().0 {
        for lane in 0..8 {
            sums[lane] += part[lane];
        }
    }
    sums.iter().sum()
}
