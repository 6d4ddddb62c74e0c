//! HDBSCAN: the most stable clusters in DBSCAN's hierarchy over all radii.
//!
//! Edges of equal length go together, as the authors define it, so the order of the rows does not
//! matter. scikit-learn takes them one by one, and so can differ on a row that bridges clusters.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::Rule;
use super::{Clusterer, Clustering, Input};
use crate::distance::tree::{Edge, Tree};
use crate::method::{Info, Method, MethodError, Seed};
use crate::partition::{INVALID_INDEX, UnionFind};

/// The parameters of HDBSCAN.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hdbscan {
    /// The fewest rows that count as a cluster.
    #[schemars(range(min = 2))]
    pub min_cluster_size: u32,
    /// The neighbours, itself included, whose reach measures a row's density.
    /// Unless set it is `min_cluster_size`.
    #[schemars(range(min = 1))]
    pub min_points: Option<u32>,
}

impl Default for Hdbscan {
    fn default() -> Self {
        Self {
            min_cluster_size: 5,
            min_points: None,
        }
    }
}

impl Method for Hdbscan {
    const INFO: Info = Info {
        name: "hdbscan",
        summary: "The most stable dense clusters at any radius; the rest is noise",
        source: "Campello, Moulavi and Sander 2013",
        reconstruction: false,
    };
}

impl Clusterer for Hdbscan {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let tree = input.tree()?;
        let min_points = self.min_points.unwrap_or(self.min_cluster_size);
        let mut hierarchy = Hierarchy::new(&tree, self.min_cluster_size);
        if tree.weights().iter().sum::<u32>() >= min_points {
            let compute = || Ok(compute_sorted_edges(&tree, min_points));
            let edges = input
                .stages
                .get(format!("spanning {min_points}"), compute)?;
            for level in edges.chunk_by(|a, b| a.length == b.length) {
                hierarchy.add_level(level);
            }
        }
        let labels = tree.renumber_by_first_row(&hierarchy.select_clusters());
        let mut clustering = Clustering::from_labels(tree.expand_labels(&labels));
        if hierarchy.clusters.len() < 2 {
            clustering.details.notes.push(format!(
                "the rows never split into groups of {} or more, so all count as noise",
                self.min_cluster_size
            ));
        }
        Ok(clustering.with_rule(Rule::NearestRowOrNoise))
    }
}

/// The spanning tree's edges, shortest first, with a loop where a row's copies join each other.
fn compute_sorted_edges(tree: &Tree, min_points: u32) -> Vec<Edge> {
    let (cores, mut edges) = tree.build_spanning_tree(min_points);
    let duplicated = tree
        .iter_occupied()
        .filter(|&slot| tree.weights()[slot] > 1);
    edges.extend(duplicated.map(|slot| Edge {
        length: cores[slot],
        ends: [slot as u32; 2],
    }));
    edges.par_sort_unstable_by_key(|edge| edge.length.to_bits());
    edges
}

/// A cluster of the condensed tree. Density is λ = 1/length.
struct Cluster {
    /// The smallest of its slots.
    slot: u32,
    parent: u32,
    rows: u32,
    /// The sum over its rows of the density at which they leave, and once it has a parent, less
    /// that at which it splits off.
    stability: f64,
}

/// The condensed tree, grown from the densest level outward. Children come before parents.
struct Hierarchy {
    min_cluster_size: u32,
    sets: UnionFind,
    /// By root, a component's rows, and its cluster once it is large enough.
    sizes: Vec<u32>,
    current: Vec<u32>,
    /// The slots of a component that is no cluster yet, in a ring.
    next: Vec<u32>,
    /// The innermost cluster of each slot.
    innermost_clusters: Vec<u32>,
    clusters: Vec<Cluster>,
    /// One level's components, each after the root of the component that it becomes part of.
    components: Vec<(u32, u32)>,
}

