//! The HTTP interface of `reprise serve`: endpoints, stored marks and rejected requests.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::gallery::{Gallery, build_striped_image};
use crate::shared::process::{BackgroundProcess, build_http_client};

/// A running `reprise serve photos`.
pub struct TestServer {
    /// The printed URL, which ends in a slash.
    pub url: String,
    _process: BackgroundProcess,
}

impl TestServer {
    pub fn start(gallery: &Gallery, options: &str) -> Self {
        let mut command = gallery.build_command(format!("serve photos {options}").trim_end());
        let (process, url) = BackgroundProcess::spawn(&mut command, "http://");
        Self {
            url,
            _process: process,
        }
    }

    /// Splits the URL into `host:port` and the token.
    fn split_url(&self) -> (&str, &str) {
        let (authority, path) = self.url["http://".len()..].split_once('/').unwrap();
        (authority, path.trim_end_matches('/'))
    }

    pub fn post_bytes(&self, endpoint: &str, body: impl AsRef<[u8]>) -> (u16, String) {
        let request = build_http_client().post(format!("{}api/{endpoint}", self.url));
        let mut response = request.send(body.as_ref()).unwrap();
        (
            response.status().as_u16(),
            response.body_mut().read_to_string().unwrap(),
        )
    }

    #[track_caller]
    pub fn post_json(&self, endpoint: &str, body: &Value) -> Value {
        let (status, text) = self.post_bytes(endpoint, body.to_string());
        assert_eq!(status, 200, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    fn get_resumable_query(&self) -> Value {
        let mut response = build_http_client()
            .get(format!("{}api/collection", self.url))
            .call()
            .unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        serde_json::from_str::<Value>(&text).unwrap()["resumable_query"].take()
    }

    /// Returns the query object of the image called `name`, as the page builds it.
    fn find_query(&self, name: &str) -> Value {
        let result = &self.post_json("browse", &json!({ "filter": name }))["results"][0];
        json!({ "example": { "member": result["image"] }, "name": name, "checksum": result["checksum"] })
    }

    /// Builds the mark of the image called `name`.
    fn build_mark(&self, name: &str, relevant: impl Into<Value>) -> Value {
        json!({ "image": self.find_query(name)["example"]["member"], "relevant": relevant.into() })
    }

    /// Sends a raw request after substituting `AUTHORITY` and `TOKEN`, and returns its status.
    fn get_status(&self, request_line: &str, headers: &str) -> u16 {
        let (authority, token) = self.split_url();
        let request = format!("{request_line} HTTP/1.1\r\n{headers}\r\n\r\n");
        let request = request
            .replace("AUTHORITY", authority)
            .replace("TOKEN", token);
        let mut stream = TcpStream::connect(authority).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let status_line = BufReader::new(stream).lines().next().unwrap().unwrap();
        status_line.split(' ').nth(1).unwrap().parse().unwrap()
    }
}

#[test]
fn the_server_ranks_as_search_does_and_exports_marks() {
    let gallery = Gallery::with_three_colours();
    gallery.add_image("query.png", &build_striped_image([210, 30, 20], 0));
    let server = TestServer::start(&gallery, "");
    let (_, upload) =
        server.post_bytes("example", std::fs::read(gallery.path("query.png")).unwrap());
    let example = &serde_json::from_str::<Value>(&upload).unwrap()["example"];
    for method in ["graph", "nearest", "kpca-ocsvm"] {
        let request = json!({ "example": example, "method": method }).to_string();
        let expected = gallery.run(&format!(
            "search photos query.png --top 99 --method {method}"
        ));
        assert_eq!(server.post_bytes("export", request), (200, expected.stdout));
    }

    let marks = json!([{ "image": 28, "relevant": false }]);
    let mut request = json!({ "example": example, "method": "graph", "marks": marks, "page": 1 });
    assert_eq!(
        server.post_json("rank", &request)["results"][5]["name"],
        "red/1.png"
    );
    let (_, export) = server.post_bytes("export", request.to_string());
    assert!(export.starts_with("rank,file,score,mark\n") && export.ends_with(",not relevant\n"));
    request["hide_marked"] = true.into();
    let last_page = server.post_json("rank", &request);
    assert_eq!(last_page["results"].as_array().unwrap().len(), 5);
}

#[test]
fn every_request_needs_the_token_of_this_run() {
    let gallery = Gallery::with_three_colours();
    let (earlier_server, server) = (
        TestServer::start(&gallery, ""),
        TestServer::start(&gallery, ""),
    );
    let (token, earlier_token) = (server.split_url().1, earlier_server.split_url().1);
    assert_eq!(token.len(), 32);
    let invalid_prefixes = [
        "",
        "/",
        &format!("/{earlier_token}"),
        &format!("/{}", &token[..31]),
        "/TOKEN0",
    ];
    for (method, paths) in [
        (
            "GET",
            &[
                "",
                "page.js",
                "page.css",
                "api/collection",
                "images/0/small",
                "images/0/large",
            ][..],
        ),
        (
            "POST",
            &[
                "api/browse",
                "api/example",
                "api/marks",
                "api/rank",
                "api/export",
            ],
        ),
    ] {
        for path in paths {
            let get_status =
                |prefix| server.get_status(&format!("{method} {prefix}/{path}"), "Host: AUTHORITY");
            assert_eq!(invalid_prefixes.map(get_status), [403; 5], "{path}");
            assert!(![403, 404].contains(&get_status("/TOKEN")), "{path}");
        }
    }
    let response = build_http_client().get(&server.url).call().unwrap();
    assert_eq!(response.headers()["referrer-policy"], "no-referrer");
    assert!(!response.headers().contains_key("set-cookie"));
}

#[test]
fn other_hosts_and_origins_are_rejected() {
    let gallery = Gallery::with_three_colours();
    let server = TestServer::start(&gallery, "");
    let port = server.split_url().0.strip_prefix("127.0.0.1:").unwrap();
    for (headers, expected) in [
        ("Host: AUTHORITY", 200),
        (&format!("Host: localhost:{port}"), 200),
        (
            "Host: AUTHORITY\r\nOrigin: http://AUTHORITY\r\nSec-Fetch-Site: same-origin",
            200,
        ),
        (&format!("Host: example.test:{port}"), 403),
        ("Host: AUTHORITY.example.test", 403),
        ("Host: AUTHORITY\r\nOrigin: http://example.test", 403),
        ("Host: AUTHORITY\r\nOrigin: http://127.0.0.1:1", 403),
        ("Host: AUTHORITY\r\nOrigin: null", 403),
        ("Host: AUTHORITY\r\nSec-Fetch-Site: cross-site", 403),
        ("Accept: */*", 403),
    ] {
        assert_eq!(
            server.get_status("GET /TOKEN/images/0/small", headers),
            expected,
            "{headers}"
        );
    }
}

#[test]
fn only_the_indexed_images_are_served() {
    let gallery = Gallery::with_three_colours();
    std::fs::write(gallery.path("photos/notes.txt"), "private").unwrap();
    let server = TestServer::start(&gallery, "");
    gallery.add_image("photos/blue/1.png", &build_striped_image([1, 2, 3], 0));
    for (path, expected) in [
        ("notes.txt", 404),
        ("red/1.png", 404),
        ("images/42/small", 404),
        ("images/-1/large", 404),
        ("images/../notes.txt", 404),
        ("images/0/large", 410),
        ("images/1/large", 200),
    ] {
        assert_eq!(
            server.get_status(&format!("GET /TOKEN/{path}"), "Host: AUTHORITY"),
            expected,
            "{path}"
        );
    }
}

#[test]
fn marks_follow_their_images_across_runs() {
    let gallery = Gallery::with_three_colours();
    let rename_file = |from, to| std::fs::rename(gallery.path(from), gallery.path(to)).unwrap();
    std::fs::copy(
        gallery.path("photos/red/2.png"),
        gallery.path("photos/copy.png"),
    )
    .unwrap();
    let server = TestServer::start(&gallery, "");
    assert_eq!(server.get_resumable_query(), Value::Null);
    let changes = [
        ("red/2.png", true),
        ("red/3.png", true),
        ("green/2.png", false),
        ("green/3.png", false),
    ];
    let changes = changes.map(|(name, relevant)| server.build_mark(name, relevant));
    server.post_json(
        "marks",
        &json!({ "query": server.find_query("red/5.png"), "changes": changes }),
    );
    drop(server);

    // The query and one marked image are removed, one is renamed, and the indices shift.
    gallery.add_image("photos/added.png", &build_striped_image([250, 250, 0], 0));
    rename_file("photos/red/5.png", "query.png");
    rename_file("photos/green/2.png", "absent.png");
    rename_file("photos/red/3.png", "photos/renamed.png");
    let server = TestServer::start(&gallery, "");
    let query = server.get_resumable_query();
    server.post_json(
        "rank",
        &json!({ "example": query["example"], "method": "graph" }),
    );
    let changes = [server.build_mark("green/3.png", Value::Null)];
    assert_eq!(
        server.post_json("marks", &json!({ "query": query, "changes": changes })),
        json!([
            server.build_mark("red/2.png", true),
            server.build_mark("renamed.png", true)
        ])
    );
    drop(server);

    rename_file("absent.png", "photos/green/2.png");
    let server = TestServer::start(&gallery, "");
    let marks = server.post_json("marks", &json!({ "query": server.get_resumable_query() }));
    assert_eq!(marks[0], server.build_mark("green/2.png", false));
    let other_marks =
        server.post_json("marks", &json!({ "query": server.find_query("red/6.png") }));
    assert_eq!(other_marks, json!([]));
}

#[test]
fn stored_marks_are_private_and_no_cache_stores_none() {
    let gallery = Gallery::with_three_colours();
    for (options, is_stored) in [("--no-cache", false), ("", true)] {
        let server = TestServer::start(&gallery, options);
        let (query, changes) = (
            server.find_query("red/5.png"),
            [server.build_mark("red/2.png", true)],
        );
        server.post_json("marks", &json!({ "query": query, "changes": changes }));
        assert_eq!(
            server.post_json("marks", &json!({ "query": query })),
            json!(changes)
        );
        assert_eq!(gallery.path("cache/marks").exists(), is_stored);
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let entry = gallery
            .path("cache/marks")
            .read_dir()
            .unwrap()
            .next()
            .unwrap();
        assert_eq!(
            entry.unwrap().metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
}

#[test]
fn invalid_requests_get_an_error_and_the_server_continues() {
    let gallery = Gallery::with_three_colours();
    let server = TestServer::start(&gallery, "");
    let oversized = "Host: AUTHORITY\r\nContent-Length: 64000001";
    assert_eq!(server.get_status("POST /TOKEN/api/example", oversized), 413);
    assert!(
        server
            .post_bytes("example", "no image")
            .1
            .starts_with("the file is not a JPEG")
    );
    assert_eq!(server.post_bytes("rank", "{").0, 400);
    let invalid_marks = json!([{ "image": 42, "relevant": true }]);
    for (endpoint, request) in [
        (
            "rank",
            json!({ "example": { "member": 42 }, "method": "graph" }),
        ),
        (
            "rank",
            json!({ "example": { "codes": [1, 2] }, "method": "graph" }),
        ),
        (
            "rank",
            json!({ "example": { "member": 0 }, "method": "command" }),
        ),
        (
            "rank",
            json!({ "example": { "member": 0 }, "method": "graph", "marks": invalid_marks }),
        ),
        (
            "marks",
            json!({ "query": server.find_query("red/5.png"), "changes": invalid_marks }),
        ),
    ] {
        assert_eq!(
            server.post_bytes(endpoint, request.to_string()).0,
            422,
            "{request}"
        );
    }
    let page = server.post_json("browse", &json!({ "filter": "RED/14", "page": usize::MAX }));
    assert_eq!(page["results"].as_array().unwrap().len(), 1);
    assert_eq!(page["results"][0]["name"], "red/14.png");
}

#[test]
fn the_page_cannot_start_an_all_pairs_method_on_a_large_directory() {
    let gallery = Gallery::empty();
    gallery.add_image("photos/0.png", &build_striped_image([255, 0, 0], 3));
    // Once the index has their checksum, the copies need no decoding.
    gallery.run("describe photos");
    for index in 1..=5000 {
        std::fs::copy(
            gallery.path("photos/0.png"),
            gallery.path(format!("photos/{index}.png")),
        )
        .unwrap();
    }
    let server = TestServer::start(&gallery, "--method nearest --descriptor colour-structure");
    let request = json!({ "example": { "member": 0 }, "method": "kpca-ocsvm" });
    let (status, message) = server.post_bytes("rank", request.to_string());
    assert_eq!(status, 422);
    assert!(message.ends_with("--method kpca-ocsvm"), "{message}");
}
