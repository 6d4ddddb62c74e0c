//! Mutates image files and ICC profiles at random; decoding and describing them must not panic.
//!
//! `REPRISE_FUZZ_SECONDS` sets the minimum duration of each test, and `REPRISE_FUZZ_SEED` its seed.

use std::time::{Duration, Instant};

use moxcms::ColorProfile;
use rand::RngExt;
use rand::seq::IndexedRandom;
use reprise::data::images::decode_bytes;
use reprise::descriptor::{Descriptor, Representation};
use reprise::method::Seed;

use crate::decoding::{read_fixture, read_fixtures};
use crate::gallery::build_striped_image;
use crate::normalisation::{ROTATED_EXIF_CHUNKS, build_cmyk_profile, embed_in_jpeg, encode};

/// Calls `check` with the index and a mutated copy of a sample, at least `min_iterations` times.
fn fuzz(samples: &[Vec<u8>], min_iterations: usize, check: impl Fn(usize, &[u8])) {
    let read_variable = |name| std::env::var(name).map_or(0, |value| value.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(read_variable("REPRISE_FUZZ_SECONDS"));
    let mut random = Seed(read_variable("REPRISE_FUZZ_SEED")).random("damage");
    let iterations = (0..).take_while(|&count| count < min_iterations || Instant::now() < deadline);
    for iteration in iterations {
        let sample_index = iteration % samples.len();
        let mut bytes = samples[sample_index].clone();
        for _ in 0..1 << random.random_range(0..3) {
            let offset = random.random_range(0..bytes.len());
            let candidates = [0, 0x7f, 0x80, 0xff, random.random(), random.random()];
            bytes[offset] = *candidates.choose(&mut random).unwrap();
        }
        check(sample_index, &bytes);
    }
}

#[test]
fn a_mutated_file_is_rejected_or_can_be_described() {
    let mut samples: Vec<Vec<u8>> = read_fixtures()
        .into_iter()
        .map(|(_, bytes)| bytes)
        .collect();
    samples.extend(
        ROTATED_EXIF_CHUNKS
            .map(|exif| encode(build_striped_image([9, 9, 9], 5), "webp", &[], exif)),
    );
    let representation = Representation {
        descriptor: Descriptor::Combined,
        ..Representation::default()
    };
    fuzz(&samples, 600, |sample_index, bytes| {
        if let Ok(image) = decode_bytes(bytes) {
            assert!(!image.is_empty(), "sample {sample_index}");
            if representation.accepts_dimensions(image.dimensions()) {
                assert_eq!(representation.compute_codes(&image).len(), 340);
            }
        }
    });
}

#[test]
fn a_mutated_profile_never_rejects_the_image() {
    let profiles = [
        ColorProfile::new_pro_photo_rgb().encode().unwrap(),
        ColorProfile::new_display_p3().encode().unwrap(),
        ColorProfile::new_gray_with_gamma(1.8).encode().unwrap(),
        build_cmyk_profile(),
    ];
    let files = ["plain.jpg", "plain.jpg", "grey.jpg", "cmyk.jpg"].map(read_fixture);
    fuzz(&profiles, 20, |sample_index, profile| {
        let image = decode_bytes(&embed_in_jpeg(&files[sample_index], profile)).unwrap();
        assert_eq!(image.dimensions(), (48, 32));
    });
}
