//! Locks between processes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Disk, LockFile};
use crate::interrupt::backoff;
use crate::process::children;
use crate::{Error, ErrorKind, Interrupt, Result};

/// Locks are held for moments, so one held this long belongs to a frozen process.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Takes the lock of one file, again and again.
pub(crate) struct Locker {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    /// The open file, and the count of [`children`] before it was opened.
    open: Option<(Arc<dyn LockFile>, u32)>,
}

/// A lock, which ends when this is dropped.
pub(crate) struct Lock(Arc<dyn LockFile>);

impl Locker {
    pub(super) fn new(disk: Arc<dyn Disk>, path: PathBuf) -> Self {
        Self { disk, path, open: None }
    }

    pub(crate) fn try_lock(&mut self) -> Result<Option<Lock>> {
        let failed = |cause| Error::io("lock", &self.path, &cause);
        // A forked child shares the opening, and would keep its lock alive if this process died while holding it.
        let (file, _) = match self.open.take().filter(|(_, before)| *before == children()) {
            Some(unshared) => self.open.insert(unshared),
            None => {
                let before = children();
                self.open.insert((self.disk.open_lock(&self.path).map_err(failed)?, before))
            }
        };
        Ok(file.try_lock().map_err(failed)?.then(|| Lock(file.clone())))
    }

    /// Waits for the lock.
    pub(crate) fn lock(&mut self) -> Result<Lock> {
        let path = self.path.clone();
        wait_for_lock(&path, Interrupt::NEVER, || self.try_lock())
    }
}

/// Calls `try_lock` until it gets the lock of `path`, which others hold only briefly.
#[inline]
pub(crate) fn wait_for_lock<T>(
    path: &Path,
    interrupt: Interrupt<'_>,
    mut try_lock: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let mut started = None;
    loop {
        if let Some(lock) = try_lock()? {
            return Ok(lock);
        }
        let waited = started.get_or_insert_with(Instant::now).elapsed();
        if waited > TIMEOUT {
            return Err(Error::new(
                ErrorKind::Busy,
                format!("another process has kept {} locked for {waited:.0?}", path.display()),
            ));
        }
        interrupt.sleep(backoff(waited).min(Duration::from_millis(1)))?;
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock();
    }
}
