//! Tests whether rows are nearer to their neighbours than those of a single cloud would be.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::features::Encoder;
use super::find_neighbours;
use crate::distance::PointSet;
use crate::linalg::dot;
use crate::matrix::Matrix;
use crate::method::{MethodError, Random};
use crate::reduce::{orthonormalise_columns, pca};

/// Neighbour distances must be below this fraction of those in both null models, plus
/// `SMALL_SAMPLE_ALLOWANCE` / n, because the null models of few rows resemble the data.
const MAX_DISTANCE_RATIO: f64 = 0.9;
const SMALL_SAMPLE_ALLOWANCE: f64 = 0.5;
/// The number of neighbours is one for this many rows, up to a maximum.
const ROWS_PER_NEIGHBOUR: usize = 20;
const MAX_NEIGHBOUR_COUNT: usize = 3;
/// With fewer rows, a null model is drawn repeatedly until the draws have this many in all. Random
/// signs then also bring rows closer together, so a Gaussian replaces that model.
const MIN_NULL_ROWS: usize = 300;
/// In fewer effective dimensions, even a uniform cloud differs from a Gaussian.
const MIN_DIMS_FOR_GAUSSIAN_NULL: f64 = 5.0;

/// Compares `rows` with two null models: independent columns, and an elliptical distribution with
/// the same covariance.
pub fn has_local_structure(
    encoder: &Encoder,
    rows: &[usize],
    random: &mut Random,
) -> Result<bool, MethodError> {
    let k = (rows.len() / ROWS_PER_NEIGHBOUR).clamp(1, MAX_NEIGHBOUR_COUNT);
    let compute_mean_log_distance = |scores: &PointSet| {
        let neighbours = find_neighbours(&encoder.convert_to_log_polar(scores).into(), k);
        let distances = (0..rows.len()).flat_map(|row| neighbours.distances(row));
        let logarithms = distances.map(|&distance| libm::log(distance.max(f32::EPSILON).into()));
        logarithms.sum::<f64>() / (rows.len() * k) as f64
    };
    let scores = encoder.project_rows(rows);
    let max_ratio = MAX_DISTANCE_RATIO + SMALL_SAMPLE_ALLOWANCE / rows.len() as f64;
    let threshold = compute_mean_log_distance(&scores) - libm::log(max_ratio);
    let draw_count = MIN_NULL_ROWS.div_ceil(rows.len());
    let mut is_rejected = |draw_sample: &dyn Fn(&mut Random) -> PointSet| {
        let draws = (0..draw_count).map(|_| compute_mean_log_distance(&draw_sample(random)));
        draws.sum::<f64>() / draw_count as f64 > threshold
    };
    if !is_rejected(&|random| encoder.project_shuffled_rows(rows, random)) {
        return Ok(false);
    }
    let components = pca(&scores.to_matrix(), scores.dims.min(rows.len() - 1))?;
    let compute_sum_of_squares = |index| components.column(index).map(|x| x * x).sum();
    let spectrum: Vec<f64> = (0..components.columns())
        .map(compute_sum_of_squares)
        .collect();
    let effective_dims = spectrum.iter().sum::<f64>().powi(2) / dot(&spectrum, &spectrum);
    Ok(
        match draw_count > 1 && effective_dims >= MIN_DIMS_FOR_GAUSSIAN_NULL {
            true => is_rejected(&|random| draw_gaussian(rows.len(), &spectrum, random)),
            false => is_rejected(&|random| randomise_signs(&components, random)),
        },
    )
}

/// Copies `components` with a random sign for each value. This preserves any elliptical
/// distribution, whatever its tails.
fn randomise_signs(components: &Matrix, random: &mut Random) -> PointSet {
    let flip_sign = |&score: &f64| if random.random() { score } else { -score } as f32;
    PointSet {
        values: components.values().iter().map(flip_sign).collect(),
        dims: components.columns(),
    }
}

/// Draws `row_count` Gaussian rows, conditioned on centred, orthogonal columns whose sums of squares
/// are `spectrum`.
fn draw_gaussian(row_count: usize, spectrum: &[f64], random: &mut Random) -> PointSet {
    // The constant column centres the others.
    let draw_value = |_, column| match column {
        0 => 1.0,
        _ => random.sample(StandardNormal),
    };
    let basis = orthonormalise_columns(&Matrix::from_fn(row_count, spectrum.len() + 1, draw_value));
    let entries = basis
        .iter_rows()
        .flat_map(|row| row[1..].iter().zip(spectrum));
    PointSet {
        values: entries.map(|(x, sum)| (x * sum.sqrt()) as f32).collect(),
        dims: spectrum.len(),
    }
}
