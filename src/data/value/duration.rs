//! Parses and formats durations, in days.

use super::date::SECONDS_PER_DAY;

/// The meaning of a duration with two fields, such as `56:15`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum TwoFieldFormat {
    HoursMinutes,
    MinutesSeconds,
}

impl TwoFieldFormat {
    /// Returns `MinutesSeconds` if one of `cells` has seconds, as `1:02:03` and `1:23.4` do.
    pub fn detect<'a>(mut cells: impl Iterator<Item = &'a str>) -> Self {
        let has_seconds = |cell: &str| {
            (cell.contains('.') || cell.matches(':').count() == 2)
                && parse_days(cell, Self::MinutesSeconds).is_some()
        };
        match cells.any(has_seconds) {
            true => Self::MinutesSeconds,
            false => Self::HoursMinutes,
        }
    }
}

/// Parses a trimmed `cell` such as `56:15`, `-130:00:05.5` or `6 days 11:07:20`.
pub fn parse_days(cell: &str, format: TwoFieldFormat) -> Option<f64> {
    let Some((day_count, rest)) = cell.split_once(" day") else {
        return match cell.strip_prefix('-') {
            Some(clock) => Some(-parse_seconds(clock, format)? / SECONDS_PER_DAY),
            None => Some(parse_seconds(cell, format)? / SECONDS_PER_DAY),
        };
    };
    // Python and pandas count forward from a negative day: `-1 days +23:00:00`.
    let seconds = match rest.trim_start_matches(['s', ',', ' ', '+']) {
        "" => 0.0,
        clock => parse_seconds(clock, TwoFieldFormat::HoursMinutes)?,
    };
    Some(f64::from(day_count.parse::<i32>().ok()?) + seconds / SECONDS_PER_DAY)
}

fn parse_seconds(clock: &str, format: TwoFieldFormat) -> Option<f64> {
    let parse_base_60 = |field: &str| match field.as_bytes() {
        [b'0'..=b'5', b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9', b'.', ..] => {
            field.parse::<f64>().ok().filter(|&number| number < 60.0)
        }
        _ => None,
    };
    let (first, rest) = clock.split_once(':')?;
    let first = f64::from(first.parse::<u32>().ok()?);
    Some(match (rest.split_once(':'), format) {
        (Some((minutes, seconds)), _) => {
            3600.0 * first + 60.0 * parse_base_60(minutes)? + parse_base_60(seconds)?
        }
        (None, TwoFieldFormat::HoursMinutes) => 3600.0 * first + 60.0 * parse_base_60(rest)?,
        (None, TwoFieldFormat::MinutesSeconds) => 60.0 * first + parse_base_60(rest)?,
    })
}

/// Formats `days` as hours, minutes and seconds, with milliseconds if there are any.
pub fn format_duration(days: f64) -> String {
    let sign = if days < 0.0 { "-" } else { "" };
    let milliseconds = (days.abs() * SECONDS_PER_DAY * 1e3).round() as u64;
    let seconds = milliseconds / 1000;
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    let clock = format!("{sign}{hours}:{minutes:02}:{:02}", seconds % 60);
    match milliseconds % 1000 {
        0 => clock,
        fraction => format!("{clock}.{fraction:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_parsed_in_each_format() {
        for (cell, expected) in [
            ("56:15", Some("56:15:00")),
            ("-0:30:05.5", Some("-0:30:05.500")),
            ("6 days 11:07:20", Some("155:07:20")),
            ("1 day, 3:00:00", Some("27:00:00")),
            ("-1 days +23:00:00", Some("-1:00:00")),
            ("120:80", None),
            ("3:1", None),
            ("2 days ago", None),
        ] {
            let actual = parse_days(cell, TwoFieldFormat::HoursMinutes).map(format_duration);
            assert_eq!(actual.as_deref(), expected, "{cell}");
        }
    }
}
