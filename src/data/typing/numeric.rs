//! Parses a column as numbers, dates or durations, and counts the cells that fail.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::column_type::ColumnType;
use super::distinct::{DistinctValue, DistinctValues};
use super::identifier::NameHint;
use super::notation::Notation;
use super::source::ColumnContext;
use crate::data::message::{format_excerpt, format_list_option, format_option};
use crate::data::parquet::StoredType;
use crate::data::reader::{DeclaredType, Format};
use crate::data::value::number::{self, Bound, Quantity, trim_cell};
use crate::data::value::{date, duration, short_decimal};
use crate::data::{DataError, DateOrder, Decimal};
use crate::text;

/// A column parsed as numbers, with NaN for missing cells and parse failures.
pub struct ParsedNumbers {
    pub values: Vec<f64>,
    /// `Numeric`, `Date` or `Duration`.
    pub column_type: ColumnType,
    pub failures: ParseFailures,
    pub notes: Vec<String>,
}

/// Counts of the non-missing cells of a column that failed to parse, and of those that parsed.
#[derive(Default)]
pub struct ParseFailures {
    pub first_row: Option<usize>,
    pub count: usize,
    pub distinct_count: usize,
    pub parsed_count: usize,
    pub parsed_distinct_count: usize,
}

/// Fast path for a numeric Parquet column, and for text that is all plain numbers or all ISO
/// dates. Returns `None` for any other column.
pub fn read_plain_numbers(context: &ColumnContext) -> Result<Option<ParsedNumbers>, DataError> {
    let stored_type = context.as_parquet().map(|column| &column.stored_type);
    let column_type = match stored_type {
        Some(StoredType::Number | StoredType::Boolean) => Some(ColumnType::Numeric),
        Some(StoredType::Date | StoredType::TimeOfDay) => Some(ColumnType::Date),
        Some(StoredType::Duration) => Some(ColumnType::Duration),
        _ => None,
    };
    let parsed = match context.as_parquet().zip(column_type) {
        Some((column, column_type)) => Some((column.read_numbers()?, column_type)),
        None => parse_plain_decimals(context)
            .map(|values| (values, ColumnType::Numeric))
            .or_else(|| {
                Some((
                    parse_all(context, |_, _| None, date::parse_iso_days)?,
                    ColumnType::Date,
                ))
            }),
    };
    Ok(parsed.map(|(values, column_type)| ParsedNumbers {
        values,
        column_type,
        failures: ParseFailures::default(),
        notes: Vec::new(),
    }))
}

/// Parses the column in the date format that the file declares. Returns `None` if there is no such
/// format, or if no cell matches it.
pub fn parse_declared_dates(context: &ColumnContext) -> Option<ParsedNumbers> {
    let Some(DeclaredType::Date(format)) = context.declared else {
        return None;
    };
    let distinct = DistinctValues::new(context.cells());
    let parser = ColumnParser::new(context, &distinct);
    let parsed = parser.parse_values(|text| {
        format
            .parse_days(text)
            .or_else(|| date::parse_iso_days(text))
    });
    let per_value: Vec<f64> = parsed.iter().map(|days| days.unwrap_or(f64::NAN)).collect();
    (parser.count_parsed(&parsed) > 0).then(|| ParsedNumbers {
        values: distinct.expand_to_rows(&per_value),
        column_type: ColumnType::Date,
        failures: parser.count_failures(&parsed),
        notes: Vec::new(),
    })
}

/// Applies `parse` to every cell. Returns `None` at the first failure on a non-missing cell.
///
/// `parse_prefix` is tried first, with the column's bytes from the cell on and the cell's length.
fn parse_all(
    context: &ColumnContext,
    parse_prefix: impl Fn(&[u8], usize) -> Option<f64>,
    parse: impl Fn(&str) -> Option<f64>,
) -> Option<Vec<f64>> {
    let (cells, mut values) = (
        context.cells(),
        Vec::with_capacity(context.source.row_count()),
    );
    let text = cells.as_str();
    for range in cells.iter_ranges() {
        let value = parse_prefix(&text.as_bytes()[range.start..], range.len()).or_else(|| {
            let cell = &text[range];
            let is_missing = || cell.is_empty() || context.is_missing_number(trim_cell(cell));
            parse(cell).or_else(|| is_missing().then_some(f64::NAN))
        });
        values.push(value?);
    }
    Some(values)
}

fn parse_plain_decimals(context: &ColumnContext) -> Option<Vec<f64>> {
    let Notation::Known(decimal) = context.notation else {
        return None;
    };
    if decimal == Decimal::Comma && context.cells().as_str().contains('.') {
        return None;
    }
    let separator = match decimal {
        Decimal::Point => b'.',
        Decimal::Comma => b',',
    };
    let parse_word = |source: &[u8], length| short_decimal::parse_word(source, length, separator);
    parse_all(context, parse_word, |cell| {
        let cell = trim_cell(cell);
        number::parse_short_decimal(cell, separator).or_else(|| match decimal {
            Decimal::Point => cell.parse().ok(),
            Decimal::Comma => cell.replace(',', ".").parse().ok(),
        })
    })
}

