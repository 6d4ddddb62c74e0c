//! Distinguishes the files that reprise wrote in a result directory from the user's files.
//!
//! Only the former are ever replaced or removed.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::Manifest;
use super::directory::OPTIONAL_FILES;
use super::output_files::PACKED_OUTPUTS;
use crate::files::{list_files, write_atomically};

/// Lists the tables and figures that reprise wrote, one relative path on each line.
pub const VIEW_LIST: &str = "views.txt";
/// The subdirectory in which `reprise report` renders before it moves the files into place.
pub const RENDER_DIRECTORY: &str = ".reprise-render";

const VIEW_DIRECTORIES: [&str; 2] = ["tables", "figures"];

/// The top-level files, each with text that it contains if reprise wrote it. The files without
/// such a signature belong to the manifest.
const SIGNATURES: [(&str, &str); 7] = [
    ("manifest.toml", "\nprogram = \""),
    ("scores.csv", ""),
    ("timings.csv", ""),
    (VIEW_LIST, ""),
    ("summary.csv", "dataset,method,params,"),
    ("claims.csv", "claim,source,"),
    ("report.html", r#"name="generator" content="reprise""#),
];

/// Whether `file` is a table or a figure, by its path relative to the result directory.
pub fn is_view(file: &Path) -> bool {
    VIEW_DIRECTORIES.iter().any(|name| file.starts_with(name))
}

/// Returns the relative paths of the files in `directory` that reprise wrote.
pub fn list_owned_files(directory: &Path) -> io::Result<BTreeSet<PathBuf>> {
    if !has_signature(directory, SIGNATURES[0]) {
        return Ok(BTreeSet::new());
    }
    let view_list = fs::read_to_string(directory.join(VIEW_LIST)).unwrap_or_default();
    let views: BTreeSet<&Path> = view_list.lines().map(Path::new).collect();
    let is_owned = |file: &PathBuf| {
        let names: Vec<_> = file.iter().map(|it| it.to_str().unwrap_or("")).collect();
        match names[..] {
            // The name is free for the user in a result that does not have the file.
            [name] if OPTIONAL_FILES.contains(&name) => {
                Manifest::read(directory).map_or(true, |it| it.checksums.contains_key(name))
                    && has_signature(directory, (name, "dataset,method,params,"))
            }
            [name] => (SIGNATURES.into_iter())
                .any(|signature| signature.0 == name && has_signature(directory, signature)),
            // Format 1 lists stems, each of which stands for three files.
            ["tables", name] => is_listed(&views, file, name, ["md", "tex", "csv"]),
            ["figures", name] => is_listed(&views, file, name, ["svg", "png", "csv"]),
            _ if file == Path::new(PACKED_OUTPUTS) => true,
            ["outputs", "stamp.json" | "scores.sha256"] | ["outputs", _, "data.json"] => true,
            ["outputs", _, _, name] => (name.strip_suffix(".json"))
                .and_then(|stem| stem.rsplit_once(".seed"))
                .is_some_and(|(_, seed)| seed.parse::<u32>().is_ok()),
            [RENDER_DIRECTORY, ..] => true,
            _ => false,
        }
    };
    Ok(list_files(directory)?
        .into_iter()
        .filter(is_owned)
        .collect())
}

fn is_listed(views: &BTreeSet<&Path>, file: &Path, name: &str, extensions: [&str; 3]) -> bool {
    let has_extension = |(_, extension)| extensions.contains(&extension);
    views.contains(file)
        || (name.rsplit_once('.').is_some_and(has_extension)
            && views.contains(&*file.with_extension("")))
}

/// An empty file counts as signed: it holds nothing to lose, and a full disk can leave one.
fn has_signature(directory: &Path, (name, signature): (&str, &str)) -> bool {
    signature.is_empty()
        || fs::read(directory.join(name)).is_ok_and(|content| {
            content.is_empty() || memchr::memmem::find(&content, signature.as_bytes()).is_some()
        })
}

/// Writes the views among `files` to the [`VIEW_LIST`] of `directory`.
pub fn write_view_list<'a>(
    directory: &Path,
    files: impl IntoIterator<Item = &'a PathBuf>,
) -> io::Result<()> {
    let views = files.into_iter().filter(|file| is_view(file));
    let lines = views.map(|file| file.to_string_lossy().replace('\\', "/") + "\n");
    let list: String = lines.collect();
    write_atomically(&directory.join(VIEW_LIST), list.as_bytes())
}

/// Fails if `directory` is not a result directory and uses a name that a result would.
pub fn ensure_result_or_unused(directory: &Path) -> anyhow::Result<()> {
    let files = SIGNATURES.into_iter().map(|(name, _)| name);
    let mut names = files.chain(VIEW_DIRECTORIES).chain(["outputs"]);
    ensure!(
        has_signature(directory, SIGNATURES[0]) || !names.any(|it| directory.join(it).exists()),
        "{} holds files that are not a result and would be replaced; choose another --out or `name`",
        directory.display()
    );
    Ok(())
}

/// Fails if moving the files of `staged` into `directory` would overwrite a file of the user's
/// with different content. `owned_files` is [`list_owned_files`] of `directory`.
pub fn ensure_no_conflict(
    staged: &Path,
    directory: &Path,
    owned_files: &BTreeSet<PathBuf>,
) -> anyhow::Result<()> {
    for file in list_files(staged)?.difference(owned_files) {
        let is_conflict = |path: &&Path| match directory.join(path).symlink_metadata() {
            Err(_) => false,
            Ok(metadata) if path != file => !metadata.is_dir(),
            Ok(_) => fs::read(directory.join(file)).ok() != fs::read(staged.join(file)).ok(),
        };
        let mut paths = file.ancestors().filter(|it| !it.as_os_str().is_empty());
        if let Some(path) = paths.find(is_conflict) {
            bail!(
                "{} was not written by reprise and would be replaced; move or delete it",
                directory.join(path).display()
            );
        }
    }
    Ok(())
}
