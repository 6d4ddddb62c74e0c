//! Contact sheets: rows of thumbnails, each with an optional coloured frame.

use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};

/// The frame colour of a query.
pub const QUERY_COLOUR: Rgb<u8> = Rgb([0, 114, 178]);
/// The frame colour of a relevant result.
pub const RELEVANT_COLOUR: Rgb<u8> = Rgb([0, 158, 115]);
/// The frame colour of a non-relevant result, distinguishable from [`RELEVANT_COLOUR`] with colour blindness.
pub const NON_RELEVANT_COLOUR: Rgb<u8> = Rgb([213, 94, 0]);

/// One image on a sheet.
#[derive(Clone, Debug)]
pub struct Tile {
    /// The image, of any size.
    pub image: RgbImage,
    /// The frame colour, if any.
    pub frame: Option<Rgb<u8>>,
}

/// Draws `rows`, which may differ in length, on white. Each image is scaled to fit a square of
/// `side` pixels; upscaling uses nearest-neighbour sampling.
pub fn draw_tiles<R: AsRef<[Tile]>>(rows: &[R], side: u32) -> RgbImage {
    let frame_width = (side / 32).max(2);
    let (spacing, pitch) = (frame_width, side + 3 * frame_width);
    let column_count = rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0);
    let compute_offset = |cells: usize| cells as u32 * pitch + spacing;
    let mut sheet = RgbImage::from_pixel(
        compute_offset(column_count),
        compute_offset(rows.len()),
        Rgb([255; 3]),
    );
    for (row, tiles) in rows.iter().enumerate() {
        for (column, tile) in tiles.as_ref().iter().enumerate() {
            let thumbnail = resize_to_fit(&tile.image, side);
            let left = compute_offset(column) + (side - thumbnail.width()) / 2;
            let top = compute_offset(row) + (side - thumbnail.height()) / 2;
            if let Some(colour) = tile.frame {
                let (width, height) = (
                    thumbnail.width() + 2 * frame_width,
                    thumbnail.height() + 2 * frame_width,
                );
                let frame_rectangle = RgbImage::from_pixel(width, height, colour);
                imageops::replace(&mut sheet, &frame_rectangle, left.into(), top.into());
            }
            imageops::replace(
                &mut sheet,
                &thumbnail,
                (left + frame_width).into(),
                (top + frame_width).into(),
            );
        }
    }
    sheet
}

fn resize_to_fit(image: &RgbImage, side: u32) -> RgbImage {
    let is_upscaled = image.width().max(image.height()) < side;
    let filter = if is_upscaled {
        FilterType::Nearest
    } else {
        FilterType::Triangle
    };
    DynamicImage::from(image.clone())
        .resize(side, side, filter)
        .into_rgb8()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thumbnails_keep_their_aspect_ratio_inside_frames() {
        let (black, white) = (Rgb([0; 3]), Rgb([255; 3]));
        let tile = |frame| Tile {
            image: RgbImage::new(8, 4),
            frame,
        };
        let sheet = draw_tiles(
            &[
                vec![tile(Some(RELEVANT_COLOUR)), tile(None)],
                vec![tile(Some(NON_RELEVANT_COLOUR))],
            ],
            16,
        );
        assert_eq!(sheet.dimensions(), (46, 46));
        let first_column = [5, 6, 8, 15, 16, 18, 28].map(|y| sheet[(12, y)]);
        assert_eq!(
            first_column,
            [
                white,
                RELEVANT_COLOUR,
                black,
                black,
                RELEVANT_COLOUR,
                white,
                NON_RELEVANT_COLOUR
            ]
        );
        assert_eq!([6, 8, 30].map(|y| sheet[(34, y)]), [white, black, white]);
    }
}
