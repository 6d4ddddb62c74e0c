//! The JSON schema of a spec, for editors.

use serde_json::{Map, Value, json};

use super::data_sweep::list_perturbation_fields;
use super::datasets::list_suites;
use super::header::Header;
use super::labellings::LabellingRule;
use super::metrics::MetricSection;
use super::sweep::Range;
use super::views::Views;
use super::{K_CLASSES, StageKeys, TimeLimit};
use crate::data::{Generator, Request, catalog};
use crate::method::{Parameter, ParameterList, generate_schema};
use crate::metrics::Task;
use crate::registry::{Entry, Registry};

/// Returns the schema of specs that use the methods of `registry`.
pub fn build_json_schema(registry: &Registry) -> Value {
    let mut spec = generate_schema::<Header>().to_value();
    spec["title"] = json!("reprise spec");
    spec["required"] = json!(["dataset", "method"]);
    spec["definitions"] = json!({ "range": build_subschema::<Range>() });
    merge_properties(
        &mut spec["properties"],
        build_subschema::<Views>()["properties"].take(),
    );
    let lists = json!({
        "dataset": { "type": "array", "minItems": 1, "items": build_dataset_schema() },
        "method": { "type": "array", "minItems": 1, "items": build_method_schema(registry) },
        "metric": { "type": "array", "items": build_subschema::<MetricSection>() },
    });
    merge_properties(&mut spec["properties"], lists);
    spec
}

fn build_subschema<T: schemars::JsonSchema>() -> Value {
    let mut schema = generate_schema::<T>();
    schema.remove("$schema");
    schema.remove("title");
    schema.to_value()
}

fn merge_properties(object: &mut Value, additions: Value) {
    if let (Some(object), Value::Object(additions)) = (object.as_object_mut(), additions) {
        object.extend(additions);
    }
}

/// Returns properties that accept each field as one value, a list of values or a range.
fn build_sweep_properties<'a>(fields: impl Iterator<Item = &'a Parameter>) -> Value {
    let build_sweep_properties = |field: &Parameter| {
        let single_value = match field.name.as_str() {
            "k" => json!({ "anyOf": [field.schema, { "const": K_CLASSES }] }),
            _ => field.schema.clone(),
        };
        let forms = json!([single_value, { "type": "array", "items": single_value }, { "$ref": "#/definitions/range" }]);
        (
            field.name.clone(),
            json!({ "description": field.description(), "anyOf": forms }),
        )
    };
    fields
        .map(build_sweep_properties)
        .collect::<Map<_, _>>()
        .into()
}

fn build_dataset_schema() -> Value {
    let names: Vec<&str> = catalog::list_entries()
        .iter()
        .map(|entry| &*entry.name)
        .collect();
    let mut dataset = build_subschema::<Request>();
    dataset["properties"]["name"]["examples"] = json!(names);
    let reserved_properties = json!({
        "title": { "type": "string", "description": "Its name in results." },
        "suite": { "enum": list_suites(), "description": "Every data set of this battery." },
        "labellings": build_subschema::<LabellingRule>(),
        "replicates": { "type": "integer", "minimum": 1, "description": "The number of independent draws of the data." },
        "test": {
            "description": "The images on which `recognition` is scored.",
            "anyOf": [{ "enum": names }, build_subschema::<Request>()],
        },
    });
    let properties = &mut dataset["properties"];
    merge_properties(properties, reserved_properties);
    merge_properties(
        properties,
        build_sweep_properties(list_perturbation_fields().fields.iter()),
    );
    for key in ["label", "label_file"] {
        properties[key]["type"] = json!(["string", "array"]);
        properties[key]["items"] = json!({ "type": "string" });
    }
    properties["generate"] = build_generator_schema();
    for task in Task::ALL {
        merge_properties(
            &mut dataset["properties"],
            build_sweep_properties(StageKeys::of(task).all()),
        );
    }
    dataset
}

fn build_generator_schema() -> Value {
    let mut schema = build_subschema::<Generator>();
    for kind in schema["oneOf"].as_array_mut().into_iter().flatten() {
        let list = ParameterList::from_schema(&kind.clone().try_into().unwrap_or_default());
        let settings = list.fields.iter().filter(|field| field.name != "kind");
        merge_properties(&mut kind["properties"], build_sweep_properties(settings));
    }
    schema
}

fn build_method_schema(registry: &Registry) -> Value {
    let entries = || {
        Task::ALL
            .into_iter()
            .flat_map(|task| registry.methods(task))
    };
    let mut names: Vec<&str> = entries().map(Entry::name).collect();
    names.sort_unstable();
    names.dedup();
    let string_array = json!({ "type": "array", "items": { "type": "string" } });
    let reserved_properties = json!({
        "name": { "enum": names },
        "title": { "type": "string", "description": "Its name in results." },
        "best": { "type": "string", "description": "Select the sweep's best setting by this metric; sweep.csv has every setting." },
        "datasets": { "allOf": [string_array], "description": "Run on these data sets only." },
        "paired": { "type": "array", "description": "Parameters that step together and do not multiply." },
        "on": { "type": "object", "description": "Other values for one data set: on.TITLE.KEY = VALUE." },
        "timeout": build_subschema::<TimeLimit>(),
    });
    let build_method_rule = |entry: &Entry| {
        let list = entry.signature().parameters();
        let mut properties =
            build_sweep_properties(list.fields.iter().chain(StageKeys::of(entry.task()).all()));
        for key in super::methods::RESERVED_KEYS {
            properties[key] = json!(true);
        }
        json!({
            "if": { "properties": { "name": { "const": entry.name() } } },
            "then": { "properties": properties, "additionalProperties": list.is_open },
        })
    };
    let rules: Vec<Value> = entries().map(build_method_rule).collect();
    json!({ "type": "object", "required": ["name"], "properties": reserved_properties, "allOf": rules })
}
