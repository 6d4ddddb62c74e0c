//! Users' programs: the `command` method, which never sees the classes, and `[[metric]]`.

mod dependencies;
mod exchange;
mod metric;
mod process;
mod process_tree;

pub(crate) use dependencies::{FileSnapshot, Fingerprinter};
pub(crate) use metric::CommandMetric;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use self::exchange::DataFile;
use self::process::Invocation;
use crate::cluster::{self, Clusterer, Clustering};
use crate::data::Table;
use crate::method::{Details, Info, Method, MethodError, Parameters, Seed};
use crate::retrieval::{self, Index, Mark, Query, Ranking, Retriever};
use crate::text;

/// The parameter that carries the spec's directory; a spec cannot contain this key.
pub(crate) const DIRECTORY_KEY: &str = "(directory)";

/// The key in [`Details::values`] of the fit time that a program printed.
pub(crate) const FIT_SECONDS_KEY: &str = "(fit seconds)";

/// The output limit for each row, when clustering.
const MAX_LABEL_BYTES: usize = 256;
/// The output limit for each pair of rows, in retrieval: a row index and its separator.
const MAX_RANK_BYTES: usize = 12;

/// Runs an external program.
#[derive(Deserialize, JsonSchema)]
pub struct Command {
    /// The program and its arguments; no shell reads them. `{data}` becomes the path of a CSV file,
    /// `{seed}` a seed, and `{NAME}` the value of any other key of the method.
    command: Vec<String>,
    /// The files and directories that hold the program's code. A `command` is cached only if it
    /// has them, and runs again when one changes.
    #[serde(default)]
    depends: Vec<String>,
    #[serde(default, rename = "(directory)")]
    #[schemars(skip)]
    directory: PathBuf,
    #[serde(flatten)]
    parameters: Parameters,
}

impl Method for Command {
    const INFO: Info = Info {
        name: "command",
        summary: "Runs a program of your own, and reads labels or rankings from what it prints",
        source: "",
        reconstruction: false,
    };

    fn check(&self) -> Result<(), String> {
        if self.command.first().is_none_or(String::is_empty) {
            return Err("`command` needs a program: command = [\"python3\", \"method.py\"]".into());
        }
        match ["data", "seed"]
            .into_iter()
            .find(|&name| self.parameters.contains_key(name))
        {
            Some(name) => Err(format!(
                "`{{{name}}}` is substituted by reprise; rename the parameter `{name}`"
            )),
            None => Ok(()),
        }
    }

    fn is_random(&self) -> bool {
        self.command
            .iter()
            .any(|argument| argument.contains("{seed}"))
    }
}

impl Command {
    /// Runs the program as a method. Returns its output, which may have `max_line_bytes` on average
    /// for each of `row_count` rows, and the details that hold the fit time if it printed one.
    fn run_method(
        &self,
        data: &DataFile,
        seed: Seed,
        row_count: usize,
        max_line_bytes: usize,
    ) -> Result<(String, Details), MethodError> {
        // Small enough for R's `set.seed` and NumPy's `random_state`.
        let seed = seed.derive("command").0 % (1 << 31);
        let rows = text::format_count(row_count, "row");
        let mut output = self.run(&Invocation {
            data,
            placeholders: &[("seed", seed.to_string())],
            max_output_bytes: row_count.saturating_mul(max_line_bytes),
            expected_output: format!(" for {rows}; print one line for each row"),
            // The executor enforces a cell's timeout.
            timeout: None,
        })?;
        let seconds = exchange::take_fit_seconds(&mut output).map_err(|it| self.make_error(&it))?;
        let details = Details {
            values: seconds
                .map(|it| (FIT_SECONDS_KEY.into(), it))
                .into_iter()
                .collect(),
            ..Details::default()
        };
        Ok((output, details))
    }
}

impl Clusterer for Command {
    fn cluster(&self, input: &cluster::Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = DataFile::get_or_write(input)?;
        let (output, details) = self.run_method(&data, seed, input.rows(), MAX_LABEL_BYTES)?;
        let labels = exchange::parse_labels(&output, input.rows());
        Ok(Clustering {
            labels: labels.map_err(|message| self.make_error(&message))?,
            details,
            ..Clustering::default()
        })
    }
}

impl Retriever for Command {
    fn index(&self, input: &retrieval::Input, seed: Seed) -> Result<Box<dyn Index>, MethodError> {
        let write = || DataFile::write(&Table::from_matrix(&input.features));
        let data = input.stages.get("command", write)?;
        let row_count = input.features.rows();
        let (output, details) =
            self.run_method(&data, seed, row_count, row_count * MAX_RANK_BYTES)?;
        let rankings = exchange::parse_rankings(&output, row_count);
        let rankings = rankings.map_err(|message| self.make_error(&message))?;
        Ok(Box::new(PrintedRankings { rankings, details }))
    }
}

struct PrintedRankings {
    /// The prefix of each query's ranking, as printed by the program.
    rankings: Vec<Vec<u32>>,
    details: Details,
}

impl Index for PrintedRankings {
    fn details(&self) -> Details {
        self.details.clone()
    }

    fn rank(&self, query: Query<'_>, _marks: &[Mark]) -> Ranking {
        let mut order = match query {
            Query::Member(row) => self.rankings[row].clone(),
            Query::Outside(_) => Vec::new(),
        };
        // Unlisted rows follow in a pseudo-random order: files are often sorted by class, so the
        // file order would score above chance.
        let mut is_listed = vec![false; self.rankings.len()];
        order.iter().for_each(|&row| is_listed[row as usize] = true);
        let listed_count = order.len();
        order.extend((0..self.rankings.len() as u32).filter(|&row| !is_listed[row as usize]));
        order[listed_count..].sort_unstable_by_key(|row| row.wrapping_mul(0x9E37_79B9));
        Ranking {
            scores: (0..order.len()).map(|rank| -(rank as f64)).collect(),
            order,
        }
    }
}
