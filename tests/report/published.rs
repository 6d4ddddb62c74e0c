//! Verdicts on a table's published values, and the parameters that `best` selected.

use crate::support::{ResultFixture, TestDirectory, assert_contains, create_comparison_fixture};

/// Returns the verdict of `published` beside a score with `seed_values`.
fn evaluate_cell(seed_values: &str, published: &str, keys: &str) -> String {
    let results = ResultFixture::new(&format!("iris | A | | none | ari | {seed_values}"));
    results.render_table(&format!("published = [{{ value = {published} }}]\n{keys}"));
    let csv = results.read("tables/t.csv");
    csv.trim().rsplit(',').next().unwrap().into()
}

#[test]
fn a_value_is_compared_to_its_written_decimals_or_within_the_tolerance() {
    for (score, published, keys, expected) in [
        ("0.43", "0.4", "", "reproduced"),
        ("0.43", "0.40", "", "not reproduced"),
        ("0.405", "0.40", "", "reproduced"),
        ("0.43", "0.40", "tolerance = 0.03", "reproduced"),
        ("0.43", "0.4", "tolerance = 0.01", "not reproduced"),
        ("0.9", "1", "", "not reproduced"),
        ("failed", "0.4", "", "not testable"),
    ] {
        assert_eq!(
            evaluate_cell(score, published, keys),
            expected,
            "{score} {published}"
        );
    }
}

#[test]
fn a_random_method_is_compared_with_its_spread_over_seeds() {
    // The prediction interval is 0.6 ± 4.3027 × 0.01 × √(4/3), which ends at 0.6497.
    for (published, expected) in [
        ("0.591", "reproduced"),
        ("0.610", "reproduced"),
        ("0.611", "not testable"),
        ("0.650", "not testable"),
        ("0.651", "not reproduced"),
        ("0.549", "not reproduced"),
    ] {
        for keys in ["", "mean_over = 'dataset'"] {
            assert_eq!(
                evaluate_cell("0.59 0.6 0.61", published, keys),
                expected,
                "{published}"
            );
        }
    }
}

#[test]
fn every_format_has_the_verdicts_and_their_counts() {
    let results = create_comparison_fixture();
    let rendered = results.render(
        "[[table]]\nname = 't'\npublished = [
           { method = 'A', dataset = 'iris', value = 0.9 },
           { method = 'A', dataset = 'zoo', value = 0.45 },
           { method = 'B', dataset = 'iris', value = 0.68 },
           { method = 'R', dataset = 'zoo', value = 0.1 },
           { method = 'R', dataset = 'wine', value = 0.1 },
         ]",
    );
    let counts = "2 reproduced (✓), 1 not reproduced (✗), 2 not testable (?).";
    for text in [
        results.read("tables/t.md"),
        results.read("report.html"),
        rendered.summary.clone(),
    ] {
        assert_contains(&text, counts);
        assert_contains(&text, "No result matches: wine, R.");
    }
    assert_contains(&rendered.summary, "0.45 ✗");
    assert_contains(
        &rendered.summary,
        "  t: 2 reproduced, 1 not reproduced, 2 not testable\n",
    );
    assert_contains(&results.read("report.html"), r#"title="not reproduced">✗"#);
    let latex = results.read("tables/t.tex");
    assert_contains(&latex, r"0.45\,\makebox[0.9em]{$\times$}");
    assert_contains(&latex, r"2 reproduced ($\surd$)");
    assert_contains(
        &results.read("tables/t.csv"),
        "\nA,none,0.9,,0.9,reproduced,0.4,0.45,not reproduced,",
    );
    assert_eq!(
        results.read("tables/t.verdicts.csv"),
        "verdict,count\nreproduced,2\nnot reproduced,1\nnot testable,2\n"
    );
}

const TUNED_SPEC: &str = "
metrics = ['ari', 'accuracy']
dataset = [{ name = 'iris' }]
method = [
  { name = 'pam', title = 'Tuned', k = [1, 2, 3], best = 'ari' },
  { name = 'dbscan', title = 'Other', min_points = [3, 5], best = 'ari' },
]
";

