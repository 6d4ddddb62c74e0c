//! The command line: each file parses one command's arguments, calls the library and prints.

mod cache;
mod check;
mod cluster;
mod describe;
mod diff;
mod export;
mod fetch;
mod image_options;
mod init;
mod list;
mod output;
mod predict;
mod report;
mod run;
mod search;
mod serve;
mod session;
pub mod settings;
mod table_options;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::registry::Registry;

/// Reruns published clustering and image-retrieval experiments, and says which claims hold.
#[derive(Parser)]
#[command(name = "reprise", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Exit status: 0 fine; 1 a cell failed or the gate tripped; 2 bad usage, spec or data.
REPRISE_CACHE moves the cache. REPRISE_MIRROR names a directory of catalogue data to read in place of downloading.";

#[derive(Subcommand)]
enum Command {
    /// Run specs, and write their scores, tables, figures and verdicts
    Run(run::Arguments),
    /// Run specs, and compare their scores with NAME.baseline.csv
    Check(check::Arguments),
    /// Render the tables, figures and verdicts of earlier results again
    Report(report::Arguments),
    /// Show which scores and verdicts differ between two runs
    Diff(diff::Arguments),

    /// Cluster a table or a directory of photographs, and print CSV with a last column `cluster`
    Cluster(Box<cluster::Arguments>),
    /// Label new rows or photographs with a model that `cluster --save-model` wrote
    Predict(Box<predict::Arguments>),
    /// Print a working spec for a table or a directory of images
    Init(Box<init::Arguments>),
    /// Download and verify data sets of the catalogue
    Fetch(fetch::Arguments),
    /// Print the descriptor of each image in a directory, as CSV
    Describe(describe::Arguments),
    /// Rank a directory's images by similarity to a query image
    Search(search::Arguments),
    /// Search a directory's images in a browser, and refine by marking them
    Serve(serve::Arguments),

    /// List the data sets, methods or metrics
    List(list::Arguments),
    /// Show or clear the cache
    Cache(cache::Arguments),
    /// Print the JSON schema of specs, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Run a batch of cells for another reprise process
    #[command(hide = true)]
    Worker { batch: PathBuf },
}

/// Runs the command line of this process, with the methods of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    run_command_line(std::env::args_os().collect(), registry)
}

/// Like [`main`], with `arguments` that start with the program's name. It configures the whole
/// process, and exits it on a usage error.
pub fn run_command_line(arguments: Vec<OsString>, registry: &Registry) -> ExitCode {
    crate::machine::limit_allocator_arenas();
    crate::method::memory::set_total_budget(crate::machine::detect_memory_budget(None));
    let command = Cli::parse_from(arguments).command;
    crate::terminal::display_steps(|| dispatch(command, registry)).unwrap_or_else(|error| {
        output::print_to_stderr(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn dispatch(command: Command, registry: &Registry) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::main(&arguments, registry),
        Command::Check(arguments) => check::main(&arguments, registry),
        Command::Report(arguments) => report::main(&arguments),
        Command::Diff(arguments) => diff::main(&arguments),

        Command::Cluster(arguments) => cluster::main(&arguments, registry),
        Command::Predict(arguments) => predict::main(&arguments),
        Command::Init(arguments) => init::main(&arguments),
        Command::Fetch(arguments) => fetch::main(&arguments),
        Command::Describe(arguments) => describe::main(&arguments),
        Command::Search(arguments) => search::main(&arguments, registry),
        Command::Serve(arguments) => serve::main(&arguments, registry),

        Command::List(arguments) => list::main(&arguments, registry),
        Command::Cache(arguments) => cache::main(&arguments),
        Command::Schema => {
            output::print_and_succeed(format!("{:#}\n", crate::spec::build_json_schema(registry)))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reprise", &mut script);
            output::print_and_succeed(script)
        }
        Command::Worker { batch } => {
            crate::run::run_worker(&batch, registry).map(|()| ExitCode::SUCCESS)
        }
    }
}
