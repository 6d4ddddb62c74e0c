//! `list`, `schema` and `completions`, and the reference that is made from them.

use reprise::metrics::Task;
use reprise::registry::Registry;

use crate::project::Project;

#[test]
fn the_reference_is_what_list_prints() {
    let project = Project::new("");
    let list = |what| project.expect_exit(0, &["list", what, "--markdown"]).stdout;
    let expected = format!(
        "# Reference\n\nWhat `reprise list metrics`, `datasets` and `methods` print.\n\n\
         ## Metrics\n\n{}\n## Data sets\n\n{}\n## Methods\n\n{}\n",
        list("metrics"),
        list("datasets"),
        list("methods").trim_end()
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|stored| stored == expected);
    assert!(
        is_current,
        "docs/reference.md is out of date; run this test with UPDATE_REFERENCE=1"
    );
}

#[test]
fn the_schema_and_the_completions_include_the_methods_and_commands() {
    let project = Project::new("");
    let schema: serde_json::Value =
        serde_json::from_str(&project.expect_exit(0, &["schema"]).stdout).unwrap();
    let names = schema["properties"]["method"]["items"]["properties"]["name"]["enum"]
        .as_array()
        .unwrap();
    assert!(names.contains(&"fdca".into()) && names.contains(&"kpca-ocsvm".into()));
    assert!(
        project
            .expect_exit(0, &["completions", "bash"])
            .stdout
            .contains("--skip-unavailable")
    );
}

#[test]
fn every_parameter_that_has_a_default_shows_it() {
    let registry = Registry::default();
    for entry in Task::ALL
        .into_iter()
        .flat_map(|task| registry.methods(task))
    {
        for field in entry.signature().parameters().fields {
            let may_be_unset = field.schema.to_string().contains("null");
            let is_documented = field.required || may_be_unset || field.default().is_some();
            assert!(
                is_documented,
                "derive Serialize for the type of {}.{}",
                entry.name(),
                field.name
            );
        }
    }
}
