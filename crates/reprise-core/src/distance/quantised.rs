//! Rigorous bounds on distances, from blocked products of 16-bit copies of the rows.
//!
//! A row x is rounded to x̂, so by the triangle inequality ‖x − y‖ is within ‖x − x̂‖ + ‖y − ŷ‖ of
//! ‖x̂ − ŷ‖. The latter follows from one exact integer sum over the columns:
//!
//! - Euclidean: ‖x̂ − ŷ‖² = ‖x̂‖² + ‖ŷ‖² − 2 Σ x̂ᵢŷᵢ
//! - Manhattan, for x̂, ŷ ≥ 0: ‖x̂ − ŷ‖ = ‖x̂‖ + ‖ŷ‖ − 2 Σ min(x̂ᵢ, ŷᵢ)
//!
//! The bounds only select the pairs whose exact distance a query computes.

use pulp::Arch;
use rayon::prelude::*;

use super::cosine::convert_chord;
use super::tiles::{Block, LANES, Lanes, Mask, Tiles, build_lanes, iter_lanes};
use super::vectors::{Masks, to_bits, with_vectors};
use super::{Geometry, Metric, Span};

/// The range of column counts. Below it, exact distances cost little more than bounds. Above it,
/// the integer sums could overflow.
const COLUMN_RANGE: std::ops::RangeInclusive<usize> = 12..=1 << 16;
/// The maximum range of a column, which keeps squared norms finite in single precision.
const MAX_COLUMN_RANGE: f64 = 1e15;
/// The minimum quantisation step, which keeps squares out of the subnormal range. Each row's error
/// includes it, to cover underflow in the exact distance.
const MIN_STEP: f64 = 1e-18;
/// A bound on the relative error of 16 single-precision operations.
const ROUNDING_ERROR: f32 = 8.0 * f32::EPSILON;

/// The number of rows whose median is the origin of the Euclidean coordinates.
const ORIGIN_SAMPLE_SIZE: usize = 127;
/// The maximum Euclidean norm in steps. Products then fit an `i32`, by Cauchy–Schwarz.
const MAX_EUCLIDEAN_NORM: f64 = 46_000.0;
/// The maximum magnitude of a Euclidean coordinate in steps, which fits an `i16`.
const MAX_EUCLIDEAN_CODE: f64 = 32_700.0;
/// The words that are multiplied at a time, so that two tiles stay in the L1 cache.
const EUCLIDEAN_CHUNK_LENGTH: usize = 64;
/// The maximum Manhattan coordinate in steps.
const MAX_MANHATTAN_CODE: f64 = 4094.0;
/// The words whose Manhattan coordinates add up without overflowing a `u16`.
const MANHATTAN_CHUNK_LENGTH: usize = 16;

/// The quantised rows of a [`Geometry`].
pub struct Quantised {
    metric: Metric,
    /// Each word holds the codes of two adjacent columns.
    words: Tiles<u32>,
    terms: Vec<RowTerms>,
}

/// The per-row terms of the bounds, for one tile.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct RowTerms {
    /// The product of two rows' scales converts their integer sum to a float.
    scales: Lanes<f32>,
    /// The squared Euclidean norm or the Manhattan norm of the rounded row.
    norms: Lanes<f32>,
    /// An upper bound on the row's share of the error of a distance.
    errors: Lanes<f32>,
}

/// Bounds on the distances from the rows of one tile to those of another.
#[repr(align(64))]
pub struct BlockBounds {
    pub lower: Block,
    pub upper: Block,
}

impl BlockBounds {
    pub const ZERO: Self = Self {
        lower: [[0.0; LANES]; LANES],
        upper: [[0.0; LANES]; LANES],
    };

    /// Returns the rows whose bounds do not decide whether they are closer to `lane` than `cutoff`.
    #[inline(always)]
    pub fn find_straddling(&self, v: impl Masks, lane: usize, cutoff: f32) -> Mask {
        let cutoffs = v.splat_f32(cutoff);
        v.less_f32(self.lower[lane], cutoffs) & !v.less_f32(self.upper[lane], cutoffs)
    }

    /// Returns the rows whose distance from `lane` may be at most `limit`.
    #[inline(always)]
    pub fn find_within(&self, v: impl Masks, lane: usize, limit: f32) -> Mask {
        !v.less_f32(v.splat_f32(limit), self.lower[lane])
    }
}

