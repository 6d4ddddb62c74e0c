//! The default centre rule: local density maxima that are outliers of the decision graph and
//! significantly denser than their border with any denser cluster.

use super::graph::{Graph, Point};
use super::regression::Regression;
use crate::distance::tree::Tree;
use crate::partition::INVALID_INDEX;

/// Returns the ranks of the centres in ascending order. The densest point is always one.
///
/// A centre has a density of at least `min_density`. Its density exceeds that of its cluster's
/// border by `min_prominence` × √(ρ + 1), a multiple of the Poisson standard error.
pub fn select_prominent_peaks(
    tree: &Tree,
    graph: &Graph,
    min_density: f64,
    min_prominence: f64,
) -> Vec<usize> {
    let get_border_limit = |rank: usize| {
        let rho = graph.points[rank].rho;
        rho - min_prominence * (rho + 1.0).sqrt()
    };
    let mut centres = find_candidates(graph, min_density);
    centres.retain(|&rank| rank == 0 || get_border_limit(rank) >= 0.0);
    let mut ranks = vec![INVALID_INDEX; tree.slot_count()];
    for (rank, point) in graph.points.iter().enumerate() {
        ranks[point.slot as usize] = rank as u32;
    }
    // Removing a centre changes the borders of the others, so the test is repeated.
    while centres.len() > 1 {
        let labels = graph.assign_labels(tree, &centres);
        let count_denser_points = |&centre: &usize| {
            let limit = get_border_limit(centre);
            graph.points.partition_point(|point| point.rho > limit) as u32
        };
        let limits: Vec<u32> = centres.iter().map(count_denser_points).collect();
        let get_limit = |&label: &u32| limits.get(label as usize).copied().unwrap_or(0);
        let rank_limits: Vec<u32> = labels.iter().map(get_limit).collect();
        let contacts = tree.find_contacts(&labels, &ranks, &rank_limits, graph.dc);
        let mut is_prominent = vec![true; centres.len()];
        for slot in (0..contacts.len()).filter(|&slot| contacts[slot]) {
            is_prominent[labels[slot] as usize] = false;
        }
        if !is_prominent.contains(&false) {
            break;
        }
        let mut is_prominent = is_prominent.into_iter();
        centres.retain(|_| is_prominent.next() == Some(true));
    }
    centres
}

/// Returns the points with no denser row within dc whose δ lies above the 95% interval of a
/// power-law fit of δ against ρ + 1. On a logarithmic scale a few distant clusters do not inflate
/// the interval enough to hide adjacent ones.
fn find_candidates(graph: &Graph, min_density: f64) -> Vec<usize> {
    let to_sample = |point: &Point| {
        let delta = f64::from(point.delta.max(f32::MIN_POSITIVE));
        (libm::log(point.rho + 1.0), libm::log(delta))
    };
    let separated_points = graph.points.iter().filter(|point| point.delta > 0.0);
    let samples: Vec<(f64, f64, f64)> = separated_points
        .map(to_sample)
        .map(|(x, y)| (x, y, 1.0))
        .collect();
    let regression = Regression::fit(&samples);
    let is_candidate = |point: &Point| {
        point.rho >= min_density
            && point.delta >= graph.dc
            && (point.is_mostly_duplicates() || regression.is_upper_outlier(to_sample(point)))
    };
    let ranks = 0..graph.points.len();
    ranks
        .filter(|&rank| rank == 0 || is_candidate(&graph.points[rank]))
        .collect()
}
