//! Errors from decoding an image or loading a directory of images.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::decode::{MAX_FILE_BYTES, MAX_PIXELS};
use crate::text;

/// An error in one file. Each message continues a sentence that starts with the file name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum DecodeError {
    /// An I/O error.
    #[error("cannot be read: {0}")]
    Unreadable(String),
    /// The signature matches no supported format.
    #[error("is not a JPEG, PNG, TIFF, WebP, GIF or BMP image")]
    NotAnImage,
    /// The file uses a format feature that the decoder does not support.
    #[error("cannot be decoded ({0}); save it again as an ordinary JPEG or PNG")]
    Unsupported(String),
    /// The file is truncated or malformed.
    #[error("is truncated or damaged ({0}); replace it with an intact copy")]
    Corrupt(String),
    /// A side is shorter than the colour structure's window.
    #[error("is too small at {0} × {1} pixels; each side needs at least {min_side}", min_side = crate::descriptor::compute_min_side(*.0, *.1))]
    TooSmall(u32, u32),
    /// The header declares more than [`MAX_PIXELS`].
    #[error("is too large at {0} × {1} pixels; scale it down to the limit of {megapixels} megapixels", megapixels = MAX_PIXELS / 1_000_000)]
    TooManyPixels(u32, u32),
    /// The file is larger than [`MAX_FILE_BYTES`].
    #[error("is too large at {}; the limit is {}", text::format_bytes(*.0), text::format_bytes(MAX_FILE_BYTES))]
    TooManyBytes(u64),
    /// A frame or chunk exceeds the decoder's allocation limit.
    #[error("is too large, or its header is damaged; the limit is {megapixels} megapixels", megapixels = MAX_PIXELS / 1_000_000)]
    AllocationLimit,
    /// Allocating this many bytes failed.
    #[error("is too large for the memory available: it needs {}; scale it down or allow more", text::format_bytes(*.0))]
    OutOfMemory(u64),
    /// The checksum differs from the one recorded when the directory was indexed.
    #[error("changed while it was in use; run the command again")]
    Changed,
}

impl From<std::io::Error> for DecodeError {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

impl DecodeError {
    pub(super) fn truncated() -> Self {
        Self::Corrupt("unexpected end of file".into())
    }

    /// Whether the same bytes always produce this error, so that it can be cached.
    pub(super) fn is_deterministic(&self) -> bool {
        !matches!(self, Self::Unreadable(_) | Self::OutOfMemory(_))
    }

    /// Attaches the `path` of the file or directory.
    pub fn with_path(self, path: &Path) -> ImageError {
        ImageError::File {
            path: path.to_owned(),
            error: self,
        }
    }
}

/// An error in an operation on images.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    /// An error in one file or directory.
    #[error("{} {error}", path.display())]
    File {
        /// The file or directory.
        path: PathBuf,
        /// The cause.
        error: DecodeError,
    },
    /// The images or options are invalid for the requested operation.
    #[error("{0}")]
    InvalidInput(String),
    /// The weights of the descriptor's network are missing or corrupt.
    #[error("{0}")]
    Weights(String),
}
