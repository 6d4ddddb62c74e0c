//! A metric that an external program computes.

use std::fmt::Write;
use std::time::Duration;

use super::Command;
use super::exchange::DataFile;
use super::process::Invocation;
use crate::data::{Classes, format_excerpt};
use crate::method::{MethodError, Parameters, configure};
use crate::metrics::{ClusteringInput, MetricResult};

/// Scores a clustering by running a program on its data and labels.
pub(crate) struct CommandMetric {
    command: Command,
    needs_classes: bool,
    timeout: Option<Duration>,
}

impl CommandMetric {
    /// Validates the `parameters` of a [`Command`]. The program gets the classes only if
    /// `needs_classes` is set.
    pub fn new(
        parameters: &Parameters,
        needs_classes: bool,
        timeout: Option<Duration>,
    ) -> Result<Self, String> {
        Ok(Self {
            command: configure(parameters)?,
            needs_classes,
            timeout,
        })
    }

    /// Runs the program, and parses the number that it prints.
    pub fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let labels = self.format_labels(input)?;
        let write_labels = || {
            let file = tempfile::NamedTempFile::with_suffix(".csv")?;
            std::fs::write(file.path(), labels).map(|()| file)
        };
        let labels_file = write_labels().map_err(|error| {
            MethodError::Failed(format!("cannot write the labels for the program: {error}"))
        })?;
        let output = self.command.run(&Invocation {
            data: &*DataFile::get_or_write(input.data()?.without_empty_rows())?,
            placeholders: &[
                ("labels", labels_file.path().to_string_lossy().into_owned()),
                ("noise_policy", input.noise_policy().to_string()),
            ],
            max_output_bytes: 0,
            expected_output: "; print one number".into(),
            timeout: self.timeout,
        })?;
        parse_score(output.trim()).map_err(|message| self.command.make_error(&message))
    }

    /// Returns CSV with a line for each row of the data file. Noise and an unknown class are -1.
    fn format_labels(&self, input: &ClusteringInput<'_>) -> Result<String, MethodError> {
        let classes = self.needs_classes.then(|| input.classes()).transpose()?;
        let data = input.data()?;
        let mut text = String::from(match classes {
            Some(_) => "cluster,class\n",
            None => "cluster\n",
        });
        let to_number = |code: Option<u32>| code.map_or(-1, i64::from);
        for row in (0..data.without_empty_rows().rows()).map(|row| data.to_original_row(row)) {
            let cluster = to_number(input.labels()[row]);
            let class = classes.map(|codes| Some(codes[row]).filter(|&it| it != Classes::MISSING));
            match class.map(to_number) {
                Some(class) => writeln!(text, "{cluster},{class}"),
                None => writeln!(text, "{cluster}"),
            }
            .expect("writing to a String cannot fail");
        }
        Ok(text)
    }
}

/// Parses a finite number, or a spelling of "undefined".
fn parse_score(output: &str) -> Result<Option<f64>, String> {
    if ["na", "nan", "none"].contains(&&*output.to_lowercase()) {
        return Ok(None);
    }
    match output.parse::<f64>() {
        Ok(score) if score.is_finite() => Ok(Some(score)),
        _ => Err(format!(
            "printed `{}`; print one finite number, or NA where the metric is undefined, and \
             anything else to standard error",
            format_excerpt(output)
        )),
    }
}
