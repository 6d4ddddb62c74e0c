//! PAM and the silhouette for rows with one coordinate, without the distance matrix.
//!
//! In sorted order the loss is a sum over the segments between consecutive medoids, and a swap
//! changes at most three segments. Each swap therefore takes O(n) time, and memory is O(nk).

use std::sync::Arc;

use super::{Medoids, Search, compute_tie_threshold};
use crate::distance::{Minkowski, Norm};
use crate::matrix::Matrix;

/// The rows in ascending order, between two sentinels at −∞ and +∞.
pub struct Line {
    distance: Minkowski,
    values: Vec<f64>,
    /// The row at each position between the sentinels.
    rows: Vec<usize>,
}

impl Line {
    /// Sorts `points`, which have one column.
    pub fn new(points: &Matrix) -> Self {
        let mut rows = Vec::from_iter(0..points.rows());
        rows.sort_by(|&a, &b| points[(a, 0)].total_cmp(&points[(b, 0)]));
        let mut values = vec![f64::NEG_INFINITY];
        values.extend(rows.iter().map(|&row| points[(row, 0)]));
        values.push(f64::INFINITY);
        let distance = Minkowski::new(points, Norm::L2);
        Self {
            distance,
            values,
            rows,
        }
    }

    fn get_row(&self, position: usize) -> usize {
        self.rows[position - 1]
    }

    fn create_endpoint(&self, position: usize) -> Endpoint {
        let below = Vec::from_iter(self.values[..=position].iter().rev().copied());
        let mut losses = compute_segment_losses(&below);
        losses.reverse();
        losses.extend(&compute_segment_losses(&self.values[position..])[1..]);
        Endpoint {
            position,
            segment_losses: losses.into(),
        }
    }

    /// Computes the mean silhouette width of `labels`, whose clusters are intervals.
    pub fn compute_silhouette(&self, labels: &[u32]) -> f64 {
        let mut remainder = &self.values[1..];
        let mut clusters = Vec::new();
        for rows in self.rows.chunk_by(|&a, &b| labels[a] == labels[b]) {
            let values;
            (values, remainder) = remainder.split_at(rows.len());
            clusters.push((values, sum_distances(values)));
        }
        // The nearest other cluster is adjacent. Distances to it are measured from its nearer end.
        let mut total = 0.0;
        for (index, (values, sums)) in clusters.iter().enumerate() {
            let get_end = |(values, sums): &(&[f64], Vec<f64>), end: usize| {
                (values[end], sums[end] / sums.len() as f64)
            };
            let below = clusters[..index]
                .last()
                .map(|cluster| get_end(cluster, cluster.0.len() - 1));
            let above = clusters.get(index + 1).map(|cluster| get_end(cluster, 0));
            for (value, sum) in values.iter().zip(sums) {
                let means = below
                    .iter()
                    .chain(&above)
                    .map(|(end, mean)| (value - end).abs() + mean);
                let within = sum / (values.len() - 1) as f64;
                if let Some(next) = means.reduce(f64::min)
                    && values.len() > 1
                    && next != within
                {
                    total += (next - within) / next.max(within);
                }
            }
        }
        total / labels.len() as f64
    }
}

/// Returns the sum of the distances from each of the sorted `values` to all of them.
fn sum_distances(values: &[f64]) -> Vec<f64> {
    let (count, mut below, mut above) = (values.len(), 0.0, 0.0);
    let mut sums = vec![0.0; count];
    for index in 1..count {
        below += index as f64 * (values[index] - values[index - 1]);
        above += index as f64 * (values[count - index] - values[count - index - 1]);
        sums[index] += below;
        sums[count - index - 1] += above;
    }
    sums
}

