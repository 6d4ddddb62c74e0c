//! The keys that configure the stages around a method: the representation and the classifier.

use serde::de::DeserializeOwned;

use crate::classify::Classifier;
use crate::method::{Parameter, ParameterList, Parameters, generate_schema};
use crate::metrics::Task;
use crate::{cluster, retrieval};

/// The keys that a `[[dataset]]` or a `[[method]]` may hold, and that sweep like parameters.
pub struct StageKeys {
    task: Task,
    /// The parameters of the representation.
    pub representation: ParameterList,
    /// The parameters of the classifier that `recognition` trains.
    pub network: ParameterList,
}

impl StageKeys {
    /// The keys of one task.
    pub fn of(task: Task) -> Self {
        let (representation, network) = match task {
            Task::Clustering => (
                generate_schema::<cluster::Representation>(),
                ParameterList::from_schema(&generate_schema::<Classifier>()),
            ),
            Task::Retrieval => (
                generate_schema::<retrieval::Representation>(),
                ParameterList::default(),
            ),
        };
        Self {
            task,
            representation: ParameterList::from_schema(&representation),
            network,
        }
    }

    /// Every key.
    pub fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.representation
            .fields
            .iter()
            .chain(&self.network.fields)
    }

    /// Returns the key called `name`.
    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.all().find(|field| field.name == name)
    }

    /// Validates the combination of keys in `representation`.
    pub(super) fn check(&self, representation: &Parameters) -> Result<(), String> {
        fn deserialize_as<T: DeserializeOwned>(parameters: &Parameters) -> Result<T, String> {
            T::deserialize(parameters).map_err(|error| error.to_string())
        }
        match self.task {
            Task::Clustering => deserialize_as::<cluster::Representation>(representation).map(drop),
            Task::Retrieval => deserialize_as::<retrieval::Representation>(representation)?.check(),
        }
    }
}
