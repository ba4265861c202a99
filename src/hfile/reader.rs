//! Reads an HFile from its first cell to its last, verifying every block on the way.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::block::{self, Header, Magic};
use super::cell::{self, Cell};
use super::codec;
use super::meta::{self, FileInfo, Trailer};
use crate::disk::DiskFile;
use crate::options::Compression;
use crate::text::escape;
use crate::{Error, Interrupt, Result};

/// Reads the cells of one HFile in order.
pub struct HFileReader {
    path: PathBuf,
    blocks: Blocks,
    trailer: Trailer,
    file_info: FileInfo,
    has_tags: bool,
    has_mvcc: bool,
    /// Where the block in `payload` starts, and the one after it.
    block: Range<u64>,
    payload: Vec<u8>,
    unread: usize,
    cells_read: u64,
}

/// What an HFile says about itself. Bytes are escaped as HBase's shell does it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HFileInfo {
    /// The file's size.
    pub bytes: u64,
    /// The number of cells.
    pub cells: u64,
    /// The codec.
    pub compression: Compression,
    /// The depth of the block index.
    pub index_levels: u32,
    /// The type of the bloom filter, if there is one.
    pub bloom: Option<String>,
    /// The first cell's row key.
    pub first_row: Option<String>,
    /// The last cell's row key.
    pub last_row: Option<String>,
    /// All of the file info.
    pub file_info: BTreeMap<String, String>,
}

impl HFileReader {
    /// Opens a file, and reads its trailer and file info.
    pub fn open(path: &Path) -> Result<Self> {
        let file =
            File::open(path).map_err(|cause| Error::input(format!("cannot open {}: {cause}", path.display())))?;
        Self::start(Box::new(file), path).map_err(|error| error.at(path.display()))
    }

    fn start(file: Box<dyn DiskFile>, path: &Path) -> Result<Self> {
        let end = file.size().map_err(Error::storage)?.saturating_sub(Trailer::SIZE as u64);
        let mut blocks = Blocks { file, end, compression: Compression::None, stored: Vec::new() };
        let trailer = Trailer::parse(blocks.bytes(end, Trailer::SIZE)?)?;
        if trailer.encryption_key.is_some() {
            return Err(Error::input("it is encrypted, which is not supported"));
        }
        blocks.compression = codec::from_number(trailer.codec())?;
        let mut payload = Vec::new();
        blocks.read(trailer.file_info_offset(), &mut payload)?;
        let file_info = meta::parse_file_info(&payload)?;
        let value = |key: &str| file_info.get(key.as_bytes());
        let has_tags = value("hfile.MAX_TAGS_LEN").is_some();
        let has_mvcc = value("KEY_VALUE_VERSION").is_some_and(|version| *version == 1_u32.to_be_bytes());
        payload.clear();
        Ok(Self {
            path: path.into(),
            blocks,
            trailer,
            file_info,
            has_tags,
            has_mvcc,
            block: 0..0,
            payload,
            unread: 0,
            cells_read: 0,
        })
    }

    /// What the file says about itself.
    pub fn info(&self) -> Result<HFileInfo> {
        let value = |key: &str| self.file_info.get(key.as_bytes());
        Ok(HFileInfo {
            bytes: self.blocks.end + Trailer::SIZE as u64,
            cells: self.trailer.cells(),
            compression: self.blocks.compression,
            index_levels: self.trailer.index_levels(),
            bloom: value(meta::BLOOM_TYPE).map(|name| escape(name)),
            first_row: Self::open(&self.path)?.next_cell()?.map(|cell| escape(cell.row)),
            last_row: value(meta::LAST_KEY).map(|key| escape(cell::row_of(key))),
            file_info: self.file_info.iter().map(|(key, value)| (escape(key), escape(value))).collect(),
        })
    }

