//! Claims: deciding, once for each key, who writes it.

mod attempt;
mod batch;
mod contest;
mod embedded;
mod keys;
mod mark;
mod order;
mod renewal;
mod store;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use attempt::{Attempt, Step};
pub use batch::Batch;
pub(crate) use contest::{Claimant, Contest, Standing};
use embedded::EmbeddedStore;
pub use keys::{EventTime, Keys};
pub(crate) use mark::{Holder, Tenure};
use renewal::Renewal;
use serde::Serialize;
use store::ClaimStore;
pub(crate) use store::{Request, StoreIdentity};

use crate::clock::Clock;
use crate::disk::{Folder, MemoryDisk};
use crate::key::Fingerprinter;
use crate::options::ClaimsOptions;
use crate::process::PerProcess;
use crate::{Error, Host, Interrupt, Result};

const IN_MEMORY: &str = ":memory:";

/// What a claim found. The numbers are the same in every language and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Verdict {
    /// The key is committed, or came earlier in the same call: drop the record.
    Duplicate = 0,
    /// The key is now the caller's: write the record.
    Fresh = 1,
    /// A live owner holds the key: neither write nor drop the record.
    Busy = 2,
    /// The event is older than the TTL, and `on_too_old` says to skip it.
    TooOld = 3,
}

/// The size of a store, and what one handle has seen in this process.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Live claims in all namespaces: counted in a small store, estimated from a sample in a large one.
    pub claims: u64,
    /// The space that the store takes.
    pub bytes: u64,
    /// Rows found fresh.
    pub fresh: u64,
    /// Rows found to be duplicates.
    pub duplicates: u64,
    /// Rows found busy, or given up on after waiting.
    pub busy: u64,
    /// Keys that another owner had taken over before their commit.
    pub fenced: u64,
}

/// Atomic claims with a TTL. Threads, forked children and other processes may all share one store.
///
/// ```
/// use oncewrite::options::{ClaimsOptions, Span};
/// use oncewrite::{Claims, Interrupt, Verdict};
///
/// let claims = Claims::open(ClaimsOptions::new(":memory:", Span::FOREVER))?;
/// let mut keys = claims.keys()?;
/// keys.push(b"order-1")?;
/// keys.push(b"order-1")?;
/// let mut batch = claims.claim(keys, Interrupt::NEVER)?;
/// assert_eq!(batch.verdicts(), [Verdict::Fresh, Verdict::Duplicate]);
/// batch.commit()?; // after the write; dropping the batch releases its keys instead
/// # Ok::<(), oncewrite::Error>(())
/// ```
pub struct Claims {
    options: ClaimsOptions,
    host: Host,
    setup: PerProcess<Arc<Setup>>,
}

/// An open store, with all that a process needs to use it.
pub(crate) struct Setup {
    options: ClaimsOptions,
    clock: Arc<dyn Clock>,
    store: Box<dyn ClaimStore>,
    fingerprinter: Fingerprinter,
    renewal: Renewal,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    fresh: AtomicU64,
    duplicates: AtomicU64,
    busy: AtomicU64,
    fenced: AtomicU64,
}

impl Claims {
    /// Opens the store, making it if need be.
    pub fn open(options: ClaimsOptions) -> Result<Self> {
        Self::open_on(Host::default(), options)
    }

    /// Like [`Self::open`], on another disk or clock.
    pub fn open_on(host: Host, mut options: ClaimsOptions) -> Result<Self> {
        let setup = Arc::new(Setup::open(&host, options.clone())?);
        if options.location.0 != IN_MEMORY {
            options.location.0 = setup.identity().location;
        }
        Ok(Self { options, host, setup: PerProcess::new(setup) })
    }

    /// The options, with a folder's path made absolute.
    pub fn options(&self) -> &ClaimsOptions {
        &self.options
    }

    /// Fails unless another process could open the same store.
    pub fn check_shareable(&self) -> Result<()> {
        if self.options.location.0 == IN_MEMORY {
            return Err(Error::usage("a \":memory:\" store belongs to one process: use a folder to share claims"));
        }
        Ok(())
    }

    /// An empty list for the keys of one call.
    pub fn keys(&self) -> Result<Keys> {
        Ok(self.setup()?.keys())
    }

