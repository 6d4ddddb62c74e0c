//! Nearest-neighbour queries: the k nearest rows, and the nearest row of a lower rank.

use rayon::prelude::*;

use super::traversal::Visitor;
use super::{Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, build_lanes, iter_lanes};
use crate::distance::vectors::{Masks, to_bits};
use crate::partition::INVALID_INDEX;

/// A distance and an identifier, ordered by the distance and then by the identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbour(u64);

impl Neighbour {
    /// The sentinel that compares greater than any neighbour.
    pub const NONE: Self = Self::new(f32::INFINITY, INVALID_INDEX);

    /// Packs a non-negative `distance` and an `id`.
    #[inline(always)]
    pub const fn new(distance: f32, id: u32) -> Self {
        Self((distance.to_bits() as u64) << 32 | id as u64)
    }

    /// The distance.
    #[inline(always)]
    pub fn distance(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    /// The identifier: a row, slot or rank.
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0 as u32
    }
}

/// For each lane, the bound that a candidate must be less than.
struct Limits {
    distances: Lanes<f32>,
    ids: Lanes<u32>,
}

impl Limits {
    const NONE: Self = Self {
        distances: [f32::INFINITY; LANES],
        ids: [INVALID_INDEX; LANES],
    };

    #[inline(always)]
    fn get(&self, lane: usize) -> Neighbour {
        Neighbour::new(self.distances[lane], self.ids[lane])
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, limit: Neighbour) {
        (self.distances[lane], self.ids[lane]) = (limit.distance(), limit.id());
    }

    /// Returns the lanes whose limit exceeds a candidate with `id` at `distances`.
    #[inline(always)]
    fn find_improvable(&self, v: impl Masks, distances: &Lanes<f32>, id: u32) -> Mask {
        let tied = v.equal(to_bits(*distances), to_bits(self.distances));
        v.less_f32(*distances, self.distances) | (tied & v.less_u32(v.splat_u32(id), self.ids))
    }
}

/// The nearest distinct rows of each slot.
#[derive(Default)]
pub struct NeighbourLists {
    length: usize,
    entries: Vec<Neighbour>,
}

impl NeighbourLists {
    /// Returns the first rows of the slots nearest to `slot`, including itself, nearest first.
    pub fn get(&self, slot: usize) -> &[Neighbour] {
        &self.entries[slot * self.length..][..self.length]
    }

    /// Replaces each entry of each filled slot.
    pub(super) fn map_in_place(&mut self, entry: impl Fn(usize, Neighbour) -> Neighbour + Sync) {
        let lists = self.entries.par_chunks_mut(self.length.max(1)).enumerate();
        lists.with_min_len(1024).for_each(|(slot, list)| {
            for neighbour in list
                .iter_mut()
                .filter(|neighbour| **neighbour != Neighbour::NONE)
            {
                *neighbour = entry(slot, *neighbour);
            }
        });
    }
}