fn run_tuned_spec(views: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("s.toml", &format!("{TUNED_SPEC}{views}"));
    directory.run("run s.toml");
    directory
}

#[test]
fn the_index_counts_table_values_and_a_table_shows_the_chosen_parameter() {
    let directory = run_tuned_spec(
        "table = [
           { name = 'a', chosen = 'k', width = '2 columns' },
           { name = 'b', chosen = 'k', metric = 'ari', rows = 'dataset', columns = 'method' },
           { name = 'c', title = 'Table 4', published = [{ method = 'Tuned', value = 0.01 }] },
         ]
         claim = [{ text = 'Cited', source = 'Fig. 2', fact = 'classes', target = 3 }]",
    );
    let table = directory.read("results/s/tables/a.md");
    assert_contains(&table, "| ari | accuracy | k |");
    assert_contains(&table, " | 3 |\n| Other |");
    assert_contains(&directory.read("results/s/tables/a.tex"), r"\begin{table*}");
    assert_contains(
        &directory.read("results/s/tables/b.md"),
        r"| Tuned \[k+tuned\], score | Tuned \[k+tuned\], k | Other \[tuned\] |",
    );
    let index = directory.read("results/index.html");
    for label in ["Table 4", "Published table values"] {
        let verdict = r#"<span class="verdict not-reproduced">2 not reproduced"#;
        assert_contains(&index, &format!("{label}:</span> {verdict}"));
    }
    assert!(index.contains("Published claims:") && !index.contains("Own targets:"));
}

#[test]
fn a_view_shows_the_settings_that_best_rejected_only_along_their_parameter() {
    let directory = run_tuned_spec(
        "noise_policy = 'cluster'
         table = [
           { name = 'a', metric = 'ari', columns = 'k' },
           { name = 'b', metric = 'ari', columns = 'k', sweep = true },
         ]
         figure = [{ name = 'a', x = 'k', sweep = false }, { name = 'b', x = 'k' }]
         claim = [
           { text = 'a', kind = 'rises', metric = 'ari', along = 'k' },
           { text = 'b', kind = 'rises', metric = 'ari', along = 'k', sweep = true },
         ]",
    );
    let read = |file: &str| directory.read(&format!("results/s/{file}"));
    assert!(!read("tables/a.md").contains("k=1"));
    assert_contains(&read("tables/b.md"), "| k=1 | k=2 | k=3 |");
    assert_contains(
        &read("tables/b.md"),
        "Noise rows are scored as one cluster.",
    );
    for (file, expected) in [("figures/a.csv", [1, 1]), ("figures/b.csv", [3, 1])] {
        let row_counts = [",Tuned,", ",Other,"].map(|method| read(file).matches(method).count());
        assert_eq!(row_counts, expected, "{file}");
    }
    assert_contains(&read("figures/b.csv"), "iris,Tuned,1,ari,k,0");
    let claims = read("claims.csv");
    let rows = Vec::from_iter(claims.lines());
    assert_contains(rows[1], ",not testable,");
    assert_contains(rows[2], ",reproduced,");
}

#[test]
fn keys_that_cannot_apply_are_rejected() {
    let directory = TestDirectory::new();
    for (views, expected) in [
        ("table = [{ name = 'a', chosen = 'j' }]", "`j`"),
        (
            "table = [{ name = 'a', sweep = true }]",
            "`sweep` has no effect",
        ),
        (
            "table = [{ name = 'a', tolerance = -1 }]",
            "`tolerance` must be",
        ),
        (
            "claim = [{ text = 'a', fact = 'rows', readings = 'method' }]",
            "can only have",
        ),
        (
            "claim = [{ text = 'a', metric = 'ari', readings = 'k', mean_over = 'k' }]",
            "used twice",
        ),
    ] {
        directory.write("s.toml", &format!("{TUNED_SPEC}{views}"));
        assert_contains(&directory.try_run("run s.toml").stderr, expected);
    }
}
