//! One `--set KEY=VALUE`.

use std::fmt;
use std::str::FromStr;

use super::sweep;

/// A command-line override of a spec key or a method parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The key to set.
    pub key: String,
    /// The new value; `None`, written `KEY=`, removes the key.
    pub value: Option<toml::Value>,
    /// The argument as it was typed, which preserves the decimals of its numbers.
    pub(super) source: String,
}

impl Assignment {
    /// Converts the value to a single parameter value.
    pub fn to_parameter_value(&self) -> Result<serde_json::Value, String> {
        sweep::to_parameter_value(self.value.as_ref().ok_or("give a value after `=`")?)
    }
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split = text
            .split_once('=')
            .filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = split.ok_or("write KEY=VALUE, as in seeds=3")?;
        let value = value.trim();
        // A shell strips quotes, so a value that is not valid TOML is taken as a string.
        let parsed = value
            .parse()
            .or_else(|_| value.parse().map(toml::Value::Float));
        let parsed = parsed.unwrap_or_else(|_| toml::Value::String(value.to_owned()));
        Ok(Self {
            key: key.trim().to_owned(),
            value: (!value.is_empty()).then_some(parsed),
            source: text.to_owned(),
        })
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self
            .value
            .as_ref()
            .map(toml::Value::to_string)
            .unwrap_or_default();
        write!(formatter, "--set {}={value}", self.key)
    }
}
