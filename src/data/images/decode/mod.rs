//! Decodes image files to upright, opaque 8-bit sRGB pixels.

mod alpha;
mod bounds;
mod depth;
mod exif;
mod generic;
mod icc;
mod jpeg;
mod pixels;

pub use bounds::{MAX_FILE_BYTES, MAX_PIXELS};

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use image::{ImageFormat, RgbImage};

use super::{DecodeError, ImageError};
use crate::data::Photo;
use crate::descriptor::downscale_to_fit;
use crate::files;

/// The dimensions of a larger file are checked before the whole file is read.
const MAX_UNCHECKED_BYTES: u64 = 1_000_000;

/// Reads and decodes the image at `path`. The format is detected from the content.
pub fn decode(path: &Path) -> Result<RgbImage, ImageError> {
    read_bytes(path)
        .and_then(|bytes| decode_bytes(&bytes))
        .map_err(|error| error.with_path(path))
}

/// Decodes an image and downscales it to fit a square of `side` pixels.
pub fn load_thumbnail(path: &Path, side: u32) -> Result<RgbImage, ImageError> {
    decode(path).map(|image| downscale_to_fit(&image, side))
}

/// Like [`decode`], but fails if the file no longer has the checksum of `photo`.
pub fn decode_unchanged(photo: &Photo) -> Result<RgbImage, ImageError> {
    let decode = |bytes: Vec<u8>| match files::compute_checksum(&bytes) == photo.checksum {
        true => decode_bytes(&bytes),
        false => Err(DecodeError::Changed),
    };
    read_bytes(&photo.path)
        .and_then(decode)
        .map_err(|error| error.with_path(&photo.path))
}

/// Reads a file, failing early if its header shows that it is not an image or is too large.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, DecodeError> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut file = BufReader::new(file);
    let format = detect_format(file.fill_buf()?)?;
    if length > MAX_FILE_BYTES {
        return Err(DecodeError::TooManyBytes(length));
    }
    if length > MAX_UNCHECKED_BYTES {
        let (width, height) = match format {
            ImageFormat::Jpeg => jpeg::read_dimensions(&mut file)?,
            _ => generic::read_dimensions(&mut file, format)?,
        };
        bounds::check_size(width, height)?;
        file.rewind()?;
    }
    let mut bytes = bounds::try_allocate(length)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Like [`decode`], for a file's content.
pub fn decode_bytes(bytes: &[u8]) -> Result<RgbImage, DecodeError> {
    let (image, orientation) = match detect_format(bytes)? {
        ImageFormat::Jpeg => jpeg::decode(bytes)?,
        format => generic::decode(bytes, format)?,
    };
    Ok(pixels::apply_orientation(image, orientation))
}

fn detect_format(header: &[u8]) -> Result<ImageFormat, DecodeError> {
    const BIG_TIFF_SIGNATURES: [&[u8]; 2] = [b"II+\0", b"MM\0+"];
    if BIG_TIFF_SIGNATURES
        .iter()
        .any(|magic| header.starts_with(magic))
    {
        return Ok(ImageFormat::Tiff);
    }
    let format = image::guess_format(header).ok();
    format
        .filter(ImageFormat::reading_enabled)
        .ok_or(DecodeError::NotAnImage)
}
