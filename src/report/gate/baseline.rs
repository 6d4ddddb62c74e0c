//! `NAME.baseline.csv`: each score's mean over seeds, rounded and sorted so that diffs stay small.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use crate::files::write_atomically;
use crate::registry::Registry;
use crate::results::{Score, Status, StringPool, migration};
use crate::spec::Experiment;
use crate::spec::views::Gate;
use crate::text::{escape_formula, unescape_formula};

/// The last result format in which a baseline's columns or a metric's name changed.
const FORMAT: u32 = 2;

const HEADER: [&str; 9] = [
    "dataset",
    "method",
    "params",
    "label_use",
    "group",
    "metric",
    "value",
    "status",
    "format",
];

/// A score's data set, method, parameters, group and metric.
pub(super) type Key<'a> = [&'a ArcStr; 5];

fn get_key(row: &Score) -> Key<'_> {
    [
        &row.dataset,
        &row.method,
        &row.params,
        &row.group,
        &row.metric,
    ]
}

/// A score over all its seeds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mean<'a> {
    /// The row of a seed that has no value, or else the first seed's row.
    pub row: &'a Score,
    /// The mean, if every seed has a finite value.
    pub value: Option<f64>,
}

impl<'a> Mean<'a> {
    pub fn get_key(&self) -> Key<'a> {
        get_key(self.row)
    }

    /// Returns whether the value is missing for a reason other than a skip.
    pub fn is_failed(&self) -> bool {
        self.value.is_none() && self.row.status != Status::Skipped
    }
}

/// Averages over seeds the scores that the gate covers. The result is sorted by key.
pub(super) fn compute_means<'a>(
    scores: impl Iterator<Item = &'a Score>,
    gate: &Gate,
) -> Vec<Mean<'a>> {
    let mut rows = Vec::from_iter(scores.filter(|row| gate.groups || row.group.is_empty()));
    rows.sort_by_key(|row| (get_key(row), row.seed));
    let compute_mean = |rows: &[&'a Score]| {
        let value = |row: &Score| {
            row.value
                .filter(|v| v.is_finite() && row.status == Status::Ok)
        };
        let missing_rows = rows.iter().filter(|row| value(row).is_none());
        let row = missing_rows.min_by_key(|row| row.status == Status::Skipped);
        let row = *row.unwrap_or(&rows[0]);
        let sum: Option<f64> = rows.iter().map(|row| value(row)).sum();
        let value = sum.map(|sum| round_mean(sum / rows.len() as f64));
        Mean { row, value }
    };
    let seeds = rows.chunk_by(|a, b| get_key(a) == get_key(b));
    seeds.map(compute_mean).collect()
}

/// Iterates in key order over each key of two results of [`compute_means`], with its mean in each.
pub(super) fn join_means<'a>(
    before: Vec<Mean<'a>>,
    after: Vec<Mean<'a>>,
) -> impl Iterator<Item = (Key<'a>, Option<Mean<'a>>, Option<Mean<'a>>)> {
    let mut sides = [before, after].map(|means| means.into_iter().peekable());
    std::iter::from_fn(move || {
        let key = sides
            .iter_mut()
            .filter_map(|side| side.peek().map(Mean::get_key))
            .min()?;
        let [old, new] = sides
            .each_mut()
            .map(|side| side.next_if(|it| it.get_key() == key));
        Some((key, old, new))
    })
}

/// Rounds to six decimal places. Adding 0 turns −0 into 0.
fn round_mean(value: f64) -> f64 {
    format!("{value:.6}").parse().unwrap_or(value) + 0.0
}

#[derive(Serialize, Deserialize)]
struct Row {
    dataset: String,
    method: String,
    params: String,
    label_use: String,
    group: String,
    metric: String,
    value: Option<f64>,
    status: Status,
    /// The [`FORMAT`] that defines the metric's name. Format 1 has no such column.
    format: Option<u32>,
}

/// Reads a baseline, with metrics under their current names. Each score is one row of seed 0.
pub fn read_baseline(path: &Path) -> anyhow::Result<Vec<Score>> {
    Ok(read_and_migrate(path)?.0)
}

