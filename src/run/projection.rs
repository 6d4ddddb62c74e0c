//! Projects each row to 2-D coordinates for scatter plots.

use crate::cluster::{Input, encode};
use crate::data::{Column, Table, Values};
use crate::method::MethodError;
use crate::reduce;

/// Returns the coordinates of each row and the two axis names: the table's columns if it has two
/// numeric ones without missing values, or else its first two principal components.
pub fn project_to_2d(table: &Table) -> Result<(Vec<[f64; 2]>, [String; 2]), MethodError> {
    if let [
        Column {
            name: x_name,
            values: Values::Numeric(x),
        },
        Column {
            name: y_name,
            values: Values::Numeric(y),
        },
    ] = table.columns()
        && !x.iter().chain(y).any(|number| number.is_nan())
    {
        return Ok((
            x.iter().zip(y).map(|(&x, &y)| [x, y]).collect(),
            [x_name.clone(), y_name.clone()],
        ));
    }
    let encoded = encode::encode_one_hot(table)?;
    let dimensions = encoded.columns().min(encoded.rows() - 1).min(2);
    let mut points = vec![[0.0; 2]; table.rows()];
    if dimensions > 0 {
        for (point, scores) in points
            .iter_mut()
            .zip(reduce::pca(&encoded, dimensions)?.iter_rows())
        {
            // A component without variance holds only rounding error, which a plot would magnify.
            point
                .iter_mut()
                .zip(scores)
                .for_each(|(coordinate, score)| *coordinate = (score * 1e12).round() / 1e12);
        }
    }
    Ok((
        points,
        [1, 2].map(|axis| format!("principal component {axis}")),
    ))
}

/// Returns the UMAP coordinates of each row of `input`. A row without any value is at the origin.
pub fn project_by_umap(input: &Input) -> Result<Vec<[f64; 2]>, MethodError> {
    let coordinates = input.compute_umap(2)?;
    let points = coordinates.values().as_chunks().0.iter();
    let replace_missing = |point: &[f64; 2]| if point[0].is_nan() { [0.0; 2] } else { *point };
    Ok(points.map(replace_missing).collect())
}
