//! Tiled storage: 32 rows at a time, column-major, so that one row is compared with 32 in SIMD
//! registers.

use std::ops::Range;

use rayon::prelude::*;

/// The rows in a tile.
pub const LANES: usize = 32;

/// The size of a cache line in bytes.
const CACHE_LINE_SIZE: usize = 64;

/// A value for each row of a tile.
pub type Lanes<T> = [T; LANES];

/// The distances from each row of one tile to the rows of another.
pub type Block = Lanes<Lanes<f32>>;

/// A set of lanes, one bit per lane.
pub type Mask = u32;

/// Returns the mask of the lanes that satisfy `predicate`.
#[inline(always)]
pub fn build_mask(predicate: impl Fn(usize) -> bool) -> Mask {
    let mut result = 0;
    for lane in 0..LANES {
        result |= Mask::from(predicate(lane)) << lane;
    }
    result
}

/// Whether `lane` is one of `lanes`.
#[inline(always)]
pub fn has_lane(lanes: Mask, lane: usize) -> bool {
    lanes & (1 << lane) != 0
}

/// Iterates over the set lanes in ascending order.
#[inline(always)]
pub fn iter_lanes(mut lanes: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

/// A value for each of `N` lanes. Unlike `array::from_fn`, it is always inlined, and so compiled
/// with its caller's instruction set.
#[inline(always)]
pub fn build_lanes<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (lane, out) in values.iter_mut().enumerate() {
        *out = value(lane);
    }
    values
}

/// Copies `N` lanes starting at `first`.
#[inline(always)]
pub fn slice_lanes<T: Copy, const N: usize>(values: &Lanes<T>, first: usize) -> [T; N] {
    *values[first..].first_chunk().expect("within the tile")
}

/// Fills `out` with the values for the rows `requested`, given those of whole tiles.
#[inline(always)]
pub fn fill_from_tiles(
    requested: Range<usize>,
    out: &mut [f32],
    tile: impl Fn(usize) -> Lanes<f32>,
) {
    let mut row = requested.start;
    while row < requested.end {
        let values = tile(row / LANES);
        let out = &mut out[row - requested.start..];
        let count = (LANES - row % LANES).min(requested.end - row);
        if count == LANES {
            out[..LANES].copy_from_slice(&values);
        } else {
            out[..count].copy_from_slice(&values[row % LANES..][..count]);
        }
        row += count;
    }
}

/// A table in tiles. The last tile is padded with copies of the last row.
#[derive(Clone, Debug)]
pub struct Tiles<T> {
    columns: usize,
    /// The padding that aligns the first tile to a cache line, so that no vector load spans two.
    offset: usize,
    values: Vec<T>,
}

impl<T: Copy + Default + Send + Sync> Tiles<T> {
    /// Creates `tile_count` tiles of default values.
    pub fn new(tile_count: usize, columns: usize) -> Self {
        let values = vec![T::default(); tile_count * columns * LANES + CACHE_LINE_SIZE];
        let offset = values.as_ptr().addr().wrapping_neg() % CACHE_LINE_SIZE / size_of::<T>();
        Self {
            columns,
            offset,
            values,
        }
    }

    /// Iterates in parallel over the columns of each tile.
    pub fn par_iter_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [Lanes<T>]> {
        let length = self.values.len() - CACHE_LINE_SIZE;
        let (values, _) = self.values[self.offset..][..length].as_chunks_mut();
        values.par_chunks_mut(self.columns.max(1))
    }

    /// Fills a table from a function of row and column.
    pub fn from_fn(rows: usize, columns: usize, value: impl Fn(usize, usize) -> T + Sync) -> Self {
        let mut table = Self::new(rows.div_ceil(LANES), columns);
        let tiles = table.par_iter_mut().enumerate();
        tiles.with_min_len(64).for_each(|(tile, out)| {
            for (column, out) in out.iter_mut().enumerate() {
                *out = build_lanes(|lane| value((tile * LANES + lane).min(rows - 1), column));
            }
        });
        table
    }

    /// Copies `rows`, in the order given.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self::from_fn(rows.len(), self.columns, |row, column| {
            self.get(rows[row] as usize, column)
        })
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The columns of one tile.
    #[inline(always)]
    pub fn tile(&self, tile: usize) -> &[Lanes<T>] {
        let length = self.columns * LANES;
        self.values[self.offset + tile * length..][..length]
            .as_chunks()
            .0
    }

    /// One value.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> T {
        self.values[self.offset + (row / LANES * self.columns + column) * LANES + row % LANES]
    }
}
