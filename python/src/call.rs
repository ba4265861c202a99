//! Calling the core: without the GIL, open to Ctrl-C, and with its errors as exceptions.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use oncewrite::{Error, Interrupt, catch_panic};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::logging;

/// Taking the GIL back to look for signals may wait for other threads, so it is done only this often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) fn raise(error: Error) -> PyErr {
    let exception = |py: Python<'_>| {
        let made =
            py.import("oncewrite._errors")?.call_method1("from_kind", (error.kind() as u8, error.to_string()))?;
        Ok(PyErr::from_value(made))
    };
    Python::attach(exception).unwrap_or_else(|failure: PyErr| failure)
}

pub(crate) fn usage(message: impl std::fmt::Display) -> PyErr {
    raise(Error::usage(message))
}

/// For work too short to be worth letting go of the GIL.
pub(crate) fn attached<T>(work: impl FnOnce() -> oncewrite::Result<T>) -> PyResult<T> {
    catch_panic(work).map_err(raise)
}

pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> oncewrite::Result<T> + Send) -> PyResult<T> {
    logging::install();
    let outcome = py.detach(|| catch_panic(work));
    logging::deliver(py)?;
    outcome.map_err(raise)
}

/// Like [`detached`], and stops the work with whatever a signal handler raises.
pub(crate) fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt<'_>) -> oncewrite::Result<T> + Send,
) -> PyResult<T> {
    detached(py, || {
        let (raised, last_look) = (Cell::new(None), Cell::new(None::<Instant>));
        let has_signal = || {
            let since = last_look.get().unwrap_or_else(Instant::now);
            let is_due = since.elapsed() > SIGNAL_INTERVAL;
            last_look.set(Some(if is_due { Instant::now() } else { since }));
            let look = || Python::attach(|py| logging::deliver(py).and_then(|()| py.check_signals()));
            is_due && look().map_err(|exception| raised.set(Some(exception))).is_err()
        };
        let outcome = work(Interrupt(&has_signal));
        raised.take().map_or_else(|| outcome.map(Ok), |exception| Ok(Err(exception)))
    })?
}

/// A value that some method ends, by closing it or by using it up.
pub(crate) struct Slot<T>(Mutex<Option<T>>, &'static str);

impl<T> Slot<T> {
    /// `ended` is the message for any use after the end.
    pub(crate) fn new(value: T, ended: &'static str) -> Self {
        Self(Mutex::new(Some(value)), ended)
    }

    pub(crate) fn with<R>(&self, py: Python<'_>, work: impl FnOnce(&mut T) -> PyResult<R>) -> PyResult<R> {
        work(self.lock(py).as_mut().ok_or_else(|| usage(self.1))?)
    }

    pub(crate) fn take(&self, py: Python<'_>) -> PyResult<T> {
        self.lock(py).take().ok_or_else(|| usage(self.1))
    }

    pub(crate) fn is_ended(&self, py: Python<'_>) -> bool {
        self.lock(py).is_none()
    }

    fn lock(&self, py: Python<'_>) -> MutexGuard<'_, Option<T>> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Send> Slot<T> {
    /// Drops the value, if it is still there. That may wait for a disk or a server.
    pub(crate) fn close(&self, py: Python<'_>) -> PyResult<()> {
        let value = self.lock(py).take();
        detached(py, || {
            drop(value);
            Ok(())
        })
    }
}
