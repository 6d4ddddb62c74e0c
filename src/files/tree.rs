//! Lists, links and exchanges directory trees.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Returns the path, relative to `directory`, of everything under it except directories.
/// Symbolic links are listed and not followed.
pub(crate) fn list_files(directory: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in walkdir::WalkDir::new(directory).min_depth(1) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            files.extend(entry.path().strip_prefix(directory).map(Path::to_owned));
        }
    }
    Ok(files)
}

/// Makes the relative path `file` under `source` available under `target`, replacing any file
/// there: as a hard link, or as a copy where the file system refuses one.
pub(crate) fn link_file(file: &Path, source: &Path, target: &Path) -> io::Result<()> {
    let (source, target) = (source.join(file), target.join(file));
    if fs::hard_link(&source, &target).is_ok() {
        return Ok(());
    }
    // Removed first, because copying onto a link to `source` would truncate `source`.
    if target.symlink_metadata().is_ok() {
        fs::remove_file(&target)?;
    }
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::hard_link(&source, &target).or_else(|_| {
        let (mut original, mut copy) = (File::open(&source)?, File::create_new(&target)?);
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?)
    })
}

/// Exchanges the directories `staged` and `live`.
///
/// This is atomic on the local file systems of Linux and macOS. Elsewhere, as on NFS, it takes
/// three renames, and [`recover_exchange`] restores `live` if they are interrupted.
pub(crate) fn exchange_directories(staged: &Path, live: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, staged, CWD, live, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    exchange_by_renaming(staged, live)
}

fn exchange_by_renaming(staged: &Path, live: &Path) -> io::Result<()> {
    let backup = get_backup_path(live);
    fs::rename(live, &backup)?;
    fs::rename(staged, live).inspect_err(|_| drop(fs::rename(&backup, live)))?;
    fs::rename(&backup, staged)
}

/// Restores `live` after an interrupted [`exchange_directories`], and deletes the backup.
pub(crate) fn recover_exchange(live: &Path) -> io::Result<()> {
    let backup = get_backup_path(live);
    match (backup.exists(), live.exists()) {
        (false, _) => Ok(()),
        (true, false) => fs::rename(backup, live),
        (true, true) => fs::remove_dir_all(backup),
    }
}

fn get_backup_path(live: &Path) -> PathBuf {
    let name = live.file_name().unwrap_or_default();
    live.with_file_name(format!(".{}.reprise-backup", name.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exchange_by_renaming_can_be_recovered_at_each_step() {
        let root = tempfile::tempdir().unwrap();
        let [staged, live] = ["staged", "live"].map(|name| {
            let directory = root.path().join(name);
            crate::files::write_atomically(&directory.join("file"), name.as_bytes()).unwrap();
            directory
        });
        let read = |directory: &Path| fs::read_to_string(directory.join("file")).unwrap();
        exchange_by_renaming(&staged, &live).unwrap();
        assert_eq!([read(&staged), read(&live)], ["live", "staged"]);

        let backup = get_backup_path(&live);
        fs::rename(&live, &backup).unwrap();
        recover_exchange(&live).unwrap();
        assert_eq!(read(&live), "staged");

        fs::rename(&live, &backup).unwrap();
        fs::rename(&staged, &live).unwrap();
        recover_exchange(&live).unwrap();
        assert_eq!(read(&live), "live");
        assert!(!backup.exists());
    }
}
