//! `reprise cluster DIR`: groups a directory of photographs by their descriptors.

use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;

use super::rows::LabelledRows;
use super::{Arguments, Destination, fit_table, summary, write_rows};
use crate::cli::{output, table_options};
use crate::cluster::DistanceKind;
use crate::data::images::Collection;
use crate::data::reader::{Format, Sheet};
use crate::data::typing::{ColumnType, ExclusionReason, Schema};
use crate::data::{self, Classes, Column, RawTable, Request, Table, Values};
use crate::descriptor::Descriptor;
use crate::files;
use crate::model::Configuration;
use crate::progress::Step;
use crate::report::figures::render_contact_sheet;

/// The photographs of a directory as a table.
pub struct PhotoTable {
    collection: Collection,
    /// A row of features for each photograph.
    pub features: Arc<Table>,
    /// The classes from the request's label file.
    classes: Option<Classes>,
}

impl PhotoTable {
    /// Calls `open` unless `request` has a flag for tables. Fails if one of `output_paths` is a
    /// photograph or the label file.
    pub fn open(
        request: &Request,
        output_paths: &[&Path],
        open: impl FnOnce() -> anyhow::Result<Collection>,
    ) -> anyhow::Result<Self> {
        request.refuse_table_keys("a directory of images")?;
        table_options::ensure_not_read(output_paths.iter().copied(), request)?;
        let collection = open()?;
        for output_path in output_paths {
            let photo_paths = collection.photos.iter().map(|photo| &photo.path);
            files::ensure_not_input(output_path, photo_paths.chain(&collection.skipped_paths))?;
        }
        let (mut classes, matrix) = (None, collection.build_features());
        let note = data::resolve_classes(&mut classes, request, Path::new(""), matrix.rows())?;
        output::print_notes(note);
        let names = collection.describer.representation().list_columns();
        let build_column = |(index, name)| Column {
            name,
            values: Values::Numeric(matrix.iter_rows().map(|row| row[index]).collect()),
        };
        let features = Table::new(names.into_iter().enumerate().map(build_column).collect());
        Ok(Self {
            collection,
            features: features.into(),
            classes,
        })
    }

    /// Writes the columns `file` and `cluster`, and prints the scores if there are classes.
    pub fn write_labels(
        &self,
        destination: Option<&Destination>,
        labels: &[Option<u32>],
    ) -> anyhow::Result<()> {
        let names = self.collection.photos.iter().map(|photo| &*photo.name);
        // Unlike the cells of delimited text, those of a workbook are escaped as CSV.
        let sheet = Sheet {
            format: Format::Workbook,
            header: Some(vec!["file".into()]),
            columns: vec![names.collect()],
            declared: vec![None],
            lines: (1..).take(labels.len()).collect(),
            empty_lines: Vec::new(),
            text_numbers: Default::default(),
            notes: Vec::new(),
        };
        let rows = LabelledRows {
            raw: &RawTable::Sheet(sheet),
            table: &self.features,
            label_columns: &[("cluster".into(), labels.to_vec())],
        };
        let column_type = ColumnType::Excluded(ExclusionReason::Identifier);
        write_rows(destination, &rows, &[("file".into(), column_type)])?;
        if let Some(classes) = &self.classes {
            summary::print_scores(labels, classes);
        }
        Ok(())
    }
}

/// Clusters the photographs under `directory`.
pub fn cluster_photos(
    arguments: &Arguments,
    configuration: &Configuration,
    directory: &Path,
) -> anyhow::Result<()> {
    ensure!(
        !matches!(
            configuration.representation.distance,
            DistanceKind::Precomputed | DistanceKind::CwSsim
        ),
        "photographs are clustered by their descriptors; set `distance` to mixed, euclidean, manhattan or cosine"
    );
    let (request, options) = (arguments.table.build_request(directory), &arguments.photos);
    let photos = PhotoTable::open(&request, &arguments.list_output_paths()?, || {
        (options.descriptor).open(directory, &options.exclude, Descriptor::Dinov2)
    })?;
    let fit = fit_table(
        configuration,
        &photos.features,
        Schema::default(),
        arguments.seed,
    )?;
    let model = (fit.model).with_descriptor(photos.collection.describer.representation())?;
    let file_result =
        arguments.write_plot_and_model(directory, &fit.input, &fit.clustering, &model);
    let sheet_result = options.contact_sheet.as_ref().map_or(Ok(()), |sheet| {
        let _step = Step::new("drawing the contact sheet", None);
        let title = super::plot::format_title(directory, model.method_name());
        let content = render_contact_sheet(
            &title,
            &photos.collection.photos,
            &fit.clustering,
            sheet.format,
        )?;
        anyhow::Ok(files::write_atomically(&sheet.path, &content)?)
    });
    summary::print_result(configuration, &fit.clustering, &fit.input, &[]);
    photos.write_labels(arguments.output.as_ref(), &fit.clustering.labels)?;
    file_result.and(sheet_result)
}
