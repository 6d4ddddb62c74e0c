//! Generates seeded synthetic data with known clusters.

use std::f64::consts::TAU;

use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Column, DataError, Dataset, Levels, Observations, Table, Values, limits};
use crate::method::{Random, Seed};

/// A kind of synthetic data, with its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Generator {
    /// Round Gaussian clusters on a grid.
    Blobs(Blobs),
    /// Interleaved spiral arms in the plane.
    Spirals(Spirals),
    /// Numeric, categorical and ordinal columns.
    Mixed(Mixed),
}

/// Round Gaussian clusters of unit deviation, centred on the nodes of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Blobs {
    /// The number of rows.
    pub rows: usize,
    /// The number of clusters, all of equal size.
    pub clusters: usize,
    /// The number of columns.
    pub dimensions: usize,
    /// The step of the grid, in standard deviations.
    pub separation: f64,
    /// The random seed of the sample.
    pub seed: u64,
}

/// Arms that wind out from the origin, one unit apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spirals {
    /// The number of rows.
    pub rows: usize,
    /// The number of arms.
    pub clusters: usize,
    /// The number of revolutions of each arm.
    pub turns: f64,
    /// The standard deviation of a point from its arm.
    pub noise: f64,
    /// The random seed of the sample.
    pub seed: u64,
}

/// A table in which each cluster has a typical value in every column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mixed {
    /// The number of rows.
    pub rows: usize,
    /// The number of clusters, all of equal size.
    pub clusters: usize,
    /// The number of numeric columns.
    pub numeric: usize,
    /// The number of categorical columns.
    pub categorical: usize,
    /// The number of ordinal columns.
    pub ordinal: usize,
    /// The number of values that a categorical or ordinal column can take.
    pub levels: u32,
    /// The step between clusters' means in a numeric column, in standard deviations.
    pub separation: f64,
    /// The fraction of categorical and ordinal cells that are drawn at random.
    pub noise: f64,
    /// The fraction of cells that are missing.
    pub missing: f64,
    /// The random seed of the sample.
    pub seed: u64,
}

impl Default for Blobs {
    fn default() -> Self {
        Self {
            rows: 300,
            clusters: 3,
            dimensions: 2,
            separation: 8.0,
            seed: 0,
        }
    }
}

impl Default for Spirals {
    fn default() -> Self {
        Self {
            rows: 600,
            clusters: 3,
            turns: 1.0,
            noise: 0.05,
            seed: 0,
        }
    }
}

impl Default for Mixed {
    fn default() -> Self {
        Self {
            rows: 300,
            clusters: 3,
            numeric: 3,
            categorical: 3,
            ordinal: 1,
            levels: 4,
            separation: 3.0,
            noise: 0.2,
            missing: 0.0,
            seed: 0,
        }
    }
}

impl Generator {
    /// Returns this generator with `offset` added to its `seed`.
    pub fn offset_seed(&self, offset: u32) -> Self {
        let mut generator = self.clone();
        let (Self::Blobs(Blobs { seed, .. })
        | Self::Spirals(Spirals { seed, .. })
        | Self::Mixed(Mixed { seed, .. })) = &mut generator;
        *seed = seed.wrapping_add(offset.into());
        generator
    }

    /// Generates the data set. Row `i` belongs to cluster `i` modulo the number of clusters.
    pub fn generate(&self) -> Result<Dataset, DataError> {
        let (rows, clusters, column_count) = match self {
            Self::Blobs(blobs) => (blobs.rows, blobs.clusters, blobs.dimensions),
            Self::Spirals(spirals) => (spirals.rows, spirals.clusters, 2),
            Self::Mixed(mixed) => {
                let column_count = mixed.numeric.saturating_add(mixed.categorical);
                (
                    mixed.rows,
                    mixed.clusters,
                    column_count.saturating_add(mixed.ordinal),
                )
            }
        };
        limits::check_shape(rows, column_count)
            .map_err(|error| DataError::with_key("generate", error))?;
        check_range("rows", rows as f64, 1.0, limits::MAX_ROWS as f64)?;
        check_range("clusters", clusters as f64, 1.0, rows as f64)?;
        check_range(
            "the number of columns",
            column_count as f64,
            1.0,
            limits::MAX_COLUMNS as f64,
        )?;
        let table = match self {
            Self::Blobs(blobs) => blobs.sample_table()?,
            Self::Spirals(spirals) => spirals.sample_table()?,
            Self::Mixed(mixed) => mixed.sample_table()?,
        };
        let classes: Vec<u32> = (0..rows).map(|row| (row % clusters) as u32).collect();
        Ok(Dataset {
            observations: Observations::Table(table),
            classes: Some(Levels::from_codes(&classes)),
            notes: Vec::new(),
        })
    }
}

