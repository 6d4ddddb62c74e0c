//! The table model, and its output formats.

mod html;
mod latex;
pub(super) mod markdown;
mod shape;
mod text;

pub(super) use latex::format_figure_caption;

use compact_str::CompactString;

use super::claims::{Verdict, VerdictCounts};
use crate::text::escape_formula;

/// The prefix of the note on bold type, which plain-text output omits.
pub const BOLD_NOTE: &str = "The best is bold";

/// The maximum number of rows that a page or a terminal shows of one table.
pub const MAX_PREVIEW_ROWS: usize = 1000;

/// A formatted table.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    /// Its caption.
    pub title: String,
    /// Each column's heading levels, outermost first.
    pub header: Vec<Vec<String>>,
    /// The number of leading columns that label the rows.
    pub label_column_count: usize,
    /// The body.
    pub rows: Vec<Vec<Cell>>,
    /// Summary rows below the body.
    pub footer: Vec<Vec<Cell>>,
    /// Notes below the table.
    pub notes: Vec<String>,
    /// The counts of the verdicts on its published values.
    pub verdict_counts: VerdictCounts,
    /// The width available to it in LaTeX, in millimetres; by default that of a one-column page.
    pub print_width: Option<f64>,
    /// The number of rows that [`Self::shrink_to_preview`] removed.
    pub discarded_row_count: usize,
}

/// One cell of a [`Grid`].
#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// The displayed text, without the deviation.
    pub text: CompactString,
    /// The exact value, for CSV and for sorting.
    pub value: Option<f64>,
    /// The deviation over seeds, as displayed text and as an exact value.
    pub deviation: Option<Box<(String, f64)>>,
    /// Whether it is highlighted as the best.
    pub bold: bool,
    /// Whether it is aligned as a number.
    pub numeric: bool,
    /// Whether the results reproduce it, if it is a published value.
    pub verdict: Option<Verdict>,
}

impl Cell {
    /// Creates a text cell.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self {
            text: text.as_ref().into(),
            ..Self::default()
        }
    }

    /// Creates a text cell that is aligned as a number.
    pub fn numeric_text(text: impl AsRef<str>) -> Self {
        Self {
            numeric: true,
            ..Self::text(text)
        }
    }

    /// Creates a cell that displays `value` as `text`.
    pub fn number(value: f64, text: String) -> Self {
        Self {
            value: Some(value),
            ..Self::numeric_text(text)
        }
    }

    /// Creates a cell that displays `value` without rounding.
    pub fn exact(value: f64) -> Self {
        Self::number(value, value.to_string())
    }

    /// Whether it is a placeholder for a missing number.
    fn is_missing(&self) -> bool {
        self.numeric && self.value.is_none() && self.text.parse::<f64>().is_err()
    }

    /// Returns the text followed by the verdict's mark.
    fn format_with_verdict(&self) -> String {
        match self.verdict {
            Some(verdict) => format!("{} {}", self.text, verdict.symbol()),
            None => self.text.to_string(),
        }
    }

    /// Returns the text followed by the deviation or the verdict's mark.
    fn format_with_deviation(&self) -> String {
        match self.deviation.as_deref() {
            Some((deviation, _)) => format!("{} ± {deviation}", self.text),
            None => self.format_with_verdict(),
        }
    }

    /// Returns the name and the value of the CSV field that follows the cell's, if there is one.
    fn get_extra_field(&self) -> Option<(&'static str, String)> {
        let deviation = self.deviation.as_deref();
        (deviation.map(|(_, exact)| ("deviation", exact.to_string()))).or(self
            .verdict
            .map(|verdict| ("verdict", verdict.name().into())))
    }
}

impl Grid {
    /// An empty table with one level of headings.
    pub fn with_header<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Self {
        let build_heading = |name: S| vec![name.as_ref().to_owned()];
        Self {
            header: names.into_iter().map(build_heading).collect(),
            ..Self::default()
        }
    }

    /// Serializes the table with exact values, and deviations and verdicts in separate columns.
    pub fn to_csv(&self) -> anyhow::Result<Vec<u8>> {
        let find_extra_name = |index: usize| {
            let mut cells = self.iter_all_rows().map(|row| &row[index]);
            cells.find_map(|cell| Some(cell.get_extra_field()?.0))
        };
        let extra_names = Vec::from_iter((0..self.header.len()).map(find_extra_name));
        let mut writer = csv::Writer::from_writer(Vec::new());
        let sanitise = |text: &str| escape_formula(text).to_string();
        let header = self.iter_headings().zip(&extra_names);
        writer.write_record(header.flat_map(|(name, extra_name)| {
            let extra = extra_name.map(|suffix| sanitise(&format!("{name} {suffix}")));
            std::iter::once(sanitise(&name)).chain(extra)
        }))?;
        for row in self.iter_all_rows() {
            writer.write_record(row.iter().zip(&extra_names).flat_map(|(cell, extra_name)| {
                let field = (cell.value).map_or_else(|| sanitise(&cell.text), |v| v.to_string());
                let extra = extra_name.map(|_| cell.get_extra_field().unwrap_or_default().1);
                std::iter::once(field).chain(extra)
            }))?;
        }
        Ok(writer.into_inner()?)
    }

    /// Each column's heading on one line.
    pub fn iter_headings(&self) -> impl Iterator<Item = String> {
        self.header.iter().map(|levels| levels.join(", "))
    }

    /// Whether the column at `index` holds numbers.
    pub fn is_numeric(&self, index: usize) -> bool {
        self.iter_all_rows().any(|row| row[index].numeric)
    }

    /// Builds the header rows as `(text, column span)`. Headings with fewer levels align at the
    /// bottom.
    pub fn build_header_rows(&self) -> Vec<Vec<(&str, usize)>> {
        let depth = self.header.iter().map(Vec::len).max().unwrap_or(0);
        let build_row = |level_from_bottom: usize| {
            let get_depth =
                |levels: &'_ Vec<String>| levels.len().saturating_sub(level_from_bottom);
            let is_same_span = |a: &Vec<String>, b: &Vec<String>| {
                level_from_bottom > 0 && a[..get_depth(a)] == b[..get_depth(b)]
            };
            let spans = self.header.chunk_by(is_same_span).map(|span| {
                let text = span[0][..get_depth(&span[0])].last();
                (text.map_or("", String::as_str), span.len())
            });
            spans.collect()
        };
        (0..depth).rev().map(build_row).collect()
    }

    fn iter_all_rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.rows.iter().chain(&self.footer)
    }
}

/// Whether no output format would escape any character of `text`; a fast path for most cells.
fn needs_no_escaping(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b" .,=".contains(&byte))
}

/// Replaces line breaks and other control characters in `text` with spaces.
pub fn to_single_line(text: &str) -> String {
    let is_control =
        |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.replace(is_control, " ")
}
