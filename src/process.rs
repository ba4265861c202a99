//! Staying safe across `fork`. A child inherits locks that nobody will release, and none of the threads.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::{Error, Result};

/// A value that only the process that made it may use or drop.
pub(crate) struct Owned<T> {
    process: u32,
    value: ManuallyDrop<T>,
}

impl<T> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { process: std::process::id(), value: ManuallyDrop::new(value) }
    }

    /// The value, unless this is a forked child.
    pub(crate) fn get(&self) -> Option<&T> {
        (self.process == std::process::id()).then_some(&self.value)
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: this is the only place that drops the value, and nothing uses it afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

/// The error for an [`Owned`] value that a forked child tried to use.
pub(crate) fn inherited(what: &str) -> Error {
    Error::usage(format!("{what} belongs to the parent process, and cannot be used after a fork"))
}

/// A value that each process makes anew on first use. It takes no lock, as a fork could catch one held.
pub(crate) struct PerProcess<T: Send + Sync>(AtomicPtr<Owned<T>>);

impl<T: Send + Sync> PerProcess<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(AtomicPtr::new(Box::into_raw(Box::new(Owned::new(value)))))
    }

    pub(crate) fn get_or_reopen(&self, reopen: impl Fn() -> Result<T>) -> Result<&T> {
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: the pointer comes from a box, and a box that was ever stored is freed only in `drop`.
            if let Some(value) = unsafe { &*current }.get() {
                return Ok(value);
            }
            let fresh = Box::into_raw(Box::new(Owned::new(reopen()?)));
            if self.0.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread won, so this box was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T: Send + Sync> Drop for PerProcess<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer comes from a box, and `&mut self` proves that no reference into it is left.
        drop(unsafe { Box::from_raw(*self.0.get_mut()) });
    }
}
