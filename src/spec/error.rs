//! Spec errors and their rendering.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::text;

/// An error in a spec, with its location.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecError {
    /// The cause and its remedy.
    pub message: String,
    /// The byte range at fault; `None` for a missing key.
    pub span: Option<Range<usize>>,
}

impl SpecError {
    /// Creates an error located at `span`.
    pub fn at(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: Some(span),
        }
    }

    /// Creates an error about the spec as a whole.
    pub fn without_span(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: None,
        }
    }

    /// Renders the message with the file name and the annotated line of `source`. If there are
    /// command-line `changes`, `source` differs from the file, so they are named instead of a line.
    pub fn render(&self, file: &Path, source: &str, changes: &[String]) -> String {
        let file = file.display().to_string();
        if !changes.is_empty() {
            return format!("{file} with {}: {}", changes.join(" "), self.message);
        }
        let Some(span) = self
            .span
            .clone()
            .filter(|span| source.get(span.clone()).is_some())
        else {
            return format!("{file}: {}", self.message);
        };
        let snippet = Snippet::source(source)
            .path(file)
            .annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR
            .no_name()
            .primary_title(&self.message)
            .element(snippet)];
        Renderer::plain().render(&report)
    }
}

impl From<toml::de::Error> for SpecError {
    fn from(error: toml::de::Error) -> Self {
        Self {
            message: rewrite_serde_message(error.message()),
            span: error.span(),
        }
    }
}

/// Rewrites serde's "unknown field `x`, expected one of `a`, `b`" to suggest the closest name.
pub fn rewrite_serde_message(message: &str) -> String {
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    let kind = kinds
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (kind, quoted.split_first()) {
        (Some((_, kind)), Some((word, known))) => text::format_unknown_name(kind, word, known),
        _ => message.replace("missing field", "missing key"),
    }
}
