//! The numerical code of `reprise`: distances, clustering and retrieval methods, and metrics.
//!
//! This crate does no file or terminal I/O and knows nothing of specs. The `reprise` crate
//! re-exports its modules.

pub mod classify;
pub mod cluster;
pub mod descriptor;
pub mod distance;
pub mod images;
pub mod linalg;
pub mod matrix;
pub mod method;
pub mod metrics;
mod partition;
pub mod progress;
pub mod reduce;
pub mod retrieval;
mod simd;
pub mod table;
pub mod text;
