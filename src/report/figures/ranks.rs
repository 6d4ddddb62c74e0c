//! `ranks`: the critical-difference diagram.

use super::chart::ranks;
use super::data::{FigureData, to_number_cell};
use super::labels;
use crate::metrics::significance;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::{RECONSTRUCTION_NOTE, Selection, Summary};
use crate::spec::views::{Axis, Figure};
use crate::text;

const MAX_METHODS: usize = 60;

pub fn draw(figure_data: &mut FigureData, summary: &Summary<'_>, figure: &Figure) {
    let ranking = summary.rank_methods(&figure.metric, &figure.filter);
    let (dataset_count, method_count) = (ranking.oriented_scores.rows(), ranking.methods.len());
    if !(2..=MAX_METHODS).contains(&method_count) {
        return figure_data.add_omission(format!(
            "It takes 2 to {MAX_METHODS} methods with a score on every data set, and has {method_count}."
        ));
    }
    let alpha = figure.alpha.unwrap_or(0.05);
    let critical_difference = significance::critical_difference(method_count, dataset_count, alpha);
    figure_data.table =
        Grid::with_header(["method", "label_use", "mean_rank", "critical_difference"]);
    let mut labelled_ranks = Vec::new();
    for (method, &rank) in ranking.methods.iter().zip(&ranking.mean_ranks) {
        labelled_ranks.push((method.format_legend(&[Axis::Method]), rank));
        let names = [
            method.label(&[Axis::Method]),
            method.label_uses().join(", "),
        ];
        let numbers = [rank, critical_difference]
            .map(|value| to_number_cell(text::round_to_significant_digits(value, 6)));
        figure_data
            .table
            .rows
            .push([names.map(Cell::text), numbers].concat());
    }
    figure_data.page.body = ranks::draw(
        &labelled_ranks,
        critical_difference,
        figure_data.page.plot_scale,
    );

    figure_data.add_footnote(format!(
        "{} on {}. A bar joins methods that Nemenyi's test does not tell apart at α = {alpha}.",
        labels::format_metric(&ranking.metric),
        text::format_count(dataset_count, "data set"),
    ));
    if let Some(test) = significance::friedman(&ranking.oriented_scores) {
        figure_data.add_footnote(match text::round_to_significant_digits(test.p_value, 2) {
            ..0.001 => "Friedman's test: p < 0.001.".into(),
            p => format!("Friedman's test: p = {p}."),
        });
    }
    ranking
        .notes
        .iter()
        .for_each(|note| figure_data.add_footnote(note));
    let label_uses: Vec<&str> = ranking
        .methods
        .iter()
        .flat_map(Selection::label_uses)
        .collect();
    figure_data.add_footnote(labels::describe_label_use(&label_uses));
    if ranking.methods.iter().any(Selection::has_reconstruction) {
        figure_data.add_footnote(RECONSTRUCTION_NOTE);
    }
}
