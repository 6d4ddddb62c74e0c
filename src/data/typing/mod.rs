//! Type inference: converts the columns of a sheet or a Parquet file to features and classes.

mod categories;
mod column;
mod column_type;
mod distinct;
mod identifier;
mod markers;
mod matrix;
mod new_rows;
mod notation;
mod number_format;
mod numeric;
mod ordinal;
mod patterns;
mod roles;
mod schema;
mod source;
mod typed;
mod vector;

pub use column_type::{ColumnType, ExclusionReason};
pub(crate) use matrix::parse_matrix_sheet;
pub use schema::Schema;
pub(crate) use source::Source;
pub use typed::TypedTable;
pub(crate) use typed::describe_distance_matrix;

use std::borrow::Cow;

use rayon::prelude::*;

use self::column::TypedColumn;
use self::notation::Notation;
use self::roles::Role;
use self::schema::{ColumnFormat, ColumnSchema};
use self::source::ColumnContext;
use super::message::format_names;
use super::reader::DeclaredType;
use super::{Classes, Column, DataError, Decimal, Request, Table, Values, limits};

/// Reads each column like its entry of `known_columns`, or else in its role, and returns it with its format.
/// On failure, returns the error of the leftmost column.
fn read_columns(
    source: Source,
    names: &[String],
    roles: &[Role],
    known_columns: &[Option<&ColumnSchema>],
    request: &Request,
) -> Result<(Vec<TypedColumn>, Vec<Option<ColumnFormat>>), DataError> {
    let may_be_numeric = |role: &Role| match role {
        Role::Requested(declared) | Role::Declared(declared) => {
            matches!(declared, DeclaredType::Numeric | DeclaredType::Ordinal(_))
        }
        Role::Label => false,
        Role::Inferred => true,
    };
    let (notations, has_decimal_points) = match (source.as_sheet(), request.decimal) {
        (Some(sheet), None) => {
            notation::detect_notations(sheet, &roles.iter().map(may_be_numeric).collect::<Vec<_>>())
        }
        (_, requested) => {
            let decimal = requested.unwrap_or(Decimal::Point);
            let notations = vec![Notation::Known(decimal); names.len()];
            (notations, decimal == Decimal::Point)
        }
    };
    let declared_types = source.list_declared_types();
    let read_column = |index: usize| {
        let context = ColumnContext {
            source,
            index,
            name: &names[index],
            all_names: names,
            declared: declared_types[index].as_ref(),
            notation: notations[index],
            has_decimal_points,
            request,
        };
        if let Some(Some(ColumnSchema { format, .. })) = known_columns.get(index) {
            return Ok((
                new_rows::read_column(&context, format)?,
                Some(format.clone()),
            ));
        }
        let column = column::read_column(&context, &roles[index])?;
        let format = ColumnFormat::from_column(&context, &column);
        Ok((column, format))
    };
    let results: Vec<_> = (0..names.len()).into_par_iter().map(read_column).collect();
    results.into_iter().collect()
}

/// If no column is a feature, restores one group of excluded columns, so that a table of one row
/// can be clustered. Constant columns come first: identifiers must not separate equal rows.
fn restore_fallback_features(columns: &mut [TypedColumn]) {
    if columns.iter().any(|it| it.column_type < ColumnType::Label) {
        return;
    }
    let is_restorable =
        |column: &TypedColumn| !column.values.is_empty() && column.column_type != ColumnType::Label;
    let restorable = columns.iter().filter(|column| is_restorable(column));
    let fallback_type = restorable.map(|column| column.column_type).max();
    for column in columns {
        if is_restorable(column) && Some(column.column_type) == fallback_type {
            column.column_type = match column.values[0] {
                Values::Numeric(_) => ColumnType::Numeric,
                _ => ColumnType::Categorical,
            };
        }
    }
}

