//! Centring, scaling and orthonormalising the columns of a matrix.

use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;

/// Returns 1/√λ for each of the descending eigenvalues, or 0 where λ is rounding error.
pub(super) fn compute_inverse_roots(values: &[f64]) -> Vec<f64> {
    let noise = values.first().map_or(0.0, |first| 1e-12 * first.abs());
    let inverse_root = |&value: &f64| {
        if value > noise {
            value.sqrt().recip()
        } else {
            0.0
        }
    };
    values.iter().map(inverse_root).collect()
}

pub(super) fn compute_column_means(points: &Matrix) -> Vec<f64> {
    let mut sums = vec![0.0; points.columns()];
    for row in points.iter_rows() {
        sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
    }
    sums.iter().map(|sum| sum / points.rows() as f64).collect()
}

pub(super) fn centre_columns(points: &Matrix, means: &[f64]) -> Matrix {
    let mut centred = points.clone();
    for row in 0..points.rows() {
        (centred.row_mut(row).iter_mut().zip(means)).for_each(|(x, mean)| *x -= mean);
    }
    centred
}

pub(super) fn scale_columns(matrix: &mut Matrix, scales: &[f64]) {
    for (value, scale) in matrix.values_mut().iter_mut().zip(scales.iter().cycle()) {
        *value *= scale;
    }
}

/// Applies modified Gram–Schmidt, whose bits do not depend on the SIMD level. A column in the span
/// of the earlier ones becomes 0.
pub(crate) fn orthonormalise_columns(matrix: &Matrix) -> Matrix {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for index in 0..matrix.columns() {
        let mut column: Vec<f64> = matrix.column(index).collect();
        let min_squared_norm = 1e-16 * dot(&column, &column);
        for earlier in &basis {
            let coefficient = dot(&column, earlier);
            add_scaled(&mut column, -coefficient, earlier);
        }
        let squared_norm = dot(&column, &column);
        let scale = if squared_norm > min_squared_norm {
            squared_norm.sqrt().recip()
        } else {
            0.0
        };
        basis.push(column.into_iter().map(|x| x * scale).collect());
    }
    Matrix::from_fn(matrix.rows(), matrix.columns(), |row, column| {
        basis[column][row]
    })
}
