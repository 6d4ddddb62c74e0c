//! Tables, claims and pages, from result folders with known scores and from real runs.

mod claims;
mod commands;
mod names;
mod page;
mod published;
mod readings;
#[path = "../shared/mod.rs"]
mod shared;
mod support;
mod tables;
mod tutorial;
