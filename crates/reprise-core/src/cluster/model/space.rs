//! Maps rows to points whose distances are those that a method used on the training rows.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ColumnWeight;
use super::columns::get_number;
use crate::cluster::scaling::{ColumnScaler, Scaling};
use crate::distance::{Norm, Partial};
use crate::matrix::Matrix;
use crate::table::{Table, Values};

/// How coordinates are compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Metric {
    /// L1, with an ordinal column as its ranks: the mixed distance times the number of columns.
    Mixed,
    Manhattan,
    Euclidean,
    /// The Euclidean distance between unit vectors.
    Cosine,
}

/// The axes of the points, and their metric.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Space {
    metric: Metric,
    axes: Vec<Axis>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Axis {
    column: usize,
    encoding: Encoding,
    /// The factor on the encoded value.
    factor: f64,
}

#[derive(Debug, Serialize, Deserialize)]
enum Encoding {
    Number(ColumnScaler),
    /// Any two levels differ by 1. All unseen levels share the code `level_count`.
    Category {
        level_count: usize,
    },
}

impl Encoding {
    /// Fits `scaling` to a numeric column, and to the ranks of an ordinal one if `uses_ranks`.
    fn fit(values: &Values, scaling: Scaling, uses_ranks: bool) -> Self {
        match values {
            Values::Numeric(numbers) => Self::Number(ColumnScaler::fit(numbers, scaling)),
            Values::Ordinal(levels) if uses_ranks => {
                let max_rank = levels.names.len().saturating_sub(1) as f64;
                Self::Number(ColumnScaler::fit(&[0.0, max_rank], scaling))
            }
            Values::Categorical(levels) | Values::Ordinal(levels) => Self::Category {
                level_count: levels.names.len(),
            },
        }
    }
}

impl Space {
    /// Creates the space of all columns of `table` under `metric` and `scaling`.
    pub fn new(table: &Table, metric: Metric, scaling: Scaling) -> Self {
        let build_axis = |(column, values): (usize, &Values)| {
            let encoding = match Encoding::fit(values, scaling, metric == Metric::Mixed) {
                // An angle depends on the origin, which the scaler would move to the minimum.
                Encoding::Number(_) if metric == Metric::Cosine && scaling == Scaling::None => {
                    Encoding::Number(ColumnScaler::IDENTITY)
                }
                // Scaling maps a constant column to 0.
                Encoding::Number(scaler) if scaler.range == 0.0 && scaling != Scaling::None => {
                    return None;
                }
                encoding => encoding,
            };
            Some(Axis {
                column,
                encoding,
                factor: 1.0,
            })
        };
        let axes = iter_observed_columns(table)
            .filter_map(build_axis)
            .collect();
        Self { metric, axes }
    }

    /// Creates the Euclidean space of the columns of `table` that have `weights`.
    pub fn from_weights(table: &Table, weights: &BTreeMap<String, ColumnWeight>) -> Self {
        let build_axis = |(column, values): (usize, &Values)| {
            let &ColumnWeight { weight, unit } = weights.get(&table.columns()[column].name)?;
            let encoding = Encoding::fit(values, Scaling::MinMax, unit.is_some());
            let units_in_range = match (&encoding, unit) {
                (Encoding::Number(scaler), Some(unit)) => scaler.range / unit,
                _ => 1.0,
            };
            let units_in_range = Some(units_in_range).filter(|it| it.is_finite());
            Some(Axis {
                column,
                encoding,
                factor: weight.sqrt() * units_in_range.unwrap_or(1.0),
            })
        };
        Self {
            metric: Metric::Euclidean,
            axes: iter_observed_columns(table)
                .filter_map(build_axis)
                .collect(),
        }
    }

    /// Shrinks or stretches the space so that its widest axis spans 1, which keeps distances within
    /// single precision. Returns the factor on the distances.
    pub fn normalise(&mut self) -> f64 {
        let compute_width = |axis: &Axis| match &axis.encoding {
            Encoding::Number(scaler) => axis.factor * scaler.compute_scaled_range(),
            Encoding::Category { .. } => axis.factor,
        };
        let max_width = self.axes.iter().map(compute_width).fold(0.0, f64::max);
        if self.metric == Metric::Cosine || !max_width.is_normal() {
            return 1.0;
        }
        self.axes.iter_mut().for_each(|it| it.factor /= max_width);
        max_width.recip()
    }

