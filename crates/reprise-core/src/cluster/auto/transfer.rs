//! Transfers the labels of a sample to all rows by nearest neighbour.

use crate::distance::{Minkowski, Norm, find_nearest_references};
use crate::matrix::Matrix;
use crate::partition::group_duplicates;

/// Returns, for each of `row_count` rows, the label of the nearest of `points` in the coordinates
/// for which `get_coordinate(row, axis)` is not NaN.
pub fn transfer_labels(
    points: &Matrix,
    labels: &[u32],
    row_count: usize,
    get_coordinate: impl Fn(usize, usize) -> f64 + Sync + Copy,
) -> Vec<u32> {
    let iter_observed_axes =
        |row| (0..points.columns()).filter(move |&axis| !get_coordinate(row, axis).is_nan());
    let patterns = group_duplicates(row_count, |row| {
        iter_observed_axes(row).map(|axis| axis as u64)
    });
    let mut rows: Vec<usize> = (0..row_count).collect();
    rows.sort_by_key(|&row| patterns.groups[row]);
    let mut row_labels = vec![0; row_count];
    for rows in rows.chunk_by(|&a, &b| patterns.groups[a] == patterns.groups[b]) {
        let axes: Vec<usize> = iter_observed_axes(rows[0]).collect();
        let get_value = |index: usize, column: usize| match index.checked_sub(points.rows()) {
            None => points[(index, axes[column])],
            Some(query) => get_coordinate(rows[query], axes[column]),
        };
        let total_count = points.rows() + rows.len();
        let distance = Minkowski::from_fn(total_count, axes.len(), Norm::L2, get_value);
        for (&row, point) in rows
            .iter()
            .zip(find_nearest_references(&distance, points.rows()))
        {
            row_labels[row] = labels[point.unwrap_or(0)];
        }
    }
    row_labels
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    #[test]
    fn labels_match_a_linear_scan_with_missing_coordinates() {
        let mut random = Seed(0).random("points");
        let points = Matrix::from_fn(300, 3, |_, _| random.random());
        let queries = Matrix::from_fn(100, 3, |row, axis| match row % 6 == axis {
            true => f64::NAN,
            false => random.random(),
        });
        let labels: Vec<u32> = (0..300).collect();
        let actual = transfer_labels(&points, &labels, 100, |row, axis| queries[(row, axis)]);
        for (query, label) in queries.iter_rows().zip(actual) {
            let compute_distance = |&point: &usize| -> f64 {
                let squares = points
                    .row(point)
                    .iter()
                    .zip(query)
                    .map(|(a, b)| (a - b).powi(2));
                squares.filter(|square| !square.is_nan()).sum()
            };
            let expected =
                (0..300).min_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)));
            assert_eq!(Some(label as usize), expected);
        }
    }
}
