//! The usable images of a directory tree, with their descriptors and notes on skipped files.

use std::path::{Path, PathBuf};

use super::index::Index;
use super::{DecodeError, Describer, ImageError, directory, exclusion};
use crate::data::{Classes, Photo};
use crate::matrix::Matrix;
use crate::text;

/// The images of a directory tree, in natural order.
#[derive(Clone, Debug)]
pub struct Collection {
    /// The usable images.
    pub photos: Vec<Photo>,
    /// The image files that could not be used.
    pub skipped_paths: Vec<PathBuf>,
    /// Computed `codes`, and computes those of a query.
    pub describer: Describer,
    /// The descriptor of each image.
    pub codes: Vec<Vec<u8>>,
    /// The number of images that were new or changed since the last run.
    pub changed_count: usize,
    /// Messages for the user about skipped files.
    pub notes: Vec<String>,
    /// The path of the index in the cache, if caching is enabled.
    pub index_path: Option<PathBuf>,
}

impl Collection {
    /// Describes every image under `directory` that matches no glob in `exclude`, decoding only
    /// those missing from the index in `cache_directory`.
    pub fn open(
        directory: &Path,
        exclude: &[String],
        describer: &Describer,
        cache_directory: Option<&Path>,
    ) -> Result<Self, ImageError> {
        let root = directory
            .canonicalize()
            .map_err(|error| DecodeError::from(error).with_path(directory))?;
        if !root.is_dir() {
            let message = format!(
                "{} is a file; expected a directory of images",
                directory.display()
            );
            return Err(ImageError::InvalidInput(message));
        }
        let listing = directory::list_files(&root, &exclusion::compile_patterns(exclude)?);
        let (files, mut errors) = (listing.files, listing.errors);
        let index = Index {
            root: &root,
            describer,
            cache_directory,
        };
        let update = index.update(&files)?;

        let (mut photos, mut codes, mut non_images) = (Vec::new(), Vec::new(), Vec::new());
        for (file, result) in files.into_iter().zip(update.results) {
            match result {
                Ok(descriptor) => {
                    photos.push(Photo {
                        name: directory::format_name(&file),
                        path: root.join(file),
                        checksum: descriptor.checksum,
                    });
                    codes.push(descriptor.codes);
                }
                Err(DecodeError::NotAnImage) if !directory::has_image_extension(&file) => {
                    non_images.push(file)
                }
                Err(error) => errors.push((file, error)),
            }
        }

        let describe_skipped = |(file, error): &(PathBuf, DecodeError)| {
            format!("skipped {}: it {error}", format_for_terminal(file))
        };
        let mut notes: Vec<String> = errors.iter().map(describe_skipped).collect();
        if let Some(first) = non_images.first() {
            let file_count = text::format_count(non_images.len(), "other file");
            notes.push(format!(
                "ignored {file_count} without image content, such as {}",
                format_for_terminal(first)
            ));
        }
        if let Some(first) = listing.thumbnail_directories.first() {
            notes.push(format!(
                "ignored {} of thumbnails or deleted files, such as {}",
                text::format_count(listing.thumbnail_directories.len(), "directory tree"),
                format_for_terminal(first)
            ));
        }
        for (pattern_index, pattern) in exclude.iter().enumerate() {
            if !listing.matched_patterns.contains(&pattern_index) {
                notes.push(format!(
                    "exclude pattern `{pattern}` matches nothing; patterns are relative to {}",
                    directory.display()
                ));
            }
        }
        if photos.is_empty() {
            notes.insert(
                0,
                format!("{} contains no usable image", directory.display()),
            );
            return Err(ImageError::InvalidInput(notes.join("\n  ")));
        }
        notes.extend(update.save_error.map(|error| {
            format!("the images will be read again next time ({error}); set REPRISE_CACHE to a writable directory")
        }));
        Ok(Self {
            photos,
            skipped_paths: errors.iter().map(|(file, _)| root.join(file)).collect(),
            describer: describer.clone(),
            codes,
            changed_count: update.changed_count,
            notes,
            index_path: index.get_path(),
        })
    }

    /// Returns a row of features for each image.
    pub fn build_features(&self) -> Matrix {
        self.describer.representation().build_features(&self.codes)
    }

    /// Uses each image's top-level subdirectory as its class. Returns `None` if there are none.
    pub fn infer_classes(&self) -> Option<Classes> {
        let mut names: Vec<String> = Vec::new();
        let encode_class = |photo: &Photo| match photo.name.split_once('/') {
            Some((class, _)) => {
                if names.last().is_none_or(|last| last != class) {
                    names.push(class.to_owned());
                }
                names.len() as u32 - 1
            }
            None => Classes::MISSING,
        };
        let codes = self.photos.iter().map(encode_class).collect();
        (!names.is_empty()).then_some(Classes { codes, names })
    }
}

/// Formats a file name for the terminal, replacing control characters.
fn format_for_terminal(file: &Path) -> String {
    directory::format_name(&Path::new(".").join(file))
        .trim_start_matches("./")
        .replace(char::is_control, "\u{fffd}")
}
