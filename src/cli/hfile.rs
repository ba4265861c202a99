//! `oncewrite hfile`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::Serialize;

use super::terminal::{Out, Stop, complain};
use super::{DONE, FAILED};
use crate::text::escape;
use crate::{Error, ErrorKind, HFileInfo, HFileReader, Host, Interrupt, Result};

#[derive(Subcommand)]
pub(super) enum Inspect {
    /// Show each file's size, codec, cell count, first and last row, and file info
    Info {
        #[command(flatten)]
        files: Paths,
        /// Print one JSON object for each file
        #[arg(long)]
        json: bool,
    },
    /// Print the cells: row, family, qualifier, timestamp, type and value between tabs, with bytes as \xNN
    Dump {
        #[command(flatten)]
        files: Paths,
        /// Stop after this many cells
        #[arg(long, value_name = "N")]
        limit: Option<u64>,
    },
    /// Check every checksum, and the order and the count of the cells
    Verify(Paths),
}

#[derive(Args)]
pub(super) struct Paths {
    /// HFiles, or folders to look for them in
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Described<'a> {
    path: &'a Path,
    #[serde(flatten)]
    info: HFileInfo,
}

impl Inspect {
    pub(super) fn run(self, stop: &Stop) -> Result<u8> {
        let (mut out, is_asked) = (Out::new(), || stop.is_asked());
        let status = match self {
            Self::Info { files, json } => {
                files.list()?.iter().try_for_each(|path| info(path, json, &mut out)).map(|()| DONE)
            }
            Self::Dump { files, limit } => {
                dump(&files.list()?, limit.unwrap_or(u64::MAX), Interrupt(&is_asked), &mut out).map(|()| DONE)
            }
            Self::Verify(files) => verify(&files.list()?, Interrupt(&is_asked), &mut out),
        };
        out.finish().and(status)
    }
}

impl Paths {
    fn list(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.paths {
            let before = files.len();
            collect(path, &mut files)?;
            if files.len() == before {
                return Err(Error::input(format!("there is no HFile in {}", path.display())));
            }
        }
        Ok(files)
    }
}

/// Passes over the names that HBase's loader does, which include the state of an output folder.
fn collect(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let names = Host::default().folder(path)?.list()?;
    names.iter().filter(|name| !name.starts_with(['.', '_'])).try_for_each(|name| collect(&path.join(name), files))
}

fn info(path: &Path, json: bool, out: &mut Out) -> Result<()> {
    let described = Described { path, info: HFileReader::open(path)?.info()? };
    if json {
        return out.json(&described);
    }
    let HFileInfo { bytes, cells, compression, index_levels, bloom, first_row, last_row, file_info } = described.info;
    let [bloom, first_row, last_row] = [bloom, first_row, last_row].map(|text| text.unwrap_or_else(|| "none".into()));
    let compression = format!("{compression:?}").to_lowercase();
    out.line(path.display())?;
    out.line(format_args!(
        "  {cells} cells in {bytes} bytes, compression {compression}, bloom filter {bloom}, index levels {index_levels}"
    ))?;
    out.line(format_args!("  first row {first_row}"))?;
    out.line(format_args!("  last row  {last_row}"))?;
    file_info.iter().try_for_each(|(key, value)| out.line(format_args!("  {key} = {value}")))
}

fn dump(files: &[PathBuf], mut limit: u64, interrupt: Interrupt<'_>, out: &mut Out) -> Result<()> {
    for path in files {
        let mut reader = HFileReader::open(path)?;
        while limit > 0
            && !out.is_closed()
            && let Some(cell) = reader.next_cell()?
        {
            let [row, family, qualifier, value] = [cell.row, cell.family, cell.qualifier, cell.value].map(escape);
            out.escaped_line(format_args!(
                "{row}\t{family}\t{qualifier}\t{}\t{}\t{value}",
                cell.timestamp,
                cell.kind.name()
            ))?;
            interrupt.check()?;
            limit -= 1;
        }
    }
    Ok(())
}

fn verify(files: &[PathBuf], interrupt: Interrupt<'_>, out: &mut Out) -> Result<u8> {
    let mut status = DONE;
    for path in files {
        match HFileReader::verify(path, interrupt) {
            Ok(cells) => out.line(format_args!("{}: ok, {cells} cells", path.display()))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                complain(&error);
                status = FAILED;
            }
        }
    }
    Ok(status)
}
