//! Every score of an experiment, averaged over seeds.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use arcstr::ArcStr;

use super::seeds::{
    Aggregate, MissingScore, Outcome, PackedOutcome, Sample, aggregate_samples,
    aggregate_single_seed,
};
use crate::metrics::{Direction, NOISE, ValueKind};
use crate::report::formatting;
use crate::results::{
    CellId, MethodRecord, MetricRecord, Results, SIGNIFICANT_DIGITS, Score, Status, StringPool,
    Timing, parse_params,
};
use crate::spec::views::SECONDS;
use crate::text::{escape_formula, round_to_significant_digits};

/// The name in views of the group that is the whole data set.
pub const WHOLE_SET: &str = "all";

/// The mean number of rows that are aggregated together, which bounds the temporary memory.
const ROWS_PER_BATCH: usize = 10_000;

/// An experiment's scores and times, averaged over seeds. One failed seed leaves no score.
#[derive(Debug)]
pub struct Summary<'a> {
    /// The results that it summarises.
    pub results: &'a Results,
    /// In the order of `scores.csv`.
    pub(super) settings: Vec<Setting<'a>>,
}

/// A data set, a method and its parameters: the cells that differ only by seed.
#[derive(Clone, Debug)]
pub struct Setting<'a> {
    /// The data set's title.
    pub dataset: &'a str,
    /// The method's title.
    pub method: &'a str,
    /// The `params` column.
    pub params: &'a str,
    /// The keys and values in `params`.
    pub parameters: Vec<(ArcStr, ArcStr)>,
    /// The label information that it used.
    pub label_use: &'a str,
    /// Whether its method is a reconstruction.
    pub reconstruction: bool,
    /// The seeds that ran, in order.
    pub seeds: Vec<u32>,
    /// The parameters whose values `best` chose; none without `best`.
    pub best_over: Vec<String>,
    /// The mean fraction of rows that are noise.
    pub(super) noise_fraction: f64,
    /// False if `best` selected another setting, and this one is listed only because it failed.
    pub(super) is_selected: bool,
    /// Its scores, then its time.
    pub(super) entries: Vec<Entry<'a>>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry<'a> {
    /// A class, or empty for the whole set.
    pub group: &'a str,
    pub metric: &'a str,
    pub outcome: PackedOutcome<'a>,
}

