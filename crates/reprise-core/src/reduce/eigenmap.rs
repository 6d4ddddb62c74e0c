//! Laplacian eigenmaps (Belkin and Niyogi, 2003), with the edge weights of drtoolbox.

use super::{Embedding, Projection};
use crate::distance::{Distance, Minkowski, Norm, find_connecting_edges, find_neighbours};
use crate::linalg::{Eigenpairs, Sparse, Symmetric, fix_signs};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::partition::{UnionFind, group_duplicates};
use crate::progress::Step;

/// Two row indices, the lower first, and their distance.
type Edge = (usize, usize, f32);

/// The first `dims` solutions of L·y = λ·D·y after the constant one, scaled so that yᵀ·D·y = 1.
///
/// Two points are adjacent if either is among the other's `neighbours` nearest. If the graph is
/// disconnected, the shortest edges that connect it are added, so that no dimension is only a
/// component indicator.
pub fn laplacian_eigenmap(
    points: &Matrix,
    neighbours: usize,
    dims: usize,
) -> Result<Embedding, MethodError> {
    let rows = points.rows();
    let distance = Minkowski::new(points, Norm::L2);
    let mut edges = build_neighbour_edges(&distance, neighbours);
    let max_length = edges.iter().map(|edge| edge.2).fold(0.0, f32::max);
    let weighted = |edges: &[Edge]| {
        let weigh = |&(from, to, length): &Edge| (from, to, weight(length, max_length));
        Sparse::from_edges(rows, edges.iter().map(weigh))
    };
    let mut graph = weighted(&edges);
    let components = graph.find_components();
    if components.iter().any(|&component| component > 0) {
        let connecting_edges = find_connecting_edges(&distance, &components).into_iter();
        edges.extend(connecting_edges.map(|(length, [from, to])| (from, to, length)));
        graph = weighted(&edges);
    }
    let count = dims.saturating_add(1);
    let vectors = match solve_with_merged_twins(&graph, count)? {
        Some(vectors) => vectors,
        None => solve_random_walk(graph, count)?.vectors,
    };
    let dims = vectors.columns().saturating_sub(1);
    let mut coordinates = Matrix::from_fn(rows, dims, |row, dim| vectors[(row, dim + 1)]);
    fix_signs(&mut coordinates);
    let projection = Box::new(NeighbourProjection {
        training_points: points.clone(),
        neighbours,
        max_length,
        coordinates: coordinates.clone(),
    });
    Ok(Embedding {
        coordinates,
        projection,
    })
}

/// Returns the `count` leading solutions of W·y = μ·D·y, scaled so that yᵀ·D·y = 1.
fn solve_random_walk(graph: Sparse, count: usize) -> Result<Eigenpairs, MethodError> {
    let degrees = graph.compute_degrees();
    let mut pairs = graph.into_normalised().compute_largest_eigenpairs(count)?;
    for (node, degree) in degrees.into_iter().enumerate() {
        (pairs.vectors.row_mut(node).iter_mut()).for_each(|x| *x /= degree.sqrt());
    }
    Ok(pairs)
}

/// Returns the vectors of [`solve_random_walk`] from the smaller graph in which twins are merged:
/// nodes with the same edges to all other nodes, as most duplicate points have.
///
/// The solutions that differ between twins have μ ≤ 0. The result is `None` if one of them may be
/// among the leading `count`, or if there are no twins.
fn solve_with_merged_twins(graph: &Sparse, count: usize) -> Result<Option<Matrix>, MethodError> {
    let node_count = graph.order();
    let sets = UnionFind::new(node_count);
    // Twins that are adjacent, at distance 0, have equal rows once each has a loop of weight 1.
    for has_loops in [false, true] {
        let twins = group_duplicates(node_count, |node| {
            let before = graph.row(node).filter(move |entry| entry.0 < node);
            let after = graph.row(node).filter(move |entry| entry.0 > node);
            let entries = before.chain(has_loops.then_some((node, 1.0))).chain(after);
            entries.flat_map(|(other, weight)| [other as u64, weight.to_bits()])
        });
        for (node, &group) in twins.groups.iter().enumerate() {
            sets.union(node as u32, twins.first_rows[group as usize] as u32);
        }
    }
    let labels = sets.to_labels();
    let merged_count = labels.iter().max().map_or(0, |&last| last as usize + 1);
    if merged_count == node_count || merged_count < count {
        return Ok(None);
    }
    let get_label = |node: usize| labels[node] as usize;
    let edges = (0..node_count).flat_map(|node| {
        let entries = graph.row(node);
        entries.map(move |(other, weight)| (get_label(node), get_label(other), weight))
    });
    // `from_edges` mirrors the edges off the diagonal.
    let merged = Sparse::from_edges(merged_count, edges.filter(|edge| edge.0 <= edge.1));
    let Eigenpairs { values, vectors } = solve_random_walk(merged, count)?;
    let expand = || {
        Matrix::from_fn(node_count, count, |node, dim| {
            vectors[(get_label(node), dim)]
        })
    };
    Ok((values[count - 1] > 0.0).then(expand))
}

