//! Replaces the bounds of the quantised rows by exact distances where a query needs them.

use super::Tree;
use super::traversal::Visitor;
use crate::distance::quantised::{BlockBounds, Quantised};
use crate::distance::tiles::{Lanes, Mask, iter_lanes};
use crate::distance::vectors::Masks;

/// From this many undecided pairs on, one vectorised row of exact distances is cheaper.
const MIN_PAIRS_FOR_EXACT_ROW: u32 = 3;

/// The tile that searches, and the leaf that it visits.
#[derive(Clone, Copy)]
pub(super) struct TilePair<'a> {
    pub tree: &'a Tree<'a>,
    pub quantised: &'a Quantised,
    pub tile: usize,
    pub other: usize,
}

impl TilePair<'_> {
    /// Calls [`Quantised::bound_block`] for this pair.
    pub fn bound_block(
        self,
        lanes: Mask,
        limits: &Lanes<f32>,
        other_limits: &Lanes<f32>,
        out: &mut BlockBounds,
    ) -> Mask {
        let (query, other) = ((self.tile, lanes, limits), (self.other, other_limits));
        (self.quantised).bound_block(self.tree.arch, query, other, out)
    }

    /// Writes exact distances to `bounds.lower` for the `lanes` in which `visitor` has many
    /// undecided pairs, and returns those lanes. Calls `refine_pair` with the lane and the other
    /// tile's lane of each remaining undecided pair.
    #[inline(always)]
    pub fn refine_rows(
        self,
        v: impl Masks,
        visitor: &(impl Visitor + ?Sized),
        lanes: Mask,
        bounds: &mut BlockBounds,
        refine_pair: impl Fn(&mut BlockBounds, usize, usize),
    ) -> Mask {
        let occupied = self.tree.get_occupied_lanes(self.other);
        let mut exact_lanes = 0;
        for lane in iter_lanes(lanes) {
            let undecided = occupied & visitor.find_undecided(v, self.other, lane, bounds);
            if undecided.count_ones() >= MIN_PAIRS_FOR_EXACT_ROW {
                exact_lanes |= 1 << lane;
            } else {
                iter_lanes(undecided).for_each(|index| refine_pair(bounds, lane, index));
            }
        }
        if exact_lanes != 0 {
            (self.tree).compute_block(self.tile, exact_lanes, self.other, &mut bounds.lower);
        }
        exact_lanes
    }
}
