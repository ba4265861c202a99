//! `oncewrite load`.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::{ArgGroup, Args};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

use super::terminal::{Out, Stop, complain};
use super::{DONE, DONE_WITH_REJECTS};
use crate::options::{self, PipelineOptions};
use crate::{Counts, Error, Input, Interrupt, Pipeline, Progress, Report, Result, Stage};

#[derive(Args)]
#[command(group = ArgGroup::new("identity").required(true).args(["key", "no_dedup"]))]
pub(super) struct Load {
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    sink: SinkFlags,
    #[command(flatten)]
    pipeline: PipelineFlags,
    /// Print the counts as one JSON object
    #[arg(long, help_heading = None)]
    json: bool,
}

#[derive(Args, Serialize)]
struct FileFlags {
    /// CSV or TSV files, folders of them, patterns, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<String>,
    /// What separates fields [default: the one of , ; | and tab that shows the named columns]
    #[arg(long, value_name = "CHAR", help_heading = "Reading")]
    delimiter: Option<String>,
    /// The first line is a record; needs --columns
    #[arg(long = "no-header", action = clap::ArgAction::SetFalse, help_heading = "Reading")]
    header: bool,
    /// Pass over this many lines before looking for the header
    #[arg(long, value_name = "N", help_heading = "Reading")]
    skip_lines: Option<usize>,
    /// The names of the columns, in place of a header's
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = "Reading")]
    columns: Option<Vec<String>>,
    /// A double quote is a character like any other
    #[arg(long = "no-quotes", action = clap::ArgAction::SetFalse, help_heading = "Reading")]
    quotes: bool,
    /// The encoding of files with no byte-order mark, such as gbk or windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
}

#[derive(Args, Serialize)]
struct SinkFlags {
    /// The folder for the batches of HFiles, and for the state
    #[arg(long, value_name = "DIR")]
    out: String,
    /// A column, or a template such as '{device|md5:4}_{time|pad:13}'
    #[arg(long, value_name = "COL|TEMPLATE")]
    row_key: String,
    /// The column family [default: cf]
    #[arg(long, value_name = "NAME", help_heading = "HFiles")]
    family: Option<String>,
    /// none, snappy or gz [default: snappy]
    #[arg(long, value_name = "CODEC", help_heading = "HFiles")]
    compression: Option<String>,
    /// The first row key of each region but the first; \xNN stands for a byte
    #[arg(long, value_name = "KEY,...", value_delimiter = ',', help_heading = "HFiles")]
    split_keys: Option<Vec<String>>,
    /// The size of a block before compression [default: 64KiB]
    #[arg(long, value_name = "SIZE", help_heading = "HFiles")]
    block_size: Option<String>,
    /// Start a new file at this size [default: 10GiB]
    #[arg(long, value_name = "SIZE", help_heading = "HFiles")]
    max_file_size: Option<String>,
}

#[derive(Args, Serialize)]
struct PipelineFlags {
    /// What makes two records the same event: columns, a template, or '*' for the whole record
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    key: Option<Vec<String>>,
    /// Write every record
    #[arg(long)]
    #[serde(skip)]
    no_dedup: bool,
    /// How long a key stays claimed, such as 12h [default: forever]
    #[arg(long, value_name = "TIME")]
    ttl: Option<String>,
    /// A folder or a redis:// URL [default: a folder in DIR/_oncewrite]
    #[arg(long, value_name = "FOLDER|URL", help_heading = "Claims")]
    claims: Option<String>,
    /// What the keys start with in Redis [default: oncewrite:]
    #[arg(long, value_name = "TEXT", help_heading = "Claims")]
    prefix: Option<String>,
    /// Use a Redis that may evict claims, and so let duplicates through
    #[arg(long, help_heading = "Claims")]
    allow_eviction: bool,
    /// How much memory a batch may take [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Stop past this many rejected records, or this share such as 25% [default: past both 100 and 10%]
    #[arg(long, value_name = "N|N%")]
    max_rejected: Option<String>,
}

