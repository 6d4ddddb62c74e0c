//! Finds the header, row names and numeric columns of a distance matrix from its shape.
//!
//! Inference is bypassed: it could take a column of distances for an identifier or a constant.

use super::roles::{Role, assign_roles};
use super::source::Source;
use crate::data::reader::{self, DeclaredType, Sheet};
use crate::data::{DataError, Request};
use crate::distance::Precomputed;

/// Returns the indices of the columns that are not labels, ignored, or a pandas index.
fn find_matrix_columns(source: Source, roles: &[Role]) -> Vec<usize> {
    let is_matrix_column = |&index: &usize| match (&roles[index], source) {
        (Role::Label | Role::Requested(DeclaredType::Ignored), _) => false,
        (_, Source::Parquet(table)) => !table.columns()[index].is_pandas_index,
        (_, Source::Sheet(_)) => true,
    };
    (0..roles.len()).filter(is_matrix_column).collect()
}

/// Parses `content`, with a header unless the first line is needed to make the matrix square.
pub(crate) fn parse_matrix_sheet(content: &[u8], request: &Request) -> Result<Sheet, DataError> {
    let parse = |has_header| {
        let header = request.header.or(Some(has_header));
        reader::parse(
            content,
            &Request {
                header,
                ..request.clone()
            },
        )
    };
    let sheet = parse(true)?;
    let source = Source::Sheet(&sheet);
    let Ok(roles) = assign_roles(source, &source.list_names(), request) else {
        // The request may name columns as `x1`, `x2`, … or misspell one; inference reports that.
        return Ok(sheet);
    };
    let columns = find_matrix_columns(source, &roles);
    let is_number = |text: &str| text.trim().replace(',', ".").parse::<f64>().is_ok();
    let has_header = match columns.len().checked_sub(sheet.row_count()) {
        // Either both a header and row names, or neither: the corner is then a distance.
        Some(1) => (sheet.header.as_ref()).is_some_and(|header| !is_number(&header[columns[0]])),
        Some(2) => false,
        _ => true,
    };
    if has_header { Ok(sheet) } else { parse(false) }
}

/// Declares the matrix's columns numeric, and ignores one extra leading column of row names.
pub(super) fn assign_matrix_roles(source: Source, roles: &mut [Role]) -> Result<(), DataError> {
    let mut columns = find_matrix_columns(source, roles);
    if columns.len() == source.row_count() + 1 {
        roles[columns.remove(0)] = Role::Requested(DeclaredType::Ignored);
    }
    Precomputed::require_square(source.row_count(), columns.len()).map_err(DataError::new)?;
    for index in columns {
        roles[index] = Role::Requested(DeclaredType::Numeric);
    }
    Ok(())
}
