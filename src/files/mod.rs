//! File system helpers: the cache location, atomic writes, checksums and portable names.

mod cache_entry;
mod pack;
mod tree;

pub(crate) use cache_entry::{read_cache_entry, write_cache_entry};
pub(crate) use pack::PackStore;
pub(crate) use tree::{exchange_directories, link_file, list_files, recover_exchange};

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use sha2::{Digest, Sha256};

/// Returns the directory for downloads, image indexes and finished cells: `REPRISE_CACHE`, or else
/// the platform's cache directory.
pub fn get_cache_directory() -> io::Result<PathBuf> {
    std::env::var_os("REPRISE_CACHE")
        .filter(|directory| !directory.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("reprise")))
        .ok_or_else(|| io::Error::other("this account has no cache directory; set REPRISE_CACHE"))
}

/// Writes `content` to `path` atomically, and creates its parent directories. The error names the
/// file.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let write = || {
        let directory = path
            .parent()
            .filter(|directory| !directory.as_os_str().is_empty());
        let directory = directory.unwrap_or(Path::new("."));
        std::fs::create_dir_all(directory)?;
        // Opened explicitly so that the umask applies; temporary files otherwise have mode 0600.
        let mut file =
            tempfile::Builder::new().make_in(directory, |path| std::fs::File::create_new(path))?;
        file.as_file_mut().write_all(content)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot write {}: {error}", path.display()),
        )
    })
}

/// Fails if `output` is the same file as one of `inputs`, also through a symbolic link, a hard
/// link or another spelling of the path. Call it before writing `output`.
pub fn ensure_not_input(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> io::Result<()> {
    // Only regular files are opened: opening a FIFO would block.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok())?;
    let Some(output_handle) = open(output) else {
        return Ok(());
    };
    let mut inputs = inputs.into_iter();
    match inputs.find(|input| open(input.as_ref()).as_ref() == Some(&output_handle)) {
        Some(input) => Err(io::Error::other(format!(
            "cannot write {}: it would overwrite the input {}; choose another output path",
            output.display(),
            input.as_ref().display()
        ))),
        None => Ok(()),
    }
}

/// Returns the SHA-256 of `content` in hexadecimal.
pub fn compute_checksum(content: &[u8]) -> String {
    encode_hex(&Sha256::digest(content))
}

/// Encodes `bytes` in lower-case hexadecimal.
pub fn encode_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

/// Converts `text` to a file name that is valid on every platform and has no path separator.
/// Different texts give different names, also on a case-insensitive file system.
pub fn sanitize_file_name(text: &str) -> String {
    const MAX_STEM_BYTES: usize = 60;
    let lowercase = text.to_lowercase();
    let words =
        lowercase.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let mut name = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    name.truncate(MAX_STEM_BYTES);
    if name == text && !name.is_empty() {
        return name;
    }
    let separator = if name.is_empty() { "" } else { "-" };
    format!(
        "{name}{separator}{}",
        &compute_checksum(text.as_bytes())[..8]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_detected_through_links_and_other_spellings() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| directory.path().join(name);
        write_atomically(&path("data/input.csv"), b"x").unwrap();
        write_atomically(&path("copy.csv"), b"x").unwrap();
        std::fs::hard_link(path("data/input.csv"), path("hard.csv")).unwrap();
        let check = |name| ensure_not_input(&path(name), [path("gone"), path("data/input.csv")]);
        for name in ["data/input.csv", "data/../data/./input.csv", "hard.csv"] {
            assert!(check(name).is_err(), "{name}");
        }
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(path("data"), path("link")).unwrap();
            assert!(check("link/input.csv").is_err());
        }
        for name in ["copy.csv", "new.csv", "data"] {
            assert!(check(name).is_ok(), "{name}");
        }
    }

    #[test]
    fn file_names_are_distinct_and_have_no_separator() {
        assert_eq!(sanitize_file_name("table-6"), "table-6");
        let names = ["../x", "x", "X", "", "<script>", "=1+1"].map(sanitize_file_name);
        for (index, name) in names.iter().enumerate() {
            assert!(
                !name.is_empty() && !name.contains(['/', '.', '<', '=']),
                "{name}"
            );
            assert!(!names[..index].contains(name));
        }
    }
}
