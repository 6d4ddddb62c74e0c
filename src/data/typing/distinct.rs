//! Dictionary-encodes a column, so that each distinct value is parsed once.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::data::reader::Cells;
use crate::data::value::number::trim_cell;

/// One distinct trimmed value of a column.
pub struct DistinctValue<'a> {
    pub text: &'a str,
    pub count: usize,
    pub first_row: usize,
}

/// The distinct values of a column, in order of first occurrence.
pub struct DistinctValues<'a> {
    pub values: Vec<DistinctValue<'a>>,
    /// Each row's index into `values`.
    codes: Vec<u32>,
}

impl<'a> DistinctValues<'a> {
    pub fn new(cells: &'a Cells) -> Self {
        let mut code_by_text: HashMap<&str, u32> = HashMap::default();
        let mut values: Vec<DistinctValue> = Vec::new();
        let encode_cell = |(first_row, cell)| {
            let text = trim_cell(cell);
            let code = code_by_text.get(text).copied().unwrap_or_else(|| {
                code_by_text.insert(text, values.len() as u32);
                values.push(DistinctValue {
                    text,
                    count: 0,
                    first_row,
                });
                values.len() as u32 - 1
            });
            values[code as usize].count += 1;
            code
        };
        let codes = cells.iter().enumerate().map(encode_cell).collect();
        Self { values, codes }
    }

    /// Expands `per_value`, which has one entry per distinct value, to one entry per row.
    pub fn expand_to_rows<T: Copy>(&self, per_value: &[T]) -> Vec<T> {
        let codes = self.codes.iter();
        codes.map(|&code| per_value[code as usize]).collect()
    }
}

/// Returns a close lower bound on the number of distinct `texts`, from a bitmap of their hashes.
pub fn estimate_distinct_count<'a>(texts: impl ExactSizeIterator<Item = &'a str>) -> usize {
    let mut bitmap = vec![0_u64; (texts.len() / 8).next_power_of_two()];
    let mask = bitmap.len() - 1;
    for text in texts {
        let hash = FixedState::default().hash_one(text);
        bitmap[hash as usize & mask] |= 1 << (hash >> 58);
    }
    bitmap.iter().map(|word| word.count_ones() as usize).sum()
}
