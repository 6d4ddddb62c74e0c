//! Merges micro-clusters.

use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;
use crate::partition::{UnionFind, renumber_labels};
use crate::progress::check_cancellation;

/// Two clusters are adjacent if the edges between them have this fraction of one's edge weight.
const MIN_LINK_FRACTION: f64 = 1e-3;

/// Two clusters, each identified by one of its micro-clusters. The union keeps the first identifier.
pub type Merge = [usize; 2];

/// Small groups of points, summarised in one space.
pub struct MicroClusters {
    pub sizes: Vec<f64>,
    /// The squared distance between each two centroids.
    pub squared_distances: Matrix,
    /// The mean squared distance of each group's points from its centroid.
    variances: Vec<f64>,
}

/// The cost of merging two clusters.
#[derive(Clone, Copy)]
pub enum Linkage {
    /// The increase in the sum of squares, which favours clusters of similar size.
    Ward,
    /// The geometric mean of Ward's cost and the squared distance between the centroids, which
    /// keeps small, far clusters separate.
    Intermediate,
}

impl MicroClusters {
    /// Summarises `points` by their `labels`, which take every value below `count`.
    pub fn new(points: &Matrix, labels: &[u32], count: usize) -> Self {
        let (mut sizes, mut variances) = (vec![0.0; count], vec![0.0; count]);
        labels
            .iter()
            .for_each(|&label| sizes[label as usize] += 1.0);
        let mut centroids = Matrix::zeros(count, points.columns());
        for (point, label) in points.iter_rows().zip(labels.iter().map(|&x| x as usize)) {
            add_scaled(centroids.row_mut(label), 1.0 / sizes[label], point);
            variances[label] += dot(point, point) / sizes[label];
        }
        let squared_norms: Vec<f64> = centroids.iter_rows().map(|x| dot(x, x)).collect();
        add_scaled(&mut variances, -1.0, &squared_norms);
        Self {
            sizes,
            squared_distances: Matrix::from_fn(count, count, |a, b| {
                squared_norms[a] + squared_norms[b] - 2.0 * dot(centroids.row(a), centroids.row(b))
            }),
            variances,
        }
    }

    /// Returns the merges down to one cluster, taking the cheapest each time.
    pub fn build_hierarchy(&self, linkage: Linkage) -> Vec<Merge> {
        let (mut sizes, mut distances) = (self.sizes.clone(), self.squared_distances.clone());
        let mut active: Vec<usize> = (0..sizes.len()).collect();
        // Each cluster's cheapest merge, if it is known. The newer cluster of the cheapest pair
        // always has an exact entry.
        let mut cheapest: Vec<Option<(f64, usize)>> = vec![None; sizes.len()];
        let mut merges = Vec::new();
        while active.len() > 1 {
            check_cancellation();
            for &a in &active {
                let compute_cost = |&b: &usize| match linkage {
                    Linkage::Ward => (distances[(a, b)] / (1.0 / sizes[a] + 1.0 / sizes[b]), b),
                    Linkage::Intermediate => (
                        distances[(a, b)] / (1.0 / sizes[a] + 1.0 / sizes[b]).sqrt(),
                        b,
                    ),
                };
                let costs = active.iter().filter(|&&b| b != a).map(compute_cost);
                cheapest[a] = cheapest[a].or_else(|| costs.min_by(|x, y| x.0.total_cmp(&y.0)));
            }
            let candidates = active.iter().filter_map(|&a| Some((a, cheapest[a]?)));
            let (a, (_, b)) = (candidates.min_by(|x, y| x.1.0.total_cmp(&y.1.0)))
                .expect("two clusters are active");
            active.retain(|&cluster| cluster != b);
            let (weight, separation) = (sizes[a] / (sizes[a] + sizes[b]), distances[(a, b)]);
            for &other in &active {
                let distance = weight * distances[(a, other)]
                    + (1.0 - weight) * (distances[(b, other)] - weight * separation);
                (distances[(a, other)], distances[(other, a)]) = (distance, distance);
                cheapest[other].take_if(|(_, partner)| [a, b].contains(partner));
            }
            sizes[a] += sizes[b];
            merges.push([a, b]);
        }
        merges
    }

    /// Returns `transform` of the mean squared distance between the points of each two groups.
    pub fn compute_dissimilarities(&self, transform: impl Fn(f64) -> f64) -> Matrix {
        Matrix::from_fn(self.sizes.len(), self.sizes.len(), |a, b| {
            let mean_square =
                self.squared_distances[(a, b)] + self.variances[a] + self.variances[b];
            transform(mean_square.max(0.0))
        })
    }
}

/// Returns the cluster of each micro-cluster when the hierarchy `merges` is cut into `k` clusters.
pub fn cut_hierarchy(merges: &[Merge], k: usize) -> Vec<u32> {
    let count = merges.len() + 1;
    let sets = UnionFind::new(count);
    for &[a, b] in &merges[..count.saturating_sub(k)] {
        sets.union(a as u32, b as u32);
    }
    sets.to_labels()
}

/// Counts the clusters of `labels`, which are consecutive.
pub fn count_clusters(labels: &[u32]) -> usize {
    labels.iter().max().map_or(0, |&max| max as usize + 1)
}

/// Merges the `clusters` of the micro-clusters until `k` remain. Each step merges the smallest
/// cluster that is adjacent to another into the one with which its edges are densest. `links` has
/// the edge weight between each two micro-clusters. Returns `None` if no two clusters are adjacent
/// before `k` is reached.
pub fn absorb_smallest_clusters(links: &Matrix, clusters: &[u32], k: usize) -> Option<Vec<u32>> {
    let count = count_clusters(clusters);
    let (mut weights, mut volumes) = (Matrix::zeros(count, count), vec![0.0_f64; count]);
    for (row, &a) in links.iter_rows().zip(clusters) {
        for (weight, &b) in row.iter().zip(clusters) {
            weights[(a as usize, b as usize)] += weight;
            volumes[a as usize] += weight;
        }
    }
    let (mut active, mut clusters) = (Vec::from_iter(0..count), clusters.to_vec());
    while active.len() > k {
        active.sort_by(|&a, &b| volumes[a].total_cmp(&volumes[b]));
        let find_merge = |&b: &usize| {
            let adjacent = (active.iter().copied())
                .filter(|&a| a != b && weights[(b, a)] > MIN_LINK_FRACTION * volumes[b]);
            let compute_density = |a: usize| weights[(b, a)] / volumes[a];
            let a = adjacent.max_by(|&x, &y| compute_density(x).total_cmp(&compute_density(y)))?;
            Some([a, b])
        };
        let [a, b] = active.iter().find_map(find_merge)?;
        active.retain(|&cluster| cluster != b);
        for &other in &active {
            weights[(a, other)] += weights[(b, other)];
            weights[(other, a)] = weights[(a, other)];
        }
        volumes[a] += volumes[b];
        let members = clusters.iter_mut().filter(|cluster| **cluster == b as u32);
        members.for_each(|cluster| *cluster = a as u32);
    }
    Some(renumber_labels(&clusters))
}
