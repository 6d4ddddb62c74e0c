//! BUILD and SWAP, on a table of the loss after every possible addition or swap.
//!
//! Let d₁ and d₂ be a row's distances to its two nearest medoids, and d its distance to a
//! candidate. The loss after adding the candidate is Σ min(d, d₁). Also removing a medoid adds Σ
//! min(d, d₂) − min(d, d₁) over that medoid's rows (Schubert and Rousseeuw, 2021). Both sums are
//! maintained for all candidates. A step changes the terms of about 4n/k rows, so it takes O(n²/k)
//! time.

use pulp::Arch;
use rayon::prelude::*;

use super::assignment::{Assignment, Nearest};
use super::{Medoids, Search, compute_tie_threshold};
use crate::progress::check_cancellation;
use crate::simd::run_vectorised;

/// The number of candidates per parallel task, chosen so that their sums fit in cache.
const BLOCK_SIZE: usize = 1024;
/// The number of rows that one pass over the sums adds, so that their cache misses overlap.
const BATCH_SIZE: usize = 4;
/// The sums are recomputed after subtracting a term this many times larger than the loss, because
/// its rounding error remains in them.
const RECOMPUTE_RATIO: f64 = 1e3;

/// The sums for a contiguous range of candidates.
#[derive(Clone)]
struct Block {
    start: usize,
    /// The loss after adding each candidate.
    addition_losses: Vec<f64>,
    /// For each medoid and candidate, the additional cost of removing the medoid.
    removal_costs: Vec<Vec<f64>>,
}

impl Block {
    /// Replaces the old terms of up to [`BATCH_SIZE`] rows with equal [`Change::get_key`] by their
    /// new terms.
    #[inline(always)]
    fn apply_changes(&mut self, changes: &[Change]) {
        let (start, (old_slot, new_slot, has_same_nearest)) = (self.start, changes[0].get_key());
        let removal_costs = &mut self.removal_costs;
        if has_same_nearest {
            replace_caps(&mut removal_costs[new_slot], start, changes, |old, new| {
                (old.second, new.second)
            });
        } else {
            replace_caps(&mut self.addition_losses, start, changes, |old, new| {
                (old.first, new.first)
            });
            replace_caps(&mut removal_costs[old_slot], start, changes, |old, _| {
                (old.second, old.first)
            });
            replace_caps(&mut removal_costs[new_slot], start, changes, |_, new| {
                (new.first, new.second)
            });
        }
    }

    /// Computes the loss after each candidate's best swap.
    fn compute_best_swap_losses(&self) -> Vec<f64> {
        let mut min_losses = vec![f64::INFINITY; self.addition_losses.len()];
        for removal_costs in &self.removal_costs {
            for ((min_losses, addition_losses), removal_costs) in min_losses
                .iter_mut()
                .zip(&self.addition_losses)
                .zip(removal_costs)
            {
                let loss = addition_losses + removal_costs;
                *min_losses = if loss < *min_losses {
                    loss
                } else {
                    *min_losses
                };
            }
        }
        min_losses
    }
}

/// A row whose nearest medoids have changed.
struct Change<'a> {
    distances: &'a [f32],
    old: Nearest,
    new: Nearest,
}

impl Change<'_> {
    /// Returns the old and the new slot, and whether only the second nearest medoid differs.
    #[inline(always)]
    fn get_key(&self) -> (usize, usize, bool) {
        let (old, new) = (self.old, self.new);
        (
            old.slot,
            new.slot,
            (old.slot, old.first) == (new.slot, new.first),
        )
    }
}

/// Replaces each row's term min(distance, from) with min(distance, to) in the `sums` of the
/// candidates from `start` on. `get_caps` returns from and to.
///
/// The difference is ±(clamp(distance, low, high) − low), which needs one conversion to `f64`.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // Constant ranges unroll, which lets the outer loop vectorise.
fn replace_caps(
    sums: &mut [f64],
    start: usize,
    changes: &[Change],
    get_caps: impl Fn(Nearest, Nearest) -> (f32, f32),
) {
    let mut rows = [&changes[0].distances[start..][..sums.len()]; BATCH_SIZE];
    let (mut terms, mut offset) = ([(0.0_f64, 0.0_f32, 0.0_f32); BATCH_SIZE], 0.0);
    for index in 0..BATCH_SIZE {
        let change = &changes[index.min(changes.len() - 1)];
        let (from, to) = get_caps(change.old, change.new);
        rows[index] = &change.distances[start..][..sums.len()];
        if index < changes.len() && from != to {
            terms[index] = if from < to {
                (1.0, from, to)
            } else {
                (-1.0, to, from)
            };
            offset += terms[index].0 * f64::from(terms[index].1);
        }
    }
    for candidate in 0..sums.len() {
        let mut total = 0.0;
        for index in 0..BATCH_SIZE {
            let ((sign, low, high), distance) = (terms[index], rows[index][candidate]);
            let distance = if distance < high { distance } else { high };
            total += sign * f64::from(if distance > low { distance } else { low });
        }
        sums[candidate] += total - offset;
    }
}

