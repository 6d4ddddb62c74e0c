//! The page of `reprise serve` in headless Chromium and Firefox.

use serde_json::json;

use crate::gallery::{Gallery, build_striped_image};
use crate::server::TestServer;
use crate::shared::webdriver::{ARROW_DOWN, ARROW_RIGHT, Browser, ENTER, ESCAPE, wait_until};

const SCENARIOS: [fn(&Browser); 7] = [
    check_search_refine_and_export,
    check_error_is_in_viewport,
    check_marks_survive_a_changed_directory,
    check_marks_survive_a_refused_method,
    check_clear_can_be_undone,
    check_double_click_marks_nothing,
    check_keyboard_actions_and_filter_reload,
];

#[test]
#[ignore = "needs Chromium and chromedriver on PATH"]
fn the_page_works_in_chromium() {
    Browser::start_chromium().run_scenarios(&SCENARIOS);
}

#[test]
#[ignore = "needs Firefox and geckodriver on PATH"]
fn the_page_works_in_firefox() {
    Browser::start_firefox().run_scenarios(&SCENARIOS);
}

/// Starts a server on `gallery`, and opens its page.
fn open_page(browser: &Browser, gallery: &Gallery) -> TestServer {
    let server = TestServer::start(gallery, "");
    browser.open_url(&server.url);
    wait_for_results(browser);
    server
}

/// Waits until no request is pending, and returns the names of the images on the page.
#[track_caller]
fn wait_for_results(browser: &Browser) -> Vec<String> {
    browser.wait_for_value("$('#grid').ariaBusy", "false");
    serde_json::from_value(browser.evaluate_script("$$('#grid img').map((image) => image.alt)"))
        .unwrap()
}

/// Searches for `blue/5.png`, then marks `blue/6.png` relevant and `blue/4.png` not relevant.
fn search_and_mark(browser: &Browser) {
    browser.click_element("img[alt='blue/5.png']");
    browser.wait_for_text("#heading", "Best matches");
    browser.click_element("li:has(img[alt='blue/6.png']) .yes");
    browser.click_element("li:has(img[alt='blue/4.png']) .no");
    browser.wait_for_text("#tally", "1 relevant, 1 not relevant.");
}

fn upload_file(browser: &Browser, gallery: &Gallery, name: &str) {
    browser.type_text("#file", gallery.path(name).to_str().unwrap());
}

/// Waits for the export of `image_count` images, and removes and returns it.
fn take_export(browser: &Browser, image_count: usize) -> String {
    let path = browser.get_download_path("ranking.csv");
    let read_export = || std::fs::read_to_string(&path).unwrap_or_default();
    assert!(wait_until(
        || read_export().lines().count() == 1 + image_count
    ));
    let export = read_export();
    std::fs::remove_file(&path).unwrap();
    export
}

