//! Scores with their coordinates on the axes.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use smallvec::SmallVec;

use super::query::get_label_use_order;
use super::scale::{Scale, Value};
use super::seeds::{Estimate, MissingScore, Outcome, PackedOutcome};
use super::summary::Setting;
use crate::metrics::NOISE;
use crate::report::formatting;
use crate::results::{MetricRecord, SIGNIFICANT_DIGITS, Status};
use crate::spec::views::{Axis, SECONDS, Scalar};
use crate::text::round_to_significant_digits;

/// The footnote for a † in a method's label.
pub const RECONSTRUCTION_NOTE: &str =
    "† A reconstruction: steps that the publication leaves open were filled in.";

/// A point's index plus 1 on each of its scales. It is stored inline for up to six scales.
type Positions = SmallVec<Option<NonZeroU32>, 6>;

/// One score and its coordinates.
#[derive(Clone, Debug)]
pub struct Point<'a> {
    scales: Arc<[Scale]>,
    positions: Positions,
    /// Its source: one setting, or several after `mean_over`.
    pub settings: SmallVec<&'a Setting<'a>, 1>,
    /// The properties of its metric; the default after a mean over metrics that differ in them.
    pub metric: MetricRecord,
    outcome: PackedOutcome<'a>,
}

impl<'a> Point<'a> {
    /// Creates a point of one `setting`, from its index on each of `scales`.
    pub(super) fn new(
        scales: Arc<[Scale]>,
        indices: impl Iterator<Item = Option<u32>>,
        setting: &'a Setting<'a>,
        metric: MetricRecord,
        outcome: PackedOutcome<'a>,
    ) -> Self {
        Self {
            scales,
            positions: indices.map(|index| NonZeroU32::new(index? + 1)).collect(),
            settings: SmallVec::from_iter([setting]),
            metric,
            outcome,
        }
    }

    /// The score, or the reason why it is missing.
    pub fn outcome(&self) -> Outcome<'a> {
        self.outcome.unpack()
    }

    /// The mean over seeds, if there is a score.
    pub fn mean(&self) -> Option<f64> {
        self.outcome().ok().map(|estimate| estimate.mean)
    }

    /// The mean by which the point is compared with others, if there is a score.
    pub(crate) fn adjusted_mean(&self) -> Option<f64> {
        self.outcome().ok().map(|estimate| estimate.adjusted_mean)
    }

    /// Returns its index in the order of `axis`; indices need not be contiguous. `None` if the axis
    /// was averaged over or not laid out, or is a parameter that the method does not set.
    pub fn get_index(&self, axis: &Axis) -> Option<u32> {
        let scale = self.scales.iter().position(|scale| scale.axis == *axis)?;
        Some(self.positions[scale]?.get() - 1)
    }

    /// Returns its indices on `axes`, as a key that sorts in display order.
    pub fn key(&self, axes: &[Axis]) -> Vec<Option<u32>> {
        axes.iter().map(|axis| self.get_index(axis)).collect()
    }

    /// Returns its value on `axis` as `where` spells it: `0.5`, or a method's title.
    pub fn value(&self, axis: &Axis) -> Option<&str> {
        self.get_scale_value(axis).map(|value| value.text.as_str())
    }

    /// Returns its value on `axis`, if that is a finite number.
    pub fn number(&self, axis: &Axis) -> Option<f64> {
        let number: f64 = self.value(axis)?.parse().ok()?;
        number.is_finite().then_some(number)
    }

    /// Returns its tick label on `axis`, without the axis name: `0.5`, or `SBAC†, gamma=2`.
    pub fn get_tick_label(&self, axis: &Axis) -> Option<&str> {
        match axis {
            Axis::Method => self.get_scale_value(axis).map(|value| value.label.as_str()),
            _ => self.value(axis),
        }
    }

    /// Formats its values on `axes`, with parameter names: `iris, SBAC†, dc=0.5`.
    pub fn label(&self, axes: &[Axis]) -> String {
        let values = axes.iter().filter_map(|axis| self.get_scale_value(axis));
        let labels: Vec<&str> = values.map(|value| value.label.as_str()).collect();
        labels.join(", ")
    }

    /// Returns whether its value on `axis` is `value`. The axis need not be laid out.
    pub fn is_at(&self, axis: &Axis, value: &Scalar) -> bool {
        let mut settings = self.settings.iter();
        let metric = self.value(&Axis::Metric).unwrap_or_default();
        match (axis, self.value(&Axis::Depth)) {
            (Axis::Parameter(key), _) => {
                settings.all(|s| s.parameter(key).is_some_and(|v| value.matches_text(v)))
            }
            (Axis::LabelUse, _) => settings.all(|setting| value.matches_text(setting.label_use)),
            (Axis::Metric, Some(depth)) => {
                value.matches_text(&metric.replace("@N", &format!("@{depth}")))
            }
            (Axis::Depth, None) => metric
                .split_once('@')
                .is_some_and(|(_, depth)| value.matches_text(depth)),
            _ => self
                .value(axis)
                .is_some_and(|text| value.matches_text(text)),
        }
    }

    fn get_scale_value(&self, axis: &Axis) -> Option<&Value> {
        let scale = self.scales.iter().position(|scale| scale.axis == *axis)?;
        Some(&self.scales[scale].values[self.positions[scale]?.get() as usize - 1])
    }
}

