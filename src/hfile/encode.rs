//! Turns a stretch of sorted records into compressed data blocks. Stretches are independent, so this runs in parallel.

use std::ops::Range;

use super::block;
use super::bloom::RowHash;
use super::buffer::CellBuffer;
use super::cell::{self, CellKind};
use super::codec::Compressor;
use super::repeats;
use super::sort::Slot;
use crate::Result;
use crate::memory::append;
use crate::options::{FileOptions, OnRepeat};

/// How many records are loaded ahead at a time. In one burst their TLB misses overlap, which one by one they do not.
const LOOKAHEAD: usize = 64;

/// What the file info says about a file's cells.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) cells: u64,
    pub(super) key_bytes: u64,
    pub(super) value_bytes: u64,
    pub(super) earliest: i64,
    pub(super) latest: i64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { cells: 0, key_bytes: 0, value_bytes: 0, earliest: i64::MAX, latest: -1 }
    }
}

impl Tally {
    #[inline]
    pub(super) fn add(&mut self, more: &Self) {
        self.cells += more.cells;
        self.key_bytes += more.key_bytes;
        self.value_bytes += more.value_bytes;
        self.earliest = self.earliest.min(more.earliest);
        self.latest = self.latest.max(more.latest);
    }
}

/// A framed data block, and what the index and the bloom filter need to know of it.
pub(super) struct DataBlock {
    /// Its place in [`Encoded::bytes`].
    pub(super) bytes: Range<usize>,
    /// The payload's size before compression.
    pub(super) length: usize,
    pub(super) first_key: Vec<u8>,
    pub(super) last_key: Vec<u8>,
    /// False if it goes on with a row that began in the block before.
    pub(super) starts_row: bool,
    /// The rows that begin in it.
    pub(super) rows: Vec<RowHash>,
    pub(super) tally: Tally,
}

#[derive(Default)]
pub(super) struct Encoded {
    pub(super) bytes: Vec<u8>,
    pub(super) blocks: Vec<DataBlock>,
    /// The records that lost a cell to a repeat.
    pub(super) overwritten: u64,
}

/// What all stretches of one family share.
pub(super) struct Encoder<'a> {
    cells: &'a CellBuffer,
    family: &'a str,
    files: &'a FileOptions,
    on_repeat: OnRepeat,
    timestamp: i64,
    /// For each column of each shape, the part of its keys that follows the row.
    columns: Vec<Vec<Vec<u8>>>,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(
        cells: &'a CellBuffer,
        family: &'a str,
        files: &'a FileOptions,
        on_repeat: OnRepeat,
        timestamp: i64,
    ) -> Self {
        let column = |qualifier: &Vec<u8>| {
            let mut column = Vec::new();
            cell::put_column(&mut column, family.as_bytes(), qualifier, timestamp, CellKind::PUT);
            column
        };
        let columns = cells.shapes.iter().map(|shape| shape.iter().map(column).collect()).collect();
        Self { cells, family, files, on_repeat, timestamp, columns }
    }

    /// Encodes `slots`, which are whole rows, into `out`, whose memory is used again.
    pub(super) fn encode(&self, mut slots: &[Slot], mut out: Encoded) -> Result<Encoded> {
        out.bytes.clear();
        out.blocks.clear();
        out.overwritten = 0;
        let mut blocks = Blocks::new(self.files, out);
        let (mut row_cells, mut column) = (Vec::new(), Vec::new());
        // How many slots at the end are not being loaded yet.
        let mut not_loaded = slots.len();
        while let Some(row) = slots.split_off(..self.cells.row_length(slots)).filter(|row| !row.is_empty()) {
            if slots.len() < not_loaded + LOOKAHEAD / 2 {
                let ahead = &slots[slots.len().saturating_sub(not_loaded)..];
                ahead.iter().take(LOOKAHEAD).for_each(|&slot| self.cells.pages.prefetch(slot));
                not_loaded = ahead.len().saturating_sub(LOOKAHEAD);
            }
            let record = self.cells.pages.record(row[0]);
            blocks.start_row(record.row)?;
            if let ([_], Some(shape)) = (row, record.shape()) {
                for (column, value) in self.columns[shape].iter().zip(record.values()) {
                    value.map_or(Ok(()), |value| blocks.put(record.row, column, self.timestamp, value))?;
                }
                continue;
            }
            self.cells.unpack(row, self.timestamp, &mut row_cells);
            blocks.out.overwritten +=
                repeats::sort_and_resolve(record.row, self.family, &mut row_cells, self.on_repeat)?;
            for cell in &row_cells {
                column.clear();
                cell::put_column(&mut column, self.family.as_bytes(), cell.qualifier, cell.timestamp, CellKind::PUT);
                blocks.put(record.row, &column, cell.timestamp, cell.value)?;
            }
        }
        blocks.close()?;
        Ok(blocks.out)
    }
}

/// Cuts cells into blocks. Cuts fall between rows unless a row is large, so that files can be rolled between blocks.
struct Blocks {
    out: Encoded,
    compressor: Compressor,
    block_size: usize,
    payload: Vec<u8>,
    /// The size of the payload at which the present row is cut.
    cut_row_at: usize,
    starts_row: bool,
    rows: Vec<RowHash>,
    tally: Tally,
    last_cell: usize,
}

impl Blocks {
    fn new(files: &FileOptions, out: Encoded) -> Self {
        let block_size = files.block_size.0 as usize;
        Self {
            out,
            compressor: Compressor::new(files.compression),
            block_size,
            payload: Vec::with_capacity(block_size + block_size / 8),
            cut_row_at: block_size,
            starts_row: true,
            rows: Vec::new(),
            tally: Tally::default(),
            last_cell: 0,
        }
    }

    #[inline]
    fn start_row(&mut self, row: &[u8]) -> Result<()> {
        if self.payload.len() >= self.block_size || !self.starts_row {
            self.close()?;
        }
        self.cut_row_at = self.block_size.max(self.payload.len() + self.block_size / 2);
        self.rows.push(RowHash::of(row));
        Ok(())
    }

    #[inline(always)]
    fn put(&mut self, row: &[u8], column: &[u8], timestamp: i64, value: &[u8]) -> Result<()> {
        if self.payload.len() >= self.cut_row_at {
            self.close()?;
            (self.starts_row, self.cut_row_at) = (false, self.block_size);
        }
        let (key_bytes, value_bytes) = ((2 + row.len() + column.len()) as u64, value.len() as u64);
        self.last_cell = self.payload.len();
        self.payload.extend_from_slice(&(key_bytes << 32 | value_bytes).to_be_bytes());
        cell::put_row(&mut self.payload, row);
        append(&mut self.payload, column);
        append(&mut self.payload, value);
        self.tally.add(&Tally { cells: 1, key_bytes, value_bytes, earliest: timestamp, latest: timestamp });
        Ok(())
    }

    #[cold]
    fn close(&mut self) -> Result<()> {
        if !self.payload.is_empty() {
            let key_at = |cell: usize| {
                let length = self.payload[cell..].first_chunk().map_or(0, |length| u32::from_be_bytes(*length));
                self.payload[cell + 8..][..length as usize].to_vec()
            };
            self.out.blocks.push(DataBlock {
                bytes: block::frame(block::DATA, &self.payload, &mut self.compressor, &mut self.out.bytes)?,
                length: self.payload.len(),
                first_key: key_at(0),
                last_key: key_at(self.last_cell),
                starts_row: self.starts_row,
                rows: self.rows.split_off(0),
                tally: std::mem::take(&mut self.tally),
            });
        }
        self.payload.clear();
        self.starts_row = true;
        Ok(())
    }
}
