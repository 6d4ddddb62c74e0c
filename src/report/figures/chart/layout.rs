//! Arranges panels in a grid, with the title, legend and footnotes.

use super::{LegendSymbol, MUTED_COLOUR, PlotFrame, SMALL_FONT, draw_legend};
use crate::report::figures::render::{Font, Point, Scene};

/// The margin in pixels of a figure with a printed width, which the document surrounds with space.
pub const PRINT_MARGIN: f64 = 2.0;
const SCREEN_MARGIN: f64 = 12.0;
/// The minimum width and height of a plot area in pixels.
const MIN_PLOT_SIDE: f64 = 80.0;

/// How a figure's panels are arranged.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub column_count: usize,
}

impl Layout {
    /// Uses `columns` columns, or by default a count that leaves few grid cells empty.
    pub fn new(panel_count: usize, columns: Option<usize>) -> Self {
        let default_columns = match panel_count {
            4 => 2,
            0..=6 | 9 => 3,
            _ => 4,
        };
        Self {
            column_count: columns.unwrap_or(default_columns).min(panel_count).max(1),
        }
    }

    /// Returns the size of a panel's plot area, with the default width multiplied by `plot_scale`.
    pub fn get_plot_size(&self, plot_scale: f64) -> Point {
        let [width, height]: Point = match self.column_count {
            1 => [460.0, 280.0],
            2 => [320.0, 220.0],
            3 => [230.0, 170.0],
            _ => [180.0, 140.0],
        };
        [width * plot_scale, height * plot_scale.min(1.0).sqrt()]
            .map(|side| side.max(MIN_PLOT_SIDE).round())
    }

    /// Shows an axis label that all panels share only in the left column or the bottom row.
    pub fn share_labels(&self, frames: &mut [PlotFrame]) {
        let is_shared = |axis: usize| {
            frames
                .iter()
                .all(|f| f.labels[axis] == frames[0].labels[axis])
        };
        let ([same_x, same_y], count) = ([0, 1].map(is_shared), frames.len());
        for (index, frame) in frames.iter_mut().enumerate() {
            if same_x && index + self.column_count < count {
                frame.labels[0].clear();
            }
            if same_y && index % self.column_count > 0 {
                frame.labels[1].clear();
            }
        }
    }

    /// Arranges `panels` in rows with aligned origins.
    pub fn arrange_panels(&self, panels: Vec<Scene>) -> Scene {
        const PANEL_SPACING: Point = [18.0, 16.0];
        let get_grid_position =
            |index: usize| [index % self.column_count, index / self.column_count];
        let origins = [0, 1].map(|axis| {
            let mut extents = vec![[0.0_f64; 2]; panels.len()];
            for (index, panel) in panels.iter().enumerate() {
                let [low, high] = &mut extents[get_grid_position(index)[axis]];
                [*low, *high] = [low.min(panel.low[axis]), high.max(panel.high[axis])];
            }
            let mut edge = 0.0;
            let allocate_origin = |[low, high]: [f64; 2]| {
                let origin = f64::ceil(edge - low);
                edge = origin + high + PANEL_SPACING[axis];
                origin
            };
            extents
                .into_iter()
                .map(allocate_origin)
                .collect::<Vec<f64>>()
        });
        let mut scene = Scene::default();
        for (index, panel) in panels.into_iter().enumerate() {
            scene.add_scene(
                panel,
                [0, 1].map(|axis| origins[axis][get_grid_position(index)[axis]]),
            );
        }
        scene
    }
}

/// The parts of a complete figure.
#[derive(Clone, Debug)]
pub struct PageLayout {
    pub body: Scene,
    pub legend: Vec<(LegendSymbol, String)>,
    /// Sentences printed below the legend.
    pub footnotes: Vec<String>,
    /// The factor on the default size of the plot areas.
    pub plot_scale: f64,
    /// The width in pixels that the figure fills, without its margins, if it has a printed width.
    pub print_width: Option<f64>,
}

impl Default for PageLayout {
    fn default() -> Self {
        Self {
            body: Scene::default(),
            legend: Vec::new(),
            footnotes: Vec::new(),
            plot_scale: 1.0,
            print_width: None,
        }
    }
}

impl PageLayout {
    /// Composes the figure under `title`. The legend is below the body, so it covers no data.
    pub fn to_scene(&self, title: &str) -> Scene {
        const HEADING_FONT: Font = Font::new(13.0).bold();
        let (mut scene, width) = (
            Scene::default(),
            self.body.width().max(self.print_width.unwrap_or(380.0)),
        );
        scene.extend_bounds(&[[self.print_width.unwrap_or(0.0), 0.0]]);
        scene.add_text_lines(
            &HEADING_FONT.wrap_text(title, width, 4),
            [0.0, 0.0],
            HEADING_FONT,
        );
        let mut append_part = |part: Scene, gap: f64| {
            let top = scene.high[1] + if scene.height() > 0.0 { gap } else { 0.0 };
            let origin = [
                (width - part.width()) / 2.0 - part.low[0],
                top - part.low[1],
            ];
            if part.height() > 0.0 {
                scene.add_scene(part, origin.map(f64::ceil));
            }
        };
        append_part(self.body.clone(), 14.0);
        append_part(draw_legend(&self.legend, width), 12.0);
        let lines = SMALL_FONT.wrap_text(&self.footnotes.join(" "), width, 24);
        scene.add_text_lines(
            &lines,
            [0.0, scene.high[1] + 10.0],
            SMALL_FONT.with_colour(MUTED_COLOUR),
        );
        scene.with_margin(self.print_width.map_or(SCREEN_MARGIN, |_| PRINT_MARGIN))
    }
}
