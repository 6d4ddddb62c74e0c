//! Rasterizes a figure's SVG to PNG with resvg.

use anyhow::Context;
use png::{ColorType, Compression, DeflateCompression, Encoder, Filter};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, Node};

use super::palette::quantize_colours;
use super::svg::parse_svg;

/// The resolution of a figure without a printed size: two PNG pixels per SVG pixel.
pub const SCREEN_DPI: f32 = 2.0 * SVG_DPI;
/// The resolution of a figure with a printed size.
pub const PRINT_DPI: f32 = 300.0;
const SVG_DPI: f32 = 96.0;
/// The scale of a large figure is reduced to stay within this pixel count.
const MAX_PIXELS: f32 = 8e6;

/// Renders `svg`, as written by [`super::render_svg`], and returns the content of a PNG file.
pub fn render_png(svg: &str, dpi: f32) -> anyhow::Result<Vec<u8>> {
    let tree = parse_svg(svg)?;
    let size = tree.size();
    let scale = (dpi / SVG_DPI).min((MAX_PIXELS / (size.width() * size.height())).sqrt());
    let [width, height] = [size.width(), size.height()].map(|length| (length * scale) as u32);
    let mut pixmap = Pixmap::new(width, height)
        .with_context(|| format!("cannot allocate a {width} × {height} image"))?;
    resvg::render(
        &tree,
        Transform::from_scale(scale, scale),
        &mut pixmap.as_mut(),
    );
    // The SVG's background is opaque, so the alpha channel is dropped.
    let pixels = pixmap.data().as_chunks::<4>().0;

    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    let data = if contains_image(tree.root()) {
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(Compression::Fast);
        pixels
            .iter()
            .flat_map(|&[red, green, blue, _]| [red, green, blue])
            .collect()
    } else {
        let (palette, indices) = quantize_colours(pixels);
        encoder.set_color(ColorType::Indexed);
        encoder.set_palette(palette.concat());
        encoder.set_deflate_compression(DeflateCompression::Level(5));
        encoder.set_filter(Filter::NoFilter);
        indices
    };
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&data)?;
    writer.finish()?;
    Ok(file)
}

/// Whether `group` embeds a raster image, which needs more than 256 colours.
fn contains_image(group: &usvg::Group) -> bool {
    group.children().iter().any(|node| match node {
        Node::Group(child) => contains_image(child),
        node => matches!(node, Node::Image(_)),
    })
}
