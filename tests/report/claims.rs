//! Each kind of claim: reproduced, not reproduced and not testable.

use reprise::report::claims::Verdict::{self, NotReproduced, NotTestable, Reproduced};

use crate::support::{
    ResultFixture, assert_contains, create_comparison_fixture, create_sweep_fixture,
};

/// Each case is a claim's keys, joined by `;`, with its verdict and measurement.
#[track_caller]
pub fn assert_verdicts(results: &ResultFixture, common: &str, cases: &[(&str, Verdict, &str)]) {
    for &(keys, verdict, measured) in cases {
        let judged = results.render_claim(&format!("{common};{keys}").replace(';', "\n"));
        assert_eq!(
            (judged.verdict, &*judged.measured),
            (verdict, measured),
            "{keys}: {}",
            judged.note
        );
    }
}

#[test]
fn a_value_must_hold_in_every_case() {
    assert_verdicts(
        &create_comparison_fixture(),
        "metric = 'ari'; where.method = 'A'",
        &[
            (
                "where.dataset = 'iris'; published = 0.88; tolerance = 0.02",
                Reproduced,
                "0.9",
            ),
            (
                "where.dataset = 'iris'; published = 0.88; tolerance = 0.01",
                NotReproduced,
                "0.9",
            ),
            ("kind = 'at-least'; target = 0.4", Reproduced, "0.4"),
            ("kind = 'at-least'; target = 0.5", NotReproduced, "0.4"),
            (
                "kind = 'at-least'; target = 0.6; mean_over = 'dataset'",
                Reproduced,
                "0.6",
            ),
            ("kind = 'at-most'; published = 0.8", NotReproduced, "0.9"),
            ("", NotTestable, "0.4 to 0.9"),
            (
                "kind = 'at-least'; target = 0; untestable = 'lost'",
                NotTestable,
                "0.4",
            ),
        ],
    );
}

#[test]
fn the_note_gives_the_worst_case_the_label_use_and_the_assumptions() {
    let keys =
        "kind = 'at-least'\nmetric = 'ari'\nwhere.method = 'B'\ntarget = 0.5\nassumes = 'much'";
    let judged = create_comparison_fixture().render_claim(keys);
    assert_eq!(judged.published, None);
    assert_eq!(
        judged.note,
        "Holds in 2 of 3 cases; the worst is heart. The spec's own target, not a published \
         value: at least 0.5. Metric: ari. Label use: k. Assumes: much."
    );
}

#[test]
fn a_missing_result_is_not_testable() {
    let cases = [
        ("where.method = 'R'", NotTestable, ""),
        ("where.method = 'R'; mean_over = 'dataset'", NotTestable, ""),
        ("where.group = 'afrika'", NotTestable, ""),
    ];
    let common = "kind = 'at-least'; metric = 'ari'; target = 0";
    assert_verdicts(&create_comparison_fixture(), common, &cases);
    assert_verdicts(
        &create_sweep_fixture(),
        common,
        &[("where.dc = [2, 3]", NotTestable, "")],
    );

    let mut partial = create_sweep_fixture();
    partial.manifest.left_out = vec![["heart".into(), "A".into()]];
    let cases = [
        ("where.method = 'A'", NotTestable, ""),
        ("where.method = 'B'", Reproduced, "0.2"),
    ];
    assert_verdicts(&partial, common, &cases);
    assert_verdicts(
        &partial,
        "fact = 'datasets'",
        &[("published = 2", NotTestable, "")],
    );
}

#[test]
fn a_result_must_beat_every_rival() {
    assert_verdicts(
        &create_comparison_fixture(),
        "kind = 'higher'; metric = 'ari'; where.method = 'A'",
        &[
            ("", NotReproduced, "0.4 (A) against 0.8 (B)"),
            (
                "mean_over = 'dataset'",
                Reproduced,
                "0.6 (A) against 0.5333 (B)",
            ),
            (
                "mean_over = 'dataset'; margin = 0.1",
                NotReproduced,
                "0.6 (A) against 0.5333 (B)",
            ),
            (
                "where.dataset = 'heart'",
                NotReproduced,
                "0.5 (A) against 0.5 (R†)",
            ),
            (
                "where.dataset = 'heart'; tolerance = 0.01",
                Reproduced,
                "0.5 (A) against 0.5 (R†)",
            ),
            (
                "where.dataset = 'heart'; than.method = 'B'",
                Reproduced,
                "0.5 (A) against 0.2 (B)",
            ),
            ("where.dataset = 'zoo'; than.method = 'R'", NotTestable, ""),
        ],
    );
    let keys = "kind = 'higher'\nmetric = 'ari'\nwhere.method = 'A'\nmean_over = 'dataset'";
    let note = create_comparison_fixture().render_claim(keys).note;
    assert_contains(&note, "Left out where they have no score: R†.");
    assert_contains(&note, "Label use: none; of its rivals: k.");
}

#[test]
fn a_rival_that_failed_is_not_beaten() {
    let results = ResultFixture::new(
        "
        iris | A | | none | ari | 0.9
        iris | B | | none | ari | 0.1
        iris | C | | none | ari | timeout",
    );
    let cases = [
        ("kind = 'higher'", NotTestable, ""),
        ("kind = 'ranks-first'", NotTestable, ""),
    ];
    assert_verdicts(&results, "metric = 'ari'; where.method = 'A'", &cases);
}

