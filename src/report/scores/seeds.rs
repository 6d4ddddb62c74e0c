//! Groups the rows of a result by score, and estimates each score over its seeds.

use std::collections::HashMap;
use std::sync::Arc;

use polars::prelude::{Column, DataFrame, GroupBy, GroupsIndicator, PolarsResult};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::results::{SIGNIFICANT_DIGITS, Status};
use crate::text::round_to_significant_digits;

/// The columns that identify a score. The first three identify its setting.
const KEY_COLUMNS: [&str; 5] = ["dataset", "method", "params", "group", "metric"];

/// A score, or the reason why it is missing.
pub type Outcome<'a> = Result<Estimate, MissingScore<'a>>;

/// A score over its seeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The mean of the [noise-adjusted](crate::results::NoiseAdjustment) scores, by which results
    /// are compared.
    pub adjusted_mean: f64,
    /// The sample standard deviation; `None` with one seed, and after `mean_over`.
    pub deviation: Option<f64>,
    /// The half-width of Student's 95% interval for the mean, if there is a deviation.
    pub margin: Option<f64>,
    /// The lowest and the highest score of a seed; after `mean_over`, the means of these.
    pub seed_range: [f64; 2],
    /// Student's 95% interval for the score of one more seed; after `mean_over`, the means of its
    /// ends. It is a single point if the seeds agree.
    pub prediction_interval: [f64; 2],
}

/// The reason why a score is missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MissingScore<'a> {
    /// The cell's status; never `ok`.
    pub status: Status,
    /// The cause.
    pub reason: &'a str,
}

/// An [`Outcome`] in 16 bytes. A large sweep has a million of them, most without a deviation.
#[derive(Clone, Debug)]
pub(super) enum PackedOutcome<'a> {
    /// An estimate that equals [`Estimate::from_mean`] of this value.
    Mean(f64),
    Other(Arc<Outcome<'a>>),
}

impl<'a> PackedOutcome<'a> {
    pub fn new(outcome: Outcome<'a>) -> Self {
        match outcome {
            Ok(estimate) if estimate == Estimate::from_mean(estimate.mean) => {
                Self::Mean(estimate.mean)
            }
            _ => Self::Other(outcome.into()),
        }
    }

    pub fn unpack(&self) -> Outcome<'a> {
        match self {
            Self::Mean(mean) => Ok(Estimate::from_mean(*mean)),
            Self::Other(outcome) => **outcome,
        }
    }
}

impl Estimate {
    /// Creates an estimate without a deviation or an adjustment.
    pub(crate) fn from_mean(mean: f64) -> Self {
        Self {
            mean,
            adjusted_mean: mean,
            deviation: None,
            margin: None,
            seed_range: [mean; 2],
            prediction_interval: [mean; 2],
        }
    }
}

impl MissingScore<'_> {
    /// Returns the more severe of the two: a failure outranks a skip, and `self` wins a tie.
    pub(super) fn max_severity(self, other: Self) -> Self {
        if !self.status.is_failure() && other.status.is_failure() {
            other
        } else {
            self
        }
    }
}

/// One seed's value of a score.
pub(super) struct Sample<'a> {
    /// The values of [`KEY_COLUMNS`].
    pub key: [&'a str; 5],
    pub value: Result<f64, MissingScore<'a>>,
    /// The noise-adjusted value, if it differs from `value`.
    pub adjusted_value: Option<f64>,
}

/// The samples of one score, and their estimate.
pub(super) struct Aggregate<'a> {
    pub sample_indices: Vec<usize>,
    pub outcome: Outcome<'a>,
}

/// Returns the aggregates of a setting that has one seed, and so one sample of each score.
pub(super) fn aggregate_single_seed<'a>(samples: &[Sample<'a>]) -> Vec<Aggregate<'a>> {
    let build_aggregate = |(index, sample): (usize, &Sample<'a>)| Aggregate {
        sample_indices: vec![index],
        outcome: sample.value.map(|value| Estimate {
            adjusted_mean: sample.adjusted_value.unwrap_or(value),
            ..Estimate::from_mean(value)
        }),
    };
    samples.iter().enumerate().map(build_aggregate).collect()
}

