//! Decodes PNG, TIFF, WebP, GIF and BMP through `image`.

use std::io::{BufRead, Cursor, Seek};

use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage,
};
use tiff::tags::Tag;

use super::icc::{ColourModel, SrgbTransform};
use super::{alpha, bounds, depth, exif};
use crate::data::images::DecodeError;

/// The allocation allowed for metadata and tables, independent of the image size.
const METADATA_ALLOWANCE: u64 = 128_000_000;

/// A file or byte buffer, used as a trait object so that each decoder is compiled once.
pub trait Source: BufRead + Seek {}
impl<T: BufRead + Seek> Source for T {}

/// Reads the width and height from the header.
pub fn read_dimensions(
    source: &mut dyn Source,
    format: ImageFormat,
) -> Result<(u32, u32), DecodeError> {
    Ok(open_decoder(source, format)?.dimensions())
}

/// Returns the opaque sRGB pixels in their stored orientation, and the EXIF orientation.
pub fn decode(bytes: &[u8], format: ImageFormat) -> Result<(RgbImage, Orientation), DecodeError> {
    if format == ImageFormat::WebP && !is_complete_riff(bytes) {
        return Err(DecodeError::truncated());
    }
    let mut source = Cursor::new(bytes);
    let mut decoder = open_decoder(&mut source, format)?;
    // Peak memory is the pixels plus either the decoder's buffer or the 8-bit copy.
    let bytes_per_pixel = u64::from(decoder.color_type().bytes_per_pixel());
    let _guard = bounds::acquire_budget(
        decoder.dimensions(),
        bytes_per_pixel + bytes_per_pixel.max(4),
    )?;
    // A GIF frame, for example, can declare a size far larger than its image.
    let size_limits = build_limits(2 * decoder.total_bytes() + METADATA_ALLOWANCE);
    decoder.set_limits(size_limits).map_err(convert_error)?;
    let exif_chunk = decoder.exif_metadata().ok().flatten();
    let orientation = match exif_chunk.and_then(|chunk| exif::parse_orientation(&chunk)) {
        Some(orientation) => orientation,
        // TIFF has the orientation among its own tags.
        None => decoder.orientation().map_err(convert_error)?,
    };
    let model = match decoder.original_color_type() {
        ExtendedColorType::Cmyk8 => ColourModel::Cmyk,
        _ if decoder.color_type().has_color() => ColourModel::Rgb,
        _ => ColourModel::Grey,
    };
    let profile = match format {
        ImageFormat::Tiff => read_tiff_profile(&mut Cursor::new(bytes)).ok(),
        _ => decoder.icc_profile().ok().flatten(),
    };
    let transform = profile.and_then(|profile| SrgbTransform::from_profile(profile, model));
    if let (Some(transform), ColourModel::Cmyk) = (&transform, model) {
        let samples = read_cmyk_samples(&mut Cursor::new(bytes));
        let samples = samples.map_err(|error| DecodeError::Corrupt(error.to_string()))?;
        return Ok((
            transform.convert_cmyk(samples, decoder.dimensions()),
            orientation,
        ));
    }

    let mut image = DynamicImage::from_decoder(decoder).map_err(convert_error)?;
    check_float_range(&image)?;
    depth::rescale_to_16_bits(&mut image);
    if !image.has_alpha() {
        let mut image = image.into_rgb8();
        if let Some(transform) = transform {
            transform.apply::<3>(image.as_chunks_mut().0);
        }
        return Ok((image, orientation));
    }
    let mut image = image.into_rgba8();
    if format == ImageFormat::Tiff && is_premultiplied(&mut Cursor::new(bytes)) {
        alpha::unpremultiply(&mut image);
    }
    if let Some(transform) = transform {
        transform.apply::<4>(image.as_chunks_mut().0);
    }
    Ok((alpha::composite(&image), orientation))
}

/// Reads a TIFF's ICC profile. `image` limits tag values by the size of the pixel buffer, and so
/// drops the profile of a small image.
fn read_tiff_profile(source: &mut dyn Source) -> tiff::TiffResult<Vec<u8>> {
    tiff::decoder::Decoder::new(source)?.get_tag_u8_vec(Tag::IccProfile)
}

/// Reads the ink amounts of an 8-bit CMYK TIFF, which `image` only exposes converted to RGB.
fn read_cmyk_samples(source: &mut dyn Source) -> tiff::TiffResult<Vec<u8>> {
    let mut decoder = tiff::decoder::Decoder::new(source)?;
    let (width, height) = decoder.dimensions()?;
    let mut samples = vec![0; 4 * width as usize * height as usize];
    decoder.read_image_bytes(&mut samples)?;
    Ok(samples)
}

fn open_decoder(
    source: &mut dyn Source,
    format: ImageFormat,
) -> Result<impl ImageDecoder, DecodeError> {
    let mut reader = ImageReader::with_format(source, format);
    reader.limits(build_limits(2 * bounds::MAX_FILE_BYTES));
    reader.into_decoder().map_err(convert_error)
}

fn build_limits(bytes: u64) -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = Some(bytes);
    limits
}

fn convert_error(error: image::ImageError) -> DecodeError {
    match error {
        image::ImageError::Limits(_) => DecodeError::AllocationLimit,
        image::ImageError::Unsupported(_) => DecodeError::Unsupported(error.to_string()),
        _ => DecodeError::Corrupt(error.to_string()),
    }
}

/// Whether every chunk of a WebP file is complete. The decoder would otherwise synthesise missing
/// pixels and allocate whatever size a metadata chunk declares.
fn is_complete_riff(bytes: &[u8]) -> bool {
    /// Splits `bytes` into the first chunk's payload and the bytes after its padding.
    fn split_chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        let (length, rest) = bytes.get(4..)?.split_first_chunk()?;
        let (content, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((content, rest.get(content.len() % 2..).unwrap_or_default()))
    }
    let mut rest = split_chunk(bytes).and_then(|(content, _)| content.strip_prefix(b"WEBP"));
    while let Some(chunks @ [_, ..]) = rest {
        rest = split_chunk(chunks).map(|(_, rest)| rest);
    }
    rest.is_some()
}

/// Rejects floating-point samples far outside 0 to 1, which would be clipped.
fn check_float_range(image: &DynamicImage) -> Result<(), DecodeError> {
    let values = image.as_flat_samples_f32();
    let is_in_range = |value: &f32| (-0.5..=1.5).contains(value);
    if values.is_none_or(|values| values.samples.iter().all(is_in_range)) {
        return Ok(());
    }
    let reason = "its floating-point values are not between 0 and 1";
    Err(DecodeError::Unsupported(reason.into()))
}

/// Whether a TIFF has premultiplied alpha, which `image` ignores.
fn is_premultiplied(source: &mut dyn Source) -> bool {
    const ASSOCIATED_ALPHA: u16 = 1;
    let decoder = tiff::decoder::Decoder::new(source);
    let extra_samples = decoder.and_then(|mut decoder| decoder.get_tag_u16_vec(Tag::ExtraSamples));
    extra_samples.is_ok_and(|extra_samples| extra_samples.first() == Some(&ASSOCIATED_ALPHA))
}
