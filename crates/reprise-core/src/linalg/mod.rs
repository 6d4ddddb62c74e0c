//! Matrix products, linear systems and leading eigenpairs, with the same bits at any number of
//! threads.

mod eigen;
mod exponential;
mod krylov;
mod product;
pub(crate) mod single_precision;
mod solve;
mod sparse;
mod subspace;
mod tiles;

pub use eigen::{Eigenpairs, Symmetric, compute_largest_eigenpairs, fix_signs};
pub use exponential::apply_negative_expm1;
pub use product::{add_scaled, dot, product};
pub use solve::{solve_conjugate_gradients, solve_positive};
pub use sparse::Sparse;
pub use tiles::Tiles;
