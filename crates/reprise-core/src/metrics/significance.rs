//! The tests of Demšar (2006) for comparing methods over several data sets.
//!
//! A score matrix has a row for each data set and a column for each method. Scores are finite, and
//! higher is better: negate a metric for which it is not.

use statrs::distribution::{ChiSquared, Continuous, ContinuousCDF, Normal};

use crate::matrix::Matrix;

/// Values that differ by at most this fraction of the largest score count as tied.
const TIE_TOLERANCE: f64 = 1e-12;

/// The maximum number of non-zero differences for which [`wilcoxon`] is exact.
const MAX_EXACT_SAMPLE_SIZE: usize = 50;

/// The result of a significance test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    /// The test's statistic.
    pub statistic: f64,
    /// The probability of a statistic at least as extreme under the null hypothesis.
    pub p_value: f64,
}

/// Each method's mean rank, 1 being the best. Tied methods share the mean of their ranks.
pub fn mean_ranks(scores: &Matrix) -> Vec<f64> {
    let ranks = rank_rows(scores);
    let compute_mean = |method| ranks.column(method).sum::<f64>() / ranks.rows() as f64;
    (0..ranks.columns()).map(compute_mean).collect()
}

/// Friedman's χ² test, corrected for ties. `None` with fewer than two methods or data sets.
pub fn friedman(scores: &Matrix) -> Option<Test> {
    if scores.rows() < 2 || scores.columns() < 2 {
        return None;
    }
    let (dataset_count, method_count) = (scores.rows() as f64, scores.columns() as f64);
    let sum_squared_deviations = |ranks: &[f64]| -> f64 {
        let offsets = ranks.iter().map(|rank| rank - (method_count + 1.0) / 2.0);
        offsets.map(|offset| offset * offset).sum()
    };
    let statistic = match sum_squared_deviations(rank_rows(scores).values()) {
        0.0 => 0.0,
        total => {
            (method_count - 1.0)
                * dataset_count
                * dataset_count
                * sum_squared_deviations(&mean_ranks(scores))
                / total
        }
    };
    let p_value = ChiSquared::new(method_count - 1.0).ok()?.sf(statistic);
    Some(Test { statistic, p_value })
}

/// Wilcoxon's two-sided signed-rank test of two methods' scores on the same data sets.
///
/// Equal scores are dropped, and the statistic is the smaller sum of ranks. The p-value is exact,
/// ties included, for up to 50 differences, and from the normal approximation beyond. With no
/// differences it is 1. Panics unless the slices are equally long.
pub fn wilcoxon(first: &[f64], second: &[f64]) -> Test {
    assert_eq!(first.len(), second.len(), "the scores must be paired");
    let tolerance = compute_tie_tolerance(first).max(compute_tie_tolerance(second));
    let differences = first.iter().zip(second).map(|(a, b)| a - b);
    let differences: Vec<f64> = differences.filter(|d| d.abs() > tolerance).collect();
    let magnitudes: Vec<f64> = differences.iter().map(|d| d.abs()).collect();
    let ranks = compute_ranks(&magnitudes, tolerance);
    let total = ranks.iter().fold(0.0, |sum, rank| sum + rank);
    let positive_ranks = ranks.iter().zip(&differences).filter(|(_, d)| **d > 0.0);
    let positive_sum = positive_ranks.fold(0.0, |sum, (rank, _)| sum + rank);
    let statistic = f64::min(positive_sum, total - positive_sum);
    let tail = if ranks.len() <= MAX_EXACT_SAMPLE_SIZE {
        compute_exact_tail(&ranks, statistic)
    } else {
        let variance = ranks.iter().map(|rank| rank * rank / 4.0).sum::<f64>();
        Normal::standard().cdf((statistic - total / 2.0) / variance.sqrt())
    };
    Test {
        statistic,
        p_value: (2.0 * tail).min(1.0),
    }
}

/// Returns the probability that a uniformly random subset of `ranks` sums to at most `statistic`.
fn compute_exact_tail(ranks: &[f64], statistic: f64) -> f64 {
    // Tied ranks are multiples of 0.5, so doubled sums can index the table.
    let mut probabilities = vec![0.0; (2.0 * statistic) as usize + 1];
    probabilities[0] = 1.0;
    for rank in ranks {
        for sum in (0..probabilities.len()).rev() {
            let previous_sum = sum.checked_sub((2.0 * rank) as usize);
            probabilities[sum] =
                (probabilities[sum] + previous_sum.map_or(0.0, |sum| probabilities[sum])) / 2.0;
        }
    }
    probabilities.iter().sum()
}

/// Holm's step-down adjustment of a family of p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut adjusted = vec![0.0; p_values.len()];
    let mut running_max = 0.0_f64;
    for (position, index) in argsort(p_values).into_iter().enumerate() {
        running_max = running_max.max(p_values[index] * (p_values.len() - position) as f64);
        adjusted[index] = running_max.min(1.0);
    }
    adjusted
}

/// Returns the smallest difference in mean rank that Nemenyi's test finds significant at level
/// `alpha`.
pub fn critical_difference(method_count: usize, dataset_count: usize, alpha: f64) -> f64 {
    let (mut low, mut high) = (0.0, 20.0);
    for _ in 0..48 {
        let middle = (low + high) / 2.0;
        if compute_range_cdf(middle, method_count) < 1.0 - alpha {
            low = middle;
        } else {
            high = middle;
        }
    }
    low * ((method_count * (method_count + 1)) as f64 / (12 * dataset_count) as f64).sqrt()
}

/// Returns the probability that the range of `sample_size` standard normal values is at most
/// `width`.
fn compute_range_cdf(width: f64, sample_size: usize) -> f64 {
    const STEP: f64 = 1.0 / 16.0;
    let normal = Normal::standard();
    let compute_density = |z: f64| {
        normal.pdf(z) * (normal.cdf(z) - normal.cdf(z - width)).powi(sample_size as i32 - 1)
    };
    let densities = (-144..=144).map(|step| compute_density(f64::from(step) * STEP));
    sample_size as f64 * STEP * densities.sum::<f64>()
}

fn rank_rows(scores: &Matrix) -> Matrix {
    let rank_descending = |row: &[f64]| {
        let negated: Vec<f64> = row.iter().map(|score| -score).collect();
        compute_ranks(&negated, compute_tie_tolerance(row))
    };
    let ranks = scores.iter_rows().flat_map(rank_descending).collect();
    Matrix::new(scores.rows(), scores.columns(), ranks)
}

/// Returns the rank of each value, from 1 for the smallest. Tied values get their mean rank.
fn compute_ranks(values: &[f64], tolerance: f64) -> Vec<f64> {
    let mut ranks = vec![0.0; values.len()];
    let mut lower_count = 0;
    for tied in argsort(values).chunk_by(|&a, &b| values[b] - values[a] <= tolerance) {
        for &index in tied {
            ranks[index] = lower_count as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        lower_count += tied.len();
    }
    ranks
}

fn argsort(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn compute_tie_tolerance(scores: &[f64]) -> f64 {
    TIE_TOLERANCE * scores.iter().map(|score| score.abs()).fold(0.0, f64::max)
}
