//! Ward's linkage on centroids, without a distance matrix.

use super::{Linkage, agglomerate};
use crate::cluster::points::Points;
use crate::cluster::prototypes::LANES;
use crate::matrix::Matrix;

/// Partitions `points` into `k` clusters by Ward's linkage, weighting each point by its entry in
/// `sizes`.
pub fn cluster_by_ward(points: &Matrix, sizes: &[usize], k: usize) -> Vec<u32> {
    agglomerate(&mut WardLinkage::new(points, sizes), points.rows(), k)
}

/// The active clusters, stored contiguously so that scans shorten as clusters merge.
pub struct WardLinkage {
    centroids: Points,
    inverse_sizes: Vec<[f64; LANES]>,
    cluster_by_slot: Vec<usize>,
    slot_by_cluster: Vec<usize>,
}

impl WardLinkage {
    /// Creates a cluster at each of `points`, with its entry in `sizes` as its number of rows.
    pub fn new(points: &Matrix, sizes: &[usize]) -> Self {
        let count = points.rows();
        let mut inverse_sizes = vec![[1.0; LANES]; count.div_ceil(LANES)];
        for (inverse, &size) in inverse_sizes.as_flattened_mut().iter_mut().zip(sizes) {
            *inverse = (size as f64).recip();
        }
        Self {
            centroids: Points::from_matrix(points),
            inverse_sizes,
            cluster_by_slot: (0..count).collect(),
            slot_by_cluster: (0..count).collect(),
        }
    }
}

impl Linkage for WardLinkage {
    fn find_nearest(&mut self, cluster: usize) -> (usize, f64) {
        let query_slot = self.slot_by_cluster[cluster];
        let (slot, cost) = self
            .centroids
            .find_best_merge(query_slot, &self.inverse_sizes);
        (self.cluster_by_slot[slot], cost)
    }

    fn merge(&mut self, target: usize, source: usize) {
        let (target, source) = (self.slot_by_cluster[target], self.slot_by_cluster[source]);
        let inverses = self.inverse_sizes.as_flattened_mut();
        let [target_size, source_size] =
            [target, source].map(|slot| inverses[slot].recip().round());
        inverses[target] = (target_size + source_size).recip();
        self.centroids.move_towards(
            target,
            &self.centroids.get(source),
            source_size * inverses[target],
        );
        let last = self.centroids.count() - 1;
        self.centroids.swap_remove(source);
        inverses[source] = inverses[last];
        self.slot_by_cluster[self.cluster_by_slot[last]] = source;
        self.cluster_by_slot.swap_remove(source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weighted_point_equals_repeated_points() {
        let points = Matrix::from_fn(30, 3, |row, axis| libm::sin((row * (row + axis)) as f64));
        let sizes: Vec<usize> = (0..30)
            .map(|row| 1 + 20 * usize::from(row % 3 == 0))
            .collect();
        let copies = (0..30).flat_map(|row| std::iter::repeat_n(row, sizes[row]));
        let copies: Vec<usize> = copies.collect();
        let expected = cluster_by_ward(&points.select_rows(&copies), &vec![1; copies.len()], 5);
        let actual = cluster_by_ward(&points, &sizes, 5);
        assert_eq!(
            Vec::from_iter(copies.iter().map(|&row| actual[row])),
            expected
        );
        assert_ne!(actual, cluster_by_ward(&points, &[1; 30], 5));
    }
}
