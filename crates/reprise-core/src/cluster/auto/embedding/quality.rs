//! Measures a partition of micro-clusters.

use super::hierarchy::count_clusters;
use crate::linalg::add_scaled;
use crate::matrix::Matrix;

/// Computes the mean silhouette of the points, if micro-cluster `i` has `sizes[i]` of them and is
/// in `clusters[i]`. `dissimilarities` has the means between the micro-clusters' points.
pub fn compute_silhouette(dissimilarities: &Matrix, sizes: &[f64], clusters: &[u32]) -> f64 {
    let mut cluster_sizes = vec![0.0; count_clusters(clusters)];
    // The total dissimilarity of each cluster's points (row) to each micro-cluster (column).
    let mut totals = Matrix::zeros(cluster_sizes.len(), sizes.len());
    for ((row, &size), &cluster) in dissimilarities.iter_rows().zip(sizes).zip(clusters) {
        add_scaled(totals.row_mut(cluster as usize), size, row);
        cluster_sizes[cluster as usize] += size;
    }
    let mut separations = vec![f64::INFINITY; sizes.len()];
    for ((row, size), cluster) in totals.iter_rows().zip(&cluster_sizes).zip(0..) {
        let scale = size.recip();
        for ((separation, total), &owner) in separations.iter_mut().zip(row).zip(clusters) {
            if owner != cluster && total * scale < *separation {
                *separation = total * scale;
            }
        }
    }
    let compute_term = |(group, &cluster): (usize, &u32)| {
        let cluster_size = cluster_sizes[cluster as usize];
        let cohesion = totals[(cluster as usize, group)] / (cluster_size - 1.0);
        let silhouette = (separations[group] - cohesion) / separations[group].max(cohesion);
        // A cluster of one point has the silhouette 0.
        match cluster_size > 1.0 && silhouette.is_finite() {
            true => sizes[group] * silhouette,
            false => 0.0,
        }
    };
    clusters.iter().enumerate().map(compute_term).sum::<f64>() / sizes.iter().sum::<f64>()
}

/// Computes Newman's modularity of `clusters`. `links` has the edge weight between each two
/// micro-clusters.
pub fn compute_modularity(links: &Matrix, clusters: &[u32]) -> f64 {
    let (mut volumes, mut internal_weight) = (vec![0.0; count_clusters(clusters)], 0.0);
    for (row, &cluster) in links.iter_rows().zip(clusters) {
        for (&weight, &other) in row.iter().zip(clusters).filter(|entry| *entry.0 > 0.0) {
            volumes[cluster as usize] += weight;
            internal_weight += if other == cluster { weight } else { 0.0 };
        }
    }
    let total: f64 = volumes.iter().sum();
    let expected_weight: f64 = volumes.iter().map(|volume| volume * volume / total).sum();
    (internal_weight - expected_weight) / total
}
