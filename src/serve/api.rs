//! The endpoints that the page calls.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::http::{HttpError, ResponseBody};
use super::marks::{MarkChange, MarkStore, Query};
use crate::data::{Photo, images};
use crate::descriptor::downscale_to_fit;
use crate::files;
use crate::method::{Method, Parameters};
use crate::retrieval::{Entry, KpcaOcsvm, Mark, Ranking};
use crate::search::{self, Example, PAGE_SIZE, Searcher, format_ranking_csv};

/// The maximum size of an uploaded query image.
pub(super) const MAX_UPLOAD_BYTES: u64 = 64_000_000;
/// The page cannot cancel a method, so it starts an all-pairs method only up to this image count.
const MAX_IMAGES_FOR_ALL_PAIRS: usize = 5000;
const THUMBNAIL_SIDE: u32 = 384;
const PREVIEW_SIDE: u32 = 1600;
/// About 50 MB of JPEG data.
const MAX_CACHED_THUMBNAILS: usize = 2000;

/// The state behind the endpoints: one image collection and its marks.
pub(crate) struct Api {
    title: String,
    searcher: Searcher,
    initial_method: Entry,
    parameters: Parameters,
    marks: Mutex<MarkStore>,
    thumbnails: Mutex<HashMap<usize, Vec<u8>>>,
}

/// Requests one page of the images whose names contain `filter`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BrowseRequest {
    #[serde(default)]
    filter: String,
    #[serde(default)]
    page: usize,
}

/// Requests one page of a ranking.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RankRequest {
    example: Example,
    method: String,
    #[serde(default)]
    marks: Vec<Mark>,
    #[serde(default)]
    hide_marked: bool,
    #[serde(default)]
    page: usize,
}

/// Requests the stored marks of `query`, after applying `changes` to them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MarksRequest {
    query: Query,
    #[serde(default)]
    changes: Vec<MarkChange>,
}

impl Api {
    /// `initial_method` runs with `parameters`; the other methods use their defaults.
    pub fn new(
        title: String,
        searcher: Searcher,
        initial_method: Entry,
        parameters: Parameters,
        marks: MarkStore,
    ) -> Self {
        Self {
            title,
            searcher,
            initial_method,
            parameters,
            marks: Mutex::new(marks),
            thumbnails: Mutex::default(),
        }
    }

    fn photos(&self) -> &[Photo] {
        &self.searcher.collection.photos
    }

    pub(super) fn describe_collection(&self) -> ResponseBody {
        let describe_method = |method: &Entry| {
            json!({
                "name": method.signature.info.name,
                "summary": method.signature.info.summary,
                "uses_marks": method.signature.parameters().get("marks").is_some(),
            })
        };
        ResponseBody::from_json(&json!({
            "title": self.title,
            "image_count": self.photos().len(),
            "methods": self.searcher.methods.iter().map(describe_method).collect::<Vec<_>>(),
            "method": self.initial_method.signature.info.name,
            "max_upload_bytes": MAX_UPLOAD_BYTES,
            "resumable_query": lock(&self.marks).find_resumable_query(&self.searcher.collection),
        }))
    }

    fn describe_image(&self, index: usize) -> Value {
        let photo = &self.photos()[index];
        json!({ "image": index, "name": photo.name, "checksum": photo.checksum })
    }

    pub(super) fn browse_images(&self, request: &BrowseRequest) -> ResponseBody {
        let filter = request.filter.trim().to_lowercase();
        let indices: Vec<usize> = (0..self.photos().len())
            .filter(|&index| self.photos()[index].name.to_lowercase().contains(&filter))
            .collect();
        build_page(&indices, request.page, |index| self.describe_image(index))
    }

    pub(super) fn describe_upload(&self, bytes: &[u8]) -> Result<ResponseBody, HttpError> {
        let image = images::decode_bytes(bytes)
            .map_err(|error| HttpError::unprocessable(format!("the file {error}")))?;
        let example = self.searcher.resolve_example(bytes, &image, None);
        // Browsers cannot display every supported format, so the server renders the thumbnail.
        let thumbnail = BASE64_STANDARD.encode(encode_jpeg(&image, THUMBNAIL_SIDE)?);
        Ok(ResponseBody::from_json(&json!({
            "example": example.map_err(HttpError::unprocessable)?,
            "checksum": files::compute_checksum(bytes),
            "thumbnail": format!("data:image/jpeg;base64,{thumbnail}"),
        })))
    }

    pub(super) fn update_marks(&self, request: &MarksRequest) -> Result<ResponseBody, HttpError> {
        let (mut store, collection) = (lock(&self.marks), &self.searcher.collection);
        if !request.changes.is_empty() {
            store.apply_changes(&request.query, &request.changes, collection)?;
        }
        let marks = store.list_marks(&request.query, collection);
        Ok(ResponseBody::from_json(&json!(marks)))
    }

