//! Reads, decompresses and decodes a file or stream within the size limits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use super::lines::{LineChunk, bound_line_count, split_lines};
use super::signature;
use crate::data::message::format_option;
use crate::data::{DataError, limits, npy};

/// Larger content is checked against the limits in a first pass that does not buffer it.
const MAX_UNCHECKED_BYTES: u64 = 100_000_000;

/// The number of bytes that one thread reads at a time.
const READ_BLOCK_BYTES: usize = 1 << 20;

/// Reads the file at `path`.
pub fn read_file(path: &Path) -> Result<Vec<u8>, DataError> {
    let file = File::open(path).map_err(to_read_error)?;
    let size = file.metadata().map_err(to_read_error)?.len();
    limits::check_size(size)?;
    // A pipe or a device reports a size of 0, and a virtual file may report a page.
    if size < READ_BLOCK_BYTES as u64 {
        return read_checked(file, size);
    }
    if size > MAX_UNCHECKED_BYTES {
        scan_stream(&file, &mut Vec::new(), 0, to_read_error)?;
    }
    let content = read_in_parallel(&file, size).map_err(to_read_error)?;
    // The scan has no error for fewer lines that the parser does not also report.
    if size <= MAX_UNCHECKED_BYTES && bound_line_count(&content) > limits::MAX_ROWS {
        scan_stream(&content[..], &mut Vec::new(), 0, to_read_error)?;
    }
    Ok(content)
}

/// Reads the first `size` bytes of `file`. Most of the time goes to page faults in the buffer,
/// which threads take concurrently.
fn read_in_parallel(file: &File, size: u64) -> io::Result<Vec<u8>> {
    let content = bytemuck::allocation::try_zeroed_vec(size as usize);
    let mut content = content.map_err(|()| io::ErrorKind::OutOfMemory)?;
    let file = Mutex::new(file);
    let read_block = |(index, block): (usize, &mut [u8])| {
        // Touches each page before the lock is taken.
        block.iter_mut().step_by(4096).for_each(|byte| *byte = 1);
        let mut file = file.lock().expect("the lock is not poisoned");
        file.seek(SeekFrom::Start((index * READ_BLOCK_BYTES) as u64))?;
        file.read_exact(block)
    };
    let blocks = content.par_chunks_mut(READ_BLOCK_BYTES).enumerate();
    blocks.try_for_each(read_block)?;
    Ok(content)
}

/// Reads `stream` to its end.
pub fn read_stream(stream: impl Read) -> Result<Vec<u8>, DataError> {
    read_checked(stream, 0)
}

fn read_checked(stream: impl Read, expected_size: u64) -> Result<Vec<u8>, DataError> {
    let mut content = Vec::new();
    content
        .try_reserve_exact(expected_size as usize)
        .map_err(|error| to_read_error(error.into()))?;
    scan_stream(stream, &mut content, limits::MAX_BYTES, to_read_error)?;
    Ok(content)
}

/// Reads `stream` until it ends or exceeds a limit, and returns its size. `content` receives the
/// whole stream only if that size is at most `max_buffered`.
fn scan_stream(
    mut stream: impl Read,
    content: &mut Vec<u8>,
    max_buffered: u64,
    to_error: fn(io::Error) -> DataError,
) -> Result<u64, DataError> {
    /// Longer than any permitted line, even in UTF-16.
    const BLOCK_SIZE: usize = 2 * limits::MAX_LINE_BYTES + 2;
    let (mut size, mut is_text, mut counter) = (0, true, LineCounter::default());
    loop {
        let start = content.len();
        let length = stream.by_ref().take(BLOCK_SIZE as u64).read_to_end(content);
        let (length, block) = (length.map_err(to_error)?, &content[start..]);
        is_text &= size > 0 || !signature::is_binary(block);
        if size == 0 && npy::has_signature(block) {
            npy::parse_header(block)?;
        }
        size += length as u64;
        limits::check_size(size)?;
        if length < BLOCK_SIZE {
            return Ok(size);
        }
        if is_text {
            counter.check_block(block)?;
        }
        if size > max_buffered {
            content.clear();
        }
    }
}

/// Counts the lines of undecoded text, and estimates how many of them are rows.
#[derive(Default)]
struct LineCounter {
    line_count: usize,
    row_count: usize,
    is_in_quotes: bool,
}

