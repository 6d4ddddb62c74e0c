//! One record of delimited text, or one row of a worksheet.

use std::collections::BTreeMap;

use csv::StringRecord;

/// The cells of one line, or of several lines if a quoted cell spans them.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The 1-based line on which the record starts.
    pub line: usize,
    pub cells: StringRecord,
    pub starts_with_quote: bool,
    /// Whether a quoted cell contains a line break.
    pub is_multiline: bool,
}

impl Record {
    /// Returns the trimmed cell in `column`, or `""` if the record is shorter.
    pub fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("").trim()
    }

    /// Counts the cells that are not blank.
    pub fn count_filled(&self) -> usize {
        let cells = self.cells.iter();
        cells.filter(|cell| !cell.trim().is_empty()).count()
    }

    /// Counts the cells up to the last one that is not blank.
    pub fn trimmed_len(&self) -> usize {
        let cells = self.cells.iter().rev();
        cells.skip_while(|cell| cell.trim().is_empty()).count()
    }

    pub fn starts_with_hash(&self) -> bool {
        self.cells.as_slice().starts_with('#')
    }

    pub fn is_blank(&self) -> bool {
        self.cells.as_slice().trim_start().is_empty()
    }

    /// Whether the line has a delimiter or a quote, so that other programs count it as a row.
    pub fn has_csv_syntax(&self) -> bool {
        self.cells.len() > 1 || self.starts_with_quote
    }

    /// Whether the record starts like a comment, unlike `#ff0000`, `#1` and `#N/A`.
    pub fn is_comment(&self) -> bool {
        self.starts_with_hash()
            && self.cells[0]
                .strip_prefix('#')
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '#']))
    }
}

/// Returns the most frequent cell count among `records`, and the largest on a tie.
pub fn find_modal_width<'a>(records: impl IntoIterator<Item = &'a Record>) -> usize {
    let mut counts = BTreeMap::new();
    for record in records {
        *counts.entry(record.cells.len()).or_insert(0) += 1;
    }
    let mode = counts.into_iter().max_by_key(|&(_, count)| count);
    mode.map_or(0, |(width, _)| width)
}
