//! Uniform manifold approximation and projection (McInnes, Healy and Melville 2018), with
//! `min_dist` 0.
//!
//! The graph and the loss are the authors'. The optimiser updates all points at once from the
//! previous epoch's coordinates, so the result depends on the seed and not on the threads.

mod layout;
mod projection;
#[cfg(test)]
mod tests;

use pulp::Arch;
use rayon::prelude::*;

pub use self::projection::UmapProjection;
use super::Embedding;
use crate::distance::{NeighbourIndex, Neighbours, Norm};
use crate::linalg::Sparse;
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed, memory};

/// The maximum number of Newton steps for a point's kernel bandwidth.
const BANDWIDTH_ITERATIONS: usize = 16;

/// The parameters of UMAP.
///
/// ```
/// use reprise_core::{matrix::Matrix, method::Seed, reduce::Umap};
///
/// let points = Matrix::from_fn(40, 5, |row, column| (row * (column + 1) % 17) as f64);
/// let embedding = Umap { dims: 2, neighbours: 10 }.fit(&points, Seed(0))?;
/// assert_eq!(embedding.coordinates.columns(), 2);
/// # Ok::<(), reprise_core::method::MethodError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Umap {
    /// The number of output dimensions.
    pub dims: usize,
    /// The size of a point's neighbourhood, itself included; at least 2.
    pub neighbours: usize,
}

impl Umap {
    /// The authors' default for `neighbours`.
    pub const DEFAULT_NEIGHBOURS: usize = 15;

    /// Embeds `points`, which are finite, by their Euclidean distances.
    pub fn fit(self, points: &Matrix, seed: Seed) -> Result<Embedding, MethodError> {
        let projection = self.fit_projection(points.clone(), seed)?;
        Ok(Embedding {
            coordinates: projection.coordinates.clone(),
            projection: Box::new(projection),
        })
    }

    /// Like [`Self::fit`], with a result that can be serialised.
    pub fn fit_projection(self, points: Matrix, seed: Seed) -> Result<UmapProjection, MethodError> {
        let index = NeighbourIndex::new(&points, Norm::L2);
        let find = |k| index.find_neighbours(k);
        Ok(UmapProjection {
            coordinates: self.embed_graph(points.rows(), find, seed)?,
            training_points: points,
            index: index.into(),
            neighbours: self.neighbours,
        })
    }

    /// Embeds `row_count` items under any distance. `find_neighbours(k)` returns the `k` nearest
    /// other items of each.
    pub fn embed_graph(
        self,
        row_count: usize,
        find_neighbours: impl FnOnce(usize) -> Neighbours,
        seed: Seed,
    ) -> Result<Matrix, MethodError> {
        if self.dims == 0 || self.neighbours < 2 {
            return Err(MethodError::Failed(format!(
                "UMAP needs `dims` of at least 1 and `neighbours` of at least 2, not {} and {}",
                self.dims, self.neighbours
            )));
        }
        let k = (self.neighbours - 1).min(row_count);
        // Construction holds several copies of each edge and coordinate.
        memory::require::<[u64; 10]>(row_count, k.saturating_add(self.dims), "UMAP")?;
        let graph = build_fuzzy_graph(&find_neighbours(k), row_count, k);
        Ok(layout::compute_layout(&graph, self.dims, seed, Arch::new()))
    }
}

/// Builds the fuzzy union of the memberships of each row's first `k` `neighbours`.
fn build_fuzzy_graph(neighbours: &Neighbours, row_count: usize, k: usize) -> Sparse {
    let compute_row = |row: usize| {
        let distances = neighbours.distances(row);
        compute_memberships(&distances[..k.min(distances.len())])
    };
    let memberships: Vec<Vec<f64>> = (0..row_count).into_par_iter().map(compute_row).collect();
    let iter_edges = |row: usize| {
        let others = neighbours.indices(row).iter().map(|&other| other as usize);
        others.zip(memberships[row].iter().copied())
    };
    // The two directions of an edge add up to a + b − ab.
    let edges = (0..row_count).flat_map(|row| {
        iter_edges(row).map(move |(other, weight)| {
            let reverse = iter_edges(other).find(|edge| edge.0 == row);
            let reverse_weight = reverse.map_or(0.0, |edge| edge.1);
            (row, other, weight * (1.0 - 0.5 * reverse_weight))
        })
    });
    Sparse::from_edges(row_count, edges)
}

/// Converts ascending `distances` to memberships exp(−(d − ρ)/σ), where ρ is the smallest positive
/// distance and σ makes them sum to log₂ of the neighbourhood size.
pub(crate) fn compute_memberships(distances: &[f32]) -> Vec<f64> {
    let offset = distances.iter().find(|&&distance| distance > 0.0);
    let offset = offset.copied().map_or(0.0, f64::from);
    let excesses = (distances.iter()).map(|&distance| (f64::from(distance) - offset).max(0.0));
    let target = libm::log2(distances.len() as f64 + 1.0);
    // The sum is convex in 1/σ, so Newton's method converges monotonically from 0.
    let mean_distance =
        distances.iter().copied().map(f64::from).sum::<f64>() / distances.len() as f64;
    let (mut rate, max_rate) = (0.0, 1e3 / mean_distance);
    let mut memberships = vec![1.0; distances.len()];
    for _ in 0..BANDWIDTH_ITERATIONS {
        let residual = memberships.iter().sum::<f64>() - target;
        let slope: f64 = excesses.clone().zip(&memberships).map(|(x, y)| x * y).sum();
        if residual < 1e-3 || slope <= 0.0 {
            break;
        }
        rate = f64::min(rate + residual / slope, max_rate);
        for (membership, excess) in memberships.iter_mut().zip(excesses.clone()) {
            *membership = libm::exp(-rate * excess);
        }
    }
    memberships
}
