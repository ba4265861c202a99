//! Options for writing HFiles.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Bytes, Size};
use crate::{Error, Result};

/// The codec of an HFile's blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compression {
    /// None.
    None,
    /// Snappy.
    #[default]
    Snappy,
    /// Gzip.
    #[serde(alias = "gzip")]
    Gz,
}

/// What to do when the same row, column and timestamp come twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnRepeat {
    /// The later cell wins, as with two Puts.
    #[default]
    Last,
    /// The earlier cell wins.
    First,
    /// Repeats move to rows of their own, whose keys end in `_r1`, `_r2` and so on.
    Suffix,
    /// Nothing is published.
    Error,
}

/// How HFiles are cut and stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileOptions {
    /// The codec of the blocks.
    pub compression: Compression,
    /// The first row key of each region but the first. No file spans two regions.
    pub split_keys: Vec<Bytes>,
    /// The size of a data block before compression.
    pub block_size: Size,
    /// A new file starts, between two rows, before the data would pass this size.
    pub max_file_size: Size,
}

impl FileOptions {
    pub(crate) fn check(&self) -> Result<()> {
        if !(64..=64 << 20).contains(&self.block_size.0) {
            return Err(Error::usage("option `block_size` must be between 64 bytes and 64 MiB"));
        }
        if self.split_keys.iter().any(|key| key.0.is_empty()) {
            return Err(Error::usage("option `split_keys`: a key must not be empty"));
        }
        Ok(())
    }
}

/// Declares options that also have the fields of [`FileOptions`]. Serde's `flatten` would let unknown fields through.
macro_rules! with_file_options {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $($fields)*
            /// See [`FileOptions::compression`].
            #[serde(default)]
            pub compression: super::Compression,
            /// See [`FileOptions::split_keys`].
            #[serde(default)]
            pub split_keys: Vec<super::Bytes>,
            /// See [`FileOptions::block_size`].
            #[serde(default = "super::hfile::block_size")]
            pub block_size: Size,
            /// See [`FileOptions::max_file_size`].
            #[serde(default = "super::hfile::max_file_size")]
            pub max_file_size: Size,
        }

        impl $name {
            pub(crate) fn files(&self) -> Result<FileOptions> {
                let (compression, block_size, max_file_size) = (self.compression, self.block_size, self.max_file_size);
                let files = FileOptions { compression, split_keys: self.split_keys.clone(), block_size, max_file_size };
                files.check().map(|()| files)
            }
        }
    };
}
pub(super) use with_file_options;

pub(super) fn block_size() -> Size {
    Size(64 << 10)
}

/// HBase's own default for the size of a region.
pub(super) fn max_file_size() -> Size {
    Size(10 << 30)
}

pub(super) fn family() -> String {
    "cf".into()
}

with_file_options! {
    /// Options of an [`HFileBuilder`](crate::HFileBuilder).
    pub struct BuilderOptions {
        /// The folder that gets a subfolder of files for each family.
        pub out: PathBuf,
        /// What to do when the same cell comes twice.
        #[serde(default)]
        pub on_repeat: OnRepeat,
        /// The timestamp of cells that have none, in milliseconds. By default, when the builder was made.
        #[serde(default)]
        pub timestamp: Option<i64>,
    }
}

/// How the rows of a frame become cells.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FrameOptions {
    /// A column, or a template such as `{device}_{time}`.
    pub row_key: String,
    /// The column family.
    #[serde(default = "family")]
    pub family: String,
}
