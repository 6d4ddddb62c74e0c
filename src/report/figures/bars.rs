//! `bars`: grouped vertical bars if colours can distinguish the series, or else horizontal bars.

use super::chart::bars::{self, Bar};
use super::chart::{COLOURS, Layout, LegendSymbol, PlotFrame, Scale};
use super::data::{FigureData, to_estimate};
use super::labels;
use super::panels::{self, Panels, Series};
use crate::report::formatting;
use crate::report::scores::{Selection, Summary};
use crate::spec::views::{Axis, Figure, List};

const MAX_BARS_PER_GROUP: usize = 8;
const MAX_VERTICAL_BARS: usize = 80;
const MAX_HORIZONTAL_BARS: usize = 60;

pub fn draw(figure_data: &mut FigureData, summary: &Summary<'_>, figure: &Figure) {
    // Bars have one numeric scale in either orientation, so `log_x` and `log_y` are equivalent.
    let figure = &Figure {
        log_y: figure.log_x || figure.log_y,
        ..figure.clone()
    };
    let assigned_axes = [&figure.series[..], &figure.panels, &figure.mean_over].concat();
    let default_axis = [Axis::Dataset, Axis::Method, Axis::Metric];
    let default_axis = default_axis
        .into_iter()
        .find(|axis| !assigned_axes.contains(axis));
    let x: Vec<Axis> = figure
        .x
        .clone()
        .map(Axis::from)
        .or(default_axis)
        .into_iter()
        .collect();
    let all_scores = panels::select_scores(summary, figure, &x);
    if all_scores.points().all(|point| point.outcome().is_err()) {
        return;
    }
    let axes = panels::get_series_axes(figure, &x);
    let (series, groups) = (
        panels::split_series(summary, &all_scores, &axes),
        all_scores.split(&x).len(),
    );
    let chart = BarChart {
        summary,
        figure,
        all_scores: &all_scores,
    };
    figure_data.describe_deviations(&all_scores);
    figure_data.check_log_domain(
        figure.log_y,
        all_scores.points().filter_map(|point| point.mean()),
    );
    let labelled_axes = match (series.len(), groups) {
        (1, 2..) => chart.draw_horizontal(figure_data, &x, &[]),
        (2..=MAX_BARS_PER_GROUP, 2..) if series.len() * groups <= MAX_VERTICAL_BARS => {
            chart.draw_vertical(figure_data, &x, &axes, &series)
        }
        _ if axes.is_empty() => chart.draw_horizontal(figure_data, &x, &[]),
        (_, 1) => chart.draw_horizontal(figure_data, &axes, &[]),
        _ => chart.draw_horizontal(figure_data, &axes, &x),
    };
    figure_data.describe_scores(&all_scores, &labelled_axes, figure);
    figure_data.tabulate_scores(&all_scores, &[labelled_axes, x, axes].concat());
}

struct BarChart<'a, 'c> {
    summary: &'c Summary<'a>,
    figure: &'c Figure,
    all_scores: &'c Selection<'c>,
}

impl BarChart<'_, '_> {
    /// Draws a group for each value of `x`, and returns the axes that the drawing names.
    fn draw_vertical(
        &self,
        figure_data: &mut FigureData,
        x: &[Axis],
        axes: &[Axis],
        all_series: &[Series],
    ) -> Vec<Axis> {
        let mut panels = Panels::new(
            figure_data,
            self.all_scores,
            self.figure,
            &[x, axes].concat(),
        );
        let min_width = (self.all_scores.split(x).len() * (all_series.len() + 1)) as f64
            * 10.0
            * figure_data.page.plot_scale.min(1.0);
        if min_width > panels.layout.get_plot_size(figure_data.page.plot_scale)[0]
            && self.figure.across.is_none()
        {
            panels.layout = Layout::new(1, None);
        }
        let [width, height] = panels.layout.get_plot_size(figure_data.page.plot_scale);
        for series in all_series {
            figure_data.add_legend_entry(LegendSymbol::Swatch(series.style.colour), &series.name);
        }
        let published = figure_data.add_published_entry(self.figure);
        let mut frames = Vec::new();
        for (title, panel) in &panels.parts {
            let names = panel
                .split(x)
                .into_iter()
                .map(|g| labels::format_tick(&g, &x[0]));
            let x_label = self.figure.x_label.as_deref().unwrap_or(x[0].heading());
            frames.push(PlotFrame {
                title: title.clone(),
                labels: [
                    x_label.into(),
                    labels::format_value_label(panel, &self.figure.y_label),
                ],
                x: Scale::from_categories(names.collect(), width.max(min_width)),
                y: self.build_scale(&panels, panel, height),
            });
        }
        panels.layout.share_labels(&mut frames);
        let draw_panel = |(frame, (_, panel)): (&PlotFrame, &(String, Selection))| {
            let build_group = |group: &Selection| {
                let build_series_bar = |series: &Series| {
                    build_bar(&series.select_points(group, axes), series.style.colour)
                };
                all_series.iter().map(build_series_bar).collect()
            };
            let groups: Vec<Vec<Bar>> = panel.split(x).iter().map(build_group).collect();
            bars::draw_vertical(frame, &groups, published)
        };
        let scenes = frames.iter().zip(&panels.parts).map(draw_panel).collect();
        figure_data.page.body = panels.layout.arrange_panels(scenes);
        [&panels.axes[..], axes, x].concat()
    }

