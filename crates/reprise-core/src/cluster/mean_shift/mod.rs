//! Mean shift with a flat kernel: every row moves to the mean of its neighbourhood until it reaches
//! a mode of the density.
//!
//! The bandwidth estimate, the merging of modes and the labels are scikit-learn's. Memory is O(n),
//! and an iteration takes O(n²) time at worst.

mod ball;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::points::Points;
use super::prototypes::squared_distance;
use super::{Clusterer, Clustering, Input};
use crate::distance::{Distance, Minkowski, Norm};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed};
use crate::partition::{encode_key, group_duplicates};
use crate::progress::{Step, check_cancellation};
use ball::BallIndex;

/// A point has converged when its shift is at most this fraction of the bandwidth.
const TOLERANCE: f64 = 1e-3;
/// The bandwidth estimate averages over a fixed sample of at most this many rows.
const MAX_BANDWIDTH_SAMPLE_SIZE: usize = 4096;

/// The parameters of mean shift.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MeanShift {
    /// The Euclidean radius of the kernel.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub bandwidth: Option<f64>,
    /// Sets `bandwidth` to the mean, over the rows, of the radius that contains this percentage of
    /// the rows. Default: 30, unless `bandwidth` is set.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub bandwidth_percent: Option<f64>,
    /// The maximum number of shifts of each row.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_iterations: usize,
}

impl Default for MeanShift {
    fn default() -> Self {
        Self {
            bandwidth: None,
            bandwidth_percent: None,
            max_iterations: 300,
        }
    }
}

impl Method for MeanShift {
    const INFO: Info = Info {
        name: "mean-shift",
        summary: "A cluster for each mode of a flat-kernel density estimate",
        source: "Fukunaga and Hostetler 1975; Comaniciu and Meer 2002",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        match (self.bandwidth, self.bandwidth_percent) {
            (Some(_), Some(_)) => Err("give `bandwidth` or `bandwidth_percent`, not both".into()),
            _ => Ok(()),
        }
    }
}

impl Clusterer for MeanShift {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let mut points = Encoded::from_input(input)?.to_one_hot()?;
        // Division by a power of two is exact, and keeps the squared distances in range.
        let maximum = (points.values().iter().copied()).fold(f64::MIN_POSITIVE, f64::max);
        let unit = libm::scalbn(1.0, libm::ilogb(maximum));
        (points.values_mut().iter_mut()).for_each(|value| *value /= unit);
        let distance = Minkowski::new(&points, Norm::L2);
        let bandwidth = match self.bandwidth {
            Some(bandwidth) => bandwidth / unit,
            None => estimate_bandwidth(&distance, self.bandwidth_percent.unwrap_or(30.0)),
        };
        let index = BallIndex::new(&points, &distance, bandwidth);
        let modes = self.find_modes(&points, &index, bandwidth);
        let centres = merge_modes(modes, points.columns(), bandwidth);
        let find_label = |row| {
            check_cancellation();
            centres.find_nearest(points.row(row)).0 as u32
        };
        let labels: Vec<u32> = (0..points.rows()).into_par_iter().map(find_label).collect();
        Ok(Clustering::from_renumbered_labels(&labels).with_value("bandwidth", bandwidth * unit))
    }
}

/// The final position of a shifted point.
struct Mode {
    /// The number of rows whose mean is `position`.
    row_count: u64,
    position: Vec<f64>,
}

impl MeanShift {
    /// Shifts every point until it converges. Points that coincide are shifted only once.
    fn find_modes(&self, points: &Matrix, index: &BallIndex, bandwidth: f64) -> Vec<Mode> {
        let mut positions: Vec<Vec<f64>> = points.iter_rows().map(<[f64]>::to_vec).collect();
        let mut modes = Vec::new();
        for iteration in 1..=self.max_iterations {
            let get_key = |point: usize| positions[point].iter().copied().map(encode_key);
            let distinct_points = group_duplicates(positions.len(), get_key).first_rows;
            let step = Step::new(
                format!("mean shift, iteration {iteration}"),
                distinct_points.len(),
            );
            let shift_point = |point: usize| {
                step.advance(1);
                let (row_count, mean) = index.compute_mean(&positions[point]);
                let shift = squared_distance(&mean, &positions[point]).sqrt();
                (row_count, mean, shift)
            };
            let results: Vec<_> = distinct_points.into_par_iter().map(shift_point).collect();
            positions.clear();
            for (row_count, position, shift) in results {
                if shift <= TOLERANCE * bandwidth || iteration == self.max_iterations {
                    modes.push(Mode {
                        row_count,
                        position,
                    });
                } else {
                    positions.push(position);
                }
            }
            if positions.is_empty() {
                break;
            }
        }
        modes
    }
}

/// Returns the mean distance from a row to its nearest `percent` of the rows, itself included.
fn estimate_bandwidth(distance: &dyn Distance, percent: f64) -> f64 {
    let row_count = distance.rows();
    let neighbour_count = (row_count as f64 * percent / 100.0) as usize;
    let rank = neighbour_count.max(2).min(row_count) - 1;
    let sample_size = row_count.min(MAX_BANDWIDTH_SAMPLE_SIZE);
    let sample = rand::seq::index::sample(&mut Seed(0).random("bandwidth"), row_count, sample_size);
    let step = Step::new("bandwidth", sample_size);
    let compute_radius = |distances: &mut Vec<f32>, row| {
        step.advance(1);
        distance.fill(row, 0..row_count, distances);
        let bits: &mut [u32] = bytemuck::cast_slice_mut(distances);
        f64::from(f32::from_bits(*bits.select_nth_unstable(rank).1))
    };
    let radii: Vec<f64> = (sample.into_vec().into_par_iter())
        .map_init(|| vec![0.0; row_count], compute_radius)
        .collect();
    radii.iter().sum::<f64>() / sample_size as f64
}

/// Selects modes in descending density, skipping any within `bandwidth` of a selected mode.
fn merge_modes(mut modes: Vec<Mode>, width: usize, bandwidth: f64) -> Points {
    modes.sort_by(|a, b| {
        let ordering = (b.row_count, &b.position).partial_cmp(&(a.row_count, &a.position));
        ordering.expect("positions are finite")
    });
    let mut centres = Points::new(width);
    for Mode { position, .. } in modes {
        check_cancellation();
        if centres.count() == 0 || centres.find_nearest(&position).1.sqrt() > bandwidth {
            centres.push(&position);
        }
    }
    centres
}
