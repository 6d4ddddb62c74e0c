//! Detects the delimiter of a text.

use std::borrow::Cow;

use super::tokenizer::{normalize_blanks, read_records};
use crate::data::reader::builder::MAX_HEAD_ROWS;
use crate::data::reader::header::has_only_decimal_commas;
use crate::data::reader::lines::{LineChunk, split_lines};
use crate::data::reader::record::{Record, find_modal_width};
use crate::data::reader::sheet::BLANKS;
use crate::data::value::is_value;
use crate::data::{DataError, Decimal};

/// Parses the value of the `delimiter` option.
pub fn parse_name(name: &str) -> Result<u8, DataError> {
    match name.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        b"space" => Ok(BLANKS),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(DataError::with_key(
            "delimiter",
            format!("the delimiter must be one ASCII character, `tab` or `space`, not `{name}`"),
        )),
    }
}

/// The result of splitting the first lines at one delimiter.
struct Candidate {
    delimiter: u8,
    /// The records that are neither blank nor comments.
    records: Vec<Record>,
    /// The most frequent cell count.
    width: usize,
    /// The number of records with `width` cells, or 0 if `width` is 1.
    match_count: usize,
    /// The number of numbers and dates in the last such record.
    value_count: usize,
}

impl Candidate {
    fn new(head: &str, delimiter: u8) -> Self {
        let head = normalize_blanks(LineChunk::new(head), delimiter).unwrap_or(Cow::Borrowed(head));
        let mut read_record = read_records(&head, delimiter, 1);
        let (mut records, mut record) = (Vec::new(), Record::default());
        while read_record(&mut record).unwrap_or(false) {
            if !record.is_blank() && !record.is_comment() {
                records.push(std::mem::take(&mut record));
            }
        }
        let width = find_modal_width(&records);
        let rows = records.iter().map(|record| &record.cells);
        let matches = rows.filter(|cells| width > 1 && cells.len() == width);
        // `4<TAB>m` is two cells, not a number with a unit.
        let is_single_value = |cell: &&str| !cell.trim().contains('\t') && is_value(cell);
        let last_cells = matches.clone().next_back().into_iter().flatten();
        Self {
            delimiter,
            width,
            match_count: matches.count(),
            value_count: last_cells.filter(is_single_value).count(),
            records,
        }
    }

    /// Splitting at decimal commas gives as many numbers as the true delimiter, so `,` loses a tie.
    fn compute_rank(&self) -> (usize, usize, bool) {
        let preserves_commas = self.value_count > 0 && self.delimiter != b',';
        (self.match_count, self.value_count, preserves_commas)
    }
}

/// Whether each line could be one number, under a header such as `weight, kg`.
fn is_single_decimal_column(head: &str) -> bool {
    let mut lines = split_lines(head).peekable();
    lines.next_if(|name| name.contains(", "));
    lines.all(has_only_decimal_commas)
}

/// Returns the delimiter that gives most lines one width and, on a tie, the most numbers.
pub fn detect(text: &str, decimal: Option<Decimal>) -> u8 {
    const TARGET_BYTES: usize = 200_000;
    let is_comment = |line: &&str| line.starts_with("# ") || line.starts_with("##");
    let text = &text[split_lines(text).take_while(is_comment).map(str::len).sum()..];
    let mut length = 0;
    for (index, line) in split_lines(text).take(MAX_HEAD_ROWS).enumerate() {
        length += line.len();
        if length > TARGET_BYTES && index > 0 {
            break;
        }
    }
    let head = &text[..length];
    let is_comma_decimal = decimal == Some(Decimal::Comma) && is_single_decimal_column(head);
    let best = (*b"|,;\t")
        .into_iter()
        .filter(|&byte| head.as_bytes().contains(&byte) && !(byte == b',' && is_comma_decimal))
        .map(|delimiter| Candidate::new(head, delimiter))
        .filter(|candidate| candidate.match_count > 0)
        .max_by_key(Candidate::compute_rank);
    // Blanks also occur within cells, so they need stronger evidence.
    let blanks = Candidate::new(head, BLANKS);
    let Some(best) = best else {
        let is_table = blanks.value_count > 0 || blanks.match_count == blanks.records.len();
        let is_single_column = head.trim_end().lines().next_back().is_some_and(is_value)
            && blanks.value_count < blanks.width;
        // Tabs occur in few lines or none, so splitting at them keeps a single column intact.
        let has_columns = blanks.match_count > 0 && is_table && !is_single_column;
        return if has_columns { BLANKS } else { b'\t' };
    };
    let mut words = blanks.records.iter().flat_map(|record| &record.cells);
    let prefers_blanks = match best.delimiter {
        b',' => words.all(has_only_decimal_commas),
        b'\t' => blanks.value_count * best.width > best.value_count * blanks.width,
        _ => false,
    };
    match prefers_blanks && blanks.match_count >= best.match_count {
        true => BLANKS,
        false => best.delimiter,
    }
}
