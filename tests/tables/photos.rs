//! `reprise cluster` and `reprise predict` on a directory of photographs.

use image::{Rgb, RgbImage};

use crate::support::*;

const RED: [u8; 3] = [200, 20, 20];
const BLUE: [u8; 3] = [20, 20, 200];

/// Writes an image of `colour` with a white stripe whose width depends on `index`.
fn write_photo(directory: &TestDirectory, name: &str, colour: [u8; 3], index: u32) {
    let image = RgbImage::from_fn(32, 32, |x, _| {
        Rgb(if x <= index { [255; 3] } else { colour })
    });
    let mut content = std::io::Cursor::new(Vec::new());
    image
        .write_to(&mut content, image::ImageFormat::Png)
        .unwrap();
    directory.write(name, content.get_ref());
}

fn create_photos() -> TestDirectory {
    let directory = TestDirectory::new();
    let photos = [
        ("=1", BLUE),
        ("a", RED),
        ("b,c", RED),
        ("d/e", BLUE),
        ("f", RED),
    ];
    for ((stem, colour), index) in photos.into_iter().zip(0..) {
        write_photo(&directory, &format!("photos/{stem}.png"), colour, index);
    }
    directory
}

#[test]
fn photographs_are_grouped_drawn_and_predicted() {
    let directory = create_photos();
    let flags = "--descriptor colour-structure --bins 32 -m k-means -k 2";
    let printed = directory.run_successfully(&format!(
        "cluster photos {flags} --contact-sheet sheet.svg --save-model model"
    ));
    let mut lines: Vec<&str> = printed.stdout.lines().collect();
    lines[1..].sort_unstable();
    let expected = [
        "file,cluster",
        "\"b,c.png\",0",
        "'=1.png,1",
        "a.png,0",
        "d/e.png,1",
        "f.png,0",
    ];
    assert_eq!(lines, expected);
    let sheet = std::fs::read_to_string(directory.get_path("sheet.svg")).unwrap();
    assert_contains(sheet, &["cluster 0 (3)", "cluster 1 (2)", "<image"]);

    assert_eq!(
        directory.run_successfully("predict model photos").stdout,
        printed.stdout
    );
    write_photo(&directory, "new/a.png", BLUE, 2);
    write_photo(&directory, "new/b.png", RED, 0);
    let printed = directory
        .write("classes", "p\nq\n")
        .run_successfully("predict model new --label-file classes");
    assert_eq!(printed.stdout, "file,cluster\na.png,1\nb.png,0\n");
    assert_contains(printed.stderr, &["against 2 classes"]);
    let error = directory
        .run_expecting_error("predict model classes")
        .stderr;
    assert_contains(error, &["fitted to photographs"]);
}

#[test]
fn unsuitable_flags_and_outputs_are_refused() {
    let directory = create_photos();
    directory.write("t.csv", "x\n1\n2\n");
    for (arguments, expected) in [
        (
            "photos --descriptor combined --contact-sheet photos/a.png",
            "would overwrite",
        ),
        (
            "photos --descriptor combined --plot photos/a.png",
            "would overwrite",
        ),
        ("photos --ignore x", "does not apply to a directory"),
        (
            "photos --set distance=precomputed",
            "clustered by their descriptors",
        ),
        ("t.csv --descriptor combined", "is not a directory"),
    ] {
        let printed = directory.run_expecting_error(&format!("cluster {arguments}"));
        assert_contains(printed.stderr, &[expected]);
    }
}
