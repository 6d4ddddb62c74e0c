use super::*;
use crate::metrics::METRICS;
use crate::results::{Score, Status};
use crate::spec::views::Gate;

fn create_score(dataset: &str, seed: u32, value: f64) -> Score {
    Score {
        dataset: dataset.into(),
        method: "=m".into(),
        params: "".into(),
        seed,
        label_use: "none".into(),
        group: "".into(),
        metric: "precision@10".into(),
        value: Some(value),
        status: Status::Ok,
        reason: "".into(),
    }
}

fn create_unscored(dataset: &str, seed: u32, status: Status) -> Score {
    Score {
        value: None,
        status,
        reason: "why".into(),
        ..create_score(dataset, seed, 0.0)
    }
}

fn passes_gate(baseline: &[Score], current: &[Score], gate: &str) -> bool {
    let mut gate: Gate = toml::from_str(gate).unwrap();
    let directions = METRICS
        .iter()
        .map(|entry| (entry.info.name.into(), entry.info.direction));
    gate.metric_directions = directions.collect();
    compare(baseline, current, &gate, &|_| true).passed()
}

#[test]
fn a_change_in_either_direction_fails_by_default() {
    let baseline = [create_score("a", 0, 0.5)];
    assert!(passes_gate(&baseline, &[create_score("a", 0, 0.501)], ""));
    assert!(!passes_gate(&baseline, &[create_score("a", 0, 0.55)], ""));
    assert!(!passes_gate(&baseline, &[create_score("a", 0, 0.45)], ""));
}

#[test]
fn a_metric_or_its_family_has_its_own_rule() {
    let baseline = [create_score("a", 0, 0.5)];
    let rule = "metric.'precision@N' = { direction = 'higher', tolerance = 0.02 }";
    assert!(passes_gate(&baseline, &[create_score("a", 0, 0.9)], rule));
    assert!(passes_gate(&baseline, &[create_score("a", 0, 0.48)], rule));
    assert!(!passes_gate(&baseline, &[create_score("a", 0, 0.47)], rule));
}

#[test]
fn a_missing_failed_or_new_score_fails() {
    let good = create_score("a", 0, 0.5);
    let baseline = std::slice::from_ref(&good);
    let relabelled = Score {
        label_use: "k".into(),
        ..good.clone()
    };
    for current in [
        vec![],
        vec![relabelled],
        vec![create_score("a", 0, f64::NAN)],
        vec![create_unscored("a", 0, Status::Skipped)],
        vec![good.clone(), create_unscored("a", 1, Status::Failed)],
        vec![good.clone(), create_unscored("a", 1, Status::Timeout)],
        vec![good.clone(), create_score("b", 0, 0.5)],
    ] {
        assert!(
            !passes_gate(baseline, &current, "tolerance = 9.0"),
            "{current:?}"
        );
    }
    assert!(!passes_gate(
        &[create_score("a", 0, f64::NAN)],
        baseline,
        ""
    ));
    assert!(!passes_gate(&[], &[], ""));
    let skipped = [create_unscored("a", 0, Status::Skipped)];
    assert!(passes_gate(&skipped, &skipped, ""));
}

#[test]
fn a_partial_update_keeps_other_rows_and_those_that_failed() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("x.baseline.csv");
    let gate = Gate::default();
    let first = ["a", "b", "c", "d"].map(|dataset| create_score(dataset, 0, 0.25));
    update_baseline(&path, &first, &gate, &|_| true).unwrap();
    assert_eq!(read_baseline(&path).unwrap(), first);

    let second = [
        create_score("b", 1, 2.0 / 3.0),
        create_score("b", 0, 0.0),
        create_unscored("c", 0, Status::Failed),
    ];
    update_baseline(&path, &second, &gate, &|row| row.dataset != "a").unwrap();
    let expected = [("a", 0.25), ("b", 0.333333), ("c", 0.25)];
    let expected = expected.map(|(dataset, value)| create_score(dataset, 0, value));
    assert_eq!(read_baseline(&path).unwrap(), expected);
}

#[test]
fn the_comparison_lists_the_changed_scores() {
    let (old, new) = (
        [create_score("<b>", 0, 0.5)],
        [create_score("<b>", 0, 0.45)],
    );
    let comparison = compare(&old, &new, &Gate::default(), &|_| true);
    assert!(comparison.to_text().contains("-0.050000"));
    let markdown = comparison.to_markdown();
    assert!(markdown.starts_with("**Gate failed on 1 of 1 score.**"));
    assert!(!markdown.contains("<b>"), "{markdown}");
}

#[test]
fn no_direction_for_the_whole_gate_lets_a_score_get_worse() {
    let allows_change = |metric: &str, new_value: f64, gate: &str| {
        let create_scores = |value| {
            [Score {
                metric: metric.into(),
                ..create_score("a", 0, value)
            }]
        };
        passes_gate(&create_scores(0.5), &create_scores(new_value), gate)
    };
    for direction in ["better", "higher", "lower"] {
        let gate = &format!("direction = '{direction}'");
        assert!(
            allows_change("ari", 0.6, gate) && !allows_change("ari", 0.4, gate),
            "{gate}"
        );
        assert!(
            allows_change("noise", 0.4, gate) && !allows_change("noise", 0.6, gate),
            "{gate}"
        );
    }
    assert!(!allows_change("clusters", 2.0, "direction = 'better'"));
    assert!(allows_change(
        "noise",
        0.6,
        "metric.noise.direction = 'higher'"
    ));
}
