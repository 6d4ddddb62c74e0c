//! The mean of the rows within a fixed radius of any point.

use std::sync::Arc;

use pulp::Arch;

use crate::cluster::prototypes::{LANES, compute_lane_distances};
use crate::distance::Distance;
use crate::distance::tree::{Overlap, Tree};
use crate::linalg::{add_scaled, dot};
use crate::matrix::Matrix;
use crate::simd::run_vectorised;

/// A k-d tree with the sums of each node's rows, so that a node inside the ball is added at once.
pub(super) struct BallIndex<'a> {
    tree: Tree<'a>,
    squared_radius: f64,
    /// The columns of each tile.
    columns: Vec<[f64; LANES]>,
    /// For each node, the sum of each column followed by the number of rows.
    node_sums: Vec<Vec<f64>>,
    arch: Arch,
}

impl<'a> BallIndex<'a> {
    /// Indexes `points`, whose Euclidean distance is `distance`.
    pub fn new(points: &Matrix, distance: &'a dyn Distance, radius: f64) -> Self {
        let (tree, width) = (Tree::new(Arc::new(distance)), points.columns());
        let tile_count = tree.slot_count() / LANES;
        let mut columns = vec![[0.0; LANES]; tile_count * width];
        let mut tile_sums = Matrix::zeros(tile_count, width + 1);
        for slot in tree.iter_occupied() {
            let (tile, point) = (slot / LANES, points.row(tree.rows()[slot] as usize));
            for (column, &value) in columns[tile * width..].iter_mut().zip(point) {
                column[slot % LANES] = value;
            }
            let weight = tree.weights()[slot].into();
            add_scaled(tile_sums.row_mut(tile), weight, point);
            tile_sums[(tile, width)] += weight;
        }
        let node_sums = tree.aggregate_nodes(
            |tile| tile_sums.row(tile).to_vec(),
            |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect(),
        );
        Self {
            tree,
            squared_radius: radius * radius,
            columns,
            node_sums,
            arch: Arch::new(),
        }
    }

    /// Returns the number of rows within the radius of `centre`, and their mean, or `centre` if
    /// there are none.
    pub fn compute_mean(&self, centre: &[f64]) -> (u64, Vec<f64>) {
        let mut sums = vec![0.0; centre.len() + 1];
        let add_rows = |overlap| match overlap {
            Overlap::ContainedNode(node) => add_scaled(&mut sums, 1.0, &self.node_sums[node]),
            Overlap::IntersectedTile(tile) => run_vectorised(
                self.arch,
                #[inline(always)]
                || self.add_tile_rows(tile, centre, &mut sums),
            ),
        };
        (self.tree).visit_ball(centre, self.squared_radius, add_rows);
        match sums.pop() {
            Some(count) if count > 0.0 => {
                sums.iter_mut().for_each(|sum| *sum /= count);
                (count as u64, sums)
            }
            _ => (0, centre.to_vec()),
        }
    }

    /// Adds to `sums` the rows of `tile` that are within the radius of `centre`.
    #[inline(always)]
    fn add_tile_rows(&self, tile: usize, centre: &[f64], sums: &mut [f64]) {
        let columns = &self.columns[tile * centre.len()..][..centre.len()];
        let squares = compute_lane_distances(columns, centre);
        let row_counts = &self.tree.weights().as_chunks::<LANES>().0[tile];
        let (mut weights, mut total) = ([0.0; LANES], 0);
        for lane in 0..LANES {
            let count = row_counts[lane] * u32::from(squares[lane] <= self.squared_radius);
            (weights[lane], total) = (count.into(), total + count);
        }
        if total > 0 {
            sums[centre.len()] += f64::from(total);
            for index in 0..columns.len() {
                sums[index] += dot(&columns[index], &weights);
            }
        }
    }
}
