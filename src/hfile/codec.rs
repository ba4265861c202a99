//! The compression of a block's payload, in the framing that HBase's codecs expect.

use libdeflater::CompressionLvl;

use crate::options::Compression;
use crate::{Error, Result};

/// The most input that every Hadoop and HBase decompressor takes in one chunk, with its default buffer.
const LARGEST_CHUNK: usize = 218_422;
/// Its files are about the size of those from zlib's default level, which HBase uses.
const GZIP_LEVEL: i32 = 5;
/// No codec expands its input more than this, so a larger claim is damage and not worth an allocation.
const GREATEST_RATIO: usize = 1100;

/// HBase's names for the codecs, in the order of their numbers in the trailer.
const NAMES: [&str; 9] = ["lzo", "gz", "none", "snappy", "lz4", "bzip2", "zstd", "lzma", "brotli"];

pub(super) fn number(compression: Compression) -> u32 {
    match compression {
        Compression::Gz => 1,
        Compression::None => 2,
        Compression::Snappy => 3,
    }
}

pub(super) fn from_number(wanted: u32) -> Result<Compression> {
    let known =
        [Compression::None, Compression::Snappy, Compression::Gz].into_iter().find(|known| number(*known) == wanted);
    let name = NAMES.get(wanted as usize).unwrap_or(&"unknown");
    known.ok_or_else(|| Error::input(format!("its codec, {name}, is not supported")))
}

pub(super) struct Compressor {
    engine: Engine,
    scratch: Vec<u8>,
}

enum Engine {
    None,
    Snappy(Box<snap::raw::Encoder>),
    Gz(libdeflater::Compressor),
}

impl Compressor {
    pub(super) fn new(compression: Compression) -> Self {
        let engine = match compression {
            Compression::None => Engine::None,
            Compression::Snappy => Engine::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Gz => {
                Engine::Gz(libdeflater::Compressor::new(CompressionLvl::new(GZIP_LEVEL).unwrap_or_default()))
            }
        };
        Self { engine, scratch: Vec::new() }
    }

    /// Appends the stored form of `payload` to `out`.
    pub(super) fn compress(&mut self, payload: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match &mut self.engine {
            Engine::None => out.extend_from_slice(payload),
            Engine::Snappy(encoder) => {
                out.extend((payload.len() as u32).to_be_bytes());
                for chunk in payload.chunks(LARGEST_CHUNK) {
                    let room = room(&mut self.scratch, snap::raw::max_compress_len(chunk.len()));
                    let length = encoder.compress(chunk, room).map_err(Error::internal)?;
                    out.extend((length as u32).to_be_bytes());
                    out.extend_from_slice(&room[..length]);
                }
            }
            Engine::Gz(encoder) => {
                let room = room(&mut self.scratch, encoder.gzip_compress_bound(payload.len()));
                let length = encoder.gzip_compress(payload, room).map_err(Error::internal)?;
                out.extend_from_slice(&room[..length]);
            }
        }
        Ok(())
    }
}

fn room(scratch: &mut Vec<u8>, length: usize) -> &mut [u8] {
    scratch.resize(length.max(scratch.len()), 0);
    scratch
}

/// Makes `payload` the `length` bytes that `stored` holds. Returns `None` if it holds anything else.
pub(super) fn decompress(compression: Compression, stored: &[u8], length: usize, payload: &mut Vec<u8>) -> Option<()> {
    if length > stored.len().saturating_mul(GREATEST_RATIO) {
        return None;
    }
    payload.resize(length, 0);
    match compression {
        _ if length == 0 => Some(()),
        Compression::None => (stored.len() == length).then(|| payload.copy_from_slice(stored)),
        Compression::Snappy => {
            read_chunks(stored, payload, |chunk, out| snap::raw::Decoder::new().decompress(chunk, out).ok())
        }
        Compression::Gz => {
            (libdeflater::Decompressor::new().gzip_decompress(stored, payload).ok()? == length).then_some(())
        }
    }
}

/// Hadoop's block stream: groups of a length and as many chunks as it takes to fill it.
fn read_chunks(
    mut stored: &[u8],
    mut out: &mut [u8],
    expand: impl Fn(&[u8], &mut [u8]) -> Option<usize>,
) -> Option<()> {
    let take_length = |stored: &mut &[u8]| Some(u32::from_be_bytes(*stored.split_off(..4)?.first_chunk()?) as usize);
    while !out.is_empty() {
        let mut group = out.split_off_mut(..take_length(&mut stored)?)?;
        while !group.is_empty() {
            let length = take_length(&mut stored)?;
            let expanded = expand(stored.split_off(..length)?, group)?;
            group.split_off_mut(..expanded)?;
        }
    }
    Some(())
}
