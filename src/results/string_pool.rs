//! String interning for the rows of results, which repeat a few texts up to millions of times.

use arcstr::ArcStr;
use foldhash::HashSet;

/// A set of shared strings.
#[derive(Default)]
pub(crate) struct StringPool(HashSet<ArcStr>);

impl StringPool {
    /// Returns the pool's copy of `text`, which is added if it is absent.
    pub fn intern(&mut self, text: &str) -> ArcStr {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let shared = ArcStr::from(text);
            self.0.insert(shared.clone());
            shared
        })
    }
}
