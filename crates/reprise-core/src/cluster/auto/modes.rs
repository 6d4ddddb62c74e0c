//! Tests for more than one mode, along a column or a principal component.

use rand::RngExt;

use super::attributes::{Number, compute_mean_and_deviation};
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed};
use crate::reduce::pca;

/// The slope in ln n and the intercept of the 99th percentile of [`compute_dip_statistic`] for n
/// uniform values, from simulation. Other unimodal distributions give lower values.
const DIP_THRESHOLD: (f64, f64) = (2.2, -2.2);

/// The minimum number of spacings in a mode.
const MIN_MODE_SPAN: usize = 3;

/// The number of leading principal components that are tested for modes.
const TESTED_COMPONENTS: usize = 3;

/// A value this many deviations from the median counts as missing, so that no component follows it.
const MAX_DEVIATIONS: f64 = 6.0;

/// The number of principal components that are retained after rescaling.
const RETAINED_COMPONENTS: usize = 10;

/// The maximum deviation of a unimodal component, relative to the first multimodal one.
const UNIMODAL_SCALE: f64 = 0.3;

/// The ratio of deviations from which a common factor dominates the distances between rows.
const MIN_DOMINANCE: f64 = 2.5;

/// The fraction of variance that the best split in two explains in a normal and in a uniform
/// distribution, each with √n times the distance to its 98th percentile for n values.
const NORMAL_SPLIT: (f64, f64) = (std::f64::consts::FRAC_2_PI, 0.7);
const UNIFORM_SPLIT: (f64, f64) = (0.75, 0.6);

/// From this many rows, a split must exceed that of a uniform distribution, not of a normal one.
const MIN_ROWS_FOR_UNIFORM_NULL: usize = 100;

/// The structure along the leading principal components of correlated numbers.
#[derive(Default)]
pub struct Components {
    /// Whether one of them has more than one mode.
    pub is_multimodal: bool,
    /// Whether the first splits in two better than expected for one cluster.
    pub is_split: bool,
    /// Whether a unimodal first component is [`MIN_DOMINANCE`] times as wide as a multimodal one.
    pub has_dominant_factor: bool,
    /// If unimodal components precede the first multimodal one: the scores, with those scaled down.
    pub rescaled: Option<Matrix>,
}

impl Components {
    /// Analyses the columns `numbers` in the rows of `sample`.
    pub fn new(numbers: &[&Number], sample: &[usize], seed: Seed) -> Result<Self, MethodError> {
        if numbers.len() < 2 {
            return Ok(Self::default());
        }
        let mut random = seed.random("components");
        let mut missing_counts = vec![0; sample.len()];
        let points = Matrix::from_fn(sample.len(), numbers.len(), |row, index| {
            let jitter = numbers[index].step * random.random_range(-0.5..0.5);
            let value = numbers[index].standardised(sample[row]);
            let is_usable = value.abs() < MAX_DEVIATIONS;
            missing_counts[row] += usize::from(!is_usable);
            jitter + if is_usable { value } else { 0.0 }
        });
        let mut scores = pca(&points, RETAINED_COMPONENTS)?;
        // Rows that are largely imputed would form a mode at the centre.
        let rows = (0..sample.len()).filter(|&row| 4 * missing_counts[row] < numbers.len());
        let observed = scores.select_rows(&rows.collect::<Vec<_>>());
        let first_multimodal = (0..TESTED_COMPONENTS.min(scores.columns()))
            .find(|&index| is_multimodal(observed.column(index), 0.0, TESTED_COMPONENTS));
        let mut has_dominant_factor = false;
        let rescaled = first_multimodal.filter(|&index| index > 0).map(|index| {
            let compute_deviation =
                |index| compute_mean_and_deviation(&Vec::from_iter(scores.column(index))).1;
            let deviations: Vec<f64> = (0..scores.columns()).map(compute_deviation).collect();
            // The multimodal component gets the deviation that the first one had.
            let gain = deviations[0] / deviations[index];
            has_dominant_factor = gain >= MIN_DOMINANCE;
            for row in 0..scores.rows() {
                for (other, score) in scores.row_mut(row).iter_mut().enumerate() {
                    *score *= match other < index {
                        true => UNIMODAL_SCALE * deviations[0] / deviations[other],
                        false => gain,
                    };
                }
            }
            scores
        });
        Ok(Self {
            is_multimodal: first_multimodal.is_some(),
            is_split: is_split(observed.column(0).collect()),
            has_dominant_factor,
            rescaled,
        })
    }
}

