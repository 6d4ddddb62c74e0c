//! A TOML document with the byte span of each key and value.

use std::ops::Range;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::SpecError;

/// A value with its byte span.
pub type SpannedValue<'a> = Spanned<DeValue<'a>>;

/// A table whose keys are removed as they are parsed.
#[derive(Clone)]
pub struct Section<'a> {
    /// The span of the table's header.
    pub span: Range<usize>,
    table: DeTable<'a>,
}

/// A key with its value.
#[derive(Clone)]
pub struct Pair<'a> {
    /// The key.
    pub key: Spanned<String>,
    /// The value.
    pub value: SpannedValue<'a>,
}

/// Deserialises `value` as `T`.
pub fn read<T: DeserializeOwned>(value: &SpannedValue<'_>) -> Result<T, SpecError> {
    T::deserialize(value.clone().into_deserializer()).map_err(|error| {
        let error = SpecError::from(error);
        SpecError {
            span: error.span.or(Some(value.span())),
            ..error
        }
    })
}

impl<'a> Section<'a> {
    /// Parses a whole document.
    pub fn parse(text: &'a str) -> Result<Self, SpecError> {
        Ok(Self {
            span: 0..0,
            table: DeTable::parse(text)?.into_inner(),
        })
    }

    /// Converts `value` to a table; `remedy` completes the error message if it is not one.
    pub fn from_value(value: SpannedValue<'a>, remedy: &str) -> Result<Self, SpecError> {
        let span = value.span();
        match value.into_inner() {
            DeValue::Table(table) => Ok(Self { span, table }),
            _ => Err(SpecError::at(span, format!("expected a table; {remedy}"))),
        }
    }

    /// Removes and returns the value of `key`.
    pub fn take(&mut self, key: &str) -> Option<SpannedValue<'a>> {
        self.table.remove(key)
    }

    /// Removes the value of `key`, and deserialises it as `T`.
    pub fn take_as<T: DeserializeOwned>(
        &mut self,
        key: &str,
    ) -> Result<Option<Spanned<T>>, SpecError> {
        self.take(key)
            .map(|value| Ok(Spanned::new(value.span(), read(&value)?)))
            .transpose()
    }

    /// Removes the tables written `[[key]]`, of which there must be at least one.
    pub fn take_sections(&mut self, key: &str) -> Result<Vec<Self>, SpecError> {
        let sections = Some(self.take_optional_sections(key)?);
        sections.filter(|it| !it.is_empty()).ok_or_else(|| {
            SpecError::without_span(format!("the spec has no [[{key}]]; add one with a `name`"))
        })
    }

    /// Removes the tables written `[[key]]`.
    pub fn take_optional_sections(&mut self, key: &str) -> Result<Vec<Self>, SpecError> {
        let remedy = format!("start each with [[{key}]], in double brackets");
        let Some(value) = self.take(key) else {
            return Ok(Vec::new());
        };
        let span = value.span();
        match value.into_inner() {
            DeValue::Array(list) => list
                .into_iter()
                .map(|item| Self::from_value(item, &remedy))
                .collect(),
            _ => Err(SpecError::at(
                span,
                format!("expected a list of tables; {remedy}"),
            )),
        }
    }

    /// Returns the remaining keys with their values.
    pub fn pairs(&self) -> Vec<Pair<'a>> {
        let to_pair = |(key, value): (&Spanned<_>, &SpannedValue<'a>)| Pair {
            key: Spanned::new(key.span(), ToString::to_string(key.get_ref())),
            value: value.clone(),
        };
        self.table.iter().map(to_pair).collect()
    }

    /// Deserialises the remaining keys as `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, SpecError> {
        read(&Spanned::new(
            self.span.clone(),
            DeValue::Table(self.table.clone()),
        ))
    }
}

/// Returns the span of `key` in entry `index` of `section`, or else the span of that entry.
pub fn find_span(text: &str, section: &str, index: usize, key: &str) -> Option<Range<usize>> {
    let section = Section::parse(text).ok()?.take(section)?;
    let entry = section
        .get_ref()
        .as_array()
        .map_or(Some(&section), |list| list.get(index))?;
    let value = entry.get_ref().as_table().and_then(|table| table.get(key));
    Some(value.unwrap_or(entry).span())
}
