//! Reads one file in pieces of whole records, from where a checkpoint says.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::dialect::Ending;
use super::header::Layout;
use super::lines::Lines;
use super::listing::Listed;
use super::position::{Cut, FilePosition, Stamp};
use super::{Settings, encoding};
use crate::id::Id;
use crate::source::{Advance, Completed, Piece, Position};
use crate::text::excerpt;
use crate::{Error, Result};

/// Three times HBase's limit for a cell. It keeps a quote that never closes from filling the memory.
const LARGEST_RECORD: usize = 32 << 20;
/// The header must lie within this much of the start.
const HEAD: usize = 256 << 10;

pub(super) struct FileReader {
    name: Arc<str>,
    partition: Option<String>,
    stamp: Option<Stamp>,
    layout: Arc<Layout>,
    text: Text,
    piece_size: usize,
    is_at_start: bool,
    /// The record that comes next, as far as it was there when the file was last read.
    cut: Option<Cut>,
    is_done: bool,
}

impl FileReader {
    /// Opens `file` at the first record that `before` does not cover. `None` if there can be none.
    pub(super) fn open(file: &Listed, before: Option<&FilePosition>, settings: &Settings) -> Result<Option<Self>> {
        let name: Arc<str> = file.path.display().to_string().into();
        let unreadable = |cause| Error::input(format!("cannot read {name}: {cause}"));
        let opened = File::open(&file.path).map_err(unreadable)?;
        let stamp = Stamp::of(&opened.metadata().map_err(unreadable)?);
        if stamp.is_some() && before.is_some_and(|before| before.stamp == stamp) {
            return Ok(None);
        }
        let mut text =
            Text::new(encoding::decode(opened, settings.encoding).map_err(unreadable)?, name.clone(), file.size);
        text.fill(HEAD)?;
        let Some(layout) = settings.expected.layout(&text.ahead).map_err(|error| error.at(&name))? else {
            return Ok(None);
        };
        let header = text.take(layout.body);
        text.lines = layout.dialect.count_lines(&header);
        let before = before.filter(|before| before.offset >= text.offset);
        if let Some(before) = before
            && !text.skip_to(before, settings.piece_size)?
        {
            return Self::open(file, None, settings);
        }
        let (partition, layout, piece_size) = (file.partition.clone(), Arc::new(layout), settings.piece_size);
        let (is_at_start, cut) = (before.is_none(), before.and_then(|before| before.cut));
        Ok(Some(Self { name, partition, stamp, layout, text, piece_size, is_at_start, cut, is_done: false }))
    }

    pub(super) fn offset(&self) -> u64 {
        self.text.offset
    }

    pub(super) fn read(&mut self) -> Result<Option<Piece>> {
        if self.is_done {
            return Ok(None);
        }
        let length = self.whole_records()?;
        let lines_before = self.text.lines;
        let is_cut = length == 0 && !self.text.ahead.is_empty();
        let mut text = if is_cut { self.text.ahead.clone() } else { self.text.take(length) };
        let mut cut = is_cut.then_some(Cut { length: text.len(), key: None });
        if !is_cut {
            self.text.lines += self.layout.dialect.count_lines(&text);
        }
        let mut completes = None;
        if let Some(former) = self.cut.take() {
            cut.iter_mut().for_each(|cut| cut.key = former.key);
            let (loaded, more) = text.split_at(former.length.min(text.len()));
            if more.iter().all(|byte| b"\r\n".contains(byte)) {
                text.clear();
            } else {
                let description =
                    format!("{}, line {} was read when it was only {}", self.name, lines_before + 1, excerpt(loaded));
                completes = Some(Completed { key: former.key, description });
            }
        }
        self.is_done = is_cut || self.text.is_at_end && self.text.ahead.is_empty();
        let advance = self.partition.clone().map(|partition| {
            let (offset, lines, hash) =
                (self.text.offset, self.text.lines, self.text.hash(cut.map_or(0, |cut| cut.length)));
            let position =
                Position::File(FilePosition { offset, lines, hash, cut, stamp: self.stamp.filter(|_| self.is_done) });
            Advance { partition, position, starts_file: self.is_at_start, ends_file: self.is_done, is_cut, completes }
        });
        self.is_at_start = false;
        let records = Lines { file: self.name.clone(), layout: self.layout.clone(), text, lines_before, is_cut };
        Ok(Some(Piece { records: Box::new(records), advance }))
    }