fn check_search_refine_and_export(browser: &Browser) {
    const MARKUP_NAME: &str = "<b id=bold>&amp;.png";
    let gallery = Gallery::with_three_colours();
    gallery.add_image(
        format!("photos/{MARKUP_NAME}"),
        &build_striped_image([250, 250, 0], 0),
    );
    gallery.add_image("query.png", &build_striped_image([30, 180, 40], 0));
    let _server = open_page(browser, &gallery);
    assert_eq!(wait_for_results(browser)[..2], [MARKUP_NAME, "blue/1.png"]);
    browser.wait_for_text(".name", MARKUP_NAME);

    browser.click_element("img[alt='blue/5.png']");
    browser.wait_for_text("#heading", "Best matches");
    let initial = wait_for_results(browser);
    assert_eq!((initial.len(), initial[0].as_str()), (36, "blue/5.png"));
    browser.wait_for_value(
        "$$('#grid img').every((image) => image.naturalWidth == 24)",
        true,
    );

    // One mark by mouse, then two by keyboard: Y and N mark a tile and focus the next.
    browser.click_element("#grid li:nth-child(2) .no");
    browser.type_text("#grid li:nth-child(30)", "yn");
    browser.wait_for_text("#tally", "1 relevant, 2 not relevant.");
    browser.press_keys("r");
    browser.wait_for_text("#heading", "Best matches, after 3 marks");
    let refined = wait_for_results(browser);
    assert_eq!(refined[..2], [initial[0].clone(), initial[29].clone()]);
    assert!(!refined.contains(&initial[1]) && !refined.contains(&initial[30]));

    browser.click_element("#export");
    assert!(take_export(browser, 43).contains(&format!("\n2,{},", refined[1])));

    browser.click_element("option[value='nearest']");
    browser.wait_for_value(
        "$('#tally').textContent.includes('nearest does not learn')",
        true,
    );
    assert!(wait_for_results(browser).contains(&initial[1]));

    upload_file(browser, &gallery, "query.png");
    browser.wait_for_text("#query-name", "query.png");
    assert_eq!(wait_for_results(browser)[0], "green/1.png");

    // Back and Reload preserve the marks.
    browser.send_command("back", &json!({}));
    browser.wait_for_text("#query-name", "blue/5.png");
    browser.click_element("option[value='graph']");
    browser.wait_for_text("#heading", "Best matches, after 3 marks");
    browser.click_element("#rest");
    browser.reload_page();
    browser.wait_for_text("#tally", "1 relevant, 36 not relevant.");
    assert_eq!(wait_for_results(browser), refined);

    browser.evaluate_script(
        "fetch('images/29/large').then((response) => response.blob()).then((blob) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([blob], 'dropped.png'));
            document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
        })",
    );
    browser.wait_for_text("#query-name", "dropped.png");
    assert!(wait_for_results(browser)[0].starts_with("red/"));
}

fn check_error_is_in_viewport(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    std::fs::write(gallery.path("notes.txt"), "not an image").unwrap();
    let _server = open_page(browser, &gallery);
    for width in [1280, 390] {
        browser.resize_window(width, 500);
        browser.wait_for_value("scrollTo(0, 1e6), scrollY > 200", true);
        upload_file(browser, &gallery, "notes.txt");
        browser.wait_for_value("$('#error').textContent.includes('is not a JPEG')", true);
        assert!(browser.is_in_viewport("#error"), "width {width}");
        browser.press_keys(ESCAPE);
        browser.wait_for_value("$('#error').hidden", true);
    }
}

fn check_marks_survive_a_changed_directory(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    let server = open_page(browser, &gallery);
    search_and_mark(browser);
    // The page saves marks in order, and loads them after the pending saves.
    browser.click_element("#browse");
    browser.wait_for_text("#heading", "Pick an image to search for");
    browser.click_element("img[alt='blue/5.png']");
    browser.wait_for_text("#heading", "Best matches, after 2 marks");
    drop(server);

    gallery.add_image("photos/added.png", &build_striped_image([250, 250, 0], 0));
    std::fs::rename(
        gallery.path("photos/blue/6.png"),
        gallery.path("photos/renamed.png"),
    )
    .unwrap();
    let _server = open_page(browser, &gallery);
    browser.wait_for_text("#query-name", "blue/5.png");
    browser.wait_for_text("#tally", "1 relevant, 1 not relevant.");
    browser.wait_for_value("$('li[data-relevant=true] img').alt", "renamed.png");
}

