//! Metrics and significance tests.
//!
//! A new metric is a file that implements [`Metric`], and a line in [`METRICS`].

mod accuracy;
mod ami;
mod ari;
mod block_sizes;
mod cluster_counts;
mod contingency;
mod coordinates;
mod dbcv;
mod definition;
mod dispersion;
mod entry;
mod fmi;
mod input;
mod matching;
mod nmi;
mod noise_policy;
mod pair_rates;
mod purity;
mod rand_index;
mod ranking;
mod recognition;
mod reported;
pub mod significance;
mod silhouette;
mod v_measure;

pub use cluster_counts::NOISE;
pub use contingency::Contingency;
pub use definition::{Direction, Metric, MetricInfo, MetricResult, Task, ValueKind};
pub use entry::{Entry, NamedMetric, find_metric};
pub use input::{
    AnyInput, ClusteringInput, DataSource, InputKind, MetricInput, SearchInput, TestPredictions,
};
pub use noise_policy::NoisePolicy;

/// The built-in metrics, in listing order.
pub const METRICS: &[Entry] = &[
    Entry::new::<accuracy::Accuracy>(),
    Entry::new::<purity::Purity>(),
    Entry::new::<purity::MacroPurity>(),
    Entry::new::<ari::Ari>(),
    Entry::new::<rand_index::RandIndex>(),
    Entry::new::<fmi::Fmi>(),
    Entry::new::<nmi::Nmi>(),
    Entry::new::<ami::Ami>(),
    Entry::new::<ami::AmiMax>(),
    Entry::new::<v_measure::Homogeneity>(),
    Entry::new::<v_measure::Completeness>(),
    Entry::new::<v_measure::VMeasure>(),
    Entry::new::<silhouette::Silhouette>(),
    Entry::new::<dispersion::CalinskiHarabasz>(),
    Entry::new::<dispersion::DaviesBouldin>(),
    Entry::new::<dispersion::Inertia>(),
    Entry::new::<dbcv::Dbcv>(),
    Entry::new::<cluster_counts::ClusterCount>(),
    Entry::new::<cluster_counts::NoiseFraction>(),
    Entry::new::<pair_rates::TruePairRate>(),
    Entry::new::<pair_rates::FalsePairRate>(),
    Entry::new::<recognition::Recognition>(),
    Entry::new::<ranking::Precision>(),
    Entry::new::<ranking::Recall>(),
    Entry::new::<ranking::UnseenPrecision>(),
    Entry::new::<ranking::MeanAveragePrecision>(),
    Entry::new::<ranking::MarkCount>(),
    Entry::new::<reported::Reported>(),
];
