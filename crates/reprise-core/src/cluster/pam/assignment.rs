//! A set of medoids with each row's two nearest medoids.

use super::Medoids;
use crate::distance::{Dense, Distance};

/// A row's two nearest medoids.
#[derive(Clone, Copy, PartialEq)]
pub struct Nearest {
    /// The index of the nearest medoid in `Assignment::medoids`.
    pub slot: usize,
    pub first: f32,
    pub second: f32,
}

impl Nearest {
    const NONE: Self = Self::from_distance(f32::INFINITY);
    /// Contributes 0 to every sum.
    pub const ZERO: Self = Self::from_distance(0.0);

    const fn from_distance(distance: f32) -> Self {
        Self {
            slot: 0,
            first: distance,
            second: distance,
        }
    }

    #[inline]
    fn with_medoid(self, (slot, distance): (usize, f32)) -> Self {
        Self {
            slot: if distance < self.first {
                slot
            } else {
                self.slot
            },
            first: self.first.min(distance),
            second: self.second.min(self.first.max(distance)),
        }
    }
}

/// The state of a search.
#[derive(Clone)]
pub struct Assignment<'a> {
    pub distances: &'a Dense,
    pub medoids: Vec<usize>,
    pub nearest: Vec<Nearest>,
    /// The total distance of rows to their medoids.
    pub loss: f64,
}

impl<'a> Assignment<'a> {
    pub fn new(distances: &'a Dense, medoids: impl IntoIterator<Item = usize>) -> Self {
        let mut assignment = Self {
            distances,
            medoids: Vec::new(),
            nearest: vec![Nearest::NONE; distances.rows()],
            loss: f64::INFINITY,
        };
        medoids
            .into_iter()
            .for_each(|row| assignment.add_medoid(row));
        assignment
    }

    pub fn add_medoid(&mut self, row: usize) {
        let slot = self.medoids.len();
        self.medoids.push(row);
        let pairs = self.nearest.iter().zip(self.distances.row(row));
        self.set_nearest(
            pairs
                .map(|(old, &distance)| old.with_medoid((slot, distance)))
                .collect(),
        );
    }

    /// Swaps `row` for the lowest-numbered medoid whose entry in `losses` is at most
    /// `tie_threshold`, if that is below the current loss. Returns whether the loss decreased, so
    /// that rounding cannot make a search cycle.
    pub fn swap_in(&mut self, row: usize, losses: &[f64], tie_threshold: f64) -> bool {
        if tie_threshold >= self.loss || self.medoids.contains(&row) {
            return false;
        }
        let slots = (0..losses.len()).filter(|&slot| losses[slot] <= tie_threshold);
        let Some(slot) = slots.min_by_key(|&slot| self.medoids[slot]) else {
            return false;
        };
        let removed_medoid = std::mem::replace(&mut self.medoids[slot], row);
        let (removed_distances, new_distances) =
            (self.distances.row(removed_medoid), self.distances.row(row));
        let update_nearest =
            |(other, old): (usize, &Nearest)| match removed_distances[other] > old.second {
                true => old.with_medoid((slot, new_distances[other])),
                false => self.find_nearest_medoids(other),
            };
        let previous_loss = self.loss;
        self.set_nearest(
            self.nearest
                .iter()
                .enumerate()
                .map(update_nearest)
                .collect(),
        );
        self.loss < previous_loss
    }

    fn set_nearest(&mut self, nearest: Vec<Nearest>) {
        self.loss = nearest.iter().map(|entry| f64::from(entry.first)).sum();
        self.nearest = nearest;
    }

    fn find_nearest_medoids(&self, row: usize) -> Nearest {
        let distances = (self.medoids.iter()).map(|&medoid| self.distances.row(medoid)[row]);
        distances
            .enumerate()
            .fold(Nearest::NONE, Nearest::with_medoid)
    }

    /// Labels the rows.
    pub fn finish(self) -> Medoids {
        Medoids::from_rows(self.distances, self.medoids)
    }
}
