//! Evaluates each `[[claim]]` to a verdict.

mod readings;
mod rivals;
mod rows;
mod stated_value;
mod trend;
mod verdict;

pub use verdict::{ClaimResult, Verdict, VerdictCounts, count_by_verdict, read, to_csv};

use anyhow::bail;

use super::formatting;
use super::scores::{Point, Query, Selection, Summary};
use crate::spec::views::{Axis, Claim, ClaimKind, Filter};

/// Absorbs binary rounding in comparisons of scores.
const EPSILON: f64 = 1e-12;

/// The result of testing a claim.
#[derive(Default)]
struct TestResult {
    /// Whether the claim holds; `None` if there is no value to compare with.
    holds: Option<bool>,
    /// By how much the worst case misses the criterion; it orders the readings of one claim.
    shortfall: f64,
    /// The measured value: the worst case, if there are several.
    measured: String,
    /// Sentences for the claim's note.
    notes: Vec<String>,
}

impl TestResult {
    fn from_error(cause: anyhow::Error) -> Self {
        let note = formatting::terminate_sentence(&format!("No result: {cause:#}"));
        Self {
            notes: vec![note],
            ..Self::default()
        }
    }
}

/// Tests each of `claims` on the results.
///
/// Without `outputs/`, as in a checkout, a claim about picked rows keeps its earlier verdict.
pub fn evaluate_claims(claims: &[Claim], summary: &Summary) -> Vec<ClaimResult> {
    let directory = &summary.results.directory;
    let previous_verdicts = match directory.join("outputs").exists() {
        true => Vec::new(),
        false => read(directory).unwrap_or_default(),
    };
    let get_verdict = |(index, claim): (usize, &Claim)| match previous_verdicts.get(index) {
        Some(retained) if !claim.pick.is_empty() && retained.claim == claim.text => {
            retained.clone()
        }
        _ => evaluate_claim(claim, summary),
    };
    claims.iter().enumerate().map(get_verdict).collect()
}

/// Tests `claim` under one reading. `scope` selects the subjects of all its readings.
fn test_claim(claim: &Claim, scope: &Filter, summary: &Summary) -> TestResult {
    use ClaimKind::*;
    let result = match claim.kind {
        Value | AtLeast | AtMost if claim.fact.is_some() => stated_value::test_fact(claim, summary),
        Closest => rows::test_closest(claim, summary.results),
        SameClass => rows::test_same_class(claim, summary.results),
        _ if !scope.names(&Axis::Metric) => Ok(TestResult::default()),
        Value | AtLeast | AtMost => stated_value::test_scores(claim, summary),
        Higher | Lower => rivals::test_comparison(claim, scope, summary),
        RanksFirst => rivals::test_ranks_first(claim, scope, summary),
        Constant | Rises | Falls => trend::test_trend(claim, summary),
    };
    result.unwrap_or_else(TestResult::from_error)
}

fn evaluate_claim(claim: &Claim, summary: &Summary) -> ClaimResult {
    let result = summary.with_sweeps(&claim.list_sweep_axes(), |summary| {
        match claim.readings.is_empty() {
            true => Ok(test_claim(claim, &build_subject_filter(claim), summary)),
            false => readings::test_readings(claim, summary),
        }
    });
    let result = result.unwrap_or_else(TestResult::from_error);
    let format_note = |prefix: &str, text: &str| {
        formatting::terminate_sentence(&format!("{prefix} {}", text.trim()))
    };
    let cause = claim
        .untestable
        .as_ref()
        .map(|reason| format_note("Cannot be tested:", reason));
    let assumed = (!claim.assumes.is_empty()).then(|| format_note("Assumes:", &claim.assumes));
    let notes: Vec<String> = cause
        .into_iter()
        .chain(result.notes)
        .chain(assumed)
        .collect();
    ClaimResult {
        claim: claim.text.clone(),
        source: claim.source.clone(),
        published: claim.published.as_ref().map(|literal| literal.value),
        target: claim.target.as_ref().map(|literal| literal.value),
        measured: result.measured,
        verdict: match result.holds.filter(|_| claim.untestable.is_none()) {
            Some(true) => Verdict::Reproduced,
            Some(false) => Verdict::NotReproduced,
            None => Verdict::NotTestable,
        },
        note: notes.join(" "),
    }
}

