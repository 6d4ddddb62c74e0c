//! Density peaks as Rodriguez and Laio define it, with the k rows of greatest ρ·δ as centres.
//!
//! It is [`Fdca`] without the automatic selection of the centres and the cutoff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fdca::{Fdca, Kernel, Noise};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Seed};

/// The upper end of the authors' recommended range of 1% to 2%.
const DEFAULT_DC_PERCENT: f64 = 2.0;

/// The parameters of density peaks.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DensityPeaks {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The kernel of the density ρ.
    #[serde(default = "default_kernel")]
    pub kernel: Kernel,
    /// The cutoff distance.
    #[serde(default)]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub dc: Option<f64>,
    /// Sets `dc` to this percentile of the distances between unequal rows. Default: 2, unless `dc`
    /// is set.
    #[serde(default)]
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub dc_percent: Option<f64>,
    /// Whether each cluster's halo is noise: the rows that are less dense than its densest row
    /// within `dc` of another cluster.
    #[serde(default)]
    pub halo: bool,
}

fn default_kernel() -> Kernel {
    Kernel::Gaussian
}

impl Method for DensityPeaks {
    const INFO: Info = Info {
        name: "density-peaks",
        summary: "Centres are dense and far from any denser row; other rows follow their nearest denser row",
        source: "Rodriguez and Laio 2014",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        self.to_fdca().check()
    }
}

impl Clusterer for DensityPeaks {
    const SORTS_INPUT: bool = Fdca::SORTS_INPUT;

    #[expect(
        deprecated,
        reason = "`fit` has validated the parameters and the input"
    )]
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        self.to_fdca().cluster(input, seed)
    }

    fn prepare(settings: &[Self], input: &Input) -> Result<(), MethodError> {
        Fdca::prepare(&Vec::from_iter(settings.iter().map(Self::to_fdca)), input)
    }
}

impl DensityPeaks {
    fn to_fdca(&self) -> Fdca {
        let default_percent = self.dc.is_none().then_some(DEFAULT_DC_PERCENT);
        Fdca {
            k: Some(self.k),
            kernel: self.kernel,
            dc: self.dc,
            dc_percent: self.dc_percent.or(default_percent),
            noise: if self.halo {
                Noise::Border
            } else {
                Noise::None
            },
            ..Fdca::default()
        }
    }
}
