//! Stores all pairs of an expensive distance, using its symmetry.

use rayon::prelude::*;

use super::{Dense, Distance};
use crate::method::{MethodError, memory};
use crate::progress::Step;

/// The number of rows kept in cache during a pass; a multiple of the SIMD width.
const BLOCK_ROWS: usize = 16;

impl Dense {
    /// The same as [`Dense::from_distance`], computing each pair once.
    pub fn from_expensive_distance(distance: &dyn Distance) -> Result<Self, MethodError> {
        let rows = distance.rows();
        memory::require::<f32>(rows, rows, "the distance matrix")?;
        let mut values = vec![0.0; rows * rows];
        let step = Step::new("distances", rows * rows / 2);
        let blocks = values.par_chunks_mut(BLOCK_ROWS * rows.max(1)).enumerate();
        blocks.with_max_len(1).for_each(|(block, out)| {
            let members = block * BLOCK_ROWS..rows.min((block + 1) * BLOCK_ROWS);
            let mut column = vec![0.0; members.len()];
            for row in 0..members.end {
                distance.fill(row, members.clone(), &mut column);
                for (out, &value) in out.chunks_mut(rows).zip(&column) {
                    out[row] = value;
                }
            }
            step.advance(members.len() * (members.start + members.end) / 2);
        });
        for block in (0..rows).step_by(BLOCK_ROWS) {
            for other in block + BLOCK_ROWS..rows {
                for row in block..block + BLOCK_ROWS {
                    values[row * rows + other] = values[other * rows + row];
                }
            }
        }
        Ok(Self::from_values(rows, values))
    }
}
