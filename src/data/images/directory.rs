//! Lists the files of a directory tree in a platform-independent order.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use walkdir::{DirEntry, WalkDir};

use super::DecodeError;
use super::exclusion::is_thumbnail_directory;

/// The result of [`list_files`]. Paths are relative to the root.
#[derive(Default)]
pub struct Listing {
    /// The regular files, in natural order.
    pub files: Vec<PathBuf>,
    /// The entries that could not be read.
    pub errors: Vec<(PathBuf, DecodeError)>,
    /// The thumbnail directories that were skipped.
    pub thumbnail_directories: Vec<PathBuf>,
    /// The indices of the exclude patterns that matched an entry.
    pub matched_patterns: HashSet<usize>,
}

/// Lists the files under the canonical directory `root`, visiting each directory once. Skips
/// hidden entries, thumbnail directories and entries that match `exclude`.
pub fn list_files(root: &Path, exclude: &GlobSet) -> Listing {
    let to_relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut listing = Listing::default();
    let mut visited = HashSet::new();
    let should_visit = |entry: &DirEntry| {
        if entry.depth() == 0 {
            return true;
        }
        let path = to_relative(entry.path());
        if let matches @ [_, ..] = &exclude.matches(&path)[..] {
            listing.matched_patterns.extend(matches);
            return false;
        }
        if is_hidden(&path) {
            return false;
        }
        if !entry.file_type().is_dir() {
            return true;
        }
        if is_thumbnail_directory(entry.path()) {
            listing.thumbnail_directories.push(path);
            return false;
        }
        let Ok(target) = entry.path().canonicalize() else {
            return true;
        };
        // A link into the tree duplicates a directory, and a link to an ancestor is a cycle.
        let is_in_tree = target
            .strip_prefix(root)
            .is_ok_and(|inner| !is_hidden(inner));
        let is_redundant = entry.path_is_symlink() && (is_in_tree || root.starts_with(&target));
        !is_redundant && visited.insert(target)
    };
    let walk = WalkDir::new(root).follow_links(true);
    let walk = walk.sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    for entry in walk.into_iter().filter_entry(should_visit) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                listing.files.push(to_relative(entry.path()))
            }
            Ok(_) => {}
            Err(error) => {
                let path = to_relative(error.path().unwrap_or(root));
                // A link cycle has no I/O error and omits no file.
                if let Some(cause) = error.into_io_error()
                    && !is_hidden(&path)
                    && !exclude.is_match(&path)
                {
                    listing.errors.push((path, cause.into()));
                }
            }
        }
    }
    listing
        .files
        .sort_by_cached_key(|file| build_natural_key(&format_name(file)));
    listing
}

fn is_hidden(relative: &Path) -> bool {
    relative
        .iter()
        .any(|component| component.as_encoded_bytes().starts_with(b"."))
}

/// Formats a relative path with `/` separators, and `\xNN` for bytes that are not UTF-8.
pub fn format_name(relative: &Path) -> String {
    let mut name = String::new();
    for component in relative {
        if !name.is_empty() {
            name.push('/');
        }
        for chunk in component.as_encoded_bytes().utf8_chunks() {
            name.push_str(chunk.valid());
            for byte in chunk.invalid() {
                write!(name, "\\x{byte:02x}").expect("writing to a String cannot fail");
            }
        }
    }
    name
}

/// Builds a case-insensitive sort key that orders `2.jpg` before `10.jpg` and groups each
/// directory's files.
fn build_natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(2 * name.len());
    for component in name.split('/') {
        for run in component
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        {
            if run[0].is_ascii_digit() {
                let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
                key.extend([b'0', u8::try_from(digits.len()).unwrap_or(u8::MAX)]);
                key.extend(digits);
            } else {
                key.extend(run.iter().map(u8::to_ascii_lowercase));
            }
        }
        key.push(0);
        key.extend(component.as_bytes());
        key.push(0);
    }
    key
}

/// Whether `path` has an image extension, so that skipping the file must be reported.
pub fn has_image_extension(path: &Path) -> bool {
    const EXTENSIONS: [&str; 21] = [
        "jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "webp", "gif", "bmp", "heic", "heif",
        "avif", "jxl", "jp2", "psd", "pbm", "pgm", "ppm", "cr3", "raf",
    ];
    has_extension(path, &EXTENSIONS)
}

/// Whether `path` is a camera raw file. These have a TIFF signature but decode to a preview.
pub fn is_camera_raw(path: &Path) -> bool {
    has_extension(path, &["arw", "cr2", "dng", "nef", "orf", "pef", "rw2"])
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual| {
        extensions
            .iter()
            .any(|extension| actual.eq_ignore_ascii_case(extension))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_by_value_and_directories_stay_grouped() {
        let sorted = [
            "02.jpg",
            "2.jpg",
            "10.jpg",
            "A/z.jpg",
            "a/1.jpg",
            "a b/1.jpg",
            "a9",
            "B.jpg",
        ];
        let mut names = sorted;
        names.reverse();
        names.sort_by_key(|name| build_natural_key(name));
        assert_eq!(names, sorted);
    }
}
