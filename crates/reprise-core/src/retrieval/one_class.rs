//! The one-class support vector machine (Schölkopf et al., 2001), on LIBSVM's scale: minimise
//! ½·αᵀKα with 0 ≤ α ≤ 1 and Σα = ν·l for l points.
//!
//! At γ = 10⁻⁵ every RBF value equals 1 to several digits, so LIBSVM, with single precision and an
//! absolute tolerance, can stop at its initial point. This solver subtracts 1 from the kernel,
//! which changes neither α nor the decisions, and uses a tolerance relative to the gradient.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::linalg::{add_scaled, apply_negative_expm1, dot};
use crate::matrix::Matrix;
use crate::progress::check_cancellation;

/// The stopping tolerance, relative to the largest initial gradient.
const RELATIVE_TOLERANCE: f64 = 1e-7;
/// Limits the iterations on ill-conditioned problems that never reach the tolerance.
const MAX_STEPS_PER_POINT: usize = 200;

/// The kernel of a support vector machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// x·y.
    Linear,
    /// exp(−gamma·‖x − y‖²).
    Rbf,
    /// tanh(gamma·x·y).
    Sigmoid,
}

impl Kernel {
    /// Evaluates the kernel between `point` and each row of `others`, minus 1 for the RBF.
    fn compute_column(self, gamma: f64, point: &[f64], others: &Matrix) -> Vec<f64> {
        check_cancellation();
        let others = others.iter_rows();
        match self {
            Self::Linear => others.map(|other| dot(point, other)).collect(),
            Self::Sigmoid => (others.map(|other| libm::tanh(gamma * dot(point, other)))).collect(),
            Self::Rbf => {
                let squares = others.map(|other| gamma * compute_squared_distance(point, other));
                let mut column: Vec<f64> = squares.collect();
                apply_negative_expm1(&mut column);
                column
            }
        }
    }
}

fn compute_squared_distance(point: &[f64], other: &[f64]) -> f64 {
    point
        .iter()
        .zip(other)
        .map(|(x, y)| (x - y) * (x - y))
        .sum()
}

/// A fitted region that contains all but a fraction ν of the training points.
#[derive(Clone, Debug)]
pub struct OneClass {
    kernel: Kernel,
    gamma: f64,
    support: Matrix,
    weights: Vec<f64>,
    threshold: f64,
    /// The absolute error bound of the decision values.
    tolerance: f64,
}

impl OneClass {
    /// Fits the region to at least one point, for 0 < `nu` ≤ 1.
    pub fn fit(points: &Matrix, kernel: Kernel, gamma: f64, nu: f64) -> Self {
        let row_count = points.rows();
        let column = |row: usize| kernel.compute_column(gamma, points.row(row), points);
        let compute_diagonal = |row: usize| {
            kernel.compute_column(gamma, points.row(row), &points.select_rows(&[row]))[0]
        };
        let mut dual = DualSolver::new(nu, (0..row_count).map(compute_diagonal).collect(), &column);
        let max_gradient = dual
            .gradient
            .iter()
            .fold(0.0, |max_gradient, x| x.abs().max(max_gradient));
        let tolerance = RELATIVE_TOLERANCE * max_gradient;
        for _ in 0..MAX_STEPS_PER_POINT * row_count {
            if !dual.step(tolerance, &column) {
                break;
            }
        }
        let support: Vec<usize> = (0..row_count)
            .filter(|&row| dual.alphas[row] > 0.0)
            .collect();
        Self {
            kernel,
            gamma,
            weights: support.iter().map(|&row| dual.alphas[row]).collect(),
            support: points.select_rows(&support),
            threshold: dual.compute_threshold(),
            tolerance,
        }
    }

    /// Computes LIBSVM's decision value for each row: positive inside the region, negative outside.
    pub fn compute_decisions(&self, points: &Matrix) -> Vec<f64> {
        let mut decisions = vec![-self.threshold; points.rows()];
        for (vector, &weight) in self.support.iter_rows().zip(&self.weights) {
            add_scaled(
                &mut decisions,
                weight,
                &self.kernel.compute_column(self.gamma, vector, points),
            );
        }
        decisions
    }

    /// Returns whether each row is inside the region or on its boundary.
    pub fn accepts(&self, points: &Matrix) -> Vec<bool> {
        let decisions = self.compute_decisions(points).into_iter();
        decisions.map(|value| value >= -self.tolerance).collect()
    }
}

type KernelColumns<'a> = &'a dyn Fn(usize) -> Vec<f64>;

/// The state of sequential minimal optimisation.
struct DualSolver {
    alphas: Vec<f64>,
    gradient: Vec<f64>,
    diagonal: Vec<f64>,
}