/// Parses the column as numbers in any format, or as dates or durations if more cells parse so.
///
/// Censored values such as `<0.5` are imputed if the other numbers are continuous, or if
/// `is_numeric` accepts the column with them counted as failures. Otherwise they are left as
/// failures, since `0`, `1`, `>1` are categories.
pub fn parse_numbers(
    context: &ColumnContext,
    distinct: &DistinctValues,
    is_numeric: fn(&ParseFailures) -> bool,
) -> Result<ParsedNumbers, DataError> {
    const MAX_DISCRETE_VALUES: usize = 10;
    let parser = ColumnParser::new(context, distinct);
    let (mut parsed, unit) = parser.parse_quantities();
    let mut column_type = ColumnType::Numeric;
    let present_count = parser.count_cells(|_| true);
    if 2 * parser.count_parsed(&parsed) < present_count {
        let dates = parser.parse_dates()?;
        if parser.count_parsed(&dates) > parser.count_parsed(&parsed) {
            (parsed, column_type) = (dates, ColumnType::Date);
        }
    }
    if parser.count_parsed(&parsed) < present_count {
        let durations = parser.parse_durations();
        let duration_count = parser.count_parsed(&durations);
        // Ranges and ratios also have colons, and some of them parse as durations.
        if duration_count > parser.count_parsed(&parsed) && 10 * duration_count >= 9 * present_count
        {
            (parsed, column_type) = (durations, ColumnType::Duration);
        }
    }
    let (mut failures, mut notes) = (parser.count_failures(&parsed), Vec::new());
    if column_type == ColumnType::Numeric && failures.count > 0 {
        let is_continuous = failures.parsed_distinct_count > MAX_DISCRETE_VALUES
            || parsed.iter().flatten().any(|value| value.fract() != 0.0);
        if is_continuous || is_numeric(&failures) {
            notes = parser.impute_censored(&mut parsed, &unit);
            failures = parser.count_failures(&parsed);
        }
    }
    if let Notation::Ambiguous(row) = context.notation
        && column_type == ColumnType::Numeric
        && failures.parsed_count > failures.count
    {
        return Err(DataError::with_key(
            "decimal",
            format!(
                "{}: the separator in `{}` could mark decimals or thousands; give the decimal separator with {}, or with `comma` instead",
                context.format_position(row),
                format_excerpt(context.cells().get(row)),
                format_option("decimal", "point")
            ),
        ));
    }
    let per_value: Vec<f64> = parsed.iter().map(|it| it.unwrap_or(f64::NAN)).collect();
    Ok(ParsedNumbers {
        values: distinct.expand_to_rows(&per_value),
        column_type,
        failures,
        notes,
    })
}

/// Returns the value of a censored cell: half the `limit` if it is below a positive one, and
/// otherwise the `limit`.
pub fn impute_from_limit(bound: Bound, limit: f64) -> f64 {
    match bound {
        Bound::Below if limit > 0.0 => limit / 2.0,
        _ => limit,
    }
}

/// Parses the distinct values of a column. Each result has one entry per distinct value.
struct ColumnParser<'a> {
    context: &'a ColumnContext<'a>,
    distinct: &'a DistinctValues<'a>,
    is_present: Vec<bool>,
}

impl<'a> ColumnParser<'a> {
    fn new(context: &'a ColumnContext, distinct: &'a DistinctValues) -> Self {
        let values = distinct.values.iter();
        let is_present = values
            .map(|value| !context.is_missing_number(value.text))
            .collect();
        Self {
            context,
            distinct,
            is_present,
        }
    }

    /// Iterates over the non-missing distinct values and their indices.
    fn iter_present(&self) -> impl Iterator<Item = (usize, &DistinctValue<'_>)> {
        let values = self.distinct.values.iter().enumerate();
        values.filter(|(index, _)| self.is_present[*index])
    }

    fn count_cells(&self, filter: impl Fn(usize) -> bool) -> usize {
        let values = self.iter_present().filter(|(index, _)| filter(*index));
        values.map(|(_, value)| value.count).sum()
    }

    fn count_parsed(&self, parsed: &[Option<f64>]) -> usize {
        self.count_cells(|index| parsed[index].is_some())
    }

    fn count_failures(&self, parsed: &[Option<f64>]) -> ParseFailures {
        let mut failures = ParseFailures::default();
        for (index, value) in self.iter_present() {
            if parsed[index].is_some() {
                failures.parsed_count += value.count;
                failures.parsed_distinct_count += 1;
            } else {
                failures.first_row.get_or_insert(value.first_row);
                failures.count += value.count;
                failures.distinct_count += 1;
            }
        }
        failures
    }

