//! A batch's side in the contest for its keys.

use std::time::Duration;

use crate::Result;
use crate::claim::{Claimant, Holder, Request, Standing, Tenure};
use crate::clock::{self, Clock, Millis};
use crate::sink::{Outcome, Sink};

/// A batch has the sink's allowance from its claim to its commit, and a second more for so many bytes. That only keeps
/// live runs from aborting each other; one that has died is aborted at once.
const BYTES_PER_SECOND: usize = 5 << 20;

pub(super) struct BatchClaimant<'a, S> {
    pub(super) sink: &'a mut S,
    clock: &'a dyn Clock,
    since: Millis,
    allowance: Duration,
    tenure: Option<Tenure>,
}

impl<'a, S: Sink> BatchClaimant<'a, S> {
    pub(super) fn new(sink: &'a mut S, clock: &'a dyn Clock, footprint: usize) -> Self {
        let allowance = sink.allowance() + Duration::from_secs((footprint / BYTES_PER_SECOND) as u64);
        Self { sink, clock, since: clock.now(), allowance, tenure: None }
    }

    /// Called when another run aborted the batch for being overdue, so that the next attempt is not.
    pub(super) fn allow_longer(&mut self) {
        self.allowance = self.allowance.saturating_mul(2);
    }
}

impl<S: Sink> Claimant for BatchClaimant<'_, S> {
    fn holder(&mut self, holds_keys: bool) -> Result<Holder> {
        let tenure = match self.tenure {
            Some(tenure) if holds_keys => tenure,
            _ => Tenure {
                id: self.sink.begin()?,
                since: self.since,
                until: clock::after(self.clock.now(), self.allowance),
            },
        };
        Ok(Holder::Batch(*self.tenure.insert(tenure)))
    }

    fn standing_of(&mut self, batch: &Tenure) -> Result<Standing> {
        Ok(match self.sink.outcome(batch.id, batch.until <= self.clock.now())? {
            Some(Outcome::Committed) => Standing::Committed,
            Some(Outcome::Aborted) => Standing::Aborted(batch.id),
            None => Standing::Live(*batch),
        })
    }

    fn give_way(&mut self, _won: Request<'_>) -> Result<()> {
        self.sink.give_up();
        Ok(())
    }
}
