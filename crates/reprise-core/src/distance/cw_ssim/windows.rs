//! The sliding windows of CW-SSIM, for one image against a vector of others.
//!
//! A lane is a pair of images, so the SIMD level cannot change the order of any sum. Products are
//! not fused, which keeps a distance exactly symmetric and exactly 0 between equal images.

// Loops use indices because constant ranges unroll and lose their bounds checks.
#![allow(clippy::needless_range_loop)]

use pulp::{Scalar, Simd};

/// The side of a window; it shrinks to fit a smaller subband.
const WINDOW_SIZE: usize = 7;
/// The number of consecutive windows that two blocks of [`WINDOW_SIZE`] values contain.
const SEGMENT_SIZE: usize = WINDOW_SIZE + 1;

/// The windows of every subband.
pub struct Windows {
    subbands: Vec<Subband>,
    /// Each window's weight in the distance, by subband and then by column.
    weights: Vec<f32>,
    /// The numbers in a record that are coefficients, two for each.
    coefficients: usize,
}

struct Subband {
    width: usize,
    height: usize,
    /// A window's width and height.
    window: [usize; 2],
    /// K, scaled from a window's mean to its sum.
    constant: f32,
}

impl Subband {
    /// The number of windows across and down.
    #[inline(always)]
    fn count_positions(&self) -> [usize; 2] {
        [
            self.width + 1 - self.window[0],
            self.height + 1 - self.window[1],
        ]
    }

    /// A Gaussian about the middle, whose deviation is a quarter of each side; it sums to 1.
    fn weights(&self) -> Vec<f64> {
        let along = |positions: usize, side: usize| -> Vec<f64> {
            let deviations =
                |position| (position as f64 - (positions - 1) as f64 / 2.0) / (side as f64 / 4.0);
            let gaussian = |position| libm::exp(-0.5 * deviations(position) * deviations(position));
            let total: f64 = (0..positions).map(gaussian).sum();
            (0..positions)
                .map(|position| gaussian(position) / total)
                .collect()
        };
        let [across, down] = self.count_positions();
        let (across, down) = (along(across, self.width), along(down, self.height));
        let column = |weight: f64| down.iter().map(move |other| weight * other);
        across.into_iter().flat_map(column).collect()
    }

    /// Calls `emit` with the index of a window, and the sums of `query · conj(others)` in it and in
    /// some following windows. `scratch` has an entry for each row.
    #[inline(always)]
    fn correlate<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        others: &[S::f32s],
        scratch: &mut [Segment<S>],
        mut emit: impl FnMut(usize, &[Complex<S>]),
    ) {
        let ([across, down], width) = (self.count_positions(), self.width);
        let ([window_width, window_height], scratch) = (self.window, &mut scratch[..self.height]);
        for first_column in (0..across).step_by(SEGMENT_SIZE) {
            let column_count = SEGMENT_SIZE.min(across - first_column);
            for row in 0..scratch.len() {
                let start = 2 * (row * width + first_column);
                specialise_segment(
                    column_count,
                    window_width,
                    #[inline(always)]
                    |count, window| {
                        let length = 2 * (count + window - 1);
                        let (query, others) =
                            (&query[start..][..length], &others[start..][..length]);
                        sum_windows(
                            simd,
                            window,
                            &mut scratch[row][..count],
                            #[inline(always)]
                            |column| multiply_conjugate(simd, query, others, 2 * column),
                        );
                    },
                );
            }
            for column in 0..column_count {
                for first_row in (0..down).step_by(SEGMENT_SIZE) {
                    specialise_segment(
                        SEGMENT_SIZE.min(down - first_row),
                        window_height,
                        #[inline(always)]
                        |count, window| {
                            let rows = &scratch[first_row..][..count + window - 1];
                            let mut sums = [rows[0][column]; SEGMENT_SIZE];
                            sum_windows(
                                simd,
                                window,
                                &mut sums[..count],
                                #[inline(always)]
                                |row| rows[row][column],
                            );
                            emit((first_column + column) * down + first_row, &sums[..count]);
                        },
                    );
                }
            }
        }
    }
}

/// The sums in consecutive windows.
type Segment<S> = [Complex<S>; SEGMENT_SIZE];

/// The real and imaginary parts of a vector of complex numbers.
type Complex<S> = [<S as Simd>::f32s; 2];

#[inline(always)]
fn add<S: Simd>(simd: S, a: Complex<S>, b: Complex<S>) -> Complex<S> {
    [simd.add_f32s(a[0], b[0]), simd.add_f32s(a[1], b[1])]
}

/// Multiplies the complex number at `index` of `query` by the conjugates of those of `others`.
#[inline(always)]
fn multiply_conjugate<S: Simd>(
    simd: S,
    query: &[f32],
    others: &[S::f32s],
    index: usize,
) -> Complex<S> {
    let (query_re, query_im) = (
        simd.splat_f32s(query[index]),
        simd.splat_f32s(query[index + 1]),
    );
    let (re, im) = (others[index], others[index + 1]);
    [
        simd.add_f32s(simd.mul_f32s(query_re, re), simd.mul_f32s(query_im, im)),
        simd.sub_f32s(simd.mul_f32s(query_im, re), simd.mul_f32s(query_re, im)),
    ]
}

