//! Greyscale images held in memory.

use serde::{Deserialize, Serialize};

/// Grey images of one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GreyImages {
    /// The width in pixels.
    pub width: usize,
    /// The height in pixels.
    pub height: usize,
    /// The concatenated images, each in row-major order.
    pub pixels: Vec<u8>,
}

impl GreyImages {
    /// Returns the number of images.
    pub fn count(&self) -> usize {
        self.pixels.len() / (self.width * self.height).max(1)
    }

    /// Returns the pixels of the image at `index`.
    pub fn image(&self, index: usize) -> &[u8] {
        let size = self.width * self.height;
        &self.pixels[index * size..][..size]
    }

    /// Returns a copy of the images at `indices`.
    pub fn select_images(&self, indices: &[usize]) -> Self {
        let pixels = indices.iter().flat_map(|&index| self.image(index));
        Self {
            pixels: pixels.copied().collect(),
            ..*self
        }
    }
}
