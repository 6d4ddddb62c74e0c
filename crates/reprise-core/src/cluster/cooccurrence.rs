//! Ahmad and Dey's (2007) distances between categories, learned from co-occurrence.
//!
//! The distance between two levels of an attribute measures how much the conditional distributions
//! of the other attributes differ. Learning takes O(nm²) time.

use std::ops::Range;

use rayon::prelude::*;

use super::encode::Encoded;
use crate::distance::Distance;
use crate::matrix::Matrix;

/// The default number of equal-width intervals into which a numeric attribute is discretised.
pub const DEFAULT_INTERVALS: usize = 4;

/// A table with the distances learned from it.
///
/// As a [`Distance`] it is √(Σ (w·(x − y))² + Σ δ(x, y)²), with w a numeric attribute's
/// significance (the mean δ between its non-empty intervals) and δ the distance between two levels.
#[derive(Clone, Debug)]
pub struct Cooccurrence {
    /// The [pooled](Encoded::pool_rare_levels) table, with each numeric attribute scaled to [0, 1]
    /// and multiplied by its significance.
    pub weighted: Encoded,
    /// For each categorical attribute, the matrix of δ between its levels.
    pub deltas: Vec<Matrix>,
}

impl Cooccurrence {
    /// Learns the distances from `data`, discretising each numeric attribute into `intervals` bins.
    pub fn new(data: &Encoded, intervals: usize) -> Self {
        let data = data.scale_to_unit_range().pool_rare_levels();
        let numeric_count = data.numbers.columns();
        let mut attributes = data.attributes.clone();
        let first_interval = |attribute: usize| data.level_count() + attribute * intervals;
        attributes.extend(
            (0..numeric_count).map(|index| first_interval(index)..first_interval(index + 1)),
        );
        let mut codes = Vec::with_capacity(data.rows() * attributes.len());
        for (row, numbers) in data.numbers.iter_rows().enumerate() {
            codes.extend(data.codes(row));
            codes.extend(numbers.iter().enumerate().map(|(index, number)| {
                let interval = ((number * intervals as f64) as usize).min(intervals - 1);
                (first_interval(index) + interval) as u32
            }));
        }
        let learn_distances = |attribute| compute_level_distances(&codes, &attributes, attribute);
        let mut deltas: Vec<Matrix> = (0..attributes.len())
            .into_par_iter()
            .map(learn_distances)
            .collect();
        let compute_pair_mean = |deltas: Matrix| {
            deltas.values().iter().sum::<f64>() / (deltas.rows() * (deltas.rows() - 1)) as f64
        };
        let significances: Vec<f64> = deltas
            .drain(data.attributes.len()..)
            .map(compute_pair_mean)
            .collect();
        Self {
            weighted: data.map_numbers(|attribute, number| significances[attribute] * number),
            deltas,
        }
    }
}

/// Computes δ between the levels of `attribute` that occur: the mean, over the other attributes, of
/// the total variation distance between their conditional distributions.
fn compute_level_distances(codes: &[u32], attributes: &[Range<usize>], attribute: usize) -> Matrix {
    let own_levels = attributes[attribute].clone();
    let level_count = attributes[attributes.len() - 1].end;
    let mut counts = Matrix::zeros(own_levels.len(), level_count);
    for row in codes.chunks_exact(attributes.len()) {
        let counts = counts.row_mut(row[attribute] as usize - own_levels.start);
        row.iter().for_each(|&level| counts[level as usize] += 1.0);
    }
    let conditionals: Vec<Vec<f64>> = (counts.iter_rows().zip(own_levels.clone()))
        .filter(|(counts, level)| counts[*level] > 0.0)
        .map(|(counts, level)| {
            let others = counts[..own_levels.start]
                .iter()
                .chain(&counts[own_levels.end..]);
            others.map(|count| count / counts[level]).collect()
        })
        .collect();
    let mut deltas = Matrix::zeros(conditionals.len(), conditionals.len());
    for a in 0..conditionals.len() {
        for b in 0..a {
            let variation: f64 = conditionals[a]
                .iter()
                .zip(&conditionals[b])
                .map(|(p, q)| (p - q).abs())
                .sum();
            deltas[(a, b)] = match attributes.len() - 1 {
                0 => 1.0,
                others => variation / (2 * others) as f64,
            };
            deltas[(b, a)] = deltas[(a, b)];
        }
    }
    deltas
}

impl Distance for Cooccurrence {
    fn rows(&self) -> usize {
        self.weighted.rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        let data = &self.weighted;
        let mut level_costs = Vec::with_capacity(data.level_count());
        for ((levels, deltas), &level) in data
            .attributes
            .iter()
            .zip(&self.deltas)
            .zip(data.codes(row))
        {
            level_costs.extend(
                deltas
                    .row(level as usize - levels.start)
                    .iter()
                    .map(|delta| delta * delta),
            );
        }
        let targets = super::prototypes::Targets {
            means: &data.numbers.select_rows(&[row]),
            level_costs: &Matrix::new(1, data.level_count(), level_costs),
        };
        for (out, other) in out.iter_mut().zip(others) {
            *out = targets.compute_distance(data, other, 0).sqrt() as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Scaling;
    use crate::table::{Levels, Table, Values};

    const COLUMNS: [[u32; 7]; 3] = [
        [1, 1, 2, 2, 1, 2, 2],
        [2, 2, 1, 1, 1, 2, 1],
        [2, 1, 2, 2, 1, 2, 2],
    ];

    fn learn_distances(columns: impl IntoIterator<Item = Values>) -> Cooccurrence {
        Cooccurrence::new(
            &Encoded::new(&Table::from_unnamed_columns(columns), Scaling::MinMax).unwrap(),
            DEFAULT_INTERVALS,
        )
    }

    fn create_categorical_column(codes: [u32; 7]) -> Values {
        Values::Categorical(Levels::from_codes(&codes))
    }

    #[test]
    fn matches_the_example_of_the_r_package_kmed() {
        let model = learn_distances(COLUMNS.map(create_categorical_column));
        assert!((model.deltas[2][(0, 1)] - 0.45).abs() < 1e-12);
        // The first two rows differ in the third attribute alone.
        assert_eq!(
            [
                model.between(0, 1),
                model.between(1, 0),
                model.between(2, 3)
            ],
            [0.45, 0.45, 0.0]
        );
    }

    #[test]
    fn significance_excludes_empty_intervals() {
        let numbers = Values::Numeric(COLUMNS[2].map(f64::from).to_vec());
        let model = learn_distances([
            create_categorical_column(COLUMNS[0]),
            create_categorical_column(COLUMNS[1]),
            numbers,
        ]);
        assert!((model.weighted.numbers[(0, 0)] - 0.45).abs() < 1e-12);
        assert_eq!(model.between(0, 1), 0.45);
    }

    #[test]
    fn a_single_attribute_uses_mismatch_distance() {
        assert_eq!(
            learn_distances([create_categorical_column(COLUMNS[0])]).deltas[0].values(),
            [0.0, 1.0, 1.0, 0.0]
        );
    }
}
