//! Parses numbers and missing-value markers in the formats that people and programs write.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::data::Decimal;

/// Removes whitespace and invisible characters from both ends of `cell`.
#[inline]
pub fn trim_cell(cell: &str) -> &str {
    if let [first, .., last] | [first @ last] = cell.as_bytes()
        && first.is_ascii_graphic()
        && last.is_ascii_graphic()
    {
        return cell;
    }
    cell.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\0' | '\x1a' | '\u{200b}' | '\u{feff}')
    })
}

/// Markers of a missing value in a column of any type.
const MISSING_MARKERS: [&str; 19] = [
    "", "?", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)",
    "<null>", r"\n", "#na", "#nv",
];
/// Markers of a missing value in a numeric column, which elsewhere can be categories.
const NUMERIC_MISSING_MARKERS: [&str; 12] = [
    "none",
    "nil",
    "missing",
    "unknown",
    "undefined",
    "not available",
    "not applicable",
    "n.d.",
    "..",
    "...",
    "---",
    ":",
];

/// Whether `cell` is a spreadsheet's error value in any language, such as `#SPILL!`, `#NAME?`,
/// `#N/A`, `#¡VALOR!` or LibreOffice's `Err:502`. `#1`, `#FF0000` and `#hashtag!` are not.
fn is_spreadsheet_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else {
        let code = cell.strip_prefix("Err:");
        return code.is_some_and(|code| code.parse::<u16>().is_ok());
    };
    let is_upper_case = name.contains(char::is_uppercase) && !name.contains(char::is_lowercase);
    name.eq_ignore_ascii_case("n/a")
        || (is_upper_case && (name.ends_with(['!', '?']) || name.contains(['/', '_'])))
}

/// Whether the trimmed `cell` is a missing-value marker in a column of any type.
pub fn is_always_missing(cell: &str) -> bool {
    is_spreadsheet_error(cell)
        || MISSING_MARKERS
            .iter()
            .any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// Whether the trimmed `cell` is a missing-value marker in a numeric column.
pub fn is_missing_number_marker(cell: &str) -> bool {
    is_always_missing(cell)
        || NUMERIC_MISSING_MARKERS
            .iter()
            .any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// Fast path for a `cell` such as `-12.5`, with at most 15 digits and the decimal `separator`. The
/// digits and the power of ten are then exact, so their quotient is correctly rounded.
#[inline]
pub fn parse_short_decimal(cell: &str, separator: u8) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 15] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
    ];
    let is_negative = *cell.as_bytes().first()? == b'-';
    let digits = &cell.as_bytes()[usize::from(is_negative)..];
    if digits.len() > POWERS_OF_TEN.len() || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut integer_part, mut fraction_length) = (0_i64, 0);
    for (index, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => integer_part = 10 * integer_part + i64::from(byte - b'0'),
            _ if byte == separator && fraction_length == 0 => {
                fraction_length = digits.len() - index - 1
            }
            _ => return None,
        }
    }
    let signed = if is_negative {
        -integer_part
    } else {
        integer_part
    };
    Some(signed as f64 / POWERS_OF_TEN[fraction_length])
}

/// A number with its currency or unit.
#[derive(Debug, PartialEq)]
pub struct Quantity {
    pub value: f64,
    pub unit: String,
}

impl Quantity {
    /// Returns the value if it has `unit`. Zero has every unit.
    pub fn get_value_in(&self, unit: &str) -> Option<f64> {
        (self.unit == unit || self.value == 0.0).then_some(self.value)
    }
}

/// The side of a limit on which a censored value lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Below,
    Above,
}

/// Splits a trimmed `cell` such as `<0.5` or `≥ 100` into its direction and the text of its limit.
pub fn split_bound(cell: &str) -> Option<(Bound, &str)> {
    let (bound, rest) = match cell.strip_prefix(['<', '≤', '＜']) {
        Some(rest) => (Bound::Below, rest),
        None => (Bound::Above, cell.strip_prefix(['>', '≥', '＞'])?),
    };
    let limit = rest.strip_prefix('=').unwrap_or(rest).trim_start();
    (!limit.is_empty()).then_some((bound, limit))
}

