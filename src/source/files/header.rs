//! Finds a file's header and its delimiter. The columns that the options name tell which line that is.

use std::cmp::Reverse;

use memchr::memchr2;

use super::dialect::{Dialect, Ending};
use crate::options::FilesOptions;
use crate::record::{Column, Columns, Kind, find_name, no_such_column};
use crate::{Error, Result};

const DELIMITERS: &[u8] = b",\t;|";
/// How far down a header is looked for.
const MOST_TITLE_LINES: usize = 100;

/// Formats that are taken for text by mistake, by their first bytes.
const NOT_TEXT: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a workbook or a zip archive: save it as CSV"),
    (b"\xD0\xCF\x11\xE0", "a workbook: save it as CSV"),
    (b"\x1F\x8B", "compressed with gzip: unpack it"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd: unpack it"),
    (b"PAR1\x15", "a Parquet file: save it as CSV"),
];

/// What the options say about every file's layout.
pub(super) struct Expected {
    delimiter: Option<u8>,
    quotes: bool,
    has_header: bool,
    skip_lines: usize,
    given_names: Option<Vec<String>>,
    /// The columns that keys and row keys name.
    needed: Vec<String>,
}

/// How one file is laid out.
pub(super) struct Layout {
    pub(super) dialect: Dialect,
    pub(super) columns: Columns,
    /// The names of the fields, in order. One with no name is no column, and must be empty.
    pub(super) fields: Vec<String>,
    /// The header as it stands in the file.
    pub(super) header: Option<Vec<u8>>,
    /// Where the records start.
    pub(super) body: usize,
}

/// One line, read with one delimiter.
struct Candidate<'a> {
    dialect: Dialect,
    fields: Vec<String>,
    raw: &'a [u8],
    start: usize,
    end: usize,
}

impl Expected {
    pub(super) fn new(options: &FilesOptions, needed: Vec<String>) -> Result<Self> {
        let delimiter = match options.delimiter.as_deref().map(str::as_bytes) {
            None => None,
            Some(br"\t" | b"tab") => Some(b'\t'),
            Some(&[delimiter]) if !b"\r\n\"".contains(&delimiter) => Some(delimiter),
            Some(_) => {
                return Err(Error::usage("option `delimiter` must be one ASCII character, and no quote or line end"));
            }
        };
        if !options.header && options.columns.is_none() {
            return Err(Error::usage("files with no header need the option `columns`"));
        }
        Ok(Self {
            delimiter,
            quotes: options.quotes,
            has_header: options.header,
            skip_lines: options.skip_lines,
            given_names: options.columns.clone(),
            needed,
        })
    }

    /// The layout of the file that starts with `text`, or `None` if there is nothing in it.
    pub(super) fn layout(&self, text: &[u8]) -> Result<Option<Layout>> {
        if let Some((_, format)) = NOT_TEXT.iter().find(|(magic, _)| text.starts_with(magic)) {
            return Err(Error::input(format!("it is {format}")));
        }
        let mut lines = self.lines(text).peekable();
        if lines.peek().is_none() {
            return Ok(None);
        }
        let (header, fields) = match &self.given_names {
            Some(names) => (fitting(lines.next().unwrap_or_default(), names.len(), self.has_header)?, names.clone()),
            None => {
                let header = self.find_header(lines)?;
                let fields = self.spelled_as_needed(&header.fields);
                (header, fields)
            }
        };
        let named = fields.iter().filter(|name| !name.is_empty());
        let columns = Columns::new(named.map(|name| Column { name: name.clone(), kind: Kind::Text }).collect())?;
        let (header_text, body) =
            if self.has_header { (Some(header.raw.to_vec()), header.end) } else { (None, header.start) };
        Ok(Some(Layout { dialect: header.dialect, columns, fields, header: header_text, body }))
    }

