//! How parts become the bytes of a key. The same parts give the same key in every language and input format.

use siphasher::sip128::SipHasher24;

use crate::id::Id;
use crate::{Error, Result, varint};

/// Starts every key that is not one raw part. No text starts so, as UTF-8 has no such byte.
const MARK: &[u8] = b"\xFFow\xFF";

/// The bytes of the key made of `parts`, which are left in `scratch` if they had to be joined.
///
/// An integer part is its decimal text. One part stays as it is; several are joined so that no two tuples collide.
#[inline]
pub(crate) fn encode<'a>(
    mut parts: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    if parts.len() == 0 || parts.clone().any(<[u8]>::is_empty) {
        return Err(Error::usage("a key, and each part of one, must not be empty"));
    }
    if parts.len() == 1
        && let Some(only) = parts.clone().next().filter(|only| !only.starts_with(MARK))
    {
        return Ok(only);
    }
    scratch.clear();
    scratch.extend_from_slice(MARK);
    parts.by_ref().for_each(|part| varint::put_bytes(scratch, part));
    Ok(scratch)
}

/// What stands before every key of a namespace. No key starts so, as no part is empty.
#[cfg(any(test, feature = "redis"))]
pub(crate) fn namespace_prefix(namespace: &str) -> Vec<u8> {
    let mut prefix = Vec::new();
    if !namespace.is_empty() {
        prefix.extend_from_slice(MARK);
        prefix.push(0);
        varint::put_bytes(&mut prefix, namespace.as_bytes());
    }
    prefix
}

/// A name for a store's own use. No key is like it, as no namespace is empty.
#[cfg(feature = "redis")]
pub(crate) fn reserved(name: &str) -> Vec<u8> {
    [MARK, &[0, 0], name.as_bytes()].concat()
}

/// A key's 128-bit SipHash-2-4. Every bit is uniform, so tables and filters use it with no further hashing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fingerprint {
    pub(crate) high: u64,
    pub(crate) low: u64,
}

impl Fingerprint {
    pub(crate) fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        Self { high: (bits >> 64) as u64, low: bits as u64 }
    }

    pub(crate) fn to_bytes(self) -> [u8; 16] {
        self.bits().to_le_bytes()
    }

    /// The fingerprint as one number, which sorts the same way and without a branch.
    pub(crate) fn bits(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    /// Which of `buckets` equal ranges the fingerprint falls in. It never falls as the fingerprint rises.
    pub(crate) fn bucket(self, buckets: usize) -> usize {
        ((u128::from(self.high) * buckets as u128) >> 64) as usize
    }
}

/// Makes fingerprints under a secret, so that nobody who only supplies keys can make two of them collide.
#[derive(Clone, Copy)]
pub(crate) struct Fingerprinter(SipHasher24);

impl Fingerprinter {
    pub(crate) fn new(secret: Id, namespace: &str) -> Self {
        let derived = SipHasher24::new_with_key(&secret.0).hash(namespace.as_bytes());
        Self(SipHasher24::new_with_key(&derived.as_bytes()))
    }

    #[inline]
    pub(crate) fn of(&self, key: &[u8]) -> Fingerprint {
        let (low, high) = self.0.hash(key).as_u64();
        Fingerprint { high, low }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn key(parts: &[&[u8]]) -> Result<Vec<u8>> {
        encode(parts.iter().copied(), &mut Vec::new()).map(<[u8]>::to_vec)
    }

    #[test]
    fn one_part_stays_raw_and_none_may_be_empty() {
        assert_eq!(key(&[b"42"]).unwrap(), b"42");
        assert!(key(&[]).is_err() && key(&[b""]).is_err() && key(&[b"a", b""]).is_err());
    }

    #[test]
    fn tuples_and_namespaces_never_collide() {
        let joined = key(&[b"a", b"b"]).unwrap();
        let spaced = [namespace_prefix("a"), b"b".to_vec()].concat();
        let tuples: [&[&[u8]]; 7] =
            [&[b"ab", b"c"], &[b"a", b"bc"], &[b"abc"], &[b"a", b"b"], &[b"a\x01b"], &[&joined], &[&spaced]];
        let mut keys: HashSet<_> = tuples.iter().map(|parts| key(parts).unwrap()).collect();
        keys.insert(spaced.clone());
        assert_eq!(keys.len(), tuples.len() + 1);
    }
}
