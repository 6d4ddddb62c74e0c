//! One component of a mixture, and the weighted sums that it is estimated from.

use std::f64::consts::TAU;

use faer::linalg::triangular_inverse::invert_lower_triangular;

use super::{Lanes, Tile};
use crate::cluster::encode::Encoded;
use crate::cluster::model;
use crate::cluster::prototypes::LANES;
use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;

/// Added to each variance so that a degenerate cluster has a finite density.
const RIDGE: f64 = 1e-6;
/// The lower bound on any level's probability.
const MIN_LEVEL_PROBABILITY: f64 = 1e-10;

/// Membership-weighted sums over the rows.
#[derive(Clone)]
pub(super) struct Moments {
    /// The point that offsets are measured from. It is near the mean, which avoids cancellation.
    origin: Vec<f64>,
    weight: f64,
    offset_sums: Vec<f64>,
    /// The lower triangle of the sum of the offsets' outer products.
    product_sums: Matrix,
    level_weights: Vec<f64>,
}

impl Moments {
    /// Creates the sums of no rows.
    pub fn new(origin: Vec<f64>, level_count: usize) -> Self {
        Self {
            weight: 0.0,
            offset_sums: vec![0.0; origin.len()],
            product_sums: Matrix::zeros(origin.len(), origin.len()),
            level_weights: vec![0.0; level_count],
            origin,
        }
    }

    /// Adds the rows of `tile` with `weights`. `offsets` is a buffer with one entry per column.
    #[inline(always)]
    pub fn add_tile(
        &mut self,
        data: &Encoded,
        tile: &Tile,
        weights: &Lanes,
        offsets: &mut [Lanes],
    ) {
        let weight = dot(weights, &[1.0; LANES]);
        if weight == 0.0 {
            return;
        }
        self.weight += weight;
        compute_offsets(tile, &self.origin, offsets);
        for column in 0..offsets.len() {
            self.offset_sums[column] += dot(weights, &offsets[column]);
            let mut weighted_offsets = offsets[column];
            for lane in 0..LANES {
                weighted_offsets[lane] *= weights[lane];
            }
            let sums = self.product_sums.row_mut(column);
            for other in 0..column + 1 {
                sums[other] += dot(&weighted_offsets, &offsets[other]);
            }
        }
        if !self.level_weights.is_empty() {
            for (&row, weight) in tile.rows.iter().zip(weights) {
                for &level in data.codes(row) {
                    self.level_weights[level as usize] += weight;
                }
            }
        }
    }

    /// Adds `other`, which has the same origin.
    pub fn add_moments(&mut self, other: &Self) {
        self.weight += other.weight;
        add_scaled(&mut self.offset_sums, 1.0, &other.offset_sums);
        add_scaled(
            self.product_sums.values_mut(),
            1.0,
            other.product_sums.values(),
        );
        add_scaled(&mut self.level_weights, 1.0, &other.level_weights);
    }
}

/// A Gaussian for the numeric attributes and a multinomial for each categorical attribute.
#[derive(Clone, Debug)]
pub(super) struct Component {
    pub mean: Vec<f64>,
    /// The inverse of the covariance's lower Cholesky factor.
    whitener: Matrix,
    /// The negative logarithm of each level's probability; 0 for a missing value.
    level_costs: Vec<f64>,
    /// The score of a row at the mean, without its level costs.
    max_score: f64,
    inverse_lambda: f64,
}

