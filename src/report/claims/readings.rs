//! Claims with `readings`: the claim is tested once for each interpretation of the publication.

use anyhow::ensure;

use super::{TestResult, build_subject_filter, select, test_claim};
use crate::report::formatting;
use crate::report::scores::{Query, Summary};
use crate::spec::views::{Axis, Claim, Filter, List, Match, SECONDS, Scalar};
use crate::text::format_count;

/// The maximum number of readings of one claim.
const MAX_READINGS: usize = 1000;

/// One combination of values on the `readings` axes.
struct Reading {
    /// The value on each axis; `None` for a parameter that the reading's methods do not set.
    values: Vec<Option<String>>,
    label: String,
}

/// Tests `claim` under each of its readings, and returns the result of the selected one: the first
/// that supports the claim, or else the closest.
pub fn test_readings(claim: &Claim, summary: &Summary) -> anyhow::Result<TestResult> {
    let scope = build_subject_filter(claim);
    let readings = list_readings(claim, &scope, summary);
    let reading_count = readings.len();
    ensure!(
        reading_count <= MAX_READINGS,
        "`where` selects {reading_count} readings, and the maximum is {MAX_READINGS}"
    );
    // The results lack the readings that a partial run omitted, or that `best` did not select.
    let coverage = select(claim, &scope, &claim.readings, summary).map(drop);
    if readings.is_empty() {
        return coverage.map(|()| TestResult::default());
    }
    let results = readings.iter().map(|it| it.test(claim, &scope, summary));
    let mut results: Vec<TestResult> = results.collect();
    let list_labels = |holds: Option<bool>| {
        let pairs = readings.iter().zip(&results);
        let matching = pairs.filter(|(_, result)| result.holds == holds);
        Vec::from_iter(matching.map(|(reading, _)| reading.label.clone()))
    };
    let (supporting, untestable) = (list_labels(Some(true)), list_labels(None));
    let get_sort_key = |index: usize| match &results[index] {
        TestResult {
            holds: Some(holds),
            shortfall,
            ..
        } => (u8::from(!holds), if *holds { 0.0 } else { *shortfall }),
        untested => (2 + u8::from(untested.measured.is_empty()), 0.0),
    };
    let is_better = |next: usize, best: usize| get_sort_key(next) < get_sort_key(best);
    let selected = (1..reading_count).fold(0, |a, b| if is_better(b, a) { b } else { a });
    let mut result = results.swap_remove(selected);

    let (label, total) = (
        &readings[selected].label,
        format_count(reading_count, "reading"),
    );
    let (role, summary_note) = match result.holds {
        Some(true) => (
            "selected among",
            format!(
                "Holds under {} of {total}: {}.",
                supporting.len(),
                formatting::format_list(supporting.into_iter())
            ),
        ),
        Some(false) => ("the closest of", "No tested reading supports it.".into()),
        None => ("one of", "No reading can be tested.".into()),
    };
    let mut notes = Vec::new();
    if reading_count > 1 {
        notes.extend([summary_note, format!("Shown: {label}, {role} {total}.")]);
        if !result.measured.is_empty() {
            result.measured += &format!(" [{label}, {role} {total}]");
        }
    }
    if result.holds.is_some() && (!untestable.is_empty() || coverage.is_err()) {
        notes.push(match coverage {
            Err(cause) if untestable.is_empty() => format!("A reading is missing: {cause:#}."),
            _ => format!(
                "Not testable under: {}.",
                formatting::format_list(untestable.into_iter())
            ),
        });
        // An untested reading might support the claim, so a negative result is inconclusive.
        result.holds = result.holds.filter(|&holds| holds);
    }
    result.notes.splice(..0, notes);
    Ok(result)
}

/// Lists the distinct combinations of values that `scope` selects on the claim's `readings` axes.
fn list_readings(claim: &Claim, scope: &Filter, summary: &Summary) -> Vec<Reading> {
    let selection = summary.select(&Query {
        metrics: &[],
        filter: scope,
        layout_axes: &[&claim.readings[..], claim.along.as_slice()].concat(),
        mean_over: &[],
    });
    let mut readings: Vec<Vec<Option<String>>> = Vec::new();
    for part in selection.split(&claim.readings) {
        let get_value = |axis| Some(part.first()?.value(axis)?.to_owned());
        let values = claim.readings.iter().map(get_value).collect();
        // The method axis has an index for each setting of a sweep, but they share one title.
        if readings.len() > MAX_READINGS || !readings.contains(&values) {
            readings.push(values);
        }
    }
    // A filter on a parameter passes the methods that do not set it, so such a method is part of
    // the readings that give the parameter a value.
    let is_subsumed = |general: &Vec<Option<String>>| {
        let covers = |specific: &Vec<Option<String>>| {
            let mut pairs = general.iter().zip(specific);
            general != specific && pairs.all(|(a, b)| a.is_none() || a == b)
        };
        general.contains(&None) && readings.iter().any(covers)
    };
    let build_reading = |values: &Vec<Option<String>>| {
        let format_value = |(axis, value): (&Axis, &Option<String>)| match (axis, value) {
            (Axis::Parameter(_) | Axis::Depth, Some(value)) => {
                Some(format!("{}={value}", axis.name()))
            }
            _ => value.clone(),
        };
        let labels = claim.readings.iter().zip(values).filter_map(format_value);
        Reading {
            values: values.clone(),
            label: Vec::from_iter(labels).join(", "),
        }
    };
    let distinct = readings.iter().filter(|values| !is_subsumed(values));
    distinct.map(build_reading).collect()
}

impl Reading {
    /// Tests `claim` with its `where` narrowed to this reading. `scope` selects all readings.
    fn test(&self, claim: &Claim, scope: &Filter, summary: &Summary) -> TestResult {
        let mut filter = scope.clone();
        let mut parameters = Vec::new();
        for (axis, value) in claim.readings.iter().zip(&self.values) {
            let Some(value) = value else {
                filter.0.remove(axis);
                continue;
            };
            let mut names = vec![value.as_str()];
            match axis {
                // The value may be a family such as `precision@N`, of which `scope` selects a part.
                Axis::Metric if value != SECONDS => {
                    let family = Scalar::Text(value.clone());
                    let metrics = summary.results.manifest.metrics.iter().map(String::as_str);
                    names = metrics
                        .filter(|name| family.matches_text(name) && scope.matches_value(axis, name))
                        .collect();
                }
                Axis::Parameter(key) if !claim.than.names(axis) => {
                    parameters.push((key.as_str(), value.as_str()));
                }
                _ => {}
            }
            filter.0.insert(axis.clone(), Match::names(&names));
        }
        let narrowed = Claim {
            metric: List::default(),
            filter,
            ..claim.clone()
        };
        match parameters.is_empty() {
            true => test_claim(&narrowed, scope, summary),
            false => test_claim(&narrowed, scope, &summary.fix_parameters(&parameters)),
        }
    }
}