/// Assigns each column the type that `request` or the file declares, or else an inferred type. With
/// `request.schema`, only its columns are features.
pub(crate) fn infer_types<'a>(
    source: impl Into<Source<'a>>,
    request: &Request,
) -> Result<TypedTable, DataError> {
    const MAX_NOTES: usize = 20;
    let source = source.into();
    let names = source.list_names();
    let mut roles = roles::assign_roles(source, &names, request)?;
    if request.is_distance_matrix {
        matrix::assign_matrix_roles(source, &mut roles)?;
    }
    let (mut known_columns, mut reading_request) = (Vec::new(), Cow::Borrowed(request));
    if let Some(schema) = request.schema.as_ref().filter(|it| !it.columns.is_empty()) {
        known_columns = schema.match_columns(source, &names, &mut roles)?;
        let markers = schema.missing.iter().cloned();
        reading_request.to_mut().missing.extend(markers);
    }
    let (mut columns, formats) =
        read_columns(source, &names, &roles, &known_columns, &reading_request)?;
    let marker_notes = markers::describe_marker_matches(source, &names, &columns, request);
    restore_fallback_features(&mut columns);

    let (mut features, mut classes, mut column_types, mut notes) =
        (Vec::new(), None, Vec::new(), Vec::new());
    let lacks_header = source.as_sheet().is_some_and(|it| it.header.is_none());
    let mut schema = Schema {
        columns: Vec::new(),
        unnamed_column_count: lacks_header.then_some(names.len()),
        missing: reading_request.missing.clone(),
    };
    let columns = names.into_iter().zip(columns).zip(formats).enumerate();
    for (index, ((file_name, mut column), format)) in columns {
        let known_column = known_columns.get(index).copied().flatten();
        let name = known_column.map_or(&file_name, |it| &it.name);
        if let Some(format) = format.filter(|_| column.column_type < ColumnType::Label) {
            let name = name.clone();
            schema.columns.push(ColumnSchema { name, format });
        }
        for (component, values) in column.values.into_iter().enumerate() {
            match (column.column_type, values) {
                (ColumnType::Label, Values::Categorical(levels)) => classes = Some(levels),
                (ColumnType::Excluded(_), _) => {}
                (ColumnType::Vector(_), values) => features.push(Column {
                    name: format!("{name}[{component}]"),
                    values,
                }),
                (_, values) => features.push(Column {
                    name: name.clone(),
                    values,
                }),
            }
        }
        column_types.push((file_name, column.column_type));
        notes.append(&mut column.notes);
    }
    limits::check_shape(source.row_count(), features.len())?;
    if notes.len() > MAX_NOTES {
        let omitted_count = notes.split_off(MAX_NOTES).len();
        notes.push(format!("and {omitted_count} more such notes"));
    }
    if let Some(sheet) = source.as_sheet() {
        notes.splice(..0, sheet.notes.iter().cloned());
    }
    let table = Table::new(features);
    notes.extend(marker_notes);

    let excluded_clusters = ColumnType::Excluded(ExclusionReason::ClusterAssignment);
    let cluster_column = column_types.iter().find(|it| it.1 == excluded_clusters);
    let label_candidate = typed::find_label_candidate(&table)
        .or_else(|| cluster_column.map(|(name, _)| name.clone()))
        .filter(|_| classes.is_none());
    let typed = TypedTable {
        table,
        classes,
        column_types,
        schema,
        notes,
        label_candidate,
    };
    if typed.table.columns().is_empty() {
        let reasons = typed.describe_types(|_| true).join("; ");
        return Err(DataError::new(format!(
            "no column can be used ({reasons}); name one with `--numeric` or `--categorical`, or check the delimiter"
        )));
    }
    Ok(typed)
}

/// Reads the classes from the column that `request.label` names, or else from the only column.
pub(crate) fn read_classes(source: Source, request: &Request) -> Result<Classes, DataError> {
    let names = source.list_names();
    let mut roles = match (&request.label, names.len()) {
        (None, 1) => vec![Role::Label],
        (None, _) => {
            let names = format_names(&names);
            let message = format!("it has several columns ({names}); name one with `label`");
            return Err(DataError::with_key("label", message));
        }
        (Some(_), _) => roles::assign_roles(source, &names, request)?,
    };
    for role in roles.iter_mut().filter(|role| **role != Role::Label) {
        *role = Role::Requested(DeclaredType::Ignored);
    }
    let columns = read_columns(source, &names, &roles, &[], request)?
        .0
        .into_iter();
    match columns.flat_map(|column| column.values).next() {
        Some(Values::Categorical(classes)) => Ok(classes),
        _ => unreachable!("exactly one column has the role of label"),
    }
}
