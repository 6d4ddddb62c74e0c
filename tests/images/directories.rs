//! Directory traversal, exclusion and the cached index.

use std::fs;
use std::process::Stdio;

use reprise::data::Classes;
use reprise::data::images::{self, Collection, Describer};
use reprise::retrieval::Representation;

use crate::gallery::{Gallery, build_striped_image};

fn open_collection(gallery: &Gallery) -> Collection {
    let (directory, cache) = (gallery.path("photos"), gallery.path("cache"));
    Collection::open(
        &directory,
        &[],
        &Describer::from_env(Representation::default()).unwrap(),
        Some(&cache),
    )
    .unwrap()
}

#[test]
fn describe_prints_the_codes_of_each_image_in_natural_order() {
    let gallery = Gallery::empty();
    for name in ["10.png", "9.jpg", "=1+1", "a, \"b\".png"] {
        gallery.add_image(
            format!("photos/{name}"),
            &build_striped_image([255, 0, 0], 0),
        );
    }
    let output = gallery.run("describe photos --bins 32");
    assert_eq!(
        output.parse_column(0),
        ["9.jpg", "10.png", "'=1+1", "a, \"b\".png"]
    );
    let mut lines = output.stdout.lines();
    assert!(lines.next().unwrap().starts_with("file,bin0,bin1,"));
    assert_eq!(
        lines.next().unwrap(),
        format!("9.jpg,255{}", ",0".repeat(31))
    );

    let combined = gallery.run("describe photos --descriptor combined").stdout;
    assert!(combined.lines().next().unwrap().ends_with(",layout26"));
    assert_eq!(combined.lines().nth(1).unwrap().split(',').count(), 1 + 340);
    assert!(
        gallery
            .run("describe photos --bins 50")
            .stderr
            .contains("32, 64, 128 or 256")
    );
}

#[test]
fn skipped_files_are_reported_on_every_run() {
    let gallery = Gallery::empty();
    for name in [
        "good.png",
        "cut.png",
        ".hidden.png",
        ".thumbnails/1.png",
        "raw.nef",
    ] {
        gallery.add_image(
            format!("photos/{name}"),
            &build_striped_image([255, 0, 0], 3),
        );
    }
    gallery.add_image("photos/dot.png", &image::RgbImage::new(1, 1));
    let truncated = gallery.path("photos/cut.png");
    fs::write(&truncated, &fs::read(&truncated).unwrap()[..60]).unwrap();
    fs::write(gallery.path("photos/empty.jpg"), "").unwrap();
    fs::write(gallery.path("photos/notes.txt"), "holiday").unwrap();
    for _ in 0..2 {
        let output = gallery.run("describe photos");
        assert_eq!(output.parse_column(0), ["good.png"]);
        for note in [
            "cut.png: it is truncated",
            "dot.png: it is too small at 1 × 1",
            "empty.jpg: it is not a JPEG",
            "raw.nef: it cannot be decoded",
            "1 other file without image content, such as notes.txt",
        ] {
            assert!(
                output.stderr.contains(note),
                "{note} is not in {}",
                output.stderr
            );
        }
    }
}

#[test]
fn a_directory_without_images_is_an_error() {
    let gallery = Gallery::empty();
    gallery.add_image("one.png", &build_striped_image([255, 0, 0], 3));
    for (directory, message) in [
        ("photos", "photos contains no usable image"),
        ("absent", "absent cannot be read"),
        ("one.png", "expected a directory"),
    ] {
        let output = gallery.run(&format!("describe {directory}"));
        assert_eq!((output.status, output.stdout.as_str()), (2, ""));
        assert!(output.stderr.contains(message), "{}", output.stderr);
    }
}

#[test]
fn top_level_subdirectories_are_classes() {
    let gallery = Gallery::empty();
    for name in [
        "cats/1.png",
        "cats/indoors/1.png",
        "dogs/1.png",
        "loose.png",
    ] {
        gallery.add_image(
            format!("photos/{name}"),
            &build_striped_image([255, 0, 0], 3),
        );
    }
    let classes = open_collection(&gallery).infer_classes().unwrap();
    assert_eq!(classes.names, ["cats", "dogs"]);
    assert_eq!(classes.codes, [0, 0, 1, Classes::MISSING]);
}

