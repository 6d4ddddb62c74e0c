//! Dendrograms: by the nearest-neighbour chain in O(n²) comparisons, or from a spanning tree.

mod ward;

use std::sync::Arc;

pub(super) use ward::{WardLinkage, cluster_by_ward};

use super::Input;
use crate::distance::build_minimum_spanning_tree;
use crate::method::{MethodError, memory};
use crate::partition::UnionFind;
use crate::progress::Step;

/// One step of a dendrogram: a member of each of the two clusters that it merges.
pub(super) type Merge = [usize; 2];

/// A reducible linkage: a merged cluster is never nearer to a third cluster than both of its parts.
pub(super) trait Linkage {
    /// Returns the nearest other active cluster and its distance.
    fn find_nearest(&mut self, cluster: usize) -> (usize, f64);

    /// Merges cluster `source` into cluster `target`.
    fn merge(&mut self, target: usize, source: usize);
}

/// Builds the dendrogram of `count` singletons and returns the labels of its cut at `k` clusters.
pub(super) fn agglomerate(linkage: &mut dyn Linkage, count: usize, k: usize) -> Vec<u32> {
    cut_dendrogram(&build_dendrogram(linkage, count), count, k)
}

/// Returns the merges of `count` singletons, lowest first.
pub(super) fn build_dendrogram(linkage: &mut dyn Linkage, count: usize) -> Vec<Merge> {
    let mut merges = Vec::with_capacity(count);
    // Each entry is a cluster and its distance from the previous entry, which decreases along the
    // chain.
    let mut chain = vec![(0, f64::INFINITY)];
    let mut in_chain = vec![false; count];
    let step = Step::new("merges", count.saturating_sub(1));
    while merges.len() + 1 < count {
        let (last, link_distance) = chain[chain.len() - 1];
        in_chain[last] = true;
        let (next, distance) = linkage.find_nearest(last);
        if chain.len() == 1 || (distance < link_distance && !in_chain[next]) {
            chain.push((next, distance));
            continue;
        }
        let previous = chain[chain.len() - 2].0;
        // The first entry is cluster 0, which is always a merge target and so stays valid.
        chain.truncate((chain.len() - 2).max(1));
        (in_chain[last], in_chain[previous]) = (false, false);
        let (target, source) = (last.min(previous), last.max(previous));
        linkage.merge(target, source);
        merges.push((link_distance, [target, source]));
        step.advance(1);
    }
    merges.sort_by(|a, b| a.0.total_cmp(&b.0));
    merges.into_iter().map(|(_, merge)| merge).collect()
}

/// Returns the edges of the rows' minimum spanning tree, shortest first, which are the merges of
/// single linkage. The result is a cached stage.
pub(super) fn get_spanning_edges(input: &Input) -> Result<Arc<Vec<Merge>>, MethodError> {
    input.stages.get("spanning edges", || {
        let edges = build_minimum_spanning_tree(&*input.distance()?);
        Ok(edges.into_iter().map(|(_, ends)| ends).collect())
    })
}

/// Applies `merges` to `count` singletons until `k` clusters remain, and returns their labels.
pub(super) fn cut_dendrogram(merges: &[Merge], count: usize, k: usize) -> Vec<u32> {
    let components = UnionFind::new(count);
    for &[a, b] in merges.iter().take(count.saturating_sub(k)) {
        components.union(a as u32, b as u32);
    }
    components.to_labels()
}

/// A strictly lower-triangular matrix: one value for each pair of distinct items.
pub(super) struct TriangularMatrix<T> {
    item_count: usize,
    values: Vec<T>,
}

impl<T: Clone> TriangularMatrix<T> {
    /// Fills the matrix with `value`, or fails if it exceeds the memory budget. `description` names
    /// it in the error.
    pub fn filled(item_count: usize, value: T, description: &str) -> Result<Self, MethodError> {
        memory::require::<T>(item_count, item_count / 2, description)?;
        Ok(Self {
            item_count,
            values: vec![value; Self::get_row_offset(item_count)],
        })
    }

    #[inline]
    fn get_row_offset(item: usize) -> usize {
        item * item.saturating_sub(1) / 2
    }

    /// Returns, for each item, its values for the preceding items.
    pub fn rows_mut(&mut self) -> Vec<&mut [T]> {
        let mut remainder = self.values.as_mut_slice();
        (0..self.item_count)
            .filter_map(|item| remainder.split_off_mut(..item))
            .collect()
    }

    #[inline]
    fn get_pair_index(a: usize, b: usize) -> usize {
        Self::get_row_offset(a.max(b)) + a.min(b)
    }
}

/// The maximum number of rows that [`AverageLinkage`] caches.
const MAX_CACHED_ROWS: usize = 256;

