//! Adjusted mutual information (Vinh, Epps and Bailey, 2010).

use super::block_sizes::BlockSizes;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

/// A hypergeometric probability below this fraction of the mode's does not affect an `f64` sum.
const MIN_RELATIVE_PROBABILITY: f64 = 1e-20;

#[derive(Default)]
pub(super) struct Ami;

impl Metric for Ami {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "ami",
        summary: "Mutual information adjusted for chance, over the mean of the two entropies",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.ami())
    }
}

#[derive(Default)]
pub(super) struct AmiMax;

impl Metric for AmiMax {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "ami_max",
        summary: "Mutual information adjusted for chance, over the larger entropy, as in most papers before 2019",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.ami_max())
    }
}

impl Contingency {
    /// Adjusted mutual information, normalised by the mean of the two entropies.
    pub fn ami(&self) -> Option<f64> {
        Some(compute_ami(&self.compute_block_sizes()?, f64::midpoint))
    }

    /// Adjusted mutual information, normalised by the larger entropy.
    pub fn ami_max(&self) -> Option<f64> {
        Some(compute_ami(&self.compute_block_sizes()?, f64::max))
    }
}

fn compute_ami(sizes: &BlockSizes, combine_entropies: fn(f64, f64) -> f64) -> f64 {
    let pairs = sizes.count_pairs();
    if pairs.same_both == pairs.same_cluster && pairs.same_both == pairs.same_class {
        return 1.0;
    }
    // With one block or only singletons, every permutation has the same mutual information.
    let is_trivial = |pair_count| pair_count == 0 || pair_count == pairs.total;
    if is_trivial(pairs.same_cluster) || is_trivial(pairs.same_class) {
        return 0.0;
    }
    let (entropies, expected) = (
        sizes.compute_entropies(),
        compute_expected_information(sizes),
    );
    (entropies.mutual_information - expected)
        / (combine_entropies(entropies.clusters, entropies.classes) - expected)
}

/// Returns the mean mutual information over all permutations of the rows.
///
/// A term depends only on the two block sizes, and n rows have fewer than √(2n) distinct sizes, so
/// the time does not grow with the number of blocks.
fn compute_expected_information(sizes: &BlockSizes) -> f64 {
    let count_distinct_sizes = |blocks: &[i64]| {
        let (blocks, singleton_count) = sizes.split_singletons(blocks);
        let runs = blocks
            .chunk_by(i64::eq)
            .map(|run| (run[0], run.len() as i64));
        Vec::from_iter(runs.chain([(1, singleton_count)]))
    };
    let class_sizes = count_distinct_sizes(&sizes.classes);
    let mut total = 0.0;
    for (cluster_size, cluster_count) in count_distinct_sizes(&sizes.clusters) {
        for &(class_size, class_count) in &class_sizes {
            total += (cluster_count * class_count) as f64
                * compute_expected_term(cluster_size, class_size, sizes.row_count);
        }
    }
    total
}

/// Returns the expected contribution of one cluster and one class, whose overlap is hypergeometric.
///
/// The probabilities follow from their ratios, outward from the mode. This avoids the cancellation
/// of log-factorials, and stops after about twenty standard deviations.
fn compute_expected_term(cluster_size: i64, class_size: i64, row_count: i64) -> f64 {
    let mode = ((cluster_size + 1) * (class_size + 1) / (row_count + 2)) as f64;
    let [a, b, n] = [cluster_size, class_size, row_count].map(|size| size as f64);
    // P(overlap + 1) / P(overlap), which is 0 at the upper end of the support and infinite just
    // below its lower end.
    let compute_odds = |overlap: f64| {
        (a - overlap) * (b - overlap) / ((overlap + 1.0) * (n - a - b + overlap + 1.0))
    };
    let step_up = |&(overlap, weight): &(f64, f64)| (overlap + 1.0, weight * compute_odds(overlap));
    let step_down =
        |&(overlap, weight): &(f64, f64)| (overlap - 1.0, weight / compute_odds(overlap - 1.0));
    let is_significant = |&(_, weight): &(f64, f64)| weight > MIN_RELATIVE_PROBABILITY;
    let upper = std::iter::successors(Some((mode, 1.0)), |it| Some(step_up(it)));
    let lower = std::iter::successors(Some(step_down(&(mode, 1.0))), |it| Some(step_down(it)));

    let (mut total, mut total_weight) = (0.0, 0.0);
    for (overlap, weight) in upper
        .take_while(is_significant)
        .chain(lower.take_while(is_significant))
    {
        total_weight += weight;
        if overlap > 0.0 {
            total += weight * overlap / n * libm::log(n * overlap / (a * b));
        }
    }
    total / total_weight
}
