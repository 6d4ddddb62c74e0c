//! A table's columns on common scales, which are learnt from a sample and apply to every row.

use std::ops::Range;

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::gaussian::MAX_FULL_COVARIANCE_WIDTH;
use crate::matrix::Matrix;
use crate::table::{Column, Levels, Table, Values};

/// The fraction of values at each end of a column that is winsorised when its scale is estimated.
const TAIL_FRACTION: f64 = 0.02;

/// Scaled values are clamped to this, so that their squares stay finite.
const MAX_MAGNITUDE: f64 = 1e9;

/// The maximum number of levels in one column, and in all columns together.
const MAX_LEVELS: (usize, usize) = (256, 8192);

/// In a column with more levels than this, a level that occurs once is treated as missing.
const MAX_LEVELS_WITH_SINGLETONS: usize = 10;

/// The columns that vary within a sample: numbers first, then categories.
pub struct Attributes<'a> {
    pub numbers: Vec<Number<'a>>,
    pub categories: Vec<Category<'a>>,
}

/// A numeric or ordinal column with at least three values.
pub struct Number<'a> {
    pub name: &'a str,
    values: &'a Values,
    /// Brings the largest magnitude to 1, so that differences cannot overflow.
    magnitude: f64,
    median: f64,
    deviation: f64,
    /// Where [`Self::compressed`] turns from linear to logarithmic.
    knee: f64,
    compressed_mean: f64,
    compressed_deviation: f64,
    /// The rounding step of [`Self::standardised`]: the median distance to the nearest other value.
    pub step: f64,
    /// Whether more than half of the values are equal.
    pub is_mostly_constant: bool,
    /// The mean of the absolute standardised values, which does not depend on the units.
    mean_magnitude: f32,
    /// The same for [`Self::compressed`], as a variance; see [`compute_rounding_variance`].
    rounding_noise: f64,
}

/// A categorical column, or any column with two values.
pub struct Category<'a> {
    pub name: &'a str,
    values: &'a Values,
    /// The retained levels, ascending. Any other value counts as missing.
    levels: Vec<f64>,
    /// The number of sample rows with each level.
    counts: Vec<usize>,
}

/// Rows encoded for the mixture model.
pub struct Rows {
    /// The numbers, with NaN for a missing one.
    pub numbers: Matrix,
    /// For each number, the variance that its rounding leaves to any cluster.
    pub rounding_noises: Vec<f64>,
    /// The levels of each category; all are numbered in one sequence.
    pub categories: Vec<Range<usize>>,
    codes: Vec<u32>,
}

/// A cell as a number, with a level's code standing for it and NaN for a missing one.
#[inline]
pub fn get_cell(values: &Values, row: usize) -> f64 {
    match values {
        _ if values.is_missing(row) => f64::NAN,
        // Adding zero turns −0 into 0.
        Values::Numeric(numbers) => numbers[row] + 0.0,
        Values::Categorical(levels) | Values::Ordinal(levels) => levels.codes[row].into(),
    }
}

/// The mean of at least one value.
pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Returns the mean and the population standard deviation of `values`.
pub fn compute_mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let centre = mean(values.iter().copied());
    let variance = mean(values.iter().map(|x| (x - centre) * (x - centre)));
    (centre, variance.sqrt())
}

impl<'a> Attributes<'a> {
    pub fn new(table: &'a Table, sample: &[usize]) -> Self {
        let is_categorical = |values: &Values| matches!(values, Values::Categorical(_));
        let columns = table.columns();
        let categorical = columns.iter().filter(|c| is_categorical(&c.values)).count();
        let max_levels =
            (MAX_LEVELS.1 / categorical.max(1)).clamp(MAX_LEVELS_WITH_SINGLETONS, MAX_LEVELS.0);
        let (numbers, categories): (Vec<_>, Vec<_>) = columns
            .par_iter()
            .map(|column| {
                let values = &column.values;
                let cells = sample.iter().map(|&row| get_cell(values, row));
                let mut sorted: Vec<f64> = cells.filter(|x| !x.is_nan()).collect();
                sorted.sort_unstable_by(f64::total_cmp);
                if is_categorical(values) || sorted.chunk_by(|a, b| a == b).count() < 3 {
                    (None, Category::new(column, &sorted, max_levels))
                } else {
                    (Number::new(column, sorted), None)
                }
            })
            .unzip();
        let mut numbers: Vec<Number> = numbers.into_iter().flatten().collect();
        numbers.sort_by(|a, b| a.mean_magnitude.total_cmp(&b.mean_magnitude));
        Self {
            numbers,
            categories: categories.into_iter().flatten().collect(),
        }
    }

    pub fn count(&self) -> usize {
        self.numbers.len() + self.categories.len()
    }