#[test]
fn rivals_may_be_settings_or_data_sets() {
    assert_verdicts(
        &create_sweep_fixture(),
        "",
        &[
            (
                "kind = 'higher'; metric = 'ari'; where = { method = 'A', dc = 5 }; than.dc = 2",
                Reproduced,
                "0.3 (dc=5) against 0.1 (dc=2)",
            ),
            (
                "kind = 'higher'; metric = 'ari'; where = { method = 'A', dc = 5 }; than.dc = { not = 5 }",
                NotReproduced,
                "0.3 (dc=5) against 0.7 (dc=10)",
            ),
            (
                "kind = 'lower'; metric = 'seconds'; where.dataset = 'zoo'; than.dataset = 'iris'; mean_over = 'method'",
                Reproduced,
                "3 (zoo) against 4 (iris)",
            ),
            (
                "kind = 'lower'; metric = 'ari'; where.dataset = 'zoo'; than.dataset = 'iris'",
                NotReproduced,
                "0.7 (zoo) against 0.55 (iris)",
            ),
            (
                "kind = 'higher'; metric = 'ari'; where = { method = 'A', dc = 5 }; than.method = 'B'",
                Reproduced,
                "0.3 (A) against 0.2 (B)",
            ),
            (
                "kind = 'at-least'; target = 0; metric = 'ari'; where = { method = 'B', dc = 5 }",
                NotTestable,
                "",
            ),
        ],
    );
}

#[test]
fn ranking_first_is_judged_on_mean_ranks() {
    assert_verdicts(
        &create_comparison_fixture(),
        "kind = 'ranks-first'; metric = 'ari'",
        &[
            (
                "where.method = 'A'",
                Reproduced,
                "1.333 (A) against 1.667 (B)",
            ),
            (
                "where.method = 'B'",
                NotReproduced,
                "1.667 (B) against 1.333 (A)",
            ),
            ("where.method = 'R'", NotTestable, ""),
        ],
    );
    let judged = create_comparison_fixture()
        .render_claim("kind = 'ranks-first'\nmetric = 'ari'\nwhere.method = 'A'");
    assert_contains(&judged.note, "mixes kinds of label use");
}

#[test]
fn trends_follow_the_axis_by_size() {
    assert_verdicts(
        &create_sweep_fixture(),
        "metric = 'ari'; along = 'dc'",
        &[
            ("kind = 'rises'", NotReproduced, "0.2 to 0.55"),
            (
                "kind = 'rises'; tolerance = 0.05",
                Reproduced,
                "0.2 to 0.55",
            ),
            (
                "kind = 'rises'; where = { dataset = 'zoo', dc = [10, 2, 5] }",
                Reproduced,
                "0.1 to 0.7",
            ),
            (
                "kind = 'falls'; where = { dataset = 'iris', dc = { from = 5 } }",
                Reproduced,
                "0.6 to 0.55",
            ),
            ("kind = 'falls'; tolerance = 1", NotReproduced, "0.1 to 0.7"),
            (
                "kind = 'constant'; tolerance = 0.5",
                NotReproduced,
                "0.1 to 0.7",
            ),
            (
                "kind = 'constant'; tolerance = 0.6",
                Reproduced,
                "0.1 to 0.7",
            ),
            ("kind = 'constant'; where.dc = 5", NotTestable, ""),
        ],
    );
}

#[test]
fn facts_come_from_the_manifest() {
    assert_verdicts(
        &create_comparison_fixture(),
        "",
        &[
            ("fact = 'datasets'; published = 3", Reproduced, "3"),
            (
                "fact = 'rows'; where.dataset = 'zoo'; published = 101",
                NotReproduced,
                "100",
            ),
            ("fact = 'attributes'; published = 4", Reproduced, "4"),
            ("untestable = 'the figure is lost'", NotTestable, ""),
        ],
    );
}

#[test]
fn means_over_different_data_sets_or_methods_are_not_compared() {
    let results = ResultFixture::new(
        "
        iris | A | | none | ari | 0.8
        iris | B | | none | ari | 0.9
        zoo  | B | | none | ari | 0.1",
    );
    assert_verdicts(
        &results,
        "kind = 'higher'; metric = 'ari'",
        &[
            ("where.method = 'A'; mean_over = 'dataset'", NotTestable, ""),
            ("where.method = 'B'; mean_over = 'dataset'", NotTestable, ""),
            (
                "where.dataset = 'iris'; than.dataset = 'zoo'; mean_over = 'method'",
                NotTestable,
                "",
            ),
            (
                "where = { method = 'A', dataset = 'iris' }; mean_over = 'dataset'",
                NotReproduced,
                "0.8 (A) against 0.9 (B)",
            ),
        ],
    );
    let judged = results
        .render_claim("kind = 'higher'\nmetric = 'ari'\nwhere.method = 'A'\nmean_over = 'dataset'");
    assert_contains(&judged.note, "different data sets: that of A lacks zoo");
}

#[test]
fn a_claim_on_a_setting_that_best_discarded_is_not_testable() {
    let mut results = ResultFixture::new(
        "
        iris | A | k=3;starts=1 | k+tuned | ari | 0.8
        zoo  | A | k=2;starts=1 | k+tuned | ari | 0.1
        zoo  | B | k=3;starts=5 | k       | ari | 0.9",
    );
    results.manifest.methods[0].best = Some("ari".into());
    results.manifest.methods[0].best_over = Some(vec!["k".into()]);
    assert_verdicts(
        &results,
        "kind = 'at-least'; metric = 'ari'; target = 0.7",
        &[
            ("where.k = 3", NotTestable, ""),
            ("where.k = { from = 3 }", NotTestable, ""),
            ("where = { k = 3, dataset = 'iris' }", Reproduced, "0.8"),
            ("where.starts = 5", Reproduced, "0.9"),
        ],
    );
}
