//! The statistics that a summary row can hold, and the labels that name them.

use rayon::prelude::*;

use crate::data::reader::sheet::Cells;
use crate::data::value::{parse_number, parse_numbers, split_words};

/// Integers match a smaller sum by chance too often for one match to be evidence.
pub const MIN_SIGNIFICANT_SUM: f64 = 100.0;

/// A summary statistic of one column.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Sum,
    Mean,
    Count,
    StandardDeviation,
    Variance,
    StandardError,
    CoefficientOfVariation,
    Mode,
    Quantile(f64),
    /// The difference between two quantiles.
    QuantileRange(f64, f64),
}

impl Statistic {
    /// Returns the statistics that a `label` such as `Std. Dev.` or `Total (n = 40)` may name.
    pub fn parse_label(label: &str) -> Vec<Self> {
        if let Some(index) = ["25%", "50%", "75%"].iter().position(|&name| name == label) {
            return vec![Self::Quantile(0.25 * (index + 1) as f64)];
        }
        let name = label.split('(').next().unwrap_or(label);
        // Normalised so that `StDev` and `S.D.` are one word each.
        let words = split_words(&name.to_lowercase().replace('.', ""));
        let statistics = words.iter().map(|word| Self::parse_word(word));
        statistics
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default()
            .concat()
    }

    /// Returns the statistics that a lower-case `word` may name, or `None` for an unknown word.
    pub fn parse_word(word: &str) -> Option<&'static [Self]> {
        Some(match word {
            "sum" | "summe" | "somme" | "suma" | "subtotal" | "subtotals" | "subtotaal"
            | "zwischensumme" | "gesamtsumme" | "ergebnis" | "gesamtergebnis" | "result" => {
                &[Self::Sum]
            }
            "total" | "totals" | "totale" | "totaal" | "gesamt" | "all" | "overall" => {
                &[Self::Sum, Self::Mean]
            }
            "mean" | "means" | "average" | "avg" | "mittelwert" | "moyenne" => &[Self::Mean],
            "n" | "count" => &[Self::Count],
            "sd" | "std" | "stdev" | "stddev" | "dev" | "deviation" => &[Self::StandardDeviation],
            "var" | "variance" => &[Self::Variance],
            "se" | "sem" | "error" => &[Self::StandardError],
            "cv" => &[Self::CoefficientOfVariation],
            "mode" => &[Self::Mode],
            "min" | "minimum" => &[Self::Quantile(0.0)],
            "median" => &[Self::Quantile(0.5)],
            "max" | "maximum" => &[Self::Quantile(1.0)],
            "range" => &[Self::QuantileRange(0.0, 1.0)],
            "iqr" => &[Self::QuantileRange(0.25, 0.75)],
            "grand" | "standard" | "st" => &[],
            _ => return None,
        })
    }

    /// Whether `stated` is this statistic of `numbers` within `tolerance`. NaN is skipped.
    pub fn matches_value(self, stated: f64, tolerance: f64, numbers: &[f64]) -> bool {
        let present = numbers.iter().copied().filter(|number| !number.is_nan());
        let is_close = |number: f64| (number - stated).abs() <= tolerance;
        let (count, sum) = (present.clone().count() as f64, present.clone().sum::<f64>());
        let mean = sum / count;
        // The sample variance and the population variance.
        let compute_variances = || {
            let squares: f64 = present.clone().map(|number| (number - mean).powi(2)).sum();
            [squares / (count - 1.0), squares / count].into_iter()
        };
        let compute_deviations = || compute_variances().map(f64::sqrt);
        let select_quantile = |fraction| compute_quantile(present.clone().collect(), fraction);
        match self {
            _ if count < 2.0 => false,
            Self::Sum => matches_sum(stated, tolerance, sum, count),
            Self::Mean => is_close(mean),
            Self::Count => count == stated,
            Self::StandardDeviation => compute_deviations().any(is_close),
            Self::Variance => compute_variances().any(is_close),
            Self::StandardError => compute_deviations().any(|sd| is_close(sd / count.sqrt())),
            Self::CoefficientOfVariation => {
                compute_deviations().any(|sd| is_close(sd / mean) || is_close(100.0 * sd / mean))
            }
            Self::Mode => is_mode(stated, present.collect()),
            Self::Quantile(fraction) => is_close(select_quantile(fraction)),
            Self::QuantileRange(low, high) => {
                is_close(select_quantile(high) - select_quantile(low))
            }
        }
    }

    /// Whether a row holds this statistic, given each stated number and whether it matches. All
    /// must match, except that a row of totals often has a rate or a mean among its sums.
    pub fn is_confirmed_by(self, checks: &[(f64, bool)]) -> bool {
        let is_significant = |&(stated, matches): &(f64, bool)| {
            matches && self == Self::Sum && stated.abs() >= MIN_SIGNIFICANT_SUM
        };
        (!checks.is_empty() && checks.iter().all(|&(_, matches)| matches))
            || checks.iter().any(is_significant)
    }
}

