//! Feature extraction from greyscale images.

#[cfg(test)]
pub(crate) mod test_images;
mod warp;

use std::f32::consts::SQRT_2;

use pulp::Arch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::linalg::single_precision::{LANES, LeftFactor, multiply};
use crate::simd::run_vectorised;
pub use warp::Distortion;
use warp::{to_brightness, warp};

/// The number of gradient orientations.
pub const DIRECTIONS: usize = 8;
/// The number of pooling positions along each side for [`Features::Gradients`].
const GRID_SIZE: usize = 7;

/// A description of an image as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Features {
    /// The pixels as they are.
    Pixels,
    /// The pixels once the ink is centred, sheared upright and scaled to a standard size.
    Deskewed,
    /// The deskewed image's edges in 8 directions, pooled on a 7 × 7 grid.
    Gradients,
}

/// Computes features of images of one size.
pub struct Extractor {
    arch: Arch,
    width: usize,
    height: usize,
    deskew: bool,
    pooling: Option<Pooling>,
}

impl Extractor {
    /// An extractor for images of `width × height` pixels.
    pub fn new(features: Features, width: usize, height: usize) -> Self {
        Self {
            arch: Arch::new(),
            width,
            height,
            deskew: features != Features::Pixels,
            pooling: (features == Features::Gradients)
                .then(|| Pooling::new(width, height, GRID_SIZE)),
        }
    }

    /// [`Features::Gradients`] on a `grid × grid` grid, by row, direction and column.
    pub fn gradients(grid: usize, width: usize, height: usize) -> Self {
        Self {
            pooling: Some(Pooling::new(width, height, grid)),
            ..Self::new(Features::Deskewed, width, height)
        }
    }

    /// The number of features.
    pub fn length(&self) -> usize {
        match &self.pooling {
            Some(pooling) => pooling.grid * pooling.grid * DIRECTIONS,
            None => self.width * self.height,
        }
    }

    /// The features of one image, perhaps distorted.
    pub fn extract(&self, pixels: &[u8], distortion: Option<&Distortion>) -> Vec<f32> {
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                let image = match self.deskew || distortion.is_some() {
                    true => warp(pixels, self.width, self.deskew, distortion),
                    false => to_brightness(pixels),
                };
                match &self.pooling {
                    Some(pooling) => pooling.gradients(self.arch, &image, self.width),
                    None => image,
                }
            },
        )
    }
}

/// Gaussian windows on a square grid.
struct Pooling {
    grid: usize,
    /// For each row of the grid, a weight for each row of pixels.
    down: Vec<f32>,
    /// For each padded column of pixels, a weight for each padded column of the grid.
    across: Vec<f32>,
}

impl Pooling {
    fn new(width: usize, height: usize, grid: usize) -> Self {
        let weight = |position: usize, pixel: usize, length: usize| {
            if position >= grid || pixel >= length {
                return 0.0;
            }
            // The deviation is half the grid's spacing.
            let offset =
                (pixel as f32 + 0.5) * grid as f32 / length as f32 - (position as f32 + 0.5);
            if offset.abs() < 3.0 {
                libm::expf(-2.0 * offset * offset)
            } else {
                0.0
            }
        };
        let positions = grid.next_multiple_of(LANES);
        Self {
            grid,
            down: (0..grid * height)
                .map(|index| weight(index / height, index % height, height))
                .collect(),
            across: (0..width.next_multiple_of(LANES) * positions)
                .map(|index| weight(index % positions, index / positions, width))
                .collect(),
        }
    }

    /// The roots of the pooled edge strengths, by row, direction and column, with length 1.
    #[inline(always)]
    fn gradients(&self, arch: Arch, image: &[f32], width: usize) -> Vec<f32> {
        let (padded, positions) = (
            width.next_multiple_of(LANES),
            self.grid.next_multiple_of(LANES),
        );
        let edges = compute_edge_strengths(image, width, padded);
        let mut rows = vec![0.0; self.grid * DIRECTIONS * padded];
        let down = LeftFactor::rows(&self.down, image.len() / width);
        multiply(arch, down, &edges, DIRECTIONS * padded, &mut rows);
        let mut pooled = vec![0.0; self.grid * DIRECTIONS * positions];
        multiply(
            arch,
            LeftFactor::rows(&rows, padded),
            &self.across,
            positions,
            &mut pooled,
        );
        let mut totals = [0.0_f32; LANES];
        for lanes in pooled.as_chunks::<LANES>().0 {
            totals
                .iter_mut()
                .zip(lanes)
                .for_each(|(total, value)| *total += value);
        }
        let total = totals.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        pooled
            .iter_mut()
            .for_each(|value| *value = (*value / total).sqrt());
        let mut features = Vec::with_capacity(self.grid * DIRECTIONS * self.grid);
        for row in pooled.chunks(positions) {
            features.extend_from_slice(&row[..self.grid]);
        }
        features
    }
}

