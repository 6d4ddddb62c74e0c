//! `auto` on tables whose clusters are known, on tables with none, and on edge cases.

mod edge_cases;
mod recovery;

use rand::RngExt;
use rand_distr::StandardNormal;
use reprise::cluster::auto::Auto;
use reprise::cluster::{Clusterer, Clustering, DistanceKind, Input};
use reprise::data::{Generator, Levels, Observations, Table, Values};
use reprise::matrix::Matrix;
use reprise::method::Seed;
use reprise::metrics::Contingency;

fn fit_auto(table: &Table, k: Option<usize>) -> Clustering {
    let input = Input::from_table(table.clone(), DistanceKind::Mixed);
    Auto { k, without: None }.fit(&input, Seed(0)).unwrap()
}

fn compute_ari(clustering: &Clustering, classes: &[u32]) -> f64 {
    Contingency::new(&clustering.labels, classes).ari().unwrap()
}

/// Asserts that `auto` reaches `min_ari` both with and without the number of classes.
#[track_caller]
fn assert_finds(table: &Table, classes: &[u32], min_ari: f64) {
    let k = *classes.iter().max().unwrap() as usize + 1;
    for k in [None, Some(k)] {
        let actual = compute_ari(&fit_auto(table, k), classes);
        assert!(actual >= min_ari, "ARI {actual} with k = {k:?}");
    }
}

fn reports_no_structure(clustering: &Clustering) -> bool {
    let mut notes = clustering.details.notes.iter();
    clustering.count_clusters() == 1 && notes.any(|note| note.contains("no cluster structure"))
}

/// A table and its classes, from the keys of a spec's `generate`.
fn generate_table(settings: &str) -> (Table, Vec<u32>) {
    let generator: Generator = toml::from_str(&settings.replace(", ", "\n")).unwrap();
    let dataset = generator.generate().unwrap();
    let Observations::Table(table) = dataset.observations else {
        panic!("not a table");
    };
    (table, dataset.classes.unwrap().codes)
}

fn build_table<const N: usize>(rows: &[[f64; N]]) -> Table {
    Table::from_matrix(&Matrix::from_rows(rows))
}

fn draw_normal(rows: usize, seed: u64) -> Vec<f64> {
    let random = Seed(seed).random("normal");
    random.sample_iter(StandardNormal).take(rows).collect()
}

fn build_categorical(codes: impl IntoIterator<Item = u32>) -> Values {
    Values::Categorical(Levels::from_codes(&Vec::from_iter(codes)))
}

fn draw_categorical(rows: usize, levels: u32, seed: u64) -> Values {
    let mut random = Seed(seed).random("categories");
    build_categorical((0..rows).map(|_| random.random_range(0..levels)))
}

fn append_columns(table: &Table, extra: impl IntoIterator<Item = Values>) -> Table {
    let base = table.columns().iter().map(|column| column.values.clone());
    Table::from_unnamed_columns(base.chain(extra))
}
