//! Finds the catalogue's files in a mirror or the cache, and downloads those that are absent.

use std::path::{Path, PathBuf};

use super::RemoteFile;
use super::download::{Downloader, Validator};
use crate::data::{DataError, reader};
use crate::files;

/// The cache's download directory. It has the layout of a mirror, and can serve as one. Clearing
/// the cache deletes it, so its name must not collide with a user's directory.
pub const DOWNLOAD_DIRECTORY: &str = "catalogue-data";

/// The directories that hold the catalogue's files. The default has none, and so never downloads.
#[derive(Clone, Debug, Default)]
pub struct Store {
    /// A read-only directory that is used instead of downloading.
    pub mirror_directory: Option<PathBuf>,
    /// The directory in which downloads are saved.
    pub download_directory: Option<PathBuf>,
    /// The proxy and timeouts for downloads.
    pub downloader: Downloader,
}

/// Extracts an archive into a directory, or returns the reason that the archive is invalid.
type Extractor<'a> = &'a dyn Fn(&[u8], &Path) -> Result<(), String>;

impl Store {
    /// Creates a store with a `mirror` directory and a `downloads` directory.
    pub fn new(mirror: Option<PathBuf>, downloads: Option<PathBuf>) -> Self {
        Self {
            mirror_directory: mirror,
            download_directory: downloads,
            downloader: Downloader::default(),
        }
    }

    /// Creates the store that `REPRISE_MIRROR` and `REPRISE_CACHE` describe.
    pub fn from_env() -> Self {
        let mirror = std::env::var_os("REPRISE_MIRROR").filter(|directory| !directory.is_empty());
        Self::new(
            mirror.map(PathBuf::from),
            files::get_cache_directory()
                .ok()
                .map(|cache| cache.join(DOWNLOAD_DIRECTORY)),
        )
    }

    /// Returns the path of `remote` in the mirror, or else among the downloads, if it exists.
    fn find_local_path(&self, remote: &RemoteFile) -> Option<PathBuf> {
        let directories = self.mirror_directory.iter().chain(&self.download_directory);
        directories
            .map(|directory| directory.join(&remote.path))
            .find(|path| path.exists())
    }

    /// Returns the path to save `remote` at, or `None` if downloads are disabled.
    fn get_download_path(&self, remote: &RemoteFile) -> Option<PathBuf> {
        let directory = self
            .download_directory
            .as_ref()
            .filter(|_| self.mirror_directory.is_none());
        directory.map(|directory| directory.join(&remote.path))
    }

    /// Returns the content of `remote` if its checksum matches and `validate` accepts it. A corrupt
    /// download is replaced.
    pub(super) fn read_file(
        &self,
        remote: &RemoteFile,
        validate: Validator,
    ) -> Result<Vec<u8>, DataError> {
        let verify = |content: &[u8]| match (&remote.sha256, files::compute_checksum(content)) {
            (Some(expected), actual) if actual != *expected => {
                Err(format!("its SHA-256 is {actual}, not {expected}"))
            }
            _ => validate(content),
        };
        let mut corruption = None;
        if let Some(path) = self.find_local_path(remote) {
            let content = reader::read_file(&path)
                .map_err(|error| DataError::new(error).with_source(path.display()))?;
            match verify(&content) {
                Ok(()) => return Ok(content),
                Err(reason) => {
                    corruption = Some(DataError::new(format!(
                        "{} is corrupt: {reason}; replace it with {}",
                        path.display(),
                        remote.urls[0]
                    )))
                }
            }
        }
        let (path, content) = self
            .download(remote, &verify, "save it as")
            .map_err(|error| corruption.unwrap_or(error))?;
        files::write_atomically(&path, &content).map_err(DataError::new)?;
        Ok(content)
    }

    /// Returns the directory that holds the extracted archive `remote`. It is created atomically.
    pub(super) fn get_directory(
        &self,
        remote: &RemoteFile,
        extract: Extractor,
    ) -> Result<PathBuf, DataError> {
        if let Some(directory) = self.find_local_path(remote) {
            return Ok(directory);
        }
        let install = |archive: &[u8]| {
            let directory = self.get_download_path(remote).unwrap_or_default();
            let describe_write_error =
                |error: std::io::Error| format!("cannot write {}: {error}", directory.display());
            let parent = directory.parent().unwrap_or(&directory);
            std::fs::create_dir_all(parent).map_err(describe_write_error)?;
            let staging = tempfile::tempdir_in(parent).map_err(describe_write_error)?;
            // A temporary directory has mode 0700, and the downloads may be shared as a mirror.
            let extracted = staging.path().join("extracted");
            std::fs::create_dir(&extracted).map_err(describe_write_error)?;
            extract(archive, &extracted)?;
            match std::fs::rename(&extracted, &directory) {
                // Another process may have finished first.
                Err(error) if !directory.is_dir() => Err(describe_write_error(error)),
                _ => Ok(()),
            }
        };
        Ok(self
            .download(remote, &install, "extract its files directly into")?
            .0)
    }

    /// Returns the destination path and content of `remote`. On failure, `action` tells the user
    /// how to install the file manually.
    fn download(
        &self,
        remote: &RemoteFile,
        validate: Validator,
        action: &str,
    ) -> Result<(PathBuf, Vec<u8>), DataError> {
        let reason = match (self.get_download_path(remote), &self.mirror_directory) {
            (Some(path), _) => match self
                .downloader
                .download(&remote.urls, &remote.path, validate)
            {
                Ok(content) => return Ok((path, content)),
                Err(reason) => format!("could not be downloaded ({reason})"),
            },
            (None, Some(_)) => {
                "is not in the mirror, and nothing is downloaded while REPRISE_MIRROR is set".into()
            }
            (None, None) => "has no download directory; set REPRISE_CACHE".into(),
        };
        let directory = self
            .mirror_directory
            .clone()
            .or(self.download_directory.clone())
            .unwrap_or(Path::new("$REPRISE_CACHE").join(DOWNLOAD_DIRECTORY));
        Err(DataError::new_unavailable(format!(
            "{} {reason}. Get {} and {action} {}",
            remote.path,
            remote.urls[0],
            directory.join(&remote.path).display()
        )))
    }
}
