//! Identifies a format from a file's first bytes, and rejects the unsupported ones by name.

use crate::data::{DataError, npy};

const CONVERT_REMEDY: &str = "save the table as CSV or xlsx";
const DECOMPRESS_REMEDY: &str = "decompress it, or use gzip";

/// The signature, description and remedy of each unsupported binary format.
const UNSUPPORTED_FORMATS: &[(&[u8], &str, &str)] = &[
    (b"ARROW1\0", "an Arrow file", CONVERT_REMEDY),
    (b"\x89HDF", "an HDF5 file", CONVERT_REMEDY),
    (b"SQLite format 3\0", "an SQLite database", CONVERT_REMEDY),
    (b"$FL2@", "an SPSS file", CONVERT_REMEDY),
    (b"<stata_dta>", "a Stata file", CONVERT_REMEDY),
    (b"MATLAB 5.0 MAT", "a MATLAB file", CONVERT_REMEDY),
    (b"%PDF-", "a PDF file", CONVERT_REMEDY),
    (b"BZh91AY", "a bzip2 file", DECOMPRESS_REMEDY),
    (b"\xfd7zXZ", "an xz file", DECOMPRESS_REMEDY),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", DECOMPRESS_REMEDY),
];

pub fn is_gzip(content: &[u8]) -> bool {
    content.starts_with(&[0x1f, 0x8b])
}

/// Whether `content` is a zip archive, or the container of xls and of encrypted workbooks.
pub fn is_workbook(content: &[u8]) -> bool {
    content.starts_with(b"PK\x03\x04") || content.starts_with(b"\xd0\xcf\x11\xe0")
}

/// Whether `content` starts with Parquet's magic number and a page header or footer.
pub fn is_parquet(content: &[u8]) -> bool {
    content.starts_with(b"PAR1\x15") || (content.starts_with(b"PAR1") && content.ends_with(b"PAR1"))
}

/// Whether `content` is in a supported format to which the limits on lines do not apply.
pub fn is_binary(content: &[u8]) -> bool {
    is_gzip(content) || is_workbook(content) || is_parquet(content) || npy::has_signature(content)
}

fn reject_format(description: &str, remedy: &str) -> Result<(), DataError> {
    let message = format!("this is {description}, which cannot be read; {remedy}");
    Err(DataError::new(message))
}

/// Rejects `content` that has the signature of an unsupported binary format.
pub fn reject_unsupported_binary(content: &[u8]) -> Result<(), DataError> {
    let mut formats = UNSUPPORTED_FORMATS.iter();
    let is_tar = content.get(257..262) == Some(b"ustar") && content[..257].contains(&0);
    match formats.find(|(signature, ..)| content.starts_with(signature)) {
        Some((_, description, remedy)) => reject_format(description, remedy),
        None if is_tar => reject_format("a tar archive", "unpack it"),
        None => Ok(()),
    }
}

/// Rejects JSON, XML and HTML, which would otherwise be split at their commas and spaces.
pub fn reject_markup(text: &str) -> Result<(), DataError> {
    let characters = text.chars().take(200).filter(|c| !c.is_whitespace());
    let start = characters.take(9).collect::<String>().to_lowercase();
    let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|prefix| start.starts_with(prefix));
    if has_prefix(&["{\"", "[{", "[["]) {
        reject_format("JSON", CONVERT_REMEDY)
    } else if has_prefix(&["<?xml", "<!doctype", "<html", "<table"]) {
        reject_format("XML or HTML", CONVERT_REMEDY)
    } else {
        Ok(())
    }
}
