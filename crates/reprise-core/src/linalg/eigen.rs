//! The leading eigenpairs of a symmetric matrix.

use super::product::multiply_into;
use super::{krylov, subspace};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};

/// Eigenvalues, largest first, with their vectors.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigenpairs {
    /// The eigenvalues, each as often as it is repeated.
    pub values: Vec<f64>,
    /// A unit column for each value, with its entry of largest magnitude positive.
    pub vectors: Matrix,
}

/// A symmetric linear operator.
pub trait Symmetric {
    /// The number of rows, and of columns.
    fn order(&self) -> usize;

    /// Overwrites `out` with the product of this matrix and `block`, which has its shape.
    fn apply(&self, block: &Matrix, out: &mut Matrix);

    /// Returns a lower bound on the eigenvalues, if one is known.
    fn get_lower_bound(&self) -> Option<f64> {
        None
    }

    /// Whether the eigenvalues are expected to decay quickly, as for a kernel or covariance matrix.
    /// This affects only the speed.
    fn has_decaying_spectrum(&self) -> bool {
        false
    }
}

impl Symmetric for Matrix {
    fn order(&self) -> usize {
        self.rows()
    }

    fn apply(&self, block: &Matrix, out: &mut Matrix) {
        multiply_into(self.view(), block.view(), out);
    }

    fn has_decaying_spectrum(&self) -> bool {
        true
    }
}

/// The `count` algebraically largest eigenpairs of `matrix`, or all of them if it has fewer.
pub fn compute_largest_eigenpairs(
    matrix: &dyn Symmetric,
    count: usize,
) -> Result<Eigenpairs, MethodError> {
    let order = matrix.order();
    let count = count.min(order);
    if count == 0 {
        return Ok(Eigenpairs {
            values: Vec::new(),
            vectors: Matrix::zeros(order, 0),
        });
    }
    let width = subspace::get_block_width(count);
    // Iteration is faster only when the subspace is much smaller than the matrix.
    let mut pairs = if order <= 5 * width {
        memory::require::<f64>(order, 5 * order, "the eigendecomposition")?;
        let identity = Matrix::from_fn(order, order, |row, column| f64::from(row == column));
        let mut dense = Matrix::zeros(order, order);
        matrix.apply(&identity, &mut dense);
        compute_all_eigenpairs(&dense)?
    } else {
        let vectors = (6 * width).max(2 * krylov::get_max_basis_size(count));
        memory::require::<f64>(order, vectors, "the search for eigenvectors")?;
        let lanczos_pairs = matrix
            .has_decaying_spectrum()
            .then(|| krylov::try_lanczos(matrix, count));
        (lanczos_pairs.flatten()).map_or_else(|| subspace::iterate_subspace(matrix, count), Ok)?
    };
    pairs.values.truncate(count);
    pairs.vectors = Matrix::from_fn(order, count, |row, column| pairs.vectors[(row, column)]);
    fix_signs(&mut pairs.vectors);
    Ok(pairs)
}

/// Computes every eigenpair, without normalising the signs.
pub(super) fn compute_all_eigenpairs(matrix: &Matrix) -> Result<Eigenpairs, MethodError> {
    if !matrix.values().iter().all(|value| value.is_finite()) {
        return Err(MethodError::Failed(
            "the numbers are too large to find eigenvectors; rescale the data".into(),
        ));
    }
    let ascending = matrix.view().self_adjoint_eigen(faer::Side::Lower);
    let ascending = ascending.map_err(|_| build_convergence_error())?;
    let order = matrix.rows();
    let (values, vectors) = (ascending.S().column_vector(), ascending.U());
    Ok(Eigenpairs {
        values: (0..order).rev().map(|index| values[index]).collect(),
        vectors: Matrix::from_fn(order, order, |row, column| {
            vectors[(row, order - 1 - column)]
        }),
    })
}

pub(super) fn build_convergence_error() -> MethodError {
    MethodError::Failed("the eigenvectors did not converge".into())
}

