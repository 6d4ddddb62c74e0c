//! Describes the methods, metrics and options from which the Python classes are built.

use std::sync::LazyLock;

use pyo3::prelude::*;
use reprise::cluster::{self, Representation};
use reprise::data::Request;
use reprise::method::{Parameter, ParameterList, Signature, generate_schema};
use reprise::metrics::{self, Task};
use reprise::registry::Registry;
use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::transformers::TRANSFORMERS;

/// The built-in methods and metrics.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);

/// The keys of [`Request`] that apply to a data frame.
const COLUMN_OPTIONS: [&str; 9] = [
    "numeric",
    "categorical",
    "ordinal",
    "ignore",
    "levels",
    "decimal",
    "dates",
    "missing",
    "not_missing",
];

/// Returns the description as JSON.
#[pyfunction]
pub fn describe_registry() -> String {
    let clusterers = cluster::METHODS
        .iter()
        .map(|entry| describe_method(&entry.signature));
    let mut column_options = list_fields::<Request>();
    column_options.retain(|field| COLUMN_OPTIONS.contains(&field.name.as_str()));
    let description = json!({
        "clusterers": Value::from_iter(clusterers),
        "transformers": Value::from_iter(TRANSFORMERS.iter().map(describe_method)),
        "metrics": Value::from_iter(metrics::METRICS.iter().filter_map(describe_metric)),
        "representation": describe_fields(&list_fields::<Representation>()),
        "column_options": describe_fields(&column_options),
    });
    description.to_string()
}

fn list_fields<T: JsonSchema>() -> Vec<Parameter> {
    ParameterList::from_schema(&generate_schema::<T>()).fields
}

fn describe_method(signature: &Signature) -> Value {
    json!({
        "name": signature.info.name,
        "summary": signature.info.summary,
        "source": signature.info.source,
        "reconstruction": signature.info.reconstruction,
        "parameters": describe_fields(&signature.parameters().fields),
        "is_random": (signature.check)(&Default::default()).unwrap_or(true),
    })
}

fn describe_fields(fields: &[Parameter]) -> Value {
    let describe_field = |field: &Parameter| {
        json!({
            "name": field.name,
            "required": field.required,
            "default": field.default(),
            "description": field.description(),
            "allowed_values": field.describe_allowed_values(),
            "schema": field.schema,
        })
    };
    fields.iter().map(describe_field).collect()
}

/// Returns `None` for a metric of a method's diagnostics, which are attributes in Python.
fn describe_metric(entry: &metrics::Entry) -> Option<Value> {
    let kind = match Task::ALL.map(|task| entry.supports_task(task)) {
        [true, true] => return None,
        [false, _] => "ranking",
        _ if entry.info.needs_test_set => "test",
        _ if entry.info.needs_classes => "external",
        _ => "internal",
    };
    Some(json!({ "name": entry.info.name, "summary": entry.info.summary, "kind": kind }))
}
