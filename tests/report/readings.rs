//! Claims that are tested under several readings.

use reprise::report::claims::Verdict::{NotReproduced, NotTestable, Reproduced};

use crate::claims::assert_verdicts;
use crate::support::{ResultFixture, assert_contains, create_sweep_fixture};

/// The readings `A` and `B` each win on one data set, `C` is good on both, and `D` fails on one.
fn create_readings_fixture() -> ResultFixture {
    ResultFixture::new(
        "
        iris | A | | none | ari | 0.9
        iris | B | | none | ari | 0.4
        iris | C | | none | ari | 0.7
        iris | D | | none | ari | failed
        iris | X | | none | ari | 0.6
        zoo  | A | | none | ari | 0.2
        zoo  | B | | none | ari | 0.9
        zoo  | C | | none | ari | 0.8
        zoo  | D | | none | ari | 0.9
        zoo  | X | | none | ari | 0.5",
    )
}

#[test]
fn one_reading_must_support_every_case() {
    assert_verdicts(
        &create_readings_fixture(),
        "kind = 'at-least'; metric = 'ari'; readings = 'method'",
        &[
            (
                "where.method = ['A', 'B', 'C']; target = 0.7",
                Reproduced,
                "0.7 [C, selected among 3 readings]",
            ),
            (
                "where.method = ['B', 'C']; target = 0.3",
                Reproduced,
                "0.4 [B, selected among 2 readings]",
            ),
            (
                "where.method = ['A', 'B']; target = 0.7",
                NotReproduced,
                "0.4 [B, the closest of 2 readings]",
            ),
            ("where.method = 'A'; target = 0.7", NotReproduced, "0.2"),
            (
                "where.method = ['A', 'B']",
                NotTestable,
                "0.2 to 0.9 [A, one of 2 readings]",
            ),
        ],
    );
}

#[test]
fn an_untestable_reading_prevents_only_a_negative_verdict() {
    let mut results = create_readings_fixture();
    let common = "kind = 'at-least'; metric = 'ari'; readings = 'method'; target = 0.7";
    assert_verdicts(
        &results,
        common,
        &[
            (
                "where.method = ['D', 'C']",
                Reproduced,
                "0.7 [C, selected among 2 readings]",
            ),
            (
                "where.method = ['D', 'A']",
                NotTestable,
                "0.2 [A, the closest of 2 readings]",
            ),
        ],
    );
    let keys = format!("{common}; where.method = ['D', 'A']").replace(';', "\n");
    assert_contains(&results.render_claim(&keys).note, "Not testable under: D.");

    // A partial run has no rows of the reading `E`.
    results.manifest.left_out = ["iris", "zoo"]
        .map(|dataset| [dataset.into(), "E".into()])
        .into();
    assert_verdicts(
        &results,
        common,
        &[
            ("where.method = ['A', 'E']", NotTestable, "0.2"),
            (
                "where.method.not = ['B', 'C', 'D', 'X']",
                NotTestable,
                "0.2",
            ),
            ("where.method = ['E', 'C']", Reproduced, "0.7"),
            ("where.method = 'E'", NotTestable, ""),
        ],
    );
}

#[test]
fn a_reading_is_not_a_rival_of_another_reading() {
    let measured = "0.7 (C) against 0.6 (X) [C, selected among 4 readings]";
    assert_verdicts(
        &create_readings_fixture(),
        "metric = 'ari'; readings = 'method'; where.method = ['A', 'B', 'C', 'D']",
        &[
            ("kind = 'higher'", Reproduced, measured),
            (
                "kind = 'higher'; than.method = ['A', 'D', 'X']",
                Reproduced,
                measured,
            ),
            (
                "kind = 'higher'; than.method.not = 'B'",
                Reproduced,
                measured,
            ),
            (
                "kind = 'ranks-first'",
                Reproduced,
                "1 (C) against 2 (X) [C, selected among 4 readings]",
            ),
        ],
    );
}

#[test]
fn a_parameter_can_be_the_reading() {
    assert_verdicts(
        &create_sweep_fixture(),
        "metric = 'ari'",
        &[
            (
                "readings = 'dc'; where.method = 'A'; kind = 'at-least'; target = 0.5",
                Reproduced,
                "0.55 [dc=10, selected among 3 readings]",
            ),
            // `B` does not set `dc`, so it is part of every reading.
            (
                "readings = 'dc'; kind = 'at-least'; target = 0.15",
                Reproduced,
                "0.2 [dc=5, selected among 3 readings]",
            ),
            (
                "readings = ['method', 'dc']; where.dc = [2, 5]; kind = 'at-most'; target = 0.1",
                NotReproduced,
                "0.2 [A, dc=2, the closest of 3 readings]",
            ),
            (
                "readings = 'dataset'; kind = 'rises'; along = 'dc'",
                Reproduced,
                "0.1 to 0.7 [zoo, selected among 2 readings]",
            ),
            (
                "readings = 'dc'; kind = 'higher'; where = { method = 'A', dataset = 'zoo' }; than.dataset = 'iris'",
                Reproduced,
                "0.7 (zoo) against 0.55 (iris) [dc=10, selected among 3 readings]",
            ),
        ],
    );
}

#[test]
fn a_rival_shares_the_readings_parameter_value_only_if_it_has_that_value() {
    let results = ResultFixture::new(
        "
        iris | A | dc=1 | none | ari | 0.5
        iris | A | dc=2 | none | ari | 0.6
        iris | B | dc=1 | none | ari | 0.4
        iris | B | dc=2 | none | ari | 0.9
        iris | C | dc=2 | none | ari | 0.8",
    );
    assert_verdicts(
        &results,
        "metric = 'ari'; kind = 'higher'; readings = 'dc'; where.method = 'A'",
        &[
            (
                "than.method = 'B'",
                Reproduced,
                "0.5 (A) against 0.4 (B) [dc=1, selected among 2 readings]",
            ),
            (
                "than.method = 'C'",
                NotReproduced,
                "0.6 (A) against 0.8 (C) [dc=2, the closest of 2 readings]",
            ),
        ],
    );
}

#[test]
fn metrics_and_data_sets_can_be_readings() {
    let results = ResultFixture::new(
        "
        iris | A | | none | ari | 0.5
        iris | A | | none | nmi | 0.7
        zoo  | A | | none | ari | 0.1
        zoo  | A | | none | nmi | 0.2",
    );
    assert_verdicts(
        &results,
        "",
        &[
            (
                "metric = ['ari', 'nmi']; readings = 'metric'; where.dataset = 'iris'; published = 0.70",
                Reproduced,
                "0.7 [nmi, selected among 2 readings]",
            ),
            (
                "fact = 'rows'; readings = 'dataset'; published = 100",
                Reproduced,
                "100 [zoo, selected among 2 readings]",
            ),
        ],
    );
}
