use super::*;
use crate::descriptor::glyph::test_images::draw_glyphs;

fn build_small_classifier(network_input: Features, network_distort: bool) -> Classifier {
    Classifier {
        network_input,
        network_hidden: 8,
        network_epochs: 1,
        network_distort,
    }
}

#[test]
fn every_input_learns_the_cluster_numbers_it_is_given() {
    let (train, classes) = draw_glyphs(10, 9, 30, Seed(1));
    let (test, test_classes) = draw_glyphs(10, 9, 35, Seed(2));
    let cluster = |class: &u32| [40, 7, 900][*class as usize];
    let labels: Vec<_> = classes.iter().map(cluster).map(Some).collect();
    let expected: Vec<_> = test_classes.iter().map(cluster).collect();
    for input in [Features::Pixels, Features::Deskewed, Features::Gradients] {
        let actual =
            build_small_classifier(input, false).recognise(&train, &labels, &test, Seed(0));
        assert_eq!(actual.unwrap(), expected, "{input:?}");
    }
}

#[test]
fn images_without_a_cluster_have_no_effect_and_nor_do_threads() {
    let (mut train, _) = draw_glyphs(8, 8, 12, Seed(1));
    let (test, _) = draw_glyphs(8, 8, 70, Seed(2));
    // Labels that cut across the classes make the answers sensitive to everything.
    let mut labels: Vec<_> = (0..12).map(|image| Some(image % 4)).collect();
    let predict = |train: &GreyImages, labels: &[Option<u32>], threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            build_small_classifier(Features::Pixels, true).recognise(train, labels, &test, Seed(0))
        })
    };
    let expected = predict(&train, &labels, 1).unwrap();
    train.pixels.splice(..0, [200; 64]);
    labels.insert(0, None);
    assert_eq!(predict(&train, &labels, 3).unwrap(), expected);
}

#[test]
fn blank_and_one_pixel_images_are_learned_without_a_panic() {
    let images = GreyImages {
        width: 1,
        height: 1,
        pixels: vec![0, 255],
    };
    let predict = |input| {
        build_small_classifier(input, false).recognise(
            &images,
            &[Some(0), Some(1)],
            &images,
            Seed(0),
        )
    };
    assert_eq!(predict(Features::Deskewed).unwrap(), [0, 1]);
    let without_edges = predict(Features::Gradients).unwrap();
    assert_eq!(without_edges[0], without_edges[1]);
}

#[test]
fn all_noise_labels_and_unequal_sizes_are_errors() {
    let (train, _) = draw_glyphs(8, 6, 2, Seed(1));
    let (rotated, _) = draw_glyphs(6, 8, 2, Seed(1));
    let predict =
        |labels: &[_], test| Classifier::default().recognise(&train, labels, test, Seed(0));
    assert!(
        predict(&[None, None], &train)
            .unwrap_err()
            .to_string()
            .contains("noise")
    );
    assert!(
        predict(&[Some(0), Some(1)], &rotated)
            .unwrap_err()
            .to_string()
            .contains("6×8")
    );
    assert_eq!(predict(&[None, Some(5)], &train).unwrap(), [5, 5]);
}
