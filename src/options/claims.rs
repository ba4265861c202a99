//! Options of [`Claims`](crate::Claims).

use std::time::Duration;

use serde::Deserialize;

use super::{Location, Span, TimeUnit};
use crate::{Error, Result};

/// Where claims are kept, and for how long.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ClaimsOptions {
    /// A folder, or `":memory:"`.
    pub location: Location,
    /// How long a key stays claimed, from first sight.
    pub ttl: Span,
    /// Keeps these keys apart from those of other namespaces in the same store.
    #[serde(default)]
    pub namespace: String,
    /// How long the keys of an owner that has stopped renewing stay held.
    #[serde(default = "lease")]
    pub lease: Span,
    /// How long a lease is renewed at most, so that a hung owner cannot hold its keys for ever.
    #[serde(default = "max_hold")]
    pub max_hold: Span,
    /// How long to wait for keys that someone else holds.
    #[serde(default = "timeout")]
    pub timeout: Span,
    /// The unit of event times that are given as numbers.
    #[serde(default)]
    pub time_unit: Option<TimeUnit>,
    /// What to do with an event older than the TTL.
    #[serde(default)]
    pub on_too_old: OnTooOld,
}

fn lease() -> Span {
    Span::seconds(10)
}

fn max_hold() -> Span {
    Span::seconds(3600)
}

fn timeout() -> Span {
    Span::seconds(30)
}

impl ClaimsOptions {
    /// The defaults for everything else.
    pub fn new(location: impl Into<String>, ttl: Span) -> Self {
        Self {
            location: Location(location.into()),
            ttl,
            namespace: String::new(),
            lease: lease(),
            max_hold: max_hold(),
            timeout: timeout(),
            time_unit: None,
            on_too_old: OnTooOld::default(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.ttl.0 < Duration::from_millis(1) {
            return Err(Error::usage("option `ttl` must be at least a millisecond"));
        }
        if !(Duration::from_millis(20)..=Duration::from_secs(86_400)).contains(&self.lease.0) {
            return Err(Error::usage("option `lease` must be between 20 milliseconds and a day"));
        }
        Ok(())
    }
}

/// What to do with an event older than the TTL, whose claim may be gone although it was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnTooOld {
    /// Refuse it.
    #[default]
    Reject,
    /// Pass over it, as in a deliberate replay.
    Skip,
    /// Treat it as fresh, as in a deliberate backfill.
    Write,
}
