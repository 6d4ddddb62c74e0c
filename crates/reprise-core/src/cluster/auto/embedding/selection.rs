//! Chooses the number of clusters, and the partition into that many.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::hierarchy::{
    Linkage, Merge, MicroClusters, absorb_smallest_clusters, count_clusters, cut_hierarchy,
};
use super::quality::{compute_modularity, compute_silhouette};
use crate::cluster::auto::find_first_max;
use crate::cluster::hdbscan::Hdbscan;
use crate::cluster::k_means::k_means;
use crate::cluster::{Clusterer, DistanceKind, Input};
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed, memory};
use crate::partition::renumber_labels;
use crate::table::Table;

/// The initial number of micro-clusters, which grows up to a maximum until there are enough for k.
const MICRO_CLUSTER_COUNT: usize = 300;
const MAX_MICRO_CLUSTER_COUNT: usize = 2_400;
const MIN_MICRO_CLUSTERS_PER_CLUSTER: usize = 3;
/// A given k needs this many rows per cluster, unless each row can be a micro-cluster.
const MIN_ROWS_PER_CLUSTER: usize = 4;

/// The coefficients of [`Segmentation::score_partition`].
const DATA_SILHOUETTE_WEIGHT: f64 = 2.5;
const MODULARITY_WEIGHT: f64 = 0.15;
const LOG_K_PENALTY: f64 = 0.025;
/// The reported score falls by a factor of e for this difference from the best score.
const SCORE_SCALE: f64 = 0.1;
/// The first scan over k takes steps of 1 + k / this.
const K_STEP_DIVISOR: usize = 25;

const HDBSCAN_CLUSTER_SIZE: u32 = 15;
/// The minimum addition to the score of HDBSCAN's partition, which makes it win near-ties.
const MIN_HDBSCAN_BONUS: f64 = 0.02;
/// Above this silhouette in the layout, HDBSCAN's clusters are fully separate, and the excess is
/// their bonus.
const SEPARATION_SILHOUETTE: f64 = 0.85;

/// The weight of the silhouette in the layout, relative to that in the data, once k is fixed.
const LAYOUT_WEIGHT_AT_FIXED_K: f64 = 0.25;
/// The multiple of k at which the hierarchy is cut before the surplus clusters are absorbed.
const OVERSEGMENTATION: f64 = 1.35;
/// The addition to the score of that partition, which makes it win near-ties.
const ABSORPTION_BONUS: f64 = 0.03;

/// The points to partition.
pub struct Sample<'a> {
    /// The UMAP coordinates.
    pub layout: &'a Matrix,
    /// The coordinates before UMAP.
    pub data: &'a Matrix,
    /// The weighted, directed edges of the neighbour graph.
    pub edges: &'a [(u32, u32, f32)],
}

/// A partition whose number of clusters was chosen.
pub struct Selection {
    pub labels: Vec<u32>,
    /// The best silhouette in the layout among the partitions that were considered.
    pub silhouette: f64,
    /// The score of each number of clusters that was considered; the best is 1.
    pub scores: Vec<(f64, f64)>,
}

/// Returns whether [`Sample::partition_into`] accepts `k` for `row_count` points.
pub fn supports_k(row_count: usize, k: usize) -> bool {
    k < row_count && (row_count <= MICRO_CLUSTER_COUNT || k <= row_count / MIN_ROWS_PER_CLUSTER)
}

impl Sample<'_> {
    /// Returns the labels of a partition into at most `k` clusters.
    pub fn partition_into(&self, k: usize, seed: Seed) -> Result<Vec<u32>, MethodError> {
        let count = MICRO_CLUSTER_COUNT.max(MIN_MICRO_CLUSTERS_PER_CLUSTER * k);
        let segmentation = Segmentation::new(self, count, seed)?;
        Ok(segmentation.label_points(&segmentation.find_best_cut(k)))
    }

    /// Scores each level of Ward's hierarchy and HDBSCAN's partition, and returns the best.
    ///
    /// Ward's levels suit clusters that touch, and HDBSCAN suits separate ones of unequal sizes.
    pub fn select_partition(&self, seed: Seed) -> Result<Selection, MethodError> {
        let input = Input::from_table(Table::from_matrix(self.layout), DistanceKind::Euclidean);
        let hdbscan = Hdbscan {
            min_cluster_size: HDBSCAN_CLUSTER_SIZE,
            ..Hdbscan::default()
        };
        let dense_labels = hdbscan.fit(&input, seed)?.labels;
        let max_count = MAX_MICRO_CLUSTER_COUNT.min(self.layout.rows());
        let mut count = MICRO_CLUSTER_COUNT;
        loop {
            let selection = Segmentation::new(self, count, seed)?.select(&dense_labels);
            let required_count = MIN_MICRO_CLUSTERS_PER_CLUSTER * count_clusters(&selection.labels);
            if count >= max_count.min(required_count) {
                return Ok(selection);
            }
            count = max_count.min(4 * count);
        }
    }
}

