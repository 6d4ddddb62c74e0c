//! Fixed-radius connectivity queries: connected components and adjacent labels.

use rayon::prelude::*;

use super::traversal::Visitor;
use super::{Tree, get_tile_values};
use crate::distance::tiles::{Block, LANES, Lanes, Mask, build_mask, iter_lanes};
use crate::distance::vectors::Masks;
use crate::partition::{INVALID_INDEX, UnionFind};

/// The known connectivity of the selected slots of a node.
#[derive(Clone, Copy, Default, PartialEq)]
enum Connectivity {
    #[default]
    Empty,
    /// All are connected to this slot.
    Connected(u32),
    Disconnected,
}

impl Tree<'_> {
    /// For each `selected` slot, returns the smallest slot of its component in the graph of
    /// selected slots closer than `cutoff`. Other slots get [`INVALID_INDEX`].
    pub fn find_components(&self, selected: &[bool], cutoff: f32) -> Vec<u32> {
        let sets = UnionFind::new(self.slot_count());
        let members = |tile| build_mask(|lane| get_tile_values(selected, tile)[lane]);
        let members: Vec<Mask> = (0..self.leaves.len()).map(members).collect();
        let connect = |tile: usize, connectivity: &[Connectivity]| {
            let mut visitor = ComponentVisitor {
                tree: self,
                tile,
                cutoff,
                members: &members,
                sets: &sets,
                connectivity,
                is_connected: matches!(
                    connectivity.get(self.leaves[tile] as usize),
                    Some(Connectivity::Connected(_))
                ),
            };
            self.traverse(tile, members[tile], &mut visitor);
        };
        let tiles = || (0..self.leaves.len()).into_par_iter();
        tiles().for_each(|tile| connect(tile, &[]));
        let classify_leaf = |tile: usize| {
            let mut roots =
                iter_lanes(members[tile]).map(|lane| sets.find_root((tile * LANES + lane) as u32));
            match roots.next() {
                None => Connectivity::Empty,
                Some(first) if roots.all(|root| root == first) => Connectivity::Connected(first),
                Some(_) => Connectivity::Disconnected,
            }
        };
        let connectivity = self.aggregate_nodes(classify_leaf, |a, b| match (a, b) {
            (Connectivity::Empty, other) | (other, Connectivity::Empty) => other,
            (Connectivity::Connected(a), Connectivity::Connected(b))
                if self.between(a as usize, b as usize) < cutoff =>
            {
                sets.union(a, b);
                Connectivity::Connected(a)
            }
            _ => Connectivity::Disconnected,
        });
        let step = self.start_step("components");
        tiles().with_max_len(16).for_each(|tile| {
            connect(tile, &connectivity);
            step.advance(1);
        });
        let root = |slot: usize| match selected[slot] {
            true => sets.find_root(slot as u32),
            false => INVALID_INDEX,
        };
        (0..self.slot_count()).map(root).collect()
    }

    /// For each slot that satisfies `is_query`, returns the smallest label other than its own among
    /// the slots closer than `cutoff`, or [`INVALID_INDEX`].
    pub fn find_label_within(
        &self,
        labels: &[u32],
        cutoff: f32,
        is_query: impl Fn(usize) -> bool + Sync,
    ) -> Vec<u32> {
        let ranges = self.compute_label_ranges(labels);
        self.search_tiles("borders", |tile| {
            let mut visitor = LabelVisitor {
                labels,
                ranges: &ranges,
                cutoff,
                query_labels: get_tile_values(labels, tile),
                min_labels: [INVALID_INDEX; LANES],
            };
            let lanes =
                self.get_occupied_lanes(tile) & build_mask(|lane| is_query(tile * LANES + lane));
            self.traverse(tile, lanes, &mut visitor);
            visitor.min_labels
        })
    }
}

/// Connects the selected slots within a tile if `connectivity` is empty, and otherwise to those of
/// earlier tiles.
struct ComponentVisitor<'a> {
    tree: &'a Tree<'a>,
    tile: usize,
    cutoff: f32,
    members: &'a [Mask],
    sets: &'a UnionFind,
    connectivity: &'a [Connectivity],
    /// Whether the selected slots of `tile` are known to be connected.
    is_connected: bool,
}

