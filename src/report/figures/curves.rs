//! Line figures: `curve`, `versus` and `detail`.

use std::collections::HashMap;

use super::cells::Cells;
use super::chart::lines::{self, Line, LineData};
use super::chart::{Estimate, Layout, LegendSymbol, MARKER_COUNT, PlotFrame, Scale, SeriesStyle};
use super::data::{FigureData, to_estimate, to_number_cell};
use super::labels;
use super::panels::{self, Panels};
use crate::report::grid::{Cell, Grid};
use crate::report::scores::{Point, Selection, Summary};
use crate::results::Output;
use crate::spec::views::{Axis, Figure, List};

/// More lines than this cannot be distinguished.
const MAX_LINES: usize = 40;
const _: () = assert!(MAX_LINES <= MARKER_COUNT);

/// The lines and labels of one panel.
#[derive(Default)]
struct LinePanel {
    title: String,
    labels: [String; 2],
    /// The x categories, if the x values are not all numeric. Categories are not joined by lines.
    names: Vec<String>,
    lines: Vec<Line>,
}

/// Plots a score against a parameter or the depth.
pub fn draw_curve(figure_data: &mut FigureData, summary: &Summary<'_>, figure: &Figure) {
    let plot_axes = [Axis::from(figure.x.clone().unwrap_or_default())];
    let x = &plot_axes[0];
    let all_scores = panels::select_scores(summary, figure, &plot_axes);
    let grouped = GroupedScores::new(figure_data, summary, figure, &all_scores, &plot_axes);
    // On a numeric axis, a series with one non-numeric `x`, such as k = "classes", is constant.
    let is_categorical = |point: &Point| point.get_index(x).is_some() && point.number(x).is_none();
    let is_plottable =
        |series: &Selection| !series.varies_along(x) || !series.points().any(is_categorical);
    let is_numeric = all_scores.points().any(|point| point.number(x).is_some())
        && all_scores.split(&grouped.axes).iter().all(is_plottable);
    let mut plots = Vec::new();
    for (title, panel) in &grouped.panels.parts {
        let mut slots = panel
            .filter(|point| point.get_index(x).is_some())
            .split(&plot_axes);
        slots.sort_by_key(|slot| slot.points().any(is_categorical));
        let positions = slots
            .iter()
            .map(|slot| slot.first().and_then(|point| point.get_index(x)));
        let slot_by_position: HashMap<Option<u32>, f64> =
            positions.zip((0..).map(f64::from)).collect();
        let get_x = |point: &Point| match is_numeric {
            true => point.number(x),
            false => slot_by_position.get(&point.get_index(x)).copied(),
        };
        let build_line_data = |series: &Selection| {
            let to_sample = |point| Some((get_x(point)?, to_estimate(Some(point))));
            let mut points: Vec<_> = series.points().filter_map(to_sample).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            match points.is_empty() {
                true => LineData::Constant(to_estimate(series.first())),
                false => LineData::Points(points),
            }
        };
        let label = figure.x_label.as_deref().unwrap_or(x.heading());
        let names = slots.iter().filter(|_| !is_numeric);
        plots.push(LinePanel {
            title: title.clone(),
            labels: [
                label.into(),
                labels::format_value_label(panel, &figure.y_label),
            ],
            names: names.map(|slot| labels::format_tick(slot, x)).collect(),
            lines: grouped.build_lines(panel, build_line_data),
        });
    }
    grouped.draw_figure(figure_data, &all_scores, plots);
}

