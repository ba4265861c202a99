//! Claims.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use oncewrite::{Batch, Claims, EventTime, Interrupt, Keys, Result};

use crate::error::{guard, ow_error, returning};
use crate::ffi::{self, cleared, fill, free, given, ow_bytes};

/// The key is committed, or came earlier in the same call: drop the record.
pub const OW_DUPLICATE: u8 = 0;
/// The key is now yours: write the record.
pub const OW_FRESH: u8 = 1;
/// A live owner holds the key: neither write nor drop the record.
pub const OW_BUSY: u8 = 2;
/// The event is older than the TTL, and `on_too_old` says to skip it.
pub const OW_TOO_OLD: u8 = 3;

/// Atomic claims with a TTL. Any number of threads may use it at once.
pub struct ow_claims(Claims);

/// The lease on the fresh keys of one call. One thread at a time may use it. It may outlive its ow_claims.
pub struct ow_batch(Batch);

/// The keys of one call. Text is its UTF-8, and an integer is its decimal text.
#[repr(C)]
pub struct ow_keys {
    /// The parts of the first key, then those of the second, and so on.
    pub parts: *const ow_bytes,
    /// How many keys there are.
    pub count: usize,
    /// How many parts each key has. 0 means 1.
    pub parts_per_key: usize,
    /// NULL, or each key's event time in milliseconds since the Unix epoch.
    pub event_times: *const i64,
}

impl ow_claims {
    unsafe fn keys(&self, given_keys: Option<&ow_keys>) -> Result<Keys> {
        let &ow_keys { parts, count, parts_per_key, event_times } = given(given_keys)?;
        let (mut keys, mut key) = (self.0.keys()?, Vec::new());
        // SAFETY: the header's rules make the arrays, and the bytes that they name, valid for the call.
        unsafe {
            let parts = ffi::slice(parts, count.saturating_mul(parts_per_key.max(1)))?;
            keys.reserve(count.min(Keys::MOST));
            for parts in parts.chunks(parts_per_key.max(1)) {
                key.clear();
                parts.iter().try_for_each(|part| part.get().map(|part| key.push(part)))?;
                keys.push_parts(key.iter().copied())?;
            }
            for &millis in ffi::slice(event_times, if event_times.is_null() { 0 } else { count })? {
                keys.push_event_time(EventTime::from_millis(millis))?;
            }
        }
        Ok(keys)
    }
}

unsafe fn claim(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    verdicts: *mut u8,
    out: Option<&mut MaybeUninit<Option<Box<ow_batch>>>>,
    how: fn(&Claims, Keys, Interrupt<'_>) -> Result<Batch>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let (out, claims) = (cleared(out)?, given(claims)?);
        // SAFETY: by the header's rules.
        let (keys, verdicts) = unsafe { (claims.keys(keys)?, ffi::room(verdicts, given(keys)?.count)?) };
        let batch = how(&claims.0, keys, Interrupt::NEVER)?;
        fill(verdicts, batch.verdicts().iter().map(|&verdict| verdict as u8));
        *out = Some(Box::new(ow_batch(batch)));
        Ok(())
    })
}

unsafe fn answer(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    answers: *mut bool,
    how: fn(&Claims, Keys, Interrupt<'_>) -> Result<Vec<bool>>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let claims = given(claims)?;
        // SAFETY: by the header's rules.
        let (keys, answers) = unsafe { (claims.keys(keys)?, ffi::room(answers, given(keys)?.count)?) };
        how(&claims.0, keys, Interrupt::NEVER).map(|found| fill(answers, found))
    })
}

/// Opens a store, such as with `{"location": "state/claims", "ttl": "12h"}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_open(
    options: *const c_char,
    claims: Option<&mut MaybeUninit<Option<Box<ow_claims>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    returning(claims, || Ok(Some(Box::new(ow_claims(Claims::open(unsafe { ffi::options(options) }?)?)))))
}

/// Claims keys, waiting up to the `timeout` for those that others hold. `verdicts` gets one byte for each key.
///
/// Write the records that are OW_FRESH, and then call ow_batch_commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_claim(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    verdicts: *mut u8,
    batch: Option<&mut MaybeUninit<Option<Box<ow_batch>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { claim(claims, keys, verdicts, batch, Claims::claim) }
}

/// Like ow_claims_claim, but it never waits: the keys that others hold are OW_BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_try_claim(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    verdicts: *mut u8,
    batch: Option<&mut MaybeUninit<Option<Box<ow_batch>>>>,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { claim(claims, keys, verdicts, batch, Claims::try_claim) }
}

/// Claims and commits keys in one step, and says for each whether it was fresh. A write that then fails is lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_set_nx(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    fresh: *mut bool,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { answer(claims, keys, fresh, Claims::set_nx) }
}

/// Says for each key whether it is committed, and claims nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_seen(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    seen: *mut bool,
) -> Option<Box<ow_error>> {
    // SAFETY: by the header's rules.
    unsafe { answer(claims, keys, seen, Claims::seen) }
}

/// Makes committed keys fresh again, and says how many there were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_claims_forget(
    claims: Option<&ow_claims>,
    keys: Option<&ow_keys>,
    forgotten: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<ow_error>> {
    guard(|| {
        let (forgotten, claims) = (cleared(forgotten)?, given(claims)?);
        // SAFETY: by the header's rules.
        *forgotten = claims.0.forget(unsafe { claims.keys(keys) }?, Interrupt::NEVER)?;
        Ok(())
    })
}

/// The size of the store, and what this handle has seen, as a JSON object for ow_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn ow_claims_stats(
    claims: Option<&ow_claims>,
    json: Option<&mut MaybeUninit<*mut c_char>>,
) -> Option<Box<ow_error>> {
    returning(json, || ffi::json(&given(claims)?.0.stats()?))
}

/// Lets go of a store.
#[unsafe(no_mangle)]
pub extern "C" fn ow_claims_free(claims: Option<Box<ow_claims>>) {
    free(claims);
}

/// Frees the keys of some rows, whose writes failed.
///
/// `released` has one place for each key of the batch, and becomes true for every row that carries one of those keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ow_batch_release(
    batch: Option<&mut ow_batch>,
    rows: *const usize,
    count: usize,
    released: *mut bool,
) -> Option<Box<ow_error>> {
    guard(|| {
        let batch = &mut given(batch)?.0;
        // SAFETY: by the header's rules.
        let (rows, released) = unsafe { (ffi::slice(rows, count)?, ffi::room(released, batch.verdicts().len())?) };
        let mut carriers = batch.release(rows)?.into_iter().peekable();
        fill(released, (0..).map(|row| carriers.next_if_eq(&row).is_some()));
        Ok(())
    })
}

/// Records, durably, that the fresh keys were written. After an error other than OW_ERROR_FENCED it may be tried again.
#[unsafe(no_mangle)]
pub extern "C" fn ow_batch_commit(batch: Option<&mut ow_batch>) -> Option<Box<ow_error>> {
    guard(|| given(batch)?.0.commit())
}

/// Frees a batch. Unless it was committed, its keys become fresh again.
#[unsafe(no_mangle)]
pub extern "C" fn ow_batch_free(batch: Option<Box<ow_batch>>) {
    free(batch);
}
