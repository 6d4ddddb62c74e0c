//! The neighbour graph of a point set, in coordinates that make its neighbourhoods round.

use crate::cluster::auto::attributes::mean;
use crate::distance::{Minkowski, Neighbours, Norm, build_minimum_spanning_tree, find_neighbours};
use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;

/// The range of the number of neighbours that are stored for a point.
pub const MIN_NEIGHBOURS: usize = 10;
const MAX_NEIGHBOURS: usize = 128;

/// The maximum number of neighbours to which each point has an edge.
const MAX_EDGE_NEIGHBOURS: usize = 20;

/// The lower bound on a neighbour distance.
const MIN_DISTANCE: f64 = 1e-7;

/// The maximum size of a neighbourhood in [`whiten_neighbourhoods`].
const MAX_WHITENING_NEIGHBOURS: usize = 40;

/// The fraction of the mean variance that is added to each, which limits the stretch of one round.
const WHITENING_RIDGE: f64 = 0.1;

/// The rank of the neighbour whose distance estimates the entropy, and the digamma function there.
const ENTROPY_RANK: usize = 5;
const ENTROPY_RANK_DIGAMMA: f64 = 1.506_117_668_431_8;

/// What [`Graph::estimate_roughness`] measures for independent points, in any dimension.
const RANDOM_ROUGHNESS: f64 = 0.27;

/// The lower bound on the relative roughness.
const MIN_ROUGHNESS: f64 = 0.2;

pub struct Graph {
    pub points: Matrix,
    /// The number of neighbours that are stored for each point: 2√n, within limits.
    pub neighbour_count: usize,
    /// The intrinsic dimension (Levina and Bickel 2004).
    pub dimension: f64,
    neighbours: Neighbours,
    edges: Vec<Vec<(u32, f32)>>,
}

impl Graph {
    /// Takes more than [`MIN_NEIGHBOURS`] points.
    pub fn new(points: Matrix) -> Self {
        let neighbour_count = (4 * points.rows())
            .isqrt()
            .clamp(MIN_NEIGHBOURS, MAX_NEIGHBOURS);
        let distance = Minkowski::new(&points, Norm::L2);
        let (neighbours, tree) = rayon::join(
            || find_neighbours(&distance, neighbour_count),
            || build_minimum_spanning_tree(&distance),
        );
        let iter_from = |point: usize| {
            let pairs = (neighbours.indices(point).iter()).zip(neighbours.distances(point));
            pairs
                .take(MAX_EDGE_NEIGHBOURS)
                .map(move |(&other, &length)| (length, [point, other as usize]))
        };
        let mut edges = vec![Vec::new(); points.rows()];
        for (length, [a, b]) in (0..points.rows()).flat_map(iter_from).chain(tree) {
            edges[a].push((b as u32, length));
            edges[b].push((a as u32, length));
        }
        for list in &mut edges {
            list.sort_by_key(|edge| edge.0);
            list.dedup_by_key(|edge| edge.0);
        }
        let mut graph = Self {
            dimension: points.columns() as f64,
            points,
            neighbour_count,
            neighbours,
            edges,
        };
        let compute_growth = |point| {
            let outer = graph.get_radius(point, MIN_NEIGHBOURS);
            mean((1..MIN_NEIGHBOURS).map(|rank| libm::log(outer / graph.get_radius(point, rank))))
        };
        let dimension = 1.0 / mean((0..graph.count()).map(compute_growth));
        graph.dimension = graph.dimension.min(dimension);
        graph
    }

    pub fn count(&self) -> usize {
        self.points.rows()
    }

    /// Returns the distance from `point` to its neighbour of `rank`, counted from 1.
    pub fn get_radius(&self, point: usize, rank: usize) -> f64 {
        f64::from(self.neighbours.distances(point)[rank - 1]).max(MIN_DISTANCE)
    }

    /// Iterates over the `count` nearest neighbours of `point`, nearest first.
    pub fn iter_neighbours(&self, point: usize, count: usize) -> impl Iterator<Item = usize> {
        let indices = &self.neighbours.indices(point)[..count];
        indices.iter().map(|&index| index as usize)
    }

    /// Returns the edges of `point` as `(other point, length)`. They lead to its neighbours, to the
    /// points whose neighbour it is, and along a spanning tree, so the graph is connected.
    pub fn get_edges(&self, point: usize) -> &[(u32, f32)] {
        &self.edges[point]
    }

    /// Returns the weight of an edge, which follows the local spacing (Zelnik-Manor and Perona 2004).
    pub fn compute_edge_weight(&self, ends: [usize; 2], length: f32) -> f64 {
        let rank = self.neighbour_count.min(MAX_EDGE_NEIGHBOURS);
        let (length, radii) = (
            f64::from(length),
            ends.map(|end| self.get_radius(end, rank)),
        );
        // An edge counts for each end that has the other among its neighbours.
        let multiplicity = radii.iter().filter(|&&radius| length <= radius).count();
        multiplicity as f64 * libm::exp(-2.0 * length * length / (radii[0] * radii[1]))
    }

    /// Returns the sum of the squared distances from `point` to its `count` nearest neighbours.
    pub fn sum_squared_radii(&self, point: usize, count: usize) -> f64 {
        let radii = (1..=count).map(|rank| self.get_radius(point, rank));
        radii.map(|radius| radius * radius).sum()
    }

