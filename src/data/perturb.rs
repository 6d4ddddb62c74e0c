//! Seeded samples and perturbations of a data set, for robustness and scaling curves.
//!
//! Each random stream depends on the replicate, the operation and the column, never on a setting's
//! value. A larger sample therefore contains every smaller one, a higher `missing_fraction` blanks
//! a superset of the cells, and `added_noise` scales the same normal draws.

use rand::RngExt;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::Deserialize;

use super::generate::sample_normal;
use super::{Column, DataError, Dataset, Levels, Observations, Table, Values, limits};
use crate::method::{Random, Seed};

/// The changes to a data set before any method receives it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Perturbation {
    /// The size of a uniform sample of the rows, without replacement.
    #[schemars(range(min = 1))]
    pub rows: Option<usize>,
    /// The size of a uniform sample of the columns.
    #[schemars(range(min = 1))]
    pub dimensions: Option<usize>,
    /// The number of uninformative columns to append, each a shuffled copy of an original column.
    #[schemars(range(max = 100_000))]
    pub noise_columns: Option<usize>,
    /// The standard deviation of Gaussian noise added to each numeric column, as a multiple of the
    /// column's own.
    #[schemars(range(min = 0, max = 1e6))]
    pub added_noise: Option<f64>,
    /// The probability that a cell is made missing.
    #[schemars(range(min = 0, max = 1))]
    pub missing_fraction: Option<f64>,
}

impl Perturbation {
    /// Returns the perturbed copy of `dataset` with the index `replicate`. The rows and columns of
    /// a distance matrix are sampled together.
    pub fn apply(
        &self,
        dataset: &Dataset,
        replicate: u32,
        is_distance_matrix: bool,
    ) -> Result<Dataset, DataError> {
        let seed = Seed(replicate.into());
        let rows = sample_indices("rows", self.rows, dataset.observations.row_count(), seed)?;
        let observations = match &dataset.observations {
            Observations::Table(table) if is_distance_matrix => {
                self.reject_column_keys("a distance matrix")?;
                Observations::Table(table.select_submatrix(&rows))
            }
            Observations::Table(table) => {
                Observations::Table(self.perturb_columns(table, &rows, seed)?)
            }
            Observations::Grey(images) => {
                self.reject_column_keys("images")?;
                Observations::Grey(images.select_images(&rows))
            }
            Observations::Photos(photos) => {
                self.reject_column_keys("images")?;
                Observations::Photos(rows.iter().map(|&row| photos[row].clone()).collect())
            }
        };
        Ok(Dataset {
            observations,
            classes: dataset.classes.as_ref().map(|it| it.select_rows(&rows)),
            notes: dataset.notes.clone(),
        })
    }

    fn reject_column_keys(&self, data_kind: &str) -> Result<(), DataError> {
        let keys = [
            ("dimensions", self.dimensions.is_some()),
            ("noise_columns", self.noise_columns.is_some()),
            ("added_noise", self.added_noise.is_some()),
            ("missing_fraction", self.missing_fraction.is_some()),
        ];
        super::request::refuse_keys(&keys, data_kind)
    }

    /// Perturbs whole columns and then selects `rows`, so that a cell is the same in every sample.
    fn perturb_columns(
        &self,
        table: &Table,
        rows: &[usize],
        seed: Seed,
    ) -> Result<Table, DataError> {
        let originals = table.columns();
        let is_numeric = |column: &Column| matches!(column.values, Values::Numeric(_));
        if self.added_noise.is_some() && !originals.iter().any(is_numeric) {
            let message =
                "`added_noise` needs a numeric column, and this table has none; remove it";
            return Err(DataError::with_key("added_noise", message));
        }
        let mut indices = sample_indices("dimensions", self.dimensions, originals.len(), seed)?;
        indices.extend((originals.len()..).take(self.noise_columns.unwrap_or(0)));
        limits::check_shape(rows.len(), indices.len())
            .map_err(|error| DataError::with_key("noise_columns", error))?;

        let build_column = |index: usize| {
            let create_random = |operation: &str| seed.random(format!("{operation} {index}"));
            let Column {
                mut name,
                mut values,
            } = originals[index % originals.len()].clone();
            if let Some(noise_index) = index.checked_sub(originals.len()) {
                name = format!("{name} (shuffled {})", noise_index + 1);
                values =
                    values.select_rows(&permute_indices(table.rows(), create_random("shuffle")));
            }
            if let (Values::Numeric(numbers), Some(level)) = (&mut values, self.added_noise) {
                add_noise(numbers, level, create_random("noise"))?;
            }
            if let Some(fraction) = self.missing_fraction {
                blank_cells(&mut values, fraction, create_random("missing"));
            }
            let values = values.select_rows(rows);
            Ok(Column { name, values })
        };
        let columns = indices.into_iter().map(build_column);
        Ok(Table::new(columns.collect::<Result<_, DataError>>()?))
    }
}

fn permute_indices(count: usize, mut random: Random) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    indices.shuffle(&mut random);
    indices
}

/// Returns `sample_size` of `count` indices in ascending order; all of them by default.
fn sample_indices(
    key: &'static str,
    sample_size: Option<usize>,
    count: usize,
    seed: Seed,
) -> Result<Vec<usize>, DataError> {
    let sample_size = sample_size.unwrap_or(count);
    if sample_size > count {
        let message = format!(
            "`{key}` is {sample_size}, and the data set has only {count} to sample from; lower it, or for generated data set it inside `generate`"
        );
        return Err(DataError::with_key(key, message));
    }
    let mut indices = permute_indices(count, seed.random(key));
    indices.truncate(sample_size);
    indices.sort_unstable();
    Ok(indices)
}

