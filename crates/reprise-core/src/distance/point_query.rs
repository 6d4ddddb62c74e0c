//! Distances to a query point that is not one of the rows.

use super::Norm;
use crate::matrix::Matrix;

impl Norm {
    /// Returns the distance from each row of `points` to `point`, bit-identical to that of a
    /// [`super::Minkowski`].
    pub fn compute_distances(self, points: &Matrix, point: &[f64]) -> Vec<f32> {
        let compute_distance = |row: &[f64]| {
            let differences = row.iter().zip(point).map(|(x, y)| x - y);
            let distance = match self {
                Self::L1 => differences.map(f64::abs).sum::<f64>(),
                Self::L2 => differences
                    .map(|difference| difference * difference)
                    .sum::<f64>()
                    .sqrt(),
            };
            // The sum of no columns is −0.
            (distance as f32).abs().min(f32::MAX)
        };
        points.iter_rows().map(compute_distance).collect()
    }
}
