//! Errors, and the guard around every call.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use oncewrite::{ErrorKind, Result, catch_panic};

use crate::ffi::{c_string, free};

/// An option or an argument is wrong: change the call.
pub const OW_ERROR_USAGE: i32 = 1;
/// The input cannot be used as it is: mend it, or say how to read it.
pub const OW_ERROR_INPUT: i32 = 2;
/// Someone else still holds a key or a lock: try again later.
pub const OW_ERROR_BUSY: i32 = 3;
/// The commit was recorded, but another owner had taken a key over: that write may have happened twice.
pub const OW_ERROR_FENCED: i32 = 4;
/// A checkpoint is no longer where you expected it: load it again.
pub const OW_ERROR_CONFLICT: i32 = 5;
/// A disk or a server failed: mend it and run again.
pub const OW_ERROR_STORAGE: i32 = 6;
/// Stored data is damaged, or comes from a newer release: restore it, or upgrade.
pub const OW_ERROR_CORRUPT: i32 = 7;
/// You asked to stop, or a callback of yours failed. Nothing partial was published.
pub const OW_ERROR_INTERRUPTED: i32 = 8;
/// A bug in this library: report it.
pub const OW_ERROR_INTERNAL: i32 = 9;

/// A failure. Any thread may read it.
pub struct ow_error {
    kind: ErrorKind,
    message: CString,
}

#[inline]
pub(crate) fn guard(call: impl FnOnce() -> Result<()>) -> Option<Box<ow_error>> {
    catch_panic(call)
        .err()
        .map(|error| Box::new(ow_error { kind: error.kind(), message: c_string(&error.to_string()) }))
}

/// Like [`guard`], for work whose result goes in an out-parameter.
pub(crate) fn returning<T: Default>(
    out: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce() -> Result<T>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let out = crate::ffi::cleared(out)?;
        work().map(|result| *out = result)
    })
}

/// One of OW_ERROR_*, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ow_error_kind(error: Option<&ow_error>) -> i32 {
    error.map_or(0, |error| error.kind as i32)
}

/// A message for people, in UTF-8, or "" for NULL. It lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn ow_error_message(error: Option<&ow_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn ow_error_free(error: Option<Box<ow_error>>) {
    free(error);
}

#[test]
fn a_panic_becomes_an_error() {
    let error = guard(|| panic!("on\0purpose")).unwrap();
    assert_eq!(ow_error_kind(Some(&error)), OW_ERROR_INTERNAL);
    assert!(error.message.to_str().unwrap().ends_with("on\\0purpose"));
}
