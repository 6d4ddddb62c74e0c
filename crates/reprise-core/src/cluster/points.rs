//! A mutable set of points, laid out for one-to-many SIMD distance computations.

use pulp::{Arch, Simd, WithSimd};

use crate::cluster::prototypes::{LANES, compute_lane_distances};
use crate::matrix::Matrix;
use crate::simd::run_vectorised;

/// Points in column-major blocks of [`LANES`]. Unused lanes hold infinity.
#[derive(Clone, Debug)]
pub(super) struct Points {
    width: usize,
    count: usize,
    columns: Vec<[f64; LANES]>,
    arch: Arch,
}

impl Points {
    /// Creates an empty set of points with `width` coordinates.
    pub fn new(width: usize) -> Self {
        Self {
            width,
            count: 0,
            columns: Vec::new(),
            arch: Arch::new(),
        }
    }

    /// Creates a point for each row of `matrix`.
    pub fn from_matrix(matrix: &Matrix) -> Self {
        let mut points = Self::new(matrix.columns());
        matrix.iter_rows().for_each(|row| points.push(row));
        points
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn push(&mut self, point: &[f64]) {
        self.count += 1;
        self.columns.resize(
            self.count.div_ceil(LANES) * self.width,
            [f64::INFINITY; LANES],
        );
        self.set(self.count - 1, point);
    }

    /// Removes the point at `index` and moves the last point into its slot.
    pub fn swap_remove(&mut self, index: usize) {
        self.set(index, &self.get(self.count - 1));
        self.count -= 1;
        self.coordinates_mut(self.count)
            .for_each(|coordinate| *coordinate = f64::INFINITY);
    }

    pub fn get(&self, index: usize) -> Vec<f64> {
        self.block(index / LANES)
            .iter()
            .map(|column| column[index % LANES])
            .collect()
    }

    pub fn set(&mut self, index: usize, point: &[f64]) {
        self.coordinates_mut(index)
            .zip(point)
            .for_each(|(coordinate, &value)| *coordinate = value);
    }

    /// Moves the point at `index` by `fraction` of its offset to `target`.
    #[inline]
    pub fn move_towards(&mut self, index: usize, target: &[f64], fraction: f64) {
        self.coordinates_mut(index)
            .zip(target)
            .for_each(|(coordinate, value)| *coordinate += fraction * (value - *coordinate));
    }

    fn coordinates_mut(&mut self, index: usize) -> impl Iterator<Item = &mut f64> {
        let block = &mut self.columns[index / LANES * self.width..][..self.width];
        block
            .iter_mut()
            .map(move |column| &mut column[index % LANES])
    }

    #[inline(always)]
    fn block(&self, block: usize) -> &[[f64; LANES]] {
        &self.columns[block * self.width..][..self.width]
    }

    /// Computes the squared distance from `point` to each point.
    pub fn compute_squared_distances(&self, point: &[f64]) -> Vec<f64> {
        let mut blocks = vec![[0.0; LANES]; self.count.div_ceil(LANES)];
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                for (block, out) in blocks.iter_mut().enumerate() {
                    *out = compute_lane_distances(self.block(block), point);
                }
            },
        );
        let mut distances = blocks.into_flattened();
        distances.truncate(self.count);
        distances
    }

    /// Returns the index of the first point nearest to `point`, and its squared distance.
    pub fn find_nearest(&self, point: &[f64]) -> (usize, f64) {
        self.arch.dispatch(NearestSearch {
            points: self,
            point,
            sizes: None,
        })
    }

    /// Returns the first other point whose merge with `query_index` minimises the increase in the
    /// sum of squares, and that increase. `inverse_sizes` holds the reciprocals of the points'
    /// weights.
    pub fn find_best_merge(
        &self,
        query_index: usize,
        inverse_sizes: &[[f64; LANES]],
    ) -> (usize, f64) {
        self.arch.dispatch(NearestSearch {
            points: self,
            point: &self.get(query_index),
            sizes: Some((query_index, inverse_sizes.as_flattened())),
        })
    }
}

/// The number of independent accumulator registers, for instruction-level parallelism.
const UNROLL_FACTOR: usize = 4;

struct NearestSearch<'a> {
    points: &'a Points,
    point: &'a [f64],
    /// For a merge search, the index of `point` and every point's inverse size.
    sizes: Option<(usize, &'a [f64])>,
}

impl WithSimd for NearestSearch<'_> {
    type Output = (usize, f64);

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn with_simd<S: Simd>(self, simd: S) -> (usize, f64) {
        let (infinity, lane_count) = (simd.splat_f64s(f64::INFINITY), S::F64_LANES);
        let mut indices = S::as_simd_f64s(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).0[0];
        let (mut minimum, mut argmin) = (infinity, indices);
        let mut offset = 0;
        while offset < self.points.count {
            let mut squares = [simd.splat_f64s(0.0); UNROLL_FACTOR];
            // Indexing is used because a `zip` that is not inlined spills the accumulators.
            let columns = &self.points.block(offset / LANES)[..self.point.len()];
            for index in 0..columns.len() {
                let vectors = S::as_simd_f64s(
                    &columns[index][offset % LANES..][..UNROLL_FACTOR * lane_count],
                )
                .0;
                for register in 0..UNROLL_FACTOR {
                    let difference =
                        simd.sub_f64s(vectors[register], simd.splat_f64s(self.point[index]));
                    squares[register] =
                        simd.add_f64s(squares[register], simd.mul_f64s(difference, difference));
                }
            }
            for register in 0..UNROLL_FACTOR {
                let mut cost = squares[register];
                if let Some((query_index, inverses)) = self.sizes {
                    let other_inverses = S::as_simd_f64s(&inverses[offset..][..lane_count]).0[0];
                    cost = simd.div_f64s(
                        cost,
                        simd.add_f64s(simd.splat_f64s(inverses[query_index]), other_inverses),
                    );
                    let is_query = simd.equal_f64s(indices, simd.splat_f64s(query_index as f64));
                    cost = simd.select_f64s(is_query, infinity, cost);
                }
                let is_less = simd.less_than_f64s(cost, minimum);
                argmin = simd.select_f64s(is_less, indices, argmin);
                minimum = simd.min_f64s(minimum, cost);
                indices = simd.add_f64s(indices, simd.splat_f64s(lane_count as f64));
                offset += lane_count;
            }
        }
        let cost = simd.reduce_min_f64s(minimum);
        let is_minimum = simd.equal_f64s(minimum, simd.splat_f64s(cost));
        let best_index = simd.reduce_min_f64s(simd.select_f64s(is_minimum, argmin, infinity));
        (best_index as u32 as usize, cost)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::prototypes::{find_argmin, squared_distance};

    #[test]
    fn first_nearest_point_is_found_at_every_simd_level() {
        let matrix = Matrix::from_fn(45, 2, |row, index| ((row * (3 + index) / 4) % 7) as f64);
        for arch in crate::simd::list_simd_levels() {
            let points = Points {
                arch,
                ..Points::from_matrix(&matrix)
            };
            for step in 0..64 {
                let point = [f64::from(step / 8) - 0.5, f64::from(step % 8)];
                let squares = matrix.iter_rows().map(|row| squared_distance(row, &point));
                assert_eq!(points.find_nearest(&point).0, find_argmin(squares));
            }
        }
    }
}
