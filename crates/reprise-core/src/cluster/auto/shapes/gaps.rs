//! Large components between which every distance is much longer than the steps within them.
//!
//! Single linkage finds these even where thin curves lie so close that most of a point's neighbours
//! are on another curve, which blurs every estimate of density.

use crate::cluster::auto::find_first_max;
use crate::distance::{Minkowski, Norm, build_minimum_spanning_tree};
use crate::matrix::Matrix;
use crate::partition::{UnionFind, renumber_labels};

/// The minimum ratio of a gap to the widest one within a component.
const MIN_GAP_RATIO: f64 = 1.5;

/// A component has at least this many points, and at least one in this many of all points.
const MIN_COMPONENT_SIZE: usize = 10;

/// The fraction of points, as its inverse, that a partition may put across a gap and still follow it.
const STRAY_DIVISOR: usize = 20;

/// A partition along the longest edges of the minimum spanning tree.
pub struct Components {
    pub k: usize,
    pub labels: Vec<u32>,
}

impl Components {
    /// Returns `k` components, or without `k` the number with the widest gaps, if there are any.
    pub fn find(points: &Matrix, k: Option<usize>) -> Option<Self> {
        let count = points.rows();
        let min_size = MIN_COMPONENT_SIZE.max(count / MIN_COMPONENT_SIZE);
        let tree = build_minimum_spanning_tree(&Minkowski::new(points, Norm::L2));
        // The positions in `tree` of the edges that join two large components, longest first.
        let (sets, mut sizes, mut bridges) = (UnionFind::new(count), vec![1; count], Vec::new());
        for (position, (_, ends)) in tree.iter().enumerate() {
            let [first, second] = ends.map(|end| sets.find_root(end as u32) as usize);
            if sizes[first].min(sizes[second]) >= min_size {
                bridges.insert(0, position);
            }
            sets.attach_root(second as u32, first as u32);
            sizes[first] += sizes[second];
        }
        let ninth_decile = tree.len() * 9 / 10;
        let compute_ratio = |&cut_count: &usize| {
            let next = bridges.get(cut_count).map_or(0, |&it| it).max(ninth_decile);
            f64::from(tree[bridges[cut_count - 1]].0 / tree[next].0)
        };
        let cut_counts = (1..=bridges.len())
            .filter(|it| k.is_none_or(|k| k == it + 1) && compute_ratio(it) > MIN_GAP_RATIO);
        let cut_count = find_first_max(cut_counts, compute_ratio)?;
        let sets = UnionFind::new(count);
        for (position, &(_, [first, second])) in tree.iter().enumerate() {
            if !bridges[..cut_count].contains(&position) {
                sets.union(first as u32, second as u32);
            }
        }
        Some(Self {
            k: cut_count + 1,
            labels: renumber_labels(&sets.to_labels()),
        })
    }

    /// Whether nearly all points of each cluster of `labels` lie in one component.
    pub fn contain_clusters(&self, labels: &[u32]) -> bool {
        let mut counts = vec![vec![0; self.k]; labels.len()];
        for (&label, &component) in labels.iter().zip(&self.labels) {
            counts[label as usize][component as usize] += 1;
        }
        let contained: usize = counts.iter().filter_map(|it| it.iter().max()).sum();
        STRAY_DIVISOR * (labels.len() - contained) < labels.len()
    }
}