/// The flags that were given, as options. The others are left to the schema's defaults.
fn given(flags: &impl Serialize) -> Result<Value> {
    let mut options = serde_json::to_value(flags).map_err(Error::internal)?;
    options.as_object_mut().into_iter().for_each(|options| options.retain(|_, value| !value.is_null()));
    Ok(options)
}

impl Load {
    pub(super) fn run(self, stop: &Stop) -> Result<u8> {
        let mut options = given(&self.pipeline)?;
        options["key"] = self.pipeline.key.clone().into();
        options["sink"]["hfiles"] = given(&self.sink)?;
        let options: PipelineOptions = options::from_json(options)?;
        let input = Input::Files(options::from_json(given(&self.files)?)?);

        let (started, bar, committed) = (Instant::now(), progress_bar(), Cell::new(Counts::default()));
        let report = Pipeline::new(options).run_watched(input, Interrupt(&|| stop.is_asked()), &|progress| {
            committed.set(progress.committed.counts);
            show(progress, &bar);
        });
        bar.finish_and_clear();
        let report = report.inspect_err(|_| {
            if committed.get().read > 0 {
                complain(&format!(
                    "{} records were committed first; the same command goes on from there",
                    HumanCount(committed.get().read)
                ));
            }
        })?;

        let mut out = Out::new();
        if self.json {
            out.json(&report)?;
            rejects_note(&report).iter().for_each(|note| complain(note));
        } else {
            summarize(&report, started.elapsed(), &mut out)?;
        }
        out.finish().map(|()| if report.counts.rejected > 0 { DONE_WITH_REJECTS } else { DONE })
    }
}

/// It draws only if standard error is a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg:24} {wide_bar} {bytes}/{total_bytes} {elapsed}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

fn show(progress: &Progress<'_>, bar: &ProgressBar) {
    if let Some((behind, all)) = progress.bytes {
        bar.set_length(all);
        bar.set_position(behind);
    }
    bar.set_message(match progress.stage {
        Stage::Reading | Stage::Committed => "reading",
        Stage::Claiming => "claiming and sorting",
        Stage::Waiting => "waiting for another load",
        Stage::Writing => "writing HFiles",
    });
}

/// What became of the records, in one line.
pub(super) fn counts_line(counts: Counts) -> String {
    let [read, written, duplicates, rejected, filtered] =
        [counts.read, counts.written, counts.duplicates, counts.rejected, counts.filtered].map(HumanCount);
    format!("{read} read: {written} written, {duplicates} duplicates, {rejected} rejected, {filtered} filtered")
}

fn rejects_note(report: &Report) -> Option<String> {
    let (first, folder) = (report.first_reject.as_ref()?, report.rejects.first()?.parent()?);
    Some(format!("Rejected records are kept in {}. The first is {first}", folder.display()))
}

fn summarize(report: &Report, took: Duration, out: &mut Out) -> Result<()> {
    out.line(format_args!("{} ({:.1} s)", counts_line(report.counts), took.as_secs_f64()))?;
    if report.counts.overwritten > 0 {
        out.line(format_args!(
            "{} written records were overwritten by a later one with the same row key. To keep them all, add {{_hash}} to the row key.",
            HumanCount(report.counts.overwritten)
        ))?;
    }
    rejects_note(report).map_or(Ok(()), |note| out.line(note))?;
    if report.folders.is_empty() {
        return out.line("There is nothing to load into HBase.");
    }
    out.line(
        "These batches are waiting. Load them in this order, from where the region servers can read them, and then delete them:",
    )?;
    report
        .folders
        .iter()
        .try_for_each(|folder| out.line(format_args!("  hbase completebulkload {} TABLE", quoted(folder))))
}

/// A path that stays one word when the line is pasted into a shell.
fn quoted(path: &Path) -> String {
    let path = path.display().to_string();
    shlex::try_quote(&path).map_or_else(|_| format!("{path:?}"), Into::into)
}
