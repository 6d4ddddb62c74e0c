//! Claims that compare a result with its rivals.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, bail, ensure};

use super::{
    EPSILON, TestResult, build_subject_filter, describe_cases, describe_label_use, describe_metric,
    format_number, get_compared_score, require_score, select,
};
use crate::report::formatting;
use crate::report::scores::{
    Point, Query, Ranking, Selection, Setting, Summary, describe_adjustments,
};
use crate::spec::views::{Axis, Bounds, Claim, ClaimKind, Filter, List, Match, Scalar};
use crate::text::format_count;

/// The results that a claim is about, and those that they are compared with.
struct Sides<'a> {
    subject: Selection<'a>,
    rivals: Selection<'a>,
    /// The axes on which the sides differ.
    than: Vec<Axis>,
}

impl<'a> Sides<'a> {
    /// Selects the sides of `claim`. No result in `scope`, which spans its readings, is a rival.
    fn select(claim: &Claim, scope: &Filter, summary: &'a Summary<'a>) -> anyhow::Result<Self> {
        let mut than: Vec<Axis> = claim.than.0.keys().cloned().collect();
        let is_layout_axis = |axis: &&Axis| !claim.mean_over.contains(axis);
        let placed: Vec<Axis> = than.iter().filter(is_layout_axis).cloned().collect();
        let mut filter = build_subject_filter(claim);
        let subject = select(claim, &filter, &placed, summary)?;
        let all_subjects = summary.select(&Query {
            metrics: &[],
            filter: scope,
            layout_axes: &placed,
            mean_over: &claim.mean_over,
        });
        // A rival need not have a reading's parameter value; `summary` has fixed it where it does.
        filter.0.retain(|axis, _| {
            !matches!(axis, Axis::Parameter(_)) || !claim.readings.contains(axis)
        });
        filter.0.extend(claim.than.0.clone());
        if than.is_empty() {
            than.push(Axis::Method);
            let titles: HashSet<&str> = all_subjects
                .settings()
                .map(|setting| setting.method)
                .collect();
            let not = List::Many(titles.into_iter().map(|t| Scalar::Text(t.into())).collect());
            let others = Match::Within(Bounds {
                not,
                ..Bounds::default()
            });
            filter.0.insert(Axis::Method, others);
        }
        let rivals = select(claim, &filter, &placed, summary).context("among its rivals")?;
        // A filter on a parameter passes methods that do not set it, on both sides.
        let get_identity = |point: &Point| {
            let settings: Vec<_> = point
                .settings
                .iter()
                .map(|&s| std::ptr::from_ref(s).addr())
                .collect();
            (
                settings,
                point.label(&[Axis::Metric, Axis::Depth, Axis::Group]),
            )
        };
        let subject_identities: HashSet<_> = all_subjects.points().map(get_identity).collect();
        let rivals = rivals.filter(|point| !subject_identities.contains(&get_identity(point)));
        for rival in rivals
            .points()
            .filter(|p| p.outcome().is_err_and(|error| error.status.is_failure()))
        {
            require_score(rival)?;
        }
        Ok(Self {
            subject,
            rivals,
            than,
        })
    }

    /// Returns the axes on which a result and its rivals must have equal values.
    fn list_shared_axes(&self) -> Vec<Axis> {
        let mut axes = vec![Axis::Dataset, Axis::Group, Axis::Metric, Axis::Depth];
        if !self.than.contains(&Axis::LabelUse) {
            axes.push(Axis::Method);
        }
        axes.retain(|axis| !self.than.contains(axis));
        axes
    }

