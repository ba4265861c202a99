//! The rows of an Arrow record batch as records.

use std::borrow::Cow;

use arrow_array::{Array, ArrayRef, RecordBatch};

use super::arrow::{as_text, kind_of, own_columns};
use super::{Column, Columns, Content, Place, Receiver, Reject};
use crate::Result;
use crate::text::excerpt;

pub(crate) struct Frame {
    columns: Columns,
    arrays: Vec<ArrayRef>,
    first_row: u64,
    rows: usize,
}

impl Frame {
    /// `first_row` is how many rows came before these.
    pub(crate) fn new(batch: &RecordBatch, first_row: u64) -> Result<Self> {
        let own = own_columns(batch.schema_ref().fields(), batch.columns());
        let (columns, arrays) =
            own.map(|(name, array)| (Column { name: name.clone(), kind: kind_of(array.data_type()) }, array)).unzip();
        Ok(Self { columns: Columns::new(columns)?, arrays, first_row, rows: batch.num_rows() })
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn column(&self, name: &str) -> Result<&ArrayRef> {
        Ok(&self.arrays[self.columns.find(name)?])
    }

    /// Only these columns, so that the others need not have a text.
    pub(super) fn select(self, names: &[String]) -> Result<Self> {
        let mut places = names.iter().map(|name| self.columns.find(name)).collect::<Result<Vec<_>>>()?;
        places.sort_unstable();
        places.dedup();
        let (columns, arrays) =
            places.iter().map(|&place| (self.columns.as_slice()[place].clone(), self.arrays[place].clone())).unzip();
        Ok(Self { columns: Columns::new(columns)?, arrays, ..self })
    }

    pub(crate) fn decode(&self, receiver: &mut (impl Receiver + ?Sized)) -> Result<()> {
        receiver.columns(&self.columns)?;
        let text = |(array, name): (&ArrayRef, &str)| {
            as_text(array).map_err(|error| error.at(format!("column {}", excerpt(name.as_bytes()))))
        };
        let arrays = self.arrays.iter().zip(self.columns.names()).map(text).collect::<Result<Vec<_>>>()?;
        let mut values = Vec::with_capacity(arrays.len());
        for row in 0..self.rows {
            values.clear();
            values.extend(arrays.iter().map(|array| array.is_valid(row).then(|| Cow::Borrowed(array.value(row)))));
            if let Err(refusal) = receiver.record(&values) {
                let place = Place::Row { row: self.first_row + row as u64 };
                receiver.reject(Reject {
                    place,
                    reason: refusal.to_string(),
                    content: Content::row(&self.columns, &values),
                })?;
            }
        }
        Ok(())
    }
}