/// For each of the monotonic `values`, returns the loss of the values between it and the first, if
/// those two are medoids. Running sums of differences keep their precision beside distant values,
/// which prefix sums would not.
fn compute_segment_losses(values: &[f64]) -> Vec<f64> {
    let get_distance = |a: usize, b: usize| (values[a] - values[b]).abs();
    let mut losses = vec![0.0; values.len()];
    // The values before `split` are nearer to the first medoid.
    let (mut split, mut first_loss, mut last_loss) = (1, 0.0, 0.0);
    for (end, loss) in losses.iter_mut().enumerate().skip(1) {
        while split < end && get_distance(0, split) <= get_distance(split, end) {
            first_loss += get_distance(0, split);
            last_loss -= get_distance(split, end - 1);
            split += 1;
        }
        if split == end {
            last_loss = 0.0;
        } else {
            last_loss += (end - split) as f64 * get_distance(end - 1, end);
        }
        *loss = first_loss + last_loss;
    }
    losses
}

/// A medoid or a sentinel.
#[derive(Clone)]
struct Endpoint {
    position: usize,
    /// For each position, the loss of the segment between it and this endpoint.
    segment_losses: Arc<[f64]>,
}

/// The state of PAM's BUILD and SWAP phases on a line.
#[derive(Clone)]
pub struct LineSearch<'a> {
    line: &'a Line,
    /// The medoids in ascending order, between the two sentinels.
    endpoints: Vec<Endpoint>,
}

impl<'a> LineSearch<'a> {
    /// Starts without medoids.
    pub fn new(line: &'a Line) -> Self {
        let sentinels = [0, line.values.len() - 1].map(|position| line.create_endpoint(position));
        Self {
            line,
            endpoints: sentinels.into(),
        }
    }

    /// Returns the loss between two endpoints, without the medoids between them.
    fn get_segment_loss(&self, first: usize, last: usize) -> f64 {
        self.endpoints[first].segment_losses[self.endpoints[last].position]
    }

    /// Returns a function from a candidate's position to the loss after it replaces the medoids
    /// between the endpoints `first` and `last`.
    fn prepare_replacement(&self, first: usize, last: usize) -> impl Fn(usize) -> f64 {
        let segments = (0..first).chain(last..self.endpoints.len() - 1);
        let other_loss: f64 = segments
            .map(|start| self.get_segment_loss(start, start + 1))
            .sum();
        let [below, above] = [first, last].map(|end| &*self.endpoints[end].segment_losses);
        move |position| other_loss + below[position] + above[position]
    }

    /// Returns a function from the position of a candidate that follows the endpoint `segment` to
    /// the loss after it is swapped for the endpoint `medoid`.
    fn prepare_swap(&self, segment: usize, medoid: usize) -> impl Fn(usize) -> f64 {
        let (first, last, removal_cost) = match medoid == segment || medoid == segment + 1 {
            true => (medoid - 1, medoid + 1, 0.0),
            false => (segment, segment + 1, self.compute_removal_cost(medoid)),
        };
        let compute_loss = self.prepare_replacement(first, last);
        move |position| compute_loss(position) + removal_cost
    }

    fn compute_removal_cost(&self, medoid: usize) -> f64 {
        self.get_segment_loss(medoid - 1, medoid + 1)
            - self.get_segment_loss(medoid - 1, medoid)
            - self.get_segment_loss(medoid, medoid + 1)
    }

    /// Lowers the entry in `losses` of each candidate that follows the endpoint `segment`.
    fn lower_losses(
        &self,
        losses: &mut [f64],
        segment: usize,
        compute_loss: impl Fn(usize) -> f64,
    ) {
        let [start, end] = [segment, segment + 1].map(|end| self.endpoints[end].position);
        for (position, loss) in (start + 1..).zip(&mut losses[start + 1..end]) {
            *loss = loss.min(compute_loss(position));
        }
    }

    /// Returns the tie threshold of `losses`, and the positions whose finite loss is within it.
    fn find_best_positions(&self, losses: &[f64]) -> (f64, impl Iterator<Item = usize>) {
        let threshold = compute_tie_threshold(losses, self.line.rows.len());
        let is_best = move |&position: &usize| losses[position] <= threshold.min(f64::MAX);
        (threshold, (0..losses.len()).filter(is_best))
    }

    /// Returns the index of the last endpoint before `position`.
    fn find_segment(&self, position: usize) -> usize {
        self.endpoints
            .partition_point(|endpoint| endpoint.position < position)
            - 1
    }