fn check_marks_survive_a_refused_method(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    let _server = open_page(browser, &gallery);
    search_and_mark(browser);
    let graph_summary = browser.evaluate_script("$('#summary').textContent");
    // The mock delays the switch until the test calls `rejectSwitch`.
    browser.evaluate_script(
        "void (window.fetch = ((realFetch) => (url, options) =>
            String(options?.body).includes('nearest')
              ? new Promise((resolve) => (window.rejectSwitch = () => resolve(new Response('refused', { status: 422 }))))
              : realFetch(url, options))(window.fetch.bind(window)))",
    );
    browser.click_element("option[value='nearest']");
    browser.click_element("li:has(img[alt='blue/7.png']) .yes");
    browser.wait_for_text("#tally", "2 relevant, 1 not relevant.");
    assert_eq!(
        browser.evaluate_script("$('#summary').textContent"),
        graph_summary
    );

    browser.evaluate_script("window.rejectSwitch()");
    browser.wait_for_value("$('#error').textContent.includes('refused')", true);
    browser.wait_for_value("$('#method').value", "graph");
    browser.reload_page();
    browser.wait_for_text("#tally", "2 relevant, 1 not relevant.");
    browser.wait_for_value("$('#method').value", "graph");
}

fn check_clear_can_be_undone(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    let _server = open_page(browser, &gallery);
    search_and_mark(browser);
    browser.click_element("#clear");
    browser.wait_for_text("#tally", "Mark some results, then refine.");
    wait_for_results(browser);
    browser.reload_page();
    wait_for_results(browser);
    browser.click_element("li:has(img[alt='blue/7.png']) .yes");
    browser.click_element("#undo");
    browser.wait_for_text("#tally", "2 relevant, 1 not relevant.");
    browser.wait_for_text("#heading", "Best matches, after 3 marks");
}

fn check_double_click_marks_nothing(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    let _server = open_page(browser, &gallery);
    browser.double_click_element("img[alt='blue/5.png']");
    browser.wait_for_text("#query-name", "blue/5.png");
    wait_for_results(browser);
    // Under load the second click can precede the results, so one is also sent after them.
    browser.evaluate_script(
        "$$('#grid img')[3].dispatchEvent(new MouseEvent('click', { bubbles: true, detail: 2 }))",
    );
    assert_eq!(browser.evaluate_script("$$('li[data-relevant]').length"), 0);
}

fn check_keyboard_actions_and_filter_reload(browser: &Browser) {
    let gallery = Gallery::with_three_colours();
    let _server = open_page(browser, &gallery);
    browser.press_keys("]");
    browser.wait_for_text("nav span", "2 of 2");
    browser.press_keys("[");
    browser.wait_for_text("nav span", "1 of 2");

    browser.press_keys("/red/1");
    browser.wait_for_value("$$('#grid li').length", 6);
    wait_for_results(browser);
    browser.reload_page();
    assert_eq!(wait_for_results(browser).len(), 6);
    browser.wait_for_value("$('#filter').value", "red/1");

    browser.press_keys(&format!("/{ARROW_DOWN}{ARROW_RIGHT}v"));
    browser.wait_for_text("#viewer[open] p", "red/10.png");
    browser.press_keys(&format!("v{ENTER}"));
    browser.wait_for_text("#query-name", "red/10.png");
    browser.press_keys(&format!("{ARROW_RIGHT}ynx"));
    browser.wait_for_text("#tally", "1 relevant, 34 not relevant.");
    browser.press_keys("h");
    browser.wait_for_value("$$('#grid li').length", 42 - 35);
    browser.press_keys("c");
    browser.wait_for_text("#heading", "Best matches");
    browser.press_keys("u");
    browser.wait_for_text("#heading", "Best matches, after 35 marks");
    browser.press_keys("e");
    assert_eq!(
        take_export(browser, 42).matches(",not relevant\n").count(),
        34
    );

    browser.press_keys("m");
    browser.wait_for_value("document.activeElement.id", "method");
    // The listener replaces the native file dialog, which WebDriver cannot close.
    browser.evaluate_script("void ($('#file').onclick = () => !(document.title = 'file dialog'))");
    browser.press_keys(&format!("{ESCAPE}o"));
    browser.wait_for_value("document.title", "file dialog");

    browser.press_keys(&format!("{ARROW_RIGHT}s"));
    browser.wait_for_text("#tally", "Mark some results, then refine.");
    browser.press_keys("b");
    browser.wait_for_text("#heading", "Pick an image to search for");
}
