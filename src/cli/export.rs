//! `reprise run --export`: writes each data set's rows with the labels of every cell.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Context;

use super::cluster::{LabelledRows, choose_column_name};
use super::output;
use crate::data::{self, Column, Dataset, Levels, Observations, RawTable, Table, Values, reader};
use crate::files::{ensure_not_input, sanitize_file_name, write_atomically};
use crate::metrics::Task;
use crate::results::{CellId, Output, Results, parse_params};
use crate::run::Plan;
use crate::spec::DatasetSpec;
use crate::text;

/// Writes `EXPERIMENT/DATASET.csv` under `export_directory` for each data set of `plan`, from the
/// outputs in `result_directory`. A swept data set gets a file for each copy.
pub fn export_labels(
    plan: &Plan<'_>,
    result_directory: &Path,
    export_directory: &Path,
) -> anyhow::Result<()> {
    let experiment = plan.experiment;
    if experiment.task != Task::Clustering {
        let name = &experiment.name;
        output::print_notes([format!(
            "{name} is not a clustering, so --export writes nothing"
        )]);
        return Ok(());
    }
    let (results, input_paths) = (Results::read(result_directory)?, plan.list_input_paths());
    for copy in plan.list_loaded_copies() {
        let (spec, dataset) = (copy.spec, copy.dataset);
        let label_columns = read_label_columns(&results, &spec.title, &copy.cells)?;
        let path = export_directory
            .join(sanitize_file_name(&experiment.name))
            .join(sanitize_file_name(&copy.name))
            .with_added_extension("csv");
        ensure_not_input(&path, &input_paths)?;
        let (raw, table) = read_source_rows(spec, dataset, experiment.get_directory())
            .unwrap_or_else(|| (RawTable::Array, build_table(dataset)));
        let rows = LabelledRows {
            raw: &raw,
            table: &table,
            label_columns: &label_columns,
        };
        write_atomically(&path, &rows.encode_csv()?)?;
        output::print_to_stderr(format_args!("wrote {}", path.display()));
    }
    Ok(())
}

/// Returns a column for each of the `planned_cells` on `dataset` that has labels. Its name is the
/// method's title, followed by the parameters and the seed that distinguish it.
fn read_label_columns(
    results: &Results,
    dataset: &str,
    planned_cells: &HashSet<&CellId>,
) -> anyhow::Result<Vec<(String, Vec<Option<u32>>)>> {
    let scores = results.scores.iter().filter(|row| row.dataset == dataset);
    let mut cells: Vec<CellId> = scores.map(|row| row.to_cell_id()).collect();
    cells.dedup();
    cells.retain(|cell| planned_cells.contains(cell));
    let mut columns = Vec::new();
    for method_cells in cells.chunk_by(|a, b| a.method == b.method) {
        let settings = Vec::from_iter(method_cells.iter().map(|it| parse_params(&it.params)));
        let is_varying = |pair: &&(String, String)| settings.iter().any(|it| !it.contains(*pair));
        let has_seeds = method_cells.iter().any(|it| it.seed > 0);
        for (cell, setting) in method_cells.iter().zip(&settings) {
            let output = results
                .read_output(cell)
                .context("cannot export the labels")?;
            if let Some(Output::Clustering(clustering)) = output {
                let mut parts = vec![text::escape_formula(&cell.method).into_owned()];
                let pairs = setting.iter().filter(is_varying);
                parts.extend(pairs.map(|(key, value)| format!("{key}={value}")));
                parts.extend(has_seeds.then(|| format!("seed={}", cell.seed)));
                columns.push((parts.join(" "), clustering.labels));
            }
        }
    }
    Ok(columns)
}

/// Reads the table file of `spec` with all its columns as written; `None` unless there is one that
/// holds exactly the rows of `dataset`.
fn read_source_rows(
    spec: &DatasetSpec,
    dataset: &Dataset,
    spec_directory: &Path,
) -> Option<(RawTable, Table)> {
    let path = spec_directory.join(spec.request.path.as_ref()?);
    let content = path.is_file().then(|| reader::read_file(&path).ok())??;
    let file = data::read_table(content, &spec.request).ok()?;
    let checksum = Observations::Table(file.typed.table.clone()).checksum();
    (checksum == dataset.observations.checksum()).then_some((file.raw, file.typed.table))
}

/// Returns the attributes of `dataset`, or its images' file names or indices, and its classes.
fn build_table(dataset: &Dataset) -> Table {
    let build_column = |name: &str, values| Column {
        name: name.into(),
        values,
    };
    let indices = 0..dataset.observations.row_count() as u32;
    let mut columns = match &dataset.observations {
        Observations::Table(table) => table.columns().to_vec(),
        Observations::Grey(_) => {
            vec![build_column(
                "index",
                Values::Numeric(indices.map(f64::from).collect()),
            )]
        }
        Observations::Photos(photos) => {
            let files = Levels {
                codes: indices.collect(),
                names: photos.iter().map(|photo| photo.name.clone()).collect(),
            };
            vec![build_column("file", Values::Categorical(files))]
        }
    };
    if let Some(classes) = &dataset.classes {
        let names = Vec::from_iter(columns.iter().map(|column| &column.name));
        let name = choose_column_name("class", &names);
        columns.push(build_column(&name, Values::Categorical(classes.clone())));
    }
    Table::new(columns)
}
