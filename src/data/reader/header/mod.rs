//! Detects the titles and header rows above a table's data.

mod first_row;
mod multi_row;
mod sample;

use std::collections::HashSet;

use self::first_row::{RowKind, classify_row, classify_text_row};
use self::sample::Sample;
use super::record::Record;
use super::sheet::{BLANKS, Format};
use crate::data::message::{format_excerpt, format_option};
use crate::data::value::is_value;
use crate::data::{DataError, Request};
use crate::text;

/// The result of header detection.
#[derive(Default)]
pub struct HeaderLayout {
    /// The name of each column, if there is a header.
    pub names: Option<Vec<String>>,
    /// The index of the first record that is data.
    pub first_data_index: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of columns up to the last named one.
    pub min_width: usize,
    /// Whether any column holds numbers or dates.
    pub has_values: bool,
    pub notes: Vec<String>,
}

/// Detects the header among `records`, which must not be empty.
pub fn detect_layout(
    records: &[Record],
    format: Format,
    request: &Request,
) -> Result<HeaderLayout, DataError> {
    let sample = Sample::new(records);
    let describe_record = |index: usize| format.describe_line(records[index].line);
    let mut layout = HeaderLayout {
        width: sample.width,
        min_width: sample.width,
        has_values: !sample.value_columns.is_empty(),
        ..HeaderLayout::default()
    };
    if request.header == Some(false) {
        return Ok(layout);
    }
    if let Some((names, count)) = multi_row::join_multi_index(records, sample.width) {
        let position = describe_record(count - 1);
        layout.notes.push(format!(
            "joined the rows down to {position} into one header"
        ));
        (layout.names, layout.first_data_index) = (Some(names), count);
        return Ok(layout);
    }
    let index = match request.skip {
        Some(_) => 0,
        None => find_header_index(&sample, format),
    };
    let position = describe_record(index);
    match request
        .header
        .map_or_else(|| classify_row(&sample, index), |_| RowKind::Header)
    {
        RowKind::Header => {}
        RowKind::Ambiguous => {
            return Err(DataError::with_key(
                "header",
                format!(
                    "{position} could be the header or a row of data; pass `--header` or `--no-header` (in a spec, `header = true` or `false`)"
                ),
            ));
        }
        kind @ (RowKind::Outlier | RowKind::Data) => {
            let is_title = |record: &&Record| {
                !record.starts_with_hash()
                    && (record.cells.len() < sample.width
                        || sample.count_words_and_values(record).0 > 0)
            };
            if let Some(title) = records[..index].iter().find(is_title) {
                return Err(make_title_error(&sample, format, title));
            }
            layout.notes.extend((kind == RowKind::Outlier).then(|| format!(
                "took {position} for data, though its numbers are unlike those below; if it is the header, pass `--header` (in a spec, `header = true`)"
            )));
            return Ok(layout);
        }
    }
    if index > 0 {
        layout.notes.push(format!(
            "took {position} for the header, and left out what is above it"
        ));
    }
    let mut names = extract_names(&sample, format, index)?;
    layout.min_width = names.len();
    layout.width = sample.width.max(names.len());
    names.resize(layout.width, String::new());
    let subheader_count = multi_row::count_subheaders(&sample, index + 1, request.header.is_none());
    layout.first_data_index = index + 1 + subheader_count;
    for subheader in &records[index + 1..layout.first_data_index] {
        layout.notes.push(format!(
            "left out {}, which continues the header: `{}`",
            format.describe_line(subheader.line),
            format_excerpt(
                subheader
                    .cells
                    .iter()
                    .find(|cell| !cell.trim().is_empty())
                    .unwrap_or("")
            )
        ));
    }
    layout.names = Some(names);
    Ok(layout)
}

