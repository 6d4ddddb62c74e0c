//! Scatter figures: `decision-graph` and `map`.

use super::cells::{Cell, Cells};
use super::chart::scatter::{GroupStyles, ScatterPlot};
use super::chart::{
    Layout, LegendSymbol, MARKER_COUNT, PlotFrame, Scale, SeriesStyle, draw_legend,
};
use super::data::{FigureData, to_number_cell};
use super::render::{Point, Scene};
use crate::cluster::Clustering;
use crate::report::grid::{self, Grid};
use crate::report::scores::Summary;
use crate::results::Output;
use crate::spec::views::{Figure, Grouping};
use crate::text;

/// The maximum number of groups in a legend.
pub const MAX_LEGEND_ENTRIES: usize = 40;
const _: () = assert!(MAX_LEGEND_ENTRIES <= MARKER_COUNT);
/// The axis labels of a decision graph.
pub const DECISION_AXIS_LABELS: [&str; 2] = ["Density ρ", "Distance δ to a denser row"];

const DECISION_COLUMNS: [&str; 3] = ["rho", "delta", "cluster"];

/// A panel's axes, its points, and the names of its groups if they have any.
type ScatterPanel<'a> = (PlotFrame, Vec<Point>, Option<&'a [String]>);

/// Returns each row's ρ and δ, if the method reported them.
pub fn get_decision_points(clustering: &Clustering) -> Option<Vec<Point>> {
    let [rho, delta] = ["rho", "delta"].map(|name| clustering.per_row.get(name));
    Some(rho?.iter().zip(delta?).map(|(&x, &y)| [x, y]).collect())
}

/// Builds axes that contain `points`; the labels and scales of `figure` take precedence.
pub fn build_frame(points: &[Point], labels: [&str; 2], size: Point, figure: &Figure) -> PlotFrame {
    let list_coordinates = |dimension: usize| points.iter().map(move |point| point[dimension]);
    let get_label = |dimension: usize| {
        [&figure.x_label, &figure.y_label][dimension]
            .as_deref()
            .unwrap_or(labels[dimension])
    };
    let range = figure.y_range.into_iter().flatten();
    PlotFrame {
        title: String::new(),
        labels: [0, 1].map(|dimension| get_label(dimension).to_owned()),
        x: Scale::from_values(list_coordinates(0), figure.log_x, size[0]),
        y: Scale::from_values(list_coordinates(1).chain(range), figure.log_y, size[1]),
    }
}

/// Gives both scales the same units per pixel, unless those differ by more than a factor of 3.
pub fn equalise_units(frame: &mut PlotFrame) {
    let (x, y) = (frame.x.get_units_per_pixel(), frame.y.get_units_per_pixel());
    if !frame.x.log && !frame.y.log && x.max(y) <= 3.0 * x.min(y) {
        frame.x.set_units_per_pixel(x.max(y));
        frame.y.set_units_per_pixel(x.max(y));
    }
}

/// Draws one panel, adds its legend entries and notes, and also returns the drawn rows.
pub fn draw_panel(
    figure_data: &mut FigureData,
    frame: &PlotFrame,
    scatter: ScatterPlot<'_>,
    styles: &GroupStyles,
    ungrouped_label: &str,
) -> (Scene, Vec<usize>) {
    let mut rows = scatter.select_visible_rows(frame);
    let scene = scatter.draw(frame, &rows, styles);
    for (dimension, scale) in [&frame.x, &frame.y].into_iter().enumerate() {
        figure_data.check_log_domain(
            scale.log,
            scatter.points.iter().map(|point| point[dimension]),
        );
    }
    if scatter.is_thinned() {
        figure_data.add_footnote("Rows that would lie under others are left out.");
    }
    if !scatter.centres.is_empty() {
        figure_data.add_legend_entry(LegendSymbol::Centre, "centre");
    }
    if scatter.groups.contains(&None) {
        figure_data.add_legend_entry(LegendSymbol::Marker(SeriesStyle::NOISE), ungrouped_label);
    }
    rows.sort_unstable();
    (scene, rows)
}

