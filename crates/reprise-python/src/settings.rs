//! Converts keyword arguments to the JSON values that parameter structs are validated from.

use anyhow::anyhow;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use reprise::method::{ParameterList, Parameters, generate_schema, normalise_integer};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The deepest nesting in a value, which a list that contains itself exceeds.
const MAX_DEPTH: usize = 8;

/// Converts a dictionary with string keys.
pub fn convert_settings(settings: &Bound<'_, PyDict>) -> PyResult<Parameters> {
    convert_dictionary(settings, None, 0)
}

/// Checks `parameters` against the schema of `T`, and deserialises them.
pub fn parse_fields<T: JsonSchema + DeserializeOwned>(
    parameters: &Parameters,
) -> anyhow::Result<T> {
    check_fields(
        &ParameterList::from_schema(&generate_schema::<T>()),
        parameters,
    )?;
    Ok(T::deserialize(parameters)?)
}

/// Checks the name, type and bounds of each of `parameters`.
pub fn check_fields(fields: &ParameterList, parameters: &Parameters) -> anyhow::Result<()> {
    (parameters.iter())
        .try_for_each(|(name, value)| fields.check(name, value))
        .map_err(|message| anyhow!(message))
}

/// `parent` is the parameter that holds `dictionary`, for error messages.
fn convert_dictionary(
    dictionary: &Bound<'_, PyDict>,
    parent: Option<&str>,
    depth: usize,
) -> PyResult<Parameters> {
    let convert_entry = |(key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let key = key.str()?.to_string();
        let value = convert_value(parent.unwrap_or(&key), &value, depth + 1)?;
        Ok((key, value))
    };
    dictionary.iter().map(convert_entry).collect()
}

fn convert_value(name: &str, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let build_error = |expected: &str| match value.repr() {
        Ok(text) => PyValueError::new_err(format!("`{name}` must be {expected}, not {text}")),
        Err(error) => error,
    };
    if depth > MAX_DEPTH {
        return Err(build_error("a value that is less deeply nested"));
    }
    Ok(if value.is_none() {
        Value::Null
    } else if let Ok(flag) = value.cast::<PyBool>() {
        flag.is_true().into()
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_cow()?.into()
    } else if value.is_instance_of::<PyInt>()
        && let Ok(integer) = value.extract::<u64>()
    {
        integer.into()
    } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        let number = value.extract::<f64>().ok().filter(|it| it.is_finite());
        let mut number = Value::from(number.ok_or_else(|| build_error("a finite number"))?);
        normalise_integer(&mut number);
        number
    } else if let Ok(dictionary) = value.cast::<PyDict>() {
        convert_dictionary(dictionary, Some(name), depth)?.into()
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let items = value.try_iter()?;
        items
            .map(|item| convert_value(name, &item?, depth + 1))
            .collect::<PyResult<_>>()?
    } else if value.hasattr("tolist")? {
        // NumPy's scalars and arrays.
        convert_value(name, &value.call_method0("tolist")?, depth + 1)?
    } else {
        return Err(build_error("a number, a boolean or a string"));
    })
}
