//! Loads numbered photographs in classes of equal size, published as a tar archive.

use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;
use serde::Deserialize;

use super::download::MAX_FILE_BYTES;
use super::{Entry, Store, compute_content_checksum};
use crate::data::{DataError, Dataset, Levels, Observations, Photo, images};
use crate::files;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The files `0.jpg`, `1.jpg`, …, ordered by class.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PhotoCollection {
    classes: Vec<String>,
    /// The shorter and the longer side of every photograph.
    sides: [u32; 2],
}

fn format_file_name(index: usize) -> String {
    format!("{index}.jpg")
}

impl PhotoCollection {
    pub fn load(&self, entry: &Entry, store: &Store) -> Result<Dataset, DataError> {
        let extract = |archive: &[u8], directory: &Path| {
            extract_photos(archive, entry.rows, directory).map_err(|error| error.to_string())?;
            self.read_directory(entry, directory).map(drop)
        };
        let directory = store.get_directory(&entry.files[0], &extract)?;
        self.read_directory(entry, &directory).map_err(|reason| {
            DataError::new(format!(
                "{reason}; delete {} and fetch it again",
                directory.display()
            ))
        })
    }

    fn read_directory(&self, entry: &Entry, directory: &Path) -> Result<Dataset, String> {
        let directory = std::path::absolute(directory).map_err(|error| error.to_string())?;
        let read_photo = |index: usize| {
            let (name, path) = (
                format_file_name(index),
                directory.join(format_file_name(index)),
            );
            let content =
                std::fs::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
            Ok(Photo {
                name,
                path,
                checksum: files::compute_checksum(&content),
            })
        };
        let photos: Vec<Result<Photo, String>> =
            (0..entry.rows).into_par_iter().map(read_photo).collect();
        let photos = photos.into_iter().collect::<Result<Vec<_>, _>>()?;
        let class_size = entry.rows / self.classes.len();
        let mut dataset = Dataset {
            observations: Observations::Photos(photos.clone()),
            classes: Some(Levels {
                codes: (0..entry.rows)
                    .map(|index| (index / class_size) as u32)
                    .collect(),
                names: self.classes.clone(),
            }),
            notes: Vec::new(),
        };
        // The publisher gives no checksum, so files with other bytes may be the same photographs.
        if entry.content != Some(compute_content_checksum(&dataset)) {
            photos
                .par_iter()
                .find_map_first(|photo| self.validate_size(photo).err())
                .map_or(Ok(()), Err)?;
            dataset.notes.push("the files differ from the copy that the catalogue describes, so scores may differ too".into());
        }
        Ok(dataset)
    }

    fn validate_size(&self, photo: &Photo) -> Result<(), String> {
        let (width, height) = images::decode(&photo.path)
            .map_err(|error| error.to_string())?
            .dimensions();
        if [width.min(height), width.max(height)] == self.sides {
            return Ok(());
        }
        Err(format!(
            "{} has {width} × {height} pixels, not {} × {}",
            photo.name, self.sides[1], self.sides[0]
        ))
    }
}

/// Extracts the first `photo_count` numbered photographs of a tar or gzipped tar `archive`. Other
/// members are skipped, and no output path is taken from the archive.
fn extract_photos(archive: &[u8], photo_count: usize, directory: &Path) -> io::Result<()> {
    let mut decompressed = Vec::new();
    let archive = if archive.starts_with(&GZIP_MAGIC) {
        MultiGzDecoder::new(archive)
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut decompressed)?;
        &decompressed
    } else {
        archive
    };
    for member in tar::Archive::new(archive).entries()? {
        let member = member?;
        let path = member.path()?;
        let name = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".jpg"));
        if let Some(index) = name
            .and_then(|name| name.parse().ok())
            .filter(|&index| index < photo_count)
        {
            let mut file = std::fs::File::create(directory.join(format_file_name(index)))?;
            io::copy(&mut member.take(archive.len() as u64), &mut file)?;
        }
    }
    Ok(())
}
