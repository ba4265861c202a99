//! Stopping a long call.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// The question "should I stop?". Long calls ask it often, and always on the thread that made the call.
#[derive(Clone, Copy)]
pub struct Interrupt<'a>(pub &'a dyn Fn() -> bool);

impl Interrupt<'_> {
    /// Never stops.
    pub const NEVER: Interrupt<'static> = Interrupt(&|| false);

    pub(crate) fn check(self) -> Result<()> {
        if self.0() { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
    }

    /// Sleeps for a short `pause`, then asks.
    pub(crate) fn sleep(self, pause: Duration) -> Result<()> {
        std::thread::sleep(pause);
        self.check()
    }
}

/// Makes a costly question cheap: it is asked only once a call has lasted a while, and then only now and then.
pub fn occasionally(should_stop: impl Fn() -> bool) -> impl Fn() -> bool {
    const INTERVAL: Duration = Duration::from_millis(50);
    let last_asked = Cell::new(None);
    move || {
        let now = Instant::now();
        let since = last_asked.get().unwrap_or(now);
        let is_due = now - since > INTERVAL;
        last_asked.set(Some(if is_due { now } else { since }));
        is_due && should_stop()
    }
}

/// How long to pause before asking again for something awaited for `waited` so far.
pub(crate) fn backoff(waited: Duration) -> Duration {
    (waited / 4).clamp(Duration::from_micros(50), Duration::from_millis(50))
}
