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
    /// A folder, a `redis://` URL, or `":memory:"`.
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
    /// What every key starts with in Redis. With `""`, the keys of an existing `SET NX` service count as committed.
    #[serde(default = "prefix")]
    pub prefix: String,
    /// Whether to use a Redis that may evict claims, and so let duplicates through.
    #[serde(default)]
    pub allow_eviction: bool,
    /// How many committed keys to remember in front of Redis. With 0, every key is asked for.
    #[serde(default = "lru_size")]
    pub lru_size: usize,
    /// How long to keep trying a Redis that does not answer.
    #[serde(default = "server_timeout")]
    pub server_timeout: Span,
}

pub(super) fn prefix() -> String {
    "oncewrite:".into()
}

fn lru_size() -> usize {
    1_000_000
}

fn server_timeout() -> Span {
    Span::seconds(10)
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
            prefix: prefix(),
            allow_eviction: false,
            lru_size: lru_size(),
            server_timeout: server_timeout(),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.ttl.0 < Duration::from_millis(1) {
            return Err(Error::usage("option `ttl` must be at least a millisecond"));
        }
        if self.lru_size > 100_000_000 {
            return Err(Error::usage("option `lru_size` counts keys, and must be at most 100 million"));
        }
        for (option, span) in [("lease", self.lease), ("server_timeout", self.server_timeout)] {
            if !(Duration::from_millis(20)..=Duration::from_secs(86_400)).contains(&span.0) {
                return Err(Error::usage(format!("option `{option}` must be between 20 milliseconds and a day")));
            }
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