impl<'a> Summary<'a> {
    /// Averages `results` over seeds.
    pub fn new(results: &'a Results) -> anyhow::Result<Self> {
        let manifest = &results.manifest;
        let adjustments: HashMap<_, _> = (manifest.noise_adjustments.iter())
            .map(|it| {
                (
                    (
                        &it.cell.dataset,
                        &it.cell.method,
                        &it.cell.params,
                        it.cell.seed,
                    ),
                    it,
                )
            })
            .collect();
        let find_adjustment =
            |row: &'a Score| adjustments.get(&(&row.dataset, &row.method, &row.params, row.seed));
        let to_score_sample = |&row: &&'a Score| Sample {
            key: [
                &row.dataset,
                &row.method,
                &row.params,
                &row.group,
                &row.metric,
            ],
            value: extract_value(row),
            adjusted_value: find_adjustment(row).and_then(|it| it.get_score(&row.metric)),
        };
        let to_time_sample = |&row: &&'a Timing| Sample {
            key: [&row.dataset, &row.method, &row.params, "", SECONDS],
            value: Ok(row.seconds),
            adjusted_value: None,
        };

        let methods: HashMap<&str, &MethodRecord> =
            manifest.methods.iter().map(|m| (&*m.title, m)).collect();
        let build_setting =
            |rows: &SettingRows<'a>, aggregates: &[_], samples: &[_], pool: &mut StringPool| {
                let seed_rows: BTreeMap<u32, &Score> =
                    rows.scores.iter().map(|&row| (row.seed, row)).collect();
                let first_row = *seed_rows.values().next()?;
                let seed_adjustments = seed_rows.values().filter_map(|row| find_adjustment(row));
                let noise_sum: f64 = seed_adjustments.map(|it| it.noise_fraction).sum();
                let mut setting =
                    Setting::new(first_row, methods.get(&*first_row.method).copied(), pool);
                setting.entries = build_entries(aggregates, samples, seed_rows.len());
                setting.seeds = seed_rows.into_keys().collect();
                setting.noise_fraction = match setting.find_outcome(NOISE) {
                    Some(Ok(estimate)) => estimate.mean,
                    _ => noise_sum / setting.seeds.len() as f64,
                };
                Some(setting)
            };
        let collect_samples = |settings: &[&SettingRows<'a>]| -> Vec<Sample<'a>> {
            let scores = settings
                .iter()
                .flat_map(|it| &it.scores)
                .map(to_score_sample);
            let timings = settings
                .iter()
                .flat_map(|it| &it.timings)
                .map(to_time_sample);
            scores.chain(timings).collect()
        };
        let rows = group_rows_by_setting(results);
        let (mut settings, pool) = (Vec::with_capacity(rows.len()), &mut StringPool::default());
        let batch_len = (ROWS_PER_BATCH * rows.len() / results.scores.len().max(1)).max(1);
        for batch in rows.chunks(batch_len) {
            let repeated = Vec::from_iter(batch.iter().filter(|it| it.has_several_seeds()));
            let samples = collect_samples(&repeated);
            let mut aggregates = aggregate_samples(&samples)?.into_iter();
            for rows in batch {
                settings.extend(if rows.has_several_seeds() {
                    aggregates
                        .next()
                        .and_then(|it| build_setting(rows, &it, &samples, pool))
                } else {
                    let samples = collect_samples(&[rows]);
                    build_setting(rows, &aggregate_single_seed(&samples), &samples, pool)
                });
            }
        }
        let mut summary = Self { results, settings };
        summary.add_missing_class_entries();
        summary.mark_best_settings(&methods);
        Ok(summary)
    }

    /// Returns the properties of one of the manifest's metrics, or of `seconds`.
    pub(super) fn get_metric_record(&self, metric: &str) -> MetricRecord {
        if metric == SECONDS {
            return MetricRecord {
                direction: Direction::Lower,
                value_kind: ValueKind::Unbounded,
            };
        }
        let records = &self.results.manifest.metric_records;
        records.get(metric).copied().unwrap_or_default()
    }

    /// Every setting that ran.
    pub fn settings(&self) -> &[Setting<'a>] {
        &self.settings
    }

    /// Serialises `summary.csv`. Times are omitted, so that it is identical on every run.
    pub fn to_csv(&self) -> anyhow::Result<Vec<u8>> {
        let header =
            "dataset,method,params,label_use,group,metric,seeds,mean,deviation,low,high,status\n";
        let mut writer = csv::Writer::from_writer(Vec::from(header));
        for setting in &self.settings {
            for entry in setting.entries.iter().filter(|e| e.metric != SECONDS) {
                let outcome = entry.outcome.unpack();
                let estimate = outcome.ok();
                let compute_bound = |side: f64| {
                    estimate.and_then(|e| {
                        Some(round_to_significant_digits(
                            e.mean + side * e.margin?,
                            SIGNIFICANT_DIGITS / 2,
                        ))
                    })
                };
                writer.serialize((
                    escape_formula(setting.dataset),
                    escape_formula(setting.method),
                    escape_formula(setting.params),
                    setting.label_use,
                    escape_formula(entry.group),
                    entry.metric,
                    setting.seeds.len(),
                    estimate.map(|estimate| estimate.mean),
                    estimate.and_then(|estimate| estimate.deviation),
                    compute_bound(-1.0),
                    compute_bound(1.0),
                    formatting::format_status(
                        outcome.map_or_else(|error| error.status, |_| Status::Ok),
                    ),
                ))?;
            }
        }
        Ok(writer.into_inner()?)
    }

    /// A cell without output has no per-class rows. This adds entries with the cell's error.
    fn add_missing_class_entries(&mut self) {
        let mut scored: BTreeMap<&str, BTreeSet<(&str, &str)>> = BTreeMap::new();
        let has_classes = |setting: &Setting| setting.entries.iter().any(|e| !e.group.is_empty());
        for setting in self.settings.iter().filter(|setting| has_classes(setting)) {
            let class_entries = setting.entries.iter().filter(|e| !e.group.is_empty());
            let scored_keys = scored.entry(setting.dataset).or_default();
            scored_keys.extend(class_entries.map(|entry| (entry.group, entry.metric)));
        }
        for setting in self.settings.iter_mut().filter(|s| !has_classes(s)) {
            for &(group, metric) in scored.get(setting.dataset).into_iter().flatten() {
                if let Some(Err(error)) = setting.find_outcome(metric) {
                    setting.entries.push(Entry {
                        group,
                        metric,
                        outcome: PackedOutcome::new(Err(error)),
                    });
                }
            }
        }
    }

    /// `best` retains failed settings beside the winner. This marks the winner, which views select.
    fn mark_best_settings(&mut self, methods: &HashMap<&str, &MethodRecord>) {
        let is_one_sweep =
            |a: &Setting, b: &Setting| (a.dataset, a.method) == (b.dataset, b.method);
        for sweep in self.settings.chunk_by_mut(is_one_sweep) {
            let Some(metric) = methods.get(sweep[0].method).and_then(|m| m.best.as_ref()) else {
                continue;
            };
            let records = &self.results.manifest.metric_records;
            let sign = records
                .get(metric)
                .and_then(|record| record.direction.to_sign());
            let compute_merit = |setting: &Setting| match setting.find_outcome(metric) {
                Some(Ok(estimate)) => (2, sign.unwrap_or(1.0) * estimate.adjusted_mean),
                Some(Err(error)) if error.status.is_failure() => (1, 0.0),
                _ => (0, 0.0),
            };
            // Settings compete only if they differ in no other parameter, such as a data sweep's.
            let mut winners = HashMap::new();
            for (index, setting) in sweep.iter().enumerate() {
                let mut fixed_parameters = setting.parameters.clone();
                fixed_parameters
                    .retain(|(key, _)| !setting.best_over.iter().any(|name| name == key));
                let winner = winners.entry(fixed_parameters).or_insert(index);
                if compute_merit(setting) > compute_merit(&sweep[*winner]) {
                    *winner = index;
                }
            }
            sweep
                .iter_mut()
                .for_each(|setting| setting.is_selected = false);
            for winner in winners.into_values() {
                sweep[winner].is_selected = true;
            }
        }
    }
}