/// Plots one metric against another.
pub fn draw_versus(figure_data: &mut FigureData, summary: &Summary<'_>, figure: &Figure) {
    let metrics = [&figure.x, &figure.y].map(|metric| metric.clone().unwrap_or_default());
    let uses_depth = metrics.iter().any(|metric| metric.ends_with("@N"));
    let along = figure.along.clone().or(uses_depth.then_some(Axis::Depth));
    let plot_axes = [&[Axis::Metric], along.as_slice()].concat();
    let with_both_metrics = Figure {
        metric: List::Many(metrics.to_vec()),
        ..figure.clone()
    };
    let all_scores = panels::select_scores(summary, &with_both_metrics, &plot_axes);
    let get_metric_pair = |sample: &Selection| {
        let find_metric = |metric: &str| {
            sample
                .points()
                .find(|p| p.value(&Axis::Metric) == Some(metric))
        };
        (
            to_estimate(find_metric(&metrics[0])).mean,
            to_estimate(find_metric(&metrics[1])),
        )
    };
    let build_line_data = |series: &Selection| {
        LineData::Points(
            series
                .split(along.as_slice())
                .iter()
                .map(get_metric_pair)
                .collect(),
        )
    };
    let format_label = |custom_label: &Option<String>, metric| {
        custom_label
            .clone()
            .unwrap_or(labels::format_metric(metric))
    };
    let grouped = GroupedScores::new(figure_data, summary, figure, &all_scores, &plot_axes);
    let build_panel = |(title, panel): &(String, Selection)| LinePanel {
        title: title.clone(),
        labels: [
            format_label(&figure.x_label, &metrics[0]),
            format_label(&figure.y_label, &metrics[1]),
        ],
        names: Vec::new(),
        lines: grouped.build_lines(panel, build_line_data),
    };
    let plots = grouped.panels.parts.iter().map(build_panel).collect();
    if let Some(along) = &along {
        let samples = all_scores
            .filter(|point| point.number(along).is_some())
            .split(&plot_axes[1..]);
        if let [first, .., last] = &samples[..] {
            let [first, last] = [first, last].map(|sample| sample.label(&plot_axes[1..]));
            figure_data.add_footnote(format!("Lines run from {first} to {last}."));
        }
    }
    grouped.draw_figure(figure_data, &all_scores, plots);
}

