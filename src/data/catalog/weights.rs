//! The weights of the pretrained network, from a local directory or the Hugging Face Hub.

use std::path::PathBuf;

use safetensors::{Dtype, SafeTensors};

use super::{RemoteFile, Store};
use crate::data::DataError;
use crate::descriptor::Dinov2;

const REPOSITORY: &str = "facebook/dinov2-small";
const FILE_NAME: &str = "model.safetensors";
/// The commit that has the file, then the branch for a mirror that serves no commits.
const REVISIONS: [&str; 2] = ["ed25f3a31f01632728cabb09d1542f84ab7b0056", "main"];
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// Where the weights of `facebook/dinov2-small` are read from.
#[derive(Clone, Debug)]
pub struct WeightSource {
    /// A directory that holds `model.safetensors`. If it is set, nothing is downloaded.
    pub local_directory: Option<PathBuf>,
    /// The base URL of the Hugging Face Hub or of a mirror of it.
    pub endpoint: String,
    /// Holds the download.
    pub store: Store,
}

impl WeightSource {
    /// Creates the source that `REPRISE_WEIGHTS`, `HF_ENDPOINT` and [`Store::from_env`] describe.
    pub fn from_env() -> Self {
        let read_variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            local_directory: read_variable("REPRISE_WEIGHTS").map(PathBuf::from),
            endpoint: read_variable("HF_ENDPOINT")
                .map_or(DEFAULT_ENDPOINT.into(), |url| url.display().to_string()),
            store: Store::from_env(),
        }
    }

    /// Reads and verifies the weights, downloading them if necessary, and builds the network.
    pub fn load_network(&self, input_size: usize) -> Result<Dinov2, DataError> {
        let content = self.read_file()?;
        let tensors = SafeTensors::deserialize(&content).map_err(DataError::new)?;
        let read_tensor = |name: &str| {
            let tensor = tensors.tensor(name).ok()?;
            let values = tensor.data().as_chunks().0.iter();
            (tensor.dtype() == Dtype::F32)
                .then(|| values.map(|&bytes| f32::from_le_bytes(bytes)).collect())
        };
        Dinov2::from_tensors(&read_tensor, input_size).map_err(DataError::new)
    }

    fn read_file(&self) -> Result<Vec<u8>, DataError> {
        let endpoint = self.endpoint.trim_end_matches('/');
        let format_url =
            |revision| format!("{endpoint}/{REPOSITORY}/resolve/{revision}/{FILE_NAME}");
        let mut remote = RemoteFile {
            path: format!("{REPOSITORY}/{FILE_NAME}"),
            urls: REVISIONS.map(format_url).into(),
            sha256: Some(SHA256.into()),
        };
        let mut store = self.store.clone();
        if let Some(directory) = &self.local_directory {
            if !directory.join(FILE_NAME).is_file() {
                return Err(DataError::new(format!(
                    "the weights directory {} has no {FILE_NAME}; save {} there",
                    directory.display(),
                    remote.urls[0]
                )));
            }
            remote.path = FILE_NAME.into();
            store = Store::new(Some(directory.clone()), None);
        }
        // A mirror of the data sets need not have the weights, and must not prevent their download.
        let lacks_file = |mirror: &mut PathBuf| !mirror.join(&remote.path).exists();
        store.mirror_directory.take_if(lacks_file);
        store.read_file(&remote, &|_| Ok(())).map_err(|error| {
            if !error.is_unavailable() {
                return error;
            }
            DataError::new_unavailable(format!(
                "the dinov2 descriptor needs its weights (88 MB): {error}, or name its directory \
                 with --weights or REPRISE_WEIGHTS. HF_ENDPOINT selects another server"
            ))
        })
    }
}
