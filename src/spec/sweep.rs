//! Expands a value, a list or a range to the values of a sweep.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::MAX_CELLS;
use crate::method::normalise_integer;

/// Numbers from `from` to `to`, at intervals of `step` or as `count` values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    /// The first value.
    from: f64,
    /// The last value, if a step reaches it exactly.
    to: f64,
    /// The difference between consecutive values.
    step: Option<f64>,
    /// The number of values, both ends included.
    count: Option<usize>,
    /// Whether the `count` values are spaced geometrically instead of linearly.
    #[serde(default)]
    log: bool,
}

/// Returns the values of a sweep. If `takes_list`, only a list of lists is a sweep.
pub fn expand_sweep(toml_value: &toml::Value, takes_list: bool) -> Result<Vec<Value>, String> {
    let values = match toml_value {
        toml::Value::Array(list)
            if takes_list && !list.first().is_some_and(toml::Value::is_array) =>
        {
            vec![to_parameter_value(toml_value)?]
        }
        toml::Value::Array(list) => list
            .iter()
            .map(to_parameter_value)
            .collect::<Result<_, _>>()?,
        toml::Value::Table(_) => {
            let range = Range::deserialize(toml_value.clone());
            let range =
                range.map_err(|error| super::error::rewrite_serde_message(error.message()))?;
            range
                .expand()?
                .into_iter()
                .map(|n| to_parameter_value(&n.into()))
                .collect::<Result<_, _>>()?
        }
        _ => vec![to_parameter_value(toml_value)?],
    };
    if values.is_empty() {
        return Err("an empty list leaves nothing to run; give it a value".into());
    }
    Ok(values)
}

/// Converts one TOML value to a parameter value.
pub fn to_parameter_value(toml_value: &toml::Value) -> Result<Value, String> {
    let mut value = match toml_value {
        toml::Value::Float(number) if !number.is_finite() => {
            return Err(format!("{toml_value} is not a finite number"));
        }
        toml::Value::Datetime(date) => Value::String(date.to_string()),
        toml::Value::Array(list) => list
            .iter()
            .map(to_parameter_value)
            .collect::<Result<_, _>>()?,
        other => serde_json::to_value(other).map_err(|error| error.to_string())?,
    };
    normalise_integer(&mut value);
    Ok(value)
}

impl Range {
    fn expand(&self) -> Result<Vec<f64>, String> {
        if !(self.from.is_finite() && self.to.is_finite()) {
            return Err("a range needs finite ends".into());
        }
        match (self.step, self.count) {
            (Some(step), None) if !self.log => self.expand_by_step(step),
            (None, Some(count)) => self.expand_by_count(count),
            _ if self.log => {
                Err("a log range takes `from`, `to` and `count`, and no `step`".into())
            }
            _ => Err("a range takes `from`, `to` and one of `step` and `count`".into()),
        }
    }

    /// Steps in decimal arithmetic, so that 0.1 + 2 × 0.1 is exactly 0.3.
    fn expand_by_step(&self, step: f64) -> Result<Vec<f64>, String> {
        let steps = (self.to - self.from) / step;
        if step == 0.0 || !step.is_finite() || steps < 0.0 {
            return Err(format!(
                "a step of {step} does not lead from {} to {}",
                self.from, self.to
            ));
        }
        check_value_count(steps + 1.0)?;
        let compute_steps = || {
            let to_decimal = |number: f64| Decimal::from_str_exact(&number.to_string()).ok();
            let (from, to, step) = (
                to_decimal(self.from)?,
                to_decimal(self.to)?,
                to_decimal(step)?,
            );
            let last = to.checked_sub(from)?.checked_div(step)?.floor().to_u64()?;
            let value = |index| {
                (from + step * Decimal::from(index))
                    .to_string()
                    .parse()
                    .ok()
            };
            (0..=last).map(value).collect::<Option<Vec<f64>>>()
        };
        compute_steps()
            .ok_or_else(|| "these numbers have too many digits to step; use `count`".into())
    }

    fn expand_by_count(&self, count: usize) -> Result<Vec<f64>, String> {
        if count < 2 {
            return Err("a range needs a `count` of at least 2".into());
        }
        if self.log && (self.from <= 0.0 || self.to <= 0.0) {
            return Err("a log range needs both ends above 0".into());
        }
        check_value_count(count as f64)?;
        let value = |index: usize| {
            let (to_weight, from_weight) = (index as f64, (count - 1 - index) as f64);
            let interpolate = |from: f64, to: f64| {
                (from * from_weight + to * to_weight) / (to_weight + from_weight)
            };
            // Rounding gives 0.001 instead of 0.0010000000000000002 in `params`.
            match (index, self.log) {
                (0, _) => self.from,
                _ if index == count - 1 => self.to,
                (_, false) => {
                    crate::text::round_to_significant_digits(interpolate(self.from, self.to), 12)
                }
                (_, true) => {
                    let exponent = interpolate(libm::log(self.from), libm::log(self.to));
                    crate::text::round_to_significant_digits(libm::exp(exponent), 6)
                }
            }
        };
        Ok((0..count).map(value).collect())
    }
}

fn check_value_count(values: f64) -> Result<(), String> {
    if values > MAX_CELLS as f64 {
        return Err(format!(
            "this range has {values:.0} values, and a spec may have {MAX_CELLS} cells; make it coarser"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn expand_text(toml_value: &str) -> Result<Value, String> {
        expand_sweep(&toml_value.parse().unwrap(), false).map(Value::from)
    }

    #[test]
    fn ranges_give_the_numbers_a_user_would_type() {
        assert_eq!(
            expand_text("{from = 0.1, to = 0.4, step = 0.1}"),
            Ok(json!([0.1, 0.2, 0.3, 0.4]))
        );
        assert_eq!(
            expand_text("{from = 5, to = 2, step = -2}"),
            Ok(json!([5, 3]))
        );
        assert_eq!(
            expand_text("{from = 0, to = 0.3, count = 4}"),
            Ok(json!([0, 0.1, 0.2, 0.3]))
        );
        let decades = expand_text("{from = 1e-3, to = 10, count = 5, log = true}");
        assert_eq!(decades, Ok(json!([0.001, 0.01, 0.1, 1, 10])));
    }

    #[test]
    fn invalid_sweeps_are_rejected_before_expansion() {
        for (toml_value, cause) in [
            ("{from = 0, to = 1, step = 0}", "does not lead"),
            ("{from = 1, to = 0, step = 0.5}", "does not lead"),
            ("{from = 0, to = 1, step = 1e-15}", "make it coarser"),
            ("{from = 0, to = 1, count = 3, log = true}", "above 0"),
            ("{from = 0, to = 1, stpe = 1}", "did you mean `step`?"),
            ("[1, nan]", "finite"),
            ("[]", "empty"),
        ] {
            assert!(
                expand_text(toml_value).unwrap_err().contains(cause),
                "{toml_value}"
            );
        }
    }
}
