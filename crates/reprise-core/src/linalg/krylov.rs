//! Band Lanczos with full reorthogonalisation (Ruhe, 1979).
//!
//! For a quickly decaying spectrum it needs a fifth of the work of subspace iteration. It cannot
//! resolve a multiplicity above its block width, and returns `None` if one may be present.

use pulp::Arch;

use super::eigen::{Eigenpairs, Symmetric, compute_all_eigenpairs};
use super::product::{add_scaled, dot, product};
use super::subspace::{TOLERANCE, build_random_block};
use crate::matrix::Matrix;
use crate::progress::Step;
use crate::simd::run_vectorised;

/// The block width.
pub(super) const WIDTH: usize = 4;
/// Eigenvalues closer than this, relative to the largest, may be one repeated eigenvalue.
const MULTIPLICITY_TOLERANCE: f64 = 1e-6;

/// Returns the maximum basis size for `count` eigenpairs.
pub(super) fn get_max_basis_size(count: usize) -> usize {
    (5 * count + 100).next_multiple_of(WIDTH)
}

/// Returns the `count` largest eigenpairs if they converge within the maximum basis size and none
/// can have been missed.
pub(super) fn try_lanczos(matrix: &dyn Symmetric, count: usize) -> Option<Eigenpairs> {
    let order = matrix.order();
    let mut basis = Basis {
        order,
        vectors: Vec::new(),
    };
    let start = build_random_block(order, WIDTH);
    for column in 0..WIDTH {
        basis.extend(start.column(column).collect())?;
    }
    // The matrix times each vector of the basis, in terms of the basis.
    let mut images: Vec<Vec<f64>> = Vec::new();
    let (mut image, mut next_check) = (start, 3 * count + 4 * WIDTH);
    let step = Step::new("eigenvectors", None);
    while images.len() + 2 * WIDTH <= get_max_basis_size(count).min(order) {
        step.advance(1);
        let newest = &basis.vectors[images.len() * order..];
        let block = Matrix::from_fn(order, WIDTH, |row, column| newest[column * order + row]);
        matrix.apply(&block, &mut image);
        for column in 0..WIDTH {
            images.push(basis.extend(image.column(column).collect())?);
        }
        let size = images.len();
        if size < next_check {
            continue;
        }
        next_check = size + size / 7;
        let entry = |row: usize, column: usize| images[column].get(row).copied().unwrap_or(0.0);
        let projected = compute_all_eigenpairs(&Matrix::from_fn(size, size, entry)).ok()?;
        let scale = projected.values[0]
            .abs()
            .max(projected.values[size - 1].abs());
        let requested = projected.vectors.view().subcols(0, count);
        let coupling = Matrix::from_fn(WIDTH, size, |row, column| entry(size + row, column));
        let residuals = product(coupling.view(), requested);
        if residuals
            .values()
            .iter()
            .all(|x| x.abs() <= TOLERANCE * scale)
        {
            let values = projected.values[..count].to_vec();
            let is_resolved = (values.windows(WIDTH))
                .all(|run| run[0] - run[WIDTH - 1] > MULTIPLICITY_TOLERANCE * scale);
            let basis_matrix =
                faer::MatRef::from_column_major_slice(&basis.vectors[..size * order], order, size);
            return is_resolved.then(|| Eigenpairs {
                values,
                vectors: product(basis_matrix, requested),
            });
        }
    }
    None
}

/// Orthonormal vectors, one after another.
struct Basis {
    order: usize,
    vectors: Vec<f64>,
}

impl Basis {
    /// Orthogonalises `vector`, appends it, and returns its coefficients in the extended basis.
    /// Returns `None` if it is linearly dependent on the basis.
    fn extend(&mut self, mut vector: Vec<f64>) -> Option<Vec<f64>> {
        let mut coefficients = vec![0.0; self.vectors.len() / self.order];
        // The first pass removes the recent components, which are the only non-zero ones in exact
        // arithmetic.
        let lengths = [coefficients.len().saturating_sub(2 * WIDTH), 0].map(|first| {
            run_vectorised(
                Arch::new(),
                #[inline(always)]
                || {
                    let basis_vector = self.vectors.chunks_exact(self.order).zip(&mut coefficients);
                    for (basis_vector, coefficient) in basis_vector.skip(first) {
                        let projection = dot(basis_vector, &vector);
                        add_scaled(&mut vector, -projection, basis_vector);
                        *coefficient += projection;
                    }
                    dot(&vector, &vector).sqrt()
                },
            )
        });
        let length = lengths[1];
        (length.is_normal() && length > 0.5 * lengths[0]).then(|| {
            self.vectors.extend(vector.iter().map(|x| x / length));
            coefficients.push(length);
            coefficients
        })
    }
}
