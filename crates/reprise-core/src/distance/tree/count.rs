//! Range counts for several cutoffs in one pass.
//!
//! A node that lies entirely within a cutoff is counted without descending. A full count computes
//! each pair of tiles once and updates both.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::traversal::Visitor;
use super::{Node, Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, iter_lanes};
use crate::distance::vectors::Masks;

/// The state shared by the traversals of one pass.
struct CountPass<'a> {
    tree: &'a Tree<'a>,
    cutoffs: &'a [f32],
    max_cutoff: f32,
    max_count: u32,
    /// The number of rows in each node.
    node_weights: Vec<u32>,
    /// Whether each node is small enough for an upper bound to be worth its cost.
    needs_upper_bound: Vec<bool>,
    /// By tile and cutoff, the counts so far.
    counts: Vec<Mutex<Vec<Lanes<u32>>>>,
    /// By node and cutoff, a count that is added to all of the node's slots at the end.
    deferred_counts: Vec<AtomicU32>,
}

impl Tree<'_> {
    /// For each cutoff and slot, the number of rows closer than the cutoff, its own included.
    /// Counting may stop once every count has reached `max_count`.
    pub fn count_within(&self, cutoffs: &[f32], max_count: u32) -> Vec<Vec<u32>> {
        let pass = CountPass::new(self, cutoffs, max_count);
        let step = self.start_step("densities");
        let tiles = (0..self.leaves.len()).into_par_iter().with_max_len(16);
        tiles.for_each(|tile| {
            let mut visitor = CountVisitor {
                pass: &pass,
                tile,
                weights: get_tile_values(&self.weights, tile),
                counts: vec![[0; LANES]; cutoffs.len()],
                straddling: vec![0; cutoffs.len()],
            };
            self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
            let mut totals = pass.lock(tile);
            let pairs = totals.as_flattened_mut().iter_mut();
            for (total, count) in pairs.zip(visitor.counts.as_flattened()) {
                *total += count;
            }
            step.advance(1);
        });
        let cutoffs = (0..cutoffs.len()).into_par_iter();
        cutoffs.map(|index| pass.collect_counts(index)).collect()
    }
}

impl<'a> CountPass<'a> {
    fn new(tree: &'a Tree<'a>, cutoffs: &'a [f32], max_count: u32) -> Self {
        let max_cutoff = cutoffs.iter().copied().fold(0.0, f32::max);
        // A traversal stops at an internal node only if the node fits between two cutoffs.
        let steps = cutoffs.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        let step = steps.fold(max_cutoff, f32::min);
        let needs_upper_bound = |node: &Node| {
            let (first, last) = (node.tiles.start as usize, node.tiles.end as usize - 1);
            let occupied_count = tree.get_occupied_lanes(last).count_ones() as usize;
            let diameter = tree.between(first * LANES, last * LANES + occupied_count - 1);
            diameter
                < if node.is_leaf() {
                    max_cutoff / 2.0
                } else {
                    step
                }
        };
        let sum_tile_weights = |tile| get_tile_values(&tree.weights, tile).iter().sum::<u32>();
        let zeros = |_| Mutex::new(vec![[0; LANES]; cutoffs.len()]);
        let deferred_counts = (0..tree.nodes.len() * cutoffs.len()).map(|_| AtomicU32::new(0));
        let nodes = tree.nodes.par_iter().with_min_len(256);
        Self {
            tree,
            cutoffs,
            max_cutoff,
            max_count,
            node_weights: tree.aggregate_nodes(sum_tile_weights, |a, b| a + b),
            needs_upper_bound: nodes.map(needs_upper_bound).collect(),
            counts: (0..tree.leaves.len()).map(zeros).collect(),
            deferred_counts: deferred_counts.collect(),
        }
    }

    /// Whether each pair updates both tiles. A count with early termination visits all tiles.
    #[inline(always)]
    fn is_symmetric(&self) -> bool {
        self.max_count == u32::MAX
    }

    fn lock(&self, tile: usize) -> MutexGuard<'_, Vec<Lanes<u32>>> {
        let counts = self.counts[tile].lock();
        counts.unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns each slot's count for the cutoff `index`, including the deferred counts of its
    /// ancestors.
    fn collect_counts(&self, index: usize) -> Vec<u32> {
        let mut deferred_counts: Vec<u32> = Vec::with_capacity(self.tree.nodes.len());
        for (node_index, node) in self.tree.nodes.iter().enumerate() {
            let inherited = deferred_counts
                .get(node.parent as usize)
                .copied()
                .unwrap_or(0);
            deferred_counts.push(
                inherited
                    + self.deferred_counts[node_index * self.cutoffs.len() + index].load(Relaxed),
            );
        }
        let mut totals = Vec::with_capacity(self.tree.slot_count());
        for (tile, &leaf) in self.tree.leaves.iter().enumerate() {
            let (counts, deferred_count) = (self.lock(tile)[index], deferred_counts[leaf as usize]);
            let slots = counts.iter().zip(get_tile_values(&self.tree.weights, tile));
            totals.extend(slots.map(|(&count, &weight)| (count + deferred_count) * weight.min(1)));
        }
        totals
    }
}

