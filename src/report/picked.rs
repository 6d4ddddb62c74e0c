//! The rows that a table or a claim picks from a data set.

use anyhow::{Context, bail};

use crate::results::{DatasetView, Results};
use crate::spec::views::{Axis, Filter};
use crate::text;

/// The significant digits of a distance, which is an `f32`.
const SIGNIFICANT_DIGITS: usize = 7;

/// Picked rows. They are counted from 1, as in a spec.
pub struct Picked<'a> {
    /// The data set's title.
    pub dataset: &'a str,
    view: DatasetView,
}

impl<'a> Picked<'a> {
    /// Reads `rows` of the data set that `filter` names.
    pub fn read(results: &'a Results, filter: &Filter, rows: &[usize]) -> anyhow::Result<Self> {
        let mut records = results.manifest.datasets.iter();
        let record = records.find(|record| filter.matches_value(&Axis::Dataset, &record.title));
        let record = record.context("its data set was not run")?;
        let view = results.read_dataset_view(&record.title)?;
        let picked = Self {
            dataset: &record.title,
            view: view.context("outputs/ was not kept; run the experiment again")?,
        };
        match rows.iter().find(|&&row| picked.find_index(row).is_none()) {
            Some(row) if *row > record.rows => bail!(
                "`pick` asks for row {row}, and {} has {}",
                record.title,
                text::format_count(record.rows, "row")
            ),
            Some(row) => bail!("outputs/ lacks row {row} of {}", record.title),
            None => Ok(picked),
        }
    }

    /// The columns' names.
    pub fn columns(&self) -> &[String] {
        &self.view.excerpt.columns
    }

    /// A picked row's values.
    pub fn values(&self, row: usize) -> &[String] {
        &self.view.excerpt.values[self.get_index(row)]
    }

    /// A picked row's class, if it is known.
    pub fn class(&self, row: usize) -> Option<&str> {
        let classes = self.view.classes.as_ref()?;
        Some(classes.names.get(*classes.codes.get(row - 1)? as usize)?)
    }

    /// The distance between two picked rows.
    pub fn distance(&self, row: usize, other: usize) -> f64 {
        text::round_to_significant_digits(
            self.view.excerpt.distances[self.get_index(row)][self.get_index(other)],
            SIGNIFICANT_DIGITS,
        )
    }

    fn find_index(&self, row: usize) -> Option<usize> {
        self.view
            .excerpt
            .rows
            .iter()
            .position(|&stored_row| stored_row + 1 == row)
    }

    fn get_index(&self, row: usize) -> usize {
        self.find_index(row).expect("`read` found every picked row")
    }
}
