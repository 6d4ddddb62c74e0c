//! The ranks of the intervals between a numeric attribute's distinct values.
//!
//! There are u²/2 intervals for u values. They are split by length into bands that fit in cache,
//! and each band is generated, radix-sorted and ranked independently.

use rand::RngExt;
use rayon::prelude::*;

use crate::method::{MethodError, Seed, memory};
use crate::progress::Step;

/// With more rows, the number of pairs exceeds `u32::MAX`.
const MAX_ROWS: usize = 92_682;
/// The mean number of intervals in a band, per distinct value.
const BAND_SIZE_PER_VALUE: usize = 24;
/// The number of sampled intervals per band, from which the bands' bounds are selected.
const SAMPLE_SIZE_PER_BAND: usize = 16;
/// The bits of a value's index in an [`Interval`].
const INDEX_BITS: u32 = 20;
/// The bits of one radix digit. A sort key has two digits.
const DIGIT_BITS: u32 = 12;
/// Adding this rounds a number to an integer, and leaves that integer in the low bits.
pub(super) const ROUNDING_BIAS: f64 = (1_u64 << 52) as f64;
const MAX_KEY: u32 = (1 << (2 * DIGIT_BITS)) - 1;

/// Returns the index at which the ranks of the value `high` start in the lower triangle.
pub(super) fn get_row_offset(high: usize) -> usize {
    high * (high + 1) / 2
}

/// Writes the rank of each pair of the ascending `numbers` to `triangle`, a row-major lower
/// triangle with its diagonal. `counts` holds each value's number of rows.
///
/// The rank is the number of pairs of rows that are at least as similar: those with a smaller
/// difference, or an equal difference and no more rows in their interval.
pub(super) fn rank_intervals(
    numbers: &[f64],
    counts: &[usize],
    triangle: &mut Vec<u32>,
) -> Result<(), MethodError> {
    let row_count: usize = counts.iter().sum();
    if row_count > MAX_ROWS {
        return Err(MethodError::Failed(format!(
            "a numeric column has {row_count} values, but SBAC supports at most {MAX_ROWS}; use fewer rows or another method"
        )));
    }
    let (value_count, interval_count) = (numbers.len(), get_row_offset(numbers.len()));
    if triangle.len() < interval_count {
        *triangle = Vec::new();
        // At worst there is one band, so each buffer has an entry for every interval.
        let description = "the matrix of differences between a column's values";
        memory::require::<([u32; 2], [Interval; 2])>(interval_count, 1, description)?;
        *triangle = vec![0; interval_count];
    }
    let values = DistinctValues::new(numbers, counts);
    let bounds = values.select_bounds();
    let mut bands = Vec::from_iter((1..bounds.len()).map(|_| Vec::with_capacity(value_count)));
    let mut remainder = triangle.as_mut_slice();
    for high in 0..value_count {
        for (segments, bounds) in bands.iter_mut().zip(bounds.windows(2)).rev() {
            let length = (bounds[0].starts[high] - bounds[1].starts[high]) as usize;
            segments.extend(remainder.split_off_mut(..length));
        }
    }
    let step = Step::new("ranking differences", bands.len());
    let tasks = bands.into_par_iter().zip(bounds.par_windows(2));
    tasks.for_each_init(Buffers::default, |buffers, (segments, bounds)| {
        values.rank_band(&bounds[0], &bounds[1], segments, buffers);
        step.advance(1);
    });
    Ok(())
}

/// A sort key and the indices of an interval's two ends, packed from the high to the low bits.
#[derive(Clone, Copy)]
struct Interval(u64);

impl Interval {
    #[inline]
    fn new(key: u32, [low, high]: [usize; 2]) -> Self {
        Self(u64::from(key) << (2 * INDEX_BITS) | (high as u64) << INDEX_BITS | low as u64)
    }

    #[inline]
    fn key(self) -> u32 {
        (self.0 >> (2 * INDEX_BITS)) as u32
    }

    #[inline]
    fn ends(self) -> [usize; 2] {
        [self.0, self.0 >> INDEX_BITS].map(|bits| (bits % (1 << INDEX_BITS)) as usize)
    }
}

/// A length that separates two bands.
struct Bound {
    length: f64,
    /// For each upper end, the first lower end whose interval is shorter than `length`.
    starts: Vec<u32>,
}

/// The scratch memory of one thread.
#[derive(Default)]
struct Buffers {
    intervals: Vec<Interval>,
    sort_buffer: Vec<Interval>,
    ranks: Vec<u32>,
}

