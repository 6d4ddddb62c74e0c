//! Parses dates and times to days since 1970-01-01.

use std::sync::LazyLock;

use chrono::format::{self, Item, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, FixedOffset, Month, NaiveDate, NaiveTime, Timelike, Weekday};

use crate::data::DateOrder;

pub const SECONDS_PER_DAY: f64 = 86_400.0;
const YEAR_FIRST_FORMATS: [&str; 3] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"];
const UNAMBIGUOUS_FORMATS: [&str; 7] = [
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d-%B-%y",
    "%d%B%y",
];
const DAY_FIRST_FORMATS: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
const MONTH_FIRST_FORMATS: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
const MONTH_FORMATS: [&str; 6] = ["%B %Y", "%B-%Y", "%B-%y", "%Y %B", "%Y-%B", "%m/%Y"];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// `strftime` formats, compiled once because compiling is slower than parsing.
struct CompiledFormats(Vec<Vec<Item<'static>>>);

impl CompiledFormats {
    fn new(formats: &[&'static str]) -> Self {
        let compile = |format: &&'static str| StrftimeItems::new(format).collect();
        Self(formats.iter().map(compile).collect())
    }

    /// Tries each format on `text`, and returns the first result of `convert` for the parsed fields
    /// and the remaining text.
    fn parse_first(
        &self,
        text: &str,
        convert: impl Fn(&Parsed, &str) -> Option<f64>,
    ) -> Option<f64> {
        self.0.iter().find_map(|items| {
            let mut fields = Parsed::new();
            let rest = format::parse_and_remainder(&mut fields, text, items.iter()).ok()?;
            convert(&fields, rest)
        })
    }
}

fn compile_date_formats(year_last: &[&'static str]) -> CompiledFormats {
    CompiledFormats::new(&[&YEAR_FIRST_FORMATS, year_last, &UNAMBIGUOUS_FORMATS].concat())
}

/// Parses a trimmed `cell` that holds a date, a time of day, or both.
pub fn parse_days(cell: &str, order: DateOrder) -> Option<f64> {
    static DAY_FIRST: LazyLock<CompiledFormats> =
        LazyLock::new(|| compile_date_formats(&DAY_FIRST_FORMATS));
    static MONTH_FIRST: LazyLock<CompiledFormats> =
        LazyLock::new(|| compile_date_formats(&MONTH_FIRST_FORMATS));
    if !(4..=50).contains(&cell.len()) {
        return None;
    }
    if let Some(day) = parse_period(cell) {
        return Some(day);
    }
    let cell = strip_weekday(cell);
    let digit_count = cell.bytes().filter(u8::is_ascii_digit).count();
    let has_separators = cell.bytes().any(|byte| b"-/.: ".contains(&byte));
    if digit_count < 2 || !((digit_count > 2 && has_separators) || starts_with_month_name(cell)) {
        return None;
    }
    let formats = match order {
        DateOrder::DayFirst => &DAY_FIRST,
        DateOrder::MonthFirst => &MONTH_FIRST,
    };
    let convert = |fields: &Parsed, rest: &str| {
        let date = fields.to_naive_date().ok()?;
        // `%Y` also takes one or two digits, which would make a date of the version 1.2.3.
        let day = (date.year() >= 1000).then(|| f64::from(date.to_epoch_days()))?;
        match rest {
            "" => Some(day),
            _ => Some(
                day + parse_time_of_day(rest.strip_prefix(['T', ' ', ',', ':'])?.trim_start())?,
            ),
        }
    };
    formats
        .parse_first(cell, convert)
        .or_else(|| parse_time_of_day(cell))
        .or_else(|| parse_month(cell))
}

/// Fast path of [`parse_days`] for `2024-01-31` and `2024-01-31 18:00:00`.
pub fn parse_iso_days(cell: &str) -> Option<f64> {
    let bytes = cell.as_bytes();
    let parse_field = |start: usize, length: usize| {
        bytes[start..start + length]
            .iter()
            .try_fold(0, |number: u32, digit| {
                Some(10 * number + char::from(*digit).to_digit(10)?)
            })
    };
    let [b'1'..=b'9', _, _, _, b'-', _, _, b'-', _, _, time @ ..] = bytes else {
        return None;
    };
    let seconds = match time {
        [] => 0,
        [b' ' | b'T', _, _, b':', _, _, b':', _, _]
        | [b'T', _, _, b':', _, _, b':', _, _, b'Z'] => NaiveTime::from_hms_opt(
            parse_field(11, 2)?,
            parse_field(14, 2)?,
            parse_field(17, 2)?,
        )?
        .num_seconds_from_midnight(),
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(
        parse_field(0, 4)? as i32,
        parse_field(5, 2)?,
        parse_field(8, 2)?,
    )?;
    Some(f64::from(date.to_epoch_days()) + f64::from(seconds) / SECONDS_PER_DAY)
}

/// Parses a time of day to a fraction of a day, in UTC if `text` has an offset.
fn parse_time_of_day(text: &str) -> Option<f64> {
    static FORMATS: LazyLock<CompiledFormats> =
        LazyLock::new(|| CompiledFormats::new(&TIME_FORMATS));
    FORMATS.parse_first(text, convert_to_utc)
}

fn convert_to_utc(fields: &Parsed, zone: &str) -> Option<f64> {
    let time = fields.to_naive_time().ok()?;
    let offset = match zone.trim_start() {
        "" | "Z" | "UTC" | "GMT" => 0,
        zone if zone.len() == 3 => format!("{zone}00")
            .parse::<FixedOffset>()
            .ok()?
            .local_minus_utc(),
        zone => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
    };
    let seconds = f64::from(time.num_seconds_from_midnight()) + f64::from(time.nanosecond()) / 1e9;
    Some((seconds - f64::from(offset)) / SECONDS_PER_DAY)
}

fn strip_weekday(cell: &str) -> &str {
    match cell.split_once([',', ' ']) {
        Some((first, rest)) if first.parse::<Weekday>().is_ok() => rest.trim_start(),
        _ => cell,
    }
}

/// Whether the cell's first letters are those of a month.
fn starts_with_month_name(cell: &str) -> bool {
    let letters = cell.trim_start_matches(|character: char| !character.is_ascii_alphabetic());
    letters
        .get(..3)
        .is_some_and(|name| name.parse::<Month>().is_ok())
}

/// Parses a month such as `March 2024` or `Mar-24` to its first day.
fn parse_month(cell: &str) -> Option<f64> {
    static FORMATS: LazyLock<CompiledFormats> =
        LazyLock::new(|| CompiledFormats::new(&MONTH_FORMATS));
    FORMATS.parse_first(cell, |fields, rest| {
        let mut fields = fields.clone();
        fields.set_day(1).ok()?;
        let date = fields.to_naive_date().ok()?;
        (rest.is_empty() && (1000..3000).contains(&date.year()))
            .then(|| f64::from(date.to_epoch_days()))
    })
}

/// Whether a date such as `Mar-24` could also be a day without a year.
pub fn could_lack_year(cell: &str) -> bool {
    cell.split_once('-').is_some_and(|(month, number)| {
        month.parse::<Month>().is_ok() && matches!(number.parse(), Ok(1..=31))
    })
}

/// Parses `2024Q1`, `Q1 2024`, `2024-W05`, `2024M03` or `2024-03` to its first day. A season such
/// as `2011-12` parses as a month.
fn parse_period(cell: &str) -> Option<f64> {
    let (year, part) = match cell.as_bytes() {
        [b'Q', ..] => cell.split_at_checked(2).map(|(part, year)| (year, part))?,
        _ => cell.split_at_checked(4)?,
    };
    let year = year.trim_start_matches([' ', '-', '/']).parse().ok();
    let year = year.filter(|year| (1000..3000).contains(year))?;
    let parse_number = |digits: &str| digits.parse::<u8>().ok().map(u32::from);
    let date = match part.trim_start_matches([' ', '-']).split_at_checked(1)? {
        ("Q" | "q", quarter) => {
            NaiveDate::from_ymd_opt(year, (3 * parse_number(quarter)?).checked_sub(2)?, 1)
        }
        ("M" | "m", month) => NaiveDate::from_ymd_opt(year, parse_number(month)?, 1),
        ("W", week) => NaiveDate::from_isoywd_opt(year, parse_number(week)?, Weekday::Mon),
        _ if part.len() == 3 => {
            NaiveDate::from_ymd_opt(year, parse_number(part.strip_prefix('-')?)?, 1)
        }
        _ => None,
    };
    Some(f64::from(date?.to_epoch_days()))
}

/// Converts a `number` such as 20240131 to days, if its year is from 1800 to 2099.
pub fn convert_compact_date(number: f64) -> Option<f64> {
    if !(1800e4..2100e4).contains(&number) || number.fract() != 0.0 {
        return None;
    }
    let digits = number as u32;
    let date = NaiveDate::from_ymd_opt(digits as i32 / 10_000, digits / 100 % 100, digits % 100)?;
    Some(f64::from(date.to_epoch_days()))
}

/// Whether `days` is a time of day, possibly moved by [`unwrap_times_of_day`], and not a date.
pub fn is_time_of_day(days: f64) -> bool {
    days.abs() < 1.0
}

/// Moves the start of the day to where `times` are sparsest, by subtracting one day from the later
/// ones, so that 23:50 is near 00:10. Midnight stays the start unless another time is twice as
/// sparse.
pub fn unwrap_times_of_day(times: &mut [f64]) {
    const WINDOW_DIVISOR: usize = 16;
    let present = times.iter_mut().filter(|time| !time.is_nan());
    let wrap_time = |time: &mut f64| {
        *time = time.rem_euclid(1.0);
        *time
    };
    let mut sorted: Vec<f64> = present.map(wrap_time).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let count = sorted.len();
    let get_time = |index: usize| sorted[index % count] + (index / count) as f64;
    // The total width of nested windows around the gap before `index`.
    let compute_sparsity = |index: usize| -> f64 {
        let spans = (0..=(count / WINDOW_DIVISOR).max(1).ilog2()).map(|exponent| 1 << exponent);
        spans
            .map(|span: usize| get_time(count + index + span - 1) - get_time(count + index - span))
            .sum()
    };
    let gaps = (1..count).filter(|&index| sorted[index - 1] < sorted[index]);
    let sparsest = gaps
        .map(|index| (compute_sparsity(index), sorted[index]))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((sparsity, start)) = sparsest
        && sparsity > 2.0 * compute_sparsity(0)
    {
        times
            .iter_mut()
            .filter(|time| **time >= start)
            .for_each(|time| *time -= 1.0);
    }
}

/// Formats `days` as a date or a time of day.
pub fn format_date(days: f64) -> String {
    match DateTime::from_timestamp((days * SECONDS_PER_DAY).round() as i64, 0) {
        Some(timestamp) if is_time_of_day(days) => timestamp.time().to_string(),
        Some(timestamp) => timestamp.date_naive().to_string(),
        None => days.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use DateOrder::{DayFirst, MonthFirst};

    #[test]
    fn the_day_starts_where_times_are_sparsest() {
        let unwrap_hours = |hours: [f64; 4]| {
            let mut times = hours.map(|hour| hour / 24.0);
            unwrap_times_of_day(&mut times);
            times.map(|time| (time * 24.0).round())
        };
        assert_eq!(unwrap_hours([23.0, 1.0, 9.0, 22.0]), [-1.0, 1.0, 9.0, -2.0]);
        assert_eq!(unwrap_hours([6.0, 7.0, 19.0, 20.0]), [6.0, 7.0, 19.0, 20.0]);
        assert_eq!(format_date(-1.0 / 24.0), "23:00:00");
    }

    #[test]
    fn each_date_format_gives_the_same_day_number() {
        // `date -ud 2024-01-31 +%s` divided by 86400.
        const DAY: f64 = 19753.0;
        for cell in [
            "2024-01-31",
            "2024/1/31",
            "31/01/2024",
            "31/1/24",
            "31.01.2024",
            "31 Jan 2024",
            "January 31, 2024",
            "31-Jan-24",
            "31JAN2024",
            "31jan24",
            "Wednesday, January 31, 2024",
            "Wed 31 Jan 2024",
        ] {
            assert_eq!(parse_days(cell, DayFirst), Some(DAY), "{cell}");
        }
        for cell in [
            "2024-01-31 18:00",
            "2024-01-31T18:00:00.000Z",
            "2024-01-31T23:30:00+05:30",
            "2024-01-31 13:00:00-05",
            "1/31/2024 6:00 PM",
            "31JAN2024:18:00:00",
        ] {
            assert_eq!(parse_days(cell, MonthFirst), Some(DAY + 0.75), "{cell}");
        }
        for cell in ["2024-01-31", "1969-12-31 23:59:07", "2024-02-29T01:02:03Z"] {
            assert_eq!(
                parse_iso_days(cell),
                Some(parse_days(cell, DayFirst).unwrap())
            );
        }
        assert_eq!(format_date(DAY), "2024-01-31");
    }

    #[test]
    fn a_period_is_its_first_day() {
        for cell in [
            "2024Q2",
            "2024-Q2",
            "Q2 2024",
            "2024M04",
            "2024-04",
            "2024-W14",
            "Apr-24",
            "April 2024",
            "2024 Apr",
            "04/2024",
        ] {
            assert_eq!(
                parse_days(cell, DayFirst),
                parse_iso_days("2024-04-01"),
                "{cell}"
            );
        }
    }

    #[test]
    fn versions_ranges_and_impossible_days_are_not_dates() {
        for cell in [
            "1.2.10",
            "10-19",
            "2024-02-30",
            "1/31/2024",
            "2024-01-31x",
            "120/80",
            "2024Q5",
            "2024Q0",
            "MARCH10",
            "Jan 10",
        ] {
            assert_eq!(parse_days(cell, DayFirst), None, "{cell}");
        }
    }
}
