//! Linkages that update a matrix of distances by the Lance–Williams recurrence.
//!
//! A slot's matrix row is computed when the nearest-neighbour chain first reaches it, and freed
//! when it is merged. Each distance is therefore computed about once, and few rows exist at a time.

use pulp::Arch;

use crate::cluster::argmin::{EXCLUDED, find_masked_minimum};
use crate::cluster::linkage::{Linkage, Merge, build_dendrogram};
use crate::distance::tree::Tree;
use crate::method::{MethodError, memory};
use crate::simd::run_vectorised;

/// The arguments of the recurrence for the distance from two merged clusters to a third.
pub(super) struct Operands {
    /// The distance from each of the two clusters to the third.
    distances: [f32; 2],
    sizes: [f64; 2],
    third_size: f64,
    /// The distance between the two clusters.
    height: f64,
}

#[inline(always)]
pub(super) fn update_complete(operands: Operands) -> f32 {
    let [a, b] = operands.distances;
    if a > b { a } else { b }
}

#[inline(always)]
pub(super) fn update_average(operands: Operands) -> f32 {
    let ([a, b], [a_size, b_size]) = (operands.distances.map(f64::from), operands.sizes);
    (a + b_size / (a_size + b_size) * (b - a)) as f32
}

/// Applies Ward's recurrence to the squared distances, as SciPy and R's `ward.D2` do.
#[inline(always)]
pub(super) fn update_ward(operands: Operands) -> f32 {
    let ([a, b], [a_size, b_size]) = (operands.distances.map(f64::from), operands.sizes);
    let (size, height) = (operands.third_size, operands.height);
    let sum = (a_size + size) * a * a + (b_size + size) * b * b - size * height * height;
    (sum / (a_size + b_size + size)).abs().sqrt() as f32
}

/// The active clusters. Each is indexed by one of its slots in the tree.
pub(super) struct MatrixLinkage<'a, F> {
    tree: &'a Tree<'a>,
    slot_by_item: &'a [usize],
    update: F,
    /// Whether the distance between two groups of equal rows grows with their sizes.
    is_size_weighted: bool,
    sizes: Vec<f64>,
    /// [`EXCLUDED`] for an empty or merged slot, otherwise 0.
    masks: Vec<u32>,
    /// Each slot's distances to all slots. Empty until it is visited, and after it is merged.
    rows: Vec<Vec<f32>>,
    /// The slots whose entry in `rows` is not empty.
    stored_slots: Vec<usize>,
    is_unvisited: Vec<bool>,
    arch: Arch,
}

impl<'a, F: Fn(Operands) -> f32> MatrixLinkage<'a, F> {
    /// Builds the dendrogram of the tree's occupied `slots`, which are in ascending order.
    pub fn run(
        tree: &'a Tree<'a>,
        slots: &'a [usize],
        update: F,
        is_size_weighted: bool,
    ) -> Result<Vec<Merge>, MethodError> {
        memory::require::<f32>(slots.len(), tree.slot_count(), "the distance matrix")?;
        let weights = tree.weights().iter();
        let get_mask = |&weight: &u32| if weight == 0 { EXCLUDED } else { 0 };
        let mut linkage = Self {
            tree,
            slot_by_item: slots,
            update,
            is_size_weighted,
            sizes: weights.clone().map(|&weight| weight.into()).collect(),
            masks: weights.clone().map(get_mask).collect(),
            rows: vec![Vec::new(); tree.slot_count()],
            stored_slots: Vec::new(),
            is_unvisited: weights.map(|&weight| weight > 0).collect(),
            arch: Arch::new(),
        };
        Ok(build_dendrogram(&mut linkage, slots.len()))
    }

    /// Computes the distances from `slot` to the unvisited slots, and copies the others from the
    /// stored rows.
    fn visit_slot(&mut self, slot: usize) {
        self.is_unvisited[slot] = false;
        let mut row = self.tree.compute_distances(slot, &self.is_unvisited);
        if self.is_size_weighted {
            let size = self.sizes[slot];
            for (distance, &other_size) in row.iter_mut().zip(&self.sizes) {
                if size * other_size > 1.0 {
                    *distance *= (2.0 * size * other_size / (size + other_size)).sqrt() as f32;
                }
            }
        }
        for &other in &self.stored_slots {
            row[other] = self.rows[other][slot];
        }
        self.rows[slot] = row;
        self.stored_slots.push(slot);
    }
}

impl<F: Fn(Operands) -> f32> Linkage for MatrixLinkage<'_, F> {
    fn find_nearest(&mut self, cluster: usize) -> (usize, f64) {
        let slot = self.slot_by_item[cluster];
        if self.is_unvisited[slot] {
            self.visit_slot(slot);
        }
        self.masks[slot] = EXCLUDED;
        let (nearest, distance) = run_vectorised(
            self.arch,
            #[inline(always)]
            || find_masked_minimum(&self.rows[slot], &self.masks),
        );
        self.masks[slot] = 0;
        let item = self.slot_by_item.partition_point(|&other| other < nearest);
        (item, distance.into())
    }

    fn merge(&mut self, target: usize, source: usize) {
        let (target, source) = (self.slot_by_item[target], self.slot_by_item[source]);
        let [mut row, source_row] =
            [target, source].map(|slot| std::mem::take(&mut self.rows[slot]));
        let (sizes, height) = ([self.sizes[target], self.sizes[source]], row[source].into());
        let (third_sizes, update) = (&self.sizes[..row.len()], &self.update);
        run_vectorised(
            self.arch,
            #[inline(always)]
            || {
                let (row, source_row) = (&mut row[..], &source_row[..third_sizes.len()]);
                for slot in 0..row.len().min(third_sizes.len()) {
                    row[slot] = update(Operands {
                        distances: [row[slot], source_row[slot]],
                        sizes,
                        third_size: third_sizes[slot],
                        height,
                    });
                }
            },
        );
        self.sizes[target] += sizes[1];
        self.masks[source] = EXCLUDED;
        self.stored_slots.retain(|&slot| slot != source);
        for &other in self.stored_slots.iter().filter(|&&slot| slot != target) {
            self.rows[other][target] = row[other];
        }
        self.rows[target] = row;
    }
}
