//! Computes an image's codes with any descriptor, loading a network only when one is needed.

use std::sync::{Arc, OnceLock};

use image::RgbImage;

use super::{DecodeError, ImageError};
use crate::data::catalog::WeightSource;
use crate::descriptor::{Descriptor, Dinov2, Representation};

/// A representation with the source of its weights. Clones share the loaded network.
#[derive(Clone, Debug)]
pub struct Describer {
    representation: Representation,
    weight_source: WeightSource,
    network: Arc<OnceLock<Dinov2>>,
}

impl Describer {
    /// Validates `representation`. Nothing is read from `weight_source` yet.
    pub fn new(
        representation: Representation,
        weight_source: WeightSource,
    ) -> Result<Self, ImageError> {
        representation.check().map_err(ImageError::InvalidInput)?;
        Ok(Self {
            representation,
            weight_source,
            network: Arc::default(),
        })
    }

    /// Like [`Self::new`], with [`WeightSource::from_env`].
    pub fn from_env(representation: Representation) -> Result<Self, ImageError> {
        Self::new(representation, WeightSource::from_env())
    }

    /// The descriptor settings.
    pub fn representation(&self) -> &Representation {
        &self.representation
    }

    /// Returns an error if `image` is too small for the descriptor.
    pub fn check_image(&self, image: &RgbImage) -> Result<(), DecodeError> {
        match self.representation.accepts_dimensions(image.dimensions()) {
            true => Ok(()),
            false => Err(DecodeError::TooSmall(image.width(), image.height())),
        }
    }

    /// Loads the network on the first call, if the descriptor has one, and returns the function
    /// that computes the codes of an image.
    pub fn load(
        &self,
    ) -> Result<impl Fn(&RgbImage) -> Result<Vec<u8>, DecodeError> + Sync, ImageError> {
        if self.representation.descriptor == Descriptor::Dinov2 && self.network.get().is_none() {
            let network = (self.weight_source).load_network(self.representation.input_size);
            let network = network.map_err(|error| ImageError::Weights(error.to_string()))?;
            self.network.get_or_init(|| network);
        }
        Ok(|image: &RgbImage| {
            self.check_image(image)?;
            Ok(match self.network.get() {
                Some(network) => network.compute_codes(image),
                None => self.representation.compute_codes(image),
            })
        })
    }
}
