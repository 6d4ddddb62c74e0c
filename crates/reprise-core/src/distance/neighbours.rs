//! Exact neighbour queries by row index.

use std::sync::Arc;

use rayon::prelude::*;

use super::Distance;
use super::tree::{Edge, Neighbour, Tree};
use crate::partition::{INVALID_INDEX, UnionFind};

/// The same number of nearest rows for each row, nearest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours {
    pub(super) k: usize,
    pub(super) indices: Vec<u32>,
    pub(super) distances: Vec<f32>,
}

impl Neighbours {
    /// The rows nearest to `row`.
    pub fn indices(&self, row: usize) -> &[u32] {
        &self.indices[row * self.k..][..self.k]
    }

    /// The distances to [`Self::indices`].
    pub fn distances(&self, row: usize) -> &[f32] {
        &self.distances[row * self.k..][..self.k]
    }
}

/// Finds the `k` nearest rows of each row, or all other rows if there are fewer. A row is not its
/// own neighbour, and ties go to the earlier row.
pub fn find_neighbours(distance: &dyn Distance, k: usize) -> Neighbours {
    let rows = distance.rows();
    let k = k.min(rows.saturating_sub(1));
    let tree = Tree::new(Arc::new(distance));
    let lists = tree.find_nearest(k + 1);
    let mut next_duplicate = vec![INVALID_INDEX; rows];
    let mut first_duplicates = vec![INVALID_INDEX; tree.slot_count()];
    for row in (0..rows).rev() {
        if let Some(slot) = tree.get_slot(row) {
            next_duplicate[row] = std::mem::replace(&mut first_duplicates[slot], row as u32);
        }
    }
    let blank_rows = (0..rows).filter(|&row| tree.get_slot(row).is_none());
    let blank_rows: Vec<usize> = blank_rows.take(k).collect();
    let collect_candidates = |row: usize, neighbours: &mut Vec<Neighbour>| {
        let measure = |other: usize| Neighbour::new(distance.between(row, other), other as u32);
        let Some(slot) = tree.get_slot(row) else {
            return neighbours.extend((0..=k).map(measure));
        };
        for neighbour in lists.get(slot) {
            if neighbours.len() > k
                && neighbours[neighbours.len() - 1].distance() < neighbour.distance()
            {
                break;
            }
            let next = |&duplicate: &u32| {
                Some(next_duplicate[duplicate as usize]).filter(|&row| row != INVALID_INDEX)
            };
            let duplicates = std::iter::successors(Some(neighbour.id()), next).take(k + 1);
            neighbours.extend(
                duplicates.map(|duplicate| Neighbour::new(neighbour.distance(), duplicate)),
            );
        }
        neighbours.extend(blank_rows.iter().copied().map(measure));
    };
    let (mut indices, mut distances) = (vec![0; rows * k], vec![0.0; rows * k]);
    let outputs = indices.par_chunks_mut(k.max(1));
    let outputs = outputs.zip(distances.par_chunks_mut(k.max(1))).enumerate();
    outputs.for_each_init(Vec::new, |neighbours, (row, (indices, distances))| {
        neighbours.clear();
        collect_candidates(row, neighbours);
        neighbours.sort_unstable();
        let others = neighbours
            .iter()
            .filter(|neighbour| neighbour.id() as usize != row);
        for ((index, distance), neighbour) in indices.iter_mut().zip(distances).zip(others) {
            (*index, *distance) = (neighbour.id(), neighbour.distance());
        }
    });
    Neighbours {
        k,
        indices,
        distances,
    }
}

/// For each row from `reference_count` on, finds the nearest of the rows before it: the
/// references. Ties go to the earliest reference. Rows without any value get `None`.
pub fn find_nearest_references(
    distance: &dyn Distance,
    reference_count: usize,
) -> Vec<Option<usize>> {
    let tree = Tree::new(Arc::new(distance));
    // All other rows share one rank, so their searches find only references.
    let get_rank = |&row: &u32| match row {
        INVALID_INDEX => INVALID_INDEX,
        row => row.min(reference_count as u32),
    };
    let ranks: Vec<u32> = tree.rows().iter().map(get_rank).collect();
    // No rank is below 0, so a reference starts no search.
    let get_limit = |&rank: &u32| {
        if rank as usize == reference_count {
            rank
        } else {
            0
        }
    };
    let limits: Vec<u32> = ranks.iter().map(get_limit).collect();
    let neighbours = tree.find_nearest_below(&ranks, &limits);
    let get_reference = |row: usize| {
        let slot = tree.get_slot(row)?;
        let mut candidates = [ranks[slot], neighbours[slot].id()].into_iter();
        candidates
            .find(|&rank| (rank as usize) < reference_count)
            .map(|rank| rank as usize)
    };
    (reference_count..distance.rows())
        .map(get_reference)
        .collect()
}

/// Returns the edges of a minimum spanning tree over the rows that have values, shortest first,
/// as `(length, [lower row, higher row])`.
pub fn build_minimum_spanning_tree(distance: &dyn Distance) -> Vec<(f32, [usize; 2])> {
    let tree = Tree::new(Arc::new(distance));
    let (_, slot_edges) = tree.build_spanning_tree(1);
    sort_row_edges(&tree, slot_edges, tree.iter_duplicate_pairs())
}

/// Returns the shortest edges that connect the `components` of the rows, in the format of
/// [`build_minimum_spanning_tree`]. Components are numbered below the row count.
pub fn find_connecting_edges(
    distance: &dyn Distance,
    components: &[usize],
) -> Vec<(f32, [usize; 2])> {
    let tree = Tree::new(Arc::new(distance));
    let sets = UnionFind::new(components.len());
    let connects = |&[a, b]: &[usize; 2]| sets.union(components[a] as u32, components[b] as u32);
    let duplicate_pairs: Vec<_> = tree.iter_duplicate_pairs().filter(connects).collect();
    let get_label = |&row: &u32| {
        let component = components.get(row as usize);
        component.map_or(INVALID_INDEX, |&component| sets.find_root(component as u32))
    };
    let slot_edges = tree.connect_components(tree.rows().iter().map(get_label).collect());
    sort_row_edges(&tree, slot_edges, duplicate_pairs)
}

/// Converts `slot_edges` to rows, adds an edge of length 0 for each of `duplicate_pairs`, and sorts.
fn sort_row_edges(
    tree: &Tree,
    slot_edges: Vec<Edge>,
    duplicate_pairs: impl IntoIterator<Item = [usize; 2]>,
) -> Vec<(f32, [usize; 2])> {
    // Packed keys sort faster than tuples.
    let encode = |length: f32, [a, b]: [u32; 2]| {
        u128::from(length.to_bits()) << 64 | u128::from(a.min(b)) << 32 | u128::from(a.max(b))
    };
    let get_row = |slot: u32| tree.rows()[slot as usize];
    let mut keys: Vec<u128> = (slot_edges.into_iter())
        .map(|edge| encode(edge.length, edge.ends.map(get_row)))
        .collect();
    let duplicate_pairs = duplicate_pairs.into_iter();
    keys.extend(duplicate_pairs.map(|ends| encode(0.0, ends.map(|row| row as u32))));
    keys.par_sort_unstable();
    let decode = |key: u128| {
        let ends = [key >> 32, key].map(|bits| bits as u32 as usize);
        (f32::from_bits((key >> 64) as u32), ends)
    };
    keys.into_iter().map(decode).collect()
}
