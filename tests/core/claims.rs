//! One suite that every claim store passes.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, SystemTime};

use oncewrite::Verdict::{Busy, Duplicate, Fresh, TooOld};
use oncewrite::{Batch, Claims, ErrorKind, EventTime, Interrupt, Keys, Step, Verdict, options};
use serde_json::{Value, json};

use crate::support::{assert_fails, count, eventually, keys, merged, seen, set_nx};

/// The options that name one empty store, and whatever keeps it alive.
pub(crate) struct Store(pub(crate) Value, #[allow(dead_code, reason = "kept for its drop")] pub(crate) Box<dyn Sync>);

impl Store {
    pub(crate) fn open(&self, options: Value) -> Claims {
        Claims::open(options::from_json(merged(merged(json!({"ttl": "1h"}), &self.0), &options)).unwrap()).unwrap()
    }
}

/// Declares the suite for the store that `$make` gives.
macro_rules! conformance {
    ($module:ident, $make:expr) => {
        conformance!($module, $make, [
            a_key_is_fresh_once, only_a_commit_lasts, a_held_key_is_busy_and_never_a_duplicate, a_waiter_gets_the_outcome,
            a_claim_expires_from_first_sight, a_lease_is_renewed, a_hung_owner_is_fenced, release_frees_some_rows,
            crossing_batches_do_not_deadlock, the_younger_gives_way, a_failed_set_nx_keeps_nothing, forget_frees_committed_keys,
            event_time_extends_and_limits_a_claim, stats_count,
        ]);
    };
    ($module:ident, $make:expr, [$($case:ident,)*]) => {
        mod $module {
            use super::*;
            $(#[test] fn $case() { crate::claims::$case(&$make) })*
        }
    };
}

fn folder_store() -> Store {
    let folder = tempfile::tempdir().unwrap();
    Store(json!({"location": folder.path()}), Box::new(folder))
}

conformance!(memory, Store(json!({"location": ":memory:"}), Box::new(())));
conformance!(folder, folder_store());

/// A prefix of its own on a server that `servers/servers` has started.
#[cfg(feature = "redis")]
fn redis_store(url: &str) -> Store {
    Store(json!({"location": url, "prefix": format!("test-{}:", fastrand::u64(..))}), Box::new(()))
}

#[cfg(feature = "redis")]
conformance!(redis, redis_store("redis://127.0.0.1:26379"));
#[cfg(feature = "redis")]
conformance!(redis_cluster, redis_store("redis://127.0.0.1:16401"));
#[cfg(feature = "redis")]
conformance!(redis_sentinel, redis_store("redis+sentinel://127.0.0.1:26413/claims"));

fn claim<const N: usize>(claims: &Claims, given: [&str; N]) -> Batch {
    claims.claim(keys(claims, given), Interrupt::NEVER).unwrap()
}

fn verdicts<const N: usize>(claims: &Claims, given: [&str; N]) -> Vec<Verdict> {
    claims.try_claim(keys(claims, given), Interrupt::NEVER).unwrap().verdicts().to_vec()
}

pub(crate) fn a_key_is_fresh_once(store: &Store) {
    let claims = store.open(json!({}));
    let mut batch = claim(&claims, ["a", "b", "a"]);
    assert_eq!(batch.verdicts(), [Fresh, Fresh, Duplicate]);
    batch.commit().unwrap();
    assert_fails(batch.commit(), ErrorKind::Usage, "already");
    assert_eq!(set_nx(&claims, ["c", "b", "c", "a"]), [true, false, false, false]);
    assert_eq!(seen(&claims, ["d", "c", "a", "d", "c"]), [false, true, true, false, true]);
    assert_eq!(count(set_nx(&claims, (0..3000).chain(0..3000))), 3000);
    assert_eq!(count(set_nx(&claims, 2000..4000)), 1000);
    claim(&claims, []).commit().unwrap();
}

pub(crate) fn only_a_commit_lasts(store: &Store) {
    let claims = store.open(json!({}));
    drop(claim(&claims, ["a"]));
    claim(&claims, ["b"]).abandon();
    assert_eq!(verdicts(&claims, ["a", "b"]), [Fresh, Fresh]);
}

pub(crate) fn a_held_key_is_busy_and_never_a_duplicate(store: &Store) {
    let claims = store.open(json!({"timeout": "50ms"}));
    let _held = claim(&claims, ["a"]);
    assert_eq!(verdicts(&claims, ["a", "b", "a", "b"]), [Busy, Fresh, Busy, Duplicate]);
    assert_eq!(seen(&claims, ["a"]), [false]);
    assert_fails(claims.claim(keys(&claims, ["a", "b"]), Interrupt::NEVER), ErrorKind::Busy, "still holds 1");
    assert_fails(claims.claim(keys(&claims, ["a", "b"]), Interrupt(&|| true)), ErrorKind::Interrupted, "");
    assert_eq!(verdicts(&claims, ["b"]), [Fresh]);
}

pub(crate) fn a_waiter_gets_the_outcome(store: &Store) {
    let claims = store.open(json!({}));
    let (mut committed, released) = (claim(&claims, ["a"]), claim(&claims, ["b"]));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| claim(&claims, ["a", "b"]).verdicts().to_vec());
        thread::sleep(Duration::from_millis(30));
        committed.commit().unwrap();
        drop(released);
        assert_eq!(waiter.join().unwrap(), [Duplicate, Fresh]);
    });
}

