//! A mixture in which a cluster is a Gaussian over the numbers times a share for every level.

use pulp::Arch;

use super::attributes::Rows;
use super::gaussian::{Completed, Gaussian, Moments, get_covariance_size};
use super::limit_repeats;
use crate::linalg::add_scaled;
use crate::matrix::Matrix;
use crate::simd::run_vectorised;

/// A row has zero responsibility in a cluster whose log odds against the best are below this.
const MIN_LOG_ODDS: f64 = -12.0;

/// Fitting stops when a step gains less log likelihood a row than this.
const TOLERANCE: f64 = 1e-3;

/// A row's exact density is computed only in the clusters with the highest approximate density: as
/// many as take this number of operations, within [`SHORTLIST_RANGE`].
const SHORTLIST_OPERATIONS: usize = 20_000;
const SHORTLIST_RANGE: (usize, usize) = (3, 16);

/// The regularisation of the covariances.
#[derive(Clone, Copy)]
pub struct CovariancePrior {
    /// The least share of a cluster's covariance that is the mean covariance of all clusters.
    pub pooled: f64,
    /// What is added to every variance.
    pub ridge: f64,
}

#[derive(Clone)]
pub struct Mixture {
    gaussians: Vec<Gaussian>,
    log_sizes: Vec<f64>,
    /// The log share of each level (a row) in each cluster (a column).
    log_frequencies: Matrix,
}

/// A fitted mixture, with the labels and log likelihood of its training rows.
pub struct Fit {
    pub mixture: Mixture,
    pub labels: Vec<u32>,
    pub likelihood: f64,
}

/// The sufficient statistics for the next M-step.
struct Totals {
    moments: Vec<Moments>,
    counts: Matrix,
}

impl Fit {
    /// Up to `steps` of expectation–maximisation from a partition into `k` clusters.
    /// It stops short of a step that would leave a cluster without rows.
    pub fn new(
        rows: &Rows,
        start: &[u32],
        k: usize,
        covariance_prior: CovariancePrior,
        steps: usize,
    ) -> Self {
        let frequencies = rows.frequencies();
        let initial = Mixture::at_means(rows, start, k);
        let (_, mut totals) = initial.clone().expect(rows, Some(start));
        let mut fit: Option<Self> = None;
        for _ in 0..limit_repeats(steps, k) {
            let last = fit.as_ref().map_or(&initial, |fit| &fit.mixture);
            let next;
            (next, totals) = last
                .maximise(rows, &totals, &frequencies, covariance_prior)
                .expect(rows, None);
            if fit
                .as_ref()
                .is_some_and(|fit| next.count_clusters_with(1) < fit.count_clusters_with(1))
            {
                break;
            }
            let gain = fit.map_or(f64::INFINITY, |fit| next.likelihood - fit.likelihood);
            fit = Some(next);
            if gain.abs() < TOLERANCE * rows.count() as f64 {
                break;
            }
        }
        fit.expect("one step was taken")
    }

    /// The number of clusters that have at least `rows` rows.
    pub fn count_clusters_with(&self, rows: usize) -> usize {
        let mut sizes = vec![0; self.mixture.gaussians.len()];
        for &label in &self.labels {
            sizes[label as usize] += 1;
        }
        sizes.into_iter().filter(|&size| size >= rows).count()
    }
}

impl Mixture {
    /// Round Gaussians at the clusters' means, which serve to fill in missing values at first.
    fn at_means(rows: &Rows, labels: &[u32], k: usize) -> Self {
        let width = rows.numbers.columns();
        let mut sums = vec![vec![(0.0, 0.0_f64); width]; k];
        for (row, &label) in rows.numbers.iter_rows().zip(labels) {
            for (sum, x) in sums[label as usize].iter_mut().zip(row) {
                if !x.is_nan() {
                    *sum = (sum.0 + x, sum.1 + 1.0);
                }
            }
        }
        let gaussian = |sums: &Vec<(f64, f64)>| {
            let mean = sums.iter().map(|(sum, count)| sum / count.max(1.0));
            Gaussian::new(
                mean.collect(),
                vec![0.0; get_covariance_size(width)],
                &vec![1.0; width],
            )
        };
        Self {
            gaussians: sums.iter().map(gaussian).collect(),
            log_sizes: vec![0.0; k],
            log_frequencies: Matrix::zeros(rows.levels(), k),
        }
    }

    /// Each row's likeliest cluster.
    pub fn labels(&self, rows: &Rows) -> Vec<u32> {
        let mut labels = Vec::with_capacity(rows.count());
        self.score(rows, None, |_, scores, _, _| {
            labels.push(find_argmax(scores) as u32)
        });
        labels
    }

