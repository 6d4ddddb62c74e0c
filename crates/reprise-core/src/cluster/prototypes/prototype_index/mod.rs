//! Nearest-prototype search that runs in single precision and returns the double-precision result.
//!
//! Distances are first estimated as |x|² − 2x·c + |c|², with one prototype per SIMD lane. The
//! estimate's error is bounded, and [`Targets::compute_distance`] is evaluated whenever the bounds
//! of two prototypes overlap. Estimates can differ between processors; results cannot.

mod direct;
mod scan;

use pulp::Arch;
use rayon::prelude::*;

use super::{Encoded, ROWS_PER_TASK, Targets, squared_distance};
use crate::progress::check_cancellation;
use direct::DirectScan;
use scan::{LaneCountQuery, Scan};

/// Outside these limits, squares in single precision may underflow or overflow.
const MIN_SQUARED_NORM: f32 = 1e-30;
const MAX_SQUARED_NORM: f32 = 1e30;

/// Bounds on a row's unsquared distances to the prototypes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// An upper bound on the distance to the assigned prototype.
    pub own: f64,
    /// A lower bound on the distance to any other prototype.
    pub others: f64,
}

impl Bounds {
    /// Widens exact distances by a margin that covers rounding in later updates of the bounds.
    #[inline]
    fn from_distances(own: f64, others: f64) -> Self {
        Self {
            own: own * (1.0 + 1e-9),
            others: others * (1.0 - 1e-9),
        }
    }
}

/// An index of prototypes for nearest-prototype queries. Ties go to the lowest index.
pub struct PrototypeIndex<'a> {
    data: &'a Encoded,
    targets: Targets<'a>,
    /// The prototypes' coordinate-wise median. The error grows with a row's distance from it.
    origin: Vec<f64>,
    /// The length by which coordinates are normalised.
    unit: f64,
    /// For each register-sized group of prototypes: |c|², then −2c for each numeric attribute, then
    /// the cost of each level.
    table: Vec<f32>,
    /// The prototype indices, which are packed into the low bits of the estimates.
    prototype_indices: Vec<u32>,
    low_bits: u32,
    /// The error of an estimate of the squared distance d is at most `relative_error` · (3|x|² +
    /// 2d).
    relative_error: f32,
    arch: Arch,
}

impl<'a> PrototypeIndex<'a> {
    /// Indexes `targets`, which must not be empty, for the rows of `data`.
    pub fn new(data: &'a Encoded, targets: Targets<'a>) -> Self {
        Self::with_arch(Arch::new(), data, targets)
    }

    fn with_arch(arch: Arch, data: &'a Encoded, targets: Targets<'a>) -> Self {
        let Targets { means, level_costs } = targets;
        let mut column = Vec::new();
        let compute_median = |index| {
            column.clear();
            column.extend(means.column(index));
            *column
                .select_nth_unstable_by(means.rows() / 2, f64::total_cmp)
                .1
        };
        let origin: Vec<f64> = (0..means.columns()).map(compute_median).collect();
        let norms = means.iter_rows().map(|row| squared_distance(row, &origin));
        let norms: Vec<f64> = norms.collect();
        let magnitudes = norms.iter().chain(level_costs.values());
        let max_magnitude = magnitudes.copied().fold(1e-200, f64::max);
        let unit = max_magnitude.sqrt();

        let lane_count = arch.dispatch(LaneCountQuery);
        let (padded_count, group_length) =
            (means.rows().next_multiple_of(lane_count), 1 + data.width());
        let mut table = vec![0.0; padded_count * group_length];
        for group in table.chunks_mut(lane_count * group_length) {
            // Padding lanes are farther than every prototype.
            group[..lane_count].fill(1e6 * MAX_SQUARED_NORM);
        }
        for (cluster, norm) in norms.iter().enumerate() {
            let offsets = means.row(cluster).iter().zip(&origin);
            let entries = std::iter::once(norm / max_magnitude)
                .chain(offsets.map(|(mean, origin)| -2.0 * (mean - origin) / unit))
                .chain(
                    level_costs
                        .row(cluster)
                        .iter()
                        .map(|cost| cost / max_magnitude),
                );
            let lane_entries = &mut table
                [cluster / lane_count * lane_count * group_length + cluster % lane_count..];
            for (out, entry) in lane_entries.iter_mut().step_by(lane_count).zip(entries) {
                *out = entry as f32;
            }
        }
        Self {
            data,
            targets,
            relative_error: (origin.len() + data.attributes.len() + 8) as f32 * f32::EPSILON,
            origin,
            unit,
            table,
            prototype_indices: (0..padded_count as u32).collect(),
            low_bits: padded_count.next_power_of_two() as u32 - 1,
            arch,
        }
    }

    /// Returns the nearest prototype of every row, in parallel.
    pub fn assign_all_rows(&self) -> Vec<u32> {
        let mut labels = vec![0; self.data.rows()];
        let tasks = labels.par_chunks_mut(ROWS_PER_TASK).enumerate();
        tasks.for_each(|(task, labels)| {
            let rows: Vec<usize> = (task * ROWS_PER_TASK..).take(labels.len()).collect();
            for (label, (cluster, _)) in labels.iter_mut().zip(self.find_nearest(&rows)) {
                *label = cluster;
            }
        });
        labels
    }