    /// The first lines that are not empty, each read with every delimiter that it may have.
    fn lines<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = Vec<Candidate<'a>>> {
        let line_end = match memchr2(b'\r', b'\n', text).map(|end| &text[end..]) {
            Some([b'\r', rest @ ..]) if !rest.iter().take(2).any(|&next| next == b'\n') && !rest.is_empty() => b'\r',
            _ => b'\n',
        };
        let line_length = move |text: &[u8]| memchr::memchr(line_end, text).map_or(text.len(), |end| end + 1);
        // Excel's note on the delimiter.
        let (noted, mut start) = match text.strip_prefix(b"\"").unwrap_or(text) {
            [b's', b'e', b'p', b'=', noted, b'"' | b'\r' | b'\n', ..] => (Some(*noted), line_length(text)),
            _ => (None, 0),
        };
        for _ in (0..self.skip_lines.min(text.len())).skip(usize::from(noted.is_some())) {
            start += line_length(&text[start..]);
        }
        let (delimiters, quotes) =
            (self.delimiter.or(noted).map_or(DELIMITERS.to_vec(), |only| vec![only]), self.quotes);
        let lines = std::iter::from_fn(move || {
            let read = |&delimiter: &u8| Candidate::read(Dialect { delimiter, line_end, quotes }, text, start);
            let readings: Option<Vec<_>> = (start < text.len()).then(|| delimiters.iter().map(read).collect());
            start += line_length(&text[start..]);
            readings
        });
        lines.filter(|readings| !readings.iter().any(Candidate::is_empty)).take(MOST_TITLE_LINES)
    }

    fn find_header<'a>(&self, lines: impl Iterator<Item = Vec<Candidate<'a>>>) -> Result<Candidate<'a>> {
        let missing = |line: &Candidate<'_>| -> Vec<&String> {
            self.needed
                .iter()
                .filter(|name| find_name(line.fields.iter().map(String::as_str), name).is_none())
                .collect()
        };
        let rank = |line: &Candidate<'_>| (missing(line).len(), Reverse(line.fields.len()));
        let mut hint = "";
        let mut nearest: Option<Candidate<'a>> = None;
        // The delimiter and the width of each line above that has no empty field.
        let mut full_lines = Vec::new();
        for mut readings in lines {
            let above = full_lines.len();
            full_lines
                .extend(readings.iter().filter(|line| !line.fields.contains(&String::new())).map(Candidate::form));
            readings.sort_by_cached_key(rank);
            let is_tied =
                matches!(&readings[..], [best, next, ..] if rank(best) == rank(next) && best.fields.len() > 1);
            let Some(best) = readings.into_iter().next() else { continue };
            match missing(&best).len() {
                0 if is_tied => {
                    return Err(Error::usage(
                        "the header splits as well at two characters: say which with --delimiter",
                    ));
                }
                0 if str::from_utf8(best.raw).is_err() => return Err(not_utf8()),
                0 if full_lines[..above].contains(&best.form()) => {
                    hint = ". A later line has it, but those above that look like records: if they are a title, use --skip-lines";
                    break;
                }
                0 => return Ok(best),
                // A title has one field, and a line with more is a better guess at what was meant.
                count
                    if nearest
                        .as_ref()
                        .is_none_or(|near| (count, best.is_title()) < (missing(near).len(), near.is_title())) =>
                {
                    nearest = Some(best);
                }
                _ => {}
            }
        }
        let nearest = nearest.ok_or_else(|| Error::input("it has no header"))?;
        if str::from_utf8(nearest.raw).is_err() || nearest.raw.contains(&0) {
            return Err(not_utf8());
        }
        let wanted = missing(&nearest).first().map_or("", |name| name.as_str());
        Err(Error::usage(format!("{}{hint}", no_such_column(wanted, nearest.fields.iter().map(String::as_str)))))
    }

    /// Gives each column that the options name their spelling, so that its cells do not depend on the file's.
    fn spelled_as_needed(&self, fields: &[String]) -> Vec<String> {
        let mut spelled = fields.to_vec();
        for name in &self.needed {
            if let Some(place) = find_name(fields.iter().map(String::as_str), name) {
                spelled[place] = name.trim().to_owned();
            }
        }
        spelled
    }
}

impl Layout {
    /// Whether every field of the first record, but for its first, starts with a space.
    pub(super) fn has_spaced_fields(&self, body: &[u8]) -> bool {
        let mut spaced = Vec::new();
        self.dialect.split(body, |field| spaced.push(field.is_some_and(|field| field.starts_with(b" "))));
        spaced.len() > 1 && !spaced[0] && !spaced[1..].contains(&false)
    }
}

impl<'a> Candidate<'a> {
    fn read(dialect: Dialect, text: &'a [u8], start: usize) -> Self {
        let mut fields = Vec::new();
        let split = dialect.split(&text[start..], |field| {
            fields.push(String::from_utf8_lossy(&field.unwrap_or_default()).trim().to_owned())
        });
        if matches!(split.ending, Ending::UnclosedQuote | Ending::TextAfterQuote) {
            fields = vec![String::from_utf8_lossy(split.raw).into_owned()];
        }
        Self { dialect, fields, raw: split.raw, start, end: start + split.length }
    }

    fn is_empty(&self) -> bool {
        self.fields.iter().all(String::is_empty)
    }

    fn form(&self) -> (u8, usize) {
        (self.dialect.delimiter, self.fields.len())
    }

    fn is_title(&self) -> bool {
        self.fields.iter().filter(|field| !field.is_empty()).count() < 2
    }
}

/// The reading of the first line that has as many fields as there are given names.
fn fitting(readings: Vec<Candidate<'_>>, names: usize, has_header: bool) -> Result<Candidate<'_>> {
    let is_given = readings.len() == 1;
    let mut fitting = readings.into_iter().filter(|line| line.fields.len() == names || is_given && !has_header);
    match (fitting.next(), fitting.next()) {
        (Some(_), Some(_)) if names > 1 => {
            Err(Error::usage("the first line splits as well at two characters: say which with --delimiter"))
        }
        (Some(line), _) => Ok(line),
        (None, _) => Err(Error::usage(format!(
            "its first line does not have the {names} fields that `columns` names: is --delimiter right?"
        ))),
    }
}

fn not_utf8() -> Error {
    Error::input("its header is not UTF-8: name the encoding with --encoding")
}
