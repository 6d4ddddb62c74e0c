//! A temporary image directory with its own cache, and helpers that run the binary on it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use image::{ImageFormat, Rgb, RgbImage};
use tempfile::TempDir;

/// Builds a 24 × 16 image of `colour` whose first `stripe_width` columns are grey.
pub fn build_striped_image(colour: [u8; 3], stripe_width: u32) -> RgbImage {
    RgbImage::from_fn(24, 16, |x, _| {
        Rgb(if x < stripe_width {
            [90, 90, 90]
        } else {
            colour
        })
    })
}

pub const COLOURS: [(&str, [u8; 3]); 3] = [
    ("blue", [20, 40, 200]),
    ("green", [30, 180, 40]),
    ("red", [210, 30, 20]),
];

pub struct Gallery(TempDir);

/// The exit status and output of a command.
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn capture(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Parses one column of the CSV on standard output.
    pub fn parse_column(&self, column_index: usize) -> Vec<String> {
        assert_eq!(self.status, 0, "{}", self.stderr);
        let rows = csv::Reader::from_reader(self.stdout.as_bytes()).into_records();
        rows.map(|row| row.unwrap()[column_index].to_owned())
            .collect()
    }
}

impl Gallery {
    pub fn empty() -> Self {
        let gallery = Self(TempDir::new().unwrap());
        std::fs::create_dir(gallery.path("photos")).unwrap();
        gallery
    }

    /// Creates `photos/COLOUR/1.png` to `14.png` for each of three colours.
    pub fn with_three_colours() -> Self {
        let gallery = Self::empty();
        for (name, colour) in COLOURS {
            for stripe_width in 1..=14 {
                gallery.add_image(
                    format!("photos/{name}/{stripe_width}.png"),
                    &build_striped_image(colour, stripe_width),
                );
            }
        }
        gallery
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Saves `image` as PNG regardless of `name`, with an old timestamp so that the index caches
    /// it.
    pub fn add_image(&self, name: impl AsRef<Path>, image: &RgbImage) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        image.save_with_format(&path, ImageFormat::Png).unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000))
            .unwrap();
    }

    /// Builds a `reprise` command from space-separated `arguments`.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reprise"));
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path());
        command.env("REPRISE_CACHE", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> CommandOutput {
        CommandOutput::capture(&mut self.build_command(arguments))
    }
}
