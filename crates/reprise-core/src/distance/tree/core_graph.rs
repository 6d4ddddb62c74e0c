//! The core slots of DBSCAN and their components, in one pass over the pairs.
//!
//! Each pair within the cutoff adds to both counts. If both have reached `min_points`, the slots
//! are connected at once. Otherwise the pair is deferred, which happens fewer than `min_points`
//! times for each slot.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::Tree;
use super::traversal::Visitor;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, build_lanes, iter_lanes};
use crate::distance::vectors::Masks;
use crate::partition::{INVALID_INDEX, UnionFind};

/// Beyond this `min_points`, the deferred pairs would need more memory than the rows.
const MAX_MIN_POINTS: u32 = 128;

/// The graph of the pairs of slots that are closer than a cutoff.
pub struct CoreGraph {
    /// For each core slot, the smallest slot of its component among the core slots. Other slots
    /// have [`INVALID_INDEX`].
    pub components: Vec<u32>,
    /// The pairs that have exactly one core slot, which is first. Their order is unspecified.
    pub border_pairs: Vec<[u32; 2]>,
}

/// The state shared by the traversals of one pass.
struct CorePass<'a> {
    tree: &'a Tree<'a>,
    cutoff: f32,
    min_points: u32,
    /// The rows found within the cutoff of each slot, exact below `min_points`.
    counts: Vec<AtomicU32>,
    sets: UnionFind,
    /// A member of the component of each slot that is known to be core, or [`INVALID_INDEX`].
    known_roots: Vec<AtomicU32>,
}

impl Tree<'_> {
    /// Connects the core slots: those with at least `min_points` rows closer than `cutoff`. Returns
    /// `None` if separate queries are faster, as where the tree prunes whole nodes.
    pub fn build_core_graph(&self, cutoff: f32, min_points: u32) -> Option<CoreGraph> {
        if self.quantised.is_none() || min_points > MAX_MIN_POINTS {
            return None;
        }
        let pass = CorePass {
            tree: self,
            cutoff,
            min_points,
            counts: self.weights.iter().copied().map(AtomicU32::new).collect(),
            sets: UnionFind::new(self.slot_count()),
            known_roots: self.rows.iter().map(|_| INVALID_INDEX.into()).collect(),
        };
        let step = self.start_step("components");
        let search_tile = |tile: usize| {
            let mut visitor = CoreVisitor {
                pass: &pass,
                tile,
                deferred_pairs: Vec::new(),
            };
            self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
            step.advance(1);
            visitor.deferred_pairs
        };
        let tiles = (0..self.leaves.len()).into_par_iter().with_max_len(16);
        let deferred_pairs: Vec<_> = tiles.map(search_tile).collect();
        let mut border_pairs = Vec::new();
        for [a, b] in deferred_pairs.into_iter().flatten() {
            match (pass.is_core(a), pass.is_core(b)) {
                (true, true) => _ = pass.sets.union(a, b),
                (true, false) => border_pairs.push([a, b]),
                (false, true) => border_pairs.push([b, a]),
                (false, false) => {}
            }
        }
        let get_component = |slot: u32| match pass.is_core(slot) {
            true => pass.sets.find_root(slot),
            false => INVALID_INDEX,
        };
        Some(CoreGraph {
            components: (0..self.slot_count() as u32).map(get_component).collect(),
            border_pairs,
        })
    }
}

impl CorePass<'_> {
    fn is_core(&self, slot: u32) -> bool {
        self.counts[slot as usize].load(Relaxed) >= self.min_points
    }

    /// Counts a pair that is within the cutoff, and connects it if both slots are core by then.
    /// Returns whether they are.
    fn add_pair(&self, [a, b]: [u32; 2]) -> bool {
        for (slot, other) in [(a, b), (b, a)] {
            if !self.is_core(slot) {
                self.counts[slot as usize].fetch_add(self.tree.weights[other as usize], Relaxed);
            }
        }
        let is_core_pair = self.is_core(a) && self.is_core(b);
        if is_core_pair {
            self.sets.union(a, b);
            let root = self.sets.find_root(a);
            self.known_roots[a as usize].store(root, Relaxed);
            self.known_roots[b as usize].store(root, Relaxed);
        }
        is_core_pair
    }

    #[inline(always)]
    fn load_known_roots(&self, tile: usize) -> Lanes<u32> {
        let roots = &self.known_roots[tile * LANES..][..LANES];
        build_lanes(|lane| roots[lane].load(Relaxed))
    }
}

struct CoreVisitor<'a> {
    pass: &'a CorePass<'a>,
    tile: usize,
    deferred_pairs: Vec<[u32; 2]>,
}

impl Visitor for CoreVisitor<'_> {
    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let (pass, node) = (self.pass, &self.pass.tree.nodes[node]);
        let tile = node.tiles.start as usize;
        if tile > self.tile {
            return 0;
        }
        let root = pass.known_roots[tile * LANES].load(Relaxed);
        if !node.is_leaf() || root == INVALID_INDEX {
            return lanes;
        }
        // A lane skips a leaf whose slots are all known to be in its component.
        let roots = v.splat_u32(root);
        match pass.tree.get_occupied_lanes(tile) & !v.equal(pass.load_known_roots(tile), roots) {
            0 => lanes & !v.equal(pass.load_known_roots(self.tile), roots),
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
        lanes & v.less_f32(*lower_bounds, v.splat_f32(self.pass.cutoff))
    }

    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.pass.cutoff; LANES]
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let pass = self.pass;
        let (occupied, other_roots) = (
            pass.tree.get_occupied_lanes(tile),
            pass.load_known_roots(tile),
        );
        for lane in iter_lanes(lanes) {
            let slot = self.tile * LANES + lane;
            let mut others = occupied & v.less_f32(block[lane], v.splat_f32(pass.cutoff));
            if tile == self.tile {
                others &= (1 << lane) - 1;
            }
            let root = pass.known_roots[slot].load(Relaxed);
            if root != INVALID_INDEX {
                others &= !v.equal(other_roots, v.splat_u32(root));
            }
            for other in iter_lanes(others) {
                let pair = [slot as u32, (tile * LANES + other) as u32];
                if !pass.add_pair(pair) {
                    self.deferred_pairs.push(pair);
                }
            }
        }
    }
}
