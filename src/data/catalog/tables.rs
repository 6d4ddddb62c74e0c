//! Loads the catalogue's tables, bundled or downloaded.

use std::io::{self, BufRead, BufReader};

use flate2::bufread::MultiGzDecoder;

use super::{Entry, Store, compute_content_checksum, find_entry};
use crate::data::reader::{self, DeclaredType, Sheet};
use crate::data::{DataError, Dataset, Request, typing};
use crate::method::Seed;

const BUNDLED_FILES: [(&str, &[u8]); 6] = [
    ("iris", include_bytes!("../../../datasets/iris.csv")),
    ("zoo", include_bytes!("../../../datasets/zoo.csv")),
    ("breast", include_bytes!("../../../datasets/breast.csv")),
    (
        "cleveland",
        include_bytes!("../../../datasets/cleveland.csv"),
    ),
    ("german", include_bytes!("../../../datasets/german.csv")),
    (
        "optdigits",
        include_bytes!("../../../datasets/optdigits.csv"),
    ),
];

pub(super) fn load_table(
    entry: &Entry,
    request: &Request,
    store: &Store,
) -> Result<Dataset, DataError> {
    let source = entry
        .sample_of
        .as_deref()
        .map_or(Ok(entry), |name| find_entry(name))?;
    let Some(remote) = source.files.first() else {
        let (_, content) = BUNDLED_FILES
            .iter()
            .find(|(name, _)| *name == entry.name)
            .expect("a test loads every bundled set");
        return parse_table(entry, content, request);
    };
    let content = store.read_file(remote, &|content| validate_content(source, content))?;
    if entry.sample_of.is_some() {
        let sample = sample_lines(&content, source.rows, entry.rows).map_err(DataError::new)?;
        return parse_table(source, &sample, request);
    }
    parse_table(entry, &content, request)
}

/// Validates the parsed values of a file whose formatting may differ between copies.
fn validate_content(entry: &Entry, content: &[u8]) -> Result<(), String> {
    let Some(expected) = &entry.content else {
        return Ok(());
    };
    let dataset =
        parse_table(entry, content, &Request::default()).map_err(|error| error.to_string())?;
    match compute_content_checksum(&dataset) {
        actual if actual == *expected => Ok(()),
        actual => Err(format!(
            "its values have the checksum {actual}, not {expected}"
        )),
    }
}

/// Draws a seeded sample of `sample_size` of the `row_count` lines of a gzip file, in file order.
fn sample_lines(content: &[u8], row_count: usize, sample_size: usize) -> io::Result<Vec<u8>> {
    let mut row_indices =
        rand::seq::index::sample(&mut Seed(0).random("sample"), row_count, sample_size).into_vec();
    row_indices.sort_unstable();
    let mut lines = BufReader::with_capacity(1 << 18, MultiGzDecoder::new(content));
    let (mut sample, mut next_row) = (Vec::new(), 0);
    for row in row_indices {
        for _ in next_row..row {
            lines.skip_until(b'\n')?;
        }
        lines.read_until(b'\n', &mut sample)?;
        next_row = row + 1;
    }
    Ok(sample)
}

/// Parses `content` with the column names and types of `entry`, unless `request` overrides them.
pub(super) fn parse_table(
    entry: &Entry,
    content: &[u8],
    request: &Request,
) -> Result<Dataset, DataError> {
    let format = Request {
        header: Some(entry.columns.is_empty()),
        delimiter: entry.table.delimiter.clone().or(Some(",".into())),
        ..Request::default()
    };
    let mut sheet = reader::parse(content, &format)?;
    if !entry.columns.is_empty() {
        if sheet.columns.len() != entry.columns.len() {
            return Err(DataError::new(format!(
                "it has {} columns, not {}",
                sheet.columns.len(),
                entry.columns.len()
            )));
        }
        sheet.header = Some(entry.columns.clone());
    }
    declare_types(&mut sheet, &entry.table);
    let request = Request {
        label: request.label.clone().or(entry.table.label.clone()),
        decimal: entry.table.decimal,
        ..request.clone()
    };
    Ok(typing::infer_types(&sheet, &request)?.into_dataset())
}

/// Declares the catalogue's column types. Its label column is never an attribute, even if a request
/// selects another label.
fn declare_types(sheet: &mut Sheet, types: &Request) {
    let get_type = |name: &String| {
        Some(
            if types.ignore.contains(name) || types.label.as_ref() == Some(name) {
                DeclaredType::Ignored
            } else if types.categorical.contains(name) {
                DeclaredType::Categorical(Vec::new())
            } else if types.ordinal.contains(name) {
                DeclaredType::Ordinal(types.levels.get(name).cloned().unwrap_or_default())
            } else {
                DeclaredType::Numeric
            },
        )
    };
    sheet.declared = sheet.list_names().iter().map(get_type).collect();
}
