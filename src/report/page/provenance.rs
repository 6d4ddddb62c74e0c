//! The report's tables of data sets, methods, failures and skips.

use std::collections::{BTreeSet, HashSet};

use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::Summary;
use crate::results::{Manifest, Score, Status};

/// Lists each cell that failed or timed out.
pub fn tabulate_failures(scores: &[Score]) -> Grid {
    let mut grid = Grid::with_header([
        "Data set",
        "Method",
        "Parameters",
        "Seed",
        "Status",
        "Reason",
    ]);
    let mut seen = HashSet::new();
    for row in scores.iter().filter(|row| row.status.is_failure()) {
        if seen.insert((&row.dataset, &row.method, &row.params, row.seed)) {
            grid.rows.push(vec![
                Cell::text(&row.dataset),
                Cell::text(&row.method),
                Cell::text(&row.params),
                Cell::exact(row.seed.into()),
                Cell::text(formatting::format_status(row.status)),
                Cell::text(&row.reason),
            ]);
        }
    }
    grid
}

/// Lists each reason for which a method was skipped on a data set.
pub fn tabulate_skips(scores: &[Score]) -> Grid {
    let mut grid = Grid::with_header(["Data set", "Method", "Reason"]);
    let mut seen = HashSet::new();
    let skipped = scores.iter().filter(|row| row.status == Status::Skipped);
    let rows = skipped.map(|row| [&row.dataset, &row.method, &row.reason]);
    grid.rows.extend(
        rows.filter(|&row| seen.insert(row))
            .map(|row| row.map(Cell::text).into()),
    );
    grid
}

pub fn tabulate_datasets(manifest: &Manifest) -> Grid {
    let mut grid = Grid::with_header(["Data set", "Rows", "Classes", "Checksum", "Credit"]);
    for dataset in &manifest.datasets {
        grid.rows.push(vec![
            Cell::text(&dataset.title),
            Cell::exact(dataset.rows as f64),
            Cell::exact(dataset.classes.len() as f64),
            Cell::text(dataset.checksum.chars().take(12).collect::<String>()),
            Cell::text(&dataset.credit),
        ]);
    }
    grid
}

pub fn tabulate_methods(summary: &Summary) -> Grid {
    let mut grid = Grid::with_header(["Method", "Runs", "Label use", "Cells", "Remarks"]);
    for method in &summary.results.manifest.methods {
        let settings = summary
            .settings()
            .iter()
            .filter(|setting| setting.method == method.title);
        let label_uses: BTreeSet<&str> =
            settings.clone().map(|setting| setting.label_use).collect();
        let cell_count: usize = settings.map(|setting| setting.seeds.len()).sum();
        let best = method
            .best
            .as_ref()
            .map(|metric| format!("the sweep's best by {metric}"));
        let remark = method.reconstruction.then(|| "a reconstruction".to_owned());
        grid.rows.push(vec![
            Cell::text(&method.title),
            Cell::text(&method.name),
            Cell::text(Vec::from_iter(label_uses).join(", ")),
            Cell::exact(cell_count as f64),
            Cell::text(
                remark
                    .into_iter()
                    .chain(best)
                    .collect::<Vec<_>>()
                    .join("; "),
            ),
        ]);
    }
    grid
}

/// Lists the setting that `best` selected on each data set.
pub fn tabulate_best_settings(summary: &Summary) -> Grid {
    let mut grid = Grid::with_header(["Data set", "Method", "Setting"]);
    for setting in summary
        .settings()
        .iter()
        .filter(|setting| setting.is_best())
    {
        let row = [
            setting.dataset,
            setting.method,
            &setting.format_best_parameters(),
        ];
        grid.rows.push(row.map(Cell::text).into());
    }
    grid
}