/// The state of PAM's BUILD and SWAP phases.
#[derive(Clone)]
pub struct SwapSearch<'a> {
    assignment: Assignment<'a>,
    /// Each row's nearest medoids at the last update of the sums.
    applied_nearest: Vec<Nearest>,
    blocks: Vec<Block>,
    /// An upper bound on every term subtracted from the sums.
    largest_removed: f32,
}

impl<'a> SwapSearch<'a> {
    /// Starts from `assignment`, which may have no medoids.
    pub fn new(assignment: Assignment<'a>) -> Self {
        let row_count = assignment.nearest.len();
        let create_block = |start: usize| {
            let addition_losses = vec![0.0; BLOCK_SIZE.min(row_count - start)];
            Block {
                start,
                removal_costs: vec![addition_losses.clone(); assignment.medoids.len().max(1)],
                addition_losses,
            }
        };
        let mut search = Self {
            blocks: (0..row_count)
                .step_by(BLOCK_SIZE)
                .map(create_block)
                .collect(),
            assignment,
            applied_nearest: vec![Nearest::ZERO; row_count],
            largest_removed: 0.0,
        };
        search.update_sums();
        search
    }

    /// Updates the sums to match the assignment.
    fn update_sums(&mut self) {
        let (assignment, previous) = (&self.assignment, &self.applied_nearest);
        let changed_rows =
            (0..previous.len()).filter(|&row| previous[row] != assignment.nearest[row]);
        let mut changes = Vec::from_iter(changed_rows.map(|row| Change {
            distances: assignment.distances.row(row),
            old: previous[row],
            new: assignment.nearest[row],
        }));
        changes.sort_by_key(Change::get_key);
        let removed = changes.iter().map(|change| change.old.second);
        self.largest_removed = removed.fold(self.largest_removed, f32::max);
        if f64::from(self.largest_removed) > RECOMPUTE_RATIO * assignment.loss {
            *self = Self::new(assignment.clone());
            return;
        }
        let groups = changes.chunk_by(|a, b| a.get_key() == b.get_key());
        let batches = Vec::from_iter(groups.flat_map(|group| group.chunks(BATCH_SIZE)));
        self.blocks.par_iter_mut().for_each(|block| {
            check_cancellation();
            run_vectorised(
                Arch::new(),
                #[inline(always)]
                || {
                    for batch in &batches {
                        block.apply_changes(batch);
                    }
                },
            );
        });
        self.applied_nearest.clone_from(&assignment.nearest);
    }
}

impl Search for SwapSearch<'_> {
    fn compute_loss(&self) -> f64 {
        self.assignment.loss
    }

    fn add_best_medoid(&mut self) {
        let mut losses: Vec<f64> = (self.blocks.iter())
            .flat_map(|block| &block.addition_losses)
            .copied()
            .collect();
        (self.assignment.medoids.iter()).for_each(|&medoid| losses[medoid] = f64::INFINITY);
        let tie_threshold = compute_tie_threshold(&losses, losses.len());
        let Some(row) = losses.iter().rposition(|&loss| loss <= tie_threshold) else {
            return;
        };
        self.assignment.add_medoid(row);
        for block in &mut self.blocks {
            (block.removal_costs).resize(
                self.assignment.medoids.len(),
                vec![0.0; block.addition_losses.len()],
            );
        }
        self.update_sums();
    }

    fn apply_best_swap(&mut self) -> bool {
        let losses = Vec::from_iter(self.blocks.iter().flat_map(Block::compute_best_swap_losses));
        let tie_threshold = compute_tie_threshold(&losses, losses.len());
        let Some(row) = losses.iter().position(|&loss| loss <= tie_threshold) else {
            return false;
        };
        let (block, offset) = (&self.blocks[row / BLOCK_SIZE], row % BLOCK_SIZE);
        let losses = (block.removal_costs.iter())
            .map(|removal_costs| block.addition_losses[offset] + removal_costs[offset]);
        let has_swapped = self
            .assignment
            .swap_in(row, &Vec::from_iter(losses), tie_threshold);
        if has_swapped {
            self.update_sums();
        }
        has_swapped
    }

    fn finish(self) -> Medoids {
        self.assignment.finish()
    }
}
