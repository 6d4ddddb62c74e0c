//! Loads the batteries of Gagolewski's benchmark suite, as listed in `datasets/batteries.toml`.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::Deserialize;

use super::{Entry, RemoteFile, Store, tables};
use crate::data::{DataError, Dataset, Levels, Request, reader};
use crate::text;

const BASE_URL: &str = "https://raw.githubusercontent.com/gagolews/clustering-data-v1/v1.1.0";
/// The reference label of noise rows.
const NOISE_LABEL: u32 = 0;

#[derive(Deserialize)]
struct Index {
    source: Vec<Source>,
}

/// The data sets that share a credit, by `battery/name`.
#[derive(Deserialize)]
struct Source {
    credit: String,
    sets: BTreeMap<String, SetRecord>,
}

#[derive(Deserialize)]
struct SetRecord {
    /// The number of rows and columns.
    shape: [usize; 2],
    /// The checksum of the data file, and then that of each labelling.
    sha256: Vec<String>,
}

/// Returns an entry for each data set, sorted by name.
pub(super) fn build_entries() -> Vec<Entry> {
    let index: Index = toml::from_str(include_str!("../../../datasets/batteries.toml"))
        .expect("a test parses the batteries");
    let mut entries = Vec::new();
    for Source { credit, sets } in index.source {
        entries.extend(
            sets.into_iter()
                .map(|(name, set)| build_entry(name, set, &credit)),
        );
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries
}

fn build_entry(name: String, set: SetRecord, credit: &str) -> Entry {
    let [rows, column_count] = set.shape;
    let labelling_count = set.sha256.len() - 1;
    let parts = ["data".to_owned()]
        .into_iter()
        .chain(list_labellings(labelling_count));
    let files = parts.zip(set.sha256).map(|(part, sha256)| RemoteFile {
        path: format!("clustering-data-v1/{name}.{part}.gz"),
        urls: vec![format!("{BASE_URL}/{name}.{part}.gz")],
        sha256: Some(sha256),
    });
    Entry {
        summary: format!(
            "{column_count} numeric columns, {}",
            text::format_count(labelling_count, "reference labelling")
        ),
        credit: format!("{credit}; collected by M. Gagolewski 2022"),
        licence: "research use only".into(),
        rows,
        battery: name.split_once('/').map(|(battery, _)| battery.to_owned()),
        files: files.collect(),
        columns: (1..=column_count)
            .map(|number| format!("x{number}"))
            .collect(),
        table: Request {
            delimiter: Some("space".into()),
            ..Request::default()
        },
        name,
        ..Entry::default()
    }
}

pub(super) fn list_labellings(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("labels{index}")).collect()
}

/// Loads `entry` with the reference labelling that `request.label` names, by default the first.
pub(super) fn load_table(
    entry: &Entry,
    request: &Request,
    store: &Store,
) -> Result<Dataset, DataError> {
    let labellings = entry.list_labellings();
    let label = request.label.as_ref().unwrap_or(&labellings[0]);
    let index = labellings
        .iter()
        .position(|name| name == label)
        .ok_or_else(|| {
            let choices = labellings.join(", ");
            DataError::with_key(
                "label",
                format!("unknown labelling `{label}`; choose from {choices}"),
            )
        })?;
    // All labellings are fetched, so that a copy of the downloads is a complete mirror.
    let contents = entry
        .files
        .iter()
        .map(|file| store.read_file(file, &|_| Ok(())));
    let contents = contents.collect::<Result<Vec<_>, _>>()?;
    let request = Request {
        label: None,
        ..request.clone()
    };
    Ok(Dataset {
        classes: Some(parse_labels(&contents[1 + index]).map_err(DataError::new)?),
        ..tables::parse_table(entry, &contents[0], &request)?
    })
}

/// Parses a gzip file with one integer on each line. Noise rows get no class.
fn parse_labels(content: &[u8]) -> anyhow::Result<Levels> {
    let mut codes = Vec::new();
    for line in reader::decompress(content)?.lines() {
        codes.push(match line?.trim().parse()? {
            NOISE_LABEL => Levels::MISSING,
            label => label,
        });
    }
    Ok(Levels::from_codes(&codes))
}
