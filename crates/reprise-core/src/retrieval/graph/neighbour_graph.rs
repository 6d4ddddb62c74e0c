//! The neighbour graph, and diffusion over it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::regression::MAX_EXAMPLES;
use super::vector_cache::VectorCache;
use crate::distance::Neighbours;
use crate::linalg::{Sparse, Symmetric, add_scaled, solve_conjugate_gradients, solve_positive};
use crate::matrix::Matrix;
use crate::progress::Step;

/// The weight factor of an edge whose endpoints are not mutual neighbours.
const NON_MUTUAL_WEIGHT: f64 = 0.1;
/// The residual at which diffusion stops; a smaller one changes no score's third digit.
const TOLERANCE: f64 = 1e-4;

/// The local density around one point.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LocalScale {
    /// The distance to the median neighbour, which scales this point's edges.
    pub scale: f64,
    /// The distance to the farthest neighbour.
    radius: f32,
}

impl LocalScale {
    /// Takes the neighbour `distances` in ascending order. Uses `fallback` if their median is 0.
    fn new(distances: &[f32], fallback: f64) -> Self {
        let median = get_lower_median(distances);
        Self {
            scale: if median > 0.0 { median } else { fallback },
            radius: distances.last().copied().unwrap_or(0.0),
        }
    }

    fn compute_affinity(self, other: Self, distance: f32) -> f64 {
        let distance = f64::from(distance);
        libm::exp(-distance * distance / (self.scale * other.scale))
    }
}

/// Returns the lower median of sorted `distances`, or 0 if empty.
pub fn get_lower_median(distances: &[f32]) -> f64 {
    let median = distances.get(distances.len().saturating_sub(1) / 2);
    median.copied().map_or(0.0, f64::from)
}

/// Computes the median of the positive `distances`, or 1 if there are none.
pub fn compute_positive_median(mut distances: Vec<f32>) -> f64 {
    distances.retain(|&distance| distance > 0.0);
    distances.sort_unstable_by(f32::total_cmp);
    if distances.is_empty() {
        1.0
    } else {
        get_lower_median(&distances)
    }
}

/// A weighted, symmetric k-nearest-neighbour graph.
#[derive(Serialize, Deserialize)]
pub struct NeighbourGraph {
    weights: Sparse,
    degrees: Vec<f64>,
    pub local_scales: Vec<LocalScale>,
    neighbour_count: usize,
    median_scale: f64,
}

impl NeighbourGraph {
    /// Builds the graph from the up to `neighbour_count` `neighbours` of each image.
    pub fn new(
        neighbours: Neighbours,
        image_count: usize,
        neighbour_count: usize,
        use_shared: bool,
    ) -> Self {
        let scales =
            (0..image_count).map(|image| get_lower_median(neighbours.distances(image)) as f32);
        let median_scale = compute_positive_median(scales.collect());
        let local_scales: Vec<LocalScale> = (0..image_count)
            .map(|image| LocalScale::new(neighbours.distances(image), median_scale))
            .collect();
        let affinities = build_affinities(neighbours, &local_scales);
        let weights = if use_shared {
            reweight_by_shared_neighbours(affinities)
        } else {
            affinities
        };
        Self {
            degrees: weights.compute_degrees(),
            weights,
            local_scales,
            neighbour_count,
            median_scale,
        }
    }

    /// Returns the local scale and edges of an external query at the given `distances`.
    pub fn attach_query(&self, distances: &[f32]) -> (LocalScale, Vec<(usize, f64)>) {
        let mut order: Vec<usize> = (0..distances.len()).collect();
        let last = self.neighbour_count.min(order.len() - 1);
        let distance_key = |&image: &usize| (distances[image].to_bits(), image);
        order
            .select_nth_unstable_by_key(last, distance_key)
            .0
            .sort_unstable_by_key(distance_key);
        let neighbour_distances: Vec<f32> = (order.iter().take(self.neighbour_count))
            .map(|&image| distances[image])
            .collect();
        let query_scale = LocalScale::new(&neighbour_distances, self.median_scale);
        let build_edge = |(rank, image): (usize, usize)| {
            let (other, distance) = (self.local_scales[image], distances[image]);
            let factor = match (rank < self.neighbour_count, distance <= other.radius) {
                (true, true) => 1.0,
                (false, false) => return None,
                _ => NON_MUTUAL_WEIGHT,
            };
            Some((
                image,
                factor * query_scale.compute_affinity(other, distance),
            ))
        };
        (
            query_scale,
            order
                .into_iter()
                .enumerate()
                .filter_map(build_edge)
                .collect(),
        )
    }