impl Quantised {
    /// Quantises `tile_count` tiles of `geometry`, whose columns have these `spans`. Returns `None`
    /// if the distance or the columns do not allow it.
    pub fn new(geometry: &dyn Geometry, tile_count: usize, spans: &[Span]) -> Option<Self> {
        let metric = geometry.metric()?;
        let ranges = spans.iter().map(|span| span.high - span.low);
        let max_range = ranges.fold(0.0, f64::max);
        if !COLUMN_RANGE.contains(&spans.len()) || max_range > MAX_COLUMN_RANGE {
            return None;
        }
        let get_origin = |column: usize| match metric {
            Metric::Manhattan { .. } => spans[column].low,
            _ => estimate_median(geometry, tile_count * LANES, column),
        };
        let origin: Vec<f64> = (0..spans.len()).map(get_origin).collect();
        let mut words = Tiles::new(tile_count, spans.len().div_ceil(2));
        let quantise_tile = |(tile, words): (usize, &mut [Lanes<u32>])| {
            let mut terms = RowTerms::default();
            let mut row = Vec::with_capacity(origin.len());
            let read_column = |column| geometry.read_column(tile, column);
            let columns: Vec<Lanes<f64>> = (0..origin.len()).map(read_column).collect();
            for lane in 0..LANES {
                row.clear();
                row.extend(
                    columns
                        .iter()
                        .zip(&origin)
                        .map(|(x, origin)| x[lane] - origin),
                );
                let store_code = |column: usize, code: f64| {
                    words[column / 2][lane] |= u32::from(code as i16 as u16) << (column % 2 * 16);
                };
                [terms.scales[lane], terms.norms[lane], terms.errors[lane]] = match metric {
                    Metric::Manhattan { weight } => {
                        quantise_manhattan(&row, weight, max_range, store_code)
                    }
                    _ => quantise_euclidean(&row, store_code),
                };
            }
            terms
        };
        let tiles = words.par_iter_mut().enumerate();
        let terms = tiles.map(quantise_tile).collect();
        Some(Self {
            metric,
            words,
            terms,
        })
    }

    /// Bounds the distances from the rows `lanes` of `tile` to the rows of the tile `other`, and
    /// returns the lanes that were written to `out`. In an omitted lane, each distance exceeds both
    /// the lane's entry in `limits` and the other row's entry in `other_limits`.
    pub fn bound_block(
        &self,
        arch: Arch,
        query: (usize, Mask, &Lanes<f32>),
        other: (usize, &Lanes<f32>),
        out: &mut BlockBounds,
    ) -> Mask {
        with_vectors!(arch, |v| self.compute_bounds(v, query, other, out))
    }

    #[inline(always)]
    fn compute_bounds(
        &self,
        v: impl Masks,
        (tile, lanes, limits): (usize, Mask, &Lanes<f32>),
        (other, other_limits): (usize, &Lanes<f32>),
        out: &mut BlockBounds,
    ) -> Mask {
        let sums = bytemuck::cast_mut(&mut out.lower);
        let is_manhattan = matches!(self.metric, Metric::Manhattan { .. });
        match is_manhattan {
            true => self.sum_words::<true>(v, tile, lanes, other, sums),
            false => self.sum_words::<false>(v, tile, lanes, other, sums),
        }
        let [limits, other_limits] = match self.metric {
            Metric::Cosine => [
                v.sqrt_f32(v.add_f32(*limits, *limits)),
                v.sqrt_f32(v.add_f32(*other_limits, *other_limits)),
            ],
            _ => [*limits, *other_limits],
        };
        let (terms, other_terms) = (&self.terms[tile], &self.terms[other]);
        let mut written = 0;
        for lane in iter_lanes(lanes) {
            let scales = v.mul_f32(v.splat_f32(2.0 * terms.scales[lane]), other_terms.scales);
            let products = v.mul_f32(v.convert_i32(to_bits(out.lower[lane])), scales);
            let norms = v.add_f32(v.splat_f32(terms.norms[lane]), other_terms.norms);
            let errors = v.add_f32(v.splat_f32(terms.errors[lane]), other_terms.errors);
            let low_norms = v.mul_f32(norms, v.splat_f32(1.0 - ROUNDING_ERROR));
            let mut lower = v.sub_f32(low_norms, products);
            let mut thresholds =
                v.add_f32(v.max_f32(v.splat_f32(limits[lane]), other_limits), errors);
            if !is_manhattan {
                thresholds = v.mul_f32(thresholds, thresholds);
            }
            if v.less_f32(thresholds, lower) == Mask::MAX {
                continue;
            }
            written |= 1 << lane;
            let high_norms = v.mul_f32(norms, v.splat_f32(1.0 + ROUNDING_ERROR));
            let mut upper = v.sub_f32(high_norms, products);
            let zero = v.splat_f32(0.0);
            if !is_manhattan {
                (lower, upper) = (v.sqrt_f32(v.max_f32(lower, zero)), v.sqrt_f32(upper));
            }
            lower = v.max_f32(v.sub_f32(lower, errors), zero);
            upper = v.add_f32(upper, errors);
            if self.metric == Metric::Cosine {
                lower = build_lanes(|index| convert_chord(lower[index]));
                upper = build_lanes(|index| convert_chord(upper[index]));
            }
            (out.lower[lane], out.upper[lane]) = (lower, upper);
        }
        written
    }

