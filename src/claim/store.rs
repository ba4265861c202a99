//! What every claim store does. Waiting, renewal and event time are built once, on top of this.

use std::time::Duration;

use super::keys::{Keys, Pick};
use super::mark::{Holder, Holders, Mark, Tenure};
use crate::clock::{self, Millis};
use crate::id::Id;
use crate::{Interrupt, Result};

/// Some distinct keys of one call, in the order of their fingerprints.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) keys: &'a Keys,
    pub(crate) picks: &'a [Pick],
    /// When the keys were first seen.
    pub(crate) seen: Millis,
    pub(crate) ttl: Duration,
    /// Ends the wait for a lock, or for a server that does not answer.
    pub(crate) interrupt: Interrupt<'a>,
}

impl<'a> Request<'a> {
    pub(crate) fn only(self, picks: &'a [Pick]) -> Self {
        Self { picks, ..self }
    }

    /// The expiry that all the keys share, unless they have event times.
    pub(crate) fn common_expiry(&self) -> Option<Millis> {
        self.keys.event_times().is_empty().then(|| clock::after(self.seen, self.ttl))
    }

    pub(crate) fn expiry(&self, pick: &Pick) -> Millis {
        let event_time = self.keys.event_times().get(pick.row as usize).copied().unwrap_or(0);
        clock::after(self.seen.max(event_time), self.ttl)
    }
}

/// How a store found the keys of a [`Request`]: one mark for each, free for those it has nothing live for.
pub(crate) struct Found {
    pub(crate) marks: Vec<Mark>,
    pub(crate) holders: Holders,
}

impl Found {
    pub(crate) fn all_free(keys: usize) -> Self {
        Self { marks: vec![Mark::default(); keys], holders: Holders::default() }
    }

    #[inline]
    pub(crate) fn set(&mut self, index: usize, holder: &Holder, expires: Millis) -> Result<()> {
        self.marks[index] = Mark::new(self.holders.place(holder)?, expires);
        Ok(())
    }

    pub(crate) fn holder(&self, mark: Mark) -> &Holder {
        &self.holders.as_slice()[mark.holder()]
    }

    /// Counts as free the keys whose holders `is_void` says so of.
    pub(crate) fn void(&mut self, mut is_void: impl FnMut(&Holder) -> Result<bool>) -> Result<()> {
        let holders = self.holders.as_slice();
        let void = holders.iter().map(&mut is_void).collect::<Result<Vec<_>>>()?;
        if void.contains(&true) {
            self.marks.iter_mut().filter(|mark| void[mark.holder()]).for_each(|mark| *mark = Mark::default());
        }
        Ok(())
    }
}

/// The size of a store.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StoreSize {
    /// Live claims: counted in a small store, estimated from a sample in a large one.
    pub(crate) claims: u64,
    pub(crate) bytes: u64,
}

/// Keeps a holder for each key. Every call is atomic for each key, and a failure is an error, never a verdict.
pub(crate) trait ClaimStore: Send + Sync {
    /// Tells this store from every other.
    fn identity(&self) -> Result<StoreIdentity>;

    /// The key of the fingerprints, if the store keeps those and not the keys themselves.
    fn secret(&self) -> Option<Id>;

    /// What changes whenever a key is forgotten, if the store is remote enough to want an LRU.
    fn generation(&self, interrupt: Interrupt<'_>) -> Result<Option<Id>>;

    /// Who holds each key.
    fn look(&self, request: Request<'_>) -> Result<Found>;

    /// Gives `holder` each key that is free, or names one of the `aborted` batches. Those come back as free.
    ///
    /// A lease need not be durable, since no owner outlives the machine. Any other holder is, on return.
    fn acquire(&self, request: Request<'_>, holder: Holder, aborted: &[Id]) -> Result<Found>;

    /// Extends the lease on the keys that it still holds.
    fn renew(&self, request: Request<'_>, lease: Tenure) -> Result<()>;

    /// Marks the keys done, durably and whoever holds them. Returns how many another owner had taken over.
    fn commit(&self, request: Request<'_>, token: Id) -> Result<usize>;

    /// Frees the keys that the lease still holds.
    fn release(&self, request: Request<'_>, token: Id) -> Result<()>;

    /// Frees the keys that are not leased, durably. Returns how many were claimed.
    fn forget(&self, request: Request<'_>) -> Result<usize>;

    fn size(&self) -> Result<StoreSize>;
}

/// What a sink records about its claim store, so that it can refuse another.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct StoreIdentity {
    /// Drawn when the store was made.
    pub(crate) id: Id,
    /// Where the store is, with no password.
    pub(crate) location: String,
    pub(crate) is_server: bool,
}
