//! `reprise init`: generates a spec for a table or a directory of images.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, bail, ensure};

use super::output;
use super::table_options::{self, TableOptions};
use crate::cluster::{DistanceKind, Input, require_distinct_rows};
use crate::data::typing::{self, ColumnType, TypedTable};
use crate::data::{self, Classes, Observations, Photo, Request, Store, images};
use crate::files;

/// Above this many rows, methods that compare every pair of rows are commented out.
const MAX_ROWS_FOR_PAIRWISE_METHODS: usize = 50_000;

/// The arguments of `reprise init`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A table, a .npy array, or a directory of images with a subdirectory for each class
    #[arg(value_name = "FILE|DIR")]
    path: PathBuf,
    /// Write the spec to this new file, with paths relative to it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
}

/// Runs the command.
pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let path = &arguments.path;
    ensure!(
        !table_options::is_standard_input(path),
        "a spec needs a file to name; save the table first"
    );
    let mut request = arguments.table.build_request(path);
    if let Some(spec_path) = &arguments.output {
        files::ensure_not_input(spec_path, request.path.iter().chain(&request.label_file))?;
    }
    let absolute_path = std::path::absolute(path).context("cannot find the data")?;
    let stem = absolute_path.file_stem().unwrap_or_default();
    let stem = stem.to_string_lossy();
    let name = stem.split('.').find(|part| !part.trim().is_empty());
    request.name = Some(name.unwrap_or("data").to_owned());
    let template = match path.is_dir() {
        true => build_image_spec(path, &request)?,
        false => build_table_spec(path, &mut request)?,
    };
    let format_spec = |request: &Request| {
        anyhow::Ok(format!(
            "# `reprise list methods` and `reprise list metrics` show what else can go here.\n{}{}{}",
            template.settings,
            format_dataset(request)?,
            template.methods
        ))
    };

    let Some(spec_path) = &arguments.output else {
        let is_separator = |character: char| !character.is_ascii_alphanumeric();
        let name = files::sanitize_file_name(&stem.to_lowercase().replace(is_separator, "_"));
        return output::print_and_succeed(format!(
            "# Save this as {name}.toml in the current directory, then: reprise run {name}.toml\n{}",
            format_spec(&request)?
        ));
    };
    for path in request.path.iter_mut().chain(&mut request.label_file) {
        *path = make_relative_to_spec(path, spec_path)
            .with_context(|| format!("cannot write {}", spec_path.display()))?;
    }
    let spec = format_spec(&request)?;
    ensure!(
        !spec_path.is_file() || fs::read(spec_path)? == spec.as_bytes(),
        "{} already exists; delete it, or pass another path to --output",
        spec_path.display()
    );
    files::write_atomically(spec_path, spec.as_bytes())?;
    output::print_to_stderr(format_args!("wrote {}", spec_path.display()));
    Ok(ExitCode::SUCCESS)
}

/// Returns `path` relative to the directory of `spec_path`, which is created if necessary.
/// Symbolic links below the common ancestor are kept, so that the spec works in another checkout.
fn make_relative_to_spec(path: &Path, spec_path: &Path) -> io::Result<PathBuf> {
    let mut spec_directory = std::path::absolute(spec_path)?;
    spec_directory.pop();
    fs::create_dir_all(&spec_directory)?;
    let spec_directory = spec_directory.canonicalize()?;
    let path = std::path::absolute(path)?;
    let relative_path = path.ancestors().find_map(|ancestor| {
        let descent = spec_directory.strip_prefix(ancestor.canonicalize().ok()?);
        let ascent: PathBuf = descent.ok()?.iter().map(|_| "..").collect();
        Some(ascent.join(path.strip_prefix(ancestor).ok()?))
    });
    Ok(match relative_path {
        Some(relative_path) if relative_path.as_os_str().is_empty() => ".".into(),
        Some(relative_path) => relative_path,
        // On Windows, another drive has no common ancestor.
        None => path,
    })
}

/// The text of a spec before and after the keys of its `[[dataset]]`.
struct SpecTemplate {
    settings: String,
    methods: String,
}

/// Reads the table at `path`, and adds its label and column types to `request`.
fn build_table_spec(path: &Path, request: &mut Request) -> anyhow::Result<SpecTemplate> {
    let mut file = table_options::read_table_file(path, request)?;
    let has_named_columns = file.raw.as_source().is_some();
    if file.typed.classes.is_none()
        && let Some(name) = file.typed.label_candidate.take()
        && let Some(source) = file.raw.as_source()
    {
        request.label = Some(name);
        file.typed = typing::infer_types(source, request)?;
        file.typed.notes.push(
            "chose the label by its name; remove `label` from the spec if it is a feature".into(),
        );
    }
    table_options::print_table_summary(path, &file);
    if has_named_columns {
        record_column_types(&file.typed, request);
    }
    let TypedTable { table, classes, .. } = file.typed;
    let is_large = table.rows() > MAX_ROWS_FOR_PAIRWISE_METHODS;
    let metrics = match classes {
        Some(_) => r#""accuracy", "ari", "nmi", "clusters", "noise""#,
        None => r#""silhouette", "clusters", "noise""#,
    };
    let settings = format!(
        "seeds = 3  # repeats, for methods that draw random numbers\nmetrics = [{metrics}]\n"
    );
    let mut methods = String::new();
    if classes.is_none() && has_named_columns {
        methods += "# label = \"COLUMN\"  # the true classes, if known: then score \"accuracy\" and \"ari\"\n";
    }
    methods += "\n[[method]]\nname = \"auto\"  # finds the number of clusters itself\n";
    let fdca = "[[method]]\nname = \"fdca\"  # density peaks; compares every pair of rows\n# dc_percent = { from = 1, to = 20, step = 1 }  # a list or a range is a sweep\n";
    methods += &format_method(fdca, !is_large);
    let input = Input::from_table(table, DistanceKind::Mixed);
    methods += &match classes
        .filter(|classes| require_distinct_rows(&input, classes.names.len()).is_ok())
    {
        Some(_) => format_method(
            "[[method]]\nname = \"k-prototypes\"\nk = \"classes\"  # is told the number of classes, which the tables show\n",
            true,
        ),
        None => format_method(
            "[[method]]\nname = \"k-prototypes\"\nk = [2, 3, 4]\n",
            require_distinct_rows(&input, 4).is_ok(),
        ),
    };
    Ok(SpecTemplate { settings, methods })
}

