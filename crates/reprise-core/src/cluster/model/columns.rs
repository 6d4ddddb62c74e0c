//! Matches the columns and levels of new rows to those of the training rows.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::method::MethodError;
use crate::table::{Column, Levels, Table, Values};
use crate::text;

/// Returns the columns of `table` that have the names of the `training` columns, in their order and
/// with their types and level codes, and a note for each column that has unseen levels.
///
/// Unseen categories follow the training levels. An unseen ordinal level has no rank, and becomes a
/// missing value. A level need not occur in any row of the result.
pub fn align_columns(
    training: &[Column],
    table: &Table,
) -> Result<(Table, Vec<String>), MethodError> {
    // Columns that share a name are matched in order.
    let mut columns_by_name: HashMap<&str, Vec<&Column>> = HashMap::new();
    for column in table.columns().iter().rev() {
        let namesakes = columns_by_name.entry(&column.name).or_default();
        namesakes.push(column);
    }
    let (mut pairs, mut absent_names) = (Vec::new(), Vec::new());
    for expected in training {
        match columns_by_name.get_mut(&*expected.name).and_then(Vec::pop) {
            Some(column) => pairs.push((expected, column)),
            None => absent_names.push(&*expected.name),
        }
    }
    if !absent_names.is_empty() {
        return Err(MethodError::Failed(describe_absent_columns(&absent_names)));
    }
    let aligned = pairs.into_par_iter().map(|(a, b)| align_column(a, b));
    let aligned: Vec<_> = aligned.collect();
    let (columns, notes): (Vec<_>, Vec<_>) = aligned.into_iter().collect::<Result<_, _>>()?;
    Ok((Table::new(columns), notes.into_iter().flatten().collect()))
}

/// Formats the error for new rows that lack the training columns `names`, of which there is at
/// least one.
pub fn describe_absent_columns(names: &[&str]) -> String {
    let others = match names.len() - 1 {
        0 => String::new(),
        count => format!(" and {}", text::format_count(count, "other column")),
    };
    format!(
        "the model needs the column `{}`{others}, which the new rows lack; add each under its name, with empty cells where the values are unknown",
        names[0].escape_debug()
    )
}

fn align_column(
    expected: &Column,
    column: &Column,
) -> Result<(Column, Option<String>), MethodError> {
    let (name, row_count) = (expected.name.clone(), column.values.rows());
    let (values, note) = match (&expected.values, &column.values) {
        (Values::Numeric(_), Values::Numeric(_)) => (column.values.clone(), None),
        (Values::Numeric(_), values) => {
            if let Some(row) = (0..row_count).find(|&row| !values.is_missing(row)) {
                return Err(MethodError::Failed(format!(
                    "column `{}` was numeric in training, but row {} has the category `{}`; convert the column to numbers",
                    name.escape_debug(),
                    row + 1,
                    values.format_value(row).escape_debug()
                )));
            }
            (Values::Numeric(vec![f64::NAN; row_count]), None)
        }
        (Values::Categorical(known), values) => {
            let levels = recode_levels(&known.names, values);
            let note = describe_unseen_levels(&name, &levels, known.names.len());
            (Values::Categorical(levels), note)
        }
        (Values::Ordinal(known), values) => {
            let mut levels = recode_levels(&known.names, values);
            let note = describe_unseen_levels(&name, &levels, known.names.len());
            levels.names.truncate(known.names.len());
            for code in &mut levels.codes {
                if *code as usize >= known.names.len() {
                    *code = Levels::MISSING;
                }
            }
            (Values::Ordinal(levels), note)
        }
    };
    Ok((Column { name, values }, note))
}

/// Returns `values` as levels whose names start with `known_names`. Numbers are matched as text.
fn recode_levels(known_names: &[String], values: &Values) -> Levels {
    let mut names = known_names.to_vec();
    let mut codes_by_name: HashMap<String, u32> = names.iter().cloned().zip(0..).collect();
    let mut find_code = |name: String| {
        *codes_by_name.entry(name).or_insert_with_key(|name| {
            names.push(name.clone());
            names.len() as u32 - 1
        })
    };
    let codes = match values {
        Values::Numeric(numbers) => {
            let encode = |number: &f64| match number.is_nan() {
                true => Levels::MISSING,
                false => find_code((number + 0.0).to_string()),
            };
            numbers.iter().map(encode).collect()
        }
        Values::Categorical(levels) | Values::Ordinal(levels) => {
            let new_codes: Vec<u32> = levels.names.iter().cloned().map(find_code).collect();
            let recode = |&code: &u32| *new_codes.get(code as usize).unwrap_or(&Levels::MISSING);
            levels.codes.iter().map(recode).collect()
        }
    };
    Levels { codes, names }
}

fn describe_unseen_levels(name: &str, levels: &Levels, known_count: usize) -> Option<String> {
    const MAX_CHARS: usize = 40;
    let codes = levels.codes.iter().map(|&code| code as usize);
    let mut unseen = codes.filter(|code| (known_count..levels.names.len()).contains(code));
    let example: String = levels.names[unseen.next()?]
        .chars()
        .take(MAX_CHARS)
        .collect();
    Some(format!(
        "`{}` has a category that no training row had, such as `{}`, in {}; the other columns decide there",
        name.escape_debug(),
        example.escape_debug(),
        text::format_count(1 + unseen.count(), "row")
    ))
}

/// Copies `rows` of `column`, keeping every level's name and code.
pub(super) fn select_cells(column: &Column, rows: &[usize]) -> Column {
    let select_levels = |levels: &Levels| Levels {
        codes: rows.iter().map(|&row| levels.codes[row]).collect(),
        names: levels.names.clone(),
    };
    Column {
        name: column.name.clone(),
        values: match &column.values {
            Values::Numeric(_) => column.values.select_rows(rows),
            Values::Categorical(levels) => Values::Categorical(select_levels(levels)),
            Values::Ordinal(levels) => Values::Ordinal(select_levels(levels)),
        },
    }
}

/// Returns the number or level code in `row`, or NaN if it is missing.
#[inline]
pub(super) fn get_number(values: &Values, row: usize) -> f64 {
    match values {
        Values::Numeric(numbers) => numbers[row],
        Values::Categorical(levels) | Values::Ordinal(levels) => match levels.codes[row] {
            Levels::MISSING => f64::NAN,
            code => code.into(),
        },
    }
}
