//! Groups a figure's scores into panels and series.

use super::chart::{COLOURS, Layout, SeriesStyle};
use super::data::{FigureData, MAX_PANELS};
use crate::metrics::ValueKind;
use crate::report::scores::{Point, Query, Selection, Summary};
use crate::spec::views::{Axis, Figure};

/// Selects the scores of `figure`, indexed by `plot_axes` and by its `series` and `panels`.
pub fn select_scores<'a>(
    summary: &'a Summary<'a>,
    figure: &Figure,
    plot_axes: &[Axis],
) -> Selection<'a> {
    let placed = [plot_axes, &figure.series, &figure.panels].concat();
    let has_metric = !figure.metric.is_empty() || figure.filter.names(&Axis::Metric);
    let select_first_metric =
        |metrics: &[String]| match metrics.iter().find_map(|name| name.split_once('@')) {
            Some((stem, _)) if placed.contains(&Axis::Depth) => vec![format!("{stem}@N")],
            _ => metrics.iter().take(1).cloned().collect(),
        };
    let metrics = match has_metric || placed.contains(&Axis::Metric) {
        true => figure.metric.to_vec(),
        false => select_first_metric(&summary.results.manifest.metrics),
    };
    summary.select(&Query {
        metrics: &metrics,
        filter: &figure.filter,
        layout_axes: &placed,
        mean_over: &figure.mean_over,
    })
}

/// Returns `figure.series`, which defaults to the method axis if that is unassigned.
pub fn get_series_axes(figure: &Figure, plot_axes: &[Axis]) -> Vec<Axis> {
    let assigned_axes = [plot_axes, &figure.panels, &figure.mean_over].concat();
    match figure.series.is_empty() && !assigned_axes.contains(&Axis::Method) {
        true => vec![Axis::Method],
        false => figure.series.to_vec(),
    }
}

/// One line or set of bars, across all panels.
pub struct Series {
    pub key: Vec<Option<u32>>,
    pub name: String,
    pub style: SeriesStyle,
}

/// Splits `selection` along `axes`. If there are enough colours, a method has the same style in
/// every figure.
pub fn split_series(
    summary: &Summary<'_>,
    selection: &Selection<'_>,
    axes: &[Axis],
) -> Vec<Series> {
    let (parts, methods) = (selection.split(axes), &summary.results.manifest.methods);
    let get_method_index = |part: &Selection| {
        let title = part.first()?.value(&Axis::Method)?;
        methods.iter().position(|method| method.title == title)
    };
    let method_indices: Option<Vec<usize>> = parts.iter().map(get_method_index).collect();
    let method_indices = method_indices.filter(|indices| {
        axes == [Axis::Method]
            && methods.len() <= COLOURS.len()
            && indices.array_windows().all(|[a, b]| a != b)
    });
    let build_series = |(index, part): (usize, &Selection)| Series {
        key: part.first().map(|p| p.key(axes)).unwrap_or_default(),
        name: match part.format_legend(axes) {
            name if name.is_empty() => part.format_legend(&[Axis::Method]),
            name => name,
        },
        style: SeriesStyle::from_index(
            method_indices
                .as_ref()
                .map_or(index, |indices| indices[index]),
        ),
    };
    parts.iter().enumerate().map(build_series).collect()
}

impl Series {
    /// Selects this series' points in `panel`.
    pub fn select_points<'a>(&self, panel: &Selection<'a>, axes: &[Axis]) -> Selection<'a> {
        let has_key = |point: &Point| {
            let positions = axes.iter().map(|axis| point.get_index(axis));
            positions.eq(self.key.iter().copied())
        };
        panel.filter(has_key)
    }
}

/// A figure's panels.
pub struct Panels<'a> {
    pub axes: Vec<Axis>,
    /// The title and the scores of each panel.
    pub parts: Vec<(String, Selection<'a>)>,
    pub layout: Layout,
}

impl<'a> Panels<'a> {
    /// Creates a panel for each value of `figure.panels` and of every varying axis outside
    /// `inner_axes`. A method that lacks a panel parameter appears in every panel.
    pub fn new(
        figure_data: &mut FigureData,
        all_scores: &Selection<'a>,
        figure: &Figure,
        inner_axes: &[Axis],
    ) -> Self {
        let leftover = all_scores.list_remaining_axes(&[inner_axes, &figure.panels].concat());
        let axes = [&figure.panels[..], &leftover].concat();
        let get_key = |part: &Selection| part.first().map(|p| p.key(&axes)).unwrap_or_default();
        let covers = |general: &[Option<u32>], specific: &[Option<u32>]| {
            general
                .iter()
                .zip(specific)
                .all(|(a, b)| a.is_none() || a == b)
        };
        let mut parts = all_scores.split(&axes);
        let keys: Vec<_> = parts.iter().map(get_key).collect();
        parts.retain(|part| {
            let panel_key = get_key(part);
            !panel_key.contains(&None)
                || !keys
                    .iter()
                    .any(|key| *key != panel_key && covers(&panel_key, key))
        });
        let has_shared_series = parts.len() < keys.len();
        figure_data.truncate_items(&mut parts, MAX_PANELS, "panels");

        // The axis label names the metric, unless `y_label` replaces it.
        let is_titled = |axis: &&Axis| **axis != Axis::Metric || figure.y_label.is_some();
        let title_axes: Vec<Axis> = axes.iter().filter(is_titled).cloned().collect();
        let build_panel = |part: Selection<'a>| {
            let (panel_key, title) = (get_key(&part), format_title(&part, &title_axes));
            match has_shared_series {
                true => (
                    title,
                    all_scores.filter(|point| covers(&point.key(&axes), &panel_key)),
                ),
                false => (title, part),
            }
        };
        Self {
            layout: choose_layout(all_scores, &axes, parts.len(), figure),
            parts: parts.into_iter().map(build_panel).collect(),
            axes,
        }
    }

    /// Whether the panels show one bounded metric and can share a scale.
    pub fn has_shared_scale(&self) -> bool {
        let is_bounded = |point: &Point| point.metric.value_kind == ValueKind::Bounded;
        let mut first_points = self.parts.iter().filter_map(|(_, part)| part.first());
        !self.axes.contains(&Axis::Metric) && first_points.all(is_bounded)
    }
}

/// Formats the values of `part` on `axes`, with the method name on a separate line.
pub fn format_title(part: &Selection<'_>, axes: &[Axis]) -> String {
    let (method, others): (Vec<Axis>, _) = axes.iter().cloned().partition(|a| *a == Axis::Method);
    let is_all_classes = axes == [Axis::Group] && part.label(axes) == "all";
    match is_all_classes {
        true => "all classes".into(),
        false => format!("{}\n{}", part.label(&others), part.format_legend(&method)),
    }
}

/// With two panel axes, uses one column per value of the last axis if it has 2 to 5 values.
pub fn choose_layout(
    all_scores: &Selection<'_>,
    axes: &[Axis],
    panel_count: usize,
    figure: &Figure,
) -> Layout {
    let last = axes.iter().rfind(|axis| all_scores.varies_along(axis));
    let values = last.map(|last| all_scores.split(std::slice::from_ref(last)).len());
    let fills_rows = |&values: &usize| {
        (2..=5).contains(&values) && values < panel_count && panel_count.is_multiple_of(values)
    };
    Layout::new(panel_count, figure.across.or(values.filter(fills_rows)))
}
