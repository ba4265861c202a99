//! Delimited text files as a source.

mod dialect;
mod encoding;
mod header;
mod lines;
mod listing;
mod position;
mod reader;

use std::sync::Arc;

use header::Expected;
use listing::Listed;
pub(crate) use position::FilePosition;
use reader::FileReader;

use super::{Needs, Piece, Position, Positions, Source};
use crate::options::FilesOptions;
use crate::{Error, Result};

pub(super) struct Files {
    files: Vec<Listed>,
    settings: Arc<Settings>,
    positions: Positions,
    /// The place in `files` of the one being read, and the size of those before it.
    next: usize,
    bytes_behind: u64,
    bytes: u64,
    open: Option<FileReader>,
}

/// How every file of a run is read.
struct Settings {
    expected: Expected,
    encoding: &'static encoding_rs::Encoding,
    piece_size: usize,
}

impl Files {
    pub(super) fn new(options: &FilesOptions, needs: Needs<'_>) -> Result<Self> {
        let label = options.encoding.as_deref().unwrap_or("utf-8");
        let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = encoding.ok_or_else(|| Error::usage(format!("option `encoding`: {label:?} is not known")))?;
        let settings =
            Settings { expected: Expected::new(options, needs.columns)?, encoding, piece_size: needs.piece_size };
        let files = listing::list(&options.paths, needs.is_output)?;
        let bytes = files.iter().map(|file| file.size).sum();
        Ok(Self {
            files,
            bytes,
            settings: Arc::new(settings),
            positions: Positions::new(),
            next: 0,
            bytes_behind: 0,
            open: None,
        })
    }
}

impl Source for Files {
    fn seek(&mut self, positions: &Positions) {
        (self.positions, self.next, self.bytes_behind, self.open) = (positions.clone(), 0, 0, None);
    }

    fn read(&mut self) -> Result<Option<Piece>> {
        while let Some(file) = self.files.get(self.next) {
            if self.open.is_none() {
                let before = file.partition.as_ref().and_then(|partition| self.positions.get(partition));
                self.open = FileReader::open(file, before.map(|Position::File(before)| before), &self.settings)?;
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
