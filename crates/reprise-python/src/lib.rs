//! `reprise._native`, the extension module of the Python package. `python/reprise/_native.pyi`
//! declares its interface.

mod clustering;
mod command;
mod data;
mod execution;
mod images;
mod metrics;
mod registry;
mod settings;
mod transformers;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;

pyo3::create_exception!(
    reprise,
    RepriseWarning,
    PyUserWarning,
    "A note that the command line would print, such as that a column was left out."
);

#[pymodule]
mod _native {
    use pyo3::prelude::*;
    use reprise::machine::detect_memory_budget;
    use reprise::method::memory;

    #[pymodule_export]
    use super::{
        RepriseWarning,
        clustering::{Configuration, Model},
        command::{get_command, read_scores, read_spec_name, run_command_line},
        data::{Data, Schema},
        images::Searcher,
        metrics::{score_clustering, score_rankings},
        registry::describe_registry,
        transformers::Projection,
    };

    #[pymodule_init]
    fn initialise_module(module: &Bound<'_, PyModule>) -> PyResult<()> {
        memory::set_total_budget(detect_memory_budget(None));
        super::command::register_program(module)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
