//! Options in and results out, both by way of the core's serde types.

use std::borrow::Cow;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyMemoryView, PyString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::{attached, usage};

/// Options from the JSON that `oncewrite._options` made of the keywords.
pub(crate) fn options<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    let json = serde_json::from_str(json).map_err(|cause| usage(format!("an option cannot be used: {cause}")))?;
    attached(|| oncewrite::options::from_json(json))
}

/// A result as dicts, lists and scalars.
pub(crate) fn plain<'py>(py: Python<'py>, result: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    from_json(py, serde_json::to_value(result).map_err(usage)?)
}

fn from_json(py: Python<'_>, json: Value) -> PyResult<Bound<'_, PyAny>> {
    match json {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) if number.is_f64() => number.as_f64().into_bound_py_any(py),
        Value::Number(number) => number.as_i128().into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            PyList::new(py, items.into_iter().map(|item| from_json(py, item)).collect::<PyResult<Vec<_>>>()?)?
                .into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            fields.into_iter().try_for_each(|(name, value)| dict.set_item(name, from_json(py, value)?))?;
            Ok(dict.into_any())
        }
    }
}

/// The bytes of something like `bytes`, or the UTF-8 of a `str`. `None` for anything else.
#[inline]
pub(crate) fn bytes_of<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<Option<Cow<'a, [u8]>>> {
    Ok(if let Ok(bytes) = value.cast_exact::<PyBytes>() {
        Some(bytes.as_bytes().into())
    } else if let Ok(text) = value.cast::<PyString>() {
        Some(text.to_str().map_err(|_| usage("text with a lone surrogate has no UTF-8"))?.as_bytes().into())
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Some(bytes.as_bytes().into())
    } else if value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>() {
        Some(PyByteArray::from(value)?.to_vec().into())
    } else {
        None
    })
}

/// The error for a `value` that is not what `role` must be.
pub(crate) fn wrong_type(role: &str, wanted: &str, value: &Bound<'_, PyAny>) -> PyErr {
    value
        .get_type()
        .name()
        .map_or_else(|failure| failure, |found| usage(format!("{role} must be {wanted}, not {found}")))
}

/// `value` as a `T`, or an error of this package.
pub(crate) fn extract<'py, T: FromPyObjectOwned<'py>>(
    value: &Bound<'py, PyAny>,
    role: &str,
    wanted: &str,
) -> PyResult<T> {
    value.extract().map_err(|_| wrong_type(role, wanted, value))
}
