//! One level of Portilla and Simoncelli's complex steerable pyramid, as masks on the spectrum.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftDirection, FftPlannerScalar};

use super::Decomposition;

/// A two-dimensional discrete Fourier transform.
struct Fourier {
    across: Arc<dyn Fft<f64>>,
    down: Arc<dyn Fft<f64>>,
}

impl Fourier {
    fn new([width, height]: [usize; 2], direction: FftDirection) -> Self {
        // The scalar planner gives the same bits on every processor.
        let mut planner = FftPlannerScalar::new();
        Self {
            across: planner.plan_fft(width, direction),
            down: planner.plan_fft(height, direction),
        }
    }

    /// Transforms each of the consecutive images in `values`.
    fn apply(&self, mut values: Vec<Complex64>) -> Vec<Complex64> {
        let size = self.across.len() * self.down.len();
        let mut transposed = vec![Complex64::ZERO; values.len()];
        for transform in [&self.across, &self.down] {
            transform.process(&mut values);
            let width = transform.len();
            for (image, out) in values.chunks(size).zip(transposed.chunks_mut(size)) {
                for (column, out) in out.chunks_mut(size / width).enumerate() {
                    for (row, out) in out.iter_mut().enumerate() {
                        *out = image[row * width + column];
                    }
                }
            }
            std::mem::swap(&mut values, &mut transposed);
        }
        values
    }
}

/// The transform for images of one size.
pub struct Steerable {
    /// A subband's width and height.
    size: [usize; 2],
    forward: Fourier,
    inverse: Fourier,
    /// Where each frequency of a subband is in the image's spectrum.
    sources: Vec<usize>,
    /// For each orientation, the gain at each of those frequencies.
    masks: Vec<Vec<f64>>,
}

impl Steerable {
    pub fn new(width: usize, height: usize, level: usize, orientations: usize) -> Self {
        let size = [width, height].map(|side| side.div_ceil(1 << (level - 1)));
        // Cycles for each image side, in the order in which a Fourier transform holds them.
        let cycles = |side: usize| (0..side.div_ceil(2) as isize).chain(-(side as isize / 2)..0);
        let scale = compute_angular_normalisation(orientations) / (size[0] * size[1]) as f64;
        let mut sources = Vec::new();
        let mut masks = vec![Vec::new(); orientations];
        for down in cycles(size[1]) {
            for across in cycles(size[0]) {
                let row = down.rem_euclid(height as isize) as usize;
                sources.push(row * width + across.rem_euclid(width as isize) as usize);
                let (x, y) = (
                    2.0 * across as f64 / width as f64,
                    2.0 * down as f64 / height as f64,
                );
                let (ring, angle) = (
                    compute_radial_gain(libm::hypot(x, y), level),
                    libm::atan2(y, x),
                );
                for (orientation, mask) in masks.iter_mut().enumerate() {
                    let cosine = libm::cos(angle - PI * orientation as f64 / orientations as f64);
                    mask.push(scale * ring * libm::pow(cosine.max(0.0), (orientations - 1) as f64));
                }
            }
        }
        Self {
            size,
            forward: Fourier::new([width, height], FftDirection::Forward),
            inverse: Fourier::new(size, FftDirection::Inverse),
            sources,
            masks,
        }
    }
}

/// The gain of `level` at `radius`, where 1 is the Nyquist frequency: its own high-pass filter
/// after the low-pass filters of the levels above.
fn compute_radial_gain(radius: f64, level: usize) -> f64 {
    let turn = |level: usize| FRAC_PI_2 * (libm::log2(radius) + level as f64).clamp(-1.0, 0.0);
    let low: f64 = (0..level).map(|above| -libm::sin(turn(above))).product();
    low * libm::cos(turn(level))
}

/// The factor that makes the orientations' powers sum to the same at every angle. Its phase is
/// left out, since no similarity depends on it.
fn compute_angular_normalisation(orientations: usize) -> f64 {
    let order = orientations - 1;
    let ratio = |step: usize| 4.0 * step as f64 / (order + step) as f64;
    2.0 * ((1..=order).map(ratio).product::<f64>() / orientations as f64).sqrt()
}

impl Decomposition for Steerable {
    fn subbands(&self) -> Vec<[usize; 2]> {
        vec![self.size; self.masks.len()]
    }

    fn coefficients(&self, pixels: &[u8]) -> Vec<Complex64> {
        let image = pixels.iter().map(|&pixel| f64::from(pixel).into());
        let spectrum = self.forward.apply(image.collect());
        let spectrum = Vec::from_iter(self.sources.iter().map(|&index| spectrum[index]));
        let mut subbands = Vec::with_capacity(self.masks.len() * spectrum.len());
        for mask in &self.masks {
            subbands.extend(spectrum.iter().zip(mask).map(|(value, gain)| value * gain));
        }
        self.inverse.apply(subbands)
    }
}
