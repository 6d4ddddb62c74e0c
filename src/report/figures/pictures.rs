//! Image tiles, and `sheet`, which has one row of tiles for each cluster or class.

use std::collections::BTreeMap;

use image::{Rgb, RgbImage};
use plotters::style::RGBColor;
use rayon::prelude::*;

use super::cells::Cells;
use super::chart::{Layout, LegendSymbol, TICK_FONT, draw_title};
use super::data::FigureData;
use super::plot::Format;
use super::render::{Align, Scene};
use crate::cluster::Clustering;
use crate::data::Photo;
use crate::data::images::decode_unchanged;
use crate::data::images::sheet::{self, Tile};
use crate::descriptor::downscale_to_fit;
use crate::report::grid::{Cell, Grid};
use crate::report::scores::Summary;
use crate::results::StoredImages;
use crate::spec::views::{Figure, Grouping};

const MAX_LINES: usize = 60;
/// Image figures have fewer panels than charts, because each panel is large.
pub const MAX_SHEETS: usize = 12;

/// An image's row index and its frame colour.
pub type FramedRow = (usize, Option<Rgb<u8>>);

/// Draws `lines` of images, each within a square of `side` PNG pixels.
pub fn draw_tiles(
    figure_data: &mut FigureData,
    pictures: &StoredImages,
    lines: &[Vec<FramedRow>],
    side: u32,
) -> Scene {
    let build_tile = |&(row, frame): &FramedRow| {
        let image = load_image(pictures, row, side);
        let blank = || RgbImage::from_pixel(side, side, Rgb([220; 3]));
        let error = image.as_ref().err().cloned();
        let mut image = image.unwrap_or_else(|_| blank());
        if let (StoredImages::Grey(_), Some(colour)) = (pictures, frame) {
            tint_image(&mut image, colour);
        }
        if frame == Some(sheet::NON_RELEVANT_COLOUR) {
            fill_corner(&mut image, sheet::NON_RELEVANT_COLOUR);
        }
        (Tile { image, frame }, error)
    };
    let build_row = |line: &Vec<FramedRow>| line.par_iter().map(build_tile).unzip();
    let (lines, errors): (Vec<Vec<Tile>>, Vec<Vec<Option<String>>>) =
        lines.iter().map(build_row).unzip();
    if let Some(error) = errors.into_iter().flatten().flatten().next() {
        figure_data.add_footnote("Images that cannot be read are grey.");
        figure_data
            .omissions
            .push(format!("Some images are grey, since {error}."));
    }
    let mut scene = Scene::default();
    scene.add_image(sheet::draw_tiles(&lines, side), [0.0, 0.0]);
    scene
}

/// Tints the dark pixels of a greyscale image, because a thin frame is hard to see on it.
fn tint_image(image: &mut RgbImage, Rgb(colour): Rgb<u8>) {
    for Rgb(pixel) in image.pixels_mut() {
        let dark = u16::from(255 - pixel[0]);
        *pixel = colour.map(|part| pixel[0] + (dark * u16::from(part / 2) / 255) as u8);
    }
}

/// Fills a corner, so that the image is distinguishable without colour vision.
fn fill_corner(image: &mut RgbImage, colour: Rgb<u8>) {
    let corner_size = image.width().max(image.height()) / 4;
    let corner = image
        .enumerate_pixels_mut()
        .filter(|(x, y, _)| x + y < corner_size);
    corner.for_each(|(.., pixel)| *pixel = colour);
}

fn load_image(pictures: &StoredImages, row: usize, side: u32) -> Result<RgbImage, String> {
    match pictures {
        StoredImages::Grey(images) if row < images.count() => {
            let get_intensity =
                |x: u32, y: u32| images.image(row)[y as usize * images.width + x as usize];
            let (width, height) = (images.width as u32, images.height as u32);
            Ok(RgbImage::from_fn(width, height, |x, y| {
                Rgb([get_intensity(x, y); 3])
            }))
        }
        StoredImages::Photos(photos) if row < photos.len() => decode_unchanged(&photos[row])
            .map(|image| downscale_to_fit(&image, side))
            .map_err(|error| error.to_string()),
        _ => Err(format!("the data set has no image {}", row + 1)),
    }
}

/// Converts a frame colour to a legend symbol.
pub fn to_swatch(Rgb([red, green, blue]): Rgb<u8>) -> LegendSymbol {
    LegendSymbol::Swatch(RGBColor(red, green, blue))
}

