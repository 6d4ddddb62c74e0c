//! A selection or permutation of an input's rows, and the mapping of results back to the input.

use std::sync::Arc;

use super::canonical::{sort_distance_matrix, sort_images, sort_table};
use super::{Clustering, Input, Items};

/// Some of an input's rows in some order, as a separate input.
pub(super) struct Subset {
    pub input: Input,
    /// The indices of the rows in the parent input.
    pub rows: Vec<usize>,
    parent_row_count: usize,
}

impl Subset {
    /// Selects the rows that have a value. Returns `None` if all do, or for a distance matrix, in
    /// which a missing cell is an error.
    pub fn select_nonempty_rows(parent: &Input) -> Option<Self> {
        let has_attributes = parent.images().is_none() && !parent.is_distance_matrix();
        let table = has_attributes.then(|| parent.unscaled_table())?;
        let rows = table.find_nonempty_rows();
        (rows.len() < table.rows()).then(|| {
            Self::new(
                Items::Table(Arc::new(table.select_rows(&rows))),
                rows,
                parent,
            )
        })
    }

    /// Selects all rows, with the rows and columns in an order that depends only on their content.
    pub fn sort_by_content(parent: &Input) -> Self {
        if let Some(images) = parent.images() {
            let rows = sort_images(images);
            return Self::new(
                Items::Images(Arc::new(images.select_images(&rows))),
                rows,
                parent,
            );
        }
        let (table, rows) = match parent.is_distance_matrix() {
            // An invalid matrix stays unsorted, so that its error names the original cell.
            true if parent.distance().is_err() => (
                parent.unscaled_table().clone(),
                (0..parent.rows()).collect(),
            ),
            true => sort_distance_matrix(parent.unscaled_table()),
            false => sort_table(parent.unscaled_table()),
        };
        Self::new(Items::Table(Arc::new(table)), rows, parent)
    }

    fn new(items: Items, rows: Vec<usize>, parent: &Input) -> Self {
        Self {
            input: Input::new(items, parent.representation().clone()),
            rows,
            parent_row_count: parent.rows(),
        }
    }

    /// Expands `values` to the parent input, using `fill_value` for rows outside the subset.
    pub fn expand_values<T: Clone>(&self, values: Vec<T>, fill_value: T) -> Vec<T> {
        let mut expanded = vec![fill_value; self.parent_row_count];
        for (&row, value) in self.rows.iter().zip(values) {
            expanded[row] = value;
        }
        expanded
    }

    /// Converts a clustering of the subset into a clustering of the parent input.
    pub fn expand_clustering(&self, mut clustering: Clustering) -> Clustering {
        clustering.labels = self.expand_values(clustering.labels, None);
        for centre in &mut clustering.centres {
            *centre = self.rows[*centre];
        }
        for (name, values) in &mut clustering.per_row {
            let fill_value = if name == "assigned" { -1.0 } else { 0.0 };
            *values = self.expand_values(std::mem::take(values), fill_value);
        }
        clustering
    }
}
