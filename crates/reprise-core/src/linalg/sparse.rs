//! Sparse symmetric matrices, which are weighted graphs.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::eigen::{Eigenpairs, Symmetric, compute_largest_eigenpairs};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::partition::UnionFind;

/// The columns of a block that are summed together in registers.
const LANES: usize = 8;
/// A task has about this many multiplications.
const TASK_SIZE: usize = 1 << 18;

/// A symmetric matrix that stores only its non-zero entries, row by row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sparse {
    starts: Vec<usize>,
    columns: Vec<u32>,
    weights: Vec<f64>,
}

impl Sparse {
    /// The matrix of an undirected graph on `nodes` nodes.
    ///
    /// An edge `(i, j, weight)` adds its weight at both (i, j) and (j, i), or once if i = j. So an
    /// edge that is listed twice, in either direction, has the sum of its weights.
    pub fn from_edges(nodes: usize, edges: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        Self::from_edge_iterator(nodes, Vec::from_iter(edges).iter().copied())
    }

    /// Like [`Self::from_edges`], but iterates over `edges` twice instead of storing them.
    pub fn from_edge_iterator(
        nodes: usize,
        edges: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Self {
        let mut starts = vec![0; nodes + 1];
        edges.clone().for_each(|(from, to, _)| {
            starts[from + 1] += 1;
            starts[to + 1] += usize::from(from != to);
        });
        (0..nodes).for_each(|row| starts[row + 1] += starts[row]);
        let (mut columns, mut weights) = (vec![0; starts[nodes]], vec![0.0; starts[nodes]]);
        let mut ends = starts.clone();
        edges.for_each(|(from, to, weight)| {
            for &(row, column) in &[(from, to), (to, from)][usize::from(from == to)..] {
                (columns[ends[row]], weights[ends[row]]) = (column as u32, weight);
                ends[row] += 1;
            }
        });
        // Each row is sorted and its duplicates are summed, in place.
        let (mut length, mut entries) = (0, Vec::new());
        for row in 0..nodes {
            entries.clear();
            entries.extend((starts[row]..ends[row]).map(|entry| (columns[entry], weights[entry])));
            entries.sort_by_key(|&(column, _)| column);
            starts[row] = length;
            for duplicates in entries.chunk_by(|one, other| one.0 == other.0) {
                columns[length] = duplicates[0].0;
                weights[length] = duplicates.iter().map(|&(_, weight)| weight).sum();
                length += 1;
            }
        }
        starts[nodes] = length;
        columns.truncate(length);
        columns.shrink_to_fit();
        weights.truncate(length);
        weights.shrink_to_fit();
        Self {
            starts,
            columns,
            weights,
        }
    }

    /// The columns and weights of one row's entries, by rising column.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let span = self.starts[row]..self.starts[row + 1];
        let columns = self.columns[span.clone()].iter();
        (columns.zip(&self.weights[span])).map(|(&column, &weight)| (column as usize, weight))
    }

