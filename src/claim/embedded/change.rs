//! The records of the claims' log.

use serde::{Deserialize, Serialize};

use super::run::Entry;
use crate::claim::mark::{Holder, Mark};
use crate::claim::store::Request;
use crate::clock::Millis;
use crate::id::Id;
use crate::key::Fingerprint;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    /// The first record of every log.
    Start { id: Id, secret: Id },
    /// The runs, oldest first.
    Runs(Vec<Id>),
    /// Gives `holder` the keys whose fingerprints follow. If they share no expiry, each is followed by its own.
    Put { holder: Holder, owner: Option<Id>, expires: Option<Millis> },
    /// Hands all the keys that a lease still holds to `holder`: a renewal, a commit or a release.
    Settle { token: Id, holder: Holder },
}

impl Change {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(Error::internal)
    }

    /// The change, and the keys that follow it.
    pub(super) fn decode(record: &[u8]) -> Result<(Self, &[u8])> {
        postcard::take_from_bytes(record).map_err(|cause| Error::corrupt(format!("a record cannot be read: {cause}")))
    }
}

/// The record that gives `holder` the keys of `request`.
pub(super) fn put(request: Request<'_>, holder: Holder, owner: Option<Id>) -> Result<Vec<u8>> {
    let Some(expires) = request.common_expiry() else {
        return put_each(holder, owner, request.picks.iter().map(|pick| (pick.fingerprint, request.expiry(pick))));
    };
    let mut record = Change::Put { holder, owner, expires: Some(expires) }.encode()?;
    record.reserve(request.picks.len() * size_of::<Fingerprint>());
    request.picks.iter().for_each(|pick| record.extend_from_slice(&pick.fingerprint.to_bytes()));
    Ok(record)
}

/// The record that gives `holder` keys that each have their own expiry.
pub(super) fn put_each(
    holder: Holder,
    owner: Option<Id>,
    keys: impl Iterator<Item = (Fingerprint, Millis)>,
) -> Result<Vec<u8>> {
    let mut record = Change::Put { holder, owner, expires: None }.encode()?;
    for (fingerprint, expires) in keys {
        record.extend_from_slice(&Entry { fingerprint, mark: Mark::new(Mark::FREE, expires) }.to_bytes());
    }
    Ok(record)
}

/// The keys that follow a [`Change::Put`], as entries of the holder at `place`.
pub(super) fn entries(keys: &[u8], place: usize, expires: Option<Millis>) -> Vec<Entry> {
    let entry = |fingerprint, expires| Entry { fingerprint, mark: Mark::new(place, expires) };
    match expires {
        Some(expires) => {
            keys.as_chunks().0.iter().map(|bytes| entry(Fingerprint::from_bytes(*bytes), expires)).collect()
        }
        None => keys
            .as_chunks()
            .0
            .iter()
            .map(Entry::from_bytes)
            .map(|own| entry(own.fingerprint, own.mark.expires()))
            .collect(),
    }
}
