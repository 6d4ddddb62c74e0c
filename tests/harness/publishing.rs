//! Atomic publishing, verification on reading, and protection of the user's files.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use crate::project::{DATASET, Project, SCRIPT, make_script_spec};

const REPORT: [&str; 2] = ["report", "results/study"];
const RUN: [&str; 2] = ["run", "study.toml"];

fn drop_last_line(text: &str) -> String {
    let end = text.trim_end().rfind('\n').unwrap();
    text[..=end].to_owned()
}

/// Returns the content of every file under `results/study`, by path.
fn read_result_files(project: &Project) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = project.list_files("results/study").into_iter();
    paths
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

#[test]
fn a_kill_during_publishing_leaves_one_complete_result_and_the_users_files() {
    const SEED_COUNT: usize = 150;
    let make_spec = |title: &str| {
        format!(
            "seeds = {SEED_COUNT}\nmetrics = ['ari']\n{DATASET}\
             [[method]]\nname = 'k-means'\ntitle = '{title}'\nk = 2\nstarts = 1"
        )
    };
    let project = Project::new(&make_spec("version0"));
    project.run(&[]);
    project.write("results/study/tables/notes.txt", "mine");
    for version in 1..5 {
        let previous = project.path(format!("results/study/outputs/six/version{}", version - 1));
        let first_output = previous.read_dir().unwrap().next().unwrap().unwrap().path();
        project.write("study.toml", &make_spec(&format!("version{version}")));
        let mut run = project.spawn_run();
        // The kill follows the first visible change, as closely as polling allows.
        while first_output.exists() && run.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        run.kill().unwrap();
        run.wait().unwrap();

        let title = format!("version{version}");
        for file in [
            "manifest.toml",
            "scores.csv",
            "tables/scores.md",
            "report.html",
        ] {
            let content = project.read(&format!("results/study/{file}"));
            assert!(content.contains(&title), "{file} lacks {title}");
        }
        let outputs = project.list_files(&format!("results/study/outputs/six/{title}"));
        assert_eq!(outputs.len(), SEED_COUNT);
        assert_eq!(project.read("results/study/tables/notes.txt"), "mine");
    }
    project.expect_exit(0, &REPORT);
}

#[test]
fn publishing_preserves_the_directory_and_the_users_links() {
    let project = Project::new(&make_script_spec("", "1"));
    project.run(&[]);
    let directory = project.path("results/study");
    std::fs::create_dir(directory.join("empty")).unwrap();
    std::os::unix::fs::symlink("absent", directory.join("link")).unwrap();
    let inode = directory.metadata().unwrap().ino();
    project.write("study.toml", &make_script_spec("", "2"));
    project.run(&[]);
    assert!(project.read_scores()[0].params.ends_with("n=2"));
    assert_eq!(directory.metadata().unwrap().ino(), inode);
    assert!(directory.join("empty").is_dir() && directory.join("link").is_symlink());
}

#[test]
fn a_damaged_result_file_is_refused_by_report_diff_and_the_index() {
    let claim = "[[claim]]\ntext = 'Perfect'\nmetric = 'ari'\ntarget = 1\n";
    let project = Project::new(&(make_script_spec("", "[1, 2]") + claim));
    project.run(&["--out", "intact"]);
    project.run(&[]);
    for file in ["scores.csv", "timings.csv", "manifest.toml", "claims.csv"] {
        let path = format!("results/study/{file}");
        let content = project.read(&path);
        for damaged in [&*drop_last_line(&content), &content[..content.len() - 3]] {
            project.write(&path, damaged);
            let error = project
                .expect_exit(2, &["diff", "intact", "results"])
                .stderr;
            assert!(error.contains(file), "{error}");
            // `report` regenerates claims.csv.
            let is_view = file == "claims.csv";
            project.expect_exit(if is_view { 0 } else { 2 }, &["report", "results"]);
            assert_eq!(
                project.read("results/index.html").contains("Perfect"),
                is_view
            );
        }
        project.write(&path, &content);
    }
    let scores = project.read("results/study/scores.csv");
    project.write("results/study/scores.csv", &scores.replace("1.0", "0.5"));
    assert!(project.expect_exit(2, &REPORT).stderr.contains("checksum"));
    project.run(&[]);
    assert_eq!(project.read("results/study/scores.csv"), scores);
}

