//! One Gaussian over rows that may lack values, and the sums that it is fitted from.

use crate::linalg::{add_scaled, dot};

/// With more numbers than this, covariances are diagonal.
pub const MAX_FULL_COVARIANCE_WIDTH: usize = 64;

/// The entries in the covariance of `width` numbers: a square, or for many numbers its diagonal.
pub fn get_covariance_size(width: usize) -> usize {
    if width > MAX_FULL_COVARIANCE_WIDTH {
        width
    } else {
        width * width
    }
}

/// The free parameters among them.
pub fn count_covariance_parameters(width: usize) -> usize {
    (get_covariance_size(width) + width) / 2
}

#[derive(Clone)]
pub struct Gaussian {
    mean: Vec<f64>,
    /// The inverse of the covariance.
    precision: Vec<f64>,
    /// The log of each pivot of the covariance; they add up to its log determinant.
    log_pivots: Vec<f64>,
    log_determinant: f64,
    /// The inverse and the log of each variance.
    marginals: Vec<(f64, f64)>,
}

/// A row as one Gaussian completes it.
#[derive(Clone, Default)]
pub struct Completed {
    /// Its difference from the mean, with each missing value at its conditional mean.
    offset: Vec<f64>,
    /// The conditional covariance of the missing values.
    conditional_covariance: Vec<f64>,
    /// The precision times `offset` with the missing values at 0.
    precision_offset: Vec<f64>,
}

/// Weighted sums of completed rows, about the mean of the Gaussian that completed them.
#[derive(Clone)]
pub struct Moments {
    pub weight: f64,
    offsets: Vec<f64>,
    products: Vec<f64>,
}

impl Gaussian {
    /// Adds `ridges` to the diagonal of `covariance`, which must then be positive definite.
    pub fn new(mean: Vec<f64>, mut covariance: Vec<f64>, ridges: &[f64]) -> Self {
        let width = mean.len();
        let mut log_pivots = Vec::with_capacity(width);
        let stride = if width > MAX_FULL_COVARIANCE_WIDTH {
            1
        } else {
            width + 1
        };
        let variances = covariance
            .iter()
            .step_by(stride)
            .zip(ridges)
            .map(|(variance, ridge)| variance + ridge);
        let marginals = variances.map(|it| (1.0 / it, libm::log(it))).collect();
        if width > MAX_FULL_COVARIANCE_WIDTH {
            for (variance, ridge) in covariance.iter_mut().zip(ridges) {
                log_pivots.push(libm::log(*variance + ridge));
                *variance = 1.0 / (*variance + ridge);
            }
        } else {
            (0..width).for_each(|index| covariance[index * width + index] += ridges[index]);
            invert(&mut covariance, width, |pivot| {
                log_pivots.push(libm::log(pivot))
            });
        }
        Self {
            mean,
            precision: covariance,
            log_determinant: log_pivots.iter().sum(),
            log_pivots,
            marginals,
        }
    }

    /// Approximates [`Self::log_density`] in linear time by ignoring the correlations.
    #[inline(always)]
    pub fn approximate_log_density(&self, row: &[f64]) -> f64 {
        let terms = row.iter().zip(&self.mean).zip(&self.marginals);
        let deviances = terms.map(|((x, mean), (inverse, log))| match x.is_nan() {
            true => 0.0,
            false => (x - mean) * (x - mean) * inverse + log,
        });
        -0.5 * deviances.sum::<f64>()
    }

    /// The log density of the values that `row` has, but for a term that all Gaussians share.
    /// `missing` lists the places of the others.
    #[inline(always)]
    pub fn log_density(&self, row: &[f64], missing: &[usize], completed: &mut Completed) -> f64 {
        let width = row.len();
        let Completed {
            offset,
            conditional_covariance,
            precision_offset,
        } = completed;
        offset.clear();
        offset.extend(row.iter().zip(&self.mean).map(|(x, mean)| x - mean));
        missing.iter().for_each(|&index| offset[index] = 0.0);
        conditional_covariance.clear();
        precision_offset.clear();
        if width > MAX_FULL_COVARIANCE_WIDTH {
            precision_offset.extend(
                offset
                    .iter()
                    .zip(&self.precision)
                    .map(|(x, factor)| x * factor),
            );
            conditional_covariance.extend(missing.iter().map(|&index| 1.0 / self.precision[index]));
            let absent: f64 = missing.iter().map(|&index| self.log_pivots[index]).sum();
            return -0.5 * (dot(offset, precision_offset) + self.log_determinant - absent);
        }
        precision_offset.resize(width, 0.0);
        for (index, &factor) in offset.iter().enumerate() {
            add_scaled(precision_offset, factor, &self.precision[index * width..]);
        }
        let mut deviance = dot(offset, precision_offset) + self.log_determinant;
        if !missing.is_empty() {
            // Integrating values out needs only their block of the precision.
            for &index in missing {
                conditional_covariance.extend(
                    missing
                        .iter()
                        .map(|&other| self.precision[index * width + other]),
                );
            }
            let mut determinant = 1.0;
            invert(conditional_covariance, missing.len(), |pivot| {
                determinant *= pivot
            });
            deviance += libm::log(determinant);
            for (matrix_row, &index) in conditional_covariance.chunks(missing.len()).zip(missing) {
                let terms = matrix_row
                    .iter()
                    .zip(missing)
                    .map(|(factor, &other)| factor * precision_offset[other]);
                offset[index] = -terms.sum::<f64>();
                deviance += offset[index] * precision_offset[index];
            }
        }
        -0.5 * deviance
    }
}

