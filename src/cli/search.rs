//! `reprise search`: ranks a directory's images by similarity to a query image.

use std::io::Cursor;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use image::ImageFormat;

use super::{image_options, output};
use crate::data::images;
use crate::descriptor::Descriptor;
use crate::files;
use crate::registry::Registry;
use crate::search::{self, MAX_SHEET_RESULTS, PAGE_SIZE};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    directory: image_options::DirectoryOptions,
    /// The query image, inside or outside the directory
    image: PathBuf,
    /// The number of results to print
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(PAGE_SIZE).unwrap())]
    top: NonZeroUsize,
    /// Draw the results to this .png or .jpg file
    #[arg(long, value_name = "FILE")]
    sheet: Option<PathBuf>,
    #[command(flatten)]
    method: image_options::MethodOptions,
}

pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    // Validate the arguments before the slow indexing of the directory.
    let (method, parameters) = arguments.method.resolve(registry)?;
    let attach_query_path = |error: images::DecodeError| error.with_path(&arguments.image);
    let bytes = images::read_bytes(&arguments.image).map_err(attach_query_path)?;
    let query_image = images::decode_bytes(&bytes).map_err(attach_query_path)?;
    let describer = arguments
        .directory
        .descriptor
        .build_describer(Descriptor::Combined)?;
    (describer.check_image(&query_image)).map_err(attach_query_path)?;
    let sheet = arguments.sheet.as_deref();
    let format = sheet
        .map(|sheet| check_sheet_path(sheet, &arguments.image))
        .transpose()?;

    let collection = arguments.directory.open(Descriptor::Combined)?;
    if let Some(sheet) = sheet {
        let indexed_paths = collection.photos.iter().map(|photo| &photo.path);
        files::ensure_not_input(sheet, indexed_paths.chain(&collection.skipped_paths))?;
    }
    let searcher = image_options::prepare_searcher(collection, registry, &method, &parameters)?;
    let example = searcher.resolve_example(&bytes, &query_image, Some(&arguments.image))?;
    let ranking = searcher.rank(&method, &parameters, &example, &[])?;
    let photos = &searcher.collection.photos;
    let top = arguments.top.get().min(photos.len());
    output::print(search::format_ranking_csv(photos, &ranking, top, &[])?)?;

    if let Some((sheet, format)) = sheet.zip(format) {
        if top > MAX_SHEET_RESULTS {
            output::print_notes([format!(
                "the sheet shows the first {MAX_SHEET_RESULTS} results"
            )]);
        }
        let mut encoded = Cursor::new(Vec::new());
        search::draw_sheet(photos, &ranking.order[..top], &example, &query_image)?
            .write_to(&mut encoded, format)?;
        files::write_atomically(sheet, encoded.get_ref())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check_sheet_path(sheet: &Path, query: &Path) -> anyhow::Result<ImageFormat> {
    files::ensure_not_input(sheet, [query])?;
    ImageFormat::from_path(sheet)
        .ok()
        .filter(|format| matches!(format, ImageFormat::Png | ImageFormat::Jpeg))
        .with_context(|| {
            format!(
                "--sheet {}: the name must end in .png or .jpg",
                sheet.display()
            )
        })
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};
    use image::{Rgb, RgbImage};

    use super::*;
    use crate::method::{Info, Method, MethodError, Seed};
    use crate::retrieval::{Index, Input, Mark, Query, Ranking, Retriever};

    /// Ranks two images as `[first_row, 0]` for any query.
    #[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
    struct FixedOrder {
        first_row: u32,
    }

    impl Method for FixedOrder {
        const INFO: Info = Info {
            name: "fixed-order",
            summary: "",
            source: "",
            reconstruction: false,
        };
    }

    impl Retriever for FixedOrder {
        fn index(&self, _: &Input, _: Seed) -> Result<Box<dyn Index>, MethodError> {
            Ok(Box::new(self.clone()))
        }
    }

    impl Index for FixedOrder {
        fn rank(&self, _: Query<'_>, _: &[Mark]) -> Ranking {
            let (order, scores) = (vec![self.first_row, 0], vec![1.0, 0.0]);
            Ranking { order, scores }
        }
    }

    #[test]
    fn a_custom_retriever_is_listed_used_and_checked() {
        let registry = Registry::default().with_retriever::<FixedOrder>();
        let methods = search::list_methods(&registry);
        let names: Vec<_> = methods
            .iter()
            .map(|method| method.signature.info.name)
            .collect();
        assert_eq!(names, ["nearest", "kpca-ocsvm", "graph", "fixed-order"]);

        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| directory.path().join(name).display().to_string();
        for (name, colour) in [("0.png", [200, 0, 0]), ("1.png", [0, 0, 200])] {
            RgbImage::from_pixel(8, 8, Rgb(colour))
                .save(path(name))
                .unwrap();
        }
        let run_search = |assignment: &str| {
            let options = "--no-cache --method fixed-order --set".split(' ');
            let paths = [
                path(""),
                path("0.png"),
                "--sheet".into(),
                path(".sheet.png"),
            ];
            let words = paths
                .iter()
                .map(String::as_str)
                .chain(options)
                .chain([assignment]);
            let parser = Arguments::augment_args(clap::Command::new("search").no_binary_name(true));
            main(
                &Arguments::from_arg_matches(&parser.get_matches_from(words))?,
                &registry,
            )
        };
        assert_eq!(run_search("first_row=1").unwrap(), ExitCode::SUCCESS);
        let sheet = image::open(path(".sheet.png")).unwrap().into_rgb8();
        assert_eq!(sheet[(100, 100)], Rgb([0, 0, 200]));
        let error = run_search("first_row=2").unwrap_err().to_string();
        assert!(error.contains("a row index below 2"), "{error}");
    }
}
