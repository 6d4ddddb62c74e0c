//! The pipeline of the kernel-PCA retrieval paper: kernel PCA, PAM, outlier removal, a one-class
//! SVM on the relevant marks, and an L1 ranking of the accepted images.

mod clusters;
mod oracle;

pub use oracle::Oracle;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::one_class::{Kernel, OneClass};
use super::ranking::list_relevant;
use super::space::{Reduce, Space, Transform};
use super::{Feedback, Index, Input, Mark, Marks, Query, Ranking, Retriever};
use crate::distance::Norm;
use crate::matrix::Matrix;
use crate::method::{Details, Info, Method, MethodError, Seed};
use crate::reduce::SigmaIs;
use clusters::Clusters;

/// The parameters of the kernel-PCA retrieval paper's pipeline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KpcaOcsvm {
    /// The dimensionality reduction; `none` disables the stage.
    pub reduce: Reduce,
    /// The number of dimensions after reduction.
    #[schemars(range(min = 1))]
    pub dims: usize,
    /// The parameter of kernel PCA's Gaussian.
    pub sigma: f64,
    /// The interpretation of `sigma`: kernlab's `inverse-width`, or a `width`.
    pub sigma_is: SigmaIs,
    /// Whether candidates are restricted to the query's cluster.
    pub cluster: bool,
    /// The number of clusters; by default the one from 2 to 25 with the highest silhouette.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// The maximum fraction of a cluster removed as outliers; 0 disables the stage.
    #[schemars(range(min = 0, max = 1))]
    pub outliers: f64,
    /// The inverse width of the kernel that finds outliers; by default 1/(2·the cluster's variance).
    pub outlier_gamma: Option<f64>,
    /// Whether a one-class SVM filters the cluster; otherwise the whole cluster is accepted.
    pub svm: bool,
    /// The SVM's kernel.
    pub kernel: Kernel,
    /// The maximum fraction of the relevant marks that the SVM rejects, above 0.
    #[schemars(range(min = 0, max = 1))]
    pub nu: f64,
    /// The parameter of the SVM's kernel.
    pub gamma: f64,
    /// Whether the final ranking uses the full descriptors instead of the reduced ones.
    pub rerank: bool,
    /// The number of results marked per round, or `cluster` for the query's cluster.
    pub marks: Marks,
    /// The number of feedback rounds.
    pub rounds: usize,
}

impl Default for KpcaOcsvm {
    fn default() -> Self {
        Self {
            reduce: Reduce::Kpca,
            dims: 1,
            sigma: 0.2,
            sigma_is: SigmaIs::InverseWidth,
            cluster: true,
            k: None,
            outliers: 0.05,
            outlier_gamma: None,
            svm: true,
            kernel: Kernel::Rbf,
            nu: 0.5,
            gamma: 1e-5,
            rerank: true,
            marks: Marks::First(36),
            rounds: 1,
        }
    }
}

impl KpcaOcsvm {
    fn build_transform(&self) -> Result<Transform, String> {
        Transform::new(self.reduce, self.dims, self.sigma, self.sigma_is)
    }

    fn fit_pipeline(&self, input: &Input) -> Result<Pipeline, MethodError> {
        let transform = self.build_transform().map_err(MethodError::Failed)?;
        let k = if self.cluster { self.k } else { Some(1) };
        let clusters = Clusters::get_or_fit(input, transform, k)?;
        let (outlier_fraction, gamma) = (self.outliers, self.outlier_gamma);
        let key = format!("outliers {transform:?} {k:?} {outlier_fraction} {gamma:?}");
        let final_transform = if self.rerank {
            Transform::Identity
        } else {
            transform
        };
        Ok(Pipeline {
            parameters: self.clone(),
            reduced_space: Space::get_or_fit(input, transform, Norm::L1)?,
            final_space: Space::get_or_fit(input, final_transform, Norm::L1)?,
            is_outlier: input
                .stages
                .get(key, || Ok(clusters.find_outliers(outlier_fraction, gamma)))?,
            clusters,
        })
    }
}