/// Selects the results that match `filter`. Fails if the run lacks any that the claim refers to.
fn select<'a>(
    claim: &Claim,
    filter: &Filter,
    layout_axes: &[Axis],
    summary: &'a Summary<'a>,
) -> anyhow::Result<Selection<'a>> {
    let mut left_out = summary.results.manifest.left_out.iter();
    if let Some([dataset, method]) = left_out.find(|[dataset, method]| {
        filter.matches_value(&Axis::Dataset, dataset) && filter.matches_value(&Axis::Method, method)
    }) {
        bail!("this run left out {method} on {dataset}");
    }
    let query = Query {
        metrics: &[],
        filter,
        layout_axes,
        mean_over: &claim.mean_over,
    };
    if let Some(retained) = summary.find_rejected_best(&query) {
        bail!(
            "`best` kept only {} of {} on {}, and the claim refers to another setting",
            retained.format_best_parameters(),
            retained.method,
            retained.dataset
        );
    }
    if let Some(missing) = summary.find_unmatched_value(&query) {
        bail!("none has {missing}");
    }
    let selection = summary.select(&query);
    anyhow::ensure!(!selection.is_empty(), "`where` matches none");
    let is_subject = *filter == build_subject_filter(claim);
    for (axis, values) in &filter.0 {
        // A rival need not set the parameters that filter the claim's subject.
        let is_required = is_subject || claim.filter.0.get(axis) != Some(values);
        if let Axis::Parameter(key) = axis
            && is_required
            && !filter.get_listed_values(axis).is_empty()
            && selection.settings().all(|it| it.parameter(key).is_none())
        {
            bail!("the claim names a value of `{key}`, which the spec does not set for it");
        }
    }
    Ok(selection)
}

/// Returns the claim's `where` combined with its `metric`.
fn build_subject_filter(claim: &Claim) -> Filter {
    claim.filter.with_names(Axis::Metric, &claim.metric)
}

/// Returns the score at `point`, or an error that names the cell and the reason.
fn require_score(point: &Point) -> anyhow::Result<f64> {
    point
        .outcome()
        .map(|estimate| estimate.mean)
        .map_err(|error| {
            let location = point.label(&[Axis::Method, Axis::Dataset, Axis::Metric]);
            anyhow::anyhow!(
                "{location}: {} ({})",
                formatting::format_status(error.status),
                error.reason
            )
        })
}

/// Returns the score with which `point` is compared: the adjusted one, unless `claim` opts out.
fn get_compared_score(claim: &Claim, point: &Point) -> Option<f64> {
    match claim.adjust_for_noise {
        Some(false) => point.mean(),
        _ => point.adjusted_mean(),
    }
}

/// Returns whether a result at `distance` from the value `stated` is within `tolerance` of it.
pub(super) fn is_within_tolerance(distance: f64, tolerance: f64, stated: f64) -> bool {
    // Relative, so that it covers binary rounding at any magnitude without exceeding the tolerance.
    let slack = match stated {
        0.0 => EPSILON,
        value => value.abs() * 10.0 * EPSILON,
    };
    distance <= tolerance + slack
}

fn format_number(value: f64) -> String {
    formatting::format_significant(value, 4)
}

/// Describes how many cases hold and which is the worst; `None` if there is only one case.
fn describe_cases(passing_count: usize, case_count: usize, worst: &str) -> Option<String> {
    (case_count > 1).then(|| match passing_count == case_count {
        true if case_count == 2 => format!("Holds in both cases; the closer is {worst}."),
        true => format!("Holds in all {case_count} cases; the closest is {worst}."),
        false => format!("Holds in {passing_count} of {case_count} cases; the worst is {worst}."),
    })
}

fn describe_label_use(selection: &Selection) -> String {
    format!("Label use: {}.", selection.label_uses().join(", "))
}

/// Describes the metric, if it is the same in all cases.
fn describe_metric(claim: &Claim, selection: &Selection) -> Option<String> {
    let metric = Some(selection.label(&[Axis::Metric]));
    let metric =
        metric.filter(|name| !name.is_empty() && !selection.varies_along(&Axis::Metric))?;
    let axes: Vec<String> = claim.mean_over.iter().map(Axis::format_plural).collect();
    let subject = match axes.is_empty() {
        true => format!("Metric: {metric}."),
        false => format!("Metric: {metric}, as a mean over {}.", axes.join(" and ")),
    };
    Some(match selection.describe_noise() {
        Some(noise) => format!("{subject} {noise}"),
        None => subject,
    })
}
