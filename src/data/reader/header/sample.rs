//! The first records of a file, and the column types that they show.

use foldhash::HashMap;

use crate::data::reader::record::{Record, find_modal_width};
use crate::data::value::{is_missing_number_marker, is_number, is_value};

/// The records in which the header is detected.
pub struct Sample<'a> {
    pub records: &'a [Record],
    /// The most frequent cell count.
    pub width: usize,
    /// The number of columns that are not empty.
    pub used_column_count: usize,
    /// The columns that hold mostly numbers or dates in the second half of the records.
    pub value_columns: Vec<usize>,
    /// The value columns that hold no dates.
    pub numeric_columns: Vec<usize>,
    /// Each other column whose cells mostly repeat, with the frequency of each cell.
    categorical_columns: Vec<(usize, HashMap<&'a str, usize>)>,
}

impl<'a> Sample<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let mut rows: Vec<&Record> = records.iter().filter(|row| !row.is_comment()).collect();
        if rows.is_empty() {
            rows.extend(records);
        }
        let width = find_modal_width(rows.iter().copied());
        rows.retain(|row| row.cells.len() == width);
        let get_present_cells = |rows: &[&'a Record], column: usize| -> Vec<&'a str> {
            let cells = rows.iter().map(|row| row.get_cell(column));
            cells
                .filter(|cell| !is_missing_number_marker(cell))
                .collect()
        };
        let is_used = |&column: &usize| rows.iter().any(|row| !row.get_cell(column).is_empty());
        let mut sample = Self {
            records,
            width,
            used_column_count: (0..width).filter(is_used).count(),
            value_columns: Vec::new(),
            numeric_columns: Vec::new(),
            categorical_columns: Vec::new(),
        };
        for column in 0..width {
            let cells = get_present_cells(&rows[rows.len() / 2..], column);
            let values = cells.iter().copied().filter(|cell| is_value(cell));
            if !cells.is_empty() && 2 * values.clone().count() >= cells.len() {
                sample.value_columns.push(column);
                let is_numeric = values.take(10).all(is_number);
                sample.numeric_columns.extend(is_numeric.then_some(column));
                continue;
            }
            let (cells, mut counts) = (get_present_cells(&rows, column), HashMap::default());
            for &cell in &cells {
                *counts.entry(cell).or_insert(0) += 1;
            }
            let unique_count = counts.values().filter(|&&count| count == 1).count();
            if !cells.is_empty() && 3 * unique_count <= cells.len() {
                sample.categorical_columns.push((column, counts));
            }
        }
        sample
    }

    /// Counts the words and the values that `record` has in the value columns. A date in a numeric
    /// column counts as a word.
    pub fn count_words_and_values(&self, record: &Record) -> (usize, usize) {
        let columns = self.value_columns.iter();
        let present = columns.filter(|&&column| !is_missing_number_marker(record.get_cell(column)));
        let matches_type = |column: &&usize| match self.numeric_columns.binary_search(column) {
            Ok(_) => is_number(record.get_cell(**column)),
            Err(_) => is_value(record.get_cell(**column)),
        };
        let value_count = present.clone().filter(matches_type).count();
        (present.count() - value_count, value_count)
    }

    /// Counts the cells that `record` has in the categorical columns: those that no other record
    /// except `header` has, and those that another has.
    pub fn count_unique_and_shared_levels(
        &self,
        record: &Record,
        header: Option<&Record>,
    ) -> (usize, usize) {
        let (mut unique_count, mut shared_count) = (0, 0);
        for (column, counts) in &self.categorical_columns {
            let cell = record.get_cell(*column);
            let is_in_header = header.is_some_and(|header| header.get_cell(*column) == cell);
            match counts.get(cell) {
                Some(&count) if count <= 1 + usize::from(is_in_header) => unique_count += 1,
                // A checkbox column has one level, which may also be its name.
                Some(_) if counts.values().filter(|&&count| count > 1).count() > 1 => {
                    shared_count += 1
                }
                _ => {}
            }
        }
        (unique_count, shared_count)
    }

    /// Whether `record` fills more than half of the used columns.
    pub fn is_dense(&self, record: &Record) -> bool {
        2 * record.count_filled() > self.used_column_count
    }

    /// Whether the record at `index` has a cell in `column` that a later record repeats.
    pub fn is_repeated_below(&self, index: usize, column: usize) -> bool {
        let cell = self.records[index].get_cell(column);
        let mut later_records = self.records[index + 1..].iter();
        !cell.is_empty() && later_records.any(|record| record.get_cell(column) == cell)
    }
}
