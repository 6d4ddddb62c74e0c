//! Positioned shapes, text and images. A scene tracks its bounding box, so nothing is clipped.

use image::RgbImage;
use plotters::style::{Color, RGBAColor};

use super::Font;
use crate::report::grid::to_single_line;

/// `[x, y]` in pixels; y increases downwards.
pub type Point = [f64; 2];

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// A polyline and its stroke width.
    Line(Vec<Point>, f64),
    Polygon(Vec<Point>),
    /// The upper left and lower right corners.
    Rectangle(Point, Point),
    /// The centre and the radius.
    Disc(Point, f64),
}

/// A line of text. `anchor` is at its vertical centre.
#[derive(Clone, Debug)]
pub(super) struct Text {
    pub content: String,
    pub anchor: Point,
    pub font: Font,
}

impl Text {
    fn compute_bounds(&self) -> [Point; 2] {
        let ([x, y], half_height) = (self.anchor, self.font.size / 2.0);
        let before = self.font.get_anchor_offset(&self.content);
        let after = self.font.measure_width(&self.content) - before;
        match self.font.is_rotated {
            true => [[x - half_height, y - after], [x + half_height, y + before]],
            false => [[x - before, y - half_height], [x + after, y + half_height]],
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct EmbeddedImage {
    pub image: RgbImage,
    pub corner: Point,
    pub size: Point,
}

/// A drawing whose bounding box includes the origin. Shapes are drawn below text and images.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub(super) shapes: Vec<(Shape, RGBAColor)>,
    pub(super) images: Vec<EmbeddedImage>,
    pub(super) texts: Vec<Text>,
    /// The upper left corner of the bounding box.
    pub low: Point,
    /// The lower right corner of the bounding box.
    pub high: Point,
    /// The printed size of a pixel; by default that of a CSS pixel.
    pub points_per_pixel: Option<f64>,
}

impl Scene {
    pub fn width(&self) -> f64 {
        self.high[0] - self.low[0]
    }

    pub fn height(&self) -> f64 {
        self.high[1] - self.low[1]
    }

    /// Extends the bounding box to contain `points`.
    pub fn extend_bounds(&mut self, points: &[Point]) {
        for &[x, y] in points {
            self.low = [self.low[0].min(x), self.low[1].min(y)];
            self.high = [self.high[0].max(x), self.high[1].max(y)];
        }
    }

    pub fn add_line(&mut self, points: &[Point], width: f64, colour: impl Color) {
        self.extend_bounds(points);
        let line = Shape::Line(points.to_vec(), width);
        self.shapes.push((line, colour.to_rgba()));
    }

    pub fn add_polygon(&mut self, points: Vec<Point>, colour: impl Color) {
        self.extend_bounds(&points);
        self.shapes.push((Shape::Polygon(points), colour.to_rgba()));
    }

    /// Adds a filled rectangle between two opposite corners.
    pub fn add_rectangle(&mut self, [x, y]: Point, [u, v]: Point, colour: impl Color) {
        self.extend_bounds(&[[x, y], [u, v]]);
        let rectangle = Shape::Rectangle([x.min(u), y.min(v)], [x.max(u), y.max(v)]);
        self.shapes.push((rectangle, colour.to_rgba()));
    }

    pub fn add_disc(&mut self, [x, y]: Point, radius: f64, colour: impl Color) {
        self.extend_bounds(&[[x - radius, y - radius], [x + radius, y + radius]]);
        let disc = Shape::Disc([x, y], radius);
        self.shapes.push((disc, colour.to_rgba()));
    }

    /// Adds `image` at two image pixels per scene pixel, which is the PNG's resolution.
    pub fn add_image(&mut self, image: RgbImage, corner: Point) {
        let size = [image.width(), image.height()].map(|pixels| f64::from(pixels) / 2.0);
        self.extend_bounds(&[corner, [corner[0] + size[0], corner[1] + size[1]]]);
        self.images.push(EmbeddedImage {
            image,
            corner,
            size,
        });
    }

    /// Adds one line of text with `anchor` at its vertical centre.
    pub fn add_text(&mut self, content: &str, anchor: Point, font: Font) {
        let content = to_single_line(content);
        if !content.is_empty() {
            let text = Text {
                content,
                anchor,
                font,
            };
            self.extend_bounds(&text.compute_bounds());
            self.texts.push(text);
        }
    }

    /// Adds `lines` below `edge`, or to its right if `font` is rotated.
    pub fn add_text_lines(&mut self, lines: &[String], edge: Point, font: Font) {
        for (index, line) in lines.iter().enumerate() {
            let mut anchor = edge;
            anchor[usize::from(!font.is_rotated)] += (index as f64 + 0.5) * font.get_line_height();
            self.add_text(line, anchor, font);
        }
    }

    /// Adds `other`, with its origin at `origin`.
    pub fn add_scene(&mut self, mut other: Self, origin: Point) {
        let translate = |point: &mut Point| *point = [point[0] + origin[0], point[1] + origin[1]];
        for (shape, _) in &mut other.shapes {
            match shape {
                Shape::Line(points, _) | Shape::Polygon(points) => {
                    points.iter_mut().for_each(translate);
                }
                Shape::Rectangle(from, to) => [from, to].into_iter().for_each(translate),
                Shape::Disc(centre, _) => translate(centre),
            }
        }
        let texts = other.texts.iter_mut().map(|text| &mut text.anchor);
        let images = other.images.iter_mut().map(|image| &mut image.corner);
        let extent = [&mut other.low, &mut other.high];
        texts.chain(images).chain(extent).for_each(translate);
        self.extend_bounds(&[other.low, other.high]);
        self.shapes.append(&mut other.shapes);
        self.images.append(&mut other.images);
        self.texts.append(&mut other.texts);
    }

    /// Adds a margin and moves the origin to the upper left corner, as rendering requires.
    pub fn with_margin(self, margin: f64) -> Self {
        let (origin, mut padded) = (self.low.map(|low| (margin - low).ceil()), Self::default());
        padded.add_scene(self, origin);
        padded.high = padded.high.map(|high| (high + margin).ceil());
        padded
    }

    /// Finds the first character for which the bundled font has no glyph.
    pub fn find_missing_glyph(&self) -> Option<char> {
        let find_missing = |text: &Text| {
            text.content
                .chars()
                .find(|&character| !text.font.has_glyph(character))
        };
        self.texts.iter().find_map(find_missing)
    }

    /// Finds two lines of text whose bounding boxes intersect.
    #[cfg(test)]
    pub fn find_text_overlap(&self) -> Option<[&str; 2]> {
        let bounds: Vec<[Point; 2]> = self.texts.iter().map(Text::compute_bounds).collect();
        let overlaps = |[a, b]: [usize; 2]| {
            let ([low, high], [from, to]) = (bounds[a], bounds[b]);
            (0..2).all(|axis| low[axis] < to[axis] && from[axis] < high[axis])
        };
        let mut pairs = (0..bounds.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        let pair = pairs.find(|&pair| overlaps(pair))?;
        Some(pair.map(|index| self.texts[index].content.as_str()))
    }
}
