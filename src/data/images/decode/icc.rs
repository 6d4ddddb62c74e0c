//! Converts pixels from an embedded ICC profile to sRGB.

use std::cell::RefCell;
use std::sync::Arc;

use image::RgbImage;
use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};

/// The largest change of an 8-bit sample under which a profile counts as a variant of sRGB.
const SRGB_TOLERANCE: u8 = 2;
/// The number of pixels converted per call, which bounds the scratch memory.
const BATCH_SIZE: usize = 4096;

/// The channels that a file stores; the discriminant is their count.
#[derive(Clone, Copy, PartialEq)]
pub enum ColourModel {
    Grey = 1,
    Rgb = 3,
    /// Ink amounts, where 0 is no ink.
    Cmyk = 4,
}

/// A transform from one profile to sRGB.
#[derive(Clone)]
pub struct SrgbTransform {
    executor: Arc<Transform8BitExecutor>,
    model: ColourModel,
}

impl SrgbTransform {
    /// Returns the transform for pixels of `model` tagged with `profile`. Returns `None`, so that
    /// the pixels are used as stored, if `profile` is sRGB, invalid or for another colour model.
    pub fn from_profile(profile: Vec<u8>, model: ColourModel) -> Option<Self> {
        thread_local! {
            /// Consecutive files usually share a profile, whose lookup tables are slow to build.
            static LAST_PROFILE: RefCell<(Vec<u8>, Option<SrgbTransform>)> = RefCell::default();
        }
        let transform = LAST_PROFILE.with_borrow_mut(|(last_profile, transform)| {
            if *last_profile != profile {
                *transform = Self::parse(&profile)
                    .filter(|transform| transform.is_plausible() && !transform.is_identity());
                *last_profile = profile;
            }
            transform.clone()
        })?;
        // Grey pixels are decoded to RGB, so an RGB profile applies to them too.
        let is_grey_as_rgb = (model, transform.model) == (ColourModel::Grey, ColourModel::Rgb);
        (transform.model == model || is_grey_as_rgb).then_some(transform)
    }

    fn parse(profile: &[u8]) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(profile).ok()?;
        let (model, layout) = match profile.color_space {
            DataColorSpace::Gray => (ColourModel::Grey, Layout::Gray),
            DataColorSpace::Rgb => (ColourModel::Rgb, Layout::Rgb),
            // `moxcms` uses the four-channel layout for CMYK.
            DataColorSpace::Cmyk => (ColourModel::Cmyk, Layout::Rgba),
            _ => return None,
        };
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        let executor = profile.create_transform_8bit(layout, &srgb, Layout::Rgb, options);
        executor.ok().map(|executor| Self { executor, model })
    }

    /// Whether a neutral ramp stays roughly neutral, monotonic and high in contrast. A corrupt
    /// profile can parse and still map every pixel to one colour.
    fn is_plausible(&self) -> bool {
        const MAX_COLOUR_CAST: u8 = 48;
        const MIN_CONTRAST: u8 = 128;
        let mut ramp = [0, 64, 128, 192, 255].map(|level| match self.model {
            ColourModel::Cmyk => [0, 0, 0, 255 - level],
            _ => [level; 4],
        });
        self.apply(&mut ramp);
        let is_neutral = |&[red, green, blue, _]: &[u8; 4]| {
            red.max(green).max(blue) - red.min(green).min(blue) <= MAX_COLOUR_CAST
        };
        let levels = ramp.map(|pixel| pixel[1]);
        ramp.iter().all(is_neutral) && levels.is_sorted() && levels[4] - levels[0] >= MIN_CONTRAST
    }

    /// Whether no sample on a grid of colours changes by more than [`SRGB_TOLERANCE`].
    fn is_identity(&self) -> bool {
        const LEVELS: [u8; 5] = [32, 80, 128, 176, 224];
        let build_colour = |index: usize| match self.model {
            ColourModel::Rgb => [1, 5, 25, 1].map(|stride| LEVELS[index / stride % 5]),
            _ => [LEVELS[index % 5]; 4],
        };
        let grid: [[u8; 4]; 125] = std::array::from_fn(build_colour);
        let mut converted = grid;
        self.apply(&mut converted);
        let mut samples = grid.as_flattened().iter().zip(converted.as_flattened());
        samples.all(|(before, &after)| before.abs_diff(after) <= SRGB_TOLERANCE)
    }

    /// Overwrites the first three channels of each pixel with its sRGB colour.
    pub fn apply<const CHANNELS: usize>(&self, pixels: &mut [[u8; CHANNELS]]) {
        let (mut source, mut destination) = (Vec::new(), Vec::new());
        for batch in pixels.chunks_mut(BATCH_SIZE) {
            source.clear();
            match self.model {
                ColourModel::Grey => source.extend(batch.iter().map(|pixel| pixel[0])),
                ColourModel::Rgb if CHANNELS > 3 => {
                    source.extend(batch.iter().flat_map(|pixel| &pixel[..3]));
                }
                _ => source.extend_from_slice(batch.as_flattened()),
            }
            destination.resize(batch.len(), [0; 3]);
            // After an error the batch retains its stored colours.
            let result = (self.executor).transform(&source, destination.as_flattened_mut());
            if result.is_ok() {
                for (pixel, colour) in batch.iter_mut().zip(&destination) {
                    pixel[..3].copy_from_slice(colour);
                }
            }
        }
    }

    /// Converts the interleaved CMYK `samples` of a `width` × `height` image.
    pub fn convert_cmyk(&self, mut samples: Vec<u8>, (width, height): (u32, u32)) -> RgbImage {
        let pixels = samples.as_chunks_mut::<4>().0;
        self.apply(pixels);
        let colours = pixels.iter().flat_map(|&[colour @ .., _]| colour);
        RgbImage::from_raw(width, height, colours.collect()).expect("samples covers every pixel")
    }
}
