//! Decodes some whole lines of a file into records.

use std::sync::Arc;

use super::dialect::{Ending, Split};
use super::header::Layout;
use super::position::Cut;
use crate::record::{Completed, Content, Place, Receiver, Reject, Value};
use crate::source::Decode;
use crate::text::excerpt;
use crate::{Error, Result};

/// Files that were joined bring theirs along.
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub(super) struct Lines {
    pub(super) file: Arc<str>,
    pub(super) layout: Arc<Layout>,
    pub(super) text: Vec<u8>,
    pub(super) lines_before: u64,
    /// The text is one record, even if it ends inside quotes.
    pub(super) is_cut: bool,
    /// A record that may be among these, and has perhaps grown since it was read.
    pub(super) former_cut: Option<Cut>,
}

impl Decode for Lines {
    fn size(&self) -> usize {
        self.text.len()
    }

    fn decode(&self, receiver: &mut dyn Receiver) -> Result<()> {
        let Layout { dialect, columns, fields, .. } = &*self.layout;
        receiver.columns(columns).map_err(|error| error.at(&self.file))?;
        let (dialect, all_utf8) = (dialect.for_text(&self.text), simdutf8::basic::from_utf8(&self.text).is_ok());
        let (mut start, mut values) = (0, Vec::with_capacity(fields.len()));
        // Lines are counted only as far as a reject needs.
        let (mut counted, mut lines) = (0, self.lines_before);
        let mut place_of = |start: usize| {
            lines += dialect.count_lines(&self.text[std::mem::replace(&mut counted, start)..start]);
            Place::Line { file: self.file.to_string(), line: lines + 1 }
        };
        while start < self.text.len() {
            values.clear();
            let mut found = 0;
            let mut record = dialect.split(&self.text[start..], |value| {
                found += 1;
                if found <= fields.len() {
                    values.push(value);
                }
            });
            if self.is_cut && record.ending == Ending::UnclosedQuote {
                record = Split { raw: &self.text, length: self.text.len(), ..record };
            }
            if let Some(cut) = self.former_cut.filter(|cut| record.raw.len() > cut.length && cut.starts(record.raw)) {
                let description =
                    format!("{} was read when it was only {}", place_of(start), excerpt(&record.raw[..cut.length]));
                receiver.completes(Completed { key: cut.key, description });
            }
            let is_empty =
                record.raw.iter().all(|&byte| byte == dialect.delimiter || byte == b'"' || byte.is_ascii_whitespace())
                    && self.is_empty_row(&record, &values, found);
            if !is_empty
                && let Err(refusal) =
                    self.check(&record, &mut values, found, all_utf8).and_then(|()| receiver.record(&values))
            {
                let place = place_of(start);
                receiver.reject(Reject { place, reason: refusal.to_string(), content: Content::raw(record.raw) })?;
            }
            start += record.length;
        }
        Ok(())
    }
}

impl Lines {
    /// Spreadsheets save an empty row as bare delimiters. Spaces alone are a value only where they fill a record.
    fn is_empty_row(&self, record: &Split<'_>, values: &[Value<'_>], found: usize) -> bool {
        let is_stray_space = found != self.layout.fields.len() && record.raw.trim_ascii().is_empty();
        let is_bare = values.iter().flatten().all(|value| value.is_empty())
            && (found == values.len() || !record.raw.contains(&b'"'));
        matches!(record.ending, Ending::Whole | Ending::NoLineEnd) && (is_stray_space || is_bare)
    }

    /// Refuses a record that does not fit the header, and leaves `values` with one for each column.
    #[inline]
    fn check(&self, record: &Split<'_>, values: &mut Vec<Value<'_>>, found: usize, all_utf8: bool) -> Result<()> {
        let Layout { columns, fields, header, .. } = &*self.layout;
        let problem = match record.ending {
            Ending::UnclosedQuote | Ending::TextAfterQuote => {
                "a field opens with a quote and does not close with one; if quotes are plain text here, use --no-quotes"
                    .into()
            }
            _ if !all_utf8 && str::from_utf8(record.raw).is_err() => {
                "it is not UTF-8; another encoding needs --encoding".into()
            }
            _ if found != fields.len() => format!("it has {found} fields, and the header has {}", fields.len()),
            _ if fields.len() > 1
                && header.as_deref() == Some(record.raw.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record.raw)) =>
            {
                "it repeats the header".into()
            }
            _ if fields.len() == columns.as_slice().len() => return Ok(()),
            _ => match fields
                .iter()
                .zip(&*values)
                .position(|(name, value)| name.is_empty() && value.as_deref() != Some(&[]))
            {
                Some(field) => format!("field {} has a value but no name; --columns can name it", field + 1),
                None => {
                    let mut names = fields.iter();
                    values.retain(|_| names.next().is_some_and(|name| !name.is_empty()));
                    return Ok(());
                }
            },
        };
        Err(Error::input(problem))
    }
}
