//! Maximum-weight matching in a sparse bipartite graph.
//!
//! A contingency table of thousands of clusters and classes is nearly all zeros, on which the dense
//! Hungarian method would need cubic time and quadratic memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Returns the weight of a maximum matching. `edges[row]` lists that row's `(column, weight)`
/// pairs.
pub(super) fn compute_max_weight(edges: &[Vec<(usize, i64)>], column_count: usize) -> i64 {
    let mut matching = Matching {
        edges,
        row_potential: vec![0; edges.len()],
        column_potential: vec![0; column_count],
        matched_column: vec![None; edges.len()],
        matched_row: vec![None; column_count],
        search_state: vec![UNREACHED; column_count],
    };
    (0..edges.len()).for_each(|row| matching.insert_row(row));
    // At the optimum, the sum of the dual potentials equals the weight of the matching.
    let potentials = matching
        .row_potential
        .iter()
        .chain(&matching.column_potential);
    potentials.sum()
}

const UNREACHED: (i64, usize) = (i64::MAX, 0);

/// Invariant: the potentials of an edge's endpoints sum to at least its weight, with equality if
/// the edge is matched. An unmatched vertex has potential 0.
struct Matching<'a> {
    edges: &'a [Vec<(usize, i64)>],
    row_potential: Vec<i64>,
    column_potential: Vec<i64>,
    matched_column: Vec<Option<usize>>,
    matched_row: Vec<Option<usize>>,
    /// Each column's distance in the current search, and its predecessor row.
    search_state: Vec<(i64, usize)>,
}

impl Matching<'_> {
    /// Inserts row `start` along the shortest augmenting path, which ends at a free column or by
    /// unmatching a row.
    fn insert_row(&mut self, start: usize) {
        let compute_gain =
            |&(column, weight): &(usize, i64)| weight - self.column_potential[column];
        self.row_potential[start] = self.edges[start].iter().map(compute_gain).fold(0, i64::max);
        let (mut min_distance, mut last_row, mut free_column) = (i64::MAX, start, None);
        let mut visited_columns = Vec::new();
        let mut queue = BinaryHeap::from([Reverse((0, 0, start))]);
        while let Some(Reverse((distance, _, row))) = queue.pop() {
            if distance >= min_distance {
                break;
            }
            if self.matched_column[row].is_some_and(|column| self.search_state[column].0 < distance)
            {
                continue;
            }
            let base = distance + self.row_potential[row];
            if base < min_distance {
                (min_distance, last_row, free_column) = (base, row, None);
            }
            for &(column, weight) in &self.edges[row] {
                let distance = base + self.column_potential[column] - weight;
                if distance >= min_distance.min(self.search_state[column].0) {
                    continue;
                }
                match self.matched_row[column] {
                    None => (min_distance, last_row, free_column) = (distance, row, Some(column)),
                    Some(owner_row) => {
                        self.search_state[column] = (distance, row);
                        visited_columns.push((column, owner_row));
                        // Ties are popped in insertion order, which keeps paths short.
                        queue.push(Reverse((distance, visited_columns.len(), owner_row)));
                    }
                }
            }
        }
        self.augment_path(last_row, free_column);
        self.row_potential[start] -= min_distance;
        for (column, owner_row) in visited_columns {
            let (distance, _) = std::mem::replace(&mut self.search_state[column], UNREACHED);
            let slack = (min_distance - distance).max(0);
            self.column_potential[column] += slack;
            self.row_potential[owner_row] -= slack;
        }
    }

    /// Matches `column` to `row`, and reassigns each freed column backwards along the path.
    fn augment_path(&mut self, mut row: usize, mut column: Option<usize>) {
        loop {
            if let Some(column) = column {
                self.matched_row[column] = Some(row);
            }
            let Some(freed_column) = std::mem::replace(&mut self.matched_column[row], column)
            else {
                return;
            };
            (row, column) = (self.search_state[freed_column].1, Some(freed_column));
        }
    }
}

#[cfg(test)]
mod tests {
    use pathfinding::prelude::{Matrix, kuhn_munkres};
    use rand::RngExt;

    use crate::method::Seed;

    #[test]
    fn equals_the_dense_hungarian_method() {
        let mut random = Seed(1).random("graphs");
        for _ in 0..500 {
            let (row_count, column_count) =
                (random.random_range(1..14), random.random_range(1..14));
            let (density, max_weight) = (random.random_range(0.1..1.0), random.random_range(1..30));
            let mut dense = Matrix::new_square(row_count.max(column_count), 0);
            let mut edges = vec![Vec::new(); row_count];
            for (row, edges) in edges.iter_mut().enumerate() {
                for column in 0..column_count {
                    if random.random_bool(density) {
                        dense[(row, column)] = random.random_range(1..=max_weight);
                        edges.push((column, dense[(row, column)]));
                    }
                }
            }
            assert_eq!(
                super::compute_max_weight(&edges, column_count),
                kuhn_munkres(&dense).0
            );
        }
    }
}