pub(crate) fn a_claim_expires_from_first_sight(store: &Store) {
    let claims = store.open(json!({"ttl": "400ms"}));
    let first_sight = SystemTime::now();
    claim(&claims, ["a"]).commit().unwrap();
    // Were a duplicate to extend the claim, this would never end.
    eventually(|| set_nx(&claims, ["a"]) == [true]);
    assert!(first_sight.elapsed().unwrap() >= Duration::from_millis(398));
}

pub(crate) fn a_lease_is_renewed(store: &Store) {
    let claims = store.open(json!({"lease": "1s"}));
    let mut batch = claim(&claims, ["a"]);
    thread::sleep(Duration::from_millis(1600));
    assert_eq!(verdicts(&claims, ["a"]), [Busy]);
    batch.commit().unwrap();
}

pub(crate) fn a_hung_owner_is_fenced(store: &Store) {
    let claims = store.open(json!({"lease": "100ms", "max_hold": "100ms"}));
    let (mut hung, mut late, stale) = (claim(&claims, ["a", "b"]), claim(&claims, ["c"]), claim(&claims, ["d"]));
    assert_eq!(set_nx(&claims, ["a", "d"]), [true, true]);
    assert_fails(hung.commit(), ErrorKind::Fenced, "1 of the keys");
    late.commit().unwrap();
    drop(stale);
    assert_eq!(seen(&claims, ["a", "b", "c", "d"]), [true; 4]);
    assert_eq!(claims.stats().unwrap().fenced, 1);
}

pub(crate) fn release_frees_some_rows(store: &Store) {
    let claims = store.open(json!({}));
    set_nx(&claims, ["old"]);
    let mut batch = claim(&claims, ["a", "b", "a", "old", "c"]);
    assert_fails(batch.release(&[5]), ErrorKind::Usage, "no row 5");
    assert_eq!(batch.release(&[2, 3, 4, 4]).unwrap(), [0, 2, 4]);
    let retry = claim(&claims, ["a"]);
    batch.commit().unwrap();
    drop(retry);
    assert_eq!(seen(&claims, ["a", "b", "c", "old"]), [false, true, false, true]);
}

pub(crate) fn crossing_batches_do_not_deadlock(store: &Store) {
    let claims = store.open(json!({}));
    let written: Vec<AtomicUsize> = (0..400).map(|_| AtomicUsize::new(0)).collect();
    thread::scope(|scope| {
        for seed in 0..6 {
            let (claims, written, mut random) = (&claims, &written, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for round in 0..40 {
                    let given: Vec<usize> = (0..12).map(|_| round * 9 + random.usize(..30)).collect();
                    let mut batch = claims.claim(keys(claims, &given), Interrupt::NEVER).unwrap();
                    thread::yield_now();
                    if random.bool() {
                        given
                            .iter()
                            .zip(batch.fresh())
                            .for_each(|(&key, is_fresh)| _ = written[key].fetch_add(is_fresh.into(), SeqCst));
                        batch.commit().unwrap();
                    }
                }
            });
        }
    });
    let committed: Vec<usize> = seen(&claims, 0..400).into_iter().map(usize::from).collect();
    assert_eq!(written.iter().map(|times| times.load(SeqCst)).collect::<Vec<_>>(), committed);
    assert!(committed.iter().sum::<usize>() > 200);
}

