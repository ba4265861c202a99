//! The pipeline, with Java's rows as its source and Java's function as its sink.

use std::path::Path;

use oncewrite::{Delivery, Input, NextRow, Pipeline, Result, Row, Status};

use crate::call::{Call, Handle, natives};
use crate::wire::{Reader, Writer};

natives! {
    Java_io_oncewrite_Native_run => run,
    Java_io_oncewrite_Native_status => status,
}

/// The request is the pipeline's options, and then those of the files, or null for rows that Java feeds.
fn run(call: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    let (options, files): (oncewrite::options::PipelineOptions, Option<_>) = (request.options()?, request.options()?);
    let input = files.map_or_else(|| Input::Rows(Box::new(|row| next_row(call, row))), Input::Files);
    let write = |batch: &Delivery<'_>| call.call_back(&encode(batch)).map(drop);
    let pipeline =
        if options.sink.is_some() { Pipeline::new(options) } else { Pipeline::new(options).into_function(&write) };
    call.reply(&call.interruptible(|interrupt| pipeline.run(input, interrupt))?)
}

/// An empty message asks for a row. The answer is empty at the end, and otherwise a row as [`encode`] has it.
fn next_row(call: &Call<'_, '_>, row: &mut NextRow) -> Result<bool> {
    let answer = call.call_back(&[])?;
    let mut answer = Reader(&answer);
    if !answer.has_more() {
        return Ok(false);
    }
    if answer.byte()? != 0 {
        row.set_columns(answer.list::<_, Vec<_>>(Reader::text)?.into_iter())?;
    }
    while answer.has_more() {
        row.push(answer.field()?)?;
    }
    Ok(true)
}

/// The id and the offsets, and then each row: whether its names are new, those if so, and its values.
fn encode(batch: &Delivery<'_>) -> Vec<u8> {
    let (mut out, mut former) = (Writer::default(), None::<Row<'_>>);
    out.bytes(batch.id.as_bytes()).offsets(&batch.offsets);
    for row in batch.rows() {
        let has_new_names = former.replace(row).is_none_or(|former| !former.shares_columns(row));
        out.byte(has_new_names.into());
        if has_new_names {
            row.fields().fold(out.int(row.fields().len()), |out, (name, ..)| out.bytes(name.as_bytes()));
        }
        row.fields().fold(&mut out, |out, (_, kind, text)| out.field(kind, text));
    }
    out.0
}

fn status(call: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    call.reply(&Status::of(Path::new(request.text()?))?)
}
