//! The rows of `scores.csv` and `timings.csv`.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use arcstr::ArcStr;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::StringPool;
use crate::text::{escape_formula, unescape_formula};

/// The number of significant digits in `scores.csv`: the precision of a mean of thousands of terms.
pub(crate) const SIGNIFICANT_DIGITS: usize = 12;

/// Identifies a cell in the result files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CellId {
    /// The data set's title.
    pub dataset: ArcStr,
    /// The method's title.
    pub method: ArcStr,
    /// The spec's `key=value` pairs, sorted and joined by `;`. In a value, `\` escapes `;` and `\`.
    pub params: ArcStr,
    /// The zero-based index of the repeat.
    pub seed: u32,
}

/// The status of a score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The score has a value.
    Ok,
    /// The method or the metric failed.
    Failed,
    /// The cell was killed at its timeout.
    Timeout,
    /// The method or the metric does not apply to the data.
    Skipped,
}

impl Status {
    /// Whether this is `Failed` or `Timeout`.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout)
    }
}

/// One row of `scores.csv`. A cell that has no result has a row for each metric all the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The data set's title.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub dataset: ArcStr,
    /// The method's title.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub method: ArcStr,
    /// See [`CellId::params`].
    pub params: ArcStr,
    /// The zero-based index of the repeat.
    pub seed: u32,
    /// `none`, or those of `k`, `feedback` and `tuned` that apply, joined by `+`.
    pub label_use: ArcStr,
    /// A class, or empty for the whole set.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub group: ArcStr,
    /// The metric's name.
    pub metric: ArcStr,
    /// The score, if the status is `ok`.
    pub value: Option<f64>,
    /// Whether the score has a value, and why not.
    pub status: Status,
    /// The error message, if there is no value.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub reason: ArcStr,
}

impl Score {
    /// The cell that this row scores.
    pub fn to_cell_id(&self) -> CellId {
        CellId {
            dataset: self.dataset.clone(),
            method: self.method.clone(),
            params: self.params.clone(),
            seed: self.seed,
        }
    }
}

/// One row of `timings.csv`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The data set's title.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub dataset: ArcStr,
    /// The method's title.
    #[serde(
        serialize_with = "serialize_escaped",
        deserialize_with = "deserialize_escaped"
    )]
    pub method: ArcStr,
    /// See [`CellId::params`].
    pub params: ArcStr,
    /// The zero-based index of the repeat.
    pub seed: u32,
    /// The method's running time, shared stages included.
    pub seconds: f64,
}

impl Timing {
    /// The cell that this row times.
    pub fn to_cell_id(&self) -> CellId {
        CellId {
            dataset: self.dataset.clone(),
            method: self.method.clone(),
            params: self.params.clone(),
            seed: self.seed,
        }
    }
}

/// A row of a CSV file in a result directory.
pub(super) trait Row: Serialize + DeserializeOwned {
    /// The header is explicit, so that a file without rows has one too.
    const HEADER: &str;

    /// Iterates over the text fields, which repeat from row to row.
    fn iter_texts_mut(&mut self) -> impl IntoIterator<Item = &mut ArcStr>;
}

impl Row for Score {
    const HEADER: &str = "dataset,method,params,seed,label_use,group,metric,value,status,reason";

    fn iter_texts_mut(&mut self) -> impl IntoIterator<Item = &mut ArcStr> {
        [
            &mut self.dataset,
            &mut self.method,
            &mut self.params,
            &mut self.label_use,
            &mut self.group,
            &mut self.metric,
            &mut self.reason,
        ]
    }
}

impl Row for Timing {
    const HEADER: &str = "dataset,method,params,seed,seconds";

    fn iter_texts_mut(&mut self) -> impl IntoIterator<Item = &mut ArcStr> {
        [&mut self.dataset, &mut self.method, &mut self.params]
    }
}

pub(super) fn serialize_escaped<S: Serializer>(
    text: &str,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&escape_formula(text))
}

pub(super) fn deserialize_escaped<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<ArcStr, D::Error> {
    let text = ArcStr::deserialize(deserializer)?;
    Ok(match unescape_formula(&text) {
        unescaped if unescaped.len() < text.len() => unescaped.into(),
        _ => text,
    })
}

/// Serialises `rows` as CSV under their header.
pub(super) fn serialize_rows<R: Row>(rows: &[R]) -> Vec<u8> {
    let content = format!("{}\n", R::HEADER).into_bytes();
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(content);
    for row in rows {
        writer.serialize(row).expect("a row has no nested fields");
    }
    writer.into_inner().expect("writing to a Vec cannot fail")
}

/// Parses the rows of `reader`, and shares their texts through `pool`.
pub(super) fn parse_rows<R: Row>(
    reader: csv::Reader<impl Read>,
    pool: &mut StringPool,
) -> csv::Result<Vec<R>> {
    let share_texts = |row: csv::Result<R>| {
        let mut row = row?;
        for text in row.iter_texts_mut() {
            *text = pool.intern(text);
        }
        Ok(row)
    };
    reader.into_deserialize().map(share_texts).collect()
}

/// Reads a file in the format of `scores.csv`, without verifying its checksum.
pub fn read_scores(path: &Path) -> anyhow::Result<Vec<Score>> {
    csv::Reader::from_path(path)
        .and_then(|reader| parse_rows(reader, &mut StringPool::default()))
        .with_context(|| format!("cannot read {}", path.display()))
}
