//! `reprise predict`: prints new rows with the clusters of a saved model.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::cluster::{Destination, LabelledRows, PhotoTable, summary, write_rows};
use super::image_options::DescriptorOptions;
use super::output;
use super::table_options::{self, FileOptions};
use crate::data::{Table, TableFile, sanitize_text};
use crate::files;
use crate::model::Model;
use crate::progress::Step;

/// The arguments of `reprise predict`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A file that `reprise cluster --save-model` wrote
    model: PathBuf,
    /// The new rows, in any format that `cluster` reads; `-` is standard input. For a model of
    /// photographs, a directory
    file: Option<PathBuf>,
    /// Write the rows to this .csv or .parquet file instead of standard output
    #[arg(long, short, value_name = "FILE", value_parser = Destination::parse)]
    output: Option<Destination>,
    #[command(flatten)]
    table: FileOptions,
    /// Skip files and directories that match this glob; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Photographs")]
    exclude: Vec<String>,
    /// A directory with dinov2's model.safetensors, used instead of a download [env: REPRISE_WEIGHTS]
    #[arg(long, value_name = "DIR", help_heading = "Photographs")]
    weights: Option<PathBuf>,
    /// Read every image again, and store no index in the cache
    #[arg(long, help_heading = "Photographs")]
    no_cache: bool,
}

/// Runs the command.
pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let output_path = arguments.output.as_ref().map(|output| &*output.path);
    if let Some(output_path) = output_path {
        files::ensure_not_input(output_path, [&arguments.model])?;
    }
    let model = {
        let _step = Step::new("reading the model", None);
        Model::read(&arguments.model).with_context(|| arguments.model.display().to_string())?
    };
    let path = table_options::resolve_input_path(arguments.file.as_deref())?;
    let mut request = arguments.table.build_request(path);
    let source = table_options::format_source(path);
    if let Some(descriptor) = model.parse_descriptor()? {
        ensure!(
            path.is_dir(),
            "the model was fitted to photographs, and {source} is not a directory"
        );
        let (weights, no_cache) = (arguments.weights.clone(), arguments.no_cache);
        let options = DescriptorOptions::from_representation(&descriptor, weights, no_cache);
        let open = || options.open(path, &arguments.exclude, descriptor.descriptor);
        let photos = PhotoTable::open(&request, output_path.as_slice(), open)?;
        let labels = predict_labels(&model, &photos.features)?;
        photos.write_labels(arguments.output.as_ref(), &labels)?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        !path.is_dir(),
        "the model was fitted to a table, and {source} is a directory"
    );
    ensure!(
        arguments.exclude.is_empty() && arguments.weights.is_none() && !arguments.no_cache,
        "the model was fitted to a table; --exclude, --weights and --no-cache apply to photographs"
    );
    request.schema = Some(model.schema().clone());
    table_options::ensure_not_read(output_path, &request)?;
    let file = table_options::read_table_file(path, &request)?;
    table_options::print_table_summary(path, &file);
    let TableFile { raw, typed } = file;
    let labels = predict_labels(&model, &typed.table).context(source)?;
    let rows = LabelledRows {
        raw: &raw,
        table: &typed.table,
        label_columns: &[("cluster".into(), labels.clone())],
    };
    write_rows(arguments.output.as_ref(), &rows, &typed.column_types)?;
    if let Some(classes) = &typed.classes {
        summary::print_scores(&labels, classes);
    }
    Ok(ExitCode::SUCCESS)
}

/// Labels the rows of `table`, and prints the counts and the model's notes.
fn predict_labels(model: &Model, table: &Table) -> anyhow::Result<Vec<Option<u32>>> {
    let step = Step::new("predicting", None);
    let prediction = model.predict(table)?;
    drop(step);
    let empty_row_count = table.rows() - table.find_nonempty_rows().len();
    output::print_to_stderr(format_args!(
        "{} assigned the rows to {}",
        sanitize_text(model.method_name()),
        summary::format_counts(&prediction.labels, empty_row_count)
    ));
    summary::print_empty_row_count(empty_row_count);
    output::print_notes(&prediction.notes);
    Ok(prediction.labels)
}