impl Moments {
    pub fn empty(width: usize) -> Self {
        Self {
            weight: 0.0,
            offsets: vec![0.0; width],
            products: vec![0.0; get_covariance_size(width)],
        }
    }

    #[inline(always)]
    pub fn add(&mut self, weight: f64, completed: &Completed, missing: &[usize]) {
        let Completed {
            offset,
            conditional_covariance,
            ..
        } = completed;
        let width = offset.len();
        self.weight += weight;
        add_scaled(&mut self.offsets, weight, offset);
        if width > MAX_FULL_COVARIANCE_WIDTH {
            for (sum, x) in self.products.iter_mut().zip(offset) {
                *sum += weight * x * x;
            }
            for (&index, conditional_covariance) in missing.iter().zip(conditional_covariance) {
                self.products[index] += weight * conditional_covariance;
            }
            return;
        }
        for (index, &x) in offset.iter().enumerate() {
            add_scaled(&mut self.products[index * width..], weight * x, offset);
        }
        for (position, &index) in missing.iter().enumerate() {
            for (&other, conditional_covariance) in missing
                .iter()
                .zip(&conditional_covariance[position * missing.len()..])
            {
                self.products[index * width + other] += weight * conditional_covariance;
            }
        }
    }

    /// The mean and covariance of the rows, which `about` completed.
    pub fn estimate(&self, about: &Gaussian) -> (Vec<f64>, Vec<f64>) {
        let width = self.offsets.len();
        let weight = self.weight.max(f64::MIN_POSITIVE);
        let shift: Vec<f64> = self.offsets.iter().map(|sum| sum / weight).collect();
        let entry = |(index, sum): (usize, &f64)| {
            let matrix_row = if width > MAX_FULL_COVARIANCE_WIDTH {
                index
            } else {
                index / width
            };
            sum / weight - shift[matrix_row] * shift[index % width]
        };
        let covariance = self.products.iter().enumerate().map(entry).collect();
        let mean = shift.iter().zip(&about.mean).map(|(a, b)| a + b).collect();
        (mean, covariance)
    }
}

/// Inverts a positive definite matrix in place by Gauss–Jordan steps, and reports each pivot.
#[inline(always)]
fn invert(matrix: &mut [f64], order: usize, mut on_pivot: impl FnMut(f64)) {
    for step in 0..order {
        let (above, rest) = matrix.split_at_mut(step * order);
        let (matrix_row, below) = rest.split_at_mut(order);
        // Rounding must not turn a tiny pivot negative.
        let pivot = std::mem::replace(&mut matrix_row[step], 1.0).max(1e-12);
        on_pivot(pivot);
        matrix_row.iter_mut().for_each(|entry| *entry /= pivot);
        for other in above
            .chunks_exact_mut(order)
            .chain(below.chunks_exact_mut(order))
        {
            let factor = -std::mem::take(&mut other[step]);
            add_scaled(other, factor, matrix_row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn correlated() -> Gaussian {
        let covariance = vec![2.0, 0.6, 0.3, 0.6, 1.0, -0.2, 0.3, -0.2, 1.5];
        Gaussian::new(vec![1.0, 2.0, 3.0], covariance, &[0.0; 3])
    }

    #[test]
    fn missing_values_leave_the_marginal_density() {
        let mut completed = Completed::default();
        let partition =
            correlated().log_density(&[2.5, f64::NAN, f64::NAN], &[1, 2], &mut completed);
        assert!((partition + 0.5 * (1.5 * 1.5 / 2.0 + 2.0_f64.ln())).abs() < 1e-12);
        // The regression of the second number on the first, and what it leaves unexplained.
        assert!((completed.offset[1] - 0.6 / 2.0 * 1.5).abs() < 1e-12);
        assert!((completed.conditional_covariance[0] - (1.0 - 0.6 * 0.6 / 2.0)).abs() < 1e-12);
    }

    #[test]
    fn the_density_follows_the_textbook_formula() {
        // The determinant is 2.218, and the first cofactor 1.46.
        let partition = correlated().log_density(&[2.0, 2.0, 3.0], &[], &mut Completed::default());
        assert!((partition + 0.5 * (1.46 / 2.218 + 2.218_f64.ln())).abs() < 1e-12);
    }
}
