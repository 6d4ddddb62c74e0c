//! Tables for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::{BOLD_NOTE, Cell, Grid, to_single_line};

/// A table wider than this many characters is split into blocks.
const MAX_WIDTH: usize = 140;

impl Grid {
    /// Formats the caption, the table and the notes as plain text.
    pub fn to_text(&self) -> String {
        let blocks: Vec<String> = self
            .split_columns(MAX_WIDTH, 1.0)
            .iter()
            .map(|block| block.format_block())
            .collect();
        let parts = [to_single_line(&self.title), blocks.join("\n\n")].into_iter();
        let without_bold = |note: &String| {
            let rest = note
                .split_once(BOLD_NOTE)
                .map_or(&note[..], |(rest, _)| rest);
            to_single_line(rest.trim_end())
        };
        let parts = parts.chain(self.notes.iter().map(without_bold));
        parts
            .filter(|part| !part.is_empty())
            .map(|part| part + "\n")
            .collect()
    }

    fn format_block(&self) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        for row in self.build_header_rows() {
            let expand_span = |(text, span)| {
                std::iter::once(to_single_line(text))
                    .chain(std::iter::repeat_n(String::new(), span - 1))
            };
            table.add_row(row.into_iter().flat_map(expand_span));
        }
        let widths = self.measure_deviation_widths();
        for rows in [&self.rows, &self.footer] {
            for (index, row) in rows.iter().enumerate() {
                let repeated = self.count_repeated_cells(rows, index);
                let format_cell = |(column, cell): (usize, &Cell)| match widths[column] {
                    _ if column < repeated => String::new(),
                    0 => to_single_line(&cell.format_with_verdict()),
                    width => {
                        let deviation = cell
                            .deviation
                            .as_deref()
                            .map(|(text, _)| format!(" ±{text}"));
                        let (width, deviation) = (width + 2, deviation.unwrap_or_default());
                        format!("{}{deviation:width$}", to_single_line(&cell.text))
                    }
                };
                table.add_row(row.iter().enumerate().map(format_cell));
            }
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.is_numeric(index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}
