//! Weka's attribute-relation file format, with dense or sparse rows.
//!
//! Weka separates values by blanks as well as commas, while other programs write unquoted values
//! such as `very low` between commas. Both forms are accepted.

mod scanner;

use std::borrow::Cow;

use foldhash::HashSet;
use rayon::prelude::*;

use self::scanner::Scanner;
use super::lines::{LineChunk, split_lines};
use super::sheet::{DeclaredType, Format, Sheet};
use crate::data::message::format_excerpt;
use crate::data::value::date_format::DateFormat;
use crate::data::{DataError, limits};
use crate::text;

/// Iterates over the lines that are neither blank nor comments, with their line numbers.
fn list_statements(chunk: LineChunk<'_>) -> impl Iterator<Item = (usize, &str)> {
    let lines = (chunk.first_line..).zip(split_lines(chunk.text).map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('%'))
}

/// Strips `keyword`, in any letter case, from the start of `line`.
fn strip_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then_some(rest)
}

/// Whether `text` starts like an ARFF file.
pub fn has_signature(text: &str) -> bool {
    let first = list_statements(LineChunk::new(text)).next();
    first.is_some_and(|(_, line)| {
        strip_keyword(line, "@relation")
            .or(strip_keyword(line, "@attribute"))
            .is_some()
    })
}

fn make_error(line_number: usize, message: &str) -> DataError {
    DataError::new(format!("line {line_number}: {message}"))
}

/// Parses an ARFF file.
pub fn parse(text: &str) -> Result<Sheet, DataError> {
    let mut rest = LineChunk::new(text);
    let (attributes, data_line) = parse_header(rest)?;
    rest.skip_lines(data_line);
    check_expanded_size(rest, &attributes)?;

    let names = attributes.iter().map(|attribute| attribute.name.clone());
    let mut sheet = Sheet::new(Format::Arff, Some(names.collect()), attributes.len());
    let mut has_weights = false;
    while !rest.text.is_empty() {
        let chunks = rest.take_batch(attributes.len()).into_par_iter();
        let results: Vec<_> = chunks.map(|chunk| parse_rows(chunk, &attributes)).collect();
        let (parts, weight_flags): (Vec<Sheet>, Vec<bool>) =
            results.into_iter().collect::<Result<_, _>>()?;
        sheet.append(&parts)?;
        has_weights |= weight_flags.contains(&true);
    }
    if has_weights {
        sheet.notes.push("ignored the weights of the rows".into());
    }
    sheet.declared = attributes
        .into_iter()
        .map(|attribute| attribute.declared)
        .collect();
    Ok(sheet)
}

/// Returns the attributes and the line number of `@data`.
fn parse_header(chunk: LineChunk) -> Result<(Vec<Attribute>, usize), DataError> {
    /// The last two are KEEL extensions.
    const IGNORED_KEYWORDS: [&str; 3] = ["@relation", "@input", "@output"];
    let (mut attributes, mut level_count) = (Vec::new(), 0);
    for (number, line) in list_statements(chunk) {
        if let Some(declaration) = strip_keyword(line, "@attribute") {
            let attribute =
                Attribute::parse(declaration).map_err(|message| make_error(number, &message))?;
            if let Some(DeclaredType::Categorical(levels)) = &attribute.declared {
                level_count += levels.len();
            }
            if level_count > limits::MAX_ROWS {
                let message = format!(
                    "the header lists more than the limit of {} values",
                    limits::MAX_ROWS
                );
                return Err(make_error(number, &message));
            }
            attributes.push(attribute);
            limits::check_shape(0, attributes.len())?;
        } else if strip_keyword(line, "@data").is_some() {
            if attributes.is_empty() {
                return Err(make_error(number, "no `@attribute` comes before `@data`"));
            }
            return Ok((attributes, number));
        } else if IGNORED_KEYWORDS
            .iter()
            .all(|keyword| strip_keyword(line, keyword).is_none())
        {
            let message = format!(
                "expected `@attribute` or `@data`, not `{}`",
                format_excerpt(line)
            );
            return Err(make_error(number, &message));
        }
    }
    Err(DataError::new("the `@data` line is missing"))
}

/// Checks the limits before parsing, since sparse rows can expand far beyond the file's size.
fn check_expanded_size(chunk: LineChunk, attributes: &[Attribute]) -> Result<(), DataError> {
    let mut sparse_count = 0;
    for (index, (_, line)) in list_statements(chunk).enumerate() {
        sparse_count += u64::from(line.starts_with('{'));
        limits::check_shape(index + 1, attributes.len())?;
    }
    let default_sizes = attributes.iter().map(|attribute| attribute.default.len());
    limits::check_size(sparse_count * default_sizes.sum::<usize>() as u64)
}

