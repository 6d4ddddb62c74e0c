//! DBSCAN: rows with enough neighbours, chained together, and the rows within their reach.
//!
//! The labels are scikit-learn's: clusters are numbered by their first core row, and a border row
//! joins the first cluster that reaches it. No neighbour list is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::model::Rule;
use super::{Clusterer, Clustering, Input};
use crate::distance::tree::Tree;
use crate::method::{Info, Method, MethodError, Seed};

/// The parameters of DBSCAN.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dbscan {
    /// The farthest that a neighbour may be. Unless it or `eps_percent` is set, it is the knee of
    /// the sorted distances at which rows have `min_points` neighbours.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub eps: Option<f64>,
    /// Sets `eps` to the distance within which this percentage of the pairs of unequal rows lie.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub eps_percent: Option<f64>,
    /// The neighbours, itself included, that make a row the core of a cluster.
    #[schemars(range(min = 1))]
    pub min_points: u32,
}

impl Default for Dbscan {
    fn default() -> Self {
        Self {
            eps: None,
            eps_percent: None,
            min_points: 5,
        }
    }
}

impl Method for Dbscan {
    const INFO: Info = Info {
        name: "dbscan",
        summary: "Chains of rows that have enough neighbours; the rest is noise",
        source: "Ester et al. 1996",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        match (self.eps, self.eps_percent) {
            (Some(_), Some(_)) => Err("give `eps` or `eps_percent`, not both".into()),
            _ => Ok(()),
        }
    }
}

impl Clusterer for Dbscan {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let tree = input.tree()?;
        let eps = match (self.eps, self.eps_percent) {
            (Some(eps), _) => eps as f32,
            (None, Some(percent)) => input.quantiles()?.get_quantile(percent).1,
            (None, None) => find_knee_distance(&tree, self.min_points),
        };
        let labels = assign_clusters(&tree, eps.next_up(), self.min_points);
        let min_points = self.min_points;
        Ok(Clustering::from_labels(tree.expand_labels(&labels))
            .with_rule(Rule::NearestCoreRow { eps, min_points })
            .with_value("eps", self.eps.unwrap_or(eps.into())))
    }
}

/// Each slot's cluster, where neighbours are closer than `cutoff`.
fn assign_clusters(tree: &Tree, cutoff: f32, min_points: u32) -> Vec<u32> {
    if let Some(graph) = tree.build_core_graph(cutoff, min_points) {
        let mut labels = tree.renumber_by_first_row(&graph.components);
        for [core, border] in graph.border_pairs {
            labels[border as usize] = labels[border as usize].min(labels[core as usize]);
        }
        return labels;
    }
    let counts = &tree.count_within(&[cutoff], min_points)[0];
    let is_core: Vec<bool> = counts.iter().map(|&count| count >= min_points).collect();
    let cores = tree.renumber_by_first_row(&tree.find_components(&is_core, cutoff));
    let borders = tree.find_label_within(&cores, cutoff, |slot| !is_core[slot] && counts[slot] > 1);
    let select_label = |(&core, border): (&u32, u32)| core.min(border);
    cores.iter().zip(borders).map(select_label).collect()
}

/// The point of the sorted core distances that lies farthest below the line between their ends.
fn find_knee_distance(tree: &Tree, min_points: u32) -> f32 {
    let core_distances = tree.compute_core_distances(min_points);
    let mut sorted: Vec<f32> = tree
        .iter_occupied()
        .map(|slot| core_distances[slot])
        .collect();
    sorted.retain(|distance| distance.is_finite());
    sorted.sort_unstable_by_key(|distance| distance.to_bits());
    let (Some(&low), Some(&high)) = (sorted.first(), sorted.last()) else {
        return 0.0;
    };
    let slope = f64::from(high - low) / (sorted.len() - 1).max(1) as f64;
    let compute_depth = |index: usize| slope * index as f64 - f64::from(sorted[index]);
    let knee = (0..sorted.len()).max_by(|&a, &b| compute_depth(a).total_cmp(&compute_depth(b)));
    knee.map_or(high, |index| sorted[index])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::distance::tests::build_offset_clusters;
    use crate::distance::{Dense, Minkowski, Norm};

    #[test]
    fn quantised_rows_give_the_labels_of_the_distance_matrix() {
        let distance = Minkowski::new(&build_offset_clusters(920, 12, 0.5), Norm::L2);
        let dense_tree = Tree::new(Arc::new(Dense::from_distance(&distance).unwrap()));
        let tree = Tree::new(Arc::new(distance));
        assert!(tree.build_core_graph(0.0, 1).is_some());
        let [actual, expected] =
            [tree, dense_tree].map(|tree| tree.expand_labels(&assign_clusters(&tree, 0.68, 5)));
        assert!(expected.contains(&None) && expected.contains(&Some(1)));
        assert_eq!(actual, expected);
    }
}
