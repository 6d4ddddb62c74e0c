//! A key-value store of append-only files, which any number of processes can share.
//!
//! Each host appends to its own pack, because a network file system makes appends atomic only
//! within one host, and reads the packs of all hosts. A pack is two files: `HOST.values`, and
//! `HOST.index` with a fixed-size record for each value. A record is appended after its value and
//! holds the value's checksum. An interrupted write or damage therefore loses only the values that
//! it touches, and no lock is needed.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::RwLock;
use std::time::{Duration, Instant};

use flate2::{Compress, Compression, Crc, Decompress, FlushCompress, FlushDecompress, Status};
use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::sanitize_file_name;

const INDEX_EXTENSION: &str = "index";
const VALUES_EXTENSION: &str = "values";

/// The size of an index record. It divides the page size, so no record is ever partly visible.
const RECORD_BYTES: usize = 32;

/// The minimum time between two rereads of the indexes that are caused by an absent key.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// The first byte of a stored value that is verbatim, and of one that is deflated.
const VERBATIM_TAG: u8 = 0;
const DEFLATED_TAG: u8 = 1;

/// The sizes of the values that are deflated. A shorter value gains little, and a longer one can
/// take longer to deflate than to compute.
const DEFLATED_SIZES: std::ops::Range<usize> = 128..1 << 16;

type KeyDigest = [u8; 12];

/// The packs in one directory.
pub(crate) struct PackStore {
    directory: PathBuf,
    /// The path of this host's pack, without an extension.
    host_pack: PathBuf,
    index: RwLock<Index>,
}

#[derive(Default)]
struct Index {
    /// The path of each pack without an extension, and the number of index bytes that were read.
    /// This host's pack is the first.
    packs: Vec<(PathBuf, u64)>,
    locations: HashMap<KeyDigest, Location>,
    refresh_time: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Location {
    pack_index: u32,
    checksum: u32,
    offset: u64,
    length: u64,
}

impl PackStore {
    /// Creates the store of `directory`, which is not accessed until the first lookup or insertion.
    pub fn new(directory: PathBuf) -> Self {
        Self::for_host(directory, &sysinfo::System::host_name().unwrap_or_default())
    }

    fn for_host(directory: PathBuf, host_name: &str) -> Self {
        let host_pack = directory.join(sanitize_file_name(host_name));
        let index = RwLock::new(Index {
            packs: vec![(host_pack.clone(), 0)],
            ..Index::default()
        });
        Self {
            directory,
            host_pack,
            index,
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Whether an index lists `key`; its value is not verified.
    pub fn contains_key(&self, key: &str) -> bool {
        self.find_location(key).is_some()
    }

    /// Returns the value of `key`, or `None` if it is absent or corrupt.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let location = self.find_location(key)?;
        let index = self.index.read().expect("the lock is not poisoned");
        let path = (index.packs[location.pack_index as usize].0).with_extension(VALUES_EXTENSION);
        drop(index);
        let mut file = File::open(path).ok()?;
        // A corrupt length must not determine the size of an allocation.
        (location.length <= file.metadata().ok()?.len()).then_some(())?;
        let mut stored = vec![0; location.length as usize];
        file.seek(SeekFrom::Start(location.offset)).ok()?;
        file.read_exact(&mut stored).ok()?;
        (compute_checksum(key, &stored) == location.checksum).then_some(())?;
        decode_value(stored)
    }

    /// Stores `value`, which supersedes any earlier value of `key`.
    pub fn insert(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let stored = encode_value(value);
        let mut values_file = self.open_for_append(VALUES_EXTENSION)?;
        values_file.write_all(&stored)?;
        let length = stored.len() as u64;
        let location = Location {
            pack_index: 0,
            checksum: compute_checksum(key, &stored),
            offset: values_file.stream_position()?.saturating_sub(length),
            length,
        };
        // Closing makes the value visible to other hosts before its record.
        drop(values_file);

        let digest = compute_digest(key);
        let mut index_file = self.open_for_append(INDEX_EXTENSION)?;
        // Completes a truncated record, so that the later ones are aligned.
        let padding = index_file.metadata()?.len().wrapping_neg() as usize % RECORD_BYTES;
        let record = location.encode_record(digest);
        index_file.write_all(&[&[0; RECORD_BYTES][..padding], &record].concat())?;
        let mut index = self.index.write().expect("the lock is not poisoned");
        index.locations.insert(digest, location);
        Ok(())
    }

    /// Reads the records that any process has appended since the last call.
    pub fn refresh(&self) {
        let mut index = self.index.write().expect("the lock is not poisoned");
        index.refresh(&self.directory);
    }

    fn find_location(&self, key: &str) -> Option<Location> {
        let digest = compute_digest(key);
        let index = self.index.read().expect("the lock is not poisoned");
        let location = index.locations.get(&digest).copied();
        let is_fresh = |time: Instant| time.elapsed() < REFRESH_INTERVAL;
        if location.is_some() || index.refresh_time.is_some_and(is_fresh) {
            return location;
        }
        drop(index);
        let mut index = self.index.write().expect("the lock is not poisoned");
        index.refresh(&self.directory);
        index.locations.get(&digest).copied()
    }

    fn open_for_append(&self, extension: &str) -> io::Result<File> {
        let path = self.host_pack.with_extension(extension);
        let open = || File::options().append(true).create(true).open(&path);
        open().or_else(|_| fs::create_dir_all(&self.directory).and_then(|()| open()))
    }
}

impl Index {
    fn refresh(&mut self, directory: &Path) {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let pack = entry.path().with_extension("");
            if self.packs.iter().all(|(known, _)| *known != pack) {
                self.packs.push((pack, 0));
            }
        }
        // This host's pack is read last, because it has the replacements of corrupt values.
        for pack_index in (0..self.packs.len()).rev() {
            // An error is the end of the index, or leaves the remaining keys absent.
            drop(self.read_new_records(pack_index));
        }
        self.refresh_time = Some(Instant::now());
    }

