//! Labels the low-density rows of adjacent clusters as noise.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use crate::distance::tree::Tree;
use crate::partition::INVALID_INDEX;

/// Which rows are noise. A cluster's border is its rows that are closer than dc to another cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Noise {
    /// Every row that has a value stays in its cluster.
    #[default]
    None,
    /// Rows less dense than the densest row of their cluster's border.
    Border,
    /// Rows less dense than the mean of their cluster's border: the strict filter by density.
    BorderMean,
}

/// The densities on one cluster's border.
#[derive(Clone, Copy, Default)]
struct Border {
    max_density: f64,
    density_sum: f64,
    row_count: f64,
}

impl Noise {
    /// Unlabels the slots that are noise.
    pub(super) fn remove_noise(
        self,
        tree: &Tree,
        graph: &Graph,
        cluster_count: usize,
        labels: &mut [u32],
    ) {
        if self == Self::None {
            return;
        }
        let adjacent_labels = tree.find_label_within(labels, graph.dc, |_| true);
        let mut borders = vec![Border::default(); cluster_count];
        for point in &graph.points {
            if adjacent_labels[point.slot as usize] != INVALID_INDEX {
                let border = &mut borders[labels[point.slot as usize] as usize];
                border.max_density = border.max_density.max(point.rho);
                border.density_sum += point.rho * f64::from(point.weight);
                border.row_count += f64::from(point.weight);
            }
        }
        for point in &graph.points {
            let label = &mut labels[point.slot as usize];
            let border = borders[*label as usize];
            let min_density = match self {
                Self::BorderMean => border
                    .max_density
                    .min(border.density_sum / border.row_count.max(1.0)),
                _ => border.max_density,
            };
            if point.rho < min_density {
                *label = INVALID_INDEX;
            }
        }
    }
}