/// The micro-clusters of the sample. Matrices have an entry for each two of them.
struct Segmentation {
    /// The micro-cluster of each point.
    labels: Vec<u32>,
    in_layout: MicroClusters,
    ward_merges: Vec<Merge>,
    /// The root-mean-square distance in the layout.
    layout_distances: Matrix,
    /// The mean squared distance in the data.
    data_distances: Matrix,
    /// The total edge weight.
    links: Matrix,
}

#[derive(Clone, Copy)]
struct Score {
    value: f64,
    layout_silhouette: f64,
}

impl Segmentation {
    /// Divides the layout of `sample` into at most `count` micro-clusters.
    fn new(sample: &Sample, count: usize, seed: Seed) -> Result<Self, MethodError> {
        memory::require::<[f64; 6]>(count, count, "the distances between micro-clusters")?;
        let labels = match sample.layout.rows() <= count {
            true => (0..sample.layout.rows() as u32).collect(),
            false => renumber_labels(&k_means(sample.layout, count, 1, seed).labels),
        };
        let count = count_clusters(&labels);
        let mut links = Matrix::zeros(count, count);
        for &(from, to, weight) in sample.edges {
            let [a, b] = [from, to].map(|point| labels[point as usize] as usize);
            links[(a, b)] += f64::from(weight);
            links[(b, a)] += f64::from(weight);
        }
        let in_layout = MicroClusters::new(sample.layout, &labels, count);
        let (ward_merges, data_distances) = rayon::join(
            || in_layout.build_hierarchy(Linkage::Ward),
            || MicroClusters::new(sample.data, &labels, count).compute_dissimilarities(|x| x),
        );
        Ok(Self {
            layout_distances: in_layout.compute_dissimilarities(f64::sqrt),
            labels,
            in_layout,
            ward_merges,
            data_distances,
            links,
        })
    }

    /// Returns the silhouettes of `clusters` in the layout and in the data.
    fn compute_silhouettes(&self, clusters: &[u32]) -> [f64; 2] {
        [&self.layout_distances, &self.data_distances]
            .map(|distances| compute_silhouette(distances, &self.in_layout.sizes, clusters))
    }

    /// Scores `clusters` for comparison across k.
    ///
    /// The silhouette in the data is squared: a small one rises with k even in a continuum, and so
    /// says little. Modularity penalises a split of a few outlying points from the rest.
    fn score_partition(&self, clusters: &[u32]) -> Score {
        let [layout_silhouette, data_silhouette] = self.compute_silhouettes(clusters);
        let value = layout_silhouette
            + DATA_SILHOUETTE_WEIGHT * data_silhouette.max(0.0).powi(2)
            + MODULARITY_WEIGHT * compute_modularity(&self.links, clusters)
            - LOG_K_PENALTY * libm::log(count_clusters(clusters) as f64);
        Score {
            value,
            layout_silhouette,
        }
    }

    /// Scores Ward's hierarchy at geometrically spaced k, and then at every k around the best.
    fn score_levels(&self) -> BTreeMap<usize, Score> {
        let max_k = (self.in_layout.sizes.len() / 2).max(2);
        let score_level = |k: usize| {
            (
                k,
                self.score_partition(&cut_hierarchy(&self.ward_merges, k)),
            )
        };
        let levels = std::iter::successors(Some(2), |k| Some(k + 1 + k / K_STEP_DIVISOR));
        let levels = Vec::from_iter(levels.take_while(|&k| k <= max_k));
        let mut scores: BTreeMap<_, _> = levels.into_par_iter().map(score_level).collect();
        let best_k = find_best_k(&scores);
        let radius = best_k / K_STEP_DIVISOR;
        let levels = best_k - radius..max_k.min(best_k + radius) + 1;
        scores.par_extend(levels.into_par_iter().map(score_level));
        scores
    }