impl ComponentVisitor<'_> {
    #[inline(always)]
    fn get_slot(&self, lane: usize) -> u32 {
        (self.tile * LANES + lane) as u32
    }

    #[inline(always)]
    fn filter_disconnected(&self, slot: u32, lanes: Mask) -> Mask {
        let root = self.sets.find_root(slot);
        let mut disconnected = lanes;
        for lane in iter_lanes(lanes) {
            if self.sets.find_root(self.get_slot(lane)) == root {
                disconnected &= !(1 << lane);
            }
            if self.is_connected {
                return if disconnected == lanes { lanes } else { 0 };
            }
        }
        disconnected
    }

    /// Finds the components within the tile by breadth-first search on masks.
    #[inline(always)]
    fn connect_within_tile(&self, v: impl Masks, mut remaining: Mask, block: &Block) {
        while let Some(first) = iter_lanes(remaining).next() {
            let mut frontier: Mask = 1 << first;
            remaining &= !frontier;
            while let Some(lane) = iter_lanes(frontier).next() {
                let reached = remaining & v.less_f32(block[lane], v.splat_f32(self.cutoff));
                frontier = frontier & !(1 << lane) | reached;
                remaining &= !reached;
                self.sets
                    .attach_root(self.get_slot(lane), self.get_slot(first));
            }
        }
    }
}

impl Visitor for ComponentVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.cutoff; LANES]
    }

    #[inline(always)]
    fn filter_node(&mut self, _v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let first_tile = self.tree.nodes[node].tiles.start as usize;
        match self.connectivity.get(node) {
            None if first_tile == self.tile => lanes,
            Some(_) if first_tile >= self.tile => 0,
            Some(Connectivity::Disconnected) => lanes,
            Some(&Connectivity::Connected(slot)) => self.filter_disconnected(slot, lanes),
            None | Some(Connectivity::Empty) => 0,
        }
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        self.filter_node(
            v,
            node,
            lanes & v.less_f32(*lower_bounds, v.splat_f32(self.cutoff)),
        )
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        if tile == self.tile {
            return self.connect_within_tile(v, lanes, block);
        }
        let is_connected =
            self.connectivity[self.tree.leaves[tile] as usize] != Connectivity::Disconnected;
        let mut remaining = self.members[tile];
        for lane in iter_lanes(lanes) {
            let within_cutoff = remaining & v.less_f32(block[lane], v.splat_f32(self.cutoff));
            for other in iter_lanes(within_cutoff).take(if is_connected { 1 } else { LANES }) {
                let other = (tile * LANES + other) as u32;
                self.sets.union(self.get_slot(lane), other);
            }
            if self.is_connected && within_cutoff != 0 {
                if is_connected {
                    return;
                }
                remaining &= !within_cutoff;
            }
        }
    }
}

struct LabelVisitor<'a> {
    labels: &'a [u32],
    ranges: &'a [(u32, u32)],
    cutoff: f32,
    query_labels: &'a Lanes<u32>,
    min_labels: Lanes<u32>,
}

impl Visitor for LabelVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.cutoff; LANES]
    }

    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let (low, high) = self.ranges[node];
        let is_query_label = v.equal(v.splat_u32(low), *self.query_labels);
        let mut candidates = !is_query_label & v.less_u32(v.splat_u32(low), self.min_labels);
        if low < high {
            candidates |= is_query_label & v.less_u32(v.splat_u32(low + 1), self.min_labels);
        }
        lanes & candidates
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        self.filter_node(v, node, lanes) & v.less_f32(*lower_bounds, v.splat_f32(self.cutoff))
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let labels = get_tile_values(self.labels, tile);
        for lane in iter_lanes(lanes) {
            let within_cutoff = v.less_f32(block[lane], v.splat_f32(self.cutoff));
            let label = v.reduce_min(
                *labels,
                within_cutoff & !v.equal(*labels, v.splat_u32(self.query_labels[lane])),
            );
            self.min_labels[lane] = self.min_labels[lane].min(label);
        }
    }
}