impl DualSolver {
    fn new(nu: f64, diagonal: Vec<f64>, column: KernelColumns<'_>) -> Self {
        let row_count = diagonal.len();
        let initialise_alpha = |row: usize| (nu * row_count as f64 - row as f64).clamp(0.0, 1.0);
        let alphas: Vec<f64> = (0..row_count).map(initialise_alpha).collect();
        let mut gradient = vec![0.0; row_count];
        for row in (0..row_count).take_while(|&row| alphas[row] > 0.0) {
            add_scaled(&mut gradient, alphas[row], &column(row));
        }
        Self {
            alphas,
            gradient,
            diagonal,
        }
    }

    /// Updates the pair with the largest second-order gain (Fan, Chen and Lin, 2005). Returns
    /// `false` if no pair's gradients differ by more than `tolerance`.
    fn step(&mut self, tolerance: f64, column: KernelColumns<'_>) -> bool {
        let (rows, gradient) = (0..self.alphas.len(), &self.gradient);
        let increasable = rows.clone().filter(|&row| self.alphas[row] < 1.0);
        let Some(increased_row) = increasable.min_by(|&a, &b| gradient[a].total_cmp(&gradient[b]))
        else {
            return false;
        };
        let increased_column = column(increased_row);
        let gradient_difference = |row: usize| gradient[row] - gradient[increased_row];
        // The sigmoid kernel can have negative curvature; the step is then clipped at a bound.
        let step_length = |row: usize| {
            let curvature =
                self.diagonal[increased_row] + self.diagonal[row] - 2.0 * increased_column[row];
            gradient_difference(row) / curvature.max(1e-6 * tolerance)
        };
        let decreasable =
            rows.filter(|&row| self.alphas[row] > 0.0 && gradient_difference(row) > tolerance);
        let gains = decreasable.map(|row| (row, gradient_difference(row) * step_length(row)));
        let Some((decreased_row, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return false;
        };
        let max_increase = 1.0 - self.alphas[increased_row];
        let delta = step_length(decreased_row)
            .min(self.alphas[decreased_row])
            .min(max_increase);
        self.alphas[decreased_row] -= delta;
        self.alphas[increased_row] = if delta == max_increase {
            1.0
        } else {
            self.alphas[increased_row] + delta
        };
        add_scaled(&mut self.gradient, delta, &increased_column);
        add_scaled(&mut self.gradient, -delta, &column(decreased_row));
        true
    }

    /// Computes LIBSVM's ρ, but finite when ν = 1.
    fn compute_threshold(&self) -> f64 {
        // An α within rounding error of a bound must not count as a free support vector.
        let epsilon = 1e-9 * self.alphas.iter().sum::<f64>().min(1.0);
        let (mut lower_bound, mut upper_bound) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut free_gradients = Vec::new();
        for (&alpha, &gradient) in self.alphas.iter().zip(&self.gradient) {
            if alpha >= 1.0 - epsilon {
                lower_bound = lower_bound.max(gradient);
            } else if alpha <= epsilon {
                upper_bound = upper_bound.min(gradient);
            } else {
                free_gradients.push(gradient);
            }
        }
        if free_gradients.is_empty() {
            free_gradients.extend(
                [lower_bound, upper_bound]
                    .iter()
                    .filter(|bound| bound.is_finite()),
            );
        }
        free_gradients.iter().sum::<f64>() / free_gradients.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_column(values: &[f64]) -> Matrix {
        Matrix::new(values.len(), 1, values.to_vec())
    }

    #[test]
    fn a_tiny_gamma_keeps_the_middle_half_at_any_scale_and_in_any_order() {
        for scale in [1e-4, 1.0, 30.0] {
            let mut values = [-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0].map(|x| x * scale);
            let probes = build_column(&[-2.7, -2.4, 0.0, 2.4, 2.7].map(|x| x * scale));
            for _ in 0..values.len() {
                values.rotate_left(3);
                let model = OneClass::fit(&build_column(&values), Kernel::Rbf, 1e-5, 0.5);
                assert_eq!(model.accepts(&probes), [false, true, true, true, false]);
            }
        }
    }

    #[test]
    fn identical_points_accept_themselves_and_reject_a_smaller_point() {
        for kernel in [Kernel::Linear, Kernel::Rbf, Kernel::Sigmoid] {
            for (copies, nu) in [(1, 0.5), (1, 1.0), (7, 0.3), (6, 0.5)] {
                let model = OneClass::fit(&build_column(&vec![2.1; copies]), kernel, 1e-5, nu);
                assert_eq!(model.accepts(&build_column(&[2.1, 2.0])), [true, false]);
            }
        }
    }

    #[test]
    fn nu_bounds_the_fractions_of_outliers_and_support_vectors() {
        let points = Matrix::from_fn(60, 2, |row, axis| libm::sin((row * (row + axis)) as f64));
        for nu in [0.01, 0.05, 0.33, 0.9, 1.0] {
            let model = OneClass::fit(&points, Kernel::Rbf, 0.7, nu);
            let outliers = model
                .accepts(&points)
                .iter()
                .filter(|&&is_inlier| !is_inlier)
                .count();
            assert!(outliers as f64 <= nu * 60.0 && nu * 60.0 <= model.weights.len() as f64);
        }
    }
}
