//! The `dinov2` descriptor. The ignored tests use the real weights, and download them once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use reprise::data::catalog::WeightSource;
use reprise::data::images::INDEX_DIRECTORY;
use serde_json::{Value, json};

use crate::gallery::{COLOURS, CommandOutput, Gallery, build_striped_image};
use crate::server::TestServer;

const WEIGHTS_PATH: &str = "facebook/dinov2-small/model.safetensors";
/// The smallest input size, which is quick in a debug build.
const SMALL_OPTIONS: &str = "--descriptor dinov2 --input-size 28";

/// The directory of the real weights.
static WEIGHTS_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = WeightSource::from_env();
    source.load_network(28).unwrap();
    let store = source.store;
    let roots = [store.mirror_directory, store.download_directory];
    let mut paths = roots.iter().flatten().map(|root| root.join(WEIGHTS_PATH));
    let find_download = || Some(paths.find(|path| path.exists())?.parent()?.to_owned());
    source.local_directory.or_else(find_download).unwrap()
});

/// A loopback server that gives every request the same response.
struct MockHub {
    endpoint: String,
    request_paths: Arc<Mutex<Vec<String>>>,
}

impl MockHub {
    fn start(status: u16, body: Vec<u8>) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let hub = Self {
            endpoint: format!("http://{}/hub/", server.server_addr()),
            request_paths: Arc::default(),
        };
        let request_paths = Arc::clone(&hub.request_paths);
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                request_paths.lock().unwrap().push(request.url().into());
                let response = tiny_http::Response::from_data(body.clone());
                drop(request.respond(response.with_status_code(status)));
            }
        });
        hub
    }

    /// Runs `arguments` in `gallery`, with this server as the only source of weights.
    fn run(&self, gallery: &Gallery, arguments: &str) -> CommandOutput {
        let mut command = gallery.build_command(arguments);
        command.env("HF_ENDPOINT", &self.endpoint);
        // An empty mirror of the data sets must not prevent the download.
        command.env("REPRISE_MIRROR", gallery.path("mirror"));
        CommandOutput::capture(command.env("NO_PROXY", "*").env_remove("REPRISE_WEIGHTS"))
    }

    fn count_requests(&self) -> usize {
        self.request_paths.lock().unwrap().len()
    }
}

fn create_gallery(images_per_colour: u32) -> Gallery {
    let gallery = Gallery::empty();
    for (name, colour) in COLOURS {
        for stripe_width in 1..=images_per_colour {
            let image = build_striped_image(colour, stripe_width);
            gallery.add_image(format!("photos/{name}/{stripe_width}.png"), &image);
        }
    }
    gallery
}

fn build_command_with_weights(gallery: &Gallery, arguments: &str) -> Command {
    let mut command = gallery.build_command(arguments);
    command.env("REPRISE_WEIGHTS", &*WEIGHTS_DIRECTORY);
    command
}

#[track_caller]
fn run_with_weights(gallery: &Gallery, arguments: &str) -> CommandOutput {
    let output = CommandOutput::capture(&mut build_command_with_weights(gallery, arguments));
    assert_eq!(output.status, 0, "{}", output.stderr);
    output
}

#[track_caller]
fn assert_error_contains(output: &CommandOutput, fragments: &[&str]) {
    assert_ne!(output.status, 0, "{}", output.stderr);
    for fragment in fragments {
        assert!(output.stderr.contains(fragment), "{}", output.stderr);
    }
}

fn write_spec(gallery: &Gallery) {
    let spec = "task = 'retrieval'\nmetrics = ['precision@3']\n\
        [[dataset]]\npath = 'photos'\ndescriptor = 'dinov2'\ninput_size = 28\n\
        [[method]]\nname = 'nearest'\n\
        [[method]]\nname = 'graph'\nmarks = 4\n\
        [[method]]\nname = 'kpca-ocsvm'\nmarks = 4\n";
    fs::write(gallery.path("spec.toml"), spec).unwrap();
}

