//! Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky, 2006).
//!
//! A block of vectors, wider than the number requested, is multiplied by a polynomial of the matrix
//! that damps the other eigenvalues. Unlike single-vector Krylov methods, it finds a repeated
//! eigenvalue with its full multiplicity.

use rand::RngExt;

use super::eigen::{Eigenpairs, Symmetric, build_convergence_error, compute_all_eigenpairs};
use super::product::{dot, product};
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed};
use crate::progress::{Step, check_cancellation};

/// The residual tolerance, relative to the largest eigenvalue.
pub(super) const TOLERANCE: f64 = 1e-9;
const MAX_PRODUCTS: usize = 20_000;
const MAX_DEGREE: f64 = 300.0;
/// The log of the maximum amplification of the first vector relative to the last requested one.
/// Beyond it, rounding errors in the first would dominate the last.
const MAX_LOG_SPREAD: f64 = 21.0;
const LANCZOS_STEPS: usize = 20;

/// The number of vectors to iterate for `count` eigenpairs: whole SIMD registers of them.
pub(super) fn get_block_width(count: usize) -> usize {
    (count + count / 2 + 6).next_multiple_of(8)
}

/// Relaxes the tolerance after many `products`. Slow convergence means nearly equal eigenvalues,
/// for which any combination of the eigenvectors is acceptable.
fn get_tolerance(products: usize) -> f64 {
    match products {
        0..1500 => TOLERANCE,
        1500..3000 => 1e-7,
        _ => 1e-5,
    }
}

/// A block of approximate eigenpairs, of which the first `count` have converged.
pub(super) fn iterate_subspace(
    matrix: &dyn Symmetric,
    count: usize,
) -> Result<Eigenpairs, MethodError> {
    let mut lower_bound = matrix
        .get_lower_bound()
        .map_or_else(|| estimate_lower_bound(matrix), Ok)?;
    let start = build_random_block(matrix.order(), get_block_width(count));
    let mut block = start.clone();
    matrix.apply(&start, &mut block);
    // With the shift, the first product amplifies the algebraically largest eigenvalues.
    for (value, start) in block.values_mut().iter_mut().zip(start.values()) {
        *value -= lower_bound * start;
    }
    let mut products = 1;
    let _step = Step::new("eigenvectors", None);
    while products < MAX_PRODUCTS {
        let (pairs, image) = rayleigh_ritz(matrix, &block)?;
        let values = &pairs.values;
        let min_value = values[values.len() - 1];
        let scale = values[0].abs().max(lower_bound.abs());
        let target = get_tolerance(products) * scale;
        let residual = compute_max_residual(&pairs, &image, count);
        if residual <= target {
            return Ok(pairs);
        }
        // The estimate was too high if a Ritz value is below it; the margin keeps an interval.
        lower_bound =
            lower_bound.min(min_value - (4.0 * (lower_bound - min_value)).max(1e-12 * scale));
        let filter = Filter::design(lower_bound, values, count, residual / target);
        block = filter.apply(matrix, pairs.vectors, image);
        products += filter.degree;
    }
    Err(build_convergence_error())
}

pub(super) fn build_random_block(rows: usize, columns: usize) -> Matrix {
    let mut random = Seed(0).random("eigenvectors");
    Matrix::from_fn(rows, columns, |_, _| random.random::<f64>() - 0.5)
}

/// The best eigenpairs within the span of `block`, and the matrix times their vectors.
fn rayleigh_ritz(
    matrix: &dyn Symmetric,
    block: &Matrix,
) -> Result<(Eigenpairs, Matrix), MethodError> {
    let orthonormal = block.view().qr().compute_thin_Q();
    let mut basis = Matrix::zeros(block.rows(), block.columns());
    basis.view_mut().copy_from(&orthonormal);
    let mut image = Matrix::zeros(block.rows(), block.columns());
    matrix.apply(&basis, &mut image);
    let projected = compute_all_eigenpairs(&product(basis.view().transpose(), image.view()))?;
    let pairs = Eigenpairs {
        values: projected.values,
        vectors: product(basis.view(), projected.vectors.view()),
    };
    Ok((pairs, product(image.view(), projected.vectors.view())))
}

