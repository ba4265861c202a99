//! Options of a [`Pipeline`](crate::Pipeline), its sources and its sinks.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hfile::{family, with_file_options};
use super::{FileOptions, Location, Size, Span};
use crate::Result;

/// Everything about a pipeline but its source.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PipelineOptions {
    /// What makes two records the same event.
    pub key: KeySpec,
    /// Where the records go, unless that is a function.
    #[serde(default)]
    pub sink: Option<SinkOptions>,
    /// How long a key stays claimed. For files and frames it is forever by default; fed rows need one.
    #[serde(default)]
    pub ttl: Option<Span>,
    /// The claim store. By default, a folder beside the sink's state.
    #[serde(default)]
    pub claims: Option<Location>,
    /// See [`ClaimsOptions::prefix`](super::ClaimsOptions::prefix).
    #[serde(default = "super::claims::prefix")]
    pub prefix: String,
    /// See [`ClaimsOptions::allow_eviction`](super::ClaimsOptions::allow_eviction).
    #[serde(default)]
    pub allow_eviction: bool,
    /// A folder for what the sink cannot hold: the claims, and for a function also the checkpoints and the rejects.
    #[serde(default)]
    pub state: Option<PathBuf>,
    /// How much memory a batch may take. By default 1 GiB for HFiles, and 16 MiB for a function.
    #[serde(default)]
    pub memory: Option<Size>,
    /// How long a batch of fed rows stays open. By default five minutes for HFiles, and a second for a function.
    #[serde(default)]
    pub batch_age: Option<Span>,
    /// How many rejected records stop the run.
    #[serde(default)]
    pub max_rejected: Option<MaxRejected>,
}

impl PipelineOptions {
    /// HBase prefers few large files, and a function prefers to hear soon.
    pub(crate) fn batch_limits(&self) -> (Size, Span) {
        let (memory, age) = match self.sink {
            Some(SinkOptions::HFiles(_)) => (Size(1 << 30), Span::seconds(300)),
            None => (Size(16 << 20), Span::seconds(1)),
        };
        (self.memory.unwrap_or(memory), self.batch_age.unwrap_or(age))
    }
}

/// What makes two records the same event: a column, a list of them, a template, `"*"` or null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum KeySpec {
    /// Every record is written.
    NoDedup,
    /// The whole record, whatever the order of its columns.
    WholeRecord,
    /// These parts, each a column or a template.
    Parts(Vec<String>),
}

impl TryFrom<Value> for KeySpec {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let parts = match value {
            Value::Null => return Ok(Self::NoDedup),
            Value::String(part) => vec![part],
            other => serde_json::from_value(other).unwrap_or_default(),
        };
        match parts.as_slice() {
            [] => Err("expected a column, a list of columns, a template or \"*\""),
            [only] if only == "*" => Ok(Self::WholeRecord),
            _ => Ok(Self::Parts(parts)),
        }
    }
}

impl From<KeySpec> for Value {
    fn from(key: KeySpec) -> Self {
        match key {
            KeySpec::NoDedup => Self::Null,
            KeySpec::WholeRecord => "*".into(),
            KeySpec::Parts(parts) => parts.into(),
        }
    }
}

impl fmt::Display for KeySpec {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDedup => out.write_str("none"),
            Self::WholeRecord => out.write_str("*"),
            Self::Parts(parts) => out.write_str(&parts.join(",")),
        }
    }
}

/// The most rejected records that a run puts up with: a number, or a share such as `"25%"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum MaxRejected {
    /// This many.
    Records(u64),
    /// This many in a hundred read.
    Percent(f64),
}

impl TryFrom<Value> for MaxRejected {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let records = value.as_u64().or_else(|| value.as_str()?.parse().ok()).map(Self::Records);
        let percent = || value.as_str()?.strip_suffix('%')?.parse().ok().filter(|share| (0.0..=100.0).contains(share));
        records
            .or_else(|| percent().map(Self::Percent))
            .ok_or_else(|| format!("{value} is no number, or share such as \"25%\""))
    }
}

/// Where a pipeline's records go.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SinkOptions {
    /// Folders of HFiles, ready for HBase's bulk loader.
    HFiles(HFilesOptions),
}

with_file_options! {
    /// Options of the HFiles sink.
    pub struct HFilesOptions {
        /// The folder that gets a subfolder for each batch, and keeps the state in `_oncewrite`.
        pub out: PathBuf,
        /// A column, or a template such as `{device}_{time}`.
        pub row_key: String,
        /// The column family.
        #[serde(default = "family")]
        pub family: String,
    }
}

/// Options of the source that reads CSV and TSV files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FilesOptions {
    /// Files, folders and glob patterns.
    pub paths: Vec<String>,
    /// What separates fields. By default, the one of comma, tab, semicolon and bar that shows the named columns.
    #[serde(default)]
    pub delimiter: Option<String>,
    /// Whether a field may stand in double quotes. If not, a quote is a character like any other.
    #[serde(default = "yes")]
    pub quotes: bool,
    /// Whether the files have a header.
    #[serde(default = "yes")]
    pub header: bool,
    /// The names of the columns, for files with no header or in place of its names.
    #[serde(default)]
    pub columns: Option<Vec<String>>,
    /// How many lines to pass over before looking for the header.
    #[serde(default)]
    pub skip_lines: usize,
    /// The encoding of files with no byte-order mark. By default, strict UTF-8.
    #[serde(default)]
    pub encoding: Option<String>,
}

fn yes() -> bool {
    true
}
