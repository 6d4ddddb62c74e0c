//! Reads from the xlsx archive what `calamine` does not expose.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufReader, Cursor, Read};
use std::ops::RangeInclusive;

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::data::{DataError, limits};
use crate::text;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn to_format_error(error: impl Display) -> DataError {
    DataError::new(format!(
        "cannot read it as an xlsx workbook ({error}); unpack a zip archive, and save an xls, ods or password-protected workbook as plain xlsx or CSV"
    ))
}

/// Checks the size limits by decompressing each part, since the declared sizes can be false.
pub fn check_part_sizes(content: &[u8]) -> Result<(), DataError> {
    let mut archive = Archive::new(Cursor::new(content)).map_err(to_format_error)?;
    let (mut size, mut block) = (0_u64, Vec::new());
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(to_format_error)?;
        limits::check_size(size.saturating_add(part.size()))?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let is_loaded_whole = name.ends_with("sharedstrings.xml") || name.ends_with("styles.xml");
        let start = size;
        loop {
            block.clear();
            let length = part
                .by_ref()
                .take(limits::MAX_LINE_BYTES as u64)
                .read_to_end(&mut block);
            size += length.map_err(to_format_error)? as u64;
            limits::check_size(size)?;
            if is_loaded_whole && size - start > limits::MAX_SHARED_STRING_BYTES {
                return Err(DataError::new(format!(
                    "the workbook's text is larger than the limit of {}; save the sheet as CSV",
                    text::format_bytes(limits::MAX_SHARED_STRING_BYTES)
                )));
            }
            if block.len() < limits::MAX_LINE_BYTES {
                break;
            }
            if name.ends_with(".xml") && !block.contains(&b'<') {
                return Err(limits::make_length_error("a cell"));
            }
        }
    }
    Ok(())
}

/// The properties of a worksheet other than its values. Rows and columns count from 1.
#[derive(Default)]
pub struct SheetProperties {
    pub hidden_rows: Vec<u32>,
    pub hidden_columns: Vec<RangeInclusive<u32>>,
    /// For each column, the last row of each merged range, keyed by its first row.
    pub merged_rows: BTreeMap<u32, BTreeMap<u32, u32>>,
    /// For each column, the rows of the formulas that were never calculated.
    pub uncalculated_rows: BTreeMap<u32, Vec<u32>>,
}

