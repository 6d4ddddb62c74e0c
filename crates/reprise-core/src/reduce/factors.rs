//! Factor analysis by maximum likelihood, with the iteration that scikit-learn uses
//! (Barber, Bayesian Reasoning and Machine Learning, algorithm 21.1).

use super::Linear;
use super::columns::{centre_columns, compute_column_means};
use crate::linalg::{compute_largest_eigenpairs, dot, product};
use crate::matrix::Matrix;
use crate::method::{MethodError, memory};

const MAX_ITERATIONS: usize = 1000;
/// The fit ends when the log-likelihood of all the points gains less than this.
const MIN_LIKELIHOOD_GAIN: f64 = 0.01;
/// Prevents division by 0 for a constant column, or one that the factors explain completely.
const MIN_NOISE_VARIANCE: f64 = 1e-12;

/// The model covariance = loadings·loadingsᵀ + diag(noise), with no rotation.
#[derive(Clone, Debug)]
pub struct Factors {
    /// A row for each column of the data, and a column for each factor.
    pub loadings: Matrix,
    /// Each column's variance beyond the factors.
    pub noise: Vec<f64>,
    /// Takes a point to the posterior mean of its factors.
    pub scores: Linear,
}

impl Factors {
    /// Fits `dims` factors to `points`, which are centred and not scaled.
    pub fn fit(points: &Matrix, dims: usize) -> Result<Self, MethodError> {
        let (rows, columns) = (points.rows() as f64, points.columns());
        memory::require::<f64>(columns, 2 * columns, "the covariance matrix")?;
        let means = compute_column_means(points);
        let centred = centre_columns(points, &means);
        let mut covariance = product(centred.view().transpose(), centred.view());
        covariance.values_mut().iter_mut().for_each(|x| *x /= rows);

        let mut best = Iterate::from_noise(&covariance, vec![1.0; columns], dims)?;
        for _ in 1..MAX_ITERATIONS {
            let explained = best.loadings.iter_rows().map(|row| dot(row, row));
            let noise = (explained.enumerate()).map(|(column, part)| {
                (covariance[(column, column)] - part).max(MIN_NOISE_VARIANCE)
            });
            let next = Iterate::from_noise(&covariance, noise.collect(), dims)?;
            let gain = (best.deviance - next.deviance) * rows / 2.0;
            best = next;
            if gain < MIN_LIKELIHOOD_GAIN {
                break;
            }
        }
        let axes = Matrix::from_fn(columns, best.variances.len(), |row, factor| {
            best.loadings[(row, factor)] / best.noise[row] / best.variances[factor].max(1.0)
        });
        Ok(Self {
            loadings: best.loadings,
            noise: best.noise,
            scores: Linear { means, axes },
        })
    }
}

/// The maximum-likelihood loadings for one estimate of the noise.
struct Iterate {
    noise: Vec<f64>,
    loadings: Matrix,
    /// The variance along each factor, in units of the noise.
    variances: Vec<f64>,
    /// −2 times the log-likelihood of a point, but for a constant.
    deviance: f64,
}

impl Iterate {
    fn from_noise(covariance: &Matrix, noise: Vec<f64>, dims: usize) -> Result<Self, MethodError> {
        let columns = noise.len();
        let roots: Vec<f64> = noise.iter().map(|noise| noise.sqrt()).collect();
        let scaled = Matrix::from_fn(columns, columns, |row, column| {
            covariance[(row, column)] / (roots[row] * roots[column])
        });
        let pairs = compute_largest_eigenpairs(&scaled, dims)?;
        let variances = pairs.values;
        let loadings = Matrix::from_fn(columns, variances.len(), |row, factor| {
            roots[row] * pairs.vectors[(row, factor)] * (variances[factor] - 1.0).max(0.0).sqrt()
        });
        let compute_column_term =
            |column: usize| scaled[(column, column)] + libm::log(noise[column]);
        let compute_factor_term =
            |variance: &f64| libm::log(variance.max(MIN_NOISE_VARIANCE)) - variance;
        let deviance = (0..columns)
            .map(compute_column_term)
            .chain(variances.iter().map(compute_factor_term))
            .sum();
        Ok(Self {
            noise,
            loadings,
            variances,
            deviance,
        })
    }
}
