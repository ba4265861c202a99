//! Writes a family's sorted cells as files: at least one for each region, and more where they grow too large.

use std::cell::RefCell;

use super::buffer::CellBuffer;
use super::encode::{Encoded, Encoder};
use super::sort::Slot;
use super::writer::FileWriter;
use crate::disk::Folder;
use crate::id::Id;
use crate::options::{FileOptions, OnRepeat};
use crate::workers::Workers;
use crate::{Interrupt, Result};

/// About how much one worker encodes at a time. It depends on nothing else, so the same cells give the same bytes.
const STRETCH: usize = 2 << 20;
/// Keeps the short block at the end of each stretch from mattering.
const FEWEST_BLOCKS_PER_STRETCH: usize = 4;

/// How cells are written.
pub(crate) struct Output<'a> {
    pub(crate) files: &'a FileOptions,
    pub(crate) on_repeat: OnRepeat,
    /// For the cells that have none of their own, and for the files.
    pub(crate) timestamp: i64,
    pub(crate) workers: &'a Workers,
    pub(crate) interrupt: Interrupt<'a>,
}

/// What was written for one family.
#[derive(Default)]
pub(crate) struct Written {
    pub(crate) files: Vec<String>,
    pub(crate) cells: u64,
    pub(crate) overwritten: u64,
}

impl Output<'_> {
    /// Writes sorted `cells` into a new folder `family` under `parent`, and syncs all of it but `parent`.
    pub(crate) fn write(&self, parent: &Folder, family: &str, cells: &CellBuffer) -> Result<Written> {
        let encoder = Encoder::new(cells, family, self.files, self.on_repeat, self.timestamp);
        let mut files =
            Files { output: self, folder: parent.create_child(family)?, open: None, written: Written::default() };
        let spare = RefCell::new(Vec::new());
        let stretches = self.regions(cells).into_iter().flat_map(|region| self.stretches(cells, region).zip(0..));
        self.workers.map_in_order(
            stretches.map(|stretch| {
                self.interrupt.check().map(|()| (stretch, spare.borrow_mut().pop().unwrap_or_default()))
            }),
            |((slots, nth), memory)| Ok((encoder.encode(slots, memory)?, nth == 0)),
            |(mut encoded, starts_region)| {
                if starts_region {
                    files.close()?;
                }
                files.append(&mut encoded)?;
                spare.borrow_mut().push(encoded);
                Ok(())
            },
        )?;
        files.close()?;
        files.folder.sync().map(|()| files.written)
    }

    fn regions<'c>(&self, cells: &'c CellBuffer) -> Vec<&'c [Slot]> {
        let start_of = |key: &[u8]| cells.slots.partition_point(|slot| cells.pages.record(*slot).row < key);
        let mut bounds: Vec<usize> =
            self.files.split_keys.iter().map(|key| start_of(&key.0)).chain([0, cells.slots.len()]).collect();
        bounds.sort_unstable();
        bounds.windows(2).map(|pair| &cells.slots[pair[0]..pair[1]]).collect()
    }

    fn stretches<'c>(&self, cells: &'c CellBuffer, mut region: &'c [Slot]) -> impl Iterator<Item = &'c [Slot]> {
        let size = STRETCH.max(FEWEST_BLOCKS_PER_STRETCH * self.files.block_size.0 as usize);
        let records = size / cells.average_encoded_size().max(1);
        std::iter::from_fn(move || {
            let last_row = records.min(region.len().checked_sub(1)?);
            region.split_off(..last_row + cells.row_length(&region[last_row..]))
        })
    }
}

/// The files of one family.
struct Files<'a> {
    output: &'a Output<'a>,
    folder: Folder,
    open: Option<FileWriter>,
    written: Written,
}

impl Files<'_> {
    fn append(&mut self, encoded: &mut Encoded) -> Result<()> {
        self.written.overwritten += encoded.overwritten;
        self.written.cells += encoded.blocks.iter().map(|block| block.tally.cells).sum::<u64>();
        let largest = self.output.files.max_file_size.0;
        let mut blocks = &encoded.blocks[..];
        while !blocks.is_empty() {
            let mut size = self.open.as_ref().map_or(0, FileWriter::size);
            let fitting = blocks.iter().take_while(|block| {
                let is_first = size == 0;
                size += block.bytes.len() as u64;
                is_first || size <= largest || !block.starts_row
            });
            let (now, later) = blocks.split_at(fitting.count());
            self.writer()?.append(&mut encoded.bytes, now)?;
            if !later.is_empty() {
                self.close()?;
            }
            blocks = later;
        }
        Ok(())
    }

    fn writer(&mut self) -> Result<&mut FileWriter> {
        let writer = match self.open.take() {
            Some(writer) => writer,
            None => {
                // HBase's loader skips some other kinds of name in silence.
                let name = Id::random()?.to_string();
                let file = self.folder.create_file(&name)?;
                self.written.files.push(name);
                FileWriter::new(file, self.output.files.compression)
            }
        };
        Ok(self.open.insert(writer))
    }

    fn close(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |writer| writer.finish(self.output.timestamp))
    }
}
