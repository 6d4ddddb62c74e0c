//! Replaces the result in a directory atomically, and preserves the user's files in it.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::files::{exchange_directories, link_file, list_files};

/// Replaces `old_files` in `directory` with the files of `staged`.
///
/// At every moment, `directory` holds one complete result and all of the user's files. The staged
/// directory stands in while the original is updated, and the original then returns, so that its
/// permissions, a bind mount or a shell's working directory remain valid.
pub fn replace_result(
    staged: &Path,
    directory: &Path,
    old_files: &BTreeSet<PathBuf>,
) -> io::Result<()> {
    if !directory.exists() {
        return fs::rename(staged, directory);
    }
    let (staged, directory) = (&staged.canonicalize()?, &directory.canonicalize()?);
    let new_files = list_files(staged)?;
    let list_user_files = |root| {
        let is_result = |file: &PathBuf| old_files.contains(file) || new_files.contains(file);
        list_files(root).map(|files| files.into_iter().filter(move |file| !is_result(file)))
    };
    for file in list_user_files(directory)? {
        link_file(&file, directory, staged)?;
    }

    exchange_directories(staged, directory)?;
    let original = staged;
    for file in old_files {
        fs::remove_file(original.join(file))?;
        // Removes the parents that are now empty; the first that is not ends the loop.
        let mut parents = file.ancestors().skip(1).filter(|it| *it != Path::new(""));
        _ = parents.try_for_each(|parent| fs::remove_dir(original.join(parent)));
    }
    for file in &new_files {
        link_file(file, directory, original)?;
    }
    exchange_directories(original, directory)?;

    // The user may have saved a file between the two exchanges.
    for file in list_user_files(staged)? {
        let get_time = |root: &Path| root.join(&file).symlink_metadata()?.modified();
        if get_time(staged).ok() > get_time(directory).ok() {
            link_file(&file, staged, directory)?;
        }
    }
    Ok(())
}
