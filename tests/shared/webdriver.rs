//! A minimal WebDriver client for headless Chromium and Firefox.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::{BackgroundProcess, build_http_client};

pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const ARROW_DOWN: &str = "\u{e015}";
pub const ARROW_RIGHT: &str = "\u{e014}";

const WAIT_TIMEOUT: Duration = Duration::from_secs(45);

/// One browser session and its driver process.
pub struct Browser {
    session_url: String,
    _driver: BackgroundProcess,
    download_directory: TempDir,
}

impl Browser {
    /// Starts Chromium through `chromedriver`, with background networking disabled.
    pub fn start_chromium() -> Self {
        let download_directory = TempDir::new().unwrap();
        let mut arguments = vec![
            "--headless",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--disable-gpu",
            "--disable-quic",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-first-run",
            "--no-proxy-server",
        ];
        // Chromium's sandbox does not start as root. A new directory has the effective user ID.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&download_directory.path().metadata().unwrap()) == 0
        {
            arguments.push("--no-sandbox");
        }
        let capabilities = json!({ "goog:chromeOptions": {
            "args": arguments,
            "prefs": { "download.default_directory": download_directory.path() },
        } });
        Self::start(
            "chromedriver",
            "successfully on port",
            &capabilities,
            download_directory,
        )
    }

    /// Starts Firefox through `geckodriver`, with proxies and DNS disabled.
    pub fn start_firefox() -> Self {
        let download_directory = TempDir::new().unwrap();
        let capabilities = json!({ "moz:firefoxOptions": {
            "args": ["-headless"],
            "prefs": {
                "browser.download.alwaysOpenPanel": false,
                "browser.download.dir": download_directory.path(),
                "browser.download.folderList": 2,
                "network.dns.disabled": true,
                "network.proxy.type": 0,
            },
        } });
        Self::start(
            "geckodriver",
            "Listening on",
            &capabilities,
            download_directory,
        )
    }

    /// Spawns `program`, whose line with `ready_marker` ends in its port, and opens a session.
    fn start(
        program: &str,
        ready_marker: &str,
        capabilities: &Value,
        download_directory: TempDir,
    ) -> Self {
        let (driver, line) =
            BackgroundProcess::spawn(Command::new(program).arg("--port=0"), ready_marker);
        let port = line
            .trim_end_matches('.')
            .rsplit([' ', ':'])
            .next()
            .unwrap();
        let url = format!("http://127.0.0.1:{port}/session");
        let session = post_json(
            &url,
            &json!({ "capabilities": { "alwaysMatch": capabilities } }),
        );
        Self {
            session_url: format!("{url}/{}", session["sessionId"].as_str().unwrap()),
            _driver: driver,
            download_directory,
        }
    }

    /// Runs every scenario in this one session, and panics afterwards if any of them failed.
    pub fn run_scenarios(&self, scenarios: &[fn(&Self)]) {
        let has_failed = |scenario: &&fn(&Self)| {
            self.open_url("about:blank");
            self.resize_window(1280, 800);
            catch_unwind(AssertUnwindSafe(|| scenario(self))).is_err()
        };
        assert_eq!(
            scenarios.iter().filter(has_failed).count(),
            0,
            "failed scenarios"
        );
    }

    #[track_caller]
    pub fn send_command(&self, command: &str, body: &Value) -> Value {
        post_json(&format!("{}/{command}", self.session_url), body)
    }

    pub fn open_url(&self, url: &str) {
        self.send_command("url", &json!({ "url": url }));
    }

    pub fn reload_page(&self) {
        self.send_command("refresh", &json!({}));
    }

    /// Firefox raises a `width` below 500 to 500.
    pub fn resize_window(&self, width: u32, height: u32) {
        self.send_command("window/rect", &json!({ "width": width, "height": height }));
    }

    pub fn get_download_path(&self, file_name: &str) -> PathBuf {
        self.download_directory.path().join(file_name)
    }

    /// Returns the WebDriver reference of the first element that matches `selector`.
    #[track_caller]
    fn find_element(&self, selector: &str) -> Value {
        self.send_command(
            "element",
            &json!({ "using": "css selector", "value": selector }),
        )
    }

    #[track_caller]
    fn send_element_command(&self, selector: &str, command: &str, body: &Value) {
        let element = self.find_element(selector);
        let id = element.as_object().unwrap().values().next().unwrap();
        self.send_command(&format!("element/{}/{command}", id.as_str().unwrap()), body);
    }

    #[track_caller]
    pub fn click_element(&self, selector: &str) {
        self.send_element_command(selector, "click", &json!({}));
    }

    /// Double-clicks with a pause that lets the page react to the first click.
    pub fn double_click_element(&self, selector: &str) {
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({ "type": kind, "button": 0 }));
        let target =
            json!({ "type": "pointerMove", "origin": self.find_element(selector), "x": 0, "y": 0 });
        let actions = json!([target, down, up, { "type": "pause", "duration": 150 }, down, up]);
        let source = json!({ "type": "pointer", "id": "mouse", "actions": actions });
        self.send_command("actions", &json!({ "actions": [source] }));
    }

    #[track_caller]
    pub fn type_text(&self, selector: &str, text: &str) {
        self.send_element_command(selector, "value", &json!({ "text": text }));
    }

    /// Presses each character of `keys` on whichever element has the focus.
    pub fn press_keys(&self, keys: &str) {
        let press_key =
            |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let actions: Vec<_> = keys.chars().flat_map(press_key).collect();
        let source = json!({ "type": "key", "id": "keyboard", "actions": actions });
        self.send_command("actions", &json!({ "actions": [source] }));
    }

    /// Evaluates the JavaScript `expression`, in which `$` and `$$` select one and all elements.
    #[track_caller]
    pub fn evaluate_script(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (selector) => document.querySelector(selector);
             const $$ = (selector) => [...document.querySelectorAll(selector)];
             return ({expression});"
        );
        self.send_command("execute/sync", &json!({ "script": script, "args": [] }))
    }

    /// Waits until the JavaScript `expression` equals `expected`.
    #[track_caller]
    pub fn wait_for_value(&self, expression: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        let is_met = wait_until(|| self.evaluate_script(expression) == expected);
        assert!(
            is_met,
            "{expression} is {}, expected {expected}",
            self.evaluate_script(expression)
        );
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, expected: &str) {
        self.wait_for_value(&format!("$({})?.textContent", json!(selector)), expected);
    }

    /// Whether the element at `selector` is visible, inside the viewport and not covered.
    pub fn is_in_viewport(&self, selector: &str) -> bool {
        let function = "(element) => {
            const { left, top, right, bottom } = element.getBoundingClientRect();
            const { clientWidth, clientHeight } = document.documentElement;
            return left >= 0 && top >= 0 && right <= clientWidth + 1 && bottom <= clientHeight + 1
              && [left + 3, right - 3].every((x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
        }";
        self.evaluate_script(&format!("({function})($({}))", json!(selector))) == true
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        build_http_client().delete(&self.session_url).call().ok();
    }
}

#[track_caller]
fn post_json(url: &str, body: &Value) -> Value {
    let request = build_http_client()
        .post(url)
        .content_type("application/json");
    let mut response = request.send(body.to_string()).unwrap();
    let text = response.body_mut().read_to_string().unwrap();
    assert_eq!(response.status(), 200, "{url} {body}: {text}");
    serde_json::from_str::<Value>(&text).unwrap()["value"].take()
}

/// Polls `condition`, and returns whether it became true within the timeout.
#[must_use]
pub fn wait_until(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    true
}