/// Formats a `[[method]]` entry, commented out unless `is_enabled`.
fn format_method(entry: &str, is_enabled: bool) -> String {
    let prefix = if is_enabled { "" } else { "# " };
    entry.lines().fold("\n".to_owned(), |spec, line| {
        format!("{spec}{prefix}{line}\n")
    })
}

/// Copies the inferred column types to `request` for the user to edit, up to `MAX_COLUMNS` columns.
fn record_column_types(typed: &TypedTable, request: &mut Request) {
    const MAX_COLUMNS: usize = 60;
    if typed.column_types.len() > MAX_COLUMNS {
        return;
    }
    let select_names = |filter: fn(ColumnType) -> bool| {
        let columns = typed
            .column_types
            .iter()
            .filter(|(_, column_type)| filter(*column_type));
        columns.map(|(name, _)| name.clone()).collect()
    };
    request.numeric = select_names(|column_type| {
        matches!(
            column_type,
            ColumnType::Numeric | ColumnType::Vector(_) | ColumnType::Date | ColumnType::Duration
        )
    });
    request.categorical = select_names(|column_type| column_type == ColumnType::Categorical);
    request.ordinal = select_names(|column_type| column_type == ColumnType::Ordinal);
    request.ignore = select_names(|column_type| matches!(column_type, ColumnType::Excluded(_)));
}

/// Formats `request` as a `[[dataset]]` entry.
fn format_dataset(request: &Request) -> anyhow::Result<String> {
    let mut entry = "\n[[dataset]]\n".to_owned();
    for (key, value) in
        toml::Table::try_from(request).context("a spec cannot name this path; rename it")?
    {
        let comment = match key.as_str() {
            "path" => "  # a relative path starts at this spec's directory",
            "label" | "label_file" => "  # the true classes; no method sees them",
            "categorical" => {
                "  # move ordered ones to `ordinal`, with levels.NAME = [\"low\", \"high\"]"
            }
            _ => "",
        };
        let is_empty = value.as_array().is_some_and(Vec::is_empty)
            || value.as_table().is_some_and(toml::Table::is_empty);
        if !is_empty {
            writeln!(entry, "{key} = {value}{comment}")?;
        }
    }
    Ok(entry)
}

fn build_image_spec(path: &Path, request: &Request) -> anyhow::Result<SpecTemplate> {
    let images = data::load(request, Path::new(""), &Store::default())?;
    output::print_notes(&images.notes);
    match (&images.classes, &images.observations) {
        (Some(classes), _) => Ok(build_retrieval_spec(classes)),
        (None, Observations::Photos(photos)) if are_glyphs(photos) => Ok(SpecTemplate {
            settings: "metrics = [\"silhouette\", \"clusters\", \"noise\"]\n".into(),
            methods: "distance = \"cw-ssim\"  # compares small grey images by their structure\n\n[[method]]\nname = \"fdca\"\n".into(),
        }),
        (None, _) => bail!(
            "{} has no classes to score a search by; sort its images into a subdirectory for each class, or pass --label-file. `reprise search` and `reprise serve` need no classes",
            path.display()
        ),
    }
}

/// Whether the images are small and equal in size, so that their pixels can be clustered.
fn are_glyphs(photos: &[Photo]) -> bool {
    const MAX_PIXELS: usize = 128 * 128;
    images::load_greyscale(&photos[..photos.len().min(1)])
        .is_ok_and(|first| first.pixels.len() <= MAX_PIXELS)
        && images::load_greyscale(photos).is_ok()
}

fn build_retrieval_spec(classes: &Classes) -> SpecTemplate {
    const MAX_QUERY_IMAGES: usize = 5_000;
    let labelled_count = classes
        .codes
        .iter()
        .filter(|&&code| code != Classes::MISSING)
        .count();
    let depth = (labelled_count / classes.names.len().max(1) / 2).clamp(1, 20);
    let queries = if labelled_count > MAX_QUERY_IMAGES {
        "queries = 1000  # a seeded sample; without this, every image is a query\n"
    } else {
        ""
    };
    let settings = format!(
        r#"task = "retrieval"
metrics = ["precision@{depth}", "unseen_precision@{depth}", "map"]
{queries}"#
    );
    let methods = format!(
        r#"# bins = [32, 64, 128, 256]  # a list is a sweep

[[method]]
name = "nearest"  # plain distance between descriptors

[[method]]
name = "graph"  # diffusion over a graph of neighbours
marks = [0, {depth}]  # results that a simulated user marks as relevant or not
"#
    );
    SpecTemplate { settings, methods }
}
