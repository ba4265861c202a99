//! Where a pipeline's records go. The sink also keeps the checkpoints and each batch's outcome, beside the data.

mod definition;
pub(crate) mod folder;
mod frames;
mod function;
mod hfiles;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use definition::Definition;
pub(crate) use function::Function;
pub use function::{Delivery, WriteBatch};
pub(crate) use hfiles::HFiles;
use serde::{Deserialize, Serialize};

use crate::clock::Millis;
use crate::id::Id;
use crate::record::{Packer, Reject};
use crate::source::Positions;
use crate::workers::Workers;
use crate::{Interrupt, Result};

pub(crate) trait Sink {
    type Rows: Rows;

    /// A random id, which keeps this pipeline's claims apart from all others.
    fn pipeline_id(&self) -> Id;

    /// The options that decide where a record lands, by name. No later run may change them.
    fn target(&self) -> Vec<(&'static str, String)>;

    /// How long other runs let a small batch take from its claim to its commit, while its owner lives.
    fn allowance(&self) -> Duration;

    /// What the first commit fixed, if there was one.
    fn definition(&self) -> Option<&Definition>;

    /// Where the claims are kept unless the options say.
    fn default_claims(&self) -> PathBuf;

    /// Whether this sink writes at `path`, which has no symbolic links.
    fn owns(&self, path: &Path) -> bool;

    /// A packer for each piece of input to start from.
    fn packer(&self) -> &<Self::Rows as Rows>::Packer;

    /// Finishes what dead runs left half done, and returns where reading goes on.
    fn recover(&mut self) -> Result<Positions>;

    /// The published batches that the user has not taken away yet, whichever run made them, oldest first.
    fn waiting_folders(&self) -> Result<Vec<PathBuf>>;

    /// Starts a batch, and returns its id. Any earlier one that was not committed is given up.
    fn begin(&mut self) -> Result<Id>;

    /// Gives up the batch that was begun, so that others may take its keys at once.
    fn give_up(&mut self);

    /// The outcome of another's batch. If it has none, and is `overdue` or its owner is dead, it is aborted first.
    fn outcome(&mut self, batch: Id, overdue: bool) -> Result<Option<Outcome>>;

    /// Commits the batch that was begun: its rows, rejects, positions and outcome, all or none.
    fn commit(&mut self, rows: &Self::Rows, commit: &Commit<'_>) -> Result<Committed>;
}

/// The records of one batch, numbered in the order they came.
pub(crate) trait Rows: Default + Send {
    type Packer: Packer;

    fn extend(&mut self, packed: &Self::Packer) -> Result<()>;

    /// The memory that they take.
    fn footprint(&self) -> usize;

    /// Whether they are near a limit other than that of memory.
    fn is_nearly_full(&self) -> bool;

    fn retain(&mut self, keep: &[bool]);

    /// Does the work that need not wait for the claims. It is called once, on the workers.
    fn prepare(&mut self);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Committed,
    Aborted,
}

/// All that a batch commits besides its rows.
pub(crate) struct Commit<'a> {
    pub(crate) definition: &'a Definition,
    /// The commit holds only if the partitions that it moves are still here.
    pub(crate) from: &'a Positions,
    pub(crate) to: &'a Positions,
    pub(crate) rejects: &'a [Reject],
    pub(crate) counts: Counts,
    /// How many records the run has read, those of this batch included.
    pub(crate) read_in_run: u64,
    /// When the batch's last claim expires.
    pub(crate) claims_expire: Millis,
    pub(crate) workers: &'a Workers,
    pub(crate) interrupt: Interrupt<'a>,
}

impl Commit<'_> {
    pub(crate) fn is_stale(&self, stored: &Positions) -> bool {
        self.to.keys().any(|partition| stored.get(partition) != self.from.get(partition))
    }
}

/// How a commit ended.
pub(crate) enum Committed {
    Yes(Receipt),
    /// Another run aborted the batch: claim its keys again, under a new id.
    Aborted,
    /// Another run has moved the positions: read again from there.
    Stale,
}

/// What a commit added.
pub(crate) struct Receipt {
    pub(crate) counts: Counts,
    pub(crate) rejects: Option<PathBuf>,
}

/// What became of the records: `read = written + duplicates + rejected + filtered`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Records taken from the source.
    pub read: u64,
    /// Records handed to the sink.
    pub written: u64,
    /// Records dropped because a record with their key is committed.
    pub duplicates: u64,
    /// Records that cannot be written, and are kept with a reason.
    pub rejected: u64,
    /// Records left out because the options say so.
    pub filtered: u64,
    /// Written records that lost a cell to a later record of the same batch.
    pub overwritten: u64,
    /// Committed batches that wrote something.
    pub batches: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.written += more.written;
        self.duplicates += more.duplicates;
        self.rejected += more.rejected;
        self.filtered += more.filtered;
        self.overwritten += more.overwritten;
        self.batches += more.batches;
    }
}
