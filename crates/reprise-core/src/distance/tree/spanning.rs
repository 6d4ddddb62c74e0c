//! The minimum spanning tree under mutual reachability, by Borůvka's algorithm.
//!
//! The mutual reachability of two slots is the maximum of their distance and their core distances.
//! With `min_points` = 1 it is the distance itself.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use super::nearest::{BRANCHLESS_LIST_LENGTH, NeighbourLists};
use super::traversal::Visitor;
use super::{Neighbour, Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, build_lanes, build_mask, iter_lanes};
use crate::distance::vectors::Masks;
use crate::partition::{INVALID_INDEX, UnionFind, renumber_labels};
use crate::progress::{Step, check_cancellation};

/// The minimum length of the neighbour lists, which resolve the first rounds without a traversal.
const MIN_LIST_LENGTH: u32 = BRANCHLESS_LIST_LENGTH as u32;
/// Longer neighbour lists are not stored, even if the core distances need them.
const MAX_LIST_LENGTH: u32 = 32;
/// A round searches every 64th tile, then every 8th, then the rest. Each pass prunes with the
/// bounds of the earlier passes only, so the result does not depend on thread timing.
const PASS_STRIDES: [usize; 3] = [64, 8, 1];

/// An edge between two slots.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The mutual reachability of `ends`.
    pub length: f32,
    /// The two slots.
    pub ends: [u32; 2],
}

/// The search state for a slot's shortest edge out of its component.
#[derive(Clone, Copy)]
struct OutgoingEdge {
    /// The shortest edge found, with the slot at its other end.
    best: Neighbour,
    /// No edge to a slot outside the neighbour list is shorter than this, unless `best` is too.
    lower_bound: f32,
    /// Whether the whole neighbour list is inside the slot's component.
    is_list_exhausted: bool,
}

/// The components at the start of one Borůvka round.
struct Round<'a> {
    tree: &'a Tree<'a>,
    core_distances: &'a [f32],
    /// The minimum core distance in each node.
    min_core_distances: &'a [f32],
    /// Each slot's component, numbered in order of their first slots.
    labels: Vec<u32>,
    /// The number of slots in each component.
    sizes: Vec<u32>,
    label_ranges: Vec<(u32, u32)>,
    /// The largest component needs no search, because the edges of the others reach it.
    largest_label: u32,
}

impl Tree<'_> {
    /// Returns each slot's distance to its `min_points`-th row, and the tree's edges, unsorted.
    pub fn build_spanning_tree(&self, min_points: u32) -> (Vec<f32>, Vec<Edge>) {
        let fits_list = min_points <= MAX_LIST_LENGTH;
        let list_length = MIN_LIST_LENGTH.max(if fits_list { min_points } else { 0 });
        let lists = self.find_nearest(list_length as usize);
        let core_distances = match fits_list {
            true => self.get_core_distances(&lists, min_points),
            false => self.compute_core_distances(min_points),
        };
        let edges = self.run_boruvka(self.rows.clone(), &core_distances, lists);
        (core_distances, edges)
    }

    /// Returns the edges of minimum total length that connect the components in `labels`, which is
    /// indexed by slot. Empty slots have the label [`INVALID_INDEX`].
    pub fn connect_components(&self, labels: Vec<u32>) -> Vec<Edge> {
        let get_core_distance = |&weight: &u32| if weight > 0 { 0.0 } else { f32::INFINITY };
        let core_distances: Vec<f32> = self.weights.iter().map(get_core_distance).collect();
        self.run_boruvka(labels, &core_distances, NeighbourLists::default())
    }

    fn run_boruvka(
        &self,
        labels: Vec<u32>,
        core_distances: &[f32],
        mut lists: NeighbourLists,
    ) -> Vec<Edge> {
        let initialise = |slot: usize| OutgoingEdge {
            best: Neighbour::NONE,
            is_list_exhausted: false,
            lower_bound: (lists.get(slot).last())
                .map_or(0.0, |last| last.distance().max(core_distances[slot])),
        };
        let mut outgoing: Vec<OutgoingEdge> = (0..self.slot_count()).map(initialise).collect();
        lists.map_in_place(|slot, neighbour| {
            let other = self.slots[neighbour.id() as usize];
            let max_core = core_distances[slot].max(core_distances[other as usize]);
            Neighbour::new(neighbour.distance().max(max_core), other)
        });
        let get_min_core = |tile| {
            let values = get_tile_values(core_distances, tile).iter().copied();
            values.fold(f32::MAX, f32::min)
        };
        let min_core_distances = self.aggregate_nodes(get_min_core, f32::min);
        let mut round = Round::new(self, labels, core_distances, &min_core_distances);
        let edge_count = round.sizes.len().saturating_sub(1);
        let mut edges = Vec::with_capacity(edge_count);
        let step = Step::new("spanning tree", edge_count);
        while edges.len() < edge_count {
            let (sets, previous_count) = (UnionFind::new(round.sizes.len()), edges.len());
            for shortest in round.find_shortest_edges(&lists, &mut outgoing) {
                let Some(edge) = outgoing.get(shortest.id() as usize) else {
                    continue;
                };
                let ends = [shortest.id(), edge.best.id()];
                let [a, b] = ends.map(|slot| round.labels[slot as usize]);
                if sets.union(a, b) {
                    let length = shortest.distance();
                    edges.push(Edge { length, ends });
                }
            }
            round.merge_components(&sets);
            step.advance(edges.len() - previous_count);
        }
        edges
    }
}