impl LineCounter {
    /// Counts the lines of `block`, and fails as soon as a limit is exceeded.
    fn check_block(&mut self, block: &[u8]) -> Result<(), DataError> {
        /// Allows for header and comment lines. The parser applies the exact limit.
        const MAX_OTHER_LINES: usize = 2 * limits::MAX_COLUMNS;
        let has_quotes = memchr::memchr(b'"', block).is_some();
        // A quoted cell is shorter than a block.
        self.is_in_quotes &= has_quotes;
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', block) {
            let line = &block[std::mem::replace(&mut start, end + 1)..end];
            self.is_in_quotes ^= has_quotes && memchr::memchr_iter(b'"', line).count() % 2 == 1;
            self.line_count += usize::from(block[end] == b'\n');
            self.row_count += usize::from(!self.is_in_quotes && line.iter().any(|&x| x > b' '));
            limits::check_line_count(self.line_count)?;
            limits::check_shape(self.row_count.saturating_sub(MAX_OTHER_LINES), 0)?;
        }
        if start == 0 {
            let line = self.line_count + 1;
            return Err(limits::make_length_error(format_args!("line {line}")));
        }
        self.is_in_quotes ^= memchr::memchr_iter(b'"', &block[start..]).count() % 2 == 1;
        Ok(())
    }
}

fn to_read_error(error: io::Error) -> DataError {
    DataError::with_key("path", format!("cannot read it: {error}"))
}

/// Decompresses gzip `content`, and borrows any other.
pub fn decompress(content: &[u8]) -> Result<Cow<'_, [u8]>, DataError> {
    if !signature::is_gzip(content) {
        return Ok(Cow::Borrowed(content));
    }
    // Tables rarely compress more than tenfold, so most files are decompressed only once.
    let max_buffered = (10 * content.len() as u64).max(MAX_UNCHECKED_BYTES);
    let to_error = |error| DataError::new(format!("cannot decompress it ({error}); copy it again"));
    let mut output = Vec::new();
    let decoder = MultiGzDecoder::new(content);
    let size = scan_stream(decoder, &mut output, max_buffered, to_error)?;
    if size == output.len() as u64 {
        return Ok(Cow::Owned(output));
    }
    drop(output);
    read_checked(MultiGzDecoder::new(content), size).map(Cow::Owned)
}

/// Decodes `content` by its byte-order mark, else by the encoding `label`, else as UTF-8.
pub fn decode_text<'a>(content: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>, DataError> {
    let to_error = |message: String| DataError::with_key("encoding", message);
    let encoding = label.map_or(Ok(UTF_8), |label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            to_error(format!(
                "unknown encoding `{label}`; try windows-1252, utf-16le or shift_jis"
            ))
        })
    })?;
    let (text, encoding, is_malformed) = encoding.decode(content);
    let nul_count = text.bytes().take(1000).filter(|&byte| byte == 0).count();
    if nul_count * 4 > text.len().min(1000) {
        return Err(to_error(format!(
            "this is not text, or is UTF-16 without a byte-order mark; save it as CSV or xlsx, or pass {}",
            format_option("encoding", "utf-16le")
        )));
    }
    if is_malformed {
        let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(to_error(format!(
            "line {} is not {} text; save the file as UTF-8, or name its encoding, such as {}",
            LineChunk::new(&text).find_line(offset),
            encoding.name(),
            format_option("encoding", "windows-1252")
        )));
    }
    limits::check_size(text.len() as u64)?;
    Ok(text)
}

/// Rejects a line longer than [`limits::MAX_LINE_BYTES`], whose fields would take far more memory than it.
pub fn check_line_lengths(text: &str) -> Result<(), DataError> {
    // Such a line covers a whole block, so lines are measured only if a block has no terminator.
    let mut blocks = text.as_bytes().chunks(limits::MAX_LINE_BYTES / 2);
    if blocks.any(|block| memchr::memchr2(b'\r', b'\n', block).is_none())
        && let Some(index) = split_lines(text).position(|line| line.len() > limits::MAX_LINE_BYTES)
    {
        return Err(limits::make_length_error(format!("line {}", index + 1)));
    }
    Ok(())
}
