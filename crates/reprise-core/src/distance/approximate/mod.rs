//! Approximate nearest neighbours in many dimensions, from an inverted file.
//!
//! The points are partitioned into blocks around centroids, and a query is compared with a fixed
//! number of candidates from its nearest blocks. If there are no more points than candidates, the
//! search is exhaustive. The bits of a result depend on neither the threads nor the SIMD level.

mod byte_codes;
mod index;
mod points;
#[cfg(test)]
mod tests;

use std::convert::identity;
use std::sync::Arc;

use pulp::Arch;

pub(crate) use self::index::InvertedFile;
pub(crate) use self::points::{Conversion, PointSet};
use super::{Neighbours, Norm};
use crate::matrix::Matrix;

/// The number of candidates that [`find_approximate_neighbours`] compares with each row. Up to
/// this many rows, it is exhaustive.
pub const CANDIDATE_COUNT: usize = 4096;

/// Finds approximately the `k` nearest rows of each row of `points`, which are finite, or all other
/// rows if there are fewer. A row is not its own neighbour. Distances have single precision.
///
/// ```
/// use reprise_core::distance::{Norm, find_approximate_neighbours};
/// use reprise_core::matrix::Matrix;
///
/// let points = Matrix::from_rows(&[[0.0, 0.0], [3.0, 4.0], [3.0, 5.0]]);
/// assert_eq!(find_approximate_neighbours(&points, Norm::L2, 2).indices(2), [1, 0]);
/// ```
pub fn find_approximate_neighbours(points: &Matrix, norm: Norm, k: usize) -> Neighbours {
    NeighbourIndex::new(points, norm).find_neighbours(k)
}

/// An [`InvertedFile`] whose queries and distances are in the original unit.
#[derive(Clone, Debug)]
pub(crate) struct NeighbourIndex {
    file: InvertedFile,
    conversion: Conversion,
}

impl NeighbourIndex {
    pub fn new(points: &Matrix, norm: Norm) -> Self {
        let conversion = Conversion::fit(points, identity);
        let points = conversion.convert_points(points, identity);
        Self::from_converted(&points.into(), conversion, norm)
    }

    /// Indexes `points`, which are the result of `conversion`.
    pub fn from_converted(points: &Arc<PointSet>, conversion: Conversion, norm: Norm) -> Self {
        let file = InvertedFile::new(points, norm, CANDIDATE_COUNT, Arch::new());
        Self { file, conversion }
    }

    /// Finds the `k` nearest other points of each indexed point, or all if there are fewer.
    pub fn find_neighbours(&self, k: usize) -> Neighbours {
        self.restore_distances(self.file.find_neighbours(k))
    }

    /// Finds the `k` nearest indexed points of each of `queries`, or all if there are fewer.
    pub fn search(&self, queries: &Matrix, k: usize) -> Neighbours {
        let queries = self.conversion.convert_points(queries, identity);
        self.restore_distances(self.file.search(&queries, k))
    }

    fn restore_distances(&self, mut neighbours: Neighbours) -> Neighbours {
        for distance in &mut neighbours.distances {
            *distance = self.conversion.restore_distance(*distance);
        }
        neighbours
    }
}
