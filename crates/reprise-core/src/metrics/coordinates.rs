//! The rows as points, for the metrics that need coordinates.

use super::{ClusteringInput, NoisePolicy};
use crate::matrix::Matrix;
use crate::method::MethodError;
use crate::table::{Column, Values};

impl ClusteringInput<'_> {
    /// Returns the points of each cluster under `noise_policy`, in the columns that the method
    /// received. Rows without any value are left out.
    pub(super) fn collect_cluster_points(
        &self,
        noise_policy: NoisePolicy,
    ) -> Result<Vec<Matrix>, MethodError> {
        self.data()?.require_coordinates()?;
        let columns = self.data()?.without_empty_rows().table().columns().iter();
        let columns: Vec<&[f64]> = columns.map(get_numbers).collect::<Result<_, _>>()?;
        let collect_points = |rows: &Vec<usize>| {
            Matrix::from_fn(rows.len(), columns.len(), |index, column| {
                columns[column][rows[index]]
            })
        };
        let clusters = noise_policy.group_rows(&self.collect_usable_labels()?);
        Ok(clusters.iter().map(collect_points).collect())
    }
}

fn get_numbers(column: &Column) -> Result<&[f64], MethodError> {
    let problem = match &column.values {
        Values::Numeric(numbers) if column.values.count_missing() == 0 => return Ok(numbers),
        Values::Numeric(_) => "has missing values",
        Values::Categorical(_) | Values::Ordinal(_) => "is categorical",
    };
    Err(MethodError::Unsuited(format!(
        "the metric needs a number in every cell, and column `{}` {problem}; use `silhouette` or \
         ignore the column",
        column.name
    )))
}
