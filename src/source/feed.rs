//! Rows that the caller feeds, such as those of an iterator or a database cursor.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Decode, Piece, Positions, Source};
use crate::record::{Column, Columns, Content, Field, Kind, Place, Receiver, Reject, Row, Table};
use crate::{Error, Result};

/// A piece from a slow feed is handed on after this long, so that its batch can close on time.
const LONGEST_PIECE: Duration = Duration::from_millis(20);

/// Fills in the next row and returns true, or returns false at the end. It is called on the thread that runs the pipeline.
pub type Feed<'a> = Box<dyn FnMut(&mut NextRow) -> Result<bool> + 'a>;

/// The row that a [`Feed`] is asked for.
#[derive(Default)]
pub struct NextRow {
    /// `None` until the feed names some.
    columns: Option<Arc<Columns>>,
    text: Vec<u8>,
    fields: Vec<Option<(Kind, Range<usize>)>>,
}

impl NextRow {
    /// Names the columns of this row and of those after it.
    pub fn set_columns(&mut self, names: impl Iterator<Item = impl Into<String>>) -> Result<()> {
        let columns = Columns::new(names.map(|name| Column { name: name.into(), kind: Kind::Text }).collect())?;
        self.columns = Some(Arc::new(columns));
        Ok(())
    }

    /// Adds the value of the next column. It is copied.
    pub fn push(&mut self, field: Field<'_>) -> Result<()> {
        let start = self.text.len();
        let kind = field.write(&mut self.text)?;
        self.fields.push(kind.map(|kind| (kind, start..self.text.len())));
        Ok(())
    }

    /// Moves the values into `table`, under columns that have their kinds. Returns why it cannot be a record, if so.
    fn move_to(&mut self, table: &mut Table) -> Result<Option<String>> {
        let columns =
            self.columns.as_mut().ok_or_else(|| Error::usage("the columns must be named before the first row"))?;
        let values = self.fields.iter().map(|field| field.as_ref().map(|(_, range)| &self.text[range.clone()]));
        let (found, wanted) = (self.fields.len(), columns.as_slice().len());
        let problem = (found != wanted).then(|| format!("it has {found} values, and there are {wanted} columns"));
        if problem.is_some() {
            let numbered = (1..=found).map(|number| Column { name: number.to_string(), kind: Kind::Text });
            table.set_columns(&Arc::new(Columns::new(numbered.collect())?));
        } else {
            for (place, (kind, _)) in
                self.fields.iter().enumerate().filter_map(|(place, field)| Some((place, field.as_ref()?)))
            {
                if columns.as_slice()[place].kind != *kind {
                    Arc::make_mut(columns).set_kind(place, *kind);
                }
            }
            table.set_columns(columns);
        }
        table.push(values);
        self.text.clear();
        self.fields.clear();
        Ok(problem)
    }
}

pub(super) struct Fed<'a> {
    /// `None` after the end, as an iterator must not be asked again.
    feed: Option<Feed<'a>>,
    row: NextRow,
    piece_size: usize,
    rows_read: u64,
}

impl<'a> Fed<'a> {
    pub(super) fn new(feed: Feed<'a>, piece_size: usize) -> Self {
        Self { feed: Some(feed), row: NextRow::default(), piece_size, rows_read: 0 }
    }
}

impl Source for Fed<'_> {
    fn seek(&mut self, _positions: &Positions) {}

    fn read(&mut self) -> Result<Option<Piece>> {
        let (mut piece, started) =
            (Rows { table: Table::default(), first_row: self.rows_read, misfits: Vec::new() }, Instant::now());
        while let Some(feed) = &mut self.feed {
            if !feed(&mut self.row)? {
                self.feed = None;
                break;
            }
            let index = piece.table.len();
            piece.misfits.extend(self.row.move_to(&mut piece.table)?.map(|problem| (index, problem)));
            if piece.size() >= self.piece_size || started.elapsed() > LONGEST_PIECE {
                break;
            }
        }
        self.rows_read += piece.table.len() as u64;
        Ok((piece.table.len() > 0).then(|| Piece { records: Box::new(piece), advance: None }))
    }

    fn progress(&self) -> Option<(u64, u64)> {
        None
    }
}

struct Rows {
    table: Table,
    first_row: u64,
    /// The rows that do not fit their columns, and why.
    misfits: Vec<(usize, String)>,
}

impl Decode for Rows {
    fn size(&self) -> usize {
        self.table.footprint()
    }

    fn decode(&self, receiver: &mut dyn Receiver) -> Result<()> {
        let (mut misfits, mut values) = (self.misfits.iter().peekable(), Vec::new());
        let mut bound: Option<(Row<'_>, Result<()>)> = None;
        for (index, row) in self.table.rows().enumerate() {
            values.clear();
            values.extend(row.values());
            let outcome = match misfits.next_if(|(misfit, _)| *misfit == index) {
                Some((_, problem)) => Err(Error::input(problem)),
                None => {
                    bound.take_if(|(former, _)| !former.shares_columns(row));
                    // Each row brings its own columns, so one that lacks a named column is a bad row and not a bad option.
                    bound
                        .get_or_insert_with(|| (row, receiver.columns(row.columns)))
                        .1
                        .clone()
                        .and_then(|()| receiver.record(&values))
                }
            };
            if let Err(refusal) = outcome {
                let place = Place::Row { row: self.first_row + index as u64 };
                receiver.reject(Reject {
                    place,
                    reason: refusal.to_string(),
                    content: Content::row(row.columns, &values),
                })?;
            }
        }
        Ok(())
    }
}