    /// Calls `visit` with each row's number, its log likelihood and completion in each cluster,
    /// and the indices of its missing numbers. With `forced`, a row has only the given cluster.
    #[inline(always)]
    fn score(
        &self,
        rows: &Rows,
        forced: Option<&[u32]>,
        mut visit: impl FnMut(usize, &mut [f64], &[Completed], &[usize]),
    ) {
        let mut completed = vec![Completed::default(); self.gaussians.len()];
        let (mut scores, mut missing) = (self.log_sizes.clone(), Vec::new());
        let mut shortlist: Vec<(f64, usize)> = Vec::new();
        // Every sum keeps its order, so the SIMD level changes no bit.
        run_vectorised(
            Arch::new(),
            #[inline(always)]
            || {
                for (row, numbers) in rows.numbers.iter_rows().enumerate() {
                    missing.clear();
                    missing.extend((0..numbers.len()).filter(|&index| numbers[index].is_nan()));
                    scores.copy_from_slice(&self.log_sizes);
                    for level in rows.present_levels(row) {
                        add_scaled(&mut scores, 1.0, self.log_frequencies.row(level));
                    }
                    shortlist.clear();
                    match forced {
                        Some(labels) => shortlist.push((0.0, labels[row] as usize)),
                        None => shortlist.extend(scores.iter().copied().zip(0..)),
                    }
                    let operations = 1 + get_covariance_size(numbers.len()) + missing.len().pow(3);
                    let length = (SHORTLIST_OPERATIONS / operations)
                        .clamp(SHORTLIST_RANGE.0, SHORTLIST_RANGE.1);
                    if length < shortlist.len() {
                        for (score, index) in &mut shortlist {
                            *score += self.gaussians[*index].approximate_log_density(numbers);
                        }
                        shortlist.select_nth_unstable_by(length, |a, b| {
                            b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
                        });
                        shortlist.truncate(length);
                    }
                    for (score, index) in &mut shortlist {
                        *score = scores[*index]
                            + self.gaussians[*index].log_density(
                                numbers,
                                &missing,
                                &mut completed[*index],
                            );
                    }
                    scores.fill(f64::NEG_INFINITY);
                    shortlist
                        .iter()
                        .for_each(|&(score, index)| scores[index] = score);
                    visit(row, &mut scores, &completed, &missing);
                }
            },
        );
    }

    /// The E-step. With `forced`, each row is assigned entirely to the given cluster.
    fn expect(self, rows: &Rows, forced: Option<&[u32]>) -> (Fit, Totals) {
        let k = self.gaussians.len();
        let mut totals = Totals {
            moments: vec![Moments::empty(rows.numbers.columns()); k],
            counts: Matrix::zeros(rows.levels(), k),
        };
        let (mut labels, mut likelihood) = (Vec::with_capacity(rows.count()), 0.0);
        self.score(
            rows,
            forced,
            #[inline(always)]
            |row, scores, completed, missing| {
                let label = find_argmax(scores);
                let best = scores[label];
                for score in scores.iter_mut() {
                    let odds = *score - best;
                    *score = if odds > MIN_LOG_ODDS {
                        libm::exp(odds)
                    } else {
                        0.0
                    };
                }
                let total: f64 = scores.iter().sum();
                for (index, &score) in scores.iter().enumerate().filter(|(_, score)| **score > 0.0)
                {
                    totals.moments[index].add(score / total, &completed[index], missing);
                }
                for level in rows.present_levels(row) {
                    add_scaled(totals.counts.row_mut(level), 1.0 / total, scores);
                }
                labels.push(label as u32);
                likelihood += best + libm::log(total);
            },
        );
        let fit = Fit {
            mixture: self,
            labels,
            likelihood,
        };
        (fit, totals)
    }

    /// The M-step. Each cluster gets one pseudo-row with the overall `frequencies`.
    fn maximise(
        &self,
        rows: &Rows,
        totals: &Totals,
        frequencies: &[f64],
        covariance_prior: CovariancePrior,
    ) -> Self {
        let (count, width) = (rows.count() as f64, rows.numbers.columns());
        let sizes: Vec<f64> = totals.moments.iter().map(|sums| sums.weight).collect();
        let estimates: Vec<_> = (totals.moments.iter().zip(&self.gaussians))
            .map(|(sums, about)| sums.estimate(about))
            .collect();
        let mut pooled = vec![0.0; get_covariance_size(width)];
        for ((_, covariance), size) in estimates.iter().zip(&sizes) {
            add_scaled(&mut pooled, size / count, covariance);
        }
        // A cluster needs more rows than a covariance has lines before its own is trusted.
        let prior = (pooled.len() / width.max(1) + 2) as f64;
        let ridges: Vec<f64> = rows
            .rounding_noises
            .iter()
            .map(|rounding_noise| rounding_noise + covariance_prior.ridge)
            .collect();
        let gaussian = |((mean, current), size): ((Vec<f64>, Vec<f64>), &f64)| {
            let fraction = covariance_prior.pooled.max(prior / (prior + size));
            let blend = current
                .iter()
                .zip(&pooled)
                .map(|(current, all)| current + fraction * (all - current));
            Gaussian::new(mean, blend.collect(), &ridges)
        };

        let mut log_frequencies = totals.counts.clone();
        for levels in &rows.categories {
            for index in 0..sizes.len() {
                let total: f64 = levels
                    .clone()
                    .map(|level| totals.counts[(level, index)])
                    .sum();
                for level in levels.clone() {
                    let smoothed = totals.counts[(level, index)] + frequencies[level].max(1e-9);
                    log_frequencies[(level, index)] = libm::log(smoothed / (total + 1.0));
                }
            }
        }
        Self {
            gaussians: estimates.into_iter().zip(&sizes).map(gaussian).collect(),
            log_sizes: sizes.iter().map(|size| libm::log(size / count)).collect(),
            log_frequencies,
        }
    }
}

#[inline(always)]
fn find_argmax(scores: &[f64]) -> usize {
    (1..scores.len()).fold(0, |best, index| {
        if scores[index] > scores[best] {
            index
        } else {
            best
        }
    })
}
