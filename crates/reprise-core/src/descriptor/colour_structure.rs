//! The MPEG-7 colour structure descriptor, as the standard's reference software computes it.
//!
//! A window of 8 × 8 samples slides over the image, and each colour's bin counts the positions at
//! which the window holds that colour.

use image::RgbImage;
use pulp::Arch;

use super::hmmd;
use super::presence::{self, WINDOW};
use crate::simd::run_vectorised;

/// Computes the sampling stride in pixels, which grows with the image area.
fn compute_stride(width: u32, height: u32) -> usize {
    let area = (u64::from(width) * u64::from(height)).max(1);
    1 << (area.ilog2().saturating_sub(15) / 2)
}

/// Computes the window's side in pixels, which is the minimum side of an image of this area.
pub fn compute_min_side(width: u32, height: u32) -> u32 {
    (WINDOW * compute_stride(width, height)) as u32
}

/// Computes the amplitude code of each of the `bins`.
pub fn compute_codes(image: &RgbImage, bins: usize) -> Vec<u8> {
    let (counts, position_count) = count_cells(image, Arch::new());
    let mut merged = vec![0; bins];
    for (count, bin) in counts.into_iter().zip(hmmd::map_cells_to_bins(bins)) {
        merged[bin] += count;
    }
    let to_fraction = |count: u64| count.min(position_count) as f64 / position_count as f64;
    merged
        .into_iter()
        .map(to_fraction)
        .map(quantise_amplitude)
        .collect()
}

/// Quantises a `fraction` of window positions to MPEG-7's non-uniform 8-bit amplitude code.
fn quantise_amplitude(fraction: f64) -> u8 {
    const REGIONS: [(f64, f64, f64, f64); 5] = [
        (1e-12, 0.037, 25.0, 1.0),
        (0.037, 0.08, 20.0, 26.0),
        (0.08, 0.195, 35.0, 46.0),
        (0.195, 0.32, 35.0, 81.0),
        (0.32, 1.0, 140.0, 116.0),
    ];
    let region = REGIONS.into_iter().rfind(|&(lower, ..)| fraction >= lower);
    region.map_or(0, |(lower, upper, levels, first_code)| {
        (first_code + (fraction - lower) * (levels / (upper - lower))) as u8
    })
}

/// Returns the number of window positions that contain each of the 256 cells, and the total number
/// of positions.
fn count_cells(image: &RgbImage, arch: Arch) -> ([u64; 256], u64) {
    let stride = compute_stride(image.width(), image.height());
    let [width, height] = [image.width(), image.height()].map(|side| side as usize / stride);
    let (pixels, _) = image.as_raw().as_chunks::<3>();
    let mut subsampled = Vec::new();
    if stride > 1 {
        let rows = pixels.chunks_exact(image.width() as usize);
        for row in rows.step_by(stride).take(height) {
            subsampled.extend(row.iter().step_by(stride).take(width));
        }
    }
    let samples = if stride > 1 { &subsampled } else { pixels };
    let cells = run_vectorised(
        arch,
        #[inline(always)]
        || hmmd::quantise(samples),
    );
    let counts = run_vectorised(
        arch,
        #[inline(always)]
        || presence::count_windows(cells, width),
    );
    (
        counts,
        ((width - WINDOW + 1) * (height - WINDOW + 1)) as u64,
    )
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    fn build_ramp(width: u32, height: u32) -> RgbImage {
        RgbImage::from_fn(width, height, |x, y| {
            Rgb([x as u8, y as u8, ((x + 2 * y) / 4) as u8])
        })
    }

    #[test]
    fn ramp_codes_match_the_reference_extractor() {
        let full_resolution = [
            12, 0, 5, 102, 11, 0, 2, 64, 15, 56, 0, 23, 9, 48, 40, 25, 56, 12, 22, 0, 35, 0, 34, 7,
            22, 50, 41, 9, 27, 34, 21, 0, 9, 41, 18, 0, 14, 14, 0, 0, 17, 1, 0, 0, 12, 0, 0, 0, 0,
            0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0,
        ];
        assert_eq!(compute_codes(&build_ramp(384, 256), 64), full_resolution);
        let subsampled = [
            89, 99, 136, 102, 58, 70, 61, 58, 35, 43, 24, 6, 36, 33, 16, 10, 6, 24, 30, 20, 17, 15,
            19, 22, 6, 0, 0, 0, 0, 0, 0, 4,
        ];
        assert_eq!(compute_codes(&build_ramp(641, 481), 32), subsampled);
    }

    #[test]
    fn a_flat_image_fills_one_bin() {
        let image = RgbImage::from_pixel(8, 9, Rgb([200, 150, 120]));
        for (bins, full) in [(256, 70), (128, 34), (64, 9), (32, 4)] {
            let mut expected = vec![0; bins];
            expected[full] = 255;
            assert_eq!(compute_codes(&image, bins), expected);
        }
    }

    #[test]
    fn fractions_are_quantised_as_in_the_standard() {
        let fractions = [0.0, 0.0001, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0];
        assert_eq!(
            fractions.map(quantise_amplitude),
            [0, 1, 7, 32, 52, 96, 153, 255]
        );
    }

    #[test]
    fn the_stride_doubles_at_the_standard_areas() {
        let areas = [64, 131_071, 131_072, 524_287, 524_288, 12_000_000];
        assert_eq!(
            areas.map(|area| compute_stride(area, 1)),
            [1, 1, 2, 2, 4, 16]
        );
    }

    #[test]
    fn counts_match_a_naive_sliding_window() {
        let mut random = Seed(1).random("pixels");
        for (width, height) in [
            (8, 8),
            (9, 64),
            (65, 8),
            (64, 65),
            (121, 20),
            (15, 122),
            (20, 71),
            (20, 72),
        ] {
            let image = RgbImage::from_fn(width, height, |_, _| Rgb(random.random()));
            let cells = hmmd::quantise(image.as_raw().as_chunks().0);
            let mut expected = [0; 256];
            for (left, top) in (0..width - 7).flat_map(|x| (0..height - 7).map(move |y| (x, y))) {
                let mut is_present = [false; 256];
                for offset in 0..64 {
                    is_present[usize::from(
                        cells[((top + offset / 8) * width + left + offset % 8) as usize],
                    )] = true;
                }
                (0..256).for_each(|cell| expected[cell] += u64::from(is_present[cell]));
            }
            let expected = (expected, u64::from((width - 7) * (height - 7)));
            for arch in crate::simd::list_simd_levels() {
                assert_eq!(count_cells(&image, arch), expected);
            }
        }
    }
}
