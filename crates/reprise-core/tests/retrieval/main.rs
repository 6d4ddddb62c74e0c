//! Integration tests of the reductions and retrieval methods.

mod common_checks;
mod graph;
mod pam;
mod peers;

use reprise_core::matrix::Matrix;
use reprise_core::method::Seed;
use reprise_core::retrieval::{Index, Input, METHODS};
use serde_json::Value;

fn fit_index(method: &str, parameters: &Value, features: &Matrix) -> Box<dyn Index> {
    let entry = METHODS
        .iter()
        .find(|entry| entry.signature.info.name == method);
    let input = Input::new(features.clone());
    (entry.unwrap().fit)(parameters.as_object().unwrap(), &input, Seed(0)).unwrap()
}

/// Generates normal points with standard deviation `spread` around `classes` centres. Row i has
/// class i mod `classes`.
fn generate_blobs(rows: usize, columns: usize, classes: usize, spread: f64) -> Matrix {
    use rand::RngExt;
    let mut random = Seed(5).random("blobs");
    let mut normal = move |_, _| random.sample::<f64, _>(rand_distr::StandardNormal);
    let centres = Matrix::from_fn(classes, columns, &mut normal);
    Matrix::from_fn(rows, columns, |row, column| {
        centres[(row % classes, column)] + spread * normal(row, column)
    })
}