    /// The next cell, or `None` after the last.
    pub fn next_cell(&mut self) -> Result<Option<Cell<'_>>> {
        if self.unread == self.payload.len()
            && !self.next_data_block().map_err(|error| error.at(self.path.display()))?
        {
            return Ok(None);
        }
        let mut rest = &self.payload[self.unread..];
        let Some(cell) = take_cell(&mut rest, self.has_tags, self.has_mvcc) else {
            return Err(bad_block(self.block.start, "a cell in it is malformed").at(self.path.display()));
        };
        self.unread = self.payload.len() - rest.len();
        self.cells_read += 1;
        Ok(Some(cell))
    }

    /// Checks every block's checksums, and the order, the count and the last of the cells. Returns the count.
    pub fn verify(path: &Path, interrupt: Interrupt<'_>) -> Result<u64> {
        let mut reader = Self::open(path)?;
        let (mut previous, mut count) = (Vec::new(), 0_u64);
        while let Some(cell) = reader.next_cell()? {
            count += 1;
            if Cell::parse(&previous, &[]).is_some_and(|previous| previous.compare(&cell).is_gt()) {
                let problem = format!(
                    "keys are out of order: cell {count}, in row {}, sorts before the one before it",
                    escape(cell.row)
                );
                return Err(Error::corrupt(problem).at(path.display()));
            }
            previous.clear();
            cell::put_row(&mut previous, cell.row);
            cell::put_column(&mut previous, cell.family, cell.qualifier, cell.timestamp, cell.kind);
            if count.is_multiple_of(1024) {
                interrupt.check()?;
            }
        }
        if count > 0 && reader.file_info.get(meta::LAST_KEY.as_bytes()) != Some(&previous) {
            return Err(Error::corrupt("the last key in its file info is not that of its last cell").at(path.display()));
        }
        Ok(count)
    }

    /// Reads on to the next data block. After the last it reads the rest of the file, so that no damage goes unseen.
    fn next_data_block(&mut self) -> Result<bool> {
        self.unread = 0;
        self.payload.clear();
        let mut payload = std::mem::take(&mut self.payload);
        while self.block.end < self.blocks.end {
            let (magic, end) = self.blocks.read(self.block.end, &mut payload)?;
            if magic == block::ENCODED_DATA {
                return Err(Error::input("it uses a data block encoding, which is not supported"));
            }
            self.block = self.block.end..end;
            if magic == block::DATA && !payload.is_empty() {
                self.payload = payload;
                return Ok(true);
            }
        }
        if self.cells_read != self.trailer.cells() {
            return Err(Error::corrupt(format!(
                "it has {} cells, and its trailer says {}",
                self.cells_read,
                self.trailer.cells()
            )));
        }
        Ok(false)
    }
}

/// The part of a file before its trailer.
struct Blocks {
    file: Box<dyn DiskFile>,
    end: u64,
    compression: Compression,
    stored: Vec<u8>,
}

impl Blocks {
    /// Verifies and decompresses the block at `offset`. Returns its kind and where it ends.
    fn read(&mut self, offset: u64, payload: &mut Vec<u8>) -> Result<(Magic, u64)> {
        let past_the_end = || bad_block(offset, "it runs past the end of the file");
        let room = self.end.checked_sub(offset).ok_or_else(past_the_end)?;
        let header = Header::parse(self.bytes(offset, block::HEADER)?.first_chunk().ok_or_else(past_the_end)?);
        if header.size as u64 > room {
            return Err(past_the_end());
        }
        let compression = self.compression;
        let stored = header.verify(self.bytes(offset, header.size)?).map_err(|problem| bad_block(offset, problem))?;
        codec::decompress(compression, stored, header.length, payload)
            .ok_or_else(|| bad_block(offset, "it cannot be decompressed"))?;
        Ok((header.magic, offset + header.size as u64))
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        self.stored.resize(length.max(self.stored.len()), 0);
        let filled = self.file.read_at(offset, &mut self.stored[..length]).map_err(Error::storage)?;
        Ok(&self.stored[..filled])
    }
}

fn bad_block(offset: u64, problem: &str) -> Error {
    Error::corrupt(format!("the block at byte {offset} is damaged: {problem}"))
}

#[inline]
fn take_cell<'a>(rest: &mut &'a [u8], has_tags: bool, has_mvcc: bool) -> Option<Cell<'a>> {
    let lengths = u64::from_be_bytes(*rest.split_off(..8)?.first_chunk()?);
    let cell = Cell::parse(rest.split_off(..(lengths >> 32) as usize)?, rest.split_off(..lengths as u32 as usize)?)?;
    if has_tags {
        let length = u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?);
        rest.split_off(..usize::from(length))?;
    }
    if has_mvcc {
        // The first byte of one of Hadoop's vlongs says how many follow.
        let more = match *rest.split_off_first()? as i8 {
            -112.. => 0,
            first @ -120.. => -112 - first,
            first => -120 - first,
        };
        rest.split_off(..more as usize)?;
    }
    Some(cell)
}
