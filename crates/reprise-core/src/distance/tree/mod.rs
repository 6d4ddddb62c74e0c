//! A k-d tree over the distinct rows, queried for 32 rows at a time.
//!
//! Each leaf is one tile. A position in a tile is a *slot*: it holds a distinct row with its
//! duplicate count, or is empty. All queries are indexed by slot, are exact, and use O(n) memory.
//! Where the bounds prune nothing, as for a distance without columns, a query is a blocked pass
//! over all pairs. With many columns, products of quantised rows first select the pairs to measure.

mod ball;
mod build;
mod components;
mod contact;
mod core_graph;
mod count;
mod gaussian;
mod lists;
mod nearest;
mod refinement;
mod spanning;
mod traversal;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use pulp::Arch;
use rayon::prelude::*;

pub use ball::Overlap;
#[cfg(test)]
pub(super) use gaussian::evaluate_gaussian;
pub use nearest::Neighbour;
pub use spanning::Edge;

use super::quantised::Quantised;
use super::tiles::{LANES, Lanes, Mask, build_lanes, build_mask};
use super::vectors::{Masks, with_vectors};
use super::{Distance, Geometry, Span};
use crate::partition::{INVALID_INDEX, renumber_labels};
use crate::progress::Step;
use nearest::NeighbourLists;

/// A range of tiles. The first child of an internal node is the next node.
#[derive(Clone, Debug)]
struct Node {
    tiles: Range<u32>,
    parent: u32,
    second_child: u32,
}

impl Node {
    fn is_leaf(&self) -> bool {
        self.second_child == INVALID_INDEX
    }
}

/// A spatial index of the rows that have values.
pub struct Tree<'a> {
    distance: Arc<dyn Distance + 'a>,
    /// The columns in the order of the slots.
    geometry: Option<Box<dyn Geometry>>,
    /// The same rows in low precision, if that speeds up queries.
    quantised: Option<Quantised>,
    /// Short neighbour lists, which resolve most searches for an outranking slot.
    cached_lists: OnceLock<NeighbourLists>,
    nodes: Vec<Node>,
    /// Each node's span in each column.
    spans: Vec<Span>,
    columns: usize,
    /// Each tile's node.
    leaves: Vec<u32>,
    /// The first row in each slot, or [`INVALID_INDEX`].
    rows: Vec<u32>,
    /// The number of rows in each slot.
    weights: Vec<u32>,
    has_duplicates: bool,
    /// Each row's slot, or [`INVALID_INDEX`] if it is blank.
    slots: Vec<u32>,
    pub(super) arch: Arch,
}

impl<'a> Tree<'a> {
    /// The distance that the tree was built on.
    pub fn distance(&self) -> &(dyn Distance + 'a) {
        &*self.distance
    }

    /// The number of slots, the empty ones included.
    pub fn slot_count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the slot of `row`, or `None` if the row is blank.
    pub fn get_slot(&self, row: usize) -> Option<usize> {
        Some(self.slots[row] as usize).filter(|&slot| slot != INVALID_INDEX as usize)
    }

    /// The first row in each slot, or [`INVALID_INDEX`].
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The number of rows in each slot.
    pub fn weights(&self) -> &[u32] {
        &self.weights
    }

