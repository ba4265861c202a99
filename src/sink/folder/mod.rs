//! A sink that keeps its outcomes, checkpoints and rejects in a folder.
//!
//! A batch is written to its [`Destination`], and what must appear only with its commit is staged and synced. The next
//! record of a ledger commits it, and renames publish what was staged.

mod places;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use places::Places;
use places::{STAGED_OUTPUT, STAGED_REJECTS};
use state::{COMMIT_WINDOW, Change, CommitRecord};
pub(crate) use state::{State, Stored};

use super::{Commit, Committed, Counts, Definition, Outcome, Receipt, Rows, Sink};
use crate::clock::{self, Clock, Millis};
use crate::disk::{Folder, Ledger, Presence};
use crate::id::Id;
use crate::source::Positions;
use crate::{Error, Host, Result};

/// An outcome outlives its claims by this much, in case the clocks of two hosts differ.
const CLOCK_MARGIN: Duration = Duration::from_secs(86_400);

/// Where the rows themselves go.
pub(crate) trait Destination {
    type Rows: Rows;

    /// See [`Sink::allowance`].
    const ALLOWANCE: Duration = Duration::from_secs(30);

    /// See [`Sink::target`].
    fn target(&self) -> Vec<(&'static str, String)>;

    fn packer(&self) -> &<Self::Rows as Rows>::Packer;

    /// Writes some rows durably. Returns the commit's counts, with those that only the destination knows.
    fn write(&self, rows: &Self::Rows, staging: &mut Staging<'_>, commit: &Commit<'_>) -> Result<Counts>;
}

/// One batch's place for what is published with its commit.
pub(crate) struct Staging<'a> {
    pub(super) batch: Id,
    /// Later than that of every batch committed before.
    pub(super) timestamp: Millis,
    parent: &'a Folder,
    /// Made when it is first needed.
    folder: Option<Folder>,
}

impl Staging<'_> {
    /// A new folder that becomes the batch's own once it is committed.
    pub(super) fn output(&mut self) -> Result<Folder> {
        self.folder()?.create_child(STAGED_OUTPUT)
    }

    fn folder(&mut self) -> Result<&Folder> {
        let folder = self.folder.take().map_or_else(|| self.parent.create_child(&self.batch.to_string()), Ok)?;
        Ok(self.folder.insert(folder))
    }
}

pub(crate) struct FolderSink<D> {
    destination: D,
    clock: Arc<dyn Clock>,
    places: Places,
    real_out: Option<PathBuf>,
    ledger: Ledger<State>,
    /// The batch that was begun, and the ledger's head at that time.
    batch: Option<(Presence, u64)>,
}

impl<D: Destination> FolderSink<D> {
    pub(crate) fn open(host: &Host, places: Places, destination: D) -> Result<Self> {
        let ledger = Ledger::open_or_start(&places.ledger, &State::new(Id::random()?))?;
        [&places.rejects, &places.staging, &places.running].into_iter().try_for_each(|folder| folder.create())?;
        let (real_out, clock) = (places.out.path().canonicalize().ok(), host.clock.clone());
        Ok(Self { destination, clock, places, real_out, ledger, batch: None })
    }

    /// Records that `batch` is aborted, unless it has an outcome. Returns the outcome that won.
    fn abort(&mut self, batch: Id) -> Result<Stored> {
        loop {
            if let Some(outcome) = self.stored_outcome(batch)? {
                return Ok(outcome);
            }
            self.ledger.try_append(&Change::Abort { batch })?;
        }
    }

    fn stored_outcome(&mut self, batch: Id) -> Result<Option<Stored>> {
        self.ledger.refresh()?;
        Ok(self.ledger.state().outcomes.get(&batch).copied())
    }

    /// Publishes every batch that is committed and still staged, and removes those whose owner died before committing.
    fn settle_staging(&mut self) -> Result<()> {
        let mut committed = Vec::new();
        for batch in self.places.staging.list()?.iter().filter_map(|name| name.parse().ok()) {
            let is_alive = Presence::is_alive(&self.places.running, batch)?;
            match if is_alive { self.stored_outcome(batch)? } else { Some(self.abort(batch)?) } {
                Some(Stored::Committed { number, .. }) => committed.push((number, batch)),
                Some(Stored::Aborted { .. }) if !is_alive => self.places.staging.remove(&batch.to_string())?,
                _ => {}
            }
        }
        committed.sort_unstable();
        committed.into_iter().try_for_each(|(number, batch)| self.places.publish(number, batch))
    }

    /// Writes the rejects and the rows, and syncs what was staged.
    fn stage(&self, rows: &D::Rows, staging: &mut Staging<'_>, commit: &Commit<'_>) -> Result<Counts> {
        if !commit.rejects.is_empty() {
            let mut lines = Vec::new();
            for reject in commit.rejects {
                serde_json::to_writer(&mut lines, reject).map_err(Error::internal)?;
                lines.push(b'\n');
            }
            staging.folder()?.write_file(STAGED_REJECTS, &lines)?;
        }
        let counts = match commit.counts.written {
            0 => commit.counts,
            _ => Counts { batches: 1, ..self.destination.write(rows, staging, commit)? },
        };
        staging.folder.iter().try_for_each(|folder| folder.sync().and_then(|()| staging.parent.sync()))?;
        Ok(counts)
    }