    /// Draws a labelled bar for each value of `rows`, in a panel for each value of `outer`.
    fn draw_horizontal(
        &self,
        figure_data: &mut FigureData,
        rows: &[Axis],
        outer: &[Axis],
    ) -> Vec<Axis> {
        let figure = Figure {
            panels: List::Many([&self.figure.panels[..], outer].concat()),
            ..self.figure.clone()
        };
        let panels = Panels::new(figure_data, self.all_scores, &figure, rows);
        let mut series = panels::split_series(self.summary, self.all_scores, rows);
        figure_data.truncate_items(&mut series, MAX_HORIZONTAL_BARS, "bars");
        let published = figure_data.add_published_entry(&figure);
        let width = panels.layout.get_plot_size(figure_data.page.plot_scale)[0] * 0.85;
        let height = series.len() as f64 * (170.0 / series.len() as f64).clamp(14.0, 26.0).round();
        let build_frame = |(index, (title, panel)): (usize, &(String, Selection))| {
            let get_name = |series: &Series| match index % panels.layout.column_count {
                0 => series.name.clone(),
                _ => String::new(),
            };
            let category_label = figure.x_label.clone().filter(|_| outer.is_empty());
            PlotFrame {
                title: title.clone(),
                labels: [
                    labels::format_value_label(panel, &figure.y_label),
                    category_label.unwrap_or_default(),
                ],
                x: self.build_scale(&panels, panel, width),
                y: Scale::from_categories(series.iter().rev().map(get_name).collect(), height),
            }
        };
        let mut frames: Vec<PlotFrame> = panels.parts.iter().enumerate().map(build_frame).collect();
        panels.layout.share_labels(&mut frames);
        let draw_panel = |(frame, (_, panel)): (&PlotFrame, &(String, Selection))| {
            let build_series_bar =
                |series: &Series| build_bar(&series.select_points(panel, rows), COLOURS[0]);
            bars::draw_horizontal(
                frame,
                &series.iter().map(build_series_bar).collect::<Vec<_>>(),
                published,
            )
        };
        let scenes = frames.iter().zip(&panels.parts).map(draw_panel).collect();
        figure_data.page.body = panels.layout.arrange_panels(scenes);
        [&panels.axes[..], rows].concat()
    }

    /// Builds the value scale of `panel`. Logarithmic panels of one metric share their scale.
    fn build_scale(&self, panels: &Panels<'_>, panel: &Selection<'_>, length: f64) -> Scale {
        let Figure {
            log_y,
            y_range,
            published,
            ..
        } = *self.figure;
        let is_shared =
            panels.has_shared_scale() || log_y && !self.all_scores.varies_along(&Axis::Metric);
        let points = if is_shared { self.all_scores } else { panel }.points();
        let ends = points.flat_map(|point| to_estimate(Some(point)).get_extent());
        let requested_values = y_range.into_iter().flatten().chain(published);
        Scale::for_bars(ends.chain(requested_values), log_y, length)
    }
}

fn build_bar(scores: &Selection<'_>, colour: plotters::style::RGBColor) -> Bar {
    let gap = scores.first().and_then(|point| point.outcome().err());
    Bar {
        colour,
        value: to_estimate(scores.first()),
        missing_label: gap.map_or(formatting::MISSING_PLACEHOLDER, |gap| {
            formatting::format_status(gap.status)
        }),
    }
}
