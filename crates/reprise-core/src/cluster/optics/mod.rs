//! OPTICS: orders the rows by reachability distance, and extracts the valleys of that plot.
//!
//! The ordering and the labels are scikit-learn's. Time is O(n²) and memory is O(n).

mod xi;

use pulp::Arch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::argmin::{EXCLUDED, find_masked_minimum};
use super::model::Rule;
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Seed};
use crate::partition::{INVALID_INDEX, renumber_labels};
use crate::progress::Step;
use crate::simd::run_vectorised;

/// The parameters of OPTICS.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Optics {
    /// A row's core distance is the radius that contains this many rows, itself included.
    #[schemars(range(min = 2))]
    pub min_points: u32,
    /// The minimum relative change in reachability at a cluster's boundary.
    #[schemars(range(max = 0.99), extend("exclusiveMinimum" = 0))]
    pub xi: f64,
    /// The minimum number of rows in a cluster. Default: 5% of the rows, and at least `min_points`.
    #[schemars(range(min = 2))]
    pub min_cluster_size: Option<u32>,
    /// The maximum distance between neighbours. Default: no limit.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub max_eps: Option<f64>,
}

impl Default for Optics {
    fn default() -> Self {
        Self {
            min_points: 5,
            xi: 0.05,
            min_cluster_size: None,
            max_eps: None,
        }
    }
}

impl Method for Optics {
    const INFO: Info = Info {
        name: "optics",
        summary: "The innermost valleys of the reachability plot; the rest is noise",
        source: "Ankerst et al. 1999; Schubert and Gertz 2018",
        reconstruction: false,
    };
}

impl Clusterer for Optics {
    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let max_eps = self.max_eps.map_or(f32::INFINITY, |eps| eps as f32);
        let key = format!("reachability {} {max_eps}", self.min_points);
        let compute_plot = || ReachabilityPlot::new(input, self.min_points, max_eps);
        let plot = input.stages.get(key, compute_plot)?;
        // With `min_points` alone, chance dips in the plot fragment the clusters of a large table.
        let default_size = self.min_points.max(input.rows() as u32 / 20);
        let min_cluster_size = self.min_cluster_size.unwrap_or(default_size);
        let extraction = xi::Extraction {
            plot: &plot,
            ratio: 1.0 - self.xi,
            min_points: self.min_points as usize,
            min_cluster_size: min_cluster_size as usize,
        };
        let mut labels = vec![INVALID_INDEX; input.rows()];
        for (label, positions) in (0..).zip(extraction.find_innermost_clusters()) {
            for &row in &plot.rows[positions] {
                labels[row] = label;
            }
        }
        let labels = renumber_labels(&labels).into_iter();
        let labels = labels.map(|label| (label != INVALID_INDEX).then_some(label));
        let reachabilities = plot.reachabilities.iter().copied();
        Ok(Clustering::from_labels(labels)
            .with_rule(Rule::NearestRowOrNoise)
            .with_curve("reachability", "position", reachabilities))
    }
}

/// The cluster ordering. Each vector is indexed by position in it.
#[derive(Default)]
struct ReachabilityPlot {
    rows: Vec<usize>,
    /// The reachability distances, followed by infinity, which closes the last cluster.
    reachabilities: Vec<f64>,
    /// The position from which each row was reached, or `None` if its reachability is infinite.
    predecessors: Vec<Option<usize>>,
}

impl ReachabilityPlot {
    /// Repeatedly visits the first unvisited row of minimum reachability.
    fn new(input: &Input, min_points: u32, max_eps: f32) -> Result<Self, MethodError> {
        let (tree, row_count, arch) = (input.tree()?, input.rows(), Arch::new());
        let core_distances = tree.compute_core_distances(min_points);
        let mut reachabilities = vec![f32::INFINITY; row_count];
        let (mut predecessors, mut masks) = (vec![0; row_count], vec![0; row_count]);
        let (mut plot, mut distances) = (Self::default(), vec![0.0; row_count]);
        let step = Step::new("ordering", row_count);
        for position in 0..row_count as u32 {
            step.advance(1);
            let (row, reachability) = run_vectorised(
                arch,
                #[inline(always)]
                || find_masked_minimum(&reachabilities, &masks),
            );
            masks[row] = EXCLUDED;
            plot.rows.push(row);
            plot.reachabilities.push(reachability.into());
            let predecessor = predecessors[row] as usize;
            (plot.predecessors).push(reachability.is_finite().then_some(predecessor));
            let core_distance = tree.get_slot(row).map(|slot| core_distances[slot]);
            let Some(core_distance) = core_distance.filter(|&distance| distance <= max_eps) else {
                continue;
            };
            tree.distance().fill(row, 0..row_count, &mut distances);
            let entries = reachabilities.iter_mut().zip(&mut predecessors);
            run_vectorised(
                arch,
                #[inline(always)]
                || {
                    for ((reachability, predecessor), &distance) in entries.zip(&distances) {
                        let candidate = core_distance.max(distance);
                        let is_lower = (candidate < *reachability) & (distance <= max_eps);
                        *reachability = if is_lower { candidate } else { *reachability };
                        *predecessor = if is_lower { position } else { *predecessor };
                    }
                },
            );
        }
        plot.reachabilities.push(f64::INFINITY);
        Ok(plot)
    }
}
