//! Point markers: each shape in each fill style.

use plotters::style::{RGBColor, WHITE};

use crate::report::figures::render::{Point, Scene};

/// Outlines with about the area of a unit disc. The empty outline is the disc.
#[rustfmt::skip]
const OUTLINES: [&[Point]; 14] = [
    &[],
    // Square, triangle, diamond, inverted triangle
    &[[-0.88, -0.88], [0.88, -0.88], [0.88, 0.88], [-0.88, 0.88]],
    &[[0.0, -1.35], [1.25, 0.85], [-1.25, 0.85]],
    &[[0.0, -1.3], [1.15, 0.0], [0.0, 1.3], [-1.15, 0.0]],
    &[[0.0, 1.35], [1.25, -0.85], [-1.25, -0.85]],
    // Plus, star
    &[[-0.4, -1.25], [0.4, -1.25], [0.4, -0.4], [1.25, -0.4], [1.25, 0.4], [0.4, 0.4],
      [0.4, 1.25], [-0.4, 1.25], [-0.4, 0.4], [-1.25, 0.4], [-1.25, -0.4], [-0.4, -0.4]],
    &[[0.0, -1.6], [0.41, -0.57], [1.52, -0.49], [0.67, 0.22], [0.94, 1.29], [0.0, 0.7],
      [-0.94, 1.29], [-0.67, 0.22], [-1.52, -0.49], [-0.41, -0.57]],
    // Triangles that point right and left
    &[[1.35, 0.0], [-0.85, 1.25], [-0.85, -1.25]],
    &[[-1.35, 0.0], [0.85, 1.25], [0.85, -1.25]],
    // Hourglass, vertical bar, bow tie, horizontal bar, Y
    &[[-1.1, -1.2], [1.1, -1.2], [0.2, 0.0], [1.1, 1.2], [-1.1, 1.2], [-0.2, 0.0]],
    &[[-0.5, -1.45], [0.5, -1.45], [0.5, 1.45], [-0.5, 1.45]],
    &[[-1.2, -1.1], [0.0, -0.2], [1.2, -1.1], [1.2, 1.1], [0.0, 0.2], [-1.2, 1.1]],
    &[[-1.45, -0.5], [1.45, -0.5], [1.45, 0.5], [-1.45, 0.5]],
    &[[0.0, -0.5], [1.05, -1.15], [1.5, -0.35], [0.45, 0.25], [0.45, 1.45], [-0.45, 1.45],
      [-0.45, 0.25], [-1.5, -0.35], [-1.05, -1.15]],
];

#[rustfmt::skip]
const CROSS: &[Point] = &[
    [0.0, -0.55], [0.6, -1.15], [1.15, -0.6], [0.55, 0.0], [1.15, 0.6], [0.6, 1.15],
    [0.0, 0.55], [-0.6, 1.15], [-1.15, 0.6], [-0.55, 0.0], [-1.15, -0.6], [-0.6, -1.15],
];

/// The fill styles, each as the relative sizes of nested copies of the outline. The copies
/// alternate between the series' colour and white, which gives solid, hollow and dotted markers.
const FILLS: [&[f64]; 3] = [&[1.0], &[1.2, 0.65], &[1.45, 1.0, 0.5]];

/// The number of distinct series markers. A legend must not have more entries.
pub const MARKER_COUNT: usize = OUTLINES.len() * FILLS.len();

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker {
    outline: &'static [Point],
    fill: &'static [f64],
}

impl Marker {
    /// The marker of unclustered rows, which no series uses.
    pub const NOISE: Self = Self {
        outline: CROSS,
        fill: FILLS[0],
    };

    /// Returns a different marker for each `index` below [`MARKER_COUNT`].
    pub const fn from_index(index: usize) -> Self {
        Self {
            outline: OUTLINES[index % OUTLINES.len()],
            fill: FILLS[index / OUTLINES.len() % FILLS.len()],
        }
    }

    pub fn draw(self, scene: &mut Scene, [x, y]: Point, radius: f64, colour: RGBColor) {
        for (size, colour) in self.fill.iter().zip([colour, WHITE, colour]) {
            let radius = radius * size;
            if self.outline.is_empty() {
                scene.add_disc([x, y], radius, colour);
            } else {
                let vertices = self
                    .outline
                    .iter()
                    .map(|[u, v]| [x + u * radius, y + v * radius]);
                scene.add_polygon(vertices.collect(), colour);
            }
        }
    }
}
