//! Clusters of any shape among points of few dimensions.
//!
//! Small basins of density are merged in order of their separation (`hierarchy`, `regions`), and k
//! is where the separation drops most. A Gaussian mixture is preferred where it fits as well, since
//! it resolves overlapping clusters and has smoother borders. Wide gaps (`gaps`) overrule
//! both.

mod density;
mod gaps;
mod graph;
mod hierarchy;
mod regions;
mod valley;

use rayon::prelude::*;

use self::gaps::Components;
use self::graph::{Graph, MIN_NEIGHBOURS, whiten_neighbourhoods};
use self::hierarchy::Hierarchy;
use self::regions::{DensityGraph, Regions};
use super::attributes::Rows;
use super::gaussian::count_covariance_parameters;
use super::groups::compute_elbow_ratio;
use super::mixture::{CovariancePrior, Fit};
use super::{Options, Step, find_first_max, limit_repeats};
use crate::cluster::k_means::k_means;
use crate::matrix::Matrix;
use crate::partition::renumber_labels;

/// The minimum number of points for a density estimate.
pub const MIN_POINTS: usize = 2 * MIN_NEIGHBOURS;

/// The maximum number of columns in which density is estimated reliably.
pub const MAX_DENSITY_COLUMNS: usize = 3;

/// The number of times that neighbourhoods are whitened.
const WHITENING_ROUNDS: usize = 4;

/// The separation that few unimodal samples of n points exceed: its intercept, its slope in ln n,
/// and its slope in the inverse of the dimension, from simulation.
const NULL_SEPARATION: (f64, f64, f64) = (-0.55, 1.05, 2.1);

/// The confidence in a split is a logistic function of its separation. These are the intercept and
/// the slope in ln n of its midpoint, and its steepness, fitted to generated and public scenes.
const CONFIDENCE_MIDPOINT: (f64, f64) = (4.3, 0.45);
const CONFIDENCE_SLOPE: f64 = 0.6;

/// The drop in confidence after k clusters is multiplied by this power of k.
const RANK_EXPONENT: f64 = 0.4;

/// A mixture replaces the hierarchy's clusters if its deficit is below this, or if its separation
/// exceeds theirs.
const MAX_GAUSSIAN_DEFICIT: f64 = 0.1;

/// Curved clusters are separated this much more than by chance, and a mixture's no more.
const CURVED_MARGIN: f64 = 2.0;

/// A mixture decides k if the slope of its likelihood falls by this ratio there, and its deficit is
/// below [`MAX_ELBOW_DEFICIT`].
const MIN_ELBOW_RATIO: f64 = 2.0;
const MAX_ELBOW_DEFICIT: f64 = 0.25;

/// One skewed cloud gives ratios up to this, so a lower one needs a significant split too.
const MAX_SKEW_ELBOW_RATIO: f64 = 5.0;

/// How far that mixture's separation may fall below the threshold. A mixture that cuts one skewed
/// cloud falls further, unless there is only one column.
const ELBOW_TOLERANCE: f64 = 1.7;

/// The maximum number of Gaussians, and of points, in the search for an elbow of the likelihood.
const MAX_SEARCH_CLUSTERS: usize = 12;
const MAX_SEARCH_POINTS: usize = 1500;

const COVARIANCE_PRIOR: CovariancePrior = CovariancePrior {
    pooled: 0.0,
    ridge: 1e-4,
};

/// The hierarchy of a point set.
pub struct Shapes {
    source: DensityGraph,
    hierarchy: Hierarchy,
    components: Option<Components>,
    options: Options,
}

/// A partition of the points.
pub struct Split {
    pub labels: Vec<u32>,
    /// The score of each number of clusters, if one had to be chosen.
    pub scores: Vec<(f64, f64)>,
}

/// The partition by a Gaussian mixture.
struct MixtureSplit {
    labels: Vec<u32>,
    /// The minimum separation of two adjacent clusters.
    separation: f64,
    /// The log likelihood per point by which it falls short of the nearest-neighbour estimate.
    deficit: f64,
}

impl Shapes {
    /// Takes at least [`MIN_POINTS`].
    pub fn new(mut points: Matrix, options: Options) -> Self {
        // In one column, wide gaps arise by chance.
        let components = match points.columns() > 1 && options.uses(Step::Gaps) {
            true => Components::find(&points, options.k),
            false => None,
        };
        if (2..=MAX_DENSITY_COLUMNS).contains(&points.columns()) {
            (0..WHITENING_ROUNDS).for_each(|_| whiten_neighbourhoods(&mut points));
        }
        let source = DensityGraph::new(Graph::new(points), options);
        Self {
            hierarchy: Hierarchy::new(&source),
            source,
            components,
            options,
        }
    }