/// Adds normal draws whose deviation is `level` times the population deviation of `numbers`.
fn add_noise(numbers: &mut [f64], level: f64, mut random: Random) -> Result<(), DataError> {
    let observed = numbers.iter().filter(|number| !number.is_nan());
    let count = observed.clone().count().max(1) as f64;
    // The moments are computed in [-1, 1], where no square overflows or underflows.
    let unit = (observed.clone()).fold(f64::MIN_POSITIVE, |max, number| max.max(number.abs()));
    let scaled = observed.map(|number| number / unit);
    let mean = scaled.clone().sum::<f64>() / count;
    let variance = scaled.map(|x| (x - mean) * (x - mean)).sum::<f64>() / count;
    let deviation = level * variance.sqrt() * unit;
    for number in numbers {
        let noise = deviation * sample_normal(&mut random);
        if number.is_nan() {
            continue;
        }
        *number += noise;
        if !number.is_finite() {
            let message = format!("`added_noise = {level}` overflows a column; lower it");
            return Err(DataError::with_key("added_noise", message));
        }
    }
    Ok(())
}

/// Makes each cell missing with probability `fraction`.
fn blank_cells(values: &mut Values, fraction: f64, mut random: Random) {
    for row in (0..values.rows()).filter(|_| random.random::<f64>() < fraction) {
        match values {
            Values::Numeric(numbers) => numbers[row] = f64::NAN,
            Values::Categorical(levels) | Values::Ordinal(levels) => {
                levels.codes[row] = Levels::MISSING;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW_COUNT: usize = 2000;

    /// Perturbs a table whose cell is `row + 10000 × column`, and whose class is the row's parity.
    fn perturb_table(settings: &str, replicate: u32) -> (Vec<Vec<f64>>, Vec<u32>) {
        let build_column = |column: usize| {
            Values::Numeric(
                (0..ROW_COUNT)
                    .map(|row| (row + 10_000 * column) as f64)
                    .collect(),
            )
        };
        let classes: Vec<u32> = (0..ROW_COUNT as u32).map(|row| row % 2).collect();
        let dataset = Dataset {
            observations: Observations::Table(Table::from_unnamed_columns(
                (0..5).map(build_column),
            )),
            classes: Some(Levels::from_codes(&classes)),
            notes: Vec::new(),
        };
        let perturbation: Perturbation = toml::from_str(settings).unwrap();
        let result = perturbation.apply(&dataset, replicate, false).unwrap();
        let Observations::Table(table) = result.observations else {
            unreachable!()
        };
        let get_numbers = |column: &Column| match &column.values {
            Values::Numeric(numbers) => numbers.clone(),
            _ => unreachable!(),
        };
        (
            table.columns().iter().map(get_numbers).collect(),
            result.classes.unwrap().codes,
        )
    }

    #[test]
    fn samples_are_nested_and_retain_their_classes() {
        let (small, classes) = perturb_table("rows = 50\ndimensions = 2", 0);
        let (large, _) = perturb_table("rows = 200\ndimensions = 4", 0);
        assert_eq!(
            [small.len(), small[0].len(), large.len(), large[0].len()],
            [2, 50, 4, 200]
        );
        assert!(
            small
                .concat()
                .iter()
                .all(|cell| large.concat().contains(cell))
        );
        assert!(small[0].iter().map(|&cell| cell as u32 % 2).eq(classes));
        assert_ne!(small, perturb_table("rows = 50\ndimensions = 2", 1).0);
    }

    #[test]
    fn noise_levels_scale_the_same_draws() {
        let [none, low, high] = [0.0, 0.1, 0.3].map(|level| {
            perturb_table(&format!("added_noise = {level:?}"), 0)
                .0
                .concat()
        });
        assert_eq!(none, perturb_table("", 0).0.concat());
        let mut squared_sum = 0.0;
        for ((none, low), high) in none.iter().zip(&low).zip(&high) {
            assert!((3.0 * (low - none) - (high - none)).abs() < 1e-8);
            squared_sum += (low - none).powi(2);
        }
        let expected = 0.1 * ROW_COUNT as f64 / 12_f64.sqrt();
        assert!(((squared_sum / none.len() as f64).sqrt() / expected - 1.0).abs() < 0.03);
        let (sample, _) = perturb_table("added_noise = 0.1\nrows = 20\ndimensions = 1", 0);
        assert!(sample[0].iter().all(|cell| low.contains(cell)));
    }

    #[test]
    fn missing_cells_are_nested() {
        let [few, many] = [0.1, 0.4].map(|fraction| {
            perturb_table(&format!("missing_fraction = {fraction}"), 0)
                .0
                .concat()
        });
        assert!(
            few.iter()
                .zip(&many)
                .all(|(few, many)| !few.is_nan() || many.is_nan())
        );
        assert!((3800..4200).contains(&many.iter().filter(|cell| cell.is_nan()).count()));
    }

    #[test]
    fn a_noise_column_is_a_permutation_of_an_original() {
        let (mut columns, _) = perturb_table("noise_columns = 2", 0);
        assert_eq!(columns.len(), 7);
        assert_ne!(columns[6], columns[1]);
        columns[6].sort_by(f64::total_cmp);
        assert_eq!(columns[6], columns[1]);
    }
}
