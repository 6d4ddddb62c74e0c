//! The silhouette width (Rousseeuw, 1987).

use std::ops::Range;

use pulp::Arch;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::distance::Distance;
use crate::method::Seed;
use crate::simd::run_vectorised;

/// The number of rows whose widths are computed together.
const BLOCK_SIZE: usize = 512;

/// The number of pairs among 50,000 rows, which take about a second.
const MAX_PAIRS: f64 = 2.5e9;
/// The minimum number of sampled members of each cluster.
const MIN_SAMPLE_SIZE: usize = 32;

/// The sampled members of a cluster, and its full size.
struct Cluster {
    members: Vec<usize>,
    size: usize,
}

/// Returns the mean silhouette width; `None` for fewer than two clusters.
///
/// A singleton and a noise row have width 0. The result is exact up to 50,000 rows, in O(n²) time
/// and O(n) memory. Beyond that, each row is compared with a fixed sample of each cluster, and the
/// time stays about constant.
pub fn mean_silhouette(distance: &dyn Distance, labels: &[Option<u32>]) -> Option<f64> {
    let rows = labels.len() as f64;
    compute_sampled_width(distance, labels, MAX_PAIRS / (rows * rows))
}

fn compute_sampled_width(
    distance: &dyn Distance,
    labels: &[Option<u32>],
    sample_fraction: f64,
) -> Option<f64> {
    let mut members: Vec<usize> = (0..labels.len())
        .filter(|&row| labels[row].is_some())
        .collect();
    members.sort_by_key(|&row| labels[row]);
    let mut random = Seed(0).random("silhouette");
    let sample = |members: &[usize]| {
        let (size, sample_size) = (
            members.len(),
            (sample_fraction * members.len() as f64) as usize,
        );
        let members = match sample_size.max(MIN_SAMPLE_SIZE) {
            sample_size if sample_size < size => {
                members.sample(&mut random, sample_size).copied().collect()
            }
            _ => members.to_vec(),
        };
        Cluster { members, size }
    };
    let clusters = members.chunk_by(|&a, &b| labels[a] == labels[b]);
    let clusters: Vec<Cluster> = clusters.map(sample).collect();
    if clusters.len() < 2 {
        return None;
    }
    let arch = Arch::new();
    let sum_block = |start: usize| {
        let block = start..labels.len().min(start + BLOCK_SIZE);
        run_vectorised(
            arch,
            #[inline(always)]
            || sum_widths(distance, labels, &clusters, block),
        )
    };
    let totals: Vec<f64> = (0..labels.len())
        .into_par_iter()
        .step_by(BLOCK_SIZE)
        .map(sum_block)
        .collect();
    Some(totals.iter().sum::<f64>() / labels.len() as f64)
}

#[inline(always)]
fn sum_widths(
    distance: &dyn Distance,
    labels: &[Option<u32>],
    clusters: &[Cluster],
    block: Range<usize>,
) -> f64 {
    let (mut distances, mut sums) = (vec![0.0; block.len()], vec![0.0; block.len()]);
    let (mut within, mut next) = (vec![None; block.len()], vec![f64::INFINITY; block.len()]);
    for cluster in clusters {
        sums.fill(0.0);
        for &member in &cluster.members {
            distance.fill(member, block.clone(), &mut distances);
            for (sum, &distance) in sums.iter_mut().zip(&distances) {
                *sum += f64::from(distance);
            }
        }
        let label = labels[cluster.members[0]];
        let (sampled, size) = (cluster.members.len() as f64, cluster.size as f64);
        for (index, row) in block.clone().enumerate() {
            if labels[row] != label {
                next[index] = next[index].min(sums[index] / sampled);
            } else if size > 1.0 {
                within[index] = Some(sums[index] / (sampled * (size - 1.0) / size));
            }
        }
    }
    let compute_width = |(within, next): (Option<f64>, f64)| {
        (within.filter(|&within| within != next)).map(|within| (next - within) / next.max(within))
    };
    within.into_iter().zip(next).filter_map(compute_width).sum()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::distance::{Minkowski, Norm};

    #[test]
    fn a_sample_gives_nearly_the_exact_width() {
        let labels: Vec<Option<u32>> = (0..2000).map(|row| Some(row % 7 / 3)).collect();
        let mut random = Seed(1).random("points");
        let draw_coordinate =
            |row: usize, _| f64::from(labels[row].unwrap()) + random.random::<f64>();
        let points = crate::matrix::Matrix::from_fn(labels.len(), 3, draw_coordinate);
        let distance = Minkowski::new(&points, Norm::L2);
        let exact = mean_silhouette(&distance, &labels).unwrap();
        let sampled = compute_sampled_width(&distance, &labels, 0.25).unwrap();
        assert!(
            sampled != exact && (sampled - exact).abs() < 0.01,
            "{sampled} for {exact}"
        );
    }
}
