//! The `[[table]]`, `[[figure]]`, `[[claim]]` and `[gate]` entries of a spec.
//!
//! Each entry is a flat struct with a `kind`, because serde's tagged enums lose an error's
//! location.

mod check;
mod claim;
mod figure;
mod filter;
mod gate;
mod table;
mod width;

pub use check::{Outline, ViewError};
pub use claim::{Claim, ClaimKind, Fact};
pub use figure::{Figure, FigureKind, Grouping, NotePlacement, QueryRule};
pub use filter::{Axis, Bounds, Filter, List, Match, Scalar};
pub use gate::{AllowedDirection, Gate, Rule};
pub use table::{Published, Table, TableKind};
pub use width::Width;

use anyhow::Context;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::Reduction;
use crate::results::{Manifest, ViewRequirements};

/// The pseudo-metric for the times in `timings.csv`.
pub const SECONDS: &str = "seconds";

/// The views of a spec. They are deserialised from the whole spec, whose other keys are ignored.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Views {
    /// Tables, each written as Markdown, LaTeX and CSV.
    pub table: Vec<Table>,
    /// Figures, each written as SVG, PDF and PNG, with its numbers as CSV.
    pub figure: Vec<Figure>,
    /// Statements to be given a verdict.
    pub claim: Vec<Claim>,
    /// The tolerances of `reprise check`.
    pub gate: Gate,
}

impl Views {
    /// Parses the views of the spec `text`, preserving how their stated values are written.
    pub(super) fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut views: Self = toml::from_str(text)?;
        let cells = views
            .table
            .iter_mut()
            .flat_map(|table| &mut table.published);
        let claims = views.claim.iter_mut();
        let literals = (claims.flat_map(|claim| [&mut claim.published, &mut claim.target]))
            .chain(cells.map(|cell| &mut cell.value));
        for literal in literals.flatten() {
            literal.capture_text(text);
        }
        Ok(views)
    }

    /// Parses the views of the spec that is stored in `manifest`.
    pub fn from_manifest(manifest: &Manifest) -> anyhow::Result<Self> {
        Self::parse(&manifest.spec)
            .context("the spec in manifest.toml is damaged; run the experiment again")
    }

    /// Returns what a run must store of the data set titled `dataset` for these views.
    pub fn get_requirements(&self, _outline: &Outline, dataset: &str) -> ViewRequirements {
        let selects_dataset = |filter: &Filter| filter.matches_value(&Axis::Dataset, dataset);
        let has_figure = |kind| {
            let mut figures = self.figure.iter();
            figures.any(|figure| figure.kind == kind && selects_dataset(&figure.filter))
        };
        let table_picks = self.table.iter().map(|table| (&table.filter, &table.pick));
        let claim_picks = self.claim.iter().map(|claim| (&claim.filter, &claim.pick));
        let mut excerpt: Vec<usize> = table_picks
            .chain(claim_picks)
            .filter(|(filter, _)| selects_dataset(filter))
            .flat_map(|(_, rows)| rows.iter().filter_map(|row| row.checked_sub(1)))
            .collect();
        excerpt.sort_unstable();
        excerpt.dedup();
        ViewRequirements {
            map: has_figure(FigureKind::Map),
            umap: self.figure.iter().any(|figure| {
                figure.reduce == Some(Reduction::Umap) && selects_dataset(&figure.filter)
            }),
            pictures: has_figure(FigureKind::Pages) || has_figure(FigureKind::Sheet),
            excerpt,
        }
    }
}
