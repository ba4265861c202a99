//! The one schema of options. Keywords, builders, flags and JSON all fill it, and every default is here.

mod claims;
mod hfile;
mod pipeline;
mod values;

pub use claims::{ClaimsOptions, OnTooOld};
pub use hfile::{BuilderOptions, Compression, FileOptions, FrameOptions, OnRepeat};
pub use pipeline::{FilesOptions, HFilesOptions, KeySpec, MaxRejected, PipelineOptions, SinkOptions};
use serde::de::DeserializeOwned;
pub(crate) use values::StoreKind;
pub use values::{Bytes, Location, Size, Span, TimeUnit};

use crate::{Error, Result};

/// Fills any of the option types from JSON, naming the option that is wrong.
pub fn from_json<T: DeserializeOwned>(options: serde_json::Value) -> Result<T> {
    serde_path_to_error::deserialize(options).map_err(|error| {
        let problem = error.inner().to_string().replace(" field `", " option `");
        let is_about_a_value = error.path().iter().len() > 0 && !problem.contains(" option `");
        match error.path().iter().next_back() {
            Some(option) if is_about_a_value => Error::usage(format!("option `{option}`: {problem}")),
            _ => Error::usage(problem),
        }
    })
}
