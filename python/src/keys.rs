//! Keys and event times from Python values.

use std::time::SystemTime;

use oncewrite::EventTime;
use oncewrite::options::KeySpec;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDateTime, PyList, PyTuple};

use crate::arrow;
use crate::call::{Slot, detached, raise, usage};
use crate::convert::{bytes_of, extract, options, wrong_type};
use crate::fields::Converted;

/// Keys that were copied out of Python, and wait to be claimed.
#[pyclass(frozen, module = "oncewrite._native")]
pub(crate) struct Keys(pub(crate) Slot<oncewrite::Keys>);

impl From<oncewrite::Keys> for Keys {
    fn from(keys: oncewrite::Keys) -> Self {
        Self(Slot::new(keys, "a claim can be entered only once"))
    }
}

#[inline]
pub(crate) fn push_key(keys: &mut oncewrite::Keys, key: &Bound<'_, PyAny>) -> PyResult<()> {
    if let Some(bytes) = bytes_of(key)? {
        return keys.push(&bytes).map_err(raise);
    }
    let parts = match key.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter().collect(),
        Err(_) => vec![key.clone()],
    };
    let parts = parts.iter().map(Converted::of).collect::<PyResult<Vec<_>>>()?;
    keys.push_fields(&parts.iter().map(Converted::field).collect::<Vec<_>>()).map_err(raise)
}

pub(crate) fn push_keys(keys: &mut oncewrite::Keys, given: &Bound<'_, PyAny>) -> PyResult<()> {
    if let Ok(list) = given.cast::<PyList>() {
        keys.reserve(list.len());
        return list.iter().try_for_each(|key| push_key(keys, &key));
    }
    if let Some((field, mut chunks)) = arrow::column(given)? {
        return detached(given.py(), || chunks.try_for_each(|chunk| keys.push_column(&field, &chunk?)));
    }
    items(given, "the keys")?.try_for_each(|key| push_key(keys, &key?))
}

pub(crate) fn push_event_time(keys: &mut oncewrite::Keys, time: &Bound<'_, PyAny>) -> PyResult<()> {
    let wanted = "a number, or a datetime with a time zone";
    let time = match time {
        _ if time.is_instance_of::<PyBool>() => return Err(wrong_type("an event time", wanted, time)),
        _ if time.is_instance_of::<PyDateTime>() => EventTime::At(
            time.extract::<SystemTime>()
                .map_err(|_| usage("an event time needs a time zone, and must be after 1970"))?,
        ),
        _ => EventTime::Count(extract(time, "an event time", wanted)?),
    };
    keys.push_event_time(time).map_err(raise)
}

pub(crate) fn push_event_times(keys: &mut oncewrite::Keys, given: &Bound<'_, PyAny>) -> PyResult<()> {
    keys.expect_event_times();
    match arrow::column(given)? {
        Some((_, mut chunks)) => {
            detached(given.py(), || chunks.try_for_each(|chunk| keys.push_event_time_column(&chunk?)))
        }
        None => items(given, "the event times")?.try_for_each(|time| push_event_time(keys, &time?)),
    }
}

/// A string would iterate too, and make a key of each letter.
fn items<'py>(given: &Bound<'py, PyAny>, role: &str) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>>> {
    let iterator = given.try_iter().ok().filter(|_| matches!(bytes_of(given), Ok(None)));
    iterator.ok_or_else(|| wrong_type(role, "a list, another iterable or an Arrow column", given))
}

#[pyfunction]
pub(crate) fn key_columns(key: &str) -> PyResult<Option<Vec<String>>> {
    options::<KeySpec>(key)?.columns().map_err(raise)
}
