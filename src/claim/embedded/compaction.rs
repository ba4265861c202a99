//! The two jobs that keep the store small and quick: moving the log into a run, and merging runs.
//!
//! Each does its work with the store unlocked, and locks it only to start and to publish the result.

use std::ops::Range;
use std::sync::Arc;

use super::change::Change;
use super::index::Snapshot;
use super::run::{Entry, Run};
use super::run_writer::RunWriter;
use super::{Locked, Shared};
use crate::claim::mark::{Holder, Mark};
use crate::claim::order;
use crate::clock::Millis;
use crate::key::Fingerprint;
use crate::{Interrupt, Result};

const FEWEST_TO_MERGE: usize = 4;
/// Bounds the time and the spare disk that one merge needs, and keeps places in a run within 32 bits.
const LARGEST_RUN: usize = 1 << 28;
/// A merge works through the fingerprints in ranges of about this many entries.
const MERGE_RANGE: usize = 1 << 14;

/// Moves the log's settled claims into a run, and starts a new log with the rest.
pub(super) fn flush(shared: &Shared) -> Result<()> {
    let now = shared.clock.now();
    let mut store = shared.lock()?;
    for token in store.log.state.spent_leases(now) {
        store.append(&Change::Settle { token, holder: Holder::Free })?;
    }
    let Snapshot { entries, holders, mut records } = store.log.state.snapshot()?;
    let (copied_until, older) = (store.log.end(), store.log.state.runs().to_vec());
    drop(store);

    let entries = order::sorted(entries.iter().copied(), |entry| entry.fingerprint, None);
    let mut run = RunWriter::create(&shared.folder, "flush.draft", entries.len(), &holders)?;
    entries.into_iter().try_for_each(|entry| keep(entry, &holders, &older, now, &mut run))?;
    let run = run.finish()?;

    let mut store = shared.lock()?;
    records.extend(store.log.records_since(&store.lock, copied_until)?);
    let runs = store.log.state.run_ids().iter().copied().chain(run.publish()?).collect();
    records.push(Change::Runs(runs).encode()?);
    store.log.replace(&store.lock, &records)?;
    remove_unlisted(shared, store)
}

/// The neighbouring runs to merge next: one that has mostly expired, or several of a like size.
pub(super) fn plan_merge(runs: &[Arc<Run>], now: Millis) -> Option<Range<usize>> {
    if let Some(expired) = runs.iter().position(|run| run.median_expiry() <= now) {
        return Some(expired..expired + 1);
    }
    (FEWEST_TO_MERGE..=runs.len()).rev().find_map(|end| {
        let (mut entries, mut holders) = (0, 0);
        // A run joins only if the newer ones are about as large, so each claim is rewritten a logarithmic number of times.
        let joins = |run: &&Arc<Run>| {
            let is_outweighed = entries == 0 || run.len() <= entries + entries / 4;
            (entries, holders) = (entries + run.len(), holders + run.holders().len());
            is_outweighed && entries <= LARGEST_RUN && holders <= Mark::MOST_HOLDERS
        };
        let count = runs[..end].iter().rev().take_while(joins).count();
        (count >= FEWEST_TO_MERGE).then(|| end - count..end)
    })
}

/// Does the merge that is due, if any.
pub(super) fn merge(shared: &Shared, interrupt: Interrupt<'_>) -> Result<()> {
    let now = shared.clock.now();
    let runs = shared.lock()?.log.state.runs().to_vec();
    let Some(plan) = plan_merge(&runs, now) else { return Ok(()) };
    let (older, mut inputs) = (&runs[..plan.start], &runs[plan.clone()]);
    if runs[..plan.end].iter().all(|run| run.last_expiry() <= now) {
        inputs = &[];
    }

    let total: usize = inputs.iter().map(|run| run.len()).sum();
    let holders: Vec<Holder> = inputs.iter().rev().flat_map(|run| run.holders()).copied().collect();
    let mut output = RunWriter::create(&shared.folder, "merge.draft", total, &holders)?;
    let (ranges, mut starts, mut entries) = (total / MERGE_RANGE + 1, vec![0; inputs.len()], Vec::new());
    for range in 1..=ranges {
        interrupt.check()?;
        let bound = (range < ranges).then(|| Fingerprint { high: u64::MAX / ranges as u64 * range as u64, low: 0 });
        let mut first_holder = 0;
        for (run, start) in inputs.iter().rev().zip(&mut starts) {
            let end = bound.map_or(Ok(run.len()), |bound| run.search(bound).map(|(place, _)| place))?.max(*start);
            for Entry { fingerprint, mark } in run.entries(*start..end)?.iter().map(Entry::from_bytes) {
                if mark.holder() >= run.holders().len() {
                    return Err(run.damaged_at(*start * Entry::SIZE));
                }
                entries.push(Entry { fingerprint, mark: Mark::new(first_holder + mark.holder(), mark.expires()) });
            }
            (*start, first_holder) = (end, first_holder + run.holders().len());
            if range % 64 == 0 {
                run.release_entries();
            }
        }
        // A stable sort merges the sorted stretches, and leaves each key's newest entry first.
        entries.sort_by_key(|entry| entry.fingerprint.bits());
        entries.dedup_by_key(|entry| entry.fingerprint);
        entries.drain(..).try_for_each(|entry| keep(entry, &holders, older, now, &mut output))?;
    }
    let output = output.finish()?;

    // Runs were only added at the end meanwhile, so the plan's places still hold.
    let mut store = shared.lock()?;
    let mut ids = store.log.state.run_ids().to_vec();
    ids.splice(plan, output.publish()?);
    store.append(&Change::Runs(ids))?;
    remove_unlisted(shared, store)
}

/// Writes an entry if it is live. One that is not stays only for as long as it hides a live entry in an older run.
#[inline]
fn keep(entry: Entry, holders: &[Holder], older: &[Arc<Run>], now: Millis, output: &mut RunWriter<'_>) -> Result<()> {
    if entry.mark.expires() > now && holders[entry.mark.holder()] != Holder::Free {
        return output.push(entry);
    }
    let mut hides_until = 0;
    for run in older.iter().filter(|run| run.last_expiry() > now) {
        hides_until = hides_until.max(run.get(entry.fingerprint)?.map_or(0, Mark::expires));
    }
    if hides_until > now { output.push(Entry { mark: Mark::new(Mark::FREE, hides_until), ..entry }) } else { Ok(()) }
}

/// Removes the runs that were merged away, and any that a crash left unlisted.
fn remove_unlisted(shared: &Shared, mut store: Locked<'_>) -> Result<()> {
    store.log.state.open_runs(&shared.folder)?;
    let mut unlisted = shared.folder.list()?;
    unlisted.retain(|name| Run::id_of(name).is_some_and(|id| !store.log.state.run_ids().contains(&id)));
    let unsynced = store.log.unsynced();
    drop(store);
    unsynced.sync()?;
    unlisted.iter().try_for_each(|name| shared.folder.remove(name))
}
