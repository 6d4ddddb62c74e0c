//! Detects letterbox and pillarbox bars, which would otherwise dominate a descriptor.
//!
//! A bar is a flat, near-black band that ends in a straight edge. Bars come in opposite pairs.
//! A subject on a dark background has no such edge, so its image is not cropped.

use image::RgbImage;
use image::math::Rect;

use super::{compute_luma, compute_min_side};

/// The number of pixels sampled along each row or column.
const SAMPLE_COUNT: usize = 64;
/// The maximum luma of a bar. Limited-range video has black at 16.
const MAX_BAR_LUMA: i16 = 24;
/// The maximum deviation from a bar's luma that counts as noise.
const NOISE_TOLERANCE: i16 = 6;
/// JPEG ringing extends into a bar by up to one 16-pixel block.
const RINGING_WIDTH: u32 = 16;
/// The maximum luma of the lines affected by ringing.
const MAX_RINGING_LUMA: i16 = 48;
/// The minimum median luma step across the edge of a bar.
const MIN_EDGE_STEP: i16 = 4;

/// Luma samples along one row or column.
type Line = [i16; SAMPLE_COUNT];

/// Returns the region inside the bars, or `None` if there are no bars or the region is too small
/// to describe.
pub fn find_content(image: &RgbImage) -> Option<Rect> {
    let mut ranges = [0..image.width(), 0..image.height()];
    // With bars on all four sides, an edge may span most of a line only after the other axis has
    // been cropped, so the first axis is tried twice.
    for axis in [1, 0, 1] {
        let (across, along) = (ranges[axis].clone(), ranges[1 - axis].clone());
        let sample_line = |position: u32| -> Line {
            std::array::from_fn(|index| {
                let offset = (2 * index + 1) * along.len() / (2 * SAMPLE_COUNT);
                let mut coordinates = [along.start + offset as u32; 2];
                coordinates[axis] = position;
                compute_luma(image[coordinates.into()].0).into()
            })
        };
        let line_count = across.len() as u32;
        let leading = Margin::measure(line_count, |depth| sample_line(across.start + depth));
        let trailing = Margin::measure(line_count, |depth| sample_line(across.end - 1 - depth));
        let (leading_bar, trailing_bar) = match (leading.edge, trailing.edge) {
            (Some(leading_bar), Some(trailing_bar)) => (leading_bar, trailing_bar),
            // Dark content can hide one edge; the picture is then assumed to be centred.
            (Some(bar), None) if trailing.dark_depth >= bar => (bar, bar),
            (None, Some(bar)) if leading.dark_depth >= bar => (bar, bar),
            _ => continue,
        };
        ranges[axis] = across.start + leading_bar..across.end - trailing_bar;
    }
    let [(x, width), (y, height)] = ranges.map(|range| (range.start, range.len() as u32));
    let is_cropped = (width, height) != image.dimensions();
    (is_cropped && width.min(height) >= compute_min_side(width, height)).then_some(Rect {
        x,
        y,
        width,
        height,
    })
}

/// The near-black band at one side of an image.
#[derive(Default)]
struct Margin {
    /// The number of consecutive lines that could belong to a bar.
    dark_depth: u32,
    /// The depth of the first line of content, if the band ends in a straight edge.
    edge: Option<u32>,
}

impl Margin {
    /// Scans less than half of `line_count` lines. `sample_line` takes the depth from the border.
    fn measure(line_count: u32, sample_line: impl Fn(u32) -> Line) -> Self {
        // A quarter of each line may be outliers, such as subtitles.
        let upper_quartile = |line: Line| select_sample(line, SAMPLE_COUNT * 3 / 4);
        let median = |line: Line| select_sample(line, SAMPLE_COUNT / 2);

        let bar_luma = median(sample_line(0));
        let is_flat = |&depth: &u32| {
            let deviations = sample_line(depth).map(|value| (value - bar_luma).abs());
            upper_quartile(deviations) <= NOISE_TOLERANCE
        };
        if bar_luma > MAX_BAR_LUMA || !is_flat(&0) {
            return Self::default();
        }
        let max_depth = (line_count - 1) / 2;
        let flat_depth = (0..max_depth).take_while(is_flat).count() as u32;
        let ringing_depth = (flat_depth..max_depth.min(flat_depth + RINGING_WIDTH))
            .take_while(|&depth| upper_quartile(sample_line(depth)) <= MAX_RINGING_LUMA)
            .count() as u32;
        let dark_depth = flat_depth + ringing_depth;

        let measure_step = |depth: u32| {
            let (outer, inner) = (sample_line(depth - 1), sample_line(depth));
            median(std::array::from_fn(|index| inner[index] - outer[index])).abs()
        };
        let min_depth = (line_count / 100).max(2);
        let edge = (min_depth..=dark_depth)
            .max_by_key(|&depth| measure_step(depth))
            .filter(|&depth| measure_step(depth) >= MIN_EDGE_STEP);
        Self { dark_depth, edge }
    }
}

/// Returns the sample of the given `rank` in ascending order.
fn select_sample(mut line: Line, rank: usize) -> i16 {
    *line.select_nth_unstable(rank).1
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    #[test]
    fn random_bars_are_cropped_exactly() {
        let mut random = Seed(1).random("bars");
        for _ in 0..60 {
            let [width, height] = [(); 2].map(|()| random.random_range(40..90));
            let mut draw_bars = || match random.random() {
                true => [(); 2].map(|()| random.random_range(2..20)),
                false => [0; 2],
            };
            let ([x, right], [y, bottom]) = (draw_bars(), draw_bars());
            let bar_luma = random.random_range(0..=16);
            let image =
                RgbImage::from_fn(
                    x + width + right,
                    y + height + bottom,
                    |column, row| match (x..x + width).contains(&column)
                        && (y..y + height).contains(&row)
                    {
                        true => Rgb([(); 3].map(|()| random.random_range(40..=255))),
                        false => Rgb([bar_luma + random.random_range(0..5); 3]),
                    },
                );
            let expected = (x + y > 0).then_some(Rect {
                x,
                y,
                width,
                height,
            });
            assert_eq!(find_content(&image), expected);
        }
    }

    #[test]
    fn dark_content_is_not_cropped() {
        type Mask = fn(u32, u32) -> bool;
        let cases: [(&str, Mask); 5] = [
            ("black", |_, _| false),
            ("disc", |x, y| {
                x.abs_diff(50).pow(2) + y.abs_diff(50).pow(2) < 1600
            }),
            ("horizon", |_, y| y > 30),
            ("small square", |x, y| {
                x.abs_diff(50).max(y.abs_diff(50)) < 15
            }),
            ("thin line", |_, y| y.abs_diff(50) < 3),
        ];
        for (name, is_bright) in cases {
            let image =
                RgbImage::from_fn(100, 100, |x, y| Rgb([200 * u8::from(is_bright(x, y)); 3]));
            assert_eq!(find_content(&image), None, "{name}");
        }
    }
}
