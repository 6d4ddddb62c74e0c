//! Builds a sheet from records, without the titles, comments, summaries and margins among them.

use std::collections::HashSet;

use super::header;
use super::lines::split_lines;
use super::record::Record;
use super::sheet::{BLANKS, Format, Sheet};
use super::summary::{self, MAX_FOOTER_ROWS};
use crate::data::message::{format_names, format_option};
use crate::data::value::is_value;
use crate::data::{DataError, Request, limits};
use crate::text;

/// The maximum number of records sampled to detect the delimiter and the header.
pub const MAX_HEAD_ROWS: usize = 100;
/// The number of records sampled even from a very wide table.
pub const MIN_HEAD_ROWS: usize = 8;

/// Collects the rows below a header.
pub struct SheetBuilder {
    pub sheet: Sheet,
    /// The minimum number of cells in a row.
    min_width: usize,
    /// The index and cell count of the first row with fewer cells. It may still be a footnote.
    short_row: Option<(usize, usize)>,
    /// Whether a column holds numbers or dates, so that a row equal to the header is not data.
    has_values: bool,
    /// The first line of empty cells that is not in `sheet.empty_lines`.
    first_dropped_line: Option<usize>,
    comment_count: usize,
    repeated_header_count: usize,
}

impl SheetBuilder {
    fn new(sheet: Sheet, min_width: usize, has_values: bool) -> Self {
        Self {
            sheet,
            min_width,
            short_row: None,
            has_values,
            first_dropped_line: None,
            comment_count: 0,
            repeated_header_count: 0,
        }
    }

    /// Detects the header among the first records from `read_record`, and adds those below it.
    pub fn from_head(
        mut read_record: impl FnMut(&mut Record) -> Result<bool, DataError>,
        format: Format,
        request: &Request,
    ) -> Result<Self, DataError> {
        const TARGET_CELLS: usize = 200_000;
        let (mut head, mut empty_rows) = (Vec::new(), Vec::new());
        let (mut record, mut cell_count) = (Record::default(), 0);
        while head.len() < MAX_HEAD_ROWS
            && (cell_count < TARGET_CELLS || head.len() < MIN_HEAD_ROWS)
            && read_record(&mut record)?
        {
            limits::check_shape(empty_rows.len(), 0)?;
            limits::check_shape(0, record.cells.len())?;
            // Leading comments may fill at most half of the sample.
            if head.len() > MAX_HEAD_ROWS / 2
                && head.iter().chain([&record]).all(Record::is_comment)
            {
                head.pop();
            }
            if !record.is_blank() {
                cell_count += record.cells.len();
                head.push(record.clone());
            } else if record.has_csv_syntax() {
                empty_rows.push((record.line as u32, record.cells.len() as u32));
            }
        }
        let max_width = head.iter().map(|record| record.cells.len()).max();
        let max_width =
            max_width.ok_or_else(|| DataError::new("there is no table in it: it is empty"))?;
        if format == Format::Workbook {
            for Record { cells, .. } in &mut head {
                cells.extend(std::iter::repeat_n("", max_width - cells.len()));
            }
        }
        let layout = header::detect_layout(&head, format, request)?;
        let mut sheet = Sheet::new(format, layout.names, layout.width);
        sheet.notes = layout.notes;
        let min_width = match format {
            Format::Workbook => 0,
            _ => layout.min_width,
        };
        let mut builder = Self::new(sheet, min_width, layout.has_values);
        let (preamble, rows) = head.split_at(layout.first_data_index);
        for record in preamble {
            builder.check_stray_quote(record)?;
        }
        for record in rows {
            builder.push_record(record)?;
        }
        for (line, cell_count) in empty_rows {
            if preamble.last().is_none_or(|last| last.line < line as usize) {
                builder.push_empty_row(line as usize, cell_count as usize);
            }
        }
        Ok(builder)
    }

    /// Returns an empty builder for a later chunk of the same table.
    pub fn fork(&self) -> Self {
        let Sheet {
            format,
            header,
            columns,
            ..
        } = &self.sheet;
        let sheet = Sheet::new(*format, header.clone(), columns.len());
        Self::new(sheet, self.min_width, self.has_values)
    }