/// Negates each column whose entry of largest magnitude is negative.
///
/// Among entries of equal magnitude up to rounding, the first is used.
pub fn fix_signs(vectors: &mut Matrix) {
    for column in 0..vectors.columns() {
        let largest = vectors.column(column).map(f64::abs).fold(0.0, f64::max);
        let pivot = (vectors.column(column)).find(|value| value.abs() >= largest * (1.0 - 1e-6));
        if pivot.is_some_and(|value| value < 0.0) {
            (0..vectors.rows()).for_each(|row| vectors[(row, column)] *= -1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use rand::RngExt;

    use super::*;
    use crate::linalg::{Sparse, product};
    use crate::method::Seed;

    /// Checks the values, and that the vectors are orthonormal and belong to them.
    fn assert_eigenpairs(matrix: &dyn Symmetric, expected: &[f64]) {
        let Eigenpairs { values, vectors } =
            compute_largest_eigenpairs(matrix, expected.len()).unwrap();
        let tolerance = 1e-8 * expected[0].abs().max(1.0);
        let mut image = vectors.clone();
        matrix.apply(&vectors, &mut image);
        let gram = product(vectors.view().transpose(), vectors.view());
        for (index, value) in expected.iter().enumerate() {
            assert!((values[index] - value).abs() < tolerance, "{values:?}");
            for (x, y) in vectors.column(index).zip(image.column(index)) {
                assert!((value * x - y).abs() < tolerance);
            }
            for (other, inner) in gram.column(index).enumerate() {
                assert!((inner - f64::from(other == index)).abs() < 1e-10);
            }
        }
    }

    fn build_cycles(count: usize, length: usize) -> Sparse {
        let next = |node: usize| node / length * length + (node + 1) % length;
        let nodes = count * length;
        Sparse::from_edges(nodes, (0..nodes).map(|node| (node, next(node), 0.5)))
    }

    fn diagonal(order: usize, value: impl Fn(usize) -> f64) -> Matrix {
        Matrix::from_fn(order, order, |row, column| {
            f64::from(row == column) * value(row)
        })
    }

    #[test]
    fn every_component_of_a_graph_gives_its_eigenvalue() {
        let mut expected = vec![1.0; 10];
        expected.extend([(TAU / 14.0).cos(); 2]);
        assert_eigenpairs(&build_cycles(10, 14), &expected);
    }

    #[test]
    fn an_eigenvalue_may_be_repeated_more_often_than_the_block_is_wide() {
        assert_eigenpairs(&build_cycles(30, 6), &[1.0; 3]);
    }

    #[test]
    fn close_eigenvalues_are_resolved() {
        let second = (TAU / 200.0).cos();
        assert_eigenpairs(&build_cycles(1, 200), &[1.0, second, second]);
    }

    #[test]
    fn largest_means_algebraically_largest() {
        assert_eigenpairs(
            &diagonal(100, |row| 0.2 - row as f64 / 10.0),
            &[0.2, 0.1, 0.0],
        );
        assert_eigenpairs(
            &diagonal(5, |row| 0.2 - row as f64 / 10.0),
            &[0.2, 0.1, 0.0],
        );
    }

    #[test]
    fn degenerate_matrices_have_eigenpairs() {
        assert_eigenpairs(&Matrix::from_fn(100, 100, |_, _| 1.0), &[100.0, 0.0, 0.0]);
        assert_eigenpairs(&Matrix::zeros(100, 100), &[0.0, 0.0]);
        assert_eigenpairs(&diagonal(100, |_| 3.0), &[3.0, 3.0]);
        assert_eigenpairs(&diagonal(1, |_| 3.0), &[3.0]);
    }

    #[test]
    fn a_steep_spectrum_keeps_its_small_eigenvalues() {
        let matrix = diagonal(100, |row| 0.1_f64.powi(row as i32));
        assert_eigenpairs(&matrix, &[1.0, 0.1, 0.01, 1e-3, 1e-4, 1e-5]);
    }

    #[test]
    fn lanczos_succeeds_below_its_block_multiplicity() {
        for multiplicity in [1, 3, 4, 7] {
            let value = |row: usize| 0.8_f64.powi(row.saturating_sub(multiplicity - 1) as i32);
            let matrix = diagonal(130, value);
            assert_eq!(krylov::try_lanczos(&matrix, 8).is_some(), multiplicity < 4);
            assert_eigenpairs(&matrix, &(0..8).map(value).collect::<Vec<_>>());
        }
    }

    #[test]
    fn random_spectra_with_repeats_and_both_signs_are_found() {
        let mut random = Seed(3).random("spectra");
        for power in [1, 3, 9] {
            let mut draw = |_| (random.random_range(-20..=20) as f64 / 20.0).powi(power);
            let mut values: Vec<f64> = (0..120).map(&mut draw).collect();
            let entries = values.iter().enumerate().map(|(row, &x)| (row, row, x));
            let matrix = Sparse::from_edges(120, entries);
            values.sort_by(|a, b| b.total_cmp(a));
            assert_eigenpairs(&matrix, &values[..6]);
        }
    }

    #[test]
    fn infinite_entries_are_an_error() {
        assert!(compute_largest_eigenpairs(&diagonal(100, |_| f64::INFINITY), 2).is_err());
    }
}
