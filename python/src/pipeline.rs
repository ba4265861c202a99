//! The pipeline.

use std::path::PathBuf;

use oncewrite::{Input, Pipeline, Status};
use pyo3::prelude::*;

use crate::arrow;
use crate::call::{detached, interruptible};
use crate::convert::{extract, options, plain};

/// Runs over the files whose options `files` has, or else over `frame`.
#[pyfunction]
pub(crate) fn run_pipeline<'py>(
    json: &str,
    files: Option<&str>,
    frame: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let pipeline = Pipeline::new(options(json)?);
    let input = match files {
        Some(files) => Input::Files(options(files)?),
        None => Input::Frames(arrow::frames(frame)?),
    };
    plain(frame.py(), &interruptible(frame.py(), |interrupt| pipeline.run(input, interrupt))?)
}

#[pyfunction]
pub(crate) fn status<'py>(out: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let path: PathBuf = extract(out, "the folder", "a path")?;
    plain(out.py(), &detached(out.py(), || Status::of(&path))?)
}
