//! Renders result files as summaries, tables, figures, verdicts and an HTML page. It runs no
//! method.

pub mod claims;
pub mod diff;
pub mod figures;
mod formatting;
pub mod gate;
pub mod grid;
mod page;
mod picked;
mod refresh;
pub mod scores;
mod stored;
mod tables;
mod terminal;

pub use crate::results::Rendered;
pub use grid::markdown::escape as escape_markdown;
pub use page::write_index;

use std::path::Path;

use crate::files::{list_files, write_atomically};
use crate::machine::release_free_memory;
use crate::results::{Results, ownership};
use crate::spec::views::Views;
use scores::Summary;

/// Verifies the results in `directory`, and replaces their views with new ones.
pub fn render(directory: &Path) -> anyhow::Result<Rendered> {
    render_views(directory, true)
}

/// Implements [`render`]; `report.html` links to `../index.html` only if `has_index`.
pub(crate) fn render_views(directory: &Path, has_index: bool) -> anyhow::Result<Rendered> {
    refresh::replace_views(Results::read(directory)?, |it| write_views(it, has_index))
}

/// Writes the views into the directory of `results`, which holds no other files.
pub fn render_new(results: &Results) -> anyhow::Result<Rendered> {
    let (rendered, directory) = (write_views(results, true)?, &results.directory);
    ownership::write_view_list(directory, &list_files(directory)?)?;
    Ok(rendered)
}

fn write_views(results: &Results, has_index: bool) -> anyhow::Result<Rendered> {
    let directory = &results.directory;
    let views = Views::from_manifest(&results.manifest)?;
    let summary = Summary::new(results)?;
    write_atomically(&directory.join("summary.csv"), &summary.to_csv()?)?;

    let claims = claims::evaluate_claims(&views.claim, &summary);
    write_atomically(&directory.join("claims.csv"), &claims::to_csv(&claims)?)?;

    // In sequence, because both need memory in proportion to the number of scores.
    release_free_memory();
    let (tables, mut notes) = tables::write_tables(&summary, &views)?;
    release_free_memory();
    let figures = figures::draw_all(&summary, &views)?;
    notes.extend(figures.notes);
    notes.extend(summary.describe_inert_parameters());
    page::write_report(
        &summary,
        &claims,
        &tables,
        &figures.written,
        &notes,
        has_index,
    )?;
    Ok(Rendered {
        summary: terminal::format_summary(&results.manifest, &tables, &claims),
        notes,
    })
}
