//! Tokenizes one line of ARFF.

use std::borrow::Cow;

use crate::data::message::format_excerpt;

/// The unread part of a line.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rest: &'a str,
    /// Whether an unquoted value ends at a blank, as in Weka, and not only at a comma.
    pub splits_at_blanks: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(rest: &'a str, splits_at_blanks: bool) -> Self {
        Self {
            rest,
            splits_at_blanks,
        }
    }

    /// Whether only blanks or a comment remain.
    pub fn is_done(&self) -> bool {
        matches!(self.rest.trim_ascii_start().as_bytes(), [] | [b'%', ..])
    }

    /// Consumes `symbol` if it is next, and returns whether it was.
    pub fn consume_symbol(&mut self, symbol: char) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(symbol);
        rest.map(|rest| self.rest = rest).is_some()
    }

    /// Calls `read_item` for each item of a list, from after its `{` to its `}`.
    pub fn read_list(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        while !self.consume_symbol('}') {
            if self.is_done() || self.consume_symbol('{') {
                return Err("the list has no closing `}`".into());
            }
            read_item(self)?;
            self.consume_symbol(',');
        }
        Ok(())
    }

    /// Reads the next value. It is [`Cow::Owned`] exactly if it was quoted.
    pub fn read_value(&mut self) -> Result<Cow<'a, str>, String> {
        self.read_token(self.splits_at_blanks)
    }

    /// Reads a name or an index, which always ends at a blank unless it is quoted.
    pub fn read_word(&mut self) -> Result<Cow<'a, str>, String> {
        self.read_token(true)
    }

    fn read_token(&mut self, ends_at_blank: bool) -> Result<Cow<'a, str>, String> {
        let text = self.rest.trim_ascii_start();
        let mut characters = text.chars();
        let Some(quote @ ('\'' | '"')) = characters.next() else {
            let is_end = |byte: u8| {
                matches!(byte, b',' | b'{' | b'}' | b'%')
                    || (ends_at_blank && byte.is_ascii_whitespace())
            };
            let (value, rest) = text.split_at(text.bytes().position(is_end).unwrap_or(text.len()));
            self.rest = rest;
            return Ok(Cow::Borrowed(value.trim_ascii_end()));
        };
        let mut value = String::new();
        while let Some(character) = characters.next() {
            if character == quote {
                self.rest = characters.as_str();
                return Ok(Cow::Owned(value));
            }
            value.extend(match character {
                '\\' => characters.next().map(|escaped| match escaped {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                }),
                _ => Some(character),
            });
        }
        Err(format!(
            "the quotation `{}` is not closed",
            format_excerpt(text)
        ))
    }
}
