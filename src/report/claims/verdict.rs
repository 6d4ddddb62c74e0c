//! The rows of `claims.csv`.

use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::text::{escape_formula, unescape_formula};

/// Whether a claim holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// The claim holds.
    #[serde(rename = "reproduced")]
    Reproduced,
    /// The claim does not hold.
    #[serde(rename = "not reproduced")]
    NotReproduced,
    /// The results cannot decide it.
    #[serde(rename = "not testable")]
    NotTestable,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: [Self; 3] = [Self::Reproduced, Self::NotReproduced, Self::NotTestable];

    /// The verdict's name in `claims.csv`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::NotReproduced => "not reproduced",
            Self::NotTestable => "not testable",
        }
    }

    /// The verdict's mark in a table.
    pub fn symbol(self) -> char {
        match self {
            Self::Reproduced => '✓',
            Self::NotReproduced => '✗',
            Self::NotTestable => '?',
        }
    }

    /// Counts the occurrences of each of `verdicts`.
    pub fn count_each(verdicts: impl Iterator<Item = Self> + Clone) -> VerdictCounts {
        let count = |verdict| verdicts.clone().filter(|&other| other == verdict).count();
        let counts = Self::ALL
            .into_iter()
            .map(|verdict| (verdict, count(verdict)));
        counts.filter(|&(_, count)| count > 0).collect()
    }
}

/// Each verdict that occurs, with its count.
pub type VerdictCounts = Vec<(Verdict, usize)>;

/// A claim and its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimResult {
    /// The statement.
    pub claim: String,
    /// Its location in the publication.
    pub source: String,
    /// The published value.
    pub published: Option<f64>,
    /// The spec's target. In `claims.csv` it appears only in the note.
    #[serde(default)]
    pub target: Option<f64>,
    /// The measured value; the worst case, if there are several.
    pub measured: String,
    /// Whether it holds.
    pub verdict: Verdict,
    /// How it was tested, and what was assumed.
    pub note: String,
}

/// Counts the claims of each verdict that occurs.
pub fn count_by_verdict(claims: &[ClaimResult]) -> VerdictCounts {
    Verdict::count_each(claims.iter().map(|claim| claim.verdict))
}

/// Serialises `claims` as `claims.csv`.
pub fn to_csv(claims: &[ClaimResult]) -> anyhow::Result<Vec<u8>> {
    let header = Vec::from("claim,source,published,measured,verdict,note\n");
    let mut writer = csv::Writer::from_writer(header);
    for claim in claims {
        writer.write_record([
            &*escape_formula(&claim.claim),
            &escape_formula(&claim.source),
            &claim.published.map(|v| v.to_string()).unwrap_or_default(),
            &escape_formula(&claim.measured),
            claim.verdict.name(),
            &escape_formula(&claim.note),
        ])?;
    }
    Ok(writer.into_inner()?)
}

/// Reads the verdicts in a result directory; empty if it was never rendered.
pub fn read(directory: &Path) -> anyhow::Result<Vec<ClaimResult>> {
    let path = directory.join("claims.csv");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let unescape_row = |mut row: ClaimResult| {
        for text in [
            &mut row.claim,
            &mut row.source,
            &mut row.measured,
            &mut row.note,
        ] {
            *text = unescape_formula(text).into();
        }
        row
    };
    csv::Reader::from_path(&path)
        .and_then(|mut reader| {
            reader
                .deserialize()
                .map(|row| row.map(unescape_row))
                .collect()
        })
        .with_context(|| {
            format!(
                "cannot read {}; `reprise report` writes it again",
                path.display()
            )
        })
}
