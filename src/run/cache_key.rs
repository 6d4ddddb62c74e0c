//! Resolves a setting's parameters against a data set, and computes its cache key.

use super::data::{LoadedDataset, compute_json_checksum};
use super::label_use::{is_class_count, is_command};
use crate::command::{self, FileSnapshot, Fingerprinter};
use crate::registry::Entry;
use crate::spec::{Experiment, MethodSpec, SerializedParameters, Setting};

/// A setting as its cells receive it.
pub struct ResolvedSetting {
    pub parameters: SerializedParameters,
    /// A checksum of everything that determines the output, except the seed and this executable.
    /// Titles, metrics and views are not part of it.
    pub key: String,
    /// The files that `key` covers, for a `command` with `depends`.
    pub dependencies: Option<FileSnapshot>,
}

/// Substitutes the class count of `data` into `setting`, and computes its key.
pub fn resolve_setting(
    experiment: &Experiment,
    method: &MethodSpec,
    setting: &Setting,
    data: &LoadedDataset,
    fingerprinter: &mut Fingerprinter,
) -> anyhow::Result<ResolvedSetting> {
    let mut parameters = setting.method.to_parameters();
    let classes = data.dataset.classes.as_ref();
    for (key, value) in &mut parameters {
        if is_class_count(method, key, value) {
            *value = classes.map_or(0, |classes| classes.names.len()).into();
        }
    }
    // The classes determine the queries and the simulated feedback.
    let classes = match method.entry {
        Entry::Clusterer(_) => None,
        Entry::Retriever(_) | Entry::TrueLabels => {
            Some((&data.classes_checksum, experiment.queries))
        }
    };
    let mut key = compute_json_checksum(&(
        experiment.task,
        method.entry.name(),
        &parameters,
        setting.representation.as_str(),
        &data.checksum,
        classes,
    ));

    let mut dependencies = None;
    if is_command(method) {
        let directory = std::path::absolute(experiment.get_directory())?;
        let directory = directory.to_string_lossy();
        parameters.insert(command::DIRECTORY_KEY.into(), directory.clone().into());
        if let Some(fingerprint) = fingerprinter.compute(&parameters)? {
            key = compute_json_checksum(&(
                key,
                fingerprint.checksum,
                directory,
                &data.names_checksum,
            ));
            dependencies = Some(fingerprint.snapshot);
        }
    }
    let mut parameters = SerializedParameters::new(&parameters);
    parameters.share_with(&setting.method);
    Ok(ResolvedSetting {
        parameters,
        key,
        dependencies,
    })
}
