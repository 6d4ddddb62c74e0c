//! The SIMD kernel of the search: distance estimates for a batch of rows, and each row's minimum.

use pulp::{Simd, WithSimd};

use super::{Bounds, PrototypeIndex};

/// The rows per batch. With two groups of prototypes, their accumulators fill the registers.
const BATCH_SIZE: usize = 6;

/// Queries the number of `f32` lanes in a register.
pub(super) struct LaneCountQuery;

impl WithSimd for LaneCountQuery {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

/// Scratch buffers for [`BATCH_SIZE`] rows.
struct Batch<S: Simd> {
    /// Each row's offsets from the origin, padded with zeros to `width`.
    points: Vec<f32>,
    width: usize,
    norms: [f32; BATCH_SIZE],
    estimates: Vec<S::f32s>,
}

impl<S: Simd> Batch<S> {
    #[inline(always)]
    fn load(&mut self, simd: S, prototype_index: &PrototypeIndex, rows: &[usize]) {
        let (scale, origin) = (
            prototype_index.unit.recip(),
            prototype_index.origin.as_slice(),
        );
        for (index, &row) in rows.iter().enumerate() {
            let numbers = &prototype_index.data.numbers.row(row)[..origin.len()];
            let point = &mut self.points[index * self.width..][..origin.len()];
            for column in 0..origin.len() {
                point[column] = ((numbers[column] - origin[column]) * scale) as f32;
            }
        }
        for (index, norm) in self.norms.iter_mut().enumerate() {
            let mut squares = simd.splat_f32s(0.0);
            for &vector in S::as_simd_f32s(&self.points[index * self.width..][..self.width]).0 {
                squares = simd.mul_add_e_f32s(vector, vector, squares);
            }
            *norm = simd.reduce_sum_f32s(squares);
        }
    }
}

/// Finds the nearest prototype to each of `rows`.
pub(super) struct Scan<'a> {
    pub prototype_index: &'a PrototypeIndex<'a>,
    pub rows: &'a [usize],
}

impl WithSimd for Scan<'_> {
    type Output = Vec<(u32, Bounds)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self {
            prototype_index,
            rows,
        } = self;
        let width = prototype_index.origin.len().next_multiple_of(S::F32_LANES);
        let group_count = prototype_index.prototype_indices.len() / S::F32_LANES;
        let mut batch = Batch {
            points: vec![0.0; BATCH_SIZE * width],
            width,
            norms: [0.0; BATCH_SIZE],
            estimates: vec![simd.splat_f32s(0.0); BATCH_SIZE * group_count],
        };
        let mut results = Vec::with_capacity(rows.len());
        for rows in rows.chunks(BATCH_SIZE) {
            batch.load(simd, prototype_index, rows);
            for pair in 0..group_count / 2 {
                prototype_index.compute_estimates::<S, 2>(simd, &mut batch, rows, 2 * pair);
            }
            if group_count % 2 == 1 {
                prototype_index.compute_estimates::<S, 1>(simd, &mut batch, rows, group_count - 1);
            }
            for (index, &row) in rows.iter().enumerate() {
                let (norm, estimates) = (
                    batch.norms[index],
                    &batch.estimates[index * group_count..][..group_count],
                );
                match prototype_index.select_nearest(simd, norm, estimates) {
                    Some(nearest) => results.push(nearest),
                    None => results.push(prototype_index.find_nearest_exactly(
                        row,
                        norm,
                        bytemuck::cast_slice(estimates),
                    )),
                }
            }
        }
        results
    }
}

