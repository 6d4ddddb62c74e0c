use rand::RngExt;

use super::*;
use crate::distance::Dense;
use crate::method::Seed;

/// Two patterned images, which `scripts/fixtures/cw_ssim.py` draws too.
fn draw_patterns(width: usize, height: usize) -> GreyImages {
    let pixel = |shift, x, y| (7 * x * x + 13 * y + 3 * (x + shift) * y) as u8;
    let image =
        |shift| (0..width * height).map(move |index| pixel(shift, index % width, index / width));
    let pixels = image(0).chain(image(1)).collect();
    GreyImages {
        width,
        height,
        pixels,
    }
}

fn draw_noise(width: usize, height: usize, count: usize) -> GreyImages {
    let mut random = Seed(1).random("pixels");
    let pixels = (0..width * height * count)
        .map(|_| random.random())
        .collect();
    GreyImages {
        width,
        height,
        pixels,
    }
}

fn select_wavelets(levels: usize, orientations: Option<usize>) -> Wavelets {
    match orientations {
        Some(orientations) => Wavelets::Steerable {
            level: levels,
            orientations,
        },
        None => Wavelets::DualTree { levels },
    }
}

fn compute_similarity(images: &GreyImages, wavelets: Wavelets, constant: f64) -> f64 {
    1.0 - f64::from(
        CwSsim::new(images, wavelets, constant)
            .unwrap()
            .between(0, 1),
    )
}

#[test]
fn each_dual_tree_level_has_its_reference_value() {
    let levels = [0.464634, 0.471998, 0.435495, 0.878424, 0.977950, 0.980698];
    for depth in 1..=levels.len() {
        let expected = levels[..depth].iter().sum::<f64>() / depth as f64;
        let actual = compute_similarity(&draw_patterns(28, 28), select_wavelets(depth, None), 0.0);
        assert!((actual - expected).abs() < 1e-6, "{depth}: {actual}");
    }
}

#[test]
fn the_steerable_pyramid_has_its_reference_values() {
    for (level, orientations, expected) in [(1, 16, 0.65970), (2, 4, 0.31118), (2, 8, 0.36848)] {
        let actual = compute_similarity(
            &draw_patterns(28, 28),
            select_wavelets(level, Some(orientations)),
            0.0,
        );
        assert!(
            (actual - expected).abs() < 2e-5,
            "{level}, {orientations}: {actual}"
        );
    }
}

#[test]
fn odd_oblong_and_tiny_images_match_dtcwt_and_pyrtools() {
    type Case = (usize, usize, usize, Option<usize>, f64, f64);
    let cases = include_str!("../../../tests/fixtures/cw_ssim.json");
    for case in serde_json::from_str::<Vec<Case>>(cases).unwrap() {
        let (width, height, levels, orientations, constant, expected) = case;
        let actual = compute_similarity(
            &draw_patterns(width, height),
            select_wavelets(levels, orientations),
            constant,
        );
        assert!((actual - expected).abs() < 2e-5, "{case:?}: {actual}");
    }
}

#[test]
fn the_steerable_pyramid_is_centred_on_an_odd_image() {
    let upright = draw_patterns(27, 21);
    let mut transposed = upright.clone();
    transposed.pixels.reverse();
    let score = |images| compute_similarity(images, select_wavelets(1, Some(4)), 0.0);
    assert!((score(&upright) - score(&transposed)).abs() < 1e-6);
}

#[test]
fn any_size_gives_a_symmetric_distance_that_is_zero_between_copies() {
    for (width, height) in [(1, 1), (1, 9), (20, 1), (2, 2), (7, 8), (15, 17)] {
        let mut images = draw_noise(width, height, 3);
        images.pixels.extend_from_within(..width * height);
        for wavelets in [select_wavelets(6, None), select_wavelets(1, Some(4))] {
            let dense =
                Dense::from_distance(&CwSsim::new(&images, wavelets, 0.0).unwrap()).unwrap();
            assert_eq!(dense.between(0, 3), 0.0);
            for (row, other) in (0..16).map(|index| (index / 4, index % 4)) {
                assert!((0.0..=1.0).contains(&dense.between(row, other)));
                assert_eq!(dense.between(row, other), dense.between(other, row));
                assert_eq!(dense.between(row, row), 0.0);
            }
        }
    }
}

#[test]
fn blank_images_of_any_shade_are_alike_and_unlike_a_pattern() {
    let mut images = draw_noise(16, 16, 1);
    images.pixels.extend([[0; 256], [255; 256]].concat());
    for wavelets in [select_wavelets(6, None), select_wavelets(2, Some(8))] {
        let distance = CwSsim::new(&images, wavelets, 0.01).unwrap();
        assert!(distance.between(1, 2) < 1e-4);
        assert!(distance.between(0, 1) > 0.5);
    }
}

#[test]
fn halving_the_contrast_scores_four_fifths() {
    let mut images = draw_noise(16, 12, 1);
    let half: Vec<u8> = images.pixels.iter().map(|pixel| pixel / 2).collect();
    images.pixels = half
        .iter()
        .map(|pixel| 2 * pixel)
        .chain(half.clone())
        .collect();
    assert!((compute_similarity(&images, select_wavelets(3, None), 0.0) - 0.8).abs() < 1e-6);
}

#[test]
fn the_bits_do_not_depend_on_the_simd_level_or_the_block() {
    let images = draw_noise(15, 14, 19);
    let with_arch =
        |arch| CwSsim::with_arch(arch, &images, select_wavelets(2, None), 0.01).unwrap();
    let expected = Dense::from_distance(&with_arch(Arch::Scalar)).unwrap();
    for arch in crate::simd::list_simd_levels() {
        let distance = with_arch(arch);
        assert_eq!(Dense::from_expensive_distance(&distance).unwrap(), expected);
        let mut part = [0.0; 13];
        distance.fill(2, 5..18, &mut part);
        assert_eq!(part, expected.row(2)[5..18]);
    }
}

#[test]
fn a_level_that_the_image_lacks_is_refused_with_the_limit() {
    let error = CwSsim::new(&draw_patterns(28, 40), select_wavelets(3, Some(4)), 0.0).err();
    assert!(error.unwrap().to_string().contains("at most 2"));
}