struct CountVisitor<'a> {
    pass: &'a CountPass<'a>,
    tile: usize,
    weights: &'a Lanes<u32>,
    counts: Vec<Lanes<u32>>,
    /// For each cutoff, the lanes whose ball intersects the boundary of the current node.
    straddling: Vec<Mask>,
}

impl Visitor for CountVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.pass.max_cutoff; LANES]
    }

    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        _tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        let mut undecided = 0;
        for &cutoff in self.pass.cutoffs {
            undecided |= bounds.find_straddling(v, lane, cutoff);
        }
        undecided
    }

    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        if self.pass.is_symmetric() {
            let is_later = self.pass.tree.nodes[node].tiles.start as usize > self.tile;
            return if is_later { 0 } else { lanes };
        }
        let mut incomplete = 0;
        for counts in &self.counts {
            incomplete |= v.less_u32(*counts, v.splat_u32(self.pass.max_count));
        }
        lanes & incomplete
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        let (pass, tree, lanes) = (self.pass, self.pass.tree, self.filter_node(v, node, lanes));
        let mut undecided = 0;
        for (straddling, &cutoff) in self.straddling.iter_mut().zip(pass.cutoffs) {
            *straddling = lanes & v.less_f32(*lower_bounds, v.splat_f32(cutoff));
            undecided |= *straddling;
        }
        let upper_bounds = match &tree.geometry {
            Some(geometry) if undecided != 0 && pass.needs_upper_bound[node] => {
                geometry.compute_upper_bounds(self.tile, tree.spans(node))
            }
            _ => return undecided,
        };
        undecided = 0;
        for (straddling, &cutoff) in self.straddling.iter_mut().zip(pass.cutoffs) {
            *straddling &= !v.less_f32(upper_bounds, v.splat_f32(cutoff));
            undecided |= *straddling;
        }
        // A lane that descends counts the node's rows in the children, for every cutoff.
        let is_leaf = tree.nodes[node].is_leaf();
        let decided = if is_leaf { lanes } else { lanes & !undecided };
        let updates_node = pass.is_symmetric() && node != tree.leaves[self.tile] as usize;
        for (index, (counts, &cutoff)) in self.counts.iter_mut().zip(pass.cutoffs).enumerate() {
            let within = decided & v.less_f32(upper_bounds, v.splat_f32(cutoff));
            if within == 0 {
                continue;
            }
            let within = v.expand_mask(within);
            *counts = v.add_u32(
                *counts,
                v.and_u32(within, v.splat_u32(pass.node_weights[node])),
            );
            if updates_node {
                let rows = v.sum(v.and_u32(within, *self.weights));
                pass.deferred_counts[node * pass.cutoffs.len() + index].fetch_add(rows, Relaxed);
            }
        }
        undecided
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let pass = self.pass;
        let weights = get_tile_values(&pass.tree.weights, tile);
        let mut other_counts = (pass.is_symmetric() && tile != self.tile).then(|| pass.lock(tile));
        let occupied = v.less_u32(v.splat_u32(0), *weights);
        let max_weights = v.splat_u32(1);
        let has_duplicates = pass.tree.has_duplicates
            && v.less_u32(max_weights, *weights) | v.less_u32(max_weights, *self.weights) != 0;
        // The lanes that have no row within `previous_cutoff`, and so none within a smaller one.
        let (mut empty_lanes, mut previous_cutoff) = (0, f32::INFINITY);
        for index in (0..pass.cutoffs.len()).rev() {
            let (counts, cutoff) = (&mut self.counts[index], pass.cutoffs[index]);
            if cutoff > previous_cutoff {
                empty_lanes = 0;
            }
            previous_cutoff = cutoff;
            let lanes = lanes & self.straddling[index] & !empty_lanes;
            if lanes == 0 {
                continue;
            }
            let mut column_counts = v.splat_u32(0);
            if has_duplicates {
                for lane in iter_lanes(lanes) {
                    let is_within = v.compare_less(block[lane], v.splat_f32(cutoff));
                    let count = v.sum(v.and_u32(is_within, *weights));
                    let terms = v.and_u32(is_within, v.splat_u32(self.weights[lane]));
                    column_counts = v.add_u32(column_counts, terms);
                    counts[lane] += count;
                    empty_lanes |= Mask::from(count == 0) << lane;
                }
            } else {
                let mut byte_counts = v.splat_u8(0);
                for lane in iter_lanes(lanes) {
                    let (is_within, mask) = v.compare_less_u8(block[lane], v.splat_f32(cutoff));
                    // All ones is −1.
                    byte_counts = v.sub_u8(byte_counts, is_within);
                    counts[lane] += (mask & occupied).count_ones();
                    empty_lanes |= Mask::from(mask == 0) << lane;
                }
                column_counts = v.widen_u32(byte_counts);
            }
            if let Some(other_counts) = &mut other_counts {
                other_counts[index] = v.add_u32(other_counts[index], column_counts);
            }
        }
    }
}
