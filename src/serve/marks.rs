//! Persistent relevance marks, one JSON file per query.
//!
//! Image indices change when files are added or removed, so stored marks identify images by
//! checksum. A mark on an image that is currently absent stays stored.

use std::collections::{BTreeMap, HashMap};
use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::http::HttpError;
use crate::data::images::Collection;
use crate::files;
use crate::retrieval::Mark;
use crate::search::Example;

/// A query as the page holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct Query {
    example: Example,
    #[serde(flatten)]
    id: ImageId,
}

/// Sets the mark on the image at index `image`, or removes it if `relevant` is `None`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MarkChange {
    image: usize,
    relevant: Option<bool>,
}

/// Identifies an image across runs. `name` distinguishes files with the same `checksum`.
#[derive(Clone, Serialize, Deserialize)]
struct ImageId {
    name: String,
    checksum: String,
}

/// The content of one file.
#[derive(Serialize, Deserialize)]
struct SavedSearch {
    query: ImageId,
    /// The query's descriptor, used to resume when the query is not in the collection.
    codes: Vec<u8>,
    /// The representation that produced `codes`.
    representation: String,
    /// Each image and whether it is relevant, oldest first.
    marks: Vec<(ImageId, bool)>,
}

/// The marks of every query on one image directory.
pub(crate) struct MarkStore {
    /// `None` stores the marks in memory only.
    directory: Option<PathBuf>,
    /// Keyed by the query's checksum.
    searches: HashMap<String, SavedSearch>,
    /// The key of the search that an earlier run modified last, until this run changes a mark.
    resume_key: Option<String>,
    indices_by_checksum: HashMap<String, Vec<usize>>,
}

impl MarkStore {
    /// Loads the searches stored in `directory`, skipping unreadable files.
    pub fn open(directory: Option<PathBuf>, collection: &Collection) -> Self {
        let entries = directory.iter().flat_map(|path| path.read_dir()).flatten();
        let mut searches: Vec<(_, SavedSearch)> = entries
            .flatten()
            .filter_map(|entry| {
                let search = serde_json::from_slice(&std::fs::read(entry.path()).ok()?).ok()?;
                Some((entry.metadata().ok()?.modified().ok()?, search))
            })
            .collect();
        searches.sort_by_key(|&(modified, _)| modified);
        let mut indices_by_checksum: HashMap<_, Vec<_>> = HashMap::new();
        for (index, photo) in collection.photos.iter().enumerate() {
            indices_by_checksum
                .entry(photo.checksum.clone())
                .or_default()
                .push(index);
        }
        Self {
            directory,
            resume_key: searches
                .last()
                .map(|(_, search)| search.query.checksum.clone()),
            searches: searches
                .into_iter()
                .map(|(_, search)| (search.query.checksum.clone(), search))
                .collect(),
            indices_by_checksum,
        }
    }

    /// Returns the query that an earlier run marked last, if it has marks and can be ranked.
    pub(super) fn find_resumable_query(&self, collection: &Collection) -> Option<Query> {
        let search = self.searches.get(self.resume_key.as_ref()?)?;
        let example = match self.find_index(&search.query, collection) {
            Some(index) => Example::Member(index),
            None if search.representation == format_representation(collection) => {
                Example::Codes(search.codes.clone())
            }
            None => return None,
        };
        let id = search.query.clone();
        (!search.marks.is_empty()).then_some(Query { example, id })
    }

    /// Returns the marks of `query` on the images of `collection`, in index order.
    pub(super) fn list_marks(&self, query: &Query, collection: &Collection) -> Vec<Mark> {
        let search = self.searches.get(&query.id.checksum);
        let mut marks = BTreeMap::new();
        for (id, relevant) in search.iter().flat_map(|search| &search.marks) {
            marks.extend(
                self.find_index(id, collection)
                    .map(|index| (index as u32, *relevant)),
            );
        }
        let marks = marks.into_iter();
        marks
            .map(|(image, relevant)| Mark { image, relevant })
            .collect()
    }

    /// Applies `changes` to the marks of `query` and writes them to disk.
    pub(super) fn apply_changes(
        &mut self,
        query: &Query,
        changes: &[MarkChange],
        collection: &Collection,
    ) -> Result<(), HttpError> {
        let check_index = |index: usize| {
            let message = || format!("image index {index} is out of range");
            collection
                .photos
                .get(index)
                .ok_or_else(|| HttpError::unprocessable(message()))
        };
        let codes = match &query.example {
            Example::Member(index) => check_index(*index).map(|_| &collection.codes[*index])?,
            Example::Codes(codes) => codes,
        };
        let changes: BTreeMap<_, _> = changes
            .iter()
            .map(|change| (change.image, change.relevant))
            .collect();
        let key = &query.id.checksum;
        let previous_marks = self
            .searches
            .get(key)
            .into_iter()
            .flat_map(|search| &search.marks);
        let is_unchanged = |(id, _): &&(ImageId, bool)| {
            self.find_index(id, collection)
                .is_none_or(|index| !changes.contains_key(&index))
        };
        let mut marks: Vec<_> = previous_marks.filter(is_unchanged).cloned().collect();
        for (&index, relevant) in &changes {
            let photo = check_index(index)?;
            let id = ImageId {
                name: photo.name.clone(),
                checksum: photo.checksum.clone(),
            };
            marks.extend(relevant.map(|relevant| (id, relevant)));
        }
        let search = SavedSearch {
            query: query.id.clone(),
            codes: codes.clone(),
            representation: format_representation(collection),
            marks,
        };
        let result = self
            .directory
            .as_deref()
            .map(|directory| write_search(directory, &search));
        self.searches.insert(key.clone(), search);
        self.resume_key = None;
        result.unwrap_or(Ok(())).map_err(|error| {
            HttpError::new(
                500,
                format!("the marks will be lost when the server stops: {error}"),
            )
        })
    }

    /// Finds the image with the checksum of `id`, preferring the copy with the same name.
    fn find_index(&self, id: &ImageId, collection: &Collection) -> Option<usize> {
        let copies = self.indices_by_checksum.get(&id.checksum)?.iter().copied();
        copies.min_by_key(|&index| collection.photos[index].name != id.name)
    }
}

fn format_representation(collection: &Collection) -> String {
    collection.describer.representation().format_key()
}

/// Writes `search` into `directory`, which is created readable by its owner only.
fn write_search(directory: &Path, search: &SavedSearch) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)?;
    // The checksum comes from the client, so it is hashed again to give a safe file name.
    let file_name = files::compute_checksum(search.query.checksum.as_bytes()) + ".json";
    files::write_atomically(&directory.join(file_name), &serde_json::to_vec(search)?)
}
