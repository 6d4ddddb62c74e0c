//! Compact clusters in any table: Ward's linkage and k-means on weighted columns, refined by a
//! mixture model.

use rayon::prelude::*;

use super::attributes::Rows;
use super::gaussian::count_covariance_parameters;
use super::mixture::{CovariancePrior, Fit};
use super::{MIN_ROWS_FOR_TESTS, Options, Step, find_first_max, limit_repeats};
use crate::cluster::k_means::k_means;
use crate::cluster::linkage::{
    Merge, WardLinkage, build_dendrogram, cluster_by_ward, cut_dendrogram,
};
use crate::distance::{Dense, Minkowski, Norm, mean_silhouette};
use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};
use crate::partition::{UnionFind, renumber_labels};
use crate::reduce::pca;
use crate::table::Levels;

const COVARIANCE_PRIOR: CovariancePrior = CovariancePrior {
    pooled: 0.35,
    ridge: 0.01,
};

/// The prior under which a merge of two clusters is judged: each has its own covariance.
const MERGE_PRIOR: CovariancePrior = CovariancePrior {
    pooled: 0.0,
    ..COVARIANCE_PRIOR
};

/// The EM steps after a merge.
const MERGE_STEPS: usize = 3;

/// Two clusters are merged if that loses less log likelihood than this per parameter of a cluster.
const MAX_MERGE_LOSS: f64 = 2.0;

/// k-means works on at most this many principal components.
const MAX_COMPONENTS: usize = 100;

/// Every number of clusters up to this is tried, as far as it is within √n.
const MAX_EXHAUSTIVE_CLUSTERS: usize = 12;

/// Beyond those, this many are tried: the ones after which Ward's merge cost drops most.
const DENDROGRAM_CANDIDATES: usize = 2;

/// The minimum mean size of the clusters that the dendrogram proposes.
const MIN_MEAN_CLUSTER_SIZE: usize = 4;

/// The elbow at k is measured against this many larger values of k, since a single fit may be poor.
const LOOKAHEAD: usize = 3;

/// The k-means runs behind each start of the mixture beside Ward's: while searching for k, and at
/// the end.
const SEARCH_STARTS: &[usize] = &[3];
const FINAL_STARTS: &[usize] = &[10, 1, 1, 1, 1, 1, 1];

/// The exponent of the elbow ratio in the score of k.
const ELBOW_EXPONENT: f64 = 0.75;

/// The EM steps of a fit while searching for k.
const SEARCH_STEPS: usize = 12;

/// The log likelihood that a cluster gains by chance for each parameter of its covariance, and the
/// fraction of a gain that remains at least after chance gains are subtracted.
const CHANCE_GAIN_PER_COVARIANCE: f64 = 0.5;
const MIN_RETAINED_GAIN: f64 = 0.1;

/// The log likelihood that clusters must gain over one Gaussian, beyond their cost: in all (a Bayes
/// factor of 20), and for each row (since no real cloud is quite Gaussian).
const MIN_LIKELIHOOD_GAIN: (f64, f64) = (3.0, 0.03);

/// The log likelihood per row and dimension that a mixture gains on uniform data, a little below the
/// 0.18 by which the uniform density exceeds a Gaussian's.
const UNIFORM_GAIN: f64 = 0.15;

/// The encoded rows and their weighted embedding.
pub struct Groups<'a> {
    rows: &'a Rows,
    points: Matrix,
    /// Ward's dendrogram of `points`, cheapest merge first.
    dendrogram: Vec<Merge>,
    options: Options,
}

/// The selected number of clusters.
pub struct Choice {
    pub k: usize,
    pub silhouette: f64,
    /// Whether some number of groups describes the rows better than a single one, even if skewed.
    pub exceeds_single_gaussian: bool,
    /// Whether it does so by more than it would for uniform data.
    pub exceeds_uniform: bool,
    /// The score of each number tried.
    pub scores: Vec<(f64, f64)>,
}

