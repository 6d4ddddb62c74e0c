//! `reprise cluster`: prints a table's rows, or a directory's photographs, with their clusters.

mod destination;
mod parquet;
mod photos;
mod plot;
mod profile;
mod rows;
pub(super) mod summary;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{anyhow, ensure};
use serde::Deserialize;

pub(super) use self::destination::{Destination, write_rows};
pub(super) use self::photos::PhotoTable;
pub(super) use self::rows::{LabelledRows, choose_column_name};
use super::image_options::DescriptorOptions;
use super::table_options::{self, TableOptions};
use super::{output, settings};
use crate::cluster::{Clustering, DistanceKind, Input, Items, Reduction, Representation};
use crate::data::typing::Schema;
use crate::data::{Table, TableFile, format_excerpt};
use crate::files;
use crate::method::{Parameters, Seed};
use crate::model::{self, Configuration, Fit, Model};
use crate::progress::Step;
use crate::registry::Registry;
use crate::spec::Assignment;

/// The arguments of `reprise cluster`.
#[derive(clap::Args)]
pub struct Arguments {
    /// CSV, TSV, text with blanks, ARFF, xlsx, Parquet or .npy, plain or gzipped; `-` is standard input.
    /// Or a directory of photographs, searched recursively
    file: Option<PathBuf>,
    /// The method; `reprise list methods` has the choices
    #[arg(long, short, default_value = "auto")]
    method: String,
    /// The number of clusters, if it is known
    #[arg(long, short, value_name = "N")]
    k: Option<usize>,
    /// A parameter of the method, or a key such as distance=cosine, scaling=z-score or reduce=umap
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The seed of a method that draws random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the rows to this .csv or .parquet file instead of standard output
    #[arg(long, short, value_name = "FILE", value_parser = Destination::parse)]
    output: Option<Destination>,
    /// Draw the decision graph and a map of the clusters, as .svg, .pdf or .png
    #[arg(long, value_name = "FILE", value_parser = plot::PlotFile::parse)]
    plot: Option<plot::PlotFile>,
    /// Draw the map by UMAP, as `--set reduce=umap` does, but cluster the unreduced rows
    #[arg(long, requires = "plot")]
    plot_umap: bool,
    /// Save a model for `reprise predict`. The file contains training rows (for most methods, all of
    /// them), so keep it as private as the data
    #[arg(long, value_name = "FILE")]
    save_model: Option<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    photos: PhotoOptions,
}

/// The flags that apply to a directory only.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Photographs")]
struct PhotoOptions {
    /// Draw a contact sheet with a line for each cluster, as .svg, .pdf or .png
    #[arg(long, value_name = "FILE", value_parser = plot::PlotFile::parse)]
    contact_sheet: Option<plot::PlotFile>,
    /// Skip files and directories that match this glob, such as '*.gif' or '2019/raw'; repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    #[command(flatten)]
    descriptor: DescriptorOptions,
}

/// Runs the command.
pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    let configuration = parse_method_arguments(arguments, registry)?;
    let path = table_options::resolve_input_path(arguments.file.as_deref())?;
    if path.is_dir() {
        return photos::cluster_photos(arguments, &configuration, path).map(|()| ExitCode::SUCCESS);
    }
    ensure!(
        arguments.photos == PhotoOptions::default(),
        "{} is not a directory; the flags under \"Photographs\" in `reprise cluster --help` need one",
        table_options::format_source(path)
    );
    let mut request = arguments.table.build_request(path);
    request.is_distance_matrix = configuration.representation.distance == DistanceKind::Precomputed;
    let output_paths = arguments.list_output_paths()?;
    table_options::ensure_not_read(output_paths, &request)?;
    let file = table_options::read_table_file(path, &request)?;
    table_options::print_table_summary(path, &file);
    let TableFile { raw, typed } = file;
    let mut features = typed.table.columns().iter();
    if let Some(name) = &typed.label_candidate
        && typed.classes.is_none()
        && features.any(|feature| feature.name == *name)
    {
        output::print_notes([format!(
            "`{}` is used for clustering; if it holds the true classes, pass it to --label",
            format_excerpt(name)
        )]);
    }

    let table = Arc::new(typed.table);
    let fit = fit_table(&configuration, &table, typed.schema, arguments.seed)?;
    // The plot and the cluster summaries omit rows in which every value is missing.
    let (input, clustering) = (fit.input.without_empty_rows(), select_nonempty_rows(&fit));
    // These files are written first and their errors are reported last, so that a failure of one
    // output does not lose the others.
    let file_result = arguments.write_plot_and_model(path, input, &clustering, &fit.model);
    let rows = LabelledRows {
        raw: &raw,
        table: &table,
        label_columns: &[("cluster".into(), fit.clustering.labels.clone())],
    };
    write_rows(arguments.output.as_ref(), &rows, &typed.column_types)?;
    summary::print_result(&configuration, &clustering, input, &typed.column_types);
    if let Some(classes) = &typed.classes {
        summary::print_scores(&fit.clustering.labels, classes);
    }
    file_result.map(|()| ExitCode::SUCCESS)
}

