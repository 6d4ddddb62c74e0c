//! Holds the outputs of finished cells on disk, until it is known which of them the result keeps.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use crate::results::{MAX_STORED_RANKS, Output};

/// An anonymous temporary file of outputs.
pub struct OutputSpool(Mutex<File>);

impl OutputSpool {
    /// Creates the file on the file system of `directory`.
    pub fn new(directory: &Path) -> io::Result<Self> {
        tempfile::tempfile_in(directory).map(|file| Self(file.into()))
    }

    /// Appends the part of `output` that a result stores, and returns its byte range.
    pub fn push_output(&self, mut output: Output) -> anyhow::Result<Range<u64>> {
        if let Output::Retrieval(retrieved) = &mut output {
            retrieved.truncate_rankings(MAX_STORED_RANKS);
        }
        let content = postcard::to_vec(&output)?;
        let mut file = self.0.lock().expect("the lock is not poisoned");
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(&content)?;
        Ok(start..start + content.len() as u64)
    }

    /// Reads the output at a `range` that [`Self::push_output`] returned.
    pub fn read_output(&self, range: &Range<u64>) -> anyhow::Result<Output> {
        let mut content = vec![0; (range.end - range.start) as usize];
        let mut file = self.0.lock().expect("the lock is not poisoned");
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut content)?;
        drop(file);
        Ok(postcard::from_bytes(&content)?)
    }
}
