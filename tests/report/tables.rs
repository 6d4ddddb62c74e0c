//! Each kind of table, in each format.

use reprise::metrics::Task;

use crate::support::{
    ResultFixture, assert_contains, assert_lines, create_comparison_fixture, create_sweep_fixture,
};

const MEANS: &str = "metric = 'ari'\nmean = true\ndigits = 2";

#[test]
fn scores_show_deviation_label_use_gaps_and_the_best() {
    assert_lines(
        &create_comparison_fixture().render_table(MEANS),
        "| Method | Label use | iris | zoo | heart | Mean |
         | :-- | :-- | --: | --: | --: | --: |
         | A | none | **0.90** | 0.40 | **0.50** | **0.60** |
         | B | k | 0.60 ± 0.10 | **0.80** | 0.20 ± 0.10 | 0.53 |
         | R† | none | 0.30 | skipped | **0.50** | – |
         Metric: ari. ± is the standard deviation over 3 seeds, unless they all agree. The best is bold, whatever its label use.
         Label use: k = the number of clusters was given.
         † A reconstruction: steps that the publication leaves open were filled in.",
    );
}

#[test]
fn latex_and_csv_hold_the_same_table() {
    let results = create_comparison_fixture();
    results.render_table(
        "title = 'Table 6: scores'\nwhere.method = ['B', 'A']\nwhere.dataset = 'iris'\ndigits = 1",
    );
    assert_lines(
        &results.read("tables/t.tex"),
        r"\begin{table}
          \centering\footnotesize\setlength{\tabcolsep}{4pt}
          \caption{Scores}\label{tab:t}
          \smallskip\makebox[\linewidth]{\begin{tabular}{llr}
          \toprule
          Method & Label use & ari \\
          \midrule
          B & k & 0.6\,{\tiny$\pm$0.1} \\
          A & none & \textbf{0.9}\,\phantom{\tiny$\pm$.00} \\
          \bottomrule
          \end{tabular}}\par
          \smallskip\parbox{\linewidth}{\scriptsize Data set: iris. $\pm$ is the standard deviation over 3 seeds, unless they all agree. The best is bold, whatever its label use. Label use: k = the number of clusters was given.}
          \end{table}",
    );
    assert_lines(
        &results.read("tables/t.csv"),
        "Method,Label use,ari,ari deviation\nB,k,0.6,0.1\nA,none,0.9,",
    );
}

#[test]
fn the_summary_has_students_interval() {
    let results = create_comparison_fixture();
    results.render("");
    let summary = results.read("summary.csv");
    // scipy.stats.t.interval(0.95, 2, 0.6, 0.1 / 3 ** 0.5)
    assert_contains(&summary, "iris,B,,k,,ari,3,0.6,0.1,0.351586,0.848414,ok\n");
    assert_contains(&summary, "zoo,R,,none,,ari,1,,,,,skipped\n");
}

#[test]
fn method_columns_show_their_label_use() {
    let table = create_comparison_fixture()
        .render_table(&format!("{MEANS}\nrows = 'dataset'\ncolumns = 'method'"));
    assert_contains(&table, "| Data set | A | B \\[k\\] | R† |");
    assert_contains(&table, "| Mean | **0.60** | 0.53 | – |");
}

#[test]
fn a_sweep_joins_the_method_name_unless_it_is_an_axis() {
    let results = create_sweep_fixture();
    let table = results.render_table("");
    assert_contains(
        &table,
        "| A, dc=5 | none | **0.600** | 0.300 |\n| A, dc=10 |",
    );
    assert_lines(
        &results.render_table("rows = 'dc'\nwhere.method = 'A'\nwhere.dc = { from = 5 }"),
        "| dc | iris | zoo |
         | :-- | --: | --: |
         | 5 | **0.600** | 0.300 |
         | 10 | 0.550 | **0.700** |
         Metric: ari. Method: A. Label use: none. The best is bold.",
    );
    let table = results.render_table("mean_over = 'dc'\nbold = false");
    assert_contains(
        &table,
        "| A | none | 0.450 | 0.367 |\n| B | none | 0.400 | 0.200 |",
    );
}

