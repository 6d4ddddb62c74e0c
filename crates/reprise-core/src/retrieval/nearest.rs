//! Ranks by distance from the query, on the descriptors or after a reduction.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::space::{Reduce, Space, Transform};
use super::{Index, Input, Mark, Query, Ranking, Retriever};
use crate::distance::Norm;
use crate::method::{Details, Info, Method, MethodError, Seed};
use crate::reduce::SigmaIs;

/// The parameters of a search by distance.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Nearest {
    /// The dimensionality reduction applied first.
    pub reduce: Reduce,
    /// The number of dimensions after reduction; unused without `reduce`.
    #[schemars(range(min = 1))]
    pub dims: usize,
    /// The distance.
    pub norm: Norm,
    /// The parameter of kernel PCA's Gaussian; used only with `reduce = "kpca"`.
    pub sigma: f64,
    /// The interpretation of `sigma`: kernlab's `inverse-width`, or a `width`.
    pub sigma_is: SigmaIs,
}

impl Default for Nearest {
    fn default() -> Self {
        Self {
            reduce: Reduce::None,
            dims: 10,
            norm: Norm::L1,
            sigma: 0.2,
            sigma_is: SigmaIs::InverseWidth,
        }
    }
}

impl Nearest {
    fn build_transform(&self) -> Result<Transform, String> {
        Transform::new(self.reduce, self.dims, self.sigma, self.sigma_is)
    }
}

impl Method for Nearest {
    const INFO: Info = Info {
        name: "nearest",
        summary: "Ranks by L1 or L2 distance, on the descriptors or after a reduction",
        source: "The baselines of the kernel-PCA retrieval paper (PReMI 2015)",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        self.build_transform().map(drop)
    }
}

impl Retriever for Nearest {
    fn index(&self, input: &Input, _: Seed) -> Result<Box<dyn Index>, MethodError> {
        let transform = self.build_transform().map_err(MethodError::Failed)?;
        Ok(Box::new(DistanceIndex(Space::get_or_fit(
            input, transform, self.norm,
        )?)))
    }
}

struct DistanceIndex(Arc<Space>);

impl Index for DistanceIndex {
    fn rank(&self, query: Query<'_>, _: &[Mark]) -> Ranking {
        let query = self.0.resolve_query(query);
        Ranking::from_distances(query, &self.0.compute_distances(query), &[])
    }

    fn details(&self) -> Details {
        self.0.details()
    }
}
