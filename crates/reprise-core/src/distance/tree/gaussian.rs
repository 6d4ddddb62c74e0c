//! Gaussian densities, for several cutoffs in one pass.
//!
//! The terms are rounded to integers, so the order of their sum does not matter.

use rayon::prelude::*;

use super::traversal::Visitor;
use super::{Tree, get_tile_values};
use crate::distance::quantised::BlockBounds;
use crate::distance::tiles::{Block, LANES, Lanes, Mask, iter_lanes};
use crate::distance::vectors::Masks;

/// The fixed-point representation of 1: each term is rounded to a multiple of 2⁻²³.
const FIXED_POINT_ONE: u32 = 1 << 23;
/// Beyond this multiple of the cutoff, a term rounds to 0.
const SUPPORT_RADIUS: f32 = 4.1;

/// exp(−(distance/cutoff)²) in units of 2⁻²³, by operations that every instruction set rounds alike.
#[inline(always)]
pub(in crate::distance) fn evaluate_gaussian(distance: f32, cutoff: f32) -> u32 {
    /// Adding this rounds a number to an integer, and leaves that integer in the low bits.
    const ROUNDING_BIAS: f32 = 1.5 * FIXED_POINT_ONE as f32;
    /// (ln 2)ⁿ/n! from n = 6 down to 1.
    const TAYLOR: [f32; 6] = [
        1.540_353e-4,
        1.333_355_8e-3,
        9.618_129e-3,
        5.550_411e-2,
        0.240_226_5,
        std::f32::consts::LN_2,
    ];
    let ratio = (distance / cutoff).min(SUPPORT_RADIUS);
    let exponent = ratio * ratio * -std::f32::consts::LOG2_E;
    let rounded = exponent + ROUNDING_BIAS;
    let fraction = exponent - (rounded - ROUNDING_BIAS);
    let [a, b, c, d, e, f] = TAYLOR;
    let series = (((((a * fraction + b) * fraction + c) * fraction + d) * fraction + e) * fraction
        + f)
        * fraction
        + 1.0;
    let value = f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23));
    (value + 1.0).to_bits() - 1.0_f32.to_bits()
}

impl Tree<'_> {
    /// For each cutoff and slot, the sum of exp(−(distance/cutoff)²) over all rows, its own included.
    pub fn sum_gaussians(&self, cutoffs: &[f32]) -> Vec<Vec<f64>> {
        let step = self.start_step("densities");
        let sum_tile = |tile: usize| {
            step.advance(1);
            let mut visitor = GaussianVisitor {
                weights: &self.weights,
                cutoffs,
                max_radius: cutoffs.iter().copied().fold(0.0, f32::max) * SUPPORT_RADIUS,
                sums: vec![[0; LANES]; cutoffs.len()],
                in_support: vec![0; cutoffs.len()],
            };
            self.traverse(tile, self.get_occupied_lanes(tile), &mut visitor);
            visitor.sums
        };
        let tiles = (0..self.leaves.len()).into_par_iter().with_max_len(16);
        let tiles: Vec<Vec<Lanes<u64>>> = tiles.map(sum_tile).collect();
        let to_float = |sum: u64| sum as f64 / f64::from(FIXED_POINT_ONE);
        let collect_sums = |index: usize| {
            tiles
                .iter()
                .flat_map(|tile| tile[index])
                .map(to_float)
                .collect()
        };
        (0..cutoffs.len()).map(collect_sums).collect()
    }
}

struct GaussianVisitor<'a> {
    weights: &'a [u32],
    cutoffs: &'a [f32],
    /// The distance beyond which every term is 0.
    max_radius: f32,
    sums: Vec<Lanes<u64>>,
    /// For each cutoff, the lanes whose kernel support intersects the current node.
    in_support: Vec<Mask>,
}

impl Visitor for GaussianVisitor<'_> {
    #[inline(always)]
    fn get_limits(&self) -> Lanes<f32> {
        [self.max_radius; LANES]
    }

    #[inline(always)]
    fn find_undecided(
        &self,
        v: impl Masks,
        _tile: usize,
        lane: usize,
        bounds: &BlockBounds,
    ) -> Mask {
        bounds.find_within(v, lane, self.max_radius)
    }

    #[inline(always)]
    fn should_descend(
        &mut self,
        v: impl Masks,
        _node: usize,
        requested: Mask,
        lower_bounds: &Lanes<f32>,
    ) -> Mask {
        let mut active = 0;
        for (in_support, &cutoff) in self.in_support.iter_mut().zip(self.cutoffs) {
            *in_support =
                requested & !v.less_f32(v.splat_f32(cutoff * SUPPORT_RADIUS), *lower_bounds);
            active |= *in_support;
        }
        active
    }

    #[inline(always)]
    fn visit_leaf(&mut self, _v: impl Masks, tile: usize, lanes: Mask, block: &Block) {
        let weights = get_tile_values(self.weights, tile);
        let cutoffs = self.cutoffs.iter().zip(&self.in_support);
        for (sums, (&cutoff, &in_support)) in self.sums.iter_mut().zip(cutoffs) {
            for lane in iter_lanes(lanes & in_support) {
                let mut sum = 0;
                for (&distance, &weight) in block[lane].iter().zip(weights) {
                    sum += u64::from(evaluate_gaussian(distance, cutoff)) * u64::from(weight);
                }
                sums[lane] += sum;
            }
        }
    }
}
