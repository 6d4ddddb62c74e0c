//! The `params` column: `key=value` pairs, sorted and joined by `;`.

use serde_json::Value;

use crate::method::Parameters;

/// Formats one value for `params`. `1.0` and `1` are the same setting, so both give `1`.
pub fn format_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// Formats `parameters` for the `params` column.
pub fn format_params(parameters: &Parameters) -> String {
    let mut pairs: Vec<(&String, &Value)> = parameters.iter().collect();
    pairs.sort_by_key(|(key, _)| *key);
    let escape = |value| {
        format_value(value)
            .replace('\\', "\\\\")
            .replace(';', "\\;")
    };
    let pairs = pairs
        .into_iter()
        .map(|(key, value)| format!("{key}={}", escape(value)));
    pairs.collect::<Vec<_>>().join(";")
}

/// Parses a `params` field into keys and values.
pub fn parse_params(params: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    let mut pair = String::new();
    let mut characters = params.chars().chain([';']);
    while let Some(character) = characters.next() {
        match character {
            '\\' => pair.extend(characters.next()),
            ';' => {
                pairs.extend(
                    pair.split_once('=')
                        .map(|(key, value)| (key.into(), value.into())),
                );
                pair.clear();
            }
            _ => pair.push(character),
        }
    }
    pairs
}

/// A sort key for `params` fields that compares numbers numerically: `k=2` precedes `k=10`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ParamsOrder(Vec<(String, Option<i64>, String)>);

impl ParamsOrder {
    /// Returns the sort key of `params`.
    pub fn new(params: &str) -> Self {
        // Maps a float to an integer with the order of `f64::total_cmp`.
        let to_ordered_bits = |number: f64| {
            let bits = number.to_bits().cast_signed();
            if bits < 0 { bits ^ i64::MAX } else { bits }
        };
        let to_sort_key =
            |(key, value): (String, String)| (key, value.parse().ok().map(to_ordered_bits), value);
        Self(parse_params(params).into_iter().map(to_sort_key).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_are_sorted_and_separators_are_escaped() {
        let setting = serde_json::json!({"z": "a;b=\\", "gamma": 1.0, "dc": 0.25});
        let params = format_params(setting.as_object().unwrap());
        assert_eq!(params, "dc=0.25;gamma=1;z=a\\;b=\\\\");
        assert_eq!(parse_params(&params)[2], ("z".into(), "a;b=\\".into()));
        assert!(parse_params("").is_empty());
    }

    #[test]
    fn numbers_sort_numerically() {
        let sorted = ["", "k=-3", "k=-0.5", "k=2", "k=10", "m=1"];
        assert!(sorted.map(ParamsOrder::new).is_sorted());
    }
}