#[test]
fn a_failed_download_says_how_to_supply_the_weights() {
    let (gallery, hub) = (create_gallery(1), MockHub::start(404, Vec::new()));
    write_spec(&gallery);
    for arguments in [
        "describe photos --descriptor dinov2",
        "search photos photos/red/1.png --descriptor dinov2",
        "serve photos --descriptor dinov2",
        "run spec.toml",
    ] {
        let output = hub.run(&gallery, arguments);
        assert_error_contains(&output, &[WEIGHTS_PATH, &hub.endpoint, "REPRISE_WEIGHTS"]);
    }
    assert_eq!(
        hub.request_paths.lock().unwrap()[1],
        "/hub/facebook/dinov2-small/resolve/main/model.safetensors"
    );
}

#[test]
fn weights_with_another_checksum_are_neither_used_nor_cached() {
    let (gallery, hub) = (create_gallery(1), MockHub::start(200, b"other".into()));
    let output = hub.run(&gallery, "describe photos --descriptor dinov2");
    assert_error_contains(&output, &["its SHA-256 is"]);
    assert!(
        !gallery
            .path("cache/catalogue-data")
            .join(WEIGHTS_PATH)
            .exists()
    );
}

#[test]
fn an_invalid_weights_directory_or_input_size_causes_no_download() {
    let (gallery, hub) = (create_gallery(1), MockHub::start(404, Vec::new()));
    let describe = |options| {
        hub.run(
            &gallery,
            &format!("describe photos --descriptor dinov2 {options}"),
        )
    };
    assert_error_contains(
        &describe("--weights cache"),
        &["cache has no model.safetensors"],
    );
    fs::write(gallery.path("model.safetensors"), "other").unwrap();
    assert_error_contains(&describe("--weights ."), &["model.safetensors is corrupt"]);
    for options in ["--input-size 0", "--input-size 100", "--input-size 532"] {
        assert_error_contains(&describe(options), &["a multiple of 14 from 28 to 518"]);
    }
    assert_error_contains(&describe("--bins 32"), &["--bins does not apply"]);
    let output = hub.run(&gallery, "describe photos --input-size 112");
    assert_error_contains(&output, &["need --descriptor dinov2"]);
    assert_eq!(hub.run(&gallery, "describe photos").status, 0);
    assert_eq!(hub.count_requests(), 0);
}

#[test]
#[ignore = "needs the weights"]
fn the_weights_are_downloaded_once_and_each_size_has_its_own_index() {
    let weights = fs::read(WEIGHTS_DIRECTORY.join("model.safetensors")).unwrap();
    let (gallery, hub) = (create_gallery(1), MockHub::start(200, weights));
    let describe = |options: &str, changed_count: usize| {
        let output = hub.run(&gallery, &format!("describe photos {options}"));
        let note = format!("3 images, {changed_count} new");
        assert!(output.stderr.contains(&note), "{}", output.stderr);
        output.stdout
    };
    let first = describe(SMALL_OPTIONS, 3);
    assert_ne!(describe("--descriptor dinov2 --input-size 42", 3), first);
    assert_ne!(describe("--descriptor combined", 3), first);
    // A complete index needs no weights.
    fs::remove_dir_all(gallery.path("cache/catalogue-data")).unwrap();
    assert_eq!(describe(SMALL_OPTIONS, 0), first);
    assert_eq!(hub.count_requests(), 1);
}

fn assert_matches_transformers(input_size: &str, options: &str, image_count: usize) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/dinov2");
    let arguments = "describe --descriptor dinov2 --exclude vectors.csv".to_owned() + options;
    let gallery = Gallery::empty();
    let output =
        CommandOutput::capture(build_command_with_weights(&gallery, &arguments).arg(&fixtures));
    assert_eq!(output.parse_column(0).len(), image_count);
    let references = fs::read_to_string(fixtures.join("vectors.csv")).unwrap();
    let parse_vector = |text: &str| -> Vec<f64> {
        text.split(',')
            .map(|value| value.parse().unwrap())
            .collect()
    };
    let compute_dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    for row in output.stdout.lines().skip(1) {
        let (name, values) = row.split_once(',').unwrap();
        let prefix = format!("{input_size},{name},");
        let expected = references
            .lines()
            .find_map(|line| line.strip_prefix(&prefix));
        let (actual, expected) = (parse_vector(values), parse_vector(expected.unwrap()));
        let norms = [&actual, &expected].map(|vector| compute_dot(vector, vector).sqrt());
        let cosine = compute_dot(&actual, &expected) / (norms[0] * norms[1]);
        assert!((norms[0] - 1.0).abs() < 1e-3, "{name}: norm {}", norms[0]);
        assert!(cosine >= 0.999, "{name}: cosine {cosine}");
    }
}