/// Returns the index of the best candidate for the header, or else of the first dense row.
fn find_header_index(sample: &Sample, format: Format) -> usize {
    let &Sample {
        records,
        width,
        used_column_count,
        ..
    } = sample;
    let is_row = |record: &Record| {
        let (word_count, value_count) = sample.count_words_and_values(record);
        (sample.value_columns.is_empty() || value_count > word_count)
            && sample.is_dense(record)
            && !record.is_comment()
            && record.cells.len() >= width
    };
    let first_row = records.iter().position(is_row).unwrap_or(records.len());
    // A header of numbers or above text looks like a row. A sparse record above it is a title.
    if (1..records.len()).contains(&first_row)
        && !sample.is_dense(&records[first_row - 1])
        && matches!(
            classify_row(sample, first_row),
            RowKind::Header | RowKind::Ambiguous
        )
    {
        return first_row;
    }
    let count_names =
        |record: &Record| record.trimmed_len() - usize::from(has_hash_cell(record, format, width));
    let is_candidate = |&(index, record): &(usize, &Record)| {
        let matches_width = match record.is_comment() {
            true => count_names(record) == width,
            false => count_names(record) + 1 >= width || record.cells.len() >= width,
        };
        // There may be no numbers at all, or only the unnamed row index of pandas and R.
        let is_above_text = match sample.value_columns[..] {
            [] => record.count_filled() > 1 && record.cells.len() == width && !record.is_comment(),
            [0] => record.get_cell(0).is_empty() && sample.is_dense(record),
            _ => false,
        };
        let is_above_row_names = record.cells.len() + 1 == width
            && records[index..].iter().all(|row| row.starts_with_quote);
        let (word_count, value_count) = sample.count_words_and_values(record);
        let is_title = used_column_count > 1
            && record.count_filled() < 2
            && record.cells.len() != used_column_count;
        matches_width
            && (is_above_row_names
                || (is_above_text && classify_text_row(sample, index) == RowKind::Header)
                || (word_count > 0 && word_count >= value_count && !is_title))
    };
    let compute_rank = |(_, record): &(usize, &Record)| {
        let names = record
            .cells
            .iter()
            .map(str::trim)
            .filter(|name| !name.is_empty());
        (
            !record.is_comment() && sample.is_dense(record),
            count_names(record) <= width,
            names.collect::<HashSet<_>>().len().min(width),
            record.cells.len() == width,
        )
    };
    let candidates = records[..first_row].iter().enumerate().filter(is_candidate);
    let best = candidates.rev().max_by_key(compute_rank);
    best.map_or(first_row % records.len(), |(index, _)| index)
}

/// Whether `record` has an extra first cell `#`, as NumPy writes before the names.
fn has_hash_cell(record: &Record, format: Format, width: usize) -> bool {
    format == Format::Delimited(BLANKS) && record.get_cell(0) == "#" && record.cells.len() > width
}

/// Returns the names in the record at `index`, up to the last one that is not blank.
fn extract_names(sample: &Sample, format: Format, index: usize) -> Result<Vec<String>, DataError> {
    let (header, rows) = (&sample.records[index], &sample.records[index + 1..]);
    let cells = header.cells.iter().take(header.trimmed_len());
    let cells = cells.skip(usize::from(has_hash_cell(header, format, sample.width)));
    let mut names: Vec<String> = cells.map(str::to_owned).collect();
    if let Some(first) = names.first_mut()
        && first.starts_with("# ")
        && !first.starts_with("# of ")
    {
        first.drain(..2);
    }
    let is_wider =
        |row: &Record| row.cells.len() == sample.width && row.trimmed_len() > header.cells.len();
    if rows.iter().any(is_wider) {
        // R writes no name above the row names. In comma-separated text, an extra unquoted cell
        // more likely comes from a decimal comma.
        let mut seen = HashSet::new();
        let has_row_name = |row| {
            let name = Record::get_cell(row, 0);
            seen.insert(name)
                && (row.starts_with_quote
                    || (format != Format::Delimited(b',') && !name.contains('.')))
        };
        if names.len() + 1 != sample.width || !rows.iter().all(has_row_name) {
            return Err(make_title_error(sample, format, header));
        }
        names.insert(0, String::new());
    }
    Ok(names)
}

/// Whether `text` has no comma, or is one number such as `60,4`.
pub fn has_only_decimal_commas(text: &str) -> bool {
    let text = text.trim();
    !text.contains(',') || (!text.starts_with(',') && !text.ends_with(',') && is_value(text))
}

/// Builds the error for a `record` above the data that is neither a row nor a valid header.
fn make_title_error(sample: &Sample, format: Format, record: &Record) -> DataError {
    let (line, first_cell) = (record.line, format_excerpt(&record.cells[0]));
    let position = format.describe_line(line);
    let skip_remedy = format!("pass `--skip {line}` (in a spec, `skip = {line}`)");
    let is_single_number =
        |row: &Record| has_only_decimal_commas(&row.cells.iter().collect::<Vec<_>>().join(","));
    if format == Format::Delimited(b',') && sample.records.iter().all(is_single_number) {
        let message = format!(
            "{position} (`{first_cell}`) has 1 cell, but the rows below have a comma. If it marks decimals, pass {}; if they are two columns under a title, {skip_remedy}",
            format_option("decimal", "comma"),
        );
        return DataError::with_key("decimal", message);
    }
    let message = format!(
        "{position} (`{first_cell}`) has {}, but the rows below have {}. If it is a title, {skip_remedy}; if cells were split wrongly, name the delimiter, such as {}",
        text::format_count(record.trimmed_len(), "cell"),
        sample.width,
        format_option("delimiter", ";"),
    );
    DataError::with_key("skip", message)
}
