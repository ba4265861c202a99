//! The library's warnings, for a host language that has a logger of its own.
//!
//! They wait in a queue for a thread that is in a call anyway. A background thread that called into the host instead
//! could deadlock with one that holds the host's lock and waits for that thread to end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

const LONGEST_QUEUE: usize = 1000;

struct Queue {
    messages: Mutex<Vec<String>>,
    has_messages: AtomicBool,
}

static QUEUE: Queue = Queue { messages: Mutex::new(Vec::new()), has_messages: AtomicBool::new(false) };

impl log::Log for Queue {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        // A fork may have caught the lock held, so nobody waits for it for long.
        if let Some(mut messages) = self.messages.try_lock_for(Duration::from_millis(10))
            && messages.len() < LONGEST_QUEUE
        {
            messages.push(record.args().to_string());
            self.has_messages.store(true, Ordering::Release);
        }
    }

    fn flush(&self) {}
}

/// Starts to keep warnings for [`take`], unless the `log` crate has a logger already. It is cheap to call again.
#[inline]
pub fn collect() {
    if log::max_level() == log::LevelFilter::Off && log::set_logger(&QUEUE).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// The warnings since the last call.
#[inline]
pub fn take() -> Vec<String> {
    let queued = QUEUE.has_messages.load(Ordering::Acquire).then(|| QUEUE.messages.try_lock()).flatten();
    queued.map_or_else(Vec::new, |mut queued| {
        QUEUE.has_messages.store(false, Ordering::Release);
        std::mem::take(&mut *queued)
    })
}
