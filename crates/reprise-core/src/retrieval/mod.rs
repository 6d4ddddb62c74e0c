//! Retrieval methods. Each has one module and one entry in [`METHODS`].

mod graph;
mod kpca_ocsvm;
mod method;
mod nearest;
mod one_class;
mod ranking;
mod simulate;
mod space;
mod stage_cache;
mod tail;

pub use crate::descriptor::{Descriptor, Representation, Scale};
pub use graph::Graph;
pub use kpca_ocsvm::{KpcaOcsvm, Oracle};
pub use method::{
    Entry, Feedback, Index, Input, Mark, Marks, Query, Ranking, Retrieved, Retriever, Search,
    WholeCluster,
};
pub use nearest::Nearest;
pub use one_class::{Kernel, OneClass};
pub use simulate::simulate_feedback;
pub use space::Reduce;
pub use stage_cache::StageCache;
pub use tail::RankingTail;

/// Every built-in retrieval method.
pub const METHODS: &[Entry] = &[
    Entry::new::<Nearest>(),
    Entry::new::<KpcaOcsvm>(),
    Entry::new::<Oracle>(),
    Entry::new::<Graph>(),
];
