//! The nearest-neighbour density at one scale, at points and along edges.

use super::graph::Graph;
use crate::cluster::prototypes::squared_distance;
use crate::matrix::Matrix;

/// A height is the negative logarithm of a neighbourhood's root-mean-square radius: the log density
/// divided by the dimension.
pub struct Density {
    /// The number of neighbours that density is measured over.
    pub scale: usize,
    /// The height at each point.
    pub heights: Vec<f64>,
    /// The mean of each point's patch: the point and its `scale - 1` nearest neighbours.
    centres: Matrix,
    /// The mean squared distance of each patch from its centre.
    spreads: Vec<f64>,
}

impl Density {
    pub fn new(graph: &Graph, scale: usize) -> Self {
        let mut centres = Matrix::zeros(graph.count(), graph.points.columns());
        let (mut heights, mut spreads) = (Vec::new(), Vec::new());
        for (point, coordinates) in graph.points.iter_rows().enumerate() {
            let centre = graph.compute_local_mean(point, scale - 1, |_| true);
            let mean_square = |count| graph.sum_squared_radii(point, count) / scale as f64;
            heights.push(-0.5 * libm::log(mean_square(scale)));
            spreads
                .push((mean_square(scale - 1) - squared_distance(&centre, coordinates)).max(0.0));
            centres.row_mut(point).copy_from_slice(&centre);
        }
        Self {
            scale,
            heights,
            centres,
            spreads,
        }
    }

    /// Returns the minimum of the heights at the `ends` of an edge and at its `midpoint`, so that an
    /// edge cannot bridge a gap.
    pub fn compute_edge_height(&self, ends: [usize; 2], midpoint: &[f64]) -> f64 {
        let [first, second] =
            ends.map(|end| self.spreads[end] + squared_distance(self.centres.row(end), midpoint));
        (-0.5 * libm::log(first.min(second)))
            .min(self.heights[ends[0]])
            .min(self.heights[ends[1]])
    }
}
