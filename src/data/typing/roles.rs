//! Resolves the column names of a request to a role for each column.

use std::collections::HashMap;

use super::source::Source;
use crate::data::message::{format_excerpt, sanitize_text};
use crate::data::reader::DeclaredType;
use crate::data::value::split_words;
use crate::data::{DataError, Request};
use crate::text;

/// How a column's type is determined.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Label,
    /// The request specifies the type.
    Requested(DeclaredType),
    /// The file or the catalogue declares the type.
    Declared(DeclaredType),
    Inferred,
}

/// Returns each column's role. `request` overrides the types that the file declares.
pub fn assign_roles(
    source: Source,
    names: &[String],
    request: &Request,
) -> Result<Vec<Role>, DataError> {
    let finder = ColumnFinder::new(names);
    let declared_types = source.list_declared_types();
    let mut roles: Vec<Role> = declared_types
        .iter()
        .map(|declared| declared.clone().map_or(Role::Inferred, Role::Declared))
        .collect();
    let mut keys: Vec<Option<&'static str>> = vec![None; names.len()];
    let columns_with_levels: Vec<String> = request.levels.keys().cloned().collect();
    for (key, requested_names) in [
        ("label", request.label.as_slice()),
        ("numeric", &request.numeric),
        ("categorical", &request.categorical),
        ("ignore", &request.ignore),
        ("ordinal", &request.ordinal),
        ("levels", &columns_with_levels),
    ] {
        let requested_names: Vec<&str> = match key {
            "label" | "levels" => requested_names.iter().map(String::as_str).collect(),
            _ => requested_names
                .iter()
                .flat_map(|list| finder.split_names(list))
                .collect(),
        };
        for name in requested_names {
            let column = finder
                .find_index(name)
                .map_err(|message| DataError::with_key(key, message))?;
            match (keys[column].replace(key), key) {
                (None, _) | (Some("ordinal"), "levels") => {}
                // A label stays a label under any other key.
                (Some("label"), _) => {
                    keys[column] = Some("label");
                    continue;
                }
                (Some(previous_key), _) if previous_key == key => {}
                (Some(previous_key), _) => {
                    let message = format!(
                        "`{}` is under both `{previous_key}` and `{key}`; keep one",
                        format_excerpt(name)
                    );
                    return Err(DataError::with_key(key, message));
                }
            }
            let declared_levels = match &declared_types[column] {
                Some(DeclaredType::Categorical(levels) | DeclaredType::Ordinal(levels)) => {
                    levels.clone()
                }
                _ => Vec::new(),
            };
            roles[column] = match key {
                "label" => Role::Label,
                "numeric" => Role::Requested(DeclaredType::Numeric),
                "categorical" => Role::Requested(DeclaredType::Categorical(declared_levels)),
                "ignore" => Role::Requested(DeclaredType::Ignored),
                "ordinal" => Role::Requested(DeclaredType::Ordinal(declared_levels)),
                _ => Role::Requested(DeclaredType::Ordinal(request.levels[name].clone())),
            };
        }
    }
    Ok(roles)
}

struct ColumnFinder<'a> {
    names: &'a [String],
    exact_indices: HashMap<&'a str, usize>,
    /// Keyed by lower-case letters and digits only; `None` if two columns have that key.
    normalized_indices: HashMap<String, Option<usize>>,
    /// The largest number of commas in a column name.
    max_commas: usize,
}

impl<'a> ColumnFinder<'a> {
    fn new(names: &'a [String]) -> Self {
        let mut normalized_indices = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            normalized_indices
                .entry(split_words(name).concat())
                .and_modify(|index| *index = None)
                .or_insert(Some(column));
        }
        Self {
            names,
            exact_indices: names.iter().map(String::as_str).zip(0..).collect(),
            normalized_indices,
            max_commas: names
                .iter()
                .map(|name| name.matches(',').count())
                .max()
                .unwrap_or(0),
        }
    }

    /// Splits a `list` such as `sex,weight, kg` at the commas that are not part of a column name.
    fn split_names<'l>(&self, mut list: &'l str) -> Vec<&'l str> {
        let mut names = Vec::new();
        loop {
            let ends = list
                .match_indices(',')
                .map(|(end, _)| end)
                .chain([list.len()]);
            let is_name = |&end: &usize| self.exact_indices.contains_key(list[..end].trim());
            let longest = ends.take(self.max_commas + 1).filter(is_name).last();
            let end = longest.or(list.find(',')).unwrap_or(list.len());
            names.push(&list[..end]);
            match list.get(end + 1..) {
                Some(rest) => list = rest,
                None => return names,
            }
        }
    }

    /// Returns the index of the column called `name`, or of the column at that 1-based position.
    fn find_index(&self, name: &str) -> Result<usize, String> {
        let find_normalized = || *self.normalized_indices.get(&split_words(name).concat())?;
        let find_by_position = || {
            name.parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|&index| index < self.names.len())
        };
        let index = self
            .exact_indices
            .get(name.trim())
            .copied()
            .or_else(find_normalized)
            .or_else(find_by_position);
        index.ok_or_else(|| sanitize_text(&text::format_unknown_name("column", name, self.names)))
    }
}