    /// Fails if the two means are over different data sets or methods.
    fn require_same_terms(
        &self,
        claim: &Claim,
        subject: &Point,
        rival: &Point,
    ) -> anyhow::Result<()> {
        let partitions_methods =
            |axis: &Axis| matches!(axis, Axis::Method | Axis::LabelUse | Axis::Parameter(_));
        for axis in claim.mean_over.iter() {
            let get_term: for<'s> fn(&Setting<'s>) -> &'s str = match axis {
                Axis::Dataset if !self.than.contains(axis) => |setting| setting.dataset,
                Axis::Method if !self.than.iter().any(partitions_methods) => {
                    |setting| setting.method
                }
                _ => continue,
            };
            let collect_terms = |point: &Point| -> BTreeSet<String> {
                point
                    .settings
                    .iter()
                    .map(|s| get_term(s).to_owned())
                    .collect()
            };
            let (subject_terms, rival_terms) = (collect_terms(subject), collect_terms(rival));
            if let Some(unmatched) = subject_terms.symmetric_difference(&rival_terms).next() {
                let incomplete_side = if subject_terms.contains(unmatched) {
                    rival
                } else {
                    subject
                };
                bail!(
                    "the means are over different {}: that of {} lacks {unmatched}",
                    axis.format_plural(),
                    incomplete_side.label(&self.than)
                );
            }
        }
        Ok(())
    }

    fn describe_label_uses(&self) -> String {
        let rival_uses = self
            .rivals
            .filter(|point| point.outcome().is_ok())
            .label_uses();
        match self.subject.label_uses() {
            subject_uses if subject_uses == rival_uses => describe_label_use(&self.subject),
            subject_uses => format!(
                "Label use: {}; of its rivals: {}.",
                subject_uses.join(", "),
                rival_uses.join(", ")
            ),
        }
    }
}

/// Formats two `(value, label)` pairs as `0.76 (FDCA) against 0.8 (EKP)`. A side that is a mean
/// over the compared axis has no label, and is named by its role.
fn format_comparison(subject: (f64, String), rival: (f64, String)) -> String {
    let format_side = |(value, label): (f64, String), role: &str| {
        let label = if label.is_empty() { role } else { &label };
        format!("{} ({label})", format_number(value))
    };
    format!(
        "{} against {}",
        format_side(subject, "subject"),
        format_side(rival, "rivals")
    )
}

/// Tests `higher` and `lower`.
pub fn test_comparison(
    claim: &Claim,
    scope: &Filter,
    summary: &Summary,
) -> anyhow::Result<TestResult> {
    let sides = Sides::select(claim, scope, summary)?;
    let sign = if claim.kind == ClaimKind::Lower {
        -1.0
    } else {
        1.0
    };
    let shared_axes = sides.list_shared_axes();
    let get_key = |point: &Point| {
        shared_axes
            .iter()
            .map(|axis| point.get_tick_label(axis).map(str::to_owned))
            .collect()
    };
    let mut strongest: HashMap<Vec<_>, (&Point, f64)> = HashMap::new();
    for (rival, value) in sides
        .rivals
        .points()
        .filter_map(|p| Some((p, get_compared_score(claim, p)?)))
    {
        let best = strongest.entry(get_key(rival)).or_insert((rival, value));
        if sign * value > sign * best.1 {
            *best = (rival, value);
        }
    }
    let axes = sides.subject.list_remaining_axes(&[]);
    let mut cases = Vec::new();
    for point in sides.subject.points() {
        let subject_value =
            get_compared_score(claim, point).map_or_else(|| require_score(point), Ok)?;
        let no_rival_error = || format!("no rival has a score for {}", point.label(&shared_axes));
        let &(rival, rival_value) = strongest
            .get(&get_key(point))
            .with_context(no_rival_error)?;
        sides.require_same_terms(claim, point, rival)?;
        cases.push((
            sign * (subject_value - rival_value),
            point,
            subject_value,
            rival,
            rival_value,
        ));
    }
    let is_sufficient = |lead: f64| match (claim.margin, claim.resolve_tolerance()) {
        (0.0, 0.0) => lead > EPSILON,
        (margin, tolerance) => lead >= margin - tolerance - EPSILON,
    };
    let passing_count = cases.iter().filter(|case| is_sufficient(case.0)).count();
    let worst = cases.iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let &(lead, point, subject_value, rival, rival_value) =
        worst.expect("a selection is not empty");

    let mut notes = Vec::from_iter(describe_cases(
        passing_count,
        cases.len(),
        &point.label(&axes),
    ));
    let mut label_axes = sides.than.clone();
    label_axes.extend(
        sides
            .rivals
            .list_remaining_axes(&[&shared_axes[..], &sides.than[..]].concat()),
    );
    let name = Some(rival.label(&label_axes)).filter(|name| !name.is_empty());
    notes.extend(name.map(|name| format!("The strongest rival is {name}.")));
    notes.extend((claim.margin > 0.0).then(|| format!("It must lead by {}.", claim.margin)));
    notes.extend(
        (claim.resolve_tolerance() > 0.0)
            .then(|| format!("It may lag by {}.", claim.resolve_tolerance())),
    );
    let unscored_rivals = sides
        .rivals
        .filter(|point| point.outcome().is_err())
        .split(&label_axes);
    if !unscored_rivals.is_empty() {
        let names =
            formatting::format_list(unscored_rivals.iter().map(|rival| rival.label(&label_axes)));
        notes.push(format!("Left out where they have no score: {names}."));
    }
    let points = sides.subject.points().chain(sides.rivals.points());
    notes.extend(match claim.adjust_for_noise {
        Some(false) => Some("Scores are not adjusted for noise.".into()),
        _ => describe_adjustments(points),
    });
    notes.extend(describe_metric(claim, &sides.subject));
    notes.push(sides.describe_label_uses());
    Ok(TestResult {
        holds: Some(passing_count == cases.len()),
        shortfall: -lead,
        measured: format_comparison(
            (subject_value, point.label(&label_axes)),
            (rival_value, rival.label(&label_axes)),
        ),
        notes,
    })
}