/// Sobel's gradient, split between the two compass directions on either side of it: for each row
/// of pixels, a line of `padded` strengths for each direction.
#[inline(always)]
fn compute_edge_strengths(image: &[f32], width: usize, padded: usize) -> Vec<f32> {
    let height = image.len() / width;
    let line = |row: usize| &image[row * width..][..width];
    let mut edges = vec![0.0; height * DIRECTIONS * padded];
    let (mut vertical_sum, mut vertical_difference) =
        (vec![0.0; padded + 2], vec![0.0; padded + 2]);
    for (row, edges) in edges.chunks_mut(DIRECTIONS * padded).enumerate() {
        let (above, below) = (line(row.saturating_sub(1)), line((row + 1).min(height - 1)));
        let centre_row = line(row);
        for column in 0..width {
            vertical_sum[column + 1] = above[column] + 2.0 * centre_row[column] + below[column];
            vertical_difference[column + 1] = below[column] - above[column];
        }
        for values in [&mut vertical_sum, &mut vertical_difference] {
            (values[0], values[width + 1]) = (values[1], values[width]);
        }
        for start in (0..padded).step_by(LANES) {
            let (vertical_sum, vertical_difference) = (
                &vertical_sum[start..][..LANES + 2],
                &vertical_difference[start..][..LANES + 2],
            );
            let mut strengths = [[0.0; LANES]; DIRECTIONS];
            for lane in 0..LANES {
                let x = vertical_sum[lane + 2] - vertical_sum[lane];
                let y = vertical_difference[lane]
                    + 2.0 * vertical_difference[lane + 1]
                    + vertical_difference[lane + 2];
                let rotations = [(x, y), (y, -x), (-x, -y), (-y, x)];
                for (rotation, (along, aside)) in rotations.into_iter().enumerate() {
                    strengths[2 * rotation][lane] = (along - aside.abs()).max(0.0);
                    strengths[2 * rotation + 1][lane] = SQRT_2 * along.min(aside).max(0.0);
                }
            }
            for (direction, strengths) in strengths.iter().enumerate() {
                edges[direction * padded + start..][..LANES].copy_from_slice(strengths);
            }
        }
    }
    edges
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::descriptor::glyph::test_images::draw_glyphs;
    use crate::method::Seed;

    #[test]
    fn a_ramp_has_its_edges_in_the_directions_beside_its_slope() {
        let ramp: Vec<f32> = (0..25)
            .map(|index| (3 * (index % 5) + index / 5) as f32)
            .collect();
        let edges = compute_edge_strengths(&ramp, 5, LANES);
        let middle: Vec<f32> = (0..DIRECTIONS)
            .map(|direction| edges[(2 * DIRECTIONS + direction) * LANES + 2])
            .collect();
        // Sobel's (24, 8) is 16 to the east and 8√2 to the south-east.
        assert_eq!(middle, [16.0, 8.0 * SQRT_2, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn pooling_matches_a_plain_weighted_sum() {
        let (width, height) = (19, 23);
        let image = to_brightness(draw_glyphs(width, height, 1, Seed(0)).0.image(0));
        let edges = compute_edge_strengths(&image, width, 32);
        let gaussian = |position: usize, pixel: usize, side: usize| {
            let spacing = side as f32 / GRID_SIZE as f32;
            let offset = pixel as f32 + 0.5 - (position as f32 + 0.5) * spacing;
            (-0.5 * (offset / (spacing / 2.0)).powi(2)).exp()
        };
        let pooled = |index: usize| -> f32 {
            let (row, direction, column) = (
                index / GRID_SIZE / DIRECTIONS,
                index / GRID_SIZE % DIRECTIONS,
                index % GRID_SIZE,
            );
            let term = |(x, y)| {
                gaussian(column, x, width)
                    * gaussian(row, y, height)
                    * edges[(y * DIRECTIONS + direction) * 32 + x]
            };
            (0..image.len())
                .map(|index| (index % width, index / width))
                .map(term)
                .sum()
        };
        let actual = Pooling::new(width, height, GRID_SIZE).gradients(Arch::new(), &image, width);
        let total: f32 = (0..actual.len()).map(pooled).sum();
        for (index, actual) in actual.iter().enumerate() {
            assert!((actual * actual - pooled(index) / total).abs() < 1e-6);
        }
    }

    #[test]
    fn the_bits_do_not_depend_on_the_simd_level() {
        let (images, _) = draw_glyphs(21, 18, 1, Seed(0));
        let distortion = Distortion::sample(&mut Seed(0).random("distortion"));
        let compute_with = |arch| {
            let extractor = Extractor {
                arch,
                ..Extractor::new(Features::Gradients, 21, 18)
            };
            extractor.extract(images.image(0), Some(&distortion))
        };
        for arch in crate::simd::list_simd_levels() {
            assert_eq!(compute_with(arch), compute_with(Arch::Scalar));
        }
    }
}