/// Plots a curve that a method reports.
pub fn draw_detail(
    figure_data: &mut FigureData,
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<()> {
    let name = figure.curve.as_deref().unwrap_or_default();
    let extract_curve = |output| match output {
        Output::Clustering(mut result) => result.details.curves.remove(name),
        Output::Retrieval(mut result) => result.details.curves.remove(name),
    };
    let cells = Cells::read(
        figure_data,
        summary,
        figure,
        &format!("curve `{name}`"),
        extract_curve,
    )?;
    figure_data.table = Grid::with_header(["dataset", "method", "params", "axis", "at", name]);
    let mut plots = Vec::new();
    for cell in &cells.cells {
        let curve = cell.content.clone().unwrap_or_default();
        for &(x, y) in &curve.points {
            let numbers = [Cell::text(&curve.axis), Cell::exact(x), to_number_cell(y)];
            figure_data.table.rows.push(cell.build_row(numbers));
        }
        let points = curve.points.iter().map(|&(x, y)| (x, Estimate::exact(y)));
        plots.push(LinePanel {
            title: cell.title.clone(),
            labels: [
                figure.x_label.clone().unwrap_or(curve.axis.clone()),
                figure
                    .y_label
                    .clone()
                    .unwrap_or(labels::capitalise_first(name)),
            ],
            lines: vec![Line {
                style: SeriesStyle::from_index(0),
                data: LineData::Points(points.collect()),
            }],
            ..LinePanel::default()
        });
    }
    draw_panels(figure_data, figure, plots, cells.layout, false);
    Ok(())
}

/// Scores grouped into panels and series.
struct GroupedScores<'a, 'f> {
    figure: &'f Figure,
    /// The axes that are mapped to panels, series or the plot.
    assigned_axes: Vec<Axis>,
    axes: Vec<Axis>,
    series: Vec<panels::Series>,
    panels: Panels<'a>,
    shares_scale: bool,
}

impl<'a, 'f> GroupedScores<'a, 'f> {
    fn new(
        figure_data: &mut FigureData,
        summary: &Summary<'_>,
        figure: &'f Figure,
        all_scores: &Selection<'a>,
        plot_axes: &[Axis],
    ) -> Self {
        let axes = panels::get_series_axes(figure, plot_axes);
        let mut series = panels::split_series(summary, all_scores, &axes);
        figure_data.truncate_items(&mut series, MAX_LINES, "lines");
        let panels = Panels::new(
            figure_data,
            all_scores,
            figure,
            &[plot_axes, &axes].concat(),
        );
        Self {
            figure,
            assigned_axes: [&panels.axes[..], &axes, plot_axes].concat(),
            shares_scale: panels.has_shared_scale(),
            axes,
            series,
            panels,
        }
    }

    fn build_lines(
        &self,
        panel: &Selection<'a>,
        build_line_data: impl Fn(&Selection<'a>) -> LineData,
    ) -> Vec<Line> {
        let build_line = |series: &panels::Series| {
            let points = series.select_points(panel, &self.axes);
            (!points.is_empty()).then(|| Line {
                style: series.style,
                data: build_line_data(&points),
            })
        };
        self.series.iter().filter_map(build_line).collect()
    }

    fn draw_figure(
        &self,
        figure_data: &mut FigureData,
        all_scores: &Selection<'a>,
        plots: Vec<LinePanel>,
    ) {
        for series in self.series.iter().filter(|_| !self.axes.is_empty()) {
            let lines = plots.iter().flat_map(|plot| &plot.lines);
            let mut series_lines = lines.filter(|line| line.style == series.style);
            let is_constant = series_lines.all(|line| matches!(line.data, LineData::Constant(_)));
            let key = match is_constant {
                true => LegendSymbol::Line(series.style.to_dashed()),
                false if plots.iter().all(|plot| !plot.names.is_empty()) => {
                    LegendSymbol::Marker(series.style)
                }
                false => LegendSymbol::Line(series.style),
            };
            figure_data.add_legend_entry(key, &series.name);
        }
        figure_data.describe_deviations(all_scores);
        figure_data.describe_scores(all_scores, &self.assigned_axes, self.figure);
        figure_data.tabulate_scores(all_scores, &self.assigned_axes);
        draw_panels(
            figure_data,
            self.figure,
            plots,
            self.panels.layout,
            self.shares_scale,
        );
    }
}

fn draw_panels(
    figure_data: &mut FigureData,
    figure: &Figure,
    mut plots: Vec<LinePanel>,
    layout: Layout,
    is_shared: bool,
) {
    let list_y_values = |plot: &LinePanel| {
        plot.lines
            .iter()
            .flat_map(Line::list_y_values)
            .collect::<Vec<_>>()
    };
    let list_x_values = |plot: &LinePanel| {
        plot.lines
            .iter()
            .flat_map(Line::list_x_values)
            .collect::<Vec<_>>()
    };
    if !plots
        .iter()
        .flat_map(list_y_values)
        .any(|y| y.mean.is_finite())
    {
        return;
    }
    let numeric_plots = plots.iter().filter(|plot| plot.names.is_empty());
    figure_data.check_log_domain(figure.log_x, numeric_plots.flat_map(list_x_values));
    figure_data.check_log_domain(
        figure.log_y,
        plots.iter().flat_map(list_y_values).map(|y| y.mean),
    );
    if let Some(value) = figure_data.add_published_entry(figure) {
        let line = Line {
            style: SeriesStyle::PUBLISHED,
            data: LineData::Constant(Estimate::exact(value)),
        };
        plots
            .iter_mut()
            .for_each(|plot| plot.lines.push(line.clone()));
    }
    let [width, height] = layout.get_plot_size(figure_data.page.plot_scale);
    let build_y_scale = |plots: &[LinePanel]| {
        let ends = plots
            .iter()
            .flat_map(list_y_values)
            .flat_map(|y| y.get_extent());
        let range = figure.y_range.into_iter().flatten();
        Scale::from_values(ends.chain(range), figure.log_y, height)
    };
    let shared_scale = is_shared.then(|| build_y_scale(&plots));
    let build_frame = |plot: &LinePanel| PlotFrame {
        title: plot.title.clone(),
        labels: plot.labels.clone(),
        x: match plot.names.is_empty() {
            true => Scale::from_values(list_x_values(plot), figure.log_x, width),
            false => Scale::from_categories(plot.names.clone(), width),
        },
        y: shared_scale
            .clone()
            .unwrap_or_else(|| build_y_scale(std::slice::from_ref(plot))),
    };
    let mut frames: Vec<PlotFrame> = plots.iter().map(build_frame).collect();
    layout.share_labels(&mut frames);
    let panels = frames.iter().zip(&plots);
    let panels = panels.map(|(frame, plot)| lines::draw(frame, &plot.lines, plot.names.is_empty()));
    figure_data.page.body = layout.arrange_panels(panels.collect());
}
