//! Area-averaging downscaling in exact integer arithmetic, for identical pixels on every platform.

use image::RgbImage;
use pulp::Arch;

use crate::simd::run_vectorised;

/// Downscales `image` to fit a square of `side` pixels. Never upscales.
pub fn downscale_to_fit(image: &RgbImage, side: u32) -> RgbImage {
    let longer_side = image.width().max(image.height());
    if longer_side <= side {
        return image.clone();
    }
    let scale_length =
        |length: u32| (u64::from(length) * u64::from(side)).div_ceil(longer_side.into()) as u32;
    resize_by_area(
        image,
        scale_length(image.width()),
        scale_length(image.height()),
    )
}

/// Resizes `image` to `width` × `height`; each output pixel is the mean of the area it covers.
pub fn resize_by_area(image: &RgbImage, width: u32, height: u32) -> RgbImage {
    let pixels = run_vectorised(
        Arch::new(),
        #[inline(always)]
        || compute_area_means(image, width, height),
    );
    RgbImage::from_raw(width, height, pixels).expect("the buffer has width × height pixels")
}

/// Every sum is an integer below 2⁵³, so `f64` represents it exactly.
#[inline(always)]
fn compute_area_means(image: &RgbImage, width: u32, height: u32) -> Vec<u8> {
    let stride = 3 * image.width() as usize;
    let inverse_area = 1.0 / (f64::from(image.width()) * f64::from(image.height()));
    let column_weights = compute_weights(image.width(), width);
    let mut pixels = Vec::with_capacity(3 * width as usize * height as usize);
    // Each pixel is processed as four lanes; the fourth overlaps the next pixel or the padding.
    let mut sums = vec![0_u32; stride + 1];
    let mut totals = vec![0.0; 3 * width as usize + 1];
    for (top, weights) in compute_weights(image.height(), height) {
        sums.fill(0);
        for (row, weight) in image.as_raw()[top * stride..].chunks(stride).zip(weights) {
            let weight = weight as u32;
            for (sum, &value) in sums.iter_mut().zip(row) {
                *sum += weight * u32::from(value);
            }
        }
        for (x, (left, weights)) in column_weights.iter().enumerate() {
            let mut total = [0.0; 4];
            for (column, weight) in (*left..).zip(weights) {
                for (total, &sum) in total.iter_mut().zip(&sums[3 * column..][..4]) {
                    *total += weight * f64::from(sum);
                }
            }
            totals[3 * x..][..4].copy_from_slice(&total);
        }
        // Adding 2⁵² leaves the integer in the low mantissa bits; unlike a cast, this vectorises.
        let round_to_byte = |total: &f64| {
            ((total * inverse_area + 0.5).floor() + (1_u64 << 52) as f64).to_bits() as u8
        };
        let start = pixels.len();
        pixels.resize(start + 3 * width as usize, 0);
        for (value, total) in pixels[start..].iter_mut().zip(&totals) {
            *value = round_to_byte(total);
        }
    }
    pixels
}

/// For each of `output_length` output pixels, returns the first input pixel it covers and the
/// weights from there on. Each list of weights sums to `input_length`.
fn compute_weights(input_length: u32, output_length: u32) -> Vec<(usize, Vec<f64>)> {
    let (input_length, output_length) = (u64::from(input_length), u64::from(output_length));
    let weigh_output_pixel = |output_index: u64| {
        let (start, end) = (
            output_index * input_length,
            (output_index + 1) * input_length,
        );
        let measure_overlap =
            |pixel: u64| end.min((pixel + 1) * output_length) - start.max(pixel * output_length);
        let weights = (start / output_length..end.div_ceil(output_length))
            .map(|pixel| measure_overlap(pixel) as f64);
        ((start / output_length) as usize, weights.collect())
    };
    (0..output_length).map(weigh_output_pixel).collect()
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn a_split_pixel_contributes_to_both_outputs() {
        let image = RgbImage::from_fn(3, 3, |x, y| Rgb([90 * x as u8, 30 * y as u8, 255]));
        let expected = [30, 10, 255, 150, 10, 255, 30, 50, 255, 150, 50, 255];
        assert_eq!(resize_by_area(&image, 2, 2).into_raw(), expected);
    }

    #[test]
    fn shrink_preserves_the_aspect_ratio_and_never_upscales() {
        let get_dimensions =
            |width, height| downscale_to_fit(&RgbImage::new(width, height), 20).dimensions();
        assert_eq!(
            [
                get_dimensions(60, 30),
                get_dimensions(8, 900),
                get_dimensions(9, 8)
            ],
            [(20, 10), (1, 20), (9, 8)]
        );
    }
}
