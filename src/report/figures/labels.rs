//! Axis labels and footnote text.

use crate::report::scores::Selection;
use crate::spec::views::{Axis, SECONDS};

/// Formats the metric `name` as an axis label.
pub fn format_metric(name: &str) -> String {
    let name = name.strip_suffix("@N").unwrap_or(name);
    match name {
        "ari" => "Adjusted Rand index".into(),
        "nmi" => "NMI".into(),
        "map" => "Mean average precision".into(),
        "clusters" => "Number of clusters".into(),
        "noise" => "Share of noise".into(),
        "marks" => "Images marked".into(),
        SECONDS => "Time (s)".into(),
        "r_true" | "r_false" => name.into(),
        _ => match name.strip_prefix("reported.") {
            Some(reported) => reported.into(),
            None => capitalise_first(&name.replace('_', " ")),
        },
    }
}

/// Returns `custom_label`, or else the name of the metric in `panel`.
pub fn format_value_label(panel: &Selection<'_>, custom_label: &Option<String>) -> String {
    let name = panel.label(&[Axis::Metric]);
    match custom_label {
        Some(custom_label) => custom_label.clone(),
        None if name.is_empty() || panel.varies_along(&Axis::Metric) => "Score".into(),
        None => format_metric(&name),
    }
}

pub fn capitalise_first(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).collect()
}

/// Returns the plural noun for the values of `axis`.
pub fn format_plural(axis: &Axis) -> String {
    match axis {
        Axis::Dataset => "data sets",
        Axis::Method => "methods",
        Axis::Metric => "metrics",
        Axis::Group => "classes",
        Axis::Depth => "depths",
        Axis::LabelUse => "kinds of label use",
        Axis::Parameter(name) => name,
    }
    .into()
}

/// Returns a sentence that defines the kinds in `label_uses`.
pub fn describe_label_use(label_uses: &[&str]) -> String {
    const MEANINGS: [(&str, &str); 3] = [
        ("k", "told the number of clusters"),
        ("feedback", "given simulated marks"),
        ("tuned", "setting chosen by a labelled score"),
    ];
    let is_present = |kind: &str| {
        label_uses
            .iter()
            .any(|combined| combined.split('+').any(|part| part == kind))
    };
    let kinds = MEANINGS.iter().filter(|(kind, _)| is_present(kind));
    let kinds: Vec<String> = kinds
        .map(|(kind, meaning)| format!("[{kind}] {meaning}"))
        .collect();
    match kinds.is_empty() {
        true => "Label use: none.".into(),
        false => format!("Label use: {}.", kinds.join("; ")),
    }
}

/// Returns the tick label of `slot` on `axis`.
pub fn format_tick(slot: &Selection<'_>, axis: &Axis) -> String {
    match (
        axis,
        slot.first().and_then(|point| point.get_tick_label(axis)),
    ) {
        (Axis::Method, _) => slot.format_legend(&[Axis::Method]),
        (_, Some(value)) => value.into(),
        (_, None) => "not set".into(),
    }
}
