//! The interface between the k-d tree and a distance that is computed from columns.

use super::Distance;
use super::tiles::{Block, LANES, Lanes, Mask, build_lanes};

/// The range of a set of rows in one column.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The minimum, or infinity if there is no value.
    pub low: f64,
    /// The maximum, or negative infinity if there is no value.
    pub high: f64,
    /// Whether some row has no value.
    pub has_missing: bool,
}

impl Span {
    pub(super) const EMPTY: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        has_missing: false,
    };

    pub(super) fn include(self, value: f64) -> Self {
        Self {
            low: if value < self.low { value } else { self.low },
            high: if value > self.high { value } else { self.high },
            has_missing: self.has_missing | value.is_nan(),
        }
    }

    pub(super) fn join(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            has_missing: self.has_missing | other.has_missing,
        }
    }
}

/// A distance that is a function of a norm of the difference of two rows, up to rounding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    /// The Euclidean norm.
    Euclidean,
    /// Half the squared Euclidean norm.
    Cosine,
    /// A multiple of the L1 norm.
    Manhattan {
        /// The factor, at most 1.
        weight: f64,
    },
}

/// The columns of a distance, in tiles of 32 rows.
///
/// The bounds hold for the rounded distances, so pruning with them is exact.
pub trait Geometry: Distance {
    /// The number of columns.
    fn columns(&self) -> usize;

    /// A row's number or category code in a column; NaN if it is missing.
    fn value(&self, row: usize, column: usize) -> f64;

    /// Returns the values of the rows of `tile` in a column.
    fn read_column(&self, tile: usize, column: usize) -> Lanes<f64> {
        build_lanes(|lane| self.value(tile * LANES + lane, column))
    }

    /// Returns the approximate contribution of a `difference` in one column to a distance.
    fn scale_difference(&self, difference: f64) -> f64;

    /// The norm of the differences in [`Self::value`] that gives the distance, if there is one.
    fn metric(&self) -> Option<Metric> {
        None
    }

    /// Copies `rows`, in the order given.
    fn select(&self, rows: &[u32]) -> Box<dyn Geometry>;

    /// Writes the distances from the rows `lanes` of `tile` to the rows of the tile `other`.
    fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block);

    /// For each row of `tile`, returns a lower bound on its distance to any row within `spans`.
    fn compute_lower_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32>;

    /// For each row of `tile`, returns an upper bound on its distance to any row within `spans`.
    fn compute_upper_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32>;
}
