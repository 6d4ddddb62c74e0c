//! The model file: a signature, a format version, a checksum and a postcard payload.
//!
//! postcard stores no field names. Any change to a serialised type therefore needs a new
//! [`FORMAT_VERSION`], and a decoder for the old one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use sha2::{Digest, Sha256};

use super::Metadata;
use crate::cluster::model::Predictor;

const SIGNATURE: &[u8] = b"reprise model\n";
const FORMAT_VERSION: u32 = 1;
const CHECKSUM_LEN: usize = 32;
const DAMAGE_MESSAGE: &str =
    "the model file is truncated or damaged; copy it again, or save the model again";

pub fn encode_model(metadata: &Metadata, predictor: &Predictor) -> anyhow::Result<Vec<u8>> {
    let payload = postcard::to_vec(&(metadata, predictor))?;
    let (version, checksum) = (FORMAT_VERSION.to_le_bytes(), Sha256::digest(&payload));
    Ok([SIGNATURE, &version, &checksum, &payload].concat())
}

/// Reads the file at `path`, or only its start if that lacks the signature.
pub fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file)
        .take(SIGNATURE.len() as u64)
        .read_to_end(&mut bytes)?;
    if bytes == SIGNATURE {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub fn decode_model(bytes: &[u8]) -> anyhow::Result<(Metadata, Predictor)> {
    let Some(rest) = bytes.strip_prefix(SIGNATURE) else {
        bail!("it is not a model file; `reprise cluster --save-model FILE` writes one");
    };
    let (version, rest) = rest.split_first_chunk().context(DAMAGE_MESSAGE)?;
    let version = u32::from_le_bytes(*version);
    ensure!(
        version <= FORMAT_VERSION,
        "the model file has format version {version}, and this reprise reads up to version {FORMAT_VERSION}; upgrade reprise"
    );
    let (checksum, payload) = (rest.split_at_checked(CHECKSUM_LEN)).context(DAMAGE_MESSAGE)?;
    ensure!(
        version > 0 && Sha256::digest(payload)[..] == *checksum,
        DAMAGE_MESSAGE
    );
    let content: Option<(Metadata, Predictor)> = postcard::from_bytes_exact(payload).ok();
    let content = content.filter(|(_, predictor)| predictor.is_valid());
    content.context(DAMAGE_MESSAGE)
}
