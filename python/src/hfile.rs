//! Writing and reading HFiles.

use std::path::PathBuf;

use oncewrite::{HFileBuilder, HFileReader};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arrow;
use crate::call::{Slot, attached, detached, interruptible, raise};
use crate::convert::{bytes_of, extract, options, plain, wrong_type};

type Any<'py> = Bound<'py, PyAny>;

/// The base of `oncewrite.HFileBuilder`, so that `put` is one native call.
#[pyclass(frozen, subclass, module = "oncewrite._native")]
pub(crate) struct Builder(Slot<HFileBuilder>);

#[pymethods]
impl Builder {
    #[new]
    fn new(py: Python<'_>, json: &str) -> PyResult<Self> {
        let options = options(json)?;
        Ok(Self(Slot::new(detached(py, || HFileBuilder::new(options))?, "this builder was finished or abandoned")))
    }

    /// Add one cell. Text is written as UTF-8. With no timestamp, the cell gets the builder's.
    #[pyo3(signature = (row, family, qualifier, value, timestamp = None))]
    fn put(
        &self,
        row: &Any<'_>,
        family: &Any<'_>,
        qualifier: &Any<'_>,
        value: &Any<'_>,
        timestamp: Option<&Any<'_>>,
    ) -> PyResult<()> {
        let py = row.py();
        let bytes = |given, role| bytes_of(given)?.ok_or_else(|| wrong_type(role, "bytes or str", given));
        let (row, family) = (bytes(row, "the row key")?, bytes(family, "the family")?);
        let (qualifier, value) = (bytes(qualifier, "the qualifier")?, bytes(value, "the value")?);
        let timestamp =
            timestamp.map(|given| extract(given, "the timestamp", "milliseconds in an int of 64 bits")).transpose()?;
        self.0.with(py, |builder| attached(|| builder.put(&row, &family, &qualifier, &value, timestamp)))
    }

    fn _write(&self, frame: &Any<'_>, json: &str) -> PyResult<()> {
        let (py, frames, options) = (frame.py(), arrow::frames(frame)?, options(json)?);
        self.0.with(py, |builder| interruptible(py, |interrupt| builder.write(frames, &options, interrupt)))
    }

    fn _finish<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let builder = self.0.take(py)?;
        plain(py, &interruptible(py, |interrupt| builder.finish(interrupt))?)
    }

    fn _is_ended(&self, py: Python<'_>) -> bool {
        self.0.is_ended(py)
    }

    /// Drop all cells, and publish nothing.
    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        self.0.close(py)
    }
}

/// One value of an HFile, and where it stands in the table.
#[pyclass(frozen, get_all, module = "oncewrite")]
pub(crate) struct Cell {
    row: Py<PyBytes>,
    family: Py<PyBytes>,
    qualifier: Py<PyBytes>,
    timestamp: i64,
    kind: &'static str,
    value: Py<PyBytes>,
}

impl Cell {
    fn fields(&self, py: Python<'_>) -> ([&[u8]; 4], i64, &str) {
        (
            [&self.row, &self.family, &self.qualifier, &self.value].map(|bytes| bytes.as_bytes(py)),
            self.timestamp,
            self.kind,
        )
    }
}

#[pymethods]
impl Cell {
    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let form =
            PyString::new(py, "Cell(row={!r}, family={!r}, qualifier={!r}, timestamp={}, kind={!r}, value={!r})");
        form.call_method1("format", (&self.row, &self.family, &self.qualifier, self.timestamp, self.kind, &self.value))
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> bool {
        self.fields(py) == other.fields(py)
    }
}

#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Reader(Slot<HFileReader>, PathBuf);

#[pymethods]
impl Reader {
    #[new]
    fn new(path: &Any<'_>) -> PyResult<Self> {
        let (py, path) = (path.py(), extract::<PathBuf>(path, "the file", "a path")?);
        Ok(Self(Slot::new(detached(py, || HFileReader::open(&path))?, "this reader was closed"), path))
    }

    fn __iter__(reader: PyRef<'_, Self>) -> PyRef<'_, Self> {
        reader
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Cell>> {
        self.0.with(py, |reader| {
            let Some(cell) = oncewrite::catch_panic(|| reader.next_cell()).map_err(raise)? else { return Ok(None) };
            let [row, family, qualifier, value] =
                [cell.row, cell.family, cell.qualifier, cell.value].map(|bytes| PyBytes::new(py, bytes).unbind());
            Ok(Some(Cell { row, family, qualifier, timestamp: cell.timestamp, kind: cell.kind.name(), value }))
        })
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        plain(py, &self.0.with(py, |reader| detached(py, || reader.info()))?)
    }

    fn verify(&self, py: Python<'_>) -> PyResult<u64> {
        interruptible(py, |interrupt| HFileReader::verify(&self.1, interrupt))
    }
}
