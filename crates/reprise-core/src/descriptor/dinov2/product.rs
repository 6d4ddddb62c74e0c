//! Matrix products in 16-bit integers, which have twice the throughput of `f32`.
//!
//! Each vector is scaled to a Euclidean norm just below 2¹⁴ and rounded. The sum of two elements
//! then fits in an `i16`, and by the Cauchy–Schwarz inequality every dot product fits in an `i32`.
//! So nothing saturates, whatever the outliers, and no calibration is needed.

use super::kernel::Kernel;
use super::vector::{LANES, ROUNDING_OFFSET, compute_squared_norm};

/// The norm of a quantised vector, with a margin for rounding.
const QUANTISED_NORM: f32 = 16_000.0;
/// Prevents a division by zero for a zero vector.
const MIN_NORM: f32 = 1e-15;

/// Two consecutive elements of a vector.
pub type Pair = [i16; 2];

/// One pair of weights for each of [`LANES`] outputs, which fills a cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct WeightLine(pub [Pair; LANES]);

/// Returns the quantisation step of a vector with `squared_norm`.
#[inline(always)]
fn compute_scale(squared_norm: f32) -> f32 {
    squared_norm.sqrt().max(MIN_NORM) / QUANTISED_NORM
}

#[inline(always)]
fn round_to_i16(value: f32) -> i16 {
    (value + ROUNDING_OFFSET).to_bits() as i16
}

/// Quantised vectors of one length, which is a multiple of [`LANES`].
#[derive(Default)]
pub struct QuantisedRows {
    /// Keeps its length when rows are removed, so that it is not zeroed again.
    values: Vec<i16>,
    row_length: usize,
    /// The quantisation step of each row.
    pub scales: Vec<f32>,
}

impl QuantisedRows {
    pub fn len(&self) -> usize {
        self.scales.len()
    }

    pub fn clear(&mut self) {
        self.scales.clear();
    }

    pub fn truncate(&mut self, row_count: usize) {
        self.scales.truncate(row_count);
    }

    #[inline(always)]
    pub fn get_row(&self, index: usize) -> &[Pair] {
        let row = &self.values[index * self.row_length..][..self.row_length];
        row.as_chunks().0
    }

    /// Quantises and appends `row`.
    #[inline(always)]
    pub fn push(&mut self, row: &[f32]) {
        debug_assert!(self.scales.is_empty() || row.len() == self.row_length);
        self.row_length = row.len();
        let start = self.len() * row.len();
        if self.values.len() < start + row.len() {
            self.values.resize(start + row.len(), 0);
        }
        let scale = compute_scale(compute_squared_norm(row));
        self.scales.push(scale);
        let factor = scale.recip();
        let outputs = self.values[start..].as_chunks_mut::<LANES>().0;
        for (output, chunk) in outputs.iter_mut().zip(row.as_chunks::<LANES>().0) {
            let chunk = *chunk;
            for lane in 0..LANES {
                output[lane] = round_to_i16(chunk[lane] * factor);
            }
        }
    }

    /// Replaces the rows by the first `row_length` of every `stride` elements of `matrix`.
    #[inline(always)]
    pub fn set_rows(&mut self, matrix: &[f32], stride: usize, row_length: usize) {
        self.clear();
        for row in matrix.chunks(stride) {
            self.push(&row[..row_length]);
        }
    }
}

/// The destination of a product, whose rows start every `stride` elements of `values`.
pub struct Output<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    pub is_accumulated: bool,
}

impl<'a> Output<'a> {
    /// The product overwrites `values`.
    pub fn replace(values: &'a mut [f32], stride: usize) -> Self {
        Self {
            values,
            stride,
            is_accumulated: false,
        }
    }

    /// The product is added to `values`.
    pub fn add(values: &'a mut [f32], stride: usize) -> Self {
        Self {
            is_accumulated: true,
            ..Self::replace(values, stride)
        }
    }
}

