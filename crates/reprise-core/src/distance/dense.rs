//! Every distance, computed once and stored.

use std::ops::Range;

use rayon::prelude::*;

use super::Distance;
use crate::method::{MethodError, memory};
use crate::progress::Step;

/// A stored n × n matrix of distances.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    rows: usize,
    values: Vec<f32>,
}

impl Dense {
    /// Stores every distance of `distance`, or fails if they do not fit in memory.
    pub fn from_distance(distance: &dyn Distance) -> Result<Self, MethodError> {
        let rows = distance.rows();
        let values = Self::compute_block(distance, 0..rows, 0..rows)?;
        Ok(Self { rows, values })
    }

    /// Returns the distances from each of `rows` to each of `others` in row-major order, or fails if
    /// they do not fit in memory.
    pub fn compute_block(
        distance: &dyn Distance,
        rows: Range<usize>,
        others: Range<usize>,
    ) -> Result<Vec<f32>, MethodError> {
        memory::require::<f32>(rows.len(), others.len(), "the distance matrix")?;
        let mut values = vec![0.0; rows.len() * others.len()];
        let step = Step::new("distances", rows.len());
        let outputs = values.par_chunks_mut(others.len().max(1));
        outputs.zip(rows).for_each(|(out, row)| {
            distance.fill(row, others.clone(), out);
            step.advance(1);
        });
        Ok(values)
    }

    /// Wraps row-major `values`, which satisfy the contract of [`Distance`]. Panics unless there
    /// are `rows × rows` of them.
    pub fn from_values(rows: usize, values: Vec<f32>) -> Self {
        assert_eq!(values.len(), rows * rows, "a distance matrix is square");
        Self { rows, values }
    }

    /// The distances from `row` to every row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.rows..][..self.rows]
    }
}

impl Distance for Dense {
    fn rows(&self) -> usize {
        self.rows
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        out.copy_from_slice(&self.row(row)[others]);
    }
}