impl<'a> Groups<'a> {
    /// `weights` tell how much each attribute's squared differences count.
    /// `components`, if given, stand for the numbers.
    pub fn new(
        rows: &'a Rows,
        weights: &[f64],
        components: Option<&Matrix>,
        options: Options,
    ) -> Result<Self, MethodError> {
        let numbers = rows.numbers.columns();
        let width = numbers + rows.levels();
        memory::require::<[f64; 2]>(rows.count(), width, "the one-hot table")?;
        let scale = |index: usize| {
            if options.uses(Step::Weights) {
                weights[index].sqrt()
            } else {
                1.0
            }
        };
        let frequencies = rows.frequencies();
        let mut points = Matrix::zeros(rows.count(), width);
        for (row, values) in rows.numbers.iter_rows().enumerate() {
            // Columns are centred, and a missing value stays at the centre.
            let (front, back) = points.row_mut(row).split_at_mut(numbers);
            for (index, value) in values.iter().enumerate().filter(|(_, x)| !x.is_nan()) {
                front[index] = value * scale(index);
            }
            for (index, &code) in rows.codes(row).iter().enumerate() {
                // A column of two equally common levels gets the variance of a number.
                let scale = std::f64::consts::SQRT_2 * scale(numbers + index);
                for level in rows.categories[index]
                    .clone()
                    .filter(|_| code != Levels::MISSING)
                {
                    back[level] = scale * (f64::from(level == code as usize) - frequencies[level]);
                }
            }
        }
        if let Some(components) = components.filter(|_| options.uses(Step::Weights)) {
            for (row, scores) in components.iter_rows().enumerate() {
                points.row_mut(row)[..numbers].fill(0.0);
                points.row_mut(row)[..scores.len()].copy_from_slice(scores);
            }
        }
        if width.min(rows.count()) > MAX_COMPONENTS {
            points = pca(&points, MAX_COMPONENTS / 2)?;
        }
        let mut linkage = WardLinkage::new(&points, &vec![1; rows.count()]);
        Ok(Self {
            rows,
            dendrogram: build_dendrogram(&mut linkage, rows.count()),
            points,
            options,
        })
    }

    /// The likeliest mixture of `k` groups that several starts reach.
    pub fn fit(&self, k: usize) -> Fit {
        self.fit_best_start(k, FINAL_STARTS, 30)
    }

    /// Like [`Self::fit`], but also merges clusters that one Gaussian describes almost as well,
    /// since a shared covariance tends to split the widest cluster. With a given k, it instead tries
    /// one more cluster and a merge.
    pub fn fit_with_merges(&self, k: usize) -> Fit {
        let mut fit = self.fit(k);
        if k > MAX_EXHAUSTIVE_CLUSTERS || fit.count_clusters_with(1) < k {
            return fit;
        }
        let mut likelihood =
            Fit::new(self.rows, &fit.labels, k, MERGE_PRIOR, MERGE_STEPS).likelihood;
        if self.options.k.is_some() {
            let merged = self.merge_best_pair(&self.fit(k + 1));
            return merged
                .filter(|it| it.count_clusters_with(1) == k && it.likelihood > likelihood)
                .unwrap_or(fit);
        }
        let width = self.rows.numbers.columns();
        let max_loss = MAX_MERGE_LOSS * (1 + width + count_covariance_parameters(width)) as f64;
        while fit.count_clusters_with(1) > 2
            && let Some(merged) = self.merge_best_pair(&fit)
            && likelihood - merged.likelihood < max_loss
        {
            (likelihood, fit) = (merged.likelihood, merged);
        }
        fit
    }

