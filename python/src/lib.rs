//! `oncewrite._native`. Each function converts its arguments, calls the core once and maps the error.

mod arrow;
mod call;
mod checkpoints;
mod claims;
mod convert;
mod fields;
mod hfile;
mod keys;
mod pipeline;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        checkpoints::Checkpoints,
        claims::{Attempt, Batch, Claims},
        hfile::{Builder, Cell, Reader},
        keys::{Keys, key_columns},
        pipeline::{run_pipeline, status},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| oncewrite::cli::main(arguments))
    }
}
