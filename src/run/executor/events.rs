//! Events from a worker process to its parent, as length-prefixed records appended to a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::OutcomeSink;
use crate::run::input_builder::InputBuilder;
use crate::run::job::{Cell, Outcome};

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// The method of the next cell has started.
    CellStarted,
    /// The cell with this number has finished.
    CellFinished(usize, Box<Outcome>),
    /// The worker has run its whole batch.
    BatchFinished,
}

fn get_events_path(batch_path: &Path) -> PathBuf {
    batch_path.with_extension("events")
}

/// Appends events in the worker process. Only one thread writes.
pub(super) struct EventWriter {
    file: File,
    error: OnceLock<io::Error>,
}

impl EventWriter {
    /// Fails if the event file exists: a duplicate task must not overwrite events that are being
    /// read.
    pub fn create(batch_path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::create_new(get_events_path(batch_path))?,
            error: OnceLock::new(),
        })
    }

    fn write_event(&self, event: &Event) {
        let payload = postcard::to_vec(event).expect("events are plain data");
        let record = [&(payload.len() as u64).to_le_bytes()[..], &payload].concat();
        if let Err(error) = (&self.file).write_all(&record) {
            self.error.get_or_init(|| error);
        }
    }

    pub fn close(self) -> io::Result<()> {
        if !self.is_stopped() {
            self.write_event(&Event::BatchFinished);
        }
        self.error.into_inner().map_or(Ok(()), Err)
    }
}

impl OutcomeSink for EventWriter {
    fn start_cell(&self) {
        self.write_event(&Event::CellStarted);
    }

    fn finish_cell(&self, cell: &Cell, outcome: Outcome, _inputs: &InputBuilder) {
        self.write_event(&Event::CellFinished(cell.index, Box::new(outcome)));
    }

    fn is_stopped(&self) -> bool {
        self.error.get().is_some()
    }
}

/// Reads events in the parent process.
pub(super) struct EventReader {
    path: PathBuf,
    offset: u64,
}

impl EventReader {
    pub fn new(batch_path: &Path) -> Self {
        Self {
            path: get_events_path(batch_path),
            offset: 0,
        }
    }

    /// Returns the next event if its record is complete. The file is reopened on each call, because
    /// a network file system guarantees fresh content only on open.
    pub fn read_event(&mut self) -> Option<Event> {
        let mut file = File::open(&self.path).ok()?;
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        let mut length = [0; 8];
        file.read_exact(&mut length).ok()?;
        let length = u64::from_le_bytes(length);
        let mut payload = Vec::new();
        file.take(length)
            .read_to_end(&mut payload)
            .ok()
            .filter(|&byte_count| byte_count as u64 == length)?;
        let event = postcard::from_bytes(&payload).ok()?;
        self.offset += 8 + length;
        Some(event)
    }
}
