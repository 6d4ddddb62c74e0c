//! Detects columns that are not features: identifiers, free text, labels and cluster assignments.

use super::column_type::ExclusionReason;
use crate::data::reader::Cells;
use crate::data::value::number::trim_cell;
use crate::data::value::split_words;
use crate::data::{Column, Values};

/// The last word of a code column's name.
const CODE_WORDS: [&str; 22] = [
    "id",
    "uid",
    "uuid",
    "guid",
    "pid",
    "eid",
    "identifier",
    "mrn",
    "ssn",
    "isbn",
    "code",
    "zip",
    "zipcode",
    "postcode",
    "phone",
    "seqn",
    "sku",
    "upc",
    "ean",
    "barcode",
    "accession",
    "fips",
];
/// Nouns for the entity that a row describes.
const ENTITY_NOUNS: [&str; 27] = [
    "person",
    "passenger",
    "client",
    "cust",
    "member",
    "emp",
    "product",
    "transaction",
    "ticket",
    "patient",
    "subject",
    "participant",
    "respondent",
    "customer",
    "user",
    "student",
    "employee",
    "account",
    "sample",
    "record",
    "case",
    "order",
    "invoice",
    "serial",
    "row",
    "obs",
    "item",
];
/// Words for a row number.
const COUNTER_WORDS: [&str; 9] = [
    "name", "ref", "no", "nr", "num", "number", "index", "idx", "key",
];

/// What a column's name suggests about its values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameHint {
    /// Nominal codes: `ward_id`, `zip`.
    Code,
    /// Possibly row numbers: `patient`, `invoice_no`.
    Counter,
    /// Measurements, even if they are consecutive: `year`.
    Measure,
    None,
}

impl NameHint {
    pub fn from_name(name: &str) -> Self {
        let words = split_words(name);
        let is_entity = |word: &str| ENTITY_NOUNS.contains(&word);
        match words
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .as_slice()
        {
            ["lines", "of", "code"] => Self::None,
            ["year" | "age" | "time" | "x" | "y"] => Self::Measure,
            ["id", ..] => Self::Code,
            [.., last]
                if CODE_WORDS.contains(last) || last.strip_suffix("id").is_some_and(is_entity) =>
            {
                Self::Code
            }
            [] | ["unnamed", ..] | ["rownames"] | [.., "no" | "nr" | "number"] => Self::Counter,
            [only]
                if COUNTER_WORDS.contains(only)
                    || is_entity(only.strip_suffix("no").unwrap_or(only)) =>
            {
                Self::Counter
            }
            [.., entity, last] if is_entity(entity) && COUNTER_WORDS.contains(last) => {
                Self::Counter
            }
            _ => Self::None,
        }
    }
}

/// Whether every number is an integer or missing.
pub fn are_integers(numbers: &[f64]) -> bool {
    numbers
        .iter()
        .all(|number| number.is_nan() || *number == *number as i64 as f64)
}

/// Whether the integer `numbers` identify their rows.
pub fn are_row_identifiers(
    numbers: &[f64],
    hint: NameHint,
    is_first_column: bool,
    has_header: bool,
) -> bool {
    /// With fewer rows, measurements can be consecutive by chance.
    const MIN_ROWS_FOR_SEQUENCE: usize = 20;
    if hint == NameHint::Measure {
        return false;
    }
    let row_count = numbers.len();
    let is_sequence = numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    if is_sequence
        && (row_count >= MIN_ROWS_FOR_SEQUENCE
            || (row_count >= 5
                && is_first_column
                && has_header
                && numbers[0] <= 1.0
                && numbers[0] >= 0.0))
    {
        return true;
    }
    if hint == NameHint::None && !(is_first_column && row_count >= MIN_ROWS_FOR_SEQUENCE) {
        return false;
    }
    let (sorted, present_count) = sort_distinct(numbers);
    let (Some(min), Some(max)) = (sorted.first(), sorted.last()) else {
        return false;
    };
    let is_shuffled_sequence = sorted.len() == row_count && max - min + 1.0 == row_count as f64;
    let are_long_and_distinct =
        !has_header && *min >= 1e4 && *max >= 1e6 && 10 * sorted.len() >= 9 * present_count;
    match hint {
        NameHint::None => is_shuffled_sequence || are_long_and_distinct,
        _ => present_count > 1 && 10 * sorted.len() >= 9 * present_count,
    }
}

/// Returns the sorted distinct numbers and the count of non-missing numbers.
fn sort_distinct(numbers: &[f64]) -> (Vec<f64>, usize) {
    let present = numbers.iter().copied().filter(|number| !number.is_nan());
    let mut sorted: Vec<f64> = present.collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let present_count = sorted.len();
    sorted.dedup();
    (sorted, present_count)
}