/// Whether `stated` is the `sum` of `count` terms that may have been rounded after summation.
pub fn matches_sum(stated: f64, tolerance: f64, sum: f64, count: f64) -> bool {
    (sum - stated).abs() <= tolerance + (tolerance * count.sqrt()).min(0.01 * stated.abs())
}

/// Returns half a unit of the last digit of `cell`, whose value is `stated`.
pub fn compute_tolerance(cell: &str, stated: f64) -> f64 {
    let fraction = cell
        .rsplit_once(['.', ','])
        .map_or("", |(_, fraction)| fraction);
    let digits = fraction.bytes().take_while(u8::is_ascii_digit);
    let is_thousands_group = stated.fract() == 0.0 && digits.clone().any(|digit| digit != b'0');
    let exponent = cell.trim().rsplit_once(['e', 'E']);
    let precision = match exponent.and_then(|(_, power)| power.parse::<i16>().ok()) {
        Some(power) => digits.count() as i32 - i32::from(power),
        None if is_thousands_group => 0,
        None => digits.count() as i32,
    };
    0.1_f64.powi(precision) / 2.0 + 1e-9 * stated.abs()
}

/// A column's cells and their numbers, with NaN for a cell that is not a number.
pub type ParsedColumn<'a> = (&'a Cells, Vec<f64>);

/// Parses the first few of `columns` that have a number in one of `rows`.
pub fn parse_columns<'a>(
    columns: impl Iterator<Item = &'a Cells>,
    rows: &[usize],
) -> Vec<ParsedColumn<'a>> {
    const MAX_COLUMNS: usize = 8;
    let has_number = |cells: &&Cells| {
        rows.iter()
            .any(|&row| parse_number(cells.get(row)).is_some())
    };
    let columns: Vec<&Cells> = columns.filter(has_number).take(MAX_COLUMNS).collect();
    let parse_column = |cells: &'a Cells| (cells, parse_numbers(cells.iter()));
    columns.into_par_iter().map(parse_column).collect()
}

/// Whether all numbers in `row` are single digits, which match a statistic by chance too often.
pub fn has_only_single_digits(columns: &[ParsedColumn], row: usize) -> bool {
    let mut stated = columns.iter().map(|(_, numbers)| numbers[row]);
    stated.all(|number| number.is_nan() || (number.fract() == 0.0 && number.abs() < 10.0))
}

/// Interpolates linearly between ranks, as spreadsheets, pandas and R do.
fn compute_quantile(mut numbers: Vec<f64>, fraction: f64) -> f64 {
    let position = fraction * (numbers.len() - 1) as f64;
    let mut select_rank = |rank: f64| {
        *numbers
            .select_nth_unstable_by(rank as usize, f64::total_cmp)
            .1
    };
    let (low, high) = (select_rank(position.floor()), select_rank(position.ceil()));
    low + position.fract() * (high - low)
}

fn is_mode(stated: f64, mut numbers: Vec<f64>) -> bool {
    let frequency = numbers.iter().filter(|&&number| number == stated).count();
    numbers.sort_unstable_by(f64::total_cmp);
    frequency > 1 && numbers.chunk_by(f64::eq).all(|run| run.len() <= frequency)
}
