//! Default figures for a spec without views: a curve or heat map for each sweep.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::labels;
use crate::report::scores::{Setting, Summary};
use crate::spec::views::{Axis, Figure, FigureKind, Filter};

/// Builds one figure for each set of swept parameters. On a curve, methods without a sweep are
/// constant lines.
pub fn build_sweep_figures(summary: &Summary<'_>) -> Vec<Figure> {
    let manifest = &summary.results.manifest;
    let mut settings: BTreeMap<&str, Vec<&Setting>> = BTreeMap::new();
    for setting in summary.settings() {
        settings.entry(setting.method).or_default().push(setting);
    }
    let mut sweeps: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for method in manifest
        .methods
        .iter()
        .filter(|method| method.best.is_none())
    {
        if let Some(settings) = settings.get(&*method.title) {
            sweeps
                .entry(find_swept_parameters(settings))
                .or_default()
                .push(&method.title);
        }
    }
    let unswept_methods = sweeps.remove(&Vec::new()).unwrap_or_default();
    let metric = labels::format_metric(manifest.metrics.first().map_or("", String::as_str));
    let build_figure = |(keys, mut methods): (Vec<&str>, Vec<_>)| {
        if keys.len() == 1 {
            methods.extend(&unswept_methods);
        }
        let format_axis = |index: usize| keys.get(index).map(|key| format!("param:{key}"));
        Figure {
            name: format!("sweep-{}", keys.join("-")),
            title: format!("{metric} against {}", keys.join(" and ")),
            kind: [FigureKind::Curve, FigureKind::Heatmap][keys.len() - 1],
            log_x: keys.len() == 1
                && is_geometric(methods.iter().flat_map(|m| &settings[m]), keys[0]),
            filter: Filter::default().with_names(Axis::Method, &methods),
            x: format_axis(0),
            y: format_axis(1),
            ..Figure::default()
        }
    };
    sweeps.into_iter().map(build_figure).collect()
}

/// Finds the parameter with the most values on one data set, and then the one with the most values
/// while the first is constant.
fn find_swept_parameters<'a>(settings: &[&'a Setting<'a>]) -> Vec<&'a str> {
    let mut parameters: Vec<&str> = Vec::new();
    for _ in 0..2 {
        let mut values: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for &setting in settings {
            let first = parameters.first().and_then(|key| setting.parameter(key));
            for (key, value) in &setting.parameters {
                values
                    .entry((key.as_str(), setting.dataset, first))
                    .or_default()
                    .insert(value);
            }
        }
        let varying = values.into_iter().filter(|(_, values)| values.len() > 1);
        let most_varied = varying.min_by_key(|(_, values)| Reverse(values.len()));
        parameters.extend(most_varied.map(|((key, ..), _)| key));
    }
    parameters
}

/// Whether the values of `key` would cluster at the low end of a linear scale.
fn is_geometric<'a>(settings: impl Iterator<Item = &'a &'a Setting<'a>>, key: &str) -> bool {
    let values = settings.filter_map(|setting| setting.parameter(key)?.parse().ok());
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    match values[..] {
        [min, _, .., max] => min > 0.0 && values[(values.len() - 1) / 2] < max / 5.0,
        _ => false,
    }
}