    /// Why the batch cannot commit as the ledger's next record, if it cannot.
    fn obstacle(&mut self, batch: Id, began: u64, commit: &Commit<'_>) -> Result<Option<Committed>> {
        self.ledger.refresh()?;
        let state = self.ledger.state();
        state.definition.as_ref().map_or(Ok(()), |stored| commit.definition.check(stored))?;
        Ok(if commit.is_stale(&state.positions) {
            Some(Committed::Stale)
        } else {
            (state.outcomes.contains_key(&batch) || self.ledger.head() - began >= COMMIT_WINDOW)
                .then_some(Committed::Aborted)
        })
    }

    /// `may_be_committed` is set from the first moment at which a failure leaves the outcome unknown.
    fn try_commit(&mut self, rows: &D::Rows, commit: &Commit<'_>, may_be_committed: &mut bool) -> Result<Committed> {
        let Some((batch, began)) = self.batch.as_ref().map(|(presence, began)| (presence.owner(), *began)) else {
            return Err(Error::internal("a commit with no batch"));
        };
        if let Some(obstacle) = self.obstacle(batch, began, commit)? {
            return Ok(obstacle);
        }
        let timestamp = self.clock.now().max(self.ledger.state().timestamp + 1);
        let mut staging = Staging { batch, timestamp, parent: &self.places.staging, folder: None };
        let counts = self.stage(rows, &mut staging, commit)?;
        let is_staged = staging.folder.is_some();
        let change = Change::Commit(Box::new(CommitRecord {
            batch,
            definition: commit.definition.clone(),
            positions: commit.to.clone(),
            counts,
            timestamp,
            committed: self.clock.now(),
            keep_until: clock::after(commit.claims_expire, CLOCK_MARGIN),
        }));
        while !*may_be_committed {
            if let Some(obstacle) = self.obstacle(batch, began, commit)? {
                return Ok(obstacle);
            }
            let checked = self.ledger.head();
            self.settle_staging()?;
            if self.ledger.head() == checked {
                *may_be_committed = true;
                *may_be_committed = self.ledger.try_append(&change)?;
            }
        }
        let number = self.ledger.state().totals.batches;
        if is_staged {
            self.places.publish(number, batch)?;
        }
        let rejects = (counts.rejected > 0).then(|| self.places.rejects_path(number, batch));
        Ok(Committed::Yes(Receipt { counts, rejects }))
    }
}

impl<D: Destination> Sink for FolderSink<D> {
    type Rows = D::Rows;

    fn pipeline_id(&self) -> Id {
        self.ledger.state().pipeline
    }

    fn target(&self) -> Vec<(&'static str, String)> {
        self.destination.target()
    }

    fn allowance(&self) -> Duration {
        D::ALLOWANCE
    }

    fn definition(&self) -> Option<&Definition> {
        self.ledger.state().definition.as_ref()
    }

    fn default_claims(&self) -> PathBuf {
        self.places.claims.path().to_owned()
    }

    fn owns(&self, path: &Path) -> bool {
        self.real_out
            .as_ref()
            .and_then(|out| path.strip_prefix(out).ok())
            .is_some_and(|below| self.places.is_own(below))
    }

    fn packer(&self) -> &<D::Rows as Rows>::Packer {
        self.destination.packer()
    }

    fn recover(&mut self) -> Result<Positions> {
        self.ledger.refresh()?;
        self.settle_staging()?;
        Ok(self.ledger.state().positions.clone())
    }

    fn waiting_folders(&self) -> Result<Vec<PathBuf>> {
        self.places.batches()
    }

    fn begin(&mut self) -> Result<Id> {
        self.give_up();
        self.ledger.refresh()?;
        Ok(self.batch.insert((Presence::announce(&self.places.running)?, self.ledger.head())).0.owner())
    }

    fn give_up(&mut self) {
        self.batch = None;
    }

    fn outcome(&mut self, batch: Id, overdue: bool) -> Result<Option<Outcome>> {
        let known = self.ledger.state().outcomes.get(&batch).copied();
        let stored = match known {
            Some(_) => known,
            None if overdue || !Presence::is_alive(&self.places.running, batch)? => Some(self.abort(batch)?),
            None => self.stored_outcome(batch)?,
        };
        Ok(stored
            .map(|stored| if let Stored::Committed { .. } = stored { Outcome::Committed } else { Outcome::Aborted }))
    }

    fn commit(&mut self, rows: &D::Rows, commit: &Commit<'_>) -> Result<Committed> {
        let mut may_be_committed = false;
        let committed = self.try_commit(rows, commit, &mut may_be_committed);
        // Only its owner commits a batch, so this needs no record in the ledger, for which a full disk has no room.
        if let Some((presence, _)) = self.batch.take().filter(|_| !may_be_committed) {
            _ = self.places.staging.remove(&presence.owner().to_string());
        }
        committed
    }
}
