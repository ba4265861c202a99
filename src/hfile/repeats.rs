//! The same cell twice. Of two equal keys in one load HBase has no dependable winner, so only one is ever written.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::buffer::{CellBuffer, RowCell};
use super::cell::check_row;
use super::sort;
use crate::options::OnRepeat;
use crate::text::{escape, excerpt};
use crate::{Error, Result};

/// Puts one row's cells in HBase's order, with one cell for each key. Returns how many records lost a cell.
pub(super) fn sort_and_resolve(
    row: &[u8],
    family: &str,
    cells: &mut Vec<RowCell<'_>>,
    on_repeat: OnRepeat,
) -> Result<u64> {
    cells.sort_by_key(|cell| (cell.qualifier, Reverse(cell.timestamp)));
    let mut losers = Vec::new();
    cells.dedup_by(|later, kept| {
        let is_repeat = (later.qualifier, later.timestamp) == (kept.qualifier, kept.timestamp);
        if is_repeat {
            losers.push(if on_repeat == OnRepeat::First { *later } else { std::mem::replace(kept, *later) });
        }
        is_repeat
    });
    if let (OnRepeat::Error, Some(cell)) = (on_repeat, losers.first()) {
        let (row, qualifier) = (excerpt(row), escape(cell.qualifier));
        return Err(Error::input(format!(
            "row {row} has the cell {family}:{qualifier} twice, and `on_repeat` is \"error\""
        )));
    }
    losers.sort_unstable_by_key(|cell| cell.origin);
    losers.dedup_by_key(|cell| cell.origin);
    Ok(losers.len() as u64)
}

/// Moves each record that repeats a cell to a row of its own, whose key gains the first suffix that no row has.
///
/// The buffers are sorted before and after.
pub(super) fn move_to_suffixed_rows(families: &mut [&mut CellBuffer], timestamp: i64) -> Result<()> {
    let is_taken = |row: &[u8]| {
        families
            .iter()
            .any(|cells| cells.slots.binary_search_by_key(&row, |slot| cells.pages.record(*slot).row).is_ok())
    };
    let moves = families.iter().map(|cells| plan_moves(cells, timestamp, is_taken)).collect::<Result<Vec<_>>>()?;
    for (cells, Moves { rewritten, replacements }) in families.iter_mut().zip(moves) {
        if replacements.is_empty() {
            continue;
        }
        cells.retain(|number| !rewritten[number]);
        sort::reset(&mut cells.slots, &cells.pages);
        let mut row_cells = Vec::new();
        for &slot in &replacements.slots {
            replacements.unpack(&[slot], timestamp, &mut row_cells);
            let row = replacements.pages.record(slot).row;
            row_cells.iter().try_for_each(|cell| cells.put(row, cell.qualifier, cell.timestamp, cell.value))?;
        }
        cells.sort();
    }
    Ok(())
}

/// The records of the rows that have repeats, and their cells under the rows that they go to.
struct Moves {
    rewritten: Vec<bool>,
    replacements: CellBuffer,
}

fn plan_moves(cells: &CellBuffer, timestamp: i64, is_taken: impl Fn(&[u8]) -> bool) -> Result<Moves> {
    let mut moves = Moves { rewritten: vec![false; cells.records()], replacements: CellBuffer::default() };
    let (mut slots, mut row_cells) = (&cells.slots[..], Vec::new());
    while let Some(records) = slots.split_off(..cells.row_length(slots)).filter(|records| !records.is_empty()) {
        let first = cells.pages.record(records[0]);
        if records.len() == 1 && first.shape().is_some() {
            continue;
        }
        cells.unpack(records, timestamp, &mut row_cells);
        let copies = copy_numbers(&row_cells);
        let Some(&last_copy) = copies.iter().max().filter(|&&last| last > 0) else { continue };
        let suffixed = (1..).map(|number: usize| [first.row, format!("_r{number}").as_bytes()].concat());
        let rows: Vec<Vec<u8>> =
            [first.row.to_vec()].into_iter().chain(suffixed.filter(|row| !is_taken(row))).take(last_copy + 1).collect();
        rows.iter().try_for_each(|row| check_row(row))?;
        for (cell, copy) in row_cells.iter().zip(copies) {
            moves.replacements.put(&rows[copy], cell.qualifier, cell.timestamp, cell.value)?;
        }
        records.iter().for_each(|slot| moves.rewritten[slot.number()] = true);
    }
    Ok(moves)
}

/// For each cell, which copy of the row it goes to. The cells of one record stay together.
fn copy_numbers(cells: &[RowCell<'_>]) -> Vec<usize> {
    let (mut next_free, mut copies) = (HashMap::new(), Vec::with_capacity(cells.len()));
    for record in cells.chunk_by(|a, b| a.origin == b.origin) {
        let keys = record.iter().map(|cell| (cell.qualifier, cell.timestamp));
        let copy = keys.clone().filter_map(|key| next_free.get(&key).copied()).max().unwrap_or(0);
        next_free.extend(keys.map(|key| (key, copy + 1)));
        copies.extend(record.iter().map(|_| copy));
    }
    copies
}
