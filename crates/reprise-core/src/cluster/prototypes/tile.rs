//! Distances from many rows to the prototypes, with one row per SIMD lane.
//!
//! Each lane sums its terms in column order, so results are bit-identical at every SIMD level.

use pulp::Arch;
use rayon::prelude::*;

use super::{Encoded, ROWS_PER_TASK, Targets};
use crate::matrix::Matrix;
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// The number of rows in a tile, which fills four AVX-512 registers.
pub const LANES: usize = 32;

const TILES_PER_TASK: usize = ROWS_PER_TASK / LANES;

/// Computes the squared distance from `point` to each lane of `columns`.
#[inline(always)]
pub fn compute_lane_distances(columns: &[[f64; LANES]], point: &[f64]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (column, &value) in columns.iter().zip(point) {
        for lane in 0..LANES {
            let difference = column[lane] - value;
            sums[lane] += difference * difference;
        }
    }
    sums
}

/// Up to [`LANES`] rows in column-major order.
pub(super) struct Tile {
    numbers: Vec<[f64; LANES]>,
    codes: Vec<[u32; LANES]>,
}

impl Tile {
    /// Stores `rows` in the first lanes and zeros in the others.
    fn new(data: &Encoded, rows: &[usize]) -> Self {
        let mut numbers = vec![[0.0; LANES]; data.numbers.columns()];
        let mut codes = vec![[0; LANES]; data.attributes.len()];
        for (lane, &row) in (0..LANES).zip(rows) {
            for (column, &value) in numbers.iter_mut().zip(data.numbers.row(row)) {
                column[lane] = value;
            }
            for (column, &level) in codes.iter_mut().zip(data.codes(row)) {
                column[lane] = level;
            }
        }
        Self { numbers, codes }
    }

    #[inline(always)]
    fn compute_distances(&self, targets: Targets, cluster: usize) -> [f64; LANES] {
        let sums = compute_lane_distances(&self.numbers, targets.means.row(cluster));
        if self.codes.is_empty() {
            return sums;
        }
        // The copy prevents the table lookups from spilling `sums` out of registers.
        let mut totals = sums;
        self.add_level_costs(targets.level_costs.row(cluster), &mut totals);
        totals
    }

    /// Computes the squared distances to `row` of `data`, with `mismatch_cost` for each category
    /// that differs.
    #[inline(always)]
    pub(super) fn compute_row_distances(
        &self,
        data: &Encoded,
        row: usize,
        mismatch_cost: f64,
    ) -> [f64; LANES] {
        let mut sums = compute_lane_distances(&self.numbers, data.numbers.row(row));
        for (column, &level) in self.codes.iter().zip(data.codes(row)) {
            for lane in 0..LANES {
                sums[lane] += if column[lane] == level {
                    0.0
                } else {
                    mismatch_cost
                };
            }
        }
        sums
    }

    #[inline(never)]
    fn add_level_costs(&self, costs: &[f64], sums: &mut [f64; LANES]) {
        for column in &self.codes {
            for lane in 0..LANES {
                sums[lane] += costs[column[lane] as usize];
            }
        }
    }
}

/// Rows of a table in a SIMD-friendly layout.
pub struct Tiles<'a> {
    /// The encoded table.
    pub data: &'a Encoded,
    row_count: usize,
    pub(super) tiles: Vec<Tile>,
    pub(super) arch: Arch,
}

impl<'a> Tiles<'a> {
    /// Tiles every row of `data`.
    pub fn new(data: &'a Encoded) -> Self {
        Self::from_rows(data, &(0..data.rows()).collect::<Vec<_>>())
    }

    pub(super) fn from_rows(data: &'a Encoded, rows: &[usize]) -> Self {
        let chunks = rows.par_chunks(LANES).with_min_len(TILES_PER_TASK);
        Self {
            data,
            row_count: rows.len(),
            tiles: chunks.map(|rows| Tile::new(data, rows)).collect(),
            arch: Arch::new(),
        }
    }

    /// Computes the n × k matrix of squared distances from rows to prototypes.
    pub fn compute_distances(&self, targets: Targets) -> Matrix {
        let k = targets.means.rows();
        let mut distances = Matrix::zeros(self.row_count, k);
        let tasks = distances.values_mut().par_chunks_mut(ROWS_PER_TASK * k);
        tasks
            .zip(self.tiles.par_chunks(TILES_PER_TASK))
            .for_each(|(out, tiles)| {
                check_cancellation();
                run_vectorised(
                    self.arch,
                    #[inline(always)]
                    || {
                        for (out, tile) in out.chunks_mut(LANES * k).zip(tiles) {
                            for cluster in 0..k {
                                let lane_distances = tile.compute_distances(targets, cluster);
                                for (row, distance) in out.chunks_exact_mut(k).zip(lane_distances) {
                                    row[cluster] = distance;
                                }
                            }
                        }
                    },
                );
            });
        distances
    }
}
