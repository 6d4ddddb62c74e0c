//! Finds the rows that touch a high-ranking row of an earlier cluster.

use super::traversal::Visitor;
use super::{Tree, get_tile_values};
use crate::distance::tiles::{Block, LANES, Lanes, Mask, build_mask, has_lane, iter_lanes};
use crate::distance::vectors::Masks;

impl Tree<'_> {
    /// For each slot whose rank is below its entry in `rank_limits`, returns whether a slot closer
    /// than `cutoff` has a smaller label and a rank below that limit too. Empty slots must have the
    /// label and rank `INVALID_INDEX`.
    pub fn find_contacts(
        &self,
        labels: &[u32],
        ranks: &[u32],
        rank_limits: &[u32],
        cutoff: f32,
    ) -> Vec<bool> {
        let label_ranges = self.compute_label_ranges(labels);
        let rank_ranges = self.compute_label_ranges(ranks);
        self.search_tiles("borders", |tile| {
            let rank_limits = get_tile_values(rank_limits, tile);
            let queries = build_mask(|lane| ranks[tile * LANES + lane] < rank_limits[lane]);
            let mut visitor = ContactVisitor {
                labels,
                ranks,
                label_ranges: &label_ranges,
                rank_ranges: &rank_ranges,
                query_labels: get_tile_values(labels, tile),
                rank_limits,
                cutoff,
                contacts: 0,
            };
            self.traverse(tile, queries, &mut visitor);
            std::array::from_fn(|lane| has_lane(visitor.contacts, lane))
        })
    }
}

struct ContactVisitor<'a> {
    labels: &'a [u32],
    ranks: &'a [u32],
    label_ranges: &'a [(u32, u32)],
    rank_ranges: &'a [(u32, u32)],
    query_labels: &'a Lanes<u32>,
    rank_limits: &'a Lanes<u32>,
    cutoff: f32,
    /// The lanes for which a contact has been found.
    contacts: Mask,
}

impl Visitor for ContactVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.cutoff; LANES]
    }

    #[inline(always)]
    fn filter_node(&mut self, v: impl Masks, node: usize, lanes: Mask) -> Mask {
        let has_label = v.less_u32(v.splat_u32(self.label_ranges[node].0), *self.query_labels);
        let has_rank = v.less_u32(v.splat_u32(self.rank_ranges[node].0), *self.rank_limits);
        lanes & !self.contacts & has_label & has_rank
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        _node: usize,
        lanes: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        lanes & !self.contacts & v.less_f32(*lower_bounds, v.splat_f32(self.cutoff))
    }

    #[inline(always)]
    fn visit_leaf(&mut self, v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let labels = get_tile_values(self.labels, tile);
        let ranks = get_tile_values(self.ranks, tile);
        for lane in iter_lanes(lanes) {
            let matches = v.less_f32(block[lane], v.splat_f32(self.cutoff))
                & v.less_u32(*labels, v.splat_u32(self.query_labels[lane]))
                & v.less_u32(*ranks, v.splat_u32(self.rank_limits[lane]));
            self.contacts |= Mask::from(matches != 0) << lane;
        }
    }
}
