//! Writes the input rows as CSV, each with its clusters.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use rayon::prelude::*;

use crate::data::parquet::StoredType;
use crate::data::reader::Format;
use crate::data::{RawTable, Table};
use crate::text;

/// The rows of a table file with their cluster labels.
pub struct LabelledRows<'a> {
    pub raw: &'a RawTable,
    /// The features, which are the whole content of a NumPy array.
    pub table: &'a Table,
    /// The name and the labels of each column to append.
    pub label_columns: &'a [(String, Vec<Option<u32>>)],
}

/// Returns `stem`, or the first of `stem_2`, `stem_3`, … that is not among `names`.
pub fn choose_column_name(stem: &str, names: &[impl AsRef<str>]) -> String {
    let is_free = |name: &String| names.iter().all(|it| it.as_ref().trim() != name);
    std::iter::once(stem.to_owned())
        .chain((2..).map(|number| format!("{stem}_{number}")))
        .find(is_free)
        .expect("the candidates are infinite")
}

impl LabelledRows<'_> {
    /// Returns the whole CSV text.
    pub fn encode_csv(&self) -> anyhow::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.write_csv(|block| {
            content.extend(block);
            Ok(())
        })?;
        Ok(content)
    }

    /// Passes the CSV text to `write_block`, in order and in blocks.
    pub fn write_csv(
        &self,
        mut write_block: impl FnMut(Vec<u8>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        const CELLS_PER_BLOCK: usize = 50_000;
        let mut names = match self.raw {
            RawTable::Sheet(sheet) => sheet.header.clone().unwrap_or_else(|| sheet.list_names()),
            RawTable::Parquet(table) => table.list_names(),
            RawTable::Array => self
                .table
                .columns()
                .iter()
                .map(|it| it.name.clone())
                .collect(),
        };
        for (name, _) in self.label_columns {
            names.push(choose_column_name(name, &names));
        }
        let mut header = csv::Writer::from_writer(Vec::new());
        header.write_record(names.iter().map(|it| self.escape_formula(it).into_owned()))?;
        write_block(header.into_inner()?)?;

        let row_count = self.table.rows();
        let block_len = (CELLS_PER_BLOCK / names.len().max(self.table.columns().len())).max(16);
        let starts: Vec<usize> = (0..row_count).step_by(block_len).collect();
        for starts in starts.chunks(8 * rayon::current_num_threads()) {
            let format_block =
                |&start: &usize| self.format_rows(start..row_count.min(start + block_len));
            for block in starts.par_iter().map(format_block).collect::<Vec<_>>() {
                write_block(block?)?;
            }
        }
        Ok(())
    }

    fn format_rows(&self, rows: Range<usize>) -> anyhow::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let (mut record, mut field) = (csv::ByteRecord::new(), String::new());
        for row in rows {
            if row == 0 {
                self.write_empty_rows(&mut writer, 0)?;
            }
            record.clear();
            match self.raw {
                RawTable::Sheet(sheet) => sheet
                    .iter_row(row)
                    .for_each(|cell| record.push_field(self.escape_formula(cell).as_bytes())),
                RawTable::Parquet(table) => {
                    for column in table.columns() {
                        field.clear();
                        column.format_cell(row, &mut field);
                        match column.stored_type {
                            StoredType::Text | StoredType::Categorical(_) => {
                                record.push_field(self.escape_formula(&field).as_bytes());
                            }
                            _ => record.push_field(field.as_bytes()),
                        }
                    }
                }
                RawTable::Array => {
                    for column in self.table.columns() {
                        let cell = column.values.format_value(row);
                        record.push_field(self.escape_formula(&cell).as_bytes());
                    }
                }
            }
            for (_, labels) in self.label_columns {
                field.clear();
                if let Some(label) = labels[row] {
                    write!(field, "{label}")?;
                }
                record.push_field(field.as_bytes());
            }
            writer.write_byte_record(&record)?;
            self.write_empty_rows(&mut writer, row + 1)?;
        }
        Ok(writer.into_inner()?)
    }

    /// Writes the input's delimiter-only lines directly above `row`, to keep the output aligned.
    fn write_empty_rows(&self, writer: &mut csv::Writer<Vec<u8>>, row: usize) -> csv::Result<()> {
        let RawTable::Sheet(sheet) = self.raw else {
            return Ok(());
        };
        let count_above = |row: usize| {
            let line = sheet.lines.get(row).copied().unwrap_or(u32::MAX);
            sheet.empty_lines.partition_point(|&empty| empty < line)
        };
        for _ in row.checked_sub(1).map_or(0, count_above)..count_above(row) {
            writer.write_record(std::iter::repeat_n(
                "",
                sheet.columns.len() + self.label_columns.len(),
            ))?;
        }
        Ok(())
    }

    /// Escapes text that a spreadsheet would run as a formula. Cells of delimited text are
    /// returned unchanged, since that input was already such a file.
    fn escape_formula<'c>(&self, cell: &'c str) -> Cow<'c, str> {
        let is_delimited = matches!(self.raw, RawTable::Sheet(sheet) if matches!(sheet.format, Format::Delimited(_)));
        let is_negative_number = || {
            let mut rest = cell.bytes().skip(1);
            cell.starts_with('-') && rest.all(|byte| b"0123456789., ".contains(&byte))
        };
        match is_delimited || cell.starts_with(char::is_alphanumeric) || is_negative_number() {
            true => Cow::Borrowed(cell),
            false => text::escape_formula(cell),
        }
    }
}
