//! The centroids of a tree node's entries, in a layout for few columns and one for many.

use pulp::{Arch, Simd, WithSimd};

use crate::cluster::points::Points;
use crate::cluster::prototypes::squared_distance;
use crate::simd::run_vectorised;

/// The single-precision rows are padded to a multiple of this, the widest vector's lanes.
const LANES: usize = 16;
/// The number of centroids whose distances are estimated together.
const BATCH_SIZE: usize = 4;

/// A list of centroids with an exact nearest-neighbour search.
pub(super) trait Centroids {
    fn new(width: usize) -> Self;

    fn push(&mut self, centroid: &[f64]);

    fn get(&self, index: usize) -> Vec<f64>;

    fn set(&mut self, index: usize, centroid: &[f64]);

    /// Moves the centroid at `index` by `fraction` of its offset to `row`.
    fn move_towards(&mut self, index: usize, row: &[f64], fraction: f64);

    /// Returns the index of the first centroid nearest to `row`, and its squared distance.
    fn find_nearest(&mut self, row: &[f64]) -> (usize, f64);
}

impl Centroids for Points {
    fn new(width: usize) -> Self {
        Self::new(width)
    }

    fn push(&mut self, centroid: &[f64]) {
        self.push(centroid);
    }

    fn get(&self, index: usize) -> Vec<f64> {
        self.get(index)
    }

    fn set(&mut self, index: usize, centroid: &[f64]) {
        self.set(index, centroid);
    }

    #[inline]
    fn move_towards(&mut self, index: usize, row: &[f64], fraction: f64) {
        self.move_towards(index, row, fraction);
    }

    #[inline]
    fn find_nearest(&mut self, row: &[f64]) -> (usize, f64) {
        Self::find_nearest(self, row)
    }
}

/// Row-major centroids with a single-precision copy, whose distances exclude all but the few
/// centroids within rounding error of the nearest.
pub(super) struct WideCentroids {
    width: usize,
    values: Vec<f64>,
    /// The origin, followed by each centroid. Padding rows complete the last batch.
    rounded_values: Vec<f32>,
    rounded_query: Vec<f32>,
    /// The query's estimated squared distance from the origin and from each centroid.
    estimates: Vec<f32>,
    arch: Arch,
}

impl WideCentroids {
    /// Applies `update(coordinate, value)` to the centroid at `index` and each of `values`.
    #[inline(always)]
    fn update(&mut self, index: usize, values: &[f64], update: impl Fn(f64, f64) -> f64) {
        let centroid = &mut self.values[index * self.width..][..values.len()];
        let rounded =
            &mut self.rounded_values[(index + 1) * self.rounded_query.len()..][..values.len()];
        for column in 0..values.len() {
            centroid[column] = update(centroid[column], values[column]);
            rounded[column] = centroid[column] as f32;
        }
    }
}

impl Centroids for WideCentroids {
    fn new(width: usize) -> Self {
        Self {
            width,
            values: Vec::new(),
            rounded_values: Vec::new(),
            rounded_query: vec![0.0; width.next_multiple_of(LANES)],
            estimates: Vec::new(),
            arch: Arch::new(),
        }
    }

    fn push(&mut self, centroid: &[f64]) {
        let index = self.values.len() / self.width;
        self.values.extend(centroid);
        self.estimates
            .resize((index + 2).next_multiple_of(BATCH_SIZE), 0.0);
        (self.rounded_values).resize(self.estimates.len() * self.rounded_query.len(), 0.0);
        self.set(index, centroid);
    }

    fn get(&self, index: usize) -> Vec<f64> {
        self.values[index * self.width..][..self.width].to_vec()
    }

    fn set(&mut self, index: usize, centroid: &[f64]) {
        self.update(index, centroid, |_, value| value);
    }

    fn move_towards(&mut self, index: usize, row: &[f64], fraction: f64) {
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                self.update(index, row, |coordinate, value| {
                    coordinate + fraction * (value - coordinate)
                })
            },
        );
    }

    fn find_nearest(&mut self, row: &[f64]) -> (usize, f64) {
        match self.values.is_empty() {
            true => (0, f64::INFINITY),
            false => self.arch.dispatch(NearestSearch {
                centroids: self,
                row,
            }),
        }
    }
}