/// Parses a trimmed `cell` such as `-1.5e3`, `1 234,5`, `(12)`, `$5` or `61.5 kg`.
pub fn parse_quantity(cell: &str, decimal: Decimal) -> Option<Quantity> {
    const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₽', '₩'];
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        return Some(Quantity {
            value,
            unit: String::new(),
        });
    }
    let cell = normalize_unicode(cell);
    let (mut text, mut minus_count) = (cell.as_ref(), 0);
    if let Some(inner) = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .or(text.strip_suffix('-'))
    {
        (text, minus_count) = (inner, 1);
    }
    let start = text
        .find(|character: char| !CURRENCIES.contains(&character) && !"+- ".contains(character))?;
    let (prefix, text) = text.split_at(start);
    minus_count += prefix.matches('-').count();
    let (digits, suffix) = text.split_at(find_number_end(text));
    let currency = prefix.trim_matches(['+', '-', ' ']);
    if minus_count > 1 || !is_unit(suffix.trim_start(), digits.ends_with(' ')) {
        return None;
    }
    let value = parse_grouped_digits(digits.trim_end(), decimal)?;
    Some(Quantity {
        value: if minus_count == 1 { -value } else { value },
        unit: format!("{currency}{}", suffix.trim_start()),
    })
}

/// Parses `cell` with a decimal point, or else with a decimal comma.
pub fn parse_number(cell: &str) -> Option<f64> {
    let parse = |decimal| parse_quantity(trim_cell(cell), decimal).map(|quantity| quantity.value);
    parse(Decimal::Point).or_else(|| parse(Decimal::Comma))
}

/// Whether a cell is a number in any notation.
pub fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

/// Parses `cells` with the decimal separator that fails least often, with NaN for a failure.
pub fn parse_numbers<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Vec<f64> {
    let parse = |decimal| -> Vec<f64> {
        let quantities = cells
            .clone()
            .map(|cell| parse_quantity(trim_cell(cell), decimal));
        quantities
            .map(|quantity| quantity.map_or(f64::NAN, |quantity| quantity.value))
            .collect()
    };
    let count_failures =
        |numbers: &Vec<f64>| numbers.iter().filter(|number| number.is_nan()).count();
    let point_values = parse(Decimal::Point);
    let mut results = point_values.iter().zip(cells.clone());
    let failed_on_separator =
        |(number, cell): (&f64, &str)| number.is_nan() && cell.contains([',', '.']);
    if count_failures(&point_values) == 0 || !results.any(failed_on_separator) {
        return point_values;
    }
    std::cmp::min_by_key(point_values, parse(Decimal::Comma), count_failures)
}

/// Replaces full-width digits, no-break spaces and typographic signs with their ASCII forms.
pub fn normalize_unicode(cell: &str) -> Cow<'_, str> {
    let to_ascii = |character| match character {
        '−' | '–' => '-',
        '’' | '‘' => '\'',
        _ => character,
    };
    if cell.is_ascii() {
        Cow::Borrowed(cell)
    } else {
        cell.nfkc().map(to_ascii).collect()
    }
}

fn find_number_end(text: &str) -> usize {
    let mantissa = text
        .bytes()
        .take_while(|byte| byte.is_ascii_digit() || b".,' ".contains(byte))
        .count();
    let exponent = text[mantissa..]
        .strip_prefix(['e', 'E'])
        .map(|rest| rest.trim_start_matches(['+', '-']));
    match exponent.filter(|rest| rest.starts_with(|character: char| character.is_ascii_digit())) {
        Some(rest) => {
            text.len()
                - rest
                    .trim_start_matches(|character: char| character.is_ascii_digit())
                    .len()
        }
        None => mantissa,
    }
}

