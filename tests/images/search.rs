//! `reprise search`.

use crate::gallery::{Gallery, build_striped_image};

const METHODS: [&str; 3] = ["graph", "nearest", "kpca-ocsvm"];
const QUICK_SEARCH: &str = "search photos photos/red/7.png --descriptor colour-structure";

#[test]
fn every_method_finds_the_colour_of_a_query_from_inside_or_outside() {
    let gallery = Gallery::with_three_colours();
    let mut external_query = build_striped_image([30, 180, 40], 5);
    external_query[(23, 15)].0 = [0; 3];
    gallery.add_image("query.png", &external_query);
    for method in METHODS {
        for query in ["photos/green/5.png", "query.png"] {
            let results = gallery.run(&format!("search photos {query} --top 4 --method {method}"));
            assert!(
                results.stdout.starts_with("rank,file,score\n"),
                "{}",
                results.stderr
            );
            assert_eq!(results.parse_column(0), ["1", "2", "3", "4"]);
            assert!(
                results
                    .parse_column(1)
                    .iter()
                    .all(|file| file.starts_with("green/")),
                "{method}: {}",
                results.stdout
            );
            let scores = results
                .parse_column(2)
                .into_iter()
                .map(|score| score.parse::<f64>().unwrap());
            assert!(scores.rev().is_sorted(), "{method}: {}", results.stdout);
        }
    }
    let results = gallery
        .run("search photos photos/green/5.png")
        .parse_column(1);
    assert_eq!((results.len(), results[0].as_str()), (36, "green/5.png"));
}

#[test]
fn a_few_identical_images_can_be_searched() {
    let gallery = Gallery::empty();
    gallery.add_image("query.png", &build_striped_image([0, 0, 255], 2));
    for count in 1..=3 {
        gallery.add_image(
            format!("photos/{count}.png"),
            &build_striped_image([255, 0, 0], 2),
        );
        for method in ["graph", "nearest"] {
            let scores = gallery
                .run(&format!("search photos query.png --method {method}"))
                .parse_column(2);
            assert_eq!(scores.len(), count);
            assert!(
                scores
                    .iter()
                    .all(|score| score.parse::<f64>().unwrap().is_finite())
            );
        }
    }
    let results = gallery.run("search photos photos/2.png").parse_column(1);
    assert_eq!(results[0], "2.png");
}

#[test]
fn caching_never_changes_the_results() {
    let gallery = Gallery::with_three_colours();
    let assert_cache_agrees = |options: &str| {
        let search = format!("{QUICK_SEARCH}{options}");
        let uncached = gallery.run(&format!("{search} --no-cache"));
        assert_eq!(uncached.status, 0);
        for _ in 0..2 {
            assert_eq!(gallery.run(&search).stdout, uncached.stdout);
        }
    };
    assert_cache_agrees("");
    assert_cache_agrees(" --set neighbours=3");
    gallery.add_image("photos/red/8.png", &build_striped_image([250, 250, 0], 8));
    assert_cache_agrees("");
}

#[test]
fn the_graph_is_rebuilt_only_if_corrupt_or_stale() {
    let gallery = Gallery::with_three_colours();
    let search = || gallery.run(QUICK_SEARCH).parse_column(1);
    let first = search();
    let cache_files = gallery.path("cache/image-indexes").read_dir().unwrap();
    let mut cache_files = cache_files.map(|entry| entry.unwrap().path());
    let graph = cache_files
        .find(|file| file.extension().unwrap() == "stage")
        .unwrap();
    let get_modified_time = || graph.metadata().unwrap().modified().unwrap();
    let (before, content) = (get_modified_time(), std::fs::read(&graph).unwrap());
    assert_eq!((search(), get_modified_time()), (first.clone(), before));

    std::fs::write(&graph, &content[1..]).unwrap();
    assert_eq!(
        (search(), std::fs::read(&graph).unwrap()),
        (first, content.clone())
    );
    gallery.add_image("photos/red/8.png", &build_striped_image([250, 250, 0], 8));
    search();
    assert!(std::fs::read(&graph).unwrap() != content);
}

#[test]
fn the_sheet_frames_the_query_above_rows_of_six() {
    let gallery = Gallery::with_three_colours();
    gallery.add_image("query.png", &build_striped_image([210, 30, 20], 0));
    assert_eq!(
        gallery
            .run("search photos query.png --top 7 --sheet out/sheet.png")
            .status,
        0
    );
    let sheet = image::open(gallery.path("out/sheet.png"))
        .unwrap()
        .into_rgb8();
    assert_eq!(sheet.dimensions(), (6 * 210 + 6, 3 * 210 + 6));
    assert_eq!(sheet[(8, 108)], reprise::data::images::sheet::QUERY_COLOUR);
    assert_eq!(sheet[(200, 2 * 210 + 108)].0, [210, 30, 20]);
}

#[test]
fn invalid_arguments_are_rejected_before_indexing() {
    let gallery = Gallery::with_three_colours();
    std::fs::write(gallery.path("text.jpg"), "not an image").unwrap();
    for (arguments, message) in [
        ("absent.jpg", "absent.jpg cannot be read"),
        ("text.jpg", "text.jpg is not a JPEG"),
        ("photos/red/1.png --method grph", "did you mean `graph`?"),
        (
            "photos/red/1.png --set neighbors=3",
            "did you mean `neighbours`?",
        ),
        ("photos/red/1.png --set marks=36", "simulated user"),
        ("photos/red/1.png --top 0", "--top"),
        (
            "photos/red/1.png --sheet sheet.pdf",
            "must end in .png or .jpg",
        ),
        (
            "photos/red/1.png --sheet ./photos/red/1.png",
            "would overwrite the input",
        ),
    ] {
        let output = gallery.run(&format!("search photos {arguments}"));
        assert_eq!(output.status, 2);
        assert!(output.stderr.contains(message), "{}", output.stderr);
    }
    assert!(!gallery.path("cache").exists());
}

#[test]
fn the_sheet_never_overwrites_an_input_image() {
    let gallery = Gallery::with_three_colours();
    gallery.add_image("photos/too-small.png", &image::RgbImage::new(1, 1));
    for sheet in [
        "photos/blue/1.png",
        "photos/red/../green/2.png",
        "photos/too-small.png",
    ] {
        let original = std::fs::read(gallery.path(sheet)).unwrap();
        let output = gallery.run(&format!("{QUICK_SEARCH} --sheet {sheet}"));
        assert_eq!((output.status, output.stdout.as_str()), (2, ""), "{sheet}");
        assert!(
            output.stderr.contains("would overwrite"),
            "{}",
            output.stderr
        );
        assert_eq!(std::fs::read(gallery.path(sheet)).unwrap(), original);
    }
    for _ in 0..2 {
        let output = gallery.run(&format!("{QUICK_SEARCH} --top 1 --sheet sheet.png"));
        assert_eq!(output.status, 0, "{}", output.stderr);
    }
}
