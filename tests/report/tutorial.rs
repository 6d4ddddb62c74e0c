//! The tutorial, from its Python method to its compiled page.

use assert_cmd::Command;

use crate::support::{TestDirectory, assert_contains};

const FILES: [(&str, &str); 3] = [
    (
        "smooth.py",
        include_str!("../../examples/tutorial/smooth.py"),
    ),
    (
        "study.toml",
        include_str!("../../examples/tutorial/study.toml"),
    ),
    (
        "paper.tex",
        include_str!("../../examples/tutorial/paper.tex"),
    ),
];

#[test]
fn the_tutorial_shows_every_line_of_its_files() {
    let tutorial = include_str!("../../docs/tutorial.md");
    let lines = FILES.iter().flat_map(|(_, content)| content.lines());
    for line in lines.filter(|line| !line.starts_with('#')) {
        assert!(tutorial.contains(line), "{line}");
    }
}

#[test]
#[ignore = "needs Python with SciPy, and pdflatex"]
fn the_tutorial_compiles_to_one_page() {
    let directory = TestDirectory::new();
    for (name, content) in FILES {
        directory.write(name, content);
    }
    assert_contains(&directory.run("run study.toml"), "Claims: 1 not reproduced");
    let sweep = directory.read("results/study/figures/sensitivity.csv");
    assert_eq!(sweep.matches("\nSmooth,").count(), 5, "{sweep}");
    for _ in 0..2 {
        let mut latex = Command::new("pdflatex");
        latex.args(["-interaction=nonstopmode", "-halt-on-error", "paper"]);
        latex.current_dir(directory.path("")).assert().success();
    }
    let log = directory.read("paper.log");
    assert_contains(&log, "paper.pdf (1 page");
    assert!(
        !log.contains("Overfull") && !log.contains("undefined"),
        "{log}"
    );
}
