//! Linear systems whose matrix is symmetric and positive definite.

use faer::linalg::solvers::Solve;

use super::eigen::Symmetric;
use super::product::{add_scaled, dot};
use crate::matrix::Matrix;

/// The x with `matrix`·x = `right`, by Cholesky's method, which reads only the lower half.
/// `None` unless the matrix is positive definite.
pub fn solve_positive(matrix: &Matrix, right: &[f64]) -> Option<Vec<f64>> {
    let factors = matrix.view().llt(faer::Side::Lower).ok()?;
    let mut solution = Matrix::new(right.len(), 1, right.to_vec());
    factors.solve_in_place(solution.view_mut());
    Some(solution.values().to_vec())
}

/// Solves (`diagonal` − `off_diagonal`)·x = `right` until the residual has shrunk by `tolerance`.
///
/// An infinite entry of `diagonal` fixes its x at 0. The diagonal is the preconditioner.
pub fn solve_conjugate_gradients(
    diagonal: &[f64],
    off_diagonal: &dyn Symmetric,
    right: Vec<f64>,
    tolerance: f64,
) -> Vec<f64> {
    let order = right.len();
    let inverses: Vec<f64> = diagonal.iter().map(|entry| entry.recip()).collect();
    let finite = |&entry: &f64| if entry.is_finite() { entry } else { 0.0 };
    let diagonal: Vec<f64> = diagonal.iter().map(finite).collect();
    let (mut solution, mut residual) = (vec![0.0; order], right);
    let (mut direction, mut image) = (Matrix::zeros(order, 1), Matrix::zeros(order, 1));
    let mut scaled = vec![0.0; order];
    let (mut target, mut previous) = (None, f64::INFINITY);
    // Without rounding, `order` steps would be exact.
    for _ in 0..2 * order {
        for ((out, residual), inverse) in scaled.iter_mut().zip(&residual).zip(&inverses) {
            *out = residual * inverse;
        }
        let size = dot(&scaled, &residual);
        if size <= *target.get_or_insert(size * tolerance * tolerance) {
            break;
        }
        let momentum = size / std::mem::replace(&mut previous, size);
        for (out, scaled) in direction.values_mut().iter_mut().zip(&scaled) {
            *out = scaled + momentum * *out;
        }
        off_diagonal.apply(&direction, &mut image);
        let (direction, image) = (direction.values(), image.values_mut());
        for ((out, direction), entry) in image.iter_mut().zip(direction).zip(&diagonal) {
            *out = entry * direction - *out;
        }
        let step = size / dot(direction, image);
        add_scaled(&mut solution, step, direction);
        add_scaled(&mut residual, -step, image);
    }
    solution
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::Sparse;

    #[test]
    fn iteration_with_a_held_entry_agrees_with_cholesky_without_it() {
        let path = Sparse::from_edges(6, (0..5).map(|node| (node, node + 1, 1.0)));
        let mut diagonal = [2.5; 6];
        diagonal[5] = f64::INFINITY;
        let right = [1.0, 0.0, -2.0, 0.5, 3.0, 7.0];
        let actual = solve_conjugate_gradients(&diagonal, &path, right.to_vec(), 1e-12);
        let dense = Matrix::from_fn(5, 5, |row, column| {
            [2.5, -1.0, 0.0][row.abs_diff(column).min(2)]
        });
        let expected = solve_positive(&dense, &right[..5]).unwrap();
        assert!((actual.iter().zip(expected)).all(|(x, y)| (x - y).abs() < 1e-10));
        assert_eq!(actual[5], 0.0);
    }
}