/// An affine map with quantised weights. Its inputs and outputs are padded to multiples of [`LANES`].
#[derive(Default)]
pub struct Linear {
    /// Panels of [`LANES`] outputs, each with a line for every pair of inputs.
    lines: Vec<WeightLine>,
    pair_count: usize,
    /// The quantisation step of each output's weights.
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

impl Linear {
    /// Sets every weight and bias to zero, with `pair_count` pairs of inputs.
    fn reset(&mut self, pair_count: usize, output_count: usize) {
        let panel_count = output_count.div_ceil(LANES);
        self.pair_count = pair_count;
        self.lines.clear();
        (self.lines).resize(panel_count * pair_count, WeightLine::default());
        for values in [&mut self.scales, &mut self.biases] {
            values.clear();
            values.resize(panel_count * LANES, 0.0);
        }
    }

    /// Makes each of `rows` the weights of one output, with no bias.
    #[inline(always)]
    pub fn set_weight_rows(&mut self, rows: &QuantisedRows) {
        self.reset(rows.row_length / 2, rows.len());
        self.scales[..rows.len()].copy_from_slice(&rows.scales);
        for index in 0..rows.len() {
            let panel = &mut self.lines[index / LANES * self.pair_count..];
            for (line, pair) in panel.iter_mut().zip(rows.get_row(index)) {
                line.0[index % LANES] = *pair;
            }
        }
    }

    /// Makes each of the first `column_count` columns of `matrix` the weights of one output, with
    /// no bias. The rows of `matrix` start every `stride` elements.
    #[inline(always)]
    pub fn set_weight_columns(&mut self, matrix: &[f32], stride: usize, column_count: usize) {
        let row_count = matrix.len().div_ceil(stride);
        self.reset(row_count.next_multiple_of(LANES) / 2, column_count);
        let panels = self.lines.chunks_exact_mut(self.pair_count);
        let scales = self.scales.as_chunks_mut::<LANES>().0;
        for (index, (panel, scales)) in panels.zip(scales).enumerate() {
            let get_row = |row: usize| {
                let values = matrix.get(row * stride + index * LANES..);
                *values
                    .and_then(<[f32]>::first_chunk)
                    .unwrap_or(&[0.0; LANES])
            };
            let mut squared_norms = [0.0; LANES];
            for row in 0..row_count {
                let values = get_row(row);
                for lane in 0..LANES {
                    squared_norms[lane] += values[lane] * values[lane];
                }
            }
            *scales = squared_norms.map(compute_scale);
            let factors = scales.map(f32::recip);
            for (pair_index, line) in panel.iter_mut().enumerate() {
                let rows = [get_row(2 * pair_index), get_row(2 * pair_index + 1)];
                for (lane, pair) in line.0.iter_mut().enumerate() {
                    pair[0] = round_to_i16(rows[0][lane] * factors[lane]);
                    pair[1] = round_to_i16(rows[1][lane] * factors[lane]);
                }
            }
        }
    }

    /// Multiplies each output by its element of `factors`.
    pub fn scale_outputs(mut self, factors: &[f32]) -> Self {
        for ((scale, bias), factor) in self.scales.iter_mut().zip(&mut self.biases).zip(factors) {
            *scale *= factor;
            *bias *= factor;
        }
        self
    }

    pub fn count_panels(&self) -> usize {
        self.scales.len() / LANES
    }

    #[inline(always)]
    pub fn get_panel(&self, index: usize) -> &[WeightLine] {
        &self.lines[index * self.pair_count..][..self.pair_count]
    }

    /// Returns the lines of up to `count` panels, starting at index `first`.
    #[inline(always)]
    pub fn get_panels(&self, first: usize, count: usize) -> &[WeightLine] {
        let [start, end] = [first, first + count].map(|index| index * self.pair_count);
        &self.lines[start.min(self.lines.len())..end.min(self.lines.len())]
    }

    /// Maps each row of `input` to a row of `output`.
    pub fn apply(&self, kernel: Kernel, input: &QuantisedRows, output: Output) {
        assert_eq!(input.row_length, 2 * self.pair_count);
        kernel.multiply(input, self, output);
    }
}