    fn read_new_records(&mut self, pack_index: usize) -> io::Result<()> {
        let (pack, position) = &mut self.packs[pack_index];
        let mut file = File::open(pack.with_extension(INDEX_EXTENSION))?;
        // The cache was cleared.
        if file.metadata()?.len() < *position {
            *position = 0;
        }
        file.seek(SeekFrom::Start(*position))?;
        let (mut reader, mut record) = (BufReader::new(file), [0; RECORD_BYTES]);
        loop {
            reader.read_exact(&mut record)?;
            *position += RECORD_BYTES as u64;
            self.locations
                .extend(Location::decode_record(&record, pack_index as u32));
        }
    }
}

impl Location {
    fn encode_record(self, digest: KeyDigest) -> Vec<u8> {
        let (checksum, offset, length) = (
            self.checksum.to_le_bytes(),
            self.offset.to_le_bytes(),
            self.length.to_le_bytes(),
        );
        [&digest[..], &checksum, &offset, &length].concat()
    }

    fn decode_record(record: &[u8], pack_index: u32) -> Option<(KeyDigest, Self)> {
        let (digest, rest) = record.split_first_chunk()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let (offset, rest) = rest.split_first_chunk()?;
        let location = Self {
            pack_index,
            checksum: u32::from_le_bytes(*checksum),
            offset: u64::from_le_bytes(*offset),
            length: u64::from_le_bytes(*rest.first_chunk()?),
        };
        Some((*digest, location))
    }
}

fn compute_digest(key: &str) -> KeyDigest {
    let digest = Sha256::digest(key);
    std::array::from_fn(|index| digest[index])
}

/// The checksum covers `key`, so that a record cannot validate the value of another key.
fn compute_checksum(key: &str, stored: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(key.as_bytes());
    crc.update(stored);
    crc.sum()
}

/// Returns a tag followed by `value`, which is deflated if it has a moderate size and shrinks.
fn encode_value(value: &[u8]) -> Vec<u8> {
    thread_local! {
        /// Reused, because creating one takes longer than deflating a small value. Level 2 is the
        /// fastest that builds Huffman codes.
        static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::new(2), false));
    }
    if DEFLATED_SIZES.contains(&value.len()) {
        let mut stored = Vec::with_capacity(value.len());
        stored.push(DEFLATED_TAG);
        let status = DEFLATER.with_borrow_mut(|deflater| {
            deflater.reset();
            deflater.compress_vec(value, &mut stored, FlushCompress::Finish)
        });
        if matches!(status, Ok(Status::StreamEnd)) {
            return stored;
        }
    }
    [&[VERBATIM_TAG], value].concat()
}

