//! Replaces the views of a result directory that may also hold the user's own files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::files::{link_file, list_files, sanitize_file_name};
use crate::results::Results;
use crate::results::ownership::{
    RENDER_DIRECTORY, ensure_no_conflict, is_view, list_owned_files, write_view_list,
};
use crate::spec::views::Views;

/// Calls `write_views` on a staging copy of `results`, and moves the files that it writes into the
/// result directory. Nothing changes if one of them would replace a file of the user's.
pub fn replace_views<T>(
    mut results: Results,
    write_views: impl FnOnce(&Results) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let has_outputs = results.has_outputs();
    let directory = results.directory.clone();
    // Serialises concurrent renderings where the platform can lock a directory.
    let _lock = File::open(&directory).inspect(|file| drop(file.lock()));
    // An interrupted rendering may have left its staging directory.
    drop(fs::remove_dir_all(directory.join(RENDER_DIRECTORY)));
    let owned_files = list_owned_files(&directory)?;
    let staging = tempfile::Builder::new()
        .prefix(RENDER_DIRECTORY)
        .rand_bytes(0)
        .tempdir_in(&directory)
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    let staged = staging.path();

    // Without outputs, the earlier claims.csv supplies the verdicts that need them.
    let input = if has_outputs { "outputs" } else { "claims.csv" };
    for file in owned_files.iter().filter(|file| file.starts_with(input)) {
        link_file(file, &directory, staged)?;
    }
    results.directory = staged.to_owned();
    let value = write_views(&results)?;
    drop(fs::remove_dir_all(staged.join("outputs")));

    ensure_no_conflict(staged, &directory, &owned_files)?;
    let new_files = list_files(staged)?;
    // The list is extended first, so that an interruption leaves no view unlisted.
    write_view_list(&directory, new_files.union(&owned_files))?;
    let move_file = |file: &PathBuf| {
        let target = directory.join(file);
        fs::create_dir_all(target.parent().unwrap_or(Path::new(".")))
            .and_then(|()| fs::rename(staged.join(file), &target))
            .with_context(|| format!("cannot write {}", target.display()))
    };
    new_files.iter().try_for_each(move_file)?;

    // Without outputs, as in a git checkout, some of the spec's views cannot be rendered again.
    let spec_stems = list_view_stems(&Views::from_manifest(&results.manifest)?);
    let mut listed_files = new_files.clone();
    for file in owned_files.difference(&new_files).filter(|it| is_view(it)) {
        // A file name has up to two extensions, as in `map.rows.svg`.
        if !has_outputs && spec_stems.contains(&file.with_extension("").with_extension("")) {
            listed_files.insert(file.clone());
        } else {
            let path = directory.join(file);
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
    }
    write_view_list(&directory, &listed_files)?;
    Ok(value)
}

/// Returns the relative path of each table and figure of `views`, without extensions.
fn list_view_stems(views: &Views) -> Vec<PathBuf> {
    let tables = views.table.iter().map(|table| ("tables", &table.name));
    let figures = views.figure.iter().map(|figure| ("figures", &figure.name));
    let stems = tables.chain(figures);
    stems
        .map(|(directory, name)| Path::new(directory).join(sanitize_file_name(name)))
        .collect()
}