/// The ascending distinct values of a column.
struct DistinctValues {
    /// Half of each value, so that no difference overflows.
    halves: Vec<f64>,
    /// The number of rows below each value, followed by the number of all rows.
    cumulative_counts: Vec<u32>,
    /// Two lengths that differ by more than this are never equal up to rounding.
    tolerance: f64,
}

impl DistinctValues {
    fn new(numbers: &[f64], counts: &[usize]) -> Self {
        let mut cumulative_counts = vec![0];
        for (index, &count) in counts.iter().enumerate() {
            cumulative_counts.push(cumulative_counts[index] + count as u32);
        }
        let mut values = Self {
            halves: numbers.iter().map(|number| number / 2.0).collect(),
            cumulative_counts,
            tolerance: 0.0,
        };
        values.tolerance = 2.0 * values.compute_rounding_error([0, numbers.len() - 1]);
        values
    }

    #[inline]
    fn compute_length(&self, [low, high]: [usize; 2]) -> f64 {
        self.halves[high] - self.halves[low]
    }

    /// Returns a bound on the error of an interval's length, if its ends are rounded decimals.
    #[inline]
    fn compute_rounding_error(&self, [low, high]: [usize; 2]) -> f64 {
        2.0 * f64::EPSILON * self.halves[high].max(-self.halves[low])
    }

    /// Counts the rows whose value's index is from `low` to `high`, inclusive.
    #[inline]
    fn count_rows(&self, [low, high]: [usize; 2]) -> u32 {
        self.cumulative_counts[high + 1] - self.cumulative_counts[low]
    }

    /// Counts the unordered pairs of rows that have an interval's two ends as their values.
    #[inline]
    fn count_pairs(&self, [low, high]: [usize; 2]) -> u64 {
        let [low_count, high_count] = [low, high].map(|end| u64::from(self.count_rows([end, end])));
        match low == high {
            true => low_count * (low_count - 1) / 2,
            false => low_count * high_count,
        }
    }

    /// Returns the ascending bounds of the bands, from 0 to the maximum length.
    fn select_bounds(&self) -> Vec<Bound> {
        let value_count = self.halves.len();
        let band_count = value_count.div_ceil(2 * BAND_SIZE_PER_VALUE);
        let mut random = Seed(0).random("intervals");
        let sample_length = |_| {
            self.compute_length([(); 2].map(|()| random.random_range(0..value_count)))
                .abs()
        };
        let mut sample = Vec::from_iter((0..band_count * SAMPLE_SIZE_PER_BAND).map(sample_length));
        sample.sort_unstable_by(f64::total_cmp);
        let quantiles = sample.into_par_iter().step_by(SAMPLE_SIZE_PER_BAND).skip(1);
        // The offset moves a bound past the lengths that equal the sampled one up to rounding.
        let inner_bounds =
            quantiles.filter_map(|length| self.try_bound(length + 2.0 * self.tolerance));
        let mut bounds = vec![Bound {
            length: 0.0,
            starts: (1..=value_count as u32).collect(),
        }];
        bounds.par_extend(inner_bounds);
        bounds.push(Bound {
            length: self.compute_length([0, value_count - 1]),
            starts: vec![0; value_count],
        });
        bounds
    }

    /// Returns the bound at `length`, unless it could separate lengths that are equal up to rounding.
    fn try_bound(&self, length: f64) -> Option<Bound> {
        let (mut low, mut max_below, mut min_above) = (0, 0.0_f64, f64::INFINITY);
        let find_start = |high: usize| {
            while low < high && self.compute_length([low, high]) >= length {
                low += 1;
            }
            max_below = max_below.max(self.compute_length([low, high]));
            if low > 0 {
                min_above = min_above.min(self.compute_length([low - 1, high]));
            }
            low as u32
        };
        let starts = (0..self.halves.len()).map(find_start).collect();
        (min_above - max_below > self.tolerance).then_some(Bound { length, starts })
    }