    /// Returns the mean cost of inverting the covariance of a row's missing numbers.
    pub fn estimate_missing_value_operations(&self, rows: &[usize]) -> usize {
        if self.numbers.len() > MAX_FULL_COVARIANCE_WIDTH {
            return 0;
        }
        let count_missing = |&row: &usize| {
            self.numbers
                .iter()
                .filter(|it| it.values.is_missing(row))
                .count()
        };
        rows.iter()
            .map(|row| count_missing(row).pow(3))
            .sum::<usize>()
            / rows.len()
    }

    /// Sorts `rows` by their distance from the centre. Unlike an order by value, this does not
    /// depend on which of two equivalent columns the table has.
    pub fn sort_rows(&self, rows: &mut [usize]) {
        rows.sort_by_cached_key(|&row| {
            let values = self.numbers.iter().map(|number| number.standardised(row));
            let squares = values.filter(|x| !x.is_nan()).map(|x| x * x);
            let frequencies = self
                .categories
                .iter()
                .filter_map(|it| Some(it.counts[it.level(row)?]));
            (
                (squares.sum::<f64>() as f32).to_bits(),
                frequencies.map(|count| count * count).sum::<usize>(),
            )
        });
    }

    /// Encodes `rows`, with compressed tails.
    pub fn rows(&self, rows: &[usize]) -> Rows {
        let mut categories: Vec<Range<usize>> = Vec::new();
        for category in &self.categories {
            let start = categories.last().map_or(0, |last| last.end);
            categories.push(start..start + category.levels.len());
        }
        let mut codes = Vec::with_capacity(rows.len() * categories.len());
        for &row in rows {
            codes.extend(
                self.categories
                    .iter()
                    .zip(&categories)
                    .map(|(category, levels)| {
                        let level = category.level(row);
                        level.map_or(Levels::MISSING, |level| (levels.start + level) as u32)
                    }),
            );
        }
        let compressed = |row: usize, index: usize| self.numbers[index].compressed(rows[row]);
        Rows {
            numbers: Matrix::from_fn(rows.len(), self.numbers.len(), compressed),
            rounding_noises: self
                .numbers
                .iter()
                .map(|number| number.rounding_noise)
                .collect(),
            categories,
            codes,
        }
    }
}

impl<'a> Number<'a> {
    fn new(Column { name, values }: &'a Column, mut sorted: Vec<f64>) -> Option<Self> {
        let count = sorted.len();
        let magnitude = sorted[0].abs().max(sorted[count - 1].abs());
        let median = (sorted[(count - 1) / 2] / magnitude + sorted[count / 2] / magnitude) / 2.0;
        sorted.iter_mut().for_each(|x| *x = *x / magnitude - median);

        let tail = (TAIL_FRACTION * count as f64) as usize;
        let tail = if sorted[tail] < sorted[count - 1 - tail] {
            tail
        } else {
            0
        };
        let (low, high) = (sorted[tail], sorted[count - 1 - tail]);
        let width = high - low;
        let body: Vec<f64> = sorted.iter().map(|x| x.clamp(low, high) / width).collect();
        let runs: Vec<&[f64]> = sorted.chunk_by(|a, b| a == b).collect();
        let mut gaps = Vec::with_capacity(count);
        for (index, run) in runs.iter().enumerate() {
            gaps.extend(std::iter::repeat_n(
                find_nearest_gap(&runs, index)?,
                run.len(),
            ));
        }
        let deviation = compute_mean_and_deviation(&body).1 * width;
        let knee = 2.0 * mean(body.iter().map(|x| x.abs())) * width;
        let compressed: Vec<f64> = sorted.iter().map(|x| compress_tails(x / knee)).collect();
        let (compressed_mean, compressed_deviation) = compute_mean_and_deviation(&compressed);
        Some(Self {
            name,
            values,
            magnitude,
            median,
            deviation,
            knee,
            compressed_mean,
            compressed_deviation,
            step: *gaps.select_nth_unstable_by(count / 2, f64::total_cmp).1 / deviation,
            is_mostly_constant: runs.iter().any(|run| 2 * run.len() > count),
            mean_magnitude: (knee / 2.0 / deviation) as f32,
            rounding_noise: compute_rounding_variance(&compressed)
                / (compressed_deviation * compressed_deviation),
        })
    }

    /// The difference of values that [`Self::standardised`] maps to 1.
    pub fn compute_unit(&self) -> f64 {
        self.deviation * self.magnitude
    }

    fn centred(&self, row: usize) -> f64 {
        get_cell(self.values, row) / self.magnitude - self.median
    }

    /// The value in standard deviations, which keeps shapes as they are.
    pub fn standardised(&self, row: usize) -> f64 {
        (self.centred(row) / self.deviation).clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    }

    /// The value after an asinh transform of its tails, standardised.
    pub fn compressed(&self, row: usize) -> f64 {
        (compress_tails(self.centred(row) / self.knee) - self.compressed_mean)
            / self.compressed_deviation
    }
}

fn compress_tails(value: f64) -> f64 {
    libm::asinh(value.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE))
}

/// Returns the distance from the run of equal values at `index` to the nearest other run.
fn find_nearest_gap(runs: &[&[f64]], index: usize) -> Option<f64> {
    let adjacent = runs[index.saturating_sub(1)..runs.len().min(index + 2)].windows(2);
    adjacent
        .map(|pair| pair[1][0] - pair[0][0])
        .reduce(f64::min)
}

