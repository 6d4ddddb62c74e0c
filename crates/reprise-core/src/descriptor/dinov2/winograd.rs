//! The AVX2 kernel, which halves the multiplications by Winograd's inner product (1968).
//!
//! For consecutive pairs x, y of a row and v, w of an output's weights,
//! x·v + y·w = (x + w)·(y + v) − x·y − v·w. The last two terms depend on one operand each, so they
//! are summed once. Additions replace the multiplications, and more execution ports accept those.
//! Intermediate sums may wrap, but the result is exact.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

use super::kernel::store_sums;
use super::product::{Linear, Output, Pair, QuantisedRows, WeightLine};
use super::vector::LANES;

/// The number of input rows in a tile. AVX2 has registers for no more.
const TILE_ROWS: usize = 4;
/// The number of pairs in an iteration of the inner loop.
const STEP_PAIRS: usize = 4;

/// A sum for each output of a panel.
type Sums = [__m256i; 2];

/// Maps each row of `input` through `layer` to a row of `output`.
#[target_feature(enable = "avx2")]
pub fn multiply(input: &QuantisedRows, layer: &Linear, mut output: Output) {
    let row_count = input.len();
    let row_terms: Vec<i32> = (0..row_count)
        .map(|row| compute_row_term(input.get_row(row)))
        .collect();
    let prefetch_stride =
        size_of::<[WeightLine; STEP_PAIRS]>().div_ceil((row_count / TILE_ROWS).max(1));
    for panel_index in 0..layer.count_panels() {
        let panel = layer.get_panel(panel_index);
        let panel_terms = compute_panel_terms(panel);
        let mut prefetcher = Prefetcher {
            address: panel.as_ptr_range().end,
            stride: prefetch_stride,
        };
        for first_row in (0..row_count).step_by(TILE_ROWS) {
            let mut tile = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
            if first_row + TILE_ROWS <= row_count {
                let rows = std::array::from_fn(|index| input.get_row(first_row + index));
                tile = accumulate_tile(rows, panel, &mut prefetcher);
            } else {
                for (row, sums) in (first_row..row_count).zip(&mut tile) {
                    *sums = accumulate_row(input.get_row(row), panel);
                }
            }
            for (row, sums) in (first_row..row_count).zip(&tile) {
                let row_term = _mm256_set1_epi32(row_terms[row]);
                let sums = [
                    _mm256_sub_epi32(sums[0], _mm256_add_epi32(panel_terms[0], row_term)),
                    _mm256_sub_epi32(sums[1], _mm256_add_epi32(panel_terms[1], row_term)),
                ];
                store_sums(cast(sums), (row, panel_index), input, layer, &mut output);
            }
        }
    }
}

