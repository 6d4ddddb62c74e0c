//! Reruns published clustering and image-retrieval experiments, and says which claims hold.
//!
//! Data flows one way: [`spec`] → [`run`] → [`results`] → [`report`]. The methods themselves
//! ([`distance`], [`cluster`], [`reduce`], [`retrieval`], [`metrics`]) are plain numerical code
//! that knows nothing of specs, files or terminals, and can be called directly.

pub mod cli;
pub mod command;
pub mod data;
pub mod files;
pub mod machine;
pub mod model;
pub mod program;
pub mod registry;
pub mod report;
pub mod results;
pub mod run;
pub mod search;
mod serve;
pub mod spec;
mod terminal;
pub mod text;

pub use reprise_core::{
    classify, cluster, descriptor, distance, linalg, matrix, method, metrics, progress, reduce,
    retrieval,
};
