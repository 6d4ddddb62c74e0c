//! Figures as a user gets them: from `reprise run`, and from `reprise cluster --plot`.

use std::fs;

use assert_cmd::Command;
use tempfile::TempDir;

const TWO_GROUPS: &str = "width,<height>\n0,0\n0.5,1\n1,0.5\n20,20\n20.5,21\n21,20.5\n";

fn build_command(directory: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reprise"));
    command
        .current_dir(directory)
        .env("REPRISE_CACHE", directory.path().join("cache"))
        .args(arguments.split(' '));
    command
}

fn create_directory_with(name: &str, content: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(name), content).unwrap();
    directory
}

fn read_file(directory: &TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn a_spec_without_views_gets_a_curve_of_its_sweep() {
    let spec = "[[dataset]]\nname = 'iris'\n[[method]]\nname = 'pam'\nk = [1, 2]";
    let directory = create_directory_with("s.toml", spec);
    build_command(&directory, "run s.toml").assert().success();
    let csv = read_file(&directory, "results/s/figures/sweep-k.csv");
    assert!(
        csv.contains("\niris,pam,1,accuracy,k,0.333333333333\n"),
        "{csv}"
    );
    assert!(read_file(&directory, "results/s/figures/sweep-k.svg").contains("pam [k]"));
    assert!(image::open(directory.path().join("results/s/figures/sweep-k.png")).is_ok());
}

#[test]
fn any_method_gets_a_decision_graph_and_a_map() {
    let directory = create_directory_with("t.csv", TWO_GROUPS);
    for method in ["auto", "fdca", "k-means"] {
        let arguments = format!("cluster t.csv --method {method} --k 2 --plot {method}.SVG");
        build_command(&directory, &arguments).assert().success();
        let svg = read_file(&directory, &format!("{method}.SVG"));
        for text in ["Decision graph", "&lt;height&gt;", "cluster 1 (3 rows)"] {
            assert!(svg.contains(text), "{method}: {text}");
        }
        assert_eq!(svg.contains("does not use"), method != "fdca");
    }
}

#[test]
fn equal_rows_can_be_plotted() {
    let directory = create_directory_with("t.csv", "a,b,c\n1,x,2\n1,x,2\n1,x,3\n");
    build_command(&directory, "cluster t.csv --plot p.png")
        .assert()
        .success();
    assert!(image::open(directory.path().join("p.png")).is_ok());
}

#[test]
fn an_unknown_format_is_refused_and_an_unwritable_file_loses_no_rows() {
    let directory = create_directory_with("t.csv", TWO_GROUPS);
    for (file, line_count, message) in [
        ("p.eps", 0, ".svg, .pdf or .png"),
        ("t.csv/p.svg", 7, "cannot write"),
    ] {
        let assertion = build_command(&directory, &format!("cluster t.csv --plot {file}"))
            .assert()
            .code(2);
        let [stdout, stderr] = [
            &assertion.get_output().stdout,
            &assertion.get_output().stderr,
        ]
        .map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            stdout.lines().count() == line_count && stderr.contains(message),
            "{stderr}"
        );
    }
}

const SWEEP_SPEC: &str = "
dataset = [{ name = 'iris' }, { name = 'zoo' }]
method = [{ name = 'pam', k = [1, 2] }]
[[figure]]
name = 'f'
title = 'Fig. 2: 50% of α'
";

/// Runs the sweep with a figure that has `keys`, and returns the directory and standard error.
fn run_sweep(keys: &str, exit_code: i32) -> (TempDir, String) {
    let directory = create_directory_with("s.toml", &format!("{SWEEP_SPEC}{keys}"));
    let assertion = build_command(&directory, "run s.toml")
        .assert()
        .code(exit_code);
    let stderr = String::from_utf8_lossy(&assertion.get_output().stderr).into();
    (directory, stderr)
}

/// Parses the number that follows the first occurrence of `prefix` in `text`.
fn parse_number_after(text: &str, prefix: &str) -> f64 {
    let rest = text.split_once(prefix).unwrap().1;
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '.');
    rest[..end.unwrap()].parse().unwrap()
}

#[test]
fn a_figure_has_the_requested_width_and_font_size() {
    for (keys, millimetres, font_size) in [
        ("x = 'k'\nwidth = '1 column'", 85.0, 8.0),
        ("x = 'k'\nwidth = '60mm'\nfont_size = 10", 60.0, 10.0),
        ("kind = 'ranks'\nwidth = '1 column'", 85.0, 8.0),
        ("kind = 'bars'\nwidth = '2 columns'", 175.0, 8.0),
    ] {
        let (directory, stderr) = run_sweep(keys, 0);
        assert!(!stderr.contains("scaled down"), "{stderr}");
        let pdf = fs::read(directory.path().join("results/s/figures/f.pdf")).unwrap();
        let points = parse_number_after(&String::from_utf8_lossy(&pdf), "/MediaBox [0 0 ");
        assert!((points / 72.0 * 25.4 - millimetres).abs() < 0.01, "{keys}");
        // Tick labels have a size of 110 units of the view box.
        let svg = read_file(&directory, "results/s/figures/f.svg");
        let actual = 110.0 * points / parse_number_after(&svg, "viewBox=\"0 0 ");
        assert!((actual / font_size - 1.0).abs() < 0.02, "{keys}: {actual}");
    }
}

#[test]
fn a_width_that_is_invalid_or_too_small_is_reported() {
    assert!(
        run_sweep("x = 'k'\nwidth = '3 inches'", 2)
            .1
            .contains("`width` must be")
    );
    assert!(run_sweep("x = 'k'\nwidth = 25", 0).1.contains("not 8 pt"));
}

#[test]
fn the_title_and_notes_can_move_to_a_latex_caption() {
    let (directory, _) = run_sweep("x = 'k'\nnotes = 'caption'", 0);
    let caption = read_file(&directory, "results/s/figures/f.tex");
    assert!(
        caption.starts_with(r"\caption{50\% of $\alpha$. "),
        "{caption}"
    );
    assert!(caption.contains("number of clusters") && caption.ends_with("}\\label{fig:f}\n"));
    let svg = read_file(&directory, "results/s/figures/f.svg");
    assert!(!svg.contains("50%") && !svg.contains("number of clusters"));
}

#[test]
#[ignore = "needs poppler-utils"]
fn a_pdf_embeds_its_fonts_and_looks_like_the_png() {
    let directory = create_directory_with("t.csv", TWO_GROUPS);
    for file in ["p.pdf", "p.png"] {
        build_command(&directory, &format!("cluster t.csv --plot {file}"))
            .assert()
            .success();
    }
    let run_tool = |program: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.current_dir(&directory).args(arguments.split(' '));
        let assertion = command.assert().success().stderr("");
        String::from_utf8(assertion.get_output().stdout.clone()).unwrap()
    };
    let fonts = run_tool("pdffonts", "p.pdf");
    assert_eq!(fonts.matches(" yes yes yes ").count(), 2, "{fonts}");
    assert!(run_tool("pdftotext", "p.pdf -").contains("Decision graph"));
    run_tool("pdftoppm", "-r 192 -png -singlefile p.pdf page");
    let [expected, actual] = ["p.png", "page.png"].map(|file| {
        let image = image::open(directory.path().join(file)).unwrap();
        image.thumbnail_exact(100, 50).into_luma8()
    });
    let differences = expected
        .iter()
        .zip(actual.iter())
        .map(|(a, b)| a.abs_diff(*b));
    assert!(differences.max() < Some(40));
}
