//! Fingerprints the files of a `command`, so that editing one invalidates its cached cells.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::Command;
use super::process::substitute_placeholders;
use crate::files::compute_checksum;
use crate::method::{Parameters, configure};
use crate::results::format_value;

/// The state of a command's files when the run was planned.
#[derive(Clone)]
pub(crate) struct Fingerprint {
    /// Covers the content of the program and of its dependencies; part of the cache key.
    pub checksum: String,
    /// Detects a modification after `checksum` was computed.
    pub snapshot: FileSnapshot,
}

/// The names, sizes and change times of the files under some paths.
///
/// Unlike a content checksum, it is cheap to verify after every cell, and it detects an edit that
/// was reverted in the meantime.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileSnapshot {
    roots: Vec<PathBuf>,
    checksum: String,
}

impl FileSnapshot {
    fn new(roots: &[PathBuf]) -> Self {
        let describe = |file: PathBuf| {
            let state = file.metadata().map(|it| (it.len(), get_change_time(&it)));
            format!("{file:?} {:?}\n", state.ok())
        };
        let listing: String = list_files(roots).map(describe).collect();
        Self {
            roots: roots.to_vec(),
            checksum: compute_checksum(listing.as_bytes()),
        }
    }

    /// Whether no file has been added, removed or modified since the snapshot was taken.
    pub fn is_current(&self) -> bool {
        *self == Self::new(&self.roots)
    }
}

/// Unix has the inode change time, which `mv` and `cp -p` cannot set back.
fn get_change_time(metadata: &Metadata) -> impl std::fmt::Debug + use<> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec())
        }
        _ => { metadata.modified().ok() }
    }
}

/// Computes fingerprints, and reads each set of files once for all settings of a sweep.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    fingerprints: HashMap<(PathBuf, Vec<PathBuf>), Fingerprint>,
}

impl Fingerprinter {
    /// Returns the fingerprint of the program, the files that its arguments name and the paths in
    /// `depends`. Returns `None` without `depends`, because the code that it loads is then unknown.
    pub fn compute(&mut self, parameters: &Parameters) -> anyhow::Result<Option<Fingerprint>> {
        let command: Command = configure(parameters).map_err(|message| anyhow!(message))?;
        let program = find_program(&command)?;
        if command.depends.is_empty() {
            return Ok(None);
        }
        let mut roots = find_argument_files(&command);
        for dependency in &command.depends {
            let path = command.directory.join(dependency);
            ensure!(
                path.exists(),
                "`depends` names {}, which does not exist",
                path.display()
            );
            roots.push(path);
        }
        // A program on PATH is left out of the snapshot: each cluster node has its own copy.
        roots.extend(command.get_program_path());

        let fingerprint = match self.fingerprints.entry((program, roots)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let (program, roots) = entry.key();
                // The snapshot comes first, so that it detects an edit during hashing.
                let snapshot = FileSnapshot::new(roots);
                let files = list_files(roots).chain([program.clone()]);
                let listing: anyhow::Result<String> = files.map(|it| describe_file(&it)).collect();
                let checksum = compute_checksum(listing?.as_bytes());
                entry.insert(Fingerprint { checksum, snapshot })
            }
        };
        Ok(Some(fingerprint.clone()))
    }
}

/// Includes the path, because two virtual environments can share one interpreter.
fn describe_file(path: &Path) -> anyhow::Result<String> {
    let content = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("{path:?} {}\n", compute_checksum(&content)))
}

/// Lists the regular files at or under `roots`, in a fixed order.
fn list_files(roots: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let walk = |root| {
        let entries = WalkDir::new(root).follow_links(true).sort_by_file_name();
        // Python rewrites its bytecode at run time.
        let is_source = |entry: &DirEntry| entry.file_name() != "__pycache__";
        // An entry that cannot be read, such as a broken link, cannot be loaded either.
        entries.into_iter().filter_entry(is_source).flatten()
    };
    let paths = roots.iter().flat_map(walk).map(DirEntry::into_path);
    paths.filter(|path| path.is_file())
}

/// Returns the files that the arguments name, alone or as in `--model=FILE`.
fn find_argument_files(command: &Command) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for argument in &command.command[1..] {
        let argument = substitute_placeholders(argument, |name| {
            command.parameters.get(name).map(format_value)
        });
        let option_value = argument.split_once('=').map(|(_, value)| value);
        let candidates = [Some(&*argument), option_value].into_iter().flatten();
        let paths = candidates.map(|path| command.directory.join(path));
        files.extend(paths.filter(|path| path.is_file()));
    }
    files
}

fn find_program(command: &Command) -> anyhow::Result<PathBuf> {
    let program = command.get_program();
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let paths = std::env::split_paths(&search_path).map(|directory| directory.join(&program));
    let mut candidates = paths.flat_map(|path| [path.with_added_extension("exe"), path]);
    candidates.find(|path| path.is_file()).with_context(|| {
        format!(
            "cannot find the program `{}`; give a name on PATH, or a path relative to the spec \
             such as ./method.sh, and each argument as a separate item",
            command.command[0]
        )
    })
}
