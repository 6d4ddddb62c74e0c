//! Image decoding, directory listing and descriptor indexing.

mod collection;
mod decode;
mod describer;
mod directory;
mod error;
mod exclusion;
mod index;
pub mod sheet;

pub use collection::Collection;
pub use decode::{
    MAX_FILE_BYTES, MAX_PIXELS, decode, decode_bytes, decode_unchanged, load_thumbnail, read_bytes,
};
pub use describer::Describer;
pub use error::{DecodeError, ImageError};
pub use index::INDEX_DIRECTORY;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Classes, Dataset, GreyImages, Observations, Photo};
use crate::descriptor::Representation;
use crate::matrix::Matrix;
use crate::method::memory;
use crate::{files, text};

/// Loads the images under `directory` with its subdirectories as classes, skipping those that match
/// a glob in `exclude`. The notes list the skipped files.
pub fn read_directory(directory: &Path, exclude: &[String]) -> Result<Dataset, ImageError> {
    let cache_directory = files::get_cache_directory().ok();
    let collection = Collection::open(
        directory,
        exclude,
        &Describer::from_env(Representation::default())?,
        cache_directory.as_deref(),
    )?;
    let classes = collection.infer_classes();
    let mut notes = collection.notes;
    let codes = classes.iter().flat_map(|classes| &classes.codes);
    let unlabelled_count = codes.filter(|&&code| code == Classes::MISSING).count();
    if unlabelled_count > 0 {
        notes.push(format!(
            "no class for {} outside the subdirectories",
            text::format_count(unlabelled_count, "image")
        ));
    }
    Ok(Dataset {
        observations: Observations::Photos(collection.photos),
        classes,
        notes,
    })
}

/// Computes a row of features for each photo, using the index in `cache_directory` if given.
pub fn compute_features(
    photos: &[Photo],
    representation: &Representation,
    cache_directory: Option<&Path>,
) -> Result<Matrix, ImageError> {
    let describer = Describer::from_env(*representation)?;
    let root = photos
        .first()
        .and_then(|first| first.path.ancestors().nth(first.name.split('/').count()));
    let root = root.filter(|root| photos.iter().all(|photo| photo.path.starts_with(root)));
    let root = root.unwrap_or(Path::new(""));
    let to_relative = |photo: &Photo| {
        photo
            .path
            .strip_prefix(root)
            .unwrap_or(&photo.path)
            .to_owned()
    };
    let files: Vec<PathBuf> = photos.iter().map(to_relative).collect();
    let update = index::Index {
        root,
        describer: &describer,
        cache_directory,
    }
    .update(&files)?;

    let mut codes = Vec::with_capacity(photos.len());
    for (photo, result) in photos.iter().zip(update.results) {
        let descriptor = result.map_err(|error| error.with_path(&photo.path))?;
        if descriptor.checksum != photo.checksum {
            return Err(DecodeError::Changed.with_path(&photo.path));
        }
        codes.push(descriptor.codes);
    }
    Ok(representation.build_features(&codes))
}

/// Decodes `photos` to greyscale. All must have the same dimensions.
pub fn load_greyscale(photos: &[Photo]) -> Result<GreyImages, ImageError> {
    let Some(first) = photos.first() else {
        return Err(ImageError::InvalidInput("there are no images".into()));
    };
    let (width, height) = decode(&first.path)?.dimensions();
    let pixel_count = width as usize * height as usize;
    memory::require::<u8>(photos.len(), pixel_count, "holding the images")
        .map_err(|error| ImageError::InvalidInput(error.to_string()))?;
    let mut pixels = vec![0; photos.len() * pixel_count];
    let decode_into = |(pixels, photo): (&mut [u8], &Photo)| {
        let image = decode(&photo.path)?;
        if image.dimensions() != (width, height) {
            return Err(ImageError::InvalidInput(format!(
                "{} has {} × {} pixels and {} has {width} × {height}; scale them all to one size",
                photo.name,
                image.width(),
                image.height(),
                first.name
            )));
        }
        for (grey, colour) in pixels.iter_mut().zip(image.pixels()) {
            *grey = crate::descriptor::compute_luma(colour.0);
        }
        Ok(())
    };
    let results = pixels
        .par_chunks_mut(pixel_count)
        .zip(photos)
        .map(decode_into);
    results.find_first(Result::is_err).unwrap_or(Ok(()))?;
    Ok(GreyImages {
        width: width as usize,
        height: height as usize,
        pixels,
    })
}