    /// For the rows `lanes` of `tile` and each row of `other`, sums the minima of their codes if
    /// `MANHATTAN`, and otherwise the products.
    #[inline(always)]
    fn sum_words<const MANHATTAN: bool>(
        &self,
        v: impl Masks,
        tile: usize,
        lanes: Mask,
        other: usize,
        out: &mut Lanes<Lanes<u32>>,
    ) {
        let chunk_length = match MANHATTAN {
            true => MANHATTAN_CHUNK_LENGTH,
            false => EUCLIDEAN_CHUNK_LENGTH,
        };
        let get_chunks = |tile: usize| self.words.tile(tile).chunks(chunk_length);
        for (index, (query, others)) in get_chunks(tile).zip(get_chunks(other)).enumerate() {
            // Two rows at a time share the loads of `others` and fill the registers.
            let mut remaining = iter_lanes(lanes);
            while let Some(first) = remaining.next() {
                let second = remaining.next().unwrap_or(first);
                let (mut first_sums, mut second_sums) = (v.splat_u32(0), v.splat_u32(0));
                for (query, &others) in query.iter().zip(others) {
                    first_sums = add_terms::<MANHATTAN>(v, first_sums, query[first], others);
                    second_sums = add_terms::<MANHATTAN>(v, second_sums, query[second], others);
                }
                if MANHATTAN {
                    first_sums = add_halves(v, first_sums);
                    second_sums = add_halves(v, second_sums);
                }
                if index > 0 {
                    first_sums = v.add_u32(first_sums, out[first]);
                    second_sums = v.add_u32(second_sums, out[second]);
                }
                (out[first], out[second]) = (first_sums, second_sums);
            }
        }
    }
}

/// Adds the terms of one `word` and each of `others` to `sums`. Manhattan sums stay in their
/// 16-bit halves.
#[inline(always)]
fn add_terms<const MANHATTAN: bool>(
    v: impl Masks,
    sums: Lanes<u32>,
    word: u32,
    others: Lanes<u32>,
) -> Lanes<u32> {
    let terms = match MANHATTAN {
        true => v.min_u16_pairs(v.splat_u32(word), others),
        false => v.dot_i16_pairs(v.splat_u32(word), others),
    };
    v.add_u32(sums, terms)
}

/// Returns the sum of the two unsigned 16-bit halves of each of `words`.
#[inline(always)]
fn add_halves(v: impl Masks, words: Lanes<u32>) -> Lanes<u32> {
    let low_halves = v.and_u32(words, v.splat_u32(u16::MAX.into()));
    v.add_u32(low_halves, v.shift_right_u32(words, v.splat_u32(u16::BITS)))
}

fn estimate_median(geometry: &dyn Geometry, row_count: usize, column: usize) -> f64 {
    let mut sample: [f64; ORIGIN_SAMPLE_SIZE] =
        build_lanes(|index| geometry.value(index * row_count / ORIGIN_SAMPLE_SIZE, column));
    *(sample.select_nth_unstable_by(ORIGIN_SAMPLE_SIZE / 2, f64::total_cmp)).1
}

/// Rounds `row` to its own step, so that an outlier costs the other rows no precision. Returns its
/// scale, norm and error.
fn quantise_euclidean(row: &[f64], mut store_code: impl FnMut(usize, f64)) -> [f32; 3] {
    let length = row.iter().map(|x| x * x).sum::<f64>().sqrt();
    let max_magnitude = row.iter().map(|x| x.abs()).fold(0.0, f64::max);
    let step = (length / MAX_EUCLIDEAN_NORM).max(max_magnitude / MAX_EUCLIDEAN_CODE);
    let step = f64::from(step.max(MIN_STEP) as f32);
    let (mut squared_norm, mut squared_error) = (0.0, 0.0);
    for (column, &x) in row.iter().enumerate() {
        let code = round_to_integer(x / step);
        store_code(column, code);
        squared_norm += (code * step).powi(2);
        squared_error += (x - code * step).powi(2);
    }
    let error = squared_error.sqrt();
    let rounding_error = f64::from(ROUNDING_ERROR) * (length + error);
    [step, squared_norm, error + rounding_error + MIN_STEP].map(|term| term as f32)
}

