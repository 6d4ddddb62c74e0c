//! Counts the sliding-window positions that contain each of 256 cells.
//!
//! The image is processed in tiles. Each cell has a bit plane with one bit per sample, so a few ORs
//! evaluate a row of windows, and cells absent from a tile are skipped.

/// The side of the window, in samples.
pub const WINDOW: usize = 8;
const HALF_WINDOW: usize = WINDOW / 2;
/// The width of a tile in samples: one per bit of a `u64`.
const TILE_COLUMNS: usize = 64;
/// The number of horizontal window positions in a tile.
const X_POSITIONS: usize = TILE_COLUMNS - WINDOW + 1;
/// The number of vertical window positions in a tile.
const Y_POSITIONS: usize = 64;
/// The number of rows that a tile's windows cover, padded to a multiple of 8.
const TILE_ROWS: usize = Y_POSITIONS + WINDOW;

/// One word per row of a tile; bit x corresponds to column x.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Plane([u64; TILE_ROWS]);

const EMPTY_PLANE: Plane = Plane([0; TILE_ROWS]);

/// Counts the windows that contain each cell. `cells` is row-major with the given `width`, and both
/// sides are at least [`WINDOW`].
#[inline(always)]
pub fn count_windows(mut cells: Vec<u8>, width: usize) -> [u64; 256] {
    let (x_positions, y_positions) = (width - WINDOW + 1, cells.len() / width - WINDOW + 1);
    // Padding for border tiles, which read past the end of their rows.
    cells.resize(cells.len() + TILE_COLUMNS, 0);
    let mut counts = [0; 256];
    let (mut bits, [mut low, mut high, mut planes]) = ([EMPTY_PLANE; 8], [[EMPTY_PLANE; 16]; 3]);
    for top in (0..y_positions).step_by(Y_POSITIONS) {
        for left in (0..x_positions).step_by(X_POSITIONS) {
            let size = [
                X_POSITIONS.min(x_positions - left),
                Y_POSITIONS.min(y_positions - top),
            ];
            let (positions, samples) = (
                build_rectangle_mask(size),
                build_rectangle_mask(size.map(|side| side + WINDOW - 1)),
            );
            let rows = cells[top * width + left..]
                .windows(TILE_COLUMNS)
                .step_by(width);
            split_bits(rows.take(size[1] + WINDOW - 1), &mut bits);
            split_by_value(&bits[..4], &samples, &mut low);
            split_by_value(&bits[4..], &samples, &mut high);
            for (high, counts) in high.iter().zip(counts.chunks_mut(16)) {
                if !intersects(high, high) {
                    continue;
                }
                let mut present_mask = 0_u16;
                for (index, low) in low.iter().enumerate() {
                    present_mask |= u16::from(intersects(high, low)) << index;
                }
                // All planes are written before any is read, to avoid store-to-load stalls.
                for index in iter_set_bits(present_mask) {
                    let intersection = |y: usize| high.0[y] & low[index].0[y];
                    for (y, word) in planes[index].0[..TILE_ROWS - HALF_WINDOW]
                        .iter_mut()
                        .enumerate()
                    {
                        *word = intersection(y) | intersection(y + HALF_WINDOW);
                    }
                }
                for index in iter_set_bits(present_mask) {
                    counts[index] += count_covering_windows(&planes[index], &positions);
                }
            }
        }
    }
    counts
}

/// Builds the mask of a `width` × `height` rectangle at the top left.
#[inline(always)]
fn build_rectangle_mask([width, height]: [usize; 2]) -> Plane {
    let mut plane = EMPTY_PLANE;
    plane.0[..height].fill(u64::MAX >> (TILE_COLUMNS - width));
    plane
}

/// Transposes `rows` into eight bit planes. Later rows of `bits` are left unspecified.
#[inline(always)]
fn split_bits<'a>(rows: impl Iterator<Item = &'a [u8]>, bits: &mut [Plane; 8]) {
    for (y, row) in rows.enumerate().take(TILE_ROWS) {
        for (plane, bytes) in bits.iter_mut().zip(row.as_chunks().0) {
            plane.0[y] = u64::from_le_bytes(*bytes);
        }
    }
    // Two transpositions move bit b of byte j of word i to bit j of byte i of word b.
    swap_bits::<1>(bits, 0x55);
    swap_bits::<2>(bits, 0x33);
    swap_bits::<4>(bits, 0x0f);
    for plane in bits {
        for word in &mut plane.0 {
            for (shift, mask) in [
                (7, 0x00aa_00aa_00aa_00aa),
                (14, 0x0000_cccc_0000_cccc),
                (28, 0xf0f0_f0f0),
            ] {
                let delta = (*word >> shift ^ *word) & mask;
                *word ^= delta ^ delta << shift;
            }
        }
    }
}

/// For each pair of planes `STRIDE` apart, swaps the bits outside `mask` in each byte of the first
/// with the bits inside `mask` in the second.
#[inline(always)]
fn swap_bits<const STRIDE: usize>(planes: &mut [Plane; 8], mask: u8) {
    for group in planes.chunks_exact_mut(2 * STRIDE) {
        let (firsts, seconds) = group.split_at_mut(STRIDE);
        for (first, second) in firsts.iter_mut().zip(seconds) {
            for (first, second) in first.0.iter_mut().zip(&mut second.0) {
                let delta = (*first >> STRIDE ^ *second) & u64::from_ne_bytes([mask; 8]);
                *first ^= delta << STRIDE;
                *second ^= delta;
            }
        }
    }
}

/// Fills `planes[v]` with the `samples` whose four `bits` have the value v.
#[inline(always)]
fn split_by_value(bits: &[Plane], samples: &Plane, planes: &mut [Plane; 16]) {
    for (upper, planes) in planes.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let [third, fourth] = [1, 2].map(|bit| if upper & bit == 0 { u64::MAX } else { 0 });
        for y in 0..TILE_ROWS {
            let matching = samples.0[y] & (bits[2].0[y] ^ third) & (bits[3].0[y] ^ fourth);
            let (first, second) = (bits[0].0[y], bits[1].0[y]);
            planes[0].0[y] = matching & !second & !first;
            planes[1].0[y] = matching & !second & first;
            planes[2].0[y] = matching & second & !first;
            planes[3].0[y] = matching & second & first;
        }
    }
}

#[inline(always)]
fn intersects(first: &Plane, second: &Plane) -> bool {
    (0..TILE_ROWS).fold(0, |any, y| any | first.0[y] & second.0[y]) != 0
}

/// Iterates over the indices of the set bits.
#[inline(always)]
fn iter_set_bits(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// Counts the windows at `positions` that contain a cell. Each row of `plane` is already ORed with
/// the row half a window below.
#[inline(always)]
fn count_covering_windows(plane: &Plane, positions: &Plane) -> u64 {
    let mut count = 0;
    for y in 0..Y_POSITIONS {
        let mut covered = plane.0[y..y + HALF_WINDOW]
            .iter()
            .fold(0, |covered, word| covered | word);
        for shift in [1, 2, 4] {
            covered |= covered >> shift;
        }
        count += u64::from((covered & positions.0[y]).count_ones());
    }
    count
}
