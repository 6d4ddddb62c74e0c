//! `--set KEY=VALUE` for the commands that run one method without a spec.

use anyhow::{anyhow, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::method::{Parameters, Signature, generate_schema};
use crate::spec::Assignment;

/// Parses `KEY=VALUE` `assignments` and validates them against `method`.
pub fn parse(method: &Signature, assignments: &[String]) -> anyhow::Result<Parameters> {
    let parameter_list = method.parameters();
    let mut parameters = Parameters::new();
    for text in assignments {
        let to_error = |message| anyhow!("--set {text}: {message}");
        let assignment: Assignment = text.parse().map_err(to_error)?;
        let value = assignment.to_parameter_value().map_err(to_error)?;
        parameter_list
            .check(&assignment.key, &value)
            .map_err(to_error)?;
        parameters.insert(assignment.key, value);
    }
    let name = method.info.name;
    if let Some(field) = parameter_list.find_missing_field(&parameters) {
        bail!(
            "{name} needs `{0}`; add --set {0}=VALUE, with {1}",
            field.name,
            field.describe_allowed_values()
        );
    }
    (method.check)(&parameters).map_err(|message| anyhow!("{name}: {message}"))?;
    Ok(parameters)
}

/// Builds a parser for an enum of the core crate, whose values are listed in its JSON schema.
pub fn build_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: JsonSchema + DeserializeOwned + Clone + Send + Sync + 'static,
{
    let schema = generate_schema::<T>();
    let variants = schema.as_value()["oneOf"].as_array().into_iter().flatten();
    let values = variants.filter_map(|variant| {
        let name = variant["const"].as_str()?;
        let help = variant["description"].as_str()?.trim_end_matches('.');
        let american_spelling = name.replace("colour", "color");
        Some(
            PossibleValue::new(name.to_owned())
                .alias(american_spelling)
                .help(help.to_owned()),
        )
    });
    PossibleValuesParser::new(values).try_map(|name| T::deserialize(Value::from(name)))
}
