//! Frames into an [`HFileBuilder`], with the same cells that a pipeline would write.

use arrow_array::RecordBatchReader;

use crate::options::FrameOptions;
use crate::record::{CellPacker, Columns, Packer, Receiver, Reject, Value};
use crate::source::{Frames, Piece, Source};
use crate::workers::Workers;
use crate::{HFileBuilder, Interrupt, Result};

const PIECE_SIZE: usize = 1 << 20;

impl HFileBuilder {
    /// Adds a cell for each value of `frames` that is not null. If one row is refused, none is added.
    pub fn write(
        &mut self,
        frames: Box<dyn RecordBatchReader + Send>,
        options: &FrameOptions,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        let (packer, mut frames) = (CellPacker::new(&options.row_key)?, Frames::new(frames, PIECE_SIZE));
        let cells = self.family(options.family.as_bytes())?;
        let before = cells.records();
        let pack = |piece: Piece| {
            let mut strict = Strict(packer.fresh(piece.records.size()));
            piece.records.decode(&mut strict).map(|()| strict.0)
        };
        let pieces = std::iter::from_fn(|| interrupt.check().and_then(|()| frames.read()).transpose());
        let added = Workers::start()?.map_in_order(pieces, pack, |packed| cells.extend(&packed.rows));
        added.inspect_err(|_| cells.retain(|number| number < before))
    }
}

/// A builder has no place to keep rejects, so the first is an error.
struct Strict(CellPacker);

impl Receiver for Strict {
    fn columns(&mut self, columns: &Columns) -> Result<()> {
        self.0.columns(columns)
    }

    fn record(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.0.pack(values)
    }

    fn reject(&mut self, reject: Reject) -> Result<()> {
        Err(reject.into())
    }
}