/// Reads the properties of the sheet at `sheet_index` in the workbook's list of sheets.
///
/// A formula is uncalculated if it has no stored result. Programs that cannot calculate may
/// instead store 0 and set `fullCalcOnLoad`, so with that flag a column's formulas are also
/// uncalculated if all their results are 0.
pub fn read_properties(content: &[u8], sheet_index: usize) -> Result<SheetProperties, DataError> {
    let mut archive = Archive::new(Cursor::new(content)).map_err(to_format_error)?;
    let (mut sheet_ids, mut needs_calculation, mut path) = (Vec::new(), false, None);
    visit_elements(
        &mut archive,
        "workbook.xml",
        |name, element, _| match name {
            "sheet" => sheet_ids.push(get_attribute(element, "id")),
            "calcPr" => needs_calculation = has_flag(element, "fullCalcOnLoad"),
            _ => {}
        },
    )?;
    visit_elements(&mut archive, "workbook.xml.rels", |_, element, _| {
        if sheet_ids.get(sheet_index) == Some(&get_attribute(element, "Id")) {
            path = get_attribute(element, "Target");
        }
    })?;
    let mut properties = SheetProperties::default();
    let Some(path) = path else {
        return Ok(properties);
    };
    let (mut row, mut column, mut is_formula) = (0_u32, 0_u32, false);
    // For each column, the rows whose formulas give 0, or `None` once one has another result.
    let mut zero_rows: BTreeMap<u32, Option<Vec<u32>>> = BTreeMap::new();
    visit_elements(
        &mut archive,
        path.trim_start_matches('/'),
        |name, element, text| {
            let parse_number = |key| get_attribute(element, key)?.parse::<u32>().ok();
            match name {
                "col" if has_flag(element, "hidden") => {
                    let range = parse_number("min").zip(parse_number("max"));
                    properties
                        .hidden_columns
                        .extend(range.map(|(min, max)| min..=max));
                }
                "row" => {
                    (row, column) = (parse_number("r").unwrap_or(row.saturating_add(1)), 0);
                    properties
                        .hidden_rows
                        .extend(has_flag(element, "hidden").then_some(row));
                }
                "c" => {
                    let position =
                        get_attribute(element, "r").and_then(|name| parse_reference(&name));
                    ((row, column), is_formula) =
                        (position.unwrap_or((row, column.saturating_add(1))), false);
                }
                "f" => {
                    is_formula = true;
                    properties
                        .uncalculated_rows
                        .entry(column)
                        .or_default()
                        .push(row);
                }
                "v" if is_formula && (!text.is_empty() || !needs_calculation) => {
                    properties
                        .uncalculated_rows
                        .entry(column)
                        .or_default()
                        .pop();
                    match zero_rows.entry(column).or_insert(Some(Vec::new())) {
                        Some(rows) if needs_calculation && text.parse() == Ok(0.0) => {
                            rows.push(row)
                        }
                        rows => *rows = None,
                    }
                }
                "mergeCell" => {
                    let range = get_attribute(element, "ref").unwrap_or_default();
                    let mut corners = range.split(':').filter_map(parse_reference);
                    if let (Some((first, column)), Some((last, _))) =
                        (corners.next(), corners.next())
                    {
                        properties
                            .merged_rows
                            .entry(column)
                            .or_default()
                            .insert(first, last);
                    }
                }
                _ => {}
            }
        },
    )?;
    for (column, rows) in zero_rows {
        properties
            .uncalculated_rows
            .entry(column)
            .or_default()
            .extend(rows.into_iter().flatten());
    }
    properties
        .uncalculated_rows
        .values_mut()
        .for_each(|rows| rows.sort_unstable());
    properties.hidden_rows.sort_unstable();
    Ok(properties)
}

/// Calls `visit` with the local name, start tag and, for `<v>`, text of each element of the XML part
/// whose path ends in `suffix`, if there is one.
fn visit_elements(
    archive: &mut Archive,
    suffix: &str,
    mut visit: impl FnMut(&str, &BytesStart, &str),
) -> Result<(), DataError> {
    let (suffix, part_count) = (suffix.to_lowercase(), archive.len());
    let is_match = |&index: &usize| {
        let part = archive.by_index_raw(index);
        part.is_ok_and(|part| {
            part.name_raw()
                .to_ascii_lowercase()
                .ends_with(suffix.as_bytes())
        })
    };
    let Some(index) = (0..part_count).find(is_match) else {
        return Ok(());
    };
    let part = archive.by_index(index).map_err(to_format_error)?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().check_end_names = false;
    let (mut buffer, mut text_buffer) = (Vec::new(), Vec::new());
    loop {
        buffer.clear();
        match reader
            .read_event_into(&mut buffer)
            .map_err(to_format_error)?
        {
            Event::Start(element) if element.local_name().as_ref() == "v" => {
                text_buffer.clear();
                match reader
                    .read_event_into(&mut text_buffer)
                    .map_err(to_format_error)?
                {
                    Event::Text(text) => visit("v", &element, text.trim()),
                    _ => visit("v", &element, ""),
                }
            }
            Event::Start(element) => visit(element.local_name().as_ref(), &element, ""),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn get_attribute(element: &BytesStart, local_name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let mut attributes = attributes.with_checks(false).map_while(Result::ok);
    let attribute =
        attributes.find(|attribute| attribute.key.local_name().as_ref() == local_name)?;
    Some(attribute.value.into_owned())
}

fn has_flag(element: &BytesStart, name: &str) -> bool {
    matches!(get_attribute(element, name).as_deref(), Some("1" | "true"))
}

/// Parses a cell reference such as `AB12` into its row and column.
fn parse_reference(reference: &str) -> Option<(u32, u32)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| c.is_ascii_digit())?);
    let column = letters.chars().try_fold(0_u32, |column, letter| {
        column
            .checked_mul(26)?
            .checked_add(letter.to_digit(36)? - 9)
    })?;
    Some((digits.parse().ok()?, column))
}
