//! The caller's own function as a destination. Its batch is committed once it has returned.

use std::time::Duration;

use super::folder::{Destination, Staging};
use super::{Commit, Counts, Rows};
use crate::record::{Row, Table};
use crate::source::Position;
use crate::{Offsets, Result};

/// Writes a batch. It is called on the thread that runs the pipeline. An error ends the run, with the batch uncommitted.
pub type WriteBatch<'a> = &'a dyn Fn(&Delivery<'_>) -> Result<()>;

/// The fresh records of one batch, in the order they were read.
pub struct Delivery<'a> {
    /// 32 hex digits. Records that are sent again after a crash come under another id.
    pub id: String,
    /// Where reading goes on after this batch: the byte offset in each file that it read, as partition 0 of the file's
    /// path. A source with no checkpoint has the count of rows read in this run, as partition 0 of `"rows"`.
    pub offsets: Offsets,
    table: &'a Table,
}

impl<'a> Delivery<'a> {
    /// The records. There is at least one.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'a>> {
        self.table.rows()
    }

    /// One of the records.
    pub fn row(&self, index: usize) -> Option<Row<'a>> {
        self.table.row(index)
    }
}

pub(crate) struct Function<'a> {
    write: WriteBatch<'a>,
    packer: Table,
}

impl<'a> Function<'a> {
    pub(crate) fn new(write: WriteBatch<'a>) -> Self {
        Self { write, packer: Table::default() }
    }
}

impl Destination for Function<'_> {
    type Rows = Table;

    /// An abort cannot undo what the function wrote, so a slow one is waited for.
    const ALLOWANCE: Duration = Duration::from_secs(3600);

    fn target(&self) -> Vec<(&'static str, String)> {
        vec![("sink", "function".into())]
    }

    fn packer(&self) -> &Table {
        &self.packer
    }

    fn write(&self, table: &Table, staging: &mut Staging<'_>, commit: &Commit<'_>) -> Result<Counts> {
        let mut offsets: Offsets =
            commit.to.iter().map(|(path, Position::File(file))| ((path.clone(), 0), file.offset as i64)).collect();
        if offsets.is_empty() {
            offsets.insert(("rows".into(), 0), commit.read_in_run as i64);
        }
        (self.write)(&Delivery { id: staging.batch.to_string(), offsets, table }).map(|()| commit.counts)
    }
}

impl Rows for Table {
    type Packer = Self;

    fn extend(&mut self, packed: &Self) -> Result<()> {
        self.extend(packed);
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.footprint()
    }

    fn is_nearly_full(&self) -> bool {
        self.len() > crate::Keys::MOST / 2
    }

    fn retain(&mut self, keep: &[bool]) {
        self.retain(keep);
    }

    fn prepare(&mut self) {}
}
