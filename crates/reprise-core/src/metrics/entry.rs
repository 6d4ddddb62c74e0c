//! Type-erased metrics, which are looked up by name at run time.

use std::fmt;
use std::sync::Arc;

use super::{
    AnyInput, ClusteringInput, InputKind, Metric, MetricInfo, MetricInput, MetricResult, Task,
};
use crate::text;

/// A metric as a registry holds it.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Its metadata.
    pub info: MetricInfo,
    input_kind: InputKind,
    instantiate: fn(&str) -> Option<Arc<dyn DynMetric>>,
}

impl Entry {
    /// Returns the entry for the metric `M`.
    pub const fn new<M: Metric>() -> Self {
        Self {
            info: M::INFO,
            input_kind: <M::Input<'static> as MetricInput<'static>>::KIND,
            instantiate: |name| Some(Arc::new(M::from_name(name)?)),
        }
    }

    /// Returns whether the metric applies to experiments of `task`.
    pub fn supports_task(&self, task: Task) -> bool {
        match self.input_kind {
            InputKind::Clustering => task == Task::Clustering,
            InputKind::Search => task == Task::Retrieval,
            InputKind::Details => true,
        }
    }
}

/// A metric under the name that a spec gives it, such as `precision@30`.
#[derive(Clone)]
pub struct NamedMetric {
    /// Its name in specs and results.
    pub name: String,
    /// Its metadata.
    pub info: MetricInfo,
    /// The kind of input that it scores.
    pub input_kind: InputKind,
    metric: Arc<dyn DynMetric>,
}

impl NamedMetric {
    /// Creates a clustering metric that is defined at run time, by `compute`.
    pub fn from_fn(
        name: &str,
        info: MetricInfo,
        compute: impl Fn(&ClusteringInput<'_>) -> MetricResult + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            info,
            input_kind: InputKind::Clustering,
            metric: Arc::new(FunctionMetric(compute)),
        }
    }

    /// Calls [`Metric::compute`]. The value is undefined unless `input` is of `input_kind`.
    pub fn compute(&self, input: AnyInput<'_, '_>) -> MetricResult {
        self.metric.compute_any(input)
    }
}

impl fmt::Display for NamedMetric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

trait DynMetric: Send + Sync {
    fn compute_any(&self, input: AnyInput<'_, '_>) -> MetricResult;
}

impl<M: Metric> DynMetric for M {
    fn compute_any(&self, input: AnyInput<'_, '_>) -> MetricResult {
        M::Input::downcast(input).map_or(Ok(None), |input| self.compute(input))
    }
}

struct FunctionMetric<F>(F);

impl<F: Fn(&ClusteringInput<'_>) -> MetricResult + Send + Sync> DynMetric for FunctionMetric<F> {
    fn compute_any(&self, input: AnyInput<'_, '_>) -> MetricResult {
        ClusteringInput::downcast(input).map_or(Ok(None), &self.0)
    }
}

/// Returns the metric of `task` called `name`, or an error message that suggests a valid name.
pub fn find_metric(entries: &[Entry], task: Task, name: &str) -> Result<NamedMetric, String> {
    let entries = entries.iter().filter(|entry| entry.supports_task(task));
    let instantiate = |entry: &Entry| {
        Some(NamedMetric {
            metric: (entry.instantiate)(name)?,
            name: name.to_owned(),
            info: entry.info,
            input_kind: entry.input_kind,
        })
    };
    entries.clone().find_map(instantiate).ok_or_else(|| {
        let depth = name.split_once('@').and_then(|parts| parts.1.parse().ok());
        let suffix = format!(
            "@{}",
            depth.filter(|&depth: &usize| depth > 0).unwrap_or(30)
        );
        let names = entries.map(|entry| entry.info.name.replace("@N", &suffix));
        text::format_unknown_name("metric", name, &Vec::from_iter(names))
    })
}
