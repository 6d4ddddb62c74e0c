//! Tests the downloader against mock servers on the loopback interface.

use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use reprise::data::catalog::Entry;
use reprise::data::{DataError, Dataset, Request, Store};
use reprise::files::compute_checksum;

use crate::support::{TestDirectory, assert_contains, compress_gzip};

const POINTS: &[u8] = b"1.5 2 1\n3.5 4 1\n5.5 7 2\n";

/// The server's response to one request.
#[derive(Clone)]
enum Response {
    Complete(Vec<u8>),
    /// Declares the full length, sends half and closes the connection.
    Truncated,
    /// Declares no length, sends two rows and closes the connection.
    TruncatedWithoutLength,
    /// Sends half and leaves the connection open.
    Stall,
    /// Sends nothing and leaves the connection open.
    Timeout,
    /// Closes the connection immediately.
    Disconnect,
    Status(u16),
}

struct MockServer {
    url: String,
    request_count: Arc<AtomicUsize>,
}

impl MockServer {
    /// Sends `responses` in order, and then repeats the last one.
    fn new(responses: &[Response]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let request_count = Arc::new(AtomicUsize::new(0));
        let (responses, count) = (responses.to_vec(), Arc::clone(&request_count));
        std::thread::spawn(move || {
            let mut open_streams = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.find(String::is_empty);
                let response = &responses[count.fetch_add(1, SeqCst).min(responses.len() - 1)];
                drop(stream.write_all(&response.to_bytes()));
                if matches!(response, Response::Stall | Response::Timeout) {
                    open_streams.push(stream);
                }
            }
        });
        Self { url, request_count }
    }

    fn get_request_count(&self) -> usize {
        self.request_count.load(SeqCst)
    }
}

impl Response {
    fn to_bytes(&self) -> Vec<u8> {
        let (status, length, body) = match self {
            Self::Complete(body) => (200, Some(body.len()), &body[..]),
            Self::Truncated | Self::Stall => (200, Some(POINTS.len()), &POINTS[..12]),
            Self::TruncatedWithoutLength => (200, None, &POINTS[..16]),
            Self::Disconnect | Self::Timeout => return Vec::new(),
            Self::Status(status) => (*status, Some(0), &[][..]),
        };
        let length = length.map_or(String::new(), |size| format!("Content-Length: {size}\r\n"));
        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{length}\r\n");
        [head.as_bytes(), body].concat()
    }
}

fn respond_with_points() -> Response {
    Response::Complete(POINTS.to_vec())
}

fn create_entry(keys: &str, path: &str, servers: &[&MockServer], file_keys: &str) -> Entry {
    let urls: Vec<&String> = servers.iter().map(|server| &server.url).collect();
    toml::from_str(&format!(
        "name = 'set'\nsummary = ''\ncredit = ''\nlicence = ''\n{keys}\n\
         [[files]]\npath = '{path}'\nurls = {urls:?}\n{file_keys}"
    ))
    .unwrap()
}

const TABLE_KEYS: &str =
    "rows = 3\ncolumns = ['x', 'y', 'class']\ntable = { delimiter = 'space', label = 'class' }";

fn create_points_entry(servers: &[&MockServer]) -> Entry {
    let sha256 = format!("sha256 = '{}'", compute_checksum(POINTS));
    create_entry(TABLE_KEYS, "a/points.txt", servers, &sha256)
}

fn create_store(workspace: &TestDirectory) -> Store {
    let mut store = Store::new(None, Some(workspace.get_path("downloads")));
    store.downloader.proxy = None;
    store.downloader.retry_delay = Duration::ZERO;
    store
}

fn load_entry(entry: &Entry, store: &Store) -> Result<Dataset, DataError> {
    entry.load(&Request::default(), store)
}

const PHOTO_KEYS: &str = "rows = 2\nphotos = { classes = ['a', 'b'], sides = [8, 16] }";
const DOWNLOAD_PATH: &str = "downloads/a/points.txt";

#[test]
fn file_is_downloaded_once_and_downloads_can_serve_as_a_mirror() {
    let (workspace, server) = (
        TestDirectory::new(),
        MockServer::new(&[respond_with_points()]),
    );
    let entry = create_points_entry(&[&server]);
    let mirror = Store::new(Some(workspace.get_path("downloads")), None);
    for store in [create_store(&workspace), create_store(&workspace), mirror] {
        assert_eq!(
            load_entry(&entry, &store).unwrap().observations.row_count(),
            3
        );
    }
    assert_eq!(server.get_request_count(), 1);
    assert_eq!(
        std::fs::read(workspace.get_path(DOWNLOAD_PATH)).unwrap(),
        POINTS
    );
}

