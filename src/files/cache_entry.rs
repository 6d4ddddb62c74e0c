//! Cache files that are read back complete and unchanged, or not at all.
//!
//! Each write is atomic, so of two concurrent writers the later wins and no reader sees a mixture.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::write_atomically;

/// Returns a digest of `key` and of the CRC of `content`; a CRC detects corruption quickly.
fn compute_trailer(key: &str, content: &[u8]) -> [u8; 32] {
    let mut crc = flate2::Crc::new();
    crc.update(content);
    let digest = Sha256::new_with_prefix(crc.sum().to_le_bytes());
    digest.chain_update(key).finalize().into()
}

/// Returns the content of the entry at `path`, or `None` if it is absent, corrupt or was written
/// with another `key`.
pub(crate) fn read_cache_entry(path: &Path, key: &str) -> Option<Vec<u8>> {
    let mut bytes = std::fs::read(path).ok()?;
    let (content, trailer) = bytes.split_last_chunk()?;
    let length = (compute_trailer(key, content) == *trailer).then_some(content.len())?;
    bytes.truncate(length);
    Some(bytes)
}

/// Stores `content` at `path`. `key` must identify everything that `content` depends on.
pub(crate) fn write_cache_entry(path: &Path, key: &str, content: &[u8]) -> io::Result<()> {
    write_atomically(path, &[content, &compute_trailer(key, content)].concat())
}
