//! Decodes one image in many encodings, from `scripts/fixtures/images.py`, intact and corrupted.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, Rgb, RgbImage};
use reprise::data::images::{DecodeError, Describer, decode_bytes};

#[cfg(target_os = "linux")]
use crate::gallery::{CommandOutput, Gallery, build_striped_image};

const COLOURS: [[u8; 3]; 4] = [[200, 30, 30], [30, 160, 60], [20, 40, 190], [255, 255, 255]];
/// [`COLOURS`] converted to grey by Pillow.
const GREYS: [[u8; 3]; 4] = [[81; 3], [110; 3], [51; 3], [255; 3]];

pub fn read_fixtures() -> Vec<(String, Vec<u8>)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/images");
    let read_entry = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry.unwrap();
        (
            entry.file_name().into_string().unwrap(),
            std::fs::read(entry.path()).unwrap(),
        )
    };
    let mut fixtures: Vec<_> = std::fs::read_dir(directory)
        .unwrap()
        .map(read_entry)
        .collect();
    fixtures.sort();
    assert_eq!(fixtures.len(), 25);
    fixtures
}

pub fn read_fixture(name: &str) -> Vec<u8> {
    read_fixtures()
        .into_iter()
        .find(|fixture| fixture.0 == name)
        .unwrap()
        .1
}

/// Returns the JPEG fixture with `width` and `height` written into its frame header.
fn build_jpeg_with_size(width: u16, height: u16) -> Vec<u8> {
    let mut bytes = read_fixture("plain.jpg");
    let frame = bytes
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    bytes[frame + 5..][..4]
        .copy_from_slice([height.to_be_bytes(), width.to_be_bytes()].as_flattened());
    bytes
}

#[test]
fn every_encoding_decodes_to_the_same_upright_image() {
    for (name, bytes) in read_fixtures() {
        let image = decode_bytes(&bytes).unwrap_or_else(|error| panic!("{name} {error}"));
        assert_eq!(image.dimensions(), (48, 32), "{name}");
        let expected = if name.starts_with("grey") {
            GREYS
        } else {
            COLOURS
        };
        for (position, colour) in [(6, 6), (42, 6), (6, 26), (42, 26)]
            .into_iter()
            .zip(expected)
        {
            let actual = image[position].0;
            let is_near = (0..3).all(|channel| actual[channel].abs_diff(colour[channel]) <= 4);
            assert!(is_near, "{name} has {actual:?} for {colour:?}");
        }
    }
}

#[test]
fn a_truncated_file_is_rejected_unless_all_pixels_are_intact() {
    for (name, bytes) in read_fixtures() {
        let intact = decode_bytes(&bytes).unwrap();
        for length in (0..bytes.len()).step_by(1 + bytes.len() / 1500 * 7) {
            if let Ok(image) = decode_bytes(&bytes[..length]) {
                assert!(
                    image == intact,
                    "{name} cut to {length} of {} bytes",
                    bytes.len()
                );
            }
        }
    }
}

#[test]
fn a_jpeg_with_a_premature_end_marker_is_rejected() {
    assert!(matches!(
        decode_bytes(&build_jpeg_with_size(48, 320)),
        Err(DecodeError::Corrupt(_))
    ));
}

#[test]
fn extra_bytes_between_jpeg_headers_and_after_the_image_are_ignored() {
    let clean = read_fixture("plain.jpg");
    let tables = clean
        .windows(2)
        .position(|marker| marker == [0xff, 0xdb])
        .unwrap();
    let padded = [
        &clean[..tables],
        b"stray bytes",
        &clean[tables..],
        b"a phone's video clip",
    ]
    .concat();
    assert_eq!(decode_bytes(&padded), Ok(decode_bytes(&clean).unwrap()));
}

#[test]
fn an_image_narrower_than_the_colour_structure_window_is_rejected() {
    let describer = Describer::from_env(Default::default()).unwrap();
    let compute_codes = describer.load().unwrap();
    // At the second area the window takes every fourth pixel, and spans 32.
    for (width, height) in [(7, 32), (30_000, 31)] {
        assert_eq!(
            compute_codes(&RgbImage::new(width, height)),
            Err(DecodeError::TooSmall(width, height))
        );
    }
}

