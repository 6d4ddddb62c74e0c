//! The k nearest neighbours of every slot, from the bounds of the quantised rows.
//!
//! A slot collects candidates by their bounds, and only those that remain at the end are measured
//! exactly. A block of bounds also serves the other tile if its search has not started, which
//! halves the work where the tree prunes nothing. The exact lists do not depend on that timing.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::refinement::TilePair;
use super::traversal::Visitor;
use super::{Neighbour, Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, iter_lanes};
use crate::distance::vectors::Masks;
use crate::partition::INVALID_INDEX;

/// A block serves both tiles if the searching tile needs at least this many of its lanes.
const MIN_SYMMETRIC_LANES: u32 = 20;
/// A list is reduced by exact distances when it has this many candidates beyond twice its length.
const MAX_EXTRA_CANDIDATES: usize = 16;

/// A slot that may be among the nearest.
#[derive(Clone, Copy)]
struct Candidate {
    /// An upper bound on the distance, with the slot's first row.
    upper: Neighbour,
    lower: f32,
    slot: u32,
}

/// The candidates of the slots of one tile.
struct TileLists {
    tile: usize,
    /// The number of neighbours to find.
    length: usize,
    /// For each lane, the candidates in ascending order of their upper bounds.
    candidates: Lanes<Vec<Candidate>>,
    /// For each lane, an upper bound on the distance to the last neighbour.
    limits: Lanes<f32>,
    /// The tiles whose rows have been offered to every lane.
    finished_tiles: Vec<Range<u32>>,
}

/// The lists of a tile, or `None` once its search has taken them.
type SharedLists = Mutex<Option<TileLists>>;

fn lock_lists(lists: &SharedLists) -> MutexGuard<'_, Option<TileLists>> {
    lists.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tree<'_> {
    /// Writes the `length` nearest neighbours of each slot to `entries`. The tree has quantised
    /// rows.
    pub(super) fn find_nearest_by_bounds(&self, length: usize, entries: &mut [Neighbour]) {
        let create_lists = |tile: usize| {
            let weights = get_tile_values(&self.weights, tile);
            Mutex::new(Some(TileLists {
                tile,
                length,
                candidates: [const { Vec::new() }; LANES],
                limits: weights.map(|weight| if weight > 0 { f32::INFINITY } else { 0.0 }),
                finished_tiles: Vec::new(),
            }))
        };
        let shared: Vec<SharedLists> = (0..self.leaves.len()).map(create_lists).collect();
        let step = self.start_step("neighbours");
        let tiles = entries.par_chunks_mut(LANES * length).enumerate();
        tiles.with_max_len(16).for_each(|(tile, entries)| {
            let mut lists = lock_lists(&shared[tile]).take().expect("searched once");
            lists.finished_tiles.sort_unstable_by_key(|run| run.start);
            let mut visitor = ListVisitor {
                tree: self,
                shared: &shared,
                lists,
                other_limits: [0.0; LANES],
            };
            self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
            for (lane, entries) in entries.chunks_mut(length).enumerate() {
                visitor.lists.resolve(self, lane);
                for (entry, candidate) in entries.iter_mut().zip(&visitor.lists.candidates[lane]) {
                    *entry = candidate.upper;
                }
            }
            step.advance(1);
        });
    }
}

impl TileLists {
    /// Offers `slot`, at a distance from `lower` to `upper`, to the list of `lane`.
    fn insert(&mut self, tree: &Tree, lane: usize, slot: usize, [lower, upper]: [f32; 2]) {
        let (list, row) = (&mut self.candidates[lane], tree.rows[slot]);
        match list.get(self.length - 1) {
            Some(last) if last.upper < Neighbour::new(lower, row) => return,
            None if list.is_empty() => list.reserve_exact(self.length + MAX_EXTRA_CANDIDATES / 2),
            _ => {}
        }
        let candidate = Candidate {
            upper: Neighbour::new(upper, row),
            lower,
            slot: slot as u32,
        };
        let mut position = list.len();
        list.push(candidate);
        while position > 0 && candidate.upper < list[position - 1].upper {
            list[position] = list[position - 1];
            position -= 1;
        }
        list[position] = candidate;
        if list.len() > 2 * self.length + MAX_EXTRA_CANDIDATES {
            self.resolve(tree, lane);
        }
        let list = &mut self.candidates[lane];
        if let Some(limit) = list.get(self.length - 1).map(|last| last.upper.distance()) {
            self.limits[lane] = limit;
            while list.pop_if(|last| last.lower > limit).is_some() {}
        }
    }

