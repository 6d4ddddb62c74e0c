//! Single-precision points, and their conversion from double precision.

use rayon::prelude::*;

use crate::matrix::Matrix;

/// The approximate number of rows that determine a [`Conversion`].
const SAMPLE_SIZE: usize = 64;
/// The bound on a converted coordinate, 2⁵⁰, which keeps sums of squares finite.
const MAX_COORDINATE: f64 = (1_u64 << 50) as f64;
/// The number of rows that are converted together.
const BATCH_SIZE: usize = 480;
/// The number of partial sums of a distance. It fixes their order, and so does not depend on the
/// SIMD level.
const LANES: usize = 8;

/// Single-precision points with at least one dimension, stored row after row.
#[derive(Debug)]
pub(crate) struct PointSet {
    pub values: Vec<f32>,
    pub dims: usize,
}

impl PointSet {
    pub fn row_count(&self) -> usize {
        self.values.len() / self.dims
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.dims..][..self.dims]
    }

    /// Computes the L1 distance from `row` to `point`.
    #[inline(always)]
    pub fn compute_l1_distance(&self, row: usize, point: &[f32]) -> f32 {
        let (left, left_remainder) = self.row(row).as_chunks::<LANES>();
        let (right, right_remainder) = point.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for (left, right) in left.iter().zip(right) {
            for lane in 0..LANES {
                sums[lane] += (left[lane] - right[lane]).abs();
            }
        }
        let remainder = left_remainder.iter().zip(right_remainder);
        let [a, b, c, d, e, f, g, h] = sums;
        let sum = ((a + e) + (c + g)) + ((b + f) + (d + h));
        remainder.fold(sum, |sum, (x, y)| sum + (x - y).abs())
    }

    /// Copies `rows`, in the order given.
    pub fn select_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows = rows.into_iter();
        let mut values = Vec::with_capacity(rows.size_hint().0 * self.dims);
        rows.for_each(|row| values.extend_from_slice(self.row(row)));
        Self { values, ..*self }
    }

    pub fn to_matrix(&self) -> Matrix {
        let values = self.values.iter().copied().map(f64::from).collect();
        Matrix::new(self.row_count(), self.dims, values)
    }
}

/// A translation and scaling that brings points into the range of `f32`.
#[derive(Clone, Debug)]
pub(crate) struct Conversion {
    origin: Vec<f64>,
    /// Half the original length of one unit. Halving prevents overflow.
    half_unit: f64,
}

impl Conversion {
    /// Takes the origin and the unit from the medians of a sample of `points`, after `transform`.
    pub fn fit(points: &Matrix, transform: impl Fn(Matrix) -> Matrix) -> Self {
        let step = points.rows().div_ceil(SAMPLE_SIZE).max(1);
        let rows = Vec::from_iter((0..points.rows()).step_by(step));
        let sample = transform(points.select_rows(&rows));
        let find_median = |mut values: Vec<f64>| {
            let middle = values.len().checked_sub(1)? / 2;
            Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
        };
        let origin: Vec<f64> = (0..sample.columns())
            .map(|column| find_median(sample.column(column).collect()).unwrap_or(0.0))
            .collect();
        let half_offsets = (sample.values().iter().zip(origin.iter().cycle()))
            .map(|(value, origin)| (0.5 * value - 0.5 * origin).abs())
            .filter(|offset| offset.is_normal());
        let half_offset = find_median(half_offsets.collect()).unwrap_or(1.0);
        // Scaling by a power of two is exact, so integer coordinates keep their ties.
        let half_unit = libm::scalbn(1.0, libm::frexp(half_offset).1 - 1);
        Self { origin, half_unit }
    }

    /// Converts `points` after `transform`, which gets a few hundred rows at a time.
    pub fn convert_points(
        &self,
        points: &Matrix,
        transform: impl Fn(Matrix) -> Matrix + Sync,
    ) -> PointSet {
        let (dims, scale) = (self.origin.len().max(1), self.half_unit.recip());
        let mut values = vec![0.0; points.rows() * dims];
        let batches = values.par_chunks_mut(BATCH_SIZE * dims).enumerate();
        batches.for_each(|(batch, out)| {
            let rows = Vec::from_iter((batch * BATCH_SIZE..).take(out.len() / dims));
            let batch = transform(points.select_rows(&rows));
            for (out, point) in out.chunks_mut(dims).zip(batch.iter_rows()) {
                for ((out, value), origin) in out.iter_mut().zip(point).zip(&self.origin) {
                    let offset = (0.5 * value - 0.5 * origin) * scale;
                    // Unlike `clamp`, this also replaces NaN.
                    *out = offset.abs().min(MAX_COORDINATE).copysign(offset) as f32;
                }
            }
        });
        PointSet { values, dims }
    }

    /// Converts a `distance` between converted points to the original unit.
    #[inline]
    pub fn restore_distance(&self, distance: f32) -> f32 {
        ((2.0 * f64::from(distance) * self.half_unit) as f32).min(f32::MAX)
    }
}
