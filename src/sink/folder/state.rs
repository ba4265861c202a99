//! What a sink keeps in its ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::clock::Millis;
use crate::disk::{Format, LedgerState};
use crate::id::Id;
use crate::sink::{Counts, Definition};
use crate::source::Positions;

/// A batch must commit within this many records of its start, so an abort need be remembered no longer.
pub(super) const COMMIT_WINDOW: u64 = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) pipeline: Id,
    pub(crate) definition: Option<Definition>,
    pub(crate) positions: Positions,
    pub(crate) outcomes: BTreeMap<Id, Stored>,
    pub(crate) totals: Counts,
    /// The timestamp of the latest batch's cells.
    pub(crate) timestamp: Millis,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stored {
    /// `number` is that in the name of the batch's folder.
    Committed {
        number: u64,
        keep_until: Millis,
    },
    Aborted {
        record: u64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Commit(Box<CommitRecord>),
    Abort { batch: Id },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CommitRecord {
    pub(super) batch: Id,
    pub(super) definition: Definition,
    pub(super) positions: Positions,
    pub(super) counts: Counts,
    pub(super) timestamp: Millis,
    pub(super) committed: Millis,
    pub(super) keep_until: Millis,
}

impl State {
    pub(super) fn new(pipeline: Id) -> Self {
        let (positions, outcomes, totals) = Default::default();
        Self { pipeline, definition: None, positions, outcomes, totals, timestamp: 0 }
    }
}

impl LedgerState for State {
    const FORMAT: Format = Format { magic: *b"OWLEDGER", version: 1 };
    type Change = Change;

    fn apply(&mut self, record: u64, change: &Change) {
        let commit = match change {
            Change::Abort { batch } => {
                self.outcomes.insert(*batch, Stored::Aborted { record });
                return;
            }
            Change::Commit(commit) => commit,
        };
        // A commit publishes all earlier ones first, so no outcome is dropped while its files wait in staging.
        self.outcomes.retain(|_, outcome| match *outcome {
            Stored::Committed { keep_until, .. } => keep_until > commit.committed,
            Stored::Aborted { record: aborted } => record - aborted <= COMMIT_WINDOW,
        });
        self.definition = Some(commit.definition.clone());
        self.positions.extend(commit.positions.clone());
        self.totals += commit.counts;
        self.timestamp = self.timestamp.max(commit.timestamp);
        self.outcomes
            .insert(commit.batch, Stored::Committed { number: self.totals.batches, keep_until: commit.keep_until });
    }
}