    /// Claims `keys`, waiting up to the `timeout` for those that others hold.
    pub fn claim(&self, keys: Keys, interrupt: Interrupt<'_>) -> Result<Batch> {
        self.attempt(keys)?.wait(interrupt)
    }

    /// Claims those of `keys` that nobody holds, and finds the others [`Verdict::Busy`].
    pub fn try_claim(&self, keys: Keys) -> Result<Batch> {
        self.attempt(keys)?.settle_now()
    }

    /// Starts a [`Self::claim`] that the caller drives, such as from an event loop.
    pub fn attempt(&self, keys: Keys) -> Result<Attempt> {
        Attempt::leasing(self.setup()?, keys)
    }

    /// Claims and commits `keys` in one step, and says which were fresh. A record whose write then fails is lost.
    pub fn set_nx(&self, keys: Keys, interrupt: Interrupt<'_>) -> Result<Vec<bool>> {
        Ok(Attempt::committing(self.setup()?, keys)?.wait(interrupt)?.fresh().collect())
    }

    /// Says which of `keys` are committed, and claims nothing.
    pub fn seen(&self, keys: Keys) -> Result<Vec<bool>> {
        self.setup()?.seen(keys, |_| Ok(false))
    }

    /// Makes committed `keys` fresh again, as after a bad load. Returns how many were committed.
    pub fn forget(&self, keys: Keys) -> Result<usize> {
        self.setup()?.forget(keys)
    }

    /// The size of the store, and what this handle has seen.
    pub fn stats(&self) -> Result<Stats> {
        self.setup()?.stats()
    }

    fn setup(&self) -> Result<&Arc<Setup>> {
        self.setup.get_or_reopen(|| {
            self.check_shareable()?;
            Setup::open(&self.host, self.options.clone()).map(Arc::new)
        })
    }
}

impl Setup {
    pub(crate) fn open(host: &Host, options: ClaimsOptions) -> Result<Self> {
        options.check()?;
        let folder = match options.location.0.as_str() {
            IN_MEMORY => Folder::new(Arc::new(MemoryDisk::default()), Path::new("/").join(IN_MEMORY)),
            path => host.folder(Path::new(path))?,
        };
        let store = Box::new(EmbeddedStore::open(folder, host.clock.clone())?);
        let fingerprinter = Fingerprinter::new(store.secret(), &options.namespace);
        let (renewal, counts) = Default::default();
        Ok(Self { options, clock: host.clock.clone(), store, fingerprinter, renewal, counts })
    }

    pub(crate) fn identity(&self) -> StoreIdentity {
        self.store.identity()
    }

    pub(crate) fn keys(&self) -> Keys {
        Keys::new(self.fingerprinter, self.store.needs_text(), self.options.time_unit)
    }

    /// Which rows carry a committed key. `is_committed` says so of a pipeline's batch.
    pub(crate) fn seen(
        &self,
        mut keys: Keys,
        mut is_committed: impl FnMut(&Tenure) -> Result<bool>,
    ) -> Result<Vec<bool>> {
        let (picks, repeats) = keys.distinct(None);
        let mut found = self.store.look(self.request(&keys, &picks))?;
        found.void(|holder| match holder {
            Holder::Batch(batch) => Ok(!is_committed(batch)?),
            other => Ok(*other != Holder::Done),
        })?;
        let mut seen = vec![false; keys.len()];
        picks.iter().zip(found.marks).for_each(|(pick, mark)| seen[pick.row as usize] = !mark.is_free());
        repeats.iter().for_each(|repeat| seen[repeat.row as usize] = seen[repeat.first as usize]);
        Ok(seen)
    }

    pub(crate) fn forget(&self, mut keys: Keys) -> Result<usize> {
        let (picks, _) = keys.distinct(None);
        self.store.forget(self.request(&keys, &picks))
    }

    pub(crate) fn stats(&self) -> Result<Stats> {
        let size = self.store.size()?;
        let Counts { fresh, duplicates, busy, fenced } = &self.counts;
        let [fresh, duplicates, busy, fenced] = [fresh, duplicates, busy, fenced].map(|count| count.load(Relaxed));
        Ok(Stats { claims: size.claims, bytes: size.bytes, fresh, duplicates, busy, fenced })
    }

    fn request<'a>(&self, keys: &'a Keys, picks: &'a [keys::Pick]) -> Request<'a> {
        Request { keys, picks, seen: self.clock.now(), ttl: self.options.ttl.0 }
    }
}
