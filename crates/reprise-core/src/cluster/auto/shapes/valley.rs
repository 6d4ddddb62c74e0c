//! Tests for a valley between two regions, along the distance from their border.
//!
//! This projection follows a border of any shape and pools its whole length, so it detects a long,
//! shallow valley as well as a narrow bridge or a gap in a curve. Distances are measured along the
//! graph, so the turns of one spiral have no valley between them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::graph::Graph;
use crate::cluster::auto::modes::compute_dip_likelihood_ratio;
use crate::cluster::prototypes::squared_distance;
use crate::matrix::Matrix;

/// Under the null hypothesis the valley has this fraction of the density on each side. It is below
/// 1 because borders are chosen to follow chance gaps.
const NULL_DENSITY_RATIO: f64 = 0.3;

/// The minimum number of spacings in the dense interval of a side that has so many.
const MIN_MODE_SPAN: usize = 4;

/// The larger region is searched until it has given this many times the points of the smaller one.
const MAX_SIZE_RATIO: usize = 10;

/// The lower bound on the width of an interval.
const MIN_WIDTH: f64 = 1e-9;

/// Returns the log likelihood ratio for a valley between two adjacent regions of `labels`, whose
/// points are `sides`. `anchors` is a smoothed copy of the points, which locates the border.
pub fn compute_valley_statistic(
    graph: &Graph,
    anchors: &Matrix,
    labels: &[u32],
    mut sides: [&[usize]; 2],
) -> f64 {
    sides.sort_by_key(|side| side.len());
    // For each point with an edge across the border, the nearest anchor that such an edge reaches.
    let mut opposites: BTreeMap<usize, (f64, usize)> = BTreeMap::new();
    for &point in sides[0] {
        let others = graph.get_edges(point).iter().map(|edge| edge.0 as usize);
        for other in others.filter(|&other| labels[other] == labels[sides[1][0]]) {
            for (from, to) in [(point, other), (other, point)] {
                let candidate = (
                    squared_distance(graph.points.row(from), anchors.row(to)),
                    to,
                );
                let nearest = opposites.entry(from).or_insert(candidate);
                if candidate < *nearest {
                    *nearest = candidate;
                }
            }
        }
    }
    let depths = sides.map(|side| {
        // The border lies midway between the opposite anchor and the one that faces it.
        let compute_depth = |(&point, &(square, opposite)): (&usize, &(f64, usize))| {
            let gap = squared_distance(anchors.row(opposite), anchors.row(opposites[&opposite].1));
            (point, (square.sqrt() - gap.sqrt() / 2.0).abs())
        };
        let sources = opposites
            .iter()
            .filter(|it| labels[*it.0] == labels[side[0]]);
        let max_count = MAX_SIZE_RATIO * sides[0].len();
        list_depths(graph, labels, sources.map(compute_depth), max_count)
    });
    let modes = depths
        .each_ref()
        .map(|depths| list_densest_intervals(depths));
    let mut distances: Vec<f64> = depths.iter().flatten().copied().collect();
    distances.sort_by(f64::total_cmp);
    let test_valley = |count: usize| {
        let valley_width = 2.0 * distances[count - 1] + MIN_WIDTH;
        let [first, second] = modes.each_ref().map(|intervals| {
            let test_interval = |&(span, width): &(usize, f64)| {
                compute_dip_likelihood_ratio(count, span, NULL_DENSITY_RATIO * valley_width / width)
            };
            intervals.iter().map(test_interval).fold(0.0, f64::max)
        });
        first.min(second)
    };
    let max_exponent = depths[0].len().min(depths[1].len()).ilog2();
    let counts = (0..=max_exponent).map(|exponent| 1_usize << exponent);
    counts.map(test_valley).fold(0.0, f64::max)
}

/// Returns the minimum width of each of a geometric series of numbers of spacings in `sorted`.
fn list_densest_intervals(sorted: &[f64]) -> Vec<(usize, f64)> {
    let first_span = MIN_MODE_SPAN.min(sorted.len() - 1).max(2);
    let find_min_width = |span: usize| {
        let widths = sorted.windows(span + 1).map(|run| run[span] - run[0]);
        (span, widths.fold(f64::INFINITY, f64::min) + MIN_WIDTH)
    };
    std::iter::successors(Some(first_span), |span| Some(span * 3 / 2))
        .take_while(|&span| span < sorted.len())
        .map(find_min_width)
        .collect()
}

/// Returns the `max_count` least depths in one region of `labels`, ascending: the lengths of the
/// shortest paths within it from `sources`, each a point and its initial depth.
fn list_depths(
    graph: &Graph,
    labels: &[u32],
    sources: impl Iterator<Item = (usize, f64)>,
    max_count: usize,
) -> Vec<f64> {
    let mut bounds = vec![f64::INFINITY; graph.count()];
    // Non-negative floats sort as their bits do.
    let mut queue = BinaryHeap::new();
    for (point, depth) in sources {
        bounds[point] = depth;
        queue.push(Reverse((depth.to_bits(), point)));
    }
    let mut depths = Vec::new();
    while depths.len() < max_count
        && let Some(Reverse((bits, point))) = queue.pop()
    {
        if bits != bounds[point].to_bits() {
            continue;
        }
        depths.push(bounds[point]);
        for &(other, length) in graph.get_edges(point) {
            let (other, depth) = (other as usize, bounds[point] + f64::from(length));
            if labels[other] == labels[point] && depth < bounds[other] {
                bounds[other] = depth;
                queue.push(Reverse((depth.to_bits(), other)));
            }
        }
    }
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests two runs of 12 points with a spacing of 1, which are `gap` apart on a line.
    fn compute_statistic_on_line(gap: f64) -> f64 {
        let points = Matrix::from_fn(24, 1, |row, _| row as f64 + (row / 12) as f64 * (gap - 1.0));
        let labels: Vec<u32> = (0..24).map(|row| row / 12).collect();
        let rows: Vec<usize> = (0..24).collect();
        let graph = Graph::new(points.clone());
        compute_valley_statistic(&graph, &points, &labels, [&rows[..12], &rows[12..]])
    }

    #[test]
    fn even_spacing_has_no_valley() {
        assert_eq!(compute_statistic_on_line(1.0), 0.0);
    }

    #[test]
    fn a_gap_gives_the_likelihood_ratio_of_exponential_spacings() {
        // Nine spacings of 1 and one of 0.3 times the gap, against ten with their mean of 3.
        let expected = 10.0 * 3.0_f64.ln() - 21.0_f64.ln();
        assert!((compute_statistic_on_line(70.0) - expected).abs() < 1e-6);
    }
}
