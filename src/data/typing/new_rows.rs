//! Reads new rows with the [`Schema`] of the training rows, without type inference.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::categories::normalize_name;
use super::column::{self, TypedColumn};
use super::distinct::DistinctValues;
use super::notation::Notation;
use super::number_format::{NumberFormat, NumberKind};
use super::numeric::{self, ParsedNumbers};
use super::roles::Role;
use super::schema::{ColumnFormat, ColumnSchema, LevelFormat, Schema};
use super::source::{ColumnContext, Source};
use super::{ColumnType, vector};
use crate::cluster::model::describe_absent_columns;
use crate::data::message::{format_excerpt, quote_for_shell};
use crate::data::parquet::StoredType;
use crate::data::reader::{self, DeclaredType, Sheet};
use crate::data::value::date::is_time_of_day;
use crate::data::value::number::{is_always_missing, trim_cell};
use crate::data::{DataError, Decimal, Levels, Request, Values, limits};
use crate::text;

impl Schema {
    /// Parses `content`. It has a header if the training file had one, or if it names the columns.
    pub(crate) fn parse_sheet(
        &self,
        content: &[u8],
        request: &Request,
    ) -> Result<Sheet, DataError> {
        let has_decimal_comma = self.columns.iter().any(|column| {
            matches!(&column.format, ColumnFormat::Number(it) if it.decimal == Some(Decimal::Comma))
        });
        let parse = |has_header| {
            let request = Request {
                header: request.header.or(Some(has_header)),
                // Only the choice of the delimiter depends on this.
                decimal: (request.decimal).or(has_decimal_comma.then_some(Decimal::Comma)),
                ..request.clone()
            };
            reader::parse(content, &request)
        };
        let has_feature_name = |sheet: &Sheet| {
            let header = sheet.header.iter().flatten();
            let header: HashSet<&str> = header.map(|name| name.trim()).collect();
            self.iter_names().any(|name| header.contains(name))
        };
        match parse(true) {
            result if self.unnamed_column_count.is_none() => result,
            Ok(sheet) if has_feature_name(&sheet) => Ok(sheet),
            _ => parse(false),
        }
    }

    /// Fails unless columns without names can be matched by position.
    pub(crate) fn check_unnamed_columns(&self, column_count: usize) -> Result<(), DataError> {
        match self.unnamed_column_count {
            Some(expected) if expected != column_count => Err(DataError::new(format!(
                "the new rows have {}, but the training rows had {expected}; without a header, columns are matched by position, so give the same columns, none of them empty, or a header with the names x1, x2, …",
                text::format_count(column_count, "column")
            ))),
            _ => Ok(()),
        }
    }

    /// Returns the training column of each of `names`, matched exactly or else without letter case,
    /// and sets the `roles` of the others to ignored. Fails if a feature is absent.
    pub(super) fn match_columns(
        &self,
        source: Source,
        names: &[String],
        roles: &mut [Role],
    ) -> Result<Vec<Option<&ColumnSchema>>, DataError> {
        if source.as_sheet().is_some_and(|it| it.header.is_none()) {
            self.check_unnamed_columns(names.len())?;
        }
        let mut unmatched: Vec<&ColumnSchema> = self.columns.iter().collect();
        let mut matched = vec![None; names.len()];
        let key_functions: [fn(&str) -> String; 2] = [str::to_owned, str::to_lowercase];
        for to_key in key_functions {
            // A key that two columns share matches neither.
            let mut indices: HashMap<String, Option<usize>> = HashMap::new();
            for index in (0..names.len()).filter(|&index| matched[index].is_none()) {
                let entry = indices.entry(to_key(&names[index]));
                entry.and_modify(|it| *it = None).or_insert(Some(index));
            }
            unmatched.retain(|&column| {
                let index = indices.remove(&to_key(&column.name)).flatten();
                index.map(|index| matched[index] = Some(column)).is_none()
            });
        }
        let absent_names: Vec<&str> = unmatched.iter().map(|it| &*it.name).collect();
        if !absent_names.is_empty() {
            return Err(DataError::new(describe_absent_columns(&absent_names)));
        }
        for ((role, column), name) in roles.iter_mut().zip(&matched).zip(names) {
            *role = match (&*role, column.map(|it| &it.format)) {
                (Role::Label, None) => Role::Label,
                (Role::Label, Some(_)) => {
                    let message = format!(
                        "`{}` is a feature of the model, so it cannot be the label",
                        format_excerpt(name)
                    );
                    return Err(DataError::with_key("label", message));
                }
                (_, None) => Role::Requested(DeclaredType::Ignored),
                (_, Some(ColumnFormat::Number(_))) => Role::Requested(DeclaredType::Numeric),
                (_, Some(_)) => Role::Requested(DeclaredType::Categorical(Vec::new())),
            };
        }
        Ok(matched)
    }
}

/// Reads the column in `format`. The request's `decimal` and `dates` override it.
pub fn read_column(
    context: &ColumnContext,
    format: &ColumnFormat,
) -> Result<TypedColumn, DataError> {
    if let Some(StoredType::Unsupported(type_name)) = context.as_parquet().map(|it| &it.stored_type)
    {
        return Err(DataError::new(format!(
            "the model needs the column `{}`, whose type {} cannot be used; convert it to numbers or strings",
            format_excerpt(context.name),
            format_excerpt(type_name)
        )));
    }
    match format {
        ColumnFormat::Number(format) => read_numbers(context, format),
        ColumnFormat::Vector { dimension } => read_vectors(context, *dimension),
        ColumnFormat::Levels(format) => Ok(read_levels(context, format)),
    }
}

