//! The traversal shared by all queries: the rows of a tile visit the tree together, nearest node
//! first.

use std::cell::RefCell;

use super::refinement::TilePair;
use super::{Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, iter_lanes};
use crate::distance::vectors::{Masks, to_bits, with_vectors};
use crate::partition::INVALID_INDEX;

/// A query for the rows of one tile. Mark its methods `#[inline(always)]`, so that they are
/// compiled for each instruction set.
pub(super) trait Visitor {
    /// Returns the `lanes` for which `node` can be relevant, regardless of distance.
    #[inline(always)]
    fn filter_node(&mut self, _v: impl Masks, _node: usize, lanes: Mask) -> Mask {
        lanes
    }

    /// Returns the `lanes` that must descend into `node`, given `lower_bounds` on their distances
    /// to it.
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask;

    /// Processes the distances from `lanes` to the slots of the leaf `tile`. Distances to empty
    /// slots are unspecified.
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block);

    /// Returns, for each lane, the distance beyond which a slot is irrelevant.
    fn get_limits(&self) -> Lanes<f32>;

    /// Returns the slots of the leaf `tile` whose exact distance from `lane` is needed. For the
    /// other slots, [`Self::visit_leaf`] may get the lower bound instead.
    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        _tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        bounds.find_straddling(v, lane, self.get_limits()[lane])
    }

    /// Processes a leaf of a tree that has quantised rows.
    #[inline(always)]
    fn visit_bounds(
        &mut self,
        v: impl Masks,
        pair: TilePair,
        lanes: Mask,
        bounds: &mut BlockBounds,
    ) {
        let lanes = pair.bound_block(lanes, &self.get_limits(), &[0.0; LANES], bounds);
        pair.refine_rows(v, self, lanes, bounds, |bounds, lane, index| {
            let (slot, other) = (pair.tile * LANES + lane, pair.other * LANES + index);
            bounds.lower[lane][index] = pair.tree.between(slot, other);
        });
        self.visit_leaf(v, pair.other, lanes, &bounds.lower);
    }
}

/// With quantised rows, a node with fewer tiles than this is bounded only while that pays.
const MIN_ALWAYS_BOUNDED_TILES: usize = 64;
/// The cost of bounding a node, in comparisons of one quantised row with a tile.
const BOUND_COST: usize = 16;
/// The credit with which a traversal starts, in the same unit.
const INITIAL_CREDIT: usize = 32 * BOUND_COST;

/// The state of one tile's traversal.
struct Traversal<'a> {
    tile: usize,
    stack: &'a mut Vec<PendingNode>,
    /// The work that bounds on small nodes have saved, less their cost. Where they prune nothing,
    /// it runs out and such nodes inherit their parent's bounds.
    credit: usize,
}

struct PendingNode {
    node: usize,
    lanes: Mask,
    lower_bounds: Lanes<f32>,
}

thread_local! {
    static SCRATCH: RefCell<(Vec<PendingNode>, BlockBounds)> =
        const { RefCell::new((Vec::new(), BlockBounds::ZERO)) };
}

