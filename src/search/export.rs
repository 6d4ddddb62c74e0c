//! Exports descriptors and rankings as formula-safe CSV, and rankings as contact sheets.

use std::collections::HashMap;

use image::RgbImage;
use rayon::prelude::*;

use super::Example;
use crate::data::Photo;
use crate::data::images::sheet::{self, Tile};
use crate::data::images::{self, Collection, ImageError};
use crate::descriptor::{Descriptor, downscale_to_fit};
use crate::retrieval::{Mark, Ranking};
use crate::text::escape_formula;

/// Formats one CSV row per image after its `file`: the codes, or a network's embedding.
pub fn format_descriptors_csv(collection: &Collection) -> csv::Result<Vec<u8>> {
    let numerals: Vec<String> = (0..=u8::MAX).map(|code| code.to_string()).collect();
    let representation = collection.describer.representation();
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_field("file")?;
    csv.write_record(representation.list_columns())?;
    for (photo, codes) in collection.photos.iter().zip(&collection.codes) {
        csv.write_field(escape_formula(&photo.name).as_bytes())?;
        if representation.descriptor == Descriptor::Dinov2 {
            let embedding = representation.build_features(&[codes]);
            csv.write_record(embedding.row(0).iter().map(f64::to_string))?;
        } else {
            csv.write_record(codes.iter().map(|&code| &numerals[usize::from(code)]))?;
        }
    }
    Ok(csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// Formats the first `top` results as `rank,file,score`, with a `mark` column if there are marks.
pub fn format_ranking_csv(
    photos: &[Photo],
    ranking: &Ranking,
    top: usize,
    marks: &[Mark],
) -> csv::Result<Vec<u8>> {
    let format_mark = |mark: &Mark| {
        if mark.relevant {
            "relevant"
        } else {
            "not relevant"
        }
    };
    let mark_labels: HashMap<u32, &str> = marks
        .iter()
        .map(|mark| (mark.image, format_mark(mark)))
        .collect();
    let column_count = if marks.is_empty() { 3 } else { 4 };
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(&["rank", "file", "score", "mark"][..column_count])?;
    for (position, (image, score)) in ranking
        .order
        .iter()
        .zip(&ranking.scores)
        .take(top)
        .enumerate()
    {
        let (rank, file) = (
            (position + 1).to_string(),
            escape_formula(&photos[*image as usize].name),
        );
        // `f32` precision is sufficient, and adding zero converts −0 to 0.
        let score = (*score as f32 + 0.0).to_string();
        let mark = mark_labels.get(image).copied().unwrap_or_default();
        csv.write_record(&[&rank, &*file, &score, mark][..column_count])?;
    }
    Ok(csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
}

/// The maximum number of results that [`draw_sheet`] draws.
pub const MAX_SHEET_RESULTS: usize = 360;

/// Draws `results` in rows of six. The query is framed, in its own row if it is not a result.
pub fn draw_sheet(
    photos: &[Photo],
    results: &[u32],
    example: &Example,
    query: &RgbImage,
) -> Result<RgbImage, ImageError> {
    const TILE_SIDE: u32 = 192;
    let load_tile = |&image: &u32| {
        Ok(Tile {
            image: images::load_thumbnail(&photos[image as usize].path, TILE_SIDE)?,
            frame: (*example == Example::Member(image as usize)).then_some(sheet::QUERY_COLOUR),
        })
    };
    let tiles: Vec<Tile> = results
        .par_iter()
        .take(MAX_SHEET_RESULTS)
        .map(load_tile)
        .collect::<Result<_, _>>()?;
    let query = [Tile {
        image: downscale_to_fit(query, TILE_SIDE),
        frame: Some(sheet::QUERY_COLOUR),
    }];
    let query_row = tiles
        .iter()
        .all(|tile| tile.frame.is_none())
        .then_some(&query[..]);
    Ok(sheet::draw_tiles(
        &query_row
            .into_iter()
            .chain(tiles.chunks(6))
            .collect::<Vec<_>>(),
        TILE_SIDE,
    ))
}
