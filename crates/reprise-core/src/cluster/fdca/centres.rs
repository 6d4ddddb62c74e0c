//! Centre rules that use the decision graph alone. Each returns ranks in ascending order, from 0.

use std::cmp::Reverse;

use super::graph::{Graph, Point};
use super::regression::Regression;

/// The minimum δ of a centre, in multiples of dc. Random peaks within a cluster seldom reach it.
const MIN_SEPARATION: f32 = 1.25;

/// Selects the densest point and those with the largest ρ·δ, `k` in all.
pub fn select_top(graph: &Graph, k: usize) -> Vec<usize> {
    // δ orders the points without neighbours, whose products are all 0.
    let get_sort_key = |rank: usize| {
        let Point { rho, delta, .. } = graph.points[rank];
        let product = rho * f64::from(delta);
        (rank == 0, product.to_bits(), delta.to_bits())
    };
    let mut ranks: Vec<usize> = (0..graph.points.len()).collect();
    if k < ranks.len() {
        ranks.select_nth_unstable_by_key(k, |&rank| (Reverse(get_sort_key(rank)), rank));
        ranks.truncate(k);
    }
    ranks.sort_unstable();
    ranks
}

/// Selects the densest point and those above the 95% interval of the least-squares fit of
/// δ = a + b/(ρ + 1). The fit is over all rows, with δ clamped to `max_delta`.
pub fn select_fit_outliers(graph: &Graph, max_delta: f32) -> Vec<usize> {
    let to_sample = |point: &Point| {
        (
            1.0 / (point.rho + 1.0),
            f64::from(point.delta.min(max_delta)),
        )
    };
    let mut samples = Vec::with_capacity(graph.points.len());
    for point in &graph.points {
        let (x, y) = to_sample(point);
        samples.push((x, y, 1.0));
        // The duplicates of a row have δ = 0.
        samples.extend((point.weight > 1).then(|| (x, 0.0, f64::from(point.weight - 1))));
    }
    let regression = Regression::fit(&samples);
    let is_outlier = |rank: usize| regression.is_upper_outlier(to_sample(&graph.points[rank]));
    (0..graph.points.len())
        .filter(|&rank| rank == 0 || is_outlier(rank))
        .collect()
}

/// Whether `point` has at least `min_density` and is well separated from every denser row.
fn is_peak(graph: &Graph, point: &Point, min_density: f64) -> bool {
    // A group of duplicates has no extent, so it needs no margin.
    let margin = if point.is_mostly_duplicates() {
        1.0
    } else {
        MIN_SEPARATION
    };
    point.rho >= min_density && point.delta >= margin * graph.dc
}

/// Selects the peaks that are outliers of the fit.
pub fn select_by_residual(graph: &Graph, min_density: f64) -> Vec<usize> {
    // The δ of the densest row is a convention, and would otherwise dominate the residuals.
    let other_deltas = graph.points[1..].iter().map(|point| point.delta);
    let mut centres = select_fit_outliers(graph, other_deltas.fold(0.0, f32::max));
    centres.retain(|&rank| rank == 0 || is_peak(graph, &graph.points[rank], min_density));
    centres
}

/// Sorts the peaks by descending δ, with dc after the last, and cuts at the largest ratio.
pub fn select_by_rank(graph: &Graph, min_density: f64) -> Vec<usize> {
    let mut peaks: Vec<usize> = (1..graph.points.len())
        .filter(|&rank| is_peak(graph, &graph.points[rank], min_density))
        .collect();
    peaks.sort_by_key(|&rank| Reverse(graph.points[rank].delta.to_bits()));
    let get_delta = |index: usize| {
        peaks
            .get(index)
            .map_or(graph.dc, |&rank| graph.points[rank].delta)
    };
    let get_ratio = |index: usize| (get_delta(index) / get_delta(index + 1)).to_bits();
    let last_index = (0..peaks.len()).max_by_key(|&index| get_ratio(index));
    peaks.truncate(last_index.map_or(0, |index| index + 1));
    peaks.push(0);
    peaks.sort_unstable();
    peaks
}
