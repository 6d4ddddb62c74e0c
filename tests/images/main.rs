//! Tests of image decoding, image directories, and the `describe`, `search` and `serve` commands.

mod browser;
mod decoding;
mod dinov2;
mod directories;
mod fuzz;
mod gallery;
mod normalisation;
mod search;
mod server;
#[path = "../shared/mod.rs"]
mod shared;