/// The upper bound of scale settings, far below where their squares would overflow.
const MAX_SCALE: f64 = 1e6;

fn check_range(name: &str, value: f64, min: f64, max: f64) -> Result<(), DataError> {
    if (min..=max).contains(&value) {
        return Ok(());
    }
    let message = format!("{name} must be from {min} to {max}, not {value}");
    Err(DataError::with_key("generate", message))
}

/// Samples a standard normal value by the Box-Muller transform, bit-identical on every platform.
pub(super) fn sample_normal(random: &mut Random) -> f64 {
    let radius = (-2.0 * libm::log(1.0 - random.random::<f64>())).sqrt();
    radius * libm::cos(TAU * random.random::<f64>())
}

impl Blobs {
    fn sample_table(&self) -> Result<Table, DataError> {
        check_range("separation", self.separation, 0.0, MAX_SCALE)?;
        let mut grid_size = 1_usize;
        while grid_size.saturating_pow(self.dimensions as u32) < self.clusters {
            grid_size += 1;
        }
        Ok(Table::from_unnamed_columns((0..self.dimensions).map(
            |axis| {
                let mut random = Seed(self.seed).random(format!("blobs {axis}"));
                let stride = grid_size.saturating_pow(axis as u32);
                let sample_coordinate = |row: usize| {
                    let node = row % self.clusters / stride % grid_size;
                    node as f64 * self.separation + sample_normal(&mut random)
                };
                Values::Numeric((0..self.rows).map(sample_coordinate).collect())
            },
        )))
    }
}

impl Spirals {
    fn sample_table(&self) -> Result<Table, DataError> {
        check_range("turns", self.turns, 0.0, MAX_SCALE)?;
        check_range("noise", self.noise, 0.0, MAX_SCALE)?;
        let mut random = Seed(self.seed).random("spirals");
        let arm_count = self.clusters as f64;
        let rows_per_arm = self.rows.div_ceil(self.clusters) as f64;
        let sample_point = |row: usize| {
            // Equal angular steps, so that an arm is densest at its inner end.
            let turn = self.turns * (row / self.clusters) as f64 / rows_per_arm;
            let radius = arm_count * (0.25 + turn);
            let angle = TAU * (turn + (row % self.clusters) as f64 / arm_count);
            (
                radius * libm::cos(angle) + self.noise * sample_normal(&mut random),
                radius * libm::sin(angle) + self.noise * sample_normal(&mut random),
            )
        };
        let (x, y) = (0..self.rows).map(sample_point).unzip();
        Ok(Table::from_unnamed_columns([
            Values::Numeric(x),
            Values::Numeric(y),
        ]))
    }
}

impl Mixed {
    fn sample_table(&self) -> Result<Table, DataError> {
        check_range("levels", f64::from(self.levels), 2.0, MAX_SCALE)?;
        check_range("separation", self.separation, 0.0, MAX_SCALE)?;
        check_range("noise", self.noise, 0.0, 1.0)?;
        check_range("missing", self.missing, 0.0, 1.0)?;
        let mut columns = Vec::new();
        let mut add_columns =
            |prefix: &str, count: usize, sample_column: &dyn Fn(&mut Random) -> Values| {
                for number in 1..=count {
                    let name = format!("{prefix}{number}");
                    let values = sample_column(&mut Seed(self.seed).random(&name));
                    columns.push(Column { name, values });
                }
            };
        add_columns("number", self.numeric, &|random| {
            Values::Numeric(self.sample_numbers(random))
        });
        add_columns("category", self.categorical, &|random| {
            Values::Categorical(self.sample_levels(random))
        });
        add_columns("grade", self.ordinal, &|random| {
            Values::Ordinal(self.sample_levels(random))
        });
        Ok(Table::new(columns))
    }

