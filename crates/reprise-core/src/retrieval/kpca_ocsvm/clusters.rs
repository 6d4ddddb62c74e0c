//! The stages that restrict the candidates: PAM, then outlier removal within each cluster.

use std::sync::Arc;

use rayon::prelude::*;
use statrs::statistics::Statistics;

use crate::cluster::pam::Pam;
use crate::distance::Norm;
use crate::matrix::Matrix;
use crate::method::{Details, MethodError, Seed};
use crate::progress::Step;
use crate::retrieval::one_class::{Kernel, OneClass};
use crate::retrieval::space::{Space, Transform};
use crate::retrieval::{Input, Query};

/// A partition of the database in the reduced space.
pub struct Clusters {
    space: Arc<Space>,
    medoids: Vec<usize>,
    labels: Vec<u32>,
    k_selection: Details,
}

impl Clusters {
    /// Runs PAM on Euclidean distance with `k` clusters, or with the k that maximises the
    /// silhouette.
    pub fn get_or_fit(
        input: &Input,
        transform: Transform,
        k: Option<usize>,
    ) -> Result<Arc<Self>, MethodError> {
        input.stages.get(format!("{transform:?} {k:?}"), || {
            let space = Space::get_or_fit(input, transform, Norm::L2)?;
            let image_count = input.features.rows();
            let (medoids, labels, k_selection) = match k {
                Some(k) if k > image_count => {
                    let message = format!("`k` is {k}, but there are only {image_count} images");
                    return Err(MethodError::Failed(message));
                }
                Some(1) => (vec![0], vec![0; image_count], Details::default()),
                _ => {
                    let pam = Pam {
                        k,
                        ..Pam::default()
                    };
                    let (fit, k_selection) = pam.partition_points(space.points(), Seed(0))?;
                    (fit.medoids, fit.labels, k_selection)
                }
            };
            Ok(Self {
                space,
                medoids,
                labels,
                k_selection,
            })
        })
    }

    /// Lists the rows in the query's cluster. An external query is assigned to its nearest medoid.
    pub fn list_query_cluster(&self, query: Query<'_>) -> impl Iterator<Item = usize> {
        let row = query.member().unwrap_or_else(|| {
            let distances = self.space.compute_distances(query);
            let medoids = self.medoids.iter().copied();
            (medoids.min_by_key(|&medoid| distances[medoid].to_bits())).unwrap_or(0)
        });
        self.list_members(self.labels[row])
    }

    fn list_members(&self, label: u32) -> impl Iterator<Item = usize> {
        (0..self.labels.len()).filter(move |&row| self.labels[row] == label)
    }

    /// Returns whether each image is outside its cluster's sphere in support vector clustering.
    ///
    /// With a Gaussian kernel that sphere is the one-class SVM's region at ν = `outlier_fraction`.
    pub fn find_outliers(&self, outlier_fraction: f64, gamma: Option<f64>) -> Vec<bool> {
        let mut is_outlier = vec![false; self.labels.len()];
        if outlier_fraction == 0.0 {
            return is_outlier;
        }
        let step = Step::new("outlier removal", self.labels.len());
        let classify_members = |&medoid: &usize| {
            let members: Vec<usize> = self.list_members(self.labels[medoid]).collect();
            let points = self.space.points().select_rows(&members);
            let gamma = gamma
                .unwrap_or_else(|| 0.5 / compute_total_variance(&points).max(f64::MIN_POSITIVE));
            let is_inlier =
                OneClass::fit(&points, Kernel::Rbf, gamma, outlier_fraction).accepts(&points);
            step.advance(members.len());
            members.into_iter().zip(is_inlier)
        };
        let classifications: Vec<_> = self.medoids.par_iter().map(classify_members).collect();
        for (row, is_inlier) in classifications.into_iter().flatten() {
            is_outlier[row] = !is_inlier;
        }
        is_outlier
    }

    pub fn details(&self) -> Details {
        let mut details = self.space.details();
        details
            .values
            .insert("clusters".into(), self.medoids.len() as f64);
        details.curves = self.k_selection.curves.clone();
        details
    }
}

/// Computes the mean squared distance of `points` from their centroid.
fn compute_total_variance(points: &Matrix) -> f64 {
    let columns = 0..points.columns();
    (columns.map(|column| points.column(column).population_variance())).sum()
}
