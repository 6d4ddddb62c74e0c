//! The flags for reading a table, shared by `cluster`, `predict` and `init`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::output;
use crate::data::reader::{self, Format};
use crate::data::typing::{ColumnType, ExclusionReason, Source};
use crate::data::{self, DateOrder, Decimal, RawTable, Request, TableFile};
use crate::progress::Step;
use crate::{files, text};

/// Each flag corresponds to the `[[dataset]]` key of the same name. Column lists are split later,
/// since only the header shows which commas are part of a name.
#[derive(clap::Args, Default, PartialEq)]
pub struct TableOptions {
    /// Columns of numbers, dates or vectors, by name or by position from 1
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    numeric: Vec<String>,
    /// Columns of categories without order
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    categorical: Vec<String>,
    /// Columns of ordered categories
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    ordinal: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", help_heading = "Columns")]
    ignore: Vec<String>,
    /// The values of an ordinal column, from lowest to highest
    #[arg(long, value_name = "COLUMN=LOW,HIGH", value_parser = parse_levels, help_heading = "Columns")]
    levels: Vec<(String, Vec<String>)>,
    #[command(flatten)]
    pub file: FileOptions,
}

/// The flags that do not set a column's type, which `predict` also has.
#[derive(clap::Args, Default, PartialEq)]
pub struct FileOptions {
    /// The column of true classes: scored against, and hidden from the method
    #[arg(long, value_name = "COLUMN", help_heading = "Columns")]
    label: Option<String>,
    /// A file of true classes, one for each row
    #[arg(long, value_name = "FILE", help_heading = "Columns")]
    label_file: Option<PathBuf>,
    /// The class of noise rows, which are clustered but not scored
    #[arg(
        long,
        value_name = "CLASS",
        allow_hyphen_values = true,
        help_heading = "Columns"
    )]
    noise_label: Option<String>,

    /// The cell delimiter: one character, `tab` or `space`
    #[arg(long, value_name = "MARK", help_heading = "File")]
    delimiter: Option<String>,
    /// The decimal separator
    #[arg(long, value_name = "MARK", help_heading = "File")]
    decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", help_heading = "File")]
    dates: Option<DateOrder>,
    /// The first row names the columns
    #[arg(long, help_heading = "File")]
    header: bool,
    /// The first row is data
    #[arg(long, conflicts_with = "header", help_heading = "File")]
    no_header: bool,
    /// The number of lines above the table
    #[arg(long, value_name = "LINES", help_heading = "File")]
    skip: Option<usize>,
    /// An additional marker of a missing value; can be repeated
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        help_heading = "File"
    )]
    missing: Vec<String>,
    /// A default missing-value marker that is a category here, such as NA
    #[arg(long, value_name = "TEXT", help_heading = "File")]
    not_missing: Vec<String>,
    /// The encoding, if not UTF-8 or marked UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME", help_heading = "File")]
    encoding: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME", help_heading = "File")]
    sheet: Option<String>,
}

fn parse_levels(text: &str) -> Result<(String, Vec<String>), String> {
    let (column, levels) = text
        .split_once('=')
        .ok_or("write COLUMN=LOW,HIGH, as in pain=none,mild,severe")?;
    Ok((
        column.to_owned(),
        levels
            .split(',')
            .map(|level| level.trim().to_owned())
            .collect(),
    ))
}

impl TableOptions {
    /// Builds the request for `path` from the flags.
    pub fn build_request(&self, path: &Path) -> Request {
        Request {
            numeric: self.numeric.clone(),
            categorical: self.categorical.clone(),
            ordinal: self.ordinal.clone(),
            ignore: self.ignore.clone(),
            levels: self.levels.iter().cloned().collect(),
            ..self.file.build_request(path)
        }
    }
}

