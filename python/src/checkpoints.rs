//! Checkpoints.

use std::path::PathBuf;

use oncewrite::Offsets;
use pyo3::prelude::*;

use crate::call::detached;
use crate::convert::extract;

#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Checkpoints(oncewrite::Checkpoints);

#[pymethods]
impl Checkpoints {
    #[new]
    fn new(folder: &Bound<'_, PyAny>) -> PyResult<Self> {
        let path: PathBuf = extract(folder, "the folder", "a path")?;
        detached(folder.py(), || oncewrite::Checkpoints::open(&path)).map(Self)
    }

    fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    fn load(&self, py: Python<'_>) -> PyResult<Offsets> {
        detached(py, || self.0.load())
    }

    fn commit(&self, offsets: &Bound<'_, PyAny>, expected: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let read = |offsets| extract::<Offsets>(offsets, "offsets", "a dict from (topic, partition) to a whole number");
        let (py, offsets, expected) = (offsets.py(), read(offsets)?, expected.map(read).transpose()?);
        detached(py, || self.0.commit(&offsets, expected.as_ref()))
    }
}