fn read_numbers(context: &ColumnContext, format: &NumberFormat) -> Result<TypedColumn, DataError> {
    let format = NumberFormat {
        decimal: context.request.decimal.or(format.decimal),
        date_order: context.request.dates.or(format.date_order),
        ..format.clone()
    };
    let context = &ColumnContext {
        notation: format.decimal.map_or(context.notation, Notation::Known),
        ..*context
    };
    let (column_type, mut notes) = (format.kind.to_column_type(), Vec::new());
    let fits_format = |numbers: &ParsedNumbers| {
        let is_time = |days: &f64| days.is_nan() || is_time_of_day(*days);
        numbers.column_type == column_type
            && numbers.failures.count == 0
            && match format.kind {
                NumberKind::Plain => format.unit.is_empty() || context.as_parquet().is_some(),
                NumberKind::TimeOfDay { .. } => numbers.values.iter().all(is_time),
                NumberKind::Date | NumberKind::Duration => true,
            }
    };
    let numbers = match numeric::parse_declared_dates(context) {
        None => numeric::read_plain_numbers(context)?,
        dates => dates,
    };
    let mut values = match numbers.filter(fits_format) {
        Some(numbers) => numbers.values,
        None => parse_cells(context, &format)?,
    };
    numeric::normalize_missing(context, &mut values, &mut notes);
    if let NumberKind::TimeOfDay { start } = format.kind {
        for time in &mut values {
            *time = time.rem_euclid(1.0);
            *time -= (*time - start).floor();
        }
    }
    Ok(TypedColumn::new(
        column_type,
        Values::Numeric(values),
        notes,
    ))
}

/// Parses each distinct cell in `format`. Fails at the first that does not fit it.
fn parse_cells(context: &ColumnContext, format: &NumberFormat) -> Result<Vec<f64>, DataError> {
    let distinct = DistinctValues::new(context.cells());
    let format = &format.with_date_order(distinct.values.iter().map(|it| it.text));
    let markers = context.request.missing.iter();
    let sentinels: Vec<f64> = markers.filter_map(|marker| marker.parse().ok()).collect();
    let parse = |text: &str| {
        let is_sentinel = text.parse::<f64>().is_ok_and(|it| sentinels.contains(&it));
        match is_sentinel || context.is_missing_number(text) {
            true => Some(f64::NAN),
            false => format.parse_cell(context, text),
        }
    };
    let results = distinct
        .values
        .par_iter()
        .map(|it| parse(it.text).ok_or(it.first_row));
    let results: Vec<Result<f64, usize>> = results.collect();
    match results.into_iter().collect::<Result<Vec<f64>, usize>>() {
        Ok(values) => Ok(distinct.expand_to_rows(&values)),
        Err(row) => Err(build_cell_error(context, row, &format.describe(context))),
    }
}

fn build_cell_error(context: &ColumnContext, row: usize, expected: &str) -> DataError {
    let cell = format_excerpt(trim_cell(context.cells().get(row)));
    DataError::new(format!(
        "{}: the model expects {expected}, not `{cell}`; correct the cell, or count it as missing with `--missing {}`",
        context.format_position(row),
        quote_for_shell(&cell)
    ))
}

fn read_vectors(context: &ColumnContext, dimension: usize) -> Result<TypedColumn, DataError> {
    let mut components = match vector::read_vectors(context)? {
        Some(vectors) => vectors.into_components(context)?,
        None => Vec::new(),
    };
    if components.len() != dimension {
        let mut cells = context.cells().iter().map(trim_cell);
        let is_present = |cell| cell != "[]" && !context.is_missing_number(cell);
        if let Some(row) = cells.position(is_present) {
            let expected = format!("vectors of {}", text::format_count(dimension, "number"));
            return Err(build_cell_error(context, row, &expected));
        }
        limits::check_shape(context.source.row_count(), dimension)?;
        components = vec![vec![f64::NAN; context.source.row_count()]; dimension];
    }
    Ok(column::finish_components(context, components))
}

/// Matches each cell to a training level by its exact spelling, or else by its normalised spelling
/// if only one level has that. Other values become levels after the training levels.
fn read_levels(context: &ColumnContext, format: &LevelFormat) -> TypedColumn {
    let aliases = format.aliases.iter().map(|(text, &code)| (text, code));
    let spellings = format.names.iter().zip(0..).chain(aliases);
    let spellings = spellings.filter(|&(_, code)| (code as usize) < format.names.len());
    let exact_codes: HashMap<&str, u32> = spellings.map(|(text, code)| (&**text, code)).collect();
    let mut normalized_codes: HashMap<String, Option<u32>> = HashMap::new();
    for (text, &code) in &exact_codes {
        let entry = normalized_codes.entry(normalize_name(text));
        entry.or_insert(Some(code)).take_if(|it| *it != code);
    }
    let (distinct, mut names) = (DistinctValues::new(context.cells()), format.names.clone());
    let find_code = |text: &str| match (context.get_missing_override(text), exact_codes.get(text)) {
        (Some(true), _) => Levels::MISSING,
        (_, Some(&code)) => code,
        (None, None) if is_always_missing(text) => Levels::MISSING,
        _ => match normalized_codes.get(&normalize_name(text)) {
            Some(&Some(code)) => code,
            _ => {
                names.push(text.to_owned());
                names.len() as u32 - 1
            }
        },
    };
    let codes: Vec<u32> = (distinct.values.iter().map(|it| it.text).map(find_code)).collect();
    let codes = distinct.expand_to_rows(&codes);
    let (column_type, values) = match (format.is_ordinal, Levels { codes, names }) {
        (true, levels) => (ColumnType::Ordinal, Values::Ordinal(levels)),
        (false, levels) => (ColumnType::Categorical, Values::Categorical(levels)),
    };
    TypedColumn::new(column_type, values, Vec::new())
}
