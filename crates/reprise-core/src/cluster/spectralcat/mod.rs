//! SpectralCAT: every attribute becomes categorical, and k-means runs on a diffusion map of the rows.
//!
//! It takes O(n²m) time and O(n²) memory.

mod discretise;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::get_attribute_table;
use super::k_means::k_means;
use super::prototypes::default_usize;
use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::linalg::{Eigenpairs, apply_negative_expm1, compute_largest_eigenpairs};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed, memory};
use crate::progress::Step;
use crate::table::{Levels, Table};

/// Distances within this tolerance differ only by summation order and are treated as tied.
const TIE_TOLERANCE: f64 = 1e-9;

/// The parameters of SpectralCAT.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpectralCat {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of k-means runs; the lowest-cost run is returned.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for SpectralCat {
    const INFO: Info = Info {
        name: "spectralcat",
        summary: "Turns numbers into categories, then runs k-means on a diffusion map",
        source: "David and Averbuch 2012",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for SpectralCat {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let table = get_attribute_table(input)?;
        require_distinct_rows(input, self.k)?;
        let diffusion_map = input.stages.get(format!("spectralcat {}", self.k), || {
            let Eigenpairs { values, vectors } =
                compute_largest_eigenpairs(&build_diffusion_matrix(table)?, self.k)?;
            Ok(Matrix::from_fn(table.rows(), self.k, |row, index| {
                values[index] * vectors[(row, index)]
            }))
        })?;
        Ok(Clustering::from_renumbered_labels(
            &k_means(&diffusion_map, self.k, self.starts, seed).labels,
        ))
    }
}

/// Builds the normalised affinity matrix W / √(g·gᵀ), where g holds the row sums of W.
fn build_diffusion_matrix(table: &Table) -> Result<Matrix, MethodError> {
    let (mut matrix, degree_roots) = compute_affinities(table)?;
    let rows = matrix.values_mut().par_chunks_mut(table.rows());
    rows.zip(&degree_roots).for_each(|(row, row_scale)| {
        row.iter_mut()
            .zip(&degree_roots)
            .for_each(|(value, column_scale)| *value /= row_scale * column_scale);
    });
    Ok(matrix)
}

/// Returns the affinity matrix and the square root of each row sum.
fn compute_affinities(table: &Table) -> Result<(Matrix, Vec<f64>), MethodError> {
    let row_count = table.rows();
    memory::require::<f64>(row_count, row_count, "the affinity matrix")?;
    let columns: Vec<_> = table
        .columns()
        .par_iter()
        .map(|column| discretise::discretise_column(&column.values))
        .collect();
    let mut matrix = Matrix::zeros(row_count, row_count);
    let step = Step::new("affinities", 2 * row_count);
    let scales: Vec<f64> = (matrix.values_mut().par_chunks_mut(row_count).enumerate())
        .map(|(row, distances)| {
            for (codes, count) in columns
                .iter()
                .filter(|(codes, count)| *count > 1 && codes[row] != Levels::MISSING)
            {
                let (own_code, mismatch) = (codes[row], 1.0 / *count as f64);
                for (distance, &code) in distances.iter_mut().zip(codes) {
                    *distance += if (code != own_code) & (code != Levels::MISSING) {
                        mismatch
                    } else {
                        0.0
                    };
                }
            }
            step.advance(1);
            estimate_local_density(distances).sqrt()
        })
        .collect();
    let degree_roots = (matrix.values_mut().par_chunks_mut(row_count).zip(&scales))
        .map(|(row, row_scale)| {
            for (value, column_scale) in row.iter_mut().zip(&scales) {
                *value /= row_scale * column_scale;
            }
            apply_negative_exp(row);
            step.advance(1);
            row.iter().sum::<f64>().sqrt()
        })
        .collect();
    Ok((matrix, degree_roots))
}

/// Computes Σ exp(−distance / variance) over the smallest third of a row's `distances`, including
/// its zero distance to itself.
fn estimate_local_density(distances: &[f64]) -> f64 {
    // The rank of the last value at or below the 33⅓ percentile, with plotting position (i − ½)/n.
    let rank = ((2 * distances.len() + 3) / 6).max(1) - 1;
    let radius = *distances
        .to_vec()
        .select_nth_unstable_by(rank, f64::total_cmp)
        .1;
    let mut neighbourhood: Vec<f64> = distances
        .iter()
        .copied()
        .filter(|&distance| distance <= radius + TIE_TOLERANCE)
        .collect();
    let count = neighbourhood.len() as f64;
    if radius == 0.0 {
        return count;
    }
    let mean = neighbourhood.iter().sum::<f64>() / count;
    let variance = neighbourhood
        .iter()
        .map(|distance| (distance - mean) * (distance - mean))
        .sum::<f64>()
        / (count - 1.0);
    neighbourhood
        .iter_mut()
        .for_each(|distance| *distance /= variance);
    apply_negative_exp(&mut neighbourhood);
    neighbourhood.iter().sum()
}

/// Replaces each x with exp(−x). The absolute error of 10⁻¹⁶ is negligible against the diagonal's
/// 1.
fn apply_negative_exp(values: &mut [f64]) {
    apply_negative_expm1(values);
    values.iter_mut().for_each(|value| *value += 1.0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Values;

    #[test]
    fn the_top_eigenpair_is_one_with_the_roots_of_the_degrees() {
        let table = Table::from_unnamed_columns([
            Values::Numeric((0..30).map(|row| f64::from(row * row % 23)).collect()),
            Values::Categorical(Levels::from_codes(
                &(0..30).map(|row| row % 4).collect::<Vec<_>>(),
            )),
        ]);
        let Eigenpairs { values, vectors } =
            compute_largest_eigenpairs(&build_diffusion_matrix(&table).unwrap(), 2).unwrap();
        assert!((values[0] - 1.0).abs() < 1e-12 && values[1] < 0.9);
        let degree_roots = compute_affinities(&table).unwrap().1;
        for (entry, degree_root) in vectors.column(0).zip(&degree_roots) {
            assert!((entry / degree_root - vectors[(0, 0)] / degree_roots[0]).abs() < 1e-12);
        }
    }

    #[test]
    fn density_uses_the_nearest_third_including_ties() {
        // The neighbourhood is 0, 1, 1, whose variance is a third.
        let expected = 1.0 + 2.0 * (-3.0_f64).exp();
        assert!((estimate_local_density(&[4.0, 1.0, 0.0, 2.0, 1.0, 3.0]) - expected).abs() < 1e-12);
        assert_eq!(estimate_local_density(&[0.0, 0.0, 0.0, 2.0, 1.0, 3.0]), 3.0);
    }
}