#[cfg(target_os = "linux")]
#[test]
fn links_are_followed_once_and_non_utf8_names_are_escaped() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    let gallery = Gallery::empty();
    for name in [
        &b"photos/real/caf\xe9.png"[..],
        b"elsewhere/far.png",
        b"beside.png",
    ] {
        gallery.add_image(
            std::ffi::OsStr::from_bytes(name),
            &build_striped_image([255, 0, 0], 3),
        );
    }
    for (link, target) in [
        ("alias", "real"),
        ("real/loop", ".."),
        ("up", ".."),
        ("far", "../elsewhere"),
        ("far-again", "../elsewhere"),
        ("broken.png", "absent"),
        ("itself.png", "itself.png"),
    ] {
        symlink(target, gallery.path("photos").join(link)).unwrap();
    }
    let output = gallery.run("describe photos");
    assert_eq!(output.parse_column(0), ["far/far.png", "real/caf\\xe9.png"]);
    assert!(
        output.stderr.contains("skipped broken.png")
            && output.stderr.contains("skipped itself.png")
    );
}

#[test]
fn only_changed_files_are_read_again() {
    let gallery = Gallery::with_three_colours();
    let first = open_collection(&gallery);
    let second = open_collection(&gallery);
    assert_eq!((first.changed_count, second.changed_count), (42, 0));
    assert_eq!(
        (&first.photos, &first.codes),
        (&second.photos, &second.codes)
    );

    gallery.add_image("photos/blue/1.png", &build_striped_image([250, 250, 0], 0));
    gallery.add_image("photos/new.png", &build_striped_image([0, 0, 0], 0));
    fs::remove_file(gallery.path("photos/red/1.png")).unwrap();
    let third = open_collection(&gallery);
    assert_eq!((third.changed_count, third.photos.len()), (2, 42));
    assert_eq!(
        gallery.run("describe photos").stdout,
        gallery.run("describe photos --no-cache").stdout
    );

    let stale =
        images::compute_features(&first.photos, &Representation::default(), None).unwrap_err();
    assert!(stale.to_string().contains("1.png changed"), "{stale}");
}

