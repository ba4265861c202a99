//! The HFiles sink. A batch is written to a staging folder and synced; the next record of a ledger commits it; one
//! rename publishes it.

mod frames;
mod places;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use places::Places;
use places::{STAGED_CELLS, STAGED_REJECTS};
use state::{COMMIT_WINDOW, Change, CommitRecord};
pub(crate) use state::{State, Stored};

use super::{Commit, Committed, Counts, Definition, Outcome, Receipt, Rows, Sink};
use crate::clock::{self, Clock, Millis};
use crate::disk::{Ledger, Presence};
use crate::hfile::{CellBuffer, Output, check_family};
use crate::id::Id;
use crate::options::{FileOptions, HFilesOptions, OnRepeat};
use crate::record::CellPacker;
use crate::source::Positions;
use crate::{Error, Host, Result};

/// An outcome outlives its claims by this much, in case the clocks of two hosts differ.
const CLOCK_MARGIN: Duration = Duration::from_secs(86_400);

pub(crate) struct HFilesSink {
    options: HFilesOptions,
    files: FileOptions,
    packer: CellPacker,
    clock: Arc<dyn Clock>,
    places: Places,
    real_out: Option<PathBuf>,
    ledger: Ledger<State>,
    /// The batch that was begun, and the ledger's head at that time.
    batch: Option<(Presence, u64)>,
}

impl HFilesSink {
    pub(crate) fn open(host: &Host, options: &HFilesOptions) -> Result<Self> {
        check_family(&options.family)?;
        let (files, packer) = (options.files()?, CellPacker::new(&options.row_key)?);
        let places = Places::new(host.folder(&options.out)?);
        let ledger = Ledger::open_or_start(&places.ledger, &State::new(Id::random()?))?;
        [&places.rejects, &places.staging, &places.running].into_iter().try_for_each(|folder| folder.create())?;
        let (real_out, clock) = (places.out.path().canonicalize().ok(), host.clock.clone());
        Ok(Self { options: options.clone(), files, packer, clock, places, real_out, ledger, batch: None })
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

    /// Writes and syncs the batch's files. Returns the commit's counts, with those that only the sink knows.
    fn stage(&self, batch: Id, cells: &CellBuffer, commit: &Commit<'_>, timestamp: Millis) -> Result<Counts> {
        let mut counts = commit.counts;
        if cells.is_empty() && commit.rejects.is_empty() {
            return Ok(counts);
        }
        let staged = self.places.staging.create_child(&batch.to_string())?;
        if !commit.rejects.is_empty() {
            let mut lines = Vec::new();
            for reject in commit.rejects {
                serde_json::to_writer(&mut lines, reject).map_err(Error::internal)?;
                lines.push(b'\n');
            }
            staged.write_file(STAGED_REJECTS, &lines)?;
        }
        if !cells.is_empty() {
            let (workers, interrupt) = (commit.workers, commit.interrupt);
            let output = Output {
                files: &self.files,
                on_repeat: OnRepeat::Last,
                timestamp: timestamp as i64,
                workers,
                interrupt,
            };
            let folder = staged.create_child(STAGED_CELLS)?;
            counts.overwritten = output.write(&folder, &self.options.family, cells)?.overwritten;
            counts.batches = 1;
            folder.sync()?;
        }
        staged.sync()?;
        self.places.staging.sync()?;
        commit.interrupt.check().map(|()| counts)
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
    fn try_commit(
        &mut self,
        cells: &CellBuffer,
        commit: &Commit<'_>,
        may_be_committed: &mut bool,
    ) -> Result<Committed> {
        let Some((batch, began)) = self.batch.as_ref().map(|(presence, began)| (presence.owner(), *began)) else {
            return Err(Error::internal("a commit with no batch"));
        };
        if let Some(obstacle) = self.obstacle(batch, began, commit)? {
            return Ok(obstacle);
        }
        let timestamp = self.clock.now().max(self.ledger.state().timestamp + 1);
        let counts = self.stage(batch, cells, commit, timestamp)?;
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
        self.places.publish(number, batch)?;
        let folder = (counts.batches > 0).then(|| self.places.batch_path(number, batch));
        let rejects = (counts.rejected > 0).then(|| self.places.rejects_path(number, batch));
        Ok(Committed::Yes(Receipt { counts, folder, rejects }))
    }
}

impl Sink for HFilesSink {
    type Rows = CellBuffer;

    fn pipeline_id(&self) -> Id {
        self.ledger.state().pipeline
    }

    fn target(&self) -> Vec<(&'static str, String)> {
        vec![("row_key", self.options.row_key.clone()), ("family", self.options.family.clone())]
    }

    fn definition(&self) -> Option<&Definition> {
        self.ledger.state().definition.as_ref()
    }

    fn default_claims(&self) -> PathBuf {
        self.places.claims.path().to_owned()
    }

    fn owns(&self, path: &Path) -> bool {
        self.real_out.as_ref().and_then(|out| path.strip_prefix(out).ok()).is_some_and(Places::is_own)
    }

    fn packer(&self) -> &CellPacker {
        &self.packer
    }

    fn recover(&mut self) -> Result<Positions> {
        self.ledger.refresh()?;
        self.settle_staging()?;
        Ok(self.ledger.state().positions.clone())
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

    fn commit(&mut self, cells: &CellBuffer, commit: &Commit<'_>) -> Result<Committed> {
        let mut may_be_committed = false;
        let committed = self.try_commit(cells, commit, &mut may_be_committed);
        // Only its owner commits a batch, so this needs no record in the ledger, for which a full disk has no room.
        if let Some((presence, _)) = self.batch.take().filter(|_| !may_be_committed) {
            _ = self.places.staging.remove(&presence.owner().to_string());
        }
        committed
    }
}

impl Rows for CellBuffer {
    type Packer = CellPacker;

    fn extend(&mut self, packed: &CellPacker) -> Result<()> {
        self.extend(&packed.rows)
    }

    fn footprint(&self) -> usize {
        self.footprint()
    }

    fn is_nearly_full(&self) -> bool {
        self.is_nearly_full()
    }

    fn retain(&mut self, keep: &[bool]) {
        self.retain(|number| keep[number]);
    }

    fn prepare(&mut self) {
        self.sort();
    }
}
