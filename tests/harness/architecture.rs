//! Checks that imports between top-level modules point one way.

use std::path::Path;

/// The modules of each crate from the lowest layer up. A module may import earlier ones only.
const HARNESS_LAYERS: &str = "files text terminal machine program data results command registry model spec search serve run report cli";
const CORE_LAYERS: &str = "text simd progress matrix images table method partition linalg distance descriptor \
    reduce cluster retrieval classify metrics";

/// Returns the first segment of each path in `source` that starts with `prefix`, including those of
/// a `prefix{a, b::c}` group. Comments are ignored.
fn find_path_roots(source: &str, prefix: &str) -> Vec<String> {
    let lines = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let code: String = lines.collect::<Vec<_>>().join(" ");
    let take_identifier = |text: &str| -> String {
        let characters = text.trim_start().chars();
        characters
            .take_while(|&c| c.is_alphanumeric() || c == '_')
            .collect()
    };
    let mut roots = Vec::new();
    for path in code.split(prefix).skip(1) {
        roots.push(take_identifier(path));
        let mut depth = 0;
        for (index, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(character, '{' | ',') {
                roots.push(take_identifier(&path[index + 1..]));
            }
        }
    }
    roots.retain(|root| !root.is_empty());
    roots
}

/// Returns a message for each import under `source_directory` that points to a later layer.
fn find_violations(source_directory: &Path, layers: &str) -> Vec<String> {
    let find_layer = |module: &str| layers.split_whitespace().position(|name| name == module);
    let mut violations = Vec::new();
    for entry in walkdir::WalkDir::new(source_directory).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let module_path = path
            .strip_prefix(source_directory)
            .unwrap()
            .with_extension("");
        let segments = module_path.iter().map(|segment| segment.to_str().unwrap());
        let segments: Vec<&str> = segments.filter(|&segment| segment != "mod").collect();
        if path.extension() != Some("rs".as_ref()) || matches!(segments[..], ["lib" | "main"]) {
            continue;
        }
        let Some(layer) = find_layer(segments[0]) else {
            violations.push(format!("`{}` is not in the list of layers", segments[0]));
            continue;
        };
        let source = std::fs::read_to_string(&path).unwrap();
        let mut imports = find_path_roots(&source, "crate::");
        imports.extend(find_path_roots(&source, &"super::".repeat(segments.len())));
        imports.retain(|import| find_layer(import).is_some_and(|imported| imported > layer));
        let describe = |import| format!("{} imports `{import}`", module_path.display());
        violations.extend(imports.iter().map(describe));
    }
    violations
}

#[test]
fn modules_import_only_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut violations = find_violations(&root.join("src"), HARNESS_LAYERS);
    violations.extend(find_violations(
        &root.join("crates/reprise-core/src"),
        CORE_LAYERS,
    ));
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn an_upward_import_is_reported() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name, source| std::fs::write(directory.path().join(name), source).unwrap();
    write(
        "data.rs",
        "use crate::{data::Table, report::{a, b}};\n// crate::cli",
    );
    write(
        "report.rs",
        "use crate::data::Table;\nfn render() { super::cli::main() }",
    );
    let expected = ["data imports `report`", "report imports `cli`"];
    assert_eq!(
        find_violations(directory.path(), "data report cli"),
        expected
    );
}
