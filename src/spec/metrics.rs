//! Parses `[[metric]]` entries, and resolves the metrics that a spec scores.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::document::Section;
use super::error::SpecError;
use super::header::Header;
use super::views::SECONDS;
use super::{DatasetSpec, MethodSpec, MetricCommand, TimeLimit};
use crate::command::{CommandMetric, DIRECTORY_KEY};
use crate::method::Parameters;
use crate::metrics::{Direction, MetricInfo, NOISE, NamedMetric, Task, ValueKind};
use crate::registry::{Entry, Registry};

/// A metric that a program of your own computes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MetricSection {
    /// Its name in `metrics`, `best`, views and results.
    #[schemars(with = "String")]
    name: Spanned<String>,
    /// The program and its arguments; no shell reads them. `{data}` and `{labels}` become the paths
    /// of CSV files, and `{noise_policy}` the spec's policy.
    command: Vec<String>,
    /// The direction in which it improves.
    direction: Direction,
    /// The files and directories that hold the program's code. Scores are cached only if it has
    /// them.
    #[serde(default)]
    depends: Vec<String>,
    /// Whether the program gets the true classes. Default: true.
    needs_classes: Option<bool>,
    /// The range of its values, which decides their format. Default: `"unbounded"`.
    value_kind: Option<ValueKind>,
    /// The time limit of one score. Default: the spec's `timeout`.
    timeout: Option<TimeLimit>,
}

/// Parses the `[[metric]]` `sections` of the spec in `directory`.
pub(super) fn read_metric_commands(
    sections: &[Section<'_>],
    header: &Header,
    registry: &Registry,
    directory: &Path,
) -> Result<Vec<MetricCommand>, SpecError> {
    let mut commands: Vec<MetricCommand> = Vec::new();
    for section in sections {
        let to_error = |message: String| SpecError::at(section.span.clone(), message);
        if header.task != Task::Clustering {
            let message = "a [[metric]] scores clusterings; write a retrieval metric in Rust";
            return Err(to_error(message.into()));
        }
        let entry: MetricSection = section.read()?;
        let name = entry.name.get_ref();
        let is_identifier = name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|it| it.is_alphanumeric() || "_-".contains(it));
        if !is_identifier {
            let message = "a metric's name is a letter followed by letters, digits, `_` and `-`";
            return Err(SpecError::at(entry.name.span(), message));
        }
        if name == SECONDS
            || (Task::ALL.into_iter()).any(|task| registry.find_metric(task, name).is_ok())
            || commands.iter().any(|other| other.metric.name == *name)
        {
            let message = format!("another metric is called `{name}`; choose another `name`");
            return Err(SpecError::at(entry.name.span(), message));
        }

        let directory = std::path::absolute(directory).map_err(|it| to_error(it.to_string()))?;
        let parameters = Parameters::from_iter([
            ("command".into(), Value::from(entry.command)),
            ("depends".into(), entry.depends.into()),
            (DIRECTORY_KEY.into(), directory.to_string_lossy().into()),
        ]);
        let info = MetricInfo {
            direction: entry.direction,
            value_kind: entry.value_kind.unwrap_or(ValueKind::Unbounded),
            needs_classes: entry.needs_classes.unwrap_or(true),
            ..MetricInfo::DEFAULT
        };
        let timeout = entry.timeout.or(header.timeout).map(|limit| limit.0);
        let command = CommandMetric::new(&parameters, info.needs_classes, timeout);
        let command = command.map_err(to_error)?;
        let metric = NamedMetric::from_fn(name, info, move |input| command.compute(input));
        commands.push(MetricCommand { metric, parameters });
    }
    Ok(commands)
}

/// Returns the metrics that `metrics` names, or else the defaults for the task and `datasets`.
pub(super) fn read_metrics<'a>(
    header: &Header,
    registry: &Registry,
    spec_path: &Path,
    datasets: impl Iterator<Item = &'a DatasetSpec> + Clone,
) -> Result<Vec<NamedMetric>, SpecError> {
    let has_classes = |dataset: &DatasetSpec| {
        let request = &dataset.request;
        let directory = spec_path.parent().unwrap_or(spec_path);
        request.label.is_some()
            || request.label_file.is_some()
            || (request.path.as_ref()).is_none_or(|path| directory.join(path).is_dir())
    };
    let Some(names) = header.metrics.as_ref().filter(|names| !names.is_empty()) else {
        let default_names: &[&str] = match header.task {
            Task::Retrieval => &["precision@30", "unseen_precision@30", "map"],
            Task::Clustering if datasets.clone().any(has_classes) => {
                &["accuracy", "ari", "clusters", "noise"]
            }
            Task::Clustering => &["silhouette", "clusters", "noise"],
        };
        let find_metric = |name: &&str| registry.find_metric(header.task, name);
        let metrics: Result<_, _> = default_names.iter().map(find_metric).collect();
        return metrics.map_err(SpecError::without_span);
    };
    let mut metrics = Vec::new();
    for name in names {
        let to_error = |message| SpecError::at(name.span(), message);
        let metric = (registry.find_metric(header.task, name.get_ref())).map_err(to_error)?;
        if metric.info.needs_test_set && datasets.clone().all(|dataset| dataset.test.is_none()) {
            return Err(to_error(format!(
                "`{metric}` needs test images; give a [[dataset]] its `test`"
            )));
        }
        insert_metric(&mut metrics, metric);
    }
    Ok(metrics)
}

/// Adds the metrics that `best` needs, each metric's companions, and `marks` after feedback.
pub(super) fn add_companions(
    metrics: &mut Vec<NamedMetric>,
    methods: &[MethodSpec],
    registry: &Registry,
    task: Task,
) -> Result<(), String> {
    let uses_feedback = |method: &MethodSpec| match method.entry {
        Entry::Retriever(entry) => (method.settings.iter().flatten())
            .any(|setting| (entry.feedback)(&setting.method.to_parameters()).is_some()),
        _ => false,
    };
    for metric in methods.iter().filter_map(|method| method.best.clone()) {
        insert_metric(metrics, metric);
    }
    let companions = metrics.iter().flat_map(|metric| metric.info.companions);
    let mut names: Vec<&str> = companions.copied().collect();
    // `noise` comes first, whatever the order of the spec's metrics.
    names.sort_by_key(|&name| name != NOISE);
    names.extend(methods.iter().any(uses_feedback).then_some("marks"));
    for name in names {
        insert_metric(metrics, registry.find_metric(task, name)?);
    }
    Ok(())
}

/// Appends `metric` unless `metrics` has it.
pub(super) fn insert_metric(metrics: &mut Vec<NamedMetric>, metric: NamedMetric) {
    if metrics.iter().all(|other| other.name != metric.name) {
        metrics.push(metric);
    }
}
