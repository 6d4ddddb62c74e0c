//! Scores of the dispersion of clusters around their centroids.

use rayon::prelude::*;

use super::{ClusteringInput, Direction, Metric, MetricInfo, MetricResult, ValueKind};
use crate::cluster::{compute_variance_ratio, squared_distance};
use crate::matrix::Matrix;
use crate::method::MethodError;

const DISPERSION_INFO: MetricInfo = MetricInfo {
    direction: Direction::Lower,
    value_kind: ValueKind::Unbounded,
    needs_classes: false,
    ..MetricInfo::DEFAULT
};

#[derive(Default)]
pub(super) struct Inertia;

impl Metric for Inertia {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "inertia",
        summary: "Sum of the squared Euclidean distances from the rows to their cluster's centroid",
        ..DISPERSION_INFO
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let clusters = summarise_clusters(input)?;
        Ok((!clusters.is_empty()).then(|| compute_inertia(&clusters)))
    }
}

#[derive(Default)]
pub(super) struct CalinskiHarabasz;

impl Metric for CalinskiHarabasz {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "calinski_harabasz",
        summary: "Ratio of the variance between clusters to the variance within them",
        direction: Direction::Higher,
        ..DISPERSION_INFO
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let clusters = summarise_clusters(input)?;
        if !is_proper_partition(&clusters) {
            return Ok(None);
        }
        let row_count: usize = clusters.iter().map(|cluster| cluster.size).sum();
        let compute_mean = |column: usize| {
            let sums = clusters
                .iter()
                .map(|it| it.size as f64 * it.centroid[column]);
            sums.sum::<f64>() / row_count as f64
        };
        let mean = Vec::from_iter((0..clusters[0].centroid.len()).map(compute_mean));
        let compute_term = |it: &Cluster| it.size as f64 * squared_distance(&it.centroid, &mean);
        let between: f64 = clusters.iter().map(compute_term).sum();
        Ok(Some(match compute_inertia(&clusters) {
            // scikit-learn's convention for an infinite ratio.
            0.0 => 1.0,
            within => compute_variance_ratio(between, within, row_count, clusters.len()),
        }))
    }
}

#[derive(Default)]
pub(super) struct DaviesBouldin;

impl Metric for DaviesBouldin {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "davies_bouldin",
        summary: "Mean over clusters of the largest ratio of two clusters' radii to the distance between their centroids",
        ..DISPERSION_INFO
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let clusters = summarise_clusters(input)?;
        if !is_proper_partition(&clusters) {
            return Ok(None);
        }
        let all_clusters = Vec::from_iter(&clusters);
        let spread_clusters = Vec::from_iter(clusters.iter().filter(|it| it.mean_radius > 0.0));
        let compute_max_ratio = |cluster: &Cluster| {
            // Two singletons have the ratio 0, so noise rows need no comparison with each other.
            let others = match cluster.mean_radius {
                0.0 => &spread_clusters,
                _ => &all_clusters,
            };
            // As in scikit-learn, a pair with the same centroid does not count.
            let ratios = others.iter().filter_map(|other| {
                let distance = squared_distance(&cluster.centroid, &other.centroid).sqrt();
                (distance > 0.0).then(|| (cluster.mean_radius + other.mean_radius) / distance)
            });
            ratios.fold(0.0, f64::max)
        };
        let ratios: Vec<f64> = clusters.par_iter().map(compute_max_ratio).collect();
        Ok(Some(ratios.iter().sum::<f64>() / ratios.len() as f64))
    }
}

struct Cluster {
    size: usize,
    centroid: Vec<f64>,
    /// The sum of the squared distances to `centroid`.
    inertia: f64,
    /// The mean distance to `centroid`.
    mean_radius: f64,
}

impl Cluster {
    fn new(points: &Matrix) -> Self {
        let size = points.rows();
        // Summing offsets from the first point makes the centroid of equal points exact.
        let origin = points.row(0);
        let mut centroid = vec![0.0; origin.len()];
        for point in points.iter_rows() {
            for ((sum, value), origin) in centroid.iter_mut().zip(point).zip(origin) {
                *sum += value - origin;
            }
        }
        for (value, origin) in centroid.iter_mut().zip(origin) {
            *value = origin + *value / size as f64;
        }
        let squares = points.iter_rows().map(|it| squared_distance(it, &centroid));
        let squares = Vec::from_iter(squares);
        Self {
            size,
            centroid,
            inertia: squares.iter().sum(),
            mean_radius: squares.iter().map(|it| it.sqrt()).sum::<f64>() / size as f64,
        }
    }
}

fn summarise_clusters(input: &ClusteringInput<'_>) -> Result<Vec<Cluster>, MethodError> {
    let points = input.collect_cluster_points(input.noise_policy())?;
    Ok(points.par_iter().map(Cluster::new).collect())
}

fn compute_inertia(clusters: &[Cluster]) -> f64 {
    clusters.iter().map(|cluster| cluster.inertia).sum()
}

/// Whether there are at least two clusters, and fewer clusters than rows.
fn is_proper_partition(clusters: &[Cluster]) -> bool {
    clusters.len() > 1 && clusters.iter().any(|cluster| cluster.size > 1)
}