    /// Returns the likeliest mixture in which two clusters of `fit` are one.
    fn merge_best_pair(&self, fit: &Fit) -> Option<Fit> {
        let (labels, k) = (renumber_labels(&fit.labels), fit.count_clusters_with(1));
        let pairs =
            (0..k as u32).flat_map(|source| (0..source).map(move |target| (source, target)));
        let merge_pair = |(source, target): (u32, u32)| {
            let merged: Vec<u32> = labels
                .iter()
                .map(|&it| if it == source { target } else { it })
                .collect();
            Fit::new(
                self.rows,
                &renumber_labels(&merged),
                k - 1,
                MERGE_PRIOR,
                MERGE_STEPS,
            )
        };
        find_first_max(pairs.map(merge_pair), |fit| fit.likelihood)
    }

    /// Fits `fit` again to a larger sample of the same table.
    pub fn refit(&self, fit: &Fit, k: usize, rows: &Rows) -> Fit {
        Fit::new(rows, &fit.mixture.labels(rows), k, COVARIANCE_PRIOR, 5)
    }

    fn cut_dendrogram(&self, k: usize) -> Vec<u32> {
        cut_dendrogram(&self.dendrogram, self.rows.count(), k)
    }

    fn fit_best_start(&self, k: usize, starts: &[usize], steps: usize) -> Fit {
        let from = |(attempt, &starts): (usize, &usize)| {
            let seed = self.options.seed.derive(format_args!("groups/{attempt}"));
            k_means(&self.points, k, limit_repeats(starts, k), seed).labels
        };
        let starts = &starts[..limit_repeats(starts.len(), k)];
        let mut partitions: Vec<Vec<u32>> = starts.par_iter().enumerate().map(from).collect();
        partitions.push(self.cut_dendrogram(k));
        let steps = if self.options.uses(Step::Mixture) {
            steps
        } else {
            1
        };
        if !self.options.uses(Step::Mixture) || k == 1 {
            partitions.truncate(1);
        }
        let fit = |start: &Vec<u32>| Fit::new(self.rows, start, k, COVARIANCE_PRIOR, steps);
        let fits: Vec<Fit> = partitions.par_iter().map(fit).collect();
        // A singleton cluster for an outlier has a high likelihood but is not useful.
        let filled = |fit: &Fit| (fit.count_clusters_with(1), fit.count_clusters_with(2));
        let max_count = fits.iter().map(filled).max();
        let full = fits
            .into_iter()
            .filter(|fit| Some(filled(fit)) == max_count);
        find_first_max(full, |fit| fit.likelihood).expect("there is a start")
    }

    /// Returns the increase in the sum of squares at each merge of the dendrogram.
    fn compute_merge_costs(&self) -> Vec<f64> {
        let sets = UnionFind::new(self.rows.count());
        let (mut centres, mut sizes) = (self.points.clone(), vec![1.0; self.rows.count()]);
        let apply_merge = |merge: &Merge| {
            let [target, source] = merge.map(|end| sets.find_root(end as u32) as usize);
            let offset: Vec<f64> = (centres.row(source).iter().zip(centres.row(target)))
                .map(|(a, b)| a - b)
                .collect();
            let fraction = sizes[source] / (sizes[source] + sizes[target]);
            let cost = sizes[target] * fraction * dot(&offset, &offset);
            add_scaled(centres.row_mut(target), fraction, &offset);
            sizes[target] += sizes[source];
            sets.attach_root(source as u32, target as u32);
            cost
        };
        self.dendrogram.iter().map(apply_merge).collect()
    }

