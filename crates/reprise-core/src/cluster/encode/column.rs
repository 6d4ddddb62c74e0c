//! Encodings of a single column: scaled and imputed, or ranked.

use pulp::Arch;

use crate::cluster::scaling::{ColumnScaler, Scaling};
use crate::method::MethodError;
use crate::simd::run_vectorised;
use crate::table::{Column, Levels, Values};

/// Beyond this range, sums of squared differences could overflow.
const MAX_UNSCALED_RANGE: f64 = 1e100;

/// A non-constant numeric column with its scaler.
pub(super) struct NumericColumn<'a> {
    values: &'a [f64],
    scaler: ColumnScaler,
    imputed_value: f64,
}

impl<'a> NumericColumn<'a> {
    /// Returns `None` if `column` is constant or not numeric.
    pub fn new(column: &'a Column, scaling: Scaling) -> Result<Option<Self>, MethodError> {
        let Values::Numeric(values) = &column.values else {
            return Ok(None);
        };
        let scaler = ColumnScaler::fit(values, scaling);
        if scaling == Scaling::None && scaler.range > MAX_UNSCALED_RANGE {
            return Err(MethodError::Failed(format!(
                "the range of column `{}` exceeds {MAX_UNSCALED_RANGE:e}, so squared differences \
                 could overflow; set `scaling = \"min-max\"`",
                column.name
            )));
        }
        Ok((scaler.range > 0.0).then(|| Self {
            values,
            imputed_value: match column.values.count_missing() {
                0 => 0.0,
                _ => scaler.compute_mean(values, |value| value),
            },
            scaler,
        }))
    }

    /// Writes the scaled values from `first_row` on to `out`, with the mean for a missing value.
    pub fn encode_rows(&self, first_row: usize, out: &mut [f64]) {
        let values = &self.values[first_row..][..out.len()];
        run_vectorised(
            Arch::new(),
            #[inline(always)]
            || {
                // The loops vectorise only if they are separate and read their constants from locals.
                let (scaler, imputed_value) = (self.scaler, self.imputed_value);
                for (out, &value) in out.iter_mut().zip(values) {
                    *out = scaler.scale_from_minimum(value);
                }
                for out in out.iter_mut() {
                    *out = if out.is_nan() { imputed_value } else { *out };
                }
            },
        );
    }
}

/// A column of any type, encoded as indices into its sorted distinct values.
pub struct RankedColumn {
    /// Each row's rank, or [`Levels::MISSING`].
    pub codes: Vec<u32>,
    /// The number of rows with each rank.
    pub counts: Vec<usize>,
    /// The distinct values in ascending order, if the column is numeric.
    pub numbers: Option<Vec<f64>>,
}

impl RankedColumn {
    /// Ranks `values`.
    pub fn from_values(values: &Values) -> Self {
        let (codes, rank_count, numbers) = match values {
            Values::Categorical(levels) | Values::Ordinal(levels) => {
                (levels.codes.clone(), levels.names.len(), None)
            }
            Values::Numeric(values) => {
                let mut numbers: Vec<f64> =
                    values.iter().copied().filter(|x| !x.is_nan()).collect();
                numbers.sort_unstable_by(f64::total_cmp);
                numbers.dedup();
                let get_rank = |&value: &f64| match value.is_nan() {
                    true => Levels::MISSING,
                    false => numbers.partition_point(|&number| number < value) as u32,
                };
                (
                    values.iter().map(get_rank).collect(),
                    numbers.len(),
                    Some(numbers),
                )
            }
        };
        let mut counts = vec![0; rank_count];
        for &code in codes.iter().filter(|&&code| code != Levels::MISSING) {
            counts[code as usize] += 1;
        }
        Self {
            codes,
            counts,
            numbers,
        }
    }
}
