//! Claims that compare a result with a stated value.

use anyhow::{bail, ensure};

use super::{
    TestResult, build_subject_filter, describe_cases, describe_label_use, describe_metric,
    format_number, get_compared_score, is_within_tolerance, require_score, select,
};
use crate::report::formatting;
use crate::report::scores::{Point, Summary, describe_adjustments};
use crate::spec::views::{Axis, Claim, ClaimKind, Fact};

/// Tests a claim about scores or times.
pub fn test_scores(claim: &Claim, summary: &Summary) -> anyhow::Result<TestResult> {
    let selection = select(claim, &build_subject_filter(claim), &[], summary)?;
    let axes = selection.list_remaining_axes(&[]);
    // A bound must hold for both the stored and the adjusted score.
    let get_value = |point: &Point| -> anyhow::Result<f64> {
        let value = require_score(point)?;
        let compared = get_compared_score(claim, point).unwrap_or(value);
        Ok(match claim.kind {
            ClaimKind::AtLeast => value.min(compared),
            ClaimKind::AtMost => value.max(compared),
            _ => value,
        })
    };
    let to_case = |point: &Point| Ok((point.label(&axes), get_value(point)?));
    let cases: Vec<_> = selection
        .points()
        .map(to_case)
        .collect::<anyhow::Result<_>>()?;
    let mut result = compare_with_stated(claim, &cases);
    let adjusted_points = selection
        .points()
        .filter(|point| get_value(point).ok() != point.mean());
    result.notes.extend(describe_adjustments(adjusted_points));
    result.notes.extend(describe_metric(claim, &selection));
    result.notes.push(describe_label_use(&selection));
    Ok(result)
}

/// Tests a claim about the data sets.
pub fn test_fact(claim: &Claim, summary: &Summary) -> anyhow::Result<TestResult> {
    let manifest = &summary.results.manifest;
    let is_selected = |title: &str| claim.filter.matches_value(&Axis::Dataset, title);
    let was_loaded = |title: &str| manifest.datasets.iter().any(|record| record.title == title);
    let mut left_out = manifest.left_out.iter().map(|[dataset, _]| dataset);
    if let Some(dataset) = left_out.find(|title| is_selected(title) && !was_loaded(title)) {
        bail!("this run left out {dataset}");
    }
    let fact = claim.fact.unwrap_or(Fact::Datasets);
    let records = manifest
        .datasets
        .iter()
        .filter(|record| is_selected(&record.title));
    let mut cases: Vec<_> = records
        .map(|r| (r.title.clone(), fact.get_value(r) as f64))
        .collect();
    let total: f64 = cases.iter().map(|(_, value)| value).sum();
    if fact == Fact::Datasets {
        cases = vec![(String::new(), total)];
    } else if claim.mean_over.contains(&Axis::Dataset) && !cases.is_empty() {
        cases = vec![(String::new(), total / cases.len() as f64)];
    }
    ensure!(!cases.is_empty(), "`where` matches no data set");
    Ok(compare_with_stated(claim, &cases))
}

/// Compares `cases`, a non-empty list of labelled values, with the claim's stated value.
fn compare_with_stated(claim: &Claim, cases: &[(String, f64)]) -> TestResult {
    let values = cases.iter().map(|&(_, value)| value);
    let Some(stated) = claim.get_stated_value() else {
        let low = format_number(values.clone().fold(f64::INFINITY, f64::min));
        let high = format_number(values.fold(f64::NEG_INFINITY, f64::max));
        let message = "The spec has no published value to compare with.";
        return TestResult {
            holds: None,
            shortfall: 0.0,
            measured: if low == high {
                low
            } else {
                format!("{low} to {high}")
            },
            notes: Vec::from_iter(claim.untestable.is_none().then(|| message.into())),
        };
    };
    let (relation, compute_excess): (_, fn(f64) -> f64) = match claim.kind {
        ClaimKind::AtLeast => ("at least ", |excess| -excess),
        ClaimKind::AtMost => ("at most ", |excess| excess),
        _ => ("", f64::abs),
    };
    let compute_excess = |value: f64| compute_excess(value - stated.value);
    let tolerance = claim.resolve_tolerance();
    let passing_count = values
        .filter(|&value| is_within_tolerance(compute_excess(value), tolerance, stated.value))
        .count();
    let is_worse = |a, b: &'_ (String, f64)| compute_excess(b.1) > compute_excess(a);
    let worst = (0..cases.len()).fold(0, |worst, index| {
        if is_worse(cases[worst].1, &cases[index]) {
            index
        } else {
            worst
        }
    });
    let (name, value) = &cases[worst];

    let within = match tolerance {
        0.0 => String::new(),
        tolerance => format!(", within {tolerance}"),
    };
    let criterion = match claim.target {
        Some(_) => Some(format!(
            "The spec's own target, not a published value: {relation}{stated}{within}."
        )),
        None if relation.is_empty() && within.is_empty() => None,
        None => Some(format!("Tested as {relation}{stated}{within}.")),
    };
    TestResult {
        holds: Some(passing_count == cases.len()),
        shortfall: compute_excess(*value),
        measured: formatting::format_significant(
            *value,
            stated.count_significant_digits().clamp(4, 12),
        ),
        notes: [describe_cases(passing_count, cases.len(), name), criterion]
            .into_iter()
            .flatten()
            .collect(),
    }
}