/// Draws a sheet for each cell or data set.
pub fn draw_sheets(
    figure_data: &mut FigureData,
    summary: &Summary<'_>,
    figure: &Figure,
) -> anyhow::Result<()> {
    let (mut cells, views) = Cells::read_groups(figure_data, summary, figure)?;
    figure_data.truncate_items(&mut cells.cells, MAX_SHEETS, "sheets");
    let (row_length, by_class) = (figure.images.unwrap_or(30), figure.by == Grouping::Class);
    let group = if by_class { "class" } else { "cluster" };
    figure_data.table = Grid::with_header(["dataset", "method", "params", group, "row", "role"]);
    let mut panels = Vec::new();
    for cell in &cells.cells {
        let view = &views[&cell.id.dataset];
        let (Some(pictures), Some(clustering)) = (&view.pictures, &cell.content) else {
            let cell_name = format!("{} {}", cell.id.dataset, cell.id.method);
            figure_data.add_omission(format!("There are no images for {}.", cell_name.trim()));
            continue;
        };
        let names = view.classes.as_ref().filter(|_| by_class);
        let format_group = |group: Option<u32>| match group {
            Some(group) => names
                .and_then(|classes| classes.names.get(group as usize).cloned())
                .unwrap_or_else(|| group.to_string()),
            None => if by_class { "no class" } else { "noise" }.into(),
        };
        let format_line = |group: Option<u32>| {
            let name = TICK_FONT.elide_text(&format_group(group), 160.0);
            match group.is_some() && !by_class {
                true => format!("cluster {name}"),
                false => name,
            }
        };
        let (mut scene, shown) =
            draw_groups(figure_data, pictures, clustering, row_length, format_line);
        for (group, row, role) in shown {
            let row = Cell::exact((row + 1) as f64);
            let numbers = [
                Cell::text(format_group(group)),
                row,
                Cell::text(role.name()),
            ];
            figure_data.table.rows.push(cell.build_row(numbers));
        }
        let width = scene.high[0];
        draw_title(&mut scene, &cell.title, width.max(200.0));
        panels.push(scene);
    }
    figure_data.add_footnote(describe_lines(group));
    let default_columns = (30 / row_length).clamp(1, 4);
    figure_data.page.body =
        Layout::new(panels.len(), figure.across.or(Some(default_columns))).arrange_panels(panels);
    Ok(())
}

/// Renders a line of `photos` for each cluster, and returns the content of a file in `format`.
pub fn render_contact_sheet(
    title: &str,
    photos: &[Photo],
    clustering: &Clustering,
    format: Format,
) -> anyhow::Result<Vec<u8>> {
    const ROW_LENGTH: usize = 16;
    let (mut figure_data, pictures) = (FigureData::default(), StoredImages::Photos(photos.into()));
    let format_line =
        |cluster: Option<u32>| cluster.map_or("noise".into(), |it| format!("cluster {it}"));
    let (scene, _) = draw_groups(
        &mut figure_data,
        &pictures,
        clustering,
        ROW_LENGTH,
        format_line,
    );
    figure_data.add_footnote(describe_lines("cluster"));
    figure_data.page.body = Layout::new(1, None).arrange_panels(vec![scene]);
    format.render_scene(&figure_data.page.to_scene(title))
}

fn describe_lines(group: &str) -> String {
    format!("A line for each {group}, with its size in brackets; a larger one is sampled evenly.")
}

/// Draws a line of up to `row_length` images for each group, named by `format_line`. Also returns
/// the group, row and role of each image that is shown.
fn draw_groups(
    figure_data: &mut FigureData,
    pictures: &StoredImages,
    clustering: &Clustering,
    row_length: usize,
    format_line: impl Fn(Option<u32>) -> String,
) -> (Scene, Vec<(Option<u32>, usize, Role)>) {
    let mut groups = group_members(clustering);
    figure_data.truncate_items(&mut groups, MAX_LINES, "lines of images");
    let (mut lines, mut shown) = (Vec::new(), Vec::new());
    for (group, members) in &groups {
        let sample = sample_evenly(members, row_length);
        for &(row, role) in &sample {
            if let Some(frame) = role.frame() {
                figure_data.add_legend_entry(to_swatch(frame), role.name());
            }
            shown.push((*group, row, role));
        }
        lines.push(
            sample
                .iter()
                .map(|(row, role)| (*row, role.frame()))
                .collect(),
        );
    }
    let side = match pictures {
        StoredImages::Grey(_) => 56,
        StoredImages::Photos(_) => 96,
    };
    let mut scene = draw_tiles(figure_data, pictures, &lines, side);
    let height = scene.high[1];
    for (index, (group, members)) in groups.iter().enumerate() {
        let text = format!("{} ({})", format_line(*group), members.len());
        let middle = (index as f64 + 0.5) * height / groups.len() as f64;
        scene.add_text(&text, [-5.0, middle], TICK_FONT.with_alignment(Align::End));
    }
    (scene, shown)
}

/// The role of an image in its cluster, in display order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Centre,
    Member,
    Dropped,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Centre => "centre",
            Self::Member => "member",
            Self::Dropped => "dropped",
        }
    }

    fn frame(self) -> Option<Rgb<u8>> {
        match self {
            Self::Centre => Some(sheet::QUERY_COLOUR),
            Self::Member => None,
            Self::Dropped => Some(sheet::NON_RELEVANT_COLOUR),
        }
    }
}

/// Rows with their roles.
type Members = Vec<(usize, Role)>;

/// Groups the rows by cluster, with unclustered rows last. A dropped row is listed under the
/// cluster in its `assigned` value, if there is one.
fn group_members(clustering: &Clustering) -> Vec<(Option<u32>, Members)> {
    let assigned = clustering.per_row.get("assigned");
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (row, &label) in clustering.labels.iter().enumerate() {
        let first = assigned
            .and_then(|assigned| assigned.get(row))
            .filter(|&&first| first >= 0.0);
        let (group, role) = match (label, first) {
            (None, Some(&first)) => (Some(first as u32), Role::Dropped),
            _ if clustering.centres.contains(&row) => (label, Role::Centre),
            _ => (label, Role::Member),
        };
        groups
            .entry((group.is_none(), group))
            .or_default()
            .push((row, role));
    }
    let sort_group = |((_, group), mut rows): (_, Members)| {
        rows.sort_by_key(|&(_, role)| role);
        (group, rows)
    };
    groups.into_iter().map(sort_group).collect()
}

/// Samples at most `max_count` evenly spaced `items`, starting with the first.
fn sample_evenly<T: Copy>(items: &[T], max_count: usize) -> Vec<T> {
    let count = items.len().min(max_count);
    (0..count)
        .map(|index| items[index * items.len() / count])
        .collect()
}