    /// Chooses between Ward's levels and the partition `dense_labels` of the points.
    fn select(&self, dense_labels: &[Option<u32>]) -> Selection {
        let mut scores = self.score_levels();
        let mut dense_clusters = None;
        if let Some(clusters) = self.transfer_labels(dense_labels) {
            let (k, mut score) = (count_clusters(&clusters), self.score_partition(&clusters));
            score.value += MIN_HDBSCAN_BONUS.max(score.layout_silhouette - SEPARATION_SILHOUETTE);
            if scores.get(&k).is_none_or(|level| score.value > level.value) {
                scores.insert(k, score);
                dense_clusters = Some(clusters);
            }
        }
        let k = find_best_k(&scores);
        let clusters = dense_clusters.filter(|clusters| count_clusters(clusters) == k);
        let normalise = |score: &Score| libm::exp((score.value - scores[&k].value) / SCORE_SCALE);
        let silhouettes = scores.values().map(|score| score.layout_silhouette);
        Selection {
            labels: self.label_points(&clusters.unwrap_or_else(|| self.find_best_cut(k))),
            silhouette: silhouettes.fold(0.0, f64::max),
            scores: Vec::from_iter(scores.iter().map(|(&k, x)| (k as f64, normalise(x)))),
        }
    }

    /// Gives each micro-cluster the most frequent of its `point_labels`, or that of the nearest
    /// micro-cluster if all its points are noise. Returns `None` for fewer than two clusters.
    fn transfer_labels(&self, point_labels: &[Option<u32>]) -> Option<Vec<u32>> {
        let label_count = *point_labels.iter().flatten().max()? as usize + 1;
        let mut votes = Matrix::zeros(self.in_layout.sizes.len(), label_count);
        for (&group, label) in self.labels.iter().zip(point_labels) {
            if let &Some(label) = label {
                votes[(group as usize, label as usize)] += 1.0;
            }
        }
        let find_majority = |votes: &[f64]| {
            let (label, &count) = find_first_max((0..).zip(votes), |vote| *vote.1)?;
            (count > 0.0).then_some(label)
        };
        let majorities: Vec<Option<u32>> = votes.iter_rows().map(find_majority).collect();
        let find_nearest_label = |distances: &[f64]| {
            let labelled = majorities.iter().zip(distances).filter(|x| x.0.is_some());
            *find_first_max(labelled, |x| -x.1)?.0
        };
        let distances = self.in_layout.squared_distances.iter_rows();
        let clusters: Vec<u32> = distances.map(find_nearest_label).collect::<Option<_>>()?;
        Some(renumber_labels(&clusters)).filter(|clusters| count_clusters(clusters) > 1)
    }

    /// Returns the best of three partitions of the micro-clusters into `k` clusters.
    ///
    /// A cut of either hierarchy may spend clusters on small, isolated variants of a class and merge
    /// large classes instead. So the third candidate is a finer cut whose smallest clusters are
    /// absorbed.
    fn find_best_cut(&self, k: usize) -> Vec<u32> {
        let other_merges = self.in_layout.build_hierarchy(Linkage::Intermediate);
        let cuts = [&self.ward_merges, &other_merges].map(|merges| (cut_hierarchy(merges, k), 0.0));
        let fine_k = ((OVERSEGMENTATION * k as f64) as usize).max(k + 1);
        let fine_cut = cut_hierarchy(&self.ward_merges, fine_k);
        let absorbed = absorb_smallest_clusters(&self.links, &fine_cut, k);
        let candidates = (cuts.into_iter()).chain(absorbed.map(|cut| (cut, ABSORPTION_BONUS)));
        let score_candidate = |(clusters, bonus): (Vec<u32>, f64)| {
            let [in_layout, in_data] = self.compute_silhouettes(&clusters);
            (
                clusters,
                in_data + LAYOUT_WEIGHT_AT_FIXED_K * in_layout + bonus,
            )
        };
        let best = find_first_max(candidates.map(score_candidate), |candidate| candidate.1);
        best.expect("there are two cuts").0
    }

    /// Converts the `clusters` of the micro-clusters to labels of the points.
    fn label_points(&self, clusters: &[u32]) -> Vec<u32> {
        Vec::from_iter(self.labels.iter().map(|&group| clusters[group as usize]))
    }
}

fn find_best_k(scores: &BTreeMap<usize, Score>) -> usize {
    let best = find_first_max(scores, |(_, score)| score.value);
    *best.expect("k = 2 is always scored").0
}