impl Tree<'_> {
    /// Finds the `count` nearest slots of each slot, or all slots if there are fewer.
    pub fn find_nearest(&self, count: usize) -> NeighbourLists {
        let length = count.min(self.iter_occupied().count());
        let mut entries = vec![Neighbour::NONE; self.slot_count() * length];
        if self.uses_bounded_lists(length) {
            self.find_nearest_by_bounds(length, &mut entries);
            return NeighbourLists { length, entries };
        }
        let first_rows = self.compute_label_ranges(&self.rows);
        let step = self.start_step("neighbours");
        let tiles = entries.par_chunks_mut((LANES * length).max(1)).enumerate();
        tiles.for_each(|(tile, lists)| {
            self.find_nearest_for_tile(tile, &first_rows, lists);
            step.advance(1);
        });
        NeighbourLists { length, entries }
    }

    fn uses_bounded_lists(&self, length: usize) -> bool {
        self.quantised.is_some() && (1..=MAX_BOUNDED_LIST_LENGTH).contains(&length)
    }

    /// Returns each slot's distance to its `count`-th nearest row, counting itself, or infinity if
    /// there are fewer rows.
    pub fn compute_core_distances(&self, count: u32) -> Vec<f32> {
        let length = self.iter_occupied().count().min(count as usize);
        if self.uses_bounded_lists(length) {
            let lists = self.find_nearest(length);
            return self.get_core_distances(&lists, count);
        }
        let first_rows = self.compute_label_ranges(&self.rows);
        self.search_tiles("neighbours", |tile| {
            let mut lists = vec![Neighbour::NONE; LANES * length];
            self.find_nearest_for_tile(tile, &first_rows, &mut lists);
            std::array::from_fn(|lane| {
                self.get_core_distance(&lists[lane * length..][..length], count)
            })
        })
    }

    /// Like [`Self::compute_core_distances`], from `lists` that are long enough.
    pub(super) fn get_core_distances(&self, lists: &NeighbourLists, count: u32) -> Vec<f32> {
        self.map_tiles(|tile| {
            build_lanes(|lane| self.get_core_distance(lists.get(tile * LANES + lane), count))
        })
    }

    /// Returns the distance in `list` at which the cumulative row count reaches `count`.
    fn get_core_distance(&self, list: &[Neighbour], count: u32) -> f32 {
        let mut rows = 0;
        let last = list.iter().find(|neighbour| {
            rows += match self.slots.get(neighbour.id() as usize) {
                Some(&slot) if self.has_duplicates => self.weights[slot as usize],
                _ => 1,
            };
            rows >= count
        });
        last.map_or(f32::INFINITY, |neighbour| neighbour.distance())
    }

    fn find_nearest_for_tile(
        &self,
        tile: usize,
        first_rows: &[(u32, u32)],
        lists: &mut [Neighbour],
    ) {
        let mut visitor = NearestVisitor {
            tile,
            rows: &self.rows,
            first_rows,
            length: lists.len() / LANES,
            lists,
            filled_counts: [0; LANES],
            pending: [const { Vec::new() }; LANES],
            limits: Limits::NONE,
        };
        self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
        if visitor.length > MAX_SORTED_LIST_LENGTH {
            (0..LANES).for_each(|lane| visitor.merge_pending(lane));
            let lists = visitor.lists.chunks_mut(visitor.length);
            lists.for_each(<[Neighbour]>::sort_unstable);
        }
    }

    /// Stores short neighbour lists, which speed up each later [`Self::find_nearest_outranking`].
    pub fn cache_neighbour_lists(&self) {
        let length = match self.quantised {
            Some(_) => BOUNDED_CACHED_LIST_LENGTH,
            None => BRANCHLESS_LIST_LENGTH,
        };
        // `get_or_init` could deadlock, because a thread that waits for a search steals other jobs.
        if self.cached_lists.get().is_none() {
            _ = self.cached_lists.set(self.find_nearest(length));
        }
    }

    /// For each slot, finds the nearest slot with a smaller rank and returns that rank, the
    /// smallest on a tie. Empty slots have the rank [`INVALID_INDEX`].
    pub fn find_nearest_outranking(&self, ranks: &[u32]) -> Vec<Neighbour> {
        if self.quantised.is_some() {
            self.cache_neighbour_lists();
        }
        let Some(lists) = self.cached_lists.get() else {
            return self.find_nearest_below(ranks, ranks);
        };
        let parents = self.map_tiles(|tile| {
            build_lanes(|lane| self.find_listed_outranking(lists, ranks, tile * LANES + lane))
        });
        let get_limit = |(parent, &rank): (&Option<_>, &u32)| parent.map_or(rank, |_| 0);
        let limits: Vec<u32> = parents.iter().zip(ranks).map(get_limit).collect();
        let searched = self.find_nearest_below(ranks, &limits);
        let pairs = parents.into_iter().zip(searched);
        pairs
            .map(|(listed, searched)| listed.unwrap_or(searched))
            .collect()
    }

    /// Returns the nearest slot that outranks `slot`, if its entry in `lists` determines it.
    fn find_listed_outranking(
        &self,
        lists: &NeighbourLists,
        ranks: &[u32],
        slot: usize,
    ) -> Option<Neighbour> {
        // A slot outside the list can tie with the last entry.
        let limit = lists.get(slot).last()?.distance();
        let mut best = Neighbour::NONE;
        for entry in lists.get(slot) {
            if entry.distance() >= limit || entry.distance() > best.distance() {
                break;
            }
            let rank = ranks[self.slots[entry.id() as usize] as usize];
            if rank < ranks[slot] {
                best = best.min(Neighbour::new(entry.distance(), rank));
            }
        }
        (best != Neighbour::NONE).then_some(best)
    }

    /// Like [`Self::find_nearest_outranking`], for ranks below each slot's entry in `limits`.
    pub fn find_nearest_below(&self, ranks: &[u32], limits: &[u32]) -> Vec<Neighbour> {
        let ranges = self.compute_label_ranges(ranks);
        self.search_tiles("nearest rows", |tile| {
            let mut visitor = OutrankingVisitor {
                ranks,
                ranges: &ranges,
                query_ranks: get_tile_values(limits, tile),
                best: Limits::NONE,
            };
            self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
            std::array::from_fn(|lane| visitor.best.get(lane))
        })
    }
}

struct NearestVisitor<'a> {
    tile: usize,
    rows: &'a [u32],
    first_rows: &'a [(u32, u32)],
    length: usize,
    /// A list for each lane, with its farthest entry last. A short list is kept sorted and has
    /// `filled_counts` entries. A long list merges its `pending` entries in batches.
    lists: &'a mut [Neighbour],
    filled_counts: Lanes<usize>,
    pending: Lanes<Vec<Neighbour>>,
    limits: Limits,
}

