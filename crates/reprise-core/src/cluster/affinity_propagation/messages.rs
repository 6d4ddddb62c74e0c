//! The updates of responsibilities and availabilities, fused into one pass over the matrices.

use pulp::Arch;
use rayon::prelude::*;

use super::Similarities;
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// The number of matrix rows in a parallel task. It is constant, so column sums do not depend on
/// the thread count.
const ROWS_PER_TASK: usize = 256;
/// The number of independent running maxima.
const LANES: usize = 16;
/// An availability above this is set to 0, because its decay would reach slow subnormal numbers.
const MAX_NONZERO_AVAILABILITY: f32 = -1e-30;

/// The messages between each point (matrix row) and each candidate exemplar (column).
pub(super) struct Messages<'a> {
    similarities: &'a Similarities,
    damping: f32,
    responsibilities: Vec<f32>,
    availabilities: Vec<f32>,
    /// Each candidate's self-responsibility plus its positive responsibilities from other points.
    column_sums: Vec<f32>,
}

impl<'a> Messages<'a> {
    /// Creates messages of 0.
    pub fn new(similarities: &'a Similarities, damping: f32) -> Self {
        Self {
            similarities,
            damping,
            responsibilities: vec![0.0; similarities.values.len()],
            availabilities: vec![0.0; similarities.values.len()],
            column_sums: vec![0.0; similarities.count],
        }
    }

    /// Updates the responsibilities. The availabilities that follow from them are written by the
    /// next call, while each row is in cache. Returns each point's evidence, the sum of its
    /// self-responsibility and self-availability, which is positive for an exemplar.
    pub fn run_iteration(&mut self) -> Vec<f32> {
        let (count, damping, arch) = (self.similarities.count, self.damping, Arch::new());
        let tasks = (self.responsibilities.par_chunks_mut(ROWS_PER_TASK * count))
            .zip(self.availabilities.par_chunks_mut(ROWS_PER_TASK * count));
        let run_task = |(task, (responsibilities, availabilities)): (_, (&mut [_], &mut [_]))| {
            check_cancellation();
            let mut sums = vec![0.0; count];
            let rows = (responsibilities.chunks_mut(count)).zip(availabilities.chunks_mut(count));
            for (point, (responsibilities, availabilities)) in (task * ROWS_PER_TASK..).zip(rows) {
                let mut row = Row {
                    point,
                    damping,
                    similarities: self.similarities.get_row(point),
                    responsibilities,
                    availabilities,
                };
                run_vectorised(
                    arch,
                    #[inline(always)]
                    || {
                        row.update_availabilities(&self.column_sums);
                        row.update_responsibilities(&mut sums);
                    },
                );
            }
            sums
        };
        let partial_sums: Vec<Vec<f64>> = tasks.enumerate().map(run_task).collect();
        let finish_column = |point: usize| {
            let sum = partial_sums.iter().map(|sums| sums[point]).sum::<f64>() as f32;
            self.column_sums[point] = sum;
            let responsibility = self.responsibilities[point * count + point];
            let availability = self.availabilities[point * count + point];
            responsibility + damp(damping, availability, sum - responsibility)
        };
        (0..count).map(finish_column).collect()
    }
}

/// One point's row of each matrix.
struct Row<'a> {
    point: usize,
    damping: f32,
    similarities: &'a [f32],
    responsibilities: &'a mut [f32],
    availabilities: &'a mut [f32],
}

// The loops use indices because a `zip` that is not inlined prevents vectorisation.
#[allow(clippy::needless_range_loop)]
impl Row<'_> {
    #[inline(always)]
    fn update_availabilities(&mut self, column_sums: &[f32]) {
        let (point, damping, count) = (self.point, self.damping, column_sums.len());
        let responsibilities = &self.responsibilities[..count];
        let availabilities = &mut self.availabilities[..count];
        let support = column_sums[point] - responsibilities[point];
        let self_availability = damp(damping, availabilities[point], support);
        for column in 0..count {
            let support = column_sums[column] - select_max(responsibilities[column], 0.0);
            let value = damp(damping, availabilities[column], select_min(support, 0.0));
            let is_negligible = value > MAX_NONZERO_AVAILABILITY;
            availabilities[column] = if is_negligible { 0.0 } else { value };
        }
        availabilities[point] = self_availability;
    }

    /// Also adds the new responsibilities to `column_sums`.
    #[inline(always)]
    fn update_responsibilities(&mut self, column_sums: &mut [f64]) {
        let (point, damping, count) = (self.point, self.damping, column_sums.len());
        let similarities = &self.similarities[..count];
        let availabilities = &self.availabilities[..count];
        let responsibilities = &mut self.responsibilities[..count];
        let (first, second) = find_two_largest_sums(similarities, availabilities);
        for column in 0..count {
            let is_first = similarities[column] + availabilities[column] == first;
            let margin = similarities[column] - if is_first { second } else { first };
            let value = damp(damping, responsibilities[column], margin);
            responsibilities[column] = value;
            column_sums[column] += f64::from(select_max(value, 0.0));
        }
        column_sums[point] += f64::from(select_min(responsibilities[point], 0.0));
    }
}

/// Returns the largest and the second largest element-wise sum of `left` and `right`.
#[inline(always)]
fn find_two_largest_sums(left: &[f32], right: &[f32]) -> (f32, f32) {
    let (left, left_remainder) = left.as_chunks::<LANES>();
    let (right, right_remainder) = right.as_chunks::<LANES>();
    let (mut firsts, mut seconds) = ([f32::NEG_INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
    for chunk in 0..left.len().min(right.len()) {
        for lane in 0..LANES {
            let sum = left[chunk][lane] + right[chunk][lane];
            (firsts[lane], seconds[lane]) = update_two_largest((firsts[lane], seconds[lane]), sum);
        }
    }
    let remainder = (left_remainder.iter().zip(right_remainder)).map(|(a, b)| a + b);
    let candidates = remainder.chain(firsts).chain(seconds);
    candidates.fold((f32::NEG_INFINITY, f32::NEG_INFINITY), update_two_largest)
}

#[inline(always)]
fn update_two_largest((first, second): (f32, f32), value: f32) -> (f32, f32) {
    let runner_up = select_min(first, value);
    (select_max(first, value), select_max(second, runner_up))
}

#[inline(always)]
fn damp(damping: f32, previous: f32, update: f32) -> f32 {
    damping * previous + (1.0 - damping) * update
}

/// Unlike `f32::max`, this does not handle NaN, and compiles to one instruction.
#[inline(always)]
fn select_max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn select_min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
