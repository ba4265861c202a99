//! Where a pipeline's records come from.

mod feed;
mod files;
mod frames;

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::RecordBatchReader;
pub use feed::{Feed, NextRow};
pub(crate) use files::FilePosition;
pub(crate) use frames::Frames;
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::options::FilesOptions;
use crate::record::Receiver;
use crate::{Interrupt, Result};

/// What a pipeline reads.
#[non_exhaustive]
pub enum Input<'a> {
    /// CSV and TSV files. A later run goes on where this one ended.
    Files(FilesOptions),
    /// Arrow record batches, which have no checkpoint.
    Frames(Box<dyn RecordBatchReader + Send>),
    /// Rows that the caller feeds, which have no checkpoint.
    Rows(Feed<'a>),
}

impl<'a> Input<'a> {
    pub(crate) fn open(self, needs: Needs<'a, '_>) -> Result<Box<dyn Source + 'a>> {
        Ok(match self {
            Self::Files(options) => Box::new(files::Files::new(&options, needs)?),
            Self::Frames(frames) => Box::new(Frames::new(frames, needs.piece_size)),
            Self::Rows(feed) => Box::new(feed::Fed::new(feed, needs.piece_size)),
        })
    }
}

/// What a pipeline asks of its source.
pub(crate) struct Needs<'a, 'b> {
    pub(crate) interrupt: Interrupt<'a>,
    /// The columns that the options name.
    pub(crate) columns: Vec<String>,
    /// About how many bytes of input make a [`Piece`].
    pub(crate) piece_size: usize,
    /// Whether a path is part of the pipeline's own output.
    pub(crate) is_output: &'b dyn Fn(&Path) -> bool,
}

pub(crate) trait Source {
    /// Goes to where the sink says that reading goes on. It is called first, and again if another run moved them.
    fn seek(&mut self, positions: &Positions);

    /// The next piece, or `None` at the end.
    fn read(&mut self) -> Result<Option<Piece>>;

    /// How many bytes lie behind, and how many there are in all, if that is known.
    fn progress(&self) -> Option<(u64, u64)>;
}

/// How far each partition of a source, such as a file, has been read.
pub(crate) type Positions = BTreeMap<String, Position>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Position {
    File(FilePosition),
}

/// Some input that can be decoded on its own, on any thread.
pub(crate) struct Piece {
    pub(crate) records: Box<dyn Decode>,
    /// `None` in a source that cannot seek.
    pub(crate) advance: Option<Advance>,
}

pub(crate) trait Decode: Send {
    /// About how many bytes there are.
    fn size(&self) -> usize;

    fn decode(&self, receiver: &mut dyn Receiver) -> Result<()>;
}

/// What reading a [`Piece`] has done to its partition.
pub(crate) struct Advance {
    pub(crate) partition: String,
    pub(crate) position: Position,
    pub(crate) starts_file: bool,
    pub(crate) ends_file: bool,
    /// The piece is one record that may be only half-written.
    pub(crate) is_cut: bool,
}

impl Position {
    /// Remembers that the cut record, which the position ends with, was written under this fingerprint.
    pub(crate) fn note_cut_written(&mut self, key: Id) {
        let Self::File(file) = self;
        file.note_cut_written(key);
    }
}
