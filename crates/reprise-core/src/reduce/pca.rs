//! Principal component analysis.

use super::Projection;
use super::columns::{centre_columns, compute_column_means, compute_inverse_roots, scale_columns};
use crate::linalg::{compute_largest_eigenpairs, fix_signs, product};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};

/// The scores of `points` on their first `dims` principal components, or on as many as the
/// numbers of rows and columns allow. Columns are centred and not scaled.
pub fn pca(points: &Matrix, dims: usize) -> Result<Matrix, MethodError> {
    Ok(Linear::fit_principal_axes(points, dims)?.project(points))
}

/// A projection of centred points on fixed axes.
#[derive(Clone, Debug)]
pub struct Linear {
    pub(super) means: Vec<f64>,
    /// One axis a column.
    pub(super) axes: Matrix,
}

impl Linear {
    /// The first `dims` principal axes, each with its entry of largest magnitude positive.
    pub fn fit_principal_axes(points: &Matrix, dims: usize) -> Result<Self, MethodError> {
        let means = compute_column_means(points);
        let centred = centre_columns(points, &means);
        let (tall, wide) = (centred.view(), centred.view().transpose());
        let order = points.rows().min(points.columns());
        memory::require::<f64>(order, order, "the covariance matrix")?;
        if points.columns() <= points.rows() {
            let axes = compute_largest_eigenpairs(&product(wide, tall), dims)?.vectors;
            return Ok(Self { means, axes });
        }
        // The rows' inner products are the smaller matrix, and have the same eigenvalues.
        let pairs = compute_largest_eigenpairs(&product(tall, wide), dims)?;
        let mut axes = product(wide, pairs.vectors.view());
        scale_columns(&mut axes, &compute_inverse_roots(&pairs.values));
        fix_signs(&mut axes);
        Ok(Self { means, axes })
    }
}

impl Projection for Linear {
    fn project(&self, points: &Matrix) -> Matrix {
        product(centre_columns(points, &self.means).view(), self.axes.view())
    }
}