impl Component {
    /// Estimates the component from `moments`. If they have no weight, every score is −∞.
    pub fn new(moments: &Moments, data: &Encoded, lambda: f64) -> Self {
        let (dimension, weight) = (moments.origin.len(), moments.weight.max(f64::EPSILON));
        let shift: Vec<f64> = moments.offset_sums.iter().map(|sum| sum / weight).collect();
        let whitener = invert_cholesky_factor(Matrix::from_fn(dimension, dimension, |a, b| {
            let product = moments.product_sums[(a.max(b), a.min(b))] / weight;
            product - shift[a] * shift[b] + RIDGE * f64::from(a == b)
        }));
        let log_normaliser: f64 = (0..dimension)
            .map(|index| libm::log(TAU) / 2.0 - libm::log(whitener[(index, index)]))
            .sum();
        let mut level_costs = vec![0.0; data.level_count()];
        for levels in data.observed_levels() {
            let observed_weight: f64 = moments.level_weights[levels.clone()].iter().sum();
            for level in levels {
                let probability = moments.level_weights[level] / observed_weight;
                level_costs[level] = -libm::log(probability.max(MIN_LEVEL_PROBABILITY));
            }
        }
        let mut mean = shift;
        add_scaled(&mut mean, 1.0, &moments.origin);
        Self {
            mean,
            whitener,
            level_costs,
            max_score: libm::log(moments.weight / data.rows() as f64) - log_normaliser / lambda,
            inverse_lambda: lambda.recip(),
        }
    }

    /// Returns the component whose cost is −2λ times the score, for attributes that have not been
    /// divided by `units`.
    pub fn to_model(&self, units: &[f64]) -> model::Component {
        let build_row = |row: usize| {
            let factors = self.whitener.row(row)[..=row].iter().zip(units);
            factors.map(|(factor, unit)| factor / unit).collect()
        };
        model::Component {
            mean: self.mean.iter().zip(units).map(|(a, b)| a * b).collect(),
            whitener: (0..units.len()).map(build_row).collect(),
            level_costs: self.level_costs.iter().map(|cost| 2.0 * cost).collect(),
            offset: -2.0 * self.max_score / self.inverse_lambda,
        }
    }

    /// Returns ln π + ln p(row)/λ for each row of `tile`. `offsets` is a buffer with one entry per
    /// column.
    #[inline(always)]
    pub fn compute_scores(&self, data: &Encoded, tile: &Tile, offsets: &mut [Lanes]) -> Lanes {
        compute_offsets(tile, &self.mean, offsets);
        let mut costs = [0.0; LANES];
        for column in 0..offsets.len() {
            let (factors, mut whitened) = (self.whitener.row(column), [0.0; LANES]);
            for other in 0..column + 1 {
                let (factor, offsets) = (factors[other], &offsets[other]);
                for lane in 0..LANES {
                    whitened[lane] += factor * offsets[lane];
                }
            }
            for lane in 0..LANES {
                costs[lane] += 0.5 * whitened[lane] * whitened[lane];
            }
        }
        if !self.level_costs.is_empty() {
            for (&row, cost) in tile.rows.iter().zip(&mut costs) {
                for &level in data.codes(row) {
                    *cost += self.level_costs[level as usize];
                }
            }
        }
        for lane in 0..LANES {
            costs[lane] = self.max_score - costs[lane] * self.inverse_lambda;
        }
        costs
    }
}

/// Writes each column of `tile`, minus its entry in `origin`, to `offsets`.
#[inline(always)]
fn compute_offsets(tile: &Tile, origin: &[f64], offsets: &mut [Lanes]) {
    for column in 0..offsets.len() {
        let (mut values, origin) = (tile.columns[column], origin[column]);
        for lane in 0..LANES {
            values[lane] -= origin;
        }
        offsets[column] = values;
    }
}

/// Computes L⁻¹ for the lower-triangular L with L·Lᵀ = `covariance`.
fn invert_cholesky_factor(mut covariance: Matrix) -> Matrix {
    let dimension = covariance.rows();
    let mut inverse = Matrix::zeros(dimension, dimension);
    // With very large variances the ridge is lost to rounding, so it is increased until the
    // factorisation succeeds.
    for ridge in std::iter::successors(Some(RIDGE), |ridge| Some(ridge * 1e3)).take(100) {
        if let Ok(factors) = covariance.view().llt(faer::Side::Lower) {
            invert_lower_triangular(inverse.view_mut(), factors.L(), faer::Par::Seq);
            break;
        }
        (0..dimension).for_each(|index| covariance[(index, index)] += ridge);
    }
    inverse
}