#[test]
fn transient_failure_is_retried() {
    use Response::{Disconnect, Stall, Status, Timeout, Truncated, TruncatedWithoutLength};
    for response in [
        Truncated,
        TruncatedWithoutLength,
        Stall,
        Timeout,
        Disconnect,
        Status(503),
        Status(429),
    ] {
        let (workspace, server) = (
            TestDirectory::new(),
            MockServer::new(&[response, respond_with_points()]),
        );
        let mut store = create_store(&workspace);
        store.downloader.read_timeout = Duration::from_secs(1);
        load_entry(&create_points_entry(&[&server]), &store).unwrap();
        assert_eq!(
            std::fs::read(workspace.get_path(DOWNLOAD_PATH)).unwrap(),
            POINTS
        );
    }
}

#[test]
fn persistent_failure_saves_nothing_and_reports_url_and_destination() {
    for (response, cause, expected_attempts) in [
        (Response::Truncated, "truncated", 3),
        (Response::Disconnect, "could not be downloaded", 3),
        (
            Response::Complete(b"<html>Log in</html>".into()),
            "SHA-256",
            3,
        ),
        (Response::Status(404), "404", 1),
    ] {
        let (workspace, server) = (TestDirectory::new(), MockServer::new(&[response]));
        let error =
            load_entry(&create_points_entry(&[&server]), &create_store(&workspace)).unwrap_err();
        assert!(error.is_unavailable());
        let destination = workspace.get_path("downloads").join("a/points.txt");
        assert_contains(error, &[cause, &server.url, destination.to_str().unwrap()]);
        assert_eq!(server.get_request_count(), expected_attempts);
        assert!(!workspace.get_path("downloads").exists());
    }
}

#[test]
fn next_url_is_tried_after_a_404() {
    let (missing, server) = (
        MockServer::new(&[Response::Status(404)]),
        MockServer::new(&[respond_with_points()]),
    );
    load_entry(
        &create_points_entry(&[&missing, &server]),
        &create_store(&TestDirectory::new()),
    )
    .unwrap();
    assert_eq!(
        (missing.get_request_count(), server.get_request_count()),
        (1, 1)
    );
}

#[test]
fn corrupt_download_is_replaced_but_a_mirror_is_read_only() {
    let (workspace, server) = (
        TestDirectory::new(),
        MockServer::new(&[respond_with_points()]),
    );
    let entry = create_points_entry(&[&server]);
    workspace
        .write(DOWNLOAD_PATH, "1 1 1")
        .write("mirror/a/points.txt", "1 1 1");
    let create_mirror_store = |directory: &str| Store {
        mirror_directory: Some(workspace.get_path(directory)),
        download_directory: Some(workspace.get_path("unused")),
        ..create_store(&workspace)
    };
    let error = load_entry(&entry, &create_mirror_store("mirror")).unwrap_err();
    assert!(!error.is_unavailable(), "corruption must not be skipped");
    assert_contains(error, &["is corrupt", &server.url]);
    let absent = load_entry(&entry, &create_mirror_store("empty")).unwrap_err();
    assert!(absent.is_unavailable());
    assert_eq!(server.get_request_count(), 0);

    load_entry(&entry, &create_store(&workspace)).unwrap();
    assert_eq!(
        std::fs::read(workspace.get_path(DOWNLOAD_PATH)).unwrap(),
        POINTS
    );
}

#[test]
fn file_without_a_checksum_is_validated_by_its_values() {
    let fetch_dataset = |content: &str, body: &[u8]| {
        let server = MockServer::new(&[Response::Complete(body.to_vec())]);
        let keys = format!("{TABLE_KEYS}\ncontent = '{content}'");
        load_entry(
            &create_entry(&keys, "p", &[&server], ""),
            &create_store(&TestDirectory::new()),
        )
    };
    let message = fetch_dataset("0", POINTS).unwrap_err().to_string();
    let content = &message.split_once("the checksum ").unwrap().1[..64];
    fetch_dataset(content, b"1.50\t2\t1\r\n3.5\t4.0\t1\r\n5.5\t7\t2\r\n").unwrap();
    for other in [
        &POINTS[..16],
        b"1.5 2 1\n3.5 4 1\n5.5 8 2\n",
        b"1.5 2 1\n3.5 4 2\n5.5 7 2\n",
    ] {
        assert_contains(fetch_dataset(content, other).unwrap_err(), &["its values"]);
    }
}

