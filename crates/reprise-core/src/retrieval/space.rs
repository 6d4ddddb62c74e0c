//! The feature spaces in which images are compared, each computed once per database.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Input, Query};
use crate::distance::{Distance, Minkowski, Norm};
use crate::matrix::Matrix;
use crate::method::{Details, MethodError, Seed};
use crate::reduce::{Embedding, Factors, Linear, SigmaIs, Umap, kernel_pca, laplacian_eigenmap};

/// drtoolbox's default.
const EIGENMAP_NEIGHBOURS: usize = 12;

/// A dimensionality reduction of the descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reduce {
    /// No reduction.
    None,
    /// Principal component analysis.
    Pca,
    /// Kernel PCA with a Gaussian kernel.
    Kpca,
    /// Factor analysis.
    Fa,
    /// Laplacian eigenmaps.
    Lem,
    /// UMAP with 15 neighbours and a fixed seed.
    Umap,
}

/// The parameters that determine a space, also used as its stage key.
#[derive(Clone, Copy, Debug)]
pub(super) enum Transform {
    Identity,
    Pca { dims: usize },
    KernelPca { dims: usize, gamma: f64 },
    Factors { dims: usize },
    Eigenmap { dims: usize },
    Umap { dims: usize },
}

impl Transform {
    /// Builds the transform for a method's parameters. Fails if `sigma` is out of range.
    pub fn new(reduce: Reduce, dims: usize, sigma: f64, sigma_is: SigmaIs) -> Result<Self, String> {
        let gamma = sigma_is.gamma(sigma);
        if !(sigma > 0.0 && gamma.is_normal()) {
            return Err(format!(
                "`sigma` is {sigma:?}; it must be above 0, with a kernel coefficient that neither overflows nor underflows"
            ));
        }
        Ok(match reduce {
            Reduce::None => Self::Identity,
            Reduce::Pca => Self::Pca { dims },
            Reduce::Kpca => Self::KernelPca { dims, gamma },
            Reduce::Fa => Self::Factors { dims },
            Reduce::Lem => Self::Eigenmap { dims },
            Reduce::Umap => Self::Umap { dims },
        })
    }

    fn dims(self) -> Option<usize> {
        match self {
            Self::Identity => None,
            Self::Pca { dims } | Self::KernelPca { dims, .. } => Some(dims),
            Self::Factors { dims } | Self::Eigenmap { dims } | Self::Umap { dims } => Some(dims),
        }
    }

    /// Returns `None` for the identity, whose coordinates are `features` themselves.
    fn fit(self, features: &Matrix) -> Result<Option<Embedding>, MethodError> {
        Ok(Some(match self {
            Self::Identity => return Ok(None),
            Self::Pca { dims } => {
                Embedding::new(features, Linear::fit_principal_axes(features, dims)?)
            }
            Self::KernelPca { dims, gamma } => kernel_pca(features, gamma, dims)?,
            Self::Factors { dims } => {
                Embedding::new(features, Factors::fit(features, dims)?.scores)
            }
            Self::Eigenmap { dims } => laplacian_eigenmap(features, EIGENMAP_NEIGHBOURS, dims)?,
            Self::Umap { dims } => {
                let neighbours = Umap::DEFAULT_NEIGHBOURS;
                Umap { dims, neighbours }.fit(features, Seed(0))?
            }
        }))
    }
}

fn get_coordinates<'a>(embedding: &'a Option<Embedding>, features: &'a Matrix) -> &'a Matrix {
    (embedding.as_ref()).map_or(features, |embedding| &embedding.coordinates)
}

/// The embedded database with its distance.
pub(super) struct Space {
    transform: Transform,
    pub distance: Minkowski,
    norm: Norm,
    features: Arc<Matrix>,
    embedding: Arc<Option<Embedding>>,
}

impl Space {
    pub fn get_or_fit(
        input: &Input,
        transform: Transform,
        norm: Norm,
    ) -> Result<Arc<Self>, MethodError> {
        let features = Arc::clone(&input.features);
        input.stages.get(format!("{transform:?} {norm:?}"), || {
            let embedding =
                (input.stages).get(format!("{transform:?}"), || transform.fit(&features))?;
            Ok(Self {
                transform,
                distance: Minkowski::new(get_coordinates(&embedding, &features), norm),
                norm,
                features,
                embedding,
            })
        })
    }

    pub fn points(&self) -> &Matrix {
        get_coordinates(&self.embedding, &self.features)
    }

    /// Applies [`Query::resolve`] with this space's database.
    pub fn resolve_query<'a>(&self, query: Query<'a>) -> Query<'a> {
        query.resolve(&self.features)
    }

    /// Projects `query` into this space.
    pub fn project(&self, query: Query<'_>) -> Vec<f64> {
        match (query, &*self.embedding) {
            (Query::Member(row), _) => self.points().row(row).to_vec(),
            (Query::Outside(features), None) => features.to_vec(),
            (Query::Outside(features), Some(embedding)) => {
                let features = Matrix::from_rows(&[features]);
                embedding.projection.project(&features).row(0).to_vec()
            }
        }
    }

    /// Computes the distance from `query` to every image.
    pub fn compute_distances(&self, query: Query<'_>) -> Vec<f32> {
        let Query::Member(row) = query else {
            return self
                .norm
                .compute_distances(self.points(), &self.project(query));
        };
        let mut distances = vec![0.0; self.features.rows()];
        self.distance.fill(row, 0..distances.len(), &mut distances);
        distances
    }

    /// Returns a note if the embedding has fewer dimensions than `dims` requested.
    pub fn details(&self) -> Details {
        let actual_dims = self.points().columns();
        let requested_dims = self
            .transform
            .dims()
            .filter(|&requested_dims| requested_dims > actual_dims);
        let note = requested_dims.map(|requested_dims| {
            format!("`dims` is {requested_dims}, but the data allow only {actual_dims}")
        });
        Details {
            notes: note.into_iter().collect(),
            ..Details::default()
        }
    }
}
