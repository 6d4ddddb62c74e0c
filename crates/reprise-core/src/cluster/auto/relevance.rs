//! Feature relevance: a column is informative if it depends on others or is multimodal.
//!
//! A column that does neither is noise, since clusters tie together the columns they differ in.

use rayon::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::attributes::{Attributes, Number, Rows, mean};
use super::modes::is_multimodal;
use crate::table::Levels;

/// The family-wise error rate of the independence tests.
const SIGNIFICANCE_LEVEL: f64 = 0.01;

/// The maximum number of cells tested; in a wider table each column is tested against a subset of
/// the others.
const MAX_TESTED_CELLS: usize = 500_000_000;

/// The minimum weight is this divided by the sample size.
const WEIGHT_FLOOR_ROWS: f64 = 10.0;

/// The relevance of each attribute, numeric ones first.
pub struct Relevance {
    /// How much its squared differences count.
    pub weights: Vec<f64>,
    /// Whether it is significantly more than noise.
    pub informative: Vec<bool>,
    /// Whether any number has more than one mode.
    pub is_multimodal: bool,
}

/// A column cut into a few bins. Missing cells are in an extra, last bin.
struct Binned {
    codes: Vec<u16>,
    bins: usize,
}

/// A G-test of independence.
#[derive(Clone, Copy, Default)]
struct Test {
    statistic: f64,
    degrees_of_freedom: f64,
    rows: f64,
}

impl Relevance {
    /// Judges the attributes by the rows of `sample`, which are also given encoded.
    pub fn new(attributes: &Attributes, sample: &[usize], rows: &Rows) -> Self {
        let numbers = (0..attributes.numbers.len()).into_par_iter();
        let mut columns: Vec<Binned> = numbers
            .map(|index| Binned::from_ranks(&rows.numbers.column(index).collect::<Vec<_>>()))
            .collect();
        columns.extend((0..rows.categories.len()).map(|index| Binned::from_levels(rows, index)));

        let count = columns.len();
        let partners = (MAX_TESTED_CELLS / (count * sample.len()))
            .max(32)
            .min(count - 1);
        let n_ln_n: Vec<f64> = (0..=sample.len())
            .map(|n| n as f64 * libm::log(n.max(1) as f64))
            .collect();
        let evaluate_column = |index: usize| {
            let others =
                (0..partners).map(|step| (index + 1 + step * (count - 1) / partners) % count);
            let tests: Vec<Test> = others
                .map(|other| Test::new(&columns[index], &columns[other], &n_ln_n))
                .collect();
            let information: f64 = tests.iter().map(Test::information).sum();
            (
                information.sqrt(),
                is_dependent(&tests, SIGNIFICANCE_LEVEL / count as f64),
            )
        };
        let (mut weights, mut informative): (Vec<f64>, Vec<bool>) =
            (0..count).into_par_iter().map(evaluate_column).unzip();

        // A column with modes of its own is worth as much as the best of the others.
        let best = weights.iter().copied().fold(f64::EPSILON, f64::max);
        let has_modes = |number: &Number| {
            let values = sample.iter().map(|&row| number.standardised(row));
            is_multimodal(values, number.step, attributes.numbers.len())
        };
        let multimodal: Vec<bool> = attributes.numbers.par_iter().map(has_modes).collect();
        for index in (0..multimodal.len()).filter(|&index| multimodal[index]) {
            if !informative[index] {
                (weights[index], informative[index]) = (best, true);
            }
        }
        let mean_weight = mean(weights.iter().copied()).max(f64::EPSILON);
        let min_size = WEIGHT_FLOOR_ROWS / sample.len() as f64;
        for weight in &mut weights {
            *weight = (*weight / mean_weight).max(min_size);
        }
        Self {
            weights,
            informative,
            is_multimodal: multimodal.contains(&true),
        }
    }
}

/// Whether the strongest of a column's tests, or all together, reject independence.
fn is_dependent(tests: &[Test], level: f64) -> bool {
    let together = Test {
        statistic: tests.iter().map(|test| test.statistic).sum(),
        degrees_of_freedom: tests.iter().map(|test| test.degrees_of_freedom).sum(),
        rows: 0.0,
    };
    let each = level / tests.len() as f64;
    together.rejects(level) || tests.iter().any(|test| test.rejects(each))
}

impl Binned {
    /// Up to six bins of about equal counts, with equal values in one bin.
    fn from_ranks(values: &[f64]) -> Self {
        let mut order: Vec<usize> = (0..values.len())
            .filter(|&row| !values[row].is_nan())
            .collect();
        order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
        let bins = (order.len() / 6).isqrt().clamp(2, 6);
        let mut codes = vec![bins as u16; values.len()];
        let mut below = 0;
        for run in order.chunk_by(|&a, &b| values[a] == values[b]) {
            let bin = (2 * below + run.len()) * bins / (2 * order.len());
            run.iter().for_each(|&row| codes[row] = bin as u16);
            below += run.len();
        }
        Self { codes, bins }
    }

    fn from_levels(rows: &Rows, category: usize) -> Self {
        let levels = &rows.categories[category];
        let code = |row| match rows.codes(row)[category] {
            Levels::MISSING => levels.len() as u16,
            level => (level as usize - levels.start) as u16,
        };
        Self {
            codes: (0..rows.count()).map(code).collect(),
            bins: levels.len(),
        }
    }
}

impl Test {
    /// Tests the rows that have both values, with Williams's correction for thin tables.
    fn new(first: &Binned, second: &Binned, n_ln_n: &[f64]) -> Self {
        let width = second.bins + 1;
        let mut counts = vec![0_usize; (first.bins + 1) * width];
        for (&a, &b) in first.codes.iter().zip(&second.codes) {
            counts[usize::from(a) * width + usize::from(b)] += 1;
        }
        let (mut across, mut down) = (vec![0; first.bins], vec![0; second.bins]);
        let mut half = 0.0;
        for (matrix_row, across) in counts.chunks(width).zip(&mut across) {
            for (&count, down) in matrix_row.iter().zip(&mut down) {
                half += n_ln_n[count];
                *across += count;
                *down += count;
            }
        }
        let total: usize = across.iter().sum();
        let rows = total as f64;
        let (mut degrees_of_freedom, mut correction) = (1.0, 1.0);
        for mut margin in [across, down] {
            margin.retain(|&count| count > 0);
            if margin.len() < 2 {
                return Self::default();
            }
            half -= margin.iter().map(|&count| n_ln_n[count]).sum::<f64>();
            degrees_of_freedom *= (margin.len() - 1) as f64;
            correction *= margin.iter().map(|&count| rows / count as f64).sum::<f64>() - 1.0;
        }
        Self {
            statistic: 2.0 * (half + n_ln_n[total])
                / (1.0 + correction / (6.0 * rows * degrees_of_freedom)),
            degrees_of_freedom,
            rows,
        }
    }

    /// Twice the mutual information, less what chance gives and one deviation of that.
    fn information(&self) -> f64 {
        (self.statistic - self.degrees_of_freedom - (2.0 * self.degrees_of_freedom).sqrt()).max(0.0)
            / self.rows.max(1.0)
    }

    fn rejects(&self, level: f64) -> bool {
        self.statistic > 2.0 * (2.0 * self.degrees_of_freedom).sqrt() + self.degrees_of_freedom
            && ChiSquared::new(self.degrees_of_freedom)
                .is_ok_and(|null_value| null_value.sf(self.statistic) < level)
    }
}