/// Fetches the next panel during the current one, since the weights exceed the cache.
struct Prefetcher {
    /// May be past the end of the weights, since a prefetch never faults.
    address: *const WeightLine,
    /// The number of bytes to advance in each iteration of the inner loop.
    stride: usize,
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_products(sums: __m256i, first: __m256i, second: __m256i) -> __m256i {
    _mm256_add_epi32(sums, _mm256_madd_epi16(first, second))
}

/// Sums x·y over `row`.
#[inline]
#[target_feature(enable = "avx2")]
fn compute_row_term(row: &[Pair]) -> i32 {
    let mut sums = _mm256_setzero_si256();
    for &chunk in row.as_chunks::<{ LANES / 2 }>().0 {
        // The shift moves each y to the position of its x, and leaves zero in its own.
        sums = add_products(sums, cast(chunk), _mm256_srli_epi64::<32>(cast(chunk)));
    }
    cast::<_, [i32; 8]>(sums).iter().sum()
}

/// Sums v·w over the weights of each output of `panel`.
#[inline]
#[target_feature(enable = "avx2")]
fn compute_panel_terms(panel: &[WeightLine]) -> Sums {
    let mut sums = [_mm256_setzero_si256(); 2];
    for [first, second] in panel.as_chunks::<2>().0 {
        let (v, w): (Sums, Sums) = (cast(first.0), cast(second.0));
        for half in 0..2 {
            sums[half] = add_products(sums[half], v[half], w[half]);
        }
    }
    sums
}

/// Sums (x + w)·(y + v) for `row` and each output of `panel`.
#[inline]
#[target_feature(enable = "avx2")]
fn accumulate_row(row: &[Pair], panel: &[WeightLine]) -> Sums {
    let mut sums = [_mm256_setzero_si256(); 2];
    for (&[x, y], [v, w]) in row.as_chunks::<2>().0.iter().zip(panel.as_chunks::<2>().0) {
        let (x, y) = (_mm256_set1_epi32(cast(x)), _mm256_set1_epi32(cast(y)));
        let (v, w): (Sums, Sums) = (cast(v.0), cast(w.0));
        for half in 0..2 {
            let (first, second) = (_mm256_add_epi16(x, w[half]), _mm256_add_epi16(y, v[half]));
            sums[half] = add_products(sums[half], first, second);
        }
    }
    sums
}

/// The instructions that add one (x + w)·(y + v) of row `$index` to its sums.
#[rustfmt::skip]
macro_rules! format_row_step {
    ($index:literal) => {
        concat!(
            "vpbroadcastd {x}, dword ptr [{row", $index, "} + {offset} + 8 * \\step]\n",
            "vpbroadcastd {y}, dword ptr [{row", $index, "} + {offset} + 8 * \\step + 4]\n",
            "vpaddw {first}, {x}, {w_low}\n",
            "vpaddw {second}, {y}, {v_low}\n",
            "vpaddw {x}, {x}, {w_high}\n",
            "vpaddw {y}, {y}, {v_high}\n",
            "vpmaddwd {first}, {first}, {second}\n",
            "vpmaddwd {x}, {x}, {y}\n",
            "vpaddd {low", $index, "}, {low", $index, "}, {first}\n",
            "vpaddd {high", $index, "}, {high", $index, "}, {x}",
        )
    };
}

/// Computes [`accumulate_row`] for each of `rows`. It is in assembly because it needs all 16 vector
/// registers, and the compiler spills the sums.
#[inline]
#[target_feature(enable = "avx2")]
fn accumulate_tile(
    rows: [&[Pair]; TILE_ROWS],
    panel: &[WeightLine],
    prefetcher: &mut Prefetcher,
) -> [Sums; TILE_ROWS] {
    assert!(!panel.is_empty() && panel.len().is_multiple_of(STEP_PAIRS));
    assert!(rows.iter().all(|row| row.len() == panel.len()));
    let mut sums = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
    // SAFETY: the loop writes no memory, and by the assertions it reads exactly `rows` and `panel`.
    // A `WeightLine` has the alignment that `vmovdqa` needs.
    unsafe {
        asm!(
            ".p2align 5",
            "2:",
            "prefetcht1 [{prefetch_address}]",
            ".irp step, 0, 1",
            "vmovdqa {v_low}, [{lines} + 128 * \\step]",
            "vmovdqa {v_high}, [{lines} + 128 * \\step + 32]",
            "vmovdqa {w_low}, [{lines} + 128 * \\step + 64]",
            "vmovdqa {w_high}, [{lines} + 128 * \\step + 96]",
            format_row_step!(0),
            format_row_step!(1),
            format_row_step!(2),
            format_row_step!(3),
            ".endr",
            "add {prefetch_address}, {prefetch_stride}",
            "add {lines}, {line_bytes}",
            "add {offset}, {row_bytes}",
            "jnz 2b",
            line_bytes = const size_of::<[WeightLine; STEP_PAIRS]>(),
            row_bytes = const size_of::<[Pair; STEP_PAIRS]>(),
            lines = inout(reg) panel.as_ptr() => _,
            // The offset is from the end of each row, and counts up to zero.
            offset = inout(reg) size_of_val(rows[0]).wrapping_neg() => _,
            row0 = in(reg) rows[0].as_ptr_range().end,
            row1 = in(reg) rows[1].as_ptr_range().end,
            row2 = in(reg) rows[2].as_ptr_range().end,
            row3 = in(reg) rows[3].as_ptr_range().end,
            prefetch_address = inout(reg) prefetcher.address,
            prefetch_stride = in(reg) prefetcher.stride,
            low0 = inout(ymm_reg) sums[0][0], high0 = inout(ymm_reg) sums[0][1],
            low1 = inout(ymm_reg) sums[1][0], high1 = inout(ymm_reg) sums[1][1],
            low2 = inout(ymm_reg) sums[2][0], high2 = inout(ymm_reg) sums[2][1],
            low3 = inout(ymm_reg) sums[3][0], high3 = inout(ymm_reg) sums[3][1],
            v_low = out(ymm_reg) _, v_high = out(ymm_reg) _,
            w_low = out(ymm_reg) _, w_high = out(ymm_reg) _,
            x = out(ymm_reg) _, y = out(ymm_reg) _,
            first = out(ymm_reg) _, second = out(ymm_reg) _,
            options(nostack, readonly),
        );
    }
    sums
}