    /// Appends the rows of `parts`, which must be consecutive chunks.
    pub fn append(&mut self, parts: Vec<Self>) -> Result<(), DataError> {
        let mut row_offset = self.sheet.row_count();
        for part in &parts {
            let short_row = part.short_row.map(|(row, width)| (row_offset + row, width));
            self.short_row = self.short_row.or(short_row);
            self.first_dropped_line = self.first_dropped_line.or(part.first_dropped_line);
            self.comment_count += part.comment_count;
            self.repeated_header_count += part.repeated_header_count;
            row_offset += part.sheet.row_count();
        }
        let sheets: Vec<Sheet> = parts.into_iter().map(|part| part.sheet).collect();
        self.sheet.append(&sheets)
    }

    /// Adds all remaining records from `read_record`.
    pub fn push_records(
        &mut self,
        mut read_record: impl FnMut(&mut Record) -> Result<bool, DataError>,
    ) -> Result<(), DataError> {
        let mut record = Record::default();
        while read_record(&mut record)? {
            self.push_record(&record)?;
        }
        Ok(())
    }

    /// Records a line of empty cells. If it spans the table, it may be a pandas row of NaN.
    fn push_empty_row(&mut self, line: usize, cell_count: usize) {
        if self.sheet.format != Format::Workbook && cell_count >= self.min_width {
            self.sheet.empty_lines.push(line as u32);
        } else {
            self.first_dropped_line.get_or_insert(line);
        }
    }

    fn push_record(&mut self, record: &Record) -> Result<(), DataError> {
        let (width, cell_count) = (self.sheet.columns.len(), record.cells.len());
        self.check_stray_quote(record)?;
        let is_comment = match self.sheet.format {
            Format::Delimited(BLANKS) if record.is_comment() => true,
            Format::Delimited(_) => cell_count != width && record.starts_with_hash(),
            _ => false,
        };
        let header = self.sheet.header.as_ref().filter(|_| self.has_values);
        if record.is_blank() {
            if record.has_csv_syntax() {
                self.push_empty_row(record.line, cell_count);
            }
        } else if is_comment {
            self.comment_count += 1;
        } else if header.is_some_and(|names| record.cells == *names) {
            self.repeated_header_count += 1;
        } else if cell_count > width && record.trimmed_len() > width {
            return Err(self.make_width_error(record.line, record.trimmed_len()));
        } else {
            if cell_count < self.min_width {
                self.short_row
                    .get_or_insert((self.sheet.row_count(), cell_count));
            }
            self.check_short_row(MAX_FOOTER_ROWS)?;
            self.sheet.push(record.line, &record.cells)?;
        }
        Ok(())
    }

    /// Rejects a multi-line quoted cell whose lines are rows of the table, as happens when an
    /// unclosed quote pairs with a later inch mark.
    fn check_stray_quote(&self, record: &Record) -> Result<(), DataError> {
        let (true, Format::Delimited(byte)) = (record.is_multiline, self.sheet.format) else {
            return Ok(());
        };
        let (delimiter, width) = (char::from(byte), self.sheet.columns.len());
        let cells: Vec<&str> = record.cells.iter().collect();
        let source = cells.join(&delimiter.to_string());
        let lines = split_lines(&source).filter(|line| !line.trim().is_empty());
        let mut rows: Vec<Vec<&str>> = lines
            .map(|line| match byte {
                BLANKS => line.split_whitespace().collect(),
                _ => line.split(delimiter).collect(),
            })
            .collect();
        let line_count = rows.len();
        if line_count < 2 || rows[0].len() < width {
            return Ok(());
        }
        // Prose and addresses can have as many delimiters as a row, but with a space after each.
        let is_padded = |row: &[&str]| row.iter().any(|cell| cell.starts_with(' '));
        rows[0].truncate(width);
        let is_file_padded = is_padded(&rows[0]);
        rows.retain(|row| row.len() == width && (is_file_padded || !is_padded(row)));
        let is_value_column = |column: usize| {
            2 * rows.iter().filter(|row| is_value(row[column])).count() > line_count
        };
        let are_text_rows = !(self.has_values || is_file_padded || byte == BLANKS)
            && 2 * rows.len() > line_count
            && ((line_count - 1) * (width - 1) > 1
                || 2 * rows.iter().collect::<HashSet<_>>().len() <= line_count);
        if !are_text_rows && !(0..width).any(is_value_column) {
            return Ok(());
        }
        Err(DataError::new(format!(
            "line {} opens a quotation that runs to line {}, over lines that look like rows; close it or remove the quote mark",
            record.line,
            record.line + split_lines(&source).count() - 1
        )))
    }

