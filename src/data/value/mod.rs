//! Parsers for the text of a single cell, shared by the reader and type inference.

pub mod date;
pub mod date_format;
pub mod duration;
pub mod number;
pub mod short_decimal;
pub mod vector;

pub use date::format_date;
pub use duration::format_duration;
pub use number::{is_missing_number_marker, is_number, parse_number, parse_numbers};

use super::DateOrder;

/// Whether a cell is a number, a date or a duration in any notation.
pub fn is_value(cell: &str) -> bool {
    let cell = number::trim_cell(cell);
    is_number(cell)
        || duration::parse_days(cell, duration::TwoFieldFormat::HoursMinutes).is_some()
        || [DateOrder::DayFirst, DateOrder::MonthFirst]
            .iter()
            .any(|&order| date::parse_days(cell, order).is_some())
}

/// Splits `name` into lower-case words, at punctuation and at camel-case boundaries.
pub fn split_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lowercase = false;
    for character in name.chars() {
        if !character.is_alphanumeric() || (follows_lowercase && character.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.extend(character.to_lowercase());
        }
        follows_lowercase = character.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}
