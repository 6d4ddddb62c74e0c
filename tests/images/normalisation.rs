//! Descriptors depend on what an image shows, not on its padding, alpha, metadata or profile.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::tiff::TiffEncoder;
use image::codecs::webp::WebPEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, Rgb, RgbImage, Rgba, RgbaImage, imageops};
use moxcms::{ColorProfile, ToneReprCurve};
use rand::RngExt;
use reprise::data::images::decode_bytes;
use reprise::method::Seed;

use crate::decoding::read_fixture;
use crate::gallery::Gallery;

/// Encodes `image` in the format of `extension`. Empty metadata are omitted.
pub fn encode(
    image: impl Into<DynamicImage>,
    extension: &str,
    profile: &[u8],
    exif: &[u8],
) -> Vec<u8> {
    fn write(mut encoder: impl ImageEncoder, image: DynamicImage, profile: &[u8], exif: &[u8]) {
        if !profile.is_empty() {
            encoder.set_icc_profile(profile.to_vec()).unwrap();
        }
        if !exif.is_empty() {
            encoder.set_exif_metadata(exif.to_vec()).unwrap();
        }
        image.write_with_encoder(encoder).unwrap();
    }
    let (mut file, image) = (std::io::Cursor::new(Vec::new()), image.into());
    match extension {
        "jpg" => write(
            JpegEncoder::new_with_quality(&mut file, 80),
            image,
            profile,
            exif,
        ),
        "png" => write(PngEncoder::new(&mut file), image, profile, exif),
        "tiff" => write(TiffEncoder::new(&mut file), image, profile, exif),
        "webp" => write(WebPEncoder::new_lossless(&mut file), image, profile, exif),
        _ => panic!("no encoder for {extension}"),
    }
    file.into_inner()
}

/// Returns the codes that `reprise describe` prints for each of `files`.
fn describe(files: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let gallery = Gallery::empty();
    for (index, bytes) in files.iter().enumerate() {
        std::fs::write(gallery.path(format!("photos/{index}")), bytes).unwrap();
    }
    let output = gallery.run("describe photos --descriptor combined");
    assert_eq!(
        output.parse_column(0).len(),
        files.len(),
        "{}",
        output.stderr
    );
    let parse_row = |row: &str| {
        row.split(',')
            .skip(1)
            .map(|code| code.parse().unwrap())
            .collect()
    };
    output.stdout.lines().skip(1).map(parse_row).collect()
}

/// Builds a 64 × 48 image of four-pixel blocks scattered around a base colour.
fn build_scene(seed: u64) -> RgbImage {
    let mut random = Seed(seed).random("scene");
    let base: [u8; 3] = [(); 3].map(|()| random.random_range(90..150));
    let blocks = RgbImage::from_fn(16, 12, |_, _| {
        Rgb(base.map(|value| value + random.random_range(0..60)))
    });
    RgbImage::from_fn(64, 48, |x, y| blocks[(x / 4, y / 4)])
}

fn add_bars(image: &RgbImage, [left, top]: [u32; 2], luma: u8) -> RgbImage {
    let (width, height) = (image.width() + 2 * left, image.height() + 2 * top);
    let mut padded = RgbImage::from_pixel(width, height, Rgb([luma; 3]));
    imageops::replace(&mut padded, image, left.into(), top.into());
    padded
}

#[track_caller]
fn assert_colour_near(actual: Rgb<u8>, expected: [u8; 3], context: &str) {
    let is_near = (0..3).all(|channel| actual[channel].abs_diff(expected[channel]) <= 4);
    assert!(is_near, "{context}: {actual:?}, expected {expected:?}");
}

#[test]
fn transparent_icons_of_one_colour_differ_by_shape() {
    let shapes: [fn(u32, u32) -> bool; 4] = [
        |x, y| x.abs_diff(16).pow(2) + y.abs_diff(16).pow(2) < 100,
        |x, y| x.abs_diff(16).min(y.abs_diff(16)) < 3,
        |_, y| y.abs_diff(16) < 10,
        |x, _| x.abs_diff(16) < 10,
    ];
    let mut icons = Vec::new();
    for level in [255, 0] {
        for is_opaque in shapes {
            let icon = RgbaImage::from_fn(32, 32, |x, y| {
                Rgba([level, level, level, 255 * u8::from(is_opaque(x, y))])
            });
            icons.push(encode(icon, "png", &[], &[]));
        }
    }
    let codes = describe(&icons);
    for (index, icon_codes) in codes.iter().enumerate() {
        assert!(!codes[..index].contains(icon_codes), "icon {index}");
    }
}

#[test]
fn lossless_bars_do_not_change_the_codes() {
    let cases = [([0, 0], 0), ([0, 13], 0), ([21, 0], 16), ([9, 30], 0)];
    let files =
        cases.map(|(bars, luma)| encode(add_bars(&build_scene(0), bars, luma), "png", &[], &[]));
    let codes = describe(&files);
    assert!(codes.iter().all(|padded| *padded == codes[0]));
}

