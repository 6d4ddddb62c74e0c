//! Parses a table file into a [`Sheet`] of text cells.

mod arff;
mod builder;
mod delimited;
mod header;
mod input;
mod lines;
mod record;
mod sheet;
mod signature;
mod summary;
mod workbook;

pub(super) use input::decompress;
pub use input::{read_file, read_stream};
pub use sheet::{Cells, DeclaredType, Format, Sheet};
pub(super) use signature::is_parquet;

use super::{DataError, Request};

/// Parses a table in any supported format, which is detected from `content`.
pub fn parse(content: &[u8], request: &Request) -> Result<Sheet, DataError> {
    let content = input::decompress(content)?;
    let sheet = if signature::is_workbook(&content) {
        workbook::parse(&content, request)?
    } else if request.sheet.is_some() {
        return Err(DataError::with_key(
            "sheet",
            "only an xlsx workbook has sheets",
        ));
    } else {
        signature::reject_unsupported_binary(&content)?;
        let text = input::decode_text(&content, request.encoding.as_deref())?;
        if request.delimiter.is_none() {
            signature::reject_markup(&text)?;
        }
        input::check_line_lengths(&text)?;
        if arff::has_signature(&text) {
            arff::parse(&text)?
        } else {
            delimited::parse(&text, request)?
        }
    };
    if sheet.row_count() == 0 {
        return Err(DataError::new("the table has a header but no rows"));
    }
    Ok(sheet)
}
