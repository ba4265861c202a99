//! Arrow arrays as text.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, StringViewArray, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Fields};

use super::Kind;
use crate::{Error, Result};

impl From<ArrowError> for Error {
    fn from(cause: ArrowError) -> Self {
        Self::input(cause)
    }
}

/// The type of the values, whatever their layout.
fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

pub(super) fn kind_of(data_type: &DataType) -> Kind {
    match value_type(data_type) {
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Kind::Bytes,
        DataType::Boolean => Kind::Boolean,
        DataType::Date32 => Kind::Date,
        DataType::Date64 | DataType::Timestamp(..) => Kind::Timestamp,
        number if number.is_integer() => Kind::Integer,
        number if number.is_floating() => Kind::Float,
        number if number.is_numeric() => Kind::Decimal,
        _ => Kind::Text,
    }
}

/// What pandas calls an index that has no name. It numbers the rows of some earlier frame, and is no part of them.
const PANDAS_INDEX: &str = "__index_level_";

/// The columns that belong to the rows, each as [`unwrapped`] gives it.
pub(super) fn own_columns<'a>(
    fields: &'a Fields,
    arrays: &'a [ArrayRef],
) -> impl Iterator<Item = (&'a String, ArrayRef)> {
    let own = fields.iter().zip(arrays).filter(|(field, _)| !field.name().starts_with(PANDAS_INDEX));
    own.map(|(field, array)| (field.name(), unwrapped(field, array)))
}

/// A column of UUIDs as their text, which a single one has too. Any other column stays as it is.
pub(super) fn unwrapped(field: &Field, array: &ArrayRef) -> ArrayRef {
    let text = |bytes: &[u8]| [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-");
    match array
        .as_fixed_size_binary_opt()
        .filter(|bytes| bytes.value_length() == 16 && field.extension_type_name() == Some("arrow.uuid"))
    {
        Some(uuids) => Arc::new(uuids.iter().map(|uuid| uuid.map(text)).collect::<StringViewArray>()),
        None => array.clone(),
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
