//! Builds each `[[table]]` as a [`Grid`], and writes it as Markdown, LaTeX and CSV.

mod data;
mod number;
mod pivot;
mod published;
mod ranks;

pub use published::read_counts as read_verdict_counts;

use super::formatting::describe_noise_policy;
use super::grid::Grid;
use super::scores::{BestDisplay, Summary};
use crate::files::{sanitize_file_name, write_atomically};
use crate::spec::views::{Axis, List, Table, TableKind, Views};

/// A table that was written.
pub struct RenderedTable {
    /// Its path within the result directory, without `.md`, `.tex` or `.csv`.
    pub stem: String,
    /// The kind of table.
    pub kind: TableKind,
    /// Its content, without the rows that no preview shows.
    pub grid: Grid,
}

/// Writes the tables of `views` into `tables/`, or one table of all scores if there are none. Also
/// returns a note for each table that could not be built.
pub fn write_tables(
    summary: &Summary,
    views: &Views,
) -> anyhow::Result<(Vec<RenderedTable>, Vec<String>)> {
    // Settings that differ from one data set to the next cannot share a row.
    let has_best = summary.settings().iter().any(|s| !s.best_over.is_empty());
    let default_tables = [Table {
        columns: List::Many(Vec::from_iter(has_best.then_some(Axis::Metric))),
        name: "scores".into(),
        title: "Scores".into(),
        ..Table::default()
    }];
    let (tables, best) = if views.table.is_empty() {
        (&default_tables[..], BestDisplay::Settings)
    } else {
        (&views.table[..], BestDisplay::Winner)
    };
    let (mut written, mut notes) = (Vec::new(), Vec::new());
    for table in tables {
        let grid = summary.with_sweeps(&table.list_sweep_axes(), |it| build_grid(table, it, best));
        let mut grid = match grid {
            Ok(grid) => grid,
            Err(cause) => {
                notes.push(format!("the table `{}` is not made: {cause:#}", table.name));
                continue;
            }
        };
        let label = sanitize_file_name(&table.name);
        let stem = format!("tables/{label}");
        for (extension, content) in [
            ("md", grid.to_markdown().into_bytes()),
            ("tex", grid.to_latex(&label).into_bytes()),
            ("csv", grid.to_csv()?),
        ] {
            let path = summary
                .results
                .directory
                .join(format!("{stem}.{extension}"));
            write_atomically(&path, &content)?;
        }
        if !grid.verdict_counts.is_empty() {
            let path = published::get_counts_path(&summary.results.directory, table);
            write_atomically(
                &path,
                published::serialize_counts(&grid.verdict_counts).as_bytes(),
            )?;
        }
        grid.shrink_to_preview();
        let kind = table.kind;
        written.push(RenderedTable { stem, kind, grid });
    }
    Ok((written, notes))
}

fn build_grid(table: &Table, summary: &Summary, best: BestDisplay) -> anyhow::Result<Grid> {
    let mut grid = match table.kind {
        TableKind::Scores => pivot::build_grid(table, summary, best)?,
        TableKind::Datasets => data::build_dataset_grid(table, summary.results)?,
        TableKind::Rows => data::build_row_grid(table, summary.results)?,
        TableKind::Distances => data::build_distance_grid(table, summary.results)?,
        TableKind::Ranks => ranks::build_ranks_grid(table, summary)?,
        TableKind::Pairs => ranks::build_pairs_grid(table, summary)?,
    };
    if matches!(
        table.kind,
        TableKind::Scores | TableKind::Ranks | TableKind::Pairs
    ) {
        let note = describe_noise_policy(summary.results.manifest.noise_policy);
        grid.notes.extend(note.map(String::from));
    }
    let title = Some(&table.title).filter(|title| !title.trim().is_empty());
    grid.title = title.unwrap_or(&table.name).clone();
    grid.print_width = table.width.map(|width| width.millimetres);
    Ok(grid)
}
