//! Keys that a plain claim holds until its commit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::contest::{Claimant, Contest, Standing};
use super::keys::{Keys, Pick};
use super::mark::{Holder, Tenure};
use super::store::Request;
use super::{Setup, Verdict};
use crate::clock::{self, Millis};
use crate::id::Id;
use crate::process::{Owned, inherited};
use crate::{Error, ErrorKind, Result};

/// A lease is longer by this much for each key, or it would run out while a huge batch is still being claimed.
const TERM_PER_KEY: Duration = Duration::from_micros(20);

/// The verdicts of a claim, and the lease on its fresh keys. Dropping it without a commit releases them.
pub struct Batch {
    verdicts: Vec<Verdict>,
    holding: Option<Owned<Holding>>,
}

impl Batch {
    pub(super) fn new(holding: Owned<Holding>, verdicts: Vec<Verdict>) -> Self {
        Self { verdicts, holding: Some(holding) }
    }

    /// One verdict for each key, in the order given.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// For each key, whether the caller is to write it.
    pub fn fresh(&self) -> impl ExactSizeIterator<Item = bool> {
        self.verdicts.iter().map(|&verdict| verdict == Verdict::Fresh)
    }

    /// Whether the batch still waits for its commit, and in this process.
    pub fn is_open(&self) -> bool {
        self.holding().is_ok()
    }

    /// Frees the keys of `rows`, whose writes failed. Returns every row that carries one of them, repeats included.
    pub fn release(&mut self, rows: &[usize]) -> Result<Vec<usize>> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.verdicts.len()) {
            return Err(Error::usage(format!("there is no row {row} in a batch of {}", self.verdicts.len())));
        }
        self.holding()?.with(|hold, setup| {
            let Contest { keys, won, .. } = &hold.contest;
            let held = |&row: &usize| won.binary_search_by_key(&keys.fingerprint(row), |pick| pick.fingerprint).ok();
            let mut places: Vec<usize> = rows.iter().filter_map(held).collect();
            places.sort_unstable();
            places.dedup();
            let picks: Vec<Pick> = places.into_iter().map(|place| won[place]).collect();
            let mut carriers = vec![Verdict::Duplicate; keys.len()];
            hold.contest.spread(&picks, Verdict::Fresh, &mut carriers);
            hold.free(setup, &picks)?;
            Ok((0..carriers.len()).filter(|&row| carriers[row] == Verdict::Fresh).collect())
        })
    }

    /// Records, durably, that the fresh keys were written.
    ///
    /// It fails with `Fenced`, after recording them all the same, if another owner had taken one over. After any
    /// other failure the keys stay held, and the commit may be tried again.
    pub fn commit(&mut self) -> Result<()> {
        let fenced = self.holding()?.with(Hold::commit)?;
        self.holding = None;
        if fenced > 0 {
            let message =
                format!("the lease ran out and another owner took {fenced} of the keys: they may be written twice");
            return Err(Error::new(ErrorKind::Fenced, message));
        }
        Ok(())
    }

    /// Frees all the keys, unless the batch is over already. If the store fails, they are free once the lease ends.
    pub fn abandon(&mut self) {
        self.holding = None;
    }

    fn holding(&self) -> Result<&Holding> {
        let holding =
            self.holding.as_ref().ok_or_else(|| Error::usage("this batch was already committed or abandoned"))?;
        holding.get().ok_or_else(|| inherited("this batch"))
    }
}

/// A [`Hold`], shared with the thread that renews it.
pub(super) struct Holding {
    pub(super) setup: Arc<Setup>,
    pub(super) hold: Arc<Mutex<Hold>>,
}

impl Holding {
    pub(super) fn new(setup: &Arc<Setup>, keys: Keys, leases: bool) -> Self {
        let (since, term) = (setup.clock.now(), setup.options.lease.0 + TERM_PER_KEY * keys.len() as u32);
        let owner = Owner { leases, since, term, lease: None, held_since: since };
        let hold = Hold { contest: Contest::new(keys, None), owner, is_renewed: false };
        Self { setup: setup.clone(), hold: Arc::new(Mutex::new(hold)) }
    }

