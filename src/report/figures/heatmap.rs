//! `heatmap`: a score over two axes.

use std::collections::HashMap;

use super::chart::{Layout, PlotFrame, Scale, heatmap};
use super::data::{FigureData, to_estimate};
use super::labels;
use super::panels::{self, Panels};
use crate::report::scores::{Point, Selection, Summary};
use crate::spec::views::{Axis, Figure};

pub fn draw(figure_data: &mut FigureData, summary: &Summary<'_>, figure: &Figure) {
    let plot_axes = [&figure.x, &figure.y].map(|name| Axis::from(name.clone().unwrap_or_default()));
    let all_scores = panels::select_scores(summary, figure, &plot_axes);
    // A method that sets neither parameter has no cell.
    let all_scores =
        all_scores.filter(|point| plot_axes.iter().any(|axis| point.get_index(axis).is_some()));
    if all_scores.points().all(|point| point.outcome().is_err()) {
        return;
    }
    // Here `y_label` names an axis, and the colour bar names the metric.
    let without_y_label = Figure {
        y_label: None,
        ..figure.clone()
    };
    let mut panels = Panels::new(figure_data, &all_scores, &without_y_label, &plot_axes);
    let counts = plot_axes
        .clone()
        .map(|axis| all_scores.split(&[axis]).len() as f64);
    let preferred_size = [counts[0] * 38.0, counts[1] * 18.0];
    if figure.across.is_none() && (380.0..=840.0).contains(&preferred_size[0]) {
        panels.layout = Layout::new(1, None);
    }
    let max_size = [900.0 / panels.layout.column_count as f64, 560.0];
    let size = [0, 1].map(|dimension| {
        let default_size = panels.layout.get_plot_size(figure_data.page.plot_scale)[dimension];
        let fits = preferred_size[dimension] <= max_size[dimension];
        if fits {
            (preferred_size[dimension] * figure_data.page.plot_scale.min(1.0)).max(default_size)
        } else {
            default_size
        }
    });

    let (mut frames, mut cells) = (Vec::new(), Vec::new());
    for (title, panel) in &panels.parts {
        let [x_slots, mut y_slots] = plot_axes.clone().map(|axis| panel.split(&[axis]));
        // Numeric values increase upwards; categories are listed downwards.
        if panel
            .points()
            .all(|point| point.number(&plot_axes[1]).is_none())
        {
            y_slots.reverse();
        }
        let slots = [x_slots, y_slots];
        let build_scale = |dimension: usize| {
            let names = slots[dimension]
                .iter()
                .map(|slot| labels::format_tick(slot, &plot_axes[dimension]));
            Scale::from_categories(names.collect(), size[dimension])
        };
        let get_label = |dimension: usize| {
            let custom_label = [&figure.x_label, &figure.y_label][dimension].as_deref();
            custom_label
                .unwrap_or(plot_axes[dimension].heading())
                .to_owned()
        };
        frames.push(PlotFrame {
            title: title.clone(),
            labels: [0, 1].map(get_label),
            x: build_scale(0),
            y: build_scale(1),
        });
        let mut panel_cells = Vec::new();
        let rows = slots[1].iter().filter_map(Selection::first);
        let rows: HashMap<_, usize> = rows
            .map(|point| point.get_index(&plot_axes[1]))
            .zip(0..)
            .collect();
        let get_row = |point: &Point| rows[&point.get_index(&plot_axes[1])];
        for (column, slot) in slots[0].iter().enumerate() {
            let to_cell = |point| ([column, get_row(point)], to_estimate(Some(point)).mean);
            panel_cells.extend(slot.points().map(to_cell));
        }
        cells.push(panel_cells);
    }
    panels.layout.share_labels(&mut frames);

    let (is_shared, column_count) = (panels.has_shared_scale(), panels.layout.column_count);
    let draw_panel = |(index, (_, panel)): (usize, &(String, Selection))| {
        let values = if is_shared { &all_scores } else { panel }
            .points()
            .filter_map(Point::mean);
        let range = figure.y_range.into_iter().flatten();
        let colours = Scale::from_values(values.chain(range), false, size[1]);
        let mut scene = heatmap::draw(&frames[index], &colours, &cells[index]);
        if !is_shared || (index + 1) % column_count == 0 || index + 1 == frames.len() {
            heatmap::add_colour_bar(
                &mut scene,
                &colours,
                &labels::format_value_label(panel, &None),
            );
        }
        scene
    };
    figure_data.page.body = panels
        .layout
        .arrange_panels(panels.parts.iter().enumerate().map(draw_panel).collect());
    let assigned_axes = [&panels.axes[..], &plot_axes].concat();
    figure_data.describe_scores(&all_scores, &assigned_axes, figure);
    figure_data.tabulate_scores(&all_scores, &assigned_axes);
}