    /// Solves for the steady state in which the `clamped` images keep their values, an external
    /// query connected by `query_edges` keeps `query_value`, and every other image equals the
    /// weighted mean of its neighbours and of 0 with weight `leak`.
    pub fn diffuse(
        &self,
        clamped: &[(usize, f64)],
        query_edges: &[(usize, f64)],
        query_value: f64,
        leak: f64,
    ) -> Vec<f64> {
        let mut diagonal: Vec<f64> = self.degrees.iter().map(|degree| degree + leak).collect();
        let mut right_hand_side = vec![0.0; diagonal.len()];
        for &(image, weight) in query_edges {
            diagonal[image] += weight;
            right_hand_side[image] += weight * query_value;
        }
        for &(image, value) in clamped {
            diagonal[image] = f64::INFINITY;
            for (other, weight) in self.weights.row(image) {
                right_hand_side[other] += weight * value;
            }
        }
        let mut values =
            solve_conjugate_gradients(&diagonal, &self.weights, right_hand_side, TOLERANCE);
        clamped
            .iter()
            .for_each(|&(image, value)| values[image] = value);
        values
    }

    /// Computes [`Self::diffuse`] without an external query, as a linear combination of the impulse
    /// responses that `cache` holds for this `leak`. Returns `None` if more than [`MAX_EXAMPLES`]
    /// images are clamped.
    pub fn superpose(
        &self,
        cache: &VectorCache,
        clamped: &[(usize, f64)],
        leak: f64,
    ) -> Option<Vec<f64>> {
        if clamped.len() > MAX_EXAMPLES {
            return None;
        }
        let compute_response = |image: usize| {
            let diagonal: Vec<f64> = self.degrees.iter().map(|degree| degree + leak).collect();
            let source = (0..diagonal.len()).map(|other| f64::from(other == image));
            solve_conjugate_gradients(&diagonal, &self.weights, source.collect(), TOLERANCE)
        };
        let responses: Vec<&[f64]> = (clamped.iter())
            .map(|&(image, _)| cache.get_or_compute(image, || compute_response(image)))
            .collect();
        let clamped_responses = Matrix::from_fn(clamped.len(), clamped.len(), |row, column| {
            responses[row][clamped[column].0]
        });
        let targets: Vec<f64> = clamped.iter().map(|&(_, value)| value).collect();
        let mut values = vec![0.0; self.degrees.len()];
        for (response, coefficient) in responses
            .iter()
            .zip(solve_positive(&clamped_responses, &targets)?)
        {
            add_scaled(&mut values, coefficient, response);
        }
        Some(values)
    }
}

/// Builds the symmetric matrix of the affinities between `neighbours`.
fn build_affinities(neighbours: Neighbours, local_scales: &[LocalScale]) -> Sparse {
    let (image_count, k) = (local_scales.len(), neighbours.indices(0).len());
    let step = Step::new("graph edges", image_count);
    let mut weights = vec![0.0; image_count * k];
    let rows = weights.par_chunks_mut(k.max(1)).enumerate();
    rows.for_each(|(image, weights)| {
        step.advance(1);
        let edges = neighbours
            .indices(image)
            .iter()
            .zip(neighbours.distances(image));
        for (weight, (&other, &distance)) in weights.iter_mut().zip(edges) {
            let other = other as usize;
            // A mutual edge is added once from each endpoint.
            let is_mutual = neighbours.indices(other).contains(&(image as u32));
            let factor = if is_mutual { 0.5 } else { NON_MUTUAL_WEIGHT };
            *weight = factor * local_scales[image].compute_affinity(local_scales[other], distance);
        }
    });
    let edges = (0..image_count).flat_map(|image| {
        let edges = neighbours.indices(image).iter().zip(&weights[image * k..]);
        edges.map(move |(&other, &weight)| (image, other as usize, weight))
    });
    Sparse::from_edge_iterator(image_count, edges)
}

