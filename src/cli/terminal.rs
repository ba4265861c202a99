//! Output, warnings and signals.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::text::printable;
use crate::{Error, ErrorKind, Result};

/// How long work gets to clean up after a signal. Being cut off after that is as safe as any crash.
const GRACE: Duration = Duration::from_millis(600);

/// Whether a signal has asked the command to stop.
pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub(super) fn is_asked(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Runs `work` on another thread, so that a signal ends the command promptly even while that waits for a disk or a pipe.
pub(super) fn until_signal(work: impl FnOnce(&Stop) -> Result<u8> + Send + 'static) -> Result<u8> {
    let asked = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, asked.clone()).map_err(Error::internal)?;
    }
    let (stop, (sender, outcome)) = (Stop(asked.clone()), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send(work(&stop))).map_err(Error::storage)?;
    let mut asked_at = None;
    loop {
        match outcome.recv_timeout(GRACE / 20) {
            Err(RecvTimeoutError::Timeout)
                if asked.load(Relaxed) && asked_at.get_or_insert_with(Instant::now).elapsed() > GRACE =>
            {
                return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
            }
            Err(RecvTimeoutError::Timeout) => {}
            ended => return ended.map_err(Error::internal)?,
        }
    }
}

/// Says something on standard error.
pub(super) fn complain(message: &dyn Display) {
    _ = writeln!(io::stderr(), "oncewrite: {}", printable(&message.to_string()));
}

pub(super) fn log_warnings() {
    struct Warnings;

    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &log::Record<'_>) {
            complain(&format_args!("warning: {}", record.args()));
        }

        fn flush(&self) {}
    }

    _ = log::set_logger(&Warnings);
    log::set_max_level(log::LevelFilter::Warn);
}

/// Standard output. A reader that goes away, as `head` does, is no failure.
pub(super) struct Out {
    stream: BufWriter<StdoutLock<'static>>,
    is_closed: bool,
}

impl Out {
    pub(super) fn new() -> Self {
        Self { stream: BufWriter::with_capacity(64 << 10, io::stdout().lock()), is_closed: false }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Prints a line that may hold users' text.
    pub(super) fn line(&mut self, line: impl Display) -> Result<()> {
        self.escaped_line(printable(&line.to_string()))
    }

    /// Prints a line that has no control characters but its own tabs.
    pub(super) fn escaped_line(&mut self, line: impl Display) -> Result<()> {
        let written = writeln!(self.stream, "{line}");
        self.check(written)
    }

    pub(super) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.escaped_line(serde_json::to_string(value).map_err(Error::input)?)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let flushed = self.stream.flush();
        self.check(flushed)
    }

    fn check(&mut self, result: io::Result<()>) -> Result<()> {
        match result {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
            other => other.map_err(|cause| Error::storage(format!("cannot write the output: {cause}")))?,
        }
        Ok(())
    }
}
