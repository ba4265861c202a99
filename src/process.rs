//! Staying safe across `fork`. A child inherits locks that nobody will release, and none of the threads.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use crate::{Error, Result};

static FORKS: AtomicU32 = AtomicU32::new(0);
static CHILDREN: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between this process and the first that used the library. Asking for the process id instead would
/// be a system call, several times in every claim, and ids come round again.
fn forks() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// Changes whenever this process forks.
pub(crate) fn children() -> u32 {
    count_forks();
    CHILDREN.load(Ordering::Relaxed)
}

fn count_forks() {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    extern "C" fn in_parent() {
        CHILDREN.fetch_add(1, Ordering::Relaxed);
    }
    // Two threads may both get in, and count each fork twice. That is harmless, where a lock would not be.
    if !IS_COUNTING.load(Ordering::Acquire) {
        // SAFETY: the handlers only add to an atomic, which is allowed in a forked child.
        IS_COUNTING
            .store(unsafe { libc::pthread_atfork(None, Some(in_parent), Some(in_child)) } == 0, Ordering::Release);
    }
}

/// A value that only the process that made it may use or drop.
pub(crate) struct Owned<T> {
    /// The count of [`forks`] in the process that made it.
    process: u32,
    value: ManuallyDrop<T>,
}

impl<T> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        count_forks();
        Self { process: forks(), value: ManuallyDrop::new(value) }
    }

    /// The value, unless this is a forked child.
    pub(crate) fn get(&self) -> Option<&T> {
        (self.process == forks()).then_some(&self.value)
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
