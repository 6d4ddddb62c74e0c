//! Genie: single linkage that must merge a smallest cluster whenever the Gini index of the cluster
//! sizes exceeds a threshold.
//!
//! It processes the edges of the minimum spanning tree, in O(n) memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::linkage::{Merge, get_spanning_edges};
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::method::{Info, Method, MethodError, Seed};
use crate::partition::UnionFind;

/// The parameters of Genie.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Genie {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// Above this Gini index of the cluster sizes, a smallest cluster is merged. Lower values give
    /// more equal sizes, and 1 gives single linkage.
    #[serde(default = "default_gini_threshold")]
    #[schemars(range(min = 0, max = 1))]
    pub gini_threshold: f64,
}

fn default_gini_threshold() -> f64 {
    0.3
}

impl Method for Genie {
    const INFO: Info = Info {
        name: "genie",
        summary: "Single linkage that limits the inequality of the cluster sizes",
        source: "Gagolewski, Bartoszuk and Cena 2016",
        reconstruction: false,
    };
}

impl Clusterer for Genie {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        require_distinct_rows(input, self.k)?;
        let edges = get_spanning_edges(input)?;
        Ok(Clustering::from_renumbered_labels(
            &self.merge_edges(&edges),
        ))
    }
}

impl Genie {
    /// Merges along the spanning tree's `edges`, which are sorted by length, until `k` clusters
    /// remain. Returns each row's cluster.
    fn merge_edges(&self, edges: &[Merge]) -> Vec<u32> {
        let row_count = edges.len() + 1;
        let (sets, mut sizes) = (UnionFind::new(row_count), vec![1; row_count]);
        let mut histogram = SizeHistogram::new(row_count);
        let mut unused_edges: Vec<Option<[u32; 2]>> = edges
            .iter()
            .map(|&[a, b]| Some([a as u32, b as u32]))
            .collect();
        // No unused edge precedes `shortest_index`, and none before `forced_index` is incident to a
        // cluster of `min_size` rows. Clusters only grow, so both indices only advance.
        let (mut shortest_index, mut forced_index, mut min_size) = (0, 0, 1);
        for _ in self.k..row_count {
            if histogram.get_min_size() > min_size {
                unused_edges.retain(Option::is_some);
                (shortest_index, forced_index, min_size) = (0, 0, histogram.get_min_size());
            }
            let is_forced = histogram.compute_gini_index() > self.gini_threshold;
            let index = match is_forced {
                true => &mut forced_index,
                false => &mut shortest_index,
            };
            let roots = loop {
                if let Some([a, b]) = unused_edges[*index] {
                    let roots = [sets.find_root(a), sets.find_root(b)];
                    if !is_forced || roots.iter().any(|&root| sizes[root as usize] == min_size) {
                        break roots;
                    }
                }
                *index += 1;
            };
            unused_edges[*index] = None;
            let [a, b] = roots.map(|root| sizes[root as usize]);
            histogram.record_merge(a, b);
            let root_index = usize::from(a < b);
            sets.attach_root(roots[1 - root_index], roots[root_index]);
            sizes[roots[root_index] as usize] = a + b;
        }
        sets.to_labels()
    }
}

/// The distribution of the cluster sizes, which has O(√n) distinct values.
struct SizeHistogram {
    /// Each size in ascending order, with its number of clusters.
    bins: Vec<(u32, u32)>,
    row_count: usize,
    cluster_count: usize,
    /// The sum of the absolute size differences over all pairs of clusters.
    difference_sum: i64,
}

impl SizeHistogram {
    /// Creates the histogram of `row_count` singletons.
    fn new(row_count: usize) -> Self {
        Self {
            bins: vec![(1, row_count as u32)],
            row_count,
            cluster_count: row_count,
            difference_sum: 0,
        }
    }

    fn get_min_size(&self) -> u32 {
        self.bins[0].0
    }

    /// Computes the normalised Gini index, from 0 for equal sizes to 1.
    fn compute_gini_index(&self) -> f64 {
        self.difference_sum as f64 / ((self.cluster_count - 1) as f64 * self.row_count as f64)
    }

    /// Replaces two clusters of sizes `a` and `b` with their union.
    fn record_merge(&mut self, a: u32, b: u32) {
        // A third cluster of s rows changes the sum by |s − a − b| − |s − a| − |s − b|. That is −s
        // from s = a + b on, so only the smaller bins need a visit.
        let mut change = i64::from(a + b) - self.row_count as i64 - i64::from(a.abs_diff(b));
        let (mut index, mut has_empty_bin) = (0, false);
        while let Some((size, count)) = self.bins.get_mut(index).filter(|bin| bin.0 < a + b) {
            *count -= u32::from(*size == a) + u32::from(*size == b);
            let term = i64::from(a + b) - i64::from(size.abs_diff(a)) - i64::from(size.abs_diff(b));
            change += term * i64::from(*count);
            has_empty_bin |= *count == 0;
            index += 1;
        }
        match self.bins.get_mut(index) {
            Some((size, count)) if *size == a + b => *count += 1,
            _ => self.bins.insert(index, (a + b, 1)),
        }
        if has_empty_bin {
            self.bins.retain(|bin| bin.1 > 0);
        }
        self.difference_sum += change;
        self.cluster_count -= 1;
    }
}
