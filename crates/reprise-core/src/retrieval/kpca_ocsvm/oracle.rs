//! An upper bound for `kpca-ocsvm`: the same pipeline with a perfect classifier.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KpcaOcsvm, Pipeline};
use crate::method::{Details, Info, Method, MethodError, Seed};
use crate::reduce::SigmaIs;
use crate::retrieval::{
    Feedback, Index, Input, Mark, Marks, Query, Ranking, Retriever, WholeCluster,
};

/// The parameters of the upper bound. Like every method, it learns relevance only from marks.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Oracle {
    /// The number of kernel PCA dimensions.
    #[schemars(range(min = 1))]
    pub dims: usize,
    /// The parameter of kernel PCA's Gaussian.
    pub sigma: f64,
    /// The interpretation of `sigma`: kernlab's `inverse-width`, or a `width`.
    pub sigma_is: SigmaIs,
    /// The number of clusters; by default the one from 2 to 25 with the highest silhouette.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// The number of results marked per round, or `cluster` for the query's cluster.
    pub marks: Marks,
    /// The number of feedback rounds.
    pub rounds: usize,
}

impl Default for Oracle {
    fn default() -> Self {
        let defaults = KpcaOcsvm::default();
        Self {
            dims: defaults.dims,
            sigma: defaults.sigma,
            sigma_is: defaults.sigma_is,
            k: defaults.k,
            marks: Marks::Cluster(WholeCluster::Cluster),
            rounds: defaults.rounds,
        }
    }
}

impl Oracle {
    fn to_pipeline_parameters(&self) -> KpcaOcsvm {
        KpcaOcsvm {
            dims: self.dims,
            sigma: self.sigma,
            sigma_is: self.sigma_is,
            k: self.k,
            outliers: 0.0,
            marks: self.marks,
            rounds: self.rounds,
            ..KpcaOcsvm::default()
        }
    }
}

impl Method for Oracle {
    const INFO: Info = Info {
        name: "oracle",
        summary: "An upper bound for kpca-ocsvm: the user marks the whole cluster, and the relevant images come first",
        source: "reprise",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        self.to_pipeline_parameters().check()
    }
}

impl Retriever for Oracle {
    fn index(&self, input: &Input, _: Seed) -> Result<Box<dyn Index>, MethodError> {
        Ok(Box::new(OracleIndex(
            self.to_pipeline_parameters().fit_pipeline(input)?,
        )))
    }

    fn feedback(&self) -> Option<Feedback> {
        self.to_pipeline_parameters().feedback()
    }
}

struct OracleIndex(Pipeline);

impl Index for OracleIndex {
    fn rank(&self, query: Query<'_>, marks: &[Mark]) -> Ranking {
        self.0.rank_with(query, marks, |_, relevant| relevant)
    }

    fn cluster_of(&self, query: Query<'_>) -> Option<Vec<u32>> {
        self.0.cluster_of(query)
    }

    fn details(&self) -> Details {
        self.0.clusters.details()
    }
}
