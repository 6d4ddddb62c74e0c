//! The features as `graph` compares them: whitened, in single precision, under the L1 distance.

use std::ops::Range;
use std::sync::Arc;

use pulp::Arch;

use crate::distance::{Conversion, Distance, NeighbourIndex, Neighbours, Norm, PointSet};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::reduce::{Projection, Whitening};
use crate::retrieval::Query;
use crate::simd::run_vectorised;

pub struct GraphSpace {
    /// The database as it was given.
    pub features: Arc<Matrix>,
    whitening: Option<Whitening>,
    conversion: Conversion,
    points: Arc<PointSet>,
}

impl GraphSpace {
    pub fn fit(features: &Arc<Matrix>, is_whitened: bool) -> Result<Self, MethodError> {
        let whitening = is_whitened.then(|| Whitening::fit(features)).transpose()?;
        let transform = |points| apply_whitening(whitening.as_ref(), points);
        let conversion = Conversion::fit(features, transform);
        Ok(Self {
            features: Arc::clone(features),
            points: conversion.convert_points(features, transform).into(),
            whitening,
            conversion,
        })
    }

    /// Finds approximately the `k` nearest other images of each image.
    pub fn find_neighbours(&self, k: usize) -> Neighbours {
        NeighbourIndex::from_converted(&self.points, self.conversion.clone(), Norm::L1)
            .find_neighbours(k)
    }

    /// Computes the distance from `query` to every image.
    pub fn compute_distances(&self, query: Query<'_>) -> Vec<f32> {
        let point = match query {
            Query::Member(row) => self.points.select_rows([row]),
            Query::Outside(features) => {
                let transform = |points| apply_whitening(self.whitening.as_ref(), points);
                (self.conversion).convert_points(&Matrix::from_rows(&[features]), transform)
            }
        };
        let mut distances = vec![0.0; self.rows()];
        self.fill_from_point(&point.values, 0..self.rows(), &mut distances);
        distances
    }

    fn fill_from_point(&self, point: &[f32], others: Range<usize>, out: &mut [f32]) {
        run_vectorised(
            Arch::new(),
            #[inline(always)]
            || {
                for (other, out) in others.zip(out) {
                    let distance = self.points.compute_l1_distance(other, point);
                    *out = self.conversion.restore_distance(distance);
                }
            },
        );
    }
}

impl Distance for GraphSpace {
    fn rows(&self) -> usize {
        self.features.rows()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        self.fill_from_point(self.points.row(row), others, out);
    }
}

fn apply_whitening(whitening: Option<&Whitening>, points: Matrix) -> Matrix {
    match whitening {
        Some(whitening) => whitening.project(&points),
        None => points,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_match_double_precision_far_from_the_origin() {
        let get_value = |row: usize, dim: usize| 1e6 + libm::sin((row * (row + dim)) as f64);
        let features = Arc::new(Matrix::from_fn(600, 19, get_value));
        let whitened = Whitening::fit(&features).unwrap().project(&features);
        for (is_whitened, points) in [(false, &*features), (true, &whitened)] {
            let space = GraphSpace::fit(&features, is_whitened).unwrap();
            let expected = Norm::L1.compute_distances(points, points.row(7));
            for query in [Query::Member(7), Query::Outside(features.row(7))] {
                let actual = space.compute_distances(query);
                assert!((actual.iter().zip(&expected)).all(|(x, y)| (x - y).abs() < 1e-4));
            }
        }
    }
}
