//! Values that several options share, in the spellings that users give them.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::text::unescape;

/// A length of time: text such as `"12h"`, a number of seconds, or `"forever"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Span(pub Duration);

impl Span {
    /// Never ends.
    pub const FOREVER: Self = Self(Duration::MAX);

    pub(crate) const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<Value> for Span {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let span = match &value {
            Value::String(text) if text == "forever" => Some(Duration::MAX),
            Value::String(text) => humantime::parse_duration(text).ok(),
            other => other.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        span.map(Self)
            .ok_or_else(|| format!("{value} is no length of time, such as \"30s\", \"12h\", \"7d\" or \"forever\""))
    }
}

/// A number of bytes, or text such as `"512MB"` or `"2GiB"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Size(pub u64);

impl TryFrom<Value> for Size {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let parsed = || value.as_str()?.parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
        value
            .as_u64()
            .or_else(parsed)
            .map(Self)
            .ok_or_else(|| format!("{value} is no size, such as \"512MB\" or \"2GiB\""))
    }
}

/// Bytes: a list of numbers, or text in which `\xNN` stands for one byte.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Value")]
pub struct Bytes(pub Vec<u8>);

impl TryFrom<Value> for Bytes {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(unescape(&text))),
            other => serde_json::from_value(other).map(Self).map_err(|_| "expected text or bytes"),
        }
    }
}

/// A folder or the address of a server. It prints without its password.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Location(pub String);

/// The claim store that a [`Location`] names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StoreKind {
    Memory,
    Folder,
    Redis,
}

impl Location {
    pub(crate) fn store_kind(&self) -> crate::Result<StoreKind> {
        let Some((first, rest)) = self.0.split_once(':') else { return Ok(StoreKind::Folder) };
        let is_redis = ["redis", "valkey"].iter().any(|scheme| first.to_ascii_lowercase().starts_with(scheme));
        let has_port = !first.contains('/') && rest.split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
        let has_login = rest.contains('@') && !rest.contains("//") && !first.starts_with(['/', '.']);
        match rest {
            "memory:" if first.is_empty() => Ok(StoreKind::Memory),
            _ if is_redis && rest.starts_with("//") => Ok(StoreKind::Redis),
            // As a folder it would be each host's own, and duplicates would pass between hosts in silence.
            _ if is_redis && !first.contains('/') || has_port || has_login => Err(crate::Error::usage(
                "the claims' location looks like a server: start it with redis://, or a folder with ./",
            )),
            _ => Ok(StoreKind::Folder),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((scheme, rest)) = self.0.split_once("://") else { return out.write_str(&self.0) };
        // A password may stand before the last `@`, whatever it contains, or in the query.
        let (login, address) = rest.rsplit_once('@').unwrap_or(("", rest));
        let address = if login.contains('?') { "..." } else { address.split(['?', '#']).next().unwrap_or_default() };
        write!(out, "{scheme}://{address}")
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.to_string())
    }
}

/// What a time given as a number counts since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum TimeUnit {
    /// `"s"`
    #[serde(rename = "s")]
    Seconds,
    /// `"ms"`
    #[serde(rename = "ms")]
    Milliseconds,
    /// `"us"`
    #[serde(rename = "us")]
    Microseconds,
    /// `"ns"`
    #[serde(rename = "ns")]
    Nanoseconds,
}

impl TimeUnit {
    /// `count` of this unit in whole milliseconds.
    pub(crate) fn to_millis(self, count: f64) -> f64 {
        match self {
            Self::Seconds => count * 1e3,
            Self::Milliseconds => count,
            Self::Microseconds => count / 1e3,
            Self::Nanoseconds => count / 1e6,
        }
    }
}
