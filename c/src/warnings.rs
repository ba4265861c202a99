//! The core's warnings, passed to a callback.

use std::ffi::{c_char, c_void};

use oncewrite::Error;

use crate::error::{guard, ow_error};
use crate::ffi::{c_string, given};

/// Gets a warning in UTF-8, which lasts until it returns. Any thread may call it, those of the library included.
pub type ow_warning_fn = Option<extern "C" fn(context: *mut c_void, message: *const c_char)>;

struct Forward(extern "C" fn(*mut c_void, *const c_char), usize);

impl log::Log for Forward {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0(std::ptr::with_exposed_provenance_mut(self.1), c_string(&record.args().to_string()).as_ptr());
    }

    fn flush(&self) {}
}

/// Sends warnings to `callback`, which can be set once in a process. Otherwise nothing is printed. `context` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ow_on_warning(callback: ow_warning_fn, context: *mut c_void) -> Option<Box<ow_error>> {
    guard(|| {
        static FORWARD: std::sync::OnceLock<Forward> = std::sync::OnceLock::new();
        let forward = Forward(given(callback)?, context.expose_provenance());
        log::set_logger(FORWARD.get_or_init(|| forward))
            .map_err(|_| Error::usage("warnings have a callback already"))?;
        log::set_max_level(log::LevelFilter::Warn);
        Ok(())
    })
}
