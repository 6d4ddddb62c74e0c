//! A dendrogram of density basins, in which the least separated adjacent regions merge first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::regions::{DensityGraph, Regions};
use crate::cluster::linkage::{Merge, cut_dendrogram};
use crate::partition::{UnionFind, renumber_labels};
use crate::progress::Step;

/// A point joins the basin of its nearest higher point among √n / [`CLIMB_DIVISOR`] neighbours, and
/// among at least this many.
const MIN_CLIMB_NEIGHBOURS: usize = 4;
const CLIMB_DIVISOR: usize = 8;

/// It does so only within this many radii of that point's neighbourhood, so that a remote group of
/// fewer points has a basin of its own.
const MAX_CLIMB_RADII: f64 = 2.0;

pub struct Hierarchy {
    /// The basin of each point.
    basins: Vec<u32>,
    /// The merges of basins, in order.
    merges: Vec<Merge>,
    /// The running maximum of the separation over `merges`.
    separations: Vec<f64>,
}

impl Hierarchy {
    pub fn new(source: &DensityGraph) -> Self {
        let basins = find_basins(source);
        let basin_count = basins.iter().max().map_or(0, |&max| max as usize + 1);
        let mut regions = Regions::new(source, &basins);
        let count_members = |regions: &Regions, [a, b]: [usize; 2]| {
            regions.count_members(a) + regions.count_members(b)
        };
        // Non-negative floats sort as their bits do. The member count tells if an entry is stale.
        let mut queue = BinaryHeap::new();
        for (pair, separation) in regions.list_separations() {
            let member_count = count_members(&regions, pair);
            queue.push(Reverse((separation.to_bits(), pair, member_count)));
        }
        let (sets, step) = (
            UnionFind::new(basin_count),
            Step::new("merges", basin_count - 1),
        );
        let (mut merges, mut separations) = (Vec::new(), Vec::<f64>::new());
        let mut updated = HashSet::new();
        // A merge changes the smaller region's borders most, so those are updated at once. The
        // others are updated only when their stale entries come first.
        while let Some(Reverse((bits, pair, queued_count))) = queue.pop() {
            let mut pair = pair.map(|end| sets.find_root(end as u32) as usize);
            pair.sort_by_key(|&end| (Reverse(regions.count_members(end)), end));
            let [larger, smaller] = pair;
            let mut others = vec![smaller];
            if larger == smaller {
                continue;
            } else if count_members(&regions, pair) == queued_count {
                others = regions
                    .iter_adjacent(smaller)
                    .filter(|&it| it != larger)
                    .collect();
                regions.merge(larger, smaller);
                sets.attach_root(smaller as u32, larger as u32);
                merges.push(pair);
                let previous = separations.last().map_or(0.0, |it| *it);
                separations.push(f64::from_bits(bits).max(previous));
                step.advance(1);
            }
            for other in others {
                let pair = [larger.min(other), larger.max(other)];
                let member_count = count_members(&regions, pair);
                if updated.insert((pair, member_count)) {
                    let separation = regions.compute_separation(pair);
                    queue.push(Reverse((separation.to_bits(), pair, member_count)));
                }
            }
        }
        Self {
            basins,
            merges,
            separations,
        }
    }

    pub fn count_basins(&self) -> usize {
        self.merges.len() + 1
    }

    /// Returns the separation at which `k` clusters become fewer, or 0 if there are fewer basins.
    pub fn get_separation(&self, k: usize) -> f64 {
        let index = self.count_basins().checked_sub(k);
        index.map_or(0.0, |index| self.separations[index])
    }

    /// Labels the points with `k` clusters, or with their basins if those are fewer.
    pub fn cut(&self, k: usize) -> Vec<u32> {
        let clusters = renumber_labels(&cut_dendrogram(&self.merges, self.count_basins(), k));
        let labels = self.basins.iter().map(|&basin| clusters[basin as usize]);
        labels.collect()
    }
}

/// Labels each point with the local peak that it reaches by steps to the nearest higher point.
fn find_basins(source: &DensityGraph) -> Vec<u32> {
    let (graph, heights) = (&source.graph, source.get_base_heights());
    let count = MIN_CLIMB_NEIGHBOURS.max(graph.count().isqrt() / CLIMB_DIVISOR);
    let sets = UnionFind::new(graph.count());
    for point in 0..graph.count() {
        let mut neighbours = graph.iter_neighbours(point, count).enumerate();
        let parent = neighbours.find(|&(index, other)| {
            heights[other] > heights[point]
                && graph.get_radius(point, index + 1)
                    < MAX_CLIMB_RADII * graph.get_radius(other, count)
        });
        if let Some((_, parent)) = parent {
            sets.union(point as u32, parent as u32);
        }
    }
    renumber_labels(&sets.to_labels())
}
