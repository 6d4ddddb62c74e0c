//! Loads the data set that a request describes.

use std::borrow::Cow;
use std::path::Path;

use super::message::{format_excerpt, format_names};
use super::parquet::ParquetTable;
use super::reader::{self, Sheet};
use super::typing::{self, Source, TypedTable};
use super::{Classes, DataError, Dataset, Request, Store, catalog, images, npy};
use crate::distance::Precomputed;
use crate::text;

/// Loads the data set that `request` describes. Its paths are relative to `base_directory`.
pub fn load(request: &Request, base_directory: &Path, store: &Store) -> Result<Dataset, DataError> {
    let path = request.path.as_ref().map(|path| base_directory.join(path));
    let is_directory = path.as_ref().is_some_and(|path| path.is_dir());
    if !request.exclude.is_empty() && !is_directory {
        return Err(DataError::with_key(
            "exclude",
            "`exclude` applies only to a directory of images; use `ignore` for a table's columns",
        ));
    }
    if request.is_distance_matrix && (path.is_none() || is_directory) {
        return Err(DataError::with_key(
            "distance",
            "`distance = \"precomputed\"` needs the `path` of a file that holds a distance matrix",
        ));
    }
    let mut dataset = match (path, &request.generate, &request.name) {
        (Some(_), Some(_), _) => {
            return Err(DataError::with_key(
                "generate",
                "give `path` or `generate`, not both",
            ));
        }
        (Some(path), None, _) if is_directory => {
            request.refuse_table_keys("a directory of images")?;
            images::read_directory(&path, &request.exclude)
                .map_err(|error| DataError::with_key("path", error))?
        }
        (Some(path), None, _) => reader::read_file(&path)
            .and_then(|content| read_table(content, request))
            .map_err(|error| error.with_source(path.display()))?
            .typed
            .into_dataset(),
        (None, Some(generator), _) => {
            request.refuse_table_keys("generated data")?;
            generator.generate()?
        }
        (None, None, Some(name)) => catalog::find_entry(name)?.load(request, store)?,
        (None, None, None) => {
            return Err(DataError::new(
                "give the data set a `name` from the catalogue, a `path` or `generate`",
            ));
        }
    };
    let Dataset {
        observations,
        classes,
        notes,
    } = &mut dataset;
    notes.extend(resolve_classes(
        classes,
        request,
        base_directory,
        observations.row_count(),
    )?);
    Ok(dataset)
}

/// A table file, before and after type inference.
#[derive(Clone, Debug)]
pub struct TableFile {
    pub(crate) raw: RawTable,
    /// The features and classes.
    pub typed: TypedTable,
}

/// The content of a table file before type inference.
#[derive(Clone, Debug)]
pub(crate) enum RawTable {
    Sheet(Sheet),
    Parquet(ParquetTable),
    /// A NumPy array, whose content is the typed table itself.
    Array,
}

impl RawTable {
    /// Returns the input for type inference, which a NumPy array does not need.
    pub(crate) fn as_source(&self) -> Option<Source<'_>> {
        match self {
            Self::Sheet(sheet) => Some(Source::Sheet(sheet)),
            Self::Parquet(table) => Some(Source::Parquet(table)),
            Self::Array => None,
        }
    }
}

/// Decompresses gzipped `content`, and refuses an `.npz` archive, which has the signature of xlsx.
fn unpack_content(content: Vec<u8>) -> Result<Vec<u8>, DataError> {
    let content = match reader::decompress(&content)? {
        Cow::Owned(decompressed) => decompressed,
        Cow::Borrowed(_) => content,
    };
    npy::refuse_npz(&content)?;
    Ok(content)
}

/// Reads the `content` of a table file in any supported format.
pub fn read_table(content: Vec<u8>, request: &Request) -> Result<TableFile, DataError> {
    let content = unpack_content(content)?;
    let (raw, mut typed);
    if npy::has_signature(&content) {
        request.refuse_table_keys("a NumPy array")?;
        typed = TypedTable::from_numeric_table(npy::read_array(&content)?);
        if let Some(schema) = &request.schema {
            schema.check_unnamed_columns(typed.table.columns().len())?;
        }
        raw = RawTable::Array;
    } else if reader::is_parquet(&content) {
        request.refuse_layout_keys("a Parquet file")?;
        let table = ParquetTable::decode(&content)?;
        drop(content);
        typed = typing::infer_types(Source::Parquet(&table), &request.for_data_file())?;
        raw = RawTable::Parquet(table);
    } else {
        let sheet = match (&request.schema, request.is_distance_matrix) {
            (Some(schema), _) => schema.parse_sheet(&content, request)?,
            (None, true) => typing::parse_matrix_sheet(&content, &request.for_data_file())?,
            (None, false) => reader::parse(&content, request)?,
        };
        drop(content);
        typed = typing::infer_types(&sheet, &request.for_data_file())?;
        raw = RawTable::Sheet(sheet);
    }
    if request.is_distance_matrix {
        Precomputed::new(&typed.table).map_err(DataError::new)?;
    } else if request.schema.is_none() {
        typed
            .notes
            .extend(typing::describe_distance_matrix(&typed.table));
    }
    Ok(TableFile { raw, typed })
}

