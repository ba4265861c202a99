//! The keys of one call.

use std::time::{Duration, SystemTime};

use super::order;
use crate::clock::{self, Millis};
use crate::key::{self, Fingerprint, Fingerprinter};
use crate::memory::reserve_large;
use crate::options::TimeUnit;
use crate::workers::Workers;
use crate::{Error, Result};

/// The keys of one call, from [`Claims::keys`](crate::Claims::keys). Each is copied or hashed as it is pushed.
pub struct Keys {
    fingerprinter: Fingerprinter,
    fingerprints: Vec<Fingerprint>,
    /// The keys themselves, for a store that needs more than fingerprints.
    text: Option<Text>,
    /// Empty, or one for each key.
    event_times: Vec<Millis>,
    is_timed: bool,
    time_unit: Option<TimeUnit>,
    scratch: Vec<u8>,
}

#[derive(Default)]
struct Text {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

/// When an event happened.
#[derive(Clone, Copy, Debug)]
pub enum EventTime {
    /// A moment.
    At(SystemTime),
    /// A count since the Unix epoch, in the `time_unit` of the options.
    Count(f64),
}

impl EventTime {
    /// The moment so many milliseconds after the Unix epoch. One before it counts as the epoch.
    pub fn from_millis(millis: i64) -> Self {
        Self::At(SystemTime::UNIX_EPOCH + Duration::from_millis(millis.max(0) as u64))
    }
}

/// One distinct key, and the first row that carries it.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub(crate) fingerprint: Fingerprint,
    pub(crate) row: u32,
}

/// A row that carries the key of an earlier one.
#[derive(Clone, Copy)]
pub(crate) struct Repeat {
    pub(crate) row: u32,
    pub(crate) first: u32,
}

impl Keys {
    /// The most keys that one call takes.
    pub const MOST: usize = 1 << 31;

    pub(crate) fn new(fingerprinter: Fingerprinter, keep_text: bool, time_unit: Option<TimeUnit>) -> Self {
        let (fingerprints, event_times, scratch) = Default::default();
        Self {
            fingerprinter,
            fingerprints,
            text: keep_text.then(Text::default),
            event_times,
            is_timed: false,
            time_unit,
            scratch,
        }
    }

    /// How many keys were pushed.
    pub fn len(&self) -> usize {
        self.fingerprints.len()
    }

    /// Whether no key was pushed.
    pub fn is_empty(&self) -> bool {
        self.fingerprints.is_empty()
    }

    /// Makes room for `additional` keys.
    pub fn reserve(&mut self, additional: usize) {
        reserve_large(&mut self.fingerprints, additional);
    }

    /// Adds a key of one part. Text is its UTF-8, and an integer is its decimal text.
    #[inline]
    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        self.push_parts([key].into_iter())
    }

    /// Adds a key of one or more parts.
    #[inline]
    pub fn push_parts<'a>(&mut self, parts: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> Result<()> {
        if self.len() == Self::MOST {
            return Err(Error::usage(format!("one call takes at most {} keys", Self::MOST)));
        }
        let key = key::encode(parts.map(|part| part as &[u8]), &mut self.scratch)?;
        self.fingerprints.push(self.fingerprinter.of(key));
        if let Some(text) = &mut self.text {
            text.bytes.extend_from_slice(key);
            text.ends.push(text.bytes.len());
        }
        Ok(())
    }

    /// Says that every key is to get an event time, so that getting none is an error too.
    pub fn expect_event_times(&mut self) {
        self.is_timed = true;
    }

    /// Whether event times were given, or promised.
    pub(super) fn is_timed(&self) -> bool {
        self.is_timed || !self.event_times.is_empty()
    }

    /// Gives the next key its event time. Either every key has one, or none has.
    pub fn push_event_time(&mut self, time: EventTime) -> Result<()> {
        let millis = match (time, self.time_unit) {
            (EventTime::At(moment), _) => {
                moment.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |age| clock::after(0, age))
            }
            (EventTime::Count(count), Some(unit)) if count.is_finite() => unit.to_millis(count) as Millis,
            (EventTime::Count(count), Some(_)) => return Err(Error::input(format!("{count} is no event time"))),
            (EventTime::Count(_), None) => {
                return Err(Error::usage(
                    "an event time given as a number needs `time_unit`: \"s\", \"ms\", \"us\" or \"ns\"",
                ));
            }
        };
        self.event_times.push(millis);
        Ok(())
    }

    /// No keys, for the same store.
    pub(crate) fn empty_like(&self) -> Self {
        Self::new(self.fingerprinter, self.text.is_some(), self.time_unit)
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        self.reserve(more.len());
        self.fingerprints.extend_from_slice(&more.fingerprints);
        self.event_times.extend_from_slice(&more.event_times);
        if let (Some(text), Some(more)) = (&mut self.text, &more.text) {
            text.ends.extend(more.ends.iter().map(|end| text.bytes.len() + end));
            text.bytes.extend_from_slice(&more.bytes);
        }
    }

    /// The memory that these keys take, now and while they are claimed.
    pub(crate) fn footprint(&self) -> usize {
        let per_key = size_of::<Fingerprint>() + size_of::<Pick>() + 2 * size_of::<u64>();
        self.len() * per_key + self.text.as_ref().map_or(0, |text| text.bytes.len() + size_of_val(&*text.ends))
    }

    pub(crate) fn fingerprint(&self, row: usize) -> Fingerprint {
        self.fingerprints[row]
    }

    /// The key itself, if the store needs that.
    #[cfg(feature = "redis")]
    pub(crate) fn text(&self, row: usize) -> &[u8] {
        let start = |text: &Text| row.checked_sub(1).map_or(0, |before| text.ends[before]);
        self.text.as_ref().map_or(&[], |text| &text.bytes[start(text)..text.ends[row]])
    }

    pub(crate) fn event_times(&self) -> &[Millis] {
        &self.event_times
    }

    /// The distinct keys in the order of their fingerprints, and the rows that repeat them.
    ///
    /// A key takes the latest event time of its rows.
    pub(crate) fn distinct(&mut self, workers: Option<&Workers>) -> (Vec<Pick>, Vec<Repeat>) {
        let rows =
            self.fingerprints.iter().enumerate().map(|(row, &fingerprint)| Pick { fingerprint, row: row as u32 });
        let mut picks = order::sorted(rows, |pick| pick.fingerprint, workers);
        let mut repeats = Vec::new();
        picks.dedup_by(|later, first| {
            let is_repeat = later.fingerprint == first.fingerprint;
            if is_repeat {
                repeats.push(Repeat { row: later.row, first: first.row });
            }
            is_repeat
        });
        if !self.event_times.is_empty() {
            for &Repeat { row, first } in &repeats {
                self.event_times[first as usize] = self.event_times[first as usize].max(self.event_times[row as usize]);
            }
        }
        (picks, repeats)
    }
}
