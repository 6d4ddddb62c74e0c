//! Formats Parquet values as text. polars' own `Display` rounds floats, abbreviates lists and
//! panics on an out-of-range date.

use std::fmt::{self, Write};

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use polars::prelude::{AnyValue, TimeUnit};

use crate::data::value::date::SECONDS_PER_DAY;
use crate::data::value::format_duration;
use crate::files;

/// Returns the number of `unit`s in a day.
pub fn get_units_per_day(unit: TimeUnit) -> f64 {
    SECONDS_PER_DAY
        * match unit {
            TimeUnit::Milliseconds => 1e3,
            TimeUnit::Microseconds => 1e6,
            TimeUnit::Nanoseconds => 1e9,
        }
}

/// Appends `value` to `output`, in a format that the text reader parses. A null appends nothing.
pub fn format_value(value: &AnyValue, output: &mut String) {
    write_value(value, output).expect("writing to a String cannot fail");
}

fn write_value(value: &AnyValue, output: &mut String) -> fmt::Result {
    if let Some(text) = value.get_str() {
        return output.write_str(text);
    }
    match *value {
        AnyValue::Null => Ok(()),
        AnyValue::Float16(number) => write!(output, "{:?}", f32::from(number)),
        AnyValue::Float32(number) => write!(output, "{number:?}"),
        AnyValue::Float64(number) => write!(output, "{number:?}"),
        AnyValue::Date(days) => match NaiveDate::from_epoch_days(days) {
            Some(date) => write!(output, "{date}"),
            None => write!(output, "{days}"),
        },
        AnyValue::Datetime(count, unit, zone) => {
            let timestamp = match unit {
                TimeUnit::Milliseconds => DateTime::from_timestamp_millis(count),
                TimeUnit::Microseconds => DateTime::from_timestamp_micros(count),
                TimeUnit::Nanoseconds => Some(DateTime::from_timestamp_nanos(count)),
            };
            match (timestamp, zone) {
                (Some(timestamp), Some(_)) => write!(output, "{timestamp:?}"),
                (Some(timestamp), None) => write!(output, "{}", timestamp.naive_utc()),
                (None, _) => write!(output, "{count}"),
            }
        }
        AnyValue::Time(nanoseconds) => {
            write!(
                output,
                "{}",
                NaiveTime::MIN + TimeDelta::nanoseconds(nanoseconds)
            )
        }
        AnyValue::Duration(count, unit) => {
            output.write_str(&format_duration(count as f64 / get_units_per_day(unit)))
        }
        AnyValue::Binary(bytes) => output.write_str(&files::encode_hex(bytes)),
        AnyValue::List(ref elements) | AnyValue::Array(ref elements, _) => {
            write_elements(elements.iter(), output)
        }
        AnyValue::Struct(..) => write_elements(value._iter_struct_av(), output),
        _ => write!(output, "{value}"),
    }
}

/// Writes `elements` in the syntax of a JSON array.
fn write_elements<'a>(
    elements: impl Iterator<Item = AnyValue<'a>>,
    output: &mut String,
) -> fmt::Result {
    output.push('[');
    for (index, element) in elements.enumerate() {
        output.push_str(if index == 0 { "" } else { ", " });
        match element.get_str() {
            Some(text) => write!(output, "{}", serde_json::Value::from(text))?,
            None if element.is_null() => output.push_str("null"),
            None => write_value(&element, output)?,
        }
    }
    output.write_char(']')
}