    /// Returns the nearest prototype and the bounds of each of `rows`, on the current thread.
    pub fn find_nearest(&self, rows: &[usize]) -> Vec<(u32, Bounds)> {
        check_cancellation();
        let (numbers, means) = (&self.data.numbers, self.targets.means);
        let is_small =
            means.columns() <= direct::MAX_COLUMNS && means.rows() <= direct::MAX_PROTOTYPES;
        if is_small && self.data.attributes.is_empty() {
            return self.arch.dispatch(DirectScan {
                numbers,
                means,
                rows,
            });
        }
        self.arch.dispatch(Scan {
            prototype_index: self,
            rows,
        })
    }

    /// Returns the offset that keeps the estimates of a row with |x|² = `norm` non-negative.
    #[inline(always)]
    fn compute_margin(&self, norm: f32) -> f32 {
        4.0 * self.relative_error * norm + MIN_SQUARED_NORM
    }

    #[inline(always)]
    fn compute_upper_bound(&self, estimate: f32) -> f32 {
        f32::from_bits(estimate.to_bits() | self.low_bits) * (1.0 + 4.0 * self.relative_error)
    }

    #[inline(always)]
    fn compute_lower_bound(&self, estimate: f32, norm: f32) -> f32 {
        let estimate = f32::from_bits(estimate.to_bits() & !self.low_bits);
        (estimate - 2.0 * self.compute_margin(norm)) * (1.0 - 4.0 * self.relative_error)
    }

    /// Returns whether the error bound holds. It fails for huge norms or about a million columns.
    #[inline(always)]
    fn is_bound_valid(&self, norm: f32) -> bool {
        norm <= MAX_SQUARED_NORM && self.relative_error <= 0.1
    }

    /// Computes the exact distance from `row` to each prototype that `estimates` cannot exclude.
    #[inline(never)]
    fn find_nearest_exactly(&self, row: usize, norm: f32, estimates: &[f32]) -> (u32, Bounds) {
        let estimates = &estimates[..self.targets.means.rows()];
        let upper_bound =
            self.compute_upper_bound(estimates.iter().copied().fold(f32::MAX, f32::min));
        let (mut nearest, mut min_distance, mut second_distance) =
            (0, f64::INFINITY, f64::INFINITY);
        for (cluster, &estimate) in estimates.iter().enumerate() {
            let lower_bound = self.compute_lower_bound(estimate, norm);
            let squared_length = if lower_bound > upper_bound && self.is_bound_valid(norm) {
                f64::from(lower_bound) * self.unit * self.unit
            } else {
                self.targets.compute_distance(self.data, row, cluster)
            };
            second_distance = second_distance.min(squared_length.max(min_distance));
            if squared_length < min_distance {
                (nearest, min_distance) = (cluster as u32, squared_length);
            }
        }
        (
            nearest,
            Bounds::from_distances(min_distance.sqrt(), second_distance.sqrt()),
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::Scaling;
    use crate::cluster::prototypes::{CategoricalModel, Prototypes, find_argmin};
    use crate::method::Seed;
    use crate::table::{Levels, Table, Values};

    #[test]
    fn search_is_exact_at_every_simd_level_with_ties_and_large_offsets() {
        let mut random = Seed(0).random("tables");
        for case in 0..120 {
            let unit = [1.0, 1e-170, 1e-9, 1e40][case % 4];
            let offset_scale = [1.0, 1e3, 1e7, 1e20, 1e45][case % 5];
            let mut columns = Vec::new();
            for _ in 0..[0, 1, 2, 19, 3, 8][case / 20] {
                let mut number = |_| {
                    let offset = offset_scale * f64::from(random.random_bool(0.3));
                    unit * (offset + f64::from(random.random_range(0..5)) / 10.0)
                };
                columns.push(Values::Numeric((0..43).map(&mut number).collect()));
            }
            for _ in 0..case % 3 + usize::from(columns.is_empty()) {
                let codes: Vec<u32> = (0..43).map(|_| random.random_range(0..3)).collect();
                columns.push(Values::Categorical(Levels::from_codes(&codes)));
            }
            let data = Encoded::new(&Table::from_unnamed_columns(columns), Scaling::None).unwrap();
            let rows: Vec<usize> = (0..43).collect();
            let k = [1, 2, 7, 16, 35][random.random_range(0..5)];
            let prototypes = Prototypes::from_rows(&data, &rows[..k]);
            let targets = Targets {
                means: &prototypes.means,
                level_costs: &CategoricalModel::Modes { gamma: 0.1 }
                    .compute_level_costs(&data, &prototypes),
            };
            for arch in crate::simd::list_simd_levels() {
                let prototype_index = PrototypeIndex::with_arch(arch, &data, targets);
                for (row, (label, bounds)) in
                    prototype_index.find_nearest(&rows).into_iter().enumerate()
                {
                    let mut squared_lengths: Vec<f64> = (0..k)
                        .map(|index| targets.compute_distance(&data, row, index))
                        .collect();
                    assert_eq!(
                        label as usize,
                        find_argmin(squared_lengths.clone()),
                        "case {case}"
                    );
                    assert!(
                        squared_lengths.remove(label as usize).sqrt() <= bounds.own,
                        "case {case}"
                    );
                    assert!(
                        squared_lengths
                            .iter()
                            .all(|squared_length| squared_length.sqrt() >= bounds.others),
                        "case {case}"
                    );
                }
            }
        }
    }
}
