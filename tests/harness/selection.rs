//! How `--only` and `--set` resolve names, and the remedies of their errors.

use crate::project::{DATASET, Project};

/// Returns a project in which `pam` is a title and a name, and `six` a data set and a method.
fn create_project() -> Project {
    Project::new(&format!(
        "{DATASET}[[method]]\nname = 'pam'\nk = 2\n[[method]]\nname = 'pam'\ntitle = 'pam.large'\nk = 3\n\
         [[method]]\nname = 'k-means'\ntitle = 'six'\nk = 4\n"
    ))
}

/// Returns `METHOD PARAMS` for each setting that a dry run with `arguments` lists.
fn list_settings(project: &Project, arguments: &[&str]) -> Vec<String> {
    let stdout = project.run(&[&["--dry-run"], arguments].concat()).stdout;
    let rows = stdout.lines().filter(|line| line.starts_with("six"));
    rows.map(|row| Vec::from_iter(row.split_whitespace())[1..3].join(" "))
        .collect()
}

#[test]
fn a_title_outranks_a_name_and_a_qualifier_overrides_that() {
    let project = create_project();
    let select = |name| list_settings(&project, &["--only", name]);
    assert_eq!(select("pam"), ["pam k=2"]);
    assert_eq!(select("pam.large"), ["pam.large k=3"]);
    assert_eq!(select("all.pam"), ["pam k=2", "pam.large k=3"]);
    assert_eq!(select("k-means"), ["six k=4"]);
    assert_eq!(select("method.six"), ["six k=4"]);
    assert_eq!(select("dataset.six").len(), 3);
    let stderr = project.run(&["--dry-run", "--only", "pam"]).stderr;
    assert!(stderr.contains("`--only all.pam`"), "{stderr}");

    let assign = |assignment| list_settings(&project, &["--set", assignment]);
    assert_eq!(assign("pam.k=5"), ["pam k=5", "pam.large k=3", "six k=4"]);
    assert_eq!(
        assign("pam.large.k=5"),
        ["pam k=2", "pam.large k=5", "six k=4"]
    );
    assert_eq!(
        assign("all.pam.k=5"),
        ["pam k=5", "pam.large k=5", "six k=4"]
    );
    assert_eq!(
        assign("method.six.k=5"),
        ["pam k=2", "pam.large k=3", "six k=5"]
    );
}

#[test]
fn a_name_of_both_a_data_set_and_a_method_is_refused() {
    for arguments in [["--only", "six"], ["--set", "six.scaling=none"]] {
        let arguments = [&["run", "study.toml"][..], &arguments].concat();
        let stderr = create_project().expect_exit(2, &arguments).stderr;
        assert!(
            stderr.contains("`dataset.six") && stderr.contains("`method.six"),
            "{stderr}"
        );
    }
}

#[test]
fn a_conflict_with_a_key_of_the_spec_names_the_removal_that_ends_it() {
    let project = Project::new(&format!(
        "{DATASET}[[method]]\nname = 'fdca'\ndc_percent = 2\n\
         [[method]]\nname = 'dbscan'\non.six.eps = 0.1\n"
    ));
    for (assignment, removal) in [
        ("dc=0.1", "dc_percent="),
        ("fdca.dc=0.1", "fdca.dc_percent="),
        ("eps_percent=5", "eps="),
    ] {
        let stderr = project
            .expect_exit(2, &["run", "study.toml", "--set", assignment])
            .stderr;
        assert!(
            stderr.contains(&format!("add `--set {removal}`")),
            "{stderr}"
        );
        project.run(&["--dry-run", "--set", assignment, "--set", removal]);
    }
}
