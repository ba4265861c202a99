//! Cells, their keys, and HBase's limits on them.

use std::cmp::{Ordering, Reverse};

use crate::memory::append;
use crate::text::excerpt;
use crate::{Error, Result};

const LONGEST_ROW: usize = i16::MAX as usize;
const LONGEST_FAMILY: usize = i8::MAX as usize;
/// Far above HBase's 10 MB for a Put, and low enough for any block's size to fit its 31 bits.
const LARGEST_RECORD: usize = 256 << 20;
/// The timestamp and the kind.
const KEY_END: usize = 9;

/// One value, and where it stands in a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell<'a> {
    /// The row key.
    pub row: &'a [u8],
    /// The column family.
    pub family: &'a [u8],
    /// The column within the family.
    pub qualifier: &'a [u8],
    /// Milliseconds since the Unix epoch, by convention.
    pub timestamp: i64,
    /// A value, or a marker that deletes some.
    pub kind: CellKind,
    /// The value.
    pub value: &'a [u8],
}

/// HBase's type code of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CellKind(pub u8);

impl CellKind {
    /// A value.
    pub const PUT: Self = Self(4);
    /// Sorts before every real kind, in keys that only guide a search.
    pub(super) const MAXIMUM: Self = Self(255);

    /// HBase's name for it.
    pub fn name(self) -> &'static str {
        match self.0 {
            4 => "Put",
            8 => "Delete",
            10 => "DeleteFamilyVersion",
            12 => "DeleteColumn",
            14 => "DeleteFamily",
            _ => "Unknown",
        }
    }
}

impl<'a> Cell<'a> {
    /// The cell with this serialized key, if the key is well formed.
    #[inline]
    pub(super) fn parse(key: &'a [u8], value: &'a [u8]) -> Option<Self> {
        let (row_length, rest) = key.split_first_chunk()?;
        let (row, rest) = rest.split_at_checked(usize::from(u16::from_be_bytes(*row_length)))?;
        let (&family_length, rest) = rest.split_first()?;
        let (family, rest) = rest.split_at_checked(usize::from(family_length))?;
        let (qualifier, &[ref timestamp @ .., kind]) = rest.split_last_chunk::<KEY_END>()?;
        Some(Self { row, family, qualifier, timestamp: i64::from_be_bytes(*timestamp), kind: CellKind(kind), value })
    }

    /// HBase's order.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let key = |cell: &Self| (cell.row, cell.family, cell.qualifier, Reverse(cell.timestamp), Reverse(cell.kind));
        key(self).cmp(&key(other))
    }
}

/// Appends the part of a key that names the row.
#[inline(always)]
pub(super) fn put_row(out: &mut Vec<u8>, row: &[u8]) {
    out.extend_from_slice(&(row.len() as u16).to_be_bytes());
    append(out, row);
}

/// Appends the part of a key that follows the row.
#[inline]
pub(super) fn put_column(out: &mut Vec<u8>, family: &[u8], qualifier: &[u8], timestamp: i64, kind: CellKind) {
    out.push(family.len() as u8);
    out.extend_from_slice(family);
    out.extend_from_slice(qualifier);
    out.extend_from_slice(&timestamp.to_be_bytes());
    out.push(kind.0);
}

/// The row of a key that this library made.
pub(super) fn row_of(key: &[u8]) -> &[u8] {
    Cell::parse(key, &[]).map_or(&[], |cell| cell.row)
}

#[inline]
pub(crate) fn check_row(row: &[u8]) -> Result<()> {
    match row.len() {
        0 => Err(Error::input("the row key is empty")),
        1..=LONGEST_ROW => Ok(()),
        length => Err(Error::input(format!("the row key has {length} bytes, and HBase allows {LONGEST_ROW}"))),
    }
}

/// Checks the size of one cell's qualifier and value, or of all the values of one record.
#[inline]
pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > LARGEST_RECORD {
        return Err(Error::input(format!("the record has {bytes} bytes, and the limit is {LARGEST_RECORD}")));
    }
    Ok(())
}

pub(crate) fn check_family(family: &str) -> Result<()> {
    let is_legal = (1..=LONGEST_FAMILY).contains(&family.len())
        && !family.starts_with('.')
        && family != "recovered.edits"
        && !family.contains(|letter: char| letter.is_control() || ":/\\".contains(letter));
    if !is_legal {
        return Err(Error::usage(format!(
            "{} is no column family: HBase allows 1 to {LONGEST_FAMILY} bytes, with no leading dot and no `:`, `/` or `\\`",
            excerpt(family.as_bytes())
        )));
    }
    Ok(())
}
