//! `report.html` and `index.html`. Each is a single file without external resources.

mod index;
mod provenance;
mod verdicts;

pub use index::write_index;

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use serde::Serialize;

use super::claims::ClaimResult;
use super::figures::WrittenFigure;
use super::formatting::describe_noise_policy;
use super::grid::{Grid, MAX_PREVIEW_ROWS};
use super::scores::Summary;
use super::tables::RenderedTable;
use crate::files::write_atomically;
use crate::results::Manifest;
use verdicts::{VerdictGroup, count_verdicts};

/// The maximum cell count of one table. Browsers take seconds to lay out much larger ones.
const MAX_TABLE_CELLS: usize = 10_000;

#[derive(Serialize)]
struct ReportContext<'a> {
    manifest: &'a Manifest,
    has_index: bool,
    noise_note: Option<&'static str>,
    cell_count: usize,
    failed_count: usize,
    verdict_counts: Vec<VerdictGroup>,
    claims: &'a [ClaimResult],
    notes: &'a [String],
    tables: Vec<HtmlTable>,
    figures: Vec<HtmlFigure>,
    failures: Option<HtmlTable>,
    skips: Option<HtmlTable>,
    datasets: HtmlTable,
    methods: HtmlTable,
    best_settings: Option<HtmlTable>,
}

/// A table on the page.
#[derive(Serialize)]
struct HtmlTable {
    title: String,
    html: String,
    notes: Vec<String>,
    /// The path of its files, without an extension.
    stem: String,
}

impl HtmlTable {
    fn new(grid: &Grid, stem: &str) -> Self {
        let max_rows = (MAX_TABLE_CELLS / grid.header.len().max(1)).clamp(1, MAX_PREVIEW_ROWS);
        let grid = grid.truncate_rows(max_rows, &format!("{stem}.csv"));
        Self {
            html: grid.to_html(),
            title: grid.title,
            notes: grid.notes,
            stem: stem.into(),
        }
    }
}

/// A figure on the page. Its SVG is embedded as an image, so it cannot access the document.
#[derive(Serialize)]
struct HtmlFigure {
    title: String,
    base64: String,
    data: HtmlTable,
}

impl HtmlFigure {
    fn new(figure: &WrittenFigure) -> Self {
        let title = Some(&figure.title).filter(|title| !title.is_empty());
        Self {
            title: title.unwrap_or(&figure.name).clone(),
            base64: BASE64_STANDARD.encode(&figure.svg),
            data: HtmlTable::new(&figure.table, &figure.stem),
        }
    }
}

/// Writes `report.html` into the result directory. It links to `../index.html` if `has_index`.
pub fn write_report(
    summary: &Summary,
    claims: &[ClaimResult],
    tables: &[RenderedTable],
    figures: &[WrittenFigure],
    notes: &[String],
    has_index: bool,
) -> anyhow::Result<()> {
    let results = summary.results;
    let failures = provenance::tabulate_failures(&results.scores);
    let embed_if_nonempty =
        |grid: &Grid| (!grid.rows.is_empty()).then(|| HtmlTable::new(grid, "scores"));
    let caveats = results.manifest.datasets.iter().flat_map(|dataset| {
        let caveats = dataset.caveats.iter();
        caveats.map(|caveat| format!("{}: {caveat}", dataset.title))
    });
    let notes: Vec<String> = caveats.chain(notes.iter().cloned()).collect();
    let context = ReportContext {
        manifest: &results.manifest,
        noise_note: describe_noise_policy(results.manifest.noise_policy),
        has_index,
        cell_count: summary
            .settings()
            .iter()
            .map(|setting| setting.seeds.len())
            .sum(),
        failed_count: failures.rows.len(),
        verdict_counts: count_verdicts(
            claims,
            tables.iter().map(|table| &table.grid.verdict_counts),
        ),
        claims,
        notes: &notes,
        tables: tables
            .iter()
            .map(|table| HtmlTable::new(&table.grid, &table.stem))
            .collect(),
        figures: figures.iter().map(HtmlFigure::new).collect(),
        failures: embed_if_nonempty(&failures),
        skips: embed_if_nonempty(&provenance::tabulate_skips(&results.scores)),
        datasets: HtmlTable::new(
            &provenance::tabulate_datasets(&results.manifest),
            "manifest",
        ),
        methods: HtmlTable::new(&provenance::tabulate_methods(summary), "manifest"),
        best_settings: embed_if_nonempty(&provenance::tabulate_best_settings(summary)),
    };
    let page = render_template("report.html", &context)?;
    Ok(write_atomically(
        &results.directory.join("report.html"),
        page.as_bytes(),
    )?)
}

/// Templates whose names end in `.html` auto-escape every value.
fn render_template(template: &str, context: &impl Serialize) -> anyhow::Result<String> {
    let mut templates = minijinja::Environment::new();
    for (name, source) in [
        ("base.html", include_str!("base.html")),
        ("parts.html", include_str!("parts.html")),
        ("report.html", include_str!("report.html")),
        ("index.html", include_str!("index.html")),
        ("style.css", include_str!("style.css")),
        ("sort.js", include_str!("sort.js")),
    ] {
        templates.add_template(name, source)?;
    }
    Ok(templates.get_template(template)?.render(Serde(context))?)
}
