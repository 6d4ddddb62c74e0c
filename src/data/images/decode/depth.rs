//! Rescales 16-bit files that hold 10, 12 or 14 significant bits, which would decode as almost
//! black.

use image::DynamicImage;

/// Rescales the colour channels of a 16-bit `image` from their significant bits to the full range.
pub fn rescale_to_16_bits(image: &mut DynamicImage) {
    match image {
        DynamicImage::ImageLuma16(image) => rescale_samples::<1, 1>(image),
        DynamicImage::ImageLumaA16(image) => rescale_samples::<2, 1>(image),
        DynamicImage::ImageRgb16(image) => rescale_samples::<3, 3>(image),
        DynamicImage::ImageRgba16(image) => rescale_samples::<4, 3>(image),
        _ => {}
    }
}

/// Rescales the first `COLOURS` of each pixel's `CHANNELS`; alpha is unchanged.
fn rescale_samples<const CHANNELS: usize, const COLOURS: usize>(samples: &mut [u16]) {
    const MAX_SENSOR_BITS: u32 = 14;
    let pixels = samples.as_chunks_mut::<CHANNELS>().0;
    let colour_samples = || pixels.iter().flat_map(|pixel| &pixel[..COLOURS]);
    let used_bits = colour_samples().fold(0, |used_bits, sample| used_bits | sample);
    let depth = (u16::BITS - used_bits.leading_zeros())
        .next_multiple_of(2)
        .max(8);
    // In an image converted from 8 bits, every sample is a multiple of 256 or 257.
    let shift = match used_bits % 256 {
        0 => 0,
        _ if depth > MAX_SENSOR_BITS || colour_samples().all(|sample| sample % 257 == 0) => return,
        _ => u16::BITS - depth,
    };
    for sample in pixels.iter_mut().flat_map(|pixel| &mut pixel[..COLOURS]) {
        *sample = (*sample << shift >> 8) * 257;
    }
}
