//! Caches the scores of a spec's `[[metric]]` programs, by the rule for `command` methods.

use std::collections::BTreeMap;

use super::cache::Cache;
use super::data::compute_json_checksum;
use super::input_builder::InputBuilder;
use crate::command::{FileSnapshot, Fingerprinter};
use crate::metrics::{AnyInput, ClusteringInput, MetricResult, NamedMetric};
use crate::spec::Experiment;

/// The cache key of each `[[metric]]`, by name; `None` if it bypasses the cache.
#[derive(Default)]
pub struct MetricKeys(BTreeMap<String, Option<MetricKey>>);

struct MetricKey {
    /// Covers the program, its dependencies, its arguments and whether it gets the classes.
    checksum: String,
    snapshot: FileSnapshot,
}

impl MetricKeys {
    /// Locates and fingerprints each program. Unless `cache_commands` is set, none is cached.
    pub fn new(
        experiment: &Experiment,
        cache_commands: bool,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let (mut keys, mut fingerprinter) = (BTreeMap::new(), Fingerprinter::default());
        for (index, command) in experiment.metric_commands.iter().enumerate() {
            let (metric, parameters) = (&command.metric, &command.parameters);
            let fingerprint = fingerprinter.compute(parameters).map_err(|error| {
                experiment.build_error_at("metric", index, "command", &format!("{error:#}"))
            })?;
            if cache_commands && fingerprint.is_none() {
                notes.push(describe_missing_depends(&metric.name));
            }
            let key = fingerprint.filter(|_| cache_commands).map(|it| MetricKey {
                checksum: compute_json_checksum(&(
                    it.checksum,
                    parameters,
                    metric.info.needs_classes,
                )),
                snapshot: it.snapshot,
            });
            keys.insert(metric.name.clone(), key);
        }
        Ok(Self(keys))
    }

    /// Returns the checksums of all programs; `None` if one is uncached or has been modified.
    pub fn collect_checksums(&self) -> Option<Vec<&str>> {
        let keys = self.0.values().map(Option::as_ref);
        keys.map(|key| Some(&*key.filter(|it| it.snapshot.is_current())?.checksum))
            .collect()
    }

    /// Iterates over the metrics whose files have changed since they were fingerprinted.
    pub fn iter_modified(&self) -> impl Iterator<Item = &str> {
        let is_modified = |key: &MetricKey| !key.snapshot.is_current();
        let modified = self
            .0
            .iter()
            .filter(move |(_, key)| key.as_ref().is_some_and(is_modified));
        modified.map(|(name, _)| name.as_str())
    }

    /// Computes `metric` on `input`, or reads it from `cache`. `data_id` identifies the rows and
    /// their classes, which can differ from those of `input_builder`. Errors are not cached.
    pub fn get_or_compute(
        &self,
        cache: Option<&Cache>,
        metric: &NamedMetric,
        input: &ClusteringInput<'_>,
        input_builder: &InputBuilder,
        data_id: &str,
    ) -> MetricResult {
        let compute = || metric.compute(AnyInput::Clustering(input));
        let (Some(cache), Some(Some(metric_key))) = (cache, self.0.get(&metric.name)) else {
            return compute();
        };
        let key = compute_json_checksum(&(
            &metric_key.checksum,
            data_id,
            &input_builder.representation,
            input.noise_policy(),
            input.labels(),
        ));
        if let Some(score) = cache.get(&key) {
            return Ok(score);
        }
        let score = compute()?;
        if metric_key.snapshot.is_current() {
            cache.put(&key, &score);
        }
        Ok(score)
    }
}

/// Returns the note for the method or metric `name`, whose program has no `depends`.
pub fn describe_missing_depends(name: &str) -> String {
    format!(
        "{name} is not cached, because it has no `depends`; list the files and directories that \
         hold its code there"
    )
}
