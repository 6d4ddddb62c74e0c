//! `index.html`: every experiment in an output directory, with its verdicts.

use std::path::Path;

use serde::Serialize;

use super::render_template;
use super::verdicts::{VerdictGroup, count_verdicts};
use crate::files::write_atomically;
use crate::report::claims::ClaimResult;
use crate::report::stored::read_verdicts;
use crate::report::tables::read_verdict_counts;
use crate::results::{Manifest, list_result_directories};
use crate::spec::views::Views;

/// Distinguishes a generated page from a user's file of the same name.
const GENERATOR_TAG: &str = r#"<meta name="generator" content="reprise">"#;

#[derive(Serialize)]
struct IndexContext {
    verdict_counts: Vec<VerdictGroup>,
    experiments: Vec<Experiment>,
}

#[derive(Serialize)]
struct Experiment {
    directory_name: String,
    /// The relative URL of `report.html`, if that file exists.
    report_url: Option<String>,
    title: String,
    description: String,
    departures: Vec<String>,
    dataset_count: usize,
    method_count: usize,
    verdict_counts: Vec<VerdictGroup>,
    claims: Vec<ClaimResult>,
    /// The verdict counts of each table that has published values.
    tables: Vec<VerdictGroup>,
}

/// Writes `index.html`, which lists the experiments in `output_directory`. An `index.html` that
/// reprise did not generate is not overwritten; the returned note says so, or else names the
/// results that were omitted as unreadable.
pub fn write_index(output_directory: &Path) -> anyhow::Result<Option<String>> {
    let path = output_directory.join("index.html");
    if std::fs::read(&path)
        .is_ok_and(|page| !String::from_utf8_lossy(&page).contains(GENERATOR_TAG))
    {
        return Ok(Some(format!(
            "{} is not reprise's, so it is left as it was",
            path.display()
        )));
    }
    // Unreadable result directories are skipped, so that they do not fail other experiments' runs.
    let (mut experiments, mut errors) = (Vec::new(), Vec::new());
    for directory in list_result_directories(output_directory)? {
        match read_experiment(&directory) {
            Ok(experiment) => experiments.push(experiment),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    let complete_experiments = experiments
        .iter()
        .filter(|experiment| !experiment.directory_name.ends_with(".partial"));
    let context = IndexContext {
        verdict_counts: count_verdicts(
            complete_experiments
                .clone()
                .flat_map(|experiment| &experiment.claims),
            complete_experiments
                .flat_map(|experiment| &experiment.tables)
                .map(|table| &table.counts),
        ),
        experiments,
    };
    write_atomically(&path, render_template("index.html", &context)?.as_bytes())?;
    let omitted = errors.join("; ");
    Ok((!errors.is_empty()).then(|| format!("{} omits results: {omitted}", path.display())))
}

fn read_experiment(directory: &Path) -> anyhow::Result<Experiment> {
    let manifest = Manifest::read_verified(directory)?;
    let mut claims = read_verdicts(directory, &manifest)?;
    let views = Views::from_manifest(&manifest)?;
    let mut tables = Vec::new();
    for table in views
        .table
        .iter()
        .filter(|table| !table.published.is_empty())
    {
        let label = if table.title.trim().is_empty() {
            &table.name
        } else {
            &table.title
        }
        .clone();
        let counts = read_verdict_counts(directory, table)?;
        tables.extend((!counts.is_empty()).then_some(VerdictGroup { label, counts }));
    }
    // `claims.csv` has no `target` column; its rows are in the order of the spec's claims.
    for (claim, definition) in claims.iter_mut().zip(views.claim) {
        claim.target = definition.target.map(|literal| literal.value);
    }
    let name = directory.file_name().unwrap_or_default();
    let percent_encode = |&byte: &u8| match byte {
        b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let encoded_name: String = name.as_encoded_bytes().iter().map(percent_encode).collect();
    Ok(Experiment {
        directory_name: name.to_string_lossy().into(),
        report_url: directory
            .join("report.html")
            .exists()
            .then(|| encoded_name + "/report.html"),
        title: manifest.title,
        description: manifest.description,
        departures: manifest.departures,
        dataset_count: manifest.datasets.len(),
        method_count: manifest.methods.len(),
        verdict_counts: count_verdicts(&claims, tables.iter().map(|table| &table.counts)),
        claims,
        tables,
    })
}
