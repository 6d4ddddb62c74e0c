//! Reads and writes a result directory.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::integrity::{
    compute_text_checksum, describe_damage, read_verified_csv, read_verified_text,
    verify_consistency,
};
use super::output_files::{OutputIndex, PACKED_OUTPUTS};
use super::rows::serialize_rows;
use super::{
    CellId, DatasetView, FORMAT, Manifest, Output, Score, StringPool, Timing, adjustment_rows,
    migration,
};
use crate::files::write_atomically;

/// Holds the checksum of the `scores.csv` that was computed from the files beside it.
const OUTPUTS_MARKER: &str = "outputs/scores.sha256";

/// Holds every setting of the methods that have `best`.
const SWEEP_FILE: &str = "sweep.csv";
const ADJUSTMENTS_FILE: &str = "adjustments.csv";
/// The files of rows that a result has only if its manifest lists their checksums.
pub(super) const OPTIONAL_FILES: [&str; 2] = [SWEEP_FILE, ADJUSTMENTS_FILE];

/// The messages that rendering a result produces.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// The main table and the verdicts, for a terminal.
    pub summary: String,
    /// The views that could not be rendered, with the reasons.
    pub notes: Vec<String>,
}

/// Writes `scores.csv`, `timings.csv` and a manifest with their checksums into `directory`, and
/// marks the `outputs/` that are already there as belonging to them.
pub fn write_results(
    directory: &Path,
    manifest: &Manifest,
    scores: &[Score],
    timings: &[Timing],
) -> anyhow::Result<()> {
    let mut results = Results {
        directory: directory.to_owned(),
        manifest: manifest.clone(),
        scores: scores.to_vec(),
        timings: timings.to_vec(),
        ..Results::default()
    };
    results.write()
}

/// One experiment's results.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The result directory.
    pub directory: PathBuf,
    /// The provenance of the run.
    pub manifest: Manifest,
    /// The rows of `scores.csv`, sorted by data set, method, setting and seed.
    pub scores: Vec<Score>,
    /// The rows of `timings.csv`.
    pub timings: Vec<Timing>,
    /// The rows of `sweep.csv`, sorted like `scores`: every setting of the methods that have `best`,
    /// the selected one included, with no `tuned` in `label_use`. Format 1 has none.
    pub sweep_scores: Vec<Score>,
    /// The state of [`Self::read_output`].
    pub output_index: OutputIndex,
}

/// Whether `directory` holds one experiment's results.
pub fn is_result_directory(directory: &Path) -> bool {
    directory.join("manifest.toml").is_file()
}

/// Returns the result directories directly in `output_directory`, sorted by name.
pub fn list_result_directories(output_directory: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = output_directory
        .read_dir()
        .with_context(|| format!("cannot read the directory {}", output_directory.display()))?;
    let directories = entries.filter_map(|entry| Some(entry.ok()?.path()));
    // A hidden directory may be the backup of an interrupted publication.
    let is_listed = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        !name.as_encoded_bytes().starts_with(b".") && is_result_directory(path)
    };
    let mut directories: Vec<PathBuf> = directories.filter(is_listed).collect();
    directories.sort();
    Ok(directories)
}

/// Returns `path` if it is a result directory, or else the result directories in it. Fails if there
/// are none.
pub fn require_result_directories(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if is_result_directory(path) {
        return Ok(vec![path.to_owned()]);
    }
    let directories = if path.is_dir() {
        list_result_directories(path)?
    } else {
        Vec::new()
    };
    ensure!(
        !directories.is_empty(),
        "there are no results in {}; name a directory that `reprise run` wrote, such as results/NAME",
        path.display()
    );
    Ok(directories)
}

impl Manifest {
    /// Reads `manifest.toml` in `directory`, and migrates it to the current format.
    pub fn read(directory: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let path = directory.join("manifest.toml");
        let text = std::fs::read_to_string(&path).with_context(|| {
            format!(
                "{} is not a result directory: cannot read its manifest.toml",
                directory.display()
            )
        })?;
        let describe_error = || describe_damage(&path);
        let Version { format } = toml::from_str(&text).with_context(describe_error)?;
        ensure!(
            format <= FORMAT,
            "{} has format {format}, and this reprise reads up to {FORMAT}; upgrade reprise",
            path.display()
        );
        toml::from_str(&text)
            .map(migration::migrate_manifest)
            .with_context(describe_error)
    }

