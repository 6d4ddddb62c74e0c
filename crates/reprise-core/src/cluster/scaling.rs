//! Scaling of numeric columns.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table::{Column, Table, Values};

/// How each numeric column is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// The minimum becomes 0 and the maximum 1.
    MinMax,
    /// The mean becomes 0 and the population standard deviation 1.
    ZScore,
    /// The values are unchanged.
    None,
}

impl Scaling {
    /// Returns `table` with scaled numeric columns. A missing value stays missing, and min-max and
    /// z-score scaling map a constant column to 0.
    pub(super) fn scale_table(self, table: &Table) -> Table {
        let scale_column = |column: &Column| Column {
            name: column.name.clone(),
            values: match &column.values {
                Values::Numeric(numbers) if self != Self::None => {
                    let scaler = ColumnScaler::fit(numbers, self);
                    Values::Numeric(numbers.iter().map(|&it| scaler.scale(it)).collect())
                }
                values => values.clone(),
            },
        };
        Table::new(table.columns().par_iter().map(scale_column).collect())
    }
}

/// The affine map that scales one numeric column. Model files store its fields.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ColumnScaler {
    /// The unscaled maximum minus the minimum. It is not positive for a constant or empty column.
    pub range: f64,
    /// 0.5 if `range` overflows, otherwise 1.
    prescale: f64,
    minimum: f64,
    unit: f64,
    /// The standard deviation in multiples of `unit`; their product could underflow.
    deviation: f64,
    /// The value of [`Self::scale_from_minimum`] that the scaling maps to 0.
    centre: f64,
}

impl ColumnScaler {
    /// The map that changes no value.
    pub const IDENTITY: Self = Self {
        range: 1.0,
        prescale: 1.0,
        minimum: 0.0,
        unit: 1.0,
        deviation: 1.0,
        centre: 0.0,
    };

    /// Fits `scaling` to `values`, ignoring NaN.
    pub fn fit(values: &[f64], scaling: Scaling) -> Self {
        let (mut minimum, mut maximum) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values {
            minimum = if value < minimum { value } else { minimum };
            maximum = if value > maximum { value } else { maximum };
        }
        let range = maximum - minimum;
        let prescale = if range.is_finite() { 1.0 } else { 0.5 };
        let mut scaler = Self {
            range,
            prescale,
            minimum: minimum * prescale,
            unit: 1.0,
            deviation: 1.0,
            centre: 0.0,
        };
        if range > 0.0 && scaling != Scaling::None {
            scaler.unit = maximum * prescale - scaler.minimum;
        }
        if range > 0.0 && scaling == Scaling::ZScore {
            // The moments are computed in [0, 1], where no square overflows or underflows.
            let mean = scaler.compute_mean(values, |value| value);
            let variance = scaler.compute_mean(values, |value| (value - mean) * (value - mean));
            scaler.deviation = variance.sqrt();
            scaler.centre = mean / scaler.deviation;
        }
        scaler
    }

    /// Returns the scaled distance of `value` from the column's minimum.
    #[inline]
    pub fn scale_from_minimum(&self, value: f64) -> f64 {
        (value * self.prescale - self.minimum) / self.unit / self.deviation
    }

    /// Returns the scaled `value`. Without scaling, the column's minimum still becomes 0.
    #[inline]
    pub fn scale(&self, value: f64) -> f64 {
        self.scale_from_minimum(value) - self.centre
    }

    /// Inverts [`Self::scale_from_minimum`].
    pub fn unscale(&self, scaled: f64) -> f64 {
        (scaled * self.deviation * self.unit + self.minimum) / self.prescale
    }

    /// Returns the scaled `range`, up to a factor of 2 if that overflows.
    pub fn compute_scaled_range(&self) -> f64 {
        self.range.min(f64::MAX) / self.unit / self.deviation
    }

    /// Returns the mean of `term(scale_from_minimum(value))` over the non-missing `values`.
    pub fn compute_mean(&self, values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
        let observed = values.iter().filter(|value| !value.is_nan());
        let count = observed.clone().count();
        let terms = observed.map(|&value| term(self.scale_from_minimum(value)));
        terms.sum::<f64>() / count as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_scales_to(scaling: Scaling, values: &[f64], expected: &[f64]) {
        let table = scaling.scale_table(&Table::from_unnamed_columns([Values::Numeric(
            values.to_vec(),
        )]));
        let Values::Numeric(actual) = &table.columns()[0].values else {
            panic!("the column changed type");
        };
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12 || a.is_nan() && b.is_nan();
        assert!(actual.iter().zip(expected).all(is_close), "{actual:?}");
    }

    #[test]
    fn z_score_uses_the_population_deviation_in_any_unit() {
        // The mean is 5 and the population standard deviation is 2.
        let values = [2.0, 4.0, 4.0, f64::NAN, 4.0, 5.0, 5.0, 7.0, 9.0];
        let expected = values.map(|value| (value - 5.0) / 2.0);
        for unit in [1.0, 5e-324, 1e300] {
            assert_scales_to(Scaling::ZScore, &values.map(|x| x * unit), &expected);
        }
    }

    #[test]
    fn min_max_handles_a_range_that_overflows() {
        let values = [f64::MIN, 0.0, f64::NAN, f64::MAX];
        assert_scales_to(Scaling::MinMax, &values, &[0.0, 0.5, f64::NAN, 1.0]);
    }

    #[test]
    fn constant_columns_become_zero_and_empty_columns_stay_empty() {
        for scaling in [Scaling::MinMax, Scaling::ZScore] {
            assert_scales_to(scaling, &[7.0, f64::NAN, 7.0], &[0.0, f64::NAN, 0.0]);
            assert_scales_to(scaling, &[f64::NAN], &[f64::NAN]);
        }
    }
}
