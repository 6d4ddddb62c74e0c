//! Dense products.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::matrix::Matrix;

/// The minimum number of multiplications in a parallel task.
const TASK_SIZE: usize = 1 << 21;
/// The row count of a task is a multiple of this, to fill the matrix kernel's tiles.
const TASK_ROWS: usize = 96;

/// The product `left · right`. Panics unless their shapes agree.
pub fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Matrix {
    let mut out = Matrix::zeros(left.nrows(), right.ncols());
    multiply_into(left, right, &mut out);
    out
}

/// Overwrites `out` with `left · right`. The shapes alone decide how the work is split.
pub(super) fn multiply_into(left: MatRef<'_, f64>, right: MatRef<'_, f64>, out: &mut Matrix) {
    let columns = right.ncols();
    let rows = (TASK_SIZE / (left.ncols() * columns).max(1) + 1).next_multiple_of(TASK_ROWS);
    if left.nrows() <= rows || columns == 0 {
        return matmul(out.view_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    }
    let tasks = out.values_mut().par_chunks_mut(rows * columns).enumerate();
    tasks.for_each(|(task, out)| {
        let height = out.len() / columns;
        let out = MatMut::from_row_major_slice_mut(out, height, columns);
        let left = left.subrows(task * rows, height);
        matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
    });
}

/// The inner product of two vectors of one length.
#[inline(always)]
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_remainder), (right, right_remainder)) =
        (left.as_chunks::<8>(), right.as_chunks::<8>());
    // Separate sums let the additions overlap.
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let remainder = left_remainder
        .iter()
        .zip(right_remainder)
        .map(|(x, y)| x * y);
    remainder.chain(sums).sum()
}

/// Adds `scale` × `terms` to `sums`, element-wise.
#[inline(always)]
pub fn add_scaled(sums: &mut [f64], scale: f64, terms: &[f64]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_split_into_tasks_equals_the_definition() {
        let left = Matrix::from_fn(250, 150, |row, column| ((row * 7 + column) % 11) as f64);
        let right = Matrix::from_fn(160, 150, |row, column| ((row + column * 3) % 5) as f64);
        let actual = product(left.view(), right.view().transpose());
        for row in (0..250).step_by(19) {
            for column in 0..160 {
                assert_eq!(actual[(row, column)], dot(left.row(row), right.row(column)));
            }
        }
    }

    #[test]
    fn empty_factors_give_zeros() {
        let (left, right) = (Matrix::zeros(3, 0), Matrix::zeros(0, 2));
        assert_eq!(product(left.view(), right.view()), Matrix::zeros(3, 2));
    }
}
