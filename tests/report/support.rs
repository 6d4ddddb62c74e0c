//! Fixtures: result directories with given scores, and a working directory for the binary.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use reprise::metrics::{METRICS, Task, find_metric};
use reprise::report::claims::{self, ClaimResult};
use reprise::report::{Rendered, render};
use reprise::results::{
    DatasetRecord, FORMAT, Manifest, MethodRecord, Score, Status, Timing, write_results,
};
use tempfile::TempDir;

/// A builder of a temporary result directory.
pub struct ResultFixture {
    pub manifest: Manifest,
    scores: Vec<Score>,
    root: TempDir,
}

impl ResultFixture {
    /// Each line is `dataset | method | params | label_use | metric | a value for each seed`.
    /// A value may be a status, and a metric may be `class/metric`. A cell takes a second for
    /// each letter in its data set's name.
    pub fn new(lines: &str) -> Self {
        let mut manifest = Manifest {
            format: FORMAT,
            name: "test".into(),
            title: "Test".into(),
            ..Manifest::default()
        };
        let mut scores = Vec::new();
        for line in lines.trim().lines() {
            let fields: Vec<&str> = line.split('|').map(str::trim).collect();
            let [dataset, method, params, label_use, metric, values] = fields[..] else {
                panic!("not six fields: {line}");
            };
            let (group, metric) = metric.split_once('/').unwrap_or(("", metric));
            register_names(&mut manifest, [dataset, method, group, metric]);
            for (value, seed) in values.split(' ').zip(0..) {
                let status = serde_json::from_value(value.into()).unwrap_or(Status::Ok);
                scores.push(Score {
                    dataset: dataset.into(),
                    method: method.into(),
                    params: params.into(),
                    seed,
                    label_use: label_use.into(),
                    group: group.into(),
                    metric: metric.into(),
                    value: value.parse().ok(),
                    status,
                    reason: if status == Status::Ok { "" } else { "a reason" }.into(),
                });
            }
        }
        Self {
            manifest,
            scores,
            root: TempDir::new().unwrap(),
        }
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    /// Writes the result files with `views` as their spec, and renders them.
    pub fn render(&self, views: &str) -> Rendered {
        let manifest = Manifest {
            spec: views.into(),
            ..self.manifest.clone()
        };
        let successful_rows = self.scores.iter().filter(|row| row.status == Status::Ok);
        let cells: std::collections::BTreeSet<_> = successful_rows.map(Score::to_cell_id).collect();
        let timings = cells.into_iter().map(|cell| Timing {
            seconds: cell.dataset.len() as f64,
            dataset: cell.dataset,
            method: cell.method,
            params: cell.params,
            seed: cell.seed,
        });
        let timings: Vec<_> = timings.collect();
        write_results(self.path(), &manifest, &self.scores, &timings).unwrap();
        render(self.path()).unwrap()
    }

    /// Renders a table with these keys, and returns its Markdown.
    pub fn render_table(&self, keys: &str) -> String {
        let rendered = self.render(&format!("[[table]]\nname = 't'\n{keys}"));
        assert_eq!(rendered.notes, [""; 0]);
        self.read("tables/t.md").replacen("**t**\n\n", "", 1)
    }

    /// Renders a claim with these keys, and returns its verdict.
    pub fn render_claim(&self, keys: &str) -> ClaimResult {
        let table = "table = [{ name = 'data', kind = 'datasets' }]";
        self.render(&format!("{table}\n[[claim]]\ntext = 'It is so'\n{keys}"));
        claims::read(self.path()).unwrap().remove(0)
    }

    pub fn read(&self, file: &str) -> String {
        read(&self.path().join(file))
    }
}

/// Adds any new names to the manifest. A method whose name begins with `R` is a reconstruction.
fn register_names(manifest: &mut Manifest, [dataset, method, group, metric]: [&str; 4]) {
    if !manifest
        .datasets
        .iter()
        .any(|existing| existing.title == dataset)
    {
        manifest.datasets.push(DatasetRecord {
            title: dataset.into(),
            rows: 50 * (manifest.datasets.len() + 1),
            numeric: 4,
            ..DatasetRecord::default()
        });
    }
    let record = manifest
        .datasets
        .iter_mut()
        .find(|existing| existing.title == dataset);
    let classes = &mut record.unwrap().classes;
    if !group.is_empty() && !classes.iter().any(|class| class == group) {
        classes.push(group.into());
    }
    if !manifest
        .methods
        .iter()
        .any(|existing| existing.title == method)
    {
        manifest.methods.push(MethodRecord {
            title: method.into(),
            reconstruction: method.starts_with('R'),
            ..MethodRecord::default()
        });
    }
    if !manifest.metrics.iter().any(|existing| existing == metric) {
        manifest.metrics.push(metric.into());
        let actual = Task::ALL
            .into_iter()
            .find_map(|task| find_metric(METRICS, task, metric).ok());
        let record = actual.map(|metric| metric.info.into()).unwrap_or_default();
        manifest.metric_records.insert(metric.into(), record);
    }
}

/// Three methods on three data sets; `B` has three seeds.
pub fn create_comparison_fixture() -> ResultFixture {
    ResultFixture::new(
        "
        iris  | A | | none | ari | 0.9
        iris  | B | | k    | ari | 0.5 0.6 0.7
        iris  | R | | none | ari | 0.3
        zoo   | A | | none | ari | 0.4
        zoo   | B | | k    | ari | 0.8 0.8 0.8
        zoo   | R | | none | ari | skipped
        heart | A | | none | ari | 0.5
        heart | B | | k    | ari | 0.1 0.2 0.3
        heart | R | | none | ari | 0.5",
    )
}

/// A sweep of `dc` beside a method without it.
pub fn create_sweep_fixture() -> ResultFixture {
    ResultFixture::new(
        "
        iris | A | dc=2  | none | ari | 0.2
        iris | A | dc=5  | none | ari | 0.6
        iris | A | dc=10 | none | ari | 0.55
        iris | B |       | none | ari | 0.4
        zoo  | A | dc=2  | none | ari | 0.1
        zoo  | A | dc=5  | none | ari | 0.3
        zoo  | A | dc=10 | none | ari | 0.7
        zoo  | B |       | none | ari | 0.2",
    )
}

/// A temporary working directory for the binary, with its own cache.
pub struct TestDirectory(TempDir);

/// A command's exit status and output.
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, content: &str) {
        reprise::files::write_atomically(&self.path(file), content.as_bytes()).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        read(&self.path(file))
    }

    pub fn try_run(&self, arguments: &str) -> CommandOutput {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reprise"));
        command
            .current_dir(self.0.path())
            .env("REPRISE_CACHE", self.path("cache"));
        let output = command.args(arguments.split(' ')).output().unwrap();
        CommandOutput {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs a command, asserts that it succeeds, and returns its standard output.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.try_run(arguments);
        assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
        output.stdout
    }
}

#[track_caller]
fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Compares line by line, ignoring blank lines and indentation.
#[track_caller]
pub fn assert_lines(actual: &str, expected: &str) {
    let normalize = |text: &str| {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n")
    };
    assert!(normalize(actual) == normalize(expected), "found:\n{actual}");
}

#[track_caller]
pub fn assert_contains(actual: &str, part: &str) {
    assert!(actual.contains(part), "no `{part}` in:\n{actual}");
}
