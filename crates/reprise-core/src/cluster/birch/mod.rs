//! BIRCH: one pass summarises the rows as small subclusters (leaves), and Ward's linkage clusters
//! the leaves.
//!
//! The pass takes O(nm log n) time and the linkage O(c²m) for c leaves. The result depends on row
//! order.

mod centroids;
mod tree;

use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distinct::count_distinct_rows;
use super::encode::Encoded;
use super::linkage::cluster_by_ward;
use super::points::Points;
use super::prototypes::{PrototypeIndex, ROWS_PER_TASK, Targets, default_usize, squared_distance};
use super::{Clusterer, Clustering, Input};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed};
use crate::progress::Step;
use tree::Leaves;

/// The initial value of the threshold search: scikit-learn's default.
const INITIAL_THRESHOLD: f64 = 0.5;
/// The search requires at least this many leaves per cluster.
const MIN_LEAVES_PER_CLUSTER: usize = 5;
/// The search allows this many leaves, or four times the minimum if that is larger.
const MAX_LEAVES: usize = 2048;

/// The parameters of BIRCH.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Birch {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The maximum radius of a leaf. Default: 0.5, adjusted until there are from 5k to 2048 leaves.
    #[serde(default)]
    #[schemars(range(min = 0.0))]
    pub threshold: Option<f64>,
    /// The maximum number of entries in a tree node.
    #[serde(default = "default_usize::<50>")]
    #[schemars(range(min = 4, max = 1000))]
    pub branching: usize,
    /// Whether the linkage weights each leaf by its row count. scikit-learn weights leaves equally.
    #[serde(default)]
    pub weighted: bool,
}

impl Method for Birch {
    const INFO: Info = Info {
        name: "birch",
        summary: "A tree of small leaves built in one pass, then Ward's linkage of the leaves",
        source: "Zhang, Ramakrishnan and Livny 1996",
        reconstruction: false,
    };
}

impl Clusterer for Birch {
    fn cluster(&self, input: &Input, _: Seed) -> Result<Clustering, MethodError> {
        let mut data = Encoded::for_clusters(input, self.k)?;
        if !data.attributes.is_empty() {
            data = Arc::new(Encoded::from_numbers(data.to_one_hot()?));
        }
        let rows = &data.numbers;
        let (threshold, leaves) = match self.threshold {
            Some(threshold) => (threshold, self.build_leaves(rows, threshold)),
            None => self.search_threshold(
                rows,
                count_distinct_rows(input, MIN_LEAVES_PER_CLUSTER * self.k),
            ),
        };
        let leaf_count = leaves.centroids.rows();
        let sizes = match self.weighted {
            true => leaves.count_rows(),
            false => vec![1; leaf_count],
        };
        let leaf_labels = cluster_by_ward(&leaves.centroids, &sizes, self.k);
        let labels = label_by_nearest_leaf(&data, &leaves, &leaf_labels);
        let mut clustering = Clustering::from_renumbered_labels(&labels);
        if leaf_count < self.k && threshold > 0.0 {
            let note = format!(
                "k is {}, but the tree has leaves for only {leaf_count}; lower `threshold`",
                self.k
            );
            clustering.details.notes.push(note);
        }
        Ok(clustering
            .with_value("threshold", threshold)
            .with_value("leaves", leaf_count as f64))
    }
}

impl Birch {
    fn build_leaves(&self, rows: &Matrix, threshold: f64) -> Leaves {
        Leaves::build(rows, threshold, self.branching, usize::MAX)
            .expect("the leaf count is unlimited")
    }

    /// Finds a threshold that gives from `min_leaves` to the maximum number of leaves, by halving
    /// or doubling and then bisection.
    fn search_threshold(&self, rows: &Matrix, min_leaves: usize) -> (f64, Leaves) {
        let max_leaves = MAX_LEAVES.max(4 * min_leaves);
        let (mut lower_bound, mut upper_bound) = (None, None);
        let mut threshold = INITIAL_THRESHOLD;
        loop {
            match Leaves::build(rows, threshold, self.branching, max_leaves) {
                None => lower_bound = Some(threshold),
                Some(leaves) if leaves.centroids.rows() >= min_leaves => {
                    return (threshold, leaves);
                }
                // Rows that differ in the table can be equal after encoding, so no threshold
                // separates them.
                Some(leaves) if leaves.are_exact(rows) => return (0.0, leaves),
                Some(_) => upper_bound = Some(threshold),
            }
            threshold = match (lower_bound, upper_bound) {
                (Some(lower), Some(upper)) if upper < 1.001 * lower => {
                    return (lower, self.build_leaves(rows, lower));
                }
                (Some(lower), Some(upper)) => (lower + upper) / 2.0,
                (Some(_), None) => threshold * 2.0,
                (None, _) if threshold * threshold == 0.0 => {
                    return (0.0, self.build_leaves(rows, 0.0));
                }
                (None, _) => threshold / 2.0,
            };
        }
    }
}