#[test]
#[ignore = "needs the weights"]
fn vectors_match_transformers_at_112_pixels() {
    assert_matches_transformers("112", " --input-size 112", 4);
}

#[test]
#[ignore = "needs the weights"]
fn vectors_match_transformers_at_the_default_size() {
    // A debug build can take a minute for each image.
    match cfg!(debug_assertions) {
        true => assert_matches_transformers("224", " --exclude *.png", 1),
        false => assert_matches_transformers("224", "", 4),
    }
}

#[test]
#[ignore = "needs the weights"]
fn specs_search_and_serve_rank_with_every_method() {
    let gallery = create_gallery(3);
    write_spec(&gallery);
    run_with_weights(&gallery, "run spec.toml");
    let scores = fs::read_to_string(gallery.path("results/spec/scores.csv")).unwrap();
    for method in ["nearest", "graph", "kpca-ocsvm"] {
        assert!(scores.contains(method), "{scores}");
    }

    gallery.add_image("query.png", &build_striped_image(COLOURS[2].1, 4));
    let search = run_with_weights(
        &gallery,
        &format!("search photos query.png {SMALL_OPTIONS}"),
    );
    assert!(search.stderr.contains("0 new"), "{}", search.stderr);
    assert!(search.parse_column(1)[0].starts_with("red/"));

    let options = format!("{SMALL_OPTIONS} --weights {}", WEIGHTS_DIRECTORY.display());
    let server = TestServer::start(&gallery, &options);
    let (_, upload) = server.post_bytes("example", fs::read(gallery.path("query.png")).unwrap());
    let example = &serde_json::from_str::<Value>(&upload).unwrap()["example"];
    let request = json!({ "example": example, "method": "graph" });
    assert_eq!(
        server.post_bytes("export", request.to_string()),
        (200, search.stdout)
    );
    let marks = json!([{ "image": 8, "relevant": false }]);
    for method in ["graph", "nearest", "kpca-ocsvm"] {
        let request = json!({ "example": example, "method": method, "marks": marks });
        let results = server.post_json("rank", &request)["results"].take();
        assert_eq!(results.as_array().unwrap().len(), 9);
        assert!(method != "graph" || results[8]["name"] == "red/3.png");
    }
}

#[test]
#[ignore = "needs the weights"]
fn a_killed_index_resumes_and_gives_the_same_bytes_at_any_thread_count() {
    // Either build then needs several seconds for the directory.
    let (images_per_colour, input_size) = if cfg!(debug_assertions) {
        (8, 28)
    } else {
        (20, 224)
    };
    let gallery = create_gallery(images_per_colour);
    let arguments = format!("describe photos --descriptor dinov2 --input-size {input_size}");
    let mut command = build_command_with_weights(&gallery, &arguments);
    command.env("RAYON_NUM_THREADS", "1").stdout(Stdio::null());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let has_checkpoint = || {
        let entries = gallery.path("cache").join(INDEX_DIRECTORY).read_dir();
        (entries.into_iter().flatten().flatten())
            .any(|entry| entry.path().extension() == Some("index".as_ref()))
    };
    while !has_checkpoint() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let resumed = run_with_weights(&gallery, &arguments);
    let (_, note) = resumed.stderr.split_once(" images, ").unwrap();
    let new_count: u32 = note.split(' ').next().unwrap().parse().unwrap();
    assert!(new_count < 3 * images_per_colour, "{}", resumed.stderr);
    let mut command = build_command_with_weights(&gallery, &(arguments + " --no-cache"));
    let uninterrupted = CommandOutput::capture(command.env("RAYON_NUM_THREADS", "3"));
    assert_eq!(resumed.stdout, uninterrupted.stdout);
}