#[test]
fn a_jpeg_with_bars_finds_its_original_before_other_images_with_bars() {
    for bars in [[0, 19], [27, 0]] {
        let gallery = Gallery::empty();
        let add_with_bars = |name: &str, seed| {
            let bytes = encode(add_bars(&build_scene(seed), bars, 0), "jpg", &[], &[]);
            std::fs::write(gallery.path(name), bytes).unwrap();
        };
        add_with_bars("query.jpg", 0);
        for seed in 1..8 {
            add_with_bars(&format!("photos/{seed}.jpg"), seed);
        }
        let original = encode(build_scene(0), "jpg", &[], &[]);
        std::fs::write(gallery.path("photos/original.jpg"), original).unwrap();
        for method in ["graph", "nearest"] {
            let output = gallery.run(&format!("search photos query.jpg --method {method}"));
            assert_eq!(
                output.parse_column(1)[0],
                "original.jpg",
                "{method} {bars:?}"
            );
        }
    }
}

/// EXIF chunks with orientation 6, as a SHORT and as a LONG in each byte order.
pub const ROTATED_EXIF_CHUNKS: [&[u8]; 4] = [
    b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0",
    b"II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x06\0\0\0\0\0\0\0",
    b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0",
    b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x04\0\0\0\x01\0\0\0\x06\0\0\0\0",
];

#[test]
fn orientation_is_applied_with_any_exif_prefix_type_and_byte_order() {
    let rotated = imageops::rotate270(&build_scene(0));
    for extension in ["webp", "png", "jpg"] {
        let mut files = Vec::new();
        for prefix in [&b""[..], b"Exif\0\0"] {
            let chunks = ROTATED_EXIF_CHUNKS.map(|chunk| [prefix, chunk].concat());
            files.extend(chunks.map(|exif| encode(rotated.clone(), extension, &[], &exif)));
        }
        let codes = describe(&files);
        assert!(codes.iter().all(|other| *other == codes[0]), "{extension}");
        assert_eq!(decode_bytes(&files[0]).unwrap().dimensions(), (64, 48));
    }
}

/// Converts an sRGB colour to ProPhoto RGB from the definitions, independently of `moxcms`.
fn convert_to_pro_photo(colour: [u8; 3]) -> [u8; 3] {
    const MATRIX: [[f64; 3]; 3] = [
        [0.5293, 0.3301, 0.1406],
        [0.0984, 0.8735, 0.0281],
        [0.0169, 0.1177, 0.8654],
    ];
    let linear = colour.map(|value| ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4));
    MATRIX.map(|row| {
        let mixed: f64 = (0..3).map(|channel| row[channel] * linear[channel]).sum();
        (255.0 * mixed.powf(1.0 / 1.8)).round() as u8
    })
}

#[test]
fn a_pro_photo_copy_finds_its_srgb_original() {
    let profile = ColorProfile::new_pro_photo_rgb().encode().unwrap();
    let mut copy = build_scene(0);
    for pixel in copy.pixels_mut() {
        pixel.0 = convert_to_pro_photo(pixel.0);
    }
    let gallery = Gallery::empty();
    gallery.add_image("photos/original.png", &build_scene(0));
    gallery.add_image("photos/untagged.png", &copy);
    for extension in ["png", "webp", "tiff"] {
        std::fs::write(
            gallery.path("query"),
            encode(copy.clone(), extension, &profile, &[]),
        )
        .unwrap();
        let output = gallery.run("search photos query --method nearest");
        assert_eq!(output.parse_column(1)[0], "original.png", "{extension}");
    }
}

#[test]
fn rgb_and_grey_profiles_are_converted_in_every_format() {
    let pro_photo = ColorProfile::new_pro_photo_rgb().encode().unwrap();
    let linear_grey = ColorProfile::new_gray_with_gamma(1.0).encode().unwrap();
    for extension in ["jpg", "png", "tiff", "webp"] {
        let decode = |image: DynamicImage, profile: &[u8]| {
            decode_bytes(&encode(image, extension, profile, &[])).unwrap()[(4, 4)]
        };
        for colour in [[200, 90, 80], [90, 160, 90], [90, 80, 190]] {
            let stored = RgbImage::from_pixel(8, 8, Rgb(convert_to_pro_photo(colour)));
            let stored = DynamicImage::from(stored);
            assert_colour_near(
                decode(stored.to_rgba8().into(), &pro_photo),
                colour,
                extension,
            );
            assert_colour_near(decode(stored, &pro_photo), colour, extension);
        }
        // WebP has no grey pixel format. Linear 55/255 is 128 in sRGB.
        if extension != "webp" {
            let grey = GrayImage::from_pixel(8, 8, [55].into());
            assert_colour_near(decode(grey.into(), &linear_grey), [128; 3], extension);
        }
    }
}

