//! Heat maps and their colour bars.

use plotters::style::{BLACK, RGBColor, WHITE};

use super::{AXIS_COLOUR, LABEL_FONT, MUTED_COLOUR, PlotFrame, SMALL_FONT, Scale, TICK_FONT};
use crate::report::figures::render::{Align, Scene};

/// Evenly spaced colours of viridis, by Smith and van der Walt (CC0).
const VIRIDIS: [[f64; 3]; 9] = [
    [68.0, 1.0, 84.0],
    [71.0, 45.0, 123.0],
    [59.0, 82.0, 139.0],
    [44.0, 114.0, 142.0],
    [33.0, 145.0, 140.0],
    [40.0, 174.0, 128.0],
    [94.0, 201.0, 98.0],
    [173.0, 220.0, 48.0],
    [253.0, 231.0, 37.0],
];
const SHADE_COUNT: usize = 64;

fn get_shade(index: usize) -> RGBColor {
    let position = (index as f64 + 0.5) / SHADE_COUNT as f64 * (VIRIDIS.len() - 1) as f64;
    let (low, high) = (VIRIDIS[position as usize], VIRIDIS[position as usize + 1]);
    let [red, green, blue] =
        [0, 1, 2].map(|c| (low[c] + (high[c] - low[c]) * position.fract()) as u8);
    RGBColor(red, green, blue)
}

/// Draws `cells` at their `[column, row]`. Values are printed if all of them fit.
pub fn draw(frame: &PlotFrame, colours: &Scale, cells: &[([usize; 2], f64)]) -> Scene {
    let mut scene = Scene::default();
    let format_value = |value: f64| match value.is_finite() {
        true => colours.format_value(value),
        false => "–".into(),
    };
    let max_width =
        SMALL_FONT.measure_max_width(cells.iter().map(|(_, value)| format_value(*value)));
    let has_space = max_width + 4.0 <= 1.0 / frame.x.get_units_per_pixel()
        && SMALL_FONT.get_line_height() <= 1.0 / frame.y.get_units_per_pixel();
    for &([x, y], value) in cells {
        let to_cell_point = |offset: f64| frame.to_point(x as f64 + offset, y as f64 + offset);
        let mut text_colour = MUTED_COLOUR;
        if colours.can_show(value) {
            let index = (colours.to_offset(value) / colours.length * SHADE_COUNT as f64) as usize;
            let index = index.min(SHADE_COUNT - 1);
            // Integer edges avoid antialiased seams between cells.
            let [from, to] = [-0.5, 0.5].map(|offset| to_cell_point(offset).map(f64::round));
            if from[0] != to[0] && from[1] != to[1] {
                scene.add_rectangle(from, to, get_shade(index));
            }
            text_colour = if index < SHADE_COUNT / 2 {
                WHITE
            } else {
                BLACK
            };
        }
        if has_space {
            let font = SMALL_FONT
                .with_alignment(Align::Middle)
                .with_colour(text_colour);
            scene.add_text(&format_value(value), to_cell_point(0.0), font);
        }
    }
    frame.draw_axes(scene)
}

/// Adds the colour bar to the right of a panel.
pub fn add_colour_bar(panel: &mut Scene, colours: &Scale, label: &str) {
    const WIDTH: f64 = 12.0;
    let (mut bar, height) = (Scene::default(), colours.length);
    for index in 0..SHADE_COUNT {
        let bottom = height * (1.0 - index as f64 / SHADE_COUNT as f64);
        bar.add_rectangle([0.0, 0.0], [WIDTH, bottom], get_shade(index));
    }
    for (position, text) in colours.list_ticks(false) {
        let y = height - position;
        bar.add_line(&[[WIDTH, y], [WIDTH + 3.0, y]], 1.0, AXIS_COLOUR);
        bar.add_text(&text, [WIDTH + 6.0, y], TICK_FONT);
    }
    let (lines, edge) = (LABEL_FONT.wrap_text(label, height, 3), bar.high[0] + 5.0);
    let font = LABEL_FONT.rotate_upwards().with_alignment(Align::Middle);
    bar.add_text_lines(&lines, [edge, height / 2.0], font);
    panel.add_scene(bar, [panel.high[0].ceil() + 12.0, 0.0]);
}
