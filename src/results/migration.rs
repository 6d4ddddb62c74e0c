//! Converts files of an earlier format to the current one, in memory.
//!
//! Format 1 used the name `purity` for the metric that is now `macro_purity`. Its manifest has
//! no metric records and no noise adjustments. Format 2 needs no conversion: it differs from format 3
//! only in having its noise adjustments in the manifest, and a file for every output.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Manifest, NoiseAdjustment, Output, Results, Score};
use crate::metrics::{AnyInput, ClusteringInput, METRICS, NamedMetric, Task, find_metric};

const OLD_NAME: &str = "purity";
const NEW_NAME: &str = "macro_purity";

/// The key paths of a spec at which a value names a metric. Arrays are traversed implicitly.
const METRIC_PATHS: [&str; 15] = [
    "metrics",
    "method.best",
    "table.metric",
    "table.where.metric",
    "table.where.metric.not",
    "table.published.metric",
    "figure.metric",
    "figure.where.metric",
    "figure.where.metric.not",
    "claim.metric",
    "claim.where.metric",
    "claim.where.metric.not",
    "claim.than.metric",
    "claim.than.metric.not",
    "gate.metric",
];

type Node<'a> = Spanned<DeValue<'a>>;

/// Migrates the metric names and the stored spec. `manifest.format` keeps its value.
pub(super) fn migrate_manifest(mut manifest: Manifest) -> Manifest {
    if manifest.format < 2 {
        let best_metrics = manifest.methods.iter_mut().flat_map(|m| &mut m.best);
        for name in manifest.metrics.iter_mut().chain(best_metrics) {
            migrate_metric_name(name);
        }
        let metrics = find_built_in_metrics(&manifest).into_iter();
        manifest.metric_records = metrics.map(|it| (it.name, it.info.into())).collect();
        manifest.spec = migrate_spec(&manifest.spec);
        if manifest.departures.iter().any(|it| it.starts_with("--set")) {
            manifest.spec = pin_exact_tolerances(&manifest.spec).unwrap_or(manifest.spec);
        }
    }
    manifest
}

/// Migrates the scores of `results`, whose manifest is already migrated.
pub(super) fn migrate_results(mut results: Results) -> Results {
    for score in &mut results.scores {
        migrate_score(score, results.manifest.format);
    }
    if results.manifest.format < 2 && results.manifest.task == Task::Clustering {
        results.manifest.noise_adjustments = compute_noise_adjustments(&results);
    }
    results
}

/// Returns the manifest's metrics. Format 1 had no user-defined ones.
fn find_built_in_metrics(manifest: &Manifest) -> Vec<NamedMetric> {
    let names = manifest.metrics.iter();
    (names.filter_map(|name| find_metric(METRICS, manifest.task, name).ok())).collect()
}

/// Computes the adjustments that the labels and classes in `outputs/` allow, if it was kept.
fn compute_noise_adjustments(results: &Results) -> Vec<NoiseAdjustment> {
    let metrics = find_built_in_metrics(&results.manifest);
    let mut adjustments = Vec::new();
    for rows in results.scores.chunk_by(|a, b| a.dataset == b.dataset) {
        let view = results.read_dataset_view(&rows[0].dataset).ok().flatten();
        let classes = view.and_then(|view| view.classes).map(|it| it.codes);
        for scores in rows.chunk_by(|a, b| a.to_cell_id() == b.to_cell_id()) {
            let cell = scores[0].to_cell_id();
            if let Ok(Some(Output::Clustering(clustering))) = results.read_output(&cell) {
                let labels = &clustering.labels;
                let classes = classes.as_deref().filter(|it| it.len() == labels.len());
                let input = ClusteringInput::new(labels, classes);
                let find_metric = |row: &Score| metrics.iter().find(|it| it.name == row.metric);
                adjustments.extend(NoiseAdjustment::compute(
                    &cell,
                    &input,
                    scores
                        .iter()
                        .filter_map(|row| find_metric(row).zip(row.value)),
                    |metric, input| metric.compute(AnyInput::Clustering(input)).ok()?,
                ));
            }
        }
    }
    adjustments
}

/// Migrates a row that was written in `format`, and returns whether it changed.
pub(crate) fn migrate_score(score: &mut Score, format: u32) -> bool {
    let is_renamed = format < 2 && migrate_metric_name(&mut score.metric);
    if is_renamed && score.reason.starts_with("purity is undefined") {
        score.reason = score.reason.replacen(OLD_NAME, NEW_NAME, 1).into();
    }
    is_renamed
}