/// Returns the aggregates of each setting. Both levels are in order of first appearance.
#[expect(
    deprecated,
    reason = "the successor needs polars' lazy engine, which doubles the build time"
)]
pub(super) fn aggregate_samples<'a>(
    samples: &[Sample<'a>],
) -> PolarsResult<Vec<Vec<Aggregate<'a>>>> {
    if samples.is_empty() {
        return Ok(Vec::new());
    }
    let build_key_column = |(index, name): (usize, &str)| {
        Column::new(
            name.into(),
            Vec::from_iter(samples.iter().map(|sample| sample.key[index])),
        )
    };
    let values = Vec::from_iter(samples.iter().map(|it| it.value.unwrap_or(f64::NAN)));
    let adjusted_values =
        (samples.iter().zip(&values)).map(|(it, &value)| it.adjusted_value.unwrap_or(value));
    let mut columns = Vec::from_iter(KEY_COLUMNS.into_iter().enumerate().map(build_key_column));
    columns.push(Column::new(
        "adjusted".into(),
        Vec::from_iter(adjusted_values),
    ));
    columns.push(Column::new("value".into(), values));
    let frame = DataFrame::new_infer_height(columns)?;

    let scores = frame.group_by_stable(KEY_COLUMNS)?;
    let means = scores.clone().select(["value", "adjusted"]).mean()?;
    let deviations = scores.clone().select(["value"]).std(1)?;
    let read_statistic = |frame: &DataFrame, index: usize| -> PolarsResult<Vec<Option<f64>>> {
        Ok(frame.columns()[KEY_COLUMNS.len() + index].f64()?.to_vec())
    };
    let statistics = [
        read_statistic(&means, 0)?,
        read_statistic(&means, 1)?,
        read_statistic(&deviations, 0)?,
    ];

    let mut score_rows = collect_row_indices(&scores);
    let mut margin_factors = HashMap::new();
    let mut build_aggregate = |score_index: usize| {
        let sample_indices = std::mem::take(&mut score_rows[score_index]);
        let seed_count = sample_indices.len();
        let values = sample_indices.iter().map(|&index| samples[index].value);
        let first_value = samples[sample_indices[0]].value;
        let gap = values
            .clone()
            .filter_map(Result::err)
            .reduce(MissingScore::max_severity);
        let [mean, adjusted_mean, deviation] = statistics
            .each_ref()
            .map(|column| column[score_index].unwrap_or(0.0));
        let outcome = gap.map_or(first_value, Err).map(|first| {
            // Equal values have an exact mean and deviation, which summation might not give.
            let mut estimate = if values.clone().all(|value| value == first_value) {
                let spread = (seed_count > 1).then_some(0.0);
                Estimate {
                    deviation: spread,
                    margin: spread,
                    ..Estimate::from_mean(first)
                }
            } else {
                let factor = (margin_factors.entry(seed_count))
                    .or_insert_with(|| compute_margin_factor(seed_count as f64));
                let prediction_margin = *factor * deviation * (seed_count as f64 + 1.0).sqrt();
                let extend_range =
                    |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
                Estimate {
                    deviation: Some(round_to_significant_digits(
                        deviation,
                        SIGNIFICANT_DIGITS / 2,
                    )),
                    margin: Some(*factor * deviation),
                    seed_range: values.clone().flatten().fold([first; 2], extend_range),
                    prediction_interval: [mean - prediction_margin, mean + prediction_margin],
                    ..Estimate::from_mean(round_to_significant_digits(mean, SIGNIFICANT_DIGITS))
                }
            };
            if adjusted_mean != mean {
                estimate.adjusted_mean =
                    round_to_significant_digits(adjusted_mean, SIGNIFICANT_DIGITS);
            }
            estimate
        });
        Aggregate {
            sample_indices,
            outcome,
        }
    };
    let settings = collect_row_indices(&means.group_by_stable(&KEY_COLUMNS[..3])?);
    let build_setting =
        |indices: Vec<usize>| indices.into_iter().map(&mut build_aggregate).collect();
    Ok(settings.into_iter().map(build_setting).collect())
}

fn collect_row_indices(groups: &GroupBy<'_>) -> Vec<Vec<usize>> {
    let to_indices = |group: GroupsIndicator<'_>| match group {
        GroupsIndicator::Idx((_, rows)) => rows.iter().map(|&row| row as usize).collect(),
        GroupsIndicator::Slice([start, length]) => {
            Vec::from_iter(start as usize..(start + length) as usize)
        }
    };
    groups.get_groups().iter().map(to_indices).collect()
}

/// Returns the half-width of the 95% interval, in sample standard deviations.
fn compute_margin_factor(seed_count: f64) -> f64 {
    let student = StudentsT::new(0.0, 1.0, seed_count - 1.0).expect("`seed_count` is at least 2");
    student.inverse_cdf(0.975) / seed_count.sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_samples_are_grouped_and_match_scipy() {
        let rows = [
            ("a", 0.5),
            ("b", 0.1),
            ("c", 0.3),
            ("b", 0.4),
            ("d", 1.0),
            ("b", 0.7),
            ("c", 0.3),
            ("b", 0.2),
            ("d", 2.0),
        ];
        let samples = rows.map(|(metric, value)| Sample {
            key: ["iris", "pam", "", "", metric],
            value: Ok(value),
            adjusted_value: (value == 2.0).then_some(0.0),
        });
        let settings = aggregate_samples(&samples).unwrap();
        let actual = Vec::from_iter(settings[0].iter().map(|score| score.outcome.unwrap()));
        assert_eq!(actual[0], Estimate::from_mean(0.5));
        assert_eq!(
            (actual[1].mean, actual[1].deviation),
            (0.35, Some(0.264575))
        );
        assert!((actual[1].margin.unwrap() - 0.420998).abs() < 1e-6);
        assert_eq!(actual[1].seed_range, [0.1, 0.7]);
        // t(0.975, 3) = 3.182446, and the prediction's deviation is s √(1 + 1/4).
        assert!((actual[1].prediction_interval[1] - 1.291380).abs() < 1e-5);
        assert_eq!((actual[2].mean, actual[2].margin), (0.3, Some(0.0)));
        assert!((actual[3].margin.unwrap() - 6.353102).abs() < 1e-6);
        assert_eq!((actual[3].mean, actual[3].adjusted_mean), (1.5, 0.5));
    }
}
