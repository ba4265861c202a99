//! What a store says about a key: who holds it, and until when.

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use crate::clock::Millis;
use crate::id::Id;
use crate::{Error, Result};

/// Who holds a key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Holder {
    /// Nobody.
    Free,
    /// Its write is committed.
    Done,
    /// A plain claim whose write is under way. The key is free once the tenure ends.
    Lease(Tenure),
    /// A pipeline's batch, for the whole TTL. Only the sink knows whether the batch was committed.
    Batch(Tenure),
}

/// One attempt to write some keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tenure {
    /// A lease's token, or a batch's id.
    pub(crate) id: Id,
    /// When the first attempt began. Retries keep it, so that they end up the oldest and win.
    pub(crate) since: Millis,
    /// When others may take over.
    pub(crate) until: Millis,
}

impl Tenure {
    pub(crate) fn is_older_than(&self, other: &Self) -> bool {
        (self.since, self.id) < (other.since, other.id)
    }
}

impl Holder {
    pub(crate) fn tenure(&self) -> Option<&Tenure> {
        match self {
            Self::Free | Self::Done => None,
            Self::Lease(tenure) | Self::Batch(tenure) => Some(tenure),
        }
    }
}

/// A claim's expiry, and its holder as a place in a table of them, in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mark(pub(crate) u64);

impl Mark {
    const HOLDER_BITS: u32 = 20;
    /// How many holders a table has room for.
    pub(crate) const MOST_HOLDERS: usize = 1 << Self::HOLDER_BITS;
    /// Every table starts with these two.
    pub(crate) const FIXED_HOLDERS: [Holder; 2] = [Holder::Free, Holder::Done];
    pub(crate) const FREE: usize = 0;
    pub(crate) const DONE: usize = 1;

    pub(crate) fn new(holder: usize, expires: Millis) -> Self {
        Self(expires << Self::HOLDER_BITS | holder as u64)
    }

    pub(crate) fn holder(self) -> usize {
        self.0 as usize % Self::MOST_HOLDERS
    }

    pub(crate) fn expires(self) -> Millis {
        self.0 >> Self::HOLDER_BITS
    }

    pub(crate) fn is_free(self) -> bool {
        self.holder() == Self::FREE
    }
}

/// A table of holders, each listed once.
pub(crate) struct Holders {
    list: Vec<Holder>,
    places: HashTable<u32>,
}

impl Default for Holders {
    fn default() -> Self {
        Self { list: Mark::FIXED_HOLDERS.to_vec(), places: HashTable::new() }
    }
}

impl Holders {
    pub(crate) fn as_slice(&self) -> &[Holder] {
        &self.list
    }

    /// The place of `holder`, which is added if its id is new.
    #[inline]
    pub(crate) fn place(&mut self, holder: &Holder) -> Result<usize> {
        let Some(tenure) = holder.tenure() else {
            return Ok(if *holder == Holder::Done { Mark::DONE } else { Mark::FREE });
        };
        let id_at = |place: &u32| self.list[*place as usize].tenure().map(|tenure| tenure.id);
        let hash = |id: Id| u128::from_le_bytes(id.0) as u64;
        if let Some(&place) = self.places.find(hash(tenure.id), |place| id_at(place) == Some(tenure.id)) {
            return Ok(place as usize);
        }
        let place = self.list.len();
        if place == Mark::MOST_HOLDERS {
            return Err(Error::usage(format!("the keys of one call may meet at most {place} other batches")));
        }
        self.places.insert_unique(hash(tenure.id), place as u32, |place| id_at(place).map_or(0, hash));
        self.list.push(*holder);
        Ok(place)
    }
}
