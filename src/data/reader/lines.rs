//! Line splitting and counting for text whose lines end in LF, CRLF or CR.

use rayon::prelude::*;

/// Iterates over the lines of `text`, each with its terminator.
pub fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', text.as_bytes());
        let length = end.map_or(text.len(), |end| {
            end + 1 + usize::from(text[end..].starts_with("\r\n"))
        });
        let (line, rest) = text.split_at(length);
        text = rest;
        (length > 0).then_some(line)
    })
}

/// Counts the line terminators in `text`, which must not end between a CR and its LF.
pub fn count_line_ends(text: &[u8]) -> usize {
    let Some((last, _)) = text.split_last() else {
        return 0;
    };
    let ends_line = |(&byte, &next): (&u8, &u8)| {
        u8::from((byte == b'\n') | ((byte == b'\r') & (next != b'\n')))
    };
    // Summing `u8` flags per 128-byte block lets the compiler vectorise the loop.
    let blocks = text.chunks(128).zip(text[1..].chunks(128));
    let counts =
        blocks.map(|(bytes, next)| usize::from(bytes.iter().zip(next).map(ends_line).sum::<u8>()));
    counts.sum::<usize>() + usize::from(matches!(last, b'\n' | b'\r'))
}

/// Returns a close upper bound on the number of lines of `text`, which is counted in parallel.
pub fn bound_line_count(text: &[u8]) -> usize {
    // A CRLF that spans two blocks counts twice.
    text.par_chunks(1 << 20).map(count_line_ends).sum::<usize>() + 1
}

/// Consecutive whole lines of a file.
#[derive(Clone, Copy)]
pub struct LineChunk<'a> {
    pub text: &'a str,
    /// The 1-based line number at which `text` starts.
    pub first_line: usize,
}

impl<'a> LineChunk<'a> {
    pub fn new(text: &'a str) -> Self {
        let first_line = 1;
        Self { text, first_line }
    }

    /// Returns the line number of the byte at `offset`.
    pub fn find_line(self, offset: usize) -> usize {
        self.first_line + count_line_ends(&self.text.as_bytes()[..offset])
    }

    /// Removes and returns the first `length` bytes, which must end at a line boundary.
    pub fn take_bytes(&mut self, length: usize) -> Self {
        let (text, rest) = self.text.split_at(length);
        let taken = Self { text, ..*self };
        (self.first_line, self.text) = (self.find_line(length), rest);
        taken
    }

    /// Removes the first `line_count` lines.
    pub fn skip_lines(&mut self, line_count: usize) {
        self.take_bytes(split_lines(self.text).take(line_count).map(str::len).sum());
    }

    /// Removes and returns the next chunks to parse in parallel: enough to occupy all threads,
    /// and few enough that their cells are still in the CPU cache when they are appended.
    pub fn take_batch(&mut self, column_count: usize) -> Vec<Self> {
        let min_length = (1024 * column_count).max(256 * 1024);
        let take_chunk = || {
            let start = self.text.floor_char_boundary(min_length);
            let line = split_lines(&self.text[start..]).next().unwrap_or("");
            (!self.text.is_empty()).then(|| self.take_bytes(start + line.len()))
        };
        std::iter::from_fn(take_chunk)
            .take(8 * rayon::current_num_threads())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn count_line_ends_agrees_with_split_lines(text in "[aé\r\n]{0,300}") {
            let expected = split_lines(&text).filter(|line| line.ends_with(['\r', '\n'])).count();
            prop_assert_eq!(count_line_ends(text.as_bytes()), expected);
            prop_assert_eq!(split_lines(&text).collect::<String>(), text.as_str());
        }
    }
}
