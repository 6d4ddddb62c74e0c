//! `reprise list`.

use std::process::ExitCode;

use anyhow::anyhow;

use super::output;
use crate::data::catalog;
use crate::method::Parameter;
use crate::metrics::{self, Direction, Task};
use crate::registry::{Entry, Registry};
use crate::spec::StageKeys;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to list
    #[arg(value_enum)]
    what: Listing,
    /// List only the method of this name
    name: Option<String>,
    /// Print Markdown tables
    #[arg(long)]
    markdown: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Listing {
    /// The catalogue
    Datasets,
    /// The methods, with their parameters
    Methods,
    /// The metrics
    Metrics,
}

pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        arguments.name.is_none() || arguments.what == Listing::Methods,
        "only `list methods` takes a name"
    );
    output::print_and_succeed(match arguments.what {
        Listing::Datasets => arguments.format_datasets(),
        Listing::Methods => arguments.format_methods(registry)?,
        Listing::Metrics => arguments.format_metrics(registry),
    })
}

impl Arguments {
    fn format_table<const N: usize>(
        &self,
        header: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> String {
        if !self.markdown {
            return output::format_columns(header, rows);
        }
        let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let rows = rows.map(|row| {
            let mut row = row.map(|cell| cell.replace('|', "\\|"));
            row[0] = format!("`{}`", row[0]);
            line(&row)
        });
        line(&header.map(String::from)) + &"|---".repeat(N) + "|\n" + &rows.collect::<String>()
    }

    fn format_datasets(&self) -> String {
        let row = |entry: &catalog::Entry| {
            let source = if entry.is_bundled() {
                "bundled"
            } else {
                "download"
            };
            [
                entry.name.clone(),
                entry.rows.to_string(),
                source.into(),
                entry.summary.clone(),
                entry.licence.clone(),
            ]
        };
        self.format_table(
            ["name", "rows", "source", "content", "licence"],
            catalog::list_entries().iter().map(row),
        )
    }

    fn format_metrics(&self, registry: &Registry) -> String {
        let row = |task: Task, metric: &metrics::Entry| {
            let better = match metric.info.direction {
                Direction::Higher => "higher",
                Direction::Lower => "lower",
                Direction::Both => "neither",
            };
            [
                metric.info.name.to_owned(),
                task.to_string(),
                better.into(),
                metric.info.summary.into(),
            ]
        };
        let rows = Task::ALL
            .into_iter()
            .flat_map(|task| registry.metrics(task).map(move |metric| row(task, metric)));
        self.format_table(["name", "task", "better", "meaning"], rows)
    }

    fn format_methods(&self, registry: &Registry) -> anyhow::Result<String> {
        let entries = || {
            Task::ALL
                .into_iter()
                .flat_map(|task| registry.methods(task))
        };
        let Some(name) = &self.name else {
            let format_task = |task| {
                let methods: String = registry
                    .methods(task)
                    .map(|entry| self.format_method(entry))
                    .collect();
                let summary =
                    "Keys that a `[[dataset]]` or a `[[method]]` may hold, whichever method runs.";
                methods
                    + &self.format_section(
                        &format!("Any {task} method"),
                        summary,
                        StageKeys::of(task).all(),
                    )
            };
            return Ok(Task::ALL.map(format_task).concat());
        };
        let unknown = || {
            anyhow!(text::format_unknown_name(
                "method",
                name,
                &entries().map(Entry::name).collect::<Vec<_>>()
            ))
        };
        entries()
            .find(|entry| entry.name() == name)
            .map(|entry| self.format_method(entry))
            .ok_or_else(unknown)
    }

    fn format_method(&self, entry: &Entry) -> String {
        let signature = entry.signature();
        let info = signature.info;
        let mark = if info.reconstruction {
            ", a reconstruction"
        } else {
            ""
        };
        let source = if info.source.is_empty() {
            String::new()
        } else {
            format!(" Source: {}.", info.source.trim_end_matches('.'))
        };
        let summary = format!("{}.{source}", info.summary.trim_end_matches('.'));
        self.format_section(
            &format!("{} ({}{mark})", info.name, entry.task()),
            &summary,
            signature.parameters().fields.iter(),
        )
    }

    fn format_section<'a>(
        &self,
        heading: &str,
        summary: &str,
        fields: impl Iterator<Item = &'a Parameter>,
    ) -> String {
        let row = |field: &Parameter| {
            let default = field.default().map(ToString::to_string).unwrap_or_default();
            let default = if field.required {
                "required".into()
            } else {
                default
            };
            [
                field.name.clone(),
                default,
                field.describe_allowed_values(),
                field.description(),
            ]
        };
        let mut rows = fields.map(row).peekable();
        if self.markdown {
            let header = ["parameter", "default", "values", "meaning"];
            let table = if rows.peek().is_some() {
                self.format_table(header, rows) + "\n"
            } else {
                String::new()
            };
            return format!("### {heading}\n\n{summary}\n\n{table}");
        }
        let lines = rows.map(|[name, default, allowed, meaning]| {
            let default = if default.is_empty() {
                default
            } else {
                format!(" [{default}]")
            };
            format!("    {name}: {allowed}{default}\n        {meaning}\n")
        });
        format!("{heading}\n  {summary}\n{}\n", lines.collect::<String>())
    }
}