impl<'a> Round<'a> {
    fn new(
        tree: &'a Tree<'a>,
        labels: Vec<u32>,
        core_distances: &'a [f32],
        min_core_distances: &'a [f32],
    ) -> Self {
        let labels = renumber_labels(&labels);
        let mut sizes = Vec::new();
        for &label in labels.iter().filter(|&&label| label != INVALID_INDEX) {
            match sizes.get_mut(label as usize) {
                Some(size) => *size += 1,
                None => sizes.push(1),
            }
        }
        Self {
            tree,
            core_distances,
            min_core_distances,
            label_ranges: tree.compute_label_ranges(&labels),
            largest_label: find_largest_label(&sizes),
            labels,
            sizes,
        }
    }

    /// Advances to the next round, in which each of `sets` is one component.
    fn merge_components(&mut self, sets: &UnionFind) {
        let mut new_labels: Vec<u32> = Vec::with_capacity(self.sizes.len());
        let mut sizes = Vec::new();
        for (label, &size) in (0..).zip(&self.sizes) {
            // A root is the smallest member of its set.
            let new_label = new_labels.get(sets.find_root(label) as usize).copied();
            let new_label = new_label.unwrap_or_else(|| {
                sizes.push(0);
                sizes.len() as u32 - 1
            });
            sizes[new_label as usize] += size;
            new_labels.push(new_label);
        }
        for label in &mut self.labels {
            *label = new_labels
                .get(*label as usize)
                .map_or(INVALID_INDEX, |&new| new);
        }
        self.label_ranges = self.tree.compute_label_ranges(&self.labels);
        (self.largest_label, self.sizes) = (find_largest_label(&sizes), sizes);
    }

    #[inline(always)]
    fn needs_search(&self, slot: usize) -> bool {
        (self.labels[slot] != INVALID_INDEX) & (self.labels[slot] != self.largest_label)
    }

    /// Returns, indexed by label, the length of each component's shortest outgoing edge and the
    /// slot that holds it in `outgoing`.
    fn find_shortest_edges(
        &self,
        lists: &NeighbourLists,
        outgoing: &mut [OutgoingEdge],
    ) -> Vec<Neighbour> {
        let slots = outgoing.par_iter_mut().enumerate().with_min_len(1024);
        let slots = slots.filter(|(slot, _)| self.needs_search(*slot));
        slots.for_each(|(slot, edge)| {
            let label = self.labels[slot];
            let is_outside = |neighbour: Neighbour| {
                let other = self.labels.get(neighbour.id() as usize);
                other.is_some_and(|&other| other != label)
            };
            if is_outside(edge.best) {
                return;
            }
            edge.best = Neighbour::NONE;
            if !edge.is_list_exhausted {
                for &entry in lists.get(slot) {
                    let entry = select_unpredictable(is_outside(entry), entry, Neighbour::NONE);
                    edge.best = edge.best.min(entry);
                }
                edge.is_list_exhausted = edge.best == Neighbour::NONE;
            }
        });
        let mut shortest = vec![Neighbour::NONE; self.sizes.len()];
        self.update_shortest(&mut shortest, outgoing, 0..outgoing.len() / LANES);
        let mut previous_stride = None;
        for stride in PASS_STRIDES {
            let is_in_pass = |tile: usize| {
                tile.is_multiple_of(stride)
                    && previous_stride.is_none_or(|previous| !tile.is_multiple_of(previous))
            };
            let tiles = outgoing.par_chunks_mut(LANES).enumerate().with_max_len(64);
            let searched_tiles: Vec<usize> = tiles
                .filter_map(|(tile, edges)| {
                    (is_in_pass(tile) && self.search_tile(tile, &shortest, edges)).then_some(tile)
                })
                .collect();
            self.update_shortest(&mut shortest, outgoing, searched_tiles);
            previous_stride = Some(stride);
        }
        shortest
    }

