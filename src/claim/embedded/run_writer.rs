//! Writes a [`Run`].

use super::run::{Entry, Footer, PAGE, Run, filter_bits};
use crate::claim::mark::{Holder, Holders, Mark};
use crate::clock::Millis;
use crate::disk::{File, Folder, checksum};
use crate::id::Id;
use crate::memory::large_vec;
use crate::{Error, Result};

/// Sixteen bits a key, which lets through about one absent key in 250.
const KEYS_PER_FILTER_WORD: usize = 4;
const KEYS_PER_BUCKET: usize = 8;
const BUFFER: usize = 512 * PAGE;

pub(super) struct RunWriter<'a> {
    draft: Draft<'a>,
    body: Body,
    /// The holders that the pushed entries name, and the place of each in the run's own table, once it is used.
    given_holders: &'a [Holder],
    places: Vec<Option<u32>>,
    holders: Holders,
    filter: Vec<u64>,
    buckets: usize,
    directory: Vec<u32>,
    last_expiry: Millis,
}

impl<'a> RunWriter<'a> {
    /// Starts a run of at most `capacity` entries, under a draft name that the caller has locked.
    pub(super) fn create(folder: &'a Folder, name: &'a str, capacity: usize, holders: &'a [Holder]) -> Result<Self> {
        let draft = Draft { folder, name, entries: 0 };
        let (filter_words, buckets) = (capacity / KEYS_PER_FILTER_WORD + 1, capacity / KEYS_PER_BUCKET + 1);
        let mut filter = large_vec(filter_words);
        filter.resize(filter_words, 0);
        Ok(Self {
            body: Body { file: folder.recreate_file(name)?, buffer: Vec::new(), checksums: Vec::new() },
            draft,
            given_holders: holders,
            places: vec![None; holders.len()],
            holders: Holders::default(),
            filter,
            buckets,
            directory: large_vec(buckets + 1),
            last_expiry: 0,
        })
    }

    /// Adds an entry, whose fingerprint must be above the one before.
    #[inline]
    pub(super) fn push(&mut self, Entry { fingerprint, mark }: Entry) -> Result<()> {
        let place = match self.places[mark.holder()] {
            Some(place) => place,
            None => *self.places[mark.holder()].insert(self.holders.place(&self.given_holders[mark.holder()])? as u32),
        };
        let word = fingerprint.bucket(self.filter.len());
        self.filter[word] |= filter_bits(fingerprint);
        while self.directory.len() <= fingerprint.bucket(self.buckets) {
            self.directory.push(self.draft.entries as u32);
        }
        self.draft.entries += 1;
        self.last_expiry = self.last_expiry.max(mark.expires());
        self.body.write(&Entry { fingerprint, mark: Mark::new(place as usize, mark.expires()) }.to_bytes())
    }

    /// Completes the file and syncs it.
    pub(super) fn finish(mut self) -> Result<Draft<'a>> {
        let entries = self.draft.entries;
        self.directory.resize(self.buckets + 1, entries as u32);
        let holders = postcard::to_stdvec(self.holders.as_slice()).map_err(Error::internal)?;
        self.filter.iter().try_for_each(|word| self.body.write(&word.to_le_bytes()))?;
        self.directory.iter().try_for_each(|start| self.body.write(&start.to_le_bytes()))?;
        self.body.write(&holders)?;
        self.body.flush(self.body.buffer.len())?;
        let (filter_words, buckets, last_expiry) = (self.filter.len(), self.buckets, self.last_expiry);
        let footer = Footer { entries, filter_words, buckets, holder_bytes: holders.len(), last_expiry };
        self.body.file.append(&[self.body.checksums, footer.to_bytes()].concat())?;
        self.body.file.sync()?;
        Ok(self.draft)
    }
}

/// The part of the file that page checksums cover.
struct Body {
    file: File,
    buffer: Vec<u8>,
    checksums: Vec<u8>,
}

impl Body {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER { self.flush(BUFFER) } else { Ok(()) }
    }

    fn flush(&mut self, length: usize) -> Result<()> {
        self.checksums.extend(self.buffer[..length].chunks(PAGE).flat_map(|page| checksum(page).to_le_bytes()));
        self.file.append(&self.buffer[..length])?;
        self.buffer.drain(..length);
        Ok(())
    }
}

/// A run under its draft name. Dropping it removes the file.
pub(super) struct Draft<'a> {
    folder: &'a Folder,
    name: &'a str,
    entries: usize,
}

impl Draft<'_> {
    /// Gives the run its lasting name, unless it is empty. The store must stay locked until the log lists it.
    pub(super) fn publish(self) -> Result<Option<Id>> {
        if self.entries == 0 {
            return Ok(None);
        }
        let id = Id::random()?;
        self.folder.rename(self.name, self.folder, Run::file_name(id))?;
        self.folder.sync().map(|()| Some(id))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        _ = self.folder.remove(self.name);
    }
}
