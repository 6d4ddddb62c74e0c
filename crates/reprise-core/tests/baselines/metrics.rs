//! Scores against scikit-learn, and significance tests against SciPy and R.

use reprise_core::matrix::Matrix;
use reprise_core::metrics::Contingency;
use reprise_core::metrics::significance::{
    critical_difference, friedman, holm, mean_ranks, wilcoxon,
};
use reprise_core::table::Levels;
use serde_json::Value;

use crate::{assert_close, read};

fn load_fixture() -> Value {
    serde_json::from_str(include_str!("../fixtures/metrics.json")).unwrap()
}

fn compute_scores(labels: &[Option<u32>], classes: &[u32]) -> [Option<f64>; 6] {
    let table = Contingency::new(labels, classes);
    [
        table.accuracy(),
        table.macro_purity(),
        table.ari(),
        table.nmi(),
        table.r_true(),
        table.r_false(),
    ]
}

fn assert_scores(labels: &[Option<u32>], classes: &[u32], expected: &Value) {
    let names = [
        "accuracy",
        "macro_purity",
        "ari",
        "nmi",
        "r_true",
        "r_false",
    ];
    for (actual, name) in compute_scores(labels, classes).into_iter().zip(names) {
        assert_close(actual.unwrap(), read(&expected[name]), 1e-10);
    }
}

#[test]
fn scores_match_scikit_learn() {
    for case in load_fixture()["agreement"].as_array().unwrap() {
        let labels = read::<Vec<i64>>(&case["labels"]).into_iter();
        let labels: Vec<_> = labels.map(|label| label.try_into().ok()).collect();
        assert_scores(&labels, &read::<Vec<u32>>(&case["classes"]), case);
    }
}

#[test]
fn scores_match_scikit_learn_and_r_on_a_million_rows_and_on_thousands_of_clusters() {
    for case in load_fixture()["large"].as_array().unwrap() {
        let [rows, clusters, class_count] = read::<[u64; 3]>(&case["shape"]);
        let generate_row = |row: u64| {
            let scrambled = row * row % 1_000_003;
            let (class, step) = (scrambled % class_count, scrambled / class_count % 7);
            let label = (class + if row % 5 < 2 { 0 } else { step }) % clusters;
            (Some(label as u32), class as u32)
        };
        let (labels, classes): (Vec<_>, Vec<_>) = (0..rows).map(generate_row).unzip();
        assert_scores(&labels, &classes, case);
        assert_close(read(&case["ari"]), read(&case["ari_in_r"]), 1e-10);
    }
}

#[test]
fn purity_is_the_fraction_of_rows_in_a_majority_class() {
    // Manning, Raghavan and Schütze, Introduction to Information Retrieval, figure 16.4.
    let labels = [[Some(0); 6].as_slice(), &[Some(1); 6], &[Some(2); 5]].concat();
    let classes = [0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 2, 0, 0, 2, 2, 2];
    let compute_purity = |labels: &[_]| Contingency::new(labels, &classes).purity().unwrap();
    assert_eq!(compute_purity(&labels), 12.0 / 17.0);
    for row in 0..labels.len() {
        let mut with_noise = labels.clone();
        with_noise[row] = None;
        assert!(compute_purity(&with_noise) <= compute_purity(&labels));
    }
    assert_eq!(compute_purity(&[None; 17]), 0.0);
}

#[test]
fn rows_without_a_class_are_excluded() {
    assert_eq!(
        compute_scores(
            &[Some(9), Some(4), Some(u32::MAX), Some(9), None],
            &[7, Levels::MISSING, 7, 0, Levels::MISSING]
        ),
        compute_scores(&[Some(0), Some(1), Some(0)], &[1, 1, 0])
    );
    assert_eq!(compute_scores(&[Some(0)], &[Levels::MISSING]), [None; 6]);
}

#[test]
fn trivial_partitions_score_as_in_scikit_learn_or_not_at_all() {
    let (one, zero) = (Some(1.0), Some(0.0));
    assert_eq!(
        compute_scores(&[Some(0); 3], &[0; 3]),
        [one, one, one, one, one, None]
    );
    assert_eq!(
        compute_scores(&[Some(2), Some(1), Some(0)], &[0, 1, 2]),
        [one, one, one, one, None, zero]
    );
    assert_eq!(
        compute_scores(&[None; 3], &[0; 3]),
        [zero, None, zero, zero, zero, None]
    );
}

#[test]
fn wilcoxon_matches_scipy() {
    for case in load_fixture()["wilcoxon"].as_array().unwrap() {
        let test = wilcoxon(
            &read::<Vec<_>>(&case["first"]),
            &read::<Vec<_>>(&case["second"]),
        );
        assert_eq!(test.statistic, read::<f64>(&case["statistic"]));
        assert_close(test.p_value, read(&case["p_value"]), 1e-8);
    }
}

#[test]
fn ranks_and_friedman_match_scipy() {
    let fixture = load_fixture();
    let scores = Matrix::from_rows(&read::<Vec<Vec<f64>>>(&fixture["scores"]));
    assert_eq!(
        mean_ranks(&scores),
        read::<Vec<f64>>(&fixture["mean_ranks"])
    );
    let test = friedman(&scores).unwrap();
    assert_close(test.statistic, read(&fixture["friedman"][0]), 1e-12);
    assert_close(test.p_value, read(&fixture["friedman"][1]), 1e-9);
}

#[test]
fn equal_methods_do_not_differ() {
    assert_eq!(wilcoxon(&[0.1 + 0.2, 1.0], &[0.3, 1.0]).p_value, 1.0);
    assert_eq!(friedman(&Matrix::zeros(4, 3)).unwrap().p_value, 1.0);
    assert_eq!(friedman(&Matrix::zeros(1, 3)), None);
}

#[test]
fn holm_matches_r() {
    // p.adjust(c(0.04, 0.01, 0.6, 0.03, 0.01, 0.7), "holm")
    let adjusted = holm(&[0.04, 0.01, 0.6, 0.03, 0.01, 0.7]);
    for (actual, expected) in adjusted.into_iter().zip([0.12, 0.06, 1.0, 0.12, 0.06, 1.0]) {
        assert_close(actual, expected, 1e-12);
    }
}

#[test]
fn the_critical_difference_follows_scipys_studentized_range() {
    for (methods, alpha, range) in
        read::<Vec<(usize, f64, f64)>>(&load_fixture()["studentized_range"])
    {
        let expected = range / 2.0_f64.sqrt() * ((methods * (methods + 1)) as f64 / 54.0).sqrt();
        assert_close(critical_difference(methods, 9, alpha), expected, 1e-7);
    }
}
