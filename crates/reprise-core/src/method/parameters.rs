//! The fields of a parameter struct, read from its JSON schema.

use serde_json::Value;

use super::Parameters;
use crate::text;

/// One field of a parameter struct.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The name in specs.
    pub name: String,
    /// Whether the parameter is required.
    pub required: bool,
    /// The JSON schema of its values.
    pub schema: Value,
}

/// The fields of a parameter struct.
#[derive(Clone, Debug, Default)]
pub struct ParameterList {
    /// The fields in order.
    pub fields: Vec<Parameter>,
    /// Whether parameters other than `fields` are accepted.
    pub is_open: bool,
}

impl ParameterList {
    /// Reads the fields of the struct that `schema` describes.
    pub fn from_schema(schema: &schemars::Schema) -> Self {
        let schema = schema.as_value();
        let required = as_array(&schema["required"]);
        let to_parameter = |(name, schema): (&String, &Value)| Parameter {
            name: name.clone(),
            required: required.iter().any(|required| required == name),
            schema: schema.clone(),
        };
        Self {
            fields: schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(to_parameter)
                .collect(),
            is_open: schema["additionalProperties"] == true,
        }
    }

    /// Returns the field called `name`.
    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Returns the field names.
    pub fn names(&self) -> Vec<&str> {
        self.fields
            .iter()
            .map(|field| field.name.as_str())
            .collect()
    }

    /// Checks the name, type and bounds of one value.
    pub fn check(&self, name: &str, value: &Value) -> Result<(), String> {
        match self.get(name) {
            Some(field) => field.check(value),
            None if self.is_open => Ok(()),
            None => Err(text::format_unknown_name("parameter", name, &self.names())),
        }
    }

    /// Returns the first required field that `parameters` lacks.
    pub fn find_missing_field(&self, parameters: &Parameters) -> Option<&Parameter> {
        self.fields
            .iter()
            .find(|field| field.required && !parameters.contains_key(&field.name))
    }

    /// Returns `parameters` with defaults for omitted fields, sorted by name.
    pub fn resolve(&self, parameters: &Parameters) -> Parameters {
        let get_default = |field: &Parameter| Some((field.name.clone(), field.default()?.clone()));
        let mut resolved: Parameters = self.fields.iter().filter_map(get_default).collect();
        resolved.extend(parameters.clone());
        resolved.values_mut().for_each(normalise_integer);
        resolved.sort_keys();
        resolved
    }
}

impl Parameter {
    /// Returns the field's doc comment on one line.
    pub fn description(&self) -> String {
        let words = self.schema["description"]
            .as_str()
            .unwrap_or_default()
            .split_whitespace();
        words.collect::<Vec<_>>().join(" ")
    }

    /// Returns the default value, if there is one.
    pub fn default(&self) -> Option<&Value> {
        self.schema
            .get("default")
            .filter(|default| !default.is_null())
    }

    /// Returns whether a single value can be a list, in which case a plain list is not a sweep.
    pub fn accepts_list(&self) -> bool {
        list_alternatives(&self.schema)
            .iter()
            .any(|schema| get_types(schema).contains(&"array"))
    }

    /// Describes the allowed values: "a number from 0 to 1".
    pub fn describe_allowed_values(&self) -> String {
        let mut kinds = Vec::new();
        for schema in list_alternatives(&self.schema) {
            match get_choices(schema) {
                [] => kinds.extend(
                    get_types(schema)
                        .into_iter()
                        .filter_map(|kind| describe_type(kind, schema)),
                ),
                listed => {
                    kinds.extend(listed.iter().filter(|v| !v.is_null()).map(Value::to_string))
                }
            }
        }
        match kinds.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} or {last}", others.join(", "))
            }
            _ => kinds.concat(),
        }
    }

    /// Checks the type and bounds of `value`.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let alternatives = list_alternatives(&self.schema);
        if alternatives
            .iter()
            .any(|schema| matches_value(schema, value))
        {
            return Ok(());
        }
        let words: Vec<&str> = alternatives
            .iter()
            .flat_map(|schema| get_choices(schema))
            .filter_map(Value::as_str)
            .collect();
        let suggestion = value
            .as_str()
            .and_then(|word| text::find_most_similar(word, &words));
        let hint = suggestion
            .map(|suggestion| format!("; did you mean \"{suggestion}\"?"))
            .unwrap_or_default();
        Err(format!(
            "`{}` must be {}, not {value}{hint}",
            self.name,
            self.describe_allowed_values()
        ))
    }
}

