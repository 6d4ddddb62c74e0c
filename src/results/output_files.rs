//! Stores the outputs of cells: a JSON file for each, or one file of JSON Lines for a large result.

use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, anyhow};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CellId, Output};
use crate::progress::Step;

/// The maximum number of outputs that get a file each. A small file occupies a whole disk block.
const MAX_OUTPUT_FILES: usize = 10_000;

/// The path, relative to the result directory, of the file that holds more outputs than that.
pub(super) const PACKED_OUTPUTS: &str = "outputs/cells.jsonl.gz";

/// The number of lines in each gzip member of [`PACKED_OUTPUTS`], which is the unit of random access.
const LINES_PER_MEMBER: usize = 100;

#[derive(Serialize, Deserialize)]
struct OutputLine<C> {
    #[serde(flatten)]
    cell: C,
    #[serde(flatten)]
    output: Output,
}

/// Writes `load_output(source)` for each `(cell, source)` of `cells` into the unpublished result
/// `directory`.
pub(crate) fn write_outputs<S: Sync>(
    directory: &Path,
    cells: &[(&CellId, S)],
    load_output: impl Fn(&S) -> anyhow::Result<Output> + Sync,
) -> anyhow::Result<()> {
    let step = Step::new("outputs", cells.len());
    let load_output = |source: &S| load_output(source).inspect(|_| step.advance(1));
    if cells.len() > MAX_OUTPUT_FILES {
        return write_packed_outputs(directory, cells, load_output);
    }
    cells.par_iter().try_for_each(|(cell, source)| {
        let mut file = create_file(&directory.join(Output::get_relative_path(cell)))?;
        Ok(file.write_all(&serde_json::to_vec(&load_output(source)?)?)?)
    })
}

fn write_packed_outputs<S: Sync>(
    directory: &Path,
    cells: &[(&CellId, S)],
    load_output: impl Fn(&S) -> anyhow::Result<Output> + Sync,
) -> anyhow::Result<()> {
    let encode_member = |cells: &[(&CellId, S)]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
        for (cell, source) in cells {
            let output = load_output(source)?;
            let mut line = serde_json::to_vec(&OutputLine { cell, output })?;
            line.push(b'\n');
            encoder.write_all(&line)?;
        }
        anyhow::Ok(encoder.finish()?)
    };
    let mut file = create_file(&directory.join(PACKED_OUTPUTS))?;
    for batch in cells.chunks(8 * rayon::current_num_threads() * LINES_PER_MEMBER) {
        let members = batch.par_chunks(LINES_PER_MEMBER).map(encode_member);
        for member in members.collect::<Vec<_>>() {
            file.write_all(&member?)?;
        }
    }
    Ok(())
}

fn create_file(path: &Path) -> io::Result<File> {
    File::create(path).or_else(|_| {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create(path)
    })
}

/// The offset of a gzip member, and the index of a line in it, by the hash of that line's cell.
type LinePositions = HashMap<u64, (u64, usize)>;

/// The position of each cell in a result's `outputs/cells.jsonl.gz`, found at the first read.
#[derive(Clone, Debug, Default)]
pub struct OutputIndex(Arc<OnceLock<Result<LinePositions, String>>>);

impl OutputIndex {
    /// Reads the output of `cell` from the packed file at `path`; `None` if it has none.
    pub(super) fn read_output(&self, path: &Path, cell: &CellId) -> anyhow::Result<Option<Output>> {
        let build_index = || find_line_positions(path).map_err(|error| error.to_string());
        let positions = self.0.get_or_init(build_index).as_ref();
        let positions = positions.map_err(|message| anyhow!("{message}"))?;
        let Some(&(offset, line_index)) = positions.get(&compute_hash(cell)) else {
            return Ok(None);
        };
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(offset))?;
        let line = read_member_lines(&mut file).nth(line_index);
        let line: OutputLine<CellId> = serde_json::from_str(&line.context("it is truncated")??)?;
        Ok((line.cell == *cell).then_some(line.output))
    }
}

/// Reads the whole file, which also verifies the checksum of each member.
fn find_line_positions(path: &Path) -> anyhow::Result<LinePositions> {
    let (mut file, mut positions) = (BufReader::new(File::open(path)?), HashMap::default());
    while !file.fill_buf()?.is_empty() {
        let offset = file.stream_position()?;
        for (line_index, line) in read_member_lines(&mut file).enumerate() {
            let cell: CellId = serde_json::from_str(&line?)?;
            positions.insert(compute_hash(&cell), (offset, line_index));
        }
    }
    Ok(positions)
}

fn read_member_lines(file: &mut BufReader<File>) -> impl Iterator<Item = io::Result<String>> {
    BufReader::new(GzDecoder::new(file)).lines()
}

fn compute_hash(cell: &CellId) -> u64 {
    foldhash::quality::FixedState::default().hash_one(cell)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Clustering;
    use crate::retrieval::Retrieved;

    fn build_cell(seed: u32) -> CellId {
        CellId {
            dataset: "two\nlines".into(),
            method: "\"quoted\"".into(),
            params: "k=2".into(),
            seed,
        }
    }

    fn build_output(seed: u32) -> Output {
        if seed.is_multiple_of(7) {
            return Output::Retrieval(Retrieved::default());
        }
        let mut clustering = Clustering::from_labels([Some(0), None, Some(seed % 2)]);
        let values = vec![0.1, f64::from(seed), -1e-300];
        clustering.per_row.insert("rho".into(), values);
        Output::Clustering(clustering)
    }

    #[test]
    fn packed_outputs_are_read_in_any_order_and_damage_is_detected() {
        let directory = tempfile::tempdir().unwrap();
        let cells = Vec::from_iter((0..250).map(build_cell));
        let sources = Vec::from_iter(cells.iter().map(|cell| (cell, cell.seed)));
        write_packed_outputs(directory.path(), &sources, |&seed| Ok(build_output(seed))).unwrap();
        let (path, index) = (
            directory.path().join(PACKED_OUTPUTS),
            OutputIndex::default(),
        );
        for cell in cells.iter().rev() {
            let output = index.read_output(&path, cell).unwrap();
            assert_eq!(output, Some(build_output(cell.seed)));
        }
        assert_eq!(index.read_output(&path, &build_cell(250)).unwrap(), None);

        let mut content = fs::read(&path).unwrap();
        *content.iter_mut().nth_back(40).unwrap() ^= 1;
        fs::write(&path, content).unwrap();
        assert!(
            OutputIndex::default()
                .read_output(&path, &cells[0])
                .is_err()
        );
    }
}