    /// Returns the numbers of clusters to try, in ascending order.
    fn list_candidates(&self, compute_silhouette: impl Fn(&[u32]) -> f64) -> Vec<usize> {
        let count = self.rows.count();
        let max_exhaustive = count
            .isqrt()
            .max((count / 2).min(8))
            .clamp(2, MAX_EXHAUSTIVE_CLUSTERS);
        let costs = self.compute_merge_costs();
        // The cost of the merge that leaves k − 1 clusters.
        let get_cost = |k: usize| costs[count - k];
        let distinct_count = 1 + costs.iter().filter(|&&cost| cost > 1e-12).count();
        let mut larger: Vec<usize> =
            (max_exhaustive + 1..=distinct_count / MIN_MEAN_CLUSTER_SIZE).collect();
        let compute_drop = |k: usize| libm::log(get_cost(k) / get_cost(k + 1));
        larger.sort_by(|&a, &b| compute_drop(b).total_cmp(&compute_drop(a)));
        larger.truncate(DENDROGRAM_CANDIDATES);
        let min_silhouette = compute_silhouette(&self.cut_dendrogram(max_exhaustive));
        larger.retain(|&k| compute_silhouette(&self.cut_dendrogram(k)) > min_silhouette);
        larger.sort_unstable();
        (2..=max_exhaustive).chain(larger).collect()
    }

    /// Replaces each of `fits`, in ascending order of k, if merging the two nearest clusters of the
    /// next leads to a likelier one. A poor local optimum would otherwise pass for an elbow.
    fn improve_by_merges(&self, fits: &mut [Fit]) {
        if !self.options.uses(Step::Mixture) {
            return;
        }
        let improve = |pair: &[Fit]| {
            let k = pair[0].count_clusters_with(0);
            if k == 1 || pair[1].count_clusters_with(1) != k + 1 {
                return None;
            }
            let labels = renumber_labels(&pair[1].labels);
            let mut centres = Matrix::zeros(k + 1, self.points.columns());
            let mut sizes = vec![0; k + 1];
            labels.iter().for_each(|&label| sizes[label as usize] += 1);
            for (point, &label) in self.points.iter_rows().zip(&labels) {
                add_scaled(
                    centres.row_mut(label as usize),
                    1.0 / sizes[label as usize] as f64,
                    point,
                );
            }
            let merged = cluster_by_ward(&centres, &sizes, k);
            let start: Vec<u32> = labels.iter().map(|&it| merged[it as usize]).collect();
            let fit = Fit::new(
                self.rows,
                &renumber_labels(&start),
                k,
                COVARIANCE_PRIOR,
                SEARCH_STEPS,
            );
            (fit.count_clusters_with(2) == k && fit.likelihood > pair[0].likelihood).then_some(fit)
        };
        let improved: Vec<Option<Fit>> = fits.par_windows(2).map(improve).collect();
        for (fit, better) in fits.iter_mut().zip(improved) {
            if let Some(better) = better {
                *fit = better;
            }
        }
    }

