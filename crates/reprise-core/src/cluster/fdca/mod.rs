//! FDCA: density peaks that chooses its own centres and cutoff, on any distance.
//!
//! A row's density ρ counts the rows around it, and δ is the distance to its nearest denser row.
//! Centres stand out in both; every other row follows its nearest denser row. Time is O(n²) at
//! worst and far less in few dimensions, and memory is O(n).

pub(super) mod centres;
mod density;
mod filter;
pub(super) mod graph;
mod prominence;
mod regression;
pub(super) mod search;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use density::Kernel;
pub use filter::Noise;

use super::{Clusterer, Clustering, Input, require_distinct_rows};
use crate::distance::tree::Tree;
use crate::method::{Info, Method, MethodError, Seed};
use crate::partition::INVALID_INDEX;
use crate::text;
use graph::Graph;

/// The parameters of FDCA. With none it is fully automatic.
///
/// ```
/// use reprise_core::cluster::{Clusterer, DistanceKind, Input, fdca::Fdca};
/// use reprise_core::{table::Table, matrix::Matrix, method::Seed};
///
/// let points = Matrix::from_rows(&[[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]);
/// let input = Input::from_table(Table::from_matrix(&points), DistanceKind::Euclidean);
/// let method = Fdca { k: Some(2), dc: Some(1.5), ..Fdca::default() };
/// assert_eq!(method.fit(&input, Seed(0)).unwrap().centres, [1, 4]);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fdca {
    /// The number of clusters, whose centres are then the rows of greatest ρ·δ.
    #[schemars(range(min = 1))]
    pub k: Option<usize>,
    /// How the rows around a row add up to its density ρ.
    pub kernel: Kernel,
    /// The cutoff distance. Unless it or `dc_percent` is set, it is found by bisection.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub dc: Option<f64>,
    /// Sets `dc` so that this percentage of the pairs of unequal rows are neighbours.
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    pub dc_percent: Option<f64>,
    /// How the centres are found when `k` is not given.
    pub centres: Centres,
    /// The minimum density of a centre, as a fraction of the mean over the distinct rows. Unless
    /// set it is 0.25 for `centres = "prominence"` and 0.5 otherwise.
    #[schemars(range(min = 0))]
    pub min_centre_density: Option<f64>,
    /// Which of two equally dense rows counts as denser.
    pub ties: Ties,
    /// Which rows are noise.
    pub noise: Noise,
    /// The strict filter by distance: rows farther than this from their centre are left out.
    #[schemars(range(min = 0))]
    pub filter_radius: Option<f64>,
}

/// The readings of the paper's centre set algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Centres {
    /// Rows whose δ lies far above a power-law fit of δ against ρ, and which are significantly
    /// denser than their border with any denser cluster.
    #[default]
    Prominence,
    /// Dense rows whose δ lies far above a fit of δ against 1/ρ.
    Residual,
    /// Dense rows in falling δ, down to the steepest fall.
    Rank,
}

/// The rules for ties in density.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ties {
    /// The first in an order of their values, so the order of the input has no effect.
    #[default]
    Content,
    /// The earlier row of the input.
    RowOrder,
}

impl Method for Fdca {
    const INFO: Info = Info {
        name: "fdca",
        summary: "Density peaks that finds its own centres and cutoff, for mixed data",
        source: "Chen et al. 2017; Rodriguez and Laio 2014",
        reconstruction: true,
    };

    fn check(&self) -> Result<(), String> {
        match (self.dc, self.dc_percent) {
            (Some(_), Some(_)) => Err("give `dc` or `dc_percent`, not both".into()),
            _ => Ok(()),
        }
    }
}

impl Clusterer for Fdca {
    const SORTS_INPUT: bool = true;

    fn sorts_input(&self) -> bool {
        self.ties == Ties::Content
    }

    fn cluster(&self, input: &Input, _seed: Seed) -> Result<Clustering, MethodError> {
        let tree = input.tree()?;
        if let Some(k) = self.k {
            require_distinct_rows(input, k)?;
        }
        let (graph, curve) = match self.resolve_cutoff(input)? {
            Some(dc) => (self.kernel.build_graph(input, dc, &[dc])?, None),
            None => {
                search::search_cutoff(self, input).map(|(graph, curve)| (graph, Some(curve)))?
            }
        };
        let centres = self.select_centres(&tree, &graph);
        let mut labels = graph.assign_labels(&tree, &centres);
        let assigned = labels.clone();
        self.noise
            .remove_noise(&tree, &graph, centres.len(), &mut labels);
        if let Some(max_radius) = self.filter_radius {
            let radii = graph.compute_radii(&tree, &centres, &labels);
            for (label, radius) in labels.iter_mut().zip(radii) {
                if radius > max_radius as f32 {
                    *label = INVALID_INDEX;
                }
            }
        }
        let mut clustering = graph.to_clustering(&tree, &centres, &labels);
        if assigned != labels {
            let clusters = tree.expand_labels(&assigned).into_iter();
            let clusters = clusters.map(|cluster| cluster.map_or(-1.0, f64::from));
            clustering
                .per_row
                .insert("assigned".into(), clusters.collect());
        }
        if let Some(k) = self.k.filter(|&k| centres.len() < k) {
            clustering.details.notes.push(format!(
                "k is {k}, but the distance distinguishes only {} with values",
                text::format_count(centres.len(), "row")
            ));
        }
        let curves = &mut clustering.details.curves;
        curves.extend(curve.map(|curve| ("centres".into(), curve)));
        Ok(clustering.with_value("dc", self.dc.unwrap_or(graph.dc.into())))
    }

    fn prepare(settings: &[Self], input: &Input) -> Result<(), MethodError> {
        for kernel in [Kernel::Count, Kernel::Gaussian] {
            let mut cutoffs = Vec::new();
            for setting in settings.iter().filter(|setting| setting.kernel == kernel) {
                cutoffs.extend(setting.resolve_cutoff(input)?);
            }
            cutoffs.sort_by(f32::total_cmp);
            cutoffs.dedup();
            for &dc in &cutoffs {
                kernel.build_graph(input, dc, &cutoffs)?;
            }
        }
        Ok(())
    }
}

impl Fdca {
    /// Returns the cutoff if `dc` or `dc_percent` sets it.
    fn resolve_cutoff(&self, input: &Input) -> Result<Option<f32>, MethodError> {
        Ok(match (self.dc, self.dc_percent) {
            (Some(dc), _) => Some((dc as f32).clamp(f32::MIN_POSITIVE, f32::MAX)),
            (None, Some(percent)) => Some(input.quantiles()?.get_quantile(percent).0),
            (None, None) => None,
        })
    }

    fn select_centres(&self, tree: &Tree, graph: &Graph) -> Vec<usize> {
        let total_density: f64 = graph.points.iter().map(|point| point.rho).sum();
        let mean_density = total_density / graph.points.len() as f64;
        let get_min_density = |default| self.min_centre_density.unwrap_or(default) * mean_density;
        match (self.k, self.centres) {
            (Some(k), _) => centres::select_top(graph, k),
            (None, Centres::Prominence) => {
                let min_prominence = self.kernel.get_min_prominence();
                prominence::select_prominent_peaks(
                    tree,
                    graph,
                    get_min_density(0.25),
                    min_prominence,
                )
            }
            (None, Centres::Rank) => centres::select_by_rank(graph, get_min_density(0.5)),
            (None, Centres::Residual) => centres::select_by_residual(graph, get_min_density(0.5)),
        }
    }
}
