//! HBase's store files, version 3: a builder that sorts, and a reader that verifies.
//!
//! Cells pass from a [`CellBuffer`] through `sort` and `encode` to a `writer` for each file; `output` drives that.

mod block;
mod bloom;
mod buffer;
mod builder;
mod cell;
mod codec;
mod encode;
mod index;
mod meta;
mod output;
mod reader;
mod repeats;
mod sort;
mod writer;

pub(crate) use buffer::{CellBuffer, PackedRows, Shape};
pub use builder::{Built, HFileBuilder};
pub use cell::{Cell, CellKind};
pub(crate) use cell::{check_family, check_row};
pub(crate) use output::Output;
pub use reader::{HFileInfo, HFileReader};
