//! L1 and Euclidean distances between rows of numbers.
//!
//! Sums run over the columns in order, in double precision, and are rounded once at the end.

use std::ops::Range;

use pulp::Arch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tiles::{Block, LANES, Lanes, Mask, Tiles, fill_from_tiles, iter_lanes, slice_lanes};
use super::vectors::{Scalar, Vector, with_vectors};
use super::{Distance, Geometry, Metric, Span};
use crate::matrix::Matrix;

/// How the differences of two rows add up to a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Norm {
    /// The sum of absolute differences.
    L1,
    /// The straight-line distance.
    L2,
}

impl Norm {
    /// Returns the norms of `N` vectors, whose components in each column come from
    /// `get_differences`.
    #[inline(always)]
    fn compute_norms<const N: usize>(
        self,
        v: impl Vector<N>,
        columns: usize,
        get_differences: impl Fn(usize) -> [f64; N],
    ) -> [f32; N] {
        let mut sums = v.splat_f64(0.0);
        if self == Self::L1 {
            for column in 0..columns {
                sums = v.add_f64(sums, v.abs_f64(get_differences(column)));
            }
        } else {
            for column in 0..columns {
                let differences = get_differences(column);
                sums = v.add_f64(sums, v.mul_f64(differences, differences));
            }
            sums = v.sqrt(sums);
        }
        v.min_f32(v.narrow(sums), v.splat_f32(f32::MAX))
    }

    /// The distances from the row `lane` of `query` to `N` rows of `others`, from `first` on.
    #[inline(always)]
    fn compute_tile_distances<const N: usize>(
        self,
        v: impl Vector<N>,
        (query, lane): (&[Lanes<f64>], usize),
        (others, first): (&[Lanes<f64>], usize),
    ) -> [f32; N] {
        self.compute_norms(
            v,
            query.len(),
            #[inline(always)]
            |index| {
                v.sub_f64(
                    v.splat_f64(query[index][lane]),
                    slice_lanes(&others[index], first),
                )
            },
        )
    }

    /// The distances from the rows of `query` to the farthest or the nearest point of a box.
    #[inline(always)]
    fn compute_bounds<const UPPER: bool>(
        self,
        v: impl Vector<LANES>,
        query: &[Lanes<f64>],
        spans: &[Span],
    ) -> Lanes<f32> {
        self.compute_norms(
            v,
            query.len(),
            #[inline(always)]
            |index| {
                let (x, low, high) = (
                    query[index],
                    v.splat_f64(spans[index].low),
                    v.splat_f64(spans[index].high),
                );
                if UPPER {
                    return v.max_f64(v.sub_f64(x, low), v.sub_f64(high, x));
                }
                let outside = v.max_f64(v.sub_f64(low, x), v.sub_f64(x, high));
                v.max_f64(outside, v.splat_f64(0.0))
            },
        )
    }
}

/// Distances between the rows of a matrix, on the numbers as they are.
pub struct Minkowski {
    rows: usize,
    points: Tiles<f64>,
    norm: Norm,
    pub(super) arch: Arch,
}

impl Minkowski {
    /// The distances among the rows of `points`, which are finite.
    pub fn new(points: &Matrix, norm: Norm) -> Self {
        Self::from_fn(points.rows(), points.columns(), norm, |row, column| {
            points[(row, column)]
        })
    }

    /// Like [`Self::new`], for points given as a function of row and column.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        norm: Norm,
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Self {
        Self {
            rows,
            points: Tiles::from_fn(rows, columns, value),
            norm,
            arch: Arch::new(),
        }
    }

    /// Copies `rows`, in the order given.
    pub(super) fn select_rows(&self, rows: &[u32]) -> Self {
        Self {
            rows: rows.len(),
            points: self.points.select(rows),
            ..*self
        }
    }
}

impl Distance for Minkowski {
    fn rows(&self) -> usize {
        self.rows
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        let query = (self.points.tile(row / LANES), row % LANES);
        with_vectors!(self.arch, |v| fill_from_tiles(
            others,
            out,
            #[inline(always)]
            |tile| self
                .norm
                .compute_tile_distances(v, query, (self.points.tile(tile), 0)),
        ));
    }

    fn between(&self, row: usize, other: usize) -> f32 {
        let locate_row = |row: usize| (self.points.tile(row / LANES), row % LANES);
        self.norm
            .compute_tile_distances(Scalar::<1>, locate_row(row), locate_row(other))[0]
    }

    fn geometry(&self) -> Option<&dyn Geometry> {
        Some(self)
    }
}

impl Geometry for Minkowski {
    fn columns(&self) -> usize {
        self.points.columns()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        self.points.get(row, column)
    }

    fn scale_difference(&self, difference: f64) -> f64 {
        difference
    }

    fn metric(&self) -> Option<Metric> {
        Some(match self.norm {
            Norm::L1 => Metric::Manhattan { weight: 1.0 },
            Norm::L2 => Metric::Euclidean,
        })
    }

    fn select(&self, rows: &[u32]) -> Box<dyn Geometry> {
        Box::new(self.select_rows(rows))
    }

    fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block) {
        with_vectors!(self.arch, |v| {
            let (query, others) = (self.points.tile(tile), self.points.tile(other));
            let norm = self.norm;
            for lane in iter_lanes(lanes) {
                out[lane] = norm.compute_tile_distances(v, (query, lane), (others, 0));
            }
        });
    }

    fn compute_lower_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        let query = self.points.tile(tile);
        with_vectors!(self.arch, |v| self
            .norm
            .compute_bounds::<false>(v, query, spans))
    }

    fn compute_upper_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        let query = self.points.tile(tile);
        with_vectors!(self.arch, |v| self
            .norm
            .compute_bounds::<true>(v, query, spans))
    }
}
