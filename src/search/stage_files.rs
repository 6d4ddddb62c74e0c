//! Stores the stages computed from a collection, such as its neighbour graph, next to its index.

use std::path::PathBuf;

use crate::data::images::Collection;
use crate::files;
use crate::program::Program;
use crate::retrieval::StageCache;

/// One file per stage, overwritten when the images or the executable change.
pub struct StageFiles {
    index_path: PathBuf,
    /// Identifies the executable, representation and descriptors that a stage depends on.
    fingerprint: String,
}

impl StageFiles {
    /// Returns `None` if caching is disabled for `collection`.
    pub fn for_collection(collection: &Collection) -> Option<Self> {
        let index_path = collection.index_path.clone()?;
        let executable = Program::get().ok()?.code_path.metadata().ok()?;
        let build = (executable.len(), executable.modified().ok()?);
        let codes = files::compute_checksum(&collection.codes.concat());
        let fingerprint = format!(
            "{build:?} {:?} {codes}",
            collection.describer.representation()
        );
        Some(Self {
            index_path,
            fingerprint,
        })
    }

    fn get_path(&self, key: &str) -> PathBuf {
        let name = &files::compute_checksum(key.as_bytes())[..16];
        self.index_path.with_extension(format!("{name}.stage"))
    }
}

impl StageCache for StageFiles {
    fn load(&self, key: &str) -> Option<Vec<u8>> {
        files::read_cache_entry(&self.get_path(key), &self.fingerprint)
    }

    fn save(&self, key: &str, content: &[u8]) {
        // An unwritable cache is already reported when the index is saved.
        files::write_cache_entry(&self.get_path(key), &self.fingerprint, content).ok();
    }
}