impl FileOptions {
    /// Builds the request for `path` from the flags.
    pub fn build_request(&self, path: &Path) -> Request {
        Request {
            path: Some(path.to_owned()),
            label: self.label.clone(),
            label_file: self.label_file.clone(),
            noise_label: self.noise_label.clone(),
            delimiter: self.delimiter.clone(),
            decimal: self.decimal,
            dates: self.dates,
            header: (self.header || self.no_header).then_some(self.header),
            skip: self.skip,
            missing: self.missing.clone(),
            not_missing: self.not_missing.clone(),
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            ..Request::default()
        }
    }
}

/// Whether `path` stands for standard input.
pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Returns the path that the user gave, or `-` if a table is piped in.
pub fn resolve_input_path(path: Option<&Path>) -> anyhow::Result<&Path> {
    match path {
        None if std::io::stdin().is_terminal() => bail!("name a file, or pipe a table in"),
        path => Ok(path.unwrap_or(Path::new("-"))),
    }
}

/// Fails if one of `outputs` is the table or the label file of `request`.
pub fn ensure_not_read<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    request: &Request,
) -> std::io::Result<()> {
    let table_path = (request.path.as_deref()).map(|path| match is_standard_input(path) {
        true => Path::new("/dev/stdin"),
        false => path,
    });
    let inputs = [table_path, request.label_file.as_deref()];
    (outputs.into_iter()).try_for_each(|it| files::ensure_not_input(it, inputs.iter().flatten()))
}

/// Formats `path` for a message.
pub fn format_source(path: &Path) -> String {
    match is_standard_input(path) {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

/// Reads the table at `path`, or on standard input, with its classes.
pub fn read_table_file(path: &Path, request: &Request) -> anyhow::Result<TableFile> {
    let _step = Step::new("reading", None);
    let content = match is_standard_input(path) {
        true => reader::read_stream(std::io::stdin().lock()),
        false => reader::read_file(path),
    };
    let table = content.and_then(|content| data::read_table(content, request));
    let mut table = table.with_context(|| format_source(path))?;
    let typed = &mut table.typed;
    let row_count = typed.table.rows();
    let note = data::resolve_classes(&mut typed.classes, request, Path::new(""), row_count)?;
    typed.notes.extend(note);
    Ok(table)
}

/// Prints the table's format, size and column types to standard error.
pub fn print_table_summary(path: &Path, TableFile { raw, typed }: &TableFile) {
    let sheet = raw.as_source().and_then(Source::as_sheet);
    let format = match sheet.map(|sheet| sheet.format) {
        None if matches!(raw, RawTable::Parquet(_)) => "Parquet".into(),
        None => "NumPy array".into(),
        Some(Format::Arff) => "ARFF".into(),
        Some(Format::Workbook) => "xlsx".into(),
        Some(Format::Delimited(_)) if typed.column_types.len() == 1 => "text".into(),
        Some(Format::Delimited(b' ')) => "separated by blanks".into(),
        Some(Format::Delimited(b'\t')) => "separated by tabs".into(),
        Some(Format::Delimited(delimiter)) => {
            format!("separated by `{}`", delimiter.escape_ascii())
        }
    };
    let lacks_header = sheet.is_some_and(|sheet| sheet.header.is_none());
    output::print_to_stderr(format_args!(
        "{}: {}, {} ({format}{})",
        format_source(path),
        text::format_count(typed.table.rows(), "row"),
        text::format_count(typed.column_types.len(), "column"),
        if lacks_header { ", no header" } else { "" }
    ));
    for line in typed.describe_types(|_| true) {
        output::print_to_stderr(format_args!("  {line}"));
    }
    if let Some(line) = typed.describe_missing_values() {
        output::print_to_stderr(format_args!("  {line}"));
    }
    output::print_notes(&typed.notes);
    let is_heuristic_exclusion = |column_type: &ColumnType| {
        matches!(
            column_type,
            ColumnType::Excluded(
                ExclusionReason::ClusterAssignment
                    | ExclusionReason::Identifier
                    | ExclusionReason::FreeText
            )
        )
    };
    if typed
        .column_types
        .iter()
        .any(|(_, column_type)| is_heuristic_exclusion(column_type))
    {
        output::print_notes(["--numeric or --categorical brings back a column that was left out"]);
    }
}
