//! Checkpoints: where a consumer goes on reading, for several partitions at once.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;

use crate::disk::{Folder, Format, Log, Replay};
use crate::process::PerProcess;
use crate::{Error, ErrorKind, Host, Interrupt, Result};

const FORMAT: Format = Format { magic: *b"OWOFFSET", version: 1 };
/// The log is rewritten as one record once it has grown this much, or doubled if that is more.
const COMPACT_AFTER: u64 = 256 << 10;

/// A topic, and a partition of it.
pub type Partition = (String, i32);

/// For each partition, the **next** offset to read.
pub type Offsets = BTreeMap<Partition, i64>;

/// Offsets in a folder, which threads and the processes of one host may share.
///
/// ```
/// use oncewrite::{Checkpoints, Offsets};
///
/// let folder = tempfile::tempdir()?;
/// let checkpoints = Checkpoints::open(folder.path())?;
/// let offsets = Offsets::from([(("positions".into(), 0), 1042)]);
/// checkpoints.commit(&offsets, None)?;
/// assert_eq!(checkpoints.load()?, offsets);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Checkpoints {
    folder: Folder,
    log: PerProcess<Mutex<Log<Stored>>>,
}

#[derive(Default)]
struct Stored {
    offsets: Offsets,
    /// The size of the log's first record, which holds all that came before it.
    first_record: u64,
}

impl Replay for Stored {
    fn reset(&mut self) {
        *self = Self::default();
    }

    fn apply(&mut self, record: &[u8]) -> Result<()> {
        self.offsets.extend(postcard::from_bytes::<Offsets>(record).map_err(Error::corrupt)?);
        if self.first_record == 0 {
            self.first_record = record.len() as u64;
        }
        Ok(())
    }
}

impl Checkpoints {
    /// Opens the checkpoints in `folder`, making it if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_on(&Host::default(), folder)
    }

    /// Like [`Self::open`], on another disk.
    pub fn open_on(host: &Host, folder: &Path) -> Result<Self> {
        let folder = host.folder(folder)?;
        Ok(Self { log: PerProcess::new(open_log(&folder)?), folder })
    }

    /// The folder, as an absolute path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The offsets of all partitions that were ever committed.
    pub fn load(&self) -> Result<Offsets> {
        let (_lock, log) = Log::lock(self.log()?, &self.folder, Interrupt::NEVER)?;
        Ok(log.state.offsets.clone())
    }

    /// Stores `offsets` durably, all or none. Other partitions stay as they are.
    ///
    /// With `expected`, it fails with `Conflict` unless each of these partitions still has the offset that `expected`
    /// gives it, or has none where `expected` gives none.
    pub fn commit(&self, offsets: &Offsets, expected: Option<&Offsets>) -> Result<()> {
        if let Some(((topic, partition), offset)) =
            offsets.iter().find(|((_, partition), offset)| *partition < 0 || **offset < 0)
        {
            return Err(Error::usage(format!(
                "{topic:?} partition {partition} at offset {offset}: neither may be negative"
            )));
        }
        let (lock, mut log) = Log::lock(self.log()?, &self.folder, Interrupt::NEVER)?;
        if let Some(expected) = expected {
            check_unmoved(offsets.keys(), &log.state.offsets, expected)?;
        }
        if log.size() > COMPACT_AFTER.max(2 * log.state.first_record) {
            let everything = encode(&log.state.offsets)?;
            log.replace(&lock, &[everything])?;
        }
        log.append(&lock, &encode(offsets)?)?;
        let unsynced = log.unsynced();
        drop((lock, log));
        unsynced.sync()
    }

    fn log(&self) -> Result<&Mutex<Log<Stored>>> {
        self.log.get_or_reopen(|| open_log(&self.folder))
    }
}

fn open_log(folder: &Folder) -> Result<Mutex<Log<Stored>>> {
    Log::open(folder, FORMAT, Stored::default(), || Ok(Vec::new())).map(Mutex::new)
}

fn encode(offsets: &Offsets) -> Result<Vec<u8>> {
    postcard::to_stdvec(offsets).map_err(Error::internal)
}

fn check_unmoved<'a>(
    mut partitions: impl Iterator<Item = &'a Partition>,
    stored: &Offsets,
    expected: &Offsets,
) -> Result<()> {
    let Some(moved @ (topic, number)) = partitions.find(|partition| stored.get(*partition) != expected.get(*partition))
    else {
        return Ok(());
    };
    let [stored, expected] = [stored, expected].map(|offsets| offsets.get(moved).map_or("none".into(), i64::to_string));
    let message =
        format!("the offset of {topic:?} partition {number} is {stored}, not {expected}; nothing was committed");
    Err(Error::new(ErrorKind::Conflict, message))
}