/// Returns the edge weight, which decreases from 1 to exp(−½) at `max_length` and is constant
/// beyond.
fn weight(length: f32, max_length: f32) -> f64 {
    let ratio = if length > 0.0 {
        (f64::from(length) / f64::from(max_length)).min(1.0)
    } else {
        0.0
    };
    libm::exp(-ratio * ratio / 2.0)
}

fn deduplicate_edges(edges: impl Iterator<Item = Edge>) -> Vec<Edge> {
    let lower_first = |(from, to, length): Edge| (from.min(to), from.max(to), length);
    let mut edges: Vec<Edge> = edges.map(lower_first).collect();
    edges.sort_unstable_by_key(|&(from, to, _)| (from, to));
    edges.dedup();
    edges
}

fn build_neighbour_edges(distance: &dyn Distance, neighbours: usize) -> Vec<Edge> {
    let neighbour_list = find_neighbours(distance, neighbours);
    deduplicate_edges((0..distance.rows()).flat_map(|row| {
        let others = neighbour_list
            .indices(row)
            .iter()
            .zip(neighbour_list.distances(row));
        others.map(move |(&other, &length)| (row, other as usize, length))
    }))
}

/// Projects a point to the weighted mean of its neighbours, which minimises its term of the
/// objective.
struct NeighbourProjection {
    training_points: Matrix,
    neighbours: usize,
    max_length: f32,
    coordinates: Matrix,
}

impl Projection for NeighbourProjection {
    fn project(&self, points: &Matrix) -> Matrix {
        let mut projected = Matrix::zeros(points.rows(), self.coordinates.columns());
        let step = Step::new("projection", points.rows());
        for (row, point) in points.iter_rows().enumerate() {
            step.advance(1);
            let lengths = Norm::L2.compute_distances(&self.training_points, point);
            let mut neighbour_list: Vec<usize> = (0..lengths.len()).collect();
            neighbour_list.sort_by_key(|&other| lengths[other].to_bits());
            neighbour_list.truncate(self.neighbours);
            let weight = |other: usize| weight(lengths[other], self.max_length);
            let total: f64 = neighbour_list.iter().map(|&other| weight(other)).sum();
            for other in neighbour_list {
                for (sum, x) in projected
                    .row_mut(row)
                    .iter_mut()
                    .zip(self.coordinates.row(other))
                {
                    *sum += x * weight(other) / total;
                }
            }
        }
        projected
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds the graph of points on a curve, most of which have several duplicates.
    fn build_graph(distinct_count: usize) -> Sparse {
        let rows = (0..distinct_count).flat_map(|index| vec![index as f64; 1 + index * index % 7]);
        let points: Vec<[f64; 1]> = rows.map(|x| [x * x.sqrt()]).collect();
        let distance = Minkowski::new(&Matrix::from_rows(&points), Norm::L2);
        let edges = build_neighbour_edges(&distance, 6).into_iter();
        let weigh = |(from, to, length)| (from, to, weight(length, 10.0));
        Sparse::from_edges(points.len(), edges.map(weigh))
    }

    #[test]
    fn merging_twins_preserves_the_leading_solutions() {
        let graph = build_graph(12);
        let mut actual = solve_with_merged_twins(&graph, 4).unwrap().unwrap();
        let mut expected = solve_random_walk(graph, 4).unwrap().vectors;
        fix_signs(&mut actual);
        fix_signs(&mut expected);
        for (actual, expected) in actual.values().iter().zip(expected.values()) {
            assert!((actual - expected).abs() < 1e-7, "{actual} {expected}");
        }
    }

    #[test]
    fn twins_are_not_merged_if_a_leading_solution_can_separate_them() {
        // A star has μ = 1, −1, and 0 for the solutions that separate its leaves.
        let star = Sparse::from_edges(5, (1..5).map(|leaf| (0, leaf, 0.5)));
        assert!(solve_with_merged_twins(&star, 1).unwrap().is_some());
        assert!(solve_with_merged_twins(&star, 2).unwrap().is_none());
    }
}
