//! Runs the user's program and captures its standard output.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Command;
use super::exchange::DataFile;
use super::process_tree::ProcessTree;
use crate::method::MethodError;
use crate::results::format_value;
use crate::text;

/// Added to every output limit, so that a stray log line gets the more specific parse error.
const OUTPUT_MARGIN_BYTES: usize = 1 << 16;
/// Enough for complete rankings of ten thousand images.
const MAX_OUTPUT_BYTES: usize = 1_000_000_000;
/// How long a descendant, such as `tee`, may keep writing after the program has exited.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The input and the limits of one run of a program.
pub(super) struct Invocation<'a> {
    pub data: &'a DataFile,
    /// The values of the placeholders other than `{data}` and the parameters.
    pub placeholders: &'a [(&'a str, String)],
    /// The limit of standard output, before [`OUTPUT_MARGIN_BYTES`] is added.
    pub max_output_bytes: usize,
    /// Completes the error message for output beyond the limit.
    pub expected_output: String,
    pub timeout: Option<Duration>,
}

enum ExceededLimit {
    OutputSize,
    Timeout(Duration),
}

impl Command {
    /// Runs the program and returns its standard output.
    pub(super) fn run(&self, invocation: &Invocation<'_>) -> Result<String, MethodError> {
        let max_bytes = invocation
            .max_output_bytes
            .saturating_add(OUTPUT_MARGIN_BYTES);
        let max_bytes = max_bytes.min(MAX_OUTPUT_BYTES);
        let run = || {
            let stderr_log = tempfile::NamedTempFile::new()?;
            let mut command = self.build_command(invocation)?;
            command.stderr(stderr_log.reopen()?);
            let mut process = ProcessTree::spawn(command)?;
            let output = match read_stdout(&mut process, max_bytes, invocation.timeout)? {
                Ok(output) => output,
                Err(ExceededLimit::OutputSize) => {
                    return Ok(Err(format!(
                        "printed more than {}{}, and anything else to standard error",
                        text::format_bytes(max_bytes as u64),
                        invocation.expected_output
                    )));
                }
                Err(ExceededLimit::Timeout(timeout)) => {
                    return Ok(Err(format!("was stopped at the timeout of {timeout:?}")));
                }
            };
            let status = process.wait()?;
            if !status.success() {
                let log_tail = text::read_log_tail(stderr_log.path());
                return Ok(Err(format!("ended with {status}{log_tail}")));
            }
            io::Result::Ok(Ok(encoding_rs::UTF_8.decode(&output).0.into_owned()))
        };
        run()
            .unwrap_or_else(|error| Err(format!("could not be run: {error}")))
            .map_err(|message| self.make_error(&message))
    }

    /// Returns an error whose text is the program's name followed by `message`.
    pub(super) fn make_error(&self, message: &str) -> MethodError {
        MethodError::Failed(format!("`{}` {message}", self.command[0]))
    }

    /// Returns the program's path, resolved against the spec's directory, or `None` if it is a
    /// bare name to look up on `PATH`.
    pub(super) fn get_program_path(&self) -> Option<PathBuf> {
        let program = std::path::Path::new(&self.command[0]);
        (program.components().count() > 1).then(|| self.directory.join(program))
    }

    /// Returns the program's path or bare name.
    pub(super) fn get_program(&self) -> PathBuf {
        let path = self.get_program_path();
        path.unwrap_or_else(|| self.command[0].clone().into())
    }

    fn build_command(&self, invocation: &Invocation<'_>) -> io::Result<process::Command> {
        let data = invocation.data;
        let get_value = |name: &str| match invocation.placeholders.iter().find(|it| it.0 == name) {
            Some((_, value)) => Some(value.clone()),
            None if name == "data" => Some(data.file.path().to_string_lossy().into_owned()),
            None => self.parameters.get(name).map(format_value),
        };
        let arguments = self.command[1..].iter();
        let mut command = process::Command::new(self.get_program());
        command
            .args(arguments.map(|argument| substitute_placeholders(argument, get_value)))
            .current_dir(self.directory.join("."))
            .env(
                "REPRISE_PARAMETERS",
                serde_json::to_string(&self.parameters)?,
            )
            .env("REPRISE_TYPES", &data.types)
            .stdin(File::open(data.file.path())?)
            .stdout(Stdio::piped());
        Ok(command)
    }
}

/// Reads standard output until it is closed, or until [`DRAIN_TIMEOUT`] after `process` has
/// exited. With a `timeout`, it also waits for `process` to exit.
fn read_stdout(
    process: &mut ProcessTree,
    max_bytes: usize,
    timeout: Option<Duration>,
) -> io::Result<Result<Vec<u8>, ExceededLimit>> {
    let start_time = Instant::now();
    let mut reader = BufReader::with_capacity(1 << 16, process.take_stdout());
    let (sender, receiver) = mpsc::sync_channel(16);
    // Detached, because a daemon that left the process group can hold the pipe indefinitely.
    std::thread::Builder::new().spawn(move || {
        while let Ok(chunk @ [_, ..]) = reader.fill_buf()
            && sender.send(chunk.to_vec()).is_ok()
        {
            let length = chunk.len();
            reader.consume(length);
        }
    })?;

    let mut output = Vec::new();
    let mut exit_time: Option<Instant> = None;
    loop {
        if let Some(timeout) = timeout
            && start_time.elapsed() > timeout
            && !process.has_exited()?
        {
            return Ok(Err(ExceededLimit::Timeout(timeout)));
        }
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(chunk) if output.len() + chunk.len() > max_bytes => {
                return Ok(Err(ExceededLimit::OutputSize));
            }
            Ok(chunk) => output.extend(chunk),
            Err(RecvTimeoutError::Disconnected) if timeout.is_none() || process.has_exited()? => {
                break;
            }
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL_INTERVAL),
            Err(RecvTimeoutError::Timeout) => match exit_time {
                Some(time) if time.elapsed() > DRAIN_TIMEOUT => break,
                None if process.has_exited()? => exit_time = Some(Instant::now()),
                _ => {}
            },
        }
    }
    Ok(Ok(output))
}

/// Replaces each `{name}` for which `get_value` returns a value. It takes one pass, so a value is
/// never read as a placeholder, and the braces of an inline script are preserved.
pub(super) fn substitute_placeholders(
    argument: &str,
    get_value: impl Fn(&str) -> Option<String>,
) -> String {
    let mut segments = argument.split('{');
    let mut result = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        match segment
            .split_once('}')
            .and_then(|(name, rest)| Some((get_value(name)?, rest)))
        {
            Some((value, rest)) => result.extend([&value, rest]),
            None => result.extend(["{", segment]),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_placeholders_are_substituted_and_only_once() {
        let get_value = |name: &str| (name == "k").then(|| "{k}; rm".to_owned());
        assert_eq!(
            substitute_placeholders("--k={k} {x: {k}}", get_value),
            "--k={k}; rm {x: {k}; rm}"
        );
    }
}
