//! Distances between rows, and all all-pairs and neighbour queries.

mod approximate;
mod cosine;
mod cw_ssim;
mod dense;
mod geometry;
mod minkowski;
mod mixed;
mod neighbours;
mod partial;
mod point_query;
mod precomputed;
mod quantiles;
mod quantised;
mod silhouette;
#[cfg(test)]
pub(crate) mod tests;
mod tiles;
pub(crate) mod tree;
mod triangle;
mod vectors;

pub use approximate::{CANDIDATE_COUNT, find_approximate_neighbours};
pub(crate) use approximate::{Conversion, InvertedFile, NeighbourIndex, PointSet};
pub use cosine::Cosine;
pub use cw_ssim::{CwSsim, Wavelets};
pub use dense::Dense;
pub use geometry::{Geometry, Metric, Span};
pub use minkowski::{Minkowski, Norm};
pub use mixed::Mixed;
pub use neighbours::{
    Neighbours, build_minimum_spanning_tree, find_connecting_edges, find_nearest_references,
    find_neighbours,
};
pub(crate) use partial::Partial;
pub use precomputed::Precomputed;
pub use quantiles::Quantiles;
pub use silhouette::mean_silhouette;

use std::ops::Range;

/// The distances among a fixed set of rows.
///
/// A distance is finite, never negative, exactly symmetric, and 0 from a row to itself. It need
/// not obey the triangle inequality. Its bits do not depend on the block it is computed in, the
/// thread or the SIMD level.
pub trait Distance: Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Writes the distance from `row` to each of `others` into `out`, which is as long.
    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]);

    /// The distance between two rows.
    fn between(&self, row: usize, other: usize) -> f32 {
        let mut out = [0.0];
        self.fill(row, other..other + 1, &mut out);
        out[0]
    }

    /// The columns that the distance is computed from, if any. They let a query prune most pairs.
    fn geometry(&self) -> Option<&dyn Geometry> {
        None
    }

    /// Whether `row` has no value in any column, and so is at the maximum distance from every other
    /// row.
    fn is_blank(&self, _row: usize) -> bool {
        false
    }
}

impl Distance for &dyn Distance {
    fn rows(&self) -> usize {
        (**self).rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        (**self).fill(row, others, out);
    }

    fn between(&self, row: usize, other: usize) -> f32 {
        (**self).between(row, other)
    }

    fn geometry(&self) -> Option<&dyn Geometry> {
        (**self).geometry()
    }

    fn is_blank(&self, row: usize) -> bool {
        (**self).is_blank(row)
    }
}
