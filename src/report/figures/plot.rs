//! The figure of one clustering: its decision graph beside its map.

use std::collections::HashMap;
use std::path::Path;

use super::chart::scatter::ScatterPlot;
use super::chart::{Layout, LegendSymbol};
use super::data::FigureData;
use super::{maps, render};
use crate::cluster::Clustering;
use crate::spec::views::Figure;
use crate::text;

/// An image file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalable Vector Graphics.
    Svg,
    /// Portable Document Format, with embedded fonts.
    Pdf,
    /// Portable Network Graphics.
    Png,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "svg" => Some(Self::Svg),
            "pdf" => Some(Self::Pdf),
            "png" => Some(Self::Png),
            _ => None,
        }
    }

    /// Returns the content of a file that shows `scene`.
    pub(super) fn render_scene(self, scene: &render::Scene) -> anyhow::Result<Vec<u8>> {
        let svg = render::render_svg(scene)?;
        match self {
            Self::Svg => Ok(svg.into_bytes()),
            Self::Pdf => render::render_pdf(&svg),
            Self::Png => render::render_png(&svg, render::SCREEN_DPI),
        }
    }
}

/// The content of a clustering's figure.
#[derive(Clone, Copy, Debug)]
pub struct Plot<'a> {
    /// The figure's title.
    pub title: &'a str,
    /// The clusters of all rows.
    pub clustering: &'a Clustering,
    /// The 2-D coordinates of each row.
    pub map: &'a [[f64; 2]],
    /// The names of the map's axes.
    pub axes: [&'a str; 2],
    /// The rows of the decision graph, with their `rho` and `delta`; without those it is left out.
    pub decision_graph: &'a Clustering,
    /// A footnote, which may be empty.
    pub note: &'a str,
}

impl Plot<'_> {
    /// Renders the figure and returns the content of a file in `format`.
    pub fn render(&self, format: Format) -> anyhow::Result<Vec<u8>> {
        const PANEL_SIZE: render::Point = [360.0, 320.0];
        let (mut figure_data, default_figure) = (FigureData::default(), Figure::default());
        let map_plot = ScatterPlot::new(self.map, self.clustering);
        let styles = map_plot.assign_styles();
        let mut sizes = HashMap::new();
        for label in self.clustering.labels.iter().flatten() {
            *sizes.entry(label).or_default() += 1;
        }
        for (cluster, &style) in styles.iter().take(maps::MAX_LEGEND_ENTRIES) {
            let rows = text::format_count(sizes[cluster], "row");
            figure_data.add_legend_entry(
                LegendSymbol::Marker(style),
                format!("cluster {cluster} ({rows})"),
            );
        }
        if styles.len() > maps::MAX_LEGEND_ENTRIES {
            let (entry_count, cluster_count) = (maps::MAX_LEGEND_ENTRIES, styles.len());
            figure_data.add_footnote(format!(
                "The legend names {entry_count} of {cluster_count} clusters."
            ));
        }
        figure_data.add_footnote(self.note);

        let mut panels = Vec::new();
        if let Some(points) = maps::get_decision_points(self.decision_graph) {
            let mut frame = maps::build_frame(
                &points,
                maps::DECISION_AXIS_LABELS,
                PANEL_SIZE,
                &default_figure,
            );
            frame.title = "Decision graph".into();
            let decision_plot = ScatterPlot::new(&points, self.decision_graph);
            panels.push(
                maps::draw_panel(&mut figure_data, &frame, decision_plot, &styles, "noise").0,
            );
        }
        let mut frame = maps::build_frame(self.map, self.axes, PANEL_SIZE, &default_figure);
        frame.title = "Map".into();
        maps::equalise_units(&mut frame);
        panels.push(maps::draw_panel(&mut figure_data, &frame, map_plot, &styles, "noise").0);
        figure_data.page.body = Layout::new(panels.len(), None).arrange_panels(panels);
        format.render_scene(&figure_data.page.to_scene(self.title))
    }
}
