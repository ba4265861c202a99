//! An immutable file of claims in the order of their fingerprints, behind a bloom filter.
//!
//! Opening one reads only its end. Each page is checked against its checksum when it is first used.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::claim::mark::{Holder, Mark};
use crate::clock::Millis;
use crate::disk::{Folder, Format, Mapping, checksum};
use crate::id::Id;
use crate::key::Fingerprint;
use crate::memory::prefetch;
use crate::{Error, Result};

pub(super) const FORMAT: Format = Format { magic: *b"OWCLMRUN", version: 1 };
pub(super) const PAGE: usize = 4096;
/// How many keys ahead a lookup starts to load its word of the filter.
const LOOKAHEAD: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) fingerprint: Fingerprint,
    pub(super) mark: Mark,
}

impl Entry {
    pub(super) const SIZE: usize = 24;

    #[inline]
    pub(super) fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Self { fingerprint: Fingerprint { low: word(0), high: word(1) }, mark: Mark(word(2)) }
    }

    #[inline]
    pub(super) fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..16].copy_from_slice(&self.fingerprint.to_bytes());
        bytes[16..].copy_from_slice(&self.mark.0.to_le_bytes());
        bytes
    }
}

/// The six bits that a key sets in its one word of the filter, so that a lookup costs one cache miss.
#[inline]
pub(super) fn filter_bits(fingerprint: Fingerprint) -> u64 {
    (0..6).fold(0, |bits, nth| bits | 1 << (fingerprint.low >> (6 * nth) & 63))
}

/// A key that is being looked for, and its place in the call.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    fingerprint: Fingerprint,
    bits: u64,
    index: usize,
}

impl Probe {
    #[inline]
    pub(super) fn new(fingerprint: Fingerprint, index: usize) -> Self {
        Self { fingerprint, bits: filter_bits(fingerprint), index }
    }
}

/// The sizes of a run's sections, which lie in this order and are followed by a checksum for each page of them.
#[derive(Clone, Copy)]
pub(super) struct Footer {
    pub(super) entries: usize,
    pub(super) filter_words: usize,
    /// The directory says where each bucket's entries start, and then where the last one's end.
    pub(super) buckets: usize,
    pub(super) holder_bytes: usize,
    pub(super) last_expiry: Millis,
}

impl Footer {
    const SIZE: usize = Format::OVERHEAD + 5 * 8;

    pub(super) fn to_bytes(self) -> Vec<u8> {
        let sizes = [self.entries, self.filter_words, self.buckets, self.holder_bytes].map(|size| size as u64);
        FORMAT.seal(&sizes.into_iter().chain([self.last_expiry]).flat_map(u64::to_le_bytes).collect::<Vec<_>>())
    }

    fn of_file(file: &[u8]) -> Result<Self> {
        let words = FORMAT.unseal(&file[file.len().saturating_sub(Self::SIZE)..])?.as_chunks().0;
        let wrong_size = || Error::corrupt("the file is damaged: its size is wrong");
        let [sizes @ .., last_expiry] = <[_; 5]>::try_from(words).map_err(|_| wrong_size())?.map(u64::from_le_bytes);
        let [entries, filter_words, buckets, holder_bytes] = sizes.map(|size| size.min(file.len() as u64) as usize);
        let footer = Self { entries, filter_words, buckets, holder_bytes, last_expiry };
        let size = footer.checksums_at() + footer.checksums_at().div_ceil(PAGE) * 4 + Self::SIZE;
        if size == file.len() && filter_words > 0 && buckets > 0 { Ok(footer) } else { Err(wrong_size()) }
    }

    fn filter_at(&self) -> usize {
        self.entries * Entry::SIZE
    }

    fn directory_at(&self) -> usize {
        self.filter_at() + self.filter_words * 8
    }

    fn holders_at(&self) -> usize {
        self.directory_at() + (self.buckets + 1) * 4
    }

    fn checksums_at(&self) -> usize {
        self.holders_at() + self.holder_bytes
    }
}