/// Replaces `classes` with those of the request's `label_file`, and unlabels the rows of its
/// `noise_label`. Returns a note if no row has that label.
pub(crate) fn resolve_classes(
    classes: &mut Option<Classes>,
    request: &Request,
    base_directory: &Path,
    row_count: usize,
) -> Result<Option<String>, DataError> {
    *classes = read_label_file(request, base_directory, row_count)?.or(classes.take());
    let Some(noise_label) = &request.noise_label else {
        return Ok(None);
    };
    let to_error = |message: &str| DataError::with_key("noise_label", message);
    let classes = classes.as_mut().ok_or_else(|| {
        to_error("`noise_label` names a class, and the data have none; add `label` or `label_file`")
    })?;
    let noise_number = noise_label.parse::<f64>().ok();
    let is_noise = |name: &String| {
        name == noise_label || (noise_number.is_some() && name.parse().ok() == noise_number)
    };
    let is_noise_code: Vec<bool> = classes.names.iter().map(is_noise).collect();
    if !is_noise_code.contains(&true) {
        return Ok(Some(format!(
            "`noise_label` is `{}`, which is not among the classes ({})",
            format_excerpt(noise_label),
            format_names(&classes.names)
        )));
    }
    if !is_noise_code.contains(&false) {
        return Err(to_error(
            "every labelled row has the `noise_label`, so no class remains",
        ));
    }
    for code in &mut classes.codes {
        if is_noise_code.get(*code as usize) == Some(&true) {
            *code = Classes::MISSING;
        }
    }
    *classes = classes.select_rows(&Vec::from_iter(0..row_count));
    Ok(None)
}

/// Reads the classes of `row_count` rows from the request's `label_file`, if it has one.
fn read_label_file(
    request: &Request,
    base_directory: &Path,
    row_count: usize,
) -> Result<Option<Classes>, DataError> {
    let Some(path) = &request.label_file else {
        return Ok(None);
    };
    let path = base_directory.join(path);
    let to_error =
        |cause: String| DataError::with_key("label_file", cause).with_source(path.display());
    let classes = reader::read_file(&path)
        .and_then(|content| parse_labels(&unpack_content(content)?, request, row_count))
        .map_err(|error| to_error(error.to_string()))?;
    if classes.codes.len() != row_count {
        return Err(to_error(format!(
            "it has {}, but the data have {}",
            text::format_count(classes.codes.len(), "label"),
            text::format_count(row_count, "row")
        )));
    }
    Ok(Some(classes))
}

fn parse_labels(content: &[u8], request: &Request, row_count: usize) -> Result<Classes, DataError> {
    if npy::has_signature(content) {
        return npy::read_classes(content);
    }
    let mut options = Request {
        label: request.label.clone(),
        missing: request.missing.clone(),
        not_missing: request.not_missing.clone(),
        ..Request::default()
    };
    if reader::is_parquet(content) {
        let table = ParquetTable::decode(content)?;
        let columns = table.columns().iter().filter(|it| !it.is_pandas_index);
        if let [only_column] = columns.collect::<Vec<_>>()[..] {
            options.label.get_or_insert(only_column.name().to_owned());
        }
        return typing::read_classes(Source::Parquet(&table), &options);
    }
    if options.label.is_none() {
        // A list has one label per line, and a header only if it has one line too many.
        (options.delimiter, options.header) = (Some("tab".into()), Some(false));
        options.header = Some(reader::parse(content, &options)?.row_count() == row_count + 1);
    }
    let sheet = reader::parse(content, &options)?;
    let has_several_columns = options.label.is_none()
        && sheet.row_count() > 1
        && sheet
            .columns
            .first()
            .is_some_and(|cells| cells.iter().all(|cell| cell.contains([',', ';'])));
    if has_several_columns {
        return Err(DataError::new(
            "it has several columns; name one with `label`",
        ));
    }
    typing::read_classes(Source::Sheet(&sheet), &options)
}
