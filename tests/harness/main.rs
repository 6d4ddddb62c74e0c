//! Integration tests of `run`, `check`, `list` and `cache`, through the executable.
#![cfg(unix)]

mod architecture;
mod cache;
mod check;
mod command_process;
mod data_sweeps;
mod distances;
mod examples;
mod export;
mod library;
mod limits;
mod listing;
mod own_methods;
mod own_metrics;
mod progress;
mod project;
mod publishing;
mod results;
mod retrieval;
mod selection;
mod slurm;
mod specs;
mod stored;
mod suites;
mod sweeps;
mod umap;
mod verdicts;
