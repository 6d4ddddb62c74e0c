//! Serializes a scene as SVG.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use plotters::prelude::{DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontDesc, FontStyle, FontTransform, RGBAColor};
use resvg::usvg::{self, ImageRendering, Options, Resolvers, Tree};

use super::font::BundledFonts;
use super::scene::{EmbeddedImage, Shape, Text};
use super::{Align, Font, Point, Scene};

/// View box units per pixel. Plotters supports integer coordinates only.
const UNITS_PER_PIXEL: f64 = 10.0;
/// Text is measured in the first family. The fallbacks are narrower, so they fit too.
const FONT_FAMILIES: &str = "DejaVu Sans,Helvetica,Arial,sans-serif";

/// Serializes `scene`, whose origin must be its upper left corner.
pub fn render_svg(scene: &Scene) -> anyhow::Result<String> {
    let [width, height] = scene.high.map(|pixels| match scene.points_per_pixel {
        Some(scale) => format!("{:.3}pt", pixels * scale),
        None => pixels.to_string(),
    });
    let [view_width, view_height] = scene.high.map(|length| (length * UNITS_PER_PIXEL) as u32);
    let mut plotters_svg = String::new();
    {
        let mut backend = SVGBackend::with_string(&mut plotters_svg, (view_width, view_height));
        for (shape, colour) in &scene.shapes {
            draw_shape(&mut backend, shape, *colour)?;
        }
        for text in &scene.texts {
            draw_text(&mut backend, text)?;
        }
    }
    // Replace plotters' root element, which has the scaled size, and remove inherited attributes.
    // User text cannot match these patterns, because its quotation marks are escaped.
    let elements = plotters_svg
        .split_once('\n')
        .map_or("", |(_, elements)| elements);
    let mut elements = elements.trim_end().trim_end_matches("</svg>").to_owned();
    for inherited in [
        " opacity=\"1\"",
        " stroke=\"none\"",
        " stroke-width=\"1\"",
        " text-anchor=\"start\"",
        &format!(" font-family=\"{FONT_FAMILIES}\""),
    ] {
        elements = elements.replace(inherited, "");
    }
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {view_width} {view_height}\" font-family=\"{FONT_FAMILIES}\" stroke-linejoin=\"round\">\n\
         <rect width=\"{view_width}\" height=\"{view_height}\" fill=\"#FFFFFF\"/>\n{elements}"
    );
    for embedded in &scene.images {
        embed_image(&mut svg, embedded)?;
    }
    Ok(svg + "</svg>\n")
}

/// Parses the output of [`render_svg`], and lays out its text in the bundled font.
pub(super) fn parse_svg(svg: &str) -> Result<Tree, usvg::Error> {
    let options = Options {
        image_rendering: ImageRendering::Smooth,
        ..Options::default()
    };
    let resolvers = Resolvers {
        font: &BundledFonts,
        ..Resolvers::default()
    };
    Tree::from_str(svg, &options, &resolvers)
}

fn to_view_box_point(point: &Point) -> (i32, i32) {
    point
        .map(|coordinate| (coordinate * UNITS_PER_PIXEL).round() as i32)
        .into()
}

fn draw_shape(
    backend: &mut SVGBackend<'_>,
    shape: &Shape,
    colour: RGBAColor,
) -> anyhow::Result<()> {
    let scale_length = |length: &f64| (length * UNITS_PER_PIXEL).round() as u32;
    let fill = colour.filled();
    Ok(match shape {
        Shape::Line(points, width) => backend.draw_path(
            points.iter().map(to_view_box_point),
            &colour.stroke_width(scale_length(width)),
        ),
        Shape::Polygon(points) => backend.fill_polygon(points.iter().map(to_view_box_point), &fill),
        Shape::Rectangle(from, to) => {
            backend.draw_rect(to_view_box_point(from), to_view_box_point(to), &fill, true)
        }
        Shape::Disc(centre, radius) => {
            backend.draw_circle(to_view_box_point(centre), scale_length(radius), &fill, true)
        }
    }?)
}

fn draw_text(
    backend: &mut SVGBackend<'_>,
    Text {
        content,
        anchor: position,
        font,
    }: &Text,
) -> anyhow::Result<()> {
    // Plotters divides the font size by `SIZE_IN_EMS` and sets the baseline `ASCENT` below the top.
    const SIZE_IN_EMS: f64 = 1.24;
    const ASCENT: f64 = 0.76;
    let weight = match font.bold {
        true => FontStyle::Bold,
        false => FontStyle::Normal,
    };
    let anchor = match font.align {
        Align::Start => HPos::Left,
        Align::Middle => HPos::Center,
        Align::End => HPos::Right,
    };
    let rotation = match font.is_rotated {
        true => FontTransform::Rotate270,
        false => FontTransform::None,
    };
    let style = FontDesc::new(
        FONT_FAMILIES.into(),
        font.size * UNITS_PER_PIXEL * SIZE_IN_EMS,
        weight,
    )
    .transform(rotation)
    .color(&font.colour)
    .pos(Pos::new(anchor, VPos::Top));
    let mut top = *position;
    top[usize::from(!font.is_rotated)] -= (ASCENT - Font::BASELINE) * font.size;
    Ok(backend.draw_text(content, &style, to_view_box_point(&top))?)
}

fn embed_image(svg: &mut String, embedded: &EmbeddedImage) -> anyhow::Result<()> {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 88).encode_image(&embedded.image)?;
    let [[x, y], [width, height]] = [embedded.corner, embedded.size]
        .map(|pair| pair.map(|length| (length * UNITS_PER_PIXEL).round()));
    Ok(writeln!(
        svg,
        "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
         href=\"data:image/jpeg;base64,{}\"/>",
        BASE64_STANDARD.encode(jpeg)
    )?)
}
