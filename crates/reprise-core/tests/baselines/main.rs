//! Checks of every registered clusterer, and of the clustering metrics.

mod common_checks;
mod degenerate_tables;
mod distances;
mod metrics;
mod noise_policies;
mod standard_methods;

use reprise_core::cluster::Entry;
use reprise_core::method::Parameters;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Returns a cheap setting of a method with this `k`, or `None` if the method rejects it.
fn build_parameters(entry: &Entry, k: Option<usize>) -> Option<Parameters> {
    let fields = entry.signature.parameters();
    let mut parameters = Parameters::from_iter(k.map(|k| ("k".into(), k.into())));
    for (name, max) in [("starts", 2), ("generations", 3), ("population", 6)] {
        let default = fields.get(name).and_then(|field| field.default()?.as_u64());
        parameters.extend(default.map(|default| (name.into(), default.min(max).into())));
    }
    let is_valid = (entry.signature.check)(&parameters).is_ok();
    is_valid.then_some(parameters)
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance * expected.abs().max(1e-3),
        "{actual} is not {expected}"
    );
}