fn compute_max_residual(pairs: &Eigenpairs, image: &Matrix, count: usize) -> f64 {
    let mut squares = vec![0.0; count];
    for (vector, image) in pairs.vectors.iter_rows().zip(image.iter_rows()) {
        for (column, square) in squares.iter_mut().enumerate() {
            let error = image[column] - pairs.values[column] * vector[column];
            *square += error * error;
        }
    }
    squares.into_iter().fold(0.0, f64::max).sqrt()
}

/// Estimates a lower bound on the spectrum: the smallest Lanczos Ritz value minus its residual.
fn estimate_lower_bound(matrix: &dyn Symmetric) -> Result<f64, MethodError> {
    let mut next = build_random_block(matrix.order(), 1);
    let mut current = Matrix::zeros(matrix.order(), 1);
    let mut length = dot(next.values(), next.values()).sqrt();
    let mut steps: Vec<(f64, f64)> = Vec::new();
    while steps.len() < LANCZOS_STEPS && length > 0.0 {
        next.values_mut().iter_mut().for_each(|x| *x /= length);
        let previous = std::mem::replace(&mut current, next.clone());
        matrix.apply(&current, &mut next);
        let projection = dot(next.values(), current.values());
        let earlier = current.values().iter().zip(previous.values());
        for (x, (current, previous)) in next.values_mut().iter_mut().zip(earlier) {
            *x -= projection * current + length * previous;
        }
        length = dot(next.values(), next.values()).sqrt();
        steps.push((projection, length));
    }
    let tridiagonal = Matrix::from_fn(steps.len(), steps.len(), |row, column| {
        match row.abs_diff(column) {
            0 => steps[row].0,
            1 => steps[row.min(column)].1,
            _ => 0.0,
        }
    });
    let (pairs, last) = (compute_all_eigenpairs(&tridiagonal)?, steps.len() - 1);
    Ok(pairs.values[last] - length * pairs.vectors[(last, last)].abs())
}

/// A Chebyshev polynomial that is small within `radius` of `centre`, scaled to be 1 at `top`.
struct Filter {
    centre: f64,
    radius: f64,
    top: f64,
    degree: usize,
}

impl Filter {
    /// The filter that should shrink the errors of the first `count` Ritz pairs `excess` times.
    fn design(lower_bound: f64, values: &[f64], count: usize, excess: f64) -> Self {
        let (top, requested) = (values[0], values[count - 1]);
        // If the whole block has one eigenvalue, a cut at its last Ritz value would amplify
        // nothing. The cut is therefore low enough for a filter of `max_degree` to amplify the
        // requested values tenfold.
        let spread = libm::acosh(1.0 + 2.0 * (top - requested) / (requested - lower_bound));
        let max_degree = (MAX_LOG_SPREAD / spread).clamp(2.0, MAX_DEGREE);
        let min_separation = (requested - lower_bound) * (1.5 / max_degree).powi(2);
        let cut = values[values.len() - 1].min(requested - min_separation);
        let (centre, radius) = ((cut + lower_bound) / 2.0, (cut - lower_bound) / 2.0);
        let log_growth = |value: f64| libm::acosh(((value - centre) / radius).max(1.0));
        let needed = libm::log(4.0 * excess.max(1.0)) / log_growth(requested);
        let safe = MAX_LOG_SPREAD / (log_growth(top) - log_growth(requested));
        Self {
            centre,
            radius,
            top,
            degree: (needed.ceil().min(safe).min(MAX_DEGREE) as usize).max(1),
        }
    }

    /// The polynomial of the matrix times `block`, given the matrix times `block` as `image`.
    fn apply(&self, matrix: &dyn Symmetric, block: Matrix, mut image: Matrix) -> Matrix {
        let first = self.radius / (self.top - self.centre);
        let mut previous = Matrix::zeros(block.rows(), block.columns());
        let mut current = block;
        let (mut ratio, mut gain, mut momentum) = (first, first / self.radius, 0.0);
        for step in 0..self.degree {
            check_cancellation();
            if step > 0 {
                matrix.apply(&current, &mut image);
                let next = 1.0 / (2.0 / first - ratio);
                (gain, momentum, ratio) = (2.0 * next / self.radius, ratio * next, next);
            }
            let terms = image.values().iter().zip(current.values());
            for (out, (image, current)) in previous.values_mut().iter_mut().zip(terms) {
                *out = gain * (image - self.centre * current) - momentum * *out;
            }
            std::mem::swap(&mut previous, &mut current);
        }
        current
    }
}
