//! Grouped vertical bars, and labelled horizontal bars.

use plotters::style::RGBColor;

use super::lines::{self, draw_error_bar};
use super::{AXIS_COLOUR, Estimate, MUTED_COLOUR, PlotFrame, SMALL_FONT, Scale, SeriesStyle};
use crate::report::figures::render::Scene;

/// One bar.
#[derive(Clone, Debug)]
pub struct Bar {
    pub colour: RGBColor,
    pub value: Estimate,
    /// The text that replaces the bar if its value is missing.
    pub missing_label: &'static str,
}

impl Bar {
    fn format_value(&self, scale: &Scale) -> String {
        match self.value.mean.is_finite() {
            true => scale.format_value(self.value.mean),
            false => self.missing_label.to_owned(),
        }
    }
}

/// Draws one group of vertical bars for each category of the x scale.
pub fn draw_vertical(frame: &PlotFrame, groups: &[Vec<Bar>], published: Option<f64>) -> Scene {
    let mut scene = frame.draw_grid();
    for (slot, bars) in groups.iter().enumerate() {
        let [middle, baseline] = frame.to_point(slot as f64, 0.0);
        let width = f64::min(
            0.8 / frame.x.get_units_per_pixel() / bars.len() as f64,
            44.0,
        );
        for (index, bar) in bars.iter().enumerate() {
            let x = middle + (index as f64 + 0.5 - bars.len() as f64 / 2.0) * width;
            let to_y = |value| frame.to_point(0.0, value)[1];
            if frame.y.can_show(bar.value.mean) {
                let (half_width, top) = (0.45 * width, to_y(bar.value.mean));
                // A value near 0 gets a minimum height, to distinguish it from a missing one.
                let visible_top = if (top - baseline).abs() < 1.5 {
                    baseline - 1.5
                } else {
                    top
                };
                scene.add_rectangle(
                    [x - half_width, baseline],
                    [x + half_width, visible_top],
                    bar.colour,
                );
                let ends = bar.value.get_interval().map(|end| [x, to_y(end)]);
                draw_error_bar(&mut scene, ends, f64::min(width / 4.0, 3.0), AXIS_COLOUR);
            } else if width >= SMALL_FONT.size {
                let font = SMALL_FONT.rotate_upwards().with_colour(MUTED_COLOUR);
                scene.add_text(&bar.format_value(&frame.y), [x, baseline - 4.0], font);
            }
        }
    }
    if let Some(value) = published {
        lines::draw_constant(
            &mut scene,
            frame,
            SeriesStyle::PUBLISHED,
            Estimate::exact(value),
            0.0,
        );
    }
    frame.draw_axes(scene)
}

/// Draws one horizontal bar and its value for each category of the y scale, from the top down.
pub fn draw_horizontal(frame: &PlotFrame, bars: &[Bar], published: Option<f64>) -> Scene {
    let mut scene = frame.draw_grid();
    let half_width = 0.36 / frame.y.get_units_per_pixel();
    for (slot, bar) in bars.iter().rev().enumerate() {
        let [baseline, y] = frame.to_point(0.0, slot as f64);
        if frame.x.can_show(bar.value.mean) {
            let end = frame.x.to_offset(bar.value.mean);
            scene.add_rectangle(
                [baseline, y - half_width],
                [end, y + half_width],
                bar.colour,
            );
            let ends = bar
                .value
                .get_interval()
                .map(|end| [frame.x.to_offset(end), y]);
            draw_error_bar(&mut scene, ends, 2.5, AXIS_COLOUR);
            scene.add_text(
                &bar.format_value(&frame.x),
                [baseline.max(ends[1][0]) + 4.0, y],
                SMALL_FONT,
            );
        } else {
            let font = SMALL_FONT.with_colour(MUTED_COLOUR);
            scene.add_text(&bar.format_value(&frame.x), [baseline + 4.0, y], font);
        }
    }
    if let Some(x) = published.filter(|&value| frame.x.can_show(value)) {
        let x = frame.x.to_offset(x);
        SeriesStyle::PUBLISHED.draw_line(&mut scene, &[[x, 0.0], [x, frame.y.length]]);
    }
    frame.draw_axes(scene)
}
