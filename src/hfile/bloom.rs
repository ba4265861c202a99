//! The row bloom filter, bit for bit as HBase computes it. A wrong bit would make Gets miss rows.

use super::block::{self, Magic, Place};
use super::index::{self, IndexEntry};
use crate::Result;

const VERSION: u32 = 3;
const MURMUR: u32 = 1;
/// HBase's defaults: chunks of 128 KiB that are wrong about one absent row in a hundred.
const PROBES: u32 = 7;
const CHUNK_BYTES: usize = 128 << 10;
const CHUNK_ROWS: usize = 109_306;

/// The two hashes from which a row's bits follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RowHash(u32, u32);

impl RowHash {
    #[inline]
    pub(super) fn of(row: &[u8]) -> Self {
        let first = murmur(row, 0);
        Self(first, murmur(row, first))
    }
}

/// MurmurHash2, but for the last bytes being sign-extended, as they are in Java.
#[inline]
fn murmur(bytes: &[u8], seed: u32) -> u32 {
    const M: u32 = 0x5BD1_E995;
    let (words, tail) = bytes.as_chunks();
    let mut hash = seed ^ bytes.len() as u32;
    for word in words {
        let mixed = u32::from_le_bytes(*word).wrapping_mul(M);
        hash = hash.wrapping_mul(M) ^ (mixed ^ mixed >> 24).wrapping_mul(M);
    }
    if !tail.is_empty() {
        let last = tail.iter().zip([0, 8, 16]).fold(0, |last, (&byte, shift)| last ^ (byte as i8 as u32) << shift);
        hash = (hash ^ last).wrapping_mul(M);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}

#[derive(Default)]
pub(super) struct BloomWriter {
    /// Each finished chunk's first row and its bits.
    chunks: Vec<(Vec<u8>, Vec<u8>)>,
    first_row: Vec<u8>,
    open: Vec<RowHash>,
    rows: u64,
}

impl BloomWriter {
    /// Adds the rows that begin in one block. A chunk can only start at `first_row`, given if the block starts with it.
    pub(super) fn add(&mut self, first_row: Option<&[u8]>, rows: &[RowHash]) {
        if let Some(first_row) = first_row {
            if self.open.len() + rows.len() > CHUNK_ROWS {
                self.close_chunk();
            }
            if self.open.is_empty() {
                self.first_row = first_row.to_vec();
            }
        }
        self.open.extend_from_slice(rows);
        self.rows += rows.len() as u64;
    }

    /// Writes the chunks, and returns the payload of the block that lists them.
    pub(super) fn finish(mut self, write: &mut impl FnMut(Magic, &[u8]) -> Result<Place>) -> Result<Vec<u8>> {
        self.close_chunk();
        let bytes: u64 = self.chunks.iter().map(|(_, bits)| bits.len() as u64).sum();
        let capacity = bytes * CHUNK_ROWS as u64 / CHUNK_BYTES as u64;
        let no_comparator = [0];
        let mut meta = [
            &VERSION.to_be_bytes()[..],
            &bytes.to_be_bytes(),
            &PROBES.to_be_bytes(),
            &MURMUR.to_be_bytes(),
            &self.rows.to_be_bytes(),
            &capacity.to_be_bytes(),
            &(self.chunks.len() as u32).to_be_bytes(),
            &no_comparator,
        ]
        .concat();
        for (key, bits) in self.chunks {
            index::put_root_entry(&mut meta, &IndexEntry { place: write(block::BLOOM_CHUNK, &bits)?, key });
        }
        Ok(meta)
    }

    fn close_chunk(&mut self) {
        if self.open.is_empty() {
            return;
        }
        // With a power of two, Java's `abs(hash % bits)` is a mask.
        let mut bits = vec![0; (self.open.len() * CHUNK_BYTES).div_ceil(CHUNK_ROWS).next_power_of_two()];
        let mask = bits.len() * 8 - 1;
        for RowHash(first, step) in self.open.drain(..) {
            for probe in 0..PROBES {
                let position = (first.wrapping_add(probe.wrapping_mul(step)) as i32).unsigned_abs() as usize & mask;
                bits[position / 8] |= 1 << (position % 8);
            }
        }
        self.chunks.push((std::mem::take(&mut self.first_row), bits));
    }
}
