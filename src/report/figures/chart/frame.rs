//! A panel's axes, ticks and labels.

use super::{AXIS_COLOUR, GRID_COLOUR, LABEL_FONT, Scale, TICK_FONT};
use crate::report::figures::render::{Align, Point, Scene};

const TICK_LENGTH: f64 = 4.0;
/// The distance from an axis to its tick labels.
const LABEL_OFFSET: f64 = TICK_LENGTH + 3.0;
/// The maximum width of a category label.
const MAX_LABEL_WIDTH: f64 = 280.0;

/// The title, axis labels and scales of a panel.
#[derive(Clone, Debug)]
pub struct PlotFrame {
    pub title: String,
    /// The labels of the x and the y axis.
    pub labels: [String; 2],
    pub x: Scale,
    pub y: Scale,
}

impl PlotFrame {
    /// Converts data coordinates to a scene point.
    pub fn to_point(&self, x: f64, y: f64) -> Point {
        [self.x.to_offset(x), self.y.length - self.y.to_offset(y)]
    }

    /// Draws grid lines at the ticks of each numeric scale.
    pub fn draw_grid(&self) -> Scene {
        let (mut scene, width, height) = (Scene::default(), self.x.length, self.y.length);
        if self.x.categories.is_empty() {
            for (x, _) in self.x.list_ticks(true) {
                scene.add_line(&[[x, 0.0], [x, height]], 0.75, GRID_COLOUR);
            }
        }
        if self.y.categories.is_empty() {
            for (y, _) in self.y.list_ticks(false) {
                scene.add_line(&[[0.0, height - y], [width, height - y]], 0.75, GRID_COLOUR);
            }
        }
        scene
    }

    /// Adds the axes, their labels and the title to `data`.
    pub fn draw_axes(&self, mut data: Scene) -> Scene {
        let (width, height) = (self.x.length, self.y.length);
        data.add_line(
            &[[0.0, 0.0], [0.0, height], [width, height]],
            1.0,
            AXIS_COLOUR,
        );
        data.add_scene(self.draw_x_axis(), [0.0, height]);
        data.add_scene(self.draw_y_axis(), [0.0, 0.0]);
        draw_title(&mut data, &self.title, width);
        data
    }

    fn draw_x_axis(&self) -> Scene {
        let (mut scene, ticks) = (Scene::default(), self.x.list_ticks(true));
        let iter_labels = || ticks.iter().map(|(_, label)| label.as_str());
        let slot_width = match self.x.categories.is_empty() {
            true => self.x.length,
            false => 1.0 / self.x.get_units_per_pixel() - 6.0,
        };
        let fits_horizontally = |label: &str| {
            TICK_FONT.measure_max_width(label.split_inclusive([' ', '-'])) <= slot_width
                && TICK_FONT.wrap_text(label, slot_width, 4).len() < 4
        };
        let is_horizontal = iter_labels().all(fits_horizontally);
        let is_numeric = iter_labels().all(|label| label.parse::<f64>().is_ok());
        // Crowded numeric labels are subsampled; crowded category labels are rotated.
        let stride = match (is_horizontal, is_numeric) {
            (true, _) => 1,
            (false, true) => self
                .x
                .get_label_stride(TICK_FONT.measure_max_width(iter_labels()) + 8.0),
            (false, false) => self.x.get_label_stride(TICK_FONT.size + 1.0),
        };
        let centred = TICK_FONT.with_alignment(Align::Middle);
        for (x, label) in ticks.iter().step_by(stride) {
            scene.add_line(&[[*x, 0.0], [*x, TICK_LENGTH]], 1.0, AXIS_COLOUR);
            if is_horizontal || is_numeric {
                let width = if is_horizontal {
                    slot_width
                } else {
                    f64::INFINITY
                };
                scene.add_text_lines(
                    &TICK_FONT.wrap_text(label, width, 3),
                    [*x, LABEL_OFFSET - 2.0],
                    centred,
                );
            } else {
                let font = TICK_FONT.rotate_upwards().with_alignment(Align::End);
                scene.add_text(
                    &TICK_FONT.elide_text(label, MAX_LABEL_WIDTH),
                    [*x, LABEL_OFFSET],
                    font,
                );
            }
        }
        for x in self.x.list_minor_ticks() {
            scene.add_line(&[[x, 0.0], [x, TICK_LENGTH / 2.0]], 0.75, AXIS_COLOUR);
        }
        let lines = LABEL_FONT.wrap_text(&self.labels[0], self.x.length, 3);
        let edge = [self.x.length / 2.0, scene.high[1] + 5.0];
        scene.add_text_lines(&lines, edge, LABEL_FONT.with_alignment(Align::Middle));
        scene
    }

    fn draw_y_axis(&self) -> Scene {
        let (mut scene, height) = (Scene::default(), self.y.length);
        let ticks = self.y.list_ticks(false).into_iter();
        for (y, label) in ticks.step_by(self.y.get_label_stride(TICK_FONT.size + 1.0)) {
            let y = height - y;
            scene.add_line(&[[-TICK_LENGTH, y], [0.0, y]], 1.0, AXIS_COLOUR);
            let label = TICK_FONT.elide_text(&label, MAX_LABEL_WIDTH);
            scene.add_text(
                &label,
                [-LABEL_OFFSET, y],
                TICK_FONT.with_alignment(Align::End),
            );
        }
        for y in self.y.list_minor_ticks() {
            let y = height - y;
            scene.add_line(&[[-TICK_LENGTH / 2.0, y], [0.0, y]], 0.75, AXIS_COLOUR);
        }
        let lines = LABEL_FONT.wrap_text(&self.labels[1], height.max(100.0), 3);
        let left = scene.low[0] - 5.0 - lines.len() as f64 * LABEL_FONT.get_line_height();
        let font = LABEL_FONT.rotate_upwards().with_alignment(Align::Middle);
        scene.add_text_lines(&lines, [left, height / 2.0], font);
        scene
    }
}

/// Draws `title` centred above a panel of `width`.
pub fn draw_title(panel: &mut Scene, title: &str, width: f64) {
    let font = TICK_FONT.bold().with_alignment(Align::Middle);
    let lines = title
        .lines()
        .flat_map(|line| font.wrap_text(line, width, 3));
    let lines: Vec<String> = lines.take(6).collect();
    let top = -6.0 - lines.len() as f64 * font.get_line_height();
    panel.add_text_lines(&lines, [width / 2.0, top], font);
}
