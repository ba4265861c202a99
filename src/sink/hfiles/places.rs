//! What lies where in an output folder, and how a committed batch gets from staging to its place.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::disk::Folder;
use crate::id::Id;

const STATE: &str = "_oncewrite";
const BATCH_PREFIX: &str = "batch-";
/// What a batch's staging folder holds.
pub(super) const STAGED_CELLS: &str = "cells";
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
}

impl Places {
    pub(crate) fn new(out: Folder) -> Self {
        let [ledger, claims, rejects, staging, running] =
            ["checkpoints", "claims", "rejects", "staging", "running"].map(|name| out.child(STATE).child(name));
        Self { out, ledger, claims, rejects, staging, running }
    }

    /// Whether `path`, relative to the output folder, is something that the sink wrote.
    pub(super) fn is_own(path: &Path) -> bool {
        path.iter().next().and_then(|name| name.to_str()).is_some_and(|name| name == STATE || is_batch(name))
    }

    /// The folders of the published batches that are still there, oldest first.
    pub(crate) fn batches(&self) -> Result<Vec<PathBuf>> {
        Ok(self.out.list()?.iter().filter(|name| is_batch(name)).map(|name| self.out.path().join(name)).collect())
    }

    pub(super) fn batch_path(&self, number: u64, batch: Id) -> PathBuf {
        self.out.path().join(batch_name(number, batch))
    }

    pub(super) fn rejects_path(&self, number: u64, batch: Id) -> PathBuf {
        self.rejects.path().join(rejects_name(number, batch))
    }

    /// Moves what a committed batch has left in staging. It never looks at the targets: a bulk load moves them away.
    pub(super) fn publish(&self, number: u64, batch: Id) -> Result<()> {
        let staged = self.staging.child(batch.to_string());
        staged.rename_if_present(STAGED_REJECTS, &self.rejects, &rejects_name(number, batch))?;
        staged.rename_if_present(STAGED_CELLS, &self.out, &batch_name(number, batch))?;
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
