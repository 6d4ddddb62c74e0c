//! The arguments shared by `cluster`, `describe`, `search` and `serve`.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};

use super::{output, settings};
use crate::data::catalog::WeightSource;
use crate::data::images::{Collection, Describer};
use crate::method::Parameters;
use crate::progress::Step;
use crate::registry::Registry;
use crate::retrieval::{Descriptor, Entry, Representation};
use crate::search::{self, Searcher};
use crate::{files, text};

/// The image directory and its descriptor settings.
#[derive(clap::Args)]
pub struct DirectoryOptions {
    /// A directory of images, searched recursively
    #[arg(value_name = "DIR")]
    pub path: PathBuf,
    /// Skip files and directories that match this glob, such as '*.gif' or '2019/raw'; repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    #[command(flatten)]
    pub descriptor: DescriptorOptions,
}

impl DirectoryOptions {
    /// Indexes the directory; see [`DescriptorOptions::open`].
    pub fn open(&self, default: Descriptor) -> anyhow::Result<Collection> {
        self.descriptor.open(&self.path, &self.exclude, default)
    }
}

/// The descriptor and its settings.
#[derive(clap::Args, Default, PartialEq)]
pub struct DescriptorOptions {
    /// The descriptor computed for each image [default: combined; for describe, colour-structure; for cluster, dinov2]
    #[arg(long, value_parser = settings::build_enum_parser::<Descriptor>())]
    descriptor: Option<Descriptor>,
    /// The number of colour structure bins: 32, 64, 128 or 256 [default: 64]
    #[arg(long, value_name = "N")]
    bins: Option<usize>,
    /// The side of the crop that dinov2 receives, a multiple of 14; 112 is faster [default: 224]
    #[arg(long, value_name = "PIXELS")]
    input_size: Option<usize>,
    /// A directory with dinov2's model.safetensors, used instead of a download [env: REPRISE_WEIGHTS]
    #[arg(long, value_name = "DIR")]
    weights: Option<PathBuf>,
    /// Read every image again, and store no index in the cache
    #[arg(long)]
    no_cache: bool,
}

impl DescriptorOptions {
    /// Returns the flags that select `representation`.
    pub fn from_representation(
        representation: &Representation,
        weights: Option<PathBuf>,
        no_cache: bool,
    ) -> Self {
        let is_network = representation.descriptor == Descriptor::Dinov2;
        Self {
            descriptor: Some(representation.descriptor),
            bins: (!is_network).then_some(representation.bins),
            input_size: is_network.then_some(representation.input_size),
            weights,
            no_cache,
        }
    }

    /// Validates the settings. `default` applies without `--descriptor`.
    pub fn build_describer(&self, default: Descriptor) -> anyhow::Result<Describer> {
        let descriptor = self.descriptor.unwrap_or(default);
        if descriptor == Descriptor::Dinov2 {
            ensure!(self.bins.is_none(), "--bins does not apply to dinov2");
        } else {
            ensure!(
                self.input_size.is_none() && self.weights.is_none(),
                "--input-size and --weights need --descriptor dinov2"
            );
        }
        let defaults = Representation::default();
        let representation = Representation {
            descriptor,
            bins: self.bins.unwrap_or(defaults.bins),
            input_size: self.input_size.unwrap_or(defaults.input_size),
            ..defaults
        };
        let mut weight_source = WeightSource::from_env();
        weight_source.local_directory = self.weights.clone().or(weight_source.local_directory);
        Ok(Describer::new(representation, weight_source)?)
    }

    /// Updates the index of `directory`, and prints notes on the images read and skipped.
    pub fn open(
        &self,
        directory: &Path,
        exclude: &[String],
        default: Descriptor,
    ) -> anyhow::Result<Collection> {
        let cache_directory = files::get_cache_directory().ok().filter(|_| !self.no_cache);
        let describer = self.build_describer(default)?;
        let collection =
            Collection::open(directory, exclude, &describer, cache_directory.as_deref())?;
        output::print_notes(&collection.notes);
        let image_count = text::format_count(collection.photos.len(), "image");
        output::print_notes([format!(
            "{image_count}, {} new or changed",
            collection.changed_count
        )]);
        Ok(collection)
    }
}

/// A retrieval method and its parameters.
#[derive(clap::Args)]
pub struct MethodOptions {
    /// graph, nearest, kpca-ocsvm or a registered custom retriever
    #[arg(long, default_value = "graph")]
    method: String,
    /// A parameter of the method; see `reprise list methods`
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
}

impl MethodOptions {
    /// Looks up the method in `registry` and validates its parameters.
    pub fn resolve(&self, registry: &Registry) -> anyhow::Result<(Entry, Parameters)> {
        let method = search::find_method(&search::list_methods(registry), &self.method)
            .map_err(anyhow::Error::msg)?;
        let parameters = settings::parse(&method.signature, &self.assignments)?;
        if let Some(key) = ["marks", "rounds"]
            .iter()
            .find(|key| parameters.contains_key(**key))
        {
            anyhow::bail!(
                "`{key}` sets the simulated user of an experiment; in `reprise serve` you give the marks"
            );
        }
        Ok((method, parameters))
    }
}

/// Fits `method` to `collection`, and prints the method's notes.
pub fn prepare_searcher(
    collection: Collection,
    registry: &Registry,
    method: &Entry,
    parameters: &Parameters,
) -> anyhow::Result<Searcher> {
    let name = method.signature.info.name;
    let step = Step::new(format!("preparing {name}"), None);
    let searcher = Searcher::new(collection, registry);
    let notes = searcher
        .prepare(method, parameters)
        .map_err(|error| anyhow!("{name}: {error}"))?;
    drop(step);
    output::print_notes(notes);
    Ok(searcher)
}