#[test]
fn published_values_are_shown_beside_measured_ones() {
    let published =
        "[{ method = 'A', dataset = 'zoo', value = 0.45 }, { method = 'R', dataset = 'zoo' }]";
    let table =
        create_comparison_fixture().render_table(&format!("published = {published}\nbold = false"));
    assert_contains(&table, "| iris | zoo, ours | zoo, published | heart |");
    assert_contains(&table, "| A | none | 0.900 | 0.400 | 0.45 ✗ | 0.500 |");
    assert_contains(&table, "| R† | none | 0.300 | skipped |  | 0.500 |");
}

#[test]
fn one_failed_seed_leaves_no_score_time_or_class_score() {
    let mut results = ResultFixture::new(
        "
        wang | A | | none | precision@10       | 0.5 timeout
        wang | A | | none | buses/precision@10 | 0.9
        wang | B | | none | precision@10       | failed
        wang | C | | none | precision@10       | 0.4
        wang | C | | none | buses/precision@10 | 0.7",
    );
    results.manifest.task = Task::Retrieval;
    assert_contains(
        &results.render_table("columns = 'group'"),
        "| A | none | timeout | timeout |\n| B | none | failed | failed |\n| C | none | 0.700 | 0.400 |",
    );
    assert_contains(
        &results.render_table("metric = 'seconds'"),
        "| A | none | timeout |\n| B | none | failed |\n| C | none | 4",
    );
}

#[test]
fn depth_is_an_axis_of_its_own() {
    let mut results = ResultFixture::new(
        "
        wang | A | | none | precision@5  | 0.9
        wang | A | | none | precision@20 | 0.7
        wang | A | | none | recall@5     | 0.1
        wang | A | | none | recall@20    | 0.3",
    );
    results.manifest.task = Task::Retrieval;
    assert_contains(
        &results.render_table("rows = 'depth'\ndigits = 1"),
        "| precision@N | recall@N |\n| :-- | --: | --: |\n| 5 | 0.9 | 0.1 |\n| 20 | 0.7 | 0.3 |",
    );
}

#[test]
fn a_tuned_method_is_one_row_whatever_won_or_failed() {
    let mut results = ResultFixture::new(
        "
        iris | A | dc=1 | tuned | ari | failed
        iris | A | dc=2 | tuned | ari | 0.5
        zoo  | A | dc=3 | tuned | ari | 0.6",
    );
    results.manifest.methods[0].best = Some("ari".into());
    assert_contains(
        &results.render_table(""),
        "--: |\n| A | tuned | 0.500 | 0.600 |\n\n",
    );
    assert_contains(&results.read("report.html"), "1 failed");
}

#[test]
fn a_ranking_notes_excluded_methods_and_mixed_label_use() {
    let table = create_comparison_fixture().render_table("kind = 'ranks'");
    assert_contains(
        &table,
        "| A | none | **1.33** | 0.600 |\n| B | k | 1.67 | 0.533 |",
    );
    // With two methods Friedman's test is the sign test's χ²: (2 − 1)² / 3.
    assert_contains(&table, "χ²(1) = 0.33, p = 0.56");
    assert_contains(&table, "for lack of a score on some data set: R†.");
    assert_contains(&table, "mixes kinds of label use (none, k)");
    assert!(
        !create_sweep_fixture()
            .render_table("kind = 'ranks'")
            .contains("mixes")
    );
}

#[test]
fn lower_is_better_for_noise() {
    let results =
        ResultFixture::new("iris | A | | none | noise | 0.3\niris | B | | none | noise | 0.1");
    assert_contains(
        &results.render_table("kind = 'ranks'"),
        "| B | none | **1.00** | 0.100 |",
    );
}

