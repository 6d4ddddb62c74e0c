//! A `[[figure]]` entry.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Axis, Filter, List, Width};
use crate::cluster::Reduction;

/// The kind of figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FigureKind {
    /// A score against the axis `x`: a parameter, or `depth`.
    #[default]
    Curve,
    /// The metric `y` against the metric `x`, joined along an axis.
    Versus,
    /// A score as a colour over the axes `x` and `y`.
    Heatmap,
    /// Scores or seconds as bars, grouped by the axis `x`.
    Bars,
    /// The critical-difference diagram of the methods' mean ranks.
    Ranks,
    /// A curve that a method reports, such as silhouette against k.
    Detail,
    /// Each row's δ against its ρ, with the centres marked.
    DecisionGraph,
    /// The rows projected to two dimensions.
    Map,
    /// The first page of a search, with hits and misses framed.
    Pages,
    /// The images, a line for each cluster or class.
    Sheet,
}

/// The labels by which a map is coloured or a sheet is sorted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Grouping {
    /// The clusters that a method found.
    #[default]
    Cluster,
    /// The true classes.
    Class,
}

/// Which of a class's queries a page shows. Hits are those of the figure's first method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueryRule {
    /// The one with the median number of hits.
    #[default]
    Median,
    /// The first in the data set.
    First,
    /// The one with most hits.
    Best,
    /// The one with fewest hits.
    Worst,
}

/// Where a figure's title and notes are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NotePlacement {
    /// In the drawing.
    #[default]
    Figure,
    /// In a LaTeX caption, which is written to a `.tex` file beside the drawing.
    Caption,
}

/// A figure of results.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// The stem of its file names.
    pub name: String,
    /// Its caption.
    #[serde(default)]
    pub title: String,
    /// The kind of figure.
    #[serde(default)]
    pub kind: FigureKind,
    /// The metrics to draw, or `seconds`; by default the spec's first.
    #[serde(default)]
    pub metric: List<String>,
    /// The results to select.
    #[serde(default, rename = "where")]
    pub filter: Filter,
    /// The horizontal axis; in a `versus` figure, a metric.
    pub x: Option<String>,
    /// The vertical axis of a heat map; in a `versus` figure, a metric.
    pub y: Option<String>,
    /// The axis along which a `versus` figure joins its points.
    pub along: Option<Axis>,
    /// The axes that distinguish lines or bars; by default the method.
    #[serde(default)]
    pub series: List<Axis>,
    /// The axes that distinguish panels; by default all other axes that vary.
    #[serde(default)]
    pub panels: List<Axis>,
    /// The axes to average over.
    #[serde(default)]
    pub mean_over: List<Axis>,
    /// The number of panels in a row.
    #[schemars(range(min = 1, max = 12))]
    pub across: Option<usize>,
    /// Whether the horizontal scale is logarithmic.
    #[serde(default)]
    pub log_x: bool,
    /// Whether the vertical scale is logarithmic.
    #[serde(default)]
    pub log_y: bool,
    /// The label of the horizontal scale.
    pub x_label: Option<String>,
    /// The label of the vertical scale.
    pub y_label: Option<String>,
    /// The limits of the vertical scale; they are extended to include every value.
    pub y_range: Option<[f64; 2]>,
    /// A published value, drawn as a horizontal line.
    pub published: Option<f64>,
    /// The name of the curve in a `detail` figure.
    pub curve: Option<String>,
    /// The labels by which a map is coloured or a sheet is sorted.
    #[serde(default)]
    pub by: Grouping,
    /// The projection of a map: `"umap"`, or `"none"` for principal components. By default it is the
    /// data set's `reduce`.
    pub reduce: Option<Reduction>,
    /// The classes from which a `pages` figure takes a query each; by default the first two.
    #[serde(default)]
    pub queries: List<String>,
    /// The rule that selects a class's query.
    #[serde(default)]
    pub rule: QueryRule,
    /// The number of images on a page (36 by default) or in a row of a sheet (30).
    #[schemars(range(min = 1, max = 100))]
    pub images: Option<usize>,
    /// The level of the significance tests; 0.05 by default.
    pub alpha: Option<f64>,
    /// Whether a method with `best` shows all its settings, not only the selected one, if an axis
    /// of the figure is a parameter that `best` ranged over; true by default.
    pub sweep: Option<bool>,
    /// The printed width: `"1 column"` (85 mm), `"2 columns"` (175 mm), or such as `"120 mm"`.
    pub width: Option<Width>,
    /// The printed size of tick labels and legends, in points; 8 by default.
    #[schemars(range(min = 4, max = 72))]
    pub font_size: Option<f64>,
    /// Where the title and the notes are printed.
    #[serde(default)]
    pub notes: NotePlacement,
}

impl Figure {
    /// Returns the axes along which `sweep` applies.
    pub(crate) fn list_sweep_axes(&self) -> Vec<Axis> {
        if self.sweep == Some(false) {
            return Vec::new();
        }
        // In a `versus` figure, `x` and `y` are metrics.
        let names = self
            .x
            .iter()
            .chain(&self.y)
            .filter(|_| self.kind != FigureKind::Versus);
        let plot_axes = Vec::from_iter(names.cloned().map(Axis::from));
        [
            &plot_axes,
            self.along.as_slice(),
            &self.series,
            &self.panels,
            &self.mean_over,
        ]
        .concat()
    }
}
