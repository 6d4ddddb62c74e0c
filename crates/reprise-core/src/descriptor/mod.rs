//! Image descriptors: converts pixels to the feature vectors that retrieval methods compare.

mod colour_structure;
mod dinov2;
pub(crate) mod glyph;
mod hmmd;
mod letterbox;
mod presence;
mod resample;
mod texture;

pub use colour_structure::compute_min_side;
pub use dinov2::{Dinov2, TensorSource};
pub use resample::downscale_to_fit;

use image::{RgbImage, imageops};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;

/// The settings that convert images to features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Representation {
    /// The descriptor computed for each image.
    pub descriptor: Descriptor,
    /// The number of colour structure bins: 32, 64, 128 or 256; unused by `dinov2`.
    #[schemars(range(min = 32, max = 256))]
    pub bins: usize,
    /// The range of the features; unused by `dinov2`.
    pub scale: Scale,
    /// The side in pixels of the crop that the network receives, a multiple of 14; used only by `dinov2`.
    #[schemars(range(min = 28, max = 518))]
    pub input_size: usize,
}

/// The descriptor computed for each image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Descriptor {
    /// MPEG-7 colour structure.
    #[default]
    #[serde(alias = "color-structure")]
    ColourStructure,
    /// Colour structure followed by 276 texture and layout features.
    Combined,
    /// The class token of the pretrained network DINOv2-small, at unit length.
    Dinov2,
}

/// The range of the features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scale {
    /// The codes divided by 255, as MPEG-7 matches them.
    #[default]
    Unit,
    /// The unscaled codes, from 0 to 255.
    Codes,
}

impl Default for Representation {
    fn default() -> Self {
        Self {
            descriptor: Descriptor::default(),
            bins: 64,
            scale: Scale::default(),
            input_size: 224,
        }
    }
}

impl Representation {
    /// Returns an error if `bins` is not a value that MPEG-7 defines, or `input_size` is invalid.
    pub fn check(&self) -> Result<(), String> {
        match self.bins {
            32 | 64 | 128 | 256 => Dinov2::check_input_size(self.input_size),
            bins => Err(format!("`bins` is {bins}; it must be 32, 64, 128 or 256")),
        }
    }

    /// Formats the settings that determine an image's codes, for use in a file name.
    pub fn format_key(&self) -> String {
        let parameter = match self.descriptor {
            Descriptor::ColourStructure | Descriptor::Combined => self.bins,
            Descriptor::Dinov2 => self.input_size,
        };
        format!("{:?}-{parameter}", self.descriptor).to_lowercase()
    }

    /// Returns the column name of each feature.
    pub fn list_columns(&self) -> Vec<String> {
        let parts = match self.descriptor {
            Descriptor::ColourStructure => vec![("bin", self.bins)],
            Descriptor::Combined => [&[("bin", self.bins)], &texture::PARTS[..]].concat(),
            Descriptor::Dinov2 => vec![("dim", Dinov2::DIMENSION)],
        };
        let name_columns = |(part, length)| (0..length).map(move |index| format!("{part}{index}"));
        parts.into_iter().flat_map(name_columns).collect()
    }

    /// Returns the length of an image's codes in bytes.
    pub fn count_code_bytes(&self) -> usize {
        match self.descriptor {
            Descriptor::ColourStructure | Descriptor::Combined => self.list_columns().len(),
            Descriptor::Dinov2 => size_of::<i16>() * Dinov2::DIMENSION,
        }
    }

    /// Whether an image of these dimensions is large enough for the descriptor.
    pub fn accepts_dimensions(&self, (width, height): (u32, u32)) -> bool {
        let min_side = match self.descriptor {
            Descriptor::ColourStructure | Descriptor::Combined => compute_min_side(width, height),
            Descriptor::Dinov2 => 1,
        };
        width.min(height) >= min_side
    }

    /// Computes the codes of `image` without its letterbox bars.
    ///
    /// Panics if [`Self::check`] or [`Self::accepts_dimensions`] fails, or if the descriptor needs a
    /// network: see [`Dinov2::compute_codes`].
    pub fn compute_codes(&self, image: &RgbImage) -> Vec<u8> {
        assert_ne!(self.descriptor, Descriptor::Dinov2, "it needs its weights");
        let (width, height) = image.dimensions();
        assert!(
            self.accepts_dimensions((width, height)),
            "the {width} × {height} image is smaller than the descriptor's window"
        );
        let cropped = letterbox::find_content(image).map(|content| {
            imageops::crop_imm(image, content.x, content.y, content.width, content.height)
                .to_image()
        });
        let image = cropped.as_ref().unwrap_or(image);
        let mut codes = colour_structure::compute_codes(image, self.bins);
        if self.descriptor == Descriptor::Combined {
            codes.extend(texture::compute_codes(image));
        }
        codes
    }

    /// Converts each image's `codes` to a row of features.
    pub fn build_features<C: AsRef<[u8]>>(&self, codes: &[C]) -> Matrix {
        Matrix::from_fn(codes.len(), self.list_columns().len(), |image, column| {
            let codes = codes[image].as_ref();
            match (self.descriptor, self.scale) {
                (Descriptor::Dinov2, _) => Dinov2::decode_feature(codes, column),
                (_, Scale::Unit) => f64::from(codes[column]) / 255.0,
                (_, Scale::Codes) => f64::from(codes[column]),
            }
        })
    }
}

/// Computes luma with the ITU-R BT.601 weights, as JPEG does.
#[inline(always)]
pub fn compute_luma([red, green, blue]: [u8; 3]) -> u8 {
    let weighted = 19_595 * u32::from(red) + 38_470 * u32::from(green) + 7_471 * u32::from(blue);
    ((weighted + (1 << 15)) >> 16) as u8
}
