//! The colour, marker and dash pattern of each series.

use plotters::style::RGBColor;

use super::marker::Marker;
use crate::report::figures::render::{Point, Scene};

/// Okabe and Ito's colour-blind-safe palette without yellow, and three of Paul Tol's colours.
pub const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(68, 68, 68),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
    RGBColor(51, 34, 136),
];

/// The lengths of a dash and of the gap after it.
const DASHES: [Option<[f64; 2]>; 3] = [None, Some([9.0, 4.0]), Some([3.0, 4.0])];

/// The style of one series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SeriesStyle {
    pub colour: RGBColor,
    marker: Option<Marker>,
    dashes: Option<[f64; 2]>,
}

impl SeriesStyle {
    /// The reference line of a published value.
    pub const PUBLISHED: Self = Self {
        colour: RGBColor(0, 0, 0),
        marker: None,
        dashes: Some([2.0, 4.0]),
    };
    /// A row whose cluster is not shown.
    pub const MEMBER: Self = Self {
        colour: RGBColor(90, 90, 90),
        marker: Some(Marker::from_index(0)),
        dashes: None,
    };
    /// A row in no cluster.
    pub const NOISE: Self = Self {
        colour: RGBColor(176, 176, 176),
        marker: Some(Marker::NOISE),
        dashes: None,
    };

    pub fn from_index(index: usize) -> Self {
        Self {
            colour: COLOURS[index % COLOURS.len()],
            marker: Some(Marker::from_index(index)),
            dashes: DASHES[index / COLOURS.len() % DASHES.len()],
        }
    }

    pub fn with_colour(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    pub fn has_marker(&self) -> bool {
        self.marker.is_some()
    }

    /// Returns the dashed style of a series that is constant along the x axis.
    pub fn to_dashed(self) -> Self {
        Self {
            dashes: self.dashes.or(Some([6.0, 4.0])),
            ..self
        }
    }

    pub fn draw_marker(&self, scene: &mut Scene, centre: Point, radius: f64) {
        if let Some(marker) = self.marker {
            marker.draw(scene, centre, radius, self.colour);
        }
    }

    pub fn draw_line(&self, scene: &mut Scene, points: &[Point]) {
        let width = if self.has_marker() { 1.6 } else { 1.2 };
        let segments = match self.dashes {
            Some(pattern) => split_into_dashes(points, pattern),
            None => vec![points.to_vec()],
        };
        for segment in segments.iter().filter(|segment| segment.len() > 1) {
            scene.add_line(segment, width, self.colour);
        }
    }
}

/// Splits the polyline `points` into dashes; `pattern` is the dash and the gap length.
fn split_into_dashes(points: &[Point], pattern: [f64; 2]) -> Vec<Vec<Point>> {
    // Dashes and gaps alternate; `remaining` is the undrawn length of the current one.
    let mut segments = vec![points.iter().take(1).copied().collect::<Vec<_>>()];
    let mut remaining = pattern[0];
    for &[[x, y], [u, v]] in points.array_windows() {
        let length = ((u - x).powi(2) + (v - y).powi(2)).sqrt();
        while remaining < length {
            let (fraction, current) = (remaining / length, segments.len() - 1);
            let boundary = [x + (u - x) * fraction, y + (v - y) * fraction];
            segments[current].push(boundary);
            segments.push(vec![boundary]);
            remaining += pattern[(current + 1) % 2];
        }
        remaining -= length;
        let current = segments.len() - 1;
        segments[current].push([u, v]);
    }
    segments.into_iter().step_by(2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dashes_continue_across_a_corner() {
        let dashes = split_into_dashes(&[[0.0, 0.0], [8.0, 0.0], [8.0, 4.0]], [4.0, 2.0]);
        let corner_dash = vec![[6.0, 0.0], [8.0, 0.0], [8.0, 2.0]];
        assert_eq!(dashes, [vec![[0.0, 0.0], [4.0, 0.0]], corner_dash]);
    }
}
