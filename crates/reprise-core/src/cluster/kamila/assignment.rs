//! The assignment step of KAMILA, without the matrix of distances from rows to centres.
//!
//! A row's cost in a cluster is its categorical negative log-likelihood minus the log-density at
//! its distance from the centre. The distance to the second nearest centre bounds that density, so
//! the categorical term alone excludes most clusters.

// Loops use indices because an iterator adapter that is not inlined prevents vectorisation.
#![allow(clippy::needless_range_loop)]

use pulp::Arch;
use rayon::prelude::*;

use super::radial::RadialDensity;
use crate::cluster::encode::Encoded;
use crate::cluster::points::Points;
use crate::cluster::prototypes::{PrototypeIndex, ROWS_PER_TASK, Targets, squared_distance};
use crate::matrix::Matrix;
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// The number of clusters whose categorical costs are tested together.
const LANES: usize = 16;
/// This many outermost rows give the first estimate of the maximum distance.
const OUTERMOST_ROW_COUNT: usize = 16;

/// The parts of the assignment step that every start and iteration shares.
pub(super) struct RowAssigner<'a> {
    data: &'a Encoded,
    numeric_data: Encoded,
    mean: Vec<f64>,
    /// Each row's distance from `mean` with its index, the farthest first.
    rows_by_radius: Vec<(f64, usize)>,
    /// The rows in the lexicographic order of their levels.
    rows_by_levels: Vec<usize>,
}

impl<'a> RowAssigner<'a> {
    pub fn new(data: &'a Encoded) -> Self {
        let mean = data.compute_means();
        let radii = data
            .numbers
            .iter_rows()
            .map(|row| compute_distance(row, &mean));
        let mut rows_by_radius = Vec::from_iter(radii.zip(0..));
        rows_by_radius.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut rows_by_levels = Vec::from_iter(0..data.rows());
        rows_by_levels.sort_by_key(|&row| data.codes(row));
        Self {
            data,
            numeric_data: Encoded::from_numbers(data.numbers.clone()),
            mean,
            rows_by_radius,
            rows_by_levels,
        }
    }

    /// Returns each row's most likely cluster, and the sum of each row's minimum categorical
    /// negative log-likelihood. `level_nll` is levels × clusters. `previous_labels` affect only the
    /// speed.
    pub fn assign_rows(
        &self,
        centres: &Matrix,
        level_nll: &Matrix,
        previous_labels: &[u32],
    ) -> (Vec<u32>, f64) {
        let (data, k) = (self.data, centres.rows());
        let get_distance = |row: usize, cluster: usize| {
            compute_distance(data.numbers.row(row), centres.row(cluster))
        };
        let level_costs = &Matrix::zeros(k, 0);
        let index = PrototypeIndex::new(
            &self.numeric_data,
            Targets {
                means: centres,
                level_costs,
            },
        );
        let find_nearest = |rows| index.find_nearest(&Vec::from_iter(rows));
        let nearest = data.map_row_chunks(ROWS_PER_TASK, find_nearest).concat();
        let radii =
            Vec::from_iter((0..data.rows()).map(|row| get_distance(row, nearest[row].0 as usize)));
        let density =
            RadialDensity::new(&radii, self.find_max_distance(centres), centres.columns());
        let bound_log_density = density.build_upper_bound();
        let level_nll = &pad_rows(level_nll);

        let assign_chunk = |rows: &[usize]| {
            check_cancellation();
            let mut costs = CategoricalCosts::new(data.attributes.len(), k);
            let mut results = Vec::with_capacity(rows.len());
            run_vectorised(
                Arch::new(),
                #[inline(always)]
                || {
                    for &row in rows {
                        let (blocks, min_cost) = costs.update(data.codes(row), level_nll);
                        // Ties, as in the flat tail beyond the largest radius, go to the nearer centre.
                        let evaluate = |cluster: usize, distance: f64| {
                            let cost =
                                blocks.as_flattened()[cluster] - density.get_log_density(distance);
                            (cost, distance, cluster)
                        };
                        let (nearest, min_distance) =
                            (nearest[row].0 as usize, nearest[row].1.others);
                        let mut best = evaluate(nearest, radii[row]);
                        let previous = previous_labels[row] as usize;
                        if previous != nearest {
                            best = select_better(
                                best,
                                evaluate(previous, get_distance(row, previous)),
                            );
                        }
                        let max_log_density = bound_log_density(min_distance);
                        let limit = if min_distance > best.1 {
                            best.0
                        } else {
                            best.0.next_up()
                        };
                        if min_cost - max_log_density < limit {
                            for block in 0..blocks.len() {
                                let mut mask = 0_u64;
                                for lane in 0..LANES {
                                    mask |=
                                        u64::from(blocks[block][lane] - max_log_density < limit)
                                            << lane;
                                }
                                while mask != 0 {
                                    let cluster = block * LANES + mask.trailing_zeros() as usize;
                                    best = select_better(
                                        best,
                                        evaluate(cluster, get_distance(row, cluster)),
                                    );
                                    mask &= mask - 1;
                                }
                            }
                        }
                        results.push((best.2 as u32, min_cost));
                    }
                },
            );
            results
        };
        let results: Vec<_> = self
            .rows_by_levels
            .par_chunks(ROWS_PER_TASK)
            .map(assign_chunk)
            .collect();
        let (mut labels, mut min_costs) = (vec![0; data.rows()], vec![0.0; data.rows()]);
        for (&row, result) in self
            .rows_by_levels
            .iter()
            .zip(results.into_iter().flatten())
        {
            (labels[row], min_costs[row]) = result;
        }
        (labels, min_costs.iter().sum())
    }

