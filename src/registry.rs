//! The methods and metrics that a spec can name.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::{self, Clusterer};
use crate::command::Command;
use crate::method::{Info, Method, Signature};
use crate::metrics::{self, Metric, NamedMetric, Task};
use crate::retrieval::{self, Retriever};
use crate::text;

/// A method of either task.
#[derive(Clone, Copy)]
pub enum Entry {
    /// A clustering method.
    Clusterer(cluster::Entry),
    /// A retrieval method.
    Retriever(retrieval::Entry),
    /// The true classes. Methods cannot access them, so the harness implements this entry.
    TrueLabels,
}

/// Takes no parameters.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TrueLabels {}

impl Method for TrueLabels {
    const INFO: Info = Info {
        name: "true-labels",
        summary: "The classes themselves, as the ceiling for `recognition` or a reference for `silhouette`",
        source: "",
        reconstruction: false,
    };
}

impl Entry {
    /// Its name and parameters.
    pub fn signature(&self) -> Signature {
        match self {
            Self::Clusterer(entry) => entry.signature,
            Self::Retriever(entry) => entry.signature,
            Self::TrueLabels => Signature::new::<TrueLabels>(),
        }
    }

    /// Its name in specs.
    pub fn name(&self) -> &'static str {
        self.signature().info.name
    }

    /// The task that it applies to.
    pub fn task(&self) -> Task {
        match self {
            Self::Clusterer(_) | Self::TrueLabels => Task::Clustering,
            Self::Retriever(_) => Task::Retrieval,
        }
    }
}

/// The built-in methods and metrics, and any that a Rust program adds before it calls [`crate::cli::main`].
#[derive(Clone)]
pub struct Registry {
    entries: Vec<Entry>,
    metrics: Vec<metrics::Entry>,
    /// The `[[metric]]` entries of the spec that is being parsed.
    named_metrics: Vec<NamedMetric>,
}

impl Default for Registry {
    fn default() -> Self {
        let clusterers = cluster::METHODS.iter().copied().map(Entry::Clusterer);
        let retrievers = retrieval::METHODS.iter().copied().map(Entry::Retriever);
        let entries = clusterers
            .chain([Entry::TrueLabels])
            .chain(retrievers)
            .collect();
        let metrics = metrics::METRICS.to_vec();
        Self {
            entries,
            metrics,
            named_metrics: Vec::new(),
        }
        .with_clusterer::<Command>()
        .with_retriever::<Command>()
    }
}

impl Registry {
    /// Adds the clustering method `M`, replacing any of the same name.
    pub fn with_clusterer<M: Clusterer>(self) -> Self {
        self.with_entry(Entry::Clusterer(cluster::Entry::new::<M>()))
    }

    /// Adds the retrieval method `M`, replacing any of the same name.
    pub fn with_retriever<M: Retriever>(self) -> Self {
        self.with_entry(Entry::Retriever(retrieval::Entry::new::<M>()))
    }

    /// Adds the metric `M`. It replaces any metric of the same name and task.
    pub fn with_metric<M: Metric>(mut self) -> Self {
        let new = metrics::Entry::new::<M>();
        let shares_task = |entry: &metrics::Entry| {
            (Task::ALL.into_iter()).any(|task| entry.supports_task(task) && new.supports_task(task))
        };
        (self.metrics).retain(|entry| entry.info.name != new.info.name || !shares_task(entry));
        self.metrics.push(new);
        self
    }

    /// Adds clustering metrics that a spec defines.
    pub(crate) fn with_named_metrics(mut self, metrics: impl Iterator<Item = NamedMetric>) -> Self {
        self.named_metrics.extend(metrics);
        self
    }

    /// The metrics of one task.
    pub fn metrics(&self, task: Task) -> impl Iterator<Item = &metrics::Entry> {
        (self.metrics.iter()).filter(move |entry| entry.supports_task(task))
    }

    /// Returns the metric of `task` called `name`.
    pub fn find_metric(&self, task: Task, name: &str) -> Result<NamedMetric, String> {
        match self.named_metrics.iter().find(|metric| metric.name == name) {
            Some(metric) => Ok(metric.clone()),
            None => metrics::find_metric(&self.metrics, task, name),
        }
    }

    fn with_entry(mut self, new: Entry) -> Self {
        self.entries
            .retain(|entry| (entry.task(), entry.name()) != (new.task(), new.name()));
        self.entries.push(new);
        self
    }

    /// The methods of one task.
    pub fn methods(&self, task: Task) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.task() == task)
    }

    /// Returns the method of `task` called `name`.
    pub fn find(&self, task: Task, name: &str) -> Result<Entry, String> {
        if let Some(entry) = self.methods(task).find(|entry| entry.name() == name) {
            return Ok(*entry);
        }
        if let Some(entry) = self.entries.iter().find(|entry| entry.name() == name) {
            return Err(format!(
                "`{name}` is a {0} method; set task = \"{0}\"",
                entry.task()
            ));
        }
        let names: Vec<&str> = self.methods(task).map(Entry::name).collect();
        Err(text::format_unknown_name("method", name, &names))
    }
}