/// A subset of the points of one [`Query`](super::Query), sorted by their axes.
#[derive(Clone, Debug, Default)]
pub struct Selection<'a> {
    /// All points of the query.
    query_points: Arc<Vec<Point<'a>>>,
    /// The indices in `query_points` of those that are selected.
    indices: Vec<u32>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(mut points: Vec<Point<'a>>, mean_over: &[Axis]) -> Self {
        if !mean_over.is_empty() {
            points = average_over(&points, mean_over);
        }
        let mut indices = Vec::from_iter(0..points.len() as u32);
        indices.sort_by_key(|&index| &points[index as usize].positions);
        Self {
            query_points: points.into(),
            indices,
        }
    }

    fn get_point(&self, index: u32) -> &Point<'a> {
        &self.query_points[index as usize]
    }

    fn with_indices(&self, indices: Vec<u32>) -> Self {
        Self {
            query_points: Arc::clone(&self.query_points),
            indices,
        }
    }

    /// The points.
    pub fn points(&self) -> impl ExactSizeIterator<Item = &Point<'a>> + Clone {
        self.indices.iter().map(|&index| self.get_point(index))
    }

    /// The first point, which is the only one after a split on every axis.
    pub fn first(&self) -> Option<&Point<'a>> {
        self.points().next()
    }

    /// Whether there is no point.
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// Returns the points that satisfy `predicate`.
    pub fn filter(&self, predicate: impl Fn(&Point<'a>) -> bool) -> Self {
        let indices = self.indices.iter().copied();
        self.with_indices(
            indices
                .filter(|&index| predicate(self.get_point(index)))
                .collect(),
        )
    }

    /// Whether the points differ on `axis`.
    pub fn varies_along(&self, axis: &Axis) -> bool {
        let first = self.first().map(|point| point.get_index(axis));
        self.points()
            .any(|point| Some(point.get_index(axis)) != first)
    }

    /// Returns the axes that vary and are not in `layout_axes`, which need their own rows or
    /// panels.
    pub fn list_remaining_axes(&self, layout_axes: &[Axis]) -> Vec<Axis> {
        let scales = self.first().into_iter().flat_map(|point| &*point.scales);
        let axes = scales.map(|scale| scale.axis.clone());
        axes.filter(|axis| !layout_axes.contains(axis) && self.varies_along(axis))
            .collect()
    }

    /// Partitions the points by their values on `axes`, in order. No part is empty.
    pub fn split(&self, axes: &[Axis]) -> Vec<Self> {
        let mut parts: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for &index in &self.indices {
            let key = self.get_point(index).key(axes);
            parts.entry(key).or_default().push(index);
        }
        let parts = parts.into_values();
        parts.map(|indices| self.with_indices(indices)).collect()
    }

    /// Formats the name of a part of `split(axes)`.
    pub fn label(&self, axes: &[Axis]) -> String {
        self.first().map(|p| p.label(axes)).unwrap_or_default()
    }

    /// Formats the name of a part, with its label use unless that is `none`: `PAM [k]`.
    pub fn format_legend(&self, axes: &[Axis]) -> String {
        let (label, uses) = (self.label(axes), self.label_uses().join(", "));
        if uses == "none" || axes.contains(&Axis::LabelUse) || !axes.contains(&Axis::Method) {
            label
        } else {
            format!("{label} [{uses}]")
        }
    }

    /// Returns the distinct `label_use` values of the points, the least label information first.
    pub fn label_uses(&self) -> Vec<&'a str> {
        let uses: BTreeSet<_> = self
            .settings()
            .map(|s| get_label_use_order(s.label_use))
            .collect();
        uses.into_iter().map(|(.., name)| name).collect()
    }

    /// Returns whether some method is a reconstruction, which calls for [`RECONSTRUCTION_NOTE`].
    pub fn has_reconstruction(&self) -> bool {
        self.settings().any(|setting| setting.reconstruction)
    }

    /// Returns a sentence on the noise behind the scores, unless there is none or it is shown too.
    pub fn describe_noise(&self) -> Option<String> {
        let has_metric = |point: &Point, name| point.value(&Axis::Metric) == Some(name);
        let affected_points = self.filter(|point| {
            point.metric.direction.to_sign().is_some() && !has_metric(point, SECONDS)
        });
        let fractions = affected_points
            .settings()
            .map(|setting| setting.noise_fraction);
        let percent = round_to_significant_digits(fractions.fold(0.0, f64::max) * 100.0, 2);
        (percent > 0.0 && !self.points().any(|point| has_metric(point, NOISE)))
            .then(|| format!("The results have noise, which is up to {percent}% of the rows."))
    }

    /// The settings of the points, with duplicates.
    pub fn settings(&self) -> impl Iterator<Item = &'a Setting<'a>> {
        self.points().flat_map(|p| p.settings.iter().copied())
    }
}

