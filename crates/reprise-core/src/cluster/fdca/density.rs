//! Each slot's density, as a stage that a sweep's cells share.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use crate::cluster::Input;
use crate::distance::tree::Tree;
use crate::method::MethodError;

/// How the rows around a row add up to its density ρ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kernel {
    /// The number of other rows closer than dc, as in the paper.
    #[default]
    Count,
    /// The sum of exp(−(distance/dc)²) over the other rows, which seldom ties.
    Gaussian,
}

impl Kernel {
    /// Returns the minimum prominence of a centre, in multiples of √(ρ + 1). A Gaussian sum has a
    /// smaller sampling error than a count.
    pub(super) fn get_min_prominence(self) -> f64 {
        match self {
            Self::Count => 1.0,
            Self::Gaussian => 0.5,
        }
    }

    /// Computes each slot's density, including its own contribution of 1, for all `cutoffs` in one
    /// pass.
    pub(in crate::cluster) fn compute_densities(
        self,
        tree: &Tree,
        cutoffs: &[f32],
    ) -> Vec<Vec<f64>> {
        match self {
            Self::Count => {
                let counts = tree.count_within(cutoffs, u32::MAX).into_iter();
                let to_floats = |counts: Vec<u32>| counts.into_iter().map(f64::from).collect();
                counts.map(to_floats).collect()
            }
            Self::Gaussian => tree.sum_gaussians(cutoffs),
        }
    }

    /// Returns the decision graph at `dc`. Unless it is cached, the densities for all of `batch`,
    /// which contains `dc`, are computed in the same pass.
    pub(super) fn build_graph(
        self,
        input: &Input,
        dc: f32,
        batch: &[f32],
    ) -> Result<Arc<Graph>, MethodError> {
        input.stages.get(format!("{self:?} {dc}"), || {
            let tree = input.tree()?;
            let key = format!("densities {self:?} {batch:?}");
            let densities = input
                .stages
                .get(key, || Ok(self.compute_densities(&tree, batch)))?;
            let index = batch.iter().position(|&cutoff| cutoff == dc);
            Ok(Graph::new(
                &tree,
                dc,
                &densities[index.expect("in the batch")],
            ))
        })
    }
}
