//! Cells in any order in; a folder that HBase's bulk loader takes out.

use std::path::PathBuf;

use serde::Serialize;

use super::buffer::CellBuffer;
use super::cell::{check_family, check_row, check_size};
use super::output::Output;
use super::repeats;
use crate::disk::Folder;
use crate::id::Id;
use crate::options::{BuilderOptions, FileOptions, OnRepeat};
use crate::process::{Owned, inherited};
use crate::workers::Workers;
use crate::{Error, Host, Interrupt, Result};

/// Sorts cells in memory and writes them as HFiles. Nothing reaches the disk before [`Self::finish`].
///
/// ```
/// use oncewrite::{HFileBuilder, Interrupt, options};
///
/// let out = tempfile::tempdir()?;
/// let mut builder = HFileBuilder::new(options::from_json(serde_json::json!({"out": out.path()}))?)?;
/// builder.put(b"row", "cf", b"name", b"value", None)?;
/// assert_eq!(builder.finish(Interrupt::NEVER)?.cells, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct HFileBuilder {
    out: Folder,
    files: FileOptions,
    on_repeat: OnRepeat,
    timestamp: i64,
    families: Vec<(String, CellBuffer)>,
    maker: Owned<()>,
}

/// What a builder published.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Built {
    /// The files: for each family, in the order of their rows.
    pub files: Vec<PathBuf>,
    /// The cells in them.
    pub cells: u64,
    /// The records and single cells that lost a cell to a repeat.
    pub overwritten: u64,
}

impl HFileBuilder {
    /// A builder with no cells.
    pub fn new(options: BuilderOptions) -> Result<Self> {
        Self::new_on(&Host::default(), options)
    }

    /// Like [`Self::new`], on another disk or clock.
    pub fn new_on(host: &Host, options: BuilderOptions) -> Result<Self> {
        let timestamp = real_timestamp(options.timestamp, host.clock.now() as i64)?;
        let (out, files) = (host.folder(&options.out)?, options.files()?);
        // Listing fails now, and not after all the work, if `out` is a file.
        out.list()?;
        Ok(Self { out, files, on_repeat: options.on_repeat, timestamp, families: Vec::new(), maker: Owned::new(()) })
    }

    /// Adds a cell. With no timestamp, or HBase's `LATEST_TIMESTAMP`, it gets the builder's.
    pub fn put(
        &mut self,
        row: &[u8],
        family: impl AsRef<[u8]>,
        qualifier: &[u8],
        value: &[u8],
        timestamp: Option<i64>,
    ) -> Result<()> {
        check_row(row)?;
        check_size(qualifier.len() + value.len())?;
        let timestamp = real_timestamp(timestamp, self.timestamp)?;
        self.family(family.as_ref())?.put(row, qualifier, timestamp, value)
    }

    /// The cells of `family`.
    pub(crate) fn family(&mut self, family: &[u8]) -> Result<&mut CellBuffer> {
        let place = match self.families.iter().position(|(name, _)| name.as_bytes() == family) {
            Some(place) => place,
            None => {
                let family = str::from_utf8(family).map_err(|_| Error::usage("a column family must be UTF-8"))?;
                check_family(family)?;
                let folder = self.out.child(family);
                if !folder.list()?.is_empty() {
                    return Err(Error::usage(format!(
                        "{} is not empty: each build needs a folder of its own",
                        folder.path().display()
                    )));
                }
                self.families.push((family.to_owned(), CellBuffer::default()));
                self.families.len() - 1
            }
        };
        Ok(&mut self.families[place].1)
    }

    /// Sorts, writes and syncs the files, and only then moves them into place.
    pub fn finish(mut self, interrupt: Interrupt<'_>) -> Result<Built> {
        self.maker.get().ok_or_else(|| inherited("this builder"))?;
        let workers = Workers::start()?;
        self.families.retain(|(_, cells)| !cells.is_empty());
        let mut buffers: Vec<&mut CellBuffer> = self.families.iter_mut().map(|(_, cells)| cells).collect();
        workers.run(|| {
            buffers.iter_mut().for_each(|cells| cells.sort());
            if self.on_repeat == OnRepeat::Suffix {
                repeats::move_to_suffixed_rows(&mut buffers, self.timestamp)
            } else {
                Ok(())
            }
        })?;

        // A new folder appears whole, in one rename. One that exists may be a mount point, so its families move singly.
        let new_folder = if self.out.exists()? { None } else { self.out.parent() };
        let home = new_folder.as_ref().map_or(&self.out, |(parent, _)| parent);
        home.create()?;
        let draft_name = format!(".oncewrite-{}", Id::random()?);
        let draft = home.create_child(&draft_name)?;
        let output = Output {
            files: &self.files,
            on_repeat: self.on_repeat,
            timestamp: self.timestamp,
            workers: &workers,
            interrupt,
        };
        let built = self.write_families(&output, &draft).and_then(|built| {
            interrupt.check()?;
            match &new_folder {
                Some((parent, name)) => parent.rename(&draft_name, parent, name)?,
                None => self.families.iter().try_for_each(|(family, _)| draft.rename(family, &self.out, family))?,
            }
            home.sync().map(|()| built)
        });
        _ = home.remove(&draft_name);
        built
    }

    fn write_families(&self, output: &Output<'_>, draft: &Folder) -> Result<Built> {
        let mut built = Built::default();
        for (family, cells) in &self.families {
            let written = output.write(draft, family, cells)?;
            built.files.extend(written.files.iter().map(|file| self.out.path().join(family).join(file)));
            built.cells += written.cells;
            built.overwritten += written.overwritten;
        }
        draft.sync().map(|()| built)
    }
}

/// Left in a file, `LATEST_TIMESTAMP` would outrank every later Put and Delete.
fn real_timestamp(given: Option<i64>, default: i64) -> Result<i64> {
    match given {
        None | Some(i64::MAX) => Ok(default),
        Some(timestamp @ 0..) => Ok(timestamp),
        Some(timestamp) => Err(Error::usage(format!("the timestamp {timestamp} is negative"))),
    }
}
