//! The density of a spherical cluster, estimated from its rows' distances to the centre.

/// The number of grid points at which the density is tabulated.
const GRID_SIZE: usize = 401;
/// Below this grid index the estimate is unstable and is replaced by a line through the origin.
const LINEAR_REGION_END: usize = 20;
/// The kernel is truncated at this many bandwidths.
const KERNEL_SUPPORT: f64 = 4.0;
/// The minimum density of radii, relative to the maximum.
const RELATIVE_DENSITY_FLOOR: f64 = 1e-18;

/// A binned kernel estimate, by the conventions of the R package `kamila`.
#[derive(Clone, Debug)]
pub struct RadialDensity {
    steps_per_unit: f64,
    log_densities: Vec<f64>,
}

impl RadialDensity {
    /// Estimates the density in `dimensions` dimensions for distances up to `max_distance`, which
    /// bounds all `radii`.
    pub fn new(radii: &[f64], max_distance: f64, dimensions: usize) -> Self {
        let steps_per_unit = (GRID_SIZE - 1) as f64 / max_distance;
        if !steps_per_unit.is_finite() {
            return Self {
                steps_per_unit: 0.0,
                log_densities: vec![0.0; GRID_SIZE],
            };
        }
        let mut density = estimate_binned_density(radii, steps_per_unit);
        let floor = RELATIVE_DENSITY_FLOOR * density.iter().copied().fold(0.0, f64::max);
        density
            .iter_mut()
            .for_each(|value| *value = value.max(floor));
        let slope = density[LINEAR_REGION_END - 1] / (LINEAR_REGION_END - 1) as f64;
        let get_log_density = |point: usize| {
            // The origin uses the value of grid point 1; otherwise a row at a centre would have
            // zero density.
            let steps = point.max(1) as f64;
            let radius_density = if point < LINEAR_REGION_END {
                slope * steps
            } else {
                density[point]
            };
            let log_shell_area = (dimensions as f64 - 1.0) * libm::log(steps / steps_per_unit);
            (libm::log(radius_density) - log_shell_area).min(0.0)
        };
        Self {
            steps_per_unit,
            log_densities: (0..GRID_SIZE).map(get_log_density).collect(),
        }
    }

    /// Returns the log-density at `distance` from the centre, up to an additive constant.
    #[inline]
    pub fn get_log_density(&self, distance: f64) -> f64 {
        let (point, fraction) = locate_on_grid(distance * self.steps_per_unit);
        self.interpolate(point, fraction)
    }

    /// Returns a function that gives an upper bound on the log-density at its argument and at every
    /// greater distance.
    pub fn build_upper_bound(&self) -> impl Fn(f64) -> f64 {
        let mut tail_maxima = vec![f64::NEG_INFINITY; GRID_SIZE];
        for point in (0..GRID_SIZE - 1).rev() {
            // A rising segment can end above the next grid value by rounding.
            let end = self
                .interpolate(point, 1.0 + 1e-9)
                .max(self.log_densities[point + 1]);
            tail_maxima[point] = tail_maxima[point + 1].max(end);
        }
        move |distance| {
            let (point, fraction) = locate_on_grid(distance * self.steps_per_unit);
            self.interpolate(point, fraction.min(1.0))
                .max(tail_maxima[point])
        }
    }

    #[inline]
    fn interpolate(&self, point: usize, fraction: f64) -> f64 {
        self.log_densities[point]
            + fraction * (self.log_densities[point + 1] - self.log_densities[point])
    }
}

/// Returns the grid index at or below `steps`, and the fractional offset from it.
#[inline]
fn locate_on_grid(steps: f64) -> (usize, f64) {
    let point = (steps as u32).min(GRID_SIZE as u32 - 2);
    (point as usize, steps - f64::from(point))
}

fn estimate_binned_density(radii: &[f64], steps_per_unit: f64) -> Vec<f64> {
    let mut counts = [0.0; GRID_SIZE];
    for radius in radii {
        let (point, fraction) = locate_on_grid(radius * steps_per_unit);
        counts[point] += 1.0 - fraction;
        counts[point + 1] += fraction;
    }
    let width = (select_bandwidth(radii) * steps_per_unit).max(f64::MIN_POSITIVE);
    let half_width = ((KERNEL_SUPPORT * width) as usize).min(GRID_SIZE);
    let kernel_value = |index: usize| {
        let offset = index.abs_diff(half_width) as f64 / width;
        libm::exp(-offset * offset / 2.0)
    };
    let kernel: Vec<f64> = (0..=2 * half_width).map(kernel_value).collect();
    let scale = steps_per_unit / (kernel.iter().sum::<f64>() * radii.len() as f64);
    let mut padded = vec![0.0; GRID_SIZE + 2 * half_width];
    for (point, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
        for (out, kernel_value) in padded[point..].iter_mut().zip(&kernel) {
            *out += scale * count * kernel_value;
        }
    }
    padded[half_width..][..GRID_SIZE].to_vec()
}

/// Computes Silverman's rule of thumb, as in R's `bw.nrd0`.
fn select_bandwidth(radii: &[f64]) -> f64 {
    let count = radii.len() as f64;
    let mean = radii.iter().sum::<f64>() / count;
    let squares: f64 = radii
        .iter()
        .map(|radius| (radius - mean) * (radius - mean))
        .sum();
    let deviation = (squares / (count - 1.0).max(1.0)).sqrt();
    let mut radii = radii.to_vec();
    let mut compute_quantile = |probability: f64| {
        let position = probability * (count - 1.0);
        let (_, &mut low, upper_part) =
            radii.select_nth_unstable_by(position as usize, f64::total_cmp);
        let high = upper_part.iter().copied().reduce(f64::min).unwrap_or(low);
        low + position.fract() * (high - low)
    };
    let scaled_iqr = (compute_quantile(0.75) - compute_quantile(0.25)) / 1.34;
    let spread = [deviation.min(scaled_iqr), deviation, mean]
        .into_iter()
        .find(|&spread| spread > 0.0);
    0.9 * spread.unwrap_or(1.0) * libm::pow(count, -0.2)
}
