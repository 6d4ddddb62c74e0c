//! Kingsbury's dual-tree complex wavelet transform, with his near-symmetric (5, 7) filters at the
//! first level and his 10-tap quarter-shift filters after it.

use std::f64::consts::FRAC_1_SQRT_2;

use rustfft::num_complex::Complex64;

use super::Decomposition;

const FIRST_LOW: [f64; 5] = [-1.0, 5.0, 12.0, 5.0, -1.0];
const FIRST_HIGH: [f64; 7] = [3.0, -15.0, -73.0, 170.0, -73.0, -15.0, 3.0];
const QUARTER_SHIFT: [f64; 10] = [
    0.051130405283832,
    -0.013975370246889,
    -0.109836051665971,
    0.263839561058938,
    0.766628467793037,
    0.563655710127052,
    0.000873622695217,
    -0.100231219507476,
    -0.001689681272528,
    -0.006181881892116,
];

/// For each output sample, the input samples that make it and their weights.
type Filter = Vec<Vec<(usize, f64)>>;

/// The two filters of one level along one axis, with padding and mirroring worked in.
struct Axis {
    low: Filter,
    high: Filter,
}

/// Where sample `index` of a line of `length` comes from, once `before` and `after` copies of its
/// ends are added and the result is mirrored without end.
fn get_source_index(index: isize, length: usize, before: usize, after: usize) -> usize {
    let padded = before + length + after;
    let index = index.rem_euclid(2 * padded as isize) as usize;
    let mirrored = index.min(2 * padded - 1 - index);
    mirrored.saturating_sub(before).min(length - 1)
}

impl Axis {
    /// The first level, which keeps every sample and makes their number even.
    fn first_level(length: usize) -> Self {
        let filter = |taps: &[f64], divisor: f64| -> Filter {
            let sample = |out: usize| {
                let first = out as isize - taps.len() as isize / 2;
                let tap = |(index, tap)| {
                    (
                        get_source_index(index, length, 0, length % 2),
                        tap / divisor,
                    )
                };
                (first..).zip(taps).map(tap).collect()
            };
            (0..length.next_multiple_of(2)).map(sample).collect()
        };
        Self {
            low: filter(&FIRST_LOW, 20.0),
            high: filter(&FIRST_HIGH, 280.0),
        }
    }

    /// A later level, which halves the even `length` and interleaves the two trees.
    fn later_level(length: usize) -> Self {
        let padding = length % 4 / 2;
        let filter = |trees: [([f64; 10], isize); 2]| -> Filter {
            let sample = |out: usize| {
                let (taps, last) = trees[out % 2];
                let index = |tap: isize| 4 * (out / 2) as isize + last - 2 * tap;
                let tap = |(tap, weight)| {
                    (
                        get_source_index(index(tap), length, padding, padding),
                        weight,
                    )
                };
                (0..).zip(taps).map(tap).collect()
            };
            (0..length / 2 + padding).map(sample).collect()
        };
        let reversed = |taps: [f64; 10]| std::array::from_fn(|tap| taps[9 - tap]);
        let (low_a, low_b) = (QUARTER_SHIFT, reversed(QUARTER_SHIFT));
        let high_a = std::array::from_fn(|tap| {
            if tap % 2 == 0 {
                low_b[tap]
            } else {
                -low_b[tap]
            }
        });
        Self {
            low: filter([(low_b, 10), (low_a, 11)]),
            high: filter([(high_a, 11), (reversed(high_a), 10)]),
        }
    }
}

/// Filters down the columns of an image whose rows are `width` long, and transposes the result.
fn filter_and_transpose(filter: &Filter, image: &[f64], width: usize) -> Vec<f64> {
    let mut transposed = vec![0.0; width * filter.len()];
    let mut line = vec![0.0; width];
    for (row, taps) in filter.iter().enumerate() {
        line.fill(0.0);
        for &(source, weight) in taps {
            for (sum, value) in line.iter_mut().zip(&image[source * width..][..width]) {
                *sum += weight * value;
            }
        }
        for (column, &sum) in line.iter().enumerate() {
            transposed[column * filter.len() + row] = sum;
        }
    }
    transposed
}

/// The transform for images of one size.
pub struct DualTree {
    width: usize,
    /// Each level's filters across and down.
    levels: Vec<[Axis; 2]>,
}

impl DualTree {
    pub fn new(width: usize, height: usize, depth: usize) -> Self {
        let mut levels = vec![[width, height].map(Axis::first_level)];
        while levels.len() < depth {
            let above = levels[levels.len() - 1].each_ref();
            levels.push(above.map(|axis| Axis::later_level(axis.low.len())));
        }
        Self { width, levels }
    }
}

impl Decomposition for DualTree {
    fn subbands(&self) -> Vec<[usize; 2]> {
        let size = |axes: &[Axis; 2]| axes.each_ref().map(|axis| axis.high.len() / 2);
        self.levels
            .iter()
            .flat_map(|axes| [size(axes); 6])
            .collect()
    }

    fn coefficients(&self, pixels: &[u8]) -> Vec<Complex64> {
        let mut image: Vec<f64> = pixels.iter().map(|&pixel| pixel.into()).collect();
        let mut width = self.width;
        let mut coefficients = Vec::with_capacity(3 * pixels.len());
        for [across, down] in &self.levels {
            let low = filter_and_transpose(&down.low, &image, width);
            let high = filter_and_transpose(&down.high, &image, width);
            let height = down.low.len();
            width = across.low.len();
            image = filter_and_transpose(&across.low, &low, height);
            for (columns, filter) in [
                (&high, &across.low),
                (&high, &across.high),
                (&low, &across.high),
            ] {
                let detail = filter_and_transpose(filter, columns, height);
                // Each 2 × 2 block holds the four trees, which make two opposite orientations.
                for sign in [1.0, -1.0] {
                    for rows in detail.chunks(2 * width) {
                        let (upper, lower) = rows.split_at(width);
                        let blocks = upper
                            .as_chunks::<2>()
                            .0
                            .iter()
                            .zip(lower.as_chunks::<2>().0);
                        coefficients.extend(blocks.map(|([a, b], [c, d])| {
                            Complex64::new(a - sign * d, b + sign * c) * FRAC_1_SQRT_2
                        }));
                    }
                }
            }
        }
        coefficients
    }
}