/// Tests `ranks-first`.
pub fn test_ranks_first(
    claim: &Claim,
    scope: &Filter,
    summary: &Summary,
) -> anyhow::Result<TestResult> {
    let sides = Sides::select(claim, scope, summary)?;
    ensure!(
        !sides.subject.varies_along(&Axis::Metric),
        "methods are ranked on one metric"
    );
    sides
        .subject
        .points()
        .try_for_each(|point| require_score(point).map(drop))?;
    let collect_addresses = |side: &Selection| {
        side.settings()
            .map(|s| std::ptr::from_ref(s).addr())
            .collect()
    };
    let (subject_settings, rival_settings): (HashSet<usize>, HashSet<usize>) = (
        collect_addresses(&sides.subject),
        collect_addresses(&sides.rivals),
    );
    let contains_setting = |side: &HashSet<usize>, setting: &Setting| {
        side.contains(&std::ptr::from_ref(setting).addr())
    };

    // One selection holds both sides, so that they share its scales.
    let mut filter: Filter = build_subject_filter(claim);
    filter
        .0
        .retain(|axis, _| matches!(axis, Axis::Metric | Axis::Group | Axis::Depth));
    let all = summary.select(&Query {
        metrics: &[],
        filter: &filter,
        layout_axes: &[],
        mean_over: &[],
    });
    let both = all.filter(|p| {
        contains_setting(&subject_settings, p.settings[0])
            || contains_setting(&rival_settings, p.settings[0])
    });
    let ranking = Ranking::new(&both);
    let is_subject = |method: &Selection| {
        method
            .settings()
            .any(|setting| contains_setting(&subject_settings, setting))
    };
    ensure!(
        !ranking.excluded_methods.iter().any(is_subject),
        "it was not run on every data set"
    );
    let ranked = ranking.methods.iter().zip(&ranking.mean_ranks);
    let (subject, rivals): (Vec<_>, Vec<_>) = ranked.partition(|(method, _)| is_subject(method));
    let no_rival_error = "no rival has a score on every data set";
    let (&(method, subject_rank), &(rival, rival_rank)) =
        subject.last().zip(rivals.first()).context(no_rival_error)?;

    let mut notes = vec![format!(
        "Mean rank by {} among {} on {}. The strongest rival is {}.",
        ranking.metric,
        format_count(ranking.methods.len(), "method"),
        format_count(ranking.oriented_scores.rows(), "data set"),
        rival.label(&[Axis::Method])
    )];
    notes.push(sides.describe_label_uses());
    notes.extend(ranking.notes.iter().cloned());
    Ok(TestResult {
        holds: Some(subject_rank + EPSILON < *rival_rank),
        shortfall: subject_rank - rival_rank,
        measured: format_comparison(
            (*subject_rank, method.label(&[Axis::Method])),
            (*rival_rank, rival.label(&[Axis::Method])),
        ),
        notes,
    })
}
