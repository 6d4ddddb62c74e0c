//! Composites images that have an alpha channel onto a background that contrasts with them.

use image::{RgbImage, RgbaImage};

use crate::descriptor::compute_luma;

/// Content with a higher alpha-weighted mean luma would lose its outline on white.
const MAX_LUMA_ON_WHITE: u64 = 192;
/// The background of light content. It is not black, which descriptors would crop as bars.
const DARK_BACKGROUND: u8 = 64;

/// Converts premultiplied colours to straight alpha.
pub fn unpremultiply(image: &mut RgbaImage) {
    for [colour @ .., alpha] in image.as_chunks_mut::<4>().0 {
        let alpha = u16::from(*alpha).max(1);
        for value in colour {
            *value = ((u16::from(*value) * 255 + alpha / 2) / alpha).min(255) as u8;
        }
    }
}

/// Composites `image` onto white, or onto dark grey if its visible content is light.
pub fn composite(image: &RgbaImage) -> RgbImage {
    let pixels = image.as_chunks::<4>().0;
    let (mut luma_sum, mut alpha_sum) = (0, 0);
    for &[colour @ .., alpha] in pixels {
        luma_sum += u64::from(compute_luma(colour)) * u64::from(alpha);
        alpha_sum += u64::from(alpha);
    }
    let is_light = luma_sum > MAX_LUMA_ON_WHITE * alpha_sum;
    let background = u16::from(if is_light { DARK_BACKGROUND } else { u8::MAX });

    let mut opaque = RgbImage::new(image.width(), image.height());
    for (output, &[colour @ .., alpha]) in opaque.pixels_mut().zip(pixels) {
        let alpha = u16::from(alpha);
        output.0 = colour.map(|value| {
            ((u16::from(value) * alpha + background * (255 - alpha) + 127) / 255) as u8
        });
    }
    opaque
}
