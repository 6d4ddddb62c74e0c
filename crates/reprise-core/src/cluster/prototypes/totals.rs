//! Running sums over each cluster's rows.

use super::{Encoded, Prototypes, ROWS_PER_TASK};
use crate::linalg::add_scaled;
use crate::matrix::Matrix;

/// The weight, the sum of each number and the count of each level in each cluster.
#[derive(Clone, Debug)]
pub struct ClusterTotals {
    /// Each cluster's total weight: its number of rows, unless memberships are fuzzy.
    pub sizes: Vec<f64>,
    /// The weighted sum of each numeric attribute.
    pub sums: Matrix,
    /// The total weight of each level.
    pub counts: Matrix,
}

impl ClusterTotals {
    /// Creates totals for `k` empty clusters.
    pub fn empty(data: &Encoded, k: usize) -> Self {
        Self {
            sizes: vec![0.0; k],
            sums: Matrix::zeros(k, data.numbers.columns()),
            counts: Matrix::zeros(k, data.level_count()),
        }
    }

    /// Computes the totals of a partition into `k` clusters.
    pub fn from_labels(data: &Encoded, labels: &[u32], k: usize) -> Self {
        Self::accumulate(data, k, |totals, row| {
            totals.add(data, row, labels[row] as usize, 1.0)
        })
    }

    /// Computes the totals for an n × k matrix of membership `weights`.
    pub fn from_weights(data: &Encoded, weights: &Matrix) -> Self {
        Self::accumulate(
            data,
            weights.columns(),
            #[inline(always)]
            |totals, row| {
                for (cluster, &weight) in weights.row(row).iter().enumerate() {
                    if weight > 0.0 {
                        totals.add(data, row, cluster, weight);
                    }
                }
            },
        )
    }

    /// Calls `add` for each row, in parallel chunks that are much larger than their partial totals.
    fn accumulate(data: &Encoded, k: usize, add: impl Fn(&mut Self, usize) + Sync) -> Self {
        let attribute_count = data.numbers.columns() + data.attributes.len();
        let chunk_size = ROWS_PER_TASK + 16 * k * data.width() / attribute_count.max(1);
        let partial_totals = data.map_row_chunks(chunk_size, |rows| {
            let mut totals = Self::empty(data, k);
            rows.for_each(|row| add(&mut totals, row));
            totals
        });
        let sum = partial_totals.into_iter().reduce(|mut sum, part| {
            add_scaled(&mut sum.sizes, 1.0, &part.sizes);
            add_scaled(sum.sums.values_mut(), 1.0, part.sums.values());
            add_scaled(sum.counts.values_mut(), 1.0, part.counts.values());
            sum
        });
        sum.unwrap_or_else(|| Self::empty(data, k))
    }

    /// Adds `row` to `cluster` with `weight`. A weight of −1 removes it.
    #[inline]
    pub fn add(&mut self, data: &Encoded, row: usize, cluster: usize, weight: f64) {
        self.sizes[cluster] += weight;
        add_scaled(self.sums.row_mut(cluster), weight, data.numbers.row(row));
        let counts = self.counts.row_mut(cluster);
        for &level in data.codes(row) {
            counts[level as usize] += weight;
        }
    }

    /// Moves `row` from cluster `label` to `cluster`, and updates `label`.
    #[inline]
    pub fn transfer_row(&mut self, data: &Encoded, row: usize, label: &mut u32, cluster: u32) {
        self.add(data, row, *label as usize, -1.0);
        self.add(data, row, cluster as usize, 1.0);
        *label = cluster;
    }

    /// Sets each prototype to its cluster's means and level frequencies. Prototypes of empty
    /// clusters are unchanged.
    pub fn update(&self, prototypes: &mut Prototypes) {
        for (cluster, &size) in self
            .sizes
            .iter()
            .enumerate()
            .filter(|(_, size)| **size > 0.0)
        {
            for (out, totals) in [
                (&mut prototypes.means, &self.sums),
                (&mut prototypes.frequencies, &self.counts),
            ] {
                for (out, total) in out.row_mut(cluster).iter_mut().zip(totals.row(cluster)) {
                    *out = total / size;
                }
            }
        }
    }

    /// Moves into each empty cluster the row with the largest `distance(row, cluster)` from its own
    /// cluster, excluding singletons. Returns the moved rows.
    pub fn fill_empty_clusters(
        &mut self,
        data: &Encoded,
        labels: &mut [u32],
        distance: impl Fn(usize, usize) -> f64,
    ) -> Vec<usize> {
        let mut moved_rows = Vec::new();
        if !self.sizes.contains(&0.0) {
            return moved_rows;
        }
        let distances = labels
            .iter()
            .enumerate()
            .map(|(row, &label)| (row, distance(row, label as usize)));
        let mut farthest_rows: Vec<(usize, f64)> =
            distances.filter(|(_, distance)| *distance > 0.0).collect();
        farthest_rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut farthest_rows = farthest_rows.into_iter().map(|(row, _)| row);
        for cluster in 0..self.sizes.len() {
            if self.sizes[cluster] == 0.0
                && let Some(row) = farthest_rows.find(|&row| self.sizes[labels[row] as usize] > 1.0)
            {
                self.transfer_row(data, row, &mut labels[row], cluster as u32);
                moved_rows.push(row);
            }
        }
        moved_rows
    }
}