fn build_archive(names: &[&str]) -> Vec<u8> {
    let mut jpeg = Cursor::new(Vec::new());
    image::RgbImage::new(16, 8)
        .write_to(&mut jpeg, image::ImageFormat::Jpeg)
        .unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    for name in names {
        let mut header = tar::Header::new_gnu();
        header.set_size(jpeg.get_ref().len() as u64);
        archive
            .append_data(&mut header, name, &jpeg.get_ref()[..])
            .unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn photo_archive_is_extracted_atomically() {
    let workspace = TestDirectory::new();
    let fetch_dataset = |names: &[&str]| {
        let server = MockServer::new(&[Response::Complete(build_archive(names))]);
        load_entry(
            &create_entry(PHOTO_KEYS, "photos", &[&server], ""),
            &create_store(&workspace),
        )
    };
    let count_files = |directory: &str| workspace.get_path(directory).read_dir().unwrap().count();
    assert_contains(fetch_dataset(&["all/0.jpg"]).unwrap_err(), &["1.jpg"]);
    assert_eq!(count_files("downloads"), 0);
    let dataset = fetch_dataset(&["all/0.jpg", "all/1.jpg", "all/Thumbs.db"]).unwrap();
    assert_eq!(dataset.classes.unwrap().codes, [0, 1]);
    assert_eq!(
        (count_files("downloads"), count_files("downloads/photos")),
        (1, 2)
    );
}

#[test]
fn gzipped_photo_archive_is_extracted() {
    let archive = compress_gzip(&build_archive(&["0.jpg", "1.jpg"]));
    let server = MockServer::new(&[Response::Complete(archive)]);
    let entry = create_entry(PHOTO_KEYS, "photos", &[&server], "");
    let dataset = load_entry(&entry, &create_store(&TestDirectory::new())).unwrap();
    assert_eq!(dataset.classes.unwrap().codes, [0, 1]);
}

#[test]
fn unresponsive_server_is_skipped_for_later_files() {
    let unresponsive = MockServer::new(&[Response::Timeout]);
    let fallback = MockServer::new(&[respond_with_points()]);
    let workspace = TestDirectory::new();
    let mut store = create_store(&workspace);
    store.downloader.read_timeout = Duration::from_secs(1);
    for path in ["first", "second"] {
        let entry = create_entry(TABLE_KEYS, path, &[&unresponsive, &fallback], "");
        load_entry(&entry, &store).unwrap();
    }
    let error = load_entry(&create_points_entry(&[&unresponsive]), &store).unwrap_err();
    assert!(error.is_unavailable());
    assert_contains(error, &["did not respond earlier"]);
    assert_eq!(unresponsive.get_request_count(), 3);
}

/// Accepts a SOCKS5 handshake without authentication, for an IPv4 target (RFC 1928).
fn accept_socks_handshake(stream: &mut TcpStream) {
    stream.read_exact(&mut [0; 3]).unwrap();
    stream.write_all(&[5, 0]).unwrap();
    stream.read_exact(&mut [0; 10]).unwrap();
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
}

#[test]
fn socks_proxy_is_used_and_named_in_errors_without_its_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut streams = listener.incoming().map(Result::unwrap);
        let mut stream = streams.next().unwrap();
        accept_socks_handshake(&mut stream);
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        lines.find(String::is_empty);
        stream.write_all(&respond_with_points().to_bytes()).unwrap();
        streams.for_each(drop);
    });
    let server = MockServer::new(&[Response::Status(404)]);
    let load_through = |proxy: String| {
        let workspace = TestDirectory::new();
        let mut store = create_store(&workspace);
        store.downloader.proxy = Some(ureq::Proxy::new(&proxy).unwrap());
        load_entry(&create_points_entry(&[&server]), &store)
    };
    load_through(format!("socks5://{address}")).unwrap();
    let error = load_through(format!("socks5://user:secret@{address}")).unwrap_err();
    assert!(!error.to_string().contains("secret"), "{error}");
    assert_contains(error, &[&format!("SOCKS5 proxy {address}")]);
    assert_eq!(server.get_request_count(), 0);
}
