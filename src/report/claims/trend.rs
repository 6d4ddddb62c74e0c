//! Claims that a result is constant, rises or falls along an axis.

use anyhow::{Context, ensure};

use super::{
    EPSILON, TestResult, build_subject_filter, describe_cases, describe_label_use, describe_metric,
    format_number, require_score, select,
};
use crate::report::scores::{Point, Selection, Summary};
use crate::spec::views::{Axis, Claim, ClaimKind};

/// The behaviour of one series of results along the axis.
struct Trend {
    name: String,
    holds: bool,
    /// The largest change against the claimed direction.
    violation: f64,
    measured: String,
    description: String,
}

pub fn test_trend(claim: &Claim, summary: &Summary) -> anyhow::Result<TestResult> {
    let axis = claim.along.as_ref().context("the claim lacks `along`")?;
    let along = std::slice::from_ref(axis);
    let selection = select(claim, &build_subject_filter(claim), along, summary)?;
    // A method that does not set the parameter, or holds it constant, has no trend.
    let other_axes = selection.list_remaining_axes(along);
    let mut all_series = selection
        .filter(|point| point.get_index(axis).is_some())
        .split(&other_axes);
    all_series.retain(|series| series.varies_along(axis));
    ensure!(
        !all_series.is_empty(),
        "`{}` takes fewer than two values",
        axis.name()
    );
    let evaluate_series =
        |series: &Selection| evaluate_trend(claim, axis, series, series.label(&other_axes));
    let trends: Vec<Trend> = all_series
        .iter()
        .map(evaluate_series)
        .collect::<anyhow::Result<_>>()?;
    let passing_count = trends.iter().filter(|trend| trend.holds).count();
    let case_count = trends.len();
    let is_worse = |a: &Trend, b: &Trend| (!a.holds, a.violation) > (!b.holds, b.violation);
    let worst = trends
        .into_iter()
        .reduce(|a, b| if is_worse(&b, &a) { b } else { a });
    let worst = worst.expect("`all_series` is not empty");

    let mut notes = Vec::from_iter(describe_cases(passing_count, case_count, &worst.name));
    notes.push(worst.description);
    notes.extend(
        (claim.resolve_tolerance() > 0.0)
            .then(|| format!("Tolerance: {}.", claim.resolve_tolerance())),
    );
    notes.extend(describe_metric(claim, &selection));
    notes.push(describe_label_use(
        &selection.filter(|point| point.get_index(axis).is_some()),
    ));
    Ok(TestResult {
        holds: Some(passing_count == case_count),
        shortfall: worst.violation,
        measured: worst.measured,
        notes,
    })
}

fn evaluate_trend(
    claim: &Claim,
    axis: &Axis,
    series: &Selection,
    name: String,
) -> anyhow::Result<Trend> {
    let mut points: Vec<&Point> = series.points().collect();
    points.sort_by_key(|point| point.get_index(axis));
    if points.iter().all(|point| point.number(axis).is_some()) {
        points.sort_by(|a, b| a.number(axis).partial_cmp(&b.number(axis)).expect("finite"));
    }
    let values: Vec<f64> = points
        .iter()
        .map(|point| require_score(point))
        .collect::<anyhow::Result<_>>()?;
    let get_tick = |step: usize| points[step].get_tick_label(axis).unwrap_or_default();
    let last = values.len() - 1;
    let span = format!(
        "As {} goes from {} to {}",
        axis.name(),
        get_tick(0),
        get_tick(last)
    );
    let (rise, fall) = (
        find_largest_drop(&values, -1.0),
        find_largest_drop(&values, 1.0),
    );
    let (sign, (violation, from, to)) = match claim.kind {
        ClaimKind::Rises => (1.0, fall),
        ClaimKind::Falls => (-1.0, rise),
        _ => (0.0, if rise.0 > fall.0 { rise } else { fall }),
    };
    let is_within_tolerance = violation <= claim.resolve_tolerance() + EPSILON;
    let format_change = |from: usize, to: usize| {
        format!(
            "{} to {}",
            format_number(values[from]),
            format_number(values[to])
        )
    };
    let (holds, measured) = match claim.kind {
        ClaimKind::Constant if violation == 0.0 => (true, format_number(values[0])),
        ClaimKind::Constant => (is_within_tolerance, format_change(from, to)),
        _ => (
            is_within_tolerance && sign * (values[last] - values[0]) > EPSILON,
            format_change(0, last),
        ),
    };
    let description = match violation {
        0.0 if values[0] == values[last] => format!("{span}, it does not change."),
        0.0 => format!("{span}, it is monotonic."),
        _ => format!(
            "{span}, it {} from {} at {} to {} at {}.",
            if values[to] > values[from] {
                "rises"
            } else {
                "falls"
            },
            format_number(values[from]),
            get_tick(from),
            format_number(values[to]),
            get_tick(to)
        ),
    };
    Ok(Trend {
        name,
        holds,
        violation,
        measured,
        description,
    })
}

/// Returns the largest decrease of `sign` × value from an earlier value, and the two indices.
fn find_largest_drop(values: &[f64], sign: f64) -> (f64, usize, usize) {
    let (mut largest, mut peak) = ((0.0, 0, 0), 0);
    for step in 1..values.len() {
        let drop = sign * (values[peak] - values[step]);
        if drop > largest.0 {
            largest = (drop, peak, step);
        } else if drop <= 0.0 {
            peak = step;
        }
    }
    largest
}
