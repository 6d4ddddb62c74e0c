//! Tables that describe the data sets.

use anyhow::ensure;

use super::number::DEFAULT_DECIMAL_PLACES;
use crate::report::formatting;
use crate::report::grid::{Cell, Grid};
use crate::report::picked::Picked;
use crate::results::{DatasetRecord, Results};
use crate::spec::views::{Axis, Fact, Table};

/// Builds the table of each data set's size and attribute types.
pub fn build_dataset_grid(table: &Table, results: &Results) -> anyhow::Result<Grid> {
    let all = results.manifest.datasets.iter();
    let mut records: Vec<&DatasetRecord> = all
        .filter(|record| table.filter.matches_value(&Axis::Dataset, &record.title))
        .collect();
    ensure!(!records.is_empty(), "none of its data sets was run");
    let listed = table.filter.get_listed_values(&Axis::Dataset);
    records.sort_by_key(|record| {
        listed
            .iter()
            .position(|title| title.matches_text(&record.title))
    });

    let columns: [(&[&str], Fact); 6] = [
        (&["Rows"], Fact::Rows),
        (&["Attributes", "numeric"], Fact::Numeric),
        (&["Attributes", "ordinal"], Fact::Ordinal),
        (&["Attributes", "categorical"], Fact::Categorical),
        (&["Classes"], Fact::Classes),
        (&["Incomplete rows"], Fact::IncompleteRows),
    ];
    let mut grid = Grid::with_header(["Data set"]);
    grid.label_column_count = 1;
    grid.rows = records
        .iter()
        .map(|record| vec![Cell::text(&record.title)])
        .collect();
    for (heading, fact) in columns {
        if records.iter().any(|record| fact.get_value(record) > 0) {
            grid.header
                .push(heading.iter().map(|&level| level.into()).collect());
            for (row, record) in grid.rows.iter_mut().zip(&records) {
                row.push(Cell::exact(fact.get_value(record) as f64));
            }
        }
    }
    Ok(grid)
}

/// Builds the table of the picked rows' values.
pub fn build_row_grid(table: &Table, results: &Results) -> anyhow::Result<Grid> {
    let picked = Picked::read(results, &table.filter, &table.pick)?;
    let has_classes = table.pick.iter().any(|&row| picked.class(row).is_some());
    let names = picked.columns().iter().map(String::as_str);
    let mut grid = Grid::with_header(
        ["Row"]
            .into_iter()
            .chain(names)
            .chain(has_classes.then_some("Class")),
    );
    grid.label_column_count = 1;
    for &row in &table.pick {
        let value = |text: &String| match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Cell::numeric_text(text),
            _ if text.is_empty() => Cell::text(formatting::MISSING_PLACEHOLDER),
            _ => Cell::text(text),
        };
        let mut cells = vec![Cell::text(row.to_string())];
        cells.extend(picked.values(row).iter().map(value));
        cells.extend(
            has_classes
                .then(|| Cell::text(picked.class(row).unwrap_or(formatting::MISSING_PLACEHOLDER))),
        );
        grid.rows.push(cells);
    }
    grid.notes.push(format!("Data set: {}.", picked.dataset));
    Ok(grid)
}

/// Builds the table of distances among the picked rows.
pub fn build_distance_grid(table: &Table, results: &Results) -> anyhow::Result<Grid> {
    let picked = Picked::read(results, &table.filter, &table.pick)?;
    let names = table.pick.iter().map(ToString::to_string);
    let mut grid = Grid::with_header(["Row".to_owned()].into_iter().chain(names));
    grid.label_column_count = 1;
    for &row in &table.pick {
        let distance = |&other: &usize| {
            let distance = picked.distance(row, other);
            Cell::number(
                distance,
                formatting::format_fixed(distance, table.digits.unwrap_or(DEFAULT_DECIMAL_PLACES)),
            )
        };
        let name = std::iter::once(Cell::text(row.to_string()));
        grid.rows
            .push(name.chain(table.pick.iter().map(distance)).collect());
    }
    grid.notes.push(format!("Data set: {}.", picked.dataset));
    Ok(grid)
}
