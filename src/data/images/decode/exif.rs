//! Reads the orientation tag from EXIF metadata.
//!
//! `image` rejects two forms that encoders write: a chunk that retains JPEG's `Exif\0\0` prefix,
//! and an orientation stored as a LONG instead of a SHORT.

use image::metadata::Orientation;

const ORIENTATION_TAG: u32 = 0x0112;
const SHORT_TYPE: u32 = 3;
const LONG_TYPE: u32 = 4;
const ENTRY_BYTES: usize = 12;

/// Returns the orientation in the first IFD of `chunk`, or `None` if it is absent or invalid.
pub fn parse_orientation(chunk: &[u8]) -> Option<Orientation> {
    let tiff = chunk.strip_prefix(b"Exif\0\0").unwrap_or(chunk);
    let is_big_endian = match tiff.first_chunk()? {
        b"II*\0" => false,
        b"MM\0*" => true,
        _ => return None,
    };
    let read_integer = |offset: usize, length: usize| {
        let bytes = tiff.get(offset..)?.get(..length)?.iter();
        let append_byte = |value: u32, &byte: &u8| value << 8 | u32::from(byte);
        Some(match is_big_endian {
            true => bytes.fold(0, append_byte),
            false => bytes.rfold(0, append_byte),
        })
    };
    let ifd_offset = read_integer(4, 4)? as usize;
    let entry_count = read_integer(ifd_offset, 2)? as usize;
    let entry_offset = (0..entry_count)
        .map(|index| ifd_offset + 2 + index * ENTRY_BYTES)
        .find(|&offset| read_integer(offset, 2) == Some(ORIENTATION_TAG))?;
    let value = match read_integer(entry_offset + 2, 2)? {
        SHORT_TYPE => read_integer(entry_offset + 8, 2)?,
        LONG_TYPE => read_integer(entry_offset + 8, 4)?,
        _ => return None,
    };
    Orientation::from_exif(value.try_into().ok()?)
}
