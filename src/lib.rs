//! Makes a write happen once.
//!
//! Three primitives work alone: [`Claims`], the [`HFileBuilder`] and [`Checkpoints`]. The [`Pipeline`] joins them, so
//! that each record of a source reaches a sink once, through crashes and beside other runs.
//!
//! Imports point one way: `cli`, `pipeline`, `sink`, `source`, `record`, the primitives, and then the bottom layer.

// The bottom layer.
mod clock;
pub mod disk;
mod error;
mod host;
mod id;
mod interrupt;
mod key;
mod memory;
pub mod options;
mod process;
mod text;
mod varint;
pub mod warnings;
mod workers;

// The primitives, which work on plain bytes. None imports another.
mod checkpoint;
mod claim;
mod hfile;

// Records, and what moves them.
mod pipeline;
mod record;
mod sink;
mod source;

pub mod cli;

pub use checkpoint::{Checkpoints, Offsets, Partition};
pub use claim::{Attempt, Batch, Claims, EventTime, Keys, Stats, Step, Verdict};
pub use clock::{Clock, Millis};
pub use error::{Error, ErrorKind, Result, catch_panic};
pub use hfile::{Built, Cell, CellKind, HFileBuilder, HFileInfo, HFileReader};
pub use host::Host;
pub use interrupt::{Interrupt, occasionally};
pub use pipeline::{FileStatus, Pipeline, Progress, Report, Stage, Status};
pub use record::{Field, Kind, Row};
pub use sink::{Counts, Delivery, WriteBatch};
pub use source::{Feed, Input, NextRow};
pub use text::escape;