    /// Rejects the first short row, unless it is among the last `footer_count` rows.
    fn check_short_row(&self, footer_count: usize) -> Result<(), DataError> {
        match self.short_row {
            Some((row, cell_count)) if row + footer_count < self.sheet.row_count() => {
                Err(self.make_width_error(self.sheet.lines[row] as usize, cell_count))
            }
            _ => Ok(()),
        }
    }

    fn make_width_error(&self, line: usize, cell_count: usize) -> DataError {
        let width = self.sheet.columns.len();
        let remedy = match self.sheet.format {
            Format::Delimited(_) if cell_count < width => {
                "give it an empty cell for each missing value".into()
            }
            Format::Delimited(_) => format!(
                "quote any cell that holds the delimiter, or name another, such as {}",
                format_option("delimiter", ";")
            ),
            _ => "clear the cells beside the table".into(),
        };
        DataError::new(format!(
            "{} has {}, but the table has {}; {remedy}",
            self.sheet.format.describe_line(line),
            text::format_count(cell_count, "cell"),
            text::format_count(width, "column")
        ))
    }

    /// Removes the summaries and margins, and returns the sheet.
    pub fn finish(mut self) -> Result<Sheet, DataError> {
        summary::remove_footer(&mut self.sheet, self.short_row.map(|(row, _)| row));
        self.check_short_row(0)?;
        let mut sheet = self.sheet;
        summary::remove_subtotals(&mut sheet);
        summary::note_unverified_footer(&mut sheet);
        for (count, noun) in [
            (self.comment_count, "comment line"),
            (self.repeated_header_count, "repeated header"),
        ] {
            let note = format!("left out {}", text::format_count(count, noun));
            sheet.notes.extend((count > 0).then_some(note));
        }
        let last_line = sheet.lines.last().map_or(0, |&line| line as usize);
        let first_empty = sheet.empty_lines.first().map(|&line| line as usize);
        let first_empty = first_empty.into_iter().chain(self.first_dropped_line).min();
        if let Some(line) = first_empty.filter(|&line| line < last_line) {
            let position = sheet.format.describe_line(line);
            let note = format!("empty rows are not used, the first at {position}");
            sheet.notes.push(note);
        }
        remove_margins(&mut sheet);
        Ok(sheet)
    }
}

/// Removes the columns that have neither a name nor a value. Of the blocks of columns that these
/// separate, removes each that fills fewer than half as many rows as the tallest block.
fn remove_margins(sheet: &mut Sheet) {
    let is_used = |index: usize| {
        let name = sheet.header.as_ref().map_or("", |header| &header[index]);
        !name.trim().is_empty() || !sheet.columns[index].as_str().trim_start().is_empty()
    };
    let mut mask: Vec<bool> = (0..sheet.columns.len()).map(is_used).collect();
    let columns: Vec<usize> = (0..mask.len()).filter(|&index| mask[index]).collect();
    let blocks: Vec<&[usize]> = columns.chunk_by(|a, b| a + 1 == *b).collect();
    // Without a header, an empty column may be part of the table.
    if blocks.len() > 1 && sheet.header.is_some() {
        let count_filled_rows = |block: &&[usize]| {
            let is_filled = |&row: &usize| {
                let mut cells = block.iter().map(|&index| sheet.columns[index].get(row));
                cells.any(|cell| !cell.trim().is_empty())
            };
            (0..sheet.row_count()).filter(is_filled).count()
        };
        let heights: Vec<usize> = blocks.iter().map(count_filled_rows).collect();
        let max_height = heights.iter().copied().max().unwrap_or(0);
        let short_blocks = blocks
            .iter()
            .zip(heights)
            .filter(|(_, height)| 2 * height < max_height);
        let (names, mut removed) = (sheet.list_names(), Vec::new());
        for &index in short_blocks.flat_map(|(block, _)| *block) {
            mask[index] = false;
            removed.push(&names[index]);
        }
        if !removed.is_empty() {
            sheet.notes.push(format!(
                "left out what is beside the table, beyond an empty column: {}",
                format_names(&removed)
            ));
        }
    }
    sheet.retain_columns(&mask);
}
