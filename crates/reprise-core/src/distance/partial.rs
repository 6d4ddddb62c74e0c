//! L1 and Euclidean distances from rows that may have missing values to complete rows.

use std::ops::Range;

use pulp::Arch;

use super::tiles::{Block, LANES, Lanes, Mask, Tiles, fill_from_tiles, iter_lanes};
use super::{Distance, Geometry, Norm, Span};
use crate::simd::run_vectorised;

/// A norm of the differences in the columns that both rows have, each capped by its column.
///
/// A column of widely spaced category codes thus adds its cap for a mismatch. The lower bounds
/// ignore missing values in a [`Span`], so a search is exact only if its candidates are complete.
pub struct Partial {
    rows: usize,
    points: Tiles<f64>,
    caps: Vec<f64>,
    norm: Norm,
    arch: Arch,
}

impl Partial {
    /// Creates the distances among points with one column for each of `caps`. `get_value(row,
    /// column)` is finite, or NaN for a missing value.
    pub fn from_fn(
        rows: usize,
        caps: Vec<f64>,
        norm: Norm,
        get_value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Self {
        Self {
            rows,
            points: Tiles::from_fn(rows, caps.len(), get_value),
            caps,
            norm,
            arch: Arch::new(),
        }
    }

    /// Returns each lane's norm of `get_difference(tile[column][lane], get_operand(column))`. A
    /// difference that is negative or NaN counts as 0.
    #[inline(always)]
    fn compute_norms<T: Copy>(
        &self,
        tile: usize,
        get_operand: impl Fn(usize) -> T,
        get_difference: impl Fn(f64, T) -> f64,
    ) -> Lanes<f32> {
        let (columns, mut sums) = (self.points.tile(tile), [0.0; LANES]);
        // Indexing is used because an iterator adapter that is not inlined prevents vectorisation.
        #[allow(clippy::needless_range_loop)]
        for column in 0..columns.len() {
            let (values, cap, operand) = (&columns[column], self.caps[column], get_operand(column));
            for lane in 0..LANES {
                let term = get_difference(values[lane], operand);
                let term = if term > 0.0 { term } else { 0.0 };
                let term = if term < cap { term } else { cap };
                sums[lane] += match self.norm {
                    Norm::L1 => term,
                    Norm::L2 => term * term,
                };
            }
        }
        let mut norms = [0.0; LANES];
        for lane in 0..LANES {
            let norm = match self.norm {
                Norm::L1 => sums[lane],
                Norm::L2 => sums[lane].sqrt(),
            } as f32;
            norms[lane] = if norm < f32::MAX { norm } else { f32::MAX };
        }
        norms
    }

    /// Returns the distances from `row` to the rows of `tile`.
    #[inline(always)]
    fn compute_distances(&self, row: usize, tile: usize) -> Lanes<f32> {
        let query = self.points.tile(row / LANES);
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                self.compute_norms(
                    tile,
                    #[inline(always)]
                    |column| query[column][row % LANES],
                    #[inline(always)]
                    |x, y| (x - y).abs(),
                )
            },
        )
    }
}

impl Distance for Partial {
    fn rows(&self) -> usize {
        self.rows
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        fill_from_tiles(others, out, |tile| self.compute_distances(row, tile));
    }

    fn geometry(&self) -> Option<&dyn Geometry> {
        Some(self)
    }
}

impl Geometry for Partial {
    fn columns(&self) -> usize {
        self.caps.len()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        self.points.get(row, column)
    }

    /// The tree asks for an infinite difference where one value is missing, which adds nothing.
    fn scale_difference(&self, difference: f64) -> f64 {
        match difference.is_finite() {
            true => difference.min(1.0),
            false => 0.0,
        }
    }

    fn select(&self, rows: &[u32]) -> Box<dyn Geometry> {
        Box::new(Self {
            rows: rows.len(),
            points: self.points.select(rows),
            caps: self.caps.clone(),
            ..*self
        })
    }

    fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block) {
        for lane in iter_lanes(lanes) {
            out[lane] = self.compute_distances(tile * LANES + lane, other);
        }
    }

    fn compute_lower_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                self.compute_norms(
                    tile,
                    #[inline(always)]
                    |column| spans[column],
                    #[inline(always)]
                    |x, span| {
                        let (below, above) = (span.low - x, x - span.high);
                        if below > above { below } else { above }
                    },
                )
            },
        )
    }

    fn compute_upper_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        let get_difference = |x: f64, span: Span| (x - span.low).max(span.high - x);
        self.compute_norms(tile, |column| spans[column], get_difference)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::distance::find_nearest_references;
    use crate::matrix::Matrix;
    use crate::method::Seed;

    #[test]
    fn nearest_references_match_a_linear_scan() {
        const REFERENCE_COUNT: usize = 400;
        let (mut random, caps) = (Seed(0).random("points"), [f64::INFINITY, 0.25, 0.5]);
        let points = Matrix::from_fn(700, 3, |row, column| {
            match row >= REFERENCE_COUNT && random.random_bool(0.2) {
                true => f64::NAN,
                false if column == 1 => random.random_range(0..4).into(),
                false => random.random(),
            }
        });
        for (norm, power) in [(Norm::L1, 1), (Norm::L2, 2)] {
            let compute_sum = |a: usize, b: usize| -> f64 {
                let differences =
                    (0..3).map(|i| ((points[(a, i)] - points[(b, i)]).abs(), caps[i]));
                let present = differences.filter(|(difference, _)| !difference.is_nan());
                present.map(|(x, cap)| x.min(cap).powi(power)).sum()
            };
            let distance = Partial::from_fn(700, caps.into(), norm, |a, b| points[(a, b)]);
            let actual = find_nearest_references(&distance, REFERENCE_COUNT);
            for (row, actual) in (REFERENCE_COUNT..).zip(actual) {
                let expected = (0..REFERENCE_COUNT)
                    .min_by(|&a, &b| compute_sum(row, a).total_cmp(&compute_sum(row, b)));
                assert_eq!(actual, expected, "row {row}");
            }
        }
    }
}