pub(super) struct Run {
    id: Id,
    path: PathBuf,
    file: Box<dyn Mapping>,
    footer: Footer,
    holders: Vec<Holder>,
    /// A bit for each page whose checksum was found right.
    checked: Vec<AtomicU64>,
    median_expiry: Millis,
}

impl Run {
    pub(super) fn file_name(id: Id) -> String {
        format!("{id}.run")
    }

    pub(super) fn id_of(file_name: &str) -> Option<Id> {
        file_name.strip_suffix(".run")?.parse().ok()
    }

    pub(super) fn open(folder: &Folder, id: Id) -> Result<Self> {
        let path = folder.path().join(Self::file_name(id));
        let file = folder
            .map(&Self::file_name(id))?
            .ok_or_else(|| Error::corrupt(format!("{} is missing", path.display())))?;
        let footer = Footer::of_file(file.bytes()).map_err(|error| error.at(path.display()))?;
        let checked = (0..footer.checksums_at().div_ceil(64 * PAGE)).map(|_| AtomicU64::new(0)).collect();
        let mut run = Self { id, path, file, footer, holders: Vec::new(), checked, median_expiry: 0 };
        let holders = run.bytes(footer.holders_at()..footer.checksums_at())?;
        run.holders = postcard::from_bytes(holders).map_err(|_| run.damaged_at(footer.holders_at()))?;
        let mut expiries: Vec<Millis> = run.sample(256)?.iter().map(|entry| entry.mark.expires()).collect();
        expiries.sort_unstable();
        run.median_expiry = expiries.get(expiries.len() / 2).copied().unwrap_or(0);
        Ok(run)
    }

    pub(super) fn id(&self) -> Id {
        self.id
    }

    pub(super) fn len(&self) -> usize {
        self.footer.entries
    }

    pub(super) fn file_size(&self) -> u64 {
        self.file.bytes().len() as u64
    }

    pub(super) fn holders(&self) -> &[Holder] {
        &self.holders
    }

    /// When about half of the claims have expired.
    pub(super) fn median_expiry(&self) -> Millis {
        self.median_expiry
    }

    pub(super) fn last_expiry(&self) -> Millis {
        self.footer.last_expiry
    }

    /// The first entries. As fingerprints are random, they are a fair sample.
    pub(super) fn sample(&self, most: usize) -> Result<Vec<Entry>> {
        Ok(self.entries(0..self.len().min(most))?.iter().map(Entry::from_bytes).collect())
    }

    pub(super) fn entries(&self, range: Range<usize>) -> Result<&[[u8; Entry::SIZE]]> {
        Ok(self.bytes(range.start * Entry::SIZE..range.end * Entry::SIZE)?.as_chunks().0)
    }

    /// How many entries come before `fingerprint`, and the mark of its own entry if it has one.
    pub(super) fn search(&self, fingerprint: Fingerprint) -> Result<(usize, Option<Mark>)> {
        let bucket = self.bucket_of(fingerprint)?;
        let entries = self.entries(bucket.clone())?;
        let place = entries.iter().take_while(|entry| Entry::from_bytes(entry).fingerprint < fingerprint).count();
        let entry = entries.get(place).map(Entry::from_bytes).filter(|entry| entry.fingerprint == fingerprint);
        Ok((bucket.start + place, entry.map(|entry| entry.mark)))
    }

    pub(super) fn get(&self, fingerprint: Fingerprint) -> Result<Option<Mark>> {
        let bits = filter_bits(fingerprint);
        let word = self.bytes(self.filter_word_at(fingerprint)..self.filter_word_at(fingerprint) + 8)?;
        if word_at(word, 0) & bits == bits { Ok(self.search(fingerprint)?.1) } else { Ok(None) }
    }