/// Scales each edge by the cosine similarity of its endpoints' rows, preserving the total weight.
/// Edges between clusters share few neighbours and are weakened.
fn reweight_by_shared_neighbours(mut graph: Sparse) -> Sparse {
    let image_count = graph.order();
    // Each image gets a self-loop with the weight of its strongest edge.
    let measure_row = |image: usize| {
        let weights = graph.row(image).map(|(_, weight)| weight);
        let self_weight = weights.clone().fold(0.0, f64::max);
        (
            self_weight,
            weights
                .chain([self_weight])
                .map(|x| x * x)
                .sum::<f64>()
                .sqrt(),
        )
    };
    let (self_weight, norms): (Vec<f64>, Vec<f64>) = (0..image_count).map(measure_row).unzip();
    let iter_lower_edges = |image: usize| graph.row(image).take_while(move |edge| edge.0 < image);
    let step = Step::new("shared neighbours", image_count);
    let reweight_edges = |dense_row: &mut Vec<f64>, image: usize| {
        step.advance(1);
        graph
            .row(image)
            .for_each(|(other, weight)| dense_row[other] = weight);
        let compute_weight = |(other, weight): (usize, f64)| {
            let dot_product = graph.row_sum(other, |third| dense_row[third])
                + weight * (self_weight[image] + self_weight[other]);
            let cosine = dot_product / (norms[image] * norms[other]).max(f64::MIN_POSITIVE);
            weight * cosine
        };
        let weights: Vec<f64> = iter_lower_edges(image).map(compute_weight).collect();
        graph
            .row(image)
            .for_each(|(other, _)| dense_row[other] = 0.0);
        weights
    };
    let rows = (0..image_count).into_par_iter().with_min_len(1024);
    let weights: Vec<f64> = rows
        .map_init(|| vec![0.0; image_count], reweight_edges)
        .flatten_iter()
        .collect();
    let total: f64 = weights.iter().map(|weight| 2.0 * weight).sum();
    let gain = graph.compute_degrees().iter().sum::<f64>() / total.max(f64::MIN_POSITIVE);
    graph.set_lower_weights(weights.into_iter().map(|weight| gain * weight));
    graph
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distance::{Minkowski, Norm, find_neighbours};

    fn build_example() -> (Matrix, NeighbourGraph) {
        let points = Matrix::from_fn(60, 2, |row, axis| libm::sin((row * (row + axis)) as f64));
        let neighbours = find_neighbours(&Minkowski::new(&points, Norm::L1), 6);
        (points, NeighbourGraph::new(neighbours, 60, 6, true))
    }

    #[test]
    fn superposition_matches_diffusion() {
        let ((_, graph), clamped) = (build_example(), [(0, 1.0), (7, -0.5), (30, 0.2)]);
        let superposed = graph
            .superpose(&VectorCache::new(60).unwrap(), &clamped, 0.1)
            .unwrap();
        let diffused = graph.diffuse(&clamped, &[], 0.0, 0.1);
        assert!((superposed.iter().zip(diffused)).all(|(x, y)| (x - y).abs() < 1e-3));
    }

    #[test]
    fn reweighting_weakens_a_bridge_and_preserves_the_total() {
        let pairs = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)];
        let graph = reweight_by_shared_neighbours(Sparse::from_edges(
            6,
            pairs.map(|(from, to)| (from, to, 1.0)),
        ));
        let weights: Vec<f64> = graph.row(2).map(|(_, weight)| weight).collect();
        assert!((weights[2] / weights[0] - 0.5 / 0.75_f64.sqrt()).abs() < 1e-12);
        assert!((graph.compute_degrees().iter().sum::<f64>() - 14.0).abs() < 1e-12);
    }

    #[test]
    fn unclamped_images_satisfy_the_steady_state_equation() {
        let (points, graph) = build_example();
        let (_, edges) = graph.attach_query(&Norm::L1.compute_distances(&points, &[0.1, 0.2]));
        let values = graph.diffuse(&[(0, 1.0), (1, -0.5)], &edges, 0.7, 0.1);
        assert_eq!(values[..2], [1.0, -0.5]);
        for image in 2..60 {
            let member_terms = graph
                .weights
                .row(image)
                .map(|(other, weight)| (values[other], weight));
            let query_terms = edges
                .iter()
                .filter(|edge| edge.0 == image)
                .map(|edge| (0.7, edge.1));
            let terms = member_terms.chain(query_terms).chain([(0.0, 0.1)]);
            let residual: f64 = terms
                .map(|(value, weight)| weight * (value - values[image]))
                .sum();
            assert!(residual.abs() < 1e-3);
        }
    }
}
