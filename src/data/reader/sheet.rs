//! A table of text cells, before type inference.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rayon::prelude::*;

use crate::data::value::date_format::DateFormat;
use crate::data::{DataError, limits};
use crate::progress::check_cancellation;

/// The delimiter that stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// Rows of text cells under a header.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// The format of the source file.
    pub format: Format,
    /// The columns' names as written, if the file has any.
    pub header: Option<Vec<String>>,
    /// The cells, column by column.
    pub columns: Vec<Cells>,
    /// Each column's type, if the file declares one.
    pub declared: Vec<Option<DeclaredType>>,
    /// The line of the file on which each row starts, counted from 1.
    pub lines: Vec<u32>,
    /// The lines that hold only delimiters. They are not rows, but `cluster` prints them.
    pub empty_lines: Vec<u32>,
    /// Workbook cells such as `1.234` that are stored as text, so `.` may separate thousands.
    pub text_numbers: HashSet<String>,
    /// Messages for the user about what was excluded or assumed.
    pub notes: Vec<String>,
}

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Text whose cells this byte separates; a space stands for any run of blanks.
    Delimited(u8),
    /// Weka's format.
    Arff,
    /// An xlsx workbook.
    Workbook,
}

/// A column's type, where it need not be inferred.
#[derive(Clone, Debug, PartialEq)]
pub enum DeclaredType {
    /// Numbers or dates.
    Numeric,
    /// Dates or times in this format.
    Date(DateFormat),
    /// Categories, with the file's own list of them if it has one.
    Categorical(Vec<String>),
    /// Ordered categories, from lowest to highest if they are listed.
    Ordinal(Vec<String>),
    /// Excluded from the features.
    Ignored,
}

/// One column's cells, stored in a single string.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    text: String,
    ends: Vec<u32>,
}

impl Cells {
    /// The cell in `row`.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..self.ends[row] as usize]
    }

    /// Iterates over the cells in row order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter_ranges().map(|range| &self.text[range])
    }

    /// Iterates over the byte range of each cell in [`Self::as_str`].
    pub fn iter_ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        let (mut start, ends) = (0, self.ends.iter().map(|&end| end as usize));
        ends.map(move |end| std::mem::replace(&mut start, end)..end)
    }

    /// The concatenation of all cells, for fast substring search.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    #[inline]
    pub(crate) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        // The limit on bytes keeps this within `u32`.
        self.ends.push(self.text.len() as u32);
    }

    fn append(&mut self, other: &Self) {
        let offset = self.text.len() as u32;
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        self.text.push_str(&other.text);
    }
}

impl<'a> FromIterator<&'a str> for Cells {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut column = Self::default();
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }
}

impl Sheet {
    pub(super) fn new(format: Format, header: Option<Vec<String>>, width: usize) -> Self {
        Self {
            format,
            header,
            columns: vec![Cells::default(); width],
            declared: vec![None; width],
            lines: Vec::new(),
            empty_lines: Vec::new(),
            text_numbers: HashSet::new(),
            notes: Vec::new(),
        }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.lines.len()
    }

    /// One row's cells.
    pub fn iter_row(&self, row: usize) -> impl Iterator<Item = &str> {
        self.columns.iter().map(move |column| column.get(row))
    }

    /// Formats the position of `row` in the file: "line 7", or "row 7" in a workbook.
    pub fn describe_row(&self, row: usize) -> String {
        self.format.describe_line(self.lines[row] as usize)
    }

    /// A unique name for each column: its header cell, or `x1`, `x2`, … where there is none.
    pub fn list_names(&self) -> Vec<String> {
        let get_header_cell = |index: usize| {
            self.header
                .as_ref()
                .map_or("", |header| header[index].trim())
        };
        // A generated name must not collide with the header cell of a later column.
        let reserved: HashSet<&str> = (0..self.columns.len()).map(get_header_cell).collect();
        let mut assigned = HashSet::new();
        let mut suffixes: HashMap<String, usize> = HashMap::new();
        let assign_name = |index: usize| {
            let stem = match get_header_cell(index) {
                "" => format!("x{}", index + 1),
                name => name.to_owned(),
            };
            let mut name = stem.clone();
            while (name != get_header_cell(index) && reserved.contains(name.as_str()))
                || !assigned.insert(name.clone())
            {
                let suffix = suffixes.entry(stem.clone()).or_insert(1);
                *suffix += 1;
                name = format!("{stem}_{suffix}");
            }
            name
        };
        (0..self.columns.len()).map(assign_name).collect()
    }

    /// Adds a row. Cells past the last column are dropped, and absent ones are empty.
    pub(super) fn push<'a>(
        &mut self,
        line: usize,
        cells: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), DataError> {
        if self.row_count().is_multiple_of(1024) {
            check_cancellation();
        }
        limits::check_shape(self.row_count() + 1, self.columns.len())?;
        let mut cells = cells.into_iter();
        for column in &mut self.columns {
            column.push(cells.next().unwrap_or(""));
        }
        self.lines.push(line as u32);
        Ok(())
    }

    /// Adds the rows of sheets that have the same columns.
    pub(super) fn append(&mut self, parts: &[Self]) -> Result<(), DataError> {
        let added_count: usize = parts.iter().map(Self::row_count).sum();
        limits::check_shape(self.row_count() + added_count, self.columns.len())?;
        let append_parts = |(index, column): (usize, &mut Cells)| {
            column.ends.reserve(added_count);
            parts
                .iter()
                .for_each(|part| column.append(&part.columns[index]));
        };
        self.columns
            .par_iter_mut()
            .enumerate()
            .for_each(append_parts);
        for part in parts {
            self.lines.extend(&part.lines);
            self.empty_lines.extend(&part.empty_lines);
        }
        Ok(())
    }

    /// Removes the rows at the sorted `indices`.
    pub(super) fn remove_rows(&mut self, indices: &[usize]) {
        let Some(&first) = indices.first() else {
            return;
        };
        let retained = (first..self.row_count()).filter(|row| indices.binary_search(row).is_err());
        let retained: Vec<usize> = retained.collect();
        let lines: Vec<u32> = retained.iter().map(|&row| self.lines[row]).collect();
        self.lines.splice(first.., lines);
        self.columns.par_iter_mut().for_each(|column| {
            let tail: Cells = retained.iter().map(|&row| column.get(row)).collect();
            column.ends.truncate(first);
            column
                .text
                .truncate(column.ends.last().map_or(0, |&end| end as usize));
            column.append(&tail);
        });
    }

    /// Removes the columns whose `mask` entry is false.
    pub(super) fn retain_columns(&mut self, mask: &[bool]) {
        fn retain_masked<T>(items: &mut Vec<T>, mask: &[bool]) {
            let mut flags = mask.iter();
            items.retain(|_| flags.next() == Some(&true));
        }
        retain_masked(&mut self.columns, mask);
        retain_masked(&mut self.declared, mask);
        if let Some(header) = &mut self.header {
            retain_masked(header, mask);
        }
    }
}

impl Format {
    /// Formats `line` for a message: "line 7", or "row 7" in a workbook.
    pub(super) fn describe_line(self, line: usize) -> String {
        match self {
            Self::Workbook => format!("row {line}"),
            _ => format!("line {line}"),
        }
    }
}
