//! What lies where in an output folder, and how a committed batch gets from staging to its place.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::disk::Folder;
use crate::id::Id;

const STATE: &str = "_oncewrite";
const STATE_FOLDERS: [&str; 5] = ["checkpoints", "claims", "rejects", "staging", "running"];
const BATCH_PREFIX: &str = "batch-";
/// What a batch's staging folder holds.
pub(super) const STAGED_OUTPUT: &str = "output";
pub(super) const STAGED_REJECTS: &str = "rejects";

pub(crate) struct Places {
    pub(crate) out: Folder,
    pub(crate) ledger: Folder,
    pub(crate) claims: Folder,
    pub(crate) rejects: Folder,
    /// A folder for each batch that is not published yet.
    pub(crate) staging: Folder,
    /// A locked file for each batch whose owner is alive.
    pub(super) running: Folder,
    is_state_alone: bool,
}

impl Places {
    /// An output folder, with its state inside it.
    pub(crate) fn of_output(out: Folder) -> Self {
        Self::new(&out.child(STATE), out, false)
    }

    /// A folder of state alone.
    pub(crate) fn of_state(state: Folder) -> Self {
        Self::new(&state, state.clone(), true)
    }

    /// Whichever of the two `folder` is.
    pub(crate) fn find(folder: Folder) -> Result<Self> {
        Ok(if folder.contains(STATE)? { Self::of_output(folder) } else { Self::of_state(folder) })
    }

    fn new(state: &Folder, out: Folder, is_state_alone: bool) -> Self {
        let [ledger, claims, rejects, staging, running] = STATE_FOLDERS.map(|name| state.child(name));
        Self { out, ledger, claims, rejects, staging, running, is_state_alone }
    }

    /// Whether `path`, relative to [`Self::out`], is something that the sink wrote.
    pub(super) fn is_own(&self, path: &Path) -> bool {
        let is_own = |name: &str| {
            if self.is_state_alone { STATE_FOLDERS.contains(&name) } else { name == STATE || is_batch(name) }
        };
        path.iter().next().and_then(|name| name.to_str()).is_some_and(is_own)
    }

    /// The published batches that still hold files, oldest first. HBase's loader may move those, and leave the folders.
    pub(crate) fn batches(&self) -> Result<Vec<PathBuf>> {
        let mut waiting = Vec::new();
        for batch in self.out.list()?.iter().filter(|name| is_batch(name)).map(|name| self.out.child(name)) {
            let mut files = batch
                .list()?
                .into_iter()
                .filter(|name| !name.starts_with(['.', '_']))
                .map(|family| batch.child(family).list());
            // What cannot be listed is not known to be loaded.
            if files.any(|names| !names.is_ok_and(|names| names.iter().all(|name| name.starts_with('.')))) {
                waiting.push(batch.path().to_owned());
            }
        }
        Ok(waiting)
    }

    pub(super) fn rejects_path(&self, number: u64, batch: Id) -> PathBuf {
        self.rejects.path().join(rejects_name(number, batch))
    }

    /// Moves what a committed batch has left in staging. It never looks at the targets: a bulk load moves them away.
    pub(super) fn publish(&self, number: u64, batch: Id) -> Result<()> {
        let staged = self.staging.child(batch.to_string());
        staged.rename_if_present(STAGED_REJECTS, &self.rejects, &rejects_name(number, batch))?;
        staged.rename_if_present(STAGED_OUTPUT, &self.out, &batch_name(number, batch))?;
        self.rejects.sync()?;
        self.out.sync()?;
        self.staging.remove(&batch.to_string())
    }
}

fn batch_name(number: u64, batch: Id) -> String {
    format!("{BATCH_PREFIX}{number:08}-{batch}")
}

fn rejects_name(number: u64, batch: Id) -> String {
    format!("{}.jsonl", batch_name(number, batch))
}

fn is_batch(name: &str) -> bool {
    name.starts_with(BATCH_PREFIX) && name.rsplit_once('-').is_some_and(|(_, id)| id.parse::<Id>().is_ok())
}
