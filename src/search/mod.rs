//! Query-by-example search in a directory of images, with the retrieval methods of the experiments.

mod export;
mod stage_files;

pub use export::{MAX_SHEET_RESULTS, draw_sheet, format_descriptors_csv, format_ranking_csv};

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::data::images::{Collection, ImageError};
use crate::method::{MethodError, Parameters, Seed};
use crate::metrics::Task;
use crate::registry::{self, Registry};
use crate::retrieval::{Entry, Index, Input, Mark, Query, Ranking};
use crate::{files, text};
use stage_files::StageFiles;

/// The number of results per page, as in the kernel-PCA retrieval paper.
pub const PAGE_SIZE: usize = 36;

/// Lists the retrieval methods of `registry` that can serve an interactive search.
///
/// `oracle` is only an upper bound for experiments, and `command` cannot rank an external query.
pub fn list_methods(registry: &Registry) -> Vec<Entry> {
    const EXPERIMENT_ONLY_METHODS: [&str; 2] = ["oracle", "command"];
    let entries = registry.methods(Task::Retrieval);
    entries
        .filter(|entry| !EXPERIMENT_ONLY_METHODS.contains(&entry.name()))
        .filter_map(|entry| match entry {
            registry::Entry::Retriever(method) => Some(*method),
            _ => None,
        })
        .collect()
}

/// Finds the method called `name` in `methods`. The error suggests the closest name.
pub fn find_method(methods: &[Entry], name: &str) -> Result<Entry, String> {
    let names: Vec<&str> = methods
        .iter()
        .map(|method| method.signature.info.name)
        .collect();
    match names.iter().position(|&candidate| candidate == name) {
        Some(index) => Ok(methods[index]),
        None => Err(text::format_unknown_name("method", name, &names)),
    }
}

/// The query image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Example {
    /// An image of the collection, by index.
    Member(usize),
    /// The codes of an image outside the collection.
    Codes(Vec<u8>),
}

/// A collection with its features, which any retrieval method can search.
pub struct Searcher {
    /// The images.
    pub collection: Collection,
    /// The selectable methods, as returned by [`list_methods`].
    pub methods: Vec<Entry>,
    input: Input,
}

impl Searcher {
    /// Creates a searcher over `collection` that offers the methods of `registry`.
    pub fn new(collection: Collection, registry: &Registry) -> Self {
        let mut input = Input::new(collection.build_features());
        input.stage_cache =
            StageFiles::for_collection(&collection).map(|stage_files| Box::new(stage_files) as _);
        Self {
            collection,
            methods: list_methods(registry),
            input,
        }
    }

    /// Identifies the query whose file content `bytes` decodes to `query_image`. A byte-identical
    /// member is used if one exists, preferring the one at `path`.
    pub fn resolve_example(
        &self,
        bytes: &[u8],
        query_image: &RgbImage,
        path: Option<&Path>,
    ) -> Result<Example, ImageError> {
        let (checksum, photos) = (files::compute_checksum(bytes), &self.collection.photos);
        let query_path = path.and_then(|path| path.canonicalize().ok());
        let duplicates = (0..photos.len()).filter(|&image| photos[image].checksum == checksum);
        let member =
            duplicates.min_by_key(|&image| photos[image].path.canonicalize().ok() != query_path);
        if let Some(member) = member {
            return Ok(Example::Member(member));
        }
        let codes = self.collection.describer.load()?(query_image);
        let path = path.unwrap_or(Path::new("the file"));
        (codes.map(Example::Codes)).map_err(|error| error.with_path(path))
    }

    /// Returns the index of `method` with `parameters`, fitting it on first use.
    fn get_or_fit_index(
        &self,
        method: &Entry,
        parameters: &Parameters,
    ) -> Result<Arc<Box<dyn Index>>, MethodError> {
        let key = format!(
            "search by {} with {parameters:?}",
            method.signature.info.name
        );
        self.input
            .stages
            .get(key, || (method.fit)(parameters, &self.input, Seed(0)))
    }

    /// Fits the index ahead of the first [`Self::rank`], and returns the method's notes.
    pub fn prepare(
        &self,
        method: &Entry,
        parameters: &Parameters,
    ) -> Result<Vec<String>, MethodError> {
        Ok(self.get_or_fit_index(method, parameters)?.details().notes)
    }

    /// Ranks every image. The last mark on an image takes precedence.
    pub fn rank(
        &self,
        method: &Entry,
        parameters: &Parameters,
        example: &Example,
        marks: &[Mark],
    ) -> Result<Ranking, MethodError> {
        let image_count = self.input.features.rows();
        let representation = self.collection.describer.representation();
        let build_mismatch_error = || {
            MethodError::Unsuited("the query or a mark does not belong to this collection".into())
        };
        if marks.iter().any(|mark| mark.image as usize >= image_count) {
            return Err(build_mismatch_error());
        }
        // Sorted, so that the ranking is independent of the order in which marks were given.
        let mut marks: Vec<Mark> = marks.iter().rev().copied().collect();
        marks.sort_by_key(|mark| mark.image);
        marks.dedup_by_key(|mark| mark.image);

        let external_features;
        let query = match example {
            Example::Member(member) if *member < image_count => Query::Member(*member),
            Example::Codes(codes) if codes.len() == representation.count_code_bytes() => {
                external_features = representation.build_features(&[codes]);
                Query::Outside(external_features.row(0))
            }
            _ => return Err(build_mismatch_error()),
        };
        let ranking = self
            .get_or_fit_index(method, parameters)?
            .rank(query, &marks);
        // A custom retriever's rows are used as indices by every caller.
        let has_valid_rows = ranking
            .order
            .iter()
            .all(|&row| (row as usize) < image_count);
        if !has_valid_rows
            || ranking.order.len() != image_count
            || ranking.scores.len() != image_count
        {
            return Err(MethodError::Failed(format!(
                "{} must return a row index below {image_count} and a score for each of the {image_count} images",
                method.signature.info.name
            )));
        }
        Ok(ranking)
    }
}
