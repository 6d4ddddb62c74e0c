//! Seeded properties of `auto`: what must not change its partition, and what it must find.

mod invariance;
mod recovery;
mod shapes;

use rand::RngExt;
use rand_distr::StandardNormal;
use reprise_core::cluster::auto::Auto;
use reprise_core::cluster::{Clusterer, Clustering, DistanceKind, Input};
use reprise_core::matrix::Matrix;
use reprise_core::method::{Random, Seed};
use reprise_core::metrics::Contingency;
use reprise_core::table::{Levels, Table, Values};

fn fit_auto(table: &Table, k: Option<usize>, seed: u64) -> Clustering {
    let input = Input::from_table(table.clone(), DistanceKind::Mixed);
    Auto { k, without: None }.fit(&input, Seed(seed)).unwrap()
}

/// Returns the clusters of `table`, numbered in order of their first rows.
fn find_labels(table: &Table) -> Vec<u32> {
    let labels = fit_auto(table, None, 0).labels.into_iter().flatten();
    let renumbered = Clustering::from_renumbered_labels(&Vec::from_iter(labels));
    renumbered.labels.into_iter().flatten().collect()
}

fn compute_ari(labels: &[u32], classes: &[u32]) -> f64 {
    let labels: Vec<Option<u32>> = labels.iter().copied().map(Some).collect();
    Contingency::new(&labels, classes).ari().unwrap()
}

fn create_random(seed: u64) -> Random {
    Seed(seed).random("auto properties")
}

fn draw_normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// Draws `k` unit Gaussians whose centres are at least `separation` apart, rounded to 0.01.
fn draw_blobs(
    row_count: usize,
    column_count: usize,
    k: usize,
    separation: f64,
    random: &mut Random,
) -> (Table, Vec<u32>) {
    let extent = 1.5 * separation * (k as f64).powf(1.0 / column_count as f64);
    let mut centres: Vec<Vec<f64>> = Vec::new();
    while centres.len() < k {
        let centre: Vec<f64> = (0..column_count)
            .map(|_| random.random_range(0.0..extent))
            .collect();
        let is_distant = |other: &Vec<f64>| {
            let squares = centre.iter().zip(other).map(|(a, b)| (a - b).powi(2));
            squares.sum::<f64>() >= separation * separation
        };
        if centres.iter().all(is_distant) {
            centres.push(centre);
        }
    }
    let points = Matrix::from_fn(row_count, column_count, |row, axis| {
        (100.0 * (centres[row % k][axis] + draw_normal(random))).round() / 100.0
    });
    (
        Table::from_matrix(&points),
        (0..row_count).map(|row| (row % k) as u32).collect(),
    )
}

fn draw_codes(row_count: usize, level_count: u32, random: &mut Random) -> Vec<u32> {
    (0..row_count)
        .map(|_| random.random_range(0..level_count))
        .collect()
}

fn build_categorical(codes: &[u32]) -> Values {
    Values::Categorical(Levels::from_codes(codes))
}

fn append_columns(table: &Table, extra: impl IntoIterator<Item = Values>) -> Table {
    let base = table.columns().iter().map(|column| column.values.clone());
    Table::from_unnamed_columns(base.chain(extra))
}

/// Asserts that the ARI is at least 0.9 on all but a tenth of `draw_count` tables from `draw_table`.
#[track_caller]
fn assert_recovers(draw_count: u64, draw_table: impl Fn(&mut Random) -> (Table, Vec<u32>)) {
    let score_draw = |seed| {
        let (table, classes) = draw_table(&mut create_random(seed));
        compute_ari(&find_labels(&table), &classes)
    };
    let scores: Vec<f64> = (0..draw_count).map(score_draw).collect();
    let failure_count = scores.iter().filter(|&&ari| ari < 0.9).count();
    assert!(
        10 * failure_count <= scores.len(),
        "ARI by seed: {scores:.2?}"
    );
}
