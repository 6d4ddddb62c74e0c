//! Date formats in the pattern syntax of Java's `SimpleDateFormat`, which ARFF files declare.

use chrono::Timelike;
use chrono::format::{self, Item, Parsed, StrftimeItems};

use super::date::SECONDS_PER_DAY;

/// A declared format of dates or times.
#[derive(Clone, Debug, PartialEq)]
pub struct DateFormat(Vec<Item<'static>>);

impl DateFormat {
    /// Translates a `pattern` such as `dd/MM/yyyy`. Returns `None` if it is empty, has a field
    /// without a `strftime` equivalent, or has a day but no month, as the typo `yyyy-mm-dd` does.
    pub(crate) fn from_java_pattern(pattern: &str) -> Option<Self> {
        let mut strftime = String::new();
        // Single quotes enclose literal text.
        for (index, segment) in pattern.split('\'').enumerate() {
            let characters: Vec<char> = segment.chars().collect();
            for run in characters.chunk_by(char::eq) {
                if index % 2 == 1 || !run[0].is_ascii_alphabetic() {
                    strftime += &String::from_iter(run).replace('%', "%%");
                    continue;
                }
                strftime += match (run[0], run.len()) {
                    ('y', 2) => "%y",
                    ('y', _) => "%Y",
                    ('M', 1..=2) => "%m",
                    ('M', _) => "%B",
                    ('d', _) if pattern.contains('M') => "%d",
                    ('E', _) => "%A",
                    ('h', _) if pattern.contains('a') => "%I",
                    ('h' | 'H', _) => "%H",
                    ('m', _) => "%M",
                    ('s', _) => "%S",
                    ('S', 3) => "%3f",
                    ('a', _) => "%p",
                    ('X' | 'Z', _) => "%#z",
                    _ => return None,
                };
            }
        }
        let items = StrftimeItems::new(&strftime).parse_to_owned().ok()?;
        (!items.is_empty()).then_some(Self(items))
    }

    /// Parses `cell` as days since 1970-01-01 UTC, whose fields stand in for any that it lacks.
    pub(crate) fn parse_days(&self, cell: &str) -> Option<f64> {
        let mut fields = Parsed::new();
        format::parse(&mut fields, cell, self.0.iter()).ok()?;
        // A setter fails and has no effect if the field already has another value.
        if fields.year_mod_100().is_none() {
            fields.set_year(1970).ok();
        }
        if fields.hour_mod_12().is_none() {
            fields.set_hour(0).ok();
        }
        fields.set_month(1).ok();
        fields.set_day(1).ok();
        fields.set_minute(0).ok();
        let (date, time) = (fields.to_naive_date().ok()?, fields.to_naive_time().ok()?);
        let seconds = f64::from(time.num_seconds_from_midnight())
            + f64::from(time.nanosecond()) / 1e9
            - f64::from(fields.offset().unwrap_or(0));
        Some(f64::from(date.to_epoch_days()) + seconds / SECONDS_PER_DAY)
    }
}
