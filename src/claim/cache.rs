//! The LRU in front of a remote store. It holds only committed claims, so a hit is a duplicate and a miss is nothing.

use std::hash::{BuildHasherDefault, Hasher};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

use super::store::ClaimStore;
use crate::clock::Millis;
use crate::id::Id;
use crate::key::Fingerprint;
use crate::{Interrupt, Result};

/// The longest that entries are used without asking the store whether anything was forgotten.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const MOST_SHARDS: usize = 64;
/// A shard smaller than this would make the whole a poor LRU.
const SMALLEST_SHARD: usize = 1024;
/// About what one entry takes, with its links and its place in the table.
pub(crate) const ENTRY_BYTES: usize = 96;

/// Counts the times that all entries became void. It is read before the store is, so that what a slow reply says is
/// not cached past a `forget` that overtook it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Epoch(u64);

/// On a cache line of its own, so that threads on different shards do not slow each other.
#[repr(align(128))]
struct Shard(Mutex<LruCache<Fingerprint, (Millis, Epoch), BuildHasherDefault<LastWord>>>);

pub(super) struct Cache {
    shards: Vec<Shard>,
    pub(super) capacity: usize,
    epoch: AtomicU64,
    generation: Mutex<Id>,
    /// Nanoseconds after `made`.
    trusted_until: AtomicU64,
    made: Instant,
    hits: AtomicU64,
}

impl Cache {
    /// `None` if `capacity` is 0, or the store needs no cache.
    pub(super) fn new(store: &dyn ClaimStore, capacity: usize) -> Result<Option<Self>> {
        let (made, count) = (Instant::now(), (capacity / SMALLEST_SHARD).clamp(1, MOST_SHARDS));
        let Some(shard_capacity) = NonZeroUsize::new(capacity / count) else { return Ok(None) };
        let shard = |_| {
            // A table that grows with its entries stays in the processor's cache, where one of full size would not.
            let mut entries = LruCache::unbounded_with_hasher(BuildHasherDefault::new());
            entries.resize(shard_capacity);
            Shard(Mutex::new(entries))
        };
        Ok(store.generation(Interrupt::NEVER)?.map(|generation| Self {
            shards: (0..count).map(shard).collect(),
            capacity,
            epoch: AtomicU64::new(0),
            generation: Mutex::new(generation),
            trusted_until: AtomicU64::new(TRUSTED_FOR.as_nanos() as u64),
            made,
            hits: AtomicU64::new(0),
        }))
    }

    /// The epoch whose entries may be used now. At most once a second, this asks the store.
    #[inline]
    pub(super) fn epoch(&self, store: &dyn ClaimStore, interrupt: Interrupt<'_>) -> Result<Epoch> {
        let age = self.made.elapsed();
        if age.as_nanos() as u64 > self.trusted_until.load(SeqCst)
            && let Some(generation) = store.generation(interrupt)?
        {
            let mut known = self.generation.lock();
            if std::mem::replace(&mut *known, generation) != generation {
                self.clear();
            }
            self.trusted_until.fetch_max((age + TRUSTED_FOR).as_nanos() as u64, SeqCst);
        }
        Ok(Epoch(self.epoch.load(SeqCst)))
    }

    pub(super) fn clear(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }

    #[inline]
    pub(super) fn has(&self, fingerprint: Fingerprint, epoch: Epoch, now: Millis) -> bool {
        self.shard(fingerprint)
            .0
            .lock()
            .get(&fingerprint)
            .is_some_and(|&(expires, cached_in)| expires > now && cached_in == epoch)
    }

    /// An expiry of 0 is one that is not known.
    pub(super) fn insert(&self, fingerprint: Fingerprint, expires: Millis, epoch: Epoch) {
        if expires > 0 {
            self.shard(fingerprint).0.lock().put(fingerprint, (expires, epoch));
        }
    }

    pub(super) fn count_hits(&self, hits: usize) {
        self.hits.fetch_add(hits as u64, Relaxed);
    }

    /// How many keys were found here, and how many entries there are.
    pub(super) fn stats(&self) -> (u64, u64) {
        (self.hits.load(Relaxed), self.shards.iter().map(|shard| shard.0.lock().len() as u64).sum())
    }

    fn shard(&self, fingerprint: Fingerprint) -> &Shard {
        &self.shards[fingerprint.bucket(self.shards.len())]
    }
}

/// A fingerprint needs no hashing. Its low half is taken, since the high one has chosen the shard.
#[derive(Default)]
struct LastWord(u64);

impl Hasher for LastWord {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.last_chunk().map_or(0, |word| u64::from_ne_bytes(*word));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
