//! Rules that exclude files and directories from an image collection.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::ImageError;
use super::directory::has_image_extension;

/// Directories in which NAS systems, archivers and desktops store thumbnails or deleted copies.
const SYSTEM_DIRECTORIES: [&str; 9] = [
    "@eaDir",
    "@__thumb",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "__MACOSX",
    "$RECYCLE.BIN",
    "System Volume Information",
];
/// Names that galleries give to thumbnail directories, and that a class could have too.
const THUMBNAIL_DIRECTORIES: [&str; 4] = ["thumbnails", "thumbs", "_thumbnails", "_thumbs"];

/// Whether `directory` holds generated copies of other images. A name in
/// [`THUMBNAIL_DIRECTORIES`] counts only if the parent directory has images of its own.
pub fn is_thumbnail_directory(directory: &Path) -> bool {
    let name = directory.file_name().unwrap_or_default();
    let is_listed = |names: &[&str]| names.iter().any(|listed| name.eq_ignore_ascii_case(listed));
    let has_sibling_images = || {
        let siblings = directory.parent().and_then(|parent| parent.read_dir().ok());
        let mut siblings = siblings.into_iter().flatten().flatten();
        siblings.any(|sibling| has_image_extension(&sibling.path()))
    };
    let is_lightroom_cache = directory
        .extension()
        .is_some_and(|extension| extension == "lrdata");
    is_listed(&SYSTEM_DIRECTORIES)
        || is_lightroom_cache
        || (is_listed(&THUMBNAIL_DIRECTORIES) && has_sibling_images())
}

/// Compiles `patterns` for matching against paths relative to the collection's root.
///
/// As in `.gitignore`, a pattern without a leading or inner `/` matches a name at any depth, and
/// only `**` crosses directories.
pub fn compile_patterns(patterns: &[String]) -> Result<GlobSet, ImageError> {
    let describe_error = |error: globset::Error, pattern: &str| {
        ImageError::InvalidInput(format!(
            "invalid exclude pattern `{pattern}`: {}",
            error.kind()
        ))
    };
    let mut builder = GlobSetBuilder::new();
    for pattern in patterns {
        let trimmed = pattern.trim_end_matches('/');
        let anchored = match trimmed.split_once('/') {
            None => format!("**/{trimmed}"),
            Some(("" | ".", rest)) => rest.to_owned(),
            Some(_) => trimmed.to_owned(),
        };
        let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
        builder.add(glob.map_err(|error| describe_error(error, pattern))?);
    }
    (builder.build()).map_err(|error| describe_error(error, &patterns.join(" ")))
}
