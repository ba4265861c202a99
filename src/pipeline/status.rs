//! What an output folder's state says, read without changing it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::disk::Ledger;
use crate::options::KeySpec;
use crate::sink::Counts;
use crate::sink::folder::{Places, State};
use crate::source::Position;
use crate::{Error, Host, Result};

/// All that the runs into one output folder have committed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// What became of the records.
    #[serde(flatten)]
    pub counts: Counts,
    /// The key, once a commit has fixed it.
    pub key: Option<KeySpec>,
    /// The row key and the family, once a commit has fixed them.
    #[serde(flatten)]
    pub target: BTreeMap<String, String>,
    /// Where the claims are.
    pub claims: Option<String>,
    /// The folders of the batches that are still there, oldest first.
    pub folders: Vec<PathBuf>,
    /// The files that hold rejected records.
    pub rejects: Vec<PathBuf>,
    /// Batches that a run is writing, or that the next run will publish or remove.
    pub unfinished: usize,
    /// How far each input file was read.
    pub files: BTreeMap<String, FileStatus>,
}

/// How far a file was read.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct FileStatus {
    /// Whole lines.
    pub lines: u64,
    /// The bytes of those lines.
    pub bytes: u64,
}

impl Status {
    /// The status of an output folder, or of a function's state folder.
    pub fn of(out: &Path) -> Result<Self> {
        let places = Places::find(Host::default().folder(out)?)?;
        let ledger = Ledger::<State>::open(&places.ledger)?;
        let ledger =
            ledger.ok_or_else(|| Error::input(format!("{} is no output folder: it has no state", out.display())))?;
        let (state, definition) = (ledger.state(), ledger.state().definition.as_ref());
        let file = |(name, Position::File(file)): (&String, &Position)| {
            (name.clone(), FileStatus { lines: file.lines, bytes: file.offset })
        };
        Ok(Self {
            counts: state.totals,
            key: definition.map(|definition| definition.key.clone()),
            target: definition.map(|definition| definition.target.clone()).unwrap_or_default(),
            claims: definition.and_then(|definition| Some(definition.store.as_ref()?.location.clone())),
            folders: places.batches()?,
            rejects: places.rejects.list()?.iter().map(|name| places.rejects.path().join(name)).collect(),
            unfinished: places.staging.list()?.len(),
            files: state.positions.iter().map(file).collect(),
        })
    }
}