    /// Returns the clusters, or `None` if k is not given and no separation is `margin` above chance.
    pub fn find_clusters(&self, margin: f64) -> Option<Split> {
        let split = self.find_separated_clusters(margin);
        self.find_missed_components(split.as_ref()).or(split)
    }

    /// Returns the components between wide gaps, unless `split` already follows those gaps.
    fn find_missed_components(&self, split: Option<&Split>) -> Option<Split> {
        let components = self.components.as_ref()?;
        let is_followed = split.is_some_and(|it| components.contain_clusters(&it.labels));
        (!is_followed).then(|| Split {
            labels: components.labels.clone(),
            scores: Vec::new(),
        })
    }

    fn find_separated_clusters(&self, margin: f64) -> Option<Split> {
        let threshold = self.compute_null_separation() + margin;
        if self.options.k.is_none()
            && let Some(split) = self.find_gaussian_clusters(threshold)
        {
            return Some(split);
        }
        let (k, scores) = self.choose_k(threshold)?;
        let labels = match self.fit_mixture(k) {
            Some(mixture)
                if mixture.deficit < MAX_GAUSSIAN_DEFICIT
                    || mixture.separation > self.hierarchy.get_separation(k) =>
            {
                mixture.labels
            }
            _ => self.hierarchy.cut(k),
        };
        Some(Split { labels, scores })
    }

    /// Returns the clusters only if they are separated beyond chance and a Gaussian mixture cannot
    /// follow their borders.
    pub fn find_curved_clusters(&self) -> Option<Split> {
        let split = self.find_curved_regions();
        let are_curved = |components: &Components| {
            // If the hierarchy follows the gaps, it has already been compared with a mixture.
            let k = self.choose_k(0.0).map_or(components.k, |choice| choice.0);
            let is_missed = |labels: &[u32]| !components.contain_clusters(labels);
            is_missed(&self.hierarchy.cut(k.max(components.k)))
                && (self.fit_mixture(components.k)).is_none_or(|it| is_missed(&it.labels))
        };
        match self.components.as_ref().is_some_and(are_curved) {
            true => self.find_missed_components(split.as_ref()).or(split),
            false => split,
        }
    }

    fn find_curved_regions(&self) -> Option<Split> {
        let threshold = self.compute_null_separation();
        let (k, scores) = self.choose_k(threshold)?;
        let separation = self.hierarchy.get_separation(k);
        let is_curved = |mixture: MixtureSplit| mixture.separation < threshold;
        (separation > threshold + CURVED_MARGIN && self.fit_mixture(k).is_none_or(is_curved)).then(
            || Split {
                labels: self.hierarchy.cut(k),
                scores,
            },
        )
    }

    /// Whether the hierarchy's k clusters, or its first two if k is not given, are separated beyond
    /// chance.
    pub fn is_significant(&self) -> bool {
        let separation = self.hierarchy.get_separation(self.options.k.unwrap_or(2));
        separation > self.compute_null_separation()
    }

    /// Returns the separation that few unimodal samples of this size exceed.
    fn compute_null_separation(&self) -> f64 {
        let graph = &self.source.graph;
        NULL_SEPARATION.0
            + NULL_SEPARATION.1 * libm::log(graph.count() as f64)
            + NULL_SEPARATION.2 / graph.dimension.max(1.0)
    }

    /// Returns the given k, or the one after which the separation drops most, with the scores.
    /// Returns `None` if k is not given and no separation exceeds `threshold`.
    fn choose_k(&self, threshold: f64) -> Option<(usize, Vec<(f64, f64)>)> {
        if let Some(k) = self.options.k {
            return Some((k, Vec::new()));
        }
        let graph = &self.source.graph;
        // Chance gaps separate more in one column, as they do for the null separation.
        let midpoint = CONFIDENCE_MIDPOINT.0
            + CONFIDENCE_MIDPOINT.1 * libm::log(graph.count() as f64)
            + NULL_SEPARATION.2 / 2.0 * f64::from(graph.points.columns() == 1);
        let compute_confidence = |k| {
            1.0 / (1.0
                + libm::exp(CONFIDENCE_SLOPE * (midpoint - self.hierarchy.get_separation(k))))
        };
        // Separations lie closer together at higher ranks, so the same drop is stronger evidence.
        let compute_score = |k: usize| {
            let drop = compute_confidence(k) - compute_confidence(k + 1);
            (k as f64, drop * libm::pow(k as f64, RANK_EXPONENT))
        };
        let candidates = 2..=self.hierarchy.count_basins();
        let mut scores: Vec<(f64, f64)> = candidates.map(compute_score).collect();
        let k = find_first_max(&scores, |score| score.1)?.0 as usize;
        scores.truncate(k + MAX_SEARCH_CLUSTERS);
        (self.hierarchy.get_separation(2) > threshold).then_some((k, scores))
    }