#[test]
fn experiments_share_the_index_and_get_codes_over_255() {
    let gallery = Gallery::with_three_colours();
    let collection = open_collection(&gallery);
    let get_modified_time = || {
        fs::metadata(collection.index_path.as_ref().unwrap())
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = get_modified_time();
    let features = images::compute_features(
        &collection.photos,
        &Representation::default(),
        Some(&gallery.path("cache")),
    );
    let codes: Vec<f64> = collection
        .codes
        .concat()
        .into_iter()
        .map(|code| f64::from(code) / 255.0)
        .collect();
    assert_eq!(features.unwrap().values(), codes);
    assert_eq!(get_modified_time(), before);
    assert_eq!(
        fs::read_dir(gallery.path("cache/image-indexes"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn a_corrupt_index_is_rebuilt() {
    let gallery = Gallery::with_three_colours();
    let first = open_collection(&gallery);
    let index = first.index_path.unwrap();
    let mut flipped = fs::read(&index).unwrap();
    let truncated = flipped[..500].to_vec();
    flipped[150] ^= 1;
    for damaged in [flipped, truncated, Vec::new()] {
        fs::write(&index, damaged).unwrap();
        let reopened = open_collection(&gallery);
        assert_eq!(
            (reopened.changed_count, &reopened.codes),
            (42, &first.codes)
        );
    }
}

#[test]
fn concurrent_runs_agree_and_leave_a_valid_index() {
    let gallery = Gallery::with_three_colours();
    let spawn_describe = |_| {
        gallery
            .build_command("describe photos")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let outputs = [(); 3]
        .map(spawn_describe)
        .map(|run| run.wait_with_output().unwrap().stdout);
    let after = gallery.run("describe photos");
    assert!(
        after.stderr.contains("42 images, 0 new or changed"),
        "{}",
        after.stderr
    );
    assert!(
        outputs
            .iter()
            .all(|output| output == after.stdout.as_bytes())
    );
}

#[test]
fn an_unwritable_cache_is_not_fatal() {
    let gallery = Gallery::with_three_colours();
    fs::write(gallery.path("cache"), "not a directory").unwrap();
    let output = gallery.run("describe photos");
    assert_eq!(output.parse_column(0).len(), 42);
    assert!(output.stderr.contains("set REPRISE_CACHE"));
}

#[test]
fn greyscale_loading_requires_equal_dimensions() {
    let gallery = Gallery::empty();
    gallery.add_image("photos/1.png", &build_striped_image([200, 30, 30], 1));
    let grey = images::load_greyscale(&open_collection(&gallery).photos).unwrap();
    assert_eq!(
        (grey.width, grey.height, &grey.pixels[..2]),
        (24, 16, &[90, 81][..])
    );
    gallery.add_image("photos/2.png", &image::RgbImage::new(9, 9));
    let error = images::load_greyscale(&open_collection(&gallery).photos)
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("2.png has 9 × 9 pixels and 1.png has 24 × 16"),
        "{error}"
    );
}

#[test]
fn thumbnail_directories_are_skipped_unless_they_could_be_a_class() {
    let gallery = Gallery::empty();
    for name in [
        "trip/1.png",
        "trip/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg",
        "trip/Thumbs/1.png",
        "__MACOSX/trip/1.png",
        "#recycle/1.png",
        "Catalog Previews.lrdata/1.png",
        "thumbs/up.png",
    ] {
        gallery.add_image(
            format!("photos/{name}"),
            &build_striped_image([255, 0, 0], 3),
        );
    }
    let output = gallery.run("describe photos");
    assert_eq!(output.parse_column(0), ["thumbs/up.png", "trip/1.png"]);
    assert!(
        output.stderr.contains("ignored 5 directory trees"),
        "{}",
        output.stderr
    );
    assert_eq!(
        gallery.run("describe photos/trip/Thumbs").parse_column(0),
        ["1.png"]
    );
}

#[test]
fn exclude_patterns_match_names_at_any_depth_or_relative_paths() {
    let gallery = Gallery::empty();
    let names = ["a/1.gif", "a/raw/2.png", "b.png", "raw/3.png"];
    for name in names {
        gallery.add_image(
            format!("photos/{name}"),
            &build_striped_image([255, 0, 0], 3),
        );
    }
    for (patterns, expected_indices) in [
        ("*.gif", &[1, 2, 3][..]),
        ("raw", &[0, 2]),
        ("raw/", &[0, 2]),
        ("./raw", &[0, 1, 2]),
        ("a/raw", &[0, 2, 3]),
        ("a/*.png", &[0, 1, 2, 3]),
        ("a/**/*.png --exclude b.*", &[0, 3]),
    ] {
        let output = gallery.run(&format!("describe photos --exclude {patterns}"));
        let expected: Vec<&str> = expected_indices.iter().map(|&index| names[index]).collect();
        assert_eq!(output.parse_column(0), expected, "{patterns}");
        assert_eq!(
            output.stderr.contains("matches nothing"),
            expected.len() == 4
        );
    }
    let results = gallery.run("search photos photos/b.png --exclude a --exclude raw");
    assert_eq!(results.parse_column(1), ["b.png"]);
    for command in ["describe", "serve"] {
        let output = gallery.run(&format!("{command} photos --exclude [a"));
        assert_eq!(output.status, 2);
        assert!(
            output.stderr.contains("invalid exclude pattern `[a`"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_spec_can_exclude_images_from_a_directory_only() {
    let gallery = Gallery::with_three_colours();
    let run_spec = |dataset: &str| {
        let spec = format!(
            "task = 'retrieval'\nmetrics = ['precision@5']\n\
             [[dataset]]\n{dataset}\nexclude = ['green']\n[[method]]\nname = 'nearest'\n"
        );
        fs::write(gallery.path("spec.toml"), spec).unwrap();
        gallery.run("run spec.toml")
    };
    let output = run_spec("path = 'photos'");
    assert_eq!(output.status, 0, "{}", output.stderr);
    let scores = fs::read_to_string(gallery.path("results/spec/scores.csv")).unwrap();
    assert!(
        scores.contains("blue") && !scores.contains("green"),
        "{scores}"
    );

    let output = run_spec("name = 'iris'");
    assert_eq!(output.status, 2);
    assert!(
        output.stderr.contains("only to a directory of images"),
        "{}",
        output.stderr
    );
}