    /// Takes out of `unknown` the keys that have an entry here, and passes each to `note`.
    pub(super) fn resolve(
        &self,
        unknown: &mut Vec<Probe>,
        note: &mut impl FnMut(usize, &Holder, Mark) -> Result<()>,
    ) -> Result<()> {
        // Each pass loads ahead what the next one needs, so that the cache misses of many keys overlap.
        let file = self.file.bytes();
        let mut likely = Vec::new();
        for (place, probe) in unknown.iter().enumerate() {
            if let Some(ahead) = unknown.get(place + LOOKAHEAD) {
                prefetch(file.as_ptr().wrapping_add(self.filter_word_at(ahead.fingerprint)));
            }
            let at = self.filter_word_at(probe.fingerprint);
            self.check_page(at / PAGE)?;
            if word_at(file, at) & probe.bits == probe.bits {
                prefetch(file.as_ptr().wrapping_add(self.directory_entry_at(probe.fingerprint)));
                likely.push(place);
            }
        }
        let mut any_found = false;
        for (nth, &place) in likely.iter().enumerate() {
            if let Some(&ahead) = likely.get(nth + LOOKAHEAD / 4) {
                let bucket = self.bucket_of(unknown[ahead].fingerprint)?;
                (bucket.start * Entry::SIZE..bucket.end * Entry::SIZE)
                    .step_by(64)
                    .for_each(|at| prefetch(file.as_ptr().wrapping_add(at)));
            }
            let probe = &mut unknown[place];
            if let (at, Some(mark)) = self.search(probe.fingerprint)? {
                note(
                    probe.index,
                    self.holders.get(mark.holder()).ok_or_else(|| self.damaged_at(at * Entry::SIZE))?,
                    mark,
                )?;
                (probe.bits, any_found) = (0, true);
            }
        }
        if any_found {
            unknown.retain(|probe| probe.bits != 0);
        }
        Ok(())
    }

    /// Lets go of the entries that were read, so that a pass over a large run does not count as this process's memory.
    pub(super) fn release_entries(&self) {
        self.file.release(0..self.footer.filter_at() / PAGE * PAGE);
    }

    pub(super) fn damaged_at(&self, offset: usize) -> Error {
        Error::corrupt(format!("{}: the file is damaged near byte {offset}", self.path.display()))
    }

    #[inline]
    fn filter_word_at(&self, fingerprint: Fingerprint) -> usize {
        self.footer.filter_at() + 8 * fingerprint.bucket(self.footer.filter_words)
    }

    #[inline]
    fn directory_entry_at(&self, fingerprint: Fingerprint) -> usize {
        self.footer.directory_at() + 4 * fingerprint.bucket(self.footer.buckets)
    }

    #[inline]
    fn bucket_of(&self, fingerprint: Fingerprint) -> Result<Range<usize>> {
        let at = self.directory_entry_at(fingerprint);
        let ends = word_at(self.bytes(at..at + 8)?, 0);
        let (start, end) = (ends as u32 as usize, (ends >> 32) as usize);
        if start <= end && end <= self.len() { Ok(start..end) } else { Err(self.damaged_at(at)) }
    }

    #[inline]
    fn bytes(&self, range: Range<usize>) -> Result<&[u8]> {
        (range.start / PAGE..range.end.div_ceil(PAGE)).try_for_each(|page| self.check_page(page))?;
        Ok(&self.file.bytes()[range])
    }

    #[inline]
    fn check_page(&self, page: usize) -> Result<()> {
        if self.checked[page / 64].load(Relaxed) >> (page % 64) & 1 == 1 { Ok(()) } else { self.check_new_page(page) }
    }

    #[cold]
    fn check_new_page(&self, page: usize) -> Result<()> {
        let (body, checksums) = self.file.bytes().split_at(self.footer.checksums_at());
        let content = &body[page * PAGE..body.len().min((page + 1) * PAGE)];
        if checksum(content).to_le_bytes() != checksums[4 * page..][..4] {
            return Err(self.damaged_at(page * PAGE));
        }
        self.checked[page / 64].fetch_or(1 << (page % 64), Relaxed);
        Ok(())
    }
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}
