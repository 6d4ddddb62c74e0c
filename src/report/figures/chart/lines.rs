//! Lines with markers, and bars or bands for their deviations.

use std::collections::HashMap;

use plotters::style::{Color, RGBColor};

use super::{Estimate, PlotFrame, SeriesStyle};
use crate::report::figures::render::{Point, Scene};

/// The radius of a line's markers.
pub const MARKER_RADIUS: f64 = 3.0;
/// A line with more points has a deviation band instead of error bars.
const MAX_ERROR_BARS: usize = 12;

/// One series in one panel.
#[derive(Clone, Debug)]
pub struct Line {
    pub style: SeriesStyle,
    pub data: LineData,
}

#[derive(Clone, Debug)]
pub enum LineData {
    /// Points in drawing order. A point that the scales cannot show breaks the line.
    Points(Vec<(f64, Estimate)>),
    /// One value for the whole x range.
    Constant(Estimate),
}

impl Line {
    /// Lists the x values; a constant line has none.
    pub fn list_x_values(&self) -> Vec<f64> {
        match &self.data {
            LineData::Points(points) => points.iter().map(|(x, _)| *x).collect(),
            LineData::Constant(_) => Vec::new(),
        }
    }

    pub fn list_y_values(&self) -> Vec<Estimate> {
        match &self.data {
            LineData::Points(points) => points.iter().map(|(_, y)| *y).collect(),
            LineData::Constant(y) => vec![*y],
        }
    }
}

/// Draws a panel with the first line on top. Unless `is_joined`, only markers are drawn.
pub fn draw(frame: &PlotFrame, lines: &[Line], is_joined: bool) -> Scene {
    let (mut scene, mut strokes) = (frame.draw_grid(), Scene::default());
    let mut markers = Vec::new();
    for (index, Line { style, data }) in lines.iter().enumerate().rev() {
        // Marker positions are staggered by `phase`, so coincident lines all show some markers.
        let phase = (index as f64 + 0.5) / lines.len() as f64;
        match data {
            LineData::Constant(y) => draw_constant(&mut strokes, frame, *style, *y, phase),
            LineData::Points(points) => {
                let is_visible =
                    |(x, y): &(f64, Estimate)| frame.x.can_show(*x) && frame.y.can_show(y.mean);
                let runs = points.split(|point| !is_visible(point));
                for run in runs.flat_map(|run| run.chunk_by(|_, _| is_joined)) {
                    let to_position = |(x, y): &(f64, Estimate)| frame.to_point(*x, y.mean);
                    let positions: Vec<Point> = run.iter().map(to_position).collect();
                    draw_deviations(&mut scene, frame, run, style.colour, points.len());
                    style.draw_line(&mut strokes, &positions);
                    markers.extend(
                        select_marker_positions(&positions, phase)
                            .map(|position| (index, position)),
                    );
                }
            }
        }
    }
    scene.add_scene(strokes, [0.0, 0.0]);
    // A marker that another line's marker covers is enlarged to stay visible.
    let round_to_pixel = |position: Point| position.map(|coordinate| coordinate.round() as i32);
    let mut top_line_by_pixel = HashMap::new();
    top_line_by_pixel.extend(
        markers
            .iter()
            .map(|&(line, position)| (round_to_pixel(position), line)),
    );
    for (line, position) in markers {
        let size_factor = if top_line_by_pixel[&round_to_pixel(position)] == line {
            1.0
        } else {
            1.5
        };
        lines[line]
            .style
            .draw_marker(&mut scene, position, MARKER_RADIUS * size_factor);
    }
    frame.draw_axes(scene)
}

/// Draws a horizontal line at `value`. If `style` has a marker, the marker and the error bar go in
/// the right margin, offset by `phase`, so that they are not read as a measurement at some x. A
/// line without a marker ends with the x axis.
pub fn draw_constant(
    scene: &mut Scene,
    frame: &PlotFrame,
    style: SeriesStyle,
    value: Estimate,
    phase: f64,
) {
    if frame.y.can_show(value.mean) {
        let to_y = |value| frame.to_point(1.0, value)[1];
        let overhang = if style.has_marker() {
            3.0 + phase * 20.0
        } else {
            0.0
        };
        let [x, y] = [frame.x.length + overhang, to_y(value.mean)];
        style.to_dashed().draw_line(scene, &[[0.0, y], [x, y]]);
        draw_error_bar(
            scene,
            value.get_interval().map(|end| [x, to_y(end)]),
            2.5,
            style.colour,
        );
        style.draw_marker(scene, [x, y], MARKER_RADIUS);
    }
}

/// Selects all `positions` if their markers have space, and otherwise about eight.
fn select_marker_positions(positions: &[Point], phase: f64) -> impl Iterator<Item = Point> {
    let span = positions.array_windows().map(|[a, b]| (b[0] - a[0]).abs());
    let has_space =
        positions.len() <= MAX_ERROR_BARS || span.sum::<f64>() >= 12.0 * positions.len() as f64;
    let stride = if has_space {
        1
    } else {
        positions.len().div_ceil(8)
    };
    let first = (phase * stride as f64) as usize;
    positions.iter().copied().skip(first).step_by(stride)
}

fn draw_deviations(
    scene: &mut Scene,
    frame: &PlotFrame,
    run: &[(f64, Estimate)],
    colour: RGBColor,
    point_count: usize,
) {
    let get_error_bar_ends =
        |(x, y): &(f64, Estimate)| y.get_interval().map(|end| frame.to_point(*x, end));
    if point_count <= MAX_ERROR_BARS || run.len() == 1 {
        run.iter()
            .for_each(|point| draw_error_bar(scene, get_error_bar_ends(point), 2.5, colour));
    } else if run.iter().any(|(_, y)| y.deviation > 0.0) {
        let lower = run.iter().map(|point| get_error_bar_ends(point)[0]);
        let upper = run.iter().rev().map(|point| get_error_bar_ends(point)[1]);
        scene.add_polygon(lower.chain(upper).collect(), colour.mix(0.16));
    }
}

/// Draws a vertical or horizontal error bar with caps of half-width `cap`, unless it is shorter
/// than a pixel.
pub fn draw_error_bar(scene: &mut Scene, [from, to]: [Point; 2], cap: f64, colour: RGBColor) {
    if (to[0] - from[0]).abs() + (to[1] - from[1]).abs() < 1.0 {
        return;
    }
    let [u, v] = if from[0] == to[0] {
        [cap, 0.0]
    } else {
        [0.0, cap]
    };
    let get_cap_ends = |[x, y]: Point| [[x - u, y - v], [x + u, y + v]];
    let ([a, b], [c, d]) = (get_cap_ends(from), get_cap_ends(to));
    scene.add_line(&[a, b, from, to, c, d], 1.0, colour);
}
