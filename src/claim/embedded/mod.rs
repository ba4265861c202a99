//! The claim store in a folder: a log for recent claims, and immutable sorted runs for older ones.
//!
//! A key's newest entry counts: first the log's, then the runs' from last to first.

mod change;
mod compaction;
mod index;
mod run;
mod run_writer;
mod table;
mod upkeep;

use std::sync::{Arc, OnceLock};

use change::Change;
use index::Index;
use parking_lot::{Mutex, MutexGuard};
use run::{Entry, Run};
use run_writer::RunWriter;
use upkeep::Upkeep;

use super::keys::Pick;
use super::mark::{Holder, Mark, Tenure};
use super::store::{ClaimStore, Found, Request, StoreIdentity, StoreSize};
use crate::clock::Clock;
use crate::disk::{Folder, Format, Lock, Log, Presence};
use crate::id::Id;
use crate::{Error, Interrupt, Result};

const FORMAT: Format = Format { magic: *b"OWCLAIMS", version: 1 };

/// A call with this many keys writes a run at once: they are sorted already, and would fill the log.
const RUN_WORTHY: usize = 1 << 18;
/// Keeps a record, and the memory to write it, small.
const KEYS_PER_RECORD: usize = 1 << 18;

pub(super) struct EmbeddedStore {
    shared: Arc<Shared>,
    upkeep: Upkeep,
    id: Id,
    secret: Id,
    /// Shows other processes that this one's leases have a live owner.
    presence: OnceLock<Presence>,
}

/// What the threads of the [`Upkeep`] use too.
struct Shared {
    folder: Folder,
    clock: Arc<dyn Clock>,
    log: Mutex<Log<Index>>,
}

/// The store, up to date and locked against every other thread and process.
struct Locked<'a> {
    // Dropped first, so that the next thread finds the file unlocked.
    lock: Lock,
    log: MutexGuard<'a, Log<Index>>,
}

impl Shared {
    fn lock(&self) -> Result<Locked<'_>> {
        self.lock_unless(Interrupt::NEVER)
    }

    fn lock_unless(&self, interrupt: Interrupt<'_>) -> Result<Locked<'_>> {
        let (lock, mut log) = Log::lock(&self.log, &self.folder, interrupt)?;
        log.state.open_runs(&self.folder)?;
        Ok(Locked { lock, log })
    }
}

impl Locked<'_> {
    fn append(&mut self, change: &Change) -> Result<()> {
        self.log.append(&self.lock, &change.encode()?)
    }

    fn put(&mut self, request: Request<'_>, holder: Holder, owner: Option<Id>) -> Result<()> {
        let mut records =
            request.picks.chunks(KEYS_PER_RECORD).map(|picks| change::put(request.only(picks), holder, owner));
        records.try_for_each(|record| self.log.append(&self.lock, &record?))
    }

    /// How many keys a lease has not lost. They are among those that its owner believes it holds.
    fn keys_held(&self, token: Id) -> usize {
        self.log.state.lease(token).map_or(0, |lease| lease.keys)
    }
}

impl EmbeddedStore {
    pub(super) fn open(folder: Folder, clock: Arc<dyn Clock>) -> Result<Self> {
        let log = Log::open(&folder, FORMAT, Index::default(), || {
            if folder.list()?.iter().any(|name| Run::id_of(name).is_some()) {
                return Err(Error::corrupt(format!("{}: the claims' log is missing", folder.path().display())));
            }
            Ok(vec![Change::Start { id: Id::random()?, secret: Id::random()? }.encode()?])
        })?;
        let unnamed = || Error::corrupt(format!("{}: the claims' log has lost its start", folder.path().display()));
        let (id, secret) = log.state.start().ok_or_else(unnamed)?;
        let shared = Arc::new(Shared { folder, clock, log: Mutex::new(log) });
        Ok(Self { upkeep: Upkeep::new(&shared), shared, id, secret, presence: OnceLock::new() })
    }

    fn owners(&self) -> Folder {
        self.shared.folder.child("owners")
    }

    fn owner(&self) -> Result<Id> {
        if let Some(presence) = self.presence.get() {
            return Ok(presence.owner());
        }
        self.owners().create()?;
        let presence = Presence::announce(&self.owners())?;
        Ok(self.presence.get_or_init(|| presence).owner())
    }

    /// Finds the keys, counting as free those of leases whose owner has died.
    fn find(&self, store: &Locked<'_>, picks: &[Pick]) -> Result<Found> {
        let index = &store.log.state;
        let mut found = index.find(picks, self.shared.clock.now())?;
        found.void(|holder| match holder.tenure().and_then(|tenure| index.lease(tenure.id)) {
            Some(lease) if self.presence.get().is_none_or(|own| own.owner() != lease.owner) => {
                Ok(!Presence::is_alive(&self.owners(), lease.owner)?)
            }
            _ => Ok(false),
        })?;
        Ok(found)
    }