    fn insert_medoid(&mut self, position: usize) {
        let index = self.find_segment(position) + 1;
        self.endpoints
            .insert(index, self.line.create_endpoint(position));
    }
}

impl Search for LineSearch<'_> {
    fn compute_loss(&self) -> f64 {
        (1..self.endpoints.len())
            .map(|end| self.get_segment_loss(end - 1, end))
            .sum()
    }

    fn add_best_medoid(&mut self) {
        let mut losses = vec![f64::INFINITY; self.line.values.len()];
        for segment in 0..self.endpoints.len() - 1 {
            self.lower_losses(
                &mut losses,
                segment,
                self.prepare_replacement(segment, segment + 1),
            );
        }
        let positions = self.find_best_positions(&losses).1;
        if let Some(position) = positions.max_by_key(|&position| self.line.get_row(position)) {
            self.insert_medoid(position);
        }
    }

    fn apply_best_swap(&mut self) -> bool {
        let (medoids, previous_loss) = (1..self.endpoints.len() - 1, self.compute_loss());
        let mut losses = vec![f64::INFINITY; self.line.values.len()];
        for segment in 0..medoids.end {
            let (adjacent, others): (Vec<_>, Vec<_>) = medoids
                .clone()
                .partition(|&medoid| medoid == segment || medoid == segment + 1);
            let cheapest = others.into_iter().min_by(|&a, &b| {
                self.compute_removal_cost(a)
                    .total_cmp(&self.compute_removal_cost(b))
            });
            for medoid in adjacent.into_iter().chain(cheapest) {
                self.lower_losses(&mut losses, segment, self.prepare_swap(segment, medoid));
            }
        }
        let (threshold, positions) = self.find_best_positions(&losses);
        let best_position = positions.min_by_key(|&position| self.line.get_row(position));
        let Some(position) = best_position.filter(|_| threshold < previous_loss) else {
            return false;
        };
        let segment = self.find_segment(position);
        let removed_medoid = medoids
            .filter(|&medoid| self.prepare_swap(segment, medoid)(position) <= threshold)
            .min_by_key(|&medoid| self.line.get_row(self.endpoints[medoid].position));
        self.endpoints
            .remove(removed_medoid.expect("one swap has the minimum loss"));
        self.insert_medoid(position);
        self.compute_loss() < previous_loss
    }

    fn finish(self) -> Medoids {
        let medoids = self.endpoints[1..self.endpoints.len() - 1].iter();
        let rows = medoids.map(|medoid| self.line.get_row(medoid.position));
        Medoids::from_rows(&self.line.distance, rows.collect())
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::pam::Pam;
    use crate::distance::Dense;
    use crate::method::Seed;

    #[test]
    fn results_equal_those_on_the_distance_matrix() {
        let mut random = Seed(0).random("points");
        for case in 0..60 {
            let (row_count, limit) = ([1, 2, 9, 40, 90][case % 5], [1, 4, 30, 1 << 20][case % 4]);
            let offset = [0.0, 3e6, 1e15][case % 3];
            let points = Matrix::from_fn(row_count, 1, |row, _| {
                f64::from(random.random_range(0..limit)) + offset * f64::from(row % 7 == 0)
            });
            let distances = Dense::from_distance(&Minkowski::new(&points, Norm::L2)).unwrap();
            for k in [None, Some(2), Some(5)] {
                let pam = Pam {
                    k,
                    max_k: 8,
                    ..Pam::default()
                };
                let (expected, expected_details) = pam.partition(&distances, Seed(0));
                let (actual, details) = pam.partition_points(&points, Seed(0)).unwrap();
                assert_eq!(actual, expected, "case {case}, k = {k:?}");
                for (name, expected) in expected_details.curves {
                    assert_eq!(details.curves[&name].points.len(), expected.points.len());
                    for (actual, expected) in
                        details.curves[&name].points.iter().zip(expected.points)
                    {
                        assert!((actual.1 - expected.1).abs() < 1e-6, "case {case}, {name}");
                    }
                }
            }
        }
    }
}
