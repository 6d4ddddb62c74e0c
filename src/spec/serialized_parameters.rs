//! A compact form of a setting's parameters.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::method::Parameters;

/// [`Parameters`] as JSON text that clones share. It takes a tenth of the memory of the map, and a
/// sweep can have a million of them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Parameters", into = "Parameters")]
pub struct SerializedParameters(Arc<str>);

impl SerializedParameters {
    /// Serialises `parameters`.
    pub fn new(parameters: &Parameters) -> Self {
        let json = serde_json::to_string(parameters);
        Self(json.expect("map keys are strings").into())
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Parses the map.
    pub fn to_parameters(&self) -> Parameters {
        serde_json::from_str(&self.0).expect("the text is a serialised map")
    }

    /// Frees this text in favour of that of `other`, if they are equal.
    pub(crate) fn share_with(&mut self, other: &Self) {
        if self == other {
            *self = other.clone();
        }
    }
}

impl From<Parameters> for SerializedParameters {
    fn from(parameters: Parameters) -> Self {
        Self::new(&parameters)
    }
}

impl From<SerializedParameters> for Parameters {
    fn from(serialized: SerializedParameters) -> Self {
        serialized.to_parameters()
    }
}
