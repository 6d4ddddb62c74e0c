//! Verdicts, bold cells and `best` on real runs: tolerances, purity and noise.

use crate::project::Project;

/// Returns a project whose table has `class_sizes` rows of each class, in class order, and whose
/// method `NAME` prints the labels in the file `NAME.txt`.
fn create_project(metrics: &str, class_sizes: &[usize], sections: &str) -> Project {
    let project = Project::new(&format!(
        "metrics = {metrics}\n\
         [[dataset]]\nname = 'rows'\npath = 'rows.csv'\nlabel = 'class'\nnumeric = ['x']\n{sections}"
    ));
    let classes = (class_sizes.iter().enumerate()).flat_map(|(class, &size)| vec![class; size]);
    let rows = (classes.enumerate()).map(|(row, class)| format!("{}.5,c{class}\n", row * row));
    project.write("rows.csv", &format!("x,class\n{}", String::from_iter(rows)));
    project
}

fn format_method(title: &str) -> String {
    format!("[[method]]\nname = 'command'\ntitle = '{title}'\ncommand = ['cat', '{title}.txt']\n")
}

fn write_labels(project: &Project, name: &str, labels: impl IntoIterator<Item = i32>) {
    let lines = labels.into_iter().map(|label| format!("{label}\n"));
    project.write(&format!("{name}.txt"), &String::from_iter(lines));
}

/// Returns the rows of the `claims.csv` under `results/`, of which a run writes one.
fn read_claims(project: &Project) -> Vec<csv::StringRecord> {
    let mut files = project.list_files("results").into_iter();
    let path = files.find(|path| path.ends_with("claims.csv")).unwrap();
    let reader = csv::Reader::from_path(path).unwrap();
    reader.into_records().map(Result::unwrap).collect()
}

/// Asserts that each claim's text, which is its expected verdict, equals its verdict.
#[track_caller]
fn assert_expected_verdicts(project: &Project, claim_count: usize) {
    let claims = read_claims(project);
    assert_eq!(claims.len(), claim_count);
    for claim in claims {
        assert_eq!(claim[0], claim[4], "{claim:?}");
    }
}

#[test]
fn the_written_decimals_set_the_tolerance_with_set_and_in_report() {
    // The accuracy is 181 / 200 = 0.905.
    let cases = [
        ("published = 0.90", "reproduced"),
        ("published = 0.91", "reproduced"),
        ("published = 0.900", "not reproduced"),
        ("published = 0.9_00", "not reproduced"),
        ("published = 9.0e-1", "reproduced"),
        ("published = 900E-3", "not reproduced"),
        ("published = 0.92", "not reproduced"),
        ("published = 1", "not reproduced"),
        ("published = 0.90, tolerance = 0", "not reproduced"),
        ("published = 0.91, kind = 'at-least'", "reproduced"),
        ("target = 0.91, kind = 'at-least'", "not reproduced"),
        ("target = 0.91", "reproduced"),
    ];
    let claims =
        cases.map(|(keys, text)| format!("{{ text = '{text}', metric = 'accuracy', {keys} }}"));
    let claims = format!("claim = [{}]", claims.join(", "));
    let header = format!("['accuracy']\n{claims}");
    for arguments in [&[][..], &["--set", "seeds=2"], &["--set", &claims]] {
        let header = if arguments.contains(&&*claims) {
            "['accuracy']"
        } else {
            &header
        };
        let project = create_project(header, &[181, 19], &format_method("one"));
        write_labels(&project, "one", [0; 200]);
        project.run(arguments);
        assert_expected_verdicts(&project, cases.len());
        project.expect_exit(0, &["report", "results"]);
        assert_expected_verdicts(&project, cases.len());
    }
}

#[test]
fn purity_weights_clusters_by_size_and_macro_purity_does_not() {
    let project = create_project("['purity', 'macro_purity']", &[5, 5], &format_method("a"));
    write_labels(&project, "a", [0, 1, 1, 1, 1, 1, 1, 1, 1, -1]);
    project.run(&[]);
    let scores = project.read_scores();
    let scores = Vec::from_iter(scores.iter().map(|row| (&*row.metric, row.value.unwrap())));
    assert_eq!(
        scores,
        [("macro_purity", 0.75), ("noise", 0.1), ("purity", 0.5)]
    );
}