    pub(super) fn rank_images(&self, request: &RankRequest) -> Result<ResponseBody, HttpError> {
        let Ranking { order, scores } = self.compute_ranking(request)?;
        let hidden_marks = request.marks.iter().filter(|_| request.hide_marked);
        let hidden_images: HashSet<u32> = hidden_marks.map(|mark| mark.image).collect();
        let visible_positions: Vec<usize> = (0..order.len())
            .filter(|&position| !hidden_images.contains(&order[position]))
            .collect();
        Ok(build_page(&visible_positions, request.page, |position| {
            let mut result = self.describe_image(order[position] as usize);
            result["rank"] = json!(position + 1);
            result["score"] = json!(scores[position]);
            result
        }))
    }

    pub(super) fn export_ranking(&self, request: &RankRequest) -> Result<ResponseBody, HttpError> {
        let ranking = self.compute_ranking(request)?;
        let csv = format_ranking_csv(self.photos(), &ranking, usize::MAX, &request.marks)
            .map_err(HttpError::unprocessable)?;
        Ok(ResponseBody::new("text/csv; charset=utf-8", csv))
    }

    fn compute_ranking(&self, request: &RankRequest) -> Result<Ranking, HttpError> {
        let name = &request.method;
        let method =
            search::find_method(&self.searcher.methods, name).map_err(HttpError::unprocessable)?;
        let parameters = if name == self.initial_method.signature.info.name {
            &self.parameters
        } else if name == KpcaOcsvm::INFO.name && self.photos().len() > MAX_IMAGES_FOR_ALL_PAIRS {
            return Err(HttpError::unprocessable(format!(
                "with over {MAX_IMAGES_FOR_ALL_PAIRS} images {name} can take minutes and gigabytes \
                 to prepare; to use it, start reprise serve with --method {name}"
            )));
        } else {
            &Parameters::new()
        };
        self.searcher
            .rank(&method, parameters, &request.example, &request.marks)
            .map_err(HttpError::unprocessable)
    }

    pub(super) fn get_thumbnail(&self, index: &str) -> Result<ResponseBody, HttpError> {
        let index = self.parse_index(index)?;
        if let Some(jpeg) = lock(&self.thumbnails).get(&index) {
            return Ok(ResponseBody::new("image/jpeg", jpeg.clone()));
        }
        let jpeg = self.render_image(index, THUMBNAIL_SIDE)?;
        let mut thumbnails = lock(&self.thumbnails);
        if thumbnails.len() >= MAX_CACHED_THUMBNAILS {
            thumbnails.clear();
        }
        thumbnails.insert(index, jpeg.clone());
        Ok(ResponseBody::new("image/jpeg", jpeg))
    }

    pub(super) fn get_preview(&self, index: &str) -> Result<ResponseBody, HttpError> {
        let jpeg = self.render_image(self.parse_index(index)?, PREVIEW_SIDE)?;
        Ok(ResponseBody::new("image/jpeg", jpeg))
    }

    fn parse_index(&self, text: &str) -> Result<usize, HttpError> {
        text.parse()
            .ok()
            .filter(|&index| index < self.photos().len())
            .ok_or_else(HttpError::not_found)
    }

    /// Re-encodes the indexed pixels, so that a file's bytes and metadata are never sent.
    fn render_image(&self, index: usize, max_side: u32) -> Result<Vec<u8>, HttpError> {
        let photo = &self.photos()[index];
        let image = images::decode_unchanged(photo).map_err(|_| {
            HttpError::new(
                410,
                format!("{} was modified or deleted after indexing", photo.name),
            )
        })?;
        encode_jpeg(&image, max_side)
    }
}

/// Locks `mutex`, ignoring poisoning, so that one failed request does not disable the server.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Builds page number `page` of `items`, or the last page if `page` is out of range.
fn build_page(
    items: &[usize],
    page: usize,
    describe_item: impl Fn(usize) -> Value,
) -> ResponseBody {
    let page_count = items.len().div_ceil(PAGE_SIZE).max(1);
    let page = page.min(page_count - 1);
    let page_items = items.iter().copied().skip(page * PAGE_SIZE).take(PAGE_SIZE);
    let results: Vec<Value> = page_items.map(describe_item).collect();
    ResponseBody::from_json(&json!({ "results": results, "page": page, "pages": page_count }))
}

fn encode_jpeg(image: &RgbImage, max_side: u32) -> Result<Vec<u8>, HttpError> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 85)
        .encode_image(&downscale_to_fit(image, max_side))
        .map_err(HttpError::unprocessable)?;
    Ok(bytes)
}
