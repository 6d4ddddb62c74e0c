//! Converts a figure's SVG to a one-page PDF with embedded font subsets. The file has no timestamp
//! and no identifier, so equal figures give equal bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::bail;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};
use resvg::tiny_skia::{PathSegment, Transform};
use resvg::usvg::{self, ImageKind, Node, Paint};
use sha2::{Digest, Sha256};
use skrifa::GlyphId;
use subsetter::GlyphRemapper;

use super::font::FACES;
use super::svg::parse_svg;

/// A CSS pixel is 1/96 inch, and a point is 1/72 inch.
const POINTS_PER_PIXEL: f32 = 0.75;
/// Declares that character codes are glyph indices.
const IDENTITY_ORDERING: SystemInfo = SystemInfo {
    registry: Str(b"Adobe"),
    ordering: Str(b"Identity"),
    supplement: 0,
};

/// Renders `svg`, as written by [`super::render_svg`], and returns the content of a PDF file.
pub fn render_pdf(svg: &str) -> anyhow::Result<Vec<u8>> {
    let tree = parse_svg(svg)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|l| l * POINTS_PER_PIXEL);
    let mut canvas = Canvas {
        content: Content::new(),
        subsets: BTreeMap::new(),
        images: Vec::new(),
        opacities: BTreeSet::new(),
    };
    // PDF's y axis points up.
    let flip = [POINTS_PER_PIXEL, 0.0, 0.0, -POINTS_PER_PIXEL, 0.0, height];
    canvas.content.transform(flip);
    canvas.content.set_line_join(LineJoinStyle::RoundJoin);
    canvas.draw_group(tree.root());

    let (mut pdf, mut next_id) = (Pdf::new(), Ref::new(1));
    // pdfLaTeX warns about an included file that is newer than its own output format.
    pdf.set_version(1, 4);
    let [catalog_id, pages_id, page_id, content_id] = [(); 4].map(|()| next_id.bump());
    pdf.catalog(catalog_id).pages(pages_id);
    pdf.pages(pages_id).kids([page_id]).count(1);
    pdf.stream(content_id, &compress(&canvas.content.finish())?)
        .filter(Filter::FlateDecode);
    let (mut fonts, mut images, mut states) = (Vec::new(), Vec::new(), Vec::new());
    for (&face_index, subset) in &canvas.subsets {
        let id = subset.write_font(face_index, &mut pdf, &mut next_id)?;
        fonts.push((format!("F{face_index}"), id));
    }
    for (index, image) in canvas.images.iter().enumerate() {
        let ImageKind::JPEG(jpeg) = image.kind() else {
            bail!("the figure embeds an image that is not a JPEG");
        };
        let id = next_id.bump();
        let mut object = pdf.image_xobject(id, jpeg);
        object.filter(Filter::DctDecode);
        object.width(image.size().width() as i32);
        object.height(image.size().height() as i32);
        object.bits_per_component(8).color_space().device_rgb();
        images.push((format!("I{index}"), id));
    }
    for &opacity in &canvas.opacities {
        let (id, alpha) = (next_id.bump(), f32::from(opacity) / 255.0);
        (pdf.ext_graphics(id).non_stroking_alpha(alpha)).stroking_alpha(alpha);
        states.push((format!("G{opacity}"), id));
    }
    {
        let mut page = pdf.page(page_id);
        page.parent(pages_id).contents(content_id);
        page.media_box(Rect::new(0.0, 0.0, width, height));
        let mut resources = page.resources();
        resources.fonts().pairs(fonts.iter().map(to_entry));
        resources.x_objects().pairs(images.iter().map(to_entry));
        resources.ext_g_states().pairs(states.iter().map(to_entry));
    }
    Ok(pdf.finish())
}

fn to_entry((name, id): &(String, Ref)) -> (Name<'_>, Ref) {
    (Name(name.as_bytes()), *id)
}

fn compress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn to_matrix(transform: Transform) -> [f32; 6] {
    let Transform {
        sx,
        ky,
        kx,
        sy,
        tx,
        ty,
    } = transform;
    [sx, ky, kx, sy, tx, ty]
}

/// Figures use solid colours only.
fn to_rgb(paint: &Paint) -> [f32; 3] {
    match paint {
        Paint::Color(colour) => {
            [colour.red, colour.green, colour.blue].map(|c| f32::from(c) / 255.0)
        }
        _ => [0.0; 3],
    }
}

/// A page's content stream, and the resources that it refers to.
struct Canvas<'a> {
    content: Content,
    /// By index in [`FACES`].
    subsets: BTreeMap<usize, FontSubset>,
    images: Vec<&'a usvg::Image>,
    opacities: BTreeSet<u8>,
}

impl<'a> Canvas<'a> {
    fn draw_group(&mut self, group: &'a usvg::Group) {
        self.content.save_state();
        self.content.transform(to_matrix(group.transform()));
        // A translucent group holds one shape, so it needs no transparency group.
        let opacity = group.opacity().to_u8();
        if opacity < u8::MAX {
            self.opacities.insert(opacity);
            let name = format!("G{opacity}");
            self.content.set_parameters(Name(name.as_bytes()));
        }
        for node in group.children() {
            match node {
                Node::Group(child) => self.draw_group(child),
                Node::Path(path) => self.draw_path(path),
                Node::Image(image) => self.draw_image(image),
                Node::Text(text) => self.draw_text(text),
            }
        }
        self.content.restore_state();
    }