    /// Returns the clusters of the mixture at which the likelihood has a sharp elbow, if it
    /// describes the points well and no border is far below the separation `threshold`.
    fn find_gaussian_clusters(&self, threshold: f64) -> Option<Split> {
        let points = &self.source.graph.points;
        let is_separated = |k| self.hierarchy.get_separation(k) > threshold;
        if points.columns() == 1 && !is_separated(2)
            || is_separated(MAX_SEARCH_CLUSTERS)
            || !self.options.uses(Step::Likelihood)
        {
            return None;
        }
        let stride = points.rows().div_ceil(MAX_SEARCH_POINTS);
        let sample: Vec<usize> = (0..points.rows()).step_by(stride).collect();
        let separated_count = 1 + (2..).take_while(|&k| is_separated(k)).count();
        let max_k = (separated_count + 3).max(8).min(sample.len() / 5);
        let fit_size = |k: usize| (k as f64, self.fit_gaussians(&sample, k, 3).likelihood);
        let mut curve: Vec<(f64, f64)> = (1..=max_k).into_par_iter().map(fit_size).collect();
        for index in 1..curve.len() {
            curve[index].1 = curve[index].1.max(curve[index - 1].1);
        }
        let parameters = count_parameters(points.columns());
        let min_gain = parameters / 2.0 * libm::log(sample.len() as f64);
        let scores: Vec<(f64, f64)> = (1..max_k - 2)
            .filter(|&index| curve[index].1 - curve[index - 1].1 > min_gain)
            .map(|index| {
                (
                    curve[index].0,
                    compute_elbow_ratio(&curve, index, parameters),
                )
            })
            .collect();
        let &(k, elbow) = find_first_max(&scores, |score| score.1)?;
        if elbow < MIN_ELBOW_RATIO || elbow < MAX_SKEW_ELBOW_RATIO && !is_separated(2) {
            return None;
        }
        let mixture = self.fit_mixture(k as usize)?;
        // In one column every cluster is an interval, which a Gaussian can delimit.
        let is_adequate = points.columns() == 1 || mixture.deficit < MAX_ELBOW_DEFICIT;
        (is_adequate && mixture.separation > threshold - ELBOW_TOLERANCE).then_some(Split {
            labels: mixture.labels,
            scores,
        })
    }

    /// Fits `k` Gaussians to all points. Returns `None` in the ablation without mixtures.
    fn fit_mixture(&self, k: usize) -> Option<MixtureSplit> {
        if !self.options.uses(Step::Mixture) {
            return None;
        }
        let graph = &self.source.graph;
        let fit = self.fit_gaussians(&Vec::from_iter(0..graph.count()), k, 10);
        let labels = renumber_labels(&fit.labels);
        let separations = Regions::new(&self.source, &labels).list_separations();
        let separation = separations.iter().map(|it| it.1).reduce(f64::min);
        // Each parameter adds a half to the likelihood of the points that it was fitted to.
        let optimism = k as f64 * count_parameters(graph.points.columns()) / 2.0;
        let mean_log_density = (fit.likelihood - optimism) / graph.count() as f64;
        Some(MixtureSplit {
            labels,
            separation: separation.unwrap_or(0.0),
            deficit: graph.estimate_mean_log_density() - mean_log_density,
        })
    }

    /// Returns the likelier of the mixtures of `k` Gaussians on the points of `sample` that start
    /// from the hierarchy and from the best of `restarts` runs of k-means.
    fn fit_gaussians(&self, sample: &[usize], k: usize, restarts: usize) -> Fit {
        let rows = Rows::from_numbers(self.source.graph.points.select_rows(sample));
        let seed = self.options.seed.derive("shapes");
        let cut = self.hierarchy.cut(k);
        let starts = [
            k_means(&rows.numbers, k, limit_repeats(restarts, k), seed).labels,
            sample.iter().map(|&point| cut[point]).collect(),
        ];
        let fit_start = |start: &Vec<u32>| Fit::new(&rows, start, k, COVARIANCE_PRIOR, 20);
        let fits: Vec<Fit> = starts.par_iter().map(fit_start).collect();
        find_first_max(fits, |fit| fit.likelihood).expect("there is a start")
    }
}

/// Returns the number of parameters of one weighted Gaussian in `width` columns.
fn count_parameters(width: usize) -> f64 {
    (1 + width + count_covariance_parameters(width)) as f64
}