impl Hierarchy {
    fn new(tree: &Tree, min_cluster_size: u32) -> Self {
        let slots = tree.slot_count();
        Self {
            min_cluster_size,
            sets: UnionFind::new(slots),
            sizes: tree.weights().to_vec(),
            current: vec![INVALID_INDEX; slots],
            next: (0..slots as u32).collect(),
            innermost_clusters: vec![INVALID_INDEX; slots],
            clusters: Vec::new(),
            components: Vec::new(),
        }
    }

    /// Adds edges of one length.
    fn add_level(&mut self, level: &[Edge]) {
        let mut components = std::mem::take(&mut self.components);
        components.clear();
        let ends = level.iter().flat_map(|edge| edge.ends);
        components.extend(ends.map(|slot| (INVALID_INDEX, self.sets.find_root(slot))));
        for edge in level {
            self.sets.union(edge.ends[0], edge.ends[1]);
        }
        for (merged, component) in &mut components {
            *merged = self.sets.find_root(*component);
        }
        components.sort_unstable();
        components.dedup();
        for group in components.chunk_by(|a, b| a.0 == b.0) {
            self.merge(group, 1.0 / f64::from(level[0].length));
        }
        self.components = components;
    }

    fn merge(&mut self, group: &[(u32, u32)], density: f64) {
        let root = group[0].0 as usize;
        let components = || group.iter().map(|&(_, component)| component as usize);
        let rows: u32 = components().map(|component| self.sizes[component]).sum();
        if rows < self.min_cluster_size {
            components().for_each(|component| self.next.swap(root, component));
            self.sizes[root] = rows;
            return;
        }
        let mut large_clusters = components()
            .map(|component| self.current[component])
            .filter(|&index| index != INVALID_INDEX);
        let merged = match (large_clusters.next(), large_clusters.next()) {
            (Some(only), None) => only,
            _ => {
                self.clusters.push(Cluster {
                    slot: INVALID_INDEX,
                    parent: INVALID_INDEX,
                    rows: 0,
                    stability: 0.0,
                });
                self.clusters.len() as u32 - 1
            }
        };
        for component in components().filter(|&component| self.current[component] != merged) {
            if let Some(child) = self.clusters.get_mut(self.current[component] as usize) {
                child.parent = merged;
                child.stability -= f64::from(child.rows) * density;
                continue;
            }
            let mut slot = component;
            while std::mem::replace(&mut self.innermost_clusters[slot], merged) == INVALID_INDEX {
                slot = self.next[slot] as usize;
            }
        }
        let cluster = &mut self.clusters[merged as usize];
        cluster.stability += f64::from(rows - cluster.rows) * density;
        (cluster.slot, cluster.rows) = (cluster.slot.min(root as u32), rows);
        (self.sizes[root], self.current[root]) = (rows, merged);
    }

    /// Selects the non-overlapping clusters below the root with the maximum total stability, and
    /// returns a representative slot for each slot's cluster.
    fn select_clusters(&self) -> Vec<u32> {
        let mut child_stability = vec![0.0; self.clusters.len()];
        for (index, cluster) in self.clusters.iter().enumerate() {
            let best = cluster.stability.max(child_stability[index]);
            if let Some(total) = child_stability.get_mut(cluster.parent as usize) {
                *total += best;
            }
        }
        let mut representatives = vec![INVALID_INDEX; self.clusters.len()];
        for (index, cluster) in self.clusters.iter().enumerate().rev() {
            representatives[index] = match representatives.get(cluster.parent as usize) {
                Some(&INVALID_INDEX) if cluster.stability >= child_stability[index] => cluster.slot,
                Some(&ancestor) => ancestor,
                None => INVALID_INDEX,
            };
        }
        let representative = |&cluster_index: &u32| {
            representatives
                .get(cluster_index as usize)
                .map_or(INVALID_INDEX, |&representative| representative)
        };
        self.innermost_clusters.iter().map(representative).collect()
    }
}
