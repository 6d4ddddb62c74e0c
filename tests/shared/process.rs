//! Background servers, and an HTTP client for them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A child process that is killed on drop.
pub struct BackgroundProcess(Child);

impl BackgroundProcess {
    /// Spawns `command`, and returns the first line of its stdout that contains `ready_marker`.
    pub fn spawn(command: &mut Command, ready_marker: &str) -> (Self, String) {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut process =
            Self(child.unwrap_or_else(|error| panic!("cannot spawn {command:?}: {error}")));
        let mut lines = BufReader::new(process.0.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let line = lines.find(|line| line.contains(ready_marker));
        // A full pipe would block the process.
        std::thread::spawn(|| lines.for_each(drop));
        (
            process,
            line.expect("the process exited before it was ready"),
        )
    }
}

impl Drop for BackgroundProcess {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Builds a client that uses no proxy and returns responses of any status.
pub fn build_http_client() -> ureq::Agent {
    ureq::Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(180)))
        .build()
        .into()
}
