//! The pipeline: source, claims, sink and checkpoint, joined so that each record is written once.
//!
//! A claim names the batch that made it, and the batch's outcome lives only in the sink, where it is committed together
//! with the rows. So a key counts as written exactly when its row is.

mod batch;
mod claimant;
mod rejects;
mod run;
mod status;
mod stored_claims;

use std::path::PathBuf;

use serde::Serialize;
pub use status::{FileStatus, Status};
pub(crate) use stored_claims::StoredClaims;

use crate::options::{PipelineOptions, SinkOptions};
use crate::sink::folder::{FolderSink, Places};
use crate::sink::{Counts, Function, HFiles, WriteBatch};
use crate::source::Input;
use crate::{Error, Host, Interrupt, Result};

/// Moves records from an [`Input`] to a sink, once for each key.
///
/// ```
/// use oncewrite::{Input, Interrupt, Pipeline, options};
/// use serde_json::json;
///
/// let folder = tempfile::tempdir()?;
/// let (csv, out) = (folder.path().join("in.csv"), folder.path().join("out"));
/// std::fs::write(&csv, "id,name\n1,Ada\n1,Ada\n")?;
/// let pipeline = Pipeline::new(options::from_json(json!({"key": "id", "sink": {"hfiles": {"out": out, "row_key": "id"}}}))?);
/// let report = pipeline.run(Input::Files(options::from_json(json!({"paths": [csv]}))?), Interrupt::NEVER)?;
/// assert_eq!((report.counts.written, report.counts.duplicates), (1, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pipeline<'a> {
    function: Option<WriteBatch<'a>>,
    options: PipelineOptions,
    host: Host,
}

/// What one run committed.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What became of the records.
    #[serde(flatten)]
    pub counts: Counts,
    /// The batches that wait to be loaded into HBase, in that order. It includes those of earlier runs that are still
    /// there, since a run that failed has told nobody of its own.
    pub folders: Vec<PathBuf>,
    /// The files that hold the rejected records.
    pub rejects: Vec<PathBuf>,
    /// The first rejected record's place and reason.
    pub first_reject: Option<String>,
    /// What the user should know although the run succeeded.
    pub warnings: Vec<String>,
}

/// Where a run stands.
#[non_exhaustive]
pub struct Progress<'a> {
    /// What it is doing with the present batch.
    pub stage: Stage,
    /// How many bytes of input lie behind, and how many there are, if that is known.
    pub bytes: Option<(u64, u64)>,
    /// What it has committed so far.
    pub committed: &'a Report,
}

/// What a run is doing with a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Filling it from the source.
    Reading,
    /// Claiming its keys and sorting it.
    Claiming,
    /// Waiting for another run that holds some of its keys.
    Waiting,
    /// Writing and committing it.
    Writing,
    /// It has just committed it.
    Committed,
}

impl<'a> Pipeline<'a> {
    /// A pipeline that has touched nothing yet.
    pub fn new(options: PipelineOptions) -> Self {
        Self::new_on(Host::default(), options)
    }

    /// Like [`Self::new`], on another disk or clock.
    pub fn new_on(host: Host, options: PipelineOptions) -> Self {
        Self { options, host, function: None }
    }

    /// Makes `write` the sink, in place of one in the options. It needs the option `state`.
    ///
    /// A batch is committed once `write` has returned, so after a crash in between, its records are sent again.
    pub fn into_function(self, write: WriteBatch<'a>) -> Self {
        Self { function: Some(write), ..self }
    }

    /// Reads `input` to its end. After a failure, the batches committed so far stay, and another run does the rest.
    pub fn run(&self, input: Input<'_>, interrupt: Interrupt<'_>) -> Result<Report> {
        self.run_watched(input, interrupt, &|_| {})
    }

    /// Like [`Self::run`], and tells `watch` how it goes.
    pub fn run_watched(
        &self,
        input: Input<'_>,
        interrupt: Interrupt<'_>,
        watch: &dyn Fn(&Progress<'_>),
    ) -> Result<Report> {
        let (options, host) = (&self.options, &self.host);
        let plan = run::Plan::new(options, &input, host)?;
        match (&options.sink, self.function) {
            (Some(SinkOptions::HFiles(sink)), None) => {
                let (hfiles, places) = (HFiles::new(sink)?, Places::of_output(host.folder(&sink.out)?));
                plan.run(input, FolderSink::open(host, places, hfiles)?, interrupt, watch)
            }
            (None, Some(write)) => {
                let state = options
                    .state
                    .as_ref()
                    .ok_or_else(|| Error::usage("a function as the sink needs the option `state`, a folder"))?;
                plan.run(
                    input,
                    FolderSink::open(host, Places::of_state(host.folder(state)?), Function::new(write))?,
                    interrupt,
                    watch,
                )
            }
            _ => Err(Error::usage("a pipeline needs one sink: the option `sink`, or a function")),
        }
    }
}