pub(crate) fn the_younger_gives_way(store: &Store) {
    let claims = store.open(json!({}));
    let older = claims.attempt(keys(&claims, ["a", "b"])).unwrap();
    thread::sleep(Duration::from_millis(3));
    let mut middle = claim(&claims, ["b"]);
    let Step::Wait(older, _) = older.step(Interrupt::NEVER).unwrap() else { panic!("b is held") };
    thread::sleep(Duration::from_millis(3));
    let Step::Wait(_younger, _) = claims.attempt(keys(&claims, ["b", "c"])).unwrap().step(Interrupt::NEVER).unwrap()
    else {
        panic!("b is held")
    };
    assert_eq!(verdicts(&claims, ["a", "c"]), [Busy, Fresh]);
    middle.commit().unwrap();
    let Step::Done(batch) = older.step(Interrupt::NEVER).unwrap() else { panic!("b is committed") };
    assert_eq!(batch.verdicts(), [Fresh, Duplicate]);
}

pub(crate) fn a_failed_set_nx_keeps_nothing(store: &Store) {
    let claims = store.open(json!({"timeout": 0}));
    let _held = claim(&claims, ["a"]);
    assert_fails(claims.set_nx(keys(&claims, ["a", "b"]), Interrupt::NEVER), ErrorKind::Busy, "");
    assert_eq!(set_nx(&claims, ["b"]), [true]);
}

pub(crate) fn forget_frees_committed_keys(store: &Store) {
    let claims = store.open(json!({}));
    set_nx(&claims, ["a", "b"]);
    let _held = claim(&claims, ["c"]);
    assert_eq!(claims.forget(keys(&claims, ["a", "a", "c", "d"]), Interrupt::NEVER).unwrap(), 1);
    assert_eq!(verdicts(&claims, ["a", "b", "c"]), [Fresh, Duplicate, Busy]);
}

fn timed(claims: &Claims, events: &[(&str, f64)]) -> Keys {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let mut keys = keys(claims, events.iter().map(|event| event.0));
    events.iter().for_each(|(_, ahead)| keys.push_event_time(EventTime::Count(now + ahead)).unwrap());
    keys
}

pub(crate) fn event_time_extends_and_limits_a_claim(store: &Store) {
    let strict = store.open(json!({"ttl": "1s", "time_unit": "s"}));
    let try_claim = |claims: &Claims, events: &[(&str, f64)]| claims.try_claim(timed(claims, events), Interrupt::NEVER);
    assert_fails(try_claim(&strict, &[("a", 0.0), ("b", -5.0)]), ErrorKind::Input, "too_old: the event of row 1");
    assert_fails(try_claim(&strict, &[("a", 1e6)]), ErrorKind::Input, "ahead");
    try_claim(&strict, &[("a", 0.0), ("ahead", 600.0)]).unwrap().commit().unwrap();
    assert_eq!(try_claim(&strict, &[("ahead", -5.0)]).unwrap().verdicts(), [Duplicate]);
    eventually(|| seen(&strict, ["a", "ahead"]) == [false, true]);

    let skipping = store.open(json!({"ttl": "1m", "time_unit": "s", "on_too_old": "skip"}));
    let mut batch = try_claim(&skipping, &[("c", -90.0), ("d", -90.0), ("c", -90.0), ("d", 0.0)]).unwrap();
    assert_eq!(batch.verdicts(), [TooOld, Fresh, TooOld, Duplicate]);
    batch.commit().unwrap();
    assert_eq!(seen(&skipping, ["c", "d"]), [false, true]);
    let writing = store.open(json!({"ttl": "1m", "time_unit": "s", "on_too_old": "write"}));
    assert_eq!(try_claim(&writing, &[("e", -90.0)]).unwrap().verdicts(), [Fresh]);
    assert_fails(
        store.open(json!({})).keys().unwrap().push_event_time(EventTime::Count(1.0)),
        ErrorKind::Usage,
        "time_unit",
    );
}

pub(crate) fn stats_count(store: &Store) {
    let claims = store.open(json!({}));
    set_nx(&claims, ["a", "b", "a"]);
    let _held = claim(&claims, ["c"]);
    verdicts(&claims, ["c"]);
    let stats = claims.stats().unwrap();
    assert_eq!([stats.claims, stats.fresh, stats.duplicates, stats.busy], [3, 3, 1, 1]);
    assert!(stats.bytes > 0);
}
