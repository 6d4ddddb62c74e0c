//! What a method reports about itself so that new rows can be labelled.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cluster::encode::Encoded;
use crate::cluster::prototypes::{CategoricalModel, Prototypes};

/// How a [`Predictor`](super::Predictor) labels a new row.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Rule {
    /// The label of the nearest training row. If some training rows are noise, this is
    /// [`Self::NearestRowOrNoise`].
    #[default]
    NearestRow,
    /// The label of the nearest training row, or noise if that row is farther away than any row of
    /// its cluster is from its fifth neighbour.
    NearestRowOrNoise,
    /// The label of the nearest core row, or noise if there is none within `eps`.
    NearestCoreRow {
        /// The radius of a neighbourhood.
        eps: f32,
        /// The number of rows in the neighbourhood of a core row, itself included.
        min_points: u32,
    },
    /// The label of the nearest training row under a Euclidean distance on the named columns.
    NearestWeightedRow(BTreeMap<String, ColumnWeight>),
    /// The label of the first component with the least cost.
    BestComponent(Vec<Component>),
}

/// A column's part in the distance of [`Rule::NearestWeightedRow`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnWeight {
    /// The factor on its squared differences.
    pub weight: f64,
    /// The difference of values, or of ordinal ranks, that counts as 1. With `None`, the column's
    /// range or a mismatch of categories does.
    pub unit: Option<f64>,
}

/// A prototype or a mixture component in the attributes of an `Encoded` table. The cost of a row x
/// is |`whitener` · (x − `mean`)|² + the costs of its levels + `offset`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub(crate) mean: Vec<f64>,
    /// The rows of a lower-triangular matrix, or nothing for the identity.
    pub(crate) whitener: Vec<Vec<f64>>,
    pub(crate) level_costs: Vec<f64>,
    pub(crate) offset: f64,
}

impl Rule {
    /// Creates the rule of the nearest of `prototypes`.
    pub(in crate::cluster) fn from_prototypes(
        data: &Encoded,
        categories: CategoricalModel,
        prototypes: &Prototypes,
    ) -> Self {
        let level_costs = categories.compute_level_costs(data, prototypes);
        let build_component = |cluster| Component {
            mean: prototypes.means.row(cluster).to_vec(),
            whitener: Vec::new(),
            level_costs: level_costs.row(cluster).to_vec(),
            offset: 0.0,
        };
        Self::BestComponent((0..prototypes.count()).map(build_component).collect())
    }
}
