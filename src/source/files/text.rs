//! A file's text, read ahead in steps, with a running hash of what was taken from it.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::position::FilePosition;
use super::{Settings, encoding};
use crate::id::Id;
use crate::{Error, Interrupt, Result};

pub(super) struct Text<'a> {
    stream: Box<dyn Read + 'a>,
    name: Arc<str>,
    expected_size: u64,
    /// Read, and not yet taken.
    pub(super) ahead: Vec<u8>,
    pub(super) is_at_end: bool,
    pub(super) offset: u64,
    pub(super) lines: u64,
    hasher: Xxh3Default,
}

impl<'a> Text<'a> {
    pub(super) fn new(file: File, name: Arc<str>, expected_size: u64, settings: &Settings<'a>) -> Result<Self> {
        let stream = encoding::decode(Interruptible(file, settings.interrupt), settings.encoding)
            .map_err(|cause| unreadable(&name, cause))?;
        Ok(Self {
            stream,
            name,
            expected_size,
            ahead: Vec::new(),
            is_at_end: false,
            offset: 0,
            lines: 0,
            hasher: Xxh3Default::new(),
        })
    }

    /// Reads until `length` bytes lie ahead, or the file ends.
    pub(super) fn fill(&mut self, length: usize) -> Result<()> {
        let missing = length.saturating_sub(self.ahead.len());
        if missing > 0 && !self.is_at_end {
            self.ahead.reserve(missing.min(self.expected_size.saturating_sub(self.offset) as usize + 1));
            let read = self.stream.by_ref().take(missing as u64).read_to_end(&mut self.ahead);
            self.is_at_end = read.map_err(|cause| unreadable(&self.name, cause))? < missing;
        }
        Ok(())
    }

    pub(super) fn take(&mut self, length: usize) -> Vec<u8> {
        let rest = self.ahead.split_off(length);
        let taken = std::mem::replace(&mut self.ahead, rest);
        self.hasher.update(&taken);
        self.offset += length as u64;
        taken
    }

    /// Makes the hash cover something else that decides what the text means.
    pub(super) fn salt(&mut self, salt: &[u8]) {
        self.hasher.update(salt);
    }

    /// The hash of all that was taken, and of `more` bytes after it.
    pub(super) fn hash(&self, more: usize) -> Id {
        let mut hasher = self.hasher.clone();
        hasher.update(&self.ahead[..more.min(self.ahead.len())]);
        Id(hasher.digest128().to_be_bytes())
    }

    /// Passes over what was read before, and returns whether all of that is still the same.
    pub(super) fn skip_to(&mut self, before: &FilePosition, settings: &Settings<'_>) -> Result<bool> {
        while self.offset < before.offset && !(self.is_at_end && self.ahead.is_empty()) {
            settings.interrupt.check()?;
            self.fill(settings.piece_size)?;
            self.take(self.ahead.len().min((before.offset - self.offset) as usize));
        }
        let cut = before.cut.map_or(0, |cut| cut.length);
        self.fill(cut)?;
        self.lines = before.lines;
        Ok(self.hash(cut) == before.hash)
    }
}

pub(super) fn unreadable(name: &str, cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::input(format!("cannot read {name}: {cause}")))
}

/// Asks whether to stop when a signal breaks the wait on a pipe. The standard library would only wait again.
struct Interruptible<'a>(File, Interrupt<'a>);

impl Read for Interruptible<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).or_else(|cause| match cause.kind() {
            io::ErrorKind::Interrupted => self.1.check().map_err(io::Error::other).and(Err(cause)),
            _ => Err(cause),
        })
    }
}
