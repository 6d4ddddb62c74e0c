//! Formats a workbook's cells as text.

use calamine::{DataRef, Style};

use crate::data::value::{format_duration, is_missing_number_marker};

/// Returns the width to which a number format such as `00000` pads, or 0 for any other format.
pub fn get_padding_width(style: &Style) -> usize {
    const MAX_WIDTH: usize = 20;
    let format = style.number_format.as_ref();
    let code = format.map_or("", |format| &format.format_code);
    match code.len() <= MAX_WIDTH && code.bytes().all(|byte| byte == b'0') {
        true => code.len(),
        false => 0,
    }
}

/// Formats `value` as for a CSV file, with ISO dates and with integers padded to `width` digits.
pub fn format_cell(value: &DataRef, width: usize) -> String {
    /// The serial number of 9999-12-31.
    const MAX_SERIAL: f64 = 2_958_465.0;
    match value {
        DataRef::Float(number) if width > 1 && *number >= 0.0 && number.fract() == 0.0 => {
            format!("{number:0width$}")
        }
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::DateTime(serial)
            if serial.is_duration() && serial.as_f64().abs() <= MAX_SERIAL =>
        {
            format_duration(serial.as_f64())
        }
        DataRef::DateTime(serial) if !(0.0..=MAX_SERIAL).contains(&serial.as_f64()) => {
            serial.as_f64().to_string()
        }
        DataRef::DateTime(serial) => {
            let (year, month, day, hour, minute, second, millisecond) = serial.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let time = format!("{hour:02}:{minute:02}:{second:02}.{millisecond:03}");
            match (serial.as_f64() < 1.0, time.trim_end_matches(".000")) {
                (true, time) => time.to_owned(),
                (false, "00:00:00") => date,
                (false, time) => format!("{date} {time}"),
            }
        }
        DataRef::Error(error) if is_missing_number_marker(&error.to_string()) => error.to_string(),
        // Every error value is missing, including those that Excel adds later.
        DataRef::Error(_) => "#N/A".into(),
        DataRef::Empty => String::new(),
    }
}