/// Normalises `3.0` to `3`, which deserialises as either numeric type and gives the same cell key.
pub fn normalise_integer(value: &mut Value) {
    const MAX_EXACT_INTEGER: f64 = 9e15;
    if let Some(number) = value
        .as_f64()
        .filter(|n| n.fract() == 0.0 && n.abs() < MAX_EXACT_INTEGER)
    {
        *value = Value::from(number as i64);
    }
}

fn as_array(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Flattens `schema` into the simple schemas of which a value must match one.
fn list_alternatives(schema: &Value) -> Vec<&Value> {
    let nested = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .flat_map(|key| as_array(&schema[key]));
    let nested: Vec<&Value> = nested.flat_map(list_alternatives).collect();
    if nested.is_empty() {
        vec![schema]
    } else {
        nested
    }
}

fn get_choices(schema: &Value) -> &[Value] {
    schema
        .get("const")
        .map_or(as_array(&schema["enum"]), std::slice::from_ref)
}

fn get_types(schema: &Value) -> Vec<&str> {
    let listed = as_array(&schema["type"]).iter().chain([&schema["type"]]);
    listed.filter_map(Value::as_str).collect()
}

fn describe_type(kind: &str, schema: &Value) -> Option<String> {
    let format_bound = |bound: f64| match bound.abs() < 1e9 {
        true => bound.to_string(),
        false => format!("{bound:e}"),
    };
    let get_bound = |key: &str| schema[key].as_f64().map(format_bound);
    let bounds = match (
        get_bound("minimum"),
        get_bound("exclusiveMinimum"),
        get_bound("maximum"),
    ) {
        (_, Some(low), Some(high)) => format!(" above {low} and up to {high}"),
        (_, Some(low), None) => format!(" above {low}"),
        (Some(low), None, Some(high)) => format!(" from {low} to {high}"),
        (Some(low), None, None) => format!(" of at least {low}"),
        (None, None, Some(high)) => format!(" of at most {high}"),
        (None, None, None) => String::new(),
    };
    Some(match kind {
        "integer" => format!("a whole number{bounds}"),
        "number" => format!("a number{bounds}"),
        "boolean" => "true or false".into(),
        "string" => "text".into(),
        "array" => "a list".into(),
        "object" => "a table".into(),
        _ => return None,
    })
}

fn matches_value(schema: &Value, value: &Value) -> bool {
    if !get_choices(schema).is_empty() {
        return get_choices(schema).contains(value);
    }
    let is_kind = |kind: &&str| match *kind {
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => false,
    };
    let satisfies_bound = |key: &str, comparison: fn(&f64, &f64) -> bool| {
        value
            .as_f64()
            .zip(schema[key].as_f64())
            .is_none_or(|(number, bound)| comparison(&number, &bound))
    };
    (get_types(schema).is_empty() || get_types(schema).iter().any(is_kind))
        && satisfies_bound("minimum", f64::ge)
        && satisfies_bound("exclusiveMinimum", f64::gt)
        && satisfies_bound("maximum", f64::le)
        && satisfies_bound("exclusiveMaximum", f64::lt)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Default, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
    #[serde(rename_all = "kebab-case")]
    enum Distance {
        #[default]
        Mixed,
        Euclidean,
    }

    #[derive(schemars::JsonSchema, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "only its schema is read")]
    struct Example {
        #[schemars(range(min = 0, max = 1))]
        fraction: Option<f64>,
        #[serde(default)]
        distance: Distance,
        k: usize,
    }

    #[test]
    fn values_are_checked_against_field_types_and_bounds() {
        let list = ParameterList::from_schema(&crate::method::generate_schema::<Example>());
        assert_eq!(list.check("fraction", &json!(0.5)), Ok(()));
        let get_error = |name, value| list.check(name, &value).unwrap_err();
        assert_eq!(
            get_error("fraction", json!(2)),
            "`fraction` must be a number from 0 to 1, not 2"
        );
        assert!(get_error("k", json!(1.5)).contains("a whole number of at least 0"));
        assert!(get_error("distance", json!("euclidian")).ends_with("did you mean \"euclidean\"?"));
        assert!(get_error("fractions", json!(1)).ends_with("did you mean `fraction`?"));
        assert_eq!(
            list.find_missing_field(&Parameters::new()).unwrap().name,
            "k"
        );
        assert_eq!(list.resolve(&Parameters::new())["distance"], "mixed");
    }
}
