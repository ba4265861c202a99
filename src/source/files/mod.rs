//! Delimited text files as a source.

mod dialect;
mod encoding;
mod header;
mod lines;
mod listing;
mod position;
mod reader;
mod text;

use std::collections::HashMap;

use header::Expected;
use listing::Listed;
pub(crate) use position::FilePosition;
use position::Inode;
use reader::FileReader;
use xxhash_rust::xxh3::xxh3_64;

use super::{Needs, Piece, Position, Positions, Source};
use crate::options::FilesOptions;
use crate::{Error, Interrupt, Result};

pub(super) struct Files<'a> {
    files: Vec<Listed>,
    settings: Settings<'a>,
    positions: Positions,
    /// The furthest position in each file under any name, so that one which was renamed is still known.
    by_inode: HashMap<Inode, FilePosition>,
    /// The place in `files` of the one being read, and the size of those before it.
    next: usize,
    bytes_behind: u64,
    bytes: u64,
    open: Option<FileReader<'a>>,
}

/// How every file of a run is read.
struct Settings<'a> {
    expected: Expected,
    encoding: &'static encoding_rs::Encoding,
    piece_size: usize,
    /// Tells options apart, since under others the same file may give other records.
    options_hash: u64,
    interrupt: Interrupt<'a>,
}

impl<'a> Files<'a> {
    pub(super) fn new(options: &FilesOptions, needs: Needs<'a, '_>) -> Result<Self> {
        let label = options.encoding.as_deref().unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = encoding.ok_or_else(|| Error::usage(format!("option `encoding`: {label:?} is not known")))?;
        let FilesOptions { paths: _, delimiter, quotes, header, columns, skip_lines, encoding: _ } = options;
        let options_hash = xxh3_64(
            &postcard::to_stdvec(&(delimiter, quotes, header, columns, skip_lines, encoding.name()))
                .map_err(Error::internal)?,
        );
        let settings = Settings {
            expected: Expected::new(options, needs.columns)?,
            encoding,
            piece_size: needs.piece_size,
            options_hash,
            interrupt: needs.interrupt,
        };
        let files = listing::list(&options.paths, needs.is_output)?;
        let bytes = files.iter().map(|file| file.size).sum();
        Ok(Self {
            files,
            bytes,
            settings,
            positions: Positions::new(),
            by_inode: HashMap::new(),
            next: 0,
            bytes_behind: 0,
            open: None,
        })
    }
}

impl Source for Files<'_> {
    fn seek(&mut self, positions: &Positions) {
        (self.positions, self.next, self.bytes_behind, self.open) = (positions.clone(), 0, 0, None);
        let mut files: Vec<_> = positions.values().map(|Position::File(file)| file).collect();
        files.sort_by_key(|file| (file.offset, file.cut.map(|cut| cut.length)));
        self.by_inode = files.into_iter().filter_map(|file| Some((file.inode?, file.clone()))).collect();
    }

    fn read(&mut self) -> Result<Option<Piece>> {
        while let Some(file) = self.files.get(self.next) {
            if self.open.is_none() {
                let named = file
                    .partition
                    .as_ref()
                    .and_then(|partition| self.positions.get(partition))
                    .map(|Position::File(named)| named);
                let renamed = file
                    .inode
                    .filter(|inode| named.is_none_or(|named| named.inode != Some(*inode)))
                    .and_then(|inode| self.by_inode.get(&inode));
                self.open = FileReader::open(file, renamed.or(named), &self.settings)?;
            }
            if let Some(piece) = self.open.as_mut().map(FileReader::read).transpose()?.flatten() {
                return Ok(Some(piece));
            }
            (self.next, self.bytes_behind, self.open) = (self.next + 1, self.bytes_behind + file.size, None);
        }
        Ok(None)
    }

    fn progress(&self) -> Option<(u64, u64)> {
        let behind = self.bytes_behind + self.open.as_ref().map_or(0, FileReader::offset);
        (self.bytes > 0).then_some((behind.min(self.bytes), self.bytes))
    }
}
