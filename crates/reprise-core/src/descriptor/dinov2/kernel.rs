//! The inner loops of the integer product, for each instruction set. All give the same sums.

use super::product::{Linear, Output, Pair, QuantisedRows, WeightLine};
use super::vector::LANES;

/// The number of input rows in a tile. With 16 registers, no more fit.
const TILE_ROWS: usize = 6;

/// The sums of a tile, for each of its rows and panels.
type Tile<const PANELS: usize> = [[[i32; LANES]; PANELS]; TILE_ROWS];

/// An implementation of the product that this processor supports.
#[derive(Clone, Copy)]
pub struct Kernel(unsafe fn(&QuantisedRows, &Linear, Output));

impl Kernel {
    /// Lists the supported kernels, from the slowest to the fastest.
    pub fn list_supported() -> Vec<Self> {
        let kernels = [
            (true, Self(multiply_portable)),
            #[cfg(target_arch = "x86_64")]
            (
                is_x86_feature_detected!("avx2"),
                Self(super::winograd::multiply),
            ),
            #[cfg(target_arch = "x86_64")]
            (
                is_x86_feature_detected!("avxvnni"),
                Self(x86::multiply_avx_vnni),
            ),
            #[cfg(target_arch = "x86_64")]
            (
                is_x86_feature_detected!("avx512bw"),
                Self(x86::multiply_avx512),
            ),
            #[cfg(target_arch = "x86_64")]
            (
                is_x86_feature_detected!("avx512vnni"),
                Self(x86::multiply_avx512_vnni),
            ),
        ];
        let kernels = kernels.into_iter();
        kernels
            .filter_map(|(is_supported, kernel)| is_supported.then_some(kernel))
            .collect()
    }

    /// Returns the fastest supported kernel.
    pub fn detect() -> Self {
        (Self::list_supported().pop()).expect("the portable kernel is always supported")
    }

    /// Maps each row of `input` through `layer` to a row of `output`.
    pub fn multiply(self, input: &QuantisedRows, layer: &Linear, output: Output) {
        // SAFETY: the functions are unsafe only for their target features, and `list_supported`,
        // the only constructor, has detected those.
        unsafe { (self.0)(input, layer, output) }
    }
}

/// Starts to load the line at `_address` into the cache. Any address is allowed.
#[inline(always)]
fn prefetch_line(_address: *const WeightLine) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes no state of the program.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
}

/// Covers the output with tiles from `multiply_tile`, and converts their sums to `f32`.
#[inline(always)]
fn multiply_tiles<const PANELS: usize>(
    input: &QuantisedRows,
    layer: &Linear,
    mut output: Output,
    multiply_tile: impl Fn([&[Pair]; TILE_ROWS], [&[WeightLine]; PANELS]) -> Tile<PANELS>,
) {
    let (row_count, panel_count) = (input.len(), layer.count_panels());
    for first_panel in (0..panel_count).step_by(PANELS) {
        // A tile at an edge repeats the last panel or row, and the extra sums are discarded.
        let panels = std::array::from_fn(|index| {
            layer.get_panel((first_panel + index).min(panel_count - 1))
        });
        // The weights exceed the cache, so each tile fetches a share of the next panels.
        let next_lines = layer.get_panels(first_panel + PANELS, PANELS);
        let share = next_lines.len().div_ceil(row_count.div_ceil(TILE_ROWS));
        let mut next_lines = next_lines.iter();
        for first_row in (0..row_count).step_by(TILE_ROWS) {
            for line in next_lines.by_ref().take(share) {
                prefetch_line(line);
            }
            let rows =
                std::array::from_fn(|index| input.get_row((first_row + index).min(row_count - 1)));
            let tile = multiply_tile(rows, panels);
            for (row, sums) in (first_row..row_count).zip(&tile) {
                for (panel, &sums) in (first_panel..panel_count).zip(sums) {
                    store_sums(sums, (row, panel), input, layer, &mut output);
                }
            }
        }
    }
}