/// Rounds `weight` × `row`, whose values are from 0 to `max_range`, to a step that all rows share.
/// Returns its scale, norm and error.
fn quantise_manhattan(
    row: &[f64],
    weight: f64,
    max_range: f64,
    mut store_code: impl FnMut(usize, f64),
) -> [f32; 3] {
    let step = (weight * max_range / MAX_MANHATTAN_CODE).max(MIN_STEP);
    let scale = f64::from(step.sqrt() as f32);
    let step = scale * scale;
    let (mut norm, mut error) = (0.0, 0.0);
    for (column, &x) in row.iter().enumerate() {
        let code = round_to_integer(weight * x / step);
        store_code(column, code);
        norm += code * step;
        error += (weight * x - code * step).abs();
    }
    // The mixed distance rounds once for each column.
    let relative_error = f64::from(ROUNDING_ERROR) * (2 + row.len() / 16) as f64;
    let rounding_error = relative_error * (norm + error);
    [scale, norm, error + rounding_error + MIN_STEP].map(|term| term as f32)
}

/// Rounds by a conversion, because `f64::round` is a function call on baseline x86-64.
fn round_to_integer(value: f64) -> f64 {
    f64::from((value + 0.5_f64.copysign(value)) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::tests::build_offset_clusters;
    use crate::distance::tiles::has_lane;
    use crate::distance::{Cosine, Minkowski, Mixed, Norm};
    use crate::matrix::Matrix;
    use crate::simd::list_simd_levels;
    use crate::table::Table;

    fn quantise(geometry: &dyn Geometry) -> Option<Quantised> {
        let compute_span = |column| {
            let values = (0..2 * LANES).map(|row| geometry.value(row, column));
            values.fold(Span::EMPTY, Span::include)
        };
        let spans: Vec<Span> = (0..geometry.columns()).map(compute_span).collect();
        Quantised::new(geometry, 2, &spans)
    }

    /// Checks the bounds from every third row of the first tile to the second tile, at each SIMD
    /// level, and returns the maximum ratio of their width to a positive distance.
    fn check_bounds(geometry: &dyn Geometry) -> f32 {
        const QUERIES: Mask = 0x4924_9249;
        let quantised = quantise(geometry).unwrap();
        let get_distances = |lane| (LANES..2 * LANES).map(move |row| geometry.between(lane, row));
        // Each lane has a distance that equals its limit, so none may be omitted.
        let limits = build_lanes(|lane| get_distances(lane).fold(f32::MAX, f32::min));
        let mut max_ratio = 0.0_f32;
        for arch in list_simd_levels() {
            let mut bounds = BlockBounds::ZERO;
            let lanes =
                quantised.bound_block(arch, (0, QUERIES, &limits), (1, &[0.0; LANES]), &mut bounds);
            assert_eq!(lanes, QUERIES);
            for lane in (0..LANES).filter(|&lane| has_lane(lanes, lane)) {
                for (index, distance) in get_distances(lane).enumerate() {
                    let (lower, upper) = (bounds.lower[lane][index], bounds.upper[lane][index]);
                    assert!(
                        (lower..=upper).contains(&distance),
                        "{lower} {distance} {upper}"
                    );
                    if distance > 0.0 {
                        max_ratio = max_ratio.max((upper - lower) / distance);
                    }
                }
            }
        }
        max_ratio
    }

    fn build_geometries(points: &Matrix) -> [Box<dyn Geometry>; 4] {
        let get_value = |row, column| points[(row, column)];
        [
            Box::new(Minkowski::new(points, Norm::L2)),
            Box::new(Minkowski::new(points, Norm::L1)),
            Box::new(Cosine::from_fn(points.rows(), points.columns(), get_value)),
            Box::new(Mixed::new(&Table::from_matrix(points))),
        ]
    }

    #[test]
    fn bounds_are_tight_across_chunks_of_columns() {
        for geometry in build_geometries(&build_offset_clusters(2 * LANES, 131, 0.0)) {
            assert!(check_bounds(&*geometry) < 3e-3);
        }
    }

    #[test]
    fn bounds_hold_for_extreme_values() {
        let transforms: [fn(usize, usize, f64) -> f64; 8] = [
            |_, _, x| x + 1e12,
            |_, _, x| x * 1e14,
            |_, _, x| x * 1e-25,
            |row, _, x| x + 1e7 * (row % 2) as f64,
            |row, _, x| x * 0.01_f64.powi(row as i32 % 20),
            |row, column, x| x * f64::from(row % 33 == column),
            |row, _, _| if row % 3 == 0 { 1.0 } else { -1.0 },
            |row, column, x| if (row, column) == (40, 2) { 1e13 } else { x },
        ];
        let points = build_offset_clusters(2 * LANES, 33, 0.0);
        for transform in transforms {
            let get_value = |row, column| transform(row, column, points[(row, column)]);
            for geometry in build_geometries(&Matrix::from_fn(2 * LANES, 33, get_value)) {
                check_bounds(&*geometry);
            }
        }
    }

    #[test]
    fn values_whose_squares_overflow_are_not_quantised() {
        let points = build_offset_clusters(2 * LANES, 16, 1e20);
        assert!(quantise(&Minkowski::new(&points, Norm::L2)).is_none());
    }
}
