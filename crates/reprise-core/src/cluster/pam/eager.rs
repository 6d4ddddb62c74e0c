//! FasterPAM (Schubert and Rousseeuw, 2021): each improving swap is applied immediately.
//!
//! Swaps are too frequent to maintain a table of all candidates, so each candidate is evaluated
//! from scratch.

use pulp::Arch;

use super::assignment::{Assignment, Nearest};
use super::{Medoids, compute_tie_threshold};
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// The number of parallel accumulators.
const LANES: usize = 8;

/// Cycles through the rows and applies each improving swap, until a full cycle finds none.
pub fn run_eager_swaps(mut assignment: Assignment<'_>) -> Medoids {
    let (row_count, medoid_count) = (assignment.nearest.len(), assignment.medoids.len());
    let mut layout = ClusterLayout::from_assignment(&assignment);
    let (mut gathered_distances, mut losses) = (Vec::new(), vec![0.0; medoid_count]);
    let (mut rows_since_swap, arch) = (0, Arch::new());
    for row in (0..row_count).cycle() {
        check_cancellation();
        let distances = assignment.distances.row(row);
        gathered_distances.clear();
        gathered_distances.extend(layout.rows.iter().map(|&row| distances[row as usize]));
        run_vectorised(
            arch,
            #[inline(always)]
            || layout.compute_swap_losses(&gathered_distances, &mut losses),
        );
        rows_since_swap += 1;
        if assignment.swap_in(row, &losses, compute_tie_threshold(&losses, row_count)) {
            (rows_since_swap, layout) = (0, ClusterLayout::from_assignment(&assignment));
        } else if rows_since_swap == row_count {
            break;
        }
    }
    assignment.finish()
}

/// The rows grouped by cluster. Each cluster is padded to a multiple of `LANES` with rows that
/// contribute 0.
struct ClusterLayout {
    rows: Vec<u32>,
    first_distances: Vec<f32>,
    second_distances: Vec<f32>,
    ends: Vec<usize>,
}

impl ClusterLayout {
    fn from_assignment(assignment: &Assignment<'_>) -> Self {
        let mut ends = vec![0_usize; assignment.medoids.len()];
        assignment
            .nearest
            .iter()
            .for_each(|entry| ends[entry.slot] += 1);
        let (mut next_offsets, mut total) = (Vec::new(), 0);
        for end in &mut ends {
            next_offsets.push(total);
            total += end.next_multiple_of(LANES);
            *end = total;
        }
        let (mut rows, mut first_distances, mut second_distances) =
            (vec![0; total], vec![0.0; total], vec![0.0; total]);
        for (
            row,
            &Nearest {
                slot,
                first,
                second,
            },
        ) in (0..).zip(&assignment.nearest)
        {
            let offset = next_offsets[slot];
            (
                rows[offset],
                first_distances[offset],
                second_distances[offset],
            ) = (row, first, second);
            next_offsets[slot] += 1;
        }
        Self {
            rows,
            first_distances,
            second_distances,
            ends,
        }
    }

    /// Computes the loss after swapping each medoid for a candidate at `distances` from the rows.
    #[inline(always)]
    fn compute_swap_losses(&self, distances: &[f32], losses: &mut [f64]) {
        let (mut start, mut addition_loss) = (0, 0.0);
        for (&end, loss) in self.ends.iter().zip(&mut *losses) {
            let retained_loss =
                sum_capped(&distances[start..end], &self.first_distances[start..end]);
            *loss = sum_capped(&distances[start..end], &self.second_distances[start..end])
                - retained_loss;
            addition_loss += retained_loss;
            start = end;
        }
        for loss in losses {
            *loss += addition_loss;
        }
    }
}

/// Computes Σ min(distance, cap). The length must be a multiple of `LANES`.
#[inline(always)]
fn sum_capped(distances: &[f32], caps: &[f32]) -> f64 {
    let (distances, caps) = (
        distances.as_chunks::<LANES>().0,
        caps.as_chunks::<LANES>().0,
    );
    let mut sums = [0.0; LANES];
    for chunk in 0..distances.len().min(caps.len()) {
        for lane in 0..LANES {
            let (distance, cap) = (distances[chunk][lane], caps[chunk][lane]);
            sums[lane] += f64::from(if distance < cap { distance } else { cap });
        }
    }
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
