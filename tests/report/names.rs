//! Users' names stay text in every output, and within the output directory.

use std::process::Command;

use reprise::report::claims;
use reprise::text::unescape_formula;
use serde_json::json;

use crate::support::{ResultFixture, TestDirectory, assert_contains};

pub const NAMES: [&str; 8] = [
    "<script>document.title='run'</script>",
    "_&%$#{}^~\\input{x}",
    "=1+1",
    "../../up",
    "it's \"so\" | *x* [y](z)",
    "Ирис 数据 αβ é",
    "{{ 7 * 7 }}",
    "[first] --\n@second",
];

/// Runs a spec in which each name is a data set, a class, a column, a method, a view and a claim.
pub fn run_spec() -> TestDirectory {
    let workspace = TestDirectory::new();
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([NAMES[0], NAMES[2], "class"]).unwrap();
    for (row, name) in NAMES.iter().cycle().take(16).enumerate() {
        table
            .write_record([&format!("{row}.5"), NAMES[row % 3], name])
            .unwrap();
    }
    workspace.write(
        "spec/data.csv",
        &String::from_utf8(table.into_inner().unwrap()).unwrap(),
    );
    let mut tables = Vec::from(
        NAMES.map(|name| json!({ "name": name, "title": name, "where": { "method": name } })),
    );
    tables.extend([
        json!({ "name": "across", "rows": "dataset", "columns": ["method", "metric"] }),
        json!({ "name": "ranks", "kind": "ranks" }),
        json!({ "name": "pairs", "kind": "pairs" }),
        json!({ "name": "data", "kind": "datasets" }),
        json!({ "name": "rows", "kind": "rows", "pick": [1, 2, 3, 4], "where": { "dataset": NAMES[0] } }),
    ]);
    let spec = json!({
        "name": NAMES[3], "title": NAMES[0], "description": NAMES[0], "metrics": ["ari"],
        "dataset": NAMES.map(|name| json!({ "name": "data", "title": name, "path": "data.csv", "label": "class" })),
        "method": NAMES.map(|name| json!({ "name": "pam", "title": name, "k": 2 })),
        "table": tables,
        "figure": [{ "name": NAMES[3], "title": NAMES[0], "kind": "bars", "where": { "dataset": NAMES[2] } }],
        "claim": NAMES.map(|name| json!({ "text": name, "source": name, "assumes": name, "metric": "ari", "target": 1 })),
    });
    workspace.write("spec/spec.toml", &toml::to_string(&spec).unwrap());
    workspace.run("run spec/spec.toml --out deep/er/out");
    workspace
}

/// Lists the files outside the cache that end in `extension`.
pub fn list_output_files(workspace: &TestDirectory, extension: &str) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(workspace.path("")).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let is_output = |path: &std::path::PathBuf| {
        path.is_file()
            && ["cache", "spec"]
                .iter()
                .all(|input| !path.starts_with(workspace.path(input)))
    };
    paths
        .filter(is_output)
        .filter(|path| path.to_string_lossy().ends_with(extension))
        .collect()
}

#[test]
fn special_characters_are_escaped_and_paths_stay_in_the_output_directory() {
    let workspace = run_spec();
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap();
    for path in list_output_files(&workspace, "") {
        assert!(
            path.starts_with(workspace.path("deep/er/out")),
            "{}",
            path.display()
        );
    }
    let markup = [".html", ".md", ".svg"].map(|extension| list_output_files(&workspace, extension));
    assert_eq!(markup.each_ref().map(Vec::len), [2, NAMES.len() + 5, 1]);
    for path in markup.concat() {
        assert!(
            !read(&path).contains("<script>document"),
            "{}",
            path.display()
        );
    }
    for path in list_output_files(&workspace, ".md") {
        let text = read(&path).replace("\\\\", "").replace("\\|", "");
        let rows = text.lines().filter(|line| line.starts_with('|'));
        let mut pipe_counts: Vec<usize> = rows.map(|row| row.matches('|').count()).collect();
        pipe_counts.dedup();
        assert_eq!(pipe_counts.len(), 1, "{text}");
    }
    for path in list_output_files(&workspace, ".tex") {
        assert!(!read(&path).contains("\\input"), "{}", path.display());
    }
    for path in list_output_files(&workspace, ".csv") {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .from_path(&path)
            .unwrap();
        for row in reader.records().map(Result::unwrap) {
            assert!(
                !row.iter().any(|field| field.starts_with(['=', '@'])),
                "{row:?}"
            );
        }
    }

    let directory = list_output_files(&workspace, "claims.csv")[0]
        .parent()
        .unwrap()
        .to_owned();
    let claims = claims::read(&directory).unwrap();
    assert_eq!(
        claims.iter().map(|claim| &*claim.claim).collect::<Vec<_>>(),
        NAMES
    );
    let mut data = csv::Reader::from_path(directory.join("tables/data.csv")).unwrap();
    let titles = data
        .records()
        .map(|row| unescape_formula(&row.unwrap()[0]).to_owned());
    assert_eq!(titles.collect::<Vec<_>>(), NAMES);
    assert_contains(&read(&directory.join("report.html")), "Ирис 数据 αβ é");
}

#[test]
#[ignore = "needs pdflatex"]
fn wide_long_and_special_character_tables_compile() {
    let workspace = run_spec();
    let format_line = |cell: usize| {
        let (dataset, dc) = (cell % 12, cell / 12);
        format!("set {dataset} | R | dc={dc} | k | ari | 0.1 -0.{cell}\n")
    };
    let large_results = ResultFixture::new(&(0..12 * 700).map(format_line).collect::<String>());
    large_results.render_table("mean = true");
    let tables = list_output_files(&workspace, ".tex")
        .into_iter()
        .map(|path| std::fs::read_to_string(path).unwrap());
    let body: String = tables
        .chain([large_results.read("tables/t.tex")])
        .map(|table| table + "\\clearpage\n")
        .collect();
    let preamble = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}";
    workspace.write(
        "paper.tex",
        &format!("{preamble}\n{body}\\end{{document}}\n"),
    );
    let mut latex = Command::new("pdflatex");
    latex.args([
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "paper.tex",
    ]);
    let output = latex.current_dir(workspace.path("")).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{log}");
    assert!(!log.contains("Float too large"), "{log}");
}
