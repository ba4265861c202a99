//! Typed values, and the one text that each has in keys and cells.

use std::io::Write;

use crate::{Error, Result};

/// What a column's text stands for. The numbers are the same in every language and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// UTF-8.
    Text = 0,
    /// Any bytes.
    Bytes = 1,
    /// Decimal digits.
    Integer = 2,
    /// The shortest text that gives the same float. It makes no key: rounding gives one event several, and a null among
    /// integers turns `1` into `1.0`.
    Float = 3,
    /// `true` or `false`.
    Boolean = 4,
    /// An exact number, with its digits.
    Decimal = 5,
    /// Such as `2027-01-02`.
    Date = 6,
    /// Such as `2027-01-02T03:04:05.678Z`, with no `Z` if it has no zone.
    Timestamp = 7,
    /// A list or an object, as JSON.
    Json = 8,
}

/// A value that a caller gives. It gets the text that the same value has in an Arrow column.
#[derive(Clone, Copy, Debug)]
pub enum Field<'a> {
    /// No value.
    Null,
    /// A value that has its text already.
    Written(Kind, &'a [u8]),
    /// A whole number.
    Integer(i64),
    /// A float of 64 bits.
    Double(f64),
    /// A float of 32 bits.
    Float(f32),
    /// A truth value.
    Boolean(bool),
    /// A time since the Unix epoch.
    Timestamp {
        /// Whole seconds, rounded down.
        seconds: i64,
        /// The rest.
        nanoseconds: u32,
        /// False for a time with no zone.
        is_utc: bool,
    },
}

impl Field<'_> {
    /// Appends the text to `out`, and returns its kind. A null has neither.
    pub(crate) fn write(self, out: &mut Vec<u8>) -> Result<Option<Kind>> {
        let mut put = |kind, text: &[u8]| {
            out.extend_from_slice(text);
            Ok(Some(kind))
        };
        match self {
            Self::Null => Ok(None),
            Self::Written(kind, text) => put(kind, text),
            Self::Integer(number) => put(Kind::Integer, itoa::Buffer::new().format(number).as_bytes()),
            Self::Double(number) => put(Kind::Float, ryu::Buffer::new().format(number).as_bytes()),
            Self::Float(number) => put(Kind::Float, ryu::Buffer::new().format(number).as_bytes()),
            Self::Boolean(truth) => put(Kind::Boolean, if truth { b"true" } else { b"false" }),
            Self::Timestamp { seconds, nanoseconds, is_utc } => {
                let time = chrono::DateTime::from_timestamp(seconds, nanoseconds)
                    .ok_or_else(|| Error::input("a time is out of range"))?;
                _ = write!(out, "{:?}{}", time.naive_utc(), if is_utc { "Z" } else { "" });
                Ok(Some(Kind::Timestamp))
            }
        }
    }
}

impl TryFrom<u8> for Kind {
    type Error = Error;

    fn try_from(number: u8) -> Result<Self> {
        use Kind::*;
        let kinds = [Text, Bytes, Integer, Float, Boolean, Decimal, Date, Timestamp, Json];
        kinds.get(usize::from(number)).copied().ok_or_else(|| Error::usage(format!("{number} is no kind of value")))
    }
}
