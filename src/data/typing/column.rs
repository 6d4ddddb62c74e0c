//! Assigns one column its type: the declared type, or else the type inferred from its values.

use super::column_type::{ColumnType, ExclusionReason};
use super::distinct::{DistinctValues, estimate_distinct_count};
use super::identifier::{self, NameHint};
use super::number_format::NumberFormat;
use super::numeric::{self, ParseFailures, ParsedNumbers};
use super::roles::Role;
use super::source::ColumnContext;
use super::vector::{self, Vectors};
use super::{categories, ordinal, patterns};
use crate::data::message::{format_excerpt, format_list_option};
use crate::data::parquet::StoredType;
use crate::data::reader::DeclaredType;
use crate::data::value::is_value;
use crate::data::value::number::trim_cell;
use crate::data::{DataError, Values};

/// A column with its type.
pub struct TypedColumn {
    pub column_type: ColumnType,
    /// One entry, or one per component of a vector. An excluded column has an entry only if it
    /// can serve as a fallback feature.
    pub values: Vec<Values>,
    pub notes: Vec<String>,
    /// The notation of a numeric column.
    pub number_format: NumberFormat,
}

impl TypedColumn {
    pub fn new(column_type: ColumnType, values: Values, notes: Vec<String>) -> Self {
        Self {
            column_type,
            values: vec![values],
            notes,
            number_format: NumberFormat::default(),
        }
    }

    fn from_exclusion(reason: ExclusionReason) -> Self {
        Self {
            column_type: ColumnType::Excluded(reason),
            values: Vec::new(),
            notes: Vec::new(),
            number_format: NumberFormat::default(),
        }
    }

    fn is_excluded(&self) -> bool {
        matches!(self.column_type, ColumnType::Excluded(_))
    }
}

/// Reads the column in its `role`.
pub fn read_column(context: &ColumnContext, role: &Role) -> Result<TypedColumn, DataError> {
    let is_requested = matches!(role, Role::Label | Role::Requested(_));
    if let Some(stored) = context.as_parquet()
        && *role != Role::Requested(DeclaredType::Ignored)
    {
        match (&stored.stored_type, is_requested) {
            (StoredType::Unsupported(type_name), true) => {
                return Err(DataError::new(format!(
                    "column `{}` has the type {}, which cannot be used; convert it to numbers or strings, or pass it to `--ignore`",
                    format_excerpt(context.name),
                    format_excerpt(type_name)
                )));
            }
            (StoredType::Unsupported(_), false) => {
                return Ok(TypedColumn::from_exclusion(
                    ExclusionReason::UnsupportedType,
                ));
            }
            (_, false) if stored.is_pandas_index => {
                return Ok(TypedColumn::from_exclusion(ExclusionReason::Identifier));
            }
            _ => {}
        }
    }
    let mut column = match role {
        Role::Label => return read_label(context),
        // Weka and Parquet declare all text as categorical, including names and sentences.
        Role::Declared(DeclaredType::Categorical(levels)) => {
            infer_categories(context, &DistinctValues::new(context.cells()), levels)
        }
        Role::Requested(declared) | Role::Declared(declared) => read_declared(context, declared)?,
        Role::Inferred => infer_type(context)?,
    };
    let ([values], false) = (
        column.values.as_slice(),
        matches!(column.column_type, ColumnType::Vector(_)),
    ) else {
        return Ok(column);
    };
    if (0..values.rows()).all(|row| values.is_missing(row)) {
        column.values.clear();
        column.column_type = ColumnType::Excluded(ExclusionReason::Empty);
        return Ok(column);
    }
    let is_inferred = *role == Role::Inferred || (context.as_parquet().is_some() && !is_requested);
    let reason = match values {
        Values::Numeric(numbers)
            if is_inferred
                && identifier::is_cluster_column_name(context.name, context.all_names)
                && identifier::are_integers(numbers) =>
        {
            ExclusionReason::ClusterAssignment
        }
        _ if is_inferred && is_constant(values) => {
            // A checkbox may be exported as 1 or blank.
            if column.column_type == ColumnType::Numeric && values.count_missing() > 0 {
                let checkbox = read_categories(context, &DistinctValues::new(context.cells()), &[]);
                if !is_constant(&checkbox.values[0])
                    && checkbox.values[0].count_missing() < values.count_missing()
                {
                    return Ok(checkbox);
                }
            }
            ExclusionReason::Constant
        }
        Values::Numeric(_) if is_inferred && is_unnamed_index(context) => {
            ExclusionReason::Identifier
        }
        Values::Numeric(numbers)
            if !is_requested
                && column.column_type == ColumnType::Numeric
                && is_numeric_identifier(context, numbers) =>
        {
            if identifier::is_measurement_with_identifier_name(context.name, numbers) {
                column.notes.push(format!(
                    "took `{}` for a measurement; if it is an identifier, pass {}",
                    format_excerpt(context.name),
                    format_list_option("ignore", context.name)
                ));
                return Ok(column);
            }
            ExclusionReason::Identifier
        }
        _ => return Ok(column),
    };
    column.column_type = ColumnType::Excluded(reason);
    Ok(column)
}