    /// Writes as a run those of the keys that no entry in the log would hide, and returns the others.
    fn put_run(
        &self,
        store: &mut Locked<'_>,
        request: Request<'_>,
        found: &Found,
        holder: Holder,
    ) -> Result<Vec<Pick>> {
        const DRAFT: &str = "bulk.draft";
        let holders = [&Mark::FIXED_HOLDERS[..], &[holder]].concat();
        let mut run = RunWriter::create(&self.shared.folder, DRAFT, request.picks.len(), &holders)?;
        let mut hidden = Vec::new();
        for pick in chosen(request.picks, found, Mark::is_free) {
            if store.log.state.is_recent(pick.fingerprint) {
                hidden.push(pick);
            } else {
                run.push(Entry {
                    fingerprint: pick.fingerprint,
                    mark: Mark::new(holders.len() - 1, request.expiry(&pick)),
                })?;
            }
        }
        let mut runs = store.log.state.run_ids().to_vec();
        runs.extend(run.finish()?.publish()?);
        store.append(&Change::Runs(runs))?;
        Ok(hidden)
    }

    /// Unlocks the store, and then waits for the disk, so that concurrent calls share one sync.
    fn sync(&self, store: Locked<'_>) -> Result<()> {
        let unsynced = store.log.unsynced();
        self.upkeep.start_what_is_due(&store);
        drop(store);
        unsynced.sync()
    }
}

/// Whether a store was ever opened in `folder`.
pub(crate) fn is_store(folder: &Folder) -> Result<bool> {
    Log::<Index>::exists(folder)
}

/// Those of `picks` whose mark passes `test`.
fn chosen<'a>(picks: &'a [Pick], found: &'a Found, test: impl Fn(Mark) -> bool + 'a) -> impl Iterator<Item = Pick> {
    picks.iter().zip(&found.marks).filter(move |(_, mark)| test(**mark)).map(|(pick, _)| *pick)
}

impl ClaimStore for EmbeddedStore {
    fn identity(&self) -> Result<StoreIdentity> {
        Ok(StoreIdentity { id: self.id, location: self.shared.folder.path().display().to_string(), is_server: false })
    }

    fn secret(&self) -> Option<Id> {
        Some(self.secret)
    }

    fn generation(&self, _interrupt: Interrupt<'_>) -> Result<Option<Id>> {
        Ok(None)
    }

    fn look(&self, request: Request<'_>) -> Result<Found> {
        self.find(&self.shared.lock_unless(request.interrupt)?, request.picks)
    }

    fn acquire(&self, request: Request<'_>, holder: Holder, aborted: &[Id]) -> Result<Found> {
        let is_lease = matches!(holder, Holder::Lease(_));
        let owner = is_lease.then(|| self.owner()).transpose()?;
        self.upkeep.catch_up_if_behind()?;
        let mut store = self.shared.lock_unless(request.interrupt)?;
        let mut found = self.find(&store, request.picks)?;
        found.void(|other| Ok(matches!(other, Holder::Batch(batch) if aborted.contains(&batch.id))))?;
        let won = match found.marks.iter().filter(|mark| mark.is_free()).count() {
            0 => return Ok(found),
            RUN_WORTHY.. if !is_lease => self.put_run(&mut store, request, &found, holder)?,
            _ => chosen(request.picks, &found, Mark::is_free).collect(),
        };
        store.put(request.only(&won), holder, owner)?;
        if is_lease {
            self.upkeep.start_what_is_due(&store);
        } else {
            self.sync(store)?;
        }
        Ok(found)
    }

    fn renew(&self, _request: Request<'_>, lease: Tenure) -> Result<()> {
        self.shared.lock()?.append(&Change::Settle { token: lease.id, holder: Holder::Lease(lease) })
    }

    fn commit(&self, request: Request<'_>, token: Id) -> Result<usize> {
        let mut store = self.shared.lock()?;
        let mut fenced = 0;
        if store.keys_held(token) != request.picks.len() {
            let found = store.log.state.find(request.picks, self.shared.clock.now())?;
            let is_anothers =
                |mark: &&Mark| !mark.is_free() && found.holder(**mark).tenure().is_none_or(|other| other.id != token);
            fenced = found.marks.iter().filter(is_anothers).count();
            store.put(request, Holder::Done, None)?;
            store.append(&Change::Settle { token, holder: Holder::Free })?;
        } else {
            store.append(&Change::Settle { token, holder: Holder::Done })?;
        }
        self.sync(store).map(|()| fenced)
    }

    fn release(&self, request: Request<'_>, token: Id) -> Result<()> {
        let mut store = self.shared.lock()?;
        let is_held = |pick: &&Pick| store.log.state.is_leased(pick.fingerprint, token);
        let held: Vec<Pick> = request.picks.iter().filter(is_held).copied().collect();
        if held.len() == store.keys_held(token) {
            return store.append(&Change::Settle { token, holder: Holder::Free });
        }
        store.put(request.only(&held), Holder::Free, None)
    }

    fn forget(&self, request: Request<'_>) -> Result<usize> {
        self.upkeep.catch_up_if_behind()?;
        let mut store = self.shared.lock_unless(request.interrupt)?;
        let found = self.find(&store, request.picks)?;
        let is_claimed = |mark| matches!(found.holder(mark), Holder::Done | Holder::Batch(_));
        let claimed: Vec<Pick> = chosen(request.picks, &found, is_claimed).collect();
        store.put(request.only(&claimed), Holder::Free, None)?;
        self.sync(store).map(|()| claimed.len())
    }

    fn size(&self) -> Result<StoreSize> {
        let store = self.shared.lock()?;
        let index = &store.log.state;
        let bytes = store.log.size() + index.runs().iter().map(|run| run.file_size()).sum::<u64>();
        Ok(StoreSize { claims: index.live_claims(self.shared.clock.now())?, bytes })
    }
}
