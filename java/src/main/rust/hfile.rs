//! Writing and reading HFiles.

use std::path::Path;

use oncewrite::{Error, HFileBuilder, HFileReader, Result};
use parking_lot::Mutex;

use crate::call::{Call, Handle, natives};
use crate::wire::{Reader, Writer};

/// About how many bytes of cells one call reads.
const CELLS_PER_REPLY: usize = 64 << 10;

type Builder = Mutex<Option<HFileBuilder>>;

natives! {
    Java_io_oncewrite_Native_builderNew => new,
    Java_io_oncewrite_Native_builderPut => put,
    Java_io_oncewrite_Native_builderFinish => finish,
    Java_io_oncewrite_Native_readerOpen => open,
    Java_io_oncewrite_Native_readerNext => next,
    Java_io_oncewrite_Native_readerInfo => info,
    Java_io_oncewrite_Native_verify => verify,
}

fn finished() -> Error {
    Error::usage("this builder was finished, or failed to finish")
}

fn new(_: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    Ok(Handle::reply(Builder::new(Some(HFileBuilder::new(request.options()?)?))))
}

fn put(_: &Call<'_, '_>, builder: Handle, mut cells: Reader<'_>) -> Result<Vec<u8>> {
    let mut builder = builder.get::<Builder>()?.lock();
    let builder = builder.as_mut().ok_or_else(finished)?;
    while cells.has_more() {
        builder.put(cells.bytes()?, cells.bytes()?, cells.bytes()?, cells.bytes()?, Some(cells.long()?))?;
    }
    Ok(Vec::new())
}

fn finish(call: &Call<'_, '_>, builder: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    let builder = builder.get::<Builder>()?.lock().take().ok_or_else(finished)?;
    call.reply(&call.interruptible(|interrupt| builder.finish(interrupt))?)
}

fn open(_: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    HFileReader::open(Path::new(request.text()?)).map(|reader| Handle::reply(Mutex::new(reader)))
}

/// Some cells, or none after the last.
fn next(_: &Call<'_, '_>, reader: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    let (mut reader, mut reply) = (reader.get::<Mutex<HFileReader>>()?.lock(), Writer::default());
    while reply.0.len() < CELLS_PER_REPLY
        && let Some(cell) = reader.next_cell()?
    {
        reply
            .bytes(cell.row)
            .bytes(cell.family)
            .bytes(cell.qualifier)
            .bytes(cell.value)
            .long(cell.timestamp)
            .byte(cell.kind.0);
    }
    Ok(reply.0)
}

fn info(call: &Call<'_, '_>, reader: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    call.reply(&reader.get::<Mutex<HFileReader>>()?.lock().info()?)
}

fn verify(call: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    let path = Path::new(request.text()?);
    call.reply(&call.interruptible(|interrupt| HFileReader::verify(path, interrupt))?)
}
