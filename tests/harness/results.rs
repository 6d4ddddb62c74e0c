//! The result files: determinism, and preservation of earlier results.

use reprise::results::{Output, Results, Score, Status};

use crate::project::{DATASET, Project, SCRIPT, TABLE, make_script_spec};

#[test]
fn scores_do_not_depend_on_threads_cache_process_or_the_order_of_the_spec() {
    let mut parts = [
        "[[dataset]]\nname = 'zoo'\n",
        "[[dataset]]\nname = 'iris'\ndistance = ['mixed', 'euclidean']\n",
        "[[method]]\nname = 'k-prototypes'\nk = [3, 7]\nstarts = 1\n",
        "[[method]]\nname = 'fdca'\ndc_percent = [2, 5, 10]\n",
    ];
    let spec =
        |metrics, parts: &[&str]| format!("seeds = 3\nmetrics = {metrics}\n{}", parts.concat());
    let project = Project::new(&spec("['ari', 'silhouette']", &parts));
    let scores = |output_directory: &str, flags: &[&str]| {
        project.run(&[&["--out", output_directory], flags].concat());
        project.read(&format!("{output_directory}/study/scores.csv"))
    };
    let first = scores("a", &["--jobs", "1"]);
    assert!(
        first
            .starts_with("dataset,method,params,seed,label_use,group,metric,value,status,reason\n")
    );
    assert_eq!(first.lines().count(), 1 + 3 * (2 * 3 + 3) * 2);
    assert_eq!(scores("b", &["--jobs", "2"]), first);
    assert_eq!(
        scores("c", &["--jobs", "2", "--no-cache", "--set", "timeout=100"]),
        first
    );
    parts.reverse();
    project.write("study.toml", &spec("['silhouette', 'ari']", &parts));
    assert_eq!(scores("d", &["--jobs", "2", "--no-cache"]), first);
}

#[test]
fn a_failed_cell_records_its_reason_and_other_cells_run() {
    let project = Project::new(&format!(
        "metrics = ['ari']\n{DATASET}[[method]]\nname = 'k-means'\nk = [7, 2]"
    ));
    project.expect_exit(1, &["run", "study.toml"]);
    let scores = project.read_scores();
    assert_eq!(project.read_statuses(), [Status::Ok, Status::Failed]);
    assert!(
        scores[1].reason.contains('7') && scores[1].reason.contains('6'),
        "{}",
        scores[1].reason
    );
}

#[test]
fn a_partial_or_failed_run_leaves_the_full_result_in_place() {
    let project = Project::new(&make_script_spec("", "[1, 2]"));
    project.run(&[]);
    project.write("results/study/notes.txt", "mine");
    let full_scores = project.read("results/study/scores.csv");

    assert!(
        project
            .run(&["--set", "n=3"])
            .stderr
            .contains("results/study.partial")
    );
    assert!(
        project
            .read("results/study.partial/scores.csv")
            .contains("n=3")
    );
    project.write("method.sh", &format!("[ $1 = 1 ] || exit 3\n{SCRIPT}"));
    project.expect_exit(1, &["run", "study.toml"]);
    assert!(
        project
            .read("results/study.partial/scores.csv")
            .contains("failed")
    );
    assert_eq!(project.read("results/study/scores.csv"), full_scores);

    project.write("study.toml", &make_script_spec("", "1"));
    project.run(&[]);
    assert_eq!(project.read_scores().len(), 1);
    assert_eq!(project.read("results/study/notes.txt"), "mine");
}

#[test]
fn a_directory_that_is_not_a_result_is_not_replaced() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("results/study/figures/thesis.svg", "mine");
    assert!(
        project
            .expect_exit(2, &["run", "study.toml"])
            .stderr
            .contains("not a result")
    );
    assert_eq!(project.read("results/study/figures/thesis.svg"), "mine");
}

#[test]
fn a_deleted_result_file_is_written_again() {
    let project = Project::new(&make_script_spec("", "1"));
    let first = project.run(&[]).stdout;
    assert_eq!(project.run(&[]).stdout, first);
    std::fs::remove_file(project.path("results/study/summary.csv")).unwrap();
    project.run(&[]);
    assert!(project.path("results/study/summary.csv").exists());
    assert_eq!(project.count_calls(), 1);
}

#[test]
fn names_are_escaped_and_cannot_leave_the_output_directory() {
    let project = Project::new(
        "name = '../../up'\n[[dataset]]\nname = 'iris'\ntitle = '../../../<script>alert(1)</script>'\n\
         [[method]]\nname = 'k-means'\ntitle = '=1+1'\nk = [2, 3]\n",
    );
    let before = project.list_files("").len();
    project.run(&["--out", "deep/down/out", "--no-cache"]);
    let written = project.list_files("deep/down/out");
    assert_eq!(project.list_files("").len(), before + written.len());
    for file in written {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("html" | "svg") => assert!(!text.contains("<script>alert"), "{}", file.display()),
            Some("csv") => assert!(
                !text.contains(",=1+1") && !text.contains("\n=1+1"),
                "{}",
                file.display()
            ),
            _ => {}
        }
    }
}

#[test]
fn a_missing_catalogue_file_is_named() {
    let project = Project::new("[[dataset]]\nname = 'heart'\n[[method]]\nname = 'fdca'");
    assert!(
        project
            .expect_exit(2, &["run", "study.toml"])
            .stderr
            .contains("heart.dat")
    );
}