    /// Replaces the bounds of a lane's candidates by exact distances, and keeps the nearest.
    fn resolve(&mut self, tree: &Tree, lane: usize) {
        let list = &mut self.candidates[lane];
        list.retain(|candidate| candidate.lower <= self.limits[lane]);
        for candidate in list.iter_mut() {
            if candidate.lower < candidate.upper.distance() {
                candidate.lower = tree.between(self.tile * LANES + lane, candidate.slot as usize);
                candidate.upper = Neighbour::new(candidate.lower, candidate.upper.id());
            }
        }
        list.sort_unstable_by_key(|candidate| candidate.upper);
        list.truncate(self.length);
    }

    /// Records that the rows of `tile` have been offered.
    fn mark_finished(&mut self, tile: u32) {
        let mut runs = self.finished_tiles.iter_mut().rev();
        match runs.find(|run| run.end == tile) {
            Some(run) => run.end += 1,
            None => self.finished_tiles.push(tile..tile + 1),
        }
    }
}

struct ListVisitor<'a> {
    tree: &'a Tree<'a>,
    shared: &'a [SharedLists],
    lists: TileLists,
    /// The limits of the visited tile if the block serves it too, and otherwise 0.
    other_limits: Lanes<f32>,
}

impl ListVisitor<'_> {
    /// Offers the rows of the tile `other` to the lists of `lanes`.
    #[inline(always)]
    fn insert_block(&mut self, v: impl Masks, other: usize, lanes: Mask, bounds: [&Block; 2]) {
        let rows = get_tile_values(&self.tree.rows, other);
        let occupied = !v.equal(*rows, v.splat_u32(INVALID_INDEX));
        for lane in iter_lanes(lanes) {
            let is_beyond = v.less_f32(v.splat_f32(self.lists.limits[lane]), bounds[0][lane]);
            for index in iter_lanes(occupied & !is_beyond) {
                let range = [bounds[0][lane][index], bounds[1][lane][index]];
                (self.lists).insert(self.tree, lane, other * LANES + index, range);
            }
        }
    }
}

impl Visitor for ListVisitor<'_> {
    #[inline(always)]
    fn filter_node(&mut self, _v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let (tiles, runs) = (&self.tree.nodes[node].tiles, &self.lists.finished_tiles);
        let earlier_runs = &runs[..runs.partition_point(|run| run.start <= tiles.start)];
        match earlier_runs.last() {
            Some(run) if tiles.end <= run.end => 0,
            _ => lanes,
        }
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        _node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        lanes & !v.less_f32(self.lists.limits, *lower_bounds)
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        self.insert_block(v, tile, lanes, [block, block]);
    }

    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        self.lists.limits
    }

    #[inline(always)]
    fn find_undecided(&self, v: impl Masks, _: usize, lane: usize, bounds: &BlockBounds) -> Mask {
        let (lower, upper) = (bounds.lower[lane], bounds.upper[lane]);
        let limits = v.splat_f32(self.lists.limits[lane]);
        (v.less_f32(limits, upper) & !v.less_f32(limits, lower))
            | (v.less_f32(self.other_limits, upper) & v.less_f32(lower, self.other_limits))
    }

    #[inline(always)]
    fn visit_bounds(
        &mut self,
        v: impl Masks,
        pair: TilePair,
        lanes: Mask,
        bounds: &mut BlockBounds,
    ) {
        let (tree, shared) = (self.tree, &self.shared[pair.other]);
        let other_limits = match lanes.count_ones() >= MIN_SYMMETRIC_LANES {
            true => lock_lists(shared).as_ref().map(|lists| lists.limits),
            false => None,
        };
        self.other_limits = other_limits.unwrap_or([0.0; LANES]);
        let lanes = other_limits.map_or(lanes, |_| tree.get_occupied_lanes(pair.tile));
        let lanes = pair.bound_block(lanes, &self.get_limits(), &self.other_limits, bounds);
        let exact_lanes = pair.refine_rows(v, self, lanes, bounds, |_, _, _| {});
        for lane in iter_lanes(exact_lanes) {
            bounds.upper[lane] = bounds.lower[lane];
        }
        self.insert_block(v, pair.other, lanes, [&bounds.lower, &bounds.upper]);
        if other_limits.is_some()
            && let Some(lists) = &mut *lock_lists(shared)
        {
            let occupied = tree.get_occupied_lanes(pair.other);
            for lane in iter_lanes(lanes) {
                let (lower, upper) = (&bounds.lower[lane], &bounds.upper[lane]);
                for index in iter_lanes(occupied & !v.less_f32(lists.limits, *lower)) {
                    let slot = pair.tile * LANES + lane;
                    lists.insert(tree, index, slot, [lower[index], upper[index]]);
                }
            }
            lists.mark_finished(pair.tile as u32);
        }
    }
}