    fn draw_path(&mut self, path: &usvg::Path) {
        let content = &mut self.content;
        if let Some([red, green, blue]) = path.fill().map(|fill| to_rgb(fill.paint())) {
            content.set_fill_rgb(red, green, blue);
        }
        if let Some(stroke) = path.stroke() {
            let [red, green, blue] = to_rgb(stroke.paint());
            content.set_stroke_rgb(red, green, blue);
            content.set_line_width(stroke.width().get());
        }
        for segment in path.data().segments() {
            match segment {
                PathSegment::MoveTo(end) => content.move_to(end.x, end.y),
                // A figure's only curves are circles, which consist of cubic segments.
                PathSegment::LineTo(end) | PathSegment::QuadTo(_, end) => {
                    content.line_to(end.x, end.y)
                }
                PathSegment::CubicTo(a, b, end) => {
                    content.cubic_to(a.x, a.y, b.x, b.y, end.x, end.y)
                }
                PathSegment::Close => content.close_path(),
            };
        }
        match (path.fill(), path.stroke()) {
            (Some(_), Some(_)) => content.fill_nonzero_and_stroke(),
            (Some(_), None) => content.fill_nonzero(),
            (None, Some(_)) => content.stroke(),
            (None, None) => content.end_path(),
        };
    }

    fn draw_image(&mut self, image: &'a usvg::Image) {
        let (name, size) = (format!("I{}", self.images.len()), image.size());
        self.images.push(image);
        // An image fills the unit square, with its first row at the top.
        let matrix = [size.width(), 0.0, 0.0, -size.height(), 0.0, size.height()];
        self.content.save_state().transform(matrix);
        self.content.x_object(Name(name.as_bytes())).restore_state();
    }

    /// Draws the glyphs as usvg has shaped and positioned them, so the text matches the PNG's.
    fn draw_text(&mut self, text: &usvg::Text) {
        self.content.begin_text();
        for span in text.layouted() {
            let fill = span.fill.as_ref().map(|fill| to_rgb(fill.paint()));
            let [red, green, blue] = fill.unwrap_or_default();
            self.content.set_fill_rgb(red, green, blue);
            for glyphs in span.positioned_glyphs.chunk_by(|a, b| a.font == b.font) {
                let face_index = glyphs[0].font.0 as usize;
                let subset = self.subsets.entry(face_index).or_default();
                let units_per_em = FACES[face_index].units_per_em;
                let name = format!("F{face_index}");
                self.content.set_font(Name(name.as_bytes()), 1.0);
                for glyph in glyphs {
                    let code = subset.glyphs.remap(glyph.id.0 as u16);
                    subset
                        .texts
                        .entry(code)
                        .or_insert_with(|| glyph.text.clone());
                    let transform = glyph
                        .outline_transform()
                        .pre_scale(units_per_em, units_per_em);
                    self.content.set_text_matrix(to_matrix(transform));
                    self.content.show(Str(&code.to_be_bytes()));
                }
            }
        }
        self.content.end_text();
    }
}

/// The glyphs of one face that a page uses.
#[derive(Default)]
struct FontSubset {
    /// Maps the face's glyph indices to character codes, which are the subset's glyph indices.
    glyphs: GlyphRemapper,
    /// The text of each character code, for searching and copying.
    texts: BTreeMap<u16, String>,
}

impl FontSubset {
    /// Writes the subset as a composite font, and returns the font's reference.
    fn write_font(
        &self,
        face_index: usize,
        pdf: &mut Pdf,
        next_id: &mut Ref,
    ) -> anyhow::Result<Ref> {
        let face = &FACES[face_index];
        let [font_id, glyphs_id, descriptor_id, file_id, cmap_id] =
            [(); 5].map(|()| next_id.bump());
        let file = subsetter::subset(face.file, 0, &self.glyphs)?;
        // Six capital letters distinguish this subset from those of a document's other figures.
        let digest = Sha256::digest(&file);
        let tag = digest
            .iter()
            .take(6)
            .map(|byte| char::from(b'A' + byte % 26));
        let name = format!("{}+{}", String::from_iter(tag), face.postscript_name);
        let name = Name(name.as_bytes());
        let to_thousandths = |units: f32| units * 1000.0 / face.units_per_em;

        pdf.type0_font(font_id)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs_id)
            .to_unicode(cmap_id);
        let advances = self.glyphs.remapped_gids().map(|glyph| {
            let units = face.metrics.advance_width(GlyphId::new(glyph.into()));
            to_thousandths(units.unwrap_or(0.0))
        });
        pdf.cid_font(glyphs_id)
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY_ORDERING)
            .font_descriptor(descriptor_id)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, advances);
        let metrics = &face.global_metrics;
        let bounds = metrics.bounds.unwrap_or_default();
        let [left, bottom, right, top] =
            [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(to_thousandths);
        pdf.font_descriptor(descriptor_id)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(left, bottom, right, top))
            .italic_angle(metrics.italic_angle)
            .ascent(to_thousandths(metrics.ascent))
            .descent(to_thousandths(metrics.descent))
            .cap_height(to_thousandths(metrics.cap_height.unwrap_or(metrics.ascent)))
            // The key is required, and 0 means unknown.
            .stem_v(0.0)
            .font_file2(file_id);
        pdf.stream(file_id, &compress(&file)?)
            .filter(Filter::FlateDecode)
            .pair(Name(b"Length1"), file.len() as i32);

        let mut cmap = UnicodeCmap::new(Name(b"Custom"), IDENTITY_ORDERING);
        for (&code, text) in self.texts.range(1..).filter(|(_, text)| !text.is_empty()) {
            cmap.pair_with_multiple(code, text.chars());
        }
        pdf.cmap(cmap_id, &compress(&cmap.finish())?)
            .filter(Filter::FlateDecode);
        Ok(font_id)
    }
}