/// Whether a column with an ambiguous name (`NO`, `cell_number`, `TaxCode`) holds measurements:
/// mostly distinct `numbers` that are not increasing, not from a narrow range and not of fixed
/// width.
pub fn is_measurement_with_identifier_name(name: &str, numbers: &[f64]) -> bool {
    /// With fewer rows, measurements can be increasing or of fixed width by chance.
    const MIN_ROWS_FOR_IDENTIFIER: usize = 10;
    let words = split_words(name);
    let Some((last, others)) = words.split_last() else {
        return false;
    };
    let is_code = last == "code";
    let is_identifier_word = |word: &String| {
        CODE_WORDS.contains(&word.as_str()) || ENTITY_NOUNS.contains(&word.as_str())
    };
    if !(is_code || COUNTER_WORDS.contains(&last.as_str())) || others.iter().any(is_identifier_word)
    {
        return false;
    }
    let (sorted, present_count) = sort_distinct(numbers);
    let [min, .., max] = sorted[..] else {
        return false;
    };
    let present = numbers.iter().filter(|number| !number.is_nan());
    let decrease_count = present
        .clone()
        .zip(present.skip(1))
        .filter(|(a, b)| b < a)
        .count();
    let is_increasing =
        present_count >= MIN_ROWS_FOR_IDENTIFIER && 10 * decrease_count <= present_count;
    let is_narrow = max - min < 5.0 * present_count as f64;
    let count_digits = |number: f64| (number as u64).checked_ilog10();
    let is_fixed_width = count_digits(min) == count_digits(max)
        && ((is_code && present_count >= MIN_ROWS_FOR_IDENTIFIER) || min >= 1e5);
    10 * sorted.len() >= 9 * present_count && !(is_increasing || is_narrow || is_fixed_width)
}

/// Whether the first cells include a long integer with a leading zero, such as a postcode.
pub fn has_zero_padded_codes(cells: &Cells) -> bool {
    let is_padded = |cell: &str| {
        cell.len() >= 5 && cell.starts_with('0') && cell.bytes().all(|byte| byte.is_ascii_digit())
    };
    cells.iter().take(100).map(trim_cell).any(is_padded)
}

/// Returns why a categorical column is excluded, if few rows share a category. `names` are all of
/// the `distinct_count` categories or a sample of them, and `present_count` is the number of
/// non-missing cells.
pub fn find_exclusion_reason<'a>(
    names: impl ExactSizeIterator<Item = &'a str>,
    distinct_count: usize,
    present_count: usize,
    hint: NameHint,
) -> Option<ExclusionReason> {
    const MAX_LEVELS: usize = 20;
    // For example a patient number that repeats on each of a few visits.
    if hint == NameHint::Code && distinct_count > MAX_LEVELS && 10 * distinct_count > present_count
    {
        return Some(ExclusionReason::Identifier);
    }
    if 2 * distinct_count <= present_count || distinct_count < 2 {
        return None;
    }
    let min_space_count = 3 * names.len();
    if names.map(|name| name.matches(' ').count()).sum::<usize>() >= min_space_count {
        return Some(ExclusionReason::FreeText);
    }
    let is_unique = distinct_count == present_count
        && (present_count >= 5 || matches!(hint, NameHint::Code | NameHint::Counter));
    (is_unique || distinct_count > MAX_LEVELS || (hint == NameHint::Code && distinct_count > 5))
        .then_some(ExclusionReason::Identifier)
}

/// Whether `column` has a usual name for a label, and categories or small integers.
pub fn could_be_label(column: &Column) -> bool {
    const LABEL_NAMES: [&str; 12] = [
        "cluster",
        "trueclass",
        "classlabel",
        "class",
        "label",
        "labels",
        "target",
        "species",
        "diagnosis",
        "outcome",
        "truelabel",
        "groundtruth",
    ];
    const MAX_CLASS_NUMBER: f64 = 100.0;
    LABEL_NAMES.contains(&split_words(&column.name).concat().as_str())
        && match &column.values {
            Values::Numeric(numbers) => {
                are_integers(numbers)
                    && !numbers.iter().any(|number| number.abs() > MAX_CLASS_NUMBER)
            }
            Values::Categorical(_) | Values::Ordinal(_) => true,
        }
}

/// Whether `reprise cluster` could have appended a column called `name`: `cluster`, or `cluster_2`
/// and so on if `all_names` has `cluster` too.
pub fn is_cluster_column_name(name: &str, all_names: &[String]) -> bool {
    match name.strip_prefix("cluster_") {
        Some(suffix) => {
            suffix.parse::<u32>().is_ok_and(|number| number >= 2)
                && all_names.iter().any(|other| other == "cluster")
        }
        None => name == "cluster",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn name_hints_match_whole_words_only() {
        for name in [
            "id",
            "patientID",
            "Patient Id",
            "ID_visit",
            "userid",
            "zip_code",
        ] {
            assert_eq!(NameHint::from_name(name), NameHint::Code, "{name}");
        }
        for name in ["", "#", "Unnamed: 0", "patient", "Invoice No.", "row_index"] {
            assert_eq!(NameHint::from_name(name), NameHint::Counter, "{name}");
        }
        for name in [
            "acid",
            "paid",
            "width",
            "body mass index",
            "number of rooms",
            "patient age",
        ] {
            assert_eq!(NameHint::from_name(name), NameHint::None, "{name}");
        }
    }
}
