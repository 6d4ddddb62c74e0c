//! Complex-wavelet structural similarity (Sampat, Wang, Gupta, Bovik and Markey, 2009).
//!
//! In each window of each subband, two images' coefficients `a` and `b` score
//! `(2·|mean(a·conj(b))| + K) / (mean(|a|² + |b|²) + K)`. Windows are averaged with Gaussian
//! weights and subbands with equal ones, and the distance is one minus the result.

mod dual_tree;
mod steerable;
#[cfg(test)]
mod tests;
mod windows;

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use super::Distance;
use crate::images::GreyImages;
use crate::method::{MethodError, memory};
use crate::progress::{Step, check_cancellation};
use dual_tree::DualTree;
use steerable::Steerable;
use windows::Windows;

/// Smaller coefficients are rounding error, and their products would be slow subnormal numbers.
const MIN_COEFFICIENT: f64 = 1e-5;
/// Beyond this, sums of coefficients could overflow single precision.
const MAX_LEVELS: usize = 10;

/// A complex wavelet transform, and which of its subbands are compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wavelets {
    /// Kingsbury's dual tree: the six orientations of every level.
    DualTree {
        /// The number of levels, from 1 to 10.
        levels: usize,
    },
    /// The steerable pyramid: the orientations of one level.
    Steerable {
        /// The level, from 1 (the finest) to [`Wavelets::get_max_steerable_level`].
        level: usize,
        /// The number of orientations, from 2 to 16.
        orientations: usize,
    },
}

impl Wavelets {
    /// The height of the steerable pyramid of an image of this size.
    pub fn get_max_steerable_level(width: usize, height: usize) -> usize {
        (width.min(height).max(8).ilog2() as usize - 2).min(MAX_LEVELS)
    }

    fn plan(self, width: usize, height: usize) -> Result<Box<dyn Decomposition>, String> {
        let deepest = Self::get_max_steerable_level(width, height);
        match self {
            Self::DualTree {
                levels: levels @ 1..=MAX_LEVELS,
            } => Ok(Box::new(DualTree::new(width, height, levels))),
            Self::DualTree { levels } => Err(format!(
                "the dual tree has from 1 to {MAX_LEVELS} levels, not {levels}"
            )),
            Self::Steerable { level, .. } if !(1..=deepest).contains(&level) => Err(format!(
                "the steerable pyramid of a {width}×{height} image has no level {level}; \
                 set wavelet_levels to at most {deepest}"
            )),
            Self::Steerable {
                level,
                orientations: orientations @ 2..=16,
            } => Ok(Box::new(Steerable::new(width, height, level, orientations))),
            Self::Steerable { orientations, .. } => Err(format!(
                "the steerable pyramid has from 2 to 16 orientations, not {orientations}"
            )),
        }
    }
}

/// A transform that is ready for images of one size.
trait Decomposition: Sync {
    /// The width and height of each subband.
    fn subbands(&self) -> Vec<[usize; 2]>;

    /// An image's coefficients, subband after subband and row after row.
    fn coefficients(&self, pixels: &[u8]) -> Vec<Complex64>;
}

/// One minus the CW-SSIM of each two images. Every image is transformed once, on construction.
pub struct CwSsim {
    arch: Arch,
    windows: Windows,
    /// For each image, its coefficients and then its energy in each window.
    records: Vec<Vec<f32>>,
    groups: Vec<InterleavedRecords>,
}

impl CwSsim {
    /// Compares `images` on `wavelets`. `constant` is K, for pixels that run from 0 to 255.
    pub fn new(
        images: &GreyImages,
        wavelets: Wavelets,
        constant: f64,
    ) -> Result<Self, MethodError> {
        Self::with_arch(Arch::new(), images, wavelets, constant)
    }

    fn with_arch(
        arch: Arch,
        images: &GreyImages,
        wavelets: Wavelets,
        constant: f64,
    ) -> Result<Self, MethodError> {
        let plan = wavelets.plan(images.width.max(1), images.height.max(1));
        let plan = plan.map_err(MethodError::Failed)?;
        let windows = Windows::new(&plan.subbands(), constant);
        let lanes = arch.dispatch(LaneCount);
        let stored = 2 * images.count().next_multiple_of(lanes);
        memory::require::<f32>(stored, windows.record_length(), "the wavelet coefficients")?;
        let step = Step::new("wavelet transform", images.count());
        let record = |image| {
            step.advance(1);
            let mut record = Vec::with_capacity(windows.record_length());
            let coefficients = plan.coefficients(images.image(image));
            let parts = coefficients.iter().flat_map(|value| [value.re, value.im]);
            record.extend(parts.map(|part| {
                if part.abs() < MIN_COEFFICIENT {
                    0.0
                } else {
                    part as f32
                }
            }));
            windows.append_energies(&mut record);
            record
        };
        let records: Vec<Vec<f32>> = (0..images.count()).into_par_iter().map(record).collect();
        let groups = records
            .par_chunks(lanes)
            .map(|records| InterleavedRecords::new(records, lanes));
        Ok(Self {
            arch,
            groups: groups.collect(),
            records,
            windows,
        })
    }
}

impl Distance for CwSsim {
    fn rows(&self) -> usize {
        self.records.len()
    }

    fn fill(&self, row: usize, others: Range<usize>, out: &mut [f32]) {
        self.arch.dispatch(Fill {
            images: self,
            row,
            others,
            out,
        });
    }
}

/// Several images' records, interleaved so that a vector holds the same number of each.
struct InterleavedRecords {
    values: Vec<f32>,
    /// The records, which begin on a cache line so that no vector straddles two.
    used: Range<usize>,
}

impl InterleavedRecords {
    fn new(records: &[Vec<f32>], lanes: usize) -> Self {
        const CACHE_LINE: usize = 64;
        let length = records[0].len() * lanes;
        let mut values = vec![0.0; length + CACHE_LINE / size_of::<f32>()];
        let start = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f32>();
        let used = start..start + length;
        for (index, vector) in values[used.clone()].chunks_mut(lanes).enumerate() {
            for (value, record) in vector.iter_mut().zip(records) {
                *value = record[index];
            }
        }
        Self { values, used }
    }
}

struct LaneCount;

impl WithSimd for LaneCount {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

struct Fill<'a> {
    images: &'a CwSsim,
    row: usize,
    others: Range<usize>,
    out: &'a mut [f32],
}

impl WithSimd for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (images, others, lanes) = (self.images, self.others, S::F32_LANES);
        let mut scratch = images.windows.scratch(simd);
        for index in others.start / lanes..others.end.div_ceil(lanes) {
            check_cancellation();
            let group = &images.groups[index];
            let group = S::as_simd_f32s(&group.values[group.used.clone()]).0;
            let record = &images.records[self.row];
            let distances = [images.windows.distances(simd, record, group, &mut scratch)];
            let distances: &[f32] = bytemuck::cast_slice(&distances);
            for other in (index * lanes).max(others.start)..((index + 1) * lanes).min(others.end) {
                self.out[other - others.start] = distances[other % lanes];
            }
        }
    }
}