/// The rows of one setting, of which at least one is a score.
#[derive(Default)]
struct SettingRows<'a> {
    scores: Vec<&'a Score>,
    timings: Vec<&'a Timing>,
}

impl SettingRows<'_> {
    fn has_several_seeds(&self) -> bool {
        self.scores
            .iter()
            .any(|row| row.seed != self.scores[0].seed)
            || self.timings.len() > 1
    }
}

/// Returns the rows of each setting, in order of first appearance.
fn group_rows_by_setting(results: &Results) -> Vec<SettingRows<'_>> {
    let (mut groups, mut indices) = (Vec::new(), foldhash::HashMap::default());
    for row in &results.scores {
        let key = [&row.dataset, &row.method, &row.params];
        let index = *indices.entry(key).or_insert_with(|| {
            groups.push(SettingRows::default());
            groups.len() - 1
        });
        groups[index].scores.push(row);
    }
    for row in &results.timings {
        if let Some(&index) = indices.get(&[&row.dataset, &row.method, &row.params]) {
            groups[index].timings.push(row);
        }
    }
    groups
}

fn extract_value(row: &Score) -> Result<f64, MissingScore<'_>> {
    match (row.status, row.value) {
        (Status::Ok, Some(value)) if value.is_finite() => Ok(value),
        (Status::Ok, _) => Err(MissingScore {
            status: Status::Failed,
            reason: "the score is not a finite number",
        }),
        (status, _) => Err(MissingScore {
            status,
            reason: &row.reason,
        }),
    }
}

