//! `report.html` and `index.html`, as text and in headless Chromium and Firefox.

use std::path::Path;

use serde_json::json;

use crate::names::{self, NAMES};
use crate::shared::webdriver::Browser;
use crate::support::{ResultFixture, TestDirectory, assert_contains, create_comparison_fixture};

const VIEWS: &str = "
table = [{ name = 'scores' }]
figure = [{ name = 'bars', kind = 'bars' }]
claim = [{ text = 'A is good', metric = 'ari', where.method = 'A', published = 1 }]";

const SPEC_WITH_CLAIMS: &str = "
dataset = [{ name = 'iris' }]
method = [{ name = 'pam', title = 'Two', k = 2 }, { name = 'pam', title = 'Three', k = 3 }]
claim = [
  { text = 'Printed', fact = 'rows', published = 150 },
  { text = 'Cited', source = 'Table 1', kind = 'higher', metric = 'ari', where.method = 'Three' },
  { text = 'Threshold', source = 'Fig. 2', fact = 'classes', target = 4 },
  { text = 'Uncited', kind = 'higher', metric = 'ari', where.method = 'Two' },
]";

#[test]
fn the_report_starts_with_claims_and_has_no_external_resources() {
    let results = create_comparison_fixture();
    results.render(VIEWS);
    let page = results.read("report.html");
    let find_section = |id| page.find(&format!("<section id=\"{id}\">")).unwrap();
    assert!(
        ["claims", "tables", "figures", "failed", "provenance"]
            .map(find_section)
            .is_sorted()
    );
    assert_eq!(
        page.matches(" src=").count(),
        page.matches(" src=\"data:").count()
    );
    assert_contains(&page, "<dt>Published</dt><dd>1</dd>");
}

#[test]
fn a_long_table_is_truncated_in_the_report_and_complete_in_its_file() {
    let format_line = |dc| format!("iris | A | dc={dc} | none | ari | 0.{dc:04}\n");
    let results = ResultFixture::new(&(0..1200).map(format_line).collect::<String>());
    let summary = results.render("table = [{ name = 't' }]").summary;
    assert_contains(&summary, "A, dc=1199");
    assert_contains(&summary, "60 of 1200 rows; all are in tables/t.csv.");
    assert_contains(&results.read("report.html"), "1000 of 1200 rows");
    assert_eq!(results.read("tables/t.csv").lines().count(), 1201);
}

#[test]
fn the_report_links_to_the_index_only_if_there_is_one() {
    let workspace = TestDirectory::new();
    workspace.write("study.toml", SPEC_WITH_CLAIMS);
    workspace.run("run study.toml");
    std::fs::remove_file(workspace.path("results/index.html")).unwrap();
    for (command, has_link) in [("report results/study", false), ("report results", true)] {
        workspace.run(command);
        let page = workspace.read("results/study/report.html");
        assert_eq!(page.contains("../index.html"), has_link, "{command}");
    }
}

const SCENARIOS: [fn(&Browser); 5] = [
    check_sorting_and_figure_loading,
    check_mean_column_is_visible,
    check_phone_layout,
    check_index_counts_values_and_links,
    check_special_characters_stay_text,
];

#[test]
#[ignore = "needs Chromium and chromedriver on PATH"]
fn the_pages_work_in_chromium() {
    Browser::start_chromium().run_scenarios(&SCENARIOS);
}

#[test]
#[ignore = "needs Firefox and geckodriver on PATH"]
fn the_pages_work_in_firefox() {
    Browser::start_firefox().run_scenarios(&SCENARIOS);
}

/// Opens `page` in a frame of `width` pixels, because Firefox's window is at least 500 wide.
fn open_in_frame(browser: &Browser, page: &Path, width: u32) {
    let host_page = page.with_file_name(format!("frame-{width}.html"));
    let file_name = page.file_name().unwrap().display();
    let html = format!(
        "<body style='margin:0'><iframe src='{file_name}' width={width} height=380 style='border:0'></iframe>"
    );
    std::fs::write(&host_page, html).unwrap();
    browser.open_url(&format!("file://{}", host_page.display()));
    browser.send_command("frame", &json!({ "id": 0 }));
}

