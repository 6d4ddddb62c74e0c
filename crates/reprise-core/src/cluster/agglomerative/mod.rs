//! Agglomerative hierarchical clustering: repeatedly merges the two nearest clusters.
//!
//! Single linkage, and Ward's linkage on the Euclidean distance, need O(n) memory. The others need
//! up to O(n²). Time is O(n²) at worst, and all values of k share one dendrogram.

mod lance_williams;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::linkage::{Merge, WardLinkage, build_dendrogram, cut_dendrogram, get_spanning_edges};
use super::{Clusterer, Clustering, DistanceKind, Input, require_distinct_rows};
use crate::distance::tree::Tree;
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed};
use lance_williams::{MatrixLinkage, update_average, update_complete, update_ward};

/// The parameters of agglomerative clustering.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agglomerative {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The distance between two clusters.
    #[serde(default)]
    pub linkage: Linkage,
}

/// The distance between two clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Linkage {
    /// The increase in the sum of squared distances to the cluster means.
    #[default]
    Ward,
    /// The minimum distance between their rows.
    Single,
    /// The mean distance between their rows (UPGMA).
    Average,
    /// The maximum distance between their rows.
    Complete,
}

impl Method for Agglomerative {
    const INFO: Info = Info {
        name: "agglomerative",
        summary: "Merges the two nearest clusters, by Ward's, single, average or complete linkage",
        source: "Ward 1963; Lance and Williams 1967",
        reconstruction: false,
    };
}

impl Clusterer for Agglomerative {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        require_distinct_rows(input, self.k)?;
        let merges = self.get_dendrogram(input)?;
        let labels = cut_dendrogram(&merges, input.rows(), self.k);
        Ok(Clustering::from_labels(labels))
    }
}

impl Agglomerative {
    /// Returns the merges of the input's rows, lowest first. The result is a cached stage.
    fn get_dendrogram(&self, input: &Input) -> Result<Arc<Vec<Merge>>, MethodError> {
        let build: fn(&Tree, &[usize]) -> Result<Vec<Merge>, MethodError> = match self.linkage {
            Linkage::Single => return get_spanning_edges(input),
            Linkage::Ward if input.representation().distance == DistanceKind::Euclidean => {
                merge_centroids
            }
            Linkage::Ward => |tree, slots| MatrixLinkage::run(tree, slots, update_ward, true),
            Linkage::Average => {
                |tree, slots| MatrixLinkage::run(tree, slots, update_average, false)
            }
            Linkage::Complete => {
                |tree, slots| MatrixLinkage::run(tree, slots, update_complete, false)
            }
        };
        input.stages.get(format!("{:?} linkage", self.linkage), || {
            let tree = input.tree()?;
            let slots: Vec<usize> = tree.iter_occupied().collect();
            let get_row = |item: usize| tree.rows()[slots[item]] as usize;
            let merges = build(&tree, &slots)?.into_iter();
            let merges = merges.map(|merge| merge.map(get_row));
            Ok(tree.iter_duplicate_pairs().chain(merges).collect())
        })
    }
}

/// Builds Ward's dendrogram of `slots` from their Euclidean coordinates.
fn merge_centroids(tree: &Tree, slots: &[usize]) -> Result<Vec<Merge>, MethodError> {
    let geometry = tree.distance().geometry();
    let geometry = geometry.expect("the Euclidean distance has columns");
    let points = Matrix::from_fn(slots.len(), geometry.columns(), |item, column| {
        geometry.value(tree.rows()[slots[item]] as usize, column)
    });
    let sizes = slots.iter().map(|&slot| tree.weights()[slot] as usize);
    let mut linkage = WardLinkage::new(&points, &sizes.collect::<Vec<_>>());
    Ok(build_dendrogram(&mut linkage, slots.len()))
}
