//! Checkpoints.

use std::path::Path;

use oncewrite::{Checkpoints, Result};

use crate::call::{Call, Handle, natives};
use crate::wire::{Reader, Writer};

natives! {
    Java_io_oncewrite_Native_checkpointsOpen => open,
    Java_io_oncewrite_Native_checkpointsLoad => load,
    Java_io_oncewrite_Native_checkpointsCommit => commit,
}

fn open(_: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    Checkpoints::open(Path::new(request.text()?)).map(Handle::reply)
}

fn load(_: &Call<'_, '_>, checkpoints: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    let mut reply = Writer::default();
    reply.offsets(&checkpoints.get::<Checkpoints>()?.load()?);
    Ok(reply.0)
}

/// The offsets may be followed by those that are expected.
fn commit(_: &Call<'_, '_>, checkpoints: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    let (offsets, expected) = (request.offsets()?, request.has_more().then(|| request.offsets()).transpose()?);
    checkpoints.get::<Checkpoints>()?.commit(&offsets, expected.as_ref()).map(|()| Vec::new())
}