/// Renders scores with deviations on `dataset_count` data sets, a Mean column and long row labels.
fn render_wide_table(dataset_count: usize) -> ResultFixture {
    let format_lines = |index| {
        let method = "A method with a long title and its parameters chosen by a sweep";
        format!(
            "set{index} | {method} | | none | ari | 0.1 0.2\nset{index} | B | | none | ari | 0.5 0.7\n"
        )
    };
    let results = ResultFixture::new(&(0..dataset_count).map(format_lines).collect::<String>());
    results.render(
        "table = [{ name = 't', mean = true }]\nfigure = [{ name = 'bars', kind = 'bars' }]",
    );
    results
}

fn check_sorting_and_figure_loading(browser: &Browser) {
    let results = create_comparison_fixture();
    results.render(VIEWS);
    open_in_frame(browser, &results.path().join("report.html"), 1200);
    // Missing scores sort last in both orders.
    for expected in ["B A R†", "A B R†"] {
        browser.evaluate_script("$$('#tables th button')[3].click()");
        browser.wait_for_value(
            "$$('#tables tbody td:first-child').map((cell) => cell.textContent).join(' ')",
            expected,
        );
    }
    browser.wait_for_value("$('img').naturalWidth > 100", true);
}

fn check_mean_column_is_visible(browser: &Browser) {
    for (dataset_count, fits_without_scrolling) in [(12, true), (40, false)] {
        let results = render_wide_table(dataset_count);
        open_in_frame(browser, &results.path().join("report.html"), 1280);
        browser.evaluate_script("$('#tables').scrollIntoView()");
        browser.wait_for_text("#tables th:last-child", "Mean");
        assert!(
            browser.is_in_viewport("#tables tbody td:last-child"),
            "{dataset_count} data sets"
        );
        let fits = "$('#tables table').offsetWidth <= $('#tables table').parentNode.clientWidth";
        assert_eq!(browser.evaluate_script(fits), fits_without_scrolling);
    }
}

fn check_phone_layout(browser: &Browser) {
    let results = render_wide_table(12);
    for width in [390, 844] {
        open_in_frame(browser, &results.path().join("report.html"), width);
        browser.wait_for_value(
            "$('img').complete && $('img').getBoundingClientRect().right <= innerWidth",
            true,
        );
        browser.evaluate_script("$('#tables tbody').scrollIntoView({ block: 'center' })");
        assert!(
            browser.is_in_viewport("#tables tbody td:nth-child(3)"),
            "width {width}"
        );
        browser.evaluate_script("$('#tables table').parentNode.scrollBy(1e6, 0)");
        assert!(
            browser.is_in_viewport("#tables tbody td:nth-last-child(4)"),
            "width {width}"
        );
    }
}

fn check_index_counts_values_and_links(browser: &Browser) {
    let workspace = TestDirectory::new();
    workspace.write("study.toml", SPEC_WITH_CLAIMS);
    workspace.run("run study.toml");
    browser.open_url(&format!(
        "file://{}",
        workspace.path("results/index.html").display()
    ));
    let get_texts = |selector| {
        browser.evaluate_script(&format!(
            "$$('{selector}').map((node) => node.textContent.trim())"
        ))
    };
    assert_eq!(
        get_texts("header .verdict-counts"),
        json!([
            "Published claims: 2 reproduced 1 not reproduced",
            "Own targets: 1 not reproduced"
        ])
    );
    assert_eq!(get_texts("li:nth-child(1) dd"), json!(["150", "150"]));
    assert_eq!(get_texts("li:nth-child(3) dd"), json!(["4", "3"]));
    let comparison = get_texts("li:nth-child(2) dd").to_string();
    assert!(
        comparison.contains("(Three) against") && comparison.contains("(Two)"),
        "{comparison}"
    );

    browser.click_element("summary");
    browser.click_element("li:nth-child(4) a");
    browser.wait_for_value("$(':target .text')?.textContent.trim()", "Uncited");
    browser.click_element("nav a");
    browser.wait_for_value("document.title", "Experiments");
}

fn check_special_characters_stay_text(browser: &Browser) {
    let workspace = names::run_spec();
    let script = "[document.documentElement.scrollWidth <= innerWidth, document.title, $$('cite').map((cite) => cite.textContent)]";
    for (file, title) in [("report.html", NAMES[0]), ("index.html", "Experiments")] {
        open_in_frame(browser, &names::list_output_files(&workspace, file)[0], 360);
        assert_eq!(browser.evaluate_script(script), json!([true, title, NAMES]));
    }
}