/// Average linkage: the distance between two clusters is the mean distance between their members.
///
/// Half of a cluster's distances are a column of the triangle, where each entry is a cache miss, so
/// recently used clusters keep their distances in a write-back cache of contiguous rows.
pub(super) struct AverageLinkage {
    /// The distances between clusters of which neither is cached.
    distances: TriangularMatrix<f64>,
    /// Clusters with their distances to all clusters, the least recently used first.
    cached_rows: Vec<(usize, Vec<f64>)>,
    sizes: Vec<f64>,
    active_clusters: Vec<usize>,
}

impl AverageLinkage {
    /// Creates clusters with the given `sizes` and pairwise `distances`.
    pub fn new(distances: TriangularMatrix<f64>, sizes: Vec<f64>) -> Self {
        Self {
            distances,
            cached_rows: Vec::new(),
            active_clusters: (0..sizes.len()).collect(),
            sizes,
        }
    }

    /// Moves the distances of `cluster` to the end of the cache.
    fn load_row(&mut self, cluster: usize) {
        if let Some(index) = self
            .cached_rows
            .iter()
            .rposition(|entry| entry.0 == cluster)
        {
            return self.cached_rows[index..].rotate_left(1);
        }
        let get_index = TriangularMatrix::<f64>::get_pair_index;
        if self.cached_rows.len() == MAX_CACHED_ROWS {
            let (evicted, row) = self.cached_rows.remove(0);
            for &other in self
                .active_clusters
                .iter()
                .filter(|&&other| other != evicted)
            {
                self.distances.values[get_index(evicted, other)] = row[other];
            }
        }
        let mut row = vec![0.0; self.sizes.len()];
        for &other in self
            .active_clusters
            .iter()
            .filter(|&&other| other != cluster)
        {
            row[other] = self.distances.values[get_index(cluster, other)];
        }
        for (other, other_row) in &self.cached_rows {
            row[*other] = other_row[cluster];
        }
        self.cached_rows.push((cluster, row));
    }
}

impl Linkage for AverageLinkage {
    fn find_nearest(&mut self, cluster: usize) -> (usize, f64) {
        self.load_row(cluster);
        let row = &self.cached_rows[self.cached_rows.len() - 1].1;
        let mut others = self
            .active_clusters
            .iter()
            .filter(|&&other| other != cluster);
        let mut nearest = *others.next().expect("at least two clusters remain");
        let mut minimum = row[nearest];
        for &other in others {
            if row[other] < minimum {
                std::hint::cold_path();
                (nearest, minimum) = (other, row[other]);
            }
        }
        (nearest, minimum)
    }

    fn merge(&mut self, target: usize, source: usize) {
        self.load_row(target);
        self.load_row(source);
        let [(_, source_row), (_, mut row)] =
            [(); 2].map(|()| self.cached_rows.pop().expect("both rows are cached"));
        self.active_clusters.retain(|&cluster| cluster != source);
        self.sizes[target] += self.sizes[source];
        let weight = self.sizes[source] / self.sizes[target];
        for (distance, source_distance) in row.iter_mut().zip(source_row) {
            *distance += weight * (source_distance - *distance);
        }
        for (other, other_row) in &mut self.cached_rows {
            other_row[target] = row[*other];
        }
        self.cached_rows.push((target, row));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Clustering;
    use crate::cluster::prototypes::squared_distance;

    #[test]
    fn evicted_rows_keep_their_merged_distances() {
        // Cluster i is at i², and then is merged with its successor, so each mean is known.
        let count = 2 * MAX_CACHED_ROWS + 40;
        let mut distances = TriangularMatrix::filled(count, 0.0, "distances").unwrap();
        for (a, row) in distances.rows_mut().into_iter().enumerate() {
            (0..a).for_each(|b| row[b] = (a * a - b * b) as f64);
        }
        let mut linkage = AverageLinkage::new(distances, vec![1.0; count]);
        (0..count).step_by(2).for_each(|a| linkage.merge(a, a + 1));
        for a in (2..count).step_by(2) {
            assert_eq!(linkage.find_nearest(a), (a - 2, (4 * a - 2) as f64));
        }
    }

    #[test]
    fn average_linkage_matches_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Fixture {
            numbers: Vec<Vec<f64>>,
            average_linkage: Vec<u32>,
        }
        let Fixture {
            numbers,
            average_linkage,
        } = serde_json::from_str(include_str!("../../../tests/fixtures/baselines.json")).unwrap();
        let mut distances = TriangularMatrix::filled(numbers.len(), 0.0, "distances").unwrap();
        for (row, point) in distances.rows_mut().into_iter().zip(&numbers) {
            for (distance, other) in row.iter_mut().zip(&numbers) {
                *distance = squared_distance(point, other).sqrt();
            }
        }
        let labels = agglomerate(
            &mut AverageLinkage::new(distances, vec![1.0; numbers.len()]),
            numbers.len(),
            6,
        );
        assert_eq!(
            Clustering::from_labels(labels),
            Clustering::from_renumbered_labels(&average_linkage)
        );
    }
}
