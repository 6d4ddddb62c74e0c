//! Parses the reference labellings of a `[[dataset]]`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Section;
use super::error::SpecError;
use crate::data::{Request, catalog};

/// How a data set with several reference labellings is scored.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LabellingRule {
    /// Each labelling is a data set of its own, titled `TITLE:LABELLING`.
    Each,
    /// Each score is the best over the labellings.
    Best,
}

/// The `labellings` key, and the list that `label` or `label_file` holds.
pub struct Labellings {
    pub rule: Option<LabellingRule>,
    columns: Vec<String>,
    files: Vec<String>,
}

impl Labellings {
    /// Removes `labellings` from `section`, and `label` or `label_file` if it is a list.
    pub fn read(section: &mut Section<'_>, is_suite: bool) -> Result<Self, SpecError> {
        let (columns, files) = (
            take_list(section, "label")?,
            take_list(section, "label_file")?,
        );
        if !columns.is_empty() && !files.is_empty() {
            let message =
                "`label` and `label_file` are both lists; give several values to only one";
            return Err(SpecError::at(section.span.clone(), message));
        }
        let default_rule = match is_suite {
            true => Some(LabellingRule::Best),
            false => (columns.len() + files.len() > 0).then_some(LabellingRule::Each),
        };
        let rule = section
            .take_as("labellings")?
            .map(toml::Spanned::into_inner);
        Ok(Self {
            rule: rule.or(default_rule),
            columns,
            files,
        })
    }

    /// Returns the name and request of each labelling of `request`; none if it has no labels.
    pub fn expand(&self, request: &Request) -> Vec<(String, Request)> {
        let is_catalogue_data = request.path.is_none() && request.generate.is_none();
        let name = request.name.as_deref().filter(|_| is_catalogue_data);
        let entry = name.and_then(|name| catalog::find_entry(name).ok());
        let battery_labellings = entry
            .map(catalog::Entry::list_labellings)
            .unwrap_or_default();
        let with_column = |column: &String| {
            let mut request = request.clone();
            request.label = Some(column.clone());
            // The other labellings must not become features.
            if request.label_file.is_none() && battery_labellings.is_empty() {
                request.ignore.extend(self.columns.iter().cloned());
            }
            (column.clone(), request)
        };
        let with_file = |file: &String| {
            let label_file = Some(PathBuf::from(file));
            (
                file.clone(),
                Request {
                    label_file,
                    ..request.clone()
                },
            )
        };
        if !self.files.is_empty() {
            self.files.iter().map(with_file).collect()
        } else if !self.columns.is_empty() {
            self.columns.iter().map(with_column).collect()
        } else if request.label.is_some() || request.label_file.is_some() {
            request.label.iter().map(with_column).collect()
        } else {
            battery_labellings.iter().map(with_column).collect()
        }
    }
}

/// Removes and returns the value of `key` if it is a list.
fn take_list(section: &mut Section<'_>, key: &str) -> Result<Vec<String>, SpecError> {
    let mut pairs = section.pairs().into_iter();
    if !pairs.any(|pair| pair.key.get_ref() == key && pair.value.get_ref().is_array()) {
        return Ok(Vec::new());
    }
    match section.take_as::<Vec<String>>(key)? {
        Some(list) if list.get_ref().is_empty() => Err(SpecError::at(
            list.span(),
            format!("`{key}` is an empty list; name a labelling, or remove it"),
        )),
        list => Ok(list.map(toml::Spanned::into_inner).unwrap_or_default()),
    }
}