    /// Reads ahead, and returns the length of the whole records that make the next piece. It is 0 only at the end.
    fn whole_records(&mut self) -> Result<usize> {
        let (dialect, mut wanted) = (self.layout.dialect, self.piece_size);
        loop {
            self.text.fill(wanted)?;
            let ahead = &self.text.ahead[..self.text.ahead.len().min(wanted)];
            let is_all = self.text.is_at_end && ahead.len() == self.text.ahead.len();
            match dialect.whole_records(ahead) {
                0 if is_all => return Ok(self.stray_quote(ahead)),
                0 if wanted >= LARGEST_RECORD => {
                    return Err(Error::input(format!(
                        "{}, line {}: the record is longer than {} MiB; perhaps a quote opens there and never closes",
                        self.name,
                        self.text.lines + 1,
                        LARGEST_RECORD >> 20
                    )));
                }
                0 => wanted = (4 * wanted).min(LARGEST_RECORD),
                // A record that was cut before gets a piece of its own.
                _ if self.cut.is_some() => return Ok(dialect.split(ahead, drop).length),
                length => return Ok(length),
            }
        }
    }

    /// The file ends inside quotes. If what follows looks like records, the quote is a stray one, and this is the
    /// length of its line. Otherwise the field is half-written, and there is no whole record.
    fn stray_quote(&self, rest: &[u8]) -> usize {
        let dialect = self.layout.dialect;
        let first = dialect.split(rest, drop);
        let is_like_a_record = |line: &[u8]| {
            !line.is_empty()
                && line.iter().filter(|&&byte| byte == dialect.delimiter).count() + 1 >= self.layout.fields.len()
        };
        let is_stray = first.ending == Ending::UnclosedQuote
            && rest[first.length..].split(|&byte| byte == dialect.line_end).any(is_like_a_record);
        if is_stray { first.length } else { 0 }
    }
}

/// A file's text, with a running hash of what was taken from it.
struct Text {
    stream: Box<dyn Read>,
    name: Arc<str>,
    expected_size: u64,
    /// Read, and not yet taken.
    ahead: Vec<u8>,
    is_at_end: bool,
    offset: u64,
    lines: u64,
    hasher: Xxh3Default,
}

impl Text {
    fn new(stream: Box<dyn Read>, name: Arc<str>, expected_size: u64) -> Self {
        Self {
            stream,
            name,
            expected_size,
            ahead: Vec::new(),
            is_at_end: false,
            offset: 0,
            lines: 0,
            hasher: Xxh3Default::new(),
        }
    }

    /// Reads until `length` bytes lie ahead, or the file ends.
    fn fill(&mut self, length: usize) -> Result<()> {
        let missing = length.saturating_sub(self.ahead.len());
        if missing > 0 && !self.is_at_end {
            self.ahead.reserve(missing.min(self.expected_size.saturating_sub(self.offset) as usize + 1));
            let read = self.stream.by_ref().take(missing as u64).read_to_end(&mut self.ahead);
            self.is_at_end =
                read.map_err(|cause| Error::input(format!("cannot read {}: {cause}", self.name)))? < missing;
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        let rest = self.ahead.split_off(length);
        let taken = std::mem::replace(&mut self.ahead, rest);
        self.hasher.update(&taken);
        self.offset += length as u64;
        taken
    }

    /// The hash of all that was taken, and of `more` bytes after it.
    fn hash(&self, more: usize) -> Id {
        let mut hasher = self.hasher.clone();
        hasher.update(&self.ahead[..more.min(self.ahead.len())]);
        Id(hasher.digest128().to_be_bytes())
    }

    /// Passes over what was read before, and returns whether all of that is still the same.
    fn skip_to(&mut self, before: &FilePosition, step: usize) -> Result<bool> {
        while self.offset < before.offset && !(self.is_at_end && self.ahead.is_empty()) {
            self.fill(step)?;
            self.take(self.ahead.len().min((before.offset - self.offset) as usize));
        }
        let cut = before.cut.map_or(0, |cut| cut.length);
        self.fill(cut)?;
        self.lines = before.lines;
        Ok(self.hash(cut) == before.hash)
    }
}
