//! Texture and layout: local binary patterns, edge directions by region, and colour by region.
//!
//! Histograms are encoded as the square roots of their relative frequencies, so that no single bin
//! dominates.

use image::RgbImage;
use pulp::Arch;

use super::{compute_luma, resample};
use crate::simd::run_vectorised;

/// The longer side of the downscaled image, which makes the features independent of resolution.
const WORKING_SIDE: u32 = 256;
/// The number of scales at which patterns are counted, each half the previous size.
const SCALE_COUNT: usize = 3;
/// The 58 uniform patterns, plus one bin for all others.
const PATTERN_COUNT: usize = 59;
/// A neighbour must exceed the centre by more than this, which suppresses compression noise.
const NOISE_THRESHOLD: u8 = 2;
/// The number of regions along each side.
const GRID_SIZE: usize = 3;
/// The number of direction bins in 180°.
const DIRECTION_COUNT: usize = 8;

/// The name and length of each section of [`compute_codes`].
pub const PARTS: [(&str, usize); 3] = [
    ("pattern", SCALE_COUNT * PATTERN_COUNT),
    ("edge", GRID_SIZE * GRID_SIZE * DIRECTION_COUNT),
    ("layout", GRID_SIZE * GRID_SIZE * 3),
];

/// Computes the codes of all [`PARTS`].
pub fn compute_codes(image: &RgbImage) -> Vec<u8> {
    let downscaled = resample::downscale_to_fit(image, WORKING_SIDE);
    run_vectorised(
        Arch::new(),
        #[inline(always)]
        || extract_features(&downscaled),
    )
}

#[inline(always)]
fn extract_features(downscaled: &RgbImage) -> Vec<u8> {
    let mut grey = LumaPlane::from_rgb(downscaled);
    let edges = sum_gradients(&grey);
    let mut codes = Vec::new();
    for _ in 0..SCALE_COUNT {
        codes.extend(encode_histogram(&count_patterns(&grey)));
        grey = grey.downsample();
    }
    codes.extend(encode_histogram(&edges));
    let regions = resample::resize_by_area(downscaled, GRID_SIZE as u32, GRID_SIZE as u32);
    codes.extend(
        regions
            .pixels()
            .flat_map(|region| convert_to_ycbcr(region.0)),
    );
    codes
}

fn encode_histogram(counts: &[u32]) -> impl Iterator<Item = u8> {
    let total = f64::from(counts.iter().sum::<u32>().max(1));
    counts
        .iter()
        .map(move |&count| (255.0 * (f64::from(count) / total).sqrt()).round() as u8)
}

/// Converts to JPEG's Y, Cb and Cr.
fn convert_to_ycbcr(colour: [u8; 3]) -> [u8; 3] {
    let luma = compute_luma(colour);
    let compute_chroma =
        |channel: u8, range: f64| (128.5 + (f64::from(channel) - f64::from(luma)) / range) as u8;
    [
        luma,
        compute_chroma(colour[2], 1.772),
        compute_chroma(colour[0], 1.402),
    ]
}

struct LumaPlane {
    width: usize,
    height: usize,
    pixels: Vec<u8>,
}

impl LumaPlane {
    #[inline(always)]
    fn from_rgb(image: &RgbImage) -> Self {
        let (colours, _) = image.as_raw().as_chunks();
        let mut pixels = vec![0; colours.len()];
        for (grey, &colour) in pixels.iter_mut().zip(colours) {
            *grey = compute_luma(colour);
        }
        Self {
            width: image.width() as usize,
            height: image.height() as usize,
            pixels,
        }
    }

    fn downsample(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            let pairs = |y: usize| {
                self.pixels[y * self.width..][..self.width]
                    .as_chunks::<2>()
                    .0
            };
            let sum = |&[left, right]: &[u8; 2]| u16::from(left) + u16::from(right);
            let blocks = pairs(2 * y).iter().zip(pairs(2 * y + 1));
            pixels.extend(blocks.map(|(upper, lower)| ((sum(upper) + sum(lower) + 2) / 4) as u8));
        }
        Self {
            width,
            height,
            pixels,
        }
    }

    /// Returns the size without the one-pixel border, or zeros if no interior exists.
    fn get_interior_size(&self) -> (usize, usize) {
        match self.width.min(self.height) {
            0..=2 => (0, 0),
            _ => (self.width - 2, self.height - 2),
        }
    }

    /// Returns interior row `y`, shifted to the neighbour at (`x_offset`, `y_offset`) of each 3 × 3
    /// block.
    fn get_shifted_row(&self, y: usize, (x_offset, y_offset): (usize, usize)) -> &[u8] {
        &self.pixels[(y + y_offset) * self.width + x_offset..][..self.width - 2]
    }
}

