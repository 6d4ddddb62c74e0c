//! Classifies a table's first row as a header or as data.

use super::sample::Sample;
use crate::data::reader::record::Record;
use crate::data::value::{is_missing_number_marker, parse_numbers};

/// The classification of a first row.
#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    Header,
    /// Only the `header` option can decide.
    Ambiguous,
    /// Data whose numbers are unlike those of the other rows.
    Outlier,
    Data,
}

/// Classifies the record at `index` by comparing it with the records below it.
pub fn classify_row(sample: &Sample, index: usize) -> RowKind {
    match sample.count_words_and_values(&sample.records[index]) {
        (0, 0) => classify_text_row(sample, index),
        (word_count, value_count) if word_count >= value_count => RowKind::Header,
        (word_count, _) => classify_numeric_row(sample, index, word_count > 0),
    }
}

/// The cells of a data row recur in their columns, and those of a header do not.
pub fn classify_text_row(sample: &Sample, index: usize) -> RowKind {
    let filled_count = sample.records[index].count_filled();
    let repeated = (0..sample.width).filter(|&column| sample.is_repeated_below(index, column));
    match repeated.count() {
        count if 4 * count < filled_count => RowKind::Header,
        count if 2 * count > filled_count => RowKind::Data,
        _ => RowKind::Ambiguous,
    }
}

/// Numbers that name columns, such as years or doses, differ from the rows below in their order,
/// format, range or row label. A data row can show one such difference by chance, so two make the
/// row ambiguous, and only a known pattern makes it a header.
fn classify_numeric_row(sample: &Sample, index: usize, has_words: bool) -> RowKind {
    const MAX_COLUMNS: usize = 50;
    /// Among fewer rows, the first is often the only sorted one or the most extreme by chance.
    const MIN_ROWS: usize = 5;
    let records = &sample.records[index..];
    let columns = sample.numeric_columns.iter().take(MAX_COLUMNS);
    let columns = columns.filter_map(|&column| NumericColumn::new(records, column));
    let columns: Vec<NumericColumn> = columns.collect();
    let get_row = |row: usize| columns.iter().map(|column| column.numbers[row]).collect();
    let (first, others): (Vec<f64>, Vec<Vec<f64>>) =
        (get_row(0), (1..records.len()).map(get_row).collect());
    let (width, has_enough_rows) = (columns.len(), others.len() >= MIN_ROWS);
    let fallback = if has_words {
        RowKind::Ambiguous
    } else {
        RowKind::Data
    };
    if width == 0 || others.is_empty() || (width > 1 && first.iter().all(|&x| x == first[0])) {
        return fallback;
    }
    let is_mostly = |predicate: &dyn Fn(&NumericColumn) -> bool| {
        3 * columns.iter().filter(|column| predicate(column)).count() > 2 * width
    };
    let count_others =
        |predicate: fn(&[f64]) -> bool| others.iter().filter(|row| predicate(row)).count();

    let is_sorted = is_monotonic(&first);
    let differs_in_order =
        width >= 3 && is_sorted && has_enough_rows && 2 * count_others(is_monotonic) < others.len();
    let is_only_series = (has_equal_steps(&first) && count_others(has_equal_steps) == 0)
        || (width >= 6 && is_sorted && count_others(is_monotonic) == 0);
    let differs_in_format = width >= 2 && is_mostly(&|column| column.has_fewer_decimals);
    let is_far = others.len() >= 3 && is_mostly(&|column| column.is_first_outside_range(3.0));
    let differs_in_range =
        is_far || (has_enough_rows && is_mostly(&|column| column.is_first_outside_range(0.25)));
    let has_empty_corner = records[0].get_cell(0).is_empty()
        && records[1..]
            .iter()
            .all(|record| !record.get_cell(0).is_empty());
    let has_label = has_words
        || has_empty_corner
        || matches!(
            sample.count_unique_and_shared_levels(&records[0], None),
            (1.., 0)
        );

    let are_integers = columns.iter().all(|column| column.is_first_integer);
    let counts_from = |start: f64| {
        are_integers && width >= 2 && (0..width).all(|index| first[index] == start + index as f64)
    };
    let is_index_sequence = width >= 3
        && (counts_from(0.0) || counts_from(1.0))
        && 2 * count_others(has_equal_steps) < others.len();
    let are_years =
        are_integers && is_sorted && columns.iter().all(NumericColumn::is_first_only_year);
    let is_header = (counts_from(0.0) && (has_words || has_empty_corner || differs_in_format))
        || (is_index_sequence && counts_from(0.0) && width >= 6)
        || (are_years && (width >= 3 || has_words))
        || (has_enough_rows && is_only_series && is_far)
        || (has_enough_rows
            && first.is_sorted_by(|a, b| a < b)
            && differs_in_format
            && is_mostly(&|column| column.is_first_integer)
            && (width >= 4 || has_empty_corner));
    let differences = [
        differs_in_order,
        differs_in_format,
        differs_in_range,
        has_label,
    ];
    let is_ambiguous = differences.into_iter().filter(|&differs| differs).count() >= 2
        || (are_years && (width >= 2 || differs_in_range))
        || (is_index_sequence && width >= 4)
        || (is_only_series && (has_enough_rows || is_far))
        || (has_enough_rows
            && differs_in_format
            && (counts_from(1.0) || (are_integers && width >= 4)))
        || (has_enough_rows && is_far && are_integers && width >= 3);
    if is_header {
        RowKind::Header
    } else if is_ambiguous {
        RowKind::Ambiguous
    } else if !has_words
        && (differs_in_range
            || differs_in_format
            || is_index_sequence
            || (differs_in_order && width >= 4 && 10 * count_others(is_monotonic) < others.len()))
    {
        RowKind::Outlier
    } else {
        fallback
    }
}

