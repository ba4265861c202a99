//! Claims. The context managers that users see are built on these, in Python.

use std::sync::Arc;

use oncewrite::options::KeySpec;
use oncewrite::{Interrupt, Step, occasionally};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::arrow;
use crate::call::{Slot, attached, detached, interruptible};
use crate::convert::{extract, options, plain};
use crate::keys::{Keys, push_event_time, push_event_times, push_key, push_keys};

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Claims(Slot<Arc<oncewrite::Claims>>);

impl Claims {
    /// A call keeps the store open, so that `close` never waits for it.
    fn core(&self, py: Python<'_>) -> PyResult<Arc<oncewrite::Claims>> {
        self.0.with(py, |claims| Ok(claims.clone()))
    }

    fn one(&self, key: &Any<'_>, event_time: Option<&Any<'_>>) -> PyResult<(Arc<oncewrite::Claims>, oncewrite::Keys)> {
        let claims = self.core(key.py())?;
        let mut keys = attached(|| claims.keys())?;
        push_key(&mut keys, key)?;
        event_time.map_or(Ok(()), |time| push_event_time(&mut keys, time))?;
        Ok((claims, keys))
    }

    fn many(
        &self,
        given: &Any<'_>,
        event_times: Option<&Any<'_>>,
    ) -> PyResult<(Arc<oncewrite::Claims>, oncewrite::Keys)> {
        let claims = self.core(given.py())?;
        let mut keys = attached(|| claims.keys())?;
        push_keys(&mut keys, given)?;
        event_times.map_or(Ok(()), |times| push_event_times(&mut keys, times))?;
        Ok((claims, keys))
    }
}

#[pymethods]
impl Claims {
    #[new]
    fn new(py: Python<'_>, json: &str) -> PyResult<Self> {
        let options = options(json)?;
        Ok(Self(Slot::new(Arc::new(detached(py, || oncewrite::Claims::open(options))?), "these claims were closed")))
    }

    /// The location with no password.
    fn description(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.core(py)?.options().location.to_string())
    }

    /// The location at which another process finds the same store.
    fn shared_location(&self, py: Python<'_>) -> PyResult<String> {
        let claims = self.core(py)?;
        attached(|| claims.check_shareable()).map(|()| claims.options().location.0.clone())
    }

    fn key(&self, key: &Any<'_>, event_time: Option<&Any<'_>>) -> PyResult<Keys> {
        Ok(self.one(key, event_time)?.1.into())
    }

    fn keys(&self, keys: &Any<'_>, event_times: Option<&Any<'_>>) -> PyResult<Keys> {
        Ok(self.many(keys, event_times)?.1.into())
    }

    fn row_keys(&self, frame: &Any<'_>, key: &str, event_time: Option<&str>) -> PyResult<Keys> {
        let (claims, frames, key) = (self.core(frame.py())?, arrow::frames(frame)?, options::<KeySpec>(key)?);
        detached(frame.py(), || {
            let mut keys = claims.keys()?;
            keys.push_rows(frames, &key, event_time).map(|()| keys.into())
        })
    }

    fn claim(&self, py: Python<'_>, keys: &Keys) -> PyResult<Batch> {
        let (claims, keys) = (self.core(py)?, keys.0.take(py)?);
        interruptible(py, |interrupt| claims.claim(keys, interrupt)).map(Batch::from)
    }

    fn try_claim(&self, py: Python<'_>, keys: &Keys) -> PyResult<Batch> {
        let (claims, keys) = (self.core(py)?, keys.0.take(py)?);
        interruptible(py, |interrupt| claims.try_claim(keys, interrupt)).map(Batch::from)
    }

    fn attempt(&self, py: Python<'_>, keys: &Keys) -> PyResult<Attempt> {
        let (claims, keys) = (self.core(py)?, keys.0.take(py)?);
        detached(py, || claims.attempt(keys)).map(Attempt::from)
    }

    fn set_nx(&self, key: &Any<'_>, event_time: Option<&Any<'_>>) -> PyResult<bool> {
        let (claims, keys) = self.one(key, event_time)?;
        Ok(interruptible(key.py(), |interrupt| claims.set_nx(keys, interrupt))? == [true])
    }

    fn set_nx_many(&self, keys: &Any<'_>, event_times: Option<&Any<'_>>) -> PyResult<Vec<bool>> {
        let (py, (claims, keys)) = (keys.py(), self.many(keys, event_times)?);
        interruptible(py, |interrupt| claims.set_nx(keys, interrupt))
    }

    fn seen(&self, keys: &Any<'_>) -> PyResult<Vec<bool>> {
        let (py, (claims, keys)) = (keys.py(), self.many(keys, None)?);
        interruptible(py, |interrupt| claims.seen(keys, interrupt))
    }

    fn forget(&self, keys: &Any<'_>) -> PyResult<usize> {
        let (py, (claims, keys)) = (keys.py(), self.many(keys, None)?);
        interruptible(py, |interrupt| claims.forget(keys, interrupt))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let claims = self.core(py)?;
        plain(py, &detached(py, || claims.stats())?)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.0.close(py)
    }
}

#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Attempt(Slot<oncewrite::Attempt>);

impl From<oncewrite::Attempt> for Attempt {
    fn from(attempt: oncewrite::Attempt) -> Self {
        Self(Slot::new(attempt, "this attempt is over"))
    }
}

#[pymethods]
impl Attempt {
    /// The batch, or else the attempt to go on with and the seconds to pause first.
    fn step<'py>(&self, py: Python<'py>, is_cancelled: Py<PyAny>) -> PyResult<Any<'py>> {
        let attempt = self.0.take(py)?;
        let is_cancelled = || Python::attach(|py| is_cancelled.call0(py)?.is_truthy(py)).unwrap_or(true);
        match detached(py, || attempt.step(Interrupt(&occasionally(is_cancelled))))? {
            Step::Done(batch) => Batch::from(batch).into_bound_py_any(py),
            Step::Wait(attempt, pause) => (Self::from(attempt), pause.as_secs_f64()).into_bound_py_any(py),
        }
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        self.0.close(py)
    }
}

#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Batch(Slot<oncewrite::Batch>);

impl From<oncewrite::Batch> for Batch {
    fn from(batch: oncewrite::Batch) -> Self {
        Self(Slot::new(batch, "this batch is over"))
    }
}

#[pymethods]
impl Batch {
    fn fresh<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.0.with(py, |batch| PyList::new(py, batch.fresh()))
    }

    fn verdicts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.0.with(py, |batch| {
            Ok(PyBytes::new(py, &batch.verdicts().iter().map(|&verdict| verdict as u8).collect::<Vec<_>>()))
        })
    }

    fn release(&self, rows: &Any<'_>) -> PyResult<Vec<usize>> {
        let (py, rows) = (rows.py(), extract::<Vec<usize>>(rows, "the rows", "a list of row numbers from 0")?);
        self.0.with(py, |batch| detached(py, || batch.release(&rows)))
    }

    fn commit(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, |batch| detached(py, || batch.commit()))
    }

    /// Commits unless the batch is over, or belongs to a parent process. If that fails, it releases.
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, |batch| {
            detached(py, || if batch.is_open() { batch.commit().inspect_err(|_| batch.abandon()) } else { Ok(()) })
        })
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        self.0.with(py, |batch| {
            detached(py, || {
                batch.abandon();
                Ok(())
            })
        })
    }
}