    /// Returns the maximum distance from a row to a centre. The triangle inequality excludes the
    /// rows that are near the mean.
    fn find_max_distance(&self, centres: &Matrix) -> f64 {
        let points = Points::from_matrix(centres);
        let find_farthest = |point: &[f64]| {
            let squares = points.compute_squared_distances(point).into_iter();
            f64::from_bits(squares.map(f64::to_bits).max().unwrap_or(0)).sqrt()
        };
        let find_maximum = |rows: &[(f64, usize)]| {
            let rows = rows.par_iter().with_min_len(ROWS_PER_TASK / 16);
            rows.map(|&(_, row)| find_farthest(self.data.numbers.row(row)))
                .reduce(|| 0.0, f64::max)
        };
        let rows = &self.rows_by_radius;
        let estimate = find_maximum(&rows[..rows.len().min(OUTERMOST_ROW_COUNT)]);
        let min_radius = estimate * (1.0 - 1e-9) - find_farthest(&self.mean);
        estimate.max(find_maximum(
            &rows[..rows.partition_point(|row| row.0 > min_radius)],
        ))
    }
}

#[inline(always)]
fn compute_distance(a: &[f64], b: &[f64]) -> f64 {
    squared_distance(a, b).sqrt()
}

#[inline(always)]
fn select_better<T: PartialOrd>(best: T, candidate: T) -> T {
    if candidate < best { candidate } else { best }
}

/// Splits each row of `matrix` into blocks, and fills the last block with infinity.
fn pad_rows(matrix: &Matrix) -> Vec<Vec<[f64; LANES]>> {
    let pad_row = |row: &[f64]| {
        let mut blocks = vec![[f64::INFINITY; LANES]; row.len().div_ceil(LANES)];
        blocks.as_flattened_mut()[..row.len()].copy_from_slice(row);
        blocks
    };
    matrix.iter_rows().map(pad_row).collect()
}

/// A row's categorical negative log-likelihood in each cluster. The sums over the leading levels
/// that it shares with the previous row are reused.
struct CategoricalCosts {
    levels: Vec<u32>,
    /// The sums over the first 0, 1, 2, … attributes.
    partial_sums: Vec<Vec<[f64; LANES]>>,
    minimum: f64,
}

impl CategoricalCosts {
    fn new(attribute_count: usize, k: usize) -> Self {
        Self {
            levels: vec![u32::MAX; attribute_count],
            partial_sums: pad_rows(&Matrix::zeros(attribute_count + 1, k)),
            minimum: 0.0,
        }
    }

