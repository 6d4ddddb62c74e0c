//! Splits delimited text into records with the `csv` crate.

use std::borrow::Cow;

use crate::data::reader::lines::{LineChunk, count_line_ends};
use crate::data::reader::record::Record;
use crate::data::reader::sheet::BLANKS;
use crate::data::{DataError, limits};

/// Returns a function that reads the next record of `text`, and returns `false` at the end.
pub fn read_records(
    text: &str,
    delimiter: u8,
    first_line: usize,
) -> impl FnMut(&mut Record) -> Result<bool, DataError> {
    let text = text.as_bytes();
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 14)
        .from_reader(text);
    let is_line_end = |byte: &&u8| matches!(byte, b'\r' | b'\n');
    let has_quotes = memchr::memchr(b'"', text).is_some();
    // Lines are counted here because the reader's count ignores a lone CR.
    let (mut offset, mut line) = (0, first_line);
    move |record| {
        let start = offset + text[offset..].iter().take_while(is_line_end).count();
        line += match &text[offset..start] {
            b"\n" | b"\r\n" => 1,
            line_ends => count_line_ends(line_ends),
        };
        let has_record = reader
            .read_record(&mut record.cells)
            .map_err(|error| DataError::new(format!("line {line}: {error}")))?;
        let source = &text[start..start.max(reader.position().byte() as usize)];
        offset = start + source.len() - source.iter().rev().take_while(is_line_end).count();
        record.line = line;
        record.starts_with_quote = source.starts_with(b"\"");
        record.is_multiline =
            has_quotes && memchr::memchr2(b'\r', b'\n', &text[start..offset]).is_some();
        if record.is_multiline {
            line += count_line_ends(&text[start..offset]);
        }
        Ok(has_record)
    }
}

/// Removes the blanks that the `csv` crate would misread: those before an opening quote, and with
/// [`BLANKS`] all but one of each run. Fails on an unclosed quote, which that crate accepts.
pub fn normalize_blanks(chunk: LineChunk<'_>, delimiter: u8) -> Result<Cow<'_, str>, DataError> {
    let text = chunk.text;
    let is_blank = |character: char| character == ' ' || (character == '\t' && delimiter != b'\t');
    let is_boundary = |byte: Option<&u8>| {
        byte.is_none_or(|&byte| byte == delimiter || byte == b'\n' || byte == b'\r')
    };
    let find_quote = |start: usize| Some(start + memchr::memchr(b'"', &text.as_bytes()[start..])?);
    let mut output = String::new();
    let (mut copied, mut offset) = (0, 0);
    while let Some(open) = find_quote(offset) {
        let cell_start = offset + text[offset..open].trim_end_matches(is_blank).len();
        offset = open + 1;
        if !is_boundary(text.as_bytes()[..cell_start].last())
            && (delimiter != BLANKS || cell_start == open)
        {
            continue;
        }
        let make_error = || {
            DataError::new(format!(
                "line {} opens a quotation that is not closed; close it or remove the quote mark",
                chunk.find_line(open)
            ))
        };
        offset = find_quote(offset).ok_or_else(make_error)? + 1;
        while text[offset..].starts_with('"') {
            offset = find_quote(offset + 1).ok_or_else(make_error)? + 1;
        }
        let rest = text[offset..].trim_start_matches(is_blank);
        let ends_cell = is_boundary(rest.as_bytes().first())
            || (delimiter == BLANKS && rest.len() < text.len() - offset);
        if offset - open > limits::MAX_LINE_BYTES
            || (!ends_cell && text[open..offset].contains(['\r', '\n']))
        {
            return Err(make_error());
        }
        if delimiter == BLANKS {
            collapse_blanks(&text[copied..=open], &mut output);
            output.push_str(&text[open + 1..offset]);
            copied = offset;
        } else if cell_start < open {
            output.push_str(&text[copied..cell_start]);
            copied = open;
        }
    }
    match (delimiter, copied) {
        (BLANKS, _) => collapse_blanks(&text[copied..], &mut output),
        (_, 0) => return Ok(Cow::Borrowed(text)),
        _ => output.push_str(&text[copied..]),
    }
    Ok(Cow::Owned(output))
}

/// Appends `text` with one space for each run of blanks, and none at either end of a line.
fn collapse_blanks(text: &str, output: &mut String) {
    const LINE_ENDS: [char; 2] = ['\r', '\n'];
    let mut start = 0;
    for end in memchr::memchr2_iter(b' ', b'\t', text.as_bytes()).chain([text.len()]) {
        let word = &text[start..end];
        let is_line_start = output.is_empty() || output.ends_with(LINE_ENDS);
        if start > 0 && !is_line_start && !word.is_empty() && !word.starts_with(LINE_ENDS) {
            output.push(' ');
        }
        output.push_str(word);
        start = end + 1;
    }
}