/// Writes labels for two classes of 40 rows: `complete` is right on 70% of the rows, `empty` is all
/// noise, `sparse` is a random split of a quarter of the rows, and `cores` keeps four rows.
fn write_noisy_labels(project: &Project) {
    let rows = || 0..80;
    write_labels(
        project,
        "complete",
        rows().map(|row| (row / 40) ^ i32::from(row % 10 < 3)),
    );
    write_labels(project, "empty", [-1; 80]);
    write_labels(
        project,
        "sparse",
        rows().map(|row| if row % 8 < 2 { row % 8 } else { -1 }),
    );
    write_labels(
        project,
        "cores",
        rows().map(|row| if row % 40 < 2 { row / 40 } else { -1 }),
    );
}

#[test]
fn best_does_not_select_a_setting_for_its_noise() {
    for metric in [
        "nmi",
        "ari",
        "accuracy",
        "purity",
        "macro_purity",
        "r_true",
        "r_false",
    ] {
        let sweep = format!(
            "[[method]]\nname = 'command'\ncommand = ['cat', '{{file}}.txt']\n\
             file = ['empty', 'sparse', 'cores', 'complete']\nbest = '{metric}'"
        );
        let project = create_project("['clusters']", &[40, 40], &sweep);
        write_noisy_labels(&project);
        project.run(&[]);
        let params = &project.read_scores()[0].params;
        assert!(params.ends_with("file=complete"), "{metric}: {params}");
    }
}

#[test]
fn noise_wins_no_bold_cell_rank_or_claim_and_the_notes_explain_it() {
    let methods = ["complete", "empty", "sparse", "cores"].map(format_method);
    let views = "
        [[table]]\nname = 'nmi'
        [[table]]\nname = 'ranks'\nkind = 'ranks'";
    let claims = [
        ("reproduced", "complete", "kind = 'higher'"),
        ("reproduced", "complete", "kind = 'ranks-first'"),
        (
            "not reproduced",
            "empty",
            "kind = 'higher'\nthan.method = 'complete'",
        ),
        ("not reproduced", "empty", "kind = 'at-least'\ntarget = 0.2"),
        ("not reproduced", "empty", "kind = 'at-most'\ntarget = 0.2"),
        // 2 ln 2 / (ln 2 + ln 80)
        (
            "reproduced",
            "empty",
            "published = 0.273\ntolerance = 0.001",
        ),
    ]
    .map(|(text, method, keys)| {
        format!("\n[[claim]]\ntext = '{text}'\nmetric = 'nmi'\nwhere.method = '{method}'\n{keys}")
    });
    let sections = methods.concat() + views + &claims.concat();
    let project = create_project("['nmi']", &[40, 40], &sections);
    write_noisy_labels(&project);
    project.run(&[]);
    assert!(project.read_scores().iter().all(|row| row.metric == "nmi"));

    std::fs::remove_dir_all(project.path("results/study/outputs")).unwrap();
    project.expect_exit(0, &["report", "results"]);
    assert_expected_verdicts(&project, claims.len());
    let table = project.read("results/study/tables/nmi.md");
    let ranks = project.read("results/study/tables/ranks.md");
    assert!(table.contains("| complete | none | **0.119** |"), "{table}");
    assert!(table.contains("| empty | none | 0.273 |"), "{table}");
    assert!(ranks.contains("| complete | none | **1.00** |"), "{ranks}");
    for text in [&table, &ranks, &read_claims(&project)[0][5]] {
        assert!(text.contains("empty, nmi: 0.2732 counts as 0"), "{text}");
    }
}

#[test]
fn a_claim_about_a_filter_can_compare_unadjusted_scores() {
    let claims = [("not reproduced", true), ("reproduced", false)].map(|(text, adjusts)| {
        format!(
            "[[claim]]\ntext = '{text}'\nkind = 'higher'\nmetric = 'macro_purity'\n\
             where.method = 'cores'\nadjust_for_noise = {adjusts}\n"
        )
    });
    let sections = ["complete", "cores"].map(format_method).concat() + &claims.concat();
    let project = create_project("['macro_purity']", &[40, 40], &sections);
    write_noisy_labels(&project);
    project.run(&[]);
    assert_expected_verdicts(&project, 2);
    assert!(read_claims(&project)[1][5].contains("up to 95% of the rows"));
}
