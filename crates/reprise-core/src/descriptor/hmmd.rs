//! The cells of MPEG-7's hue-max-min-difference colour space.

/// The quantisation of one of the five subspaces.
#[derive(Clone, Copy)]
struct Subspace {
    hue_count: usize,
    sums: usize,
    first_bin: usize,
}

/// The minimum difference between the largest and smallest channel in each subspace.
const MIN_DIFFERENCES: [u8; 5] = [0, 6, 20, 60, 110];

/// Returns the subspaces for 32, 64, 128 or 256 `bins`, from grey to saturated.
const fn get_subspaces(bins: usize) -> [Subspace; 5] {
    const fn new_subspace(hue_count: usize, sums: usize, first_bin: usize) -> Subspace {
        Subspace {
            hue_count,
            sums,
            first_bin,
        }
    }
    match bins {
        32 => [
            new_subspace(1, 8, 24),
            new_subspace(4, 4, 8),
            new_subspace(4, 4, 8),
            new_subspace(4, 1, 4),
            new_subspace(4, 1, 0),
        ],
        64 => [
            new_subspace(1, 8, 56),
            new_subspace(4, 4, 40),
            new_subspace(4, 4, 24),
            new_subspace(8, 2, 8),
            new_subspace(8, 1, 0),
        ],
        128 => [
            new_subspace(1, 16, 112),
            new_subspace(4, 4, 96),
            new_subspace(8, 4, 64),
            new_subspace(8, 4, 32),
            new_subspace(8, 4, 0),
        ],
        256 => [
            new_subspace(1, 32, 224),
            new_subspace(4, 8, 192),
            new_subspace(16, 4, 128),
            new_subspace(16, 4, 64),
            new_subspace(16, 4, 0),
        ],
        _ => panic!("colour structure has 32, 64, 128 or 256 bins"),
    }
}

/// Maps each of the 256 cells to its bin at a resolution of `bins`.
pub fn map_cells_to_bins(bins: usize) -> [usize; 256] {
    let mut merged = [0; 256];
    for (fine, coarse) in get_subspaces(256).into_iter().zip(get_subspaces(bins)) {
        for cell in 0..fine.hue_count * fine.sums {
            let hue = cell / fine.sums * coarse.hue_count / fine.hue_count;
            let sum = cell % fine.sums * coarse.sums / fine.sums;
            merged[fine.first_bin + cell] = coarse.first_bin + hue * coarse.sums + sum;
        }
    }
    merged
}

/// The number of pixels quantised per block.
const BLOCK_SIZE: usize = 256;

/// Returns the cell index of each pixel.
#[inline(always)]
pub fn quantise(pixels: &[[u8; 3]]) -> Vec<u8> {
    let mut cells = vec![[0; BLOCK_SIZE]; pixels.len().div_ceil(BLOCK_SIZE)];
    let (full_blocks, remainder) = pixels.as_chunks::<BLOCK_SIZE>();
    let mut padded_block = [[0; 3]; BLOCK_SIZE];
    padded_block[..remainder.len()].copy_from_slice(remainder);
    for (block, cells) in cells.iter_mut().enumerate() {
        quantise_block(full_blocks.get(block).unwrap_or(&padded_block), cells);
    }
    let mut cells = cells.into_flattened();
    cells.truncate(pixels.len());
    cells
}

/// Each loop is short, branch-free and uses one integer width, so that it vectorises.
#[inline(always)]
fn quantise_block(pixels: &[[u8; 3]; BLOCK_SIZE], cells: &mut [u8; BLOCK_SIZE]) {
    let [mut red, mut green, mut blue] = [[0; BLOCK_SIZE]; 3];
    for index in 0..BLOCK_SIZE {
        red[index] = pixels[index][0];
        green[index] = pixels[index][1];
        blue[index] = pixels[index][2];
    }
    let mut hue_levels = [0; BLOCK_SIZE];
    for index in 0..BLOCK_SIZE {
        hue_levels[index] =
            quantise_hue(red[index].into(), green[index].into(), blue[index].into());
    }
    for index in 0..BLOCK_SIZE {
        cells[index] = hue_levels[index] as u8 % 16;
    }
    let [mut sums, mut last_levels, mut high, mut low] = [[0; BLOCK_SIZE]; 4];
    for index in 0..BLOCK_SIZE {
        let max = red[index].max(green[index]).max(blue[index]);
        let difference = max - red[index].min(green[index]).min(blue[index]);
        let column = HueColumn::new(cells[index], difference);
        sums[index] = max - difference / 2 - column.min_sum;
        (cells[index], last_levels[index]) = (column.first_bin, column.last_level);
        (high[index], low[index]) = column.levels_per_sum;
    }
    let mut sum_levels = [0; BLOCK_SIZE];
    for index in 0..BLOCK_SIZE {
        let sum = u16::from(sums[index]);
        sum_levels[index] =
            (sum * u16::from(high[index]) + ((sum * u16::from(low[index])) >> 8)) >> 8;
    }
    for index in 0..BLOCK_SIZE {
        cells[index] += (sum_levels[index] as u8).min(last_levels[index]);
    }
}