/// Whether `suffix` is a unit. Without a space, letters usually form a code or rank (`3B`, `1st`).
fn is_unit(suffix: &str, is_spaced: bool) -> bool {
    const UNSPACED_UNITS: [&str; 16] = [
        "kg", "g", "mg", "lb", "lbs", "km", "m", "cm", "mm", "ml", "ms", "s", "min", "h", "mmHg",
        "bpm",
    ];
    let is_word = suffix.starts_with(|character: char| character.is_alphabetic());
    let is_symbol = suffix.starts_with(['%', '‰', '°', '$', '€', '£', '¥']);
    suffix.is_empty()
        || (suffix.len() <= 10
            && !suffix.contains(' ')
            && (is_symbol || (is_word && (is_spaced || UNSPACED_UNITS.contains(&suffix)))))
}

/// Parses `digits` with optional thousands separators, in groups of three or in Indian grouping.
fn parse_grouped_digits(digits: &str, decimal: Decimal) -> Option<f64> {
    let (decimal_separator, group_separator) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    let (integer_part, fraction) = digits.split_once(decimal_separator).unwrap_or((digits, ""));
    let mut number = String::with_capacity(digits.len() + 1);
    match integer_part
        .chars()
        .find(|&character| [group_separator, ' ', '\''].contains(&character))
    {
        None => number.push_str(integer_part),
        Some(separator) => {
            let groups: Vec<&str> = integer_part.split(separator).collect();
            let [first, middle @ .., last] = groups.as_slice() else {
                return None;
            };
            let all_middle_groups_have = |length| middle.iter().all(|group| group.len() == length);
            let is_indian = separator == ',' && first.len() <= 2 && all_middle_groups_have(2);
            if !(1..=3).contains(&first.len())
                || first.starts_with('0')
                || last.len() != 3
                || !(all_middle_groups_have(3) || is_indian)
            {
                return None;
            }
            number.extend(groups);
        }
    }
    if digits.contains(decimal_separator) {
        number.push('.');
        number.push_str(fraction);
    }
    number.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Decimal::{Comma, Point};

    #[test]
    fn numbers_are_parsed_in_each_format() {
        for (cell, decimal, value, unit) in [
            ("-1.5e3", Point, -1500.0, ""),
            ("1,5E+03", Comma, 1500.0, ""),
            ("1,234.5", Point, 1234.5, ""),
            ("1.234,5", Comma, 1234.5, ""),
            ("1.234", Comma, 1234.0, ""),
            ("1\u{a0}234,5", Comma, 1234.5, ""),
            ("1’234.5", Point, 1234.5, ""),
            ("12,34,567", Point, 1_234_567.0, ""),
            ("−７", Point, -7.0, ""),
            ("(12.5)", Point, -12.5, ""),
            ("12.5-", Point, -12.5, ""),
            ("-$5", Point, -5.0, "$"),
            ("5,50 €", Comma, 5.5, "€"),
            ("12%", Point, 12.0, "%"),
            ("61.5 kg", Point, 61.5, "kg"),
        ] {
            assert_eq!(
                parse_quantity(cell, decimal),
                Some(Quantity {
                    value,
                    unit: unit.into()
                }),
                "{cell}"
            );
        }
    }

    proptest::proptest! {
        #[test]
        fn the_fast_path_agrees_with_the_standard_parser(cell in "-?[0-9]{0,9}[.]?[0-9.-]?[0-9]{0,7}") {
            if let Some(value) = parse_short_decimal(&cell, b'.') {
                assert_eq!(cell.parse::<f64>(), Ok(value));
            }
        }
    }

    #[test]
    fn codes_ranges_and_invalid_groups_are_not_numbers() {
        for cell in [
            "A11",
            "1st",
            "3B",
            "10-19",
            "1,5",
            "0,123",
            "1,23,4",
            "1.2.3",
            "--5",
            "$",
            "<5",
            "12 Main St",
        ] {
            assert_eq!(parse_quantity(cell, Point), None, "{cell}");
        }
        assert_eq!(parse_quantity("1.5", Comma), None);
    }
}
