//! The `command` method.

use crate::project::{DATASET, Project, SCRIPT, make_script_spec};

#[test]
fn the_program_gets_the_data_without_labels_and_its_arguments_as_written() {
    let project = Project::new(&format!(
        "seeds = 2\n{DATASET}scaling = 'none'\n\
         [[method]]\nname = 'command'\nk = 'classes'\nword = '$(touch bad); *'\n\
         command = ['sh', 'method.sh', '{{seed}}', '{{data}}', '{{word}}']"
    ));
    project.write("method.sh", &format!("cat > piped; cp \"$2\" named; echo \"$3 $REPRISE_TYPES $REPRISE_PARAMETERS\" > arguments\n{SCRIPT}"));
    project.run(&["--jobs", "1"]);
    assert!(project.read("piped").starts_with("x,y\n0.1,0.2\n"));
    assert_eq!(project.read("named"), project.read("piped"));
    assert_eq!(
        project.read("arguments"),
        "$(touch bad); * nn {\"k\":2,\"word\":\"$(touch bad); *\"}\n"
    );
    assert!(!project.path("bad").exists());
    let seeds = project.read("calls");
    assert!(project.count_calls() == 2 && seeds.lines().next() != seeds.lines().last());
    assert_eq!(project.read_scores()[0].label_use, "k");
}

#[test]
fn a_change_to_what_the_program_depends_on_reruns_it() {
    let project = Project::new(&make_script_spec("", "1").replace("['method.sh']", "['library']"));
    for (content, calls) in [("one", 1), ("one", 1), ("two", 2)] {
        project.write("library/part.txt", content);
        project.run(&[]);
        assert_eq!(project.count_calls(), calls);
    }
}

#[test]
fn the_end_of_standard_error_is_the_failure_reason() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("method.sh", "echo 'no module named x' >&2; exit 3");
    project.expect_exit(1, &["run", "study.toml"]);
    assert_eq!(
        project.read_scores()[0].reason,
        "`sh` ended with exit status: 3: no module named x"
    );
}

#[test]
fn a_missing_program_is_a_spec_error() {
    let project = Project::new(&make_script_spec("", "1").replace("'sh'", "'no-such-program'"));
    assert!(
        project
            .expect_exit(2, &["run", "study.toml"])
            .stderr
            .contains("cannot find the program `no-such-program`")
    );
}

#[test]
fn rankings_are_scored_overall_and_by_class() {
    let project = Project::new(
        &make_script_spec("task = 'retrieval'", "1").replace("['ari']", "['precision@2']"),
    );
    project.write("method.sh", "printf '0 1\\n1 2\\n2 0\\n3 0\\n4 0\\n5 0\\n'");
    project.run(&[]);
    let scores = project.read_scores();
    let rows: Vec<_> = scores
        .iter()
        .map(|row| (&*row.group, row.value.unwrap()))
        .collect();
    assert_eq!(rows, [("", 0.75), ("a", 1.0), ("b", 0.5)]);
}

#[test]
fn a_command_without_depends_is_never_cached() {
    let project = Project::new(&make_script_spec("", "1").replace("depends = ['method.sh']", ""));
    project.run(&[]);
    assert!(project.run(&[]).stderr.contains("is not cached"));
    assert_eq!(project.count_calls(), 2);
}

#[test]
fn an_edit_during_a_cell_keeps_its_output_out_of_the_cache() {
    let spec = make_script_spec("", "1").replace("['method.sh']", "['labels']");
    let project = Project::new(&spec);
    project.write("labels", "0\n0\n0\n1\n1\n1\n");
    // On its first call, the script edits its dependency, uses it and reverts the edit.
    project.write(
        "method.sh",
        "if [ -e calls ]; then cat labels; else
           touch calls; cp -p labels saved; seq 6 > labels; cat labels; mv saved labels
         fi",
    );
    assert!(project.run(&[]).stderr.contains("changed during the run"));
    assert_eq!(project.read_scores()[0].value, Some(0.0));
    // This fills the cache, which must not validate the first result either.
    project.run(&["--out", "other"]);
    project.run(&[]);
    assert_eq!(project.read_scores()[0].value, Some(1.0));
}

#[test]
fn the_number_of_clusters_counts_as_k_under_other_names() {
    for (key, value, expected_argument, label_use) in [
        ("groups", "'classes'", "2\n", "k"),
        ("n_clusters", "3", "3\n", "k"),
        ("depth", "3", "3\n", "none"),
    ] {
        let spec = make_script_spec("", value).replace("{n}", &format!("{{{key}}}"));
        let project = Project::new(&spec.replace("\nn = ", &format!("\n{key} = ")));
        project.run(&[]);
        assert_eq!(project.read("calls"), expected_argument);
        assert_eq!(project.read_scores()[0].label_use, label_use);
    }
}

#[test]
fn a_printed_fit_time_replaces_the_time_of_the_process() {
    let project = Project::new(&make_script_spec("timing = true", "1"));
    let stderr = project.run(&[]).stderr;
    assert!(stderr.contains("include starting its program"), "{stderr}");
    let scores = project.read("results/study/scores.csv");

    for script in [
        format!("echo fit_seconds=1234; {SCRIPT}"),
        format!("{SCRIPT}printf 'fit_seconds= 1.234e3'"),
    ] {
        project.write("method.sh", &script);
        assert!(!project.run(&[]).stderr.contains("include starting"));
        assert!(
            project
                .read("results/study/timings.csv")
                .ends_with(",1234.0\n")
        );
        assert_eq!(project.read("results/study/scores.csv"), scores);
    }
    project.write("method.sh", &format!("{SCRIPT}echo fit_seconds=-1"));
    let stderr = project.expect_exit(1, &["run", "study.toml"]).stderr;
    assert!(stderr.contains("printed `fit_seconds=-1`"), "{stderr}");
}
