//! The representation key `reduce`, which replaces the rows by a layout of their neighbour graph.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DistanceKind, Input};
use crate::cluster::Scaling;
use crate::cluster::subset::Subset;
use crate::distance::{
    CANDIDATE_COUNT, Distance, Norm, find_approximate_neighbours, find_neighbours,
};
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed, validate_fields};
use crate::reduce::Umap;
use crate::table::Table;

/// A dimensionality reduction of the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reduction {
    /// No reduction.
    #[default]
    None,
    /// UMAP, from the nearest neighbours under `distance`.
    Umap,
}

impl Input {
    /// Returns the input that methods get instead of this one, if the representation sets `reduce`:
    /// the reduced coordinates under the Euclidean distance. The result is a cached stage.
    pub fn reduce(&self) -> Result<Option<Arc<Self>>, MethodError> {
        let build_input = || {
            let coordinates = self.compute_umap(self.representation.umap_dims)?;
            Ok(Self::from_table(
                Table::from_matrix(&coordinates),
                DistanceKind::Euclidean,
            ))
        };
        let is_reduced = self.representation.reduce == Reduction::Umap;
        is_reduced
            .then(|| self.stages.get("umap", build_input))
            .transpose()
    }

    /// Computes `dims` UMAP coordinates for each row, or NaN for a row without any value. They do
    /// not depend on the order of the rows or columns, except among equal rows.
    pub fn compute_umap(&self, dims: usize) -> Result<Matrix, MethodError> {
        validate_fields(&self.representation)?;
        let Subset { input, rows, .. } = Subset::sort_by_content(self.without_empty_rows());
        let (distance, neighbours) = (input.distance()?, self.representation.umap_neighbours);
        let find = |k| match input.to_normed_points(&*distance) {
            Some((points, norm)) => find_approximate_neighbours(&points, norm, k),
            None => find_neighbours(&*distance, k),
        };
        let seed = Seed(self.representation.umap_seed);
        let layout = Umap { dims, neighbours }.embed_graph(rows.len(), find, seed)?;
        let mut coordinates = Matrix::from_fn(self.rows(), dims, |_, _| f64::NAN);
        for (&row, point) in rows.iter().zip(layout.iter_rows()) {
            coordinates
                .row_mut(self.to_original_row(row))
                .copy_from_slice(point);
        }
        Ok(coordinates)
    }

    /// Returns points whose distances under the norm have the same order as this input's `distance`,
    /// if there are such points and enough rows for an approximate search.
    fn to_normed_points(&self, distance: &dyn Distance) -> Option<(Matrix, Norm)> {
        let geometry = distance
            .geometry()
            .filter(|_| self.rows() > CANDIDATE_COUNT)?;
        let norm = match self.representation.distance {
            DistanceKind::Euclidean | DistanceKind::Cosine => Norm::L2,
            DistanceKind::Manhattan => Norm::L1,
            DistanceKind::Mixed => {
                let table = Scaling::MinMax.scale_table(self.unscaled_table());
                let columns = table.to_feature_columns().ok()?;
                let get_value = |row: usize, column: usize| columns[column][row];
                return Some((
                    Matrix::from_fn(self.rows(), columns.len(), get_value),
                    Norm::L1,
                ));
            }
            DistanceKind::CwSsim | DistanceKind::Precomputed => return None,
        };
        let get_value = |row, column| geometry.value(row, column);
        Some((
            Matrix::from_fn(self.rows(), geometry.columns(), get_value),
            norm,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::k_means::KMeans;
    use crate::cluster::{Clusterer, Items, Representation};

    fn build_input(points: &Matrix) -> Input {
        let representation = Representation {
            reduce: Reduction::Umap,
            umap_dims: 2,
            ..Representation::default()
        };
        Input::new(
            Items::Table(Arc::new(Table::from_matrix(points))),
            representation,
        )
    }

    /// Generates an empty row, and then rows that alternate between two concentric rings.
    fn generate_rings() -> Matrix {
        Matrix::from_fn(161, 2, |row, axis| match row {
            0 => f64::NAN,
            _ => (1 + 3 * (row % 2)) as f64 * [f64::cos, f64::sin][axis](row as f64),
        })
    }

    #[test]
    fn k_means_separates_concentric_rings_after_umap() {
        let method: KMeans = serde_json::from_str(r#"{"k": 2}"#).unwrap();
        let labels = method
            .fit(&build_input(&generate_rings()), Seed(0))
            .unwrap()
            .labels;
        assert_eq!(labels[0], None);
        assert_ne!(labels[1], labels[2]);
        assert!((3..161).all(|row| labels[row] == labels[row - 2]));
    }

    #[test]
    fn the_points_of_an_approximate_search_preserve_the_order_of_each_distance() {
        use DistanceKind::{Cosine, Euclidean, Manhattan, Mixed};
        let points = Matrix::from_fn(CANDIDATE_COUNT + 1, 3, |row, axis| {
            (axis + 1) as f64 * libm::sin((row * (row + axis)) as f64) + 0.3
        });
        for kind in [Mixed, Euclidean, Manhattan, Cosine] {
            let input = Input::from_table(Table::from_matrix(&points), kind);
            let distance = input.distance().unwrap();
            let (normed_points, norm) = input.to_normed_points(&*distance).unwrap();
            let lengths = norm.compute_distances(&normed_points, normed_points.row(0));
            let mut rows = Vec::from_iter(0..50);
            rows.sort_by_key(|&row| lengths[row].to_bits());
            assert!(
                rows.is_sorted_by_key(|&row| distance.between(0, row)),
                "{kind:?}"
            );
        }
    }

    #[test]
    fn coordinates_do_not_depend_on_the_row_order() {
        let points = generate_rings().select_rows(&Vec::from_iter(1..60));
        let reversed_rows = Vec::from_iter((0..59).rev());
        let expected = build_input(&points).compute_umap(2).unwrap();
        let actual = build_input(&points.select_rows(&reversed_rows))
            .compute_umap(2)
            .unwrap();
        assert_eq!(actual.select_rows(&reversed_rows), expected);
    }
}
