//! Claims.

use oncewrite::{Batch, Claims, EventTime, Field, Interrupt, Keys, Kind, Result};
use parking_lot::Mutex;

use crate::call::{Call, Handle, natives};
use crate::wire::Reader;

natives! {
    Java_io_oncewrite_Native_claimsOpen => open,
    Java_io_oncewrite_Native_claim => claim,
    Java_io_oncewrite_Native_tryClaim => try_claim,
    Java_io_oncewrite_Native_setNx => set_nx,
    Java_io_oncewrite_Native_seen => seen,
    Java_io_oncewrite_Native_forget => forget,
    Java_io_oncewrite_Native_stats => stats,
    Java_io_oncewrite_Native_batchRelease => release,
    Java_io_oncewrite_Native_batchCommit => commit,
}

/// Each key is a count of parts and those parts. A count of 0 is followed by the event time of the key before.
fn with_keys<T>(
    call: &Call<'_, '_>,
    claims: Handle,
    mut request: Reader<'_>,
    work: fn(&Claims, Keys, Interrupt<'_>) -> Result<T>,
) -> Result<T> {
    let claims = claims.get::<Claims>()?;
    let (mut keys, mut parts) = (claims.keys()?, Vec::new());
    while request.has_more() {
        parts.clear();
        (0..request.byte()?).try_for_each(|_| request.field().map(|part| parts.push(part)))?;
        match parts[..] {
            [] => keys.push_event_time(EventTime::from_millis(request.long()?))?,
            [Field::Written(Kind::Text | Kind::Bytes, only)] => keys.push(only)?,
            _ => keys.push_fields(&parts)?,
        }
    }
    call.interruptible(|interrupt| work(claims, keys, interrupt))
}

/// The batch's handle, and then its verdicts.
fn reply(batch: Batch) -> Vec<u8> {
    let verdicts: Vec<u8> = batch.verdicts().iter().map(|&verdict| verdict as u8).collect();
    [Handle::reply(Mutex::new(batch)), verdicts].concat()
}

fn flags(flags: Vec<bool>) -> Vec<u8> {
    flags.into_iter().map(u8::from).collect()
}

fn open(_: &Call<'_, '_>, _: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    Claims::open(request.options()?).map(Handle::reply)
}

fn claim(call: &Call<'_, '_>, claims: Handle, request: Reader<'_>) -> Result<Vec<u8>> {
    with_keys(call, claims, request, Claims::claim).map(reply)
}

fn try_claim(call: &Call<'_, '_>, claims: Handle, request: Reader<'_>) -> Result<Vec<u8>> {
    with_keys(call, claims, request, Claims::try_claim).map(reply)
}

fn set_nx(call: &Call<'_, '_>, claims: Handle, request: Reader<'_>) -> Result<Vec<u8>> {
    with_keys(call, claims, request, Claims::set_nx).map(flags)
}

fn seen(call: &Call<'_, '_>, claims: Handle, request: Reader<'_>) -> Result<Vec<u8>> {
    with_keys(call, claims, request, Claims::seen).map(flags)
}

fn forget(call: &Call<'_, '_>, claims: Handle, request: Reader<'_>) -> Result<Vec<u8>> {
    call.reply(&with_keys(call, claims, request, Claims::forget)?)
}

fn stats(call: &Call<'_, '_>, claims: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    call.reply(&claims.get::<Claims>()?.stats()?)
}

fn release(call: &Call<'_, '_>, batch: Handle, mut request: Reader<'_>) -> Result<Vec<u8>> {
    let rows: Vec<usize> = request.list(|row| Ok(row.int()? as u32 as usize))?;
    call.reply(&batch.get::<Mutex<Batch>>()?.lock().release(&rows)?)
}

fn commit(_: &Call<'_, '_>, batch: Handle, _: Reader<'_>) -> Result<Vec<u8>> {
    batch.get::<Mutex<Batch>>()?.lock().commit().map(|()| Vec::new())
}
