//! The regression gate: compares scores with a stored baseline, or two runs with each other.

mod baseline;
mod comparison;
#[cfg(test)]
mod tests;

pub use baseline::{match_baseline_format, read_baseline, update_baseline};
pub use comparison::{Comparison, compare, find_changes};