/// Whether a split with at least a fifth of `values` on each side explains significantly more
/// variance than in one cluster. The scores of a Gaussian on a principal component are normal
/// whatever its covariance, so correlation does not weaken this test.
fn is_split(mut values: Vec<f64>) -> bool {
    values.sort_unstable_by(f64::total_cmp);
    let (count, (mean, deviation)) = (values.len(), compute_mean_and_deviation(&values));
    let (null_value, margin) = if count < MIN_ROWS_FOR_UNIFORM_NULL {
        NORMAL_SPLIT
    } else {
        UNIFORM_SPLIT
    };
    let threshold = null_value + margin / (count as f64).sqrt();
    let mut sum = 0.0;
    (1..count).any(|size| {
        sum += (values[size - 1] - mean) / deviation;
        5 * size.min(count - size) >= count
            && sum * sum / (size * (count - size)) as f64 > threshold
    })
}

/// Whether `values`, which were rounded to multiples of `step`, have more than one mode. The
/// false-positive rate is at most about 1% over `test_count` such tests.
pub fn is_multimodal(values: impl Iterator<Item = f64>, step: f64, test_count: usize) -> bool {
    let mut sorted: Vec<f64> = values.filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    for run in sorted.chunk_by_mut(|a, b| a == b) {
        let stride = step / run.len() as f64;
        for (position, value) in run.iter_mut().enumerate() {
            *value += stride * (position as f64 + 0.5);
        }
    }
    sorted.sort_unstable_by(f64::total_cmp);
    let threshold = DIP_THRESHOLD.0 * libm::log(sorted.len() as f64) + DIP_THRESHOLD.1;
    compute_dip_statistic(&sorted) > threshold.max(0.0) + libm::log(test_count as f64)
}

/// Returns the maximum log likelihood ratio for an interval of `sorted` having a lower density than
/// an interval on each side of it, over a geometric series of interval lengths.
fn compute_dip_statistic(sorted: &[f64]) -> f64 {
    let (count, mut statistic) = (sorted.len(), 0.0_f64);
    let mode_spans = std::iter::successors(Some(MIN_MODE_SPAN), |span| Some(span * 3 / 2));
    for mode_span in mode_spans.take_while(|span| 2 * span + 1 < count) {
        // The minimum width of `mode_span` spacings that start at or before, and at or after, each
        // position.
        let mut left: Vec<f64> = sorted
            .windows(mode_span + 1)
            .map(|run| run[mode_span] - run[0])
            .collect();
        let mut right = left.clone();
        for index in 1..left.len() {
            let mirrored = left.len() - 1 - index;
            left[index] = left[index].min(left[index - 1]);
            right[mirrored] = right[mirrored].min(right[mirrored + 1]);
        }
        for dip_span in (0..=mode_span.ilog2()).map(|exponent| 1 << exponent) {
            let compute_width_ratio = |start: usize| {
                let end = start + dip_span;
                (sorted[end] - sorted[start]) / left[start - mode_span].max(right[end])
            };
            let starts = mode_span..count.saturating_sub(mode_span + dip_span);
            let ratio = starts.map(compute_width_ratio).fold(0.0, f64::max);
            statistic = statistic.max(compute_dip_likelihood_ratio(dip_span, mode_span, ratio));
        }
    }
    statistic
}

/// Returns the log likelihood ratio for `dip_span` exponential spacings having a lower density than
/// `mode_span` others, given the `ratio` of their total widths. It is 0 if their density is higher.
pub fn compute_dip_likelihood_ratio(dip_span: usize, mode_span: usize, ratio: f64) -> f64 {
    let (dip, mode) = (dip_span as f64, mode_span as f64);
    if ratio <= dip / mode {
        return 0.0;
    }
    let pooled = (dip + mode) * libm::log((1.0 + ratio) / (dip + mode));
    (pooled - dip * libm::log(ratio / dip) + mode * libm::log(mode)).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dip_statistic_is_the_likelihood_ratio_of_exponential_spacings() {
        // Three spacings of 1 and one of 9, against four with their mean of 3.
        let expected = 4.0 * 3.0_f64.ln() - 9.0_f64.ln();
        let actual = compute_dip_statistic(&[0.0, 1.0, 2.0, 3.0, 12.0, 13.0, 14.0, 15.0]);
        assert!((actual - expected).abs() < 1e-12);
    }

    #[test]
    fn uniform_samples_are_rarely_multimodal() {
        let mut random = Seed(0).random("uniform");
        for count in [20, 60, 300] {
            let is_rejected = |_: &u32| is_multimodal((0..count).map(|_| random.random()), 0.0, 1);
            assert!((0..200).filter(is_rejected).count() <= 6);
        }
    }
}
