//! Shrinks the directions in which near neighbours differ most.
//!
//! Neighbours usually belong to the same class, so their differences estimate the noise without
//! labels.

use super::Projection;
use super::columns::{centre_columns, compute_column_means, scale_columns};
use crate::distance::{Minkowski, Norm, find_neighbours};
use crate::linalg::{Sparse, Symmetric, compute_largest_eigenpairs, dot, product};
use crate::matrix::Matrix;
use crate::method::MethodError;

/// The maximum number of rows used to estimate the noise.
const MAX_SAMPLE_ROWS: usize = 2000;
const NEIGHBOUR_COUNT: usize = 10;
/// The maximum number of directions that are shrunk; later ones would barely change.
const MAX_DIRECTIONS: usize = 64;

/// Multiplies centred points by (I + C/c)^(−½), where C is the covariance of the differences
/// between neighbours and c = Σλ²/Σλ over its eigenvalues. Unlike their plain mean, c does not fall
/// when columns that hardly vary are added.
#[derive(Clone, Debug)]
pub struct Whitening {
    means: Vec<f64>,
    directions: Matrix,
    /// The fraction removed along each direction.
    shrinkages: Vec<f64>,
}

impl Whitening {
    /// Learns the directions from evenly spaced rows of `points` and their L1 neighbours.
    pub fn fit(points: &Matrix) -> Result<Self, MethodError> {
        let means = compute_column_means(points);
        let size = points.rows().min(MAX_SAMPLE_ROWS);
        let rows: Vec<usize> = (0..size).map(|step| step * points.rows() / size).collect();
        let scatter = Scatter::from_neighbours(&centre_columns(&points.select_rows(&rows), &means));
        let trace = dot(scatter.points.values(), scatter.differences.values());
        let count = if trace > 0.0 { MAX_DIRECTIONS } else { 0 };
        let pairs = compute_largest_eigenpairs(&scatter, count)?;
        let mean: f64 = (pairs.values.iter())
            .map(|value| value / trace * value)
            .sum();
        let compute_shrinkage = |value: &f64| 1.0 - (1.0 + value.max(0.0) / mean).sqrt().recip();
        Ok(Self {
            means,
            shrinkages: pairs.values.iter().map(compute_shrinkage).collect(),
            directions: pairs.vectors,
        })
    }
}

impl Projection for Whitening {
    fn project(&self, points: &Matrix) -> Matrix {
        let mut points = centre_columns(points, &self.means);
        let mut components_along = product(points.view(), self.directions.view());
        scale_columns(&mut components_along, &self.shrinkages);
        let excess = product(components_along.view(), self.directions.view().transpose());
        (points.values_mut().iter_mut().zip(excess.values())).for_each(|(x, excess)| *x -= excess);
        points
    }
}

/// The sum of (x − y)(x − y)ᵀ over neighbours, which is Xᵀ·L·X for their graph's Laplacian L.
struct Scatter {
    points: Matrix,
    /// L·X.
    differences: Matrix,
}

impl Scatter {
    fn from_neighbours(points: &Matrix) -> Self {
        let neighbour_list = find_neighbours(&Minkowski::new(points, Norm::L1), NEIGHBOUR_COUNT);
        let entries = (0..points.rows()).flat_map(|row| {
            let others = neighbour_list
                .indices(row)
                .iter()
                .map(|&other| other as usize);
            others.flat_map(move |other| [(row, other, -1.0), (row, row, 1.0), (other, other, 1.0)])
        });
        let mut differences = points.clone();
        Sparse::from_edges(points.rows(), entries).apply(points, &mut differences);
        Self {
            points: points.clone(),
            differences,
        }
    }
}

impl Symmetric for Scatter {
    fn order(&self) -> usize {
        self.points.columns()
    }

    fn apply(&self, block: &Matrix, out: &mut Matrix) {
        let half = product(self.differences.view(), block.view());
        *out = product(self.points.view().transpose(), half.view());
    }

    fn get_lower_bound(&self) -> Option<f64> {
        Some(0.0)
    }

    fn has_decaying_spectrum(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_direction_of_neighbours_differences_shrinks() {
        // Two far columns of points: all the scatter is vertical, so c is its one eigenvalue.
        let points = Matrix::from_fn(40, 2, |row, axis| [row / 20 * 100, row % 20][axis] as f64);
        let whitened = Whitening::fit(&points).unwrap().project(&points);
        assert!((whitened[(20, 0)] - whitened[(0, 0)] - 100.0).abs() < 1e-9);
        assert!((whitened[(1, 1)] - whitened[(0, 1)] - 2.0_f64.sqrt().recip()).abs() < 1e-9);
    }
}