fn is_constant(values: &Values) -> bool {
    match values {
        Values::Numeric(numbers) => {
            let mut present = numbers.iter().filter(|number| !number.is_nan());
            present
                .next()
                .is_none_or(|first| present.all(|number| number == first))
        }
        Values::Categorical(levels) | Values::Ordinal(levels) => levels.names.len() < 2,
    }
}

/// Whether this is the unnamed index column that pandas and R write, whose values may repeat.
fn is_unnamed_index(context: &ColumnContext) -> bool {
    let header = context.get_header().map(str::trim);
    header.is_some_and(|name| name == "Unnamed: 0" || name.starts_with("__index_level_"))
        || (header == Some("") && context.index == 0)
}

fn is_numeric_identifier(context: &ColumnContext, numbers: &[f64]) -> bool {
    identifier::are_integers(numbers)
        && identifier::are_row_identifiers(
            numbers,
            context.classify_name(),
            context.index == 0,
            context.get_header().is_some(),
        )
}

fn read_label(context: &ColumnContext) -> Result<TypedColumn, DataError> {
    let declared_levels = match context.declared {
        Some(DeclaredType::Categorical(levels)) => levels.as_slice(),
        _ => &[],
    };
    let (distinct, mut notes) = (DistinctValues::new(context.cells()), Vec::new());
    let levels = categories::read_levels(context, &distinct, declared_levels, &mut notes);
    if levels.names.is_empty() {
        return Err(DataError::with_key(
            "label",
            "the label column has no values",
        ));
    }
    let classes = Values::Categorical(ordinal::sort_classes(context, &levels));
    Ok(TypedColumn::new(ColumnType::Label, classes, notes))
}

fn read_declared(
    context: &ColumnContext,
    declared: &DeclaredType,
) -> Result<TypedColumn, DataError> {
    let find_distinct = || DistinctValues::new(context.cells());
    match declared {
        DeclaredType::Ignored => Ok(TypedColumn::from_exclusion(ExclusionReason::Ignored)),
        DeclaredType::Numeric | DeclaredType::Date(_) => {
            if let Some(dates) = numeric::parse_declared_dates(context) {
                return finish_numbers(context, dates);
            }
            if let Some(vectors) = vector::read_vectors(context)? {
                return finish_vectors(context, vectors);
            }
            match numeric::read_plain_numbers(context)? {
                Some(numbers) => finish_numbers(context, numbers),
                None => {
                    let numbers = numeric::parse_numbers(context, &find_distinct(), |_| true)?;
                    finish_numbers(context, numbers)
                }
            }
        }
        DeclaredType::Categorical(levels) => Ok(read_categories(context, &find_distinct(), levels)),
        DeclaredType::Ordinal(order) => {
            let mut notes = Vec::new();
            let levels = categories::read_levels(context, &find_distinct(), order, &mut notes);
            let values = Values::Ordinal(ordinal::order_levels(context, &levels, order)?);
            Ok(TypedColumn::new(ColumnType::Ordinal, values, notes))
        }
    }
}

fn finish_numbers(
    context: &ColumnContext,
    mut numbers: ParsedNumbers,
) -> Result<TypedColumn, DataError> {
    numbers.check_failures(context)?;
    numeric::normalize_missing(context, &mut numbers.values, &mut numbers.notes);
    numbers.resolve_dates(context);
    let number_format = NumberFormat::from_values(context, numbers.column_type, &numbers.values);
    let values = Values::Numeric(numbers.values);
    Ok(TypedColumn {
        number_format,
        ..TypedColumn::new(numbers.column_type, values, numbers.notes)
    })
}

fn finish_vectors(context: &ColumnContext, vectors: Vectors) -> Result<TypedColumn, DataError> {
    Ok(finish_components(
        context,
        vectors.into_components(context)?,
    ))
}

/// Builds a vector column from its `components`, which are its numeric columns.
pub fn finish_components(context: &ColumnContext, mut components: Vec<Vec<f64>>) -> TypedColumn {
    if components.is_empty() {
        return TypedColumn::from_exclusion(ExclusionReason::Empty);
    }
    let mut notes = Vec::new();
    for component in &mut components {
        numeric::normalize_missing(context, component, &mut notes);
    }
    TypedColumn {
        column_type: ColumnType::Vector(components.len()),
        values: components.into_iter().map(Values::Numeric).collect(),
        notes,
        number_format: NumberFormat::default(),
    }
}

fn read_categories(
    context: &ColumnContext,
    distinct: &DistinctValues,
    declared_levels: &[String],
) -> TypedColumn {
    let mut notes = Vec::new();
    let mut levels = categories::read_levels(context, distinct, declared_levels, &mut notes);
    if declared_levels.is_empty() {
        categories::add_unchecked_level(context, &mut levels, &mut notes);
    }
    TypedColumn::new(ColumnType::Categorical, Values::Categorical(levels), notes)
}

