//! Excel's xlsx workbooks.

mod cell_text;
mod package;

use std::collections::HashSet;
use std::io::Cursor;

use calamine::{Cell, DataRef, Reader, SheetType, SheetVisible, Xlsx};

use self::cell_text::{format_cell, get_padding_width};
use self::package::{SheetProperties, to_format_error};
use super::builder::SheetBuilder;
use super::record::Record;
use super::sheet::{Cells, Format, Sheet};
use crate::data::message::{format_list_option, format_names, format_option};
use crate::data::{DataError, Request, limits};
use crate::text;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Parses the sheet that `request` names, or else the only one that holds a table.
pub fn parse(content: &[u8], request: &Request) -> Result<Sheet, DataError> {
    package::check_part_sizes(content)?;
    let mut workbook = Xlsx::new(Cursor::new(content)).map_err(to_format_error)?;
    let (index, names) = (
        select_sheet(&mut workbook, request.sheet.as_deref())?,
        workbook.sheet_names(),
    );
    let (builder, properties) = rayon::join(
        || read_cells(&mut workbook, &names[index], request),
        || package::read_properties(content, index),
    );
    let (mut builder, properties) = (builder?, properties?);
    clear_uncalculated(&mut builder.sheet, &properties);
    fill_merged(&mut builder.sheet, &properties)?;
    note_hidden(&mut builder.sheet, &properties);
    let mut sheet = builder.finish()?;
    if request.sheet.is_none() && names.len() > 1 {
        sheet
            .notes
            .insert(0, format!("read the sheet `{}`", names[index]));
    }
    Ok(sheet)
}

fn read_cells(
    workbook: &mut Workbook,
    name: &str,
    request: &Request,
) -> Result<SheetBuilder, DataError> {
    let mut reader = workbook
        .worksheet_cells_reader(name)
        .map_err(to_format_error)?;
    let padding_widths: Vec<usize> = reader.styles().iter().map(get_padding_width).collect();
    let mut read_cell = || loop {
        let cell = reader.next_cell_with_style_id().map_err(to_format_error)?;
        let is_skipped = |(cell, _): &(Cell<DataRef>, usize)| {
            *cell.get_value() == DataRef::Empty
                || (cell.get_position().0 as usize) < request.skip.unwrap_or(0)
        };
        if !cell.as_ref().is_some_and(is_skipped) {
            return Ok::<_, DataError>(cell);
        }
    };
    let (mut lookahead, mut size, mut text_numbers) = (read_cell()?, 0, HashSet::new());
    let mut read_record = |record: &mut Record| {
        let Some(row) = lookahead.as_ref().map(|(cell, _)| cell.get_position().0) else {
            return Ok(false);
        };
        record.line = row as usize + 1;
        record.cells.clear();
        while let Some((cell, style)) = lookahead.take_if(|(cell, _)| cell.get_position().0 == row)
        {
            let (column, value) = (cell.get_position().1 as usize, cell.get_value());
            limits::check_shape(0, column + 1)?;
            let empty_count = column.checked_sub(record.cells.len());
            let empty_count =
                empty_count.ok_or_else(|| to_format_error("cells are out of order"))?;
            let text = format_cell(value, padding_widths.get(style).copied().unwrap_or(0));
            if matches!(value, DataRef::String(_) | DataRef::SharedString(_))
                && has_ambiguous_point(&text)
            {
                text_numbers.insert(text.clone());
            }
            if text.len() > limits::MAX_LINE_BYTES {
                return Err(limits::make_length_error(format!(
                    "a cell of row {}",
                    record.line
                )));
            }
            // One shared string can fill any number of cells.
            size += text.len() as u64;
            limits::check_size(size)?;
            record
                .cells
                .extend(std::iter::repeat_n("", empty_count).chain([text.as_str()]));
            lookahead = read_cell()?;
        }
        Ok(true)
    };
    let mut builder = SheetBuilder::from_head(&mut read_record, Format::Workbook, request)?;
    builder.push_records(read_record)?;
    builder.sheet.text_numbers = text_numbers;
    Ok(builder)
}

/// Whether the point in `text` could separate thousands, as in `1.234`.
fn has_ambiguous_point(text: &str) -> bool {
    let has_three_decimals = text.split_once('.').is_some_and(|(_, end)| end.len() == 3);
    text.len() <= "-123.456".len() && has_three_decimals && text.parse::<f64>().is_ok()
}

/// Replaces the placeholder results of uncalculated formulas with missing values, with a note.
fn clear_uncalculated(sheet: &mut Sheet, properties: &SheetProperties) {
    let (mut names, mut count) = (Vec::new(), 0);
    let all_names = sheet.list_names();
    for ((column, cells), name) in (1..).zip(&mut sheet.columns).zip(&all_names) {
        let Some(rows) = properties.uncalculated_rows.get(&column) else {
            continue;
        };
        let flags = sheet
            .lines
            .iter()
            .map(|line| rows.binary_search(line).is_ok());
        if let cleared_count @ 1.. = flags.clone().filter(|&flag| flag).count() {
            *cells = cells
                .iter()
                .zip(flags)
                .map(|(cell, flag)| if flag { "" } else { cell })
                .collect();
            count += cleared_count;
            names.push(name);
        }
    }
    if count > 0 {
        sheet.notes.push(format!(
            "took {} for missing, since the workbook was never calculated (in {}); open and save it in a spreadsheet program to store the results",
            text::format_count(count, "formula"),
            format_names(&names)
        ));
    }
}

