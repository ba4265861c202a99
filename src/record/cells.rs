//! The cells that a record becomes: one for each column, under a row key made from a template.

use super::template::Template;
use super::{Columns, Packer, Value};
use crate::Result;
use crate::hfile::{PackedRows, Shape, check_row};

pub(crate) struct CellPacker {
    row_key: Template,
    /// The columns that become cells, in the order of `shape`.
    order: Vec<usize>,
    shape: Shape,
    /// One empty cell, for a record that would otherwise leave no trace.
    placeholder: Shape,
    pub(crate) rows: PackedRows,
}

impl CellPacker {
    pub(crate) fn new(row_key: &str) -> Result<Self> {
        let (row_key, placeholder) = (Template::parse(row_key, true)?, [Vec::new()].into());
        Ok(Self { row_key, order: Vec::new(), shape: [].into(), placeholder, rows: PackedRows::default() })
    }
}

impl Packer for CellPacker {
    fn named_columns(&self) -> Vec<String> {
        self.row_key.named_columns().collect()
    }

    fn fresh(&self, bytes: usize) -> Self {
        let (row_key, placeholder) = (self.row_key.clone(), self.placeholder.clone());
        Self { row_key, order: Vec::new(), shape: [].into(), placeholder, rows: PackedRows::with_capacity(2 * bytes) }
    }

    fn columns(&mut self, columns: &Columns) -> Result<()> {
        self.row_key.bind(columns)?;
        let name = |column: &usize| columns.as_slice()[*column].name.as_bytes();
        self.order =
            (0..columns.as_slice().len()).filter(|&column| Some(column) != self.row_key.whole_column()).collect();
        self.order.sort_unstable_by_key(name);
        self.shape = self.order.iter().map(|column| name(column).to_vec()).collect();
        Ok(())
    }

    #[inline]
    fn pack(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.row_key.render(values).map_err(|refusal| refusal.at("row key"))?;
        let row = self.row_key.rendered(values);
        check_row(row)?;
        let cells = self.order.iter().map(|&column| values[column].as_deref());
        if cells.clone().any(|cell| cell.is_some()) {
            self.rows.push(&self.shape, row, cells)
        } else {
            self.rows.push(&self.placeholder, row, [Some(&[][..])].into_iter())
        }
    }
}
