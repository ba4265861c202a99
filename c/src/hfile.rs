//! Writing and reading HFiles.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use oncewrite::{Error, HFileBuilder, HFileReader, Interrupt, Result};

use crate::error::{guard, ow_error, returning};
use crate::ffi::{self, cleared, free, given, ow_bytes};

/// As a cell's timestamp, stands for the builder's.
pub const OW_NOW: i64 = 0x7FFF_FFFF_FFFF_FFFF;

/// Sorts cells in memory, and writes them as a folder that HBase's bulk loader takes. One thread at a time may use it.
pub struct ow_builder(Option<HFileBuilder>);

/// Reads the cells of one HFile in order, and verifies each block. One thread at a time may use it.
pub struct ow_reader(HFileReader);

/// One value, and where it stands in a table.
#[repr(C)]
pub struct ow_cell {
    pub row: ow_bytes,
    pub family: ow_bytes,
    pub qualifier: ow_bytes,
    pub value: ow_bytes,
    /// Milliseconds since the Unix epoch, or OW_NOW.
    pub timestamp: i64,
}

fn unfinished<T>(builder: Option<T>) -> Result<T> {
    builder.ok_or_else(|| Error::usage("this builder was finished, or failed to finish"))
}

/// Makes a builder, such as with `{"out": "out", "compression": "snappy"}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_builder_new(
    options: *const c_char,
    builder: Option<&mut MaybeUninit<Option<Box<ow_builder>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    returning(builder, || Ok(Some(Box::new(ow_builder(Some(HFileBuilder::new(unsafe { ffi::options(options) }?)?))))))
}

/// Adds cells, in any order. If one is refused, those before it stay added and those after it are not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_builder_put(
    builder: Option<&mut ow_builder>,
    cells: *const ow_cell,
    count: usize,
) -> Option<Box<ow_error>> {
    guard(|| {
        let builder = unfinished(given(builder)?.0.as_mut())?;
        // SAFETY: the header's rules make the array, and the bytes that it names, valid for the call.
        unsafe {
            let mut put = |cell: &ow_cell| {
                builder.put(
                    cell.row.get()?,
                    cell.family.get()?,
                    cell.qualifier.get()?,
                    cell.value.get()?,
                    Some(cell.timestamp),
                )
            };
            ffi::slice(cells, count)?
                .iter()
                .zip(0..)
                .try_for_each(|(cell, index)| put(cell).map_err(|error| error.at(format!("cell {index}"))))
        }
    })
}

/// Adds a cell for each value of an Arrow stream, which it releases. The options are such as `{"row_key": "id"}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_builder_write_arrow(
    builder: Option<&mut ow_builder>,
    stream: *mut FFI_ArrowArrayStream,
    options: *const c_char,
) -> Option<Box<ow_error>> {
    guard(|| {
        // SAFETY: by the header's rules.
        let (frames, options) = unsafe { (ffi::frames(stream)?, ffi::options(options)?) };
        unfinished(given(builder)?.0.as_mut())?.write(frames, &options, Interrupt::NEVER)
    })
}

/// Sorts, writes and publishes the files. `json` gets their `files`, `cells` and `overwritten`, for ow_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn ow_builder_finish(
    builder: Option<&mut ow_builder>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<ow_error>> {
    returning(json, || ffi::json(&unfinished(given(builder)?.0.take())?.finish(Interrupt::NEVER)?))
}

/// Frees a builder. Unless it was finished, nothing is published.
#[unsafe(no_mangle)]
pub extern "C" fn ow_builder_free(builder: Option<Box<ow_builder>>) {
    free(builder);
}

/// Opens an HFile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_reader_open(
    path: *const c_char,
    reader: Option<&mut MaybeUninit<Option<Box<ow_reader>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    returning(reader, || Ok(Some(Box::new(ow_reader(HFileReader::open(unsafe { ffi::path(path) }?)?)))))
}

/// Gives the next cell, whose bytes last until the next call on this reader.
///
/// `kind` gets HBase's code for its type, which is 4 for a Put, or 0 after the last cell.
#[unsafe(no_mangle)]
pub extern "C" fn ow_reader_next(
    reader: Option<&mut ow_reader>,
    cell: Option<&mut MaybeUninit<ow_cell>>,
    kind: Option<&mut MaybeUninit<u8>>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let (kind, cell) = (cleared(kind)?, given(cell)?);
        if let Some(next) = given(reader)?.0.next_cell()? {
            let [row, family, qualifier, value] =
                [next.row, next.family, next.qualifier, next.value].map(ow_bytes::from);
            cell.write(ow_cell { row, family, qualifier, value, timestamp: next.timestamp });
            *kind = next.kind.0.max(1);
        }
        Ok(())
    })
}

/// What the file says about itself, as a JSON object for ow_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn ow_reader_info(
    reader: Option<&ow_reader>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<ow_error>> {
    returning(json, || ffi::json(&given(reader)?.0.info()?))
}

/// Closes an HFile.
#[unsafe(no_mangle)]
pub extern "C" fn ow_reader_free(reader: Option<Box<ow_reader>>) {
    free(reader);
}

/// Checks every checksum of an HFile, and the order and the count of its cells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_hfile_verify(
    path: *const c_char,
    cells: Option<&mut MaybeUninit<u64>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    returning(cells, || HFileReader::verify(unsafe { ffi::path(path) }?, Interrupt::NEVER))
}
