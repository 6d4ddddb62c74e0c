//! The parts common to all methods: metadata, parameters, validation, seeds, errors and cached
//! stages.

mod details;
pub mod memory;
mod parameters;
mod seed;
mod stages;
mod validation;

pub use details::{Curve, Details};
pub use parameters::{Parameter, ParameterList, normalise_integer};
pub use seed::{Random, Seed};
pub use stages::{Stages, measure_time};
pub(crate) use validation::validate_fields;
pub use validation::{configure, validate};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

/// One setting of a method, by parameter name.
pub type Parameters = serde_json::Map<String, serde_json::Value>;

/// A method's metadata.
#[derive(Clone, Copy, Debug)]
pub struct Info {
    /// The name in specs.
    pub name: &'static str,
    /// A one-line description.
    pub summary: &'static str,
    /// The publication.
    pub source: &'static str,
    /// Whether some steps were reconstructed because the publication's description was unavailable.
    pub reconstruction: bool,
}

/// A method, represented by the struct of its parameters.
///
/// The struct is the single source of validation, `reprise list`, the JSON schema and the docs:
/// doc comments describe the fields, `#[serde(default)]` gives their defaults, and
/// `#[schemars(range(min = …, max = …))]` their bounds. A field named `k` is a number of clusters.
pub trait Method: DeserializeOwned + JsonSchema + 'static {
    /// The method's metadata.
    const INFO: Info;

    /// Checks constraints that the fields' types and bounds cannot express. The error states the
    /// remedy.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// Returns whether the result depends on the seed, in which case cells are repeated.
    fn is_random(&self) -> bool {
        false
    }
}

/// The reason that a method returned no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MethodError {
    /// The method does not apply to this kind of data; the cell is `skipped`.
    #[error("{0}")]
    Unsuited(String),
    /// The parameters are invalid or the computation failed; the cell is `failed`.
    #[error("{0}")]
    Failed(String),
}

/// The static description of a registered method.
#[derive(Clone, Copy)]
pub struct Signature {
    /// The method's metadata.
    pub info: Info,
    /// The JSON schema of its parameters.
    pub schema: fn() -> schemars::Schema,
    /// Validates a setting and returns whether it depends on the seed.
    pub check: fn(&Parameters) -> Result<bool, String>,
}

impl Signature {
    /// Returns the signature of the method `M`.
    pub const fn new<M: Method>() -> Self {
        Self {
            info: M::INFO,
            schema: generate_schema::<M>,
            check: |parameters| Ok(configure::<M>(parameters)?.is_random()),
        }
    }

    /// Returns the method's parameters.
    pub fn parameters(&self) -> ParameterList {
        ParameterList::from_schema(&(self.schema)())
    }
}

/// Generates the JSON schema of `T` with all subschemas inlined.
pub fn generate_schema<T: JsonSchema>() -> schemars::Schema {
    let settings = schemars::generate::SchemaSettings::draft07();
    let settings = settings.with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>()
}