impl Arguments {
    /// Returns the files to write, or an error if two flags name the same one.
    fn list_output_paths(&self) -> anyhow::Result<Vec<&Path>> {
        let paths = [
            self.output.as_ref().map(|output| &*output.path),
            self.plot.as_ref().map(|plot| &*plot.path),
            self.save_model.as_deref(),
            self.photos.contact_sheet.as_ref().map(|sheet| &*sheet.path),
        ];
        let paths: Vec<&Path> = paths.into_iter().flatten().collect();
        let mut absolute_paths = HashSet::new();
        for path in &paths {
            ensure!(
                absolute_paths.insert(std::path::absolute(path)?),
                "{} is named for two outputs; give each its own file",
                path.display()
            );
        }
        Ok(paths)
    }

    /// Writes the files of `--plot` and `--save-model`, each even if the other fails.
    fn write_plot_and_model(
        &self,
        source: &Path,
        input: &Input,
        clustering: &Clustering,
        model: &Model,
    ) -> anyhow::Result<()> {
        let model_result = self.save_model.as_ref().map_or(Ok(()), |path| {
            let _step = Step::new("saving the model", None);
            anyhow::Ok(files::write_atomically(path, &model.to_bytes()?)?)
        });
        let reduce = match self.plot_umap {
            true => Reduction::Umap,
            false => input.representation().reduce,
        };
        let plot_result = self.plot.as_ref().map_or(Ok(()), |plot| {
            let _step = Step::new("plotting", None);
            plot.write_plot(source, model.method_name(), input, clustering, reduce)
        });
        model_result.and(plot_result)
    }
}

fn fit_table(
    configuration: &Configuration,
    table: &Arc<Table>,
    schema: Schema,
    seed: u64,
) -> anyhow::Result<Fit> {
    let _step = Step::new(
        format!("fitting {}", configuration.method.signature.info.name),
        None,
    );
    configuration.fit(Items::Table(Arc::clone(table)), schema, Seed(seed))
}

/// Returns the clustering of the rows that have a value, and prints a note on the others.
fn select_nonempty_rows(fit: &Fit) -> Cow<'_, Clustering> {
    let nonempty_count = fit.input.without_empty_rows().rows();
    if nonempty_count == fit.input.rows() {
        return Cow::Borrowed(&fit.clustering);
    }
    summary::print_empty_row_count(fit.input.rows() - nonempty_count);
    let rows = fit.input.unscaled_table().find_nonempty_rows();
    Cow::Owned(plot::select_rows(&fit.clustering, &rows))
}

/// Validates the method, its parameters and the representation before any data are read.
fn parse_method_arguments(
    arguments: &Arguments,
    registry: &Registry,
) -> anyhow::Result<Configuration> {
    let method = model::find_clusterer(registry, &arguments.method)?;
    let representation_keys = model::list_representation_keys();
    let (mut assignments, mut representation) = (Vec::new(), Parameters::new());
    for text in &arguments.set {
        match text.parse::<Assignment>() {
            Ok(assignment) if representation_keys.get(&assignment.key).is_some() => {
                let value = assignment
                    .to_parameter_value()
                    .map_err(|message| anyhow!("--set {text}: {message}"))?;
                representation_keys
                    .check(&assignment.key, &value)
                    .map_err(|message| anyhow!("--set {text}: {message}"))?;
                representation.insert(assignment.key, value);
            }
            _ => assignments.push(text.clone()),
        }
    }
    let (name, parameter_list) = (method.signature.info.name, method.signature.parameters());
    let sets_k = assignments.iter().any(|text| text.starts_with("k="));
    if let Some(k) = arguments.k {
        ensure!(!sets_k, "give --k or --set k, not both");
        ensure!(
            parameter_list.is_open || parameter_list.get("k").is_some(),
            "{name} finds the number of clusters itself; leave out --k"
        );
        parameter_list
            .check("k", &k.into())
            .map_err(|message| anyhow!("--k {k}: {message}"))?;
        assignments.push(format!("k={k}"));
    } else if parameter_list.get("k").is_some_and(|k| k.required) {
        ensure!(sets_k, "{name} needs the number of clusters; add --k N");
    }
    Ok(Configuration {
        method,
        representation: Representation::deserialize(&representation)?,
        parameters: settings::parse(&method.signature, &assignments)?,
    })
}