    /// The sum of one row's weights, each times the `value` of its column.
    #[inline(always)]
    pub fn row_sum(&self, row: usize, value: impl Fn(usize) -> f64) -> f64 {
        let span = self.starts[row]..self.starts[row + 1];
        let (columns, last_columns) = self.columns[span.clone()].as_chunks::<4>();
        let (weights, last_weights) = self.weights[span].as_chunks::<4>();
        // Separate sums let the additions overlap.
        let mut sums = [0.0; 4];
        for (columns, weights) in columns.iter().zip(weights) {
            for lane in 0..4 {
                sums[lane] += weights[lane] * value(columns[lane] as usize);
            }
        }
        for (&column, weight) in last_columns.iter().zip(last_weights) {
            sums[0] += weight * value(column as usize);
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// The sum of each row.
    pub fn compute_degrees(&self) -> Vec<f64> {
        let degree = |row| self.row(row).map(|(_, weight)| weight).sum();
        (0..self.order()).map(degree).collect()
    }

    /// D^(−½)·W·D^(−½) for the degrees D. A node without weight keeps a row of zeros.
    pub fn into_normalised(mut self) -> Self {
        let inverse_root = |degree: f64| {
            if degree > 0.0 {
                degree.sqrt().recip()
            } else {
                0.0
            }
        };
        let scales: Vec<f64> = self
            .compute_degrees()
            .into_iter()
            .map(inverse_root)
            .collect();
        for (row, span) in self.starts.windows(2).enumerate() {
            for entry in span[0]..span[1] {
                self.weights[entry] *= scales[row] * scales[self.columns[entry] as usize];
            }
        }
        self
    }

    /// Replaces the entries below the diagonal, row by row, and their mirror images by `weights`.
    pub(crate) fn set_lower_weights(&mut self, weights: impl IntoIterator<Item = f64>) {
        let mut weights = weights.into_iter();
        // The next entry above the diagonal of each row so far.
        let mut upper_entries: Vec<usize> = Vec::with_capacity(self.order());
        for (row, &[start, end]) in self.starts.array_windows().enumerate() {
            let columns = &self.columns[start..end];
            let lower_columns = columns
                .iter()
                .take_while(|&&column| (column as usize) < row);
            for ((&column, entry), weight) in lower_columns.zip(start..).zip(&mut weights) {
                let mirror = &mut upper_entries[column as usize];
                (self.weights[entry], self.weights[*mirror]) = (weight, weight);
                *mirror += 1;
            }
            upper_entries.push(start + columns.partition_point(|&column| column as usize <= row));
        }
    }

    /// Each node's connected component, numbered from 0 in order of appearance.
    pub fn find_components(&self) -> Vec<usize> {
        let sets = UnionFind::new(self.order());
        for node in 0..self.order() {
            for (other, _) in self.row(node) {
                sets.union(node as u32, other as u32);
            }
        }
        sets.to_labels()
            .into_iter()
            .map(|label| label as usize)
            .collect()
    }

    /// The `count` algebraically largest eigenpairs, or all of them if there are fewer.
    pub fn compute_largest_eigenpairs(&self, count: usize) -> Result<Eigenpairs, MethodError> {
        compute_largest_eigenpairs(self, count)
    }
}

impl Symmetric for Sparse {
    fn order(&self) -> usize {
        self.starts.len() - 1
    }

    fn apply(&self, block: &Matrix, out: &mut Matrix) {
        let width = block.columns().max(1);
        let rows = TASK_SIZE * self.order() / (self.weights.len() * width).max(1) + 1;
        let tasks = out.values_mut().par_chunks_mut(rows * width).enumerate();
        tasks.for_each(|(task, out)| {
            Arch::new().dispatch(RowProducts {
                matrix: self,
                first_row: task * rows,
                block,
                out,
            });
        });
    }
}

struct RowProducts<'a> {
    matrix: &'a Sparse,
    first_row: usize,
    block: &'a Matrix,
    out: &'a mut [f64],
}

impl WithSimd for RowProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (width, values) = (self.block.columns(), self.block.values());
        if width == 1 {
            for (row, out) in (self.first_row..).zip(self.out) {
                *out = self.matrix.row_sum(row, |column| values[column]);
            }
            return;
        }
        for (offset, out) in self.out.chunks_exact_mut(width).enumerate() {
            let entries = self.matrix.row(self.first_row + offset);
            let (aligned, remainder) = out.as_chunks_mut::<LANES>();
            for (chunk, out) in aligned.iter_mut().enumerate() {
                let mut sums = [0.0; LANES];
                for (column, weight) in entries.clone() {
                    let lanes = &values[column * width + chunk * LANES..][..LANES];
                    for lane in 0..LANES {
                        sums[lane] += weight * lanes[lane];
                    }
                }
                *out = sums;
            }
            for (column_index, out) in (aligned.len() * LANES..).zip(remainder) {
                *out = self.matrix.row_sum(self.first_row + offset, |column| {
                    values[column * width + column_index]
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lower_weights_are_set_row_by_row_and_mirrored() {
        let build_graph = |[a, b, c]: [f64; 3]| {
            Sparse::from_edges(4, [(1, 1, 9.0), (0, 1, a), (3, 1, c), (0, 3, b)])
        };
        let mut graph = build_graph([1.0; 3]);
        graph.set_lower_weights([2.0, 3.0, 4.0]);
        assert_eq!(graph, build_graph([2.0, 3.0, 4.0]));
    }

    #[test]
    fn edges_are_mirrored_and_repeats_add_up() {
        let graph = Sparse::from_edges(4, [(0, 1, 1.0), (1, 0, 3.0), (2, 2, 5.0)]);
        assert_eq!(graph.compute_degrees(), [4.0, 4.0, 5.0, 0.0]);
        assert_eq!(graph.find_components(), [0, 0, 1, 2]);
        assert_eq!(
            graph.into_normalised().row(1).collect::<Vec<_>>(),
            [(0, 1.0)]
        );
    }
}
