//! Dimensionality reduction.
//!
//! Every reduction is reproducible and can project new points. All but UMAP normalise their signs
//! and, if the data have fewer dimensions than requested, return those.

mod columns;
mod eigenmap;
mod factors;
mod kernel_pca;
mod pca;
mod umap;
mod whitening;

pub(crate) use columns::orthonormalise_columns;
pub use eigenmap::laplacian_eigenmap;
pub use factors::Factors;
pub use kernel_pca::{KernelProjection, SigmaIs, kernel_pca};
pub use pca::{Linear, pca};
pub(crate) use umap::compute_memberships;
pub use umap::{Umap, UmapProjection};
pub use whitening::Whitening;

use crate::matrix::Matrix;

/// A fitted map into the reduced space.
pub trait Projection: Send + Sync {
    /// The coordinates of each row of `points`.
    fn project(&self, points: &Matrix) -> Matrix;
}

/// The coordinates of the training points, and the projection for new points.
pub struct Embedding {
    /// The coordinates of the points that the reduction was fitted to.
    pub coordinates: Matrix,
    /// Projects new points.
    pub projection: Box<dyn Projection>,
}

impl Embedding {
    /// Applies `projection` to `points`.
    pub fn new(points: &Matrix, projection: impl Projection + 'static) -> Self {
        Self {
            coordinates: projection.project(points),
            projection: Box::new(projection),
        }
    }
}