/// Labels each row with the cluster of its nearest leaf.
///
/// By the triangle inequality, a leaf nearer to a row than the row's own leaf lies within twice
/// that distance of the own leaf. Each leaf's rows are therefore compared only with nearby leaves.
fn label_by_nearest_leaf(data: &Encoded, leaves: &Leaves, leaf_labels: &[u32]) -> Vec<u32> {
    let leaf_count = leaf_labels.len();
    let (means, level_costs) = (&leaves.centroids, &Matrix::zeros(leaf_count, 0));
    let global_index = PrototypeIndex::new(data, Targets { means, level_costs });
    let centroids = Points::from_matrix(means);
    let mut members = vec![Vec::new(); leaf_count];
    let mut labels = Vec::with_capacity(data.rows());
    for (row, &leaf) in leaves.row_leaves.iter().enumerate() {
        members[leaf as usize].push(row);
        labels.push(leaf_labels[leaf as usize]);
    }
    // All distances and radii are squared.
    let compute_radius = |(row, &leaf): (usize, &u32)| {
        (4.0 + 1e-9) * squared_distance(data.numbers.row(row), means.row(leaf as usize))
    };
    let row_leaves = leaves.row_leaves.par_iter().with_min_len(ROWS_PER_TASK);
    let row_radii: Vec<f64> = row_leaves.enumerate().map(compute_radius).collect();
    let reassign_members = |(leaf, members): (usize, &Vec<usize>)| -> Vec<(usize, u32)> {
        let centroid = means.row(leaf);
        let radii = Vec::from_iter(members.iter().map(|&row| row_radii[row]));
        let max_radius = radii.iter().copied().fold(0.0, f64::max);
        if max_radius == 0.0 {
            return Vec::new();
        }
        let distances = centroids.compute_squared_distances(centroid);
        let is_nearby = |&other: &usize| distances[other] <= max_radius;
        let nearby = Vec::from_iter((0..leaf_count).filter(is_nearby));
        let boundary_distance = (nearby.iter())
            .filter(|&&other| leaf_labels[other] != leaf_labels[leaf])
            .map(|&other| distances[other])
            .fold(f64::INFINITY, f64::min);
        let ambiguous_rows: Vec<usize> = (members.iter().zip(radii))
            .filter_map(|(&row, radius)| (radius >= boundary_distance).then_some(row))
            .collect();
        if ambiguous_rows.is_empty() {
            return Vec::new();
        }
        // Indexing the nearby leaves costs about as much as 100 scans of them.
        let is_local = 100 * nearby.len() < ambiguous_rows.len() * (leaf_count - nearby.len());
        let nearest = if is_local {
            let means = &means.select_rows(&nearby);
            let level_costs = &Matrix::zeros(nearby.len(), 0);
            PrototypeIndex::new(data, Targets { means, level_costs }).find_nearest(&ambiguous_rows)
        } else {
            global_index.find_nearest(&ambiguous_rows)
        };
        let get_label = |index: usize| leaf_labels[if is_local { nearby[index] } else { index }];
        let new_labels = nearest.iter().map(|&(index, _)| get_label(index as usize));
        ambiguous_rows.into_iter().zip(new_labels).collect()
    };
    let step = Step::new("nearest leaves", data.rows());
    let reassignments = members.par_iter().enumerate().map(|leaf| {
        let new_labels = reassign_members(leaf);
        step.advance(leaf.1.len());
        new_labels
    });
    for (row, label) in reassignments.flatten_iter().collect::<Vec<_>>() {
        labels[row] = label;
    }
    labels
}
