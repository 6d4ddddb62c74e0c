//! A content-addressed cache of finished cells, stored as packs in `cells/PROGRAM/`.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::job::{Cell, Step};
use crate::files::{self, PackStore};
use crate::program::Program;

/// The subdirectory of the cache directory that holds cells.
pub const CELLS_DIRECTORY: &str = "cells";

const BUILD_ID_LENGTH: usize = 16;

/// The cached cells of one build of the program.
pub struct Cache {
    store: PackStore,
    write_error: Mutex<Option<String>>,
}

impl Cache {
    /// Opens the cache of this executable under `root`. It is keyed by the executable's checksum,
    /// so a rebuilt method never gets a stale output.
    pub fn open(root: &Path) -> io::Result<Self> {
        let directory = std::path::absolute(root)?
            .join(CELLS_DIRECTORY)
            .join(&compute_program_checksum()?[..BUILD_ID_LENGTH]);
        Ok(Self::from_directory(directory))
    }

    /// Opens the cache whose [`Self::directory`] is `directory`.
    pub(super) fn from_directory(directory: PathBuf) -> Self {
        Self {
            store: PackStore::new(directory),
            write_error: Mutex::default(),
        }
    }

    /// Whether `directory` has the name of some build's cache.
    pub fn is_build_directory(directory: &Path) -> bool {
        let name = directory.file_name().unwrap_or_default().as_encoded_bytes();
        name.len() == BUILD_ID_LENGTH && name.iter().all(u8::is_ascii_hexdigit)
    }

    /// The directory of this build's cells.
    pub fn directory(&self) -> &Path {
        self.store.directory()
    }

    /// Makes the entries that other processes have stored visible without delay.
    pub(super) fn refresh(&self) {
        self.store.refresh();
    }

    /// Whether every step of `cell` has an entry; the entries are not verified.
    pub(super) fn contains_cell(&self, cell: &Cell) -> bool {
        let is_listed = |step: &Step| step.is_cacheable && self.store.contains_key(&step.key);
        cell.iter_steps().all(is_listed)
    }

    /// Whether every step of `cell` has an entry that is not corrupt.
    pub(super) fn verify_cell(&self, cell: &Cell) -> bool {
        let is_intact = |step: &Step| step.is_cacheable && self.store.get(&step.key).is_some();
        cell.iter_steps().all(is_intact)
    }

    /// Returns the entry for `key`. A corrupt entry counts as absent, and is later superseded.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        postcard::from_bytes(&self.store.get(key)?).ok()
    }

    /// Stores an entry. An error is recorded and not returned: a full or read-only cache must not
    /// fail the run.
    pub(super) fn put(&self, key: &str, value: &impl Serialize) {
        let payload = postcard::to_vec(value).expect("outputs are serialisable");
        if let Err(error) = self.store.insert(key, &payload) {
            let message = format!(
                "some cells were not cached (cannot write to {}: {error}); REPRISE_CACHE moves the cache",
                self.directory().display()
            );
            *self.write_error.lock().expect("the lock is not poisoned") = Some(message);
        }
    }

    /// Returns and clears the last write error.
    pub(super) fn take_write_error(&self) -> Option<String> {
        self.write_error
            .lock()
            .expect("the lock is not poisoned")
            .take()
    }
}

/// Hashes the executable in parallel chunks, because every run waits for it.
fn compute_program_checksum() -> io::Result<String> {
    const CHUNK_BYTES: u64 = 1 << 20;
    let program = Program::get()?.code_path;
    let hash_chunk = |buffer: &mut Vec<u8>, chunk_index: u64| {
        let mut file = std::fs::File::open(&program)?;
        file.seek(io::SeekFrom::Start(chunk_index * CHUNK_BYTES))?;
        buffer.clear();
        file.take(CHUNK_BYTES).read_to_end(buffer)?;
        Ok(Sha256::digest(buffer).into())
    };
    let chunk_indices = (0..program.metadata()?.len().div_ceil(CHUNK_BYTES)).into_par_iter();
    let digests: Vec<[u8; 32]> = chunk_indices
        .map_init(Vec::new, hash_chunk)
        .collect::<io::Result<_>>()?;
    Ok(files::compute_checksum(digests.as_flattened()))
}