/// Returns the rows of `chunk`, and whether any has a weight.
fn parse_rows(chunk: LineChunk, attributes: &[Attribute]) -> Result<(Sheet, bool), DataError> {
    let mut sheet = Sheet::new(Format::Arff, None, attributes.len());
    let (mut cells, mut has_weights) = (Vec::new(), false);
    for (number, line) in list_statements(chunk) {
        let mut try_parse = |splits_at_blanks| {
            parse_row(Scanner::new(line, splits_at_blanks), attributes, &mut cells)
        };
        let prefers_blanks = !line.contains(',');
        has_weights |= try_parse(prefers_blanks).or_else(|message| {
            try_parse(!prefers_blanks).map_err(|_| make_error(number, &message))
        })?;
        sheet.push(number, cells.iter().map(AsRef::as_ref))?;
    }
    Ok((sheet, has_weights))
}

struct Attribute {
    name: String,
    declared: Option<DeclaredType>,
    /// The values that a nominal attribute may take.
    allowed: Option<HashSet<String>>,
    /// The value of a cell that a sparse row omits.
    default: String,
}

impl Attribute {
    fn parse(declaration: &str) -> Result<Self, String> {
        let mut scanner = Scanner::new(declaration, false);
        let name = scanner.read_word()?.into_owned();
        if scanner.consume_symbol('{') {
            let read_levels = |splits_at_blanks| {
                let mut levels = Vec::new();
                Scanner::new(scanner.rest, splits_at_blanks)
                    .read_list(|scanner| {
                        scanner
                            .read_value()
                            .map(|level| levels.push(level.into_owned()))
                    })
                    .map(|()| levels)
            };
            // The levels of both forms are allowed. The first level is the sparse default.
            let prefers_blanks = !scanner.rest.contains(',');
            let mut levels = read_levels(prefers_blanks)?;
            let mut allowed: HashSet<String> = levels.iter().cloned().collect();
            let others = read_levels(!prefers_blanks).unwrap_or_default().into_iter();
            levels.extend(others.filter(|level| allowed.insert(level.clone())));
            return Ok(Self {
                name,
                default: levels.first().cloned().unwrap_or_default(),
                declared: Some(DeclaredType::Categorical(levels)),
                allowed: Some(allowed),
            });
        }
        let type_text = scanner.rest.trim_start();
        scanner.rest = type_text.trim_start_matches(char::is_alphabetic);
        let keyword = type_text[..type_text.len() - scanner.rest.len()].to_lowercase();
        let (declared, default) = match keyword.as_str() {
            "numeric" | "real" | "integer" => (Some(DeclaredType::Numeric), "0"),
            "string" => (None, "?"),
            "date" => (
                DateFormat::from_java_pattern(&scanner.read_value()?).map(DeclaredType::Date),
                "?",
            ),
            _ => {
                return Err(format!(
                    "the type of `{}` must be numeric, string, date or a list in braces, not `{}`",
                    format_excerpt(&name),
                    format_excerpt(type_text)
                ));
            }
        };
        Ok(Self {
            name,
            declared,
            allowed: None,
            default: default.into(),
        })
    }

    /// Reads the next value from `scanner`, and checks it against the declared levels.
    fn read_cell<'a>(&self, scanner: &mut Scanner<'a>) -> Result<Cow<'a, str>, String> {
        match (scanner.read_value()?, &self.allowed) {
            // An unquoted `?` is missing even if `'?'` is a level.
            (Cow::Borrowed("?"), Some(allowed)) if allowed.contains("?") => Ok("".into()),
            (cell, Some(allowed)) if cell != "?" && !allowed.contains(&*cell) => Err(format!(
                "`{}` is not among the values declared for `{}`; add it to the `@attribute` line",
                format_excerpt(&cell),
                format_excerpt(&self.name)
            )),
            (cell, _) => Ok(cell),
        }
    }
}

/// Parses one row into `cells`, and returns whether it has a weight.
fn parse_row<'a>(
    mut scanner: Scanner<'a>,
    attributes: &'a [Attribute],
    cells: &mut Vec<Cow<'a, str>>,
) -> Result<bool, String> {
    let width = attributes.len();
    cells.clear();
    if scanner.consume_symbol('{') {
        cells.extend(
            attributes
                .iter()
                .map(|attribute| Cow::from(&attribute.default)),
        );
        scanner.read_list(|scanner| {
            let word = scanner.read_word()?;
            let index = word.parse().ok().filter(|&index: &usize| index < width);
            let index = index.ok_or_else(|| {
                format!(
                    "`{}` is not the index of an attribute, from 0 to {}",
                    format_excerpt(&word),
                    width - 1
                )
            })?;
            attributes[index]
                .read_cell(scanner)
                .map(|cell| cells[index] = cell)
        })?;
        scanner.consume_symbol(',');
    } else {
        for attribute in attributes {
            if scanner.is_done() {
                return Err(format!(
                    "it has {}, but {width} are declared; write `?` for a missing value",
                    text::format_count(cells.len(), "value"),
                ));
            }
            cells.push(attribute.read_cell(&mut scanner)?);
            scanner.consume_symbol(',');
        }
    }
    let has_weight = scanner.consume_symbol('{');
    if !has_weight && !scanner.is_done() {
        return Err(format!(
            "`{}` follows the last declared value; quote any value that holds a comma",
            format_excerpt(scanner.rest)
        ));
    }
    Ok(has_weight)
}