/// Plots δ against ρ for each cell.
pub fn draw_decision_graphs(
    figure_data: &mut FigureData,
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<()> {
    let extract_clustering = |output| match output {
        Output::Clustering(clustering) => get_decision_points(&clustering).map(|_| clustering),
        Output::Retrieval(_) => None,
    };
    let cells = Cells::read(
        figure_data,
        summary,
        figure,
        "decision graph",
        extract_clustering,
    )?;
    let build_panel = |cell: &Cell<Clustering>| {
        let points = cell
            .content
            .as_ref()
            .and_then(get_decision_points)
            .unwrap_or_default();
        (
            build_frame(
                &points,
                DECISION_AXIS_LABELS,
                cells.layout.get_plot_size(figure_data.page.plot_scale),
                figure,
            ),
            points,
            None,
        )
    };
    let plots = cells.cells.iter().map(build_panel).collect();
    draw_panels(
        figure_data,
        &cells.cells,
        plots,
        cells.layout,
        DECISION_COLUMNS,
    );
    Ok(())
}

/// Plots the rows' 2-D projection for each cell or data set.
pub fn draw_maps(
    figure_data: &mut FigureData,
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<()> {
    let (cells, views) = Cells::read_groups(figure_data, summary, figure)?;
    let [width, height] = cells.layout.get_plot_size(figure_data.page.plot_scale);
    let size = [width, f64::midpoint(width, height).min(360.0)];
    let build_panel = |cell: &Cell<Clustering>| {
        let view = &views[&cell.id.dataset];
        let (points, axes) = view.select_map(figure.reduce)?;
        let mut frame = build_frame(points, axes, size, figure);
        equalise_units(&mut frame);
        let classes = view
            .classes
            .as_ref()
            .filter(|_| figure.by == Grouping::Class);
        Ok((
            frame,
            points.to_vec(),
            classes.map(|classes| &classes.names[..]),
        ))
    };
    let plots = cells
        .cells
        .iter()
        .map(build_panel)
        .collect::<anyhow::Result<_>>()?;
    let group = if figure.by == Grouping::Class {
        "class"
    } else {
        "cluster"
    };
    draw_panels(
        figure_data,
        &cells.cells,
        plots,
        cells.layout,
        ["x", "y", group],
    );
    Ok(())
}

fn draw_panels(
    figure_data: &mut FigureData,
    cells: &[Cell<Clustering>],
    plots: Vec<ScatterPanel<'_>>,
    layout: Layout,
    columns: [&str; 3],
) {
    let [x, y, group] = columns;
    let header = ["dataset", "method", "params", "row", x, y, group, "centre"];
    figure_data.table = Grid::with_header(header);
    let mut frames: Vec<PlotFrame> = plots.iter().map(|(frame, ..)| frame.clone()).collect();
    layout.share_labels(&mut frames);
    let (mut panels, empty_clustering) = (Vec::new(), Clustering::default());
    for ((cell, mut frame), (_, points, names)) in cells.iter().zip(frames).zip(plots) {
        let mut scatter =
            ScatterPlot::new(&points, cell.content.as_ref().unwrap_or(&empty_clustering));
        scatter.is_monochrome = columns == DECISION_COLUMNS;
        let styles = scatter.assign_styles();
        let clusters = text::format_count(styles.len(), "cluster");
        frame.title = match (cell.title.trim(), cell.content.is_some() && names.is_none()) {
            ("", true) => clusters,
            (title, true) => format!("{title}: {clusters}"),
            (title, false) => title.into(),
        };
        let ungrouped_label = if names.is_some() { "no class" } else { "noise" };
        let (mut scene, rows) = draw_panel(figure_data, &frame, scatter, &styles, ungrouped_label);
        let format_group = |group: u32| match names.and_then(|names| names.get(group as usize)) {
            Some(name) => name.clone(),
            None => group.to_string(),
        };
        if names.is_some() && styles.len() <= MAX_LEGEND_ENTRIES {
            let entries = styles
                .iter()
                .map(|(&group, &style)| (LegendSymbol::Marker(style), format_group(group)));
            let entries = draw_legend(&entries.collect::<Vec<_>>(), frame.x.length);
            scene.add_scene(entries, [0.0, scene.high[1] + 8.0]);
        }
        panels.push(scene);
        let mut centres = scatter.centres.to_vec();
        centres.sort_unstable();
        for row in rows {
            let [x, y] = points[row]
                .map(|value| to_number_cell(text::round_to_significant_digits(value, 6)));
            let group =
                grid::Cell::numeric_text(scatter.groups[row].map(format_group).unwrap_or_default());
            let centre = grid::Cell::text(centres.binary_search(&row).is_ok().to_string());
            let row = grid::Cell::exact((row + 1) as f64);
            figure_data
                .table
                .rows
                .push(cell.build_row([row, x, y, group, centre]));
        }
    }
    figure_data.page.body = layout.arrange_panels(panels);
}
