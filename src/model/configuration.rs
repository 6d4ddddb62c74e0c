//! A clustering method with validated settings, and the result of fitting it.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Error, anyhow, bail};
use foldhash::HashMap;
use serde::Deserialize;

use super::{Metadata, Model};
use crate::cluster::model::{Rule, Training};
use crate::cluster::{self, Clustering, Input, Items, Representation};
use crate::data::typing::Schema;
use crate::method::{ParameterList, Parameters, Seed, generate_schema};
use crate::metrics::Task;
use crate::registry::{Entry, Registry};
use crate::text;

/// A method, its parameters and the representation of its input.
#[derive(Clone)]
pub struct Configuration {
    /// The method.
    pub method: cluster::Entry,
    /// Its parameters.
    pub parameters: Parameters,
    /// The distance, scaling and reduction.
    pub representation: Representation,
}

/// The result of [`Configuration::fit`].
pub struct Fit {
    /// The clusters of all rows, numbered by decreasing size.
    pub clustering: Clustering,
    /// The rows, with the intermediate results that the method cached.
    pub input: Input,
    /// The model, which shares the rows.
    pub model: Model,
}

/// Looks up the clustering method called `name`.
pub fn find_clusterer(registry: &Registry, name: &str) -> anyhow::Result<cluster::Entry> {
    let Ok(Entry::Clusterer(method)) = registry.find(Task::Clustering, name) else {
        let methods = registry.methods(Task::Clustering);
        let methods = methods.filter(|entry| matches!(entry, Entry::Clusterer(_)));
        let names: Vec<&str> = methods.map(Entry::name).collect();
        bail!(text::format_unknown_name("clustering method", name, &names));
    };
    Ok(method)
}

/// Returns the settings that belong to the [`Representation`] and not to a method.
pub fn list_representation_keys() -> &'static ParameterList {
    static KEYS: LazyLock<ParameterList> =
        LazyLock::new(|| ParameterList::from_schema(&generate_schema::<Representation>()));
    &KEYS
}

impl Configuration {
    /// Validates `settings`, which mix the parameters of `method` with representation keys. A null
    /// is the same as an omitted key.
    pub fn new(registry: &Registry, method: &str, settings: &Parameters) -> anyhow::Result<Self> {
        let method = find_clusterer(registry, method)?;
        let (mut parameters, mut representation) = (Parameters::new(), Parameters::new());
        for (key, value) in settings.iter().filter(|(_, value)| !value.is_null()) {
            let target = match list_representation_keys().get(key) {
                Some(field) => {
                    field.check(value).map_err(Error::msg)?;
                    &mut representation
                }
                None => &mut parameters,
            };
            target.insert(key.clone(), value.clone());
        }
        if let Err(message) = (method.signature.check)(&parameters) {
            // The list gives better messages, but takes longer to build than a small fit.
            let (name, list) = (method.signature.info.name, method.signature.parameters());
            for (key, value) in &parameters {
                list.check(key, value).map_err(Error::msg)?;
            }
            return Err(match list.find_missing_field(&parameters) {
                Some(it) => anyhow!(
                    "{name} needs `{}`, {}",
                    it.name,
                    it.describe_allowed_values()
                ),
                None => anyhow!("{name}: {message}"),
            });
        }
        Ok(Self {
            method,
            parameters,
            representation: Representation::deserialize(&representation)?,
        })
    }

    /// Clusters `items`, which were read with `schema`. The error's root cause is a `MethodError`.
    pub fn fit(&self, items: Items, schema: Schema, seed: Seed) -> anyhow::Result<Fit> {
        let name = self.method.signature.info.name;
        let input = Input::new(items, self.representation.clone());
        let clustering = (self.method.fit)(&self.parameters, &input, seed).context(name)?;
        let clustering = renumber_by_size(clustering);
        let model = Model {
            metadata: Metadata {
                method_name: name.to_owned(),
                schema,
                is_distance_matrix: input.is_distance_matrix(),
                descriptor: None,
            },
            training: Some(Training::new(&input, &clustering)),
            has_components: matches!(clustering.rule, Rule::BestComponent(_)),
            predictor: Arc::default(),
        };
        Ok(Fit {
            clustering,
            input,
            model,
        })
    }
}

/// Renumbers the clusters by decreasing size, with ties broken by first row.
fn renumber_by_size(mut clustering: Clustering) -> Clustering {
    let mut sort_keys: HashMap<u32, (Reverse<usize>, usize)> = HashMap::default();
    for (row, label) in clustering.labels.iter().enumerate() {
        if let Some(label) = *label {
            sort_keys.entry(label).or_insert((Reverse(0), row)).0.0 += 1;
        }
    }
    let mut order: Vec<u32> = sort_keys.keys().copied().collect();
    order.sort_unstable_by_key(|label| sort_keys[label]);
    let numbers: HashMap<u32, u32> = order.into_iter().zip(0..).collect();
    for label in clustering.labels.iter_mut().flatten() {
        *label = numbers[label];
    }
    clustering
        .centres
        .sort_by_key(|&row| clustering.labels[row].unwrap_or(u32::MAX));
    clustering
}
