//! The cosine distance between rows of numbers.
//!
//! For unit vectors, 1 − cos θ is half the squared Euclidean distance. That map is monotonic, so
//! the Euclidean bounds of the k-d tree remain exact, and small angles suffer no cancellation.

use std::ops::Range;

use rayon::prelude::*;

use super::tiles::{Block, Lanes, Mask, iter_lanes};
use super::{Distance, Geometry, Metric, Minkowski, Norm, Span};

/// One minus the cosine of the angle between two rows, from 0 to 2.
///
/// A row of zeros is at distance 1 from every other row, and at 0 from other rows of zeros.
pub struct Cosine {
    unit_vectors: Minkowski,
}

impl Cosine {
    /// Creates the distances among points whose finite coordinates are `get_value(row, column)`.
    pub fn from_fn(
        row_count: usize,
        column_count: usize,
        get_value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Self {
        // Dividing by the largest magnitude first prevents overflow and underflow of the squares.
        let compute_divisors = |row: usize| {
            let values = (0..column_count).map(|column| get_value(row, column));
            let max_magnitude = values.clone().map(f64::abs).fold(0.0, f64::max);
            let ratios = values.map(|value| value / max_magnitude);
            let norm = ratios.map(|ratio| ratio * ratio).sum::<f64>().sqrt();
            (max_magnitude > 0.0).then_some((max_magnitude, norm))
        };
        let divisors: Vec<_> = (0..row_count)
            .into_par_iter()
            .map(compute_divisors)
            .collect();
        // A zero row becomes the unit vector of an extra axis, orthogonal to all other rows.
        let dimension_count = column_count + usize::from(divisors.contains(&None));
        let get_coordinate = |row: usize, column: usize| match divisors[row] {
            Some((max_magnitude, norm)) if column < column_count => {
                get_value(row, column) / max_magnitude / norm
            }
            None if column == column_count => 1.0,
            _ => 0.0,
        };
        Self {
            unit_vectors: Minkowski::from_fn(row_count, dimension_count, Norm::L2, get_coordinate),
        }
    }
}

/// Converts the Euclidean distance between two unit vectors to their cosine distance.
#[inline(always)]
pub(super) fn convert_chord(length: f32) -> f32 {
    0.5 * length * length
}

fn convert_chords(lengths: &mut [f32]) {
    for length in lengths {
        *length = convert_chord(*length);
    }
}

impl Distance for Cosine {
    fn rows(&self) -> usize {
        self.unit_vectors.rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        self.unit_vectors.fill(row, others, out);
        convert_chords(out);
    }

    fn between(&self, row: usize, other: usize) -> f32 {
        convert_chord(self.unit_vectors.between(row, other))
    }

    fn geometry(&self) -> Option<&dyn Geometry> {
        Some(self)
    }
}

impl Geometry for Cosine {
    fn columns(&self) -> usize {
        self.unit_vectors.columns()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        self.unit_vectors.value(row, column)
    }

    fn scale_difference(&self, difference: f64) -> f64 {
        difference
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Cosine)
    }

    fn select(&self, rows: &[u32]) -> Box<dyn Geometry> {
        Box::new(Self {
            unit_vectors: self.unit_vectors.select_rows(rows),
        })
    }

    fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block) {
        self.unit_vectors.compute_block(tile, lanes, other, out);
        for lane in iter_lanes(lanes) {
            convert_chords(&mut out[lane]);
        }
    }

    fn compute_lower_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        let chords = self.unit_vectors.compute_lower_bounds(tile, spans);
        chords.map(convert_chord)
    }

    fn compute_upper_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        let chords = self.unit_vectors.compute_upper_bounds(tile, spans);
        chords.map(convert_chord)
    }
}
