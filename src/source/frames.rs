//! Arrow record batches as a source.

use arrow_array::{Array, RecordBatch, RecordBatchReader};

use super::{Decode, Piece, Positions, Source};
use crate::Result;
use crate::record::{Frame, Receiver};

pub(crate) struct Frames {
    batches: Box<dyn RecordBatchReader + Send>,
    piece_size: usize,
    /// What is left of the present batch, and about how many bytes each of its rows has.
    rest: Option<(RecordBatch, usize)>,
    next_row: u64,
    is_untouched: bool,
}

impl Frames {
    pub(crate) fn new(batches: Box<dyn RecordBatchReader + Send>, piece_size: usize) -> Self {
        Self { batches, piece_size, rest: None, next_row: 0, is_untouched: true }
    }
}

impl Source for Frames {
    fn seek(&mut self, _positions: &Positions) {}

    fn read(&mut self) -> Result<Option<Piece>> {
        let (batch, row_size) = match self.rest.take() {
            Some(rest) => rest,
            None => {
                let next = self.batches.next().transpose()?;
                // A frame with no rows still has columns to check.
                let empty = || self.is_untouched.then(|| RecordBatch::new_empty(self.batches.schema()));
                let Some(batch) = next.or_else(empty) else { return Ok(None) };
                self.is_untouched = false;
                let size: usize =
                    batch.columns().iter().map(|array| array.to_data().get_slice_memory_size().unwrap_or(0)).sum();
                let row_size = size / batch.num_rows().max(1) + 8 * batch.num_columns() + 1;
                (batch, row_size)
            }
        };
        let rows = (self.piece_size / row_size).max(1).min(batch.num_rows());
        let piece = Rows { frame: Frame::new(&batch.slice(0, rows), self.next_row)?, size: rows * row_size };
        self.next_row += rows as u64;
        self.rest = (rows < batch.num_rows()).then(|| (batch.slice(rows, batch.num_rows() - rows), row_size));
        Ok(Some(Piece { records: Box::new(piece), advance: None }))
    }

    fn progress(&self) -> Option<(u64, u64)> {
        None
    }
}

struct Rows {
    frame: Frame,
    size: usize,
}

impl Decode for Rows {
    fn size(&self) -> usize {
        self.size
    }

    fn decode(&self, receiver: &mut dyn Receiver) -> Result<()> {
        self.frame.decode(receiver)
    }
}
