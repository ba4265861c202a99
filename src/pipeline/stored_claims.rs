//! Claims that are there already, opened to look into or to mend.

use std::path::Path;

use crate::claim::{Setup, is_store};
use crate::disk::Ledger;
use crate::id::Id;
use crate::options::{ClaimsOptions, KeySpec, Location, StoreKind};
use crate::sink::Definition;
use crate::sink::folder::{Places, State, Stored};
use crate::{Error, Host, Interrupt, Keys, Result};

/// A store of plain claims, or a pipeline's share of one.
pub(crate) struct StoredClaims {
    pub(crate) setup: Setup,
    /// How many parts a pipeline's keys have.
    pub(crate) key_parts: Option<usize>,
    state: Option<State>,
}

impl StoredClaims {
    /// The location in `options` may be a pipeline's output folder. Its claims are then in `elsewhere`, if that is given.
    pub(crate) fn open(mut options: ClaimsOptions, elsewhere: Option<&str>) -> Result<Self> {
        let host = Host::default();
        let folder = |location: &Location| {
            (location.store_kind()? == StoreKind::Folder).then(|| host.folder(Path::new(&location.0))).transpose()
        };
        let places = folder(&options.location)?.map(Places::find).transpose()?;
        let ledger = places.as_ref().map(|places| Ledger::<State>::open(&places.ledger)).transpose()?.flatten();
        let state = ledger.map(|ledger| ledger.state().clone());
        let definition = state.as_ref().and_then(|state| state.definition.as_ref());
        match (&places, &state, definition.and_then(|definition| definition.store.as_ref())) {
            (Some(places), Some(state), Some(store)) => {
                options.namespace = state.pipeline.to_string();
                options.location.0 = match elsewhere {
                    Some(location) => location.into(),
                    None if store.is_server => {
                        return Err(Error::usage(format!(
                            "the claims are in {}: give that URL with --claims",
                            store.location
                        )));
                    }
                    None if places.claims.exists()? => places.claims.path().display().to_string(),
                    None => store.location.clone(),
                };
            }
            (_, Some(_), _) => return Err(Error::input("no load into this folder has committed a claim")),
            _ if elsewhere.is_some() => {
                return Err(Error::usage("--claims goes only with the output folder of a load"));
            }
            _ => {}
        }
        // A mistyped folder would otherwise be made, and answer that nothing was seen.
        if folder(&options.location)?.map(|folder| is_store(&folder)).transpose()? == Some(false) {
            return Err(Error::input(format!("there are no claims in {}", options.location)));
        }
        let setup = Setup::open(&host, options, Id::random()?)?;
        if let Some(stored) = definition {
            Definition { store: Some(setup.identity()?), ..stored.clone() }.check(stored)?;
        }
        let key_parts =
            definition.map(|definition| if let KeySpec::Parts(parts) = &definition.key { parts.len() } else { 1 });
        Ok(Self { setup, key_parts, state })
    }

    pub(crate) fn seen(&self, keys: Keys, interrupt: Interrupt<'_>) -> Result<Vec<bool>> {
        let outcome = |batch: Id| self.state.as_ref().and_then(|state| state.outcomes.get(&batch));
        self.setup.seen(keys, |batch| Ok(matches!(outcome(batch.id), Some(Stored::Committed { .. }))), interrupt)
    }
}
