//! The core's warnings, passed to `logging`.
//!
//! They wait in a queue for a thread that has the GIL anyway. A background thread that asked for it could deadlock with
//! one that holds it and waits for that thread to end.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pyo3::prelude::*;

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
        if let Some(mut messages) = self.messages.try_lock_for(std::time::Duration::from_millis(10))
            && messages.len() < LONGEST_QUEUE
        {
            messages.push(record.args().to_string());
            self.has_messages.store(true, Ordering::Release);
        }
    }

    fn flush(&self) {}
}

/// Not done at import, since the command has a logger of its own.
pub(crate) fn install() {
    if log::max_level() == log::LevelFilter::Off && log::set_logger(&QUEUE).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

pub(crate) fn deliver(py: Python<'_>) -> PyResult<()> {
    if QUEUE.has_messages.load(Ordering::Acquire)
        && let Some(mut queued) = QUEUE.messages.try_lock()
    {
        QUEUE.has_messages.store(false, Ordering::Release);
        let messages = std::mem::take(&mut *queued);
        drop(queued);
        let logger = py.import("logging")?.call_method1("getLogger", ("oncewrite",))?;
        for message in messages {
            logger.call_method1("warning", ("%s", message))?;
        }
    }
    Ok(())
}
