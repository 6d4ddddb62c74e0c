//! Clustering methods. Each has one file or directory, and one line in [`METHODS`].

pub mod affinity_propagation;
pub mod agglomerative;
mod argmin;
pub mod auto;
pub mod birch;
mod canonical;
mod cooccurrence;
pub mod dbscan;
pub mod density_peaks;
mod distinct;
pub mod ekp;
pub mod encode;
pub mod famd_k_means;
pub mod fdca;
pub mod fpc_mdacc;
pub mod gaussian_mixture;
pub mod genie;
pub mod glyphs;
pub mod hdbscan;
mod imputation;
mod input;
pub mod iwkm;
pub mod k_means;
pub mod k_prototypes;
pub mod kamila;
pub mod kl_fcm_gm;
mod linkage;
pub mod mean_shift;
mod method;
mod mixture;
pub mod model;
pub mod ocil;
pub mod optics;
pub mod pam;
mod points;
mod prototypes;
pub mod sbac;
mod scaling;
pub mod spectral;
pub mod spectralcat;
mod subset;
#[cfg(test)]
mod tests;
pub mod tgca;
pub mod wfk_prototypes;

pub use distinct::require_distinct_rows;
pub use imputation::MissingPolicy;
pub use input::{DistanceKind, Input, Items, Reduction, Representation, Transform};
pub use method::{Clusterer, Clustering, Entry};
pub(crate) use prototypes::{compute_variance_ratio, squared_distance};
pub use scaling::Scaling;

/// Every built-in clustering method.
pub const METHODS: &[Entry] = &[
    Entry::new::<auto::Auto>(),
    Entry::new::<fdca::Fdca>(),
    Entry::new::<dbscan::Dbscan>(),
    Entry::new::<hdbscan::Hdbscan>(),
    Entry::new::<fpc_mdacc::FpcMdacc>(),
    Entry::new::<k_means::KMeans>(),
    Entry::new::<k_prototypes::KPrototypes>(),
    Entry::new::<pam::Pam>(),
    Entry::new::<glyphs::Glyphs>(),
    Entry::new::<birch::Birch>(),
    Entry::new::<ekp::Ekp>(),
    Entry::new::<sbac::Sbac>(),
    Entry::new::<kl_fcm_gm::KlFcmGm>(),
    Entry::new::<iwkm::Iwkm>(),
    Entry::new::<wfk_prototypes::WfkPrototypes>(),
    Entry::new::<spectralcat::SpectralCat>(),
    Entry::new::<tgca::Tgca>(),
    Entry::new::<ocil::Ocil>(),
    Entry::new::<kamila::Kamila>(),
    Entry::new::<famd_k_means::FamdKMeans>(),
    Entry::new::<spectral::Spectral>(),
    Entry::new::<agglomerative::Agglomerative>(),
    Entry::new::<genie::Genie>(),
    Entry::new::<density_peaks::DensityPeaks>(),
    Entry::new::<optics::Optics>(),
    Entry::new::<gaussian_mixture::GaussianMixture>(),
    Entry::new::<mean_shift::MeanShift>(),
    Entry::new::<affinity_propagation::AffinityPropagation>(),
];