fn decode_value(mut stored: Vec<u8>) -> Option<Vec<u8>> {
    let (&tag, content) = stored.split_first()?;
    if tag == VERBATIM_TAG {
        stored.remove(0);
        return Some(stored);
    }
    thread_local! {
        /// Reused, because the aligned state of each new one would fragment glibc's heap.
        static INFLATER: RefCell<(Decompress, Vec<u8>)> = RefCell::new((Decompress::new(false), vec![0; DEFLATED_SIZES.end]));
    }
    INFLATER.with_borrow_mut(|(inflater, buffer)| {
        inflater.reset(false);
        let status = inflater.decompress(content, buffer, FlushDecompress::Finish);
        matches!(status, Ok(Status::StreamEnd))
            .then(|| buffer[..inflater.total_out() as usize].to_vec())
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::method::Seed;

    /// Returns a value whose size and compressibility vary with `number`.
    fn generate_value(number: u64) -> Vec<u8> {
        let mut random = Seed(number).random("value");
        let (length, max_byte) = (
            [0, 20, 200][number as usize % 3],
            [2, 255][number as usize % 2],
        );
        Vec::from_iter((0..length).map(|_| random.random_range(0..=max_byte)))
    }

    #[test]
    fn concurrent_writers_on_several_hosts_lose_no_value() {
        let directory = tempfile::tempdir().unwrap();
        let open = |host| PackStore::for_host(directory.path().join("packs"), host);
        let reader = open("reader");
        assert!(!reader.contains_key("0"));
        std::thread::scope(|scope| {
            for (first, host) in (0..).zip(["a", "a", "a", "b.example"]) {
                let store = open(host);
                scope.spawn(move || {
                    for number in (first..800).step_by(4) {
                        let value = generate_value(number);
                        store.insert(&number.to_string(), &value).unwrap();
                    }
                });
            }
        });
        reader.refresh();
        for number in 0..800 {
            let value = reader.get(&number.to_string());
            assert_eq!(value, Some(generate_value(number)));
        }
        assert_eq!(reader.directory().read_dir().unwrap().count(), 4);
    }

    #[test]
    fn damage_at_any_byte_gives_no_wrong_value_and_is_repaired_by_insertion() {
        const VALUE_COUNT: u64 = 6;
        let directory = tempfile::tempdir().unwrap();
        let open = || PackStore::for_host(directory.path().into(), "host");
        let insert_absent_values = || {
            let store = open();
            let is_absent = |number: &u64| {
                let (key, expected) = (number.to_string(), generate_value(*number));
                let value = store.get(&key).inspect(|it| assert_eq!(*it, expected));
                value.is_none() && store.insert(&key, &expected).is_ok()
            };
            (0..VALUE_COUNT).filter(is_absent).count()
        };
        insert_absent_values();
        let paths = ["host.index", "host.values"].map(|name| directory.path().join(name));
        let contents = paths.each_ref().map(|path| fs::read(path).unwrap());
        for (damaged_path, content) in paths.iter().zip(&contents) {
            for position in 0..content.len() {
                let mut flipped = content.clone();
                flipped[position] ^= 0x40;
                for (damaged, is_flipped) in [(&flipped[..], true), (&content[..position], false)] {
                    for (path, intact) in paths.iter().zip(&contents) {
                        fs::write(
                            path,
                            if path == damaged_path {
                                damaged
                            } else {
                                intact
                            },
                        )
                        .unwrap();
                    }
                    let lost_count = insert_absent_values();
                    assert!(lost_count == 1 || !is_flipped, "byte {position}");
                    assert_eq!(insert_absent_values(), 0, "byte {position}");
                }
            }
        }
    }

    #[test]
    fn a_corrupt_value_of_another_host_is_superseded() {
        let directory = tempfile::tempdir().unwrap();
        let open = |host| PackStore::for_host(directory.path().into(), host);
        open("other").insert("key", b"value").unwrap();
        fs::write(directory.path().join("other.values"), b"\0wrong").unwrap();
        assert_eq!(open("this").get("key"), None);
        open("this").insert("key", b"value").unwrap();
        assert_eq!(open("this").get("key").unwrap(), b"value");
    }
}
