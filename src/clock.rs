//! Wall-clock time, replaceable in tests.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// The expiry of what never expires. It falls in the year 2527, and leaves room beside it in a 64-bit word.
pub(crate) const NEVER: Millis = (1 << 44) - 1;

/// The source of time for TTLs, leases and cell timestamps.
pub trait Clock: Send + Sync {
    /// The present time.
    fn now(&self) -> Millis;
}

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Millis {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| after(0, elapsed))
    }
}

/// `start + span`, or [`NEVER`] if that is sooner.
pub(crate) fn after(start: Millis, span: Duration) -> Millis {
    Millis::try_from(span.as_millis()).map_or(NEVER, |span| start.saturating_add(span).min(NEVER))
}