/// Makes `experiment` comparable with a baseline of format 1 that holds `purity`.
///
/// If the spec still says `purity` and not `macro_purity`, it is reloaded with the meaning that
/// the name had when the baseline was written, and a note for the user is returned.
pub fn match_baseline_format(
    experiment: &mut Experiment,
    registry: &Registry,
) -> anyhow::Result<Option<String>> {
    let path = experiment.get_baseline_path();
    let migrated_text = migration::migrate_spec(&experiment.text);
    if migrated_text == experiment.text
        || experiment
            .metrics
            .iter()
            .any(|metric| metric.name == "macro_purity")
        || !path.exists()
        || !read_and_migrate(&path)?.1
    {
        return Ok(None);
    }
    *experiment = experiment.reload(&migrated_text, registry)?;
    Ok(Some(format!(
        "{} is in format 1, where `purity` is the metric now named `macro_purity`, so that is \
         what is checked. Rename it in the spec to keep it, or leave `purity` for the fraction \
         of rows; then run `reprise check --update`",
        path.display()
    )))
}

/// Returns the scores of a baseline, and whether a metric had to be renamed.
fn read_and_migrate(path: &Path) -> anyhow::Result<(Vec<Score>, bool)> {
    let read = || {
        let (mut scores, mut has_renamed_metric) = (Vec::new(), false);
        let (mut seen, mut pool) = (foldhash::HashSet::default(), StringPool::default());
        let mut reader = csv::Reader::from_path(path)?;
        let header = reader.headers()?;
        ensure!(
            header.is_empty() || header.iter().any(|name| name == "label_use"),
            "its first line is not a baseline's header"
        );
        for row in reader.deserialize() {
            let row: Row = row?;
            let mut text = |field: &str| pool.intern(unescape_formula(field));
            let format = row.format.unwrap_or(1);
            ensure!(
                format <= FORMAT,
                "it has format {format}, and this reprise reads up to {FORMAT}; upgrade reprise"
            );
            let mut score = Score {
                dataset: text(&row.dataset),
                method: text(&row.method),
                params: text(&row.params),
                seed: 0,
                label_use: text(&row.label_use),
                group: text(&row.group),
                metric: text(&row.metric),
                value: row.value,
                status: row.status,
                reason: ArcStr::new(),
            };
            has_renamed_metric |= migration::migrate_score(&mut score, format);
            if !seen.insert(get_key(&score).map(ArcStr::clone)) {
                bail!("line {} repeats an earlier score", scores.len() + 2);
            }
            scores.push(score);
        }
        Ok((scores, has_renamed_metric))
    };
    read().with_context(|| {
        let path = path.display();
        format!("cannot read the baseline {path}; `reprise check --update` writes one afresh if it is absent")
    })
}

/// Replaces the baseline's rows that are `in_scope` with the `current` scores, and keeps the rest.
/// A score that failed this time keeps its old row.
pub fn update_baseline(
    path: &Path,
    current: &[Score],
    gate: &Gate,
    in_scope: &dyn Fn(&Score) -> bool,
) -> anyhow::Result<()> {
    let old = if path.exists() {
        read_baseline(path)?
    } else {
        Vec::new()
    };
    let new = compute_means(current.iter().filter(|row| in_scope(row)), gate);
    let rows =
        join_means(compute_means(old.iter(), gate), new).filter_map(|(_, old, new)| match new {
            Some(new) if new.is_failed() => old,
            Some(new) => Some(new),
            None => old.filter(|old| !in_scope(old.row)),
        });

    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for Mean { row, value } in rows {
        let text = |field: &str| escape_formula(field).to_string();
        writer.serialize(Row {
            dataset: text(&row.dataset),
            method: text(&row.method),
            params: text(&row.params),
            label_use: row.label_use.to_string(),
            group: text(&row.group),
            metric: row.metric.to_string(),
            value,
            status: row.status,
            format: Some(FORMAT),
        })?;
    }
    Ok(write_atomically(path, &writer.into_inner()?)?)
}
