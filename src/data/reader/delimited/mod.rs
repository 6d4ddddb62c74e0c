//! Text whose cells are separated by commas, semicolons, tabs, bars or runs of blanks.

mod delimiter;
mod tokenizer;

use rayon::prelude::*;

use self::tokenizer::{normalize_blanks, read_records};
use super::builder::{self, SheetBuilder};
use super::lines::{LineChunk, bound_line_count, split_lines};
use super::record::Record;
use super::sheet::{Format, Sheet};
use crate::data::{DataError, Request, limits};
use crate::progress::Step;

/// Parses delimited text.
pub fn parse(text: &str, request: &Request) -> Result<Sheet, DataError> {
    let mut input = LineChunk::new(text);
    input.skip_lines(request.skip.unwrap_or(0));
    let requested = request.delimiter.as_deref().map(delimiter::parse_name);
    let mut delimiter = requested.transpose()?;
    // Excel declares the delimiter in a first line such as `sep=;`.
    if let Some(line) = split_lines(input.text).next()
        && let [b's', b'e', b'p', b'=', declared @ ..=0x7f] =
            line.trim_end_matches(['\r', '\n']).as_bytes()
    {
        delimiter = delimiter.or(Some(*declared));
        input.skip_lines(1);
    }
    let delimiter = delimiter.unwrap_or_else(|| delimiter::detect(input.text, request.decimal));
    parse_chunks(input, delimiter, request)
}

/// Parses chunks in parallel. A chunk that ends inside a quoted cell has an unclosed quote, and
/// the text from that chunk on is then parsed sequentially.
fn parse_chunks(input: LineChunk, delimiter: u8, request: &Request) -> Result<Sheet, DataError> {
    let mut rest = input;
    let head = rest.take_bytes(measure_head(input.text));
    let head = normalize_blanks(head, delimiter).or_else(|_| {
        rest.text = "";
        normalize_blanks(input, delimiter)
    })?;
    let mut read_record = read_records(&head, delimiter, input.first_line);
    let format = Format::Delimited(delimiter);
    let mut builder = SheetBuilder::from_head(&mut read_record, format, request)?;
    let width = builder.sheet.columns.len();
    check_shape(input.text, delimiter, width)?;
    builder.push_records(read_record)?;
    let step = Step::new("reading", rest.text.len());
    while !rest.text.is_empty() {
        let mut batch_start = rest;
        let chunks = rest.take_batch(width);
        let parse_chunk = |chunk: &LineChunk| {
            let text = normalize_blanks(*chunk, delimiter).ok()?;
            let mut part = builder.fork();
            let result = part.push_records(read_records(&text, delimiter, chunk.first_line));
            step.advance(chunk.text.len());
            Some(result.map(|()| part))
        };
        let parts: Vec<_> = chunks.par_iter().map(parse_chunk).collect();
        let parts = parts.into_iter().map_while(|part| part);
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let parsed = &chunks[..parts.len()];
        builder.append(parts)?;
        if parsed.len() < chunks.len() {
            batch_start.take_bytes(parsed.iter().map(|chunk| chunk.text.len()).sum());
            let text = normalize_blanks(batch_start, delimiter)?;
            builder.push_records(read_records(&text, delimiter, batch_start.first_line))?;
            break;
        }
    }
    builder.finish()
}

/// Returns the byte length of a prefix of `text` that has enough rows for header detection.
fn measure_head(text: &str) -> usize {
    const TARGET_BYTES: usize = 1_000_000;
    let (mut length, mut row_count) = (0, 0);
    for line in split_lines(text) {
        length += line.len();
        row_count += usize::from(!line.starts_with('#') && line.contains(char::is_alphanumeric));
        if row_count > 10 * builder::MAX_HEAD_ROWS
            || (row_count > 2 * builder::MIN_HEAD_ROWS && length > TARGET_BYTES)
        {
            break;
        }
    }
    length
}

/// Rejects too many rows or cells before they are stored.
fn check_shape(text: &str, delimiter: u8, width: usize) -> Result<(), DataError> {
    if limits::check_shape(bound_line_count(text.as_bytes()), width).is_ok() {
        return Ok(());
    }
    let (mut read_record, mut record) = (read_records(text, delimiter, 1), Record::default());
    let mut row_count = 0_usize;
    while read_record(&mut record)? {
        row_count += usize::from(!record.is_blank() && !record.is_comment());
        // One record may be the header.
        limits::check_shape(row_count.saturating_sub(1), width)?;
    }
    Ok(())
}