#[test]
fn out_of_range_dimensions_are_rejected_from_the_header() {
    assert_eq!(
        decode_bytes(&build_jpeg_with_size(60_000, 60_000)),
        Err(DecodeError::TooManyPixels(60_000, 60_000))
    );

    let mut png = read_fixture("plain.png");
    png[16..24].copy_from_slice([11_000_u32.to_be_bytes(); 2].as_flattened());
    let mut crc = flate2::Crc::new();
    crc.update(&png[12..29]);
    png[29..33].copy_from_slice(&crc.sum().to_be_bytes());
    assert_eq!(
        decode_bytes(&png),
        Err(DecodeError::TooManyPixels(11_000, 11_000))
    );
}

#[test]
fn a_gif_frame_cannot_be_far_larger_than_its_image() {
    let mut gif = read_fixture("plain.gif");
    let frame = gif.windows(5).position(|start| start == b",\0\0\0\0");
    gif[frame.unwrap() + 5..][..4].copy_from_slice([20_000_u16.to_le_bytes(); 2].as_flattened());
    assert_eq!(decode_bytes(&gif), Err(DecodeError::AllocationLimit));
}

#[test]
fn floating_point_pixels_on_another_scale_are_not_clipped() {
    let decode_float_tiff = |value: f32| {
        let mut tiff = std::io::Cursor::new(Vec::new());
        let image = image::Rgb32FImage::from_pixel(8, 8, image::Rgb([value; 3]));
        image.write_to(&mut tiff, image::ImageFormat::Tiff).unwrap();
        decode_bytes(tiff.get_ref()).map(|image| image[(0, 0)].0)
    };
    assert_eq!(decode_float_tiff(0.2), Ok([51; 3]));
    assert!(matches!(
        decode_float_tiff(51.0),
        Err(DecodeError::Unsupported(_))
    ));
}

#[cfg(target_os = "linux")]
#[test]
fn images_over_the_memory_limit_are_reported_and_skipped() {
    let gallery = Gallery::empty();
    gallery.add_image("photos/small.png", &build_striped_image([255, 0, 0], 3));
    for (name, side) in [("photos/huge.jpg", 60_000), ("photos/large.jpg", 10_900)] {
        std::fs::write(gallery.path(name), build_jpeg_with_size(side, side)).unwrap();
    }
    let mut command = std::process::Command::new("sh");
    command.args([
        "-c",
        "ulimit -v 700000 && exec \"$0\" describe photos --no-cache",
    ]);
    command
        .arg(env!("CARGO_BIN_EXE_reprise"))
        .current_dir(gallery.path(""));
    let output = CommandOutput::capture(command.env("RAYON_NUM_THREADS", "2"));
    assert_eq!(output.parse_column(0), ["small.png"]);
    for note in [
        "huge.jpg: it is too large at 60000 × 60000",
        "large.jpg: it is too large for the memory",
    ] {
        assert!(output.stderr.contains(note), "{}", output.stderr);
    }
}

#[test]
fn a_webp_chunk_cannot_be_longer_than_its_file() {
    let mut webp = read_fixture("turned.webp");
    let chunk = webp.windows(4).position(|name| name == b"EXIF").unwrap();
    webp[chunk + 7] = 0xff;
    assert_eq!(
        decode_bytes(&webp),
        Err(DecodeError::Corrupt("unexpected end of file".into()))
    );
}

#[test]
fn a_16_bit_file_is_rescaled_from_its_significant_bits() {
    // Pairs of the maximum 8-bit value and the factor applied to each sample.
    let sensor_cases = [(255, 4), (255, 16), (255, 64)];
    let converted_cases =
        [255, 12].map(|max_value| [1, 256, 257].map(|factor| (max_value, factor)));
    for &(max_value, factor) in sensor_cases.iter().chain(converted_cases.as_flattened()) {
        let value = |x: u32, y: u32| ((16 * y + x) % (max_value + 1)) as u16;
        let grey = ImageBuffer::from_fn(16, 16, |x, y| Luma([value(x, y) * factor]));
        let grey = DynamicImage::from(grey);
        let opaque = DynamicImage::from(grey.to_rgba16());
        for (image, format) in [(grey, ImageFormat::Tiff), (opaque, ImageFormat::Png)] {
            let mut file = Cursor::new(Vec::new());
            image.write_to(&mut file, format).unwrap();
            let expected = RgbImage::from_fn(16, 16, |x, y| Rgb([value(x, y) as u8; 3]));
            let actual = decode_bytes(file.get_ref()).unwrap();
            assert!(actual == expected, "{max_value} × {factor} as {format:?}");
        }
    }
}
