//! The scores of a result directory, in the form that tables, figures and claims use.
//!
//! A [`Summary`] averages over seeds. A [`Query`] takes from it a [`Selection`] of [`Point`]s,
//! which a view splits along its axes until one point is left in each part.
//!
//! ```no_run
//! use reprise::report::scores::{Query, Summary};
//! use reprise::spec::views::{Axis, Filter};
//! use reprise::results::Results;
//!
//! let results = Results::read("results/sweep".as_ref())?;
//! let summary = Summary::new(&results)?;
//! let x = Axis::Parameter("dc".into());
//! let selection = summary.select(&Query {
//!     metrics: &["accuracy".into()],
//!     filter: &Filter::default(),
//!     layout_axes: &[x.clone(), Axis::Method],
//!     mean_over: &[],
//! });
//! let panels = selection.list_remaining_axes(&[x.clone(), Axis::Method]);
//! for panel in selection.split(&panels) {
//!     for line in panel.split(&[Axis::Method]) {
//!         println!("{}: {}", panel.label(&panels), line.format_legend(&[Axis::Method]));
//!         for point in line.points() {
//!             println!("{:?} {:?}", point.number(&x), point.mean());
//!         }
//!     }
//! }
//! # anyhow::Ok(())
//! ```

mod inert_parameter;
mod query;
mod ranking;
mod scale;
mod seeds;
mod selection;
mod summary;
mod sweeps;

pub use query::{BestDisplay, Query};
pub use ranking::Ranking;
pub use seeds::{Estimate, MissingScore, Outcome};
pub(crate) use selection::describe_adjustments;
pub use selection::{Point, RECONSTRUCTION_NOTE, Selection};
pub use summary::{Setting, Summary, WHOLE_SET};
