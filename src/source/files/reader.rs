//! Reads one file in pieces of whole records, from where a checkpoint says.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::Settings;
use super::dialect::Ending;
use super::header::Layout;
use super::lines::Lines;
use super::listing::Listed;
use super::position::{Cut, FilePosition, Inode, Stamp};
use super::text::{Text, unreadable};
use crate::source::{Advance, Piece, Position};
use crate::{Error, Result};

/// Three times HBase's limit for a cell. It keeps a quote that never closes from filling the memory.
const LARGEST_RECORD: usize = 32 << 20;
/// The header must lie within this much of the start.
const HEAD: usize = 256 << 10;

pub(super) struct FileReader<'a> {
    name: Arc<str>,
    partition: Option<String>,
    stamp: Option<Stamp>,
    inode: Option<Inode>,
    layout: Arc<Layout>,
    text: Text<'a>,
    piece_size: usize,
    is_at_start: bool,
    /// The record that the file ended in when it was last read. If reading goes on from there it comes next, and
    /// otherwise it may be anywhere.
    former_cut: Option<Cut>,
    is_resumed: bool,
    is_done: bool,
}

impl<'a> FileReader<'a> {
    /// Opens `file` at the first record that `before` does not cover. `None` if there can be none.
    pub(super) fn open(file: &Listed, before: Option<&FilePosition>, settings: &Settings<'a>) -> Result<Option<Self>> {
        let Some(mut reader) = Self::open_at_start(file, before, settings)? else { return Ok(None) };
        match before.filter(|before| before.offset >= reader.text.offset) {
            Some(before) if reader.text.skip_to(before, settings)? => {
                (reader.is_at_start, reader.is_resumed) = (false, true)
            }
            Some(before) => return Self::open_at_start(file, Some(before), settings),
            None if reader.layout.has_spaced_fields(&reader.text.ahead) => {
                log::warn!("{}: a space follows each separator, and is kept as part of each value", reader.name);
            }
            None => {}
        }
        Ok(Some(reader))
    }

    fn open_at_start(file: &Listed, before: Option<&FilePosition>, settings: &Settings<'a>) -> Result<Option<Self>> {
        let name: Arc<str> = file.path.display().to_string().into();
        let opened = file.open().map_err(|cause| unreadable(&name, cause))?;
        let metadata = opened.metadata().map_err(|cause| unreadable(&name, cause))?;
        let stamp = Stamp::of(&metadata, settings.options_hash);
        if stamp.is_some() && before.is_some_and(|before| before.stamp == stamp) {
            return Ok(None);
        }
        let mut text = Text::new(opened, name.clone(), file.size, settings)?;
        text.fill(HEAD)?;
        let Some(layout) = settings.expected.layout(&text.ahead).map_err(|error| error.at(&name))? else {
            return Ok(None);
        };
        text.salt(
            &[
                &[layout.dialect.delimiter, layout.dialect.quotes.into()][..],
                &layout.body.to_le_bytes(),
                &layout.columns.as_slice().len().to_le_bytes(),
            ]
            .concat(),
        );
        let header = text.take(layout.body);
        text.lines = layout.dialect.count_lines(&header);
        Ok(Some(Self {
            name,
            partition: file.partition.clone(),
            stamp,
            inode: Inode::of(&metadata),
            layout: Arc::new(layout),
            text,
            piece_size: settings.piece_size,
            is_at_start: true,
            former_cut: before.and_then(|before| before.cut),
            is_resumed: false,
            is_done: false,
        }))
    }

    pub(super) fn offset(&self) -> u64 {
        self.text.offset
    }

    pub(super) fn read(&mut self) -> Result<Option<Piece>> {
        if self.is_done {
            return Ok(None);
        }
        let (length, lines_before) = (self.whole_records()?, self.text.lines);
        let is_cut = length == 0 && !self.text.ahead.is_empty();
        let mut text = if is_cut { self.text.ahead.clone() } else { self.text.take(length) };
        let former_cut = self.former_cut.take_if(|_| self.is_resumed).or(self.former_cut);
        // A record that is still cut keeps the key that it was written under, in case it is rejected this time.
        let key = former_cut.filter(|former| former.starts(&text)).and_then(|former| former.key);
        let cut = is_cut.then(|| Cut { length: text.len(), hash: xxh3_64(&text), key });
        if !is_cut {
            self.text.lines += self.layout.dialect.count_lines(&text);
        }
        let only_gained_its_line_end = |former: Cut| text.iter().skip(former.length).all(|byte| b"\r\n".contains(byte));
        if self.is_resumed && former_cut.is_some_and(only_gained_its_line_end) {
            text.clear();
        }
        self.is_done = is_cut || self.text.is_at_end && self.text.ahead.is_empty();
        let advance = self.partition.clone().map(|partition| {
            let (offset, lines, hash) =
                (self.text.offset, self.text.lines, self.text.hash(cut.map_or(0, |cut| cut.length)));
            let position = FilePosition {
                offset,
                lines,
                hash,
                cut,
                inode: self.inode,
                stamp: self.stamp.filter(|_| self.is_done),
            };
            Advance {
                partition,
                position: Position::File(position),
                starts_file: self.is_at_start,
                ends_file: self.is_done,
                is_cut,
            }
        });
        self.is_at_start = false;
        let records =
            Lines { file: self.name.clone(), layout: self.layout.clone(), text, lines_before, is_cut, former_cut };
        Ok(Some(Piece { records: Box::new(records), advance }))
    }

    /// Reads ahead, and returns the length of the whole records that make the next piece. It is 0 only at the end.
    fn whole_records(&mut self) -> Result<usize> {
        let (dialect, mut wanted) = (self.layout.dialect, self.piece_size);
        loop {
            self.text.fill(wanted)?;
            let ahead = &self.text.ahead[..self.text.ahead.len().min(wanted)];
            let is_all = self.text.is_at_end && ahead.len() == self.text.ahead.len();
            let problem = match dialect.whole_records(ahead) {
                0 if is_all && !self.swallows_records(ahead) => return Ok(0),
                0 if is_all => "a quote opens there and never closes".into(),
                0 if wanted >= LARGEST_RECORD => {
                    format!(
                        "the record is longer than {} MiB, perhaps because a quote never closes",
                        LARGEST_RECORD >> 20
                    )
                }
                0 => {
                    wanted = (4 * wanted).min(LARGEST_RECORD);
                    continue;
                }
                // A record that was cut before gets a piece of its own.
                _ if self.is_resumed && self.former_cut.is_some() => return Ok(dialect.split(ahead, drop).length),
                length => return Ok(length),
            };
            let (name, line) = (&self.name, self.text.lines + 1);
            return Err(Error::input(format!(
                "{name}, line {line}: {problem}. Mend it, wait until the file is complete, or use --no-quotes if quotes are plain text here"
            )));
        }
    }

    /// Whether the file ends inside quotes that hold what looks like records. Then nobody can tell a stray quote from a
    /// half-written field, and either guess could drop a record.
    fn swallows_records(&self, rest: &[u8]) -> bool {
        let dialect = self.layout.dialect;
        let first = dialect.split(rest, drop);
        let is_like_a_record = |line: &[u8]| {
            !line.is_empty()
                && line.iter().filter(|&&byte| byte == dialect.delimiter).count() + 1 >= self.layout.fields.len()
        };
        first.ending == Ending::UnclosedQuote
            && rest[first.length..].split(|&byte| byte == dialect.line_end).any(is_like_a_record)
    }
}