impl Tree<'_> {
    /// Runs `visitor` for the rows `lanes` of `tile`: first on their own leaf, then on the sibling
    /// of each ancestor.
    pub(super) fn traverse(&self, tile: usize, lanes: Mask, visitor: &mut impl Visitor) {
        if lanes == 0 {
            return;
        }
        SCRATCH.with_borrow_mut(|(stack, bounds)| {
            stack.clear();
            let mut traversal = Traversal {
                tile,
                stack,
                credit: INITIAL_CREDIT,
            };
            with_vectors!(self.arch, |v| {
                let mut finished = self.leaves[tile] as usize;
                let mut next = finished;
                loop {
                    self.push_node(v, &mut traversal, next, lanes, &[0.0; LANES], visitor);
                    self.drain_stack(v, &mut traversal, visitor, bounds);
                    let parent = self.nodes[finished].parent as usize;
                    let Some(parent_node) = self.nodes.get(parent) else {
                        break;
                    };
                    let second = parent_node.second_child as usize;
                    next = if finished == second {
                        parent + 1
                    } else {
                        second
                    };
                    finished = parent;
                }
            });
        });
    }

    #[inline(always)]
    fn push_node(
        &self,
        v: impl Masks,
        traversal: &mut Traversal,
        node: usize,
        lanes: Mask,
        parent_bounds: &Lanes<f32>,
        visitor: &mut impl Visitor,
    ) {
        let lanes = visitor.filter_node(v, node, lanes);
        if lanes != 0 {
            let lower_bounds = match &self.geometry {
                Some(geometry) if !self.needs_credit(node) || traversal.spend_credit() => {
                    geometry.compute_lower_bounds(traversal.tile, self.spans(node))
                }
                _ => *parent_bounds,
            };
            traversal.stack.push(PendingNode {
                node,
                lanes,
                lower_bounds,
            });
        }
    }

    #[inline(always)]
    fn needs_credit(&self, node: usize) -> bool {
        self.quantised.is_some() && self.nodes[node].tiles.len() < MIN_ALWAYS_BOUNDED_TILES
    }

    #[inline(always)]
    fn drain_stack(
        &self,
        v: impl Masks,
        traversal: &mut Traversal,
        visitor: &mut impl Visitor,
        bounds: &mut BlockBounds,
    ) {
        let tile = traversal.tile;
        while let Some(entry) = traversal.stack.pop() {
            let (index, node) = (entry.node, &self.nodes[entry.node]);
            let lanes = visitor.should_descend(v, index, entry.lanes, &entry.lower_bounds);
            if self.needs_credit(index) {
                // The 1 lets a traversal without credit retry from time to time.
                let pruned_count = (entry.lanes & !lanes).count_ones() as usize;
                traversal.credit += pruned_count * node.tiles.len() + usize::from(node.is_leaf());
            }
            if lanes == 0 {
                continue;
            }
            if node.is_leaf() {
                let other = node.tiles.start as usize;
                if let Some(quantised) = self.quantised.as_ref().filter(|_| other != tile) {
                    let pair = TilePair {
                        tree: self,
                        quantised,
                        tile,
                        other,
                    };
                    visitor.visit_bounds(v, pair, lanes, bounds);
                } else {
                    self.compute_block(tile, lanes, other, &mut bounds.lower);
                    visitor.visit_leaf(v, other, lanes, &bounds.lower);
                }
                continue;
            }
            let stack_length = traversal.stack.len();
            for child in [node.second_child as usize, index + 1] {
                self.push_node(v, traversal, child, lanes, &entry.lower_bounds, visitor);
            }
            if let [later, sooner] = &mut traversal.stack[stack_length..]
                && later.get_min_bound(v) < sooner.get_min_bound(v)
            {
                std::mem::swap(later, sooner);
            }
        }
    }

    /// Returns the distance from `slot` to each slot whose entry in `is_requested` is true. The
    /// other distances are unspecified.
    pub fn compute_distances(&self, slot: usize, is_requested: &[bool]) -> Vec<f32> {
        let (lane, mut block) = (slot % LANES, [[0.0; LANES]; LANES]);
        let mut distances = Vec::with_capacity(self.leaves.len());
        for (tile, is_requested) in is_requested.as_chunks::<LANES>().0.iter().enumerate() {
            if *is_requested != [false; LANES] {
                self.compute_block(slot / LANES, 1 << lane, tile, &mut block);
            }
            distances.push(block[lane]);
        }
        distances.into_flattened()
    }

    pub(super) fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block) {
        if let Some(geometry) = &self.geometry {
            return geometry.compute_block(tile, lanes, other, out);
        }
        let others = get_tile_values(&self.rows, other);
        let others = &others[..others.partition_point(|&row| row != INVALID_INDEX)];
        let row_range = others[0] as usize..others[others.len() - 1] as usize + 1;
        for lane in iter_lanes(lanes) {
            let row = self.rows[tile * LANES + lane] as usize;
            let out = &mut out[lane][..others.len()];
            if row_range.len() == others.len() {
                self.distance.fill(row, row_range.clone(), out);
            } else {
                // The range has gaps where blank rows were omitted.
                for (out, &other) in out.iter_mut().zip(others) {
                    *out = self.distance.between(row, other as usize);
                }
            }
        }
    }
}

impl Traversal<'_> {
    /// Deducts the cost of one node's bounds, or returns `false` if the credit is less.
    #[inline(always)]
    fn spend_credit(&mut self) -> bool {
        let has_credit = self.credit >= BOUND_COST;
        self.credit -= usize::from(has_credit) * BOUND_COST;
        has_credit
    }
}

impl PendingNode {
    #[inline(always)]
    fn get_min_bound(&self, v: impl Masks) -> u32 {
        v.reduce_min(to_bits(self.lower_bounds), self.lanes)
    }
}
