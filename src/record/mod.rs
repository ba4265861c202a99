//! Records as sources hand them on, and the keys and cells that are made of them.
//!
//! Every value is text or bytes by the time it gets here, so a record gives the same result from any format.

mod arrow;
mod cells;
mod field;
mod frame;
mod identity;
mod keys;
mod table;
mod template;

use std::borrow::Cow;
use std::collections::HashSet;

pub(crate) use cells::CellPacker;
pub use field::{Field, Kind};
pub(crate) use frame::Frame;
pub(crate) use identity::KeyMaker;
use serde::{Deserialize, Serialize};
pub use table::Row;
pub(crate) use table::Table;

use crate::id::Id;
use crate::text::excerpt;
use crate::{Error, Result};

/// One field of a record. `None` is a null.
pub(crate) type Value<'a> = Option<Cow<'a, [u8]>>;

/// More than a spreadsheet can have.
const MOST_COLUMNS: usize = 20_000;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

/// The columns of some records, no two of one name.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Columns(Vec<Column>);

impl Columns {
    pub(crate) fn new(columns: Vec<Column>) -> Result<Self> {
        if columns.len() > MOST_COLUMNS {
            return Err(Error::input(format!("there are {} columns, and the limit is {MOST_COLUMNS}", columns.len())));
        }
        let mut names = HashSet::new();
        match columns.iter().find(|column| !names.insert(&column.name)) {
            Some(twice) => Err(Error::input(format!("two columns are named {}", excerpt(twice.name.as_bytes())))),
            None => Ok(Self(columns)),
        }
    }

    pub(crate) fn as_slice(&self) -> &[Column] {
        &self.0
    }

    pub(crate) fn set_kind(&mut self, column: usize, kind: Kind) {
        self.0[column].kind = kind;
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|column| column.name.as_str())
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        find_name(self.names(), name).ok_or_else(|| no_such_column(name, self.names()))
    }
}

/// Where `wanted` stands among `names`: as it is spelled, or else as the only one that differs just in case and spaces.
pub(crate) fn find_name<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| {
        let wanted = fold(wanted);
        let mut alike = names.enumerate().filter(|(_, name)| fold(name) == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(place, _)| place)
    })
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

pub(crate) fn no_such_column<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Error {
    let mut names: Vec<String> = names.take(101).map(|name| excerpt(name.as_bytes())).collect();
    names.iter_mut().skip(100).for_each(|more| *more = "and more".into());
    Error::usage(format!("there is no column {}; the columns are {}", excerpt(wanted.as_bytes()), names.join(", ")))
}

/// A record that cannot be written, kept in full.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reject {
    #[serde(flatten)]
    pub(crate) place: Place,
    pub(crate) reason: String,
    #[serde(flatten)]
    pub(crate) content: Content,
}

impl From<Reject> for Error {
    /// For callers that have no place to keep rejects.
    fn from(reject: Reject) -> Self {
        Self::input(reject.reason).at(reject.place)
    }
}

/// Where a record came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Place {
    /// Lines count from 1.
    Line { file: String, line: u64 },
    /// Rows count from 0.
    Row { row: u64 },
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Line { file, line } => write!(out, "{file}, line {line}"),
            Self::Row { row } => write!(out, "row {row}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Content {
    /// The text as it was read, or an object of a row's columns.
    #[serde(rename = "record")]
    Readable(serde_json::Value),
    /// What is not UTF-8, in hex digits.
    #[serde(rename = "record_hex")]
    Hex(String),
}

impl Content {
    pub(crate) fn raw(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Hex(hex::encode(bytes)), |text| Self::Readable(text.into()))
    }

    pub(crate) fn row(columns: &Columns, values: &[Value<'_>]) -> Self {
        let json = |bytes: &[u8]| {
            str::from_utf8(bytes).map_or_else(|_| serde_json::json!({"hex": hex::encode(bytes)}), Into::into)
        };
        Self::Readable(columns.names().zip(values).map(|(name, value)| (name, value.as_deref().map(json))).collect())
    }
}

/// Takes the records that a source decodes.
pub(crate) trait Receiver {
    /// Names the columns of the records that follow.
    fn columns(&mut self, columns: &Columns) -> Result<()>;

    /// Takes a record, or refuses it. The source then passes it to [`Self::reject`], with the error as the reason.
    fn record(&mut self, values: &[Value<'_>]) -> Result<()>;

    fn reject(&mut self, reject: Reject) -> Result<()>;

    /// Says that the next record was read before, when it was only half-written.
    fn completes(&mut self, _cut: Completed) {}
}

/// A record that has grown since it was read.
pub(crate) struct Completed {
    /// The fingerprint of the key that the cut record was written under, if it was.
    pub(crate) key: Option<Id>,
    /// Names the cut record.
    pub(crate) description: String,
}

/// Packs records in the form that a sink wants. Each piece of input gets a packer of its own, on some worker thread.
pub(crate) trait Packer: Send + Sync {
    /// The columns that the sink's options name.
    fn named_columns(&self) -> Vec<String>;

    /// An empty packer like this one, for about `bytes` of input.
    fn fresh(&self, bytes: usize) -> Self;

    fn columns(&mut self, columns: &Columns) -> Result<()>;

    /// Packs a record, or refuses it and stays as it was.
    fn pack(&mut self, values: &[Value<'_>]) -> Result<()>;
}