/// Returns a sentence that gives the stored and the adjusted score of each of `points` for which
/// they differ, if there is any.
pub(crate) fn describe_adjustments<'p, 'a: 'p>(
    points: impl IntoIterator<Item = &'p Point<'a>>,
) -> Option<String> {
    let describe_point = |point: &Point| {
        let estimate = point
            .outcome()
            .ok()
            .filter(|it| it.adjusted_mean != it.mean)?;
        let axes = point.scales.iter().map(|scale| scale.axis.clone());
        Some(format!(
            "{}: {} counts as {}",
            point.label(&Vec::from_iter(axes.filter(|axis| *axis != Axis::Group))),
            formatting::format_significant(estimate.mean, 4),
            formatting::format_significant(estimate.adjusted_mean, 4)
        ))
    };
    let descriptions: Vec<String> = points.into_iter().filter_map(describe_point).collect();
    (!descriptions.is_empty()).then(|| {
        format!(
            "A score is compared with its noise rows spread over the clusters, where that is worse ({}).",
            formatting::format_list(descriptions.into_iter())
        )
    })
}

fn average_over<'a>(points: &[Point<'a>], axes: &[Axis]) -> Vec<Point<'a>> {
    // If a parameter or `label_use` partitions the methods, no mean can include them all.
    let partitions_methods = |scale: &Scale| {
        matches!(scale.axis, Axis::Parameter(_) | Axis::LabelUse) && !axes.contains(&scale.axis)
    };
    let is_partitioned = points
        .first()
        .is_some_and(|p| p.scales.iter().any(partitions_methods));
    let must_be_complete =
        |axis: &&Axis| **axis == Axis::Dataset || (**axis == Axis::Method && !is_partitioned);
    let required_counts = axes.iter().filter(must_be_complete);
    let required_counts: Vec<_> = required_counts
        .map(|axis| (axis, count_distinct(points.iter(), axis)))
        .collect();

    let mut parts: BTreeMap<Positions, Vec<&Point>> = BTreeMap::new();
    for point in points {
        let retain_index = |(scale, index): (&Scale, &Option<NonZeroU32>)| {
            index.filter(|_| !axes.contains(&scale.axis))
        };
        let positions = point
            .scales
            .iter()
            .zip(&point.positions)
            .map(retain_index)
            .collect();
        parts.entry(positions).or_default().push(point);
    }
    let merge_points = |(positions, parts): (_, Vec<&Point<'a>>)| {
        let is_complete = required_counts
            .iter()
            .all(|&(axis, all)| count_distinct(parts.iter().copied(), axis) == all);
        let mean = compute_mean_outcome(parts.iter().copied());
        Point {
            scales: parts[0].scales.clone(),
            positions,
            metric: Some(parts[0].metric)
                .filter(|first| parts.iter().all(|part| part.metric == *first))
                .unwrap_or_default(),
            outcome: PackedOutcome::new(require_complete(mean, is_complete)),
            settings: parts
                .iter()
                .flat_map(|part| part.settings.iter().copied())
                .collect(),
        }
    };
    parts.into_iter().map(merge_points).collect()
}

fn count_distinct<'p, 'a: 'p>(points: impl Iterator<Item = &'p Point<'a>>, axis: &Axis) -> usize {
    let indices: BTreeSet<_> = points.map(|point| point.get_index(axis)).collect();
    indices.len()
}

fn compute_mean_outcome<'p, 'a: 'p>(
    points: impl ExactSizeIterator<Item = &'p Point<'a>> + Clone,
) -> Outcome<'a> {
    let errors = points.clone().filter_map(|point| point.outcome().err());
    if let Some(error) = errors.reduce(MissingScore::max_severity) {
        return Err(error);
    }
    let count = points.len() as f64;
    let compute_mean = |get_value: fn(&Point<'a>) -> Option<f64>| {
        let sum: f64 = points.clone().filter_map(get_value).sum();
        round_to_significant_digits(sum / count, SIGNIFICANT_DIGITS)
    };
    Ok(Estimate {
        adjusted_mean: compute_mean(Point::adjusted_mean),
        seed_range: [
            compute_mean(|point| Some(point.outcome().ok()?.seed_range[0])),
            compute_mean(|point| Some(point.outcome().ok()?.seed_range[1])),
        ],
        prediction_interval: [
            compute_mean(|point| Some(point.outcome().ok()?.prediction_interval[0])),
            compute_mean(|point| Some(point.outcome().ok()?.prediction_interval[1])),
        ],
        ..Estimate::from_mean(compute_mean(Point::mean))
    })
}

fn require_complete(mean: Outcome<'_>, is_complete: bool) -> Outcome<'_> {
    let missing_term = MissingScore {
        status: Status::Skipped,
        reason: "a part of the mean was not run",
    };
    mean.and_then(|mean| is_complete.then_some(mean).ok_or(missing_term))
}