    /// Whether one of `fits`, each with its k, still beats one Gaussian by `cluster_cost` per
    /// cluster after every number is transformed to normal scores, which removes skew.
    fn exceeds_gaussian_copula<'f>(
        &self,
        mut fits: impl Iterator<Item = (&'f Fit, &'f usize)>,
        cluster_cost: f64,
    ) -> bool {
        let (rows, count) = (self.rows.to_normal_scores(), self.rows.count());
        let compute_objective = |start: &[u32], k: usize| {
            Fit::new(&rows, start, k, COVARIANCE_PRIOR, SEARCH_STEPS).likelihood
                - k as f64 * cluster_cost
        };
        let threshold = compute_objective(&vec![0; count], 1) + compute_min_gain(count);
        fits.any(|(fit, &k)| compute_objective(&fit.labels, k) > threshold)
    }

    /// Scores each number of groups by its silhouette, by the likelihood that it gains, and by how
    /// sharply the likelihood bends there.
    pub fn choose(&self) -> Result<Choice, MethodError> {
        let count = self.rows.count();
        let distances = Dense::from_distance(&Minkowski::new(&self.points, Norm::L2))?;
        let compute_silhouette = |labels: &[u32]| {
            let labels: Vec<Option<u32>> = labels.iter().copied().map(Some).collect();
            mean_silhouette(&distances, &labels).unwrap_or(0.0)
        };
        let candidates = self.list_candidates(compute_silhouette);
        let list_neighbours = |&k: &usize| k - 1..=(k + LOOKAHEAD).min(count / 2).max(k + 1);
        let mut sizes: Vec<usize> = candidates.iter().flat_map(list_neighbours).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let fit_mixture = |&k: &usize| self.fit_best_start(k, SEARCH_STARTS, SEARCH_STEPS);
        let mut fits: Vec<Fit> = sizes.par_iter().map(fit_mixture).collect();
        self.improve_by_merges(&mut fits);
        // The running maximum of the log likelihood gained over one cluster, for each k.
        let mut max_gain = 0.0_f64;
        let mut curve = Vec::new();
        for (&k, fit) in sizes.iter().zip(&fits) {
            max_gain = max_gain.max(fit.likelihood - fits[0].likelihood);
            curve.push((k as f64, max_gain));
        }

        let numbers = self.rows.numbers.columns();
        let parameters = (1 + numbers + self.rows.levels() - self.rows.categories.len()) as f64;
        let cost = 0.5
            * (parameters * libm::log(count as f64) + count_covariance_parameters(numbers) as f64);
        let min_gain = compute_min_gain(count);
        let chance_gain =
            parameters + CHANCE_GAIN_PER_COVARIANCE * count_covariance_parameters(numbers) as f64;
        let (mut scores, mut silhouettes, mut max_excess) = (Vec::new(), Vec::new(), 0.0_f64);
        for index in (0..sizes.len()).filter(|&index| candidates.contains(&sizes[index])) {
            let (k, gain) = curve[index];
            max_excess = max_excess.max(gain - (k - 1.0) * cost - min_gain);
            // The likelihood of a few rows keeps rising by chance.
            let gain_per_row = match count < MIN_ROWS_FOR_TESTS {
                true => 1.0,
                false => {
                    (gain - (k - 1.0) * chance_gain).max(MIN_RETAINED_GAIN * gain + 1.0)
                        / count as f64
                }
            };
            let factor = match self.options.uses(Step::Likelihood) {
                true => {
                    gain_per_row.sqrt()
                        * libm::pow(
                            compute_elbow_ratio(&curve, index, parameters),
                            ELBOW_EXPONENT,
                        )
                }
                false => 1.0,
            };
            let silhouette = compute_silhouette(&fits[index].labels);
            silhouettes.push(silhouette);
            scores.push((k, silhouette * factor));
        }
        let best = find_first_max(0..scores.len(), |&index| scores[index].1).unwrap_or(0);
        Ok(Choice {
            k: candidates[best],
            silhouette: silhouettes[best],
            exceeds_single_gaussian: max_excess > 0.0 && {
                let is_tested = |it: &(&Fit, &usize)| [2, 3, candidates[best]].contains(it.1);
                self.exceeds_gaussian_copula(fits.iter().zip(&sizes).filter(is_tested), cost)
            },
            exceeds_uniform: max_excess > UNIFORM_GAIN * (count * numbers.min(2)) as f64,
            scores,
        })
    }
}

/// Returns the [`MIN_LIKELIHOOD_GAIN`] for `row_count` rows.
fn compute_min_gain(row_count: usize) -> f64 {
    MIN_LIKELIHOOD_GAIN.0 + MIN_LIKELIHOOD_GAIN.1 * row_count as f64
}

/// Returns the minimum slope of the increasing `curve` up to `index`, divided by its maximum slope
/// from there on. `floor`, the slope expected by chance, is added to both.
pub fn compute_elbow_ratio(curve: &[(f64, f64)], index: usize, floor: f64) -> f64 {
    let slope = |(x, y): &(f64, f64)| (y - curve[index].1) / (x - curve[index].0);
    let before = curve[..index]
        .iter()
        .map(slope)
        .fold(f64::INFINITY, f64::min);
    let after = curve[index + 1..].iter().map(slope).fold(0.0, f64::max);
    (before + floor) / (after + floor)
}