    /// Iterates over the non-empty slots.
    pub fn iter_occupied(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.slot_count()).filter(|&slot| self.weights[slot] > 0)
    }

    /// Iterates over the rows that equal an earlier row, each as `[first occurrence, row]`.
    pub fn iter_duplicate_pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let get_pair = |row| Some([self.rows[self.get_slot(row)?] as usize, row]);
        let pairs = (0..self.slots.len()).filter_map(get_pair);
        pairs.filter(|[first_row, row]| first_row != row)
    }

    /// Converts labels by slot to labels by row. [`INVALID_INDEX`] becomes `None`.
    pub fn expand_labels(&self, labels: &[u32]) -> Vec<Option<u32>> {
        let label = |row| Some(labels[self.get_slot(row)?]).filter(|&label| label != INVALID_INDEX);
        (0..self.slots.len()).map(label).collect()
    }

    /// Renumbers the labels of the slots from 0, in order of each label's first row.
    pub fn renumber_by_first_row(&self, labels: &[u32]) -> Vec<u32> {
        let gather = |values: &[u32], indices: &[u32]| -> Vec<u32> {
            let get_value = |&index: &u32| values.get(index as usize).copied();
            indices
                .iter()
                .map(|index| get_value(index).unwrap_or(INVALID_INDEX))
                .collect()
        };
        gather(&renumber_labels(&gather(labels, &self.slots)), &self.rows)
    }

    /// The distance between the rows of two filled slots.
    pub fn between(&self, slot: usize, other: usize) -> f32 {
        if let Some(geometry) = &self.geometry {
            return geometry.between(slot, other);
        }
        let (row, other) = (self.rows[slot], self.rows[other]);
        self.distance.between(row as usize, other as usize)
    }

    /// Returns the mask of the non-empty lanes of `tile`.
    #[inline(always)]
    fn get_occupied_lanes(&self, tile: usize) -> Mask {
        let weights = get_tile_values(&self.weights, tile);
        build_mask(|lane| weights[lane] > 0)
    }

    fn spans(&self, node: usize) -> &[Span] {
        &self.spans[node * self.columns..][..self.columns]
    }

    /// Computes a value for each node bottom-up, from `compute_tile` at the leaves and `combine`
    /// above.
    pub fn aggregate_nodes<T: Clone + Default>(
        &self,
        compute_tile: impl Fn(usize) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut summaries = vec![T::default(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            summaries[index] = if node.is_leaf() {
                compute_tile(node.tiles.start as usize)
            } else {
                let second_child = node.second_child as usize;
                combine(
                    summaries[index + 1].clone(),
                    summaries[second_child].clone(),
                )
            };
        }
        summaries
    }

    /// Returns the minimum and maximum label of each node, ignoring [`INVALID_INDEX`].
    fn compute_label_ranges(&self, labels: &[u32]) -> Vec<(u32, u32)> {
        let combine = |a: (u32, u32), b: (u32, u32)| (a.0.min(b.0), a.1.max(b.1));
        let compute_leaf_range = |tile| {
            let labels = *get_tile_values(labels, tile);
            with_vectors!(self.arch, |v| {
                // The maximum is the complement of the minimum complement.
                let valid = !v.equal(labels, v.splat_u32(INVALID_INDEX));
                let complements = build_lanes(|lane| !labels[lane]);
                (
                    v.reduce_min(labels, valid),
                    !v.reduce_min(complements, valid),
                )
            })
        };
        self.aggregate_nodes(compute_leaf_range, combine)
    }

    /// Starts a progress step with one unit for each tile.
    fn start_step(&self, name: &str) -> Step {
        Step::new(name, self.leaves.len())
    }

    /// Like [`Self::map_tiles`], as a progress step called `name`.
    fn search_tiles<T: Send>(
        &self,
        name: &str,
        search_tile: impl Fn(usize) -> Lanes<T> + Sync + Send,
    ) -> Vec<T> {
        let step = self.start_step(name);
        self.map_tiles(|tile| {
            step.advance(1);
            search_tile(tile)
        })
    }

    /// Computes a value for each slot, in parallel over the tiles.
    fn map_tiles<T: Send>(&self, compute_tile: impl Fn(usize) -> Lanes<T> + Sync + Send) -> Vec<T> {
        let tiles = (0..self.leaves.len()).into_par_iter().map(compute_tile);
        tiles.collect::<Vec<_>>().into_flattened()
    }
}

/// Returns the entries of `slot_values` that belong to `tile`.
#[inline(always)]
fn get_tile_values<T>(slot_values: &[T], tile: usize) -> &Lanes<T> {
    &slot_values.as_chunks::<LANES>().0[tile]
}