    /// Returns the mean of `point` and of those of its `count` nearest neighbours that pass `filter`.
    pub fn compute_local_mean(
        &self,
        point: usize,
        count: usize,
        filter: impl Fn(&usize) -> bool,
    ) -> Vec<f64> {
        let (mut sum, mut size) = (self.points.row(point).to_vec(), 1.0);
        for other in self.iter_neighbours(point, count).filter(filter) {
            add_scaled(&mut sum, 1.0, self.points.row(other));
            size += 1.0;
        }
        sum.iter_mut().for_each(|value| *value /= size);
        sum
    }

    /// Estimates the mean log density of the points (Kozachenko and Leonenko 1987), without the
    /// constant term that a mixture's likelihood omits too.
    pub fn estimate_mean_log_density(&self) -> f64 {
        let half_width = self.points.columns() as f64 / 2.0;
        let log_radii = (0..self.count()).map(|it| libm::log(self.get_radius(it, ENTROPY_RANK)));
        ENTROPY_RANK_DIGAMMA - libm::log(self.count() as f64)
            + libm::lgamma(half_width + 1.0)
            + half_width * (std::f64::consts::LN_2 - 2.0 * mean(log_radii))
    }

    /// Estimates how much the log density varies between two small scales, relative to independent
    /// points. It is below 1 for evenly spaced points, such as those of a drawing or a grid.
    pub fn estimate_roughness(&self) -> f64 {
        let compute_log_ratio = |point| {
            let outer = self.sum_squared_radii(point, MIN_NEIGHBOURS);
            self.dimension / 2.0 * libm::log(self.sum_squared_radii(point, 4) / outer)
        };
        let mut ratios: Vec<f64> = (0..self.count()).map(compute_log_ratio).collect();
        ratios.sort_unstable_by(f64::total_cmp);
        let median = ratios[ratios.len() / 2];
        let deviation = mean(ratios.iter().map(|ratio| (ratio - median).abs()));
        (deviation / RANDOM_ROUGHNESS).max(MIN_ROUGHNESS)
    }
}

/// Transforms `points` linearly so that the mean shape of their neighbourhoods is nearer to a
/// sphere. Repeating this undoes the stretch that standardising gives to a row of clusters.
pub fn whiten_neighbourhoods(points: &mut Matrix) {
    let (count, width) = (points.rows(), points.columns());
    let size = (count / 2)
        .isqrt()
        .clamp(MIN_NEIGHBOURS, MAX_WHITENING_NEIGHBOURS);
    let neighbours = find_neighbours(&Minkowski::new(points, Norm::L2), size);
    // The mean of the neighbourhoods' covariances, each scaled to a trace of 1.
    let mut covariance = Matrix::zeros(width, width);
    for point in 0..count {
        let rows: Vec<usize> = (neighbours.indices(point).iter().map(|&it| it as usize)).collect();
        let mut offsets = points.select_rows(&rows);
        let centre: Vec<f64> = (0..width).map(|axis| mean(offsets.column(axis))).collect();
        (0..size).for_each(|row| add_scaled(offsets.row_mut(row), -1.0, &centre));
        let trace = dot(offsets.values(), offsets.values()).max(MIN_DISTANCE * MIN_DISTANCE);
        for offset in offsets.iter_rows() {
            for (axis, value) in offset.iter().enumerate() {
                add_scaled(
                    covariance.row_mut(axis),
                    value / (trace * count as f64),
                    offset,
                );
            }
        }
    }
    for axis in 0..width {
        covariance[(axis, axis)] += WHITENING_RIDGE / width as f64;
    }
    // Cholesky's elimination, applied to the coordinates too.
    for axis in 0..width {
        let pivots = covariance.row(axis).to_vec();
        let factors: Vec<f64> = pivots.iter().map(|it| it / pivots[axis]).collect();
        let deviation = (pivots[axis] * width as f64 / (1.0 + WHITENING_RIDGE)).sqrt();
        for (other, factor) in factors.iter().enumerate().skip(axis + 1) {
            add_scaled(covariance.row_mut(other), -factor, &pivots);
        }
        for point in 0..count {
            let row = points.row_mut(point);
            let value = row[axis];
            add_scaled(&mut row[axis + 1..], -value, &factors[axis + 1..]);
            row[axis] = value / deviation;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::cluster::prototypes::squared_distance;
    use crate::method::Seed;

    fn draw_normal_points(count: usize, width: usize) -> Matrix {
        let mut random = Seed(0).random("points");
        Matrix::from_fn(count, width, |_, _| random.sample(StandardNormal))
    }

    #[test]
    fn the_mean_log_density_of_a_standard_normal_is_minus_a_half_per_column() {
        for width in 1..=3 {
            let actual = Graph::new(draw_normal_points(600, width)).estimate_mean_log_density();
            assert!((actual + width as f64 / 2.0).abs() < 0.2, "{actual}");
        }
    }

    #[test]
    fn whitening_makes_thin_slanted_clusters_rounder() {
        // Ten clusters whose axes, (1, 1) and (1, −1), have the ratio 10.
        let normal = draw_normal_points(200, 2);
        let mut points = Matrix::from_fn(200, 2, |row, axis| match row {
            0 => 0.0,
            1 => 10.0,
            2 => [1.0, -1.0][axis],
            _ => {
                let across = normal[(row, 1)] + 100.0 * (row % 10) as f64;
                10.0 * normal[(row, 0)] + [1.0, -1.0][axis] * across
            }
        });
        (0..4).for_each(|_| whiten_neighbourhoods(&mut points));
        let [along, across] = [1, 2].map(|row| squared_distance(points.row(0), points.row(row)));
        assert!((0.5..2.0).contains(&(along / across).sqrt()));
    }
}