/// Converts one setting's `aggregates` to entries, of which the last is its time.
fn build_entries<'a>(
    aggregates: &[Aggregate<'a>],
    samples: &[Sample<'a>],
    seed_count: usize,
) -> Vec<Entry<'a>> {
    // A seed without output has no time and no per-class rows. They take its error.
    let errors = aggregates.iter().filter_map(|it| it.outcome.err());
    let missing_seed = Err(errors
        .reduce(MissingScore::max_severity)
        .unwrap_or(MissingScore {
            status: Status::Skipped,
            reason: "the result files lack a seed's row",
        }));
    let to_entry = |aggregate: &Aggregate<'a>| {
        let [.., group, metric] = samples[aggregate.sample_indices[0]].key;
        let outcome = match aggregate.sample_indices.len() < seed_count {
            true => aggregate.outcome.and(missing_seed),
            false => aggregate.outcome,
        };
        Entry {
            group,
            metric,
            outcome: PackedOutcome::new(outcome),
        }
    };
    let mut entries: Vec<Entry> = aggregates.iter().map(to_entry).collect();
    if entries.last().is_none_or(|entry| entry.metric != SECONDS) {
        entries.push(Entry {
            group: "",
            metric: SECONDS,
            outcome: PackedOutcome::new(missing_seed),
        });
    }
    entries
}

impl<'a> Setting<'a> {
    /// Creates the setting of `row`, without seeds or scores.
    fn new(row: &'a Score, method: Option<&MethodRecord>, pool: &mut StringPool) -> Self {
        let pairs = parse_params(&row.params);
        let parameters = Vec::from_iter(
            pairs
                .iter()
                .map(|(key, value)| (pool.intern(key), pool.intern(value))),
        );
        let best_over = match method.filter(|method| method.best.is_some()) {
            None => Vec::new(),
            // If the manifest does not list the swept keys, any parameter may have been selected.
            Some(method) => (method.best_over.clone())
                .unwrap_or_else(|| parameters.iter().map(|(key, _)| key.to_string()).collect()),
        };
        Self {
            dataset: &row.dataset,
            method: &row.method,
            params: &row.params,
            parameters,
            best_over,
            label_use: &row.label_use,
            reconstruction: method.is_some_and(|method| method.reconstruction),
            seeds: Vec::new(),
            noise_fraction: 0.0,
            is_selected: true,
            entries: Vec::new(),
        }
    }

    /// The value of a parameter, if the spec sets it.
    pub fn parameter(&self, key: &str) -> Option<&str> {
        let mut pairs = self.parameters.iter();
        pairs.find_map(|(name, value)| (name == key).then_some(value.as_str()))
    }

    /// Formats the values that `best` selected, as `dc=0.2, kernel=count`.
    pub fn format_best_parameters(&self) -> String {
        let pair = |key: &String| Some(format!("{key}={}", self.parameter(key)?));
        Vec::from_iter(self.best_over.iter().filter_map(pair)).join(", ")
    }

    /// Returns whether `best` selected it by its score from several settings.
    pub fn is_best(&self) -> bool {
        let has_score = self
            .entries
            .iter()
            .any(|entry| entry.outcome.unpack().is_ok());
        self.is_selected && has_score && !self.format_best_parameters().is_empty()
    }

    /// The cell of the first seed.
    pub fn cell(&self) -> CellId {
        CellId {
            dataset: self.dataset.into(),
            method: self.method.into(),
            params: self.params.into(),
            seed: self.seeds[0],
        }
    }

    /// Returns the score of `metric` on the whole data set.
    fn find_outcome(&self, metric: &str) -> Option<Outcome<'a>> {
        let mut entries = self.entries.iter();
        let entry = entries.find(|entry| entry.group.is_empty() && entry.metric == metric);
        entry.map(|entry| entry.outcome.unpack())
    }
}
