//! Arrow arrays as text.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use crate::{Error, Result};

impl From<ArrowError> for Error {
    fn from(cause: ArrowError) -> Self {
        Self::input(cause)
    }
}

/// The type of the values, whatever their layout.
pub(super) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

/// Text and bytes as they are, and every other scalar as its text. A time is the same in any unit and zone.
pub(super) fn as_text(array: &dyn Array) -> Result<BinaryViewArray> {
    let plain = cast(array, value_type(array.data_type()))?;
    let text = match plain.data_type() {
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => plain,
        DataType::FixedSizeBinary(_) => cast(&plain, &DataType::LargeBinary)?,
        DataType::Timestamp(unit, Some(_)) => {
            let in_utc =
                plain.to_data().into_builder().data_type(DataType::Timestamp(*unit, Some(Arc::from("+00:00"))));
            cast(&make_array(in_utc.build()?), &DataType::Utf8View)?
        }
        nested if nested.is_nested() => {
            return Err(Error::input(format!("values of type {nested} have no text: convert them, such as to JSON")));
        }
        _ => cast(&plain, &DataType::Utf8View)?,
    };
    Ok(cast(&text, &DataType::BinaryView)?.as_binary_view().clone())
}

/// Fails where Arrow's default would give a null.
pub(super) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}