/// Copies the value of each merged range down the range's first column.
fn fill_merged(sheet: &mut Sheet, properties: &SheetProperties) -> Result<(), DataError> {
    let mut size: usize = sheet.columns.iter().map(|cells| cells.as_str().len()).sum();
    for (column, cells) in (1..).zip(&mut sheet.columns) {
        let Some(last_rows) = properties.merged_rows.get(&column) else {
            continue;
        };
        let (mut filled, mut value, mut last_row) = (Cells::default(), "", 0);
        for (mut cell, row) in cells.iter().zip(&sheet.lines) {
            if let Some(&last) = last_rows.get(row) {
                (value, last_row) = (cell, last);
            } else if cell.is_empty() && *row <= last_row {
                (cell, size) = (value, size + value.len());
                limits::check_size(size as u64)?;
            }
            filled.push(cell);
        }
        *cells = filled;
    }
    Ok(())
}

/// Adds a note for hidden or filtered rows and for each hidden column, since they are read too.
fn note_hidden(sheet: &mut Sheet, properties: &SheetProperties) {
    let mut rows = sheet
        .lines
        .iter()
        .filter(|line| properties.hidden_rows.binary_search(line).is_ok());
    if let Some(first) = rows.next() {
        sheet.notes.push(format!(
            "used {}, the first at row {first}; to exclude them, copy the visible rows to a new sheet",
            text::format_count(rows.count() + 1, "hidden or filtered row")
        ));
    }
    let is_hidden = |&((column, cells), _): &((u32, &Cells), String)| {
        !cells.as_str().is_empty()
            && properties
                .hidden_columns
                .iter()
                .any(|range| range.contains(&column))
    };
    let columns = (1..)
        .zip(&sheet.columns)
        .zip(sheet.list_names())
        .filter(is_hidden);
    let names: Vec<String> = columns.map(|(_, name)| name).collect();
    if let Some(first) = names.first() {
        sheet.notes.push(format!(
            "read {}: {}; to exclude one, pass {}",
            text::format_count(names.len(), "hidden column"),
            format_names(&names),
            format_list_option("ignore", first)
        ));
    }
}

/// Returns the index of the `requested` sheet, or else of the only visible one with a table.
fn select_sheet(workbook: &mut Workbook, requested: Option<&str>) -> Result<usize, DataError> {
    let names = workbook.sheet_names();
    if let Some(requested) = requested {
        let index = names
            .iter()
            .position(|name| name.to_lowercase() == requested.to_lowercase());
        return index.ok_or_else(|| {
            DataError::with_key(
                "sheet",
                text::format_unknown_name("sheet", requested, &names),
            )
        });
    }
    let mut sheets = Vec::new();
    for (index, sheet) in workbook.sheets_metadata().to_vec().iter().enumerate() {
        if sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet {
            sheets.push((index, classify_sheet(workbook, &sheet.name)?));
        }
    }
    let best = sheets.iter().map(|&(_, content)| content).max();
    sheets.retain(|&(_, content)| Some(content) == best);
    match sheets[..] {
        [] => Err(DataError::new("the workbook has no visible worksheet")),
        [(index, _)] | [(index, SheetContent::Empty), ..] => Ok(index),
        _ => {
            let names: Vec<&String> = sheets.iter().map(|&(index, _)| &names[index]).collect();
            let (list, example) = (format_names(&names), format_option("sheet", names[0]));
            let message =
                format!("several sheets hold tables ({list}); choose one, such as {example}");
            Err(DataError::with_key("sheet", message))
        }
    }
}

/// What a sheet contains, in ascending order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SheetContent {
    Empty,
    Text,
    /// Two rows of at least two cells, or a long column.
    Table,
}

fn classify_sheet(workbook: &mut Workbook, name: &str) -> Result<SheetContent, DataError> {
    const MIN_COLUMN_LENGTH: usize = 20;
    let mut reader = workbook
        .worksheet_cells_reader(name)
        .map_err(to_format_error)?;
    let (mut rows, mut content) = (Vec::new(), SheetContent::Empty);
    while let Some(cell) = reader.next_cell().map_err(to_format_error)? {
        if *cell.get_value() != DataRef::Empty {
            rows.push(cell.get_position().0);
            content = SheetContent::Text;
            if rows.len() >= MIN_COLUMN_LENGTH
                || rows.chunk_by(u32::eq).filter(|row| row.len() > 1).count() > 1
            {
                return Ok(SheetContent::Table);
            }
        }
    }
    Ok(content)
}