/// The least variance at which a Gaussian gives no repeated value a probability above 1, on average.
/// Without it, a cluster for each value of a count would seem very likely.
fn compute_rounding_variance(sorted: &[f64]) -> f64 {
    let runs: Vec<&[f64]> = sorted.chunk_by(|a, b| a == b).collect();
    let squared_gaps = |index: usize| {
        let gap = find_nearest_gap(&runs, index);
        gap.map_or(0.0, |gap| gap * gap * runs[index].len() as f64)
    };
    let repeated = (0..runs.len()).filter(|&index| runs[index].len() > 1);
    repeated.map(squared_gaps).sum::<f64>() / (std::f64::consts::TAU * sorted.len() as f64)
}

impl<'a> Category<'a> {
    fn new(Column { name, values }: &'a Column, sorted: &[f64], max_levels: usize) -> Option<Self> {
        let runs: Vec<&[f64]> = sorted.chunk_by(|a, b| a == b).collect();
        let mut counts: Vec<usize> = runs.iter().map(|run| run.len()).collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        // Equally rare levels are treated alike, so that their names do not matter.
        let single = usize::from(runs.len() > MAX_LEVELS_WITH_SINGLETONS);
        let rare = counts.get(max_levels).copied().unwrap_or(single);
        let common = runs.iter().filter(|run| run.len() > rare);
        let (levels, counts): (Vec<f64>, _) = common.map(|run| (run[0], run.len())).unzip();
        (levels.len() > 1).then_some(Self {
            name,
            values,
            levels,
            counts,
        })
    }

    fn level(&self, row: usize) -> Option<usize> {
        let value = get_cell(self.values, row);
        self.levels
            .binary_search_by(|level| level.total_cmp(&value))
            .ok()
    }
}

impl Rows {
    /// Rows that have numbers only.
    pub fn from_numbers(numbers: Matrix) -> Self {
        Self {
            rounding_noises: vec![0.0; numbers.columns()],
            numbers,
            categories: Vec::new(),
            codes: Vec::new(),
        }
    }

    /// Returns the numbers alone, each column transformed by rank to a standard normal
    /// distribution. Equal values share their mean rank.
    pub fn to_normal_scores(&self) -> Self {
        let (mut numbers, normal) = (self.numbers.clone(), Normal::standard());
        let mut rounding_noises = Vec::new();
        for index in 0..numbers.columns() {
            let cells = self.numbers.column(index).zip(0..);
            let mut cells: Vec<(f64, usize)> = cells.filter(|cell| !cell.0.is_nan()).collect();
            cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut scores = Vec::with_capacity(cells.len());
            for run in cells.chunk_by(|a, b| a.0 == b.0) {
                let rank = scores.len() as f64 + run.len() as f64 / 2.0;
                let score = normal.inverse_cdf(rank / cells.len() as f64);
                for &(_, row) in run {
                    numbers[(row, index)] = score;
                    scores.push(score);
                }
            }
            rounding_noises.push(compute_rounding_variance(&scores).max(0.0));
        }
        Self {
            rounding_noises,
            ..Self::from_numbers(numbers)
        }
    }

    pub fn count(&self) -> usize {
        self.numbers.rows()
    }

    /// The number of levels of all categories together.
    pub fn levels(&self) -> usize {
        self.categories.last().map_or(0, |last| last.end)
    }

    /// The level of `row` in each category, or [`Levels::MISSING`].
    #[inline]
    pub fn codes(&self, row: usize) -> &[u32] {
        &self.codes[row * self.categories.len()..][..self.categories.len()]
    }

    /// The levels that `row` has.
    #[inline]
    pub fn present_levels(&self, row: usize) -> impl Iterator<Item = usize> {
        let present = self
            .codes(row)
            .iter()
            .filter(|&&code| code != Levels::MISSING);
        present.map(|&code| code as usize)
    }

    /// Each level's share of the rows that have a value in its category.
    pub fn frequencies(&self) -> Vec<f64> {
        let mut frequencies = vec![0.0; self.levels()];
        for level in (0..self.count()).flat_map(|row| self.present_levels(row)) {
            frequencies[level] += 1.0;
        }
        for levels in &self.categories {
            let total = frequencies[levels.clone()].iter().sum::<f64>().max(1.0);
            frequencies[levels.clone()]
                .iter_mut()
                .for_each(|fraction| *fraction /= total);
        }
        frequencies
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_values_have_a_variance_at_which_their_density_is_one_over_the_step() {
        let variance = compute_rounding_variance(&[0.0, 0.0, 2.0, 2.0, 4.0, 4.0]);
        assert!(((std::f64::consts::TAU * variance).sqrt() - 2.0).abs() < 1e-12);
        assert_eq!(compute_rounding_variance(&[0.0, 2.0, 4.0]), 0.0);
    }
}
