//! `[[metric]]`: a metric that a user's program computes.

use reprise::results::{Results, Status};

use crate::project::{DATASET, Project, wait_until};

/// Prints the number of rows whose cluster differs from the first row's, and logs its input.
const METRIC_SCRIPT: &str = "echo call >> calls; cat > data.csv; cp \"$1\" labels.csv; echo $2 > policy\n\
    awk -F, 'NR == 2 { first = $1 } NR > 1 && $1 != first { count++ } END { print count + 0 }' \"$1\"\n";

fn create_project(metric_keys: &str, other_entries: &str) -> Project {
    let project = Project::new(&format!(
        "metrics = ['ari', 'others']\n{DATASET}[[metric]]\nname = 'others'\n\
         command = ['sh', 'metric.sh', '{{labels}}', '{{noise_policy}}']\ndirection = 'lower'\n\
         {metric_keys}\n[[method]]\nname = 'k-means'\nk = 2\n{other_entries}"
    ));
    project.write("metric.sh", METRIC_SCRIPT);
    project
}

fn get_score(project: &Project) -> (Option<f64>, Status, String) {
    let row = project.read_scores().pop().unwrap();
    assert_eq!(row.metric, "others");
    (row.value, row.status, row.reason.to_string())
}

#[test]
fn the_program_gets_the_data_the_labels_and_the_classes_unless_it_declines_them() {
    let project = create_project("", "");
    project.run(&[]);
    assert_eq!(get_score(&project).0, Some(3.0));
    assert!(project.read("data.csv").starts_with("x,y\n0,"));
    assert_eq!(project.read("policy"), "singletons\n");
    let labels = project.read("labels.csv");
    let classes = Vec::from_iter(labels.lines().map(|line| line.split_once(',').unwrap().1));
    assert_eq!(classes, ["class", "0", "0", "0", "1", "1", "1"]);

    project.run(&["--set", "others.needs_classes=false"]);
    assert!(!project.read("labels.csv").contains(','));
}

#[test]
fn best_views_claims_and_the_gate_use_its_direction() {
    let entries = "[[method]]\nname = 'pam'\nk = [1, 2]\nbest = 'others'\n\
        [[table]]\nname = 'main'\nmetric = 'others'\n\
        [[claim]]\ntext = 'Fewer'\nkind = 'lower'\nmetric = 'others'\nwhere = { method = 'pam' }\nthan = { method = 'k-means' }\n\
        [gate]\ndirection = 'better'\n";
    let project = create_project("depends = ['metric.sh']", entries);
    project.run(&[]);
    let row = project.read_scores().pop().unwrap();
    assert_eq!((&*row.params, &*row.label_use), ("k=1", "k+tuned"));
    assert!(project.read("results/study/tables/main.md").contains("**0"));
    let claims = project.read("results/study/claims.csv");
    assert!(
        claims.contains("reproduced") && !claims.contains("not reproduced"),
        "{claims}"
    );

    project.write(
        "study.toml",
        &project.read("study.toml").replace("k = [1, 2]", "k = 1"),
    );
    project.expect_exit(0, &["check", "study.toml", "--update"]);
    project.write("metric.sh", "echo 0");
    project.expect_exit(0, &["check", "study.toml"]);
    project.write("metric.sh", "echo 9");
    project.expect_exit(1, &["check", "study.toml"]);
}

#[test]
fn a_score_is_cached_only_with_depends_and_until_a_dependency_changes() {
    let project = create_project("", "");
    assert!(project.run(&[]).stderr.contains("others is not cached"));
    project.run(&[]);
    assert_eq!(project.count_calls(), 2);

    let project = create_project("depends = ['library']", "");
    project.write("library/module", "1");
    project.run(&[]);
    project.run(&[]);
    project.run(&["--out", "elsewhere"]);
    assert_eq!(project.count_calls(), 1);
    project.write("library/module", "2");
    project.run(&[]);
    assert_eq!(project.count_calls(), 2);
    project.run(&["--set", "scaling=none"]);
    project.run(&["--set", "noise_policy=exclude"]);
    project.expect_exit(0, &["check", "study.toml", "--update"]);
    assert_eq!(project.count_calls(), 5);
}

#[test]
fn noise_is_minus_one_and_the_score_is_adjusted() {
    let project = create_project(
        "",
        "[[method]]\nname = 'command'\ncommand = ['sh', 'method.sh']\n",
    );
    project.write("method.sh", "printf '0\\n0\\n0\\n1\\n-1\\n-1\\n'");
    project.write("metric.sh", "grep -c '^[01],' \"$1\"");
    project.run(&[]);
    let results = Results::read(&project.path("results/study")).unwrap();
    assert_eq!(results.scores[1].value, Some(4.0));
    assert_eq!(
        results.manifest.noise_adjustments[0].get_score("others"),
        Some(6.0)
    );
}

#[test]
fn bad_output_fails_the_score_and_not_the_other_metrics() {
    for (script, status, reason) in [
        ("echo NA", Status::Skipped, "others is undefined"),
        ("echo 1; echo 2", Status::Failed, "print one finite number"),
        ("echo inf", Status::Failed, "printed `inf`"),
        ("true", Status::Failed, "print one finite number"),
        ("yes", Status::Failed, "printed more than"),
        ("echo broken >&2; exit 3", Status::Failed, "broken"),
    ] {
        let project = create_project("", "");
        project.write("metric.sh", script);
        project.expect_exit(status.is_failure().into(), &["run", "study.toml"]);
        assert_eq!(project.read_statuses(), [Status::Ok, status]);
        assert!(get_score(&project).2.contains(reason), "{script}");
    }
}

#[test]
fn the_timeout_kills_the_program_and_its_children() {
    for redirection in ["", "exec > /dev/null;"] {
        let project = create_project("timeout = '1s'", "");
        project.write(
            "metric.sh",
            &format!("{redirection} sleep 600 & echo $! > pid; wait"),
        );
        project.expect_exit(1, &["run", "study.toml"]);
        assert!(get_score(&project).2.contains("timeout of 1s"));
        wait_until("the child has exited", || project.has_child_exited());
    }
}

#[test]
fn an_invalid_entry_is_refused_with_its_line() {
    for (valid, invalid, message) in [
        ("direction = 'lower'", "", "missing key `direction`"),
        (
            "direction = 'lower'",
            "direction = 'lower'\ndepend = []",
            "`depends`",
        ),
        (
            "name = 'others'",
            "name = 'ari'",
            "another metric is called `ari`",
        ),
        ("name = 'others'", "name = '=1+1'", "a letter followed by"),
        ("['sh',", "['./absent',", "cannot find the program"),
        (
            "metrics = ['ari', 'others']",
            "task = 'retrieval'",
            "scores clusterings",
        ),
    ] {
        let project = create_project("", "");
        project.write(
            "study.toml",
            &project.read("study.toml").replace(valid, invalid),
        );
        let stderr = project.expect_exit(2, &["run", "study.toml"]).stderr;
        assert!(
            stderr.contains(message) && stderr.contains("study.toml:"),
            "{stderr}"
        );
    }
}
