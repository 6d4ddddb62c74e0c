//! Truncates and splits tables to fit a page or a screen.

use std::borrow::Cow;

use super::{Cell, Grid, MAX_PREVIEW_ROWS};

impl Grid {
    /// Returns copies of up to `max_count` rows of the body. Rows with a best score have priority.
    fn select_rows(&self, max_count: usize) -> Vec<Vec<Cell>> {
        let mut selected: Vec<usize> = (0..self.rows.len()).collect();
        selected.sort_by_cached_key(|&index| !self.rows[index].iter().any(|cell| cell.bold));
        selected.truncate(max_count);
        selected.sort_unstable();
        let selected = selected.into_iter();
        selected.map(|index| self.rows[index].clone()).collect()
    }

    /// Frees the rows that no preview shows, once the table's files are written.
    pub fn shrink_to_preview(&mut self) {
        let rows = self.select_rows(MAX_PREVIEW_ROWS);
        self.discarded_row_count += self.rows.len() - rows.len();
        self.rows = rows;
    }

    /// Truncates the body to `rows` rows, and adds a note that refers to `file`.
    pub fn truncate_rows(&self, rows: usize, file: &str) -> Self {
        let mut truncated = Self {
            title: self.title.clone(),
            header: self.header.clone(),
            label_column_count: self.label_column_count,
            rows: self.select_rows(rows),
            footer: self.footer.iter().take(rows).cloned().collect(),
            notes: self.notes.clone(),
            ..Self::default()
        };
        let (shown_count, total_count) = (
            truncated.iter_all_rows().count(),
            self.iter_all_rows().count() + self.discarded_row_count,
        );
        if shown_count < total_count {
            truncated.notes.insert(
                0,
                format!("{shown_count} of {total_count} rows; all are in {file}."),
            );
        }
        truncated
    }

    /// Splits the columns into blocks of about `width` characters, each with the stub columns. A
    /// deviation's characters count as `deviation_scale` each.
    pub(super) fn split_columns(&self, width: usize, deviation_scale: f64) -> Vec<Cow<'_, Self>> {
        let deviations = self.measure_deviation_widths();
        let measure_column = |index: usize| {
            let texts = self
                .iter_all_rows()
                .map(|row| row[index].format_with_verdict().chars().count());
            let deviation = match deviations[index] {
                0 => 0,
                characters => (deviation_scale * (characters + 2) as f64) as usize,
            };
            let heading = self.header[index]
                .last()
                .map_or(0, |text| text.chars().count());
            heading.max(texts.max().unwrap_or(0) + deviation) + 2
        };
        let available_width = width
            .saturating_sub((0..self.label_column_count).map(measure_column).sum())
            .max(width / 3);
        // Columns under one heading stay together, if they fit.
        let columns: Vec<(usize, usize)> = (self.label_column_count..self.header.len())
            .map(|index| (index, measure_column(index)))
            .collect();
        let sum_widths =
            |columns: &[(usize, usize)]| columns.iter().map(|column| column.1).sum::<usize>();
        let heading_groups =
            columns.chunk_by(|a, b| self.header[a.0].first() == self.header[b.0].first());
        let units = heading_groups.flat_map(|heading_group| {
            heading_group.chunks(if sum_widths(heading_group) <= available_width {
                heading_group.len()
            } else {
                1
            })
        });
        let units: Vec<&[(usize, usize)]> = units.collect();
        let pack = |available_width: usize| {
            let (mut blocks, mut used) = (vec![Vec::new()], 0);
            for unit in &units {
                if used > 0 && used + sum_widths(unit) > available_width {
                    blocks.push(Vec::new());
                    used = 0;
                }
                used += sum_widths(unit);
                let last = blocks.len() - 1;
                blocks[last].extend(unit.iter().map(|column| column.0));
            }
            blocks
        };
        // The narrowest packing into the fewest blocks is the most even.
        let min_block_count = pack(available_width).len();
        let mut packings = (sum_widths(&columns) / min_block_count..available_width).map(pack);
        let blocks = packings
            .find(|blocks| blocks.len() == min_block_count)
            .unwrap_or_else(|| pack(available_width));
        if blocks.len() == 1 {
            return vec![Cow::Borrowed(self)];
        }
        let with_stub = |block: Vec<usize>| {
            self.with_columns(
                &(0..self.label_column_count)
                    .chain(block)
                    .collect::<Vec<_>>(),
            )
        };
        blocks.into_iter().map(with_stub).map(Cow::Owned).collect()
    }

    fn with_columns(&self, columns: &[usize]) -> Self {
        let select_cells =
            |row: &Vec<Cell>| columns.iter().map(|&index| row[index].clone()).collect();
        Self {
            header: columns
                .iter()
                .map(|&index| self.header[index].clone())
                .collect(),
            label_column_count: self.label_column_count,
            rows: self.rows.iter().map(select_cells).collect(),
            footer: self.footer.iter().map(select_cells).collect(),
            ..Self::default()
        }
    }

    /// Counts the leading cells of `rows[index]` that repeat the previous row.
    pub(super) fn count_repeated_cells(&self, rows: &[Vec<Cell>], index: usize) -> usize {
        let Some(above) = index.checked_sub(1).map(|above| &rows[above]) else {
            return 0;
        };
        let pairs = above
            .iter()
            .zip(&rows[index])
            .take(self.label_column_count.saturating_sub(1));
        pairs.take_while(|(a, b)| a.text == b.text).count()
    }

    /// Whether `rows[index]` starts or follows a group of rows that share their first cell.
    pub(super) fn starts_group(&self, rows: &[Vec<Cell>], index: usize) -> bool {
        let continues =
            |index: usize| index < rows.len() && self.count_repeated_cells(rows, index) > 0;
        index > 0 && !continues(index) && (continues(index - 1) || continues(index + 1))
    }

    /// Returns the length of each column's longest deviation.
    pub(super) fn measure_deviation_widths(&self) -> Vec<usize> {
        let measure_width = |index: usize| {
            let deviations = self
                .iter_all_rows()
                .filter_map(|row| row[index].deviation.as_deref());
            deviations.map(|(text, _)| text.len()).max().unwrap_or(0)
        };
        (0..self.header.len()).map(measure_width).collect()
    }
}
