//! Loads handwritten digits from an image file and a label file in MNIST's IDX format.

use std::io::{self, BufReader, Read};

use flate2::bufread::GzDecoder;
use serde::Deserialize;

use super::{Entry, Store};
use crate::data::{DataError, Dataset, GreyImages, Levels, Observations};

/// Selects a subset of the images.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DigitSelection {
    /// The number of images of each digit, taken in file order.
    per_class: Option<usize>,
}

impl DigitSelection {
    pub fn load(&self, entry: &Entry, store: &Store) -> Result<Dataset, DataError> {
        let read_file = |index: usize| store.read_file(&entry.files[index], &|_| Ok(()));
        self.decode_images(&read_file(0)?, &read_file(1)?, entry.rows)
            .map_err(DataError::new)
    }

    /// Decompresses only as far as the last of the `image_count` selected images.
    fn decode_images(
        &self,
        images: &[u8],
        labels: &[u8],
        image_count: usize,
    ) -> io::Result<Dataset> {
        let [mut images, mut labels] = [images, labels]
            .map(|content| BufReader::with_capacity(1 << 16, GzDecoder::new(content)));
        let [_magic, _count, height, width] = read_header(&mut images)?;
        let [_magic, _count] = read_header(&mut labels)?;
        let (mut pixels, mut classes, mut class_counts) = (Vec::new(), Vec::new(), [0; 256]);
        let (mut image, mut label) = (vec![0; width * height], [0]);
        while classes.len() < image_count {
            images.read_exact(&mut image)?;
            labels.read_exact(&mut label)?;
            let class_count = &mut class_counts[usize::from(label[0])];
            *class_count += 1;
            if self
                .per_class
                .is_none_or(|max_count| *class_count <= max_count)
            {
                pixels.extend_from_slice(&image);
                classes.push(u32::from(label[0]));
            }
        }
        Ok(Dataset {
            observations: Observations::Grey(GreyImages {
                width,
                height,
                pixels,
            }),
            classes: Some(Levels::from_codes(&classes)),
            notes: Vec::new(),
        })
    }
}

fn read_header<const N: usize>(stream: &mut impl Read) -> io::Result<[usize; N]> {
    let mut fields = [[0; 4]; N];
    stream.read_exact(fields.as_flattened_mut())?;
    Ok(fields.map(|field| u32::from_be_bytes(field) as usize))
}