    /// Returns the costs of the row with `levels`, and their minimum.
    #[inline(always)]
    fn update(
        &mut self,
        levels: &[u32],
        level_nll: &[Vec<[f64; LANES]>],
    ) -> (&[[f64; LANES]], f64) {
        if let Some(first) = (0..levels.len()).find(|&index| levels[index] != self.levels[index]) {
            for attribute in first..levels.len() {
                self.levels[attribute] = levels[attribute];
                let (before, after) = self.partial_sums.split_at_mut(attribute + 1);
                let sums = after[0].as_flattened_mut();
                let previous = &before[attribute].as_flattened()[..sums.len()];
                let terms = &level_nll[levels[attribute] as usize].as_flattened()[..sums.len()];
                for cluster in 0..sums.len() {
                    sums[cluster] = previous[cluster] + terms[cluster];
                }
            }
            let mut minima = [f64::INFINITY; LANES];
            for block in &self.partial_sums[levels.len()] {
                for lane in 0..LANES {
                    minima[lane] = select_better(minima[lane], block[lane]);
                }
            }
            self.minimum = minima.into_iter().fold(f64::INFINITY, select_better);
        }
        (&self.partial_sums[levels.len()], self.minimum)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::Scaling;
    use crate::method::Seed;
    use crate::table::{Levels, Table, Values};

    #[test]
    fn assignment_equals_an_exhaustive_search() {
        let (mut random, row_count) = (Seed(0).random("tables"), 150);
        for (numeric_count, categorical_count) in [(0, 3), (1, 0), (2, 1), (5, 4)] {
            for (k, unit) in [(1, 1.0), (3, 0.01), (37, 0.01), (37, 1.0)] {
                let mut draw_codes =
                    |limit| Vec::from_iter((0..row_count).map(|_| random.random_range(0..limit)));
                let mut columns = Vec::new();
                for _ in 0..numeric_count {
                    let numbers = draw_codes(30)
                        .into_iter()
                        .map(|code| unit * f64::from(code));
                    columns.push(Values::Numeric(numbers.collect()));
                }
                for _ in 0..categorical_count {
                    columns.push(Values::Categorical(Levels::from_codes(&draw_codes(3))));
                }
                let previous_labels = draw_codes(k as u32);
                let data =
                    Encoded::new(&Table::from_unnamed_columns(columns), Scaling::None).unwrap();
                let centres = data.numbers.select_rows(&Vec::from_iter(0..k));
                let level_nll = Matrix::from_fn(data.level_count(), k, |_, _| {
                    random.random_range(0..4).into()
                });

                let distances = Matrix::from_fn(row_count, k, |row, cluster| {
                    compute_distance(data.numbers.row(row), centres.row(cluster))
                });
                let radii = distances
                    .iter_rows()
                    .map(|row| row.iter().copied().fold(f64::MAX, f64::min));
                let max_distance = distances.values().iter().copied().fold(0.0, f64::max);
                let density =
                    RadialDensity::new(&Vec::from_iter(radii), max_distance, numeric_count);
                let (mut labels, mut total) = (Vec::new(), 0.0);
                for row in 0..row_count {
                    let sum_levels = |cluster| {
                        data.codes(row)
                            .iter()
                            .map(|&level| level_nll[(level as usize, cluster)])
                            .sum::<f64>()
                    };
                    let evaluate = |cluster| {
                        let distance = distances[(row, cluster)];
                        (
                            sum_levels(cluster) - density.get_log_density(distance),
                            distance,
                            cluster as u32,
                        )
                    };
                    labels.push((0..k).map(evaluate).reduce(select_better).unwrap().2);
                    total += (0..k).map(sum_levels).fold(f64::MAX, f64::min);
                }
                let actual =
                    RowAssigner::new(&data).assign_rows(&centres, &level_nll, &previous_labels);
                assert_eq!(
                    actual,
                    (labels, total),
                    "{numeric_count} numeric columns, k = {k}"
                );
            }
        }
    }
}