    /// Ranks the intervals between two bounds. `segments` holds their entries in each row of the
    /// triangle.
    fn rank_band(
        &self,
        lower: &Bound,
        upper: &Bound,
        segments: Vec<&mut [u32]>,
        buffers: &mut Buffers,
    ) {
        let Buffers {
            intervals,
            sort_buffer,
            ranks,
        } = buffers;
        // Lengths that are equal up to rounding get equal or consecutive keys.
        let scale = (f64::from(MAX_KEY) / (upper.length - lower.length).abs())
            .min(0.5 / self.tolerance)
            .min(f64::MAX);
        let (mut offsets, mut pair_count) = (Vec::with_capacity(segments.len()), 0);
        intervals.clear();
        for high in 0..self.halves.len() {
            let (start, end) = (upper.starts[high] as usize, lower.starts[high] as usize);
            offsets.push(intervals.len().wrapping_sub(start));
            let (upper_half, lower_length) = (self.halves[high], lower.length);
            intervals.extend((start..end).zip(&self.halves[start..end]).map(
                |(low, lower_half)| {
                    let key = (upper_half - lower_half - lower_length) * scale;
                    let key = if key < f64::from(MAX_KEY) {
                        key
                    } else {
                        f64::from(MAX_KEY)
                    };
                    Interval::new((key + ROUNDING_BIAS).to_bits() as u32, [low, high])
                },
            ));
            if end <= high {
                let rows_below = self.cumulative_counts[high] - self.cumulative_counts[end];
                pair_count += self.count_pairs([high, high])
                    + u64::from(rows_below) * u64::from(self.count_rows([high, high]));
            }
        }
        sort_by_radix(intervals, sort_buffer);

        ranks.resize(intervals.len(), 0);
        let (ranks, offsets) = (ranks.as_mut_slice(), offsets.as_slice());
        let get_index = |[low, high]: [usize; 2]| offsets[high].wrapping_add(low);
        for run in intervals.chunk_by_mut(|a, b| b.key() - a.key() <= 1) {
            if let [interval] = run {
                pair_count += self.count_pairs(interval.ends());
                ranks[get_index(interval.ends())] = pair_count as u32;
                continue;
            }
            // A copy lets `pair_count` stay in a register.
            let mut rank = pair_count;
            self.visit_ties(run, &mut |tied: &[Interval]| {
                rank += tied
                    .iter()
                    .map(|interval| self.count_pairs(interval.ends()))
                    .sum::<u64>();
                for interval in tied {
                    ranks[get_index(interval.ends())] = rank as u32;
                }
            });
            pair_count = rank;
        }
        let mut remainder = &*ranks;
        for segment in segments {
            segment.copy_from_slice(&remainder[..segment.len()]);
            remainder = &remainder[segment.len()..];
        }
    }

    /// Calls `visit` with each group of equally similar `intervals`, the most similar first.
    /// Lengths are compared up to rounding: 0.3 − 0.2 equals 0.2 − 0.1.
    #[inline(never)]
    fn visit_ties(&self, intervals: &mut [Interval], visit: &mut impl FnMut(&[Interval])) {
        let mut visit_equal_lengths = |intervals: &mut [Interval]| {
            for interval in &mut *intervals {
                *interval = Interval::new(self.count_rows(interval.ends()), interval.ends());
            }
            intervals.sort_unstable_by_key(|interval| interval.key());
            intervals
                .chunk_by(|a, b| a.key() == b.key())
                .for_each(&mut *visit);
        };
        let measure = |interval: &Interval| {
            (
                self.compute_length(interval.ends()),
                self.compute_rounding_error(interval.ends()),
            )
        };
        // If every length is within its error of one value, they need no sorting.
        let (mut floor, mut ceiling) = (f64::NEG_INFINITY, f64::INFINITY);
        for (length, error) in intervals.iter().map(measure) {
            (floor, ceiling) = (floor.max(length - error), ceiling.min(length + error));
        }
        if floor <= ceiling {
            return visit_equal_lengths(intervals);
        }
        intervals.sort_unstable_by_key(|interval| measure(interval).0.to_bits());
        let has_equal_length = |a: &Interval, b: &Interval| {
            let (a, b) = (measure(a), measure(b));
            b.0 - a.0 <= 2.0 * a.1.max(b.1)
        };
        intervals
            .chunk_by_mut(has_equal_length)
            .for_each(visit_equal_lengths);
    }
}

/// Sorts `intervals` by key with a least-significant-digit radix sort.
fn sort_by_radix(intervals: &mut [Interval], buffer: &mut Vec<Interval>) {
    let get_digit = |interval: Interval, pass: u32| {
        (interval.key() >> (pass * DIGIT_BITS)) as usize % (1 << DIGIT_BITS)
    };
    let mut offsets = [[0_u32; 1 << DIGIT_BITS]; 2];
    for &interval in &*intervals {
        offsets[0][get_digit(interval, 0)] += 1;
        offsets[1][get_digit(interval, 1)] += 1;
    }
    buffer.resize(intervals.len(), Interval(0));
    let (mut source, mut target) = (intervals, buffer.as_mut_slice());
    for (pass, offsets) in (0..).zip(&mut offsets) {
        let mut total = 0;
        for offset in &mut *offsets {
            (*offset, total) = (total, total + *offset);
        }
        for &interval in &*source {
            let offset = &mut offsets[get_digit(interval, pass)];
            target[*offset as usize] = interval;
            *offset += 1;
        }
        (source, target) = (target, source);
    }
}