/// Converts the `sums` of one `row` of `input` with one `panel` of `layer` to `f32`, in `output`.
#[inline(always)]
pub fn store_sums(
    sums: [i32; LANES],
    (row, panel): (usize, usize),
    input: &QuantisedRows,
    layer: &Linear,
    output: &mut Output,
) {
    let (row_scale, scales) = (
        input.scales[row],
        layer.scales.as_chunks::<LANES>().0[panel],
    );
    let mut values = layer.biases.as_chunks::<LANES>().0[panel];
    for lane in 0..LANES {
        values[lane] += sums[lane] as f32 * row_scale * scales[lane];
    }
    let target = &mut output.values[row * output.stride + panel * LANES..][..LANES];
    if output.is_accumulated {
        for lane in 0..LANES {
            values[lane] += target[lane];
        }
    }
    target.copy_from_slice(&values);
}

/// Computes a tile in vectors of type `V`. `load` converts one line of each panel to `COUNT`
/// vectors, and `multiply_add` adds the dot product of each pair in a vector with a row's pair.
#[inline(always)]
fn accumulate<V: Copy, const COUNT: usize, const PANELS: usize>(
    mut rows: [&[Pair]; TILE_ROWS],
    mut panels: [&[WeightLine]; PANELS],
    zero: V,
    load: impl Fn([[Pair; LANES]; PANELS]) -> [V; COUNT],
    multiply_add: impl Fn(V, Pair, V) -> V,
) -> [[V; COUNT]; TILE_ROWS] {
    // Equal lengths remove the bounds checks from the loop.
    let pair_count = panels[0].len();
    for row in &mut rows {
        *row = &row[..pair_count];
    }
    for panel in &mut panels {
        *panel = &panel[..pair_count];
    }
    let mut sums = [[zero; COUNT]; TILE_ROWS];
    for index in 0..pair_count {
        let weights = load(std::array::from_fn(|panel| panels[panel][index].0));
        for row in 0..TILE_ROWS {
            for column in 0..COUNT {
                sums[row][column] =
                    multiply_add(sums[row][column], rows[row][index], weights[column]);
            }
        }
    }
    sums
}

/// Relies on the compiler's vectoriser.
fn multiply_portable(input: &QuantisedRows, layer: &Linear, output: Output) {
    multiply_tiles(input, layer, output, |rows, [panel]| {
        rows.map(|row| {
            let mut sums = [[0; 2]; LANES];
            for (pair, line) in row.iter().zip(panel) {
                for (sums, weights) in sums.iter_mut().zip(&line.0) {
                    sums[0] += i32::from(pair[0]) * i32::from(weights[0]);
                    sums[1] += i32::from(pair[1]) * i32::from(weights[1]);
                }
            }
            [sums.map(|[first, second]| first + second)]
        })
    });
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Linear, Output, QuantisedRows, accumulate, multiply_tiles};

    /// Defines a kernel whose tile rows are two vectors, which span `$panel_count` panels.
    macro_rules! define_kernel {
        ($name:ident, $features:literal, $panel_count:literal, $splat:ident, $multiply_add:expr) => {
            #[target_feature(enable = $features)]
            pub fn $name(input: &QuantisedRows, layer: &Linear, output: Output) {
                multiply_tiles::<$panel_count>(input, layer, output, |rows, panels| {
                    let multiply_add =
                        |sums, pair, weights| $multiply_add(sums, $splat(cast(pair)), weights);
                    cast(accumulate::<_, 2, _>(
                        rows,
                        panels,
                        $splat(0),
                        cast,
                        multiply_add,
                    ))
                });
            }
        };
    }

    define_kernel!(
        multiply_avx_vnni,
        "avxvnni",
        1,
        _mm256_set1_epi32,
        _mm256_dpwssd_avx_epi32
    );
    define_kernel!(
        multiply_avx512,
        "avx512bw",
        2,
        _mm512_set1_epi32,
        |sums, x, y| { _mm512_add_epi32(sums, _mm512_madd_epi16(x, y)) }
    );
    define_kernel!(
        multiply_avx512_vnni,
        "avx512vnni",
        2,
        _mm512_set1_epi32,
        _mm512_dpwssd_epi32
    );
}
