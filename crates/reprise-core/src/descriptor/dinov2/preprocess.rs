//! The model's image processor: a bicubic resize and a centre crop, with Pillow's exact pixels.

use std::ops::Range;

use image::RgbImage;

/// The number of fractional bits of Pillow's filter weights.
const PRECISION_BITS: u32 = 22;
/// The number of rows that the horizontal pass filters at once, as SIMD lanes.
const STRIP_HEIGHT: usize = 8;
/// The bytes of one column of a strip: RGB and a padding byte for each row.
const STRIP_LANES: usize = 4 * STRIP_HEIGHT;

/// Evaluates Keys' cubic convolution kernel with the parameter `a` at `distance`.
pub fn compute_cubic_weight(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x if x < 1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x if x < 2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * a,
        _ => 0.0,
    }
}

/// The fixed-point weights of one output pixel, for the input pixels in `range`.
struct Filter {
    range: Range<usize>,
    weights: Vec<i32>,
}

impl Filter {
    /// Filters `LANES` values at once. `get_values` returns those of an input pixel.
    #[inline(always)]
    fn apply<'a, const LANES: usize>(
        &self,
        get_values: impl Fn(usize) -> &'a [u8; LANES],
    ) -> [u8; LANES] {
        let mut sums = [1 << (PRECISION_BITS - 1); LANES];
        for (index, &weight) in self.range.clone().zip(&self.weights) {
            let values = get_values(index);
            for lane in 0..LANES {
                sums[lane] += weight * i32::from(values[lane]);
            }
        }
        let mut output = [0; LANES];
        for lane in 0..LANES {
            output[lane] = (sums[lane] >> PRECISION_BITS).clamp(0, 255) as u8;
        }
        output
    }
}

/// Builds the filters of the central `crop_length` pixels of an axis that is resized from
/// `input_length` to `output_length`.
fn build_filters(input_length: usize, output_length: u64, crop_length: usize) -> Vec<Filter> {
    let scale = input_length as f64 / output_length as f64;
    // Antialiasing widens the kernel by the downscaling factor.
    let kernel_scale = scale.max(1.0);
    let build_filter = |output_index: u64| {
        let centre = (output_index as f64 + 0.5) * scale;
        let start = (centre - 2.0 * kernel_scale + 0.5) as usize;
        let end = input_length.min((centre + 2.0 * kernel_scale + 0.5) as usize);
        let weights = (start..end).map(|index| {
            compute_cubic_weight((index as f64 - centre + 0.5) * kernel_scale.recip(), -0.5)
        });
        let total: f64 = weights.clone().sum();
        let to_fixed_point = |weight: f64| weight / total * f64::from(1 << PRECISION_BITS);
        Filter {
            range: start..end,
            weights: weights
                .map(|weight| to_fixed_point(weight).round() as i32)
                .collect(),
        }
    };
    let first = (output_length - crop_length as u64) / 2;
    (first..).take(crop_length).map(build_filter).collect()
}

/// Returns the input pixels that `filters` read.
fn get_input_range(filters: &[Filter]) -> Range<usize> {
    filters[0].range.start..filters[filters.len() - 1].range.end
}

/// Resizes the shorter side of `image` to 256/224 of `side`, and returns the central `side` × `side`
/// pixels. Only those pixels are computed, so an extreme aspect ratio costs nothing extra.
#[inline(always)]
pub fn resize_and_crop(image: &RgbImage, side: usize) -> RgbImage {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let [horizontal, vertical] = [width, height].map(|length| {
        let resized_length = (side * 256 / 224) as u64 * length as u64 / width.min(height) as u64;
        build_filters(length, resized_length, side)
    });
    let (columns, rows) = (get_input_range(&horizontal), get_input_range(&vertical));
    let pixels = image.as_raw().as_chunks::<3>().0;

    // Pillow rounds to bytes after the horizontal pass, so the order of the passes matters.
    let stride = (3 * side + 1).next_multiple_of(STRIP_LANES);
    let mut intermediate = vec![0; rows.len().next_multiple_of(STRIP_HEIGHT) * stride];
    let mut strip = vec![[0; STRIP_LANES]; columns.len()];
    let output_strips = intermediate.chunks_exact_mut(STRIP_HEIGHT * stride);
    for (top, output) in rows.clone().step_by(STRIP_HEIGHT).zip(output_strips) {
        for (row, y) in (top..rows.end).take(STRIP_HEIGHT).enumerate() {
            for (column, pixel) in strip.iter_mut().zip(&pixels[y * width + columns.start..]) {
                column[4 * row..][..3].copy_from_slice(pixel);
            }
        }
        for (x, filter) in horizontal.iter().enumerate() {
            let column = filter.apply(|index| &strip[index - columns.start]);
            for (row, pixel) in column.as_chunks::<4>().0.iter().enumerate() {
                output[row * stride + 3 * x..][..4].copy_from_slice(pixel);
            }
        }
    }

    let chunks = intermediate.as_chunks::<STRIP_LANES>().0;
    let chunks_per_row = stride / STRIP_LANES;
    let mut output = Vec::with_capacity(side * stride);
    for (y, filter) in vertical.iter().enumerate() {
        for chunk in 0..chunks_per_row {
            let get_values = |index: usize| &chunks[(index - rows.start) * chunks_per_row + chunk];
            output.extend_from_slice(&filter.apply(get_values));
        }
        output.truncate((y + 1) * 3 * side);
    }
    RgbImage::from_raw(side as u32, side as u32, output).expect("the buffer has side² pixels")
}