struct NearestSearch<'a> {
    centroids: &'a mut WideCentroids,
    row: &'a [f64],
}

impl WithSimd for NearestSearch<'_> {
    type Output = (usize, f64);

    #[inline(always)]
    #[allow(clippy::needless_range_loop)] // Constant ranges unroll, and keep `sums` in registers.
    fn with_simd<S: Simd>(self, simd: S) -> (usize, f64) {
        let (
            WideCentroids {
                width,
                values,
                rounded_values,
                rounded_query,
                estimates,
                ..
            },
            row,
        ) = (self.centroids, self.row);
        for column in 0..row.len().min(rounded_query.len()) {
            rounded_query[column] = row[column] as f32;
        }
        let (query, vectors) = (
            S::as_simd_f32s(rounded_query).0,
            S::as_simd_f32s(rounded_values).0,
        );
        for first in (0..estimates.len()).step_by(BATCH_SIZE) {
            let (mut batch, mut sums) = ([query; BATCH_SIZE], [simd.splat_f32s(0.0); BATCH_SIZE]);
            for index in 0..BATCH_SIZE {
                batch[index] = &vectors[(first + index) * query.len()..][..query.len()];
            }
            for column in 0..query.len() {
                for index in 0..BATCH_SIZE {
                    let difference = simd.sub_f32s(query[column], batch[index][column]);
                    sums[index] = simd.mul_add_e_f32s(difference, difference, sums[index]);
                }
            }
            for index in 0..BATCH_SIZE {
                estimates[first + index] = simd.reduce_sum_f32s(sums[index]);
            }
        }
        // Rounding the coordinates changes a distance d by at most ε(|row| + d), the sum adds a
        // relative error, and underflow an absolute one. Overflow makes every centroid a candidate.
        let (norm, estimates) = (estimates[0].sqrt(), &estimates[1..=values.len() / *width]);
        let minimum = f32::from_bits(estimates.iter().fold(u32::MAX, |minimum, estimate| {
            minimum.min(estimate.to_bits())
        }));
        let max_distance = (minimum.sqrt() + 4.0 * f32::EPSILON * norm + 1e-15)
            * (1.0 + (*width + 16) as f32 * f32::EPSILON);
        let mut nearest = (0, f64::INFINITY);
        for index in 0..estimates.len() {
            if estimates[index] > max_distance * max_distance {
                continue;
            }
            let square = squared_distance(row, &values[index * *width..][..*width]);
            if square < nearest.1 {
                nearest = (index, square);
            }
        }
        nearest
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::prototypes::find_argmin;
    use crate::matrix::Matrix;
    use crate::method::Seed;

    #[test]
    fn wide_search_is_exact_with_ties_and_at_any_scale_and_offset() {
        let mut random = Seed(0).random("points");
        for (unit, offset) in [
            (1.0, 0.0),
            (0.1, 3e5),
            (1.0, 1e9),
            (1e-23, 0.0),
            (3e18, 0.0),
            (1e60, 1.0),
        ] {
            let points = Matrix::from_fn(40, 35, |_, _| {
                unit * (offset + f64::from(random.random_range(0..3)))
            });
            for arch in crate::simd::list_simd_levels() {
                let mut centroids = WideCentroids {
                    arch,
                    ..WideCentroids::new(35)
                };
                centroids.push(points.row(0));
                for row in 1..points.rows() {
                    let point = points.row(row);
                    let squares = Vec::from_iter(
                        (0..row).map(|index| squared_distance(point, &centroids.get(index))),
                    );
                    let expected = find_argmin(squares.iter().copied());
                    assert_eq!(centroids.find_nearest(point), (expected, squares[expected]));
                    centroids.move_towards(expected, point, 0.5);
                    centroids.push(point);
                }
            }
        }
    }
}