/// Returns the text of a format-1 spec with its metrics under their current names.
pub(crate) fn migrate_spec(spec: &str) -> String {
    let mut spec = spec.to_owned();
    // A dotted key that is written twice has only one span, so one pass may not find all.
    while let mut spans = find_old_names(&spec)
        && !spans.is_empty()
    {
        spans.sort_by_key(|span| span.start);
        for span in spans.into_iter().rev() {
            spec.replace_range(span, &format!("\"{NEW_NAME}\""));
        }
    }
    spec
}

fn migrate_metric_name<T: AsRef<str> + From<&'static str>>(name: &mut T) -> bool {
    let is_renamed = name.as_ref() == OLD_NAME;
    if is_renamed {
        *name = NEW_NAME.into();
    }
    is_renamed
}

/// Format 1 rewrote `0.90` as `0.9` under `--set`, so no tolerance can be inferred from the
/// decimals of such a spec. Its claims keep the tolerance of 0 that they had.
fn pin_exact_tolerances(spec: &str) -> Option<String> {
    let mut spec: toml::Table = spec.parse().ok()?;
    for claim in spec.get_mut("claim")?.as_array_mut()? {
        let claim = claim.as_table_mut()?;
        if claim.contains_key("published") || claim.contains_key("target") {
            claim.entry("tolerance").or_insert(0.into());
        }
    }
    Some(spec.to_string())
}

/// Returns the byte ranges at which `spec` uses [`OLD_NAME`] as a metric name.
fn find_old_names(spec: &str) -> Vec<Range<usize>> {
    let Ok(root) = DeTable::parse(spec) else {
        return Vec::new();
    };
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    // In other kinds of figure, `x` and `y` name parameters.
    let versus_axes = select_nodes(&root, "figure")
        .into_iter()
        .filter(|figure| {
            let kinds = select_nodes(figure, "kind");
            kinds
                .iter()
                .any(|it| it.get_ref().as_str() == Some("versus"))
        })
        .flat_map(|figure| [select_nodes(figure, "x"), select_nodes(figure, "y")]);
    let nodes = METRIC_PATHS.iter().map(|path| select_nodes(&root, path));
    let find_span = |node: &Node<'_>| match node.get_ref() {
        DeValue::String(name) if name == OLD_NAME => Some(node.span()),
        // The keys of `gate.metric` are metric names.
        DeValue::Table(rules) => rules
            .keys()
            .find(|key| key.get_ref() == OLD_NAME)
            .map(Spanned::span),
        _ => None,
    };
    let nodes = nodes.chain(versus_axes).flatten();
    nodes.filter_map(find_span).collect()
}

/// Returns the values at the dotted `path` below `node`, with arrays flattened.
fn select_nodes<'n, 'a>(node: &'n Node<'a>, path: &str) -> Vec<&'n Node<'a>> {
    match node.get_ref() {
        DeValue::Array(items) => items
            .iter()
            .flat_map(|item| select_nodes(item, path))
            .collect(),
        _ if path.is_empty() => vec![node],
        value => {
            let (key, rest) = path.split_once('.').unwrap_or((path, ""));
            let child = value.get(key);
            child.map_or_else(Vec::new, |child| select_nodes(child, rest))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_metric_names_are_migrated() {
        let template = "
            metrics = ['ari', METRIC] # purity
            method = [{ title = 'purity', metric = 'purity', best = METRIC }]
            figure = [
              { kind = 'versus', x = METRIC, y = METRIC },
              { x = 'purity', where.metric.not = [METRIC] },
            ]
            table = [{ name = 'purity', published = [{ metric = METRIC, value = 0.90 }] }]
            claim = [{ where = { metric = METRIC, dataset = 'purity' }, than.metric = METRIC }]
            [gate]
            metric.METRIC.tolerance = 0.1
            metric.METRIC.direction = 'higher'";
        assert_eq!(
            migrate_spec(&template.replace("METRIC", "'purity'")),
            template.replace("METRIC", "\"macro_purity\"")
        );
    }

    #[test]
    fn a_spec_that_lost_its_decimals_keeps_exact_claims() {
        let manifest = migrate_manifest(Manifest {
            format: 1,
            departures: vec!["--set seeds=2".into()],
            spec: "claim = [{ published = 0.9 }, { published = 0.9, tolerance = 0.1 }]".into(),
            ..Manifest::default()
        });
        let spec: toml::Table = manifest.spec.parse().unwrap();
        assert_eq!(spec["claim"][0]["tolerance"], 0.into());
        assert_eq!(spec["claim"][1]["tolerance"], 0.1.into());
    }
}
