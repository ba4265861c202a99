//! Commands packed side by side, ready for the wire. The crate's pipeline would allocate several times for each.

use std::ops::Range;

use crc16::{State, XMODEM};

pub(super) const SLOTS: usize = 16_384;

pub(super) struct Commands {
    bytes: Vec<u8>,
    /// Where each command starts, and the slot of its keys.
    starts: Vec<(usize, u16)>,
    needs_slots: bool,
    /// Where the word of the latest key is.
    last_key: Range<usize>,
}

impl Commands {
    pub(super) fn new(needs_slots: bool) -> Self {
        Self { bytes: Vec::new(), starts: Vec::new(), needs_slots, last_key: 0..0 }
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    pub(super) fn packed(&self, index: usize) -> &[u8] {
        &self.bytes[self.starts[index].0..self.starts.get(index + 1).map_or(self.bytes.len(), |next| next.0)]
    }

    pub(super) fn all_packed(&self) -> &[u8] {
        &self.bytes
    }

    /// Adds a command that differs from the last one only in its one key.
    #[inline]
    pub(super) fn repeat_with_key(&mut self, parts: [&[u8]; 2]) {
        let (start, key) = (self.starts.last().map_or(0, |last| last.0), self.last_key.clone());
        let rest = key.end..self.bytes.len();
        self.starts.push((rest.end, 0));
        self.bytes.extend_from_within(start..key.start);
        self.key(parts).bytes.extend_from_within(rest);
    }

    pub(super) fn slot(&self, index: usize) -> u16 {
        self.starts[index].1
    }

    /// Starts a command of exactly this many words.
    pub(super) fn start(&mut self, words: usize) -> &mut Self {
        self.starts.push((self.bytes.len(), 0));
        self.header(b'*', words)
    }

    #[inline]
    pub(super) fn word(&mut self, word: &[u8]) -> &mut Self {
        self.header(b'$', word.len()).bytes.extend_from_slice(word);
        self.bytes.extend_from_slice(b"\r\n");
        self
    }

    pub(super) fn number(&mut self, number: u64) -> &mut Self {
        self.word(itoa::Buffer::new().format(number).as_bytes())
    }

    /// Adds the key that `parts` make together.
    pub(super) fn key(&mut self, parts: [&[u8]; 2]) -> &mut Self {
        self.last_key.start = self.bytes.len();
        let start = self.header(b'$', parts[0].len() + parts[1].len()).bytes.len();
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        if let Some((_, slot)) = self.starts.last_mut().filter(|_| self.needs_slots) {
            *slot = slot_of(&self.bytes[start..]);
        }
        self.bytes.extend_from_slice(b"\r\n");
        self.last_key.end = self.bytes.len();
        self
    }

    #[inline]
    fn header(&mut self, kind: u8, count: usize) -> &mut Self {
        self.bytes.push(kind);
        self.bytes.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
        self.bytes.extend_from_slice(b"\r\n");
        self
    }
}

/// Only what stands between the first `{` and the next `}` counts, if anything does.
fn slot_of(key: &[u8]) -> u16 {
    let tag = memchr::memchr(b'{', key)
        .map(|open| &key[open + 1..])
        .and_then(|rest| Some(&rest[..memchr::memchr(b'}', rest)?]));
    State::<XMODEM>::calculate(tag.filter(|tag| !tag.is_empty()).unwrap_or(key)) % SLOTS as u16
}