impl Method for KpcaOcsvm {
    const INFO: Info = Info {
        name: "kpca-ocsvm",
        summary: "Kernel PCA, PAM and outlier removal, then a one-class SVM on the relevant marks",
        source: "The kernel-PCA retrieval paper (PReMI 2015)",
        reconstruction: true,
    };

    fn check(&self) -> Result<(), String> {
        let outlier_gamma = self.outlier_gamma.map(|gamma| ("outlier_gamma", gamma));
        for (name, value) in [("nu", self.nu), ("gamma", self.gamma)]
            .into_iter()
            .chain(outlier_gamma)
        {
            if !(value > 0.0 && value.is_normal()) {
                return Err(format!("`{name}` is {value:?}; it must be above 0"));
            }
        }
        if !self.cluster && self.k.is_some() {
            return Err("`k` has no effect with `cluster = false`; remove one of them".into());
        }
        self.build_transform().map(drop)
    }
}

impl Retriever for KpcaOcsvm {
    fn index(&self, input: &Input, _: Seed) -> Result<Box<dyn Index>, MethodError> {
        Ok(Box::new(self.fit_pipeline(input)?))
    }

    fn feedback(&self) -> Option<Feedback> {
        let (marks, rounds) = (self.marks, self.rounds);
        Some(Feedback { marks, rounds })
    }
}

struct Pipeline {
    parameters: KpcaOcsvm,
    reduced_space: Arc<Space>,
    /// The space used for ranking after feedback.
    final_space: Arc<Space>,
    clusters: Arc<Clusters>,
    is_outlier: Arc<Vec<bool>>,
}

impl Pipeline {
    /// Without marks, ranks in the reduced space. With marks, ranks first the rows that
    /// `select_promoted` returns for the relevant rows.
    fn rank_with(
        &self,
        query: Query<'_>,
        marks: &[Mark],
        select_promoted: impl FnOnce(Query<'_>, Vec<usize>) -> Vec<usize>,
    ) -> Ranking {
        let query = self.reduced_space.resolve_query(query);
        if marks.is_empty() {
            return Ranking::from_distances(
                query,
                &self.reduced_space.compute_distances(query),
                &[],
            );
        }
        let promoted = select_promoted(query, list_relevant(query, marks, self.is_outlier.len()));
        Ranking::from_distances(query, &self.final_space.compute_distances(query), &promoted)
    }

    /// Returns the query and the inliers of its cluster that the SVM accepts.
    fn select_accepted(&self, query: Query<'_>, relevant: Vec<usize>) -> Vec<usize> {
        let mut accepted: Vec<usize> = (self.clusters.list_query_cluster(query))
            .filter(|&image| !self.is_outlier[image] && query.member() != Some(image))
            .collect();
        if self.parameters.svm {
            let points = self.reduced_space.points();
            let external_point = query
                .member()
                .is_none()
                .then(|| self.reduced_space.project(query));
            let marked = relevant.iter().map(|&image| points.row(image));
            let training: Vec<&[f64]> = marked.chain(external_point.as_deref()).collect();
            let KpcaOcsvm {
                kernel, gamma, nu, ..
            } = self.parameters;
            let model = OneClass::fit(&Matrix::from_rows(&training), kernel, gamma, nu);
            let mut decisions = model.accepts(&points.select_rows(&accepted)).into_iter();
            accepted.retain(|_| decisions.next() == Some(true));
        }
        accepted.extend(query.member());
        accepted
    }
}

impl Index for Pipeline {
    fn rank(&self, query: Query<'_>, marks: &[Mark]) -> Ranking {
        self.rank_with(query, marks, |query, relevant| {
            self.select_accepted(query, relevant)
        })
    }

    fn cluster_of(&self, query: Query<'_>) -> Option<Vec<u32>> {
        let members = self
            .clusters
            .list_query_cluster(self.reduced_space.resolve_query(query));
        Some(members.map(|image| image as u32).collect())
    }

    fn details(&self) -> Details {
        let mut details = self.clusters.details();
        let outliers = self.is_outlier.iter().filter(|&&is_outlier| is_outlier);
        details
            .values
            .insert("outliers".into(), outliers.count() as f64);
        details
    }
}