    /// Returns the number of coordinates. The cosine metric has one more, for rows of zeros.
    pub fn count_dimensions(&self) -> usize {
        self.axes.len() + usize::from(self.metric == Metric::Cosine)
    }

    /// Whether the axes are usable on a table of `column_count` columns.
    pub fn is_valid(&self, column_count: usize) -> bool {
        let is_valid =
            |axis: &Axis| axis.column < column_count && (0.0..f64::INFINITY).contains(&axis.factor);
        self.axes.iter().all(is_valid)
    }

    /// Returns the point of each row of `table`, with NaN for a missing value. Numeric coordinates
    /// are clamped to ±`limit`.
    pub fn encode_rows(&self, table: &Table, limit: f64) -> Matrix {
        let limit = match self.metric {
            Metric::Cosine => f64::MAX,
            _ => limit,
        };
        let mut points = Matrix::zeros(table.rows(), self.count_dimensions());
        let width = points.columns().max(1);
        let rows = points.values_mut().par_chunks_mut(width);
        rows.with_min_len(256).enumerate().for_each(|(row, point)| {
            for (out, axis) in point.iter_mut().zip(&self.axes) {
                let value = get_number(&table.columns()[axis.column].values, row);
                *out = match &axis.encoding {
                    _ if value.is_nan() => value,
                    Encoding::Number(it) => (axis.factor * it.scale(value)).clamp(-limit, limit),
                    // Codes are twice their cap apart, so that rounding cannot take them below it.
                    Encoding::Category { level_count } => {
                        2.0 * axis.factor * value.min(*level_count as f64)
                    }
                };
            }
            if self.metric == Metric::Cosine {
                scale_to_unit_length(point);
            }
        });
        points
    }

    /// Creates the distances among `row_count` points with the coordinates `get_value(row, axis)`.
    pub fn build_distance(
        &self,
        row_count: usize,
        get_value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Partial {
        let mut caps = vec![f64::INFINITY; self.count_dimensions()];
        for (cap, axis) in caps.iter_mut().zip(&self.axes) {
            if let Encoding::Category { .. } = axis.encoding {
                *cap = axis.factor;
            }
        }
        let norm = match self.metric {
            Metric::Mixed | Metric::Manhattan => Norm::L1,
            Metric::Euclidean | Metric::Cosine => Norm::L2,
        };
        Partial::from_fn(row_count, caps, norm, get_value)
    }

    /// Converts a value of the representation's distance to this space, before [`Self::normalise`].
    /// The result is raised by the rounding error of that distance.
    pub fn convert_distance(&self, distance: f32, table: &Table) -> f64 {
        let (distance, epsilon) = (f64::from(distance), f64::from(f32::EPSILON));
        (1.0 + 8.0 * epsilon)
            * match self.metric {
                Metric::Mixed => (distance + epsilon) * iter_observed_columns(table).count() as f64,
                Metric::Manhattan | Metric::Euclidean => distance,
                Metric::Cosine => (2.0 * distance).sqrt(),
            }
    }
}

/// Iterates over the indices and values of the columns that have a value.
fn iter_observed_columns(table: &Table) -> impl Iterator<Item = (usize, &Values)> {
    let columns = table.columns().iter().map(|it| &it.values).enumerate();
    columns.filter(|(_, values)| (0..values.rows()).any(|row| !values.is_missing(row)))
}

/// Scales the coordinates that are not NaN to length 1. A zero vector becomes the last axis.
fn scale_to_unit_length(point: &mut [f64]) {
    let max_magnitude = point.iter().fold(0.0, |max, x| x.abs().max(max));
    if max_magnitude == 0.0 {
        point[point.len() - 1] = 1.0;
        return;
    }
    let squares = point.iter().map(|x| (x / max_magnitude).powi(2));
    let norm = squares.filter(|it| !it.is_nan()).sum::<f64>().sqrt();
    point
        .iter_mut()
        .for_each(|x| *x = *x / max_magnitude / norm);
}
