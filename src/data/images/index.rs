//! The persistent index of file checksums and descriptors, so that only changed files are read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use image::RgbImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{DecodeError, Describer, ImageError, decode, directory};
use crate::files;
use crate::progress::Step;

/// The cache subdirectory for image indexes. `reprise cache clear` deletes it, so its name must be
/// unlikely for a user's directory.
pub const INDEX_DIRECTORY: &str = "image-indexes";

/// Increment the version whenever the descriptor of any file or the stored format changes.
const FORMAT: &str = concat!("reprise ", env!("CARGO_PKG_VERSION"), " images 4");
/// The minimum interval between saves of a partial index.
const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);
/// The minimum ratio of that interval to the duration of a save, which grows with the index.
const CHECKPOINT_COST_RATIO: u32 = 50;
/// The coarsest timestamp resolution of common file systems.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);

/// The checksum and descriptor of one image file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDescriptor {
    /// The SHA-256 of its bytes.
    pub checksum: String,
    /// Its descriptor.
    pub codes: Vec<u8>,
}

/// The file metadata used to detect changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FileStamp {
    length: u64,
    modified: i128,
    /// The inode change time, which detects copies that preserve `modified`, such as `cp -p`.
    status_changed: (i64, i64),
}

impl FileStamp {
    /// Returns `None` if the file is so recent that it could change again without a new timestamp.
    fn from_path(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let to_nanoseconds = |time: SystemTime| match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        let modified = to_nanoseconds(metadata.modified().ok()?);
        #[cfg(unix)]
        let status_changed = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let status_changed = (0, 0);
        let age = to_nanoseconds(SystemTime::now()).abs_diff(modified);
        (age > TIMESTAMP_RESOLUTION.as_nanos()).then_some(Self {
            length: metadata.len(),
            modified,
            status_changed,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    file: Vec<u8>,
    stamp: Option<FileStamp>,
    result: Result<FileDescriptor, DecodeError>,
}

/// The index of one directory for one descriptor.
pub struct Index<'a> {
    /// The canonical directory.
    pub root: &'a Path,
    /// The descriptor.
    pub describer: &'a Describer,
    /// The cache directory, or `None` to disable persistence.
    pub cache_directory: Option<&'a Path>,
}

/// The result of [`Index::update`].
pub struct Update {
    /// The descriptor or error of each file.
    pub results: Vec<Result<FileDescriptor, DecodeError>>,
    /// The number of new or changed images.
    pub changed_count: usize,
    /// The error from saving the index, which is not fatal.
    pub save_error: Option<std::io::Error>,
}

impl Index<'_> {
    /// Returns the path of the index file. Cached stages are stored next to it.
    pub fn get_path(&self) -> Option<PathBuf> {
        let root = files::compute_checksum(self.root.as_os_str().as_encoded_bytes());
        let key = self.describer.representation().format_key();
        let name = format!("{}-{key}.index", &root[..24]);
        Some(self.cache_directory?.join(INDEX_DIRECTORY).join(name))
    }

    /// Describes `files`, which are relative to `root`, and saves the updated index.
    pub fn update(&self, files: &[PathBuf]) -> Result<Update, ImageError> {
        let path = self.get_path();
        let old_records: Vec<Record> = path.as_deref().and_then(load).unwrap_or_default();
        let by_file: HashMap<&[u8], &Record> = old_records
            .iter()
            .map(|record| (record.file.as_slice(), record))
            .collect();
        let find_unchanged = |file: &PathBuf| {
            let record = *by_file.get(file.as_os_str().as_encoded_bytes())?;
            let is_reusable = record.stamp.is_some()
                && record
                    .result
                    .as_ref()
                    .err()
                    .is_none_or(DecodeError::is_deterministic);
            (is_reusable && record.stamp == FileStamp::from_path(&self.root.join(file)))
                .then_some(record)
        };
        let reused: Vec<Option<&Record>> = files.par_iter().map(find_unchanged).collect();
        let changed: Vec<&PathBuf> = files
            .iter()
            .zip(&reused)
            .filter_map(|(file, reused)| reused.is_none().then_some(file))
            .collect();

        let new_records = match changed.is_empty() {
            true => Vec::new(),
            false => self.describe_files(&changed, &old_records)?,
        };

        let mut remaining_new_records = new_records.iter();
        let records: Vec<&Record> = reused
            .iter()
            .filter_map(|reused| reused.or_else(|| remaining_new_records.next()))
            .collect();
        let is_stale = !new_records.is_empty() || records.len() != old_records.len();
        let is_new = |record: &&Record| {
            let before = by_file.get(record.file.as_slice());
            record.result.is_ok() && before.is_none_or(|before| before.result != record.result)
        };
        Ok(Update {
            results: records.iter().map(|record| record.result.clone()).collect(),
            changed_count: new_records.iter().filter(is_new).count(),
            save_error: is_stale.then(|| self.save(&records)).and_then(Result::err),
        })
    }

    /// Returns a record for each of `files`, saving them with `old_records` at intervals.
    fn describe_files(
        &self,
        files: &[&PathBuf],
        old_records: &[Record],
    ) -> Result<Vec<Record>, ImageError> {
        let compute_codes = self.describer.load()?;
        // A file that was only moved or touched is matched by checksum and not decoded again.
        let by_checksum: HashMap<&str, &FileDescriptor> = old_records
            .iter()
            .filter_map(|record| record.result.as_ref().ok())
            .map(|descriptor| (descriptor.checksum.as_str(), descriptor))
            .collect();
        let records: Vec<OnceLock<Record>> = files.iter().map(|_| OnceLock::new()).collect();
        let next_checkpoint = Mutex::new(Instant::now() + MIN_CHECKPOINT_INTERVAL);
        let step = Step::new("reading images", files.len());
        // Files are handed out one at a time, so that no thread idles while another has a backlog.
        files
            .iter()
            .zip(&records)
            .par_bridge()
            .for_each(|(file, record)| {
                record.get_or_init(|| self.describe_file(file, &by_checksum, &compute_codes));
                step.advance(1);
                let start = Instant::now();
                if let Ok(mut deadline) = next_checkpoint.try_lock()
                    && start > *deadline
                {
                    let new_records = records.iter().filter_map(OnceLock::get);
                    let checkpoint: Vec<&Record> = old_records.iter().chain(new_records).collect();
                    // A save error here recurs at the final save, where it is reported.
                    self.save(&checkpoint).ok();
                    *deadline = start
                        + MIN_CHECKPOINT_INTERVAL.max(start.elapsed() * CHECKPOINT_COST_RATIO);
                }
            });
        Ok(records
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .collect())
    }

    fn save(&self, records: &[&Record]) -> std::io::Result<()> {
        let Some(path) = self.get_path() else {
            return Ok(());
        };
        let content = postcard::to_vec(records).expect("records are serialisable");
        files::write_cache_entry(&path, FORMAT, &content)
    }

    fn describe_file(
        &self,
        file: &Path,
        by_checksum: &HashMap<&str, &FileDescriptor>,
        compute_codes: impl Fn(&RgbImage) -> Result<Vec<u8>, DecodeError>,
    ) -> Record {
        let path = self.root.join(file);
        // Read before the content, so that a concurrent modification is detected on the next run.
        let stamp = FileStamp::from_path(&path);
        let describe = || {
            if directory::is_camera_raw(file) {
                return Err(DecodeError::Unsupported(
                    "camera raw files are not supported".into(),
                ));
            }
            let bytes = decode::read_bytes(&path)?;
            let checksum = files::compute_checksum(&bytes);
            let codes = match by_checksum.get(checksum.as_str()) {
                Some(descriptor) => descriptor.codes.clone(),
                None => compute_codes(&decode::decode_bytes(&bytes)?)?,
            };
            Ok(FileDescriptor { checksum, codes })
        };
        Record {
            file: file.as_os_str().as_encoded_bytes().to_vec(),
            stamp,
            result: describe(),
        }
    }
}

fn load(path: &Path) -> Option<Vec<Record>> {
    postcard::from_bytes(&files::read_cache_entry(path, FORMAT)?).ok()
}
