//! Positions new points in a fitted layout.

use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::compute_memberships;
use super::layout::compute_attraction;
use crate::distance::{NeighbourIndex, Norm};
use crate::linalg::add_scaled;
use crate::matrix::Matrix;
use crate::progress::Step;
use crate::reduce::Projection;

/// The number of reweighting steps that position a new point.
const ITERATION_COUNT: usize = 20;
/// The number of points in a parallel task.
const BATCH_SIZE: usize = 480;

/// Positions a new point at a minimum of the attractive loss to its training neighbours.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UmapProjection {
    pub(super) training_points: Matrix,
    pub(super) coordinates: Matrix,
    pub(super) neighbours: usize,
    /// The index of `training_points`, which is rebuilt after deserialisation.
    #[serde(skip)]
    pub(super) index: OnceLock<NeighbourIndex>,
}

impl UmapProjection {
    /// The coordinates of the training points.
    pub fn coordinates(&self) -> &Matrix {
        &self.coordinates
    }

    fn get_index(&self) -> &NeighbourIndex {
        self.index.get().unwrap_or_else(|| {
            // Built outside `get_or_init`, which would deadlock if this thread stole another
            // projection while waiting for parallel work.
            let index = NeighbourIndex::new(&self.training_points, Norm::L2);
            self.index.get_or_init(|| index)
        })
    }

    /// Positions the point whose nearest training `rows` are at the ascending `distances`.
    fn position_point(&self, rows: &[u32], distances: &[f32]) -> Vec<f64> {
        let anchors =
            (self.coordinates).select_rows(&Vec::from_iter(rows.iter().map(|&row| row as usize)));
        if distances.first() == Some(&0.0) {
            return anchors.row(0).to_vec();
        }
        let memberships = compute_memberships(distances);
        // The first step gives the weighted mean, which may lie between two clusters. Reweighting
        // moves it into one.
        let (mut weights, mut position) = (memberships.clone(), vec![0.0; anchors.columns()]);
        for _ in 0..ITERATION_COUNT {
            let total: f64 = weights.iter().sum();
            position.fill(0.0);
            for (anchor, weight) in anchors.iter_rows().zip(&weights) {
                add_scaled(&mut position, weight / total, anchor);
            }
            let lengths = Norm::L2.compute_distances(&anchors, &position);
            for ((weight, membership), length) in weights.iter_mut().zip(&memberships).zip(lengths)
            {
                *weight = membership * f64::from(compute_attraction(length * length));
            }
        }
        position
    }
}

impl Projection for UmapProjection {
    fn project(&self, points: &Matrix) -> Matrix {
        let (index, rows) = (self.get_index(), Vec::from_iter(0..points.rows()));
        let step = Step::new("UMAP projection", points.rows());
        let project_batch = |rows: &[usize]| {
            step.advance(rows.len());
            let nearest = index.search(&points.select_rows(rows), self.neighbours - 1);
            (0..rows.len()).flat_map(move |row| {
                self.position_point(nearest.indices(row), nearest.distances(row))
            })
        };
        let values = rows.par_chunks(BATCH_SIZE).flat_map_iter(project_batch);
        Matrix::new(points.rows(), self.coordinates.columns(), values.collect())
    }
}
