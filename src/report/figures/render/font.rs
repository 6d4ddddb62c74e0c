//! The bundled font, and text measurement in it.

use std::sync::LazyLock;

use plotters::style::RGBColor;
use resvg::usvg::{self, FontData, FontKey, FontResolver};
use skrifa::charmap::Charmap;
use skrifa::instance::{LocationRef, Size};
use skrifa::metrics::{GlyphMetrics, Metrics};
use skrifa::{FontRef, MetadataProvider};

/// One face of the bundled font, and the tables that measure text in it.
pub(super) struct Face {
    pub postscript_name: &'static str,
    pub file: &'static [u8],
    charmap: Charmap<'static>,
    pub metrics: GlyphMetrics<'static>,
    pub global_metrics: Metrics,
    pub units_per_em: f32,
}

/// The regular and the bold face.
pub(super) static FACES: LazyLock<[Face; 2]> = LazyLock::new(|| {
    let files = [
        ("DejaVuSans", dejavu::sans::regular()),
        ("DejaVuSans-Bold", dejavu::sans::bold()),
    ];
    files.map(|(postscript_name, file)| {
        let font = FontRef::new(file).expect("the bundled font is valid");
        let (size, location) = (Size::unscaled(), LocationRef::default());
        let global_metrics = font.metrics(size, location);
        Face {
            postscript_name,
            file,
            charmap: font.charmap(),
            metrics: font.glyph_metrics(size, location),
            units_per_em: global_metrics.units_per_em.into(),
            global_metrics,
        }
    })
});

/// Resolves every font to a bundled face, so that rendering does not depend on system fonts.
pub(super) struct BundledFonts;

impl FontResolver for BundledFonts {
    fn select_font(&self, font: &usvg::Font) -> Option<FontKey> {
        Some(FontKey((font.weight() >= 700).into()))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        Some(FontData::new(FACES.get(key.0 as usize)?.file, 0))
    }
}

/// The horizontal anchor of a line of text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Start,
    Middle,
    End,
}

/// The style of a piece of text.
#[derive(Clone, Copy, Debug)]
pub struct Font {
    /// The em size in pixels.
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
    pub align: Align,
    /// Whether the text is rotated to read upwards.
    pub is_rotated: bool,
}

impl Font {
    /// The offset of the baseline below the vertical centre of a line, in ems.
    pub const BASELINE: f64 = 0.36;

    pub const fn new(size: f64) -> Self {
        Self {
            size,
            bold: false,
            colour: RGBColor(26, 26, 26),
            align: Align::Start,
            is_rotated: false,
        }
    }

    pub const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub const fn rotate_upwards(self) -> Self {
        Self {
            is_rotated: true,
            ..self
        }
    }

    pub const fn with_alignment(self, align: Align) -> Self {
        Self { align, ..self }
    }

    pub const fn with_colour(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    /// Returns the distance between consecutive baselines.
    pub fn get_line_height(&self) -> f64 {
        self.size * 1.3
    }

    fn get_face(&self) -> &'static Face {
        &FACES[usize::from(self.bold)]
    }

    /// Whether the font has a glyph for `character`.
    pub fn has_glyph(&self, character: char) -> bool {
        self.get_face().charmap.map(character).is_some()
    }

    /// A character without a glyph measures one em, which fits a viewer's fallback font.
    fn measure_advance(&self, character: char) -> f64 {
        let face = self.get_face();
        let units = face
            .charmap
            .map(character)
            .and_then(|glyph| face.metrics.advance_width(glyph));
        let ems = units.map_or(1.0, |units| units / face.units_per_em);
        f64::from(ems) * self.size
    }

    pub fn measure_width(&self, text: &str) -> f64 {
        text.chars()
            .map(|character| self.measure_advance(character))
            .sum()
    }

    /// Returns the maximum width of `texts`.
    pub fn measure_max_width<S: AsRef<str>>(&self, texts: impl IntoIterator<Item = S>) -> f64 {
        let widths = texts
            .into_iter()
            .map(|text| self.measure_width(text.as_ref()));
        widths.fold(0.0, f64::max)
    }

    /// Returns the distance from the start of `text` to its anchor.
    pub(super) fn get_anchor_offset(&self, text: &str) -> f64 {
        match self.align {
            Align::Start => 0.0,
            Align::Middle => self.measure_width(text) / 2.0,
            Align::End => self.measure_width(text),
        }
    }

    /// Counts the bytes of the `characters` that fit in `width`; at least one character fits.
    fn count_fitting_bytes(&self, characters: impl Iterator<Item = char>, width: f64) -> usize {
        let (mut used_width, mut byte_count) = (0.0, 0);
        for character in characters {
            used_width += self.measure_advance(character);
            if used_width > width + 1e-6 && byte_count > 0 {
                break;
            }
            byte_count += character.len_utf8();
        }
        byte_count
    }

    /// Shortens `text` to `width` by replacing its middle, since related names differ at the end.
    pub fn elide_text(&self, text: &str, width: f64) -> String {
        if self.count_fitting_bytes(text.chars(), width) == text.len() {
            return text.to_owned();
        }
        let half = (width - self.measure_advance('…')) / 2.0;
        let head = &text[..self.count_fitting_bytes(text.chars(), half)];
        let tail = &text[text.len() - self.count_fitting_bytes(text.chars().rev(), half)..];
        format!("{head}…{tail}")
    }

    /// Wraps `text` into at most `max_lines` lines of `width`, preferring spaces and hyphens.
    pub fn wrap_text(&self, text: &str, width: f64, max_lines: usize) -> Vec<String> {
        let (mut lines, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let fitting_bytes = self.count_fitting_bytes(rest.chars(), width);
            if fitting_bytes == rest.len() || lines.len() + 1 == max_lines {
                lines.push(self.elide_text(rest, width));
                break;
            }
            let end = match rest[..fitting_bytes].rfind([' ', '-']) {
                Some(index) if index > 0 && !rest[fitting_bytes..].starts_with(' ') => index + 1,
                _ => fitting_bytes,
            };
            lines.push(rest[..end].trim_end().to_owned());
            rest = rest[end..].trim_start();
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_wrapped_or_elided_to_fit() {
        let font = Font::new(10.0);
        let lines = font.wrap_text("density peaks with k-means", 75.0, 3);
        assert_eq!(lines, ["density peaks", "with k-means"]);
        let name = format!("first {} last", "é".repeat(500));
        let lines = font.wrap_text(&name, 80.0, 3);
        assert!(
            lines.len() == 3 && font.measure_max_width(&lines) <= 80.0,
            "{lines:?}"
        );
        assert!(lines[2].contains('…') && lines[2].ends_with("last"));
    }
}
