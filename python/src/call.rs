//! Calling the core: without the GIL, open to Ctrl-C, and with its errors as exceptions.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use oncewrite::{Error, ErrorKind, Interrupt, catch_panic, occasionally, warnings};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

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
    warnings::collect();
    let outcome = py.detach(|| catch_panic(work));
    log_warnings(py)?;
    outcome.map_err(raise)
}

/// Like [`detached`], and stops the work with whatever a signal handler raises.
pub(crate) fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt<'_>) -> oncewrite::Result<T> + Send,
) -> PyResult<T> {
    with_callbacks(py, |_, interrupt| work(interrupt))
}

/// Like [`interruptible`], for work that calls back into Python.
pub(crate) fn with_callbacks<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Callbacks, Interrupt<'_>) -> oncewrite::Result<T> + Send,
) -> PyResult<T> {
    detached(py, || {
        let callbacks = Callbacks(Cell::new(None));
        let has_signal =
            occasionally(|| callbacks.call(|py| log_warnings(py).and_then(|()| py.check_signals())).is_err());
        let outcome = work(&callbacks, Interrupt(&has_signal));
        callbacks.0.take().map_or_else(|| outcome.map(Ok), |exception| Ok(Err(exception)))
    })?
}

/// Carries an exception past the core, to be raised as it is.
pub(crate) struct Callbacks(Cell<Option<PyErr>>);

impl Callbacks {
    pub(crate) fn call<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> oncewrite::Result<T> {
        Python::attach(callback).map_err(|exception| {
            self.0.set(Some(exception));
            Error::new(ErrorKind::Interrupted, "Python raised an exception")
        })
    }
}

#[inline]
fn log_warnings(py: Python<'_>) -> PyResult<()> {
    let log = |message| {
        py.import("logging")?.call_method1("getLogger", ("oncewrite",))?.call_method1("warning", ("%s", message))
    };
    warnings::take().into_iter().try_for_each(|message| log(message).map(drop))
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
