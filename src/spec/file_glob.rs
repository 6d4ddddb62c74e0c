//! Expands a data set's `path` that is a glob.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::{DirEntry, WalkDir};

/// The maximum number of files that one glob may match.
const MAX_MATCHES: usize = 10_000;

/// A file or directory that a glob matched.
pub struct GlobMatch {
    /// Its path below the glob's first wildcard directory, without the glob's fixed extension.
    pub name: String,
    /// Its path, relative to the spec if the glob is.
    pub path: PathBuf,
}

/// Returns the matches of `pattern` sorted by path, or `None` if it has no wildcard or names an
/// existing file. Hidden files and directories are skipped.
pub fn expand_glob(pattern: &Path, directory: &Path) -> Result<Option<Vec<GlobMatch>>, String> {
    let components: Vec<_> = pattern.iter().map(|it| it.to_string_lossy()).collect();
    let first_wildcard = (components.iter()).position(|it| it.contains(['*', '?', '[', '{']));
    let Some(base_length) = first_wildcard.filter(|_| !directory.join(pattern).exists()) else {
        return Ok(None);
    };
    let base: PathBuf = pattern.iter().take(base_length).collect();
    let relative_pattern = components[base_length..].join("/");
    let glob = GlobBuilder::new(&relative_pattern)
        .literal_separator(true)
        .build();
    let matcher = glob.map_err(|error| error.to_string())?.compile_matcher();
    let fixed_suffix = relative_pattern
        .rsplit(['*', '?', ']', '}'])
        .next()
        .unwrap_or_default();
    let extension = fixed_suffix
        .find(['.', '/'])
        .map_or("", |start| &fixed_suffix[start..]);

    let root = directory.join(&base);
    let max_depth = match relative_pattern.contains("**") {
        true => usize::MAX,
        false => components.len() - base_length,
    };
    let walker = WalkDir::new(&root).min_depth(1).max_depth(max_depth);
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut matches = Vec::new();
    for entry in
        (walker.follow_links(true).sort_by_file_name().into_iter()).filter_entry(is_visible)
    {
        let entry = entry.map_err(|error| format!("cannot expand the glob: {error}"))?;
        let relative_path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
        if !matcher.is_match(relative_path) {
            continue;
        }
        if matches.len() == MAX_MATCHES {
            return Err(format!(
                "the glob matches more than {MAX_MATCHES} files; narrow it"
            ));
        }
        let name = Vec::from_iter(relative_path.iter().map(|it| it.to_string_lossy())).join("/");
        matches.push(GlobMatch {
            name: name.strip_suffix(extension).unwrap_or(&name).to_owned(),
            path: base.join(relative_path),
        });
    }
    if matches.is_empty() {
        return Err(format!(
            "no file in {} matches `{relative_pattern}`; a `path` is relative to the spec",
            root.display()
        ));
    }
    Ok(Some(matches))
}
