//! The records between two commits.

use std::collections::HashSet;

use super::rejects::RejectLimit;
use crate::Result;
use crate::claim::Keys;
use crate::id::Id;
use crate::record::{Columns, Completed, KeyMaker, Packer, Receiver, Reject, Value};
use crate::sink::Rows;
use crate::source::{Advance, Piece, Positions};

/// What a reject takes in memory besides its text, and how many copies of the text there are by the commit.
const REJECT_OVERHEAD: usize = 400;
const REJECT_COPIES: usize = 3;

/// A piece of input, decoded by a worker.
pub(super) struct Decoded<P> {
    packer: P,
    keys: Option<(KeyMaker, Keys)>,
    records: usize,
    rejects: Vec<Reject>,
    /// A record that was cut when it was last read, and its number.
    completed: Option<(usize, Completed)>,
    size: usize,
    advance: Option<Advance>,
}

impl<P: Packer> Decoded<P> {
    /// Decodes `piece`, with a packer and keys like those given.
    pub(super) fn new(piece: Piece, packer: &P, keys: Option<&(KeyMaker, Keys)>) -> Result<Self> {
        let (size, keys) = (piece.records.size(), keys.map(|(maker, keys)| (maker.clone(), keys.empty_like())));
        let mut decoded = Self {
            packer: packer.fresh(size),
            keys,
            records: 0,
            rejects: Vec::new(),
            completed: None,
            size,
            advance: piece.advance,
        };
        piece.records.decode(&mut decoded).map(|()| decoded)
    }
}

impl<P: Packer> Receiver for Decoded<P> {
    fn columns(&mut self, columns: &Columns) -> Result<()> {
        self.keys.iter_mut().try_for_each(|(maker, _)| maker.bind(columns))?;
        self.packer.columns(columns)
    }

    fn record(&mut self, values: &[Value<'_>]) -> Result<()> {
        // The key is kept only once the sink has taken the record, so a rejected record never leaves a claim.
        self.keys.iter_mut().try_for_each(|(maker, _)| maker.render(values))?;
        self.packer.pack(values)?;
        self.records += 1;
        self.keys.iter_mut().try_for_each(|(maker, keys)| maker.push(values, keys))
    }

    fn reject(&mut self, reject: Reject) -> Result<()> {
        self.rejects.push(reject);
        // What is rejected takes no number, so the next record would be taken for it.
        self.completed.iter_mut().filter(|(record, _)| *record == self.records).for_each(|(_, cut)| cut.key = None);
        Ok(())
    }

    fn completes(&mut self, cut: Completed) {
        self.completed.get_or_insert((self.records, cut));
    }
}

pub(super) struct Batch<R> {
    pub(super) rows: R,
    pub(super) keys: Option<Keys>,
    pub(super) records: usize,
    pub(super) rejects: Vec<Reject>,
    rejects_footprint: usize,
    /// Where reading goes on after this batch, in the partitions that it has read.
    pub(super) positions: Positions,
    /// The records that may be half-written: their partition, number and key.
    cuts: Vec<(String, usize, Id)>,
    /// The records that are written whatever their claim says, since that claim is their own first half's.
    pub(super) forced: Vec<usize>,
    pub(super) warnings: Vec<String>,
}

impl<R: Rows> Batch<R> {
    pub(super) fn new(keys: Option<Keys>) -> Self {
        let (rows, rejects, positions, cuts, forced, warnings) = Default::default();
        Self { rows, keys, records: 0, rejects, rejects_footprint: 0, positions, cuts, forced, warnings }
    }

    pub(super) fn footprint(&self) -> usize {
        self.rows.footprint() + self.keys.as_ref().map_or(0, Keys::footprint) + self.rejects_footprint
    }

    pub(super) fn read(&self) -> u64 {
        (self.records + self.rejects.len()) as u64
    }

    pub(super) fn add(
        &mut self,
        piece: Decoded<R::Packer>,
        limit: &mut RejectLimit,
        completed_files: &mut HashSet<String>,
    ) -> Result<()> {
        self.rows.extend(&piece.packer)?;
        let keys = piece.keys.as_ref().map(|(_, keys)| keys);
        self.keys.iter_mut().zip(keys).for_each(|(all, more)| all.extend(more));
        if let Some(advance) = piece.advance {
            limit.check_file(&advance, piece.records, &piece.rejects)?;
            let key_of = |record: usize| {
                keys.filter(|keys| record < keys.len()).map(|keys| Id(keys.fingerprint(record).to_bytes()))
            };
            // A later repeat of the whole record starts with the cut one too.
            if let Some((record, cut)) = piece.completed.filter(|_| completed_files.insert(advance.partition.clone())) {
                self.forced.extend(key_of(record).filter(|key| cut.key == Some(*key)).map(|_| self.records + record));
                self.warnings.push(format!("{}; it has grown since, and was read again", cut.description));
            }
            self.cuts
                .extend(key_of(0).filter(|_| advance.is_cut).map(|key| (advance.partition.clone(), self.records, key)));
            self.positions.insert(advance.partition, advance.position);
        }
        self.records += piece.records;
        let rejected_text = piece.size * piece.rejects.len() / (piece.records + piece.rejects.len()).max(1);
        self.rejects_footprint += REJECT_OVERHEAD * piece.rejects.len() + REJECT_COPIES * rejected_text;
        self.rejects.extend(piece.rejects);
        Ok(())
    }

    /// The positions to commit, given which records are written.
    pub(super) fn positions_after(&self, is_written: &[bool]) -> Positions {
        let mut positions = self.positions.clone();
        for (partition, _, key) in self.cuts.iter().filter(|(_, record, _)| is_written[*record]) {
            positions.get_mut(partition).into_iter().for_each(|position| position.note_cut_written(*key));
        }
        positions
    }
}
