//! Unit tests of the baseline methods that need access to their internals.

mod peers;
mod properties;

use serde_json::Value;

use super::{Clustering, DistanceKind, Input, METHODS};
use crate::method::{MethodError, Seed};
use crate::table::Table;

/// Fits the registered method `name` to `table` with the mixed distance.
fn fit_by_name(name: &str, parameters: Value, table: &Table) -> Result<Clustering, MethodError> {
    let input = Input::from_table(table.clone(), DistanceKind::Mixed);
    fit_input_by_name(name, parameters, &input)
}

fn fit_input_by_name(
    name: &str,
    parameters: Value,
    input: &Input,
) -> Result<Clustering, MethodError> {
    let entry = METHODS
        .iter()
        .find(|entry| entry.signature.info.name == name);
    (entry.unwrap().fit)(parameters.as_object().unwrap(), input, Seed(1))
}

/// Asserts that `actual` has no noise and equals `expected` up to the numbering of clusters.
#[track_caller]
fn assert_same_partition(actual: &Clustering, expected: &[u32]) {
    let labels: Vec<u32> = actual.labels.iter().flatten().copied().collect();
    assert_eq!(
        Clustering::from_renumbered_labels(&labels),
        Clustering::from_renumbered_labels(expected)
    );
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    let max_error = tolerance * expected.abs().max(1e-3);
    assert!(
        (actual - expected).abs() <= max_error,
        "{actual} is not {expected}"
    );
}
