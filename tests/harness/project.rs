//! A temporary directory with its own spec, cache and results.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use reprise::results::{Score, Status, read_scores};

/// Two well-separated classes of three rows each.
pub const TABLE: &str =
    "x,y,kind\n0.1,0.2,a\n0.3,0.1,a\n0.2,0.4,a\n9.1,9.2,b\n9.4,9.1,b\n9.2,9.5,b\n";
pub const DATASET: &str = "[[dataset]]\nname = 'six'\npath = 'six.csv'\nlabel = 'kind'\n";
/// Appends its first argument to the file `calls`, and prints the correct labels for [`TABLE`].
pub const SCRIPT: &str = "echo \"$1\" >> calls\nprintf '0\\n0\\n0\\n1\\n1\\n1\\n'\n";

pub struct Project(tempfile::TempDir);

pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Returns a spec that runs `method.sh` on [`TABLE`] for each value in `n`.
pub fn make_script_spec(top_level_keys: &str, n: &str) -> String {
    format!(
        "metrics = ['ari']\n{top_level_keys}\n{DATASET}[[method]]\nname = 'command'\ncommand = ['sh', 'method.sh', '{{n}}']\n\
         depends = ['method.sh']\nn = {n}\n"
    )
}

pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(
            start_time.elapsed() < Duration::from_secs(120),
            "timed out waiting until {description}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Project {
    pub fn new(spec: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("study.toml", spec);
        project.write("six.csv", TABLE);
        project.write("method.sh", SCRIPT);
        project
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, content: &str) {
        reprise::files::write_atomically(&self.path(file), content.as_bytes()).unwrap();
    }

    /// Returns the content of `file`, or an empty string if it does not exist.
    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap_or_default()
    }

    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reprise"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        // An empty mirror: catalogue data is unavailable, and nothing is downloaded.
        command
            .env("REPRISE_CACHE", self.path("cache"))
            .env("REPRISE_MIRROR", self.path("mirror"));
        command
    }

    /// Runs `reprise` with `arguments`, and expects it to exit with `code`.
    #[track_caller]
    pub fn expect_exit(&self, code: i32, arguments: &[&str]) -> CommandOutput {
        let output = self.build_command(arguments).output().unwrap();
        let decode = |bytes| String::from_utf8(bytes).unwrap();
        let result = CommandOutput {
            code: output.status.code().unwrap(),
            stdout: decode(output.stdout),
            stderr: decode(output.stderr),
        };
        assert_eq!(result.code, code, "{}{}", result.stdout, result.stderr);
        result
    }

    /// Runs the spec with additional `arguments`, and expects exit code 0.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> CommandOutput {
        self.expect_exit(0, &[&["run", "study.toml"], arguments].concat())
    }

    /// Starts a run of the spec in the background, and discards its output.
    pub fn spawn_run(&self) -> Child {
        let mut command = self.build_command(&["run", "study.toml"]);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().unwrap()
    }

    /// Whether the process whose PID is in the file `pid` has exited.
    pub fn has_child_exited(&self) -> bool {
        let mut ps = Command::new("ps");
        ps.args(["-o", "stat=", "-p", self.read("pid").trim()]);
        let state = ps.output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    }

    pub fn read_scores(&self) -> Vec<Score> {
        read_scores(&self.path("results/study/scores.csv")).unwrap()
    }

    pub fn read_statuses(&self) -> Vec<Status> {
        self.read_scores().iter().map(|row| row.status).collect()
    }

    /// Returns the number of times that `method.sh` has run.
    pub fn count_calls(&self) -> usize {
        self.read("calls").lines().count()
    }

    pub fn list_files(&self, directory: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path(directory))
            .into_iter()
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .collect()
    }
}
