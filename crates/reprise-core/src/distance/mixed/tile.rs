//! The arithmetic of the mixed distance, and of its bounds.
//!
//! Sums are in single precision and in one order: the mismatched categories, then the complete
//! numeric columns, then the rest.

use crate::distance::Span;
use crate::distance::tiles::{LANES, Lanes, slice_lanes};
use crate::distance::vectors::Vector;

/// The code of a missing category.
pub const MISSING_CODE: u8 = u8::MAX;
/// The maximum number of columns whose mismatches are counted in one byte.
const MAX_COLUMNS_PER_BYTE: usize = u8::MAX as usize;

/// One tile of each group of a [`super::Mixed`]'s columns.
#[derive(Clone, Copy)]
pub struct Tile<'a> {
    /// Whether any tile has a missing category.
    pub has_missing_codes: bool,
    pub codes: &'a [Lanes<u8>],
    pub complete: &'a [Lanes<f32>],
    pub general: &'a [Lanes<f32>],
}

impl Tile<'_> {
    /// The means for `N` lanes, from a closure for each group of columns.
    ///
    /// `code` gives three masks: where the codes match, where a missing code prevents a mismatch,
    /// and where the column is not shared.
    /// `complete` gives the differences. `general` gives them too, and a number that is NaN where the
    /// column is not shared and otherwise not negative.
    #[inline(always)]
    fn compute_mean<const N: usize>(
        self,
        v: impl Vector<N>,
        code: impl Fn(usize) -> ([u8; N], [u8; N], [u8; N]),
        complete: impl Fn(usize) -> [f32; N],
        general: impl Fn(usize) -> ([f32; N], [f32; N]),
    ) -> [f32; N] {
        let (zero, one) = (v.splat_f32(0.0), v.splat_f32(1.0));
        let (mut sums, mut shared) = (zero, v.splat_f32(self.complete.len() as u32 as f32));
        let mut first = 0;
        while first < self.codes.len() {
            let end = self.codes.len().min(first + MAX_COLUMNS_PER_BYTE);
            let mut mismatch_counts = v.splat_u8((end - first) as u8);
            let mut shared_counts = mismatch_counts;
            // All ones is −1.
            if self.has_missing_codes {
                for column in first..end {
                    let (is_match, adds_nothing, is_unshared) = code(column);
                    mismatch_counts = v.add_u8(mismatch_counts, v.max_u8(is_match, adds_nothing));
                    shared_counts = v.add_u8(shared_counts, is_unshared);
                }
                shared = v.add_f32(shared, v.widen(shared_counts));
            } else {
                for column in first..end {
                    mismatch_counts = v.add_u8(mismatch_counts, code(column).0);
                }
                shared = v.add_f32(shared, v.splat_f32(f32::from((end - first) as u8)));
            }
            sums = v.add_f32(sums, v.widen(mismatch_counts));
            first = end;
        }
        for column in 0..self.complete.len() {
            sums = v.add_f32(sums, complete(column));
        }
        for column in 0..self.general.len() {
            let (differences, presence) = general(column);
            sums = v.add_f32(sums, v.min_f32(v.max_f32(differences, zero), one));
            let one_or_nan = v.min_f32(one, v.add_f32(presence, one));
            shared = v.add_f32(shared, v.max_f32(one_or_nan, zero));
        }
        // With no shared column the quotient is NaN, which `min_f32` turns into 1.
        v.min_f32(v.div_f32(sums, shared), one)
    }

    /// The distances from the row `lane` to `N` rows of `others`, from its lane `first` on.
    #[inline(always)]
    pub fn compute_distances<const N: usize>(
        self,
        v: impl Vector<N>,
        lane: usize,
        others: Tile<'_>,
        first: usize,
    ) -> [f32; N] {
        self.compute_mean(
            v,
            #[inline(always)]
            |index| {
                let (x, y) = (
                    v.splat_u8(self.codes[index][lane]),
                    slice_lanes(&others.codes[index], first),
                );
                let is_missing = v.equal_u8(v.max_u8(x, y), v.splat_u8(MISSING_CODE));
                (v.equal_u8(x, y), is_missing, is_missing)
            },
            #[inline(always)]
            |index| {
                let x = v.splat_f32(self.complete[index][lane]);
                v.abs_f32(v.sub_f32(x, slice_lanes(&others.complete[index], first)))
            },
            #[inline(always)]
            |index| {
                let x = v.splat_f32(self.general[index][lane]);
                let differences =
                    v.abs_f32(v.sub_f32(x, slice_lanes(&others.general[index], first)));
                (differences, differences)
            },
        )
    }

    /// Returns upper bounds on the distances to rows within `spans` if `UPPER`, otherwise lower
    /// bounds.
    ///
    /// A column with missing values may or may not be shared. For the lower bound it adds no
    /// difference and counts as shared; for the upper bound it adds its maximum difference and does
    /// not count.
    #[inline(always)]
    pub fn compute_bounds<const UPPER: bool>(
        self,
        v: impl Vector<LANES>,
        spans: &[Span],
    ) -> Lanes<f32> {
        let (code_spans, spans) = spans.split_at(self.codes.len());
        let (complete_spans, general_spans) = spans.split_at(self.complete.len());
        self.compute_mean(
            v,
            #[inline(always)]
            |index| {
                let (x, span) = (self.codes[index], code_spans[index]);
                let (low, high) = (
                    v.splat_u8(to_code(span.low)),
                    v.splat_u8(to_code(span.high)),
                );
                let is_missing = v.equal_u8(x, v.splat_u8(MISSING_CODE));
                let may_be_missing =
                    v.max_u8(is_missing, v.splat_u8(u8::from(span.has_missing) * u8::MAX));
                if UPPER {
                    let is_sole_level = v.min_u8(v.equal_u8(x, low), v.equal_u8(x, high));
                    return (is_sole_level, is_missing, may_be_missing);
                }
                let is_within = v.equal_u8(x, v.min_u8(v.max_u8(x, low), high));
                (is_within, may_be_missing, is_missing)
            },
            #[inline(always)]
            |index| compute_span_distance::<UPPER>(v, self.complete[index], complete_spans[index]),
            #[inline(always)]
            |index| {
                let (x, span) = (self.general[index], general_spans[index]);
                match (span.has_missing, UPPER) {
                    (false, _) => (compute_span_distance::<UPPER>(v, x, span), x),
                    (true, false) => (v.splat_f32(0.0), x),
                    (true, true) => (
                        compute_span_distance::<UPPER>(v, x, span),
                        v.splat_f32(f32::NAN),
                    ),
                }
            },
        )
    }
}

/// Converts an integer from 0 to 255 without the cost of a saturating cast: adding 2⁵² leaves it in
/// the low bits. The infinite ends of an empty span give 0.
#[inline(always)]
fn to_code(value: f64) -> u8 {
    (value + 1.0 / f64::EPSILON).to_bits() as u8
}

/// Returns the distance from each `x` to the farther end of `span` if `UPPER`, otherwise to `span`.
#[inline(always)]
fn compute_span_distance<const UPPER: bool>(
    v: impl Vector<LANES>,
    x: Lanes<f32>,
    span: Span,
) -> Lanes<f32> {
    let (low, high) = (v.splat_f32(span.low as f32), v.splat_f32(span.high as f32));
    if UPPER {
        return v.max_f32(v.sub_f32(x, low), v.sub_f32(high, x));
    }
    let outside = v.max_f32(v.sub_f32(low, x), v.sub_f32(x, high));
    v.max_f32(outside, v.splat_f32(0.0))
}
