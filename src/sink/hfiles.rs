//! HFiles as a destination. They are staged, and published only once their batch is committed.

use super::folder::{Destination, Staging};
use super::{Commit, Counts, Rows};
use crate::Result;
use crate::hfile::{CellBuffer, Output, check_family};
use crate::options::{FileOptions, HFilesOptions, OnRepeat};
use crate::record::CellPacker;

pub(crate) struct HFiles<'a> {
    options: &'a HFilesOptions,
    files: FileOptions,
    packer: CellPacker,
}

impl<'a> HFiles<'a> {
    pub(crate) fn new(options: &'a HFilesOptions) -> Result<Self> {
        check_family(&options.family)?;
        Ok(Self { options, files: options.files()?, packer: CellPacker::new(&options.row_key)? })
    }
}

impl Destination for HFiles<'_> {
    type Rows = CellBuffer;

    fn target(&self) -> Vec<(&'static str, String)> {
        vec![("row_key", self.options.row_key.clone()), ("family", self.options.family.clone())]
    }

    fn packer(&self) -> &CellPacker {
        &self.packer
    }

    fn write(&self, cells: &CellBuffer, staging: &mut Staging<'_>, commit: &Commit<'_>) -> Result<Counts> {
        let (workers, interrupt, timestamp) = (commit.workers, commit.interrupt, staging.timestamp as i64);
        let output = Output { files: &self.files, on_repeat: OnRepeat::Last, timestamp, workers, interrupt };
        let folder = staging.output()?;
        let overwritten = output.write(&folder, &self.options.family, cells)?.overwritten;
        folder.sync()?;
        interrupt.check().map(|()| Counts { overwritten, ..commit.counts })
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
