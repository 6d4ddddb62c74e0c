//! `reprise diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;

use super::output;
use crate::progress::Step;
use crate::report::diff::Diff;
use crate::report::escape_markdown;
use crate::report::grid::to_single_line;
use crate::results::{Manifest, is_result_directory, require_result_directories};

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier result directory, or a directory of them
    #[arg(value_name = "BEFORE")]
    before: PathBuf,
    /// The later result directory, or a directory of them
    #[arg(value_name = "AFTER")]
    after: PathBuf,
    /// Omit scores that changed by no more than this
    #[arg(long, default_value_t = 0.0)]
    tolerance: f64,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

pub fn main(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    ensure!(arguments.tolerance >= 0.0, "--tolerance must be 0 or more");
    let mut sections = Vec::new();
    for (name, sides) in pair_directories(&arguments.before, &arguments.after)? {
        let _step = Step::new(format!("comparing {name}"), None);
        let format_only_in = |directory: &Path| match format!("Only in {}.", directory.display()) {
            line if arguments.markdown => escape_markdown(&line) + "\n",
            line => line + "\n",
        };
        let section = match sides {
            [Some(before), Some(after)] => match Diff::new(&before, &after, arguments.tolerance)? {
                diff if arguments.markdown => diff.to_markdown(),
                diff => diff.to_text(),
            },
            [Some(_), None] => format_only_in(&arguments.before),
            [None, _] => format_only_in(&arguments.after),
        };
        sections.push(match arguments.markdown {
            true => format!("### {}\n\n{section}", escape_markdown(&name)),
            false => format!("{}: {section}", to_single_line(&name)),
        });
    }
    output::print_and_succeed(sections.join("\n"))
}

/// Pairs each experiment's directories by name. Two result directories pair regardless of their
/// names.
fn pair_directories(
    before: &Path,
    after: &Path,
) -> anyhow::Result<BTreeMap<String, [Option<PathBuf>; 2]>> {
    let single_name = [after, before]
        .into_iter()
        .find(|argument| is_result_directory(argument));
    let single_name = single_name
        .map(Manifest::read)
        .transpose()?
        .map(|manifest| manifest.name);
    let mut pairs: BTreeMap<String, [Option<PathBuf>; 2]> = BTreeMap::new();
    for (side, argument) in [before, after].into_iter().enumerate() {
        for directory in require_result_directories(argument)? {
            let name = match &single_name {
                Some(name) if directory == argument => name.clone(),
                _ => directory
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
            };
            if single_name
                .as_ref()
                .is_none_or(|single_name| *single_name == name)
            {
                pairs.entry(name).or_default()[side] = Some(directory);
            }
        }
    }
    Ok(pairs)
}
