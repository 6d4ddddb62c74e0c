//! The unified distance for numeric, categorical and ordinal attributes.

mod tile;

use std::ops::Range;

use pulp::Arch;

use super::tiles::{Block, LANES, Lanes, Mask, Tiles, fill_from_tiles, iter_lanes};
use super::vectors::{Scalar, with_vectors};
use super::{Distance, Geometry, Metric, Span};
use crate::table::{Levels, Table, Values};
use tile::{MISSING_CODE, Tile};

/// The mean, over the attributes that both rows have, of differences scaled to [0, 1].
///
/// Rows that share no attribute are at distance 1.
pub struct Mixed {
    rows: usize,
    /// Categorical columns whose codes fit a byte, compared 32 per instruction.
    codes: Tiles<u8>,
    has_missing_codes: bool,
    /// Scaled numeric and ordinal columns with no missing value.
    complete: Tiles<f32>,
    /// Scaled columns with NaN for missing values, and the codes of high-cardinality categorical
    /// columns. Clamping a difference to 1 handles both.
    general: Tiles<f32>,
    pub(super) arch: Arch,
}

/// Maps the range of the first `reference_count` numbers to [0, 1], or to 0 if they are equal.
fn scale_to_unit_range(
    numbers: impl Iterator<Item = f64> + Clone,
    reference_count: usize,
) -> Vec<f32> {
    let references = numbers.clone().take(reference_count);
    let Span { low, high, .. } = references.fold(Span::EMPTY, Span::include);
    // Halving keeps the range finite when it would overflow.
    let unit = if (high - low).is_finite() { 1.0 } else { 0.5 };
    let range = if high > low {
        high * unit - low * unit
    } else {
        1.0
    };
    let scale = |x| ((x * unit - low * unit) / range) as f32;
    numbers.map(scale).collect()
}

fn codes_to_floats(levels: &Levels) -> impl Iterator<Item = f64> + Clone {
    levels.codes.iter().map(|&code| match code {
        Levels::MISSING => f64::NAN,
        code => f64::from(code),
    })
}

impl Mixed {
    /// The distances among a table's rows.
    pub fn new(table: &Table) -> Self {
        Self::from_reference_rows(table, table.rows())
    }

    /// Like [`Self::new`], with the ranges of the first `reference_count` rows. The difference in a
    /// column is at most 1 for a row outside its range too.
    pub fn from_reference_rows(table: &Table, reference_count: usize) -> Self {
        let (mut codes, mut complete, mut general) = (Vec::new(), Vec::new(), Vec::new());
        for column in table.columns() {
            let numbers = match &column.values {
                Values::Numeric(numbers) => {
                    scale_to_unit_range(numbers.iter().copied(), reference_count)
                }
                Values::Ordinal(levels) => {
                    scale_to_unit_range(codes_to_floats(levels), reference_count)
                }
                Values::Categorical(levels) => {
                    if levels.names.len() <= usize::from(MISSING_CODE) {
                        codes.push(&levels.codes);
                    } else {
                        general.push(codes_to_floats(levels).map(|code| code as f32).collect());
                    }
                    continue;
                }
            };
            if numbers.iter().any(|x| !(0.0..=1.0).contains(x)) {
                general.push(numbers);
            } else {
                complete.push(numbers);
            }
        }
        let rows = table.rows();
        let tiled = |columns: Vec<Vec<f32>>| {
            Tiles::from_fn(rows, columns.len(), |row, column| columns[column][row])
        };
        Self {
            rows,
            codes: Tiles::from_fn(rows, codes.len(), |row, column| {
                u8::try_from(codes[column][row]).unwrap_or(MISSING_CODE)
            }),
            has_missing_codes: codes.iter().any(|codes| codes.contains(&Levels::MISSING)),
            complete: tiled(complete),
            general: tiled(general),
            arch: Arch::new(),
        }
    }

    #[inline(always)]
    fn tile(&self, tile: usize) -> Tile<'_> {
        Tile {
            has_missing_codes: self.has_missing_codes,
            codes: self.codes.tile(tile),
            complete: self.complete.tile(tile),
            general: self.general.tile(tile),
        }
    }
}

impl Distance for Mixed {
    fn rows(&self) -> usize {
        self.rows
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        let query = self.tile(row / LANES);
        with_vectors!(self.arch, |v| fill_from_tiles(
            others.clone(),
            out,
            #[inline(always)]
            |tile| query.compute_distances(v, row % LANES, self.tile(tile), 0),
        ));
        if others.contains(&row) {
            out[row - others.start] = 0.0;
        }
    }

    fn between(&self, row: usize, other: usize) -> f32 {
        if row == other {
            return 0.0;
        }
        let (query, others) = (self.tile(row / LANES), self.tile(other / LANES));
        query.compute_distances(Scalar::<1>, row % LANES, others, other % LANES)[0]
    }

    fn geometry(&self) -> Option<&dyn Geometry> {
        Some(self)
    }

    fn is_blank(&self, row: usize) -> bool {
        self.complete.columns() == 0
            && (0..self.columns()).all(|index| self.value(row, index).is_nan())
    }
}

impl Geometry for Mixed {
    fn columns(&self) -> usize {
        self.codes.columns() + self.complete.columns() + self.general.columns()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        let Some(column) = column.checked_sub(self.codes.columns()) else {
            return match self.codes.get(row, column) {
                MISSING_CODE => f64::NAN,
                code => code.into(),
            };
        };
        match column.checked_sub(self.complete.columns()) {
            None => self.complete.get(row, column).into(),
            Some(column) => self.general.get(row, column).into(),
        }
    }

    fn scale_difference(&self, difference: f64) -> f64 {
        difference.min(1.0)
    }

    fn metric(&self) -> Option<Metric> {
        let weight = 1.0 / self.columns() as f64;
        (self.complete.columns() == self.columns()).then_some(Metric::Manhattan { weight })
    }

    fn select(&self, rows: &[u32]) -> Box<dyn Geometry> {
        Box::new(Self {
            rows: rows.len(),
            codes: self.codes.select(rows),
            complete: self.complete.select(rows),
            general: self.general.select(rows),
            ..*self
        })
    }

    fn compute_block(&self, tile: usize, lanes: Mask, other: usize, out: &mut Block) {
        with_vectors!(self.arch, |v| {
            let (query, others) = (self.tile(tile), self.tile(other));
            for lane in iter_lanes(lanes) {
                out[lane] = query.compute_distances(v, lane, others, 0);
            }
        });
    }

    fn compute_lower_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        with_vectors!(self.arch, |v| self
            .tile(tile)
            .compute_bounds::<false>(v, spans))
    }

    fn compute_upper_bounds(&self, tile: usize, spans: &[Span]) -> Lanes<f32> {
        with_vectors!(self.arch, |v| self
            .tile(tile)
            .compute_bounds::<true>(v, spans))
    }
}