/// The length of the cached lists with quantised rows, where an unresolved slot scans every tile.
const BOUNDED_CACHED_LIST_LENGTH: usize = 16;
/// Beyond this length, collecting candidates by their bounds costs more than it saves.
const MAX_BOUNDED_LIST_LENGTH: usize = 128;
/// Beyond this length, insertion sort costs more than periodic selection.
const MAX_SORTED_LIST_LENGTH: usize = 40;
/// Insertion into a list of this length, which spanning trees use, is unrolled without branches.
pub(super) const BRANCHLESS_LIST_LENGTH: usize = 8;

/// Up to this list length, a selection network bounds the first insertions.
const MAX_NETWORK_LENGTH: usize = 16;

/// Returns each lane's `count`-th smallest distance to the `lanes` of its own tile, whose `block`
/// is symmetric.
#[inline(always)]
fn select_smallest(v: impl Masks, block: &Block, lanes: Mask, count: usize) -> Lanes<f32> {
    let mut smallest = [v.splat_f32(f32::INFINITY); MAX_NETWORK_LENGTH];
    for lane in iter_lanes(lanes) {
        let mut distances = block[lane];
        for entry in &mut smallest[..count] {
            (*entry, distances) = (v.min_f32(*entry, distances), v.max_f32(*entry, distances));
        }
    }
    smallest[count - 1]
}

impl NearestVisitor<'_> {
    /// Merges a lane's pending entries into its list, keeping the nearest.
    fn merge_pending(&mut self, lane: usize) {
        let list = &mut self.lists[lane * self.length..][..self.length];
        let merged = &mut self.pending[lane];
        merged.extend_from_slice(list);
        merged.select_nth_unstable(self.length - 1);
        list.copy_from_slice(&merged[..self.length]);
        merged.clear();
    }
}

impl Visitor for NearestVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        self.limits.distances
    }

    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        _tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        bounds.find_within(v, lane, self.limits.distances[lane])
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        lanes
            & self
                .limits
                .find_improvable(v, lower_bounds, self.first_rows[node].0)
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let rows = get_tile_values(self.rows, tile);
        let occupied = !v.equal(*rows, v.splat_u32(INVALID_INDEX));
        let last = self.length - 1;
        if tile == self.tile && self.length <= MAX_NETWORK_LENGTH {
            self.limits.distances = select_smallest(v, block, lanes, self.length);
        }
        for lane in iter_lanes(lanes) {
            let (distances, limit) = (&block[lane], self.limits.distances[lane]);
            let list = &mut self.lists[lane * self.length..][..self.length];
            for other in iter_lanes(occupied & !v.less_f32(v.splat_f32(limit), *distances)) {
                let neighbour = Neighbour::new(distances[other], rows[other]);
                if let Ok(list) = <&mut [Neighbour; BRANCHLESS_LIST_LENGTH]>::try_from(&mut *list) {
                    for index in (1..BRANCHLESS_LIST_LENGTH).rev() {
                        list[index].0 = list[index].0.min(neighbour.0.max(list[index - 1].0));
                    }
                    list[0].0 = list[0].0.min(neighbour.0);
                } else if neighbour < list[last] && self.length > MAX_SORTED_LIST_LENGTH {
                    self.pending[lane].push(neighbour);
                } else if neighbour < list[last] {
                    let mut position = self.filled_counts[lane].min(last);
                    self.filled_counts[lane] = position + 1;
                    while position > 0 && neighbour < list[position - 1] {
                        list[position] = list[position - 1];
                        position -= 1;
                    }
                    list[position] = neighbour;
                }
            }
            if self.pending[lane].len() >= self.length {
                self.merge_pending(lane);
            }
            self.limits.set(lane, self.lists[lane * self.length + last]);
        }
    }
}

struct OutrankingVisitor<'a> {
    ranks: &'a [u32],
    ranges: &'a [(u32, u32)],
    query_ranks: &'a Lanes<u32>,
    best: Limits,
}

impl Visitor for OutrankingVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        self.best.distances
    }

    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        let ranks = get_tile_values(self.ranks, tile);
        bounds.find_within(v, lane, self.best.distances[lane])
            & v.less_u32(*ranks, v.splat_u32(self.query_ranks[lane]))
    }

    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let (first, _) = self.ranges[node];
        lanes & v.less_u32(v.splat_u32(first), *self.query_ranks)
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        lanes
            & self
                .best
                .find_improvable(v, lower_bounds, self.ranges[node].0)
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let ranks = get_tile_values(self.ranks, tile);
        for lane in iter_lanes(lanes) {
            let farther = v.less_f32(v.splat_f32(self.best.distances[lane]), block[lane]);
            let candidates = v.less_u32(*ranks, v.splat_u32(self.query_ranks[lane])) & !farther;
            if candidates != 0 {
                let (distance, ties) = v.find_min_distance(block[lane], candidates);
                let neighbour = Neighbour::new(distance, v.reduce_min(*ranks, ties));
                self.best.set(lane, neighbour.min(self.best.get(lane)));
            }
        }
    }
}