/// Quantises the hue, rounded to whole degrees, to sixteenths of the circle. The caller reduces the
/// result modulo 16.
///
/// The hue is 60 × `offset` / `difference` degrees from the largest primary. Counting the level
/// boundaries below it avoids a division and fits in 16 bits.
#[inline(always)]
fn quantise_hue(red: i16, green: i16, blue: i16) -> i16 {
    let max = red.max(green).max(blue);
    let difference = max - red.min(green).min(blue);
    let select_by_primary = |if_red: i16, if_green: i16, if_blue: i16| {
        let other = if green == max { if_green } else { if_blue };
        if red == max { if_red } else { other }
    };
    let offset = select_by_primary(green - blue, blue - red, red - green);
    // Boundaries are at whole degrees, alternately 23 and 22 apart. These are the first two in each
    // primary's range, in half degrees from the primary, minus 1 for rounding.
    let first_boundary = select_by_primary(2 * -45 - 1, 2 * -52 - 1, 2 * -37 - 1);
    let second_boundary = select_by_primary(2 * -22 - 1, 2 * -30 - 1, 2 * -15 - 1);
    let mut level = select_by_primary(13, 2, 8) + 6;
    for boundary in [first_boundary, second_boundary] {
        let mut boundary = difference * boundary;
        for _ in 0..3 {
            level -= i16::from(boundary > 120 * offset);
            boundary = boundary.saturating_add(90 * difference);
        }
    }
    level
}

/// The cells of one subspace and hue, which differ only in their sum.
#[derive(Default)]
struct HueColumn {
    first_bin: u8,
    last_level: u8,
    min_sum: u8,
    /// A fixed-point factor with 16 fractional bits, as (high, low) bytes; exact for sums below
    /// 256.
    levels_per_sum: (u8, u8),
}

impl HueColumn {
    #[inline(always)]
    fn new(hue_level: u8, difference: u8) -> Self {
        const FINE: [Subspace; 5] = get_subspaces(256);
        let mut column = Self::default();
        for index in 0..FINE.len() {
            let (subspace, lower) = (FINE[index], MIN_DIFFERENCES[index]);
            let (hue_count, sums) = (subspace.hue_count as u8, subspace.sums as u8);
            let rate = (subspace.sums << 16).div_ceil(usize::from(255 - lower)) as u16;
            let candidate = Self {
                first_bin: subspace.first_bin as u8 + hue_level / (16 / hue_count) * sums,
                last_level: sums - 1,
                min_sum: lower / 2,
                levels_per_sum: ((rate >> 8) as u8, rate as u8),
            };
            if difference >= lower {
                column = candidate;
            }
        }
        column
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantise_colour(colour: [u8; 3]) -> u8 {
        quantise(&[colour])[0]
    }

    /// A direct implementation of the standard's arithmetic.
    fn quantise_naively(colour: [u8; 3]) -> u8 {
        let [red, green, blue] = colour.map(i32::from);
        let (max, min) = (red.max(green).max(blue), red.min(green).min(blue));
        let (difference, sum) = (max - min, (max + min + 1) / 2);
        let scaled_hue = if red == max {
            60 * (green - blue)
        } else if green == max {
            120 * difference + 60 * (blue - red)
        } else {
            240 * difference + 60 * (red - green)
        };
        let scaled_hue = if scaled_hue < 0 {
            scaled_hue + 360 * difference
        } else {
            scaled_hue
        };
        let hue = (2 * scaled_hue + difference)
            .checked_div(2 * difference)
            .unwrap_or(0)
            % 360;
        let (lower, hue_count, sums, first) = match difference {
            0..=5 => (0, 1, 32, 224),
            6..=19 => (6, 4, 8, 192),
            20..=59 => (20, 16, 4, 128),
            60..=109 => (60, 16, 4, 64),
            _ => (110, 16, 4, 0),
        };
        let level = ((2 * sum - lower) * sums / (2 * (255 - lower))).min(sums - 1);
        (first + hue * hue_count / 360 * sums + level) as u8
    }

    #[test]
    fn bins_match_the_reference_extractor() {
        for (colour, cell_256, bin_64) in [
            ([0, 0, 0], 224, 56),
            ([255, 255, 255], 255, 63),
            ([128, 128, 128], 240, 60),
            ([255, 0, 0], 2, 0),
            ([0, 255, 0], 22, 2),
            ([0, 0, 255], 42, 5),
            ([200, 150, 120], 70, 9),
            ([90, 100, 130], 169, 33),
            ([100, 110, 100], 203, 45),
        ] {
            assert_eq!(quantise_colour(colour), cell_256, "{colour:?}");
            assert_eq!(
                map_cells_to_bins(64)[usize::from(cell_256)],
                bin_64,
                "{colour:?}"
            );
        }
    }

    #[test]
    fn quantisation_matches_the_standard_arithmetic() {
        // A release build tests every colour.
        let step = if cfg!(debug_assertions) { 61 } else { 1 };
        let unpack = |packed: u32| [packed as u8, (packed >> 8) as u8, (packed >> 16) as u8];
        let colours: Vec<[u8; 3]> = (0..1 << 24).step_by(step).map(unpack).collect();
        for (&colour, cell) in colours.iter().zip(quantise(&colours)) {
            assert_eq!(cell, quantise_naively(colour), "{colour:?}");
        }
    }
}
