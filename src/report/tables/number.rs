//! Formats a score as a table cell.

use crate::metrics::ValueKind;
use crate::report::formatting;
use crate::report::grid::Cell;
use crate::report::scores::Outcome;

/// The number of decimal places, unless a table sets `digits`.
pub const DEFAULT_DECIMAL_PLACES: usize = 3;

/// Formats a score with its deviation, or else its status.
pub fn format_score(outcome: Outcome, value_kind: ValueKind, digits: Option<usize>) -> Cell {
    let estimate = match outcome {
        Ok(estimate) => estimate,
        Err(error) => return Cell::numeric_text(formatting::format_status(error.status)),
    };
    let mean = estimate.mean;
    let is_count = value_kind == ValueKind::Count;
    let is_unbounded = value_kind == ValueKind::Unbounded;
    let deviation = estimate.deviation.filter(|&deviation| deviation > 0.0);
    let is_integer = mean.fract() == 0.0 && deviation.is_none() && (is_count || is_unbounded);
    let decimal_places = match digits {
        _ if is_integer => 0,
        _ if is_count => digits.unwrap_or(1).min(1),
        Some(digits) => digits,
        None if is_unbounded => count_places_for_three_digits(mean),
        None => DEFAULT_DECIMAL_PLACES,
    };
    Cell {
        deviation: deviation.map(|deviation| {
            Box::new((
                formatting::format_fixed(deviation, decimal_places),
                deviation,
            ))
        }),
        ..Cell::number(mean, formatting::format_fixed(mean, decimal_places))
    }
}

fn count_places_for_three_digits(value: f64) -> usize {
    (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize
}