    /// Runs `change`, and sees to it that any lease it took is renewed.
    pub(super) fn with<T>(&self, change: impl FnOnce(&mut Hold, &Setup) -> Result<T>) -> Result<T> {
        let mut hold = self.hold.lock();
        let outcome = change(&mut hold, &self.setup)?;
        if hold.owner.leases && !hold.is_renewed && !hold.contest.won.is_empty() {
            self.setup.renewal.keep(&self.setup, &self.hold)?;
            hold.is_renewed = true;
        }
        Ok(outcome)
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if let Err(error) = self.hold.lock().free_all(&self.setup) {
            log::warn!("some keys stay held until their lease ends: {error}");
        }
    }
}

pub(super) struct Hold {
    pub(super) contest: Contest,
    pub(super) owner: Owner,
    is_renewed: bool,
}

impl Hold {
    /// Called as the caller learns the verdicts. Keys that were committed as they were won are then beyond recall.
    pub(super) fn hand_over(&mut self, setup: &Setup) {
        if !self.owner.leases {
            self.contest.finish(setup);
        }
    }

    /// Frees some of the keys that were won.
    pub(super) fn free(&mut self, setup: &Setup, picks: &[Pick]) -> Result<()> {
        self.owner.free(setup, self.contest.request(picks, setup))?;
        let mut freed = picks.iter().peekable();
        self.contest.won.retain(|pick| freed.next_if(|freed| freed.row == pick.row).is_none());
        Ok(())
    }

    fn free_all(&mut self, setup: &Setup) -> Result<()> {
        let won = std::mem::take(&mut self.contest.won);
        self.owner.free(setup, self.contest.request(&won, setup))
    }

    fn commit(&mut self, setup: &Setup) -> Result<usize> {
        let Some(lease) = self.owner.lease.filter(|_| !self.contest.won.is_empty()) else { return Ok(0) };
        let fenced = setup.store.commit(self.contest.request(&self.contest.won, setup), lease.id)?;
        self.contest.finish(setup);
        setup.fenced.fetch_add(fenced as u64, Relaxed);
        Ok(fenced)
    }

    /// Renews the lease if a quarter of it has passed, and the longest hold has not.
    pub(super) fn renew(&mut self, setup: &Setup) -> Result<()> {
        let Owner { term, held_since, lease, .. } = self.owner;
        let Some(lease) = lease.filter(|_| !self.contest.won.is_empty()) else { return Ok(()) };
        let until = clock::after(setup.clock.now(), term).min(clock::after(held_since, setup.options.max_hold.0));
        if until >= clock::after(lease.until, term / 4) {
            let renewed = Tenure { until, ..lease };
            setup.store.renew(self.contest.request(&self.contest.won, setup), renewed)?;
            self.owner.lease = Some(renewed);
        }
        Ok(())
    }
}

/// Who a plain claim is to the store.
pub(super) struct Owner {
    /// If not, keys are committed as they are won.
    leases: bool,
    since: Millis,
    /// How long the lease runs from each renewal.
    term: Duration,
    lease: Option<Tenure>,
    held_since: Millis,
}

impl Owner {
    pub(super) fn on<'a>(&'a mut self, setup: &'a Setup) -> impl Claimant {
        (self, setup)
    }

    fn free(&self, setup: &Setup, won: Request<'_>) -> Result<()> {
        match self.lease {
            _ if won.picks.is_empty() => Ok(()),
            Some(lease) => setup.store.release(won, lease.id),
            // The caller never heard that these were fresh, so nobody has written them.
            None => setup.forget_request(won).map(drop),
        }
    }
}

impl Claimant for (&mut Owner, &Setup) {
    fn holder(&mut self, holds_keys: bool) -> Result<Holder> {
        let (owner, setup) = self;
        if !owner.leases {
            return Ok(Holder::Done);
        }
        let lease = match owner.lease {
            Some(lease) if holds_keys => lease,
            _ => {
                owner.held_since = setup.clock.now();
                Tenure { id: Id::random()?, since: owner.since, until: clock::after(owner.held_since, owner.term) }
            }
        };
        Ok(Holder::Lease(*owner.lease.insert(lease)))
    }

    fn standing_of(&mut self, _batch: &Tenure) -> Result<Standing> {
        Err(Error::usage("these keys belong to a pipeline: use another namespace"))
    }

    fn give_way(&mut self, won: Request<'_>) -> Result<()> {
        self.0.free(self.1, won)
    }
}
