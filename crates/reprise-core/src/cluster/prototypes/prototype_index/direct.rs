//! The search for a few prototypes with few columns: exact distances, with one row per SIMD lane.
//!
//! Here the estimates save less time than selecting each row's minimum across lanes takes.

// Loops use indices because an iterator adapter that is not inlined prevents vectorisation.
#![allow(clippy::needless_range_loop)]

use pulp::{Simd, WithSimd};

use super::Bounds;
use crate::matrix::Matrix;

/// Up to this many columns, `squared_distance` adds its terms in column order, as a lane does.
pub(super) const MAX_COLUMNS: usize = 8;
/// With more prototypes, the estimates are faster.
pub(super) const MAX_PROTOTYPES: usize = 16;
/// The number of rows that are transposed together.
const BATCH_SIZE: usize = 64;
/// The number of independent accumulator registers, for instruction-level parallelism.
const UNROLL_FACTOR: usize = 2;

/// Finds the nearest of `means` to each of `rows` of `numbers`.
pub(super) struct DirectScan<'a> {
    pub numbers: &'a Matrix,
    pub means: &'a Matrix,
    pub rows: &'a [usize],
}

impl WithSimd for DirectScan<'_> {
    type Output = Vec<(u32, Bounds)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut results = Vec::with_capacity(self.rows.len());
        let mut columns = [[0.0; BATCH_SIZE]; MAX_COLUMNS];
        let columns = &mut columns[..self.numbers.columns()];
        // Each row's nearest prototype, and its distances to that and to the second nearest.
        let mut outputs = [[0.0; BATCH_SIZE]; 3];
        for rows in self.rows.chunks(BATCH_SIZE) {
            for lane in 0..rows.len() {
                let numbers = &self.numbers.row(rows[lane])[..columns.len()];
                for column in 0..columns.len() {
                    columns[column][lane] = numbers[column];
                }
            }
            for first in (0..rows.len().div_ceil(S::F64_LANES)).step_by(UNROLL_FACTOR) {
                let (zero, infinity) = (simd.splat_f64s(0.0), simd.splat_f64s(f64::INFINITY));
                let (mut states, mut label) = ([[zero, infinity, infinity]; UNROLL_FACTOR], zero);
                for cluster in 0..self.means.rows() {
                    let (mean, mut squares) = (
                        &self.means.row(cluster)[..columns.len()],
                        [zero; UNROLL_FACTOR],
                    );
                    for column in 0..columns.len() {
                        let vectors =
                            &S::as_simd_f64s(&columns[column]).0[first..][..UNROLL_FACTOR];
                        for index in 0..UNROLL_FACTOR {
                            let difference =
                                simd.sub_f64s(vectors[index], simd.splat_f64s(mean[column]));
                            squares[index] = simd
                                .add_f64s(squares[index], simd.mul_f64s(difference, difference));
                        }
                    }
                    for index in 0..UNROLL_FACTOR {
                        let ([nearest, minimum, second], square) = (states[index], squares[index]);
                        states[index] = [
                            simd.select_f64s(simd.less_than_f64s(square, minimum), label, nearest),
                            simd.min_f64s(minimum, square),
                            simd.min_f64s(second, simd.max_f64s(minimum, square)),
                        ];
                    }
                    label = simd.add_f64s(label, simd.splat_f64s(1.0));
                }
                for index in 0..UNROLL_FACTOR {
                    let [nearest, minimum, second] = states[index];
                    let values = [nearest, simd.sqrt_f64s(minimum), simd.sqrt_f64s(second)];
                    for output in 0..3 {
                        S::as_mut_simd_f64s(&mut outputs[output]).0[first + index] = values[output];
                    }
                }
            }
            let [labels, own, others] = &outputs;
            results.extend((0..rows.len()).map(|lane| {
                (
                    labels[lane] as u32,
                    Bounds::from_distances(own[lane], others[lane]),
                )
            }));
        }
        results
    }
}