#[test]
fn pairs_count_wins_and_correct_their_p_values() {
    let line = |set: usize| {
        let scores = [("A", 0.9), ("B", 0.5), ("C", 0.1)].into_iter();
        scores.map(move |(method, score)| format!("d{set} | {method} | | none | ari | {score}\n"))
    };
    let table = ResultFixture::new(&(0..8).flat_map(line).collect::<String>())
        .render_table("kind = 'pairs'");
    // Eight wins of eight: p = 2 / 2⁸, and three times that after Holm.
    assert_contains(&table, "| A | B | 8 | 0 | 0 | 0.0078 | **0.023** |");
    assert_contains(&table, "3 of 3 pairs differ");
    assert_contains(
        &create_comparison_fixture().render_table("kind = 'pairs'"),
        "none could",
    );
}

#[test]
fn data_sets_are_listed_in_the_requested_order() {
    assert_lines(
        &create_comparison_fixture()
            .render_table("kind = 'datasets'\nwhere.dataset = ['zoo', 'iris']"),
        "| Data set | Rows | Attributes, numeric |\n| :-- | --: | --: |\n| zoo | 100 | 4 |\n| iris | 50 | 4 |",
    );
}

#[test]
fn a_spec_without_tables_gets_one_and_the_terminal_shows_it() {
    let summary = create_comparison_fixture().render("").summary;
    assert_contains(
        &summary,
        "Method  Label use          iris      zoo         heart\n",
    );
    assert_contains(
        &summary,
        "\nA       none       0.900           0.400  0.500\n",
    );
}

#[test]
fn an_empty_table_becomes_a_note() {
    let rendered =
        create_sweep_fixture().render("[[table]]\nname = 't'\nwhere = { method = 'A', dc = 3 }");
    assert_eq!(
        rendered.notes,
        ["the table `t` is not made: `where` matches no result"]
    );
    assert_contains(
        &create_sweep_fixture().render_table("where.dc = [2, 3]"),
        "No result has dc = 3.",
    );
}

#[test]
fn views_deleted_from_the_spec_are_removed() {
    let results = create_comparison_fixture();
    results.render("table = [{ name = 'old' }]\nfigure = [{ name = 'old', kind = 'bars' }]");
    std::fs::write(results.path().join("tables/notes.md"), "mine").unwrap();
    results.render_table("");
    let files = |name| {
        let entries = results.path().join(name).read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    assert_eq!(files("tables"), ["notes.md", "t.csv", "t.md", "t.tex"]);
    assert!(files("figures").is_empty());
}

#[test]
fn purity_is_never_shown_without_its_noise() {
    let results =
        ResultFixture::new("iris | A | | none | purity | 0.99\niris | A | | none | noise | 0.79");
    let sentence = "noise, which is up to 79% of the rows";
    assert!(results.render_table("metric = 'purity'").contains(sentence));
    assert!(!results.render_table("").contains(sentence));
    assert!(
        results
            .render_claim("metric = 'purity'")
            .note
            .contains(sentence)
    );
    results.render("figure = [{ name = 'f', kind = 'bars' }]");
    assert!(results.read("figures/f.svg").contains("79%"));
}

#[test]
fn a_sweep_that_changes_no_score_gets_a_note() {
    let results = ResultFixture::new(
        "
        iris | A | dims=2;k=2 | k | ari | 0.5
        iris | A | dims=5;k=2 | k | ari | 0.5
        iris | A | dims=2;k=3 | k | ari | 0.7
        iris | A | dims=5;k=3 | k | ari | 0.7",
    );
    let notes = results.render("table = [{ name = 't' }]").notes;
    assert!(
        notes.len() == 1 && notes[0].contains("`dims` gives A the same"),
        "{notes:?}"
    );
}

#[test]
fn a_curve_joins_numbers_and_not_words() {
    let lines = |[a, b]: [&str; 2]| {
        let results = ResultFixture::new(&format!(
            "iris | A | x={a} | none | ari | 0.2\niris | A | x={b} | none | ari | 0.6"
        ));
        results.render("");
        let svg = results.read("figures/sweep-x.svg").to_lowercase();
        svg.matches("stroke=\"#0072b2\"").count()
    };
    assert!(lines(["1", "2"]) > 0);
    assert_eq!(lines(["pca", "fa"]), 0);
}
