//! Kernel PCA with a Gaussian kernel (Schölkopf, Smola and Müller, 1998).
//!
//! It takes 4n² bytes, and O(n²) time for each column and each dimension.

use std::ops::Range;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::columns::{centre_columns, compute_column_means, compute_inverse_roots, scale_columns};
use super::{Embedding, Projection};
use crate::linalg::{
    Symmetric, Tiles, add_scaled, apply_negative_expm1, compute_largest_eigenpairs, dot, product,
};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::progress::Step;

/// The numbers of new and of training points in one block of a projection's kernel matrix.
const BLOCK_ROWS: usize = 96;
const BLOCK_COLUMNS: usize = 512;

/// The two meanings of a Gaussian kernel's sigma.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SigmaIs {
    /// exp(−sigma·d²), as in kernlab.
    InverseWidth,
    /// exp(−d²/(2·sigma²)), as in most textbooks.
    Width,
}

impl SigmaIs {
    /// The γ of the same kernel written exp(−γ·d²).
    pub fn gamma(self, sigma: f64) -> f64 {
        match self {
            Self::InverseWidth => sigma,
            Self::Width => 0.5 / (sigma * sigma),
        }
    }
}

/// The first `dims` components for the kernel exp(−`gamma`·d²).
///
/// The scores are on kernlab's scale, which is √n times scikit-learn's.
///
/// ```
/// use reprise_core::{matrix::Matrix, reduce::kernel_pca};
///
/// let points = Matrix::from_rows(&[[0.0], [0.1], [5.0]]);
/// let embedding = kernel_pca(&points, 0.2, 1)?;
/// let outside = embedding.projection.project(&Matrix::from_rows(&[[4.9]]));
/// assert!((outside[(0, 0)] - embedding.coordinates[(2, 0)]).abs() < 0.1);
/// # Ok::<(), reprise_core::method::MethodError>(())
/// ```
pub fn kernel_pca(points: &Matrix, gamma: f64, dims: usize) -> Result<Embedding, MethodError> {
    let (projection, coordinates) = KernelProjection::fit(points, gamma, dims)?;
    Ok(Embedding {
        coordinates,
        projection: Box::new(projection),
    })
}

/// A fitted kernel PCA, which projects new points and can be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelProjection {
    means: Vec<f64>,
    training_points: Points,
    gamma: f64,
    weights: Matrix,
    offsets: Matrix,
}

impl KernelProjection {
    /// Returns the projection of [`kernel_pca`] and the coordinates of `points`.
    pub fn fit(points: &Matrix, gamma: f64, dims: usize) -> Result<(Self, Matrix), MethodError> {
        let rows = points.rows();
        let means = compute_column_means(points);
        let training_points = Points::new(points, &means);
        let tile = |rows, columns| training_points.kernel(rows, &training_points, columns, gamma);
        let kernel = Tiles::new(rows, "the kernel matrix", &tile)?;
        let pairs = compute_largest_eigenpairs(&DoublyCentred(kernel), dims)?;

        let mut weights = pairs.vectors;
        let scales = compute_inverse_roots(&pairs.values).into_iter();
        let scales: Vec<f64> = scales.map(|scale| scale * (rows as f64).sqrt()).collect();
        scale_columns(&mut weights, &scales);
        let mut coordinates = weights.clone();
        scale_columns(&mut coordinates, &pairs.values);

        // Centring a kernel row only shifts its scores, by as much as it shifts any known point's.
        let weights = centre_columns(&weights, &compute_column_means(&weights));
        let mut offsets = product(tile(0..rows.min(1), 0..rows).view(), weights.view());
        for (offset, score) in offsets.values_mut().iter_mut().zip(coordinates.values()) {
            *offset -= score;
        }
        let projection = Self {
            means,
            training_points,
            gamma,
            weights,
            offsets,
        };
        Ok((projection, coordinates))
    }

    /// Returns the number of columns that `project` expects.
    pub fn column_count(&self) -> usize {
        self.means.len()
    }
}

impl Projection for KernelProjection {
    fn project(&self, points: &Matrix) -> Matrix {
        let (training_count, dims) = (self.weights.rows(), self.weights.columns());
        let new_points = Points::new(points, &self.means);
        let mut scores = Matrix::zeros(points.rows(), dims);
        let step = Step::new("kernel PCA projection", points.rows());
        let blocks = scores.values_mut().par_chunks_mut(BLOCK_ROWS * dims.max(1));
        blocks.enumerate().for_each(|(block, scores)| {
            let rows = block * BLOCK_ROWS..points.rows().min((block + 1) * BLOCK_ROWS);
            for start in (0..training_count).step_by(BLOCK_COLUMNS) {
                let columns = start..training_count.min(start + BLOCK_COLUMNS);
                let weights = self.weights.view().subrows(start, columns.len());
                let kernel =
                    new_points.kernel(rows.clone(), &self.training_points, columns, self.gamma);
                add_scaled(scores, 1.0, product(kernel.view(), weights).values());
            }
            step.advance(rows.len());
        });
        centre_columns(&scores, self.offsets.values())
    }
}

/// Centred points, whose distances can be taken from inner products without losing digits.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Points {
    centred: Matrix,
    squares: Vec<f64>,
}

impl Points {
    fn new(points: &Matrix, means: &[f64]) -> Self {
        let centred = centre_columns(points, means);
        let squares = centred.iter_rows().map(|row| dot(row, row)).collect();
        Self { centred, squares }
    }

    /// The kernel, less 1, between some of these points and some of `others`.
    fn kernel(
        &self,
        rows: Range<usize>,
        others: &Self,
        columns: Range<usize>,
        gamma: f64,
    ) -> Matrix {
        let left = self.centred.view().subrows(rows.start, rows.len());
        let right = others.centred.view().subrows(columns.start, columns.len());
        let mut kernel = product(left, right.transpose());
        let other_squares = &others.squares[columns];
        for (row, square) in self.squares[rows].iter().enumerate() {
            for (entry, other) in kernel.row_mut(row).iter_mut().zip(other_squares) {
                let (sum, distance) = (square + other, square + other - 2.0 * *entry);
                // A narrow kernel would magnify the rounding error between equal points.
                let is_rounding = distance < 1e-13 * sum;
                *entry = if is_rounding { 0.0 } else { gamma * distance };
            }
        }
        apply_negative_expm1(kernel.values_mut());
        kernel
    }
}

/// The kernel matrix of points whose mean in feature space has been moved to the origin.
struct DoublyCentred(Tiles);

impl Symmetric for DoublyCentred {
    fn order(&self) -> usize {
        self.0.order()
    }

    fn apply(&self, block: &Matrix, out: &mut Matrix) {
        self.0
            .apply(&centre_columns(block, &compute_column_means(block)), out);
        *out = centre_columns(out, &compute_column_means(out));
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
    fn a_deserialised_projection_reproduces_the_training_coordinates_across_blocks() {
        let points = Matrix::from_fn(BLOCK_COLUMNS + 9, 2, |row, column| {
            libm::sin((row * (2 + column)) as f64)
        });
        let (projection, expected) = KernelProjection::fit(&points, 0.5, 2).unwrap();
        let bytes = postcard::to_vec(&projection).unwrap();
        let projection: KernelProjection = postcard::from_bytes(&bytes).unwrap();
        let actual = projection.project(&points);
        for (actual, expected) in actual.values().iter().zip(expected.values()) {
            assert!((actual - expected).abs() < 1e-4, "{actual} for {expected}");
        }
        assert_eq!(projection.project(&Matrix::zeros(0, 2)).rows(), 0);
    }
}
