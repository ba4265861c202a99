//! A file's text as UTF-8. Bytes that cannot be decoded are never replaced.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

/// The text of `bytes`: by their byte-order mark, or else in `encoding`. UTF-8 is checked later, record by record.
pub(super) fn decode<'a>(mut bytes: impl Read + 'a, encoding: &'static Encoding) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut start)?;
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((encoding, 0));
    let bytes = Cursor::new(start.split_off(mark)).chain(bytes);
    if encoding == UTF_8 {
        return Ok(Box::new(bytes));
    }
    let decoder = Some(encoding.new_decoder_without_bom_handling());
    Ok(Box::new(Decoding {
        bytes: BufReader::with_capacity(64 << 10, bytes),
        decoder,
        offset: mark,
        text: Cursor::default(),
    }))
}

struct Decoding<R> {
    bytes: BufReader<R>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    offset: usize,
    text: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let (Some(decoder), []) = (&mut self.decoder, self.text.fill_buf()?) {
            let bytes = self.bytes.fill_buf()?;
            let mut text = vec![0; 4 * bytes.len() + 16];
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty());
            self.offset += read;
            if let DecoderResult::Malformed(..) = result {
                let (offset, name) = (self.offset, decoder.encoding().name());
                return Err(io::Error::other(format!(
                    "the text before byte {offset} is not {name}: is --encoding right?"
                )));
            }
            if bytes.is_empty() {
                self.decoder = None;
            }
            self.bytes.consume(read);
            text.truncate(written);
            self.text = Cursor::new(text);
        }
        self.text.read(out)
    }
}
