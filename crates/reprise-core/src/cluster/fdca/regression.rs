//! Weighted least-squares regression of one variable, for outliers in the decision graph.

/// The 97.5% quantile of the normal distribution.
const CRITICAL_VALUE: f64 = 1.96;

/// A fitted line with the statistics of its residuals.
pub struct Regression {
    total_weight: f64,
    mean_x: f64,
    mean_y: f64,
    /// The weighted sum of the squared deviations of x.
    scatter: f64,
    slope: f64,
    residual_variance: f64,
}

impl Regression {
    /// Fits y = a + b·x to `samples` of `(x, y, weight)`.
    pub fn fit(samples: &[(f64, f64, f64)]) -> Self {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            samples
                .iter()
                .map(|&(x, y, weight)| weight * term(x, y))
                .sum()
        };
        let total_weight = sum(&|_, _| 1.0);
        let (mean_x, mean_y) = (sum(&|x, _| x) / total_weight, sum(&|_, y| y) / total_weight);
        // The lower bound prevents rounding errors in equal densities from producing a slope.
        let min_scatter = (mean_x * mean_x * 1e-12).max(f64::MIN_POSITIVE);
        let scatter = sum(&|x, _| (x - mean_x) * (x - mean_x)).max(min_scatter);
        let slope = sum(&|x, y| (x - mean_x) * (y - mean_y)) / scatter;
        let square_residual = |x: f64, y: f64| {
            let residual = y - mean_y - slope * (x - mean_x);
            residual * residual
        };
        Self {
            total_weight,
            mean_x,
            mean_y,
            scatter,
            slope,
            residual_variance: sum(&square_residual) / (total_weight - 2.0),
        }
    }

    /// Whether the studentised residual of the sample `(x, y)` exceeds 1.96.
    pub fn is_upper_outlier(&self, (x, y): (f64, f64)) -> bool {
        let offset = x - self.mean_x;
        let leverage = 1.0 / self.total_weight + offset * offset / self.scatter;
        let standard_error = (self.residual_variance * (1.0 - leverage)).sqrt();
        let residual = y - self.mean_y - self.slope * offset;
        residual > CRITICAL_VALUE * standard_error + self.mean_y.abs() * 1e-9
    }
}
