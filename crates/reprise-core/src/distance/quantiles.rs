//! Quantiles of the pairwise distances.

use rand::RngExt;
use rayon::prelude::*;

use super::Distance;
use super::tiles::LANES;
use crate::method::Seed;

/// Up to this many rows, every pair is measured.
const MAX_EXACT_ROWS: usize = 4096;
/// Beyond that, this many rows are sampled and each is paired with one tile: half a million pairs.
const SAMPLED_ROW_COUNT: usize = 1 << 14;
/// Distances within this relative tolerance are treated as equal up to rounding.
const RELATIVE_TOLERANCE: f32 = 4e-6;

/// The positive distances among rows that have values, in order: all of them, or a fixed sample
/// if there are more than 4096 rows.
pub struct Quantiles {
    /// The bits of non-negative numbers sort as the numbers do, and faster.
    bits: Vec<u32>,
}

impl Quantiles {
    /// Measures and sorts the pairs.
    pub fn from_distance(distance: &dyn Distance) -> Self {
        let rows = distance.rows();
        let is_blank: Vec<bool> = (0..rows).map(|row| distance.is_blank(row)).collect();
        let valid_rows: Vec<usize> = (0..rows).filter(|&row| !is_blank[row]).collect();
        let measure = |(row, others): (usize, std::ops::Range<usize>)| {
            let mut distances = vec![0.0; others.len()];
            distance.fill(row, others.clone(), &mut distances);
            let pairs = distances.into_iter().zip(&is_blank[others]);
            pairs.filter_map(|(value, &blank)| (value > 0.0 && !blank).then_some(value.to_bits()))
        };
        let row_ranges: Vec<_> = if valid_rows.len() <= MAX_EXACT_ROWS {
            valid_rows.iter().map(|&row| (row, 0..row)).collect()
        } else {
            let mut random = Seed(0).random("pairs");
            let tiles = rows.div_ceil(LANES);
            let draw = |index: usize| {
                let row = valid_rows[random.random_range(0..valid_rows.len() as u32) as usize];
                let first =
                    (index as u64 * tiles as u64 / SAMPLED_ROW_COUNT as u64) as usize * LANES;
                (row, first..rows.min(first + LANES))
            };
            (0..SAMPLED_ROW_COUNT).map(draw).collect()
        };
        let mut bits: Vec<u32> = row_ranges.into_par_iter().flat_map_iter(measure).collect();
        if let (true, Some(&row)) = (bits.is_empty(), valid_rows.first()) {
            // Almost all rows are equal, and the sample contains none of the others.
            bits.extend(measure((row, 0..rows)));
        }
        bits.par_sort_unstable();
        Self { bits }
    }

    /// Returns the minimum and maximum of the distances that equal the `percent` quantile up to
    /// rounding, or 1 if all rows are equal. A cutoff at either does not separate tied pairs.
    pub fn get_quantile(&self, percent: f64) -> (f32, f32) {
        let Some(last) = self.bits.len().checked_sub(1) else {
            return (1.0, 1.0);
        };
        let position = (self.bits.len() as f64 * percent / 100.0) as usize;
        let value = f32::from_bits(self.bits[position.min(last)]);
        let (low, high) = (
            value * (1.0 - RELATIVE_TOLERANCE),
            value * (1.0 + RELATIVE_TOLERANCE),
        );
        let first = self.bits.partition_point(|&bits| bits < low.to_bits());
        let end = self.bits.partition_point(|&bits| bits <= high.to_bits());
        (
            f32::from_bits(self.bits[first]),
            f32::from_bits(self.bits[end - 1]),
        )
    }
}