#[test]
fn a_row_without_values_gets_no_cluster_and_the_others_keep_their_numbers() {
    let project = Project::new(&format!(
        "metrics = ['noise', 'silhouette']\n{DATASET}distance = 'euclidean'\n\
         [[method]]\nname = 'k-prototypes'\nk = 2\n[[method]]\nname = 'fdca'\nk = 2\ndc = 1"
    ));
    let run_and_read_outputs = || {
        project.run(&[]);
        let results = Results::read(&project.path("results/study")).unwrap();
        let read_output = |row: &Score| match results.read_output(&row.to_cell_id()).unwrap() {
            Some(Output::Clustering(clustering)) => (clustering, row.value.unwrap()),
            other => panic!("{other:?}"),
        };
        let silhouettes = results.scores.iter().filter(|row| row.metric != "noise");
        silhouettes.map(read_output).collect::<Vec<_>>()
    };
    let expected = run_and_read_outputs();
    project.write("six.csv", &TABLE.replace("kind\n", "kind\n,,a\n,,b\n"));
    for ((actual, silhouette), (expected, expected_silhouette)) in
        run_and_read_outputs().into_iter().zip(expected)
    {
        assert_eq!(actual.labels[..2], [None, None]);
        assert_eq!(actual.count_clusters(), 2);
        let shifted_centres: Vec<usize> = expected.centres.iter().map(|row| row + 2).collect();
        assert_eq!(actual.centres, shifted_centres);
        for (name, values) in expected.per_row {
            assert_eq!(actual.per_row[&name][2..], values);
        }
        assert!((silhouette - expected_silhouette * 0.75).abs() < 1e-9);
    }
}

#[test]
fn only_files_that_reprise_wrote_are_removed() {
    let spec = |name| {
        format!(
            "{}[[figure]]\nname = '{name}'\nx = 'n'",
            make_script_spec("", "[1, 2]")
        )
    };
    let project = Project::new(&spec("old"));
    project.run(&[]);
    let user_files = [
        "figures/edit.png",
        "figures/old.eps",
        "tables/mine.csv",
        "outputs/six/mine.json",
    ];
    let user_files = user_files.map(|file| format!("results/study/{file}"));
    user_files
        .iter()
        .for_each(|file| project.write(file, "mine"));
    project.write("study.toml", &spec("new").replace("[1, 2]", "[3, 4]"));
    project.run(&[]);
    project.expect_exit(0, &["report", "results"]);
    assert!(user_files.iter().all(|file| project.read(file) == "mine"));
    assert!(project.path("results/study/figures/new.png").exists());
    assert!(!project.path("results/study/figures/old.png").exists());
    assert_eq!(
        project
            .list_files("results/study/outputs/six/command")
            .len(),
        2
    );
}

#[test]
fn unlabelled_rows_and_skipped_scores_are_reported() {
    let project = Project::new(&format!(
        "{DATASET}[[dataset]]\nname = 'bare'\npath = 'six.csv'\n[[method]]\nname = 'pam'\nk = 2"
    ));
    project.write("six.csv", &format!("{TABLE}0.2,0.2,\n"));
    let stderr = project.run(&[]).stderr;
    let expected_note = "six: the scores leave out 1 row without a label";
    assert!(stderr.contains(expected_note), "{stderr}");
    assert!(
        project
            .read("results/study/report.html")
            .contains(expected_note)
    );
    assert!(
        stderr.contains("pam on bare: the data set has no classes"),
        "{stderr}"
    );
}

#[test]
fn best_does_not_favour_a_setting_that_labels_rows_as_noise() {
    for metric in ["purity", "r_false"] {
        let project = Project::new(&format!(
            "{}best = '{metric}'",
            make_script_spec("", "[1, 2]")
        ));
        let script = "[ $1 = 1 ] && printf '%s\\n' 0 0 -1 -1 -1 -1 || printf '%s\\n' 0 0 1 1 1 1";
        project.write("method.sh", script);
        project.run(&[]);
        assert!(project.read_scores()[0].params.ends_with("n=2"));
    }
}

#[test]
fn the_default_table_names_the_best_setting_and_those_that_failed() {
    let project = Project::new(&format!(
        "metrics = ['ari']\n{DATASET}[[method]]\nname = 'pam'\nk = [2, 3, 200]\nbest = 'ari'"
    ));
    let table = project.expect_exit(1, &["run", "study.toml"]).stdout;
    let has_row = |name, value| {
        table
            .lines()
            .any(|row| row.contains(name) && row.contains(value))
    };
    assert!(
        has_row("pam, k=2 ", "1.000") && has_row("pam, k=200", "failed"),
        "{table}"
    );
    assert!(!table.contains("k=3"));
    assert!(
        project
            .read("results/study/report.html")
            .contains("The best of each sweep")
    );
}

#[test]
fn test_images_of_another_size_fail_the_plan() {
    let project = Project::new(
        "metrics = ['recognition']\nmethod = [{ name = 'true-labels' }]\n\
         dataset = [{ path = 'train', test = { path = 'test' } }]",
    );
    let save = |file: &str, side: u32| {
        let path = project.path(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let shade = if file.contains("dark") { 10 } else { 200 };
        let image = image::GrayImage::from_pixel(side, side, [shade].into());
        image.save(path).unwrap();
    };
    save("train/dark/1.png", 16);
    save("train/light/1.png", 16);
    save("test/light/1.png", 20);
    for (side, expected) in [(20, "test images 20×20"), (16, "one size")] {
        save("test/dark/1.png", side);
        let error = project.expect_exit(2, &["run", "study.toml"]).stderr;
        assert!(error.contains(expected), "{error}");
    }
    assert!(!project.path("results").exists());
}
