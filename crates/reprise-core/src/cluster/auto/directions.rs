//! `auto` under the cosine distance, which clusters the rows' directions.

use rayon::prelude::*;

use crate::cluster::{DistanceKind, Input};
use crate::method::MethodError;
use crate::table::{Table, Values};

/// Returns the unit vectors of the rows of `input`, whose distance is the cosine distance.
pub fn convert_to_directions(input: &Input) -> Result<Input, MethodError> {
    let distance = input.distance()?;
    let unit_vectors = (distance.geometry()).expect("the cosine distance has coordinates");
    // Rounding makes parallel rows equal.
    let get_value = |row, column| f64::from(unit_vectors.value(row, column) as f32);
    let build_column = |column| {
        Values::Numeric(
            (0..input.rows())
                .map(|row| get_value(row, column))
                .collect(),
        )
    };
    let columns = (0..unit_vectors.columns()).into_par_iter();
    let table = Table::from_unnamed_columns(columns.map(build_column).collect::<Vec<_>>());
    Ok(Input::from_table(table, DistanceKind::Euclidean))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::cluster::Clusterer;
    use crate::cluster::auto::Auto;
    use crate::matrix::Matrix;
    use crate::method::Seed;
    use crate::partition::renumber_labels;

    #[test]
    fn rows_are_grouped_by_direction_whatever_their_length() {
        let mut random = Seed(0).random("points");
        for (dims, k) in [(3, Some(3)), (60, Some(3)), (60, None)] {
            let points = Matrix::from_fn(45, dims, |row, dim| {
                let direction = f64::from(dim % 3 == row % 3) + random.random_range(-0.1..0.1);
                direction * 10.0_f64.powi(row as i32 % 7)
            });
            let input = Input::from_table(Table::from_matrix(&points), DistanceKind::Cosine);
            let clustering = Auto { k, without: None }.fit(&input, Seed(0)).unwrap();
            let labels = Vec::from_iter(clustering.labels.into_iter().flatten());
            assert_eq!(
                renumber_labels(&labels),
                [0, 1, 2].repeat(15),
                "{dims} {k:?}"
            );
        }
    }
}
