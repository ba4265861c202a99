//! The pipeline.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use oncewrite::options::PipelineOptions;
use oncewrite::{Counts, Delivery, Error, ErrorKind, Input, Interrupt, NextRow, Pipeline, Result, Status};

use crate::error::{guard, ow_error, returning};
use crate::ffi::{self, c_string, cleared, free, given};
use crate::rows::{ow_feed_fn, ow_row, ow_write_fn};

/// Moves records from a source to a sink, once for each key. Any number of threads may use it at once.
pub struct ow_pipeline {
    options: PipelineOptions,
    write: ow_write_fn,
    context: *mut c_void,
    is_interrupted: AtomicBool,
}

/// What one run committed. Any thread may read it.
pub struct ow_report {
    counts: Counts,
    folders: Vec<CString>,
    json: CString,
}

/// What became of the records: read = written + duplicates + rejected + filtered.
#[repr(C)]
pub struct ow_counts {
    pub read: u64,
    pub written: u64,
    pub duplicates: u64,
    pub rejected: u64,
    pub filtered: u64,
    /// Written records that lost a cell to a later record of the same batch.
    pub overwritten: u64,
    pub batches: u64,
}

fn callback_failed(result: i32) -> Error {
    Error::new(ErrorKind::Interrupted, format!("a callback returned {result}"))
}

unsafe fn new(
    options: *const c_char,
    write: Result<ow_write_fn>,
    context: *mut c_void,
    out: Option<&mut MaybeUninit<Option<Box<ow_pipeline>>>>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let out = cleared(out)?;
        // SAFETY: by the header's rules.
        let options = unsafe { ffi::options(options) }?;
        *out = Some(Box::new(ow_pipeline { options, write: write?, context, is_interrupted: AtomicBool::new(false) }));
        Ok(())
    })
}

fn run<'a>(
    pipeline: Option<&ow_pipeline>,
    input: impl FnOnce() -> Result<Input<'a>>,
    out: Option<&mut MaybeUninit<Option<Box<ow_report>>>>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let (out, input) = (cleared(out), input());
        let (out, input, given) = (out?, input?, given(pipeline)?);
        let write = given.write.map(|write| {
            move |batch: &Delivery<'_>| match write(given.context, &batch.into()) {
                0 => Ok(()),
                result => Err(callback_failed(result)),
            }
        });
        let pipeline =
            write.iter().fold(Pipeline::new(given.options.clone()), |pipeline, write| pipeline.into_function(write));
        let report = pipeline.run(input, Interrupt(&|| given.is_interrupted.load(Relaxed)))?;
        let folders = report.folders.iter().map(|folder| c_string(&folder.to_string_lossy())).collect();
        let json = c_string(&serde_json::to_string(&report).map_err(Error::input)?);
        *out = Some(Box::new(ow_report { counts: report.counts, folders, json }));
        Ok(())
    })
}

/// Makes a pipeline, such as with `{"key": ["device", "time"], "sink": {"hfiles": {"out": "out", "row_key": "device"}}}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_pipeline_new(
    options: *const c_char,
    pipeline: Option<&mut MaybeUninit<Option<Box<ow_pipeline>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { new(options, Ok(None), std::ptr::null_mut(), pipeline) }
}

/// Makes a pipeline whose sink is `write`, such as with `{"key": "id", "state": "state"}`. `context` may be NULL.
///
/// A batch is committed once `write` has returned, so after a crash in between, its records are sent again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_pipeline_new_with_function(
    options: *const c_char,
    write: ow_write_fn,
    context: *mut c_void,
    pipeline: Option<&mut MaybeUninit<Option<Box<ow_pipeline>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { new(options, given(write).map(Some), context, pipeline) }
}

/// Reads files to their end, such as with `{"paths": ["positions.csv"]}`. A later run reads only what is new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_pipeline_run_files(
    pipeline: Option<&ow_pipeline>,
    options: *const c_char,
    report: Option<&mut MaybeUninit<Option<Box<ow_report>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    run(pipeline, || unsafe { ffi::options(options) }.map(Input::Files), report)
}

/// Reads an Arrow stream to its end, and releases it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_pipeline_run_arrow(
    pipeline: Option<&ow_pipeline>,
    stream: *mut FFI_ArrowArrayStream,
    report: Option<&mut MaybeUninit<Option<Box<ow_report>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    run(pipeline, || unsafe { ffi::frames(stream) }.map(Input::Frames), report)
}

/// Reads the rows that `feed` gives, to their end. The pipeline needs a `ttl`. `context` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ow_pipeline_run_rows(
    pipeline: Option<&ow_pipeline>,
    feed: ow_feed_fn,
    context: *mut c_void,
    report: Option<&mut MaybeUninit<Option<Box<ow_report>>>>,
) -> Option<Box<ow_error>> {
    let input = || {
        let feed = given(feed)?;
        Ok(Input::Rows(Box::new(move |row: &mut NextRow| match feed(context, ow_row::lend(row)) {
            result @ ..0 => Err(callback_failed(result)),
            result => Ok(result > 0),
        })))
    };
    run(pipeline, input, report)
}

/// Makes the pipeline's runs, now and later, end with OW_ERROR_INTERRUPTED. A signal handler may call it. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn ow_pipeline_interrupt(pipeline: Option<&ow_pipeline>) {
    pipeline.iter().for_each(|pipeline| pipeline.is_interrupted.store(true, Relaxed));
}

/// Frees a pipeline.
#[unsafe(no_mangle)]
pub extern "C" fn ow_pipeline_free(pipeline: Option<Box<ow_pipeline>>) {
    free(pipeline);
}

/// The counts, which are all 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ow_report_counts(report: Option<&ow_report>) -> ow_counts {
    let Counts { read, written, duplicates, rejected, filtered, overwritten, batches, .. } =
        report.map(|report| report.counts).unwrap_or_default();
    ow_counts { read, written, duplicates, rejected, filtered, overwritten, batches }
}

/// The folder of a batch of HFiles, counting from 0 in the order to load them, or NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn ow_report_folder(report: Option<&ow_report>, index: usize) -> *const c_char {
    report.and_then(|report| report.folders.get(index)).map_or(std::ptr::null(), |folder| folder.as_ptr())
}

/// The whole report as a JSON object, with the files of rejects and the warnings, or "" for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ow_report_json(report: Option<&ow_report>) -> *const c_char {
    report.map_or(c"", |report| &report.json).as_ptr()
}

/// Frees a report, and the strings that it gave.
#[unsafe(no_mangle)]
pub extern "C" fn ow_report_free(report: Option<Box<ow_report>>) {
    free(report);
}

/// All that the runs into an output folder or a state folder have committed, as a JSON object for ow_string_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_status(
    folder: *const c_char,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    returning(json, || ffi::json(&Status::of(unsafe { ffi::path(folder) }?)?))
}