/// Reads the column as categories, and excludes it if too few rows share a category.
fn infer_categories(
    context: &ColumnContext,
    distinct: &DistinctValues,
    declared_levels: &[String],
) -> TypedColumn {
    let column = read_categories(context, distinct, declared_levels);
    let reason = match &column.values[0] {
        values @ Values::Categorical(levels) => identifier::find_exclusion_reason(
            levels.names.iter().map(String::as_str),
            levels.names.len(),
            values.rows() - values.count_missing(),
            context.classify_name(),
        ),
        _ => None,
    };
    reason.map_or(column, TypedColumn::from_exclusion)
}

/// Fast path that excludes a long column of identifiers or free text on the basis of a sample.
fn exclude_by_sample(context: &ColumnContext, is_code: bool) -> Option<ExclusionReason> {
    const MIN_ROWS: usize = 10_000;
    const SAMPLE_SIZE: usize = 500;
    let (row_count, cells) = (context.source.row_count(), context.cells());
    if row_count < MIN_ROWS {
        return None;
    }
    let stride = row_count / SAMPLE_SIZE;
    let sample = (0..SAMPLE_SIZE).map(|index| trim_cell(cells.get(index * stride)));
    if 10 * estimate_distinct_count(sample.clone()) < 8 * SAMPLE_SIZE
        || (!is_code && sample.clone().any(is_value))
    {
        return None;
    }
    let distinct_count = estimate_distinct_count(cells.iter().map(trim_cell));
    identifier::find_exclusion_reason(sample, distinct_count, row_count, context.classify_name())
}

fn infer_type(context: &ColumnContext) -> Result<TypedColumn, DataError> {
    let is_text = context.as_parquet().is_none();
    let infer_as_categories =
        || infer_categories(context, &DistinctValues::new(context.cells()), &[]);
    if is_text && let Some(note) = patterns::detect_multi_select(context)? {
        let mut column = infer_as_categories();
        column.notes.push(note);
        return Ok(column);
    }
    if let Some(vectors) = vector::read_vectors(context)? {
        // Lists of different lengths that many rows share, such as `[1]` and `[1, 3]`, are categories.
        let categories = (is_text && vectors.is_ragged()).then(infer_as_categories);
        return match categories.filter(|column| !column.is_excluded()) {
            Some(column) => Ok(column),
            None => finish_vectors(context, vectors),
        };
    }
    let mut is_code = context.classify_name() == NameHint::Code;
    if let Some(numbers) = numeric::read_plain_numbers(context)? {
        is_code = (is_code
            && !identifier::is_measurement_with_identifier_name(context.name, &numbers.values))
            || (is_text && identifier::has_zero_padded_codes(context.cells()));
        if !is_code
            || numbers.column_type != ColumnType::Numeric
            || !identifier::are_integers(&numbers.values)
        {
            return finish_numbers(context, numbers);
        }
    }
    if let Some(reason) = exclude_by_sample(context, is_code) {
        return Ok(TypedColumn::from_exclusion(reason));
    }
    let distinct = DistinctValues::new(context.cells());
    let mut note = None;
    let texts = distinct.values.iter().map(|value| value.text);
    if !is_code && !patterns::are_date_like_categories(texts) {
        let numbers = numeric::parse_numbers(context, &distinct, is_numeric_with_failures)?;
        let failures = &numbers.failures;
        if is_numeric_with_failures(failures) {
            return finish_numbers(context, numbers);
        }
        let is_mostly_numeric = failures.parsed_count >= failures.count;
        note = failures.first_row.filter(|_| is_mostly_numeric).map(|row| {
            format!(
                "{}: `{}` is one of many cells that are not numbers, so the column is not numeric",
                context.format_position(row),
                format_excerpt(context.cells().get(row))
            )
        });
    }
    let mut column = infer_categories(context, &distinct, &[]);
    column.notes.extend(note);
    Ok(column)
}

/// Whether `failures` are typos in a numeric column, as opposed to evidence of another type.
fn is_numeric_with_failures(failures: &ParseFailures) -> bool {
    const MAX_SHORT_LIST_LEN: usize = 10;
    let ParseFailures {
        count,
        distinct_count,
        parsed_count,
        parsed_distinct_count,
        ..
    } = *failures;
    let are_frequent = 10 * count > count + parsed_count;
    // For example the door counts 2, 3, 4, 5more.
    let is_short_list = distinct_count + parsed_distinct_count <= MAX_SHORT_LIST_LEN
        && are_frequent
        && count > 2 * distinct_count;
    let is_mixed_text = distinct_count > MAX_SHORT_LIST_LEN && are_frequent;
    let is_marker_among_measurements =
        distinct_count <= 2 && parsed_distinct_count > MAX_SHORT_LIST_LEN;
    let is_mostly_numeric = parsed_count > count || (count == 1 && parsed_count == 1);
    count == 0
        || is_marker_among_measurements
        || (is_mostly_numeric && !is_short_list && !is_mixed_text)
}