    /// Applies `parse` to each value, unless the first `MAX_PARSE_FAILURES` values all fail.
    fn parse_values<T: Send>(&self, parse: impl Fn(&str) -> Option<T> + Sync) -> Vec<Option<T>> {
        const MAX_PARSE_FAILURES: usize = 1000;
        let mut first_values = self.iter_present().take(MAX_PARSE_FAILURES);
        let has_success = first_values.any(|(_, value)| parse(value.text).is_some());
        let values = self.distinct.values.par_iter().zip(&self.is_present);
        values
            .with_min_len(MAX_PARSE_FAILURES)
            .map(|(value, &is_present)| (is_present && has_success).then(|| parse(value.text))?)
            .collect()
    }

    /// Returns the numbers that have the column's most frequent unit, and that unit.
    fn parse_quantities(&self) -> (Vec<Option<f64>>, String) {
        let sheet = self.context.source.as_sheet();
        let workbook = sheet.filter(|sheet| sheet.format == Format::Workbook);
        let quantities = self.parse_values(|text| {
            let is_numeric_cell = workbook.is_some_and(|workbook| {
                text.parse::<f64>().is_ok() && !workbook.text_numbers.contains(text)
            });
            match is_numeric_cell {
                true => number::parse_quantity(text, Decimal::Point),
                false => number::parse_quantity(text, self.context.decimal()),
            }
        });
        let mut unit_counts = BTreeMap::new();
        for (quantity, value) in quantities.iter().zip(&self.distinct.values) {
            if let Some(quantity) = quantity {
                *unit_counts.entry(quantity.unit.as_str()).or_insert(0) += value.count;
            }
        }
        let most_frequent = unit_counts.iter().rev().max_by_key(|(_, count)| **count);
        let unit = most_frequent.map_or("", |(unit, _)| unit);
        let to_value = |quantity: &Option<Quantity>| quantity.as_ref()?.get_value_in(unit);
        (quantities.iter().map(to_value).collect(), unit.to_owned())
    }

    /// Fills in the censored values of `parsed`, and returns a note for each direction.
    fn impute_censored(&self, parsed: &mut [Option<f64>], unit: &str) -> Vec<String> {
        let positive_values = parsed.iter().flatten().filter(|&&value| value > 0.0);
        let min_positive = positive_values.copied().reduce(f64::min);
        // The cell count and the first example, for each direction.
        let mut summaries = BTreeMap::new();
        for (index, value) in self.iter_present() {
            let Some((bound, limit)) = number::split_bound(value.text) else {
                continue;
            };
            let limit = match number::parse_quantity(limit, self.context.decimal()) {
                Some(quantity) => quantity.get_value_in(unit),
                // `<LOD` and `<LOQ` name a limit that is at most the smallest measurement.
                None => min_positive.filter(|_| {
                    bound == Bound::Below && limit.bytes().all(|byte| byte.is_ascii_alphabetic())
                }),
            };
            parsed[index] = limit.map(|limit| impute_from_limit(bound, limit));
            if let Some(imputed) = parsed[index] {
                summaries.entry(bound).or_insert((0, value, imputed)).0 += value.count;
            }
        }
        let format_note = |(bound, (count, example, imputed)): (_, (_, &DistinctValue, f64))| {
            format!(
                "{}: read `{}` as {imputed} ({} {} a detection limit); to treat it as missing, pass {}",
                self.context.format_position(example.first_row),
                format_excerpt(example.text),
                text::format_count(count, "value"),
                if bound == Bound::Below {
                    "below"
                } else {
                    "above"
                },
                format_list_option("missing", example.text)
            )
        };
        summaries.into_iter().map(format_note).collect()
    }

    fn parse_durations(&self) -> Vec<Option<f64>> {
        let texts = self.iter_present().map(|(_, value)| value.text);
        let format = duration::TwoFieldFormat::detect(texts);
        self.parse_values(|text| duration::parse_days(text, format))
    }