#[test]
fn a_truncated_result_of_format_1_is_refused() {
    let fixture = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/format-1/result"
    );
    let project = Project::new("");
    let files = ["manifest.toml", "scores.csv", "timings.csv"];
    let read = |file| std::fs::read_to_string(format!("{fixture}/{file}")).unwrap();
    let write = |file, content: &str| project.write(&format!("results/study/{file}"), content);
    files.into_iter().for_each(|file| write(file, &read(file)));
    project.expect_exit(0, &REPORT);
    for file in ["scores.csv", "timings.csv"] {
        let mut content = read(file);
        while content.lines().count() > 1 {
            content = drop_last_line(&content);
            write(file, &content);
            assert!(project.expect_exit(2, &REPORT).stderr.contains(file));
        }
        write(file, &read(file));
    }
}

#[test]
fn a_checkout_with_crlf_and_without_outputs_opens_and_can_be_replaced() {
    let project = Project::new(&make_script_spec("", "1"));
    project.run(&[]);
    std::fs::remove_dir_all(project.path("results/study/outputs")).unwrap();
    for (path, content) in read_result_files(&project) {
        let text = String::from_utf8(content).unwrap();
        std::fs::write(path, text.replace('\n', "\r\n")).unwrap();
    }
    project.expect_exit(0, &["diff", "results", "results"]);
    project.expect_exit(0, &REPORT);
    project.write("study.toml", &make_script_spec("", "2"));
    project.run(&[]);
}

#[test]
fn outputs_of_another_run_are_not_rendered() {
    let figure = "[[figure]]\nname = 'map'\nkind = 'map'\n";
    let project = Project::new(&(make_script_spec("", "1") + figure));
    project.run(&[]);
    project.write("method.sh", &SCRIPT.replace("0\\n1", "1\\n1"));
    project.run(&["--out", "pulled"]);
    // `git pull` updates the tracked files and leaves the ignored outputs/.
    for file in ["manifest.toml", "scores.csv", "timings.csv"] {
        let content = project.read(&format!("pulled/study/{file}"));
        project.write(&format!("results/study/{file}"), &content);
    }
    assert!(project.expect_exit(0, &REPORT).stderr.contains("outputs/"));
}

#[test]
fn run_and_report_refuse_to_overwrite_a_users_file() {
    let table = "[[table]]\nname = 'mine'\n";
    for file in [
        "tables/mine.csv",
        "summary.csv",
        "claims.csv",
        "report.html",
    ] {
        let project = Project::new(&make_script_spec("", "1"));
        project.run(&[]);
        project.write(&format!("results/study/{file}"), "mine");
        let manifest = project.read("results/study/manifest.toml");
        let edited = manifest.replace("\nn = 1\n", &format!("\nn = 1\n{table}"));
        project.write("results/study/manifest.toml", &edited);
        project.write("study.toml", &(make_script_spec("", "1") + table));
        let before = read_result_files(&project);
        for arguments in [REPORT, RUN] {
            let error = project.expect_exit(2, &arguments).stderr;
            assert!(error.contains(file), "{error}");
            assert!(read_result_files(&project) == before, "{file}");
        }
        assert!(
            project
                .path("results/study.partial/tables/mine.csv")
                .exists()
        );
        std::fs::remove_file(project.path(format!("results/study/{file}"))).unwrap();
        project.run(&[]);
    }
}

#[test]
fn another_programs_manifest_is_not_replaced() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("results/study/manifest.toml", "[package]\nname = 'mine'\n");
    assert!(project.expect_exit(2, &RUN).stderr.contains("not a result"));
    assert!(project.read("results/study/manifest.toml").contains("mine"));
    assert_eq!(project.count_calls(), 0);
}

#[test]
fn a_result_file_that_is_the_runs_input_is_not_replaced() {
    let project = Project::new(&make_script_spec("", "1"));
    project.run(&[]);
    let (path, table) = ("results/study/tables/scores.csv", project.read("six.csv"));
    project.write(path, &table);
    project.write(
        "study.toml",
        &make_script_spec("", "1").replace("six.csv", path),
    );
    assert!(project.expect_exit(2, &RUN).stderr.contains("input"));
    assert_eq!(project.read(path), table);
}
