//! Small single-precision matrix products whose bits do not depend on the SIMD level.
//!
//! Each element is one chain of fused multiply-adds in the order of the inner index; lanes only
//! ever hold different elements.

use std::marker::PhantomData;

use pulp::{Arch, Simd, WithSimd};

/// The columns of a right factor are a multiple of this, the widest vector's lanes.
pub const LANES: usize = 16;

/// The left factor of a product.
#[derive(Clone, Copy)]
pub struct LeftFactor<'a> {
    values: &'a [f32],
    row_step: usize,
    column_step: usize,
}

impl<'a> LeftFactor<'a> {
    /// A matrix stored row after row, each `length` long.
    pub fn rows(values: &'a [f32], length: usize) -> Self {
        Self {
            values,
            row_step: length,
            column_step: 1,
        }
    }

    /// The transpose of such a matrix.
    pub fn transposed(values: &'a [f32], length: usize) -> Self {
        Self {
            values,
            row_step: 1,
            column_step: length,
        }
    }
}

/// The function of two values that [`sum_terms`] adds up.
pub trait Term {
    fn add_term<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s;
}

struct Multiplication;
/// The term of the L1 distance.
pub struct AbsoluteDifference;
/// The term of the squared Euclidean distance.
pub struct SquaredDifference;

impl Term for Multiplication {
    #[inline(always)]
    fn add_term<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        simd.mul_add_f32s(left, right, sum)
    }
}

impl Term for AbsoluteDifference {
    #[inline(always)]
    fn add_term<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        simd.add_f32s(simd.abs_f32s(simd.sub_f32s(left, right)), sum)
    }
}

impl Term for SquaredDifference {
    #[inline(always)]
    fn add_term<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sum: S::f32s) -> S::f32s {
        let difference = simd.sub_f32s(left, right);
        simd.mul_add_f32s(difference, difference, sum)
    }
}

/// Writes `left × right` to `out`. Both `right` and `out` have rows of `columns` values, and
/// their lengths give the other two sizes.
pub fn multiply(arch: Arch, left: LeftFactor, right: &[f32], columns: usize, out: &mut [f32]) {
    sum_terms::<Multiplication>(arch, left, right, columns, out);
}

/// Like [`multiply`], with the term `T` instead of the product of two values.
pub fn sum_terms<T: Term>(
    arch: Arch,
    left: LeftFactor,
    right: &[f32],
    columns: usize,
    out: &mut [f32],
) {
    assert!(columns.is_multiple_of(LANES), "columns are padded");
    arch.dispatch(Product {
        left,
        right,
        columns,
        out,
        term: PhantomData::<T>,
    });
}

struct Product<'a, T> {
    left: LeftFactor<'a>,
    right: &'a [f32],
    columns: usize,
    out: &'a mut [f32],
    term: PhantomData<T>,
}

impl<T: Term> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let vectors = self.columns / S::F32_LANES;
        let mut vector = 0;
        while vector < vectors {
            vector += match vectors - vector {
                1 => self.fill_strip::<S, 1>(simd, vector),
                3 => self.fill_strip::<S, 3>(simd, vector),
                4.. if S::REGISTER_COUNT >= 32 => self.fill_strip::<S, 4>(simd, vector),
                _ => self.fill_strip::<S, 2>(simd, vector),
            };
        }
    }
}

impl<T: Term> Product<'_, T> {
    /// Fills `TILE_WIDTH` vectors of every row, and returns `TILE_WIDTH`.
    #[inline(always)]
    fn fill_strip<S: Simd, const TILE_WIDTH: usize>(&mut self, simd: S, vector: usize) -> usize {
        let rows = self.out.len() / self.columns;
        for row in (0..rows - rows % 4).step_by(4) {
            self.fill_tile::<S, 4, TILE_WIDTH>(simd, row, vector);
        }
        for row in rows - rows % 4..rows {
            self.fill_tile::<S, 1, TILE_WIDTH>(simd, row, vector);
        }
        TILE_WIDTH
    }

    /// Fills one register tile of the product.
    #[inline(always)]
    fn fill_tile<S: Simd, const TILE_HEIGHT: usize, const TILE_WIDTH: usize>(
        &mut self,
        simd: S,
        row: usize,
        vector: usize,
    ) {
        let vectors = self.columns / S::F32_LANES;
        let left = self.left;
        let mut sums = [[simd.splat_f32s(0.0); TILE_WIDTH]; TILE_HEIGHT];
        let mut index = row * left.row_step;
        for right in S::as_simd_f32s(self.right).0.chunks_exact(vectors) {
            let right = &right[vector..][..TILE_WIDTH];
            for (offset, sums) in sums.iter_mut().enumerate() {
                let factor = simd.splat_f32s(left.values[index + offset * left.row_step]);
                for (sum, &right) in sums.iter_mut().zip(right) {
                    *sum = T::add_term(simd, factor, right, *sum);
                }
            }
            index += left.column_step;
        }
        let out = S::as_mut_simd_f32s(self.out).0;
        for (offset, sums) in sums.iter().enumerate() {
            out[(row + offset) * vectors + vector..][..TILE_WIDTH].copy_from_slice(sums);
        }
    }
}
