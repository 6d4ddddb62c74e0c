//! Decodes JPEG with `zune_jpeg` directly, because `image` fills truncated data with grey. Headers
//! are parsed leniently, since cameras write non-conforming ones, and scan data strictly.

use image::RgbImage;
use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::icc::{ColourModel, SrgbTransform};
use super::{bounds, exif, pixels};
use crate::data::images::DecodeError;

/// Reads the width and height from the headers.
pub fn read_dimensions(source: impl ZByteReaderTrait) -> Result<(u32, u32), DecodeError> {
    open_decoder(source).map(|(_, size)| size)
}

/// Returns the sRGB pixels in their stored orientation, and the EXIF orientation.
pub fn decode(bytes: &[u8]) -> Result<(RgbImage, Orientation), DecodeError> {
    let (mut decoder, (width, height)) = open_decoder(ZCursor::new(bytes))?;
    let info = decoder.info().expect("the headers are decoded");
    let model = match info.components {
        1 => ColourModel::Grey,
        4 => ColourModel::Cmyk,
        _ => ColourModel::Rgb,
    };
    let profile = decoder.icc_profile();
    let transform = profile.and_then(|profile| SrgbTransform::from_profile(profile, model));
    // Peak memory is the output plus either the progressive coefficients or a second image.
    let coefficient_bytes = 2 * u64::from(info.components) * u64::from(info.sof.is_progressive());
    let output_bytes = u64::from(info.components.max(3));
    let _guard = bounds::acquire_budget((width, height), output_bytes + coefficient_bytes.max(3))?;
    let options = decoder.options().set_strict_mode(true);
    let image = match transform {
        Some(transform) if model == ColourModel::Cmyk => {
            decoder.set_options(options.jpeg_set_out_colorspace(ColorSpace::CMYK));
            let mut samples = decoder.decode().map_err(convert_error)?;
            // JPEG stores ink amounts inverted.
            samples.iter_mut().for_each(|sample| *sample = !*sample);
            transform.convert_cmyk(samples, (width, height))
        }
        _ => {
            decoder.set_options(options);
            let mut image = pixels::allocate_image(width, height);
            decoder.decode_into(&mut image).map_err(convert_error)?;
            if let Some(transform) = transform {
                transform.apply::<3>(image.as_chunks_mut().0);
            }
            image
        }
    };
    let orientation = decoder
        .exif()
        .and_then(|chunk| exif::parse_orientation(chunk));
    Ok((image, orientation.unwrap_or(Orientation::NoTransforms)))
}

fn open_decoder<R: ZByteReaderTrait>(
    source: R,
) -> Result<(JpegDecoder<R>, (u32, u32)), DecodeError> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(source, options);
    decoder.decode_headers().map_err(convert_error)?;
    let (width, height) = decoder.dimensions().expect("the headers are decoded");
    Ok((decoder, (width as u32, height as u32)))
}

fn convert_error(error: DecodeErrors) -> DecodeError {
    let reason = error.to_string().trim().trim_matches('"').to_owned();
    if matches!(error, DecodeErrors::Unsupported(_)) || reason.ends_with("not supported") {
        DecodeError::Unsupported(reason)
    } else if error.is_recoverable_eof() {
        DecodeError::truncated()
    } else {
        DecodeError::Corrupt(reason)
    }
}
