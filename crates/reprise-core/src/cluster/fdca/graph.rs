//! The decision graph, ρ against δ, and the clusters that a choice of centres gives.

use rayon::prelude::*;

use crate::cluster::Clustering;
use crate::distance::tree::{Neighbour, Tree};
use crate::partition::INVALID_INDEX;

/// A distinct row in the decision graph.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Its slot in the tree.
    pub slot: u32,
    /// The number of rows that it stands for.
    pub weight: u32,
    /// Its density, excluding its own contribution.
    pub rho: f64,
    /// The distance to the nearest denser point; for the densest, to the farthest point.
    pub delta: f32,
    /// The rank of that point. Of several equally near it is the densest.
    pub parent: u32,
}

impl Point {
    /// Whether the row's own duplicates make up most of its density.
    pub fn is_mostly_duplicates(&self) -> bool {
        f64::from(self.weight - 1) > self.rho / 2.0
    }
}

/// The distinct rows in descending density, with ties in row order. A point's index is its *rank*.
pub struct Graph {
    /// The cutoff behind the densities.
    pub dc: f32,
    /// The points by rank.
    pub points: Vec<Point>,
}

impl Graph {
    /// Computes δ from `densities` by slot, which include each row's own contribution of 1.
    pub fn new(tree: &Tree, dc: f32, densities: &[f64]) -> Self {
        // Densities are positive, so their bits sort as they do.
        let key = |slot: usize| {
            let row_and_slot = u64::from(tree.rows()[slot]) << 32 | slot as u64;
            u128::from(!densities[slot].to_bits()) << 64 | u128::from(row_and_slot)
        };
        let mut order: Vec<u128> = tree.iter_occupied().map(key).collect();
        order.par_sort_unstable();
        let mut ranks = vec![INVALID_INDEX; tree.slot_count()];
        for (rank, &key) in order.iter().enumerate() {
            ranks[key as u32 as usize] = rank as u32;
        }
        let parents = tree.find_nearest_outranking(&ranks);
        let point = |&key: &u128| {
            let slot = key as u32 as usize;
            let neighbour = match parents[slot] {
                Neighbour::NONE => Neighbour::new(find_max_distance(tree, slot), 0),
                neighbour => neighbour,
            };
            Point {
                slot: slot as u32,
                weight: tree.weights()[slot],
                rho: densities[slot] - 1.0,
                delta: neighbour.distance(),
                parent: neighbour.id(),
            }
        };
        let points = order.par_iter().with_min_len(4096).map(point).collect();
        Self { dc, points }
    }

    /// Assigns each slot to a cluster in one scan: a point that is not a centre takes its parent's
    /// label. `centres` are ascending ranks, starting with 0.
    pub fn assign_labels(&self, tree: &Tree, centres: &[usize]) -> Vec<u32> {
        let mut by_rank = vec![INVALID_INDEX; self.points.len()];
        for (label, &rank) in centres.iter().enumerate() {
            by_rank[rank] = label as u32;
        }
        let mut labels = vec![INVALID_INDEX; tree.slot_count()];
        for (rank, point) in self.points.iter().enumerate() {
            if by_rank[rank] == INVALID_INDEX {
                by_rank[rank] = by_rank[point.parent as usize];
            }
            labels[point.slot as usize] = by_rank[rank];
        }
        labels
    }

    /// Each slot's distance to the centre of its cluster, or 0 if it has none.
    pub fn compute_radii(&self, tree: &Tree, centres: &[usize], labels: &[u32]) -> Vec<f32> {
        let radius = |(slot, &label): (usize, &u32)| match centres.get(label as usize) {
            Some(&centre) => tree.between(slot, self.points[centre].slot as usize),
            None => 0.0,
        };
        let slots = labels.par_iter().enumerate().with_min_len(4096);
        slots.map(radius).collect()
    }

    /// The mean distance of rows to their centre.
    pub fn compute_dispersion(&self, tree: &Tree, centres: &[usize]) -> f64 {
        let radii = self.compute_radii(tree, centres, &self.assign_labels(tree, centres));
        let (mut total, mut rows) = (0.0, 0.0);
        for (&radius, &weight) in radii.iter().zip(tree.weights()) {
            total += f64::from(radius) * f64::from(weight);
            rows += f64::from(weight);
        }
        total / f64::max(rows, 1.0)
    }

    /// Builds the clustering by row. A later duplicate of a row has δ = 0, and a blank row has ρ =
    /// δ = 0.
    pub fn to_clustering(&self, tree: &Tree, centres: &[usize], labels: &[u32]) -> Clustering {
        let row = |point: &Point| tree.rows()[point.slot as usize] as usize;
        let mut clustering = Clustering::from_labels(tree.expand_labels(labels));
        let rows = clustering.labels.len();
        let (mut densities, mut delta) = (vec![0.0; tree.slot_count()], vec![0.0; rows]);
        for point in &self.points {
            densities[point.slot as usize] = point.rho;
            delta[row(point)] = f64::from(point.delta);
        }
        let rho = (0..rows).map(|row| tree.get_slot(row).map_or(0.0, |slot| densities[slot]));
        clustering.per_row = [("rho".into(), rho.collect()), ("delta".into(), delta)].into();
        clustering.centres = centres
            .iter()
            .map(|&rank| row(&self.points[rank]))
            .collect();
        clustering
    }
}

fn find_max_distance(tree: &Tree, slot: usize) -> f32 {
    let mut distances = vec![0.0; tree.distance().rows()];
    let row = tree.rows()[slot] as usize;
    tree.distance()
        .fill(row, 0..distances.len(), &mut distances);
    let valid_distances = distances
        .iter()
        .enumerate()
        .filter(|&(row, _)| tree.get_slot(row).is_some());
    valid_distances
        .map(|(_, &distance)| distance)
        .fold(0.0, f32::max)
}