/// Builds a CMYK profile in which every ink is neutral: L* falls from 100 by 25 per full coloured
/// ink and by 80 for full black.
pub fn build_cmyk_profile() -> Vec<u8> {
    let identity_curves = |count: usize| (0..count).flat_map(|_| 0..=u8::MAX);
    let mut table = b"mft1\0\0\0\0\x04\x03\x02\0".to_vec();
    table.extend(
        [1_u32, 0, 0, 0, 1, 0, 0, 0, 1]
            .iter()
            .flat_map(|entry| (entry << 16).to_be_bytes()),
    );
    table.extend(identity_curves(4));
    for corner in 0..16_u32 {
        let darkness = 64 * (corner >> 1).count_ones() + 204 * (corner & 1);
        table.extend([255_u32.saturating_sub(darkness) as u8, 128, 128]);
    }
    table.extend(identity_curves(3));

    let mut profile = vec![0; 128];
    profile[..4].copy_from_slice(&(144 + table.len() as u32).to_be_bytes());
    profile[8..24].copy_from_slice(b"\x02\x10\0\0prtrCMYKLab ");
    profile[36..40].copy_from_slice(b"acsp");
    profile[68..80].copy_from_slice(b"\0\0\xf6\xd6\0\x01\0\0\0\0\xd3\x2d");
    profile.extend(b"\0\0\0\x01A2B0\0\0\0\x90");
    profile.extend((table.len() as u32).to_be_bytes());
    profile.extend(table);
    profile
}

/// Inserts `profile` into a JPEG file as one APP2 segment.
pub fn embed_in_jpeg(jpeg: &[u8], profile: &[u8]) -> Vec<u8> {
    let length = (16 + profile.len() as u16).to_be_bytes();
    [
        &jpeg[..2],
        b"\xff\xe2",
        &length,
        b"ICC_PROFILE\0\x01\x01",
        profile,
        &jpeg[2..],
    ]
    .concat()
}

#[test]
fn cmyk_profiles_are_converted() {
    use tiff::encoder::{TiffEncoder, colortype::CMYK8};
    let profile = build_cmyk_profile();
    let mut tiff = std::io::Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut tiff).unwrap();
    let mut page = encoder.new_image::<CMYK8>(8, 8).unwrap();
    page.encoder()
        .write_tag(tiff::tags::Tag::IccProfile, &profile[..])
        .unwrap();
    page.write_data(&[255, 255, 0, 0].repeat(64)).unwrap();
    // Two full inks give L* = 50, which is 119 in sRGB.
    assert_colour_near(
        decode_bytes(tiff.get_ref()).unwrap()[(4, 4)],
        [119; 3],
        "tiff",
    );

    // The fixture's top-left quadrant has 505/255 inks, and its bottom-right one has none.
    let jpeg = decode_bytes(&embed_in_jpeg(&read_fixture("cmyk.jpg"), &profile)).unwrap();
    assert_colour_near(jpeg[(6, 6)], [120; 3], "jpg");
    assert_colour_near(jpeg[(42, 26)], [255; 3], "jpg");
}

#[test]
fn srgb_corrupt_and_mismatched_profiles_leave_the_pixels_unchanged() {
    let mut tabulated_srgb = ColorProfile::new_srgb();
    let linearise = |index: u16| match f64::from(index) / 1023.0 {
        value @ ..0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    let curve = (0..1024).map(|index| (65535.0 * linearise(index)).round() as u16);
    let curve = Some(ToneReprCurve::Lut(curve.collect()));
    (tabulated_srgb.red_trc, tabulated_srgb.green_trc) = (curve.clone(), curve.clone());
    (tabulated_srgb.blue_trc, tabulated_srgb.cicp) = (curve, None);
    let mut constant_curve = ColorProfile::new_adobe_rgb();
    constant_curve.green_trc = Some(ToneReprCurve::Lut(vec![0; 16]));

    let profiles = [
        ColorProfile::new_srgb().encode().unwrap(),
        tabulated_srgb.encode().unwrap(),
        constant_curve.encode().unwrap(),
        ColorProfile::new_pro_photo_rgb().encode().unwrap()[..200].to_vec(),
        b"not a profile".to_vec(),
        ColorProfile::new_gray_with_gamma(1.0).encode().unwrap(),
        build_cmyk_profile(),
    ];
    for extension in ["jpg", "png", "tiff", "webp"] {
        let decode =
            |profile| decode_bytes(&encode(build_scene(0), extension, profile, &[])).unwrap();
        let expected = decode(&[]);
        for (index, profile) in profiles.iter().enumerate() {
            assert!(
                decode(profile) == expected,
                "profile {index} in {extension}"
            );
        }
    }
}