/// Calls `process(count, window)`, with constants in the common cases so that its loops unroll.
#[inline(always)]
fn specialise_segment(count: usize, window: usize, mut process: impl FnMut(usize, usize)) {
    match count {
        1 => process(1, window),
        SEGMENT_SIZE => process(SEGMENT_SIZE, WINDOW_SIZE),
        _ => process(count, WINDOW_SIZE),
    }
}

/// Writes to `sums` the sums of consecutive windows of `window` values. Each is a suffix of the
/// first window plus a prefix of the following values (van Herk, 1992). Nothing is subtracted, so a
/// blank window is exactly zero.
#[inline(always)]
fn sum_windows<S: Simd>(
    simd: S,
    window: usize,
    sums: &mut [Complex<S>],
    get_value: impl Fn(usize) -> Complex<S>,
) {
    let mut suffix = get_value(window - 1);
    for offset in 0..window {
        let start = window - 1 - offset;
        if offset > 0 {
            suffix = add(simd, suffix, get_value(start));
        }
        if start < sums.len() {
            sums[start] = suffix;
        }
    }
    let mut prefix = suffix;
    for start in 1..sums.len() {
        let value = get_value(start + window - 1);
        prefix = if start > 1 {
            add(simd, prefix, value)
        } else {
            value
        };
        sums[start] = if start < window {
            add(simd, sums[start], prefix)
        } else {
            prefix
        };
    }
}

impl Windows {
    /// The windows on subbands of these widths and heights, with K = `constant`.
    pub fn new(sizes: &[[usize; 2]], constant: f64) -> Self {
        let subband = |&[width, height]: &[usize; 2]| {
            let window = [width.min(WINDOW_SIZE), height.min(WINDOW_SIZE)];
            let constant = (constant * (window[0] * window[1]) as f64) as f32;
            Subband {
                width,
                height,
                window,
                // With K = 0, two blank windows still have to agree.
                constant: constant.max(f32::MIN_POSITIVE),
            }
        };
        let subbands: Vec<Subband> = sizes.iter().map(subband).collect();
        let weights = subbands.iter().flat_map(Subband::weights);
        Self {
            weights: weights
                .map(|weight| (weight / sizes.len() as f64) as f32)
                .collect(),
            coefficients: sizes.iter().map(|[width, height]| 2 * width * height).sum(),
            subbands,
        }
    }

    /// The numbers in an image's record: its coefficients, then its energy in each window.
    pub fn record_length(&self) -> usize {
        self.coefficients + self.weights.len()
    }

    /// Allocates a scratch buffer that any number of calls can reuse.
    #[inline(always)]
    pub fn scratch<S: Simd>(&self, simd: S) -> Vec<Segment<S>> {
        // No later subband is larger than the first.
        vec![[[simd.splat_f32s(0.0); 2]; SEGMENT_SIZE]; self.subbands[0].height]
    }

    /// Completes a record that holds an image's coefficients.
    pub fn append_energies(&self, record: &mut Vec<f32>) {
        let mut scratch = self.scratch(Scalar);
        let mut energies = Vec::with_capacity(self.weights.len());
        let mut start = 0;
        for subband in &self.subbands {
            let query = &record[start..];
            subband.correlate(Scalar, query, query, &mut scratch, |_, sums| {
                energies.extend(sums.iter().map(|sum| sum[0]));
            });
            start += 2 * subband.width * subband.height;
        }
        record.append(&mut energies);
    }

    /// The distances from the image of `query` to those whose records are interleaved in `others`.
    #[inline(always)]
    pub fn distances<S: Simd>(
        &self,
        simd: S,
        query: &[f32],
        others: &[S::f32s],
        scratch: &mut [Segment<S>],
    ) -> S::f32s {
        let zero = simd.splat_f32s(0.0);
        let (mut total, mut start, mut window) = (zero, 0, 0);
        for subband in &self.subbands {
            let [across, down] = subband.count_positions();
            let weights = &self.weights[window..][..across * down];
            let query_energies = &query[self.coefficients + window..][..across * down];
            let other_energies = &others[self.coefficients + window..][..across * down];
            let constant = simd.splat_f32s(subband.constant);
            let mut part = zero;
            subband.correlate(
                simd,
                &query[start..],
                &others[start..],
                scratch,
                #[inline(always)]
                |first, sums| {
                    let weights = &weights[first..][..sums.len()];
                    let query_energies = &query_energies[first..][..sums.len()];
                    let other_energies = &other_energies[first..][..sums.len()];
                    for index in 0..sums.len() {
                        let [re, im] = sums[index];
                        let energy = simd.add_f32s(
                            simd.splat_f32s(query_energies[index]),
                            other_energies[index],
                        );
                        let size = simd
                            .sqrt_f32s(simd.add_f32s(simd.mul_f32s(re, re), simd.mul_f32s(im, im)));
                        let numerator = simd.sub_f32s(energy, simd.add_f32s(size, size));
                        let dissimilarity =
                            simd.div_f32s(numerator, simd.add_f32s(energy, constant));
                        part = simd.add_f32s(
                            part,
                            simd.mul_f32s(simd.splat_f32s(weights[index]), dissimilarity),
                        );
                    }
                },
            );
            total = simd.add_f32s(total, part);
            start += 2 * subband.width * subband.height;
            window += across * down;
        }
        simd.min_f32s(simd.max_f32s(total, zero), simd.splat_f32s(1.0))
    }
}