    /// Returns a random permutation of the clusters, so that columns are not copies of each other.
    fn shuffle_clusters(&self, random: &mut Random) -> Vec<usize> {
        rand::seq::index::sample(random, self.clusters, self.clusters).into_vec()
    }

    fn sample_numbers(&self, random: &mut Random) -> Vec<f64> {
        let cluster_ranks = self.shuffle_clusters(random);
        let sample_cell = |row: usize| {
            let value =
                cluster_ranks[row % self.clusters] as f64 * self.separation + sample_normal(random);
            let is_missing = random.random::<f64>() < self.missing;
            if is_missing { f64::NAN } else { value }
        };
        (0..self.rows).map(sample_cell).collect()
    }

    fn sample_levels(&self, random: &mut Random) -> Levels {
        let cluster_ranks = self.shuffle_clusters(random);
        let sample_cell = |row: usize| {
            let typical_level =
                cluster_ranks[row % self.clusters] * self.levels as usize / self.clusters;
            let random_level = random.random_range(0..self.levels);
            let [is_noise, is_missing] =
                [self.noise, self.missing].map(|probability| random.random::<f64>() < probability);
            match (is_missing, is_noise) {
                (true, _) => Levels::MISSING,
                (false, true) => random_level,
                (false, false) => typical_level as u32,
            }
        };
        Levels::from_codes(&(0..self.rows).map(sample_cell).collect::<Vec<u32>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_table(settings: &str) -> Result<Table, DataError> {
        let generator: Generator = toml::from_str(settings).unwrap();
        match generator.generate()?.observations {
            Observations::Table(table) => Ok(table),
            _ => unreachable!(),
        }
    }

    fn get_numbers(table: &Table, column: usize) -> &[f64] {
        match &table.columns()[column].values {
            Values::Numeric(numbers) => numbers,
            _ => unreachable!(),
        }
    }

    #[test]
    fn blobs_have_unit_deviation_about_the_nodes_of_a_grid() {
        let table = generate_table("kind = 'blobs'\nrows = 4000\nclusters = 4").unwrap();
        for (axis, centres) in [[0.0, 8.0, 0.0, 8.0], [0.0, 0.0, 8.0, 8.0]]
            .iter()
            .enumerate()
        {
            let offsets = get_numbers(&table, axis).iter().zip(centres.iter().cycle());
            let variance = offsets.map(|(x, centre)| (x - centre).powi(2)).sum::<f64>() / 4000.0;
            assert!((variance - 1.0).abs() < 0.1, "{variance}");
        }
    }

    #[test]
    fn sample_depends_only_on_the_seed() {
        for kind in ["blobs", "spirals", "mixed"] {
            let generate =
                |seed| generate_table(&format!("kind = '{kind}'\nseed = {seed}")).unwrap();
            assert_eq!(generate(1), generate(1));
            assert_ne!(generate(1), generate(2));
        }
    }

    #[test]
    fn mixed_table_has_the_requested_fraction_of_missing_cells() {
        let table = generate_table("kind = 'mixed'\nrows = 2000\nmissing = 0.25").unwrap();
        assert_eq!(table.columns().len(), 7);
        for column in table.columns() {
            let missing_count = (0..2000)
                .filter(|&row| column.values.is_missing(row))
                .count();
            assert!((420..580).contains(&missing_count), "{missing_count}");
        }
    }

    #[test]
    fn error_names_the_invalid_setting() {
        for (settings, expected_name) in [
            ("kind = 'blobs'\nclusters = 0", "clusters"),
            ("kind = 'blobs'\nrows = 9000000000", "rows"),
            ("kind = 'spirals'\nnoise = nan", "noise"),
            ("kind = 'mixed'\nmissing = 2", "missing"),
        ] {
            let error = generate_table(settings).unwrap_err();
            assert!(error.to_string().contains(expected_name), "{error}");
            assert_eq!(error.key(), Some("generate"));
        }
    }
}
