//! `outputs/`: the output of each cell, and the data that views need.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::cluster::Clustering;
use crate::cluster::Reduction;
use crate::data::{Classes, GreyImages, Photo};
use crate::files::sanitize_file_name;
use crate::retrieval::Retrieved;

use super::CellId;

/// The number of ranks per query that `outputs/` stores. Scores use the complete ranking.
pub const MAX_STORED_RANKS: usize = 100;

/// The output of a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    /// Labels.
    Clustering(Clustering),
    /// Rankings.
    Retrieval(Retrieved),
}

impl Output {
    /// Validates that the output can be scored and stored for a data set of `row_count` rows.
    pub fn validate(&self, row_count: usize) -> Result<(), String> {
        let (details, per_row) = match self {
            Self::Clustering(clustering) if clustering.labels.len() != row_count => {
                return Err(format!(
                    "the method returned {} labels for {row_count} rows",
                    clustering.labels.len()
                ));
            }
            Self::Clustering(clustering) => (&clustering.details, Some(&clustering.per_row)),
            Self::Retrieval(retrieved) => (&retrieved.details, None),
        };
        let columns = per_row
            .into_iter()
            .flatten()
            .map(|(name, values)| (name, values.iter().sum()));
        let curves = details
            .curves
            .iter()
            .map(|(name, curve)| (name, curve.points.iter().map(|(x, y)| x + y).sum()));
        let values = details.values.iter().map(|(name, value)| (name, *value));
        match columns
            .chain(curves)
            .chain(values)
            .find(|(_, total): &(_, f64)| !total.is_finite())
        {
            Some((name, _)) => Err(format!("the method's `{name}` is not finite")),
            None => Ok(()),
        }
    }

    /// Returns the path of the output of `cell`, relative to the result directory.
    pub fn get_relative_path(cell: &CellId) -> PathBuf {
        let setting = if cell.params.is_empty() {
            "default".into()
        } else {
            sanitize_file_name(&cell.params)
        };
        let file = format!("{setting}.seed{}.json", cell.seed);
        [
            "outputs".into(),
            sanitize_file_name(&cell.dataset),
            sanitize_file_name(&cell.method),
            file,
        ]
        .iter()
        .collect()
    }
}

/// The data that a spec's views require of one data set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ViewRequirements {
    /// Whether 2-D coordinates are required.
    pub map: bool,
    /// Whether a map asks for UMAP coordinates.
    pub umap: bool,
    /// Whether the images are required.
    pub pictures: bool,
    /// The zero-based rows whose values and pairwise distances are required.
    pub excerpt: Vec<usize>,
}

/// The stored data that views need of one data set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetView {
    /// The true classes, if known.
    pub classes: Option<Classes>,
    /// The 2-D coordinates of each row: its values if it has two, or else a projection.
    pub map: Vec<[f64; 2]>,
    /// The names of the map's axes.
    pub axes: [String; 2],
    /// The 2-D UMAP coordinates of each row, if a map needs them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub umap: Vec<[f64; 2]>,
    /// Whether the representation sets `reduce = "umap"`, which maps then use by default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reduced: bool,
    /// The images, if the rows are images.
    pub pictures: Option<StoredImages>,
    /// The values of selected rows.
    pub excerpt: Excerpt,
}

/// The names of the axes of a UMAP map.
pub const UMAP_AXES: [&str; 2] = ["UMAP 1", "UMAP 2"];

impl DatasetView {
    /// Returns the coordinates and axis names of a map with the key `reduce`. Fails if the run did
    /// not store them.
    pub fn select_map(
        &self,
        reduce: Option<Reduction>,
    ) -> anyhow::Result<(&[[f64; 2]], [&str; 2])> {
        if !reduce.map_or(self.is_reduced, |reduce| reduce == Reduction::Umap) {
            return Ok((&self.map, self.axes.each_ref().map(String::as_str)));
        }
        anyhow::ensure!(
            self.umap.len() == self.map.len(),
            "the results have no UMAP coordinates; run the spec again"
        );
        Ok((&self.umap, UMAP_AXES))
    }

    /// Returns the path for the data set titled `dataset`, relative to the result directory.
    pub fn get_relative_path(dataset: &str) -> PathBuf {
        [
            "outputs".into(),
            sanitize_file_name(dataset),
            "data.json".into(),
        ]
        .iter()
        .collect()
    }
}

/// A data set's images.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoredImages {
    /// Pixel values.
    Grey(GreyImages),
    /// Image files.
    Photos(Vec<Photo>),
}

/// Selected rows of a table, and their pairwise distances.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// The zero-based row indices.
    pub rows: Vec<usize>,
    /// The columns' names.
    pub columns: Vec<String>,
    /// Each row's values as text.
    pub values: Vec<Vec<String>>,
    /// The pairwise distances of the rows.
    pub distances: Vec<Vec<f64>>,
}