/// Counts the uniform local binary patterns of Ojala, Pietikäinen and Mäenpää.
#[inline(always)]
fn count_patterns(grey: &LumaPlane) -> [u32; PATTERN_COUNT] {
    const NEIGHBOUR_OFFSETS: [(usize, usize); 8] = [
        (0, 0),
        (1, 0),
        (2, 0),
        (2, 1),
        (2, 2),
        (1, 2),
        (0, 2),
        (0, 1),
    ];
    let (width, height) = grey.get_interior_size();
    let mut counts = [0; 256];
    let mut row = vec![0_u8; width];
    for y in 0..height {
        row.fill(0);
        for (bit, offset) in NEIGHBOUR_OFFSETS.into_iter().enumerate() {
            let pairs = grey
                .get_shifted_row(y, offset)
                .iter()
                .zip(grey.get_shifted_row(y, (1, 1)));
            for (pattern, (neighbour, centre)) in row.iter_mut().zip(pairs) {
                *pattern |= u8::from(*neighbour > centre.saturating_add(NOISE_THRESHOLD)) << bit;
            }
        }
        row.iter()
            .for_each(|&pattern| counts[usize::from(pattern)] += 1);
    }
    let (mut bins, mut next_bin) = ([0; PATTERN_COUNT], 0);
    for (pattern, count) in (0..=u8::MAX).zip(counts) {
        if (pattern ^ pattern.rotate_right(1)).count_ones() <= 2 {
            bins[next_bin] = count;
            next_bin += 1;
        } else {
            bins[PATTERN_COUNT - 1] += count;
        }
    }
    bins
}

/// Sums gradient magnitudes by region and direction.
#[inline(always)]
fn sum_gradients(grey: &LumaPlane) -> Vec<u32> {
    let (width, height) = grey.get_interior_size();
    let mut sums = vec![0; GRID_SIZE * GRID_SIZE * DIRECTION_COUNT];
    let columns: Vec<usize> = (0..width)
        .map(|x| x * GRID_SIZE / width * DIRECTION_COUNT)
        .collect();
    let (mut directions, mut magnitudes) = (vec![0; width], vec![0.0; width]);
    for y in 0..height {
        let [left, right, up, down] = [(0, 1), (2, 1), (1, 0), (1, 2)]
            .map(|offset| &grey.get_shifted_row(y, offset)[..width]);
        for x in 0..width {
            let dx = f32::from(right[x]) - f32::from(left[x]);
            let dy = f32::from(down[x]) - f32::from(up[x]);
            directions[x] = quantise_direction(dx, dy);
            magnitudes[x] = (dx * dx + dy * dy).sqrt() + 0.5;
        }
        let band = &mut sums[y * GRID_SIZE / height * GRID_SIZE * DIRECTION_COUNT..];
        for x in 0..width {
            band[columns[x] + directions[x] as usize] += magnitudes[x] as u32;
        }
    }
    sums
}

/// Quantises a gradient's angle to the nearest multiple of 22.5°, modulo 180°.
#[inline(always)]
fn quantise_direction(dx: f32, dy: f32) -> u32 {
    // The tangents of 11.25°, 33.75°, 56.25° and 78.75°.
    const BOUNDARIES: [f32; DIRECTION_COUNT / 2] = [0.198_912, 0.668_179, 1.496_606, 5.027_339];
    let exceeded = BOUNDARIES
        .iter()
        .map(|boundary| u32::from(dy.abs() > boundary * dx.abs()));
    let steps: u32 = exceeded.sum();
    if dx * dy < 0.0 {
        (DIRECTION_COUNT as u32 - steps) % DIRECTION_COUNT as u32
    } else {
        steps
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn directions_agree_with_the_arctangent() {
        for (dx, dy) in (-20..=20).flat_map(|x| (-20..=20).map(move |y| (x as f32, y as f32))) {
            let nearest = (dy.atan2(dx).to_degrees() / 22.5).round().rem_euclid(8.0);
            assert_eq!(quantise_direction(dx, dy), nearest as u32, "{dx}, {dy}");
        }
    }

    #[test]
    fn a_ramp_has_one_pattern_and_one_direction() {
        let codes = compute_codes(&RgbImage::from_fn(20, 20, |_, y| Rgb([10 * y as u8; 3])));
        let (patterns, rest) = codes.split_at(PARTS[0].1);
        let (edges, layout) = rest.split_at(PARTS[1].1);
        for scale in patterns.chunks(PATTERN_COUNT) {
            // The three lower neighbours, 0b0111_0000, are the 25th uniform pattern.
            assert_eq!(
                (scale[24], scale.iter().filter(|&&code| code > 0).count()),
                (255, 1)
            );
        }
        // Each of the nine regions has a ninth of the total magnitude, and 255 / √9 is 85.
        assert_eq!(edges, [0, 0, 0, 0, 85, 0, 0, 0].repeat(9));
        assert_eq!(layout[9..18], [95, 128, 128].repeat(3));
    }

    #[test]
    fn the_smallest_and_thinnest_images_have_every_code() {
        let length: usize = PARTS.iter().map(|part| part.1).sum();
        for (width, height) in [(8, 8), (8, 3000), (3000, 8)] {
            assert_eq!(compute_codes(&RgbImage::new(width, height)).len(), length);
        }
    }
}