    /// Lowers `shortest` to the edges of the slots of `tiles`.
    fn update_shortest(
        &self,
        shortest: &mut [Neighbour],
        edges: &[OutgoingEdge],
        tiles: impl IntoIterator<Item = usize>,
    ) {
        for tile in tiles {
            let slots = (tile * LANES..).zip(get_tile_values(edges, tile));
            for (slot, edge) in slots.filter(|(slot, _)| self.needs_search(*slot)) {
                let entry = &mut shortest[self.labels[slot] as usize];
                let candidate = Neighbour::new(edge.best.distance(), slot as u32);
                if candidate < *entry {
                    *entry = candidate;
                }
            }
        }
    }

    /// Searches for shorter edges from the slots of `tile`, and returns whether any can have one.
    fn search_tile(&self, tile: usize, shortest: &[Neighbour], edges: &mut [OutgoingEdge]) -> bool {
        check_cancellation();
        let labels = get_tile_values(&self.labels, tile);
        let limits = build_lanes(|lane| match self.needs_search(tile * LANES + lane) {
            true => shortest[labels[lane] as usize].distance(),
            false => 0.0,
        });
        let mut visitor = OutgoingEdgeVisitor {
            round: self,
            first_slot: tile * LANES,
            labels,
            active: build_mask(|lane| edges[lane].lower_bound < limits[lane]),
            limits,
            edges,
        };
        if visitor.active == 0 {
            return false;
        }
        self.tree.traverse(tile, visitor.active, &mut visitor);
        for (edge, limit) in visitor.edges.iter_mut().zip(visitor.limits) {
            edge.lower_bound = edge.lower_bound.max(limit);
        }
        true
    }
}

fn find_largest_label(sizes: &[u32]) -> u32 {
    let largest = (0..sizes.len()).max_by_key(|&label| sizes[label]);
    largest.map_or(INVALID_INDEX, |label| label as u32)
}

struct OutgoingEdgeVisitor<'a> {
    round: &'a Round<'a>,
    first_slot: usize,
    labels: &'a Lanes<u32>,
    /// The lanes that can still improve on their limit.
    active: Mask,
    /// The length of the shortest known edge out of each lane's component.
    limits: Lanes<f32>,
    edges: &'a mut [OutgoingEdge],
}

impl Visitor for OutgoingEdgeVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        self.limits
    }

    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        let other_labels = get_tile_values(&self.round.labels, tile);
        let other_cores = get_tile_values(self.round.core_distances, tile);
        let lengths = v.max_f32(bounds.lower[lane], *other_cores);
        v.less_f32(lengths, v.splat_f32(self.limits[lane]))
            & !v.equal(*other_labels, v.splat_u32(self.labels[lane]))
    }

    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let (low, high) = self.round.label_ranges[node];
        let is_internal =
            v.equal(v.splat_u32(low), *self.labels) & v.equal(v.splat_u32(high), *self.labels);
        let min_core = v.splat_f32(self.round.min_core_distances[node]);
        lanes & self.active & !is_internal & v.less_f32(min_core, self.limits)
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        _node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        lanes & self.active & v.less_f32(*lower_bounds, self.limits)
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let other_labels = get_tile_values(&self.round.labels, tile);
        let other_cores = get_tile_values(self.round.core_distances, tile);
        for lane in iter_lanes(lanes) {
            // An empty slot has an infinite core distance.
            let lengths = v.max_f32(block[lane], *other_cores);
            let label = v.splat_u32(self.labels[lane]);
            let is_shorter = v.less_f32(lengths, v.splat_f32(self.limits[lane]));
            let candidates = is_shorter & !v.equal(*other_labels, label);
            if candidates == 0 || self.active & (1 << lane) == 0 {
                continue;
            }
            let (length, ties) = v.find_min_distance(lengths, candidates);
            let length = length.max(self.round.core_distances[self.first_slot + lane]);
            let other = (tile * LANES) as u32 + ties.trailing_zeros();
            self.edges[lane].best = Neighbour::new(length, other);
            for member in iter_lanes(self.active & v.equal(*self.labels, label)) {
                self.limits[member] = length;
                self.active ^= Mask::from(self.edges[member].lower_bound >= length) << member;
            }
        }
    }
}