impl PrototypeIndex<'_> {
    /// Computes the estimates of a `batch` of rows for `GROUP_COUNT` groups, starting at
    /// `first_group`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)] // Constant ranges unroll, and keep `sums` in registers.
    fn compute_estimates<S: Simd, const GROUP_COUNT: usize>(
        &self,
        simd: S,
        batch: &mut Batch<S>,
        rows: &[usize],
        first_group: usize,
    ) {
        let (numeric_count, group_length) = (self.origin.len(), 1 + self.data.width());
        let table = &S::as_simd_f32s(&self.table).0[first_group * group_length..];
        let indices = S::as_simd_u32s(&self.prototype_indices).0;
        let mut points = [&batch.points[..numeric_count]; BATCH_SIZE];
        let mut means = [&table[..numeric_count]; GROUP_COUNT];
        let mut sums = [[table[0]; GROUP_COUNT]; BATCH_SIZE];
        for group in 0..GROUP_COUNT {
            means[group] = &table[group * group_length + 1..][..numeric_count];
        }
        for index in 0..BATCH_SIZE {
            points[index] = &batch.points[index * batch.width..][..numeric_count];
            let row_term =
                simd.splat_f32s(batch.norms[index] + self.compute_margin(batch.norms[index]));
            for group in 0..GROUP_COUNT {
                sums[index][group] = simd.add_f32s(table[group * group_length], row_term);
            }
        }
        for column in 0..numeric_count {
            for index in 0..BATCH_SIZE {
                let x = simd.splat_f32s(points[index][column]);
                for group in 0..GROUP_COUNT {
                    sums[index][group] =
                        simd.mul_add_e_f32s(x, means[group][column], sums[index][group]);
                }
            }
        }
        if !self.data.attributes.is_empty() {
            let attribute_count = self.data.attributes.len();
            let (mut codes, mut costs) = ([self.data.codes(0); BATCH_SIZE], means);
            for index in 0..BATCH_SIZE {
                codes[index] = &self.data.codes(rows[index.min(rows.len() - 1)])[..attribute_count];
            }
            for group in 0..GROUP_COUNT {
                costs[group] =
                    &table[group * group_length + 1 + numeric_count..][..self.data.level_count()];
            }
            for attribute in 0..attribute_count {
                for index in 0..BATCH_SIZE {
                    for group in 0..GROUP_COUNT {
                        let cost = costs[group][codes[index][attribute] as usize];
                        sums[index][group] = simd.add_f32s(sums[index][group], cost);
                    }
                }
            }
        }
        let high_bits = simd.splat_u32s(!self.low_bits);
        for index in 0..BATCH_SIZE {
            let out = &mut batch.estimates[index * indices.len() + first_group..][..GROUP_COUNT];
            for group in 0..GROUP_COUNT {
                let bits = simd.and_u32s(simd.transmute_u32s_f32s(sums[index][group]), high_bits);
                out[group] =
                    simd.transmute_f32s_u32s(simd.or_u32s(bits, indices[first_group + group]));
            }
        }
    }

    /// Returns a row's nearest prototype, or `None` if its `estimates` are too close to decide.
    #[inline(always)]
    fn select_nearest<S: Simd>(
        &self,
        simd: S,
        norm: f32,
        estimates: &[S::f32s],
    ) -> Option<(u32, Bounds)> {
        let (mut minima, mut second_minima) = (estimates[0], simd.splat_f32s(f32::MAX));
        for &estimate in &estimates[1..] {
            second_minima = simd.min_f32s(second_minima, simd.max_f32s(minima, estimate));
            minima = simd.min_f32s(minima, estimate);
        }
        let best = simd.reduce_min_f32s(minima);
        let is_best = simd.equal_f32s(minima, simd.splat_f32s(best));
        let second = simd.reduce_min_f32s(simd.select_f32s(is_best, second_minima, minima));
        let (own, others) = (
            self.compute_upper_bound(best),
            self.compute_lower_bound(second, norm),
        );
        let bounds = Bounds {
            own: f64::from(own.sqrt()) * self.unit,
            others: f64::from(others.sqrt()) * self.unit,
        };
        (own < others && self.is_bound_valid(norm))
            .then_some((best.to_bits() & self.low_bits, bounds))
    }
}