    fn parse_dates(&self) -> Result<Vec<Option<f64>>, DataError> {
        let parse_in_order = |order| self.parse_values(|text| date::parse_days(text, order));
        let is_year_first = |text: &str| text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        let requested_order = self.context.request.dates;
        if requested_order.is_some() || self.iter_present().all(|(_, it)| is_year_first(it.text)) {
            return Ok(parse_in_order(
                requested_order.unwrap_or(DateOrder::DayFirst),
            ));
        }
        let day_first = parse_in_order(DateOrder::DayFirst);
        let month_first = parse_in_order(DateOrder::MonthFirst);
        let day_first_count = self.count_parsed(&day_first);
        let month_first_count = self.count_parsed(&month_first);
        let first_difference = self
            .iter_present()
            .find(|&(index, _)| day_first[index] != month_first[index]);
        match first_difference {
            Some((_, value))
                if day_first_count == month_first_count
                    && 2 * day_first_count > self.count_cells(|_| true) =>
            {
                Err(DataError::with_key(
                    "dates",
                    format!(
                        "{}: `{}` could have the day or the month first; give the order with {}, or with `month-first` instead",
                        self.context.format_position(value.first_row),
                        format_excerpt(value.text),
                        format_option("dates", "day-first")
                    ),
                ))
            }
            _ if day_first_count >= month_first_count => Ok(day_first),
            _ => Ok(month_first),
        }
    }
}

impl ParsedNumbers {
    /// Returns an error with the position of the first parse failure, if there is one.
    pub fn check_failures(&self, context: &ColumnContext) -> Result<(), DataError> {
        let ParseFailures {
            first_row: Some(row),
            count,
            distinct_count,
            parsed_count,
            ..
        } = self.failures
        else {
            return Ok(());
        };
        let position = context.format_position(row);
        let cell = format_excerpt(trim_cell(context.cells().get(row)));
        if parsed_count == 0 || (count > parsed_count && distinct_count > 2) {
            return Err(DataError::new(format!(
                "{position}: `{cell}` is not a number or a date in a known format, nor are most of the others. Rewrite them as in `12.5` or `2024-01-31`, or pass the column to `--categorical` or `--ignore`",
            )));
        }
        let other_failures = match count - 1 {
            0 => String::new(),
            other_count => format!(
                ", nor can {} below",
                text::format_count(other_count, "more cell")
            ),
        };
        let expected_type = match self.column_type {
            ColumnType::Date => "a date",
            ColumnType::Duration => "a duration",
            _ => "a number",
        };
        Err(DataError::new(format!(
            "{position}: `{cell}` cannot be read as {expected_type} like the others{other_failures}. Correct it, count it as missing with {}, or pass the column to `--categorical` or `--ignore`",
            format_list_option("missing", &cell),
        )))
    }

    /// Converts a column of numbers such as 20240131 to dates, unwraps times of day at midnight, and
    /// adds a note if dates such as `Mar-24` could lack their year.
    pub fn resolve_dates(&mut self, context: &ColumnContext) {
        let to_days = |&number: &f64| match number.is_nan() {
            true => Some(number),
            false => date::convert_compact_date(number),
        };
        if self.column_type == ColumnType::Date
            && (self.values.iter()).all(|&days| days.is_nan() || date::is_time_of_day(days))
        {
            date::unwrap_times_of_day(&mut self.values);
        } else if self.column_type == ColumnType::Date
            && context.as_parquet().is_none()
            && let mut cells = context.cells().iter().map(trim_cell)
            && let Some(first) = cells.find(|cell| !context.is_missing_number(cell))
            && date::could_lack_year(first)
        {
            self.notes.push(format!(
                "took `{first}` in `{}` for a month and a year; if it is a day, add the year",
                format_excerpt(context.name)
            ));
        } else if self.column_type == ColumnType::Numeric
            && let Some(days) = self.values.iter().map(to_days).collect()
            && !matches!(context.classify_name(), NameHint::Code | NameHint::Counter)
        {
            (self.values, self.column_type) = (days, ColumnType::Date);
        }
    }
}

/// Replaces the request's `missing` numbers with NaN, and also infinities, which have no distance.
pub fn normalize_missing(context: &ColumnContext, values: &mut [f64], notes: &mut Vec<String>) {
    const COMMON_SENTINELS: [f64; 4] = [-99.0, -999.0, -9999.0, -99999.0];
    let markers = context.request.missing.iter();
    let sentinels: Vec<f64> = markers.filter_map(|marker| marker.parse().ok()).collect();
    if let Some(row) = values.iter().position(|value| value.is_infinite()) {
        let count = values.iter().filter(|value| value.is_infinite()).count();
        notes.push(format!(
            "{}: took {} for missing",
            context.format_position(row),
            text::format_count(count, "infinite value")
        ));
    }
    for value in values.iter_mut() {
        // NaN and zero get one bit pattern each, so that equal tables have equal checksums.
        *value = match value.is_finite() && !sentinels.contains(value) {
            true => *value + 0.0,
            false => f64::NAN,
        };
    }
    let mut negative_values = values.iter().filter(|value| **value < 0.0);
    if let Some(first) = negative_values.next()
        && COMMON_SENTINELS.contains(first)
        && negative_values.all(|value| value == first)
    {
        notes.push(format!(
            "the only negative value of `{}` is {first}; if it means missing, pass {}",
            format_excerpt(context.name),
            format_list_option("missing", &first.to_string())
        ));
    }
}