    /// Returns the manifest of `directory` after the verification of [`Results::read`], without
    /// parsing the rows where it has checksums.
    pub fn read_verified(directory: &Path) -> anyhow::Result<Self> {
        let manifest = Self::read(directory)?;
        if manifest.format < 2 {
            return Ok(Results::read(directory)?.manifest);
        }
        let optional_files = OPTIONAL_FILES
            .into_iter()
            .filter(|&name| manifest.checksums.contains_key(name));
        for name in ["scores.csv", "timings.csv"]
            .into_iter()
            .chain(optional_files)
        {
            read_verified_text(directory, name, &manifest)?;
        }
        Ok(manifest)
    }
}

impl Results {
    /// Reads the result in `directory`, and verifies that its files are complete and from one run.
    pub fn read(directory: &Path) -> anyhow::Result<Self> {
        let (mut manifest, pool) = (Manifest::read(directory)?, &mut StringPool::default());
        if manifest.checksums.contains_key(ADJUSTMENTS_FILE) {
            let rows = read_verified_csv(directory, ADJUSTMENTS_FILE, &manifest, pool)?;
            manifest.noise_adjustments = adjustment_rows::group_rows(&rows);
        }
        let results = Self {
            scores: read_verified_csv(directory, "scores.csv", &manifest, pool)?,
            timings: read_verified_csv(directory, "timings.csv", &manifest, pool)?,
            sweep_scores: match manifest.checksums.contains_key(SWEEP_FILE) {
                true => read_verified_csv(directory, SWEEP_FILE, &manifest, pool)?,
                false => Vec::new(),
            },
            manifest,
            directory: directory.to_owned(),
            output_index: OutputIndex::default(),
        };
        let results = migration::migrate_results(results);
        if results.manifest.format < 2 {
            verify_consistency(&results.manifest, &results.scores, &results.timings)
                .with_context(|| describe_damage(directory))?;
        }
        Ok(results)
    }

    /// Does what [`write_results`] does, and also writes `sweep.csv` if there are `sweep_scores`.
    /// The manifest receives the checksums.
    pub fn write(&mut self) -> anyhow::Result<()> {
        let (directory, checksums) = (&self.directory, &mut self.manifest.checksums);
        checksums.clear();
        let mut write_rows = |name: &str, content: Vec<u8>| {
            checksums.insert(name.into(), compute_text_checksum(&content));
            write_atomically(&directory.join(name), &content)
        };
        write_rows("scores.csv", serialize_rows(&self.scores))?;
        write_rows("timings.csv", serialize_rows(&self.timings))?;
        if !self.sweep_scores.is_empty() {
            write_rows(SWEEP_FILE, serialize_rows(&self.sweep_scores))?;
        }
        if !self.manifest.noise_adjustments.is_empty() {
            let rows = adjustment_rows::build_rows(&self.manifest.noise_adjustments);
            write_rows(ADJUSTMENTS_FILE, serialize_rows(&rows))?;
        }
        if directory.join("outputs").exists() {
            let checksum = checksums["scores.csv"].as_bytes();
            write_atomically(&directory.join(OUTPUTS_MARKER), checksum)?;
        }
        let text = toml::to_string(&self.manifest)?;
        Ok(write_atomically(
            &directory.join("manifest.toml"),
            text.as_bytes(),
        )?)
    }

    /// Whether `outputs/` exists and belongs to these scores. A git checkout lacks it, or has the
    /// outputs of an earlier local run.
    pub fn has_outputs(&self) -> bool {
        let marker = std::fs::read_to_string(self.directory.join(OUTPUTS_MARKER)).ok();
        let expected = self.manifest.checksums.get("scores.csv");
        self.directory.join("outputs").exists()
            && marker.as_deref().map(str::trim) == expected.map(String::as_str)
    }

    /// Reads the output of `cell`; `None` if it has none or [`Self::has_outputs`] is false.
    pub fn read_output(&self, cell: &CellId) -> anyhow::Result<Option<Output>> {
        let path = self.directory.join(PACKED_OUTPUTS);
        if !path.exists() || !self.has_outputs() {
            return self.read_json(&Output::get_relative_path(cell));
        }
        let output = self.output_index.read_output(&path, cell);
        output.with_context(|| describe_damage(&path))
    }

    /// Reads the view data of the data set `title`; `None` if [`Self::has_outputs`] is false.
    pub fn read_dataset_view(&self, title: &str) -> anyhow::Result<Option<DatasetView>> {
        self.read_json(&DatasetView::get_relative_path(title))
    }

    fn read_json<T: DeserializeOwned>(&self, file: &Path) -> anyhow::Result<Option<T>> {
        let path = self.directory.join(file);
        if !path.exists() || !self.has_outputs() {
            return Ok(None);
        }
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        read()
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display()))
    }
}
