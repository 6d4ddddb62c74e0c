//! Fast allocation and rotation of pixel buffers, each of which can otherwise cost as much as
//! decoding.

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

/// Allocates a black image, backed by huge pages on Linux.
pub fn allocate_image(width: u32, height: u32) -> RgbImage {
    let mut image = RgbImage::new(width, height);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE_BYTES: usize = 1 << 21;
        let start = image
            .as_ptr()
            .align_offset(HUGE_PAGE_BYTES)
            .min(image.len());
        let (pages, _) = (*image)[start..].as_chunks_mut::<HUGE_PAGE_BYTES>();
        if !pages.is_empty() {
            // SAFETY: `pages` lies within `image`, and `MADV_HUGEPAGE` does not modify its content.
            unsafe {
                libc::madvise(
                    pages.as_mut_ptr().cast(),
                    size_of_val(pages),
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
    image
}

/// Rotates or flips `image` as its EXIF `orientation` specifies.
pub fn apply_orientation(image: RgbImage, orientation: Orientation) -> RgbImage {
    match orientation {
        Orientation::Rotate90FlipH => transpose(&image, false, false),
        Orientation::Rotate90 => transpose(&image, false, true),
        Orientation::Rotate270 => transpose(&image, true, false),
        Orientation::Rotate270FlipH => transpose(&image, true, true),
        _ => {
            let mut image = DynamicImage::from(image);
            image.apply_orientation(orientation);
            image.into_rgb8()
        }
    }
}

/// Transposes `image`, reading from the right or from the bottom if requested.
fn transpose(image: &RgbImage, from_right: bool, from_bottom: bool) -> RgbImage {
    /// The number of rows that stay in the CPU cache while their columns are read.
    const BAND_HEIGHT: usize = 64;
    let (width, height) = (image.width() as usize, image.height() as usize);
    let mut output = allocate_image(image.height(), image.width());
    let mut rows: Vec<&[[u8; 3]]> = image.as_chunks().0.chunks_exact(width).collect();
    if from_bottom {
        rows.reverse();
    }
    for (band, rows) in rows.chunks(BAND_HEIGHT).enumerate() {
        let columns = output.as_chunks_mut().0.chunks_exact_mut(height);
        for (index, column) in columns.enumerate() {
            let x = if from_right { width - 1 - index } else { index };
            for (pixel, row) in column[band * BAND_HEIGHT..].iter_mut().zip(rows) {
                *pixel = row[x];
            }
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_orientation_matches_the_image_crate() {
        let image = RgbImage::from_fn(9, 70, |x, y| image::Rgb([x as u8, y as u8, 7]));
        for orientation in (1..=8).filter_map(Orientation::from_exif) {
            let mut expected = DynamicImage::from(image.clone());
            expected.apply_orientation(orientation);
            assert_eq!(
                apply_orientation(image.clone(), orientation),
                expected.into_rgb8()
            );
        }
    }
}
