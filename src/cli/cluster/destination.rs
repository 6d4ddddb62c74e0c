//! `--output`: the file that receives the clustered rows.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::parquet::encode_parquet;
use super::rows::LabelledRows;
use crate::cli::output;
use crate::data::typing::ColumnType;
use crate::files::write_atomically;

/// An output file and its format.
#[derive(Clone, Debug)]
pub struct Destination {
    pub path: PathBuf,
    is_parquet: bool,
}

/// Writes `rows` to `destination`, or else to standard output.
pub fn write_rows(
    destination: Option<&Destination>,
    rows: &LabelledRows,
    column_types: &[(String, ColumnType)],
) -> anyhow::Result<()> {
    match destination {
        Some(destination) => destination.write_file(rows, column_types),
        None => rows.write_csv(output::print),
    }
}

impl Destination {
    /// Parses the flag's value, so that an unknown extension is refused before any work.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let extension = Path::new(text).extension().unwrap_or_default();
        let is_parquet = extension.eq_ignore_ascii_case("parquet");
        if !is_parquet && !extension.eq_ignore_ascii_case("csv") {
            return Err("the name must end in .csv or .parquet");
        }
        let path = text.into();
        Ok(Self { path, is_parquet })
    }

    /// Writes `rows` to the file, atomically.
    fn write_file(
        &self,
        rows: &LabelledRows,
        column_types: &[(String, ColumnType)],
    ) -> anyhow::Result<()> {
        let content = match self.is_parquet {
            true => encode_parquet(rows, column_types)
                .with_context(|| format!("cannot encode {}", self.path.display()))?,
            false => rows.encode_csv()?,
        };
        Ok(write_atomically(&self.path, &content)?)
    }
}