fn is_monotonic(numbers: &[f64]) -> bool {
    numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b)
}

fn has_equal_steps(numbers: &[f64]) -> bool {
    let [first, second, _, ..] = numbers else {
        return false;
    };
    let step = second - first;
    let is_step = |[a, b]: &[f64; 2]| (b - a - step).abs() < 1e-6 * step.abs();
    numbers.array_windows().all(is_step)
}

/// Whether fewer than one in five `flags` are true.
fn is_rarely_true(flags: impl Iterator<Item = bool> + Clone) -> bool {
    5 * flags.clone().filter(|&flag| flag).count() < flags.count()
}

/// One column's numbers, starting with the one that may be its name.
struct NumericColumn {
    numbers: Vec<f64>,
    /// Whether the first number is written without a decimal separator.
    is_first_integer: bool,
    /// Whether nearly all other numbers have more than twice as many decimals.
    has_fewer_decimals: bool,
}

impl NumericColumn {
    /// Returns `None` if the first record has no number in `column`.
    fn new(records: &[Record], column: usize) -> Option<Self> {
        let cells = records.iter().map(|record| record.get_cell(column));
        let numbers = parse_numbers(cells.clone());
        let present = cells.filter(|cell| !is_missing_number_marker(cell));
        let mut decimal_counts = present.map(|cell| {
            cell.rsplit_once(['.', ',']).map_or(0, |(_, decimals)| {
                decimals.bytes().take_while(u8::is_ascii_digit).count()
            })
        });
        let first_count = decimal_counts.next()?;
        (!numbers[0].is_nan()).then(|| Self {
            numbers,
            is_first_integer: first_count == 0,
            has_fewer_decimals: is_rarely_true(
                decimal_counts.map(|count| count <= 2 * first_count),
            ),
        })
    }

    /// Whether the first number is more than `margin` times the others' range outside that range.
    fn is_first_outside_range(&self, margin: f64) -> bool {
        let (first, others) = (self.numbers[0], self.numbers[1..].iter().copied());
        let min = others.clone().fold(f64::INFINITY, f64::min);
        let max = others.fold(f64::NEG_INFINITY, f64::max);
        let distance = margin * (max - min);
        distance > 0.0 && (first < min - distance || first > max + distance)
    }

    /// Whether the first number could be a year, while the others rarely could.
    fn is_first_only_year(&self) -> bool {
        let is_year = |number: &f64| (1800.0..=2100.0).contains(number);
        is_year(&self.numbers[0]) && is_rarely_true(self.numbers[1..].iter().map(is_year))
    }
}
